"""`SKILL.md` folders: listed by name in the prompt, and loaded by the `skill` tool."""

import asyncio
import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

import structlog
from pydantic import AliasChoices, Field

from gateway.common.front_matter import front_matter, without_front_matter
from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.protected import Protected, is_within
from gateway.toolrunner.base.tool import Context, DeniedError, Plan, ToolError, tool
from gateway.toolrunner.files.paths import open_file, resolve, shown
from gateway.toolrunner.files.read import DEFAULT_LINES, read_page
from gateway.toolrunner.files.text import not_utf8, refuse_binary, with_newlines
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

log = structlog.get_logger()

_IN_WORKDIR = (".agents/skills", ".claude/skills", "skills")
_IN_HOME = ".agents/skills"
_MAX_SKILLS = 100
_MAX_FOLDERS = 2000
_MAX_DESCRIPTION_CHARS = 200
_MAX_READ_BYTES = 64_000
_DESCRIPTION = re.compile(r"^description[ \t]*:[ \t]*(?:[>|][-+]?)?(.*(?:\n(?:[ \t].*|$))*)", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path


def read_for_prompt(file: Path, within: Path, protected: Protected) -> str:
    """The start of a file that enters the prompt with no question. Empty if missing or out of bounds."""
    path = Path(os.path.realpath(file))
    if not _is_open(path, within, protected):
        return ""
    try:
        with open_file(path) as stream:
            data = stream.read(_MAX_READ_BYTES)
    except OSError:
        return ""
    name = shown(file, within)
    refuse_binary(data, name)
    try:
        return with_newlines(codecs.getincrementaldecoder("utf-8-sig")().decode(data))
    except UnicodeDecodeError:
        raise not_utf8(name) from None


def _is_open(path: Path, within: Path, protected: Protected) -> bool:
    """A symlink in a cloned repository must not pull the owner's other files into a prompt."""
    return is_within(path, [within]) and not protected.is_own(path) and not protected.is_credential(path)


def find_skills(workdir: Path, protected: Protected) -> list[Skill]:
    """Sorted by name. The working folder's skill wins over the home folder's."""
    home = Path(os.path.realpath(Path.home()))
    roots = [*((workdir / name, workdir) for name in _IN_WORKDIR), (home / _IN_HOME, home)]
    skills: dict[str, Skill] = {}
    for root, within in roots:
        for name in _skill_folders(root):
            if name in skills or not name.isprintable():
                continue
            if len(skills) == _MAX_SKILLS:
                log.warning("skills skipped", first=str(root / name), limit=_MAX_SKILLS)
                break
            folder = Path(os.path.realpath(root / name))
            try:
                if is_within(folder, [within]) and (
                    text := read_for_prompt(folder / "SKILL.md", folder, protected)
                ):
                    skills[name] = Skill(name, _description(text), folder)
            except ToolError as error:
                log.warning("skill skipped", skill=str(folder), cause=str(error))
    return [skills[name] for name in sorted(skills)]


def _skill_folders(root: Path) -> Iterator[str]:
    """At any depth, as paths from `root`. A skill's own subfolders hold only its files."""
    for folder, subfolders, _ in islice(os.walk(root), _MAX_FOLDERS):
        paths = [Path(folder, name) for name in sorted(subfolders)]
        found = [path for path in paths if os.path.lexists(path / "SKILL.md")]
        yield from (str(path.relative_to(root)) for path in found)
        subfolders[:] = [path.name for path in paths if path not in found and not path.name.startswith(".")]


def _description(text: str) -> str:
    """From the front matter, else the first line of the body."""
    if field := _DESCRIPTION.search(front_matter(text)):
        words = field[1].strip().strip("\"'")
    else:
        words = without_front_matter(text).strip().partition("\n")[0].lstrip("# ")
    return " ".join(words.split())[:_MAX_DESCRIPTION_CHARS]


class SkillParams(ToolParams):
    name: Annotated[str, Field(validation_alias=AliasChoices("name", "skill", "skill_name"))]
    file: Annotated[str, Field(description="Another file of the skill")] = ""
    offset: Annotated[int, Field(ge=0)] = 0


@tool("skill", ToolSpec.EFFECT_READ, SkillParams, "Load a listed skill's instructions.")
async def skill(params: SkillParams, context: Context) -> Plan:
    skills = await asyncio.to_thread(find_skills, context.workdir, context.protected)
    name = params.name.strip().lower()
    named = [each for each in skills if each.name.lower() == name][:1]
    named = named or [each for each in skills if each.name.lower().endswith(f"/{name}")]
    if len(named) != 1:
        raise ToolError(f"No such skill. The skills: {', '.join(each.name for each in skills) or 'none'}.")
    folder = named[0].folder
    path = resolve(params.file or "SKILL.md", context, folder)
    if not _is_open(path, folder, context.protected):
        raise DeniedError("That file is not part of the skill.")

    async def run() -> ToolResult:
        content = await read_page(path, params.offset, DEFAULT_LINES, context)
        if not params.file and not params.offset:
            content = f"[Skill folder: {shown(folder, context.workdir)}]\n{content}"
        return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content, files_read=[str(path)])

    return Plan(str(path), run, covers=[str(path)], repeatable=True)
