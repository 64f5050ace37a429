"""Tells this machine's own addresses from the outside, and listed hosts from others, with no name look-up."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv6Address, ip_address


@lru_cache(maxsize=512)
def is_loopback(host: str) -> bool:
    name = host.lower().strip("[]").removesuffix(".")
    try:
        address = ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    # Connecting to 0.0.0.0 reaches this machine, and servers often print it as their address.
    return address.is_loopback or address.is_unspecified


def is_listed(host: str, port: int, entries: Sequence[str]) -> bool:
    """Port 0 is a name look-up, which any entry for that host allows."""
    for entry in entries:
        address = entry.lower().split("://")[-1].rstrip("/")
        name, _, listed_port = address.rpartition(":")
        if not name or not listed_port.isdigit():
            name, listed_port = address, ""
        if fnmatchcase(host.lower(), name.strip("[]")) and (not port or listed_port in ("", str(port))):
            return True
    return False
