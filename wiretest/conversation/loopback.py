"""Tells this machine's own addresses from the outside, with no name look-up."""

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
