"""Loads the gateway's own tasks from `sets/*.toml`, where each table holds the fields of a `Task`.

A given file is its text, or `times` lines made from the f-string `line`, in which `n` counts from 0. An expected
file is its text, `false` for none, `true` for any text, or a test from checks.py: `{ name = [arguments] }`.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from simpleeval import EvalWithCompoundTypes

from gateway.cli.evaluation import checks
from gateway.cli.evaluation.task import Kind, Task, Trial

SETS = {"tuning": ["tuning"], "kept": ["kept"], "all": ["tuning", "kept"], "nights": ["nights"]}


@cache
def own_tasks(name: str) -> dict[str, Task]:
    texts = (files(__package__).joinpath("sets", f"{part}.toml").read_text("utf-8") for part in SETS[name])
    return {key: _task(key, table) for text in texts for key, table in tomllib.loads(text).items()}


def _task(name: str, table: dict[str, Any]) -> Task:
    return Task(
        name,
        table["prompt"],
        expected={path: _check(each) for path, each in table.get("expected", {}).items()},
        given={path: _text(each) for path, each in table.get("given", {}).items()},
        kind=Kind(table["kind"]),
        follow_ups=tuple(table.get("follow_ups", ())),
        answer=_check(table.get("answer")),
        trial=Trial(**table["trial"]) if "trial" in table else None,
        check=table.get("check", ""),
        may_add="expected" in table,
    )


def _text(given: str | dict[str, Any]) -> str:
    if isinstance(given, str):
        return given
    names: dict[str, int] = {}
    evaluator = EvalWithCompoundTypes(names=names)
    template, lines = evaluator.parse(f"f{given['line']!r}"), []
    for names["n"] in range(given["times"]):
        lines.append(evaluator.eval("", template) + "\n")
    return "".join(lines)


def _check(value: Any) -> Any:
    if isinstance(value, bool):
        return bool if value else None
    if not isinstance(value, dict):
        return value
    (name, arguments), *options = value.items()
    if name != "is_json":  # Any other table among the arguments is a test too.
        arguments = map(_check, arguments)
    return getattr(checks, name)(*arguments, **dict(options))
