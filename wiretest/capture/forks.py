"""Sends a forked worker's traffic to the sessions that it inherited, which live on in the parent.

The child never touches its copy of a session: what it added there would be lost, and a lock in it may
be held by a thread that the child lacks. Each fork gets a socket to a thread of the parent. Each call
sends a new socket through that one, so the child's threads and its own children need no lock.
"""

import os
import pickle
import socket
import sys
import threading
from contextlib import suppress
from functools import cached_property
from typing import Any

from wiretest.capture import ownership
from wiretest.capture.ownership import Route
from wiretest.capture.relay import Bypass, ResponseCollector
from wiretest.capture.seam import Forward, Refused
from wiretest.conversation.http import Ending, Request, Response
from wiretest.conversation.loopback import is_loopback

OUT_OF_REACH = (
    "a forked worker cannot reach the session that it inherited; start and end the worker within the test, "
    "or point its client at the proxy from `wiretest.serve()`"
)

_forking = threading.local()
_parent_ends: set[socket.socket] = set()


class _Parent:
    """The child's listener. It passes each call to the same session in the parent."""

    def __init__(self, channel: socket.socket, number: int, only_watches: bool) -> None:
        self.only_watches = only_watches
        self._channel = channel
        self._number = number

    def answer(self, request: Request) -> Response | Forward | None:
        outcome = self.call("answer", request, is_local=is_loopback(request.host))
        return _ParentForward(self, outcome) if isinstance(outcome, int) else outcome

    def check_connection(self, host: str, port: int) -> None:
        self.call("check_connection", host, port, is_local=is_loopback(host))

    def open_socket(self, handshake: Request) -> None:
        """A worker's WebSocket is a connection like any other, which only the proxy can bring to the session."""

    def report(self, problem: str) -> None:
        self.call("report", problem)

    def claims(self, request: Request) -> bool:
        return bool(self.call("claims", request))

    def note_recorder(self, *, may_record: bool) -> None:
        """The parent's keys and counts are its own."""

    def call(self, method: str, *args: Any, is_local: bool = True) -> Any:
        """Run a method of `_Child` in the parent. If the parent has gone, only what stays on this machine goes on."""
        try:
            ours, theirs = socket.socketpair()
            with ours, ours.makefile("rb") as replies:
                ours.setblocking(True)
                with theirs:
                    socket.send_fds(self._channel, [b"."], [theirs.fileno()])
                ours.sendall(pickle.dumps((self._number, method, args)))
                outcome = pickle.load(replies)
        except (OSError, EOFError):
            outcome = None if is_local or self.only_watches else Refused(OUT_OF_REACH)
        if isinstance(outcome, Refused):
            raise outcome
        return outcome


class _ParentForward:
    def __init__(self, parent: _Parent, number: int) -> None:
        self._parent = parent
        self._number = number

    def finish(self, status: int, headers: dict[str, str], body: bytes, ending: Ending) -> None:
        self._parent.call("finish", self._number, status, headers, body, ending)

    def progress(self) -> None:
        """The parent hears of a response only when it has ended."""

    def check(self, headers: dict[str, str], start: bytes) -> None:
        self._parent.call("check", self._number, headers, start)

    def hides(self, header: str) -> bool:
        return bool(self._parent.call("hides", self._number, header))

    def played(self, stored: Request, file: str) -> None:
        self._parent.call("played", self._number, stored, file)

    def fail(self, reason: str) -> None:
        self._parent.call("fail", self._number, reason)


class _Child:
    """Makes a child's calls on one session of the parent."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.check_connection = route.listener.check_connection
        self.report = route.listener.report
        self.claims = route.listener.claims
        self._forwards: list[tuple[Forward, ResponseCollector]] = []

    def answer(self, request: Request) -> Response | int | None:
        outcome = self.route.listener.answer(request)
        if outcome is None or isinstance(outcome, Response):
            return outcome
        # With a recording of its own, the parent notices a response that the child never reports.
        self._forwards.append((outcome, ResponseCollector(self.route, request, outcome)))
        return len(self._forwards) - 1

    def finish(self, number: int, status: int, headers: dict[str, str], body: bytes, ending: Ending) -> None:
        recording = self._forwards[number][1]
        recording.begin(status, headers)
        recording.add(body)
        recording.end(ending)

    def check(self, number: int, headers: dict[str, str], start: bytes) -> None:
        self._forwards[number][0].check(headers, start)

    def hides(self, number: int, header: str) -> bool:
        return self._forwards[number][0].hides(header)

    def played(self, number: int, stored: Request, file: str) -> None:
        self._forwards[number][0].played(stored, file)

    def fail(self, number: int, reason: str) -> None:
        self._forwards[number][1].end("cut", reason)


def _serve(channel: socket.socket, sessions: list[_Child]) -> None:
    """Answer calls until the child and all of its own children have gone."""
    with channel, Bypass():
        while descriptors := socket.recv_fds(channel, 1, 1)[1]:
            call = socket.socket(fileno=descriptors[0])
            # The child can be killed at any point of a call.
            with call, call.makefile("rb") as incoming, suppress(OSError, EOFError, pickle.UnpicklingError):
                call.setblocking(True)
                number, method, args = pickle.load(incoming)
                call.sendall(pickle.dumps(_outcome_of(sessions[number], method, args)))
    _parent_ends.discard(channel)


def _outcome_of(session: _Child, method: str, args: tuple[Any, ...]) -> Any:
    try:
        return getattr(session, method)(*args)
    except Refused as refusal:
        if not session.route.is_open:
            session.report(OUT_OF_REACH)
        return refusal
    except Exception as error:  # The child waits for an answer. Only the type: the message can quote a header.
        session.report(problem := f"a forked worker's request could not be answered ({type(error).__name__})")
        return Refused(problem)


def _before_fork() -> None:
    routes = dict.fromkeys((*ownership.open_routes(), *ownership.candidates()))
    _forking.routes = [route for route in routes if not isinstance(route.listener, _Parent)]
    if _forking.routes:
        _forking.ends = socket.socketpair()
        _parent_ends.add(_forking.ends[0])
        for end in _forking.ends:
            end.setblocking(True)  # Whatever `socket.setdefaulttimeout` says.


def _in_parent() -> None:
    if routes := vars(_forking).pop("routes", None):
        ours, theirs = _forking.ends
        theirs.close()
        sessions = [_Child(route) for route in routes]
        threading.Thread(target=_serve, args=[ours, sessions], name="wiretest-fork", daemon=True).start()


def _in_child() -> None:
    while _parent_ends:
        _parent_ends.pop().close()
    routes = vars(_forking).pop("routes", ())
    for number, route in enumerate(routes):
        route.listener = _Parent(_forking.ends[1], number, route.listener.only_watches)
        route.recordings.clear()
    if routes and sys.version_info < (3, 12):
        _free_cached_properties()


def _free_cached_properties() -> None:
    """Replace the lock that each `cached_property` has in Python 3.11, as a thread of the parent may hold it."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("wiretest.")]
    for kind in {value for module in modules for value in vars(module).values() if isinstance(value, type)}:
        for member in vars(kind).values():
            if isinstance(member, cached_property):
                vars(member)["lock"] = threading.RLock()


def any_child_lives() -> bool:
    """Whether a child that inherited a session still runs, which it can do after that session has closed."""
    return bool(_parent_ends)


def follow_forks() -> None:
    """Call once. The hooks do nothing for a fork outside any session."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
