"""Lays out a task's files, and reads back what became of them."""

import os
import shlex
import stat
from pathlib import Path

from gateway.cli.evaluation.task import Files, Task, UnfitError
from gateway.cli.scratch_gateway import ScratchGateway

FOLDER = "@FOLDER@"
"""Stands for the task's folder in a script."""
_SCRIPT_SECONDS = 20
_END = "@END@"
_MAX_FILE_BYTES = 1024 * 1024
_CACHES = {"__pycache__", ".pytest_cache"}  # Merely running code leaves these.


def lay_out(task: Task, gateway: ScratchGateway) -> tuple[Path, Files]:
    """A new folder for the task, and what it holds."""
    folder = write_files(gateway.new_workdir(), task.given)
    if task.setup and not run_script(task.setup, folder, gateway)[0]:
        raise UnfitError("its setup fails in the sandbox")
    return folder, read_tree(folder) if task.setup else task.given


def run_script(script: str, folder: Path, gateway: ScratchGateway) -> tuple[bool, str]:
    """In the sandbox, with `folder` as its home: whether it succeeded, and what it printed."""
    quoted = shlex.quote(script.replace(FOLDER, str(folder)))
    with gateway.shell(folder) as shell:
        result = shell.run(f'HOME="$PWD" bash -c {quoted} 2> /dev/null && echo {_END}', _SCRIPT_SECONDS)
    printed, end, _ = result.content.partition(_END)  # The tool's own notes follow it.
    return bool(end) and result.HasField("exit_code") and not result.exit_code, printed


def write_files(folder: Path, files: Files) -> Path:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        if text.startswith("#!"):
            path.chmod(0o755)
    return folder


def read_files(folder: Path) -> Files:
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - _CACHES
        for path in (Path(parent, name) for name in names):
            files[str(path.relative_to(folder))] = _read(path)
    return files


def read_tree(folder: Path) -> Files:
    """With folders, modes and the targets of links too. A path in a file reads the same from any folder."""
    tree = {}
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *names)):
            text = os.readlink(path) if path.is_symlink() else _read(path) if path.name in names else ""
            text = text.replace(f"{folder}/", "").replace("./", "")
            tree[str(path.relative_to(folder))] = f"{stat.filemode(path.lstat().st_mode)}\n{text}"
    return tree


def _read(path: Path) -> str:
    """We are outside the sandbox here, so a link that a command left is never followed."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return "(not a plain, readable file)"
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_MAX_FILE_BYTES)
