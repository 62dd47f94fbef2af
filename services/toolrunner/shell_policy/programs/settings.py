"""Variables that change what later programs do. Setting one is a subcommand of its own; the rest are free."""

import re

from gateway.toolrunner.shell_policy.programs import roles
from gateway.toolrunner.shell_policy.programs.describe import SYSTEM_FOLDERS
from gateway.toolrunner.shell_policy.subcommand import Kind, Subcommand, Trait

# The shell itself would read later words differently.
_BENDS_SHELL = re.compile(
    r"IFS|CDPATH|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|BASH.*|SHELLOPTS|ENV|PS4|PWD|OLDPWD"
)
_NAMES_PROGRAM_OR_OPTIONS = re.compile(
    r"HOME|XDG_CONFIG_HOME|SHELL|BROWSER|VISUAL|.*EDITOR|.*PAGER|.*ASKPASS|LESS(OPEN|CLOSE)|LD_(PRELOAD|AUDIT)"
    r"|GCONV_PATH|GIT_(SSH.*|EXTERNAL_DIFF|EXEC_PATH|CONFIG.*|PROXY_COMMAND|TEMPLATE_DIR|ALLOW_PROTOCOL)"
    r"|(TAR_|GREP_)OPTIONS|TAPE|ZIPOPT|UNZIP(OPT)?|RIPGREP_CONFIG_PATH|RSYNC_(RSH|CONNECT_PROG)|CURL_HOME|WGETRC"
    r"|MAKEFILES|RUSTC(_.*WRAPPER)?|CARGO_.*_(RUNNER|LINKER)|(?i:npm_config_(script_shell|userconfig))|AWK.*PATH"
)
_HOLDS_OPTIONS = re.compile(r"(GNU)?MAKEFLAGS|GOFLAGS|NODE_OPTIONS|PYTEST_ADDOPTS")
_NAMES_OUTPUT = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|.*OBJECT_DIRECTOR.*|TRACE.*)|DESTDIR|PREFIX|GOBIN|CARGO_TARGET_DIR"
    r"|SIMPLE_BACKUP_SUFFIX|LD_DEBUG_OUTPUT"
)
_NAMES_CODE = re.compile(r"LD_LIBRARY_PATH|PYTHON(PATH|HOME|STARTUP)|NODE_PATH|PERL5(LIB|OPT)|RUBY(LIB|OPT)")
_STARTS_NOTHING = ("", ":", "true", "false", "cat", "/bin/true", "/dev/null")


def describe_setting(sub: Subcommand, name: str, value: str) -> bool:
    """False if the variable is an ordinary one."""
    sub.argv = sub.prefix = [f"{name}={value}"]
    if name == "PATH":
        for folder in value.split(":"):
            if folder not in SYSTEM_FOLDERS:
                sub.kind = Kind.SCRIPT
                sub.traits.add(Trait.OPAQUE)
                sub.add_path(folder, "read")
    elif _BENDS_SHELL.fullmatch(name) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        sub.traits.add(Trait.UNKNOWN)
    elif _NAMES_PROGRAM_OR_OPTIONS.fullmatch(name):
        sub.traits |= set() if value in _STARTS_NOTHING and name != "HOME" else {Trait.STARTS}
    elif _HOLDS_OPTIONS.fullmatch(name):
        sub.traits |= {Trait.STARTS} if re.search(r"exec|eval|import|SHELL|\$", value) else {Trait.OPAQUE}
        roles.loose(sub, value)
    elif _NAMES_OUTPUT.fullmatch(name):
        roles.write(sub, value)
    elif _NAMES_CODE.fullmatch(name):
        sub.traits.add(Trait.OPAQUE)
    return bool(sub.traits or sub.paths)
