"""What the frames of one open conversation mean: which ask for a reply, and what the connection holds by now.

Recording and playing put the same frames to the same code, so both cut a conversation into the same requests.
"""

import re
from collections.abc import Iterable
from typing import Any, ClassVar, Literal
from urllib.parse import parse_qsl

import xxhash

from wiretest.conversation import jsontext
from wiretest.conversation.http import Request
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.secrets.detection import REDACTED
from wiretest.wires import socket_wire
from wiretest.wires.duplex import BEGUN_BY, PREVIOUS
from wiretest.wires.frames import Frame
from wiretest.wires.gemini.fields import each, field
from wiretest.wires.gemini_live import GeminiLive, ends_speech, non_blocking
from wiretest.wires.openai_realtime import OpenAIRealtime
from wiretest.wires.streams import Event

Role = Literal["request", "audio", "passing"]
"""A frame of the client is part of a request, or sound, or something else that depends on timing."""
Beginner = Literal["client", "server", "nobody"]


class Talk:
    """A socket of which nothing is known. A request is what the client sent before the server spoke again."""

    is_model = False
    names_replies = False
    """Each frame of a reply names it, so several can be under way."""
    listens = False
    """The server answers speech unasked."""

    def __init__(self, handshake: Request) -> None:
        self.handshake = handshake
        self.previous = ""
        self.frames: list[bytes] = []
        """Those of the next request, as JSON."""
        self.open_calls: set[str] = set()
        self._has_words = False

    def role(self, event: Event) -> Role:
        return "request"

    def take(self, frame: Frame, event: Event) -> bool:
        """Add a frame to the next request, and say whether it asks for a reply."""
        if frame.is_raw:
            self.frames.append(jsontext.dump({"bytes": len(frame.data), "hash": xxhash.xxh3_64_hexdigest(frame.data)}))
            return False
        self._has_words = True
        self.frames.append(frame.data if event else jsontext.dump(frame.data.decode(errors="replace")))
        return self._take(event)

    def request(self, begun_by: Beginner) -> Request:
        """End the request that the frames so far make up."""
        held = {PREVIOUS: self.previous} if self.previous else {}
        held |= self._held() | ({BEGUN_BY: begun_by} if begun_by != "client" else {})
        opening = jsontext.dump({**held, "frames": []})[:-2]
        body, self.frames, self._has_words = b"%b%b]}" % (opening, b",".join(self.frames)), [], False
        self.open_calls.clear()
        return Request("POST", self.handshake.url, self.handshake.headers, body)

    def hear(self, event: Event) -> None:
        """Note a frame of the server."""

    def has_audio(self, event: Event) -> bool:
        return False

    def opens_reply(self, event: Event) -> bool:
        # A stream of binary frames stays one request, however often the server answers.
        return self._has_words

    def ends_reply(self, event: Event) -> bool:
        return not self.is_model

    def reply_of(self, event: Event) -> str:
        return ""

    def echo(self, event: Event) -> Literal["", "first", "further"]:
        """`first` if the frame confirms the client's next one, and `further` if it needs no more of them."""
        return ""

    def greeting(self) -> list[Event]:
        """What a scripted server says first."""
        return []

    def confirm(self, event: Event) -> list[Event]:
        """What a scripted server answers to a frame of the client, apart from a reply."""
        return []

    def notice_speech(self) -> list[Event]:
        return []

    def put_off(self, recorded: list[Any] | None) -> list[Event]:
        """Take back the frame that has just asked for a reply, if more results are due, and give an empty reply."""
        return []

    def _take(self, event: Event) -> bool:
        return False

    def _held(self) -> dict[str, Any]:
        return {}


