"""Reads public sets of shell tasks. Their absolute paths are moved into the task's folder."""

import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway.cli.evaluation.folders import FOLDER
from gateway.cli.evaluation.gold import Recipe
from gateway.cli.evaluation.task import Task

_PATH_START = r"(?<![\w./~*)}\]<-])"
_PROGRAM_FOLDERS = {"bin", "sbin", "dev", "proc", "sys"}
_USUAL_FOLDERS = {"etc", "home", "opt", "tmp", "usr", "var"}


def alfa(root: Path) -> Iterable[Recipe]:
    assets = root / "src/icalfa/assets"
    for path in assets.glob("datasets/nl2bash_fs_*.json"):
        number = path.stem.rpartition("_")[2]
        script = assets / f"docker/setup_nl2b_fs_{number}.sh"
        setup = script.read_text("utf-8")
        for index, entry in enumerate(json.loads(path.read_bytes())):
            # Its machines keep the script in the starting folder, and many tasks are about that file.
            given = {script.name: setup} if script.name in entry["query"] else {}
            task = Task(f"fs{number}-{index}", entry["query"], given=given, setup=f"{setup}\ntrue")
            yield _moved(Recipe(task, (entry["gold"], entry["gold2"])))


def agentbench(root: Path) -> Iterable[Recipe]:
    base = root / "data/os_interaction"
    for path in base.glob("data/*/*.json"):
        entries, scripts = json.loads(path.read_bytes()), base / "scripts" / path.parent.name
        for index, entry in enumerate(entries if isinstance(entries, list) else [entries]):
            yield _question(f"{path.parent.name}-{path.stem}-{index}", entry, scripts)


def _question(name: str, entry: dict[str, Any], scripts: Path) -> Recipe:
    def code(script: Any) -> str:
        if isinstance(script, dict):
            return str(script.get("code") or (scripts / script["file"]).read_text("utf-8"))
        return str(script or "")

    create, judging = entry.get("create"), entry["evaluation"]
    setup = code(create.get("init")) if isinstance(create, dict) else ""
    task = Task(name, entry["description"].strip(), setup=f"set -e; RANDOM=1\n{setup}", may_add=True)
    match, check = judging.get("match"), judging.get("check")
    if "start" in entry or not setup:
        return Recipe(task, unfit="is about the machine or a session, not files")
    if not isinstance(match, str) and not (isinstance(check, list) and check[0] is None):
        return Recipe(task, unfit="is judged by a script of its own")
    if re.search(r"~/|\$HOME|cd ~", setup):
        task = replace(task, prompt=f"{task.prompt}\n\nThe current folder stands for the home directory.")
    gold = f"echo {shlex.quote(match)}" if match else code(judging.get("example"))
    return _moved(Recipe(task, (gold, gold), is_one_value=True, is_stated=bool(match)))


def _moved(recipe: Recipe) -> Recipe:
    """Each top folder that the setup names becomes a subfolder, and home becomes the folder itself."""
    task = recipe.task
    tops = set(re.findall(rf"{_PATH_START}/(\w+)", re.sub("#.*", "", task.setup))) - _PROGRAM_FOLDERS
    path = re.compile(rf"{_PATH_START}(?:/root\b|~(?=/)|(?=/(?:{'|'.join(tops | {'root'})})\b(?!/bin/)))")
    made = "".join(f"mkdir {top}\n" for top in sorted(tops & _USUAL_FOLDERS))
    task = replace(task, prompt=path.sub(".", task.prompt), setup=made + path.sub(FOLDER, task.setup))
    return replace(recipe, task=task, golds=tuple(path.sub(FOLDER, gold) for gold in recipe.golds))
