"""Variables that change what later programs do. Setting one is a subcommand of its own; the rest are free."""

import re

from gateway.toolrunner.shell_policy.programs import roles
from gateway.toolrunner.shell_policy.programs.describe import SYSTEM_FOLDERS
from gateway.toolrunner.shell_policy.programs.table import look_up
from gateway.toolrunner.shell_policy.subcommand import Kind, Subcommand, Trait

INHERITED_PATH = "/$PATH"
"""Stands for the folders that the shell starts with."""

_STARTS_NOTHING = ("", ":", "true", "false", "cat", "/bin/true", "/dev/null")


def describe_setting(sub: Subcommand, name: str, value: str) -> bool:
    """False if the variable is an ordinary one."""
    sub.source = f"{name}={value.replace(INHERITED_PATH, '$PATH')}"
    sub.argv = sub.prefix = [sub.source]
    match look_up("variables", name) if name.isidentifier() else "bends_shell":
        case "bends_shell":
            sub.traits.add(Trait.UNKNOWN)
        case "finds_programs":
            for folder in value.split(":"):
                if folder not in (INHERITED_PATH, *SYSTEM_FOLDERS):
                    sub.kind = Kind.SCRIPT
                    sub.traits.add(Trait.OPAQUE)
                    sub.add_path(folder, "use")
        case "finds_settings":
            sub.traits.add(Trait.STARTS)
        case "names_program" if value not in _STARTS_NOTHING:
            sub.traits.add(Trait.STARTS)
        case "holds_options":
            sub.traits.add(Trait.STARTS if re.search(r"exec|eval|import|SHELL|\$", value) else Trait.OPAQUE)
            roles.loose(sub, value)
        case "names_output":
            roles.write(sub, value)
        case "names_code":
            sub.traits.add(Trait.OPAQUE)
    return bool(sub.traits or sub.paths)
