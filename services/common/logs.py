"""Structured logs on standard error: one `key=value` line an event, with a level that journald reads."""

import logging
import os
import sys
from collections.abc import Iterable

import structlog
from structlog.typing import EventDict, WrappedLogger

_SYSLOG_PRIORITY = {"debug": 7, "info": 6, "warning": 4, "error": 3, "critical": 2}


def configure_logs(service: str, secrets: Iterable[str] = ()) -> None:
    """Bind `turn` and `chat` with `structlog.contextvars` to follow one turn across services."""
    hidden = [secret for secret in secrets if secret]
    in_journal = "JOURNAL_STREAM" in os.environ
    logfmt = structlog.processors.LogfmtRenderer(key_order=["time", "level", "service", "event"])

    def render(logger: WrappedLogger, method: str, fields: EventDict) -> str:
        line = logfmt(logger, method, {"service": service, **fields})
        for secret in hidden:
            line = line.replace(secret, "[secret]")
        return f"<{_SYSLOG_PRIORITY[fields['level']]}>{line}" if in_journal else line

    common: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*common, render],
        wrapper_class=structlog.make_filtering_bound_logger(os.environ.get("GATEWAY_LOG_LEVEL", "info")),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    # Libraries log through the standard module, and at INFO they log URLs.
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=common))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
