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


_crashed = set()


@pytest.hookimpl(optionalhook=True)
def pytest_handlecrashitem(crashitem, report, sched):
    """A worker can be stuck by what an earlier test left in it, so its test gets one try in a new process."""
    if crashitem not in _crashed:
        _crashed.add(crashitem)
        print(
            f"\nThe worker that ran {crashitem} was ended. Its stacks are above. Trying that test once more."
        )
        report.outcome = "rerun"
        sched.mark_test_pending(crashitem)


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path) as each:
        yield each
