"""Cuts the frames that pass between a client and a real server into exchanges, as they pass or from a file."""

import re
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from wiretest.conversation.http import Ending, Request, Response
from wiretest.conversation.jsontext import as_text
from wiretest.sockets.talks import Beginner, talk_for, without_key
from wiretest.wires import frames, socket_wire
from wiretest.wires.frames import Frame, Tape
from wiretest.wires.openai_responses import OpenAIResponses, ends_response

_REFUSING_CLOSES = (1002, 1003, 1007, 1008, 1009)
_FAILING_CLOSES = (1011, 1012, 1013, 1014)
_FOLLOWS = re.compile(rb'^\{"previous_response_id":"turn_\d+"')
Report = Callable[[Exception], None]


class Slot(Protocol):
    """Takes the response to one request."""

    def progress(self) -> None: ...

    def fill(self, response: Response) -> None:
        """Can come again with a longer response, since frames trail after a reply."""

    def fail(self, reason: str) -> None: ...

    def played(self, stored: Request, file: str) -> None: ...


@dataclass(eq=False)
class _Turn:
    tape: Tape = field(default_factory=Tape)
    request: Request | None = None
    slot: Slot | None = None
    id: str = ""
    status: int = 200
    ending: Ending = "complete"
    gate: int = 0
    size: int = 0
    """How many frames its request has."""
    has_begun: bool = False
    is_answered: bool = False
    is_reported: bool = False

    def receive(self, frame: Frame, *, has_audio: bool = False) -> None:
        self.tape.add(frame, has_audio=has_audio)
        self.is_reported = False
        if self.slot:
            self.slot.progress()

    def close(self, code: int, reason: str) -> None:
        self.tape.note(frames.CLOSE, {"code": code, "reason": reason})
        self.is_reported = False


class Transcript(ABC):
    """Hears one connection, from any thread. Its own errors go to `report`, and never to the client."""

    def __init__(self, handshake: Request, add: Callable[[Request], Slot], report: Report) -> None:
        self.handshake = handshake
        self.is_over = False
        self._add = add
        self._report = report
        self._lock = threading.RLock()
        self._is_open = False

    def opened(self, protocol: str | None) -> None:
        self._is_open = True

    def played_from(self, stored: Iterator[Request], file: str) -> None:
        """Hear that another recorder answers from `file`, where it keeps these requests for the socket."""
        add = self._add

        def add_with_recording(request: Request) -> Slot:
            slot = add(request)
            if old := next(stored, None):
                # Turns are numbered through the session, and the stored ones from this socket's first.
                number = _FOLLOWS.match(request.body)
                slot.played(Request("POST", old.url, body=_FOLLOWS.sub(number[0], old.body)) if number else old, file)
            return slot

        self._add = add_with_recording

    def refused(self, response: Response | str) -> None:
        """Hear that the handshake failed, with the server's answer or the name of an error."""
        self.is_over = True

    def sent(self, frame: Frame) -> None:
        self._guarded(lambda: self._sent(frame))

    def received(self, frame: Frame) -> None:
        self._guarded(lambda: self._received(frame))

    def closed(self, code: int | None = None, reason: str = "") -> None:
        """Hear that the server closed the connection, or with no code that the client or the session did."""
        with self._lock:
            if self._is_open:
                self._guarded(lambda: self._closed(code, reason))
            self.is_over = True

    def _guarded(self, work: Callable[[], None]) -> None:
        with self._lock:
            try:
                if not self.is_over:
                    work()
            except Exception as error:
                self.is_over = True
                self._report(error)

    def _submit(self, turn: _Turn) -> None:
        """Hand the turn's request to the session, if that is still to do."""
        if turn.request is not None:
            turn.slot, turn.request = self._add(turn.request), None

    def _fill(self, turn: _Turn) -> None:
        self._submit(turn)
        if turn.slot and not turn.is_reported:
            turn.is_reported = True
            turn.slot.fill(self._response(turn))

    def _response(self, turn: _Turn) -> Response:
        response = turn.tape.response(turn.status)
        response.ending = turn.ending
        return response

    @abstractmethod
    def _sent(self, frame: Frame) -> None: ...

    @abstractmethod
    def _received(self, frame: Frame) -> None: ...

    @abstractmethod
    def _closed(self, code: int | None, reason: str) -> None: ...


