"""What an argument can be to its program. table.toml names these functions."""

import os
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from gateway.toolrunner.base.runs_later import is_plain_setting
from gateway.toolrunner.shell_policy.limits import TooComplexError
from gateway.toolrunner.shell_policy.programs.scripts import Effect, awk_effects, sed_effects
from gateway.toolrunner.shell_policy.programs.table import look_up
from gateway.toolrunner.shell_policy.subcommand import Access, Kind, Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import NAME, UNKNOWN

MAX_FOLDERS = 4
MAX_HOST = 300

Role = Callable[[Subcommand, str], None]
ROLES: dict[str, Role] = {}

STREAM = re.compile(r"/dev/(?:null|stdin|stdout|stderr|zero|u?random|fd/[0-9]+)")
SHELL_OPTIONS = ("errexit", "nounset", "pipefail", "xtrace", "verbose", "noclobber", "errtrace")

_URL = re.compile(r"(?<![\w+.-])(?![\w+.-]*file:)[a-z][\w+.-]*+://\S*+", re.IGNORECASE)
_FILE_URL = re.compile(r"file://(?:localhost)?", re.IGNORECASE)
_SEPARATORS = re.compile(r"""[\s=:,;@'"()<>|]+""")
_HOST_AND_PATH = re.compile(r"(?:\w+://)?([^/:\0\[]*+\[[^\]]*+\]|[^/:\0]++)(?::|(?<=://)/)(.*)", re.DOTALL)
_THIS_MACHINE = re.compile(
    r"(?:.*[@/])?\[?(?:(?:.*\.)?localhost\.?|127\..*|0[.0x].*|0|[0:]*::1?)\]?(?::\d+)?", re.I
)


def role(function: Role) -> Role:
    ROLES[function.__name__] = function
    return function


def _path(sub: Subcommand, value: str, access: Access) -> None:
    if value and not STREAM.fullmatch(value):
        sub.add_path(value, access)


def _starts_unless(is_plain: object, sub: Subcommand) -> None:
    if not is_plain:
        sub.traits.add(Trait.STARTS)


@role
def text(sub: Subcommand, value: str) -> None:
    """A pattern, a message, a number: never a path."""


ROLES["attached"] = text  # The value is optional, so it must be joined to the option.
ROLES["pair"] = text  # There are two values.
ROLES["module"] = text  # What follows it is read by the module's own row.


@role
def pattern(sub: Subcommand, value: str) -> None:
    """Text too, but if it is unknown it may be an option that starts a program."""
    _starts_unless(not value.startswith(UNKNOWN), sub)


@role
def read(sub: Subcommand, value: str) -> None:
    _path(sub, value, "read")


@role
def write(sub: Subcommand, value: str) -> None:
    _path(sub, value, "write")


ROLES["target"] = write  # A folder that takes the place of the last operand.


@role
def alter(sub: Subcommand, value: str) -> None:
    """The file itself changes, so even /dev/null counts."""
    sub.add_path(value, "write")


@role
def remove(sub: Subcommand, value: str) -> None:
    sub.add_path(value, "remove")


@role
def edited(sub: Subcommand, value: str) -> None:
    _path(sub, value, "write" if Trait.WRITES in sub.traits else "read")


@role
def loose(sub: Subcommand, value: str) -> None:
    """Its meaning is not known, so it and every piece of it may be a path."""
    if _FILE_URL.search(value):
        value = unquote(_FILE_URL.sub(" ", value))
    value = _URL.sub("", value)
    pieces = _SEPARATORS.split(value)
    if re.match(r"-[^-]", value):
        pieces += pieces[0][2:], re.sub(r"^-+[A-Za-z0-9]*", "", pieces[0])
    for piece in dict.fromkeys([*pieces, value]):
        # Many programs expand a tilde that the shell left alone.
        _path(sub, os.path.join(sub.home, piece[2:]) if f"{piece}/".startswith("~/") else piece, "use")


@role
def folder(sub: Subcommand, value: str) -> None:
    """Some of the program's paths count from this folder."""
    if len(sub.extra_folders) >= MAX_FOLDERS:
        raise TooComplexError
    sub.add_path(value, "folder")
    sub.extra_folders.append(os.path.join([sub.cwd, *sub.extra_folders][-1], value))


@role
def move(sub: Subcommand, value: str) -> None:
    """The program runs in this folder."""
    sub.cwd = os.path.join(sub.cwd, value)


@role
def command(sub: Subcommand, value: str) -> None:
    sub.command.append(value)


@role
def shell(sub: Subcommand, value: str) -> None:
    sub.scripts.append(value)


@role
def shell_option(sub: Subcommand, value: str) -> None:
    _starts_unless(value in SHELL_OPTIONS, sub)


@role
def code(sub: Subcommand, value: str) -> None:
    """Inline code. If a substitution supplies it, that is a pipe into the interpreter by another name."""
    if value.lstrip().startswith(UNKNOWN):
        sub.traits.add(Trait.UNKNOWN)


