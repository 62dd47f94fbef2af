"""Turns a hook's body into a few lines for a phone."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from gateway.common.language import Language
from gateway.orchestrator.alerts import texts
from gateway.orchestrator.displays import one_line

_JSON_LINES = 12
_LINE_CHARS = 300


class Reading(NamedTuple):
    text: str
    identity: str = ""
    """What tells this news from all other, if the body says."""


class _Alert(BaseModel, defer_build=True):
    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    starts_at: str = Field(default="", alias="startsAt")


class _Alerts(BaseModel, defer_build=True):
    """As Alertmanager and Grafana send them."""

    alerts: list[_Alert] = Field(min_length=1)
    truncated: int = Field(default=0, alias="truncatedAlerts")


def read(body: str, language: Language) -> Reading:
    try:
        data = from_json(body)
    except ValueError:
        return Reading(body)
    try:
        return _read_alerts(_Alerts.model_validate(data), language)
    except ValidationError:
        lines = list(islice(_fields(data), _JSON_LINES + 1))
        return Reading("\n".join(lines[:_JSON_LINES] + ["…"] * (len(lines) > _JSON_LINES)) or body)


def _read_alerts(group: _Alerts, language: Language) -> Reading:
    lines = []
    for alert in sorted(group.alerts, key=lambda each: each.status):
        labels, notes = dict(alert.labels), alert.annotations or {}
        status = texts.FIRING if alert.status == "firing" else texts.RESOLVED
        name = labels.pop("alertname", "")
        where = ", ".join(f"{key}={value}" for key, value in labels.items() if not key.startswith("__"))
        lines.append(one_line(f"{status(language)}: {name}" + f" ({where})" * bool(where), _LINE_CHARS))
        # These describe the fault in the present tense, which would contradict "resolved".
        if alert.status == "firing":
            said = dict.fromkeys(notes.get(key) for key in ("summary", "description", "message"))
            lines += [one_line(each, _LINE_CHARS) for each in said if each]
    if group.truncated:
        lines.append(f"… +{group.truncated}")
    # A retry may carry fresher measurements, so the annotations are no part of it.
    identity = sorted((each.status, sorted(each.labels.items()), each.starts_at) for each in group.alerts)
    is_dated = all(each.starts_at for each in group.alerts)
    return Reading("\n".join(lines), repr(identity) if is_dated else "")


def _fields(data: object) -> Iterator[str]:
    """The outermost first, since they say most about the whole."""
    waiting = deque([("", data)])
    while waiting:
        path, value = waiting.popleft()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value, 1)
            waiting.extend(
                (f"{path}.{key}"[-_LINE_CHARS:] if path else str(key), each) for key, each in items
            )
        elif value not in (None, ""):
            yield one_line(f"{path}: {value}" if path else str(value), _LINE_CHARS)
