"""Which command is the check, which files are its own, and what the owner's lines say of it."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from gateway.v1.events_pb2 import WorkQueued
from gateway.v1.toolrunner_pb2 import Changes, Workdir

_NAMED = re.compile(r"^[ \t]*(?:check|проверка):(.*)$", re.IGNORECASE | re.MULTILINE)
_RUNNER = (
    r"(?:(?:uv|poetry|pdm|hatch) run |npx |bundle exec )?(?:[\w./-]{0,80}/)?"
    r"(?:python[\d.]* (?:-B )?(?:-m (?:pytest|unittest)|manage\.py test)|pytest|tox|jest|vitest run|rspec|phpunit|ctest"
    r"|node --test|(?:make|just) (?:test|check)|(?:npm|pnpm|yarn|bun) (?:run )?test"
    r"|(?:go|cargo|dotnet|mvn|gradlew?|mix|deno) test)(?![\w.:-])"
)
# One run, without what it is chained to: that would hide its exit code, or do more than test.
_TEST_RUN = re.compile(
    rf"(?:^|[;&`$])[ \t]*((?:cd [\w./-]+ && )?(?:[A-Z_]+=[\w./:-]+ )*{_RUNNER})"
    r"""((?: +(?!\d?[<>])(?:'[^'\n]*'|"[^"$`\n]*"|[^\s;&|<>`'"$#()])+)*)""",
    re.MULTILINE,
)
_RUNS_NOTHING = re.compile(
    r"(?:^| )(?:--(?:dry-run|collect-only|co|no-run|list\w*|version|help|watch)|-h|-n$)\b"
)
_HARMLESS = re.compile(r"-[qvsb]+|--(?:quiet|verbose|tb=\w+|color=\w+|no-header)|\./\.\.\.|discover|\.")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata)/|(?:^|/)tests?(?:_[^/]*)?\.\w+$|[._](?:test|spec)\.\w+$"
    r"|Tests?\.\w+$"
)
_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.ini|tox\.ini|(?:site|user)customize\.py|(?:unit|py)test(?:\.py|/.*)"
    r"|(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+)$"
)
_READ_BY = {
    r"\bmake\b": ("Makefile", "makefile", "GNUmakefile"),
    r"\bjust\b": ("justfile",),
    r"\b(?:npm|pnpm|yarn|bun)\b": ("package.json",),
    r"\b(?:pytest|tox)\b": ("pyproject.toml", "setup.cfg"),
}
# A script is the check's own only by its name: `python3 app.py` may well be what needs mending.
_SCRIPT = re.compile(
    r"(?:^|[;&|] *)(?:\./|(?:bash|sh|python[\d.]*|node|ruby|perl) (?:-\w+ )*(?:\./)?)([\w./-]+)"
)
_CODE = re.compile(r"^```.*\n((?s:.*?))^```|`([^`\n]+)`", re.MULTILINE)
_FORBIDS = re.compile(r"^.*\b(?:never|not|don't|avoid|не|нельзя)\b.*$", re.IGNORECASE | re.MULTILINE)
_LEAVE = re.compile(r"^[ \t]*(?:tests|тесты):(.*)$", re.IGNORECASE | re.MULTILINE)
_MAY_CHANGE = {"may change", "можно менять"}
_MAY_FAIL = {"may fail", "могут падать"}


def split_check(order: str) -> tuple[str, str | None]:
    """The task without its `check:` line, and that line's command."""
    commands = [each.strip().strip("`").strip() for each in _NAMED.findall(order)]
    return _NAMED.sub("", order).strip(), " && ".join(commands) if commands else None


def split_leave(order: str) -> tuple[str, WorkQueued]:
    """The task without its `tests:` lines, and the fields that they set. Any other such line is the task's own."""
    leave = WorkQueued()

    def take(line: re.Match[str]) -> str:
        given = {" ".join(each.lower().split()) for each in line[1].strip(" .\r").split(",")}
        if not given <= _MAY_CHANGE | _MAY_FAIL:
            return line[0]
        leave.tests_may_change |= bool(given & _MAY_CHANGE)
        leave.tests_may_fail |= bool(given & _MAY_FAIL)
        return ""

    return _LEAVE.sub(take, order).strip(), leave


def project_check(workdir: Workdir) -> str:
    """What its instructions give as code, else what its files show. Never one that they warn against."""

    def given_in(text: str) -> list[str]:
        return test_runs("\n".join(map("".join, _CODE.findall(text))))

    allowed = given_in(_FORBIDS.sub("", workdir.instructions))
    is_forbidden = workdir.test_command in given_in(workdir.instructions)
    return fullest(allowed) or ("" if is_forbidden else workdir.test_command)


def test_runs(text: str) -> list[str]:
    """The commands in a command line or a document that run tests."""
    return [start + rest for start, rest in _TEST_RUN.findall(text) if not _RUNS_NOTHING.search(rest)]


def narrowing(command: str) -> int:
    """How many of its arguments may leave tests out."""
    arguments = "".join(rest for _, rest in _TEST_RUN.findall(command)).split()
    return sum(not _HARMLESS.fullmatch(each) for each in arguments)


def fullest(commands: Iterable[str]) -> str:
    return min(commands, key=narrowing, default="")


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def is_setting(path: str) -> bool:
    return bool(_SETTINGS.search(path)) or any(PurePath(path).name in names for names in _READ_BY.values())


def edited_tests(command: str, files: Iterable[Changes.ChangedFile]) -> list[str]:
    """The changes that could make the check pass with nothing mended. Of new files, only a runner's settings can."""
    own = {name for pattern, names in _READ_BY.items() if re.search(pattern, command) for name in names}
    scripts = {path for path in _SCRIPT.findall(command) if re.search(r"test|check|verify|\bci\b", path)}

    def counts(path: str, change: str) -> bool:
        is_own = is_test(path) or path in scripts or PurePath(path).name in own
        return bool(_SETTINGS.search(path)) or (is_own and change != "added")

    def is_edit(file: Changes.ChangedFile) -> bool:
        if file.moved_from:  # A test can be put out of the way, also with its whole folder.
            return counts(file.path, "added") or counts(
                file.moved_from + "x" * file.path.endswith("/"), "deleted"
            )
        return counts(file.path, file.change) and not file.path.endswith("/")

    return sorted({file.moved_from or file.path for file in files if is_edit(file)})
