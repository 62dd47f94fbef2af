"""Runs trafilatura and ddgs in a process of their own, which can be killed and gives its memory back."""

import asyncio
import json
import resource
import sys
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

_SECONDS = 20
_MAX_DATA_BYTES = 1 << 30
_SHORT_PAGE_CHARS = 500
_MAX_LISTED_LINKS = 30


class WorkerError(Exception):
    pass


async def in_worker(job: str, *arguments: str, data: bytes = b"") -> Any:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        async with asyncio.timeout(_SECONDS):
            output, errors = await process.communicate(json.dumps([job, *arguments]).encode() + b"\n" + data)
    except TimeoutError:
        raise WorkerError("it took too long") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise WorkerError(errors.decode(errors="replace").strip().rpartition("\n")[2][:200])
    return json.loads(output)


def _readable(url: str, charset: str) -> str:
    import trafilatura

    data = sys.stdin.buffer.read()
    if b"<html" not in data.lower():  # trafilatura takes a fragment for no page at all.
        data = b"<html>" + data
    page = trafilatura.load_html(data.decode(charset, "replace") if charset else data)
    if page is None:
        return ""
    title = " ".join((page.findtext(".//title") or "").split())
    page.make_links_absolute(url, handle_failures="discard")
    links = dict.fromkeys(link for element, _, link, _ in page.iterlinks() if element.tag in ("a", "meta"))
    # Plain text, because Markdown would put backslashes into the names that a model must copy.
    text = trafilatura.extract(page, url=url, include_links=True, favor_recall=True, fast=True)
    text = text or trafilatura.html2txt(page)
    # trafilatura drops a short page's links, which may be all that it offers: an index, a redirect.
    if len(text) < _SHORT_PAGE_CHARS and "](" not in text:
        web_links = [link for link in links if link.startswith("http")]
        text = "\n".join([text, *web_links[:_MAX_LISTED_LINKS]]).strip()
    return text if title in text[: len(title) + 10] else f"{title}\n\n{text}"


def _duckduckgo(url: str, query: str) -> list[dict[str, str]]:
    """Not through `DDGS`, which reports a refusal as no results, and may turn to other search engines."""
    from ddgs.engines.duckduckgo import Duckduckgo

    class Engine(Duckduckgo):
        search_url = url
        result_type: Any = SimpleNamespace  # Its own unquotes links, and cuts `<int>` out of text.

        def request(self, *args: Any, **kwargs: Any) -> Any:
            reply = self.http_client.request(*args, **kwargs)
            if reply.status_code != 200:  # Its rate limit is a 202.
                sys.exit(f"HTTP {reply.status_code}")
            return reply.text

    found = Engine(timeout=10).search(query, region="wt-wt") or []
    return [{"title": each.title, "url": each.href, "content": each.body} for each in found]


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_SECONDS, _SECONDS))  # In case the toolrunner dies first.
    with suppress(ValueError):  # A lower limit is already in force.
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_DATA_BYTES, _MAX_DATA_BYTES))
    job, *arguments = json.loads(sys.stdin.buffer.readline())
    json.dump(_readable(*arguments) if job == "readable" else _duckduckgo(*arguments), sys.stdout)


if __name__ == "__main__":
    _main()
