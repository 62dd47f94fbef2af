"""Tells the model when the sandbox is the likely cause of a failure, and what to do about it."""

import re

from gateway.toolrunner.sandbox import Access, Level

_REFUSED_WRITE = re.compile(r"read-only file system|EROFS", re.I)
_REFUSED_OTHER = re.compile(
    r"permission denied|EACCES|host key verification failed|could not read username|authentication failed"
    r"|unable to locate credentials|401 unauthorized|E401|docker daemon|docker\.sock|connect to (\w+ )*bus"
    r"|gpg failed|resource busy|/\.(ssh|aws|gnupg|kube|docker|config/gh)\b|/run/\S+: no such file",
    re.I,
)
_NEEDS_ROOT = re.compile(r"no new privileges|must be (setuid|owned by uid 0)|effective uid is not 0", re.I)
_SIGNALS = re.compile(r"(?<![\w-])(p?kill|killall)\s")

_READ_ONLY = "You are read-only: files cannot be changed. Report what should change instead."
_OFFLINE = "This is a replay: no network, and no writes outside the allowed folders."
_CONFINED = (
    "Sandboxed: writes outside the allowed folders, credentials and system sockets are blocked. "
    'If that is the cause and it is needed, repeat with access="wide" to ask the owner.'
)
_ROOT = 'The sandbox blocks becoming root. If it is needed, repeat with access="full" to ask the owner.'
_OTHER_PROCESSES = "Only this chat's processes are visible. The owner restarts the gateway with /restart."


def hint(command: str, output: str, exit_code: int, access: Access, *, offline: bool) -> str:
    if access.level is Level.FULL and not offline:
        return ""
    # A later part of the command can hide a refused write behind a zero exit code.
    refused_write = bool(_REFUSED_WRITE.search(output))
    refused = refused_write or bool(exit_code and _REFUSED_OTHER.search(output))
    if access.read_only:
        return _READ_ONLY if refused else ""
    if offline:
        return _OFFLINE if refused else ""
    if exit_code and _NEEDS_ROOT.search(output):
        return _ROOT
    if access.level is Level.CONFINED and refused:
        return _CONFINED
    return _OTHER_PROCESSES if exit_code and _SIGNALS.search(command) else ""
