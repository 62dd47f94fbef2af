"""Starts the HTTP server beside the service's gRPC socket."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import structlog
import uvicorn

from gateway.common.config import WebConfig
from gateway.common.errors import ConfigError
from gateway.common.rpc import connect
from gateway.common.service import Service
from gateway.web.app import build_app
from gateway.web.backend import Backend
from gateway.web.sessions import Sessions

log = structlog.get_logger()

_SOUND_TOKEN_LENGTH = 16


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    if not service.config.web.enabled:
        yield
        return
    with _listen(service.config.web) as listener, closing(Sessions(service.state_dir / "web.db")) as sessions:
        async with connect(service.config, "orchestrator") as channel:
            backend = Backend(service, channel, sessions)
            if len(backend.token) < _SOUND_TOKEN_LENGTH:
                log.warning("web.token is short enough to guess: remove it, and a strong one is generated")
            settings = uvicorn.Config(
                build_app(backend),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,  # A login link's token is in its query.
                server_header=False,
                date_header=False,
                timeout_graceful_shutdown=1,
            )
            settings.load()
            server = uvicorn.Server(settings)
            server.lifespan = settings.lifespan_class(settings)
            # Not `serve`: it takes over the signals, and wakes ten times a second.
            await server.startup([listener])
            try:
                yield
            finally:
                await channel.close()  # Ends the event streams, which would hold up the shutdown.
                await server.shutdown()


def _listen(web: WebConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        return socket.create_server((web.host, web.port), family=family, dualstack_ipv6=web.host == "::")
    except OSError as error:
        raise ConfigError(
            f"The web page cannot listen on {web.host}:{web.port}: {error.strerror}. "
            "Change web.host or web.port."
        ) from None
