"""Tells the listener of gRPC channels and calls to outside hosts, whose sockets are native and pass the guard.

Calls are checked as well as new channels, since a channel can be older than the session.
"""

import re
from collections.abc import Callable
from typing import Any

from wiretest.capture.passthrough import way_out
from wiretest.capture.patching import Patch, describe_missing, warn_once
from wiretest.capture.relay import guarding
from wiretest.capture.seam import Refused
from wiretest.conversation.http import Request, Response
from wiretest.conversation.loopback import is_loopback

_TARGET = "_wiretest_target"
_RESOLVER = re.compile(r"[a-z][a-z0-9+.-]*://[^/]*/|(dns|ipv4|ipv6):(?!\d+$)/*", re.IGNORECASE)
_PORT = re.compile(r"(\[.*\]|[^:]*):(\w+)")


def addresses_in(target: str) -> list[tuple[str, int]]:
    """Give the hosts and ports that a channel's target names. A Unix socket has none."""
    if target.startswith(("unix:", "unix-abstract:")):
        return []
    resolver, addresses = _RESOLVER.match(target), []
    for address in target[resolver.end() if resolver else 0 :].split(","):
        host, port = found.groups() if (found := _PORT.fullmatch(address)) else (address, "")
        addresses.append((host.strip("[]") or "localhost", int(port) if port.isdecimal() else 443))
    return addresses


def _check(target: str | bytes) -> None:
    for host, port in addresses_in(target.decode() if isinstance(target, bytes) else target):
        if is_loopback(host) or (route := guarding()) is None or route.listener.only_watches:
            continue
        advice = f"gRPC cannot be recorded or replayed; use the client's REST transport, or {way_out(host)}"
        try:
            route.check_connection(host, port)
        except Refused:
            route.listener.report(advice)
            raise
        # The provider is answering, or the host is let through. In the first case the recording lacks a response.
        outcome = route.listener.answer(Request("CONNECT", f"https://{f'[{host}]' if ':' in host else host}:{port}"))
        if outcome is not None and not isinstance(outcome, Response):
            outcome.fail(advice)


def _target_of(owner: Any) -> Any:
    """Find the target of a channel, or of one of its methods."""
    channel = getattr(owner, "_references", [owner])[0]
    target = getattr(channel, _TARGET, None) or getattr(channel, "_target", None)
    if not target and not hasattr(channel._channel, "target"):
        missing = describe_missing("grpc", "aio.Channel._channel.target")
        warn_once(f"{missing}, so a channel that was made before the first session is not guarded")
        return "localhost"
    return target or channel._channel.target()


def _wrap_init(original: Any, _: Any) -> Any:
    def init(channel: Any, target: str, *args: Any, **kwargs: Any) -> None:
        _check(target)
        original(channel, target, *args, **kwargs)
        setattr(channel, _TARGET, target)

    return init


def _checking(connects: Callable[..., object] = lambda *args, **kwargs: True) -> Any:
    """Make the wrapper of a method that reaches the server if `connects` holds for its arguments."""

    def wrap(original: Any, _: Any) -> Any:
        def call(owner: Any, *args: Any, **kwargs: Any) -> Any:
            if connects(*args, **kwargs):
                _check(_target_of(owner))
            return original(owner, *args, **kwargs)

        return call

    return wrap


_SYNC = {
    "Channel.__init__": _wrap_init,
    "Channel.subscribe": _checking(lambda callback, try_to_connect=None: try_to_connect),
    "_UnaryUnaryMultiCallable._prepare": _checking(),
    "_UnaryStreamMultiCallable.__call__": _checking(),
    "_SingleThreadedUnaryStreamMultiCallable.__call__": _checking(),
    "_StreamUnaryMultiCallable._blocking": _checking(),
    "_StreamUnaryMultiCallable.future": _checking(),
    "_StreamStreamMultiCallable.__call__": _checking(),
}
_ASYNC = {
    "Channel.__init__": _wrap_init,
    "Channel.get_state": _checking(lambda try_to_connect=False: try_to_connect),
    **{
        f"{sent}{got}MultiCallable.__call__": _checking() for sent in ("Unary", "Stream") for got in ("Unary", "Stream")
    },
}

_OPENERS = ("insecure_channel", "secure_channel")
PATCHES = [
    Patch("grpc", f"{package}_channel.{target}", wrap, used_by=[package + name for name in _OPENERS])
    for package, wraps in (("", _SYNC), ("aio.", _ASYNC))
    for target, wrap in wraps.items()
]
