"""Adds up the deltas of a Chat Completions stream.

OpenAI numbers each call and names it once. Other hosts repeat the name in every chunk, give parallel
calls one index or none, or leave out ids, so where a call ends is judged on all of these.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.jsontext import as_list, as_object, as_text

REASONING_TEXTS = ("reasoning_content", "reasoning", "reasoning_text")
REASONING_LISTS = ("reasoning_details", "thinking_blocks")
_DETAIL_TEXTS = ("text", "summary", "thinking")
_PAYLOAD_KEYS = {"function": "arguments", "custom": "input"}


@dataclass
class _StreamedCall:
    kind: str
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra_content: Any = None

    def ends_before(self, piece: str) -> bool:
        """Whether the arguments are a whole object and the piece opens another."""
        closed = bool(self.pieces) and self.pieces[-1].rstrip().endswith("}")
        return closed and piece.lstrip().startswith("{") and jsontext.parse("".join(self.pieces)) is not None

    def is_followed_by(self, call_id: str, name: str, piece: str) -> bool:
        if not name or not self.name:
            return False
        if call_id and self.id:
            # A host that makes up an id for each chunk also repeats the name, amid the arguments.
            goes_on = name == self.name and self.kind == "function" and piece.lstrip()[:1] not in ("", "{")
            return call_id != self.id and not goes_on
        return self.ends_before(piece) or (name != self.name and bool(self.pieces))

    def add(self, call_id: str, name: str, piece: str) -> None:
        self.id = self.id or call_id
        if name != self.name:
            self.name += name
        elif call_id and self.ends_before(piece):
            self.pieces.clear()  # The whole call again, or the real arguments after an empty object.
        if piece:
            self.pieces.append(piece)

    def whole(self) -> dict[str, Any]:
        payload = {"name": self.name, _PAYLOAD_KEYS[self.kind]: "".join(self.pieces)}
        extra = {"extra_content": self.extra_content} if self.extra_content else {}
        return {"id": self.id, "type": self.kind, self.kind: payload, **extra}


def assemble(deltas: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The message that the deltas of one choice stand for."""
    fields: dict[str, list[Any]] = {}
    for delta in deltas:
        for key, value in delta.items():
            if value is not None:
                fields.setdefault(key, []).append(value)
    message: dict[str, Any] = {
        key: "".join(map(as_text, fields[key])) for key in (*REASONING_TEXTS, "reasoning_opaque") if key in fields
    }
    message["content"] = _join_content(fields.get("content", []))
    message["tool_calls"] = _join_calls(_objects(fields.get("tool_calls", [])))
    for key in REASONING_LISTS:
        message[key] = _join_details(_objects(fields.get(key, [])))
    if legacy := _join_calls([{"function": piece} for piece in fields.get("function_call", [])]):
        message["function_call"] = legacy[0]["function"]
    return message


def _objects(lists: list[Any]) -> list[dict[str, Any]]:
    return [item for items in lists for item in as_list(items) if isinstance(item, dict)]


def _join_content(pieces: list[Any]) -> str | list[dict[str, Any]] | None:
    """Join streamed content. Mistral streams lists of `thinking` and `text` blocks in place of strings."""
    texts: list[str] = []
    thinking: list[Any] = []
    for piece in pieces:
        for block in map(as_object, piece if isinstance(piece, list) else [{"text": piece}]):
            texts.append(as_text(block.get("text")))
            thinking += as_list(block.get("thinking"))
    text = "".join(texts)
    if not thinking:
        return text or None
    return [{"type": "thinking", "thinking": thinking}, *([{"type": "text", "text": text}] if text else [])]


def _join_calls(deltas: list[dict[str, Any]]) -> list[dict[str, Any]]:
    calls: list[_StreamedCall] = []
    known: dict[tuple[str, str], _StreamedCall] = {}
    for delta in deltas:
        kind = "custom" if delta.get("custom") else "function"
        payload = as_object(delta.get(kind))
        piece = payload.get(_PAYLOAD_KEYS[kind])
        piece = jsontext.dump(piece).decode() if isinstance(piece, dict) else as_text(piece)
        index, call_id, name = str(delta.get("index")), as_text(delta.get("id")), as_text(payload.get("name"))
        call = known.get((index, call_id)) or known.get((index, ""))
        if call is None and calls and delta.get("index") is None:
            call = calls[-1]
        if call is None or call.is_followed_by(call_id, name, piece):
            calls.append(call := _StreamedCall(kind))
        known[index, call_id] = known[index, ""] = call
        call.add(call_id, name, piece)
        call.extra_content = delta.get("extra_content") or call.extra_content
    return [call.whole() for call in calls if call.id or call.name or call.pieces]


def _join_details(deltas: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join streamed reasoning. Text arrives in pieces and its signature last; encrypted entries arrive whole."""
    runs: list[list[dict[str, Any]]] = []
    for delta in deltas:
        last = runs[-1][-1] if runs else None
        same = last and (last.get("type"), last.get("index")) == (delta.get("type"), delta.get("index"))
        if last and same and not (last.get("signature") or last.get("data")):
            runs[-1].append(delta)
        else:
            runs.append([delta])
    details = []
    for run in runs:
        detail = {key: value for delta in run for key, value in delta.items() if value not in (None, "")}
        for key in detail.keys() & _DETAIL_TEXTS:
            detail[key] = "".join(as_text(delta.get(key)) for delta in run)
        details.append(detail)
    return details
