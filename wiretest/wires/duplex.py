"""What the wires share on which a conversation stays open and either side speaks when it likes.

An exchange is one turn. Its request lists the client's `frames` since the last turn, beside what the connection
holds by then: `model`, `tools` and `previous_response_id`. Its response is a tape.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Media, Message, Part, Text, Tool, ToolUse, Unknown
from wiretest.wires import frames, streams
from wiretest.wires.base import Wire

PREVIOUS = "previous_response_id"
BEGUN_BY = "begun_by"
"""`server` for a reply that no frame asked for, as after speech, and `nobody` for the frames that no reply followed."""
SCRIPTED_SOUND = "A" * 1280
"""20 ms of silence, in base64."""
_QUIET_CLOSES = (1000, 1001, frames.NO_CODE, frames.DROPPED)


class DuplexWire(Wire):
    history_key = "frames"

    @abstractmethod
    def is_at(self, request: Request) -> bool:
        """Whether a socket with this handshake speaks the wire."""

    @abstractmethod
    def read_tools(self, body: dict[str, Any]) -> list[Tool]: ...

    @abstractmethod
    def read_events(self, events: Iterable[streams.Event]) -> list[Part]:
        """Read the server's frames of one reply."""

    @abstractmethod
    def results_in(self, frame: Any) -> list[Any]:
        """The tools' results that one of the client's frames holds."""

    def may_wait(self, prompt: Prompt, call: ToolUse) -> bool:
        """A tool may run on while the user speaks."""
        said = (part for message in prompt.messages if message.role == "user" for part in message.parts)
        has_spoken = any(type(part) is Text or (type(part) is Media and part.kind == "audio") for part in said)
        return has_spoken or prompt.raw.get(BEGUN_BY) == "server"

    def recognises(self, request: Request) -> bool:
        return self.is_at(request) and "frames" in as_object(request.json)

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        body = as_object(request.json)
        read = (self.read_message(frame, f"frames[{index}]") for index, frame in enumerate(as_list(body["frames"])))
        continues = as_text(body.get(PREVIOUS))
        prompt = Prompt(
            model=as_text(body.get("model")).rpartition("models/")[2],
            messages=[message for one in read for message in self.messages_in(one) if message.parts],
            tools=self.read_tools(body),
            tools_hidden=body.get("tools_hidden") is True,
            stream=True,
            stateful=bool(continues) or body.get("resumed") is True,
            continues=continues,
            raw=body,
        )
        # A copy, so that the prompt does not hold itself.
        prompt.may_wait = partial(self.may_wait, replace(prompt))
        return prompt

    def messages_in(self, message: Message) -> list[Message]:
        """Split a frame that holds several messages."""
        return [message]

    def read_reply(self, response: Response) -> Reply:
        lines = frames.read_tape(response.body)
        parts = self.read_events(line.frame.event for line in lines if line.kind == frames.RECEIVED and not line.audio)
        parts += [Unknown("close", {"close": note}) for note in frames.notes_in(response.body, frames.CLOSE)]
        return Reply(reply_id(response), parts)

    def read_error(self, response: Response) -> str:
        codes = (note.get("code") for note in frames.notes_in(response.body, frames.CLOSE))
        closed = next((f"close code {code}" for code in codes if type(code) is int and code not in _QUIET_CLOSES), "")
        return super().read_error(response) or closed

    def asks_for_reply(self, prompt: Prompt) -> bool:
        return prompt.raw.get(BEGUN_BY) != "nobody"

    def in_steady_order(self, body: Any) -> Any:
        """Clients send each result as its tool ends. What follows a result, such as its image, moves with it."""
        groups: list[list[Any]] = [[]]
        sent = as_list(as_object(body).get("frames"))
        # The last frame asks for the reply, unless it is a result.
        end = len(sent) - (not any(map(self.results_in, sent[-1:])))
        for frame in sent[:end]:
            groups += [[]] if self.results_in(frame) else []
            groups[-1].append(frame)
        if len(groups) < 3:
            return body

        def call_of(group: list[Any]) -> str:
            result = as_object(self.results_in(group[0])[0])
            return as_text(result.get("call_id") or result.get("id") or result.get("name"))

        ordered = [frame for group in (groups[0], *sorted(groups[1:], key=call_of)) for frame in group]
        return {**body, "frames": ordered + sent[end:]}


def turns_by_previous(requests: Mapping[int, Request]) -> dict[str, list[int]]:
    """Group requests by the reply that each follows on its socket. Those that open one are under the empty id."""
    turns: dict[str, list[int]] = {}
    for index, request in requests.items():
        if "frames" in (body := as_object(request.json)):
            turns.setdefault(as_text(body.get(PREVIOUS)), []).append(index)
    return turns


def reply_id(response: Response) -> str:
    return next((as_text(note.get("id")) for note in frames.notes_in(response.body, frames.REPLY)), "")
