"""Finds a time zone by what its owner types."""

from zoneinfo import available_timezones


def zone_named(typed: str) -> str:
    """The full name for "europe/moscow" or "New York"; empty if there is none."""
    wanted = "/" + "_".join(typed.lower().split())
    found = (name for name in available_timezones() if f"/{name.lower()}".endswith(wanted))
    return min(found, key=lambda name: (name.count("/") != wanted.count("/") - 1, name), default="")