class RealtimeTalk(Talk):
    is_model = names_replies = listens = True
    _PASSING = frozenset(
        {"response.cancel", "conversation.item.truncate", "conversation.item.retrieve", "output_audio_buffer.clear"}
    )
    _CONFIRMED: ClassVar = {
        "conversation.item.delete": "conversation.item.deleted",
        "conversation.item.truncate": "conversation.item.truncated",
        "input_audio_buffer.clear": "input_audio_buffer.cleared",
    }

    def __init__(self, handshake: Request) -> None:
        super().__init__(handshake)
        query = dict(parse_qsl(handshake.query))
        self._session: dict[str, Any] = {"model": query.get("model") or query.get("deployment") or ""}
        self._asked: dict[str, Any] = {}
        self._joins_a_call = "call_id" in query
        self._count = self._results = 0
        self._items: dict[str, Any] = {}

    def role(self, event: Event) -> Role:
        kind, changed = as_text(event.get("type")), as_object(event.get("session")).keys()
        # The Agents SDK sets up tracing when it is greeted, whatever it is sending then.
        if kind == "session.update" and changed - {"type", "model"} == {"tracing"}:
            return "passing"
        return "audio" if kind == "input_audio_buffer.append" else "passing" if kind in self._PASSING else "request"

    def hear(self, event: Event) -> None:
        call_id = as_object(event.get("item")).get("call_id")
        if call_id and event.get("type") == "response.output_item.done":
            self.open_calls.add(str(call_id))

    def has_audio(self, event: Event) -> bool:
        return as_text(event.get("type")).endswith("audio.delta")

    def opens_reply(self, event: Event) -> bool:
        return event.get("type") == "response.created"

    def ends_reply(self, event: Event) -> bool:
        return event.get("type") == "response.done"

    def reply_of(self, event: Event) -> str:
        return as_text(event.get("response_id") or as_object(event.get("response")).get("id"))

    def echo(self, event: Event) -> Literal["", "first", "further"]:
        kind, item = as_text(event.get("type")), as_object(event.get("item"))
        if kind in ("session.updated", "input_audio_buffer.committed", *self._CONFIRMED.values()):
            return "first"
        if kind in ("session.created", "conversation.created", "ping"):
            return "further"
        if kind.startswith("conversation.item.") and (item.get("role") in ("user", "system") or "output" in item):
            return "further" if kind.endswith(".done") else "first"
        return ""

    def greeting(self) -> list[Event]:
        return [self._event("session.created", session=self._whole_session())]

    def confirm(self, event: Event) -> list[Event]:
        kind = as_text(event.get("type"))
        if kind == "session.update":
            return [self._event("session.updated", session=self._whole_session())]
        if kind == "conversation.item.create":
            return self._added(as_object(event.get("item")))
        if kind == "conversation.item.retrieve" and (item := self._items.get(as_text(event.get("item_id")))):
            return [self._event("conversation.item.retrieved", item=item)]
        if kind == "input_audio_buffer.commit":
            return self._committed(f"item_speech{self._count}")
        fields = {key: value for key, value in event.items() if key not in ("type", "event_id")}
        return [self._event(self._CONFIRMED[kind], **fields)] if kind in self._CONFIRMED else []

    def notice_speech(self) -> list[Event]:
        item_id = f"item_speech{self._count}"
        return [
            self._event("input_audio_buffer.speech_started", item_id=item_id, audio_start_ms=0),
            self._event("input_audio_buffer.speech_stopped", item_id=item_id, audio_end_ms=0),
            *self._committed(item_id),
        ]

    def put_off(self, recorded: list[Any] | None) -> list[Event]:
        """Some clients ask after each result unless a reply is still under way, which in a replay it never is."""
        is_due = recorded is None or self._results < sum(bool(OpenAIRealtime().results_in(one)) for one in recorded)
        if not (self._results and self.open_calls and is_due):
            return []
        self.frames.pop()
        empty: Event = {"id": f"resp_empty{self._count}", "output": [], "metadata": self._asked.get("metadata")}
        return [
            self._event("response.created", response={**empty, "status": "in_progress"}),
            self._event("response.done", response={**empty, "status": "completed"}),
        ]

    def _take(self, event: Event) -> bool:
        self._results += len(OpenAIRealtime().results_in(event))
        if event.get("type") == "session.update":
            self._session |= (given := as_object(event.get("session")))
            for place in (given, as_object(as_object(given.get("audio")).get("input"))):
                if "turn_detection" in place:
                    detection = as_object(place["turn_detection"])
                    self.listens = bool(detection) and detection.get("create_response") is not False
        self.open_calls.discard(as_text(as_object(event.get("item")).get("call_id")))
        self._asked = as_object(event.get("response"))
        return event.get("type") == "response.create"

    def _held(self) -> dict[str, Any]:
        settings, self._asked, self._results = self._session | self._asked, {}, 0
        tools = as_list(settings.get("tools"))
        has_mcp = any(as_object(tool).get("type") == "mcp" for tool in tools)
        flags = {
            "speaks": "audio" in as_list(settings.get("output_modalities") or settings.get("modalities") or ["audio"]),
            "tools_hidden": self._joins_a_call or settings.get("prompt") or has_mcp,
            "resumed": self._joins_a_call,
        }
        return {"model": settings["model"], **{name: True for name, is_set in flags.items() if is_set}, "tools": tools}

    def _whole_session(self) -> dict[str, Any]:
        return {"type": "realtime", "object": "realtime.session", "id": "sess_scripted", **self._session}

    def _committed(self, item_id: str) -> list[Event]:
        item = {"id": item_id, "type": "message", "role": "user", "content": [{"type": "input_audio"}]}
        return [self._event("input_audio_buffer.committed", item_id=item_id), *self._added(item)]

    def _added(self, given: dict[str, Any]) -> list[Event]:
        item = {"status": "completed", **given, "id": as_text(given.get("id")) or f"item_scripted{self._count}"}
        if "content" in item:
            # Clients limit the size of a frame, and an image can pass that.
            item["content"] = [
                {**as_object(one), "image_url": None} if "image_url" in as_object(one) else one
                for one in as_list(item["content"])
            ]
        self._items[item["id"]] = item
        return [self._event(f"conversation.item.{stage}", item=item) for stage in ("added", "done")]

    def _event(self, kind: str, /, **fields: Any) -> Event:
        self._count += 1
        return {"type": kind, "event_id": f"event_scripted{self._count}", **fields}


