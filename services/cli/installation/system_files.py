"""The files that an installation puts outside its own config and data."""

from dataclasses import dataclass
from pathlib import Path
from pwd import struct_passwd

from gateway.cli.installation import layout
from gateway.cli.installation.layout import template
from gateway.common.config import LimitsConfig

_TOOLRUNNER_MB, _TOOLRUNNER_TASKS = 512, 128
_DROP_INS = {
    "vk_bridge": ("common", "confined", "sealed"),
    "orchestrator": ("common", "confined", "sealed"),
    "web": ("common", "confined", "sealed"),
    "restarter": ("common", "confined"),
    "local_model": ("common", "confined", "owner"),
    "toolrunner": ("common", "owner", "limits"),
}


@dataclass(frozen=True)
class File:
    data: bytes
    mode: int = 0o644


def system_files(owner: struct_passwd, limits: LimitsConfig | None = None) -> dict[Path, File]:
    """Units, drop-ins, accounts, folders, the polkit rule and two scripts, by where each goes."""
    sources = {
        layout.UNIT_DIR / layout.TARGET: layout.TARGET,
        layout.UNIT_DIR / layout.unit("notify@"): layout.unit("notify@"),
        layout.SYSUSERS: "sysusers.conf",
        layout.TMPFILES: "tmpfiles.conf",
        layout.POLKIT_RULE: "polkit.rules",
        layout.BACK_OFF: "back-off",
    }
    if owns_command():
        sources[layout.COMMAND] = "gateway"
    for service, drop_ins in _DROP_INS.items():
        unit = layout.unit(service)
        sources[layout.UNIT_DIR / unit] = unit
        # Numbered, so that an owner's `systemctl edit` comes later and wins.
        sources |= {layout.UNIT_DIR / f"{unit}.d/10-{name}.conf": f"{name}.conf" for name in drop_ins}
    return {path: _fill_in(template(name), owner, limits or LimitsConfig()) for path, name in sources.items()}


def owns_command() -> bool:
    """False if something else, such as pip, has put a `gateway` in that place."""
    return not layout.COMMAND.exists() or b"`gateway install` wrote" in layout.COMMAND.read_bytes()


def _fill_in(text: str, owner: struct_passwd, limits: LimitsConfig) -> File:
    has_shell = Path(owner.pw_shell).name not in ("", "nologin", "false")
    values = {
        "@OWNER@": owner.pw_name,
        "@GROUP@": str(owner.pw_gid),
        "@HOME@": owner.pw_dir.replace("%", "%%"),
        "@SHELL@": owner.pw_shell if has_shell else "/bin/sh",
        "@MEMORY@": f"{limits.memory_mb + _TOOLRUNNER_MB}M" if limits.memory_mb else "infinity",
        "@TASKS@": str(limits.processes + _TOOLRUNNER_TASKS) if limits.processes else "infinity",
    }
    for placeholder, value in values.items():
        text = text.replace(placeholder, value)
    return File(text.encode(), 0o755 if text.startswith("#!") else 0o644)
