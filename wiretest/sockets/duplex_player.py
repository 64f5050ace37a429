"""Plays a conversation in which either side speaks when it likes.

A recorded frame waits only for what caused it: the frames of its own request that came first, and as much audio.
A reply never waits for the next request's frames, so a client may answer a call early or late.
"""

import time
from contextlib import suppress
from itertools import islice
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.sockets.players import Answers, Over, Player, Unanswered
from wiretest.sockets.talks import Beginner, talk_for, without_key
from wiretest.wires import frames
from wiretest.wires.duplex import BEGUN_BY
from wiretest.wires.frames import Frame, Line
from wiretest.wires.streams import Event

_PAUSE = 0.5
"""A silence of so many seconds ends what the client has to say."""
_LONGEST_SPEECH = 3.0
"""After so many seconds a script answers a microphone that never pauses."""


class _Left(Exception):
    """The client is gone, and all that it sent has been taken."""


class DuplexPlayer(Player):
    def __init__(self, handshake: Request, answers: Answers) -> None:
        super().__init__(handshake, answers)
        self._talk = talk_for(handshake)
        self._upcoming = answers.upcoming(handshake, "")
        self._audio_heard = self._audio_answered = self._audio_recorded = self._audio_forgiven = self._audio_seen = 0
        self._ids: dict[bytes, bytes] = {}
        """Each id that the client made up when this was recorded, and the one that it has made up now."""

    @property
    def has_recording(self) -> bool:
        return self._upcoming is not None

    def _open(self, offered: list[str]) -> bool:
        if not self._upcoming:
            return super()._open(offered)
        if not frames.is_tape(response := self._upcoming[1]):
            with suppress(Unanswered):
                response = self._answers.play(self._talk.request("nobody"))
            self.link.reject(response)
            return False
        chosen = [note.get("protocol") for note in frames.notes_in(response.body, frames.OPEN)]
        as_recorded = [name for name in offered if without_key(name) in chosen]
        return super()._open((as_recorded or offered) if chosen else [])

    def _hear(self, frame: Frame) -> None:
        role = self._talk.role(frame.event) if self._talk.is_model else "request"
        if role == "audio":
            self._audio_heard += frames.audio_size(frame)
        elif role == "request" or self._answers.is_scripted:
            self._inbox.append(frame)

    def _converse(self) -> None:
        try:
            self._say(self._talk.greeting() if self._answers.is_scripted else [])
            while True:
                self._take_turn()
        except (_Left, Over) as end:
            # What no reply followed is judged too.
            is_recorded = self._upcoming and as_object(self._upcoming[0].json).get(BEGUN_BY) == "nobody"
            if self._talk.frames or (is_recorded and not self._talk.previous):
                with suppress(Unanswered):
                    self._answers.play(self._talk.request("nobody"))
            if isinstance(end, Over):
                raise

    def _take_turn(self) -> None:
        played, begun_by = self._lead_in(self._upcoming[1]) if self._upcoming else (0, None)
        while begun_by is None:
            begun_by = self._take_frame()
        self._upcoming, self._audio_answered = None, self._audio_heard
        try:
            response = self._answers.play(self._talk.request(begun_by))
        except Unanswered as error:
            with suppress(Over):
                self._reply(error.response, 0)
            raise
        self._reply(response, played)
        self._upcoming = self._answers.upcoming(self.handshake, self._talk.previous)

    def _lead_in(self, recorded: Response) -> tuple[int, Beginner | None]:
        """Play what came before the request was complete. Give how many lines that was, and who completed it."""
        played = 0
        for played, line in enumerate(frames.read_tape(recorded.body, recorded.track)):
            if line.kind == frames.REPLY:
                return played, "server" if line.frame.event.get("unasked") else None
            if line.kind != frames.AFTER:
                self._play(line)
            elif type(count := jsontext.parse(line.frame.data)) is int:
                while len(self._talk.frames) < count:
                    if begun_by := self._take_frame():
                        return played, begun_by
        return played, None

    def _reply(self, response: Response, played: int) -> None:
        lines = self._lines(response)
        # The cassette may have paired another connection's turn, whose lead-in has another length.
        for line in islice(lines, played):
            if line.kind == frames.REPLY:
                self._play(line)
                break
        is_whole = not self._answers.is_scripted or response.status >= 400
        for line in lines:
            is_whole |= self._talk.ends_reply(self._play(line))
        self._end_as(response, is_whole=is_whole)

    def _play(self, line: Line) -> Event:
        if line.kind == frames.SENT:
            self._audio_recorded += line.audio
            return {}
        self._await_audio()
        if line.kind == frames.CLOSE:
            raise self._close_as(line)
        event = line.frame.event if self._talk.is_model or line.kind != frames.RECEIVED else {}
        if line.kind == frames.REPLY:
            self._talk.previous = str(event.get("id", ""))
        if line.kind != frames.RECEIVED:
            return {}
        data = line.frame.data
        for old, new in self._ids.items() if not line.audio else ():
            data = data.replace(old, new)
        self._talk.hear(event)
        self.link.send(line.frame._replace(data=data))
        return event

    def _await_audio(self) -> None:
        """How much audio had gone out by some frame depends on timing, so a client that stops short is let off."""
        if self._audio_heard >= self._audio_recorded or self._is_let_off:
            return
        for quiet, stuck in self._silences(self._has_new_audio):
            if self._audio_heard >= self._audio_recorded:
                return
            self._audio_forgiven = self._audio_heard if quiet > _PAUSE else self._audio_forgiven
            if self._is_let_off:
                return
            if stuck > self._answers.patience:
                awaited = f"audio from the client, which sent {self._audio_heard} of {self._audio_recorded} bytes"
                raise self._stalled(self._answers.patience, awaited)
        if not self._inbox and self._audio_heard < self._audio_recorded / 2:
            raise _Left

    def _has_new_audio(self) -> bool:
        """Whether more has come of the audio that was recorded. Past that, an open microphone is no progress."""
        before, self._audio_seen = self._audio_seen, self._audio_heard
        return before < min(self._audio_seen, self._audio_recorded)

    @property
    def _is_let_off(self) -> bool:
        return self._audio_forgiven == self._audio_heard >= self._audio_recorded / 2

    def _take_frame(self) -> Beginner | None:
        """Take the client's next frame. Say who begins a reply, if one is due."""
        talk, speech_began = self._talk, time.monotonic()
        # A call's tool may be running.
        patience = self._answers.patience * (2 if talk.open_calls else 1)
        for quiet, stuck in self._silences(self._has_new_audio):
            has_spoken = self._audio_heard > self._audio_answered and talk.listens and not talk.open_calls
            if not (has_spoken and self._answers.has_steps):
                speech_began = time.monotonic()
            elif quiet > _PAUSE or time.monotonic() - speech_began > _LONGEST_SPEECH:
                self._say(talk.notice_speech())
                return "server"
            if stuck > patience:
                raise self._stalled(patience, self._awaited())
        if not self._inbox:
            raise _Left
        event = (frame := self._inbox.popleft()).event
        self._learn_ids(event)
        asks = talk.role(event) == "request" and talk.take(frame, event)
        self._say(talk.confirm(event) if self._answers.is_scripted else [])
        if event.get("type") == "input_audio_buffer.commit":
            self._audio_answered = self._audio_heard
        if asks and (empty := talk.put_off(None if self._answers.is_scripted else self._recorded_frames)):
            self._say(empty)
            return None
        return "client" if asks else None

    @property
    def _recorded_frames(self) -> list[Any]:
        return as_list(as_object(self._upcoming[0].json).get("frames")) if self._upcoming else []

    def _recorded_frame(self) -> Any:
        recorded, number = self._recorded_frames, len(self._talk.frames)
        return recorded[number] if number < len(recorded) else None

    def _learn_ids(self, event: Event) -> None:
        """Clients wait for the server to name the ids that they made up."""
        old = dict(jsontext.strings_in(self._recorded_frame())) if self._talk.names_replies else {}
        for path, new in jsontext.strings_in(event) if old else ():
            if path.endswith(("event_id", "item.id")) and old.get(path, new) not in (new, ""):
                self._ids[jsontext.dump(old[path])] = jsontext.dump(new)

    def _awaited(self) -> str:
        if (frame := self._recorded_frame()) is not None:
            name = as_object(frame).get("type") or next(iter(as_object(frame)), "")
            kind = f" (`{name}`)" if name and self._talk.is_model else ""
            return f"frame {len(self._talk.frames) + 1}{kind} of the client's next request, as it was recorded"
        if self._talk.open_calls:
            return "the result of each call"
        if self._answers.has_steps:
            return "a frame from the client that asks for a reply"
        return f"nothing; the {'script' if self._answers.is_scripted else 'recording'} is at its end"

    def _say(self, events: list[Event]) -> None:
        for event in events:
            self.link.send(Frame(jsontext.dump(event)))
