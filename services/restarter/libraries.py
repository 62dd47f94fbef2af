"""The third-party packages of a release: one folder for each set of versions, shared between releases.

Whatever the running installation already has is copied from it, so pip and the network are needed only
for pins that changed.
"""

import csv
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gateway.common.errors import GatewayError


def parse_requirements(lines: Iterable[str]) -> list[Requirement]:
    try:
        return [Requirement(line) for line in lines]
    except InvalidRequirement as error:
        raise GatewayError(f"A dependency is not written as NAME==VERSION: {error}") from None


def read_pins(path: Path) -> list[Requirement]:
    """The requirements of a pip file, without its comments, options and hashes."""
    lines = path.read_text("utf-8-sig").replace("\\\n", " ").splitlines() if path.exists() else []
    bare = (re.sub(r"(^|\s)(#|--?[a-z]).*", "", line).strip() for line in lines)
    return parse_requirements(filter(None, bare))


def applies(requirement: Requirement, extra: str = "") -> bool:
    return not requirement.marker or requirement.marker.evaluate({"extra": extra})


def is_installed(requirement: Requirement) -> bool:
    return any(distributions(name=requirement.name))


def provide(wanted: Sequence[Requirement], store: Path, python: str) -> str:
    """Make sure that a folder in `store` meets these requirements, and return its name."""
    pip = Requirement("pip")  # With it, the owner can add an extra to a release.
    wanted = [each for each in wanted if applies(each)] + ([pip] if is_installed(pip) else [])
    store.mkdir(parents=True, exist_ok=True)
    scratch = store / ".building"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        found, unmet = _resolve(wanted, sys.path)
        if unmet:
            print(f"Installing with pip: {', '.join(unmet)}", flush=True)
            found = _install(wanted, found, scratch / "environment", python)
        versions = [sysconfig.get_config_var("SOABI"), *sorted(f"{n}=={d.version}" for n, d in found.items())]
        name = hashlib.sha256(repr(versions).encode()).hexdigest()[:12]
        if not (store / name).exists():
            _copy_distributions(found.values(), scratch / name)
            # Services cannot write here, so what is not compiled now would be compiled at every start.
            subprocess.run([python, "-m", "compileall", "-qq", "-j0", scratch / name])
            (scratch / name).rename(store / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return name


def create_environment(folder: Path, python: str) -> Path:
    """Create an empty virtual environment, and return its `site-packages`."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))


def copy_readable(source: str | Path, target: str | Path) -> None:
    """Copy a file for every service's user to read, with the time that keeps its bytecode valid."""
    status = os.stat(source)
    shutil.copyfile(source, target)
    os.chmod(target, 0o755 if status.st_mode & 0o100 else 0o644)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _resolve(wanted: Iterable[Requirement], path: list[str]) -> tuple[dict[str, Distribution], list[str]]:
    """The installed distributions that the requirements lead to, and the requirements that none meets."""
    found: dict[str, Distribution] = {}
    unmet: dict[str, str] = {}
    visited: set[tuple[str, str]] = set()
    pending = list(wanted)
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        installed = found.get(name) or next(iter(distributions(name=name, path=path)), None)
        if not installed or not requirement.specifier.contains(installed.version, prereleases=True):
            unmet[name] = f"{name}{requirement.specifier}"
            continue
        found[name] = installed
        for extra in ("", *requirement.extras):
            if (name, extra) not in visited:
                visited.add((name, extra))
                pending += (
                    each for each in parse_requirements(installed.requires or ()) if applies(each, extra)
                )
    return {name: each for name, each in found.items() if name not in unmet}, sorted(unmet.values())


def _install(
    wanted: Sequence[Requirement], present: dict[str, Distribution], environment: Path, python: str
) -> dict[str, Distribution]:
    site_packages = create_environment(environment, python)
    _copy_distributions(present.values(), site_packages)
    module = [str(environment / "bin/python"), "-P", "-m"]
    if "pip" not in present:
        subprocess.run([*module, "ensurepip"], check=True)
    options = ["--disable-pip-version-check", "--no-input", "--quiet", "--no-warn-script-location"]
    subprocess.run([*module, "pip", "install", *options, *map(str, wanted)], check=True)
    found, unmet = _resolve(wanted, [str(site_packages)])
    if unmet:
        raise GatewayError(f"These requirements contradict the others: {', '.join(unmet)}.")
    return found


def _copy_distributions(chosen: Iterable[Distribution], target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for each in chosen:
        if (record := each.read_text("RECORD")) is None:
            raise GatewayError(
                f"{each.name} was not installed by pip. Use a virtual environment: `make setup`."
            )
        for name, *_ in filter(None, csv.reader(record.splitlines())):
            source = str(each.locate_file(name))
            if not name.startswith(("..", "/")) and os.path.exists(source):  # The others are scripts.
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                copy_readable(source, target / name)
