"""What a confined command sees beyond its folders: the system, and the owner's compilers and interpreters."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gateway.toolrunner.base.protected import is_within

PROGRAM_FOLDERS = tuple(
    Path("/", name)
    for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix", "gnu", "snap")
)
SYSTEM = (*PROGRAM_FOLDERS, Path("/etc"), Path("/sys"))
PACKAGE_RECORDS = tuple(
    Path("/var", name)
    for name in (
        "lib/dpkg",
        "lib/apt/lists",
        "lib/rpm",
        "lib/pacman",
        "lib/gems",
        "lib/texmf",
        "cache/fontconfig",
    )
)
# The first two may be symlinks into /run.
_SYSTEM_DATA = ("/etc/resolv.conf", "/etc/localtime", "/var/lib/ca-certificates", "/run/current-system")
_IN_HOME = (
    *(".rustup", ".cargo/config.toml", ".pyenv", ".nvm", ".volta", ".rbenv", ".rvm", ".sdkman", ".asdf"),
    *(
        ".local/lib",
        ".local/share/uv",
        ".local/share/pipx",
        ".local/pipx",
        ".local/share/mise",
        ".config/mise",
    ),
    *(".local/share/fnm", ".local/share/gem", ".local/share/virtualenvs", ".virtualenvs", ".conda/envs"),
    *(".dotnet", ".nix-profile", ".tool-versions", "Android/Sdk", ".cache/ms-playwright", ".cache/puppeteer"),
    *(
        ".gitconfig",
        ".config/git",
        ".gitignore_global",
        ".config/pip",
        ".pip",
        ".config/uv",
        ".config/go/env",
    ),
    ".condarc",
    ".agents/skills",
)
_PIP_SETTINGS = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", ".config/pip/pip.conf", ".pip/pip.conf")
_PIP_SOURCE = re.compile(r"^[\w-]*(?:index.url|find.links)\s*[=:](.*(?:\n[ \t].*)*)", re.MULTILINE)
_VARIABLES = (
    *("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "JAVA_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT"),
    *("GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "CONDA_PREFIX", "VIRTUAL_ENV", "DOTNET_ROOT"),
    *(
        "CUDA_HOME",
        "PLAYWRIGHT_BROWSERS_PATH",
        "PIP_CONFIG_FILE",
        "PIP_CERT",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
    ),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)


def toolchains(env: Mapping[str, str]) -> tuple[Path, ...]:
    """Some may not exist yet. It reads the folders of programs, so keep the result."""
    home = Path.home()
    named = [
        Path(each) for name in _VARIABLES for each in env.get(name, "").split(os.pathsep) if each[:1] == "/"
    ]
    named = [path for path in named if not _may_be_planted(path)]
    linked = [
        each for folder in ("/usr/bin", "/usr/local/bin", home / ".local/bin") for each in _linked(folder)
    ]
    found = [*map(_installation, (*named, *linked)), Path(sys.base_prefix), *map(Path, _SYSTEM_DATA)]
    found += _local_indexes(env)
    found += (home / name for name in _IN_HOME)
    return tuple(dict.fromkeys(path for path in found if _is_narrow(Path(os.path.realpath(path)))))


def _local_indexes(env: Mapping[str, str]) -> Iterator[Path]:
    """The folders of packages that pip's settings name. An index links to files beside it."""
    settings = [env.get(name, "") for name in ("PIP_FIND_LINKS", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL")]
    for file in (*_PIP_SETTINGS, env.get("PIP_CONFIG_FILE", "")):
        with suppress(OSError):
            settings += _PIP_SOURCE.findall((Path.home() / file).read_text(errors="replace"))
    for word in " ".join(settings).split():
        if (path := Path(word.removeprefix("file://"))).is_absolute():
            yield path.parent if path.name == "simple" else path


def _linked(folder: Path | str) -> Iterator[Path]:
    """The programs that are installed elsewhere, as /usr/local/bin/node may be in /opt."""
    with suppress(OSError):
        for entry in os.scandir(folder):
            if entry.is_symlink() and "/" in os.readlink(entry):
                target = Path(os.path.realpath(entry))
                if not is_within(target, SYSTEM) and not _may_be_planted(Path(folder, os.readlink(entry))):
                    is_alone = target.parent.name != "bin" and not is_within(target, [Path("/opt")])
                    yield target if is_alone or not _is_narrow(target.parent) else target.parent


def _installation(path: Path) -> Path:
    """The whole of what a `bin` belongs to, if it has libraries beside it. A project's own `bin` comes alone."""
    is_part = path.name in ("bin", "sbin", "shims", "condabin") and _is_narrow(path.parent)
    has_libraries = is_part and any(os.path.isdir(path.parent / name) for name in ("lib", "libexec", "pkg"))
    return path.parent if has_libraries and path.parent != Path.home() / "go" else path


def _is_narrow(path: Path) -> bool:
    home = Path(os.path.realpath(Path.home()))
    wide = (home / ".local", home / ".local/share", home / ".config")
    return len(path.parts) > 2 and not is_within(home, [path]) and path not in wide


def _may_be_planted(path: Path) -> bool:
    """Whether it leads through a symlink in a place that may be some chat's working folder."""
    home = Path.home()
    return any(
        os.path.islink(step)
        and len(step.parts) > 3
        and os.access(step.parent, os.W_OK)
        and not (step.parent == home or str(step).startswith(f"{home}/.") or is_within(step, SYSTEM))
        for step in (path, *path.parents)
    )
