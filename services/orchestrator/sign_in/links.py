"""One-time login links for the page. The orchestrator never learns the page's token."""

import fcntl
import hashlib
import secrets
import socket
import sqlite3
import struct
import time
from pathlib import Path

from gateway.common.config import WebConfig

CODE_MINUTES = 10
_SIOCGIFADDR = 0x8915


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()


def issue_link(database: sqlite3.Connection, web: WebConfig) -> str:
    code = secrets.token_hex(16)
    database.execute("DELETE FROM login_codes WHERE expires < ?", (time.time(),))
    database.execute(
        "INSERT INTO login_codes VALUES (?, ?)", (_digest(code), time.time() + CODE_MINUTES * 60)
    )
    return f"{page_address(web)}#code={code}"


def redeem(database: sqlite3.Connection, code: str) -> bool:
    query = "DELETE FROM login_codes WHERE digest = ? AND expires > ?"
    return database.execute(query, (_digest(code), time.time())).rowcount == 1


def page_address(web: WebConfig) -> str:
    """Where a phone finds the page."""
    if public := next((each for each in web.allowed_hosts if "://" in each), None):
        return f"{public.rstrip('/')}/"
    host = _lan_address() if web.host in ("0.0.0.0", "::") else web.host
    return f"http://[{host}]:{web.port}/" if ":" in host else f"http://{host}:{web.port}/"


def _lan_address() -> str:
    """The address of the interface with the default route, which is not a container's bridge."""
    try:
        routes = [line.split() for line in Path("/proc/self/net/route").read_text().splitlines()[1:]]
        interface = min(routes, key=lambda route: (route[7] != "00000000", int(route[6])))[0]
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            return socket.inet_ntoa(
                fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", interface.encode()))[20:24]
            )
    except (OSError, ValueError):
        return socket.gethostname()
