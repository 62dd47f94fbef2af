"""Where the owner's package managers and git repositories fetch from, by their settings and by default."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gateway.common.hosts import Host, hosts_among

_IN_HOME = (
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".condarc", ".npmrc", ".yarnrc"),
    *(".yarnrc.yml", ".bunfig.toml", ".cargo/config.toml", ".config/go/env", ".m2/settings.xml", ".gemrc"),
    ".gitconfig",
)
_IN_SYSTEM = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/etc/gitconfig")
_NAMED_BY = ("PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig")
_VARIABLE = re.compile(
    r"(PIP|UV|NPM_CONFIG|YARN|COREPACK|BUN|CARGO)_\w*(INDEX|REGISTRY|LINKS)\w*|GOPROXY", re.I
)
# A setting that names an index, or an item of the list that one began. A `proxy` would lead anywhere.
_INDEX_LINE = re.compile(
    r"""^[ \t]*(?:[^#;\s]*(?:index|registry|links|goproxy|channel|url\b)|[-"' \t]*(?=https?://)).*""",
    re.I | re.M,
)
_URL = re.compile(r"""https?://[^\s"'<>,|]+""")
_REMOTE = re.compile(r"""^[ \t]*(?:push)?url[ \t]*=[ \t]*"?([^\s"]+)""", re.I | re.M)
_SCP_STYLE = re.compile(r"(?:[^/@]+@)?([^/:]+):(?!//).*")
_PIP_DEFAULTS = "from pip._internal.models.index import PyPI as i; print(i.url, i.file_storage_domain)"
# Each prints the addresses that it has built in.
_PROBES = (
    (sys.executable, "-I", "-c", _PIP_DEFAULTS),
    ("python3", "-I", "-c", _PIP_DEFAULTS),
    ("npm", "config", "get", "registry"),
    ("yarn", "config", "get", "registry"),
    ("go", "env", "GOPROXY", "GOSUMDB"),
    ("gem", "sources"),
)
_BARE = {"HOME": os.devnull, "COREPACK_ENABLE_NETWORK": "0", "npm_config_update_notifier": "false"}
_PROBE_SECONDS = 10


def settings_files(env: Mapping[str, str]) -> list[str]:
    home, named = str(Path.home()), (env[name] for name in _NAMED_BY if name in env)
    return [*(f"{home}/{name}" for name in _IN_HOME), *_IN_SYSTEM, *named]


def in_settings(text: str) -> set[Host]:
    return hosts_among(url for line in _INDEX_LINE.findall(text) for url in _URL.findall(line))


def in_variables(env: Mapping[str, str]) -> set[Host]:
    return hosts_among(url for name in env if _VARIABLE.fullmatch(name) for url in _URL.findall(env[name]))


def in_git_config(text: str) -> set[Host]:
    def addresses() -> Iterator[str]:
        for url in _REMOTE.findall(text):
            if short := _SCP_STYLE.fullmatch(url):
                yield f"ssh://{short[1]}"
            elif "://" in url:
                yield url

    return hosts_among(addresses())


async def built_in(env: Mapping[str, str], is_owners: Callable[[str], bool]) -> set[Host]:
    """Each program runs with no home, so that it reads no setting which a command could have written."""
    bare = {"PATH": os.pathsep.join(filter(is_owners, env["PATH"].split(os.pathsep))), **_BARE}

    def ask(name: str, *arguments: str) -> list[str]:
        with suppress(OSError, subprocess.SubprocessError):
            if program := shutil.which(name, path=bare["PATH"]):
                return (
                    subprocess.check_output(
                        [program, *arguments],
                        env=bare,
                        cwd="/",
                        text=True,
                        stdin=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        timeout=_PROBE_SECONDS,
                    )
                    .replace(",", " ")
                    .split()
                )
        return []

    said = await asyncio.gather(*(asyncio.to_thread(ask, *probe) for probe in _PROBES))
    words = (word for each in said for word in each if "." in word)
    return hosts_among(word if "://" in word else f"https://{word}" for word in words)
