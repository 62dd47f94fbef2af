"""The variables that commands get: the owner's, with nothing of the gateway's among them."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.common.config import Config
from gateway.toolrunner.base.protected import is_within

_NOT_PASSED_ON = re.compile(
    r"GATEWAY_.*|GRPC_(ENABLE_FORK_SUPPORT|VERBOSITY)|MAKE(FLAGS|LEVEL|_TERM.*)|MFLAGS"
    # systemd's.
    r"|NOTIFY_SOCKET|WATCHDOG_.*|LISTEN_(PID|FDS|FDNAMES)|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID"
    r"|MEMORY_PRESSURE_.*|(CREDENTIALS|STATE|RUNTIME|CACHE|LOGS|CONFIGURATION)_DIRECTORY"
    # These would make bash do something other than what the evaluator read.
    r"|BASH_ENV|BASH_FUNC_.*|BASHOPTS|SHELLOPTS|CDPATH|GLOBIGNORE|PWD|OLDPWD|SHLVL|_"
)
_CREDENTIAL = re.compile(
    r"(^|_)(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|(API|ACCESS|PRIVATE)_?KEY)(_|$)|PASSWORD", re.I
)
_SESSION = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")
_WAYS_OUT = frozenset({*_SESSION, "SSH_AUTH_SOCK", "DISPLAY", "WAYLAND_DISPLAY", "TMUX"})
_NOBODY_AT_THE_KEYS = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "PYTHONUNBUFFERED": "1",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "npm_config_update_notifier": "false",
}
_NPM_REGISTRY = re.compile(
    r"""^((?:@[\w.-]+:)?registry) *= *["']?(https?://[^\s@"']+)["']?\s*$""", re.MULTILINE
)
_SHORTEST_SECRET = 8  # A shorter one would match by chance.


def gateway_secrets(config: Config) -> list[str]:
    return [secret for secret in config.all_secrets() if len(secret) >= _SHORTEST_SECRET]


def for_commands(source: Mapping[str, str], config: Config) -> dict[str, str]:
    secrets = gateway_secrets(config)
    env = {
        name: value
        for name, value in source.items()
        if not _NOT_PASSED_ON.fullmatch(name) and not any(secret in value for secret in secrets)
    }
    ours = [config.state_dir, *([Path(sys.prefix)] if sys.prefix != sys.base_prefix else [])]
    ours = [Path(os.path.realpath(folder)) for folder in ours]
    for name in ("PATH", "PYTHONPATH", "VIRTUAL_ENV"):
        entries = filter(None, env.pop(name, "").split(os.pathsep))
        if kept := [entry for entry in entries if not is_within(os.path.realpath(entry), ours)]:
            env[name] = os.pathsep.join(kept)
    defaults = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(Path.home()), "LANG": "C.UTF-8"}
    if os.getuid() == 0:
        defaults["TAR_OPTIONS"] = "--no-same-owner"  # In the sandbox, not even root can give files away.
    return defaults | env | _NOBODY_AT_THE_KEYS


def without_credentials(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value for name, value in env.items() if name not in _WAYS_OUT and not _CREDENTIAL.search(name)
    }


def npm_registries() -> dict[str, str]:
    """~/.npmrc is hidden for its tokens, so the registries that it names travel as variables."""
    with suppress(OSError):
        found = _NPM_REGISTRY.findall((Path.home() / ".npmrc").read_text(errors="replace"))
        return {f"npm_config_{name}": address for name, address in found}
    return {}


def for_services(env: Mapping[str, str], writable: Sequence[Path]) -> dict[str, str]:
    """What a service's client needs on top. No folder that commands write to may supply that client."""
    folders = (each for each in env["PATH"].split(os.pathsep) if os.path.isabs(each))
    path = os.pathsep.join(each for each in folders if not is_within(os.path.realpath(each), writable))
    return {name: env[name] for name in _SESSION if name in env} | {"PATH": path}


def split_for_bubblewrap(env: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """bubblewrap starts outside the sandbox, so variables that load code travel as its arguments."""
    loaders = [name for name in env if name.startswith("LD_") or name == "GCONV_PATH"]
    arguments = [word for name in loaders for word in ("--setenv", name, env[name])]
    return {name: value for name, value in env.items() if name not in loaders}, arguments
