"""Tells addresses on the internet from those of this machine and its networks."""

import fcntl
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # Python before 3.11.10 counts most of it as global.
_GET_ADDRESS = 0x8915
_LOCAL_DOMAINS = (".localhost", ".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def is_local(name: str) -> bool:
    """Whether a host's name or address shows by itself that it is not on the internet."""
    try:
        return not is_public(name)
    except ValueError:
        return "." not in name or name.endswith(_LOCAL_DOMAINS)


def own_address() -> str:
    """This machine's, on the network of its default route."""
    routes = (line.split() for line in Path("/proc/net/route").read_text().splitlines())
    with socket.socket() as any_socket, suppress(OSError, StopIteration):
        device = next(route[0] for route in routes if route[1] == "00000000")
        return socket.inet_ntoa(
            fcntl.ioctl(any_socket, _GET_ADDRESS, device.encode().ljust(40, b"\0"))[20:24]
        )
    return socket.gethostname()