class ResponsesTranscript(Transcript):
    """Each frame of the client is a request. A handshake that fails is not kept, since clients fall back on HTTP."""

    def __init__(self, handshake: Request, add: Callable[[Request], Slot], report: Report) -> None:
        super().__init__(handshake, add, report)
        self._lanes: dict[str, deque[_Turn]] = {}
        self._last = _Turn()

    def _sent(self, frame: Frame) -> None:
        if not any(self._last in lane for lane in self._lanes.values()):
            self._fill(self._last)
        # What the server said before the first request goes with that.
        turn = self._last = _Turn() if self._last.slot else self._last
        event = frame.event
        turn.slot = self._add(Request("POST", self.handshake.url, self.handshake.headers, frame.data))
        if event.get("type") == "response.create":
            self._lanes.setdefault(as_text(event.get("stream_id")), deque()).append(turn)
        else:
            self._fill(turn)

    def _received(self, frame: Frame) -> None:
        event = frame.event
        lane = self._lanes.get(as_text(event.get("stream_id")))
        if not lane and "stream_id" not in event:
            lane = next(filter(None, self._lanes.values()), None)
        turn = lane[0] if lane else self._last
        turn.receive(frame)
        if lane and ends_response(event):
            status = event.get("status", 400) if event.get("type") == "error" and not turn.has_begun else 200
            lane.popleft().status = status if type(status) is int and 200 <= status < 600 else 400
            self._fill(turn)
        turn.has_begun |= as_text(event.get("type")).startswith("response.")

    def _closed(self, code: int | None, reason: str) -> None:
        if code is not None:
            self._last.close(code, reason)
        for turn in (turn for lane in self._lanes.values() for turn in lane):
            turn.ending = "closed" if code is None else "cut"
            self._fill(turn)
        self._fill(self._last)


