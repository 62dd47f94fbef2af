"""The folders where build tools keep downloads and results. A confined command may write to them."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Cache(NamedTuple):
    program: str
    """If this is installed the folders are created, since a confined command could not do that."""
    variable: str
    default: str
    parts: tuple[str, ...] = ("",)
    """Beside these, a tool's folder may hold programs and settings, which stay read-only."""


_GRADLE = _Cache("java", "GRADLE_USER_HOME", ".gradle", ("caches", "wrapper", "jdks"))
_GRADLE_SETTINGS = ("gradle.properties", "init.d", "init.gradle", "init.gradle.kts")
_CACHES = (
    _Cache("sh", "XDG_CACHE_HOME", ".cache"),
    _Cache("go", "GOPATH", "go", ("pkg",)),
    _Cache("go", "GOCACHE", ""),
    _Cache("go", "GOMODCACHE", ""),
    _Cache("cargo", "CARGO_HOME", ".cargo", ("registry", "git")),
    _Cache("npm", "npm_config_cache", ".npm"),
    _Cache("pnpm", "PNPM_HOME", ".local/share/pnpm", ("store",)),
    _Cache("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry"),
    _Cache("bun", "BUN_INSTALL", ".bun", ("install/cache",)),
    _Cache("mvn", "", ".m2", ("repository", "wrapper")),
    _Cache("dotnet", "NUGET_PACKAGES", ".nuget/packages"),
    _Cache("ccache", "CCACHE_DIR", ""),
    _Cache("adb", "ANDROID_USER_HOME", ".android"),
    _Cache("adb", "ANDROID_AVD_HOME", ""),
    _GRADLE,
)


def _folder(cache: _Cache, env: Mapping[str, str]) -> Path | None:
    named = env.get(cache.variable, "").partition(os.pathsep)[0]
    if os.path.isabs(named):
        return Path(named)
    return Path.home() / cache.default if cache.default else None


def cache_folders(env: Mapping[str, str]) -> Iterator[Path]:
    for cache in _CACHES:
        folder = _folder(cache, env)
        if folder and (os.path.isdir(folder) or shutil.which(cache.program, path=env.get("PATH"))):
            for part in cache.parts:
                with suppress(OSError):
                    (folder / part).mkdir(parents=True, exist_ok=True)
                    yield folder / part


def private_gradle_home(env: Mapping[str, str], private: Path) -> list[str]:
    """Mounts that give Gradle a folder of its own around the shared caches.

    Gradle writes all over its home. The real one also holds scripts that every later build runs, and the
    addresses of the owner's daemons, which would run a build outside the sandbox.
    """
    folder = _folder(_GRADLE, env)
    if not folder or not os.path.isdir(folder := Path(os.path.realpath(folder))):
        return []
    private.mkdir(exist_ok=True)
    mounts = ["--bind", str(private), str(folder)]
    for option, names in (("--bind-try", _GRADLE.parts), ("--ro-bind-try", _GRADLE_SETTINGS)):
        mounts += [word for name in names for word in (option, str(folder / name), str(folder / name))]
    return mounts
