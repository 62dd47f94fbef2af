"""Words a request for approval: what would happen comes first, then why that needs the owner."""

from gateway.common.language import escape_markdown, inline_code
from gateway.common.tool_names import SHELL
from gateway.orchestrator import texts
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.log.state import MAIN
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import ApprovalAsked

_TITLE_CHARS = 80
_TITLES = {
    SHELL: texts.ASKS_TO_RUN,
    "file_read": texts.ASKS_TO_READ,
    "file_list": texts.ASKS_TO_READ,
    "file_write": texts.ASKS_TO_CHANGE,
    "edit": texts.ASKS_TO_CHANGE,
    "apply_patch": texts.ASKS_TO_PATCH,
    "web_fetch": texts.ASKS_TO_FETCH,
    "send_file": texts.ASKS_TO_SEND,
    "grant_access": texts.ASKS_FOR_FOLDER,
    "schedule": texts.ASKS_TO_SCHEDULE,
    "watch": texts.ASKS_TO_WATCH,
}


def paragraphs(settings: Settings, asked: ApprovalAsked) -> list[str]:
    calls = [asked, *asked.others]
    who = "" if asked.lineage == [MAIN] else escape_markdown(" › ".join(asked.lineage)) + ": "
    titles = [f"**{who}{_title(settings, each)}**" for each in calls]
    reasons = [escape_markdown(each.request.reason) for each in calls]
    if asked.others:
        items = enumerate(zip(titles, reasons, strict=True), 1)
        lines = ["\n".join(f"{number}. {title} — {reason}" for number, (title, reason) in items)]
    else:
        is_sentence = reasons[0][:1].isupper() or not reasons[0]
        lines = [*titles, reasons[0] if is_sentence else settings.say(texts.WHY_ASKED, reason=reasons[0])]
    if any(each.call.name in (SHELL, "watch") for each in calls):
        lines.append(settings.say(texts.IN_FOLDER, folder=inline_code(asked.workdir)))
    return lines


def exact_text(asked: ApprovalAsked) -> str:
    """Of several, each is numbered and indented, so that no line of one can pass for another."""
    if not asked.others:
        return asked.request.subject
    subjects = (each.request.subject.rstrip("\n").replace("\n", "\n   ") for each in (asked, *asked.others))
    return "\n".join(f"{number}. {subject}" for number, subject in enumerate(subjects, 1))


def _title(settings: Settings, asked: ApprovalAsked) -> str:
    call, request = asked.call, asked.request
    title = _TITLES.get(call.name, texts.ASKS)
    # The subject of a change is its diff.
    what = call.summary.removeprefix(call.name) if title is texts.ASKS_TO_CHANGE else request.subject
    shown = inline_code("".join(sign if sign.isprintable() else "�" for sign in one_line(what, _TITLE_CHARS)))
    if request.hosts and call.name == SHELL:
        return settings.say(texts.ASKS_TO_CONNECT, what=", ".join(map(inline_code, request.hosts)))
    if request.full_access:
        return settings.say(texts.ASKS_FULL_ACCESS, tool=shown)
    return settings.say(title, what=shown, tool=escape_markdown(call.name))