class DuplexTranscript(Transcript):
    """A reply's frames stay with its request, even if the client has begun the next. Replay thus takes either order."""

    def __init__(
        self, handshake: Request, add: Callable[[Request], Slot], report: Report, numbers: Iterator[int]
    ) -> None:
        """`numbers` tell the turns of all connections apart."""
        super().__init__(handshake, add, report)
        self._talk = talk_for(handshake)
        self._numbers = numbers
        self._next = _Turn()
        self._last: _Turn | None = None
        self._waiting: deque[_Turn] = deque()
        """Asked for, and not begun."""
        self._running: dict[str, _Turn] = {}

    def opened(self, protocol: str | None) -> None:
        super().opened(protocol)
        if protocol:
            self._next.tape.note(frames.OPEN, {"protocol": without_key(protocol)})

    def refused(self, response: Response | str) -> None:
        def report() -> None:
            slot = self._add(self._talk.request("nobody"))
            slot.fail(response) if isinstance(response, str) else slot.fill(response)

        self._guarded(report)
        super().refused(response)

    @property
    def _latest(self) -> _Turn:
        return self._last if self._last and not self._talk.frames else self._next

    def _sent(self, frame: Frame) -> None:
        event = frame.event
        if (role := self._talk.role(event)) != "request":
            self._latest.tape.add(frame, frames.SENT, has_audio=role == "audio")
            self._latest.is_reported = False
            return
        asks = self._talk.take(frame, event)
        if frame.is_raw:
            self._next.tape.add(frame, frames.SENT)
        if asks:
            self._end_request("client")

    def _received(self, frame: Frame) -> None:
        talk, event = self._talk, frame.event
        key, echo = talk.reply_of(event), talk.echo(event)
        if key not in self._running and (talk.opens_reply(event) or (self._waiting and talk.ends_reply(event) and key)):
            self._begin(key)
        running = self._running.get(key) or (None if echo else next(reversed(self._running.values()), None))
        turn = running or next(iter(self._waiting), None) or self._latest
        self._note_gate(turn, echo)
        turn.receive(frame, has_audio=talk.has_audio(event))
        talk.hear(event)
        if talk.is_model and event.get("type") == "error" and turn in self._waiting:
            turn.status = 400  # Unless its reply begins after all.
            self._fill(turn)
        elif talk.ends_reply(event) and turn.has_begun:
            self._running = {name: one for name, one in self._running.items() if one is not turn}
            if running or talk.is_model:
                self._fill(turn)
        elif talk.ends_reply(event):
            turn.is_answered = True  # With nothing, unless this was the end of an interrupted reply.

    def _closed(self, code: int | None, reason: str) -> None:
        open_turns = [*self._running.values(), *(turn for turn in self._waiting if turn.status == 200)]
        if code is not None:
            turn = open_turns[-1] if open_turns and not self._talk.frames else self._latest
            self._note_gate(turn, "")
            turn.close(code, reason)
            if self._talk.is_model and not turn.has_begun and code in _REFUSING_CLOSES + _FAILING_CLOSES:
                turn.status = 400 if code in _REFUSING_CLOSES else 500
        for turn in (turn for turn in open_turns if turn.status == 200 and (turn.has_begun or not turn.is_answered)):
            turn.ending, turn.is_reported = "closed" if code is None else "cut", False
        self._fill_all()
        if self._talk.frames or not self._last:
            self._fill(self._end_request("nobody"))

    def _end_request(self, begun_by: Beginner) -> _Turn:
        talk, turn = self._talk, self._next
        # A reply of the last request can still be under way, and the calls in it must be known first.
        is_early = bool(self._running) and talk.names_replies and begun_by == "client"
        if not is_early:
            self._fill_all()
        if not talk.names_replies:
            self._running.clear()
        self._waiting = deque(one for one in self._waiting if one.status == 200 and talk.names_replies)
        turn.size, turn.request = len(talk.frames), talk.request(begun_by)
        turn.id = talk.previous = f"turn_{next(self._numbers)}"
        self._next, self._last = _Turn(), turn
        self._waiting.append(turn)
        if not is_early:
            self._submit(turn)
        return turn

    def _begin(self, key: str) -> None:
        is_asked = bool(self._waiting) and not (self._waiting[0].status != 200 and self._talk.frames)
        if not is_asked:
            self._waiting.clear()
            self._end_request("server")
        turn = self._waiting.popleft()
        if turn.request is not None:
            for earlier in self._running.values():
                self._fill(earlier)
            self._submit(turn)
        self._note_gate(turn, "")
        turn.tape.note(frames.REPLY, {"id": turn.id} if is_asked else {"id": turn.id, "unasked": True})
        turn.has_begun, turn.status, self._running[key] = True, 200, turn

    def _note_gate(self, turn: _Turn, echo: str) -> None:
        """Note how many of the request's frames the server had. A confirmation needs only the frame that it is for."""
        count = len(self._talk.frames) if turn is self._next else turn.size
        gate = min(count, turn.gate + (echo == "first")) if echo else count
        if gate > turn.gate and not turn.has_begun:
            turn.gate = gate
            turn.tape.note(frames.AFTER, gate)

    def _fill_all(self) -> None:
        for turn in [*self._running.values(), *self._waiting, *filter(None, [self._last])]:
            self._fill(turn)

    def _response(self, turn: _Turn) -> Response:
        response = super()._response(turn)
        if not turn.has_begun:
            response.body += frames.write_tape([(frames.REPLY, {"id": turn.id})]).body
        return response


def transcript_of(
    handshake: Request, add: Callable[[Request], Slot], report: Report, numbers: Iterator[int]
) -> Transcript:
    if socket_wire(handshake) == OpenAIResponses.name:
        return ResponsesTranscript(handshake, add, report)
    return DuplexTranscript(handshake, add, report, numbers)
