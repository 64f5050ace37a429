"""Plays the provider's end of a socket, with the answers of a script or a cassette. It never waits for ever."""

import socket
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.sockets.link import Link
from wiretest.wires import frames
from wiretest.wires.frames import Frame, Line
from wiretest.wires.openai_responses import ends_response

_TICK = 0.05
_BUSY_SHARE = 0.2
"""How much a moment counts as silence if this process was at work in it, or audio came."""
_REFUSED, _GOING_AWAY = 1008, 1001
_IDLE_PATIENCE = 6
_STOP_SECONDS = 2.0


class Unanswered(Exception):
    """Nothing answers a request. The test has failed, and `response` tells the client why."""

    def __init__(self, problem: str, response: Response) -> None:
        super().__init__(problem)
        self.response = response


class Answers(Protocol):
    """What a player needs of a session."""

    patience: float
    """The seconds for which both ends may be silent."""

    @property
    def is_scripted(self) -> bool: ...

    @property
    def has_steps(self) -> bool: ...

    @property
    def activity(self) -> int:
        """Changes whenever the code under test sends any request."""

    def play(self, request: Request) -> Response:
        """Can raise `Unanswered`."""

    def upcoming(self, handshake: Request, previous: str) -> tuple[Request, Response] | None:
        """The recorded turn that followed this one, whose first frames come before its request is complete."""

    def report(self, problem: str | Exception) -> None: ...


class Over(Exception):
    """Ends the connection with a close code and a reason."""


class Player(ABC):
    def __init__(self, handshake: Request, answers: Answers) -> None:
        self.handshake = handshake
        self.is_reading: Callable[[], bool] | None = None
        """Whether the client is waiting for a frame, if that can be seen."""
        self._answers = answers
        self._inbox: deque[Frame] = deque()
        self._stirred = threading.Event()
        self._ended = threading.Event()
        self._link: Link | None = None
        self._is_stopped = False

    @property
    def is_over(self) -> bool:
        return self._ended.is_set()

    def connect(self) -> socket.socket:
        """Give a socket whose other end is played."""
        theirs, ours = socket.socketpair()
        self._link = Link(ours)

        def serve() -> None:
            with ours:
                self.serve(self.link)

        threading.Thread(target=serve, name="wiretest-socket", daemon=True).start()
        return theirs

    def serve(self, link: Link) -> None:
        self._link, listener = link, threading.Thread(target=self._listen, name="wiretest-socket", daemon=True)
        ending: tuple[Any, ...] = (_GOING_AWAY, "wiretest: the session has ended")
        try:
            if (offered := link.read_handshake()) is not None and self._open(offered):
                listener.start()
                self._converse()
        except Over as over:
            ending = over.args
        except Unanswered as error:
            ending = (_REFUSED, f"wiretest: {error}")
        except Exception as error:
            self._answers.report(error)
            ending = (_REFUSED, "wiretest: a fault stopped this connection")
        finally:
            self._ended.set()
            link.close(*ending)
            if listener.ident:
                listener.join(_STOP_SECONDS)
            link.hang_up()

    def stop(self) -> None:
        """End the connection, once what the client has sent is judged."""
        self._is_stopped = True
        self._stirred.set()
        if self._link and not self._ended.wait(_STOP_SECONDS):
            self._link.hang_up()  # The client reads no more.
            self._ended.wait(_STOP_SECONDS)

    @property
    def link(self) -> Link:
        assert self._link
        return self._link

    def _open(self, offered: list[str]) -> bool:
        return self.link.accept(next(iter(offered), None))

    @abstractmethod
    def _converse(self) -> None: ...

    def _hear(self, frame: Frame) -> None:
        self._inbox.append(frame)

    def _listen(self) -> None:
        def hear(frame: Frame) -> None:
            self._hear(frame)
            self._stirred.set()

        try:
            self.link.listen(hear)
        except Exception as error:
            self._answers.report(error)
        self._stirred.set()

    def _silences(self, is_progress: Callable[[], object] = lambda: False) -> Iterator[tuple[float, float]]:
        """Wait for the client's next frame, until it has left. Give for how long it has been quiet, and stuck."""
        quiet = stuck = 0.0
        activity, ticks_left = self._answers.activity, _STOP_SECONDS / _TICK / 2
        while True:
            # Read first, since the last frame comes before either. An open microphone is never drained.
            is_done = self.link.has_left or (self._is_stopped and (self.link.is_drained or ticks_left <= 0))
            ticks_left -= self._is_stopped
            if self._inbox or is_done:
                return
            began, worked = time.monotonic(), time.process_time()
            is_stirred = self._stirred.wait(_TICK)
            self._stirred.clear()
            # Whole ticks are counted and not timed, since a test may have frozen or moved the clock.
            passed = min(max(time.monotonic() - began, 0), _TICK) if is_stirred else _TICK
            quiet = 0 if is_stirred else quiet + _TICK
            if is_progress() or activity != self._answers.activity or (self.is_reading and not self.is_reading()):
                stuck, activity = 0, self._answers.activity
            else:
                stuck += passed * (_BUSY_SHARE if is_stirred or time.process_time() - worked > _TICK / 2 else 1)
            yield quiet, stuck

    def _stalled(self, seconds: float, awaited: str) -> Over:
        place = f"{self.handshake.host}{self.handshake.path}"
        headline = f"the client waited {seconds:g} s on its WebSocket to {place}, where nothing more will come"
        advice = "have the code send that, or stop reading; if it is only slow, raise `socket_wait`"
        self._answers.report(diagnostic(headline, next=awaited, help=advice))
        return Over(_REFUSED, f"wiretest: nothing more will come; next is {awaited}")

    def _lines(self, response: Response) -> Iterator[Line]:
        """The response's lines, each after its pause."""
        if not response.reads:
            yield from frames.read_tape(response.body, response.track)
        unread = b""
        for pause, piece in response.reads:
            for _ in range(int(pause / _TICK)):
                if not (self._is_stopped or self.link.has_left):
                    self._ended.wait(_TICK)
            self._ended.wait(pause % _TICK)
            if (unread := unread + piece).endswith((b"\n\n", b"\n\r\n")):
                yield from frames.read_tape(unread)
                unread = b""

    def _close_as(self, line: Line) -> Over:
        code = (note := line.frame.event).get("code")
        return Over(code if type(code) is int else frames.DROPPED, as_text(note.get("reason")))

    def _end_as(self, response: Response, *, is_whole: bool) -> None:
        """A stream that just ends would leave the client waiting, so the socket ends with it."""
        if response.ending == "cut":
            raise Over(frames.DROPPED)
        if not is_whole and response.ending == "complete":
            raise Over()


