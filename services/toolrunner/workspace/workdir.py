"""Opens a working folder, and reads the instructions that a new prompt takes from it."""

import os
from itertools import takewhile
from pathlib import Path

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.common.people import people_folder
from gateway.common.secrets import load_secrets
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.calls.instructions import fitted, instructions_in
from gateway.toolrunner.files.paths import spelt_on_disk
from gateway.toolrunner.small_tools.skills import find_skills
from gateway.toolrunner.workspace.project_tests import plain_test_command
from gateway.v1.toolrunner_pb2 import Workdir


def open_workdir(path: str, base: str, config: Config, protected: Protected) -> Workdir:
    folder = usable_folder(path, base, config, protected)
    skills = [
        Workdir.Skill(name=each.name, description=each.description) for each in find_skills(folder, protected)
    ]
    instructions, tests = _instructions(folder, config, protected), plain_test_command(folder, protected)
    secrets = map(str, load_secrets(config))
    return Workdir(
        path=str(folder), instructions=instructions, skills=skills, test_command=tests, secrets=secrets
    )


def usable_folder(path: str, base: str, config: Config, protected: Protected) -> Path:
    """Raises `GatewayError`, with a message for the owner."""
    language = config.language
    try:
        folder = Path(
            os.path.realpath(spelt_on_disk(path or str(config.workdir), Path(base or config.workdir)))
        )
    except ToolError:
        raise GatewayError(texts.NO_FOLDER(language, path=inline_code(path[:200]))) from None
    name = inline_code(str(folder))
    if protected.is_own(folder):
        raise GatewayError(texts.FOLDER_PROTECTED(language, path=name))
    try:
        is_personal = folder.parent == people_folder(config) and folder.name.isdigit()
        if is_personal or folder == Path(os.path.realpath(config.workdir)):
            folder.mkdir(parents=True, exist_ok=True)
        os.scandir(folder).close()
    except (FileNotFoundError, NotADirectoryError):
        raise GatewayError(texts.NO_FOLDER(language, path=name)) from None
    except OSError as error:
        raise GatewayError(texts.FOLDER_UNUSABLE(language, path=name, cause=error.strerror)) from None
    return folder


def _instructions(workdir: Path, config: Config, protected: Protected) -> str:
    # What lies above a member's folder is the owner's.
    people = people_folder(config)
    chain = [workdir, *takewhile(lambda folder: folder != people, workdir.parents)]
    root = next((folder for folder in chain if os.path.exists(folder / ".git")), workdir)
    found: dict[Path, str] = {}
    for folder in reversed(chain[: chain.index(root) + 1]):
        found |= instructions_in(folder, root, protected)
    return "\n\n".join(fitted(found, workdir).values())
