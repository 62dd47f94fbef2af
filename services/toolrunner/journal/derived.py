"""Files that programs make, and can make again."""

import re

_SQLITE_INDEX = rb"[^/]+\.(?:db|sqlite3?)-shm"
_CACHES = rb"__pycache__|\.\w+_cache|\.cache|\.hypothesis|\.gradle|\.coverage|\.tox|" + _SQLITE_INDEX
_PACKAGES = rb"node_modules|\.venv|venv|site-packages"
_CACHE, _BUNDLE, _DERIVED = (
    re.compile(rb"/(?:%s)(?=/|$)" % names)
    for names in (_CACHES, _PACKAGES + rb"|\.git", _CACHES + b"|" + _PACKAGES + rb"|target|build|dist|\.next")
)


def _find(pattern: re.Pattern[bytes], path: bytes, workdir: bytes) -> re.Match[bytes] | None:
    """The working folder's own name says nothing of what is in it."""
    return pattern.search(path, len(workdir) if path.startswith(workdir + b"/") else 0)


def is_cache(path: bytes, workdir: bytes) -> bool:
    """Nobody wants to hear that it was written."""
    return bool(_find(_CACHE, path, workdir))


def is_derived(path: bytes, workdir: bytes) -> bool:
    """It is the first to go when the kept files need room."""
    return bool(_find(_DERIVED, path, workdir))


def bundle_of(path: bytes, workdir: bytes) -> bytes:
    """The folder of packages, or of git, that people think of as one thing. Empty if the path is in none."""
    found = _find(_BUNDLE, path, workdir)
    return path[: found.end()] if found else b""
