"""An e-mail, with the documents attached to it."""

from collections.abc import Callable, Iterator
from typing import Any

from gateway.toolrunner.files.documents.formats import kind_of

Read = Callable[[str, bytes], Iterator[str]]
_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read(data: bytes, read_attached: Read) -> Iterator[str]:
    from email import message_from_bytes, policy

    return _part(message_from_bytes(data, policy=policy.default), read_attached)


def _part(part: Any, read_attached: Read) -> Iterator[str]:
    yield from (f"{header}: {part[header]}" for header in _HEADERS if header in part)
    if name := part.get_filename("").strip():
        yield f"[Attached: {name}]"
    if part.get_content_type() == "multipart/alternative":  # The last is the one that a mail program shows.
        yield from _part(part.get_body(("related", "html", "plain")) or part.get_payload(0), read_attached)
    elif part.is_multipart():
        for each in part.get_payload():
            yield from _part(each, read_attached)
    elif part.get_content_maintype() == "text":
        text = part.get_payload(decode=True).decode(part.get_content_charset("utf-8"), "replace")
        yield _without_tags(text) if part.get_content_subtype() == "html" else text.strip()
    else:
        yield from _attached(name, part.get_payload(decode=True), read_attached)


def _attached(name: str, data: bytes, read_attached: Read) -> Iterator[str]:
    try:
        kind = kind_of(name, data[:1024])
        yield from read_attached(kind, data) if kind else ["[It was not read.]"]
    except Exception as error:  # The letter is still worth reading.
        yield f"[It cannot be read: {str(error)[:100]}]"


def _without_tags(html: str) -> str:
    import lxml.html  # type: ignore[import-untyped]

    page = lxml.html.document_fromstring(f"<html>{html}")
    for element in list(page.iter("head", "style", "script")):
        element.drop_tree()
    for element in page.iter("p", "div", "br", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "blockquote"):
        element.tail = (" | " if element.tag in ("td", "th") else "\u2029") + (element.tail or "")
    lines = (" ".join(line.split()).rstrip("| ") for line in page.text_content().split("\u2029"))
    return "\n".join(filter(None, lines))
