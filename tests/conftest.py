import signal

import pytest
from hypothesis import HealthCheck, settings

import gateway  # noqa: F401  Sets gRPC's environment before anything imports grpc.
from tests.processes import Installation
from tests.real_model import real_llama  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# A shell's background job ignores SIGINT, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path) as each:
        yield each
