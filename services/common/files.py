"""Reading the files that owners edit, writing files so that a crash leaves old or new, and locking a folder."""

import fcntl
import os
import tempfile
from pathlib import Path

from gateway.common.errors import ConfigError, GatewayError

MAX_OWNER_FILE_BYTES = 4_000_000


def read_owner_text(path: Path) -> str:
    """A config, prompt or scenario file as text, with any byte order mark and line ends normalised."""
    try:
        if path.stat().st_size > MAX_OWNER_FILE_BYTES:
            raise ConfigError(f"{path} is over {MAX_OWNER_FILE_BYTES:,} bytes. Shorten it.")
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check its path and permissions.") from None
    return text


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".gateway-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise


def take_lock(folder: Path, name: str) -> int:
    """Hold the folder until the returned descriptor closes."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise ConfigError(f"Cannot write to {folder}: {error.strerror}. Check state_dir.") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise GatewayError(
            f"Another {name} is already running with {folder}. Stop it, or give this one its own state_dir."
        ) from None
    return descriptor
