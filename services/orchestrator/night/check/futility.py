"""When further attempts would only use up the night."""

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check.course import Course

_IDLE_ATTEMPTS = 3
_REWRITES_IN_AN_ATTEMPT = 5
"""So many of them cost about as much as one attempt with tools."""


def futility(course: Course, state: ChatState, config: Config) -> Text | None:
    """Why to stop, given that the present attempt has stalled."""
    fruitless, attempt = course.fruitless_attempts, course.attempt
    if state.waiting_approvals and attempt.was_put_aside and (not attempt.changes or len(fruitless) > 1):
        return texts.WAITS_FOR_OWNER
    is_idle = not any(
        each.changes or each.has_tried or each.is_rewrite for each in fruitless[-_IDLE_ATTEMPTS:]
    )
    if len(fruitless) >= _IDLE_ATTEMPTS and is_idle:
        return texts.CHANGES_NOTHING
    spent = (
        sum(1 if each.is_rewrite else _REWRITES_IN_AN_ATTEMPT for each in fruitless)
        // _REWRITES_IN_AN_ATTEMPT
    )
    return texts.NO_GAIN if spent >= config.night.attempts else None
