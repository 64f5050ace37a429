"""What sets a subject apart at a glance. A rule that names a sign is entered only for subjects that show it.

Most subjects are ordinary, and most rules are about something rare. A sign only saves work and never decides: each
check gives the same findings without it.
"""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from wiretest.conversation.exchange import Prompt, Step
from wiretest.conversation.parts import Data, Media, Message, Reasoning, Text, ToolResult, ToolUse
from wiretest.rules.rule import Place
from wiretest.rules.written_media import SHORTEST_FILE

Signs = Mapping[str, object]
"""By name, a value that is true if the subject shows the sign."""

# No limit on a size or on a message's calls is lower.
_LARGE_BODY, _MANY_CALLS = 10 * 2**20, 128
_SYSTEM_KEYS = frozenset(["system", "systemInstruction", "system_instruction"])
_CHOICE_KEYS = frozenset(["tool_choice", "toolConfig", "tool_config"])
_USUAL_IN_RESULT = frozenset(["role", "type", "name", "content", "output", "tool_call_id", "tool_use_id", "call_id"])
_PLAIN_ROLES = ("anthropic", "bedrock-converse", "cohere", "ollama", "openai-chat")
_USUAL_PARTS: dict[tuple[str, str], set[type]] = {
    ("openai-chat", "system"): {Text},
    **{(wire, "tool"): {ToolResult} for wire in ("openai-chat", "cohere", "ollama")},
    **{(wire, "user"): {Text, Media, ToolResult} for wire in _PLAIN_ROLES},
    **{(wire, "assistant"): {Text, Reasoning, ToolUse} for wire in _PLAIN_ROLES},
}
"""By wire and role, what every host of the wire takes."""
_NAME = attrgetter("name")


def _of_prompt(prompt: Prompt, at: Place) -> Signs:
    previous = at.previous
    may_follow = previous and len(previous.prompt.messages) <= len(prompt.messages)
    return {
        "new fields": at.has_new_fields,
        "new system prompt": at.has_new_fields and not _SYSTEM_KEYS.isdisjoint(prompt.raw),
        "large": at.exchange.request.size > _LARGE_BODY,
        "tool choice": not _CHOICE_KEYS.isdisjoint(prompt.raw),
        "edited": at.sequel and not at.sequel.only_appends,
        "passes over a reply": may_follow and at.exchange.steps[-1].source is not previous,
    }


def _of_message(message: Message, at: Place) -> Signs:
    raw = message.raw if type(message.raw) is dict else {}
    calls, last = raw.get("tool_calls"), type(message.parts[-1]) if message.parts else None
    has_content = last in (ToolUse, ToolResult, Media) or (last is Text and message.role != "assistant")
    usual = _USUAL_PARTS.get((at.target.wire, message.role)) if raw.get("role") == message.role else None
    return {
        "may be empty": not has_content or calls == [],
        "large": at.exchange.request.size > _LARGE_BODY or (type(calls) is list and len(calls) > _MANY_CALLS),
        "odd for its role": not (usual and usual.issuperset(map(type, message.parts))),
        "named or in blocks": "name" in raw or type(raw.get("content")) is list,
        "has an id": "id" in raw,
        "more than text": len(raw) != 2 or type(raw.get("content")) is not str,
    }


def _of_text(part: Text | Data, at: Place) -> Signs:
    text = at.text
    return {
        "blank": not text or text.isspace(),
        "not ASCII": not text.isascii(),
        "room for a file": len(text) >= SHORTEST_FILE and (at.result or at.step.results),
    }


def _of_media(part: Media, at: Place) -> Signs:
    return {
        "in a result": at.result,
        "by reference": part.reference,
        "document": part.kind == "document",
        "not as declared": at.file.media_type != part.media_type,
    }


def _of_call(call: ToolUse, at: Place) -> Signs:
    origin = call.origin
    return {
        "not as made": not origin or origin.name != call.name or origin.arguments != call.arguments,
        "not declared": call.name not in map(_NAME, at.exchange.prompt.tools),
        "signed": call.signature,
    }


def _of_result(result: ToolResult, at: Place) -> Signs:
    step, raw = at.step, result.raw
    return {
        "not the only answer": len(step.results) > 1 or step.call_of.get(result) not in step.calls,
        "no id": not result.id,
        "named": result.name,
        "failed": result.is_error,
        "empty or JSON": not result.content or Data in map(type, result.content),
        "speaks of an error": "rror" in at.text,
        "escapes": "\\u" in at.text,
        "other keys": type(raw) is dict and not _USUAL_IN_RESULT.issuperset(raw),
        "may be resent": at.sequel and step.source is not at.sequel.before,
    }


def _of_step(step: Step, at: Place) -> Signs:
    source, origins, is_signed = step.source, [], False
    for call in step.calls:
        origins.append(origin := call.origin)
        is_signed = is_signed or bool(call.signature or (origin and origin.signature))
    for message in step.said:
        is_signed = is_signed or Reasoning in map(type, message.parts)
    parts = step.answer[0].parts if len(step.said) <= len(step.answer) == 1 else []
    return {
        "several parts": len(parts) != 1 or (type(parts[0]) is ToolResult and len(parts[0].content) > 1),
        "several calls": len(step.calls) > 1,
        "not offered": not at.offered.issuperset(map(_NAME, step.calls)),
        "not paired in order": [*step.call_of.values()] != step.calls,
        "more to repeat": not (source and at.has_model_of(source) and source.reply.parts == origins),
        "signed or reasoned": is_signed,
    }


READERS: dict[type, Callable[[Any, Place], Signs]] = {
    Prompt: _of_prompt,
    Message: _of_message,
    Text: _of_text,
    Data: _of_text,
    Media: _of_media,
    ToolUse: _of_call,
    ToolResult: _of_result,
    Step: _of_step,
}
