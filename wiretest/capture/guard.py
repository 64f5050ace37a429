"""Tells the listener of connections and name look-ups that no adapter saw, before any packet leaves.

Functions are wrapped because an audit hook would come too late: `connect` looks its host up first.
"""

import os
import socket
import sys
from typing import Any
from urllib.parse import urlsplit

from wiretest.capture.ownership import Route
from wiretest.capture.patching import Patch
from wiretest.capture.relay import Bypass, guarding
from wiretest.capture.seam import Refused, Stopped
from wiretest.conversation.loopback import is_loopback

_PROXY_SETTINGS = [
    name for scheme in ("http", "https", "all", "ws", "wss") for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")
]

PROXY_ON = "a proxy on "


def _is_proxy(port: int) -> bool:
    for setting in filter(None, map(os.environ.get, _PROXY_SETTINGS)):
        try:
            proxy = urlsplit(setting if "://" in setting else f"//{setting}")
            if proxy.port == port and is_loopback(proxy.hostname or ""):
                return True
        except ValueError:
            continue
    return False


def _text(host: Any) -> str:
    return host.decode("latin-1") if isinstance(host, bytes | bytearray) else str(host or "")


def _check_address(sock: Any, address: Any) -> None:
    if sock.family not in (socket.AF_INET, socket.AF_INET6) or not isinstance(address, tuple) or len(address) < 2:
        return
    if (route := guarding()) is None:
        return
    host, port = _text(address[0]) or "localhost", address[1]
    if is_loopback(host) and _is_proxy(port):
        host = PROXY_ON + host  # It leads outside, so it must not pass for loopback.
    route.check_connection(route.names.get(host, host), port)


def _wrap_connect(original: Any, _: Any) -> Any:
    def connect(sock: Any, address: Any) -> Any:
        try:
            _check_address(sock, address)
        except (Refused, Stopped):
            sock.close()  # `create_connection` does so only for an `OSError`.
            raise
        return original(sock, address)

    return connect


def _wrap_sendto(original: Any, _: Any) -> Any:
    def sendto(sock: Any, *args: Any) -> Any:
        if len(args) > 1:
            _check_address(sock, args[-1])
        return original(sock, *args)

    return sendto


def _wrap_sendmsg(original: Any, _: Any) -> Any:
    def sendmsg(sock: Any, *args: Any) -> Any:
        if len(args) == 4:
            _check_address(sock, args[3])
        return original(sock, *args)

    return sendmsg


def _wrap_proactor(original: Any, _: Any) -> Any:
    async def call(loop: Any, sock: Any, *args: Any, **kwargs: Any) -> Any:
        _check_address(sock, kwargs.get("address") or args[-1])
        return await original(loop, sock, *args, **kwargs)

    return call


def _check_name(host: str, port: Any) -> Route | None:
    """Ask the session whether a name may be looked up. Give that session, or `None` if none was asked."""
    if not host or host == socket.gethostname() or (route := guarding()) is None:
        return None
    route.check_connection(route.names.get(host, host), int(port) if str(port).isdecimal() else 0)
    return route


def _is_number(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdecimal()


def _wrap_look_up(addresses_in: Any) -> Any:
    def wrap(original: Any, _: Any) -> Any:
        def look_up(host: Any, *args: Any, **kwargs: Any) -> Any:
            name = _text(host)
            route = None if _is_number(name) else _check_name(name, args[0] if args else kwargs.get("port"))
            found = original(host, *args, **kwargs)
            if route is not None and not is_loopback(name):
                # The listener allows hosts by name, and the connection that follows carries only an address.
                route.names.update({address: name for address in addresses_in(found) if not is_loopback(address)})
            return found

        return look_up

    return wrap


def _wrap_reverse_look_up(original: Any, _: Any) -> Any:
    def look_up(address: Any, *flags: int) -> Any:
        if not (flags and flags[0] & socket.NI_NUMERICHOST):
            _check_name(_text(address[0] if isinstance(address, tuple) else address), 0)
        return original(address, *flags)

    return look_up


def _wrap_socketpair(original: Any, _: Any) -> Any:
    def socketpair(*args: Any, **kwargs: Any) -> Any:
        # On Windows it is a TCP connection, and every event loop makes one.
        with Bypass():
            return original(*args, **kwargs)

    return socketpair


PATCHES = [
    Patch("socket", "socket.connect", _wrap_connect),
    Patch("socket", "socket.connect_ex", _wrap_connect),
    Patch("socket", "socket.sendto", _wrap_sendto),
    # One level down, to cover `from socket import getaddrinfo` as well.
    Patch("_socket", "getaddrinfo", _wrap_look_up(lambda found: [entry[4][0] for entry in found])),
    Patch("socket", "gethostbyname", _wrap_look_up(lambda found: [found])),
    Patch("socket", "gethostbyname_ex", _wrap_look_up(lambda found: found[2])),
    Patch("socket", "gethostbyaddr", _wrap_reverse_look_up),
    Patch("socket", "getnameinfo", _wrap_reverse_look_up),
]
if sys.platform == "win32":
    PATCHES += [
        Patch("socket", "socketpair", _wrap_socketpair),
        # Its event loop does not go through the socket's methods.
        Patch("asyncio.proactor_events", "BaseProactorEventLoop.sock_connect", _wrap_proactor),
        Patch("asyncio.proactor_events", "BaseProactorEventLoop.sock_sendto", _wrap_proactor),
    ]
else:
    PATCHES.append(Patch("socket", "socket.sendmsg", _wrap_sendmsg))
