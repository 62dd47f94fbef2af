"""Which ssh calls a confined command may make with the owner's keys.

The call may come from anything in the sandbox, a git hook or a Makefile included, so only the command
line that was judged says what is wanted, and no option may name a program or open a tunnel.
"""

import os
import re
from collections.abc import Sequence
from getopt import GetoptError, getopt
from typing import NamedTuple

from gateway.common.hosts import Host, parse_host
from gateway.toolrunner.base.protected import home_folders, is_within

_FLAGS = "46aCknqsTtvxF:i:l:o:p:"
_SETTINGS = frozenset(
    {"addressfamily", "batchmode", "checkhostip", "compression", "connectionattempts", "connecttimeout"}
    | {"globalknownhostsfile", "hostkeyalgorithms", "identitiesonly", "identityfile", "loglevel", "port"}
    | {"passwordauthentication", "preferredauthentications", "pubkeyauthentication", "requesttty", "sendenv"}
    | {"serveralivecountmax", "serveraliveinterval", "stricthostkeychecking", "user", "userknownhostsfile"}
)
# These come first, and ssh keeps the first value that it is given.
_FORCED = {
    "batchmode": "yes",
    "clearallforwardings": "yes",
    "controlmaster": "no",
    "controlpath": "none",
    "escapechar": "none",
    "forwardagent": "no",
    "forwardx11": "no",
    "permitlocalcommand": "no",
    "remotecommand": "none",
    "updatehostkeys": "no",
}
_NAME = r"\w[\w.:-]*"
_DESTINATION = re.compile(rf"(?:{_NAME}@)?({_NAME})", re.ASCII)
_SETTING = re.compile(r"(\w+)[= ]([\w./~@+,: -]+)")
_REPOSITORY = r"(?:'[^'\n]*'|[\w./~-]+)"
_FETCH = re.compile(rf"git-upload-(?:pack|archive) {_REPOSITORY}|git-lfs-\w+ {_REPOSITORY} download")
_PUSH = re.compile(rf"git-receive-pack {_REPOSITORY}|git-lfs-\w+ {_REPOSITORY} upload")
_PORT = re.compile(r"(?:-p|-oport=)(.*)")
_LOGS_IN = re.compile(r"(?<![\w.-])(?:ssh|scp|sftp|rsync)\s")


class LentCall(NamedTuple):
    arguments: list[str]
    """For the real ssh."""
    host: Host
    is_git: bool


def lent_call(arguments: Sequence[str], command_line: str) -> LentCall | None:
    """None if this call must do without the keys."""
    try:
        options, (destination, *remote) = getopt(list(arguments), _FLAGS)
        later, remote = getopt(remote, _FLAGS)
    except (GetoptError, ValueError):
        return None
    host = _DESTINATION.fullmatch(destination)
    checked = [_option(flag, value) for flag, value in options + later]
    if not host or None in checked or not _is_wanted(host[1], " ".join(remote), command_line):
        return None
    forced = [f"-o{name}={value}" for name, value in _FORCED.items()]
    ports = (match[1] for each in checked if (match := _PORT.fullmatch(each or "")))
    try:
        target = parse_host(str(Host(host[1], int(next(ports, 22)))))
    except ValueError:
        return None
    is_git = any(service.fullmatch(" ".join(remote)) for service in (_FETCH, _PUSH))
    return LentCall([*forced, *filter(None, checked), "--", destination, *remote], target, is_git)


def _is_wanted(host: str, remote: str, command_line: str) -> bool:
    words = re.findall(r"[\w.-]+", command_line)
    if _FETCH.fullmatch(remote) or (_PUSH.fullmatch(remote) and "push" in words):
        return True
    return bool(_LOGS_IN.search(command_line)) and host in words


def _option(flag: str, value: str) -> str | None:
    if flag == "-o":
        setting = _SETTING.fullmatch(value)
        name = setting[1].lower() if setting else ""
        if not setting or (name == "user" and not re.fullmatch(_NAME, setting[2])):
            return None
        return f"-o{name}={setting[2]}" if name in _SETTINGS or name in _FORCED else None
    if flag == "-F":
        return f"-F{value}" if _is_owners_config(value) else None
    if flag in ("-l", "-p"):
        return flag + value if re.fullmatch(_NAME, value) else None
    return None if flag == "-i" and not value else flag + value


def _is_owners_config(path: str) -> bool:
    """A config can start programs, and ssh quotes from a file that is not one, a key included."""
    if path in ("/dev/null", "none"):
        return True
    folders = [home / ".ssh" for home in home_folders()]
    return path == os.path.normpath(path) and is_within(path, folders) and "config" in os.path.basename(path)
