"""Programs that are of no use without one of the machine's services, and what each must reach."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

LOG_FOLDERS = (Path("/var/log"), Path("/run/log"))
"""journalctl reads these itself, and the owner's leave to look at the server covers them."""


@dataclass(frozen=True)
class Service:
    """Whoever reaches one can act outside the sandbox through it."""

    name: str
    clients: str
    sockets: str = "(?!)"
    """A regular expression, sought in the paths of the machine's sockets."""
    paths: tuple[str, ...] = ()


_SERVICES = (
    Service(
        "Docker",
        "docker docker-compose podman podman-compose",
        r"/(docker|podman|containerd)[\w.-]*\.sock$",
        ("~/.docker/cli-plugins", "~/.docker/contexts"),
    ),
    Service(
        "systemd",
        "systemctl service loginctl hostnamectl timedatectl resolvectl nmcli notify-send",
        r"/\d+/bus$|/systemd/private$|/system_bus_socket$",
        ("/run/systemd/system",),
    ),
    Service("LXD", "lxc incus", r"/(lxd|incus)/unix\.socket"),
    Service("libvirt", "virsh virt-install", r"/libvirt/[\w-]+-sock$"),
    Service("tmux", "tmux", r"/tmux-\d+/"),
    Service("screen", "screen", r"/S-[^/]+/\d+\."),
    Service("PostgreSQL", "psql pg_dump pg_dumpall pg_restore", r"/\.s\.PGSQL\.\d+$"),
    Service("MySQL", "mysql mysqldump mariadb mariadb-dump", r"/(mysqld?|mariadb)\.sock$"),
    Service("Tailscale", "tailscale", r"/tailscaled\.sock$"),
    Service("ZFS", "zfs zpool", paths=("/dev/zfs",)),
)
_BY_CLIENT = {client: service for service in _SERVICES for client in service.clients.split()}
ALL_SERVICES = frozenset(_SERVICES)


def service_of(program: str) -> Service | None:
    return _BY_CLIENT.get(program)


def sockets_of(services: Collection[Service]) -> re.Pattern[str]:
    return re.compile("|".join(service.sockets for service in services) or "(?!)")


def paths_of(services: Collection[Service]) -> list[Path]:
    return [Path(path).expanduser() for service in services for path in service.paths]
