"""Downloads that state their size, show progress, resume and are verified.

`hf_hub_download` would not do: it deletes an unfinished file, so a stopped download of 22 GB would start again.
"""

import hashlib
import shutil
import sys
import time
from pathlib import Path

import httpx
from rich import progress
from rich.console import Console
from rich.filesize import decimal

from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.local_model import texts
from gateway.local_model.catalog import HubFile

_TIMEOUT = httpx.Timeout(120, connect=15)
_PAUSES = (1, 3, 10)  # Seconds, before each new try at a download that broke off and gained nothing since.


class DownloadError(GatewayError):
    pass


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def require_space(folder: Path, needed: int, language: Language) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise DownloadError(
            texts.NO_SPACE(language, needed=decimal(needed), folder=folder, free=decimal(free))
        )


def missing_bytes(file: HubFile, folder: Path) -> int:
    return 0 if (folder / file.name).exists() else file.size - _size(folder / f"{file.name}.part")


def download(file: HubFile, folder: Path, language: Language = "en") -> Path:
    """The file's path in `folder`. It has that name only once it is whole."""
    target, partial = folder / file.name, folder / f"{file.name}.part"
    if target.exists():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    say(texts.DOWNLOADING(language, name=file.name, size=decimal(file.size), repository=file.repository))
    if have := _size(partial):
        say(texts.RESUMING(language, size=decimal(have)))
    require_space(folder, missing_bytes(file, folder), language)
    try:
        _fetch_with_retries(file, partial)
    except httpx.HTTPStatusError as error:
        status = f"{error.response.status_code} {error.response.reason_phrase}"
        raise DownloadError(
            texts.HOST_REFUSED(language, host=error.request.url.host, status=status)
        ) from None
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
        raise DownloadError(texts.HOST_FAILED(language, host=error.request.url.host, cause=cause)) from None
    except OSError as error:
        raise DownloadError(texts.CANNOT_WRITE(language, path=partial, cause=error.strerror)) from None
    if file.sha256:
        say(texts.CHECKING(language))
        with partial.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
                partial.unlink()
                raise DownloadError(texts.DAMAGED(language))
    return partial.rename(target)


def _fetch_with_retries(file: HubFile, partial: Path) -> None:
    pauses: list[int] = []  # A hub that never sent a byte is not waited for.
    while True:
        before = _size(partial)
        try:
            return _fetch_rest(file, partial)
        except httpx.TransportError:
            if _size(partial) > before:
                pauses = list(_PAUSES)
            elif pauses:
                time.sleep(pauses.pop(0))
            else:
                raise


def _fetch_rest(file: HubFile, partial: Path) -> None:
    headers = {"Range": f"bytes={_size(partial)}-", "Accept-Encoding": "identity"}
    with httpx.stream("GET", file.url, headers=headers, timeout=_TIMEOUT, follow_redirects=True) as response:
        if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE and partial.exists():
            return  # It was whole already.
        response.raise_for_status()
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        console = Console(stderr=True)
        columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
        bar = progress.Progress(
            *columns, progress.TimeRemainingColumn(), console=console, disable=not console.is_terminal
        )
        with partial.open("ab" if resumed else "wb") as output, bar:
            task = bar.add_task("", total=file.size, completed=output.tell())
            reported = time.monotonic()
            for chunk in response.iter_bytes():
                output.write(chunk)
                bar.advance(task, len(chunk))
                if bar.disable and time.monotonic() > reported + 10:  # A log gets lines, not a bar.
                    reported = time.monotonic()
                    say(f"  {decimal(output.tell())} / {decimal(file.size)}")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
