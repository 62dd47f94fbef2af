"""Turns a source tree into a release: a virtual environment that runs the tree in place.

There is no wheel, because building one needs a package index. An update runs this module as a process of
its own, `python -m gateway.restarter.build RELEASE STAMP_JSON`, whose output is the build's log.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gateway
from gateway.common.errors import GatewayError
from gateway.restarter import libraries
from gateway.restarter.origin import installed_from
from gateway.restarter.project import Project
from gateway.restarter.releases import ORIGINAL, Releases, Stamp, tree_digest


def build(release: Path, stamp: Stamp) -> None:
    """Complete a release whose `source` folder is in place."""
    project = Project.from_source(release / "source")
    wanted = project.needs() + libraries.read_pins(release / "source/requirements.txt")
    shared = libraries.provide(wanted, Releases(release.parent).libraries, sys.executable)
    _assemble(release, project, replace(stamp, libraries=shared), sys.executable)


def install_running(folder: Path, python: Path = Path(sys.executable)) -> None:
    """Make the running code the current and good release, with no network, and note its units as installed.

    `python` is the interpreter that the release will use; it must be of the same minor version as this one.
    """
    releases, project = Releases(folder), Project.running()
    package = Path(gateway.__file__).resolve().parent
    umask = os.umask(0o022)
    try:
        shared = libraries.provide(project.needs(), releases.libraries, str(python))
        own, origin = Releases(Path(sys.prefix).parent).stamp(Path(sys.prefix).name), installed_from()
        stamp = replace(own or Stamp(origin.commit, origin.branch, origin.branch), libraries=shared)
        name, before = releases.next_name(stamp.commit), releases.linked("current")
        _copy_source(package, folder / name / "source")
        if _same_release(releases, before, name, shared):
            shutil.rmtree(folder / name)
            name = before
        else:
            _assemble(folder / name, project, stamp, str(python))
            if before != ORIGINAL:
                releases.point("previous", before)
        releases.point("current", name)
        releases.point("good", name)
        releases.note_units_installed(name)
    except (OSError, subprocess.CalledProcessError) as error:
        raise GatewayError(f"Cannot build a release in {folder}: {error}") from None
    finally:
        os.umask(umask)


def _copy_source(package: Path, source: Path) -> None:
    """Lay the package out as in the repository. A wheel has the units inside it, a checkout beside it."""
    trees = {"services": package}
    if not (package / "systemd").exists() and (package.parent / "systemd").exists():
        trees["systemd"] = package.parent / "systemd"
    for name, tree in trees.items():
        for path in tree.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                target = source / name / path.relative_to(tree)
                target.parent.mkdir(parents=True, exist_ok=True)
                libraries.copy_readable(path, target)
    (source / "src").mkdir()
    (source / "src/gateway").symlink_to("../services")


def _same_release(releases: Releases, built: str, copied: str, shared: str) -> bool:
    stamp = releases.stamp(built)
    if not stamp or stamp.libraries != shared or not (releases.folder / built / "bin/python").exists():
        return False
    old, new = (releases.folder / name / "source" for name in (built, copied))
    return all(tree_digest(old / part) == tree_digest(new / part) for part in ("services", "systemd"))


def _assemble(release: Path, project: Project, stamp: Stamp, python: str) -> None:
    code = release / "source/src"
    if not (code / "gateway/__main__.py").exists():
        raise GatewayError("This is not Agent Gateway's source: src/gateway is missing. Check update.remote.")
    site_packages = libraries.create_environment(release, python)
    shared = Releases(release.parent).libraries / stamp.libraries
    paths = f"import site; site.addsitedir({str(code)!a}); site.addsitedir({str(shared)!a})\n"
    (site_packages / "agent_gateway.pth").write_text(paths)
    record = site_packages / f"agent_gateway-{project.version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(project.metadata())
    # By its real path, so that a running service keeps its own code when the links move.
    own_python = str(release / "bin/python")
    # -I: a login profile's PYTHONPATH must not reach it. -B: sudo must leave no file that cannot be pruned.
    script = f'#!/bin/sh\nexec {shlex.quote(own_python)} -I -B -m gateway "$@"\n'
    (release / "bin/gateway").write_text(script)
    (release / "bin/gateway").chmod(0o755)
    subprocess.run([own_python, "-m", "compileall", "-q", (code / "gateway").resolve()], check=True)
    stamp.write(release)
    subprocess.run(["sync", "--file-system", release], check=True)  # A link must not outlast its files.


if __name__ == "__main__":
    try:
        build(Path(sys.argv[1]), Stamp(**json.loads(sys.argv[2])))
    except subprocess.CalledProcessError:
        sys.exit(1)  # The command has said why.
    except (GatewayError, OSError) as error:
        sys.exit(str(error))
