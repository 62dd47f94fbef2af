"""The files of a project that git, an editor or a shell later obeys with the owner's rights, unasked."""

import os
import re
from contextlib import suppress
from pathlib import Path

PROJECT_FILES = (
    *(".envrc", ".mcp.json", ".pre-commit-config.yaml", "lefthook.yml", ".husky", ".githooks"),
    *(".vscode/tasks.json", ".vscode/settings.json", ".vscode/mcp.json", ".cursor/mcp.json"),
    *(".claude/settings.json", ".claude/settings.local.json"),
)
GIT_CONFIGS = ("config", "config.worktree")

_PROJECT_FILE = re.compile(f"/(?:{'|'.join(map(re.escape, PROJECT_FILES))})(?:/|$)")
_GIT_FOLDER = r".*?\.git(?:/modules/.+?|/worktrees/[^/]+)?"
_IN_GIT_FOLDER = re.compile(rf"({_GIT_FOLDER})/(hooks(?:/.*)?|config|config\.worktree|commondir)")
_HOOKS_PATH = re.compile(r"^\s*hookspath\s*=\s*\"?([^\"\n]+)", re.IGNORECASE | re.MULTILINE)
_REFERENCE = re.compile(r"\.git/(?:.*/)?refs/")
# Many settings name a program to start, so the list is of those that do not.
_PLAIN_SETTING = re.compile(
    r"""(user|author|committer|color|advice|pull|push|fetch|log|status|branch|rerere|index|extensions)\..*
    | (init\.defaultbranch|commit\.gpgsign|tag\.gpgsign|safe\.directory|gc\.auto\w*|maintenance\.auto)(=.*)?
    | (merge\.(ff|conflictstyle)|rebase\.auto\w+|diff\.(renames|algorithm|noprefix))(=.*)?
    | core\.(quotepath|autocrlf|eol|filemode|ignorecase|abbrev|bare|symlinks|logallrefupdates)(=.*)?
    | core\.(repositoryformatversion|precomposeunicode|sparsecheckout\w*)(=.*)?
    | core\.(pager|editor)=(cat|true|:|)
    | remote\.[^=]*\.(url|pushurl|fetch|tagopt|prune|promisor|partialclonefilter)=(?!.*::).*
    | (remote\.pushdefault|submodule\.active|submodule\.[^=]*\.(url|active|branch))=(?!.*::).*
    | lfs\.(repositoryformatversion|[^=]*\.(access|locksverify))=.*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def is_plain_setting(setting: str) -> bool:
    """Whether git's `name=value` starts no program and forces no push."""
    return bool(_PLAIN_SETTING.fullmatch(setting))


def in_git_folder(path: Path | str) -> tuple[Path, str] | None:
    """For a hook, a config or a pointer to other ones: its git folder, and its name there."""
    match = _IN_GIT_FOLDER.fullmatch(str(path))
    return (Path(match[1]), match[2]) if match and not _REFERENCE.search(match[0]) else None


def steers_git(path: Path | str) -> bool:
    return str(path).endswith("/.git") or bool(in_git_folder(path)) or is_moved_hook(Path(path))


def is_moved_hook(path: Path) -> bool:
    """A hook of a bare repository of any name, or one in the folder that `core.hooksPath` names."""
    if path.parent.name == "hooks" and os.path.isfile(path.parent.with_name("HEAD")):
        return True
    return any(path.parent in hook_paths(project) for project in path.parents[1:4])


def hook_paths(project: Path) -> list[Path]:
    """The folders inside a project that its git config names for hooks."""
    with suppress(OSError):
        if (config := project / ".git/config").is_file():
            named = (project / name for name in _HOOKS_PATH.findall(config.read_text(errors="replace")))
            return [path for path in named if project in Path(os.path.realpath(path)).parents]
    return []


def project_holding(path: Path | str) -> Path | None:
    """The folder for which this is one of `PROJECT_FILES`."""
    match = _PROJECT_FILE.search(str(path))
    return Path(str(path)[: match.start()]) if match else None


def runs_later(path: Path | str) -> bool:
    return steers_git(path) or bool(project_holding(path))