class LiveTalk(Talk):
    is_model = True

    def __init__(self, handshake: Request) -> None:
        super().__init__(handshake)
        self._setup: Any = {}
        self._cancelled: list[Any] = []
        self._answers = 0

    def role(self, event: Event) -> Role:
        given = field(event, "realtimeInput")
        chunks = [*each(given, "audio"), *each(given, "video"), *each(given, "mediaChunks")]
        return "request" if not chunks else "audio" if _any_audio(chunks) else "passing"

    def hear(self, event: Event) -> None:
        for at, call in each(field(event, "toolCall"), "functionCalls"):
            if field(call, "name") not in [*non_blocking(self._setup)]:
                self.open_calls.add(as_text(field(call, "id")) or f"{at} {len(self.open_calls)}")
        for _, call_id in each(field(event, "toolCallCancellation"), "ids"):
            self._cancelled.append(call_id)
            self.open_calls.discard(as_text(call_id))

    def has_audio(self, event: Event) -> bool:
        parts = [part for _, part in each(field(event, "serverContent", "modelTurn"), "parts")]
        return len(parts) == 1 and _any_audio(each(parts[0], "inlineData"))

    def opens_reply(self, event: Event) -> bool:
        content = field(event, "serverContent")
        says_something = (
            field(event, "toolCall") or field(content, "modelTurn") or field(content, "outputTranscription")
        )
        # Until a result comes, more calls and words belong to the reply that made the first call.
        return bool(says_something) and not (self.open_calls and not self.frames)

    def ends_reply(self, event: Event) -> bool:
        return bool(field(event, "toolCall") or field(event, "serverContent", "turnComplete"))

    def confirm(self, event: Event) -> list[Event]:
        return [{"setupComplete": {}}] if "setup" in event else []

    def _take(self, event: Event) -> bool:
        if "setup" in event:
            self._setup = event["setup"]
            self.listens = not field(self._setup, "realtimeInputConfig", "automaticActivityDetection", "disabled")
        if results := GeminiLive().results_in(event):
            # By count, so that a result with a wrong id is judged at once.
            self._answers += len(results)
            return self._answers >= len(self.open_calls) and any(one.get("scheduling") != "SILENT" for one in results)
        given = field(event, "realtimeInput")
        has_spoken = field(given, "text") or ends_speech(given)
        return bool(has_spoken or field(event, "clientContent", "turnComplete"))

    def _held(self) -> dict[str, Any]:
        setup, cancelled = self._setup, self._cancelled
        self._cancelled, self._answers = [], 0
        modalities = as_list(field(setup, "generationConfig", "responseModalities"))
        held = {
            "speaks": "AUDIO" in modalities,
            "resumed": bool(field(setup, "sessionResumption", "handle")),
            # A token can hold the whole set-up.
            "tools_hidden": self.handshake.path.endswith("Constrained"),
            "cancelled": cancelled,
            "tools": field(setup, "tools"),
        }
        return {"model": as_text(field(setup, "model")), **{key: value for key, value in held.items() if value}}


def _any_audio(blobs: Iterable[tuple[str, Any]]) -> bool:
    return any(as_text(field(blob, "mimeType")).startswith("audio/") for _, blob in blobs)


def without_key(protocol: str) -> str:
    """Clients that can set no header offer their credential as a subprotocol, and a server may choose that one."""
    return re.sub(r"(?=[\w+/=-]*\d)[\w+/=-]{16,}", REDACTED, protocol)


def talk_for(handshake: Request) -> Talk:
    kinds = {OpenAIRealtime.name: RealtimeTalk, GeminiLive.name: LiveTalk}
    return kinds.get(socket_wire(handshake), Talk)(handshake)