@role
def script(sub: Subcommand, value: str) -> None:
    if Trait.INLINE in sub.traits:
        shell(sub, value)
    elif value == "-" or STREAM.fullmatch(value):
        sub.traits.add(Trait.STDIN if value in ("-", "/dev/stdin") else Trait.UNKNOWN)
    else:
        read(sub, value)
    if value.startswith(("+", UNKNOWN)):
        sub.traits.add(Trait.UNKNOWN)


@role
def program_file(sub: Subcommand, value: str) -> None:
    """A sed or awk script in a file is a local script like any other."""
    sub.kind = Kind.SCRIPT
    sub.traits |= {Trait.OPAQUE, Trait.WRITES}
    script(sub, value)


def _apply(sub: Subcommand, effects: Iterable[Effect]) -> None:
    for access, name in effects:
        if access == "run" or name.startswith("/inet"):
            sub.traits.add(Trait.STARTS)
        else:
            _path(sub, name, access)


@role
def sed(sub: Subcommand, value: str) -> None:
    _apply(sub, sed_effects(value))


@role
def awk(sub: Subcommand, value: str) -> None:
    _apply(sub, awk_effects(value))


@role
def variable(sub: Subcommand, value: str) -> None:
    sub.variables.append(value)


@role
def format(sub: Subcommand, value: str) -> None:
    """printf's: `%n` sets the variable named after it, and an unknown word may be `-v`."""
    if len(sub.arguments) > 1 and re.search(r"^\0|%[^a-zA-Z%]*n", value):
        sub.traits.add(Trait.UNKNOWN)


@role
def date(sub: Subcommand, value: str) -> None:
    """Anything but a format sets the clock."""
    if not value.startswith("+"):
        sub.kind = Kind.RULES


@role
def make_goal(sub: Subcommand, value: str) -> None:
    name, is_assignment, assigned = value.partition("=")
    if is_assignment:
        _starts_unless(
            not re.search(r"SHELL|MAKEFLAGS|!$", name) and not re.search(r"[`;|&]|\$[({]", assigned), sub
        )
    elif re.search(r"(?i:\btest|test\b)|[a-z]Test|^(check|verify)$", value):
        sub.traits.add(Trait.TESTS)
    loose(sub, value)


@role
def test_id(sub: Subcommand, value: str) -> None:
    loose(sub, value.partition("::")[0])


@role
def linker(sub: Subcommand, value: str) -> None:
    _starts_unless("-extld" not in value, sub)
    loose(sub, value)


@role
def archive(sub: Subcommand, value: str) -> None:
    """tar reaches `host:file` through a remote shell."""
    _starts_unless(not _HOST_AND_PATH.match(value), sub)
    _path(sub, value, "use")


@role
def git_setting(sub: Subcommand, value: str) -> None:
    _starts_unless(is_plain_setting(value) and UNKNOWN not in value.partition("=")[0], sub)


@role
def repository(sub: Subcommand, value: str) -> None:
    _starts_unless("::" not in value, sub)
    if not _HOST_AND_PATH.match(value) or _FILE_URL.match(value):
        loose(sub, value)


@role
def refspec(sub: Subcommand, value: str) -> None:
    """`+main` forces a push, and `:main` deletes the branch."""
    if value.replace(NAME, "").startswith(("+", ":")):  # A name may turn out empty.
        sub.traits.add(Trait.FORCES)
    repository(sub, value)


@role
def ssh_setting(sub: Subcommand, value: str) -> None:
    _starts_unless(look_up("ssh_settings", value.lower()), sub)


@role
def remote_shell(sub: Subcommand, value: str) -> None:
    _starts_unless(re.fullmatch(r"ssh( -p ?[0-9]+)?", value), sub)


@role
def host(sub: Subcommand, value: str) -> None:
    """Through ssh to this machine, a command would reach every folder."""
    if UNKNOWN in value or len(value) >= MAX_HOST or _THIS_MACHINE.fullmatch(value):
        sub.traits |= {Trait.STARTS, Trait.LOOPS_BACK}
    sub.traits |= {Trait.SSH, Trait.REMOTE}


@role
def remote_path(sub: Subcommand, value: str) -> None:
    sub.remote_paths += (piece for piece in _SEPARATORS.split(value) if piece.startswith("/"))


def _here_or_there(sub: Subcommand, value: str, access: Access) -> None:
    if match := _HOST_AND_PATH.match(value):
        host(sub, match[1])
        remote_path(sub, match[2])
    else:
        _path(sub, value, access)


@role
def source(sub: Subcommand, value: str) -> None:
    _here_or_there(sub, value, "write" if Trait.WRITES in sub.traits else "read")


@role
def destination(sub: Subcommand, value: str) -> None:
    _here_or_there(sub, value, "write")


@role
def data(sub: Subcommand, value: str) -> None:
    """curl's: text, unless it is `@file`, `name=@file` or `name=<file`."""
    if match := re.match(r"(?:[\w\[\].-]*=?)[@<]([^;]*)|\0", value):
        read(sub, match[1] or UNKNOWN)
    _starts_unless("%output{" not in value, sub)


@role
def method(sub: Subcommand, value: str) -> None:
    if value.upper() not in ("GET", "HEAD"):
        sub.traits.add(Trait.REMOTE)