class ResponsesPlayer(Player):
    """Each frame is a request, and each event of its response is a frame. Lanes take turns, reply by reply."""

    def _converse(self) -> None:
        while True:
            for _, stuck in self._silences():
                if self.is_reading and stuck > self._answers.patience:
                    raise self._stalled(self._answers.patience, "a `response.create` frame from the client")
                # Another process may keep its socket for later, and opens a new one if it must.
                if stuck > self._answers.patience * _IDLE_PATIENCE:
                    raise Over(_GOING_AWAY, "wiretest: the client sent no request for too long")
            if not self._inbox:
                return
            request = Request("POST", self.handshake.url, self.handshake.headers, self._inbox.popleft().data)
            try:
                self._send(request, self._answers.play(request))
            except Unanswered as error:
                with suppress(Over):
                    self._send(request, error.response)
                raise

    def _send(self, request: Request, response: Response) -> None:
        asked = as_object(request.json)
        lane, is_whole = asked.get("stream_id"), asked.get("type") != "response.create"
        if response.status >= 400 and not frames.is_tape(response):
            error = as_object(jsontext.parse(response.body))
            error = as_object(error.get("error")) or {**error, "message": error.get("message") or error.get("error")}
            response = frames.write_tape([{"type": "error", "status": response.status, "error": error}])
        for line in self._lines(response):
            if line.kind == frames.CLOSE:
                raise self._close_as(line)
            event, frame = line.frame.event, line.frame
            is_whole |= ends_response(event)
            # A recorded event that named no lane stays as it was.
            names_lane = "stream_id" in event or (event and self._answers.is_scripted)
            if names_lane and lane is not None and event.get("stream_id") != lane:
                frame = Frame(jsontext.dump({**event, "stream_id": lane}))
            if frame.data != b"[DONE]":
                self.link.send(frame)
        self._end_as(response, is_whole=is_whole)
