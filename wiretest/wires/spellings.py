"""Each wire's ways to say the same thing: `null` or nothing, a stated default, a string or one text block.

A default is listed only if it holds for every model. `temperature: 1` and `parallel_tool_calls: true` are not:
compatible servers have other defaults, and some models refuse the field.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import Any

from wiretest.conversation.differences import ABSENT
from wiretest.conversation.http import Request

_INDEX = re.compile(r"\[\d+\]")
_KEY_START = re.compile(r'\.|(?=\[")')
_STANDARD_BASE64 = str.maketrans("-_", "+/", "=")


@dataclass(frozen=True)
class Spelling:
    """A place is a JSON path without its indexes, such as `messages.content`."""

    users_json: frozenset[str]
    """Keys that hold a tool's JSON or a schema, in which every difference counts."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """By place. An object is compared once its own members have been made plain."""
    with_tools: Mapping[str, Any] = field(default_factory=dict)
    """Defaults that may be stated only beside tools."""
    texts: tuple[str, ...] = ()
    """Places that take a string or a list of blocks."""
    text_types: tuple[str, ...] = ("text",)
    prompt: str = ""
    """The place that takes a string for one message of the user."""
    is_protobuf: bool = False
    """Keys may be in snake case, bytes in either base64 alphabet, and an empty list is none."""

    def plainest(self, path: str, value: Any, *, has_tools: bool) -> Any:
        """Give the shortest spelling of the value at this path, which is `ABSENT` if it may be left out."""
        keys = _KEY_START.split(_INDEX.sub("", path))
        if not self.users_json.isdisjoint(keys[:-1]):
            return value
        defaults = {**self.defaults, **self.with_tools} if has_tools else self.defaults
        place = ".".join(keys)
        if path.endswith("]") and not path.endswith('"]'):
            return value if keys[-1] in self.users_json else self._item(place, value, defaults)
        inner = value if self._is_users(place) else self._item(place, value, defaults)
        return self._member(place, inner, defaults)

    def with_one_case(self, value: Any) -> Any:
        """Give the body with its keys in camel case, if the wire takes both."""
        if not self.is_protobuf or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            return [*map(self.with_one_case, value)]
        members = {}
        for key, member in zip(map(_camel, value), value.values(), strict=True):
            members[key] = member if key in self.users_json else self.with_one_case(member)
        return members

    def _item(self, place: str, value: Any, defaults: Mapping[str, Any]) -> Any:
        # One frame for each level, with no comprehension, or the deepest JSON that is allowed would fill the stack.
        if isinstance(value, list):
            return [*map(self._item, repeat(place), value, repeat(defaults))]
        if not isinstance(value, dict):
            return value
        members = {}
        for key, given in value.items():
            at = f"{place}.{key}".lstrip(".")
            inner = given if self._is_users(at) else self._item(at, given, defaults)
            if (member := self._member(at, inner, defaults)) is not ABSENT:
                members[key] = member
        return members

    def _is_users(self, place: str) -> bool:
        return place.rpartition(".")[2] in self.users_json

    def _member(self, place: str, value: Any, defaults: Mapping[str, Any]) -> Any:
        """The shortest spelling of an object's member, whose own members are plain already."""
        if value is None or value is ABSENT:
            return ABSENT
        if self.is_protobuf and not self._is_users(place):
            if value == []:
                return ABSENT
            if place.rpartition(".")[2] in ("data", "thoughtSignature") and isinstance(value, str):
                return value.translate(_STANDARD_BASE64)
        default = defaults.get(place, ABSENT)
        if value == default and isinstance(value, bool) == isinstance(default, bool):
            return ABSENT
        return self._as_string(place, value)

    def _as_string(self, place: str, value: Any) -> Any:
        match value:
            # Providers refuse a blank block where they take a blank string.
            case [{"type": kind, "text": str(text), **others}] if place in self.texts and kind in self.text_types:
                return text if text.strip() and not others else value
            case [{"role": "user", "content": str(text), **others}] if place == self.prompt and not others:
                return text
        return value


_SCHEMAS = frozenset({"parameters", "schema", "input_schema", "output_schema"})
_SPELLINGS = {
    "anthropic": Spelling(
        _SCHEMAS | {"input", "input_examples"},
        {"stream": False, "service_tier": "auto", "metadata": {}, "tools": [], "stop_sequences": []}
        | {"tools.type": "custom", "tool_choice.disable_parallel_tool_use": False, "messages.content.is_error": False}
        | {f"{block}cache_control.ttl": "5m" for block in ("", "system.", "tools.", "messages.content.")},
        with_tools={"tool_choice": {"type": "auto"}},
        texts=("system", "messages.content", "messages.content.content"),
    ),
    "openai-chat": Spelling(
        _SCHEMAS | {"arguments", "metadata"},
        {"stream": False, "n": 1, "logprobs": False, "service_tier": "auto", "response_format": {"type": "text"}}
        | {"modalities": ["text"], "tools.function.strict": False, "response_format.json_schema.strict": False}
        | {"messages.content.image_url.detail": "auto"},
        with_tools={"tool_choice": "auto"},
        texts=("messages.content",),
    ),
    "openai-responses": Spelling(
        _SCHEMAS | {"arguments", "action", "actions", "operation", "metadata", "variables"},
        {"stream": False, "background": False, "store": True, "truncation": "disabled", "service_tier": "auto"}
        | {"include": [], "tools": [], "text": {}, "text.format": {"type": "text"}, "input.type": "message"}
        | {"input.content.detail": "auto", "input.output.detail": "auto", "input.content.annotations": []},
        with_tools={"tool_choice": "auto"},
        texts=("input.content", "input.output"),
        text_types=("input_text", "output_text"),
        prompt="input",
    ),
    "gemini": Spelling(
        frozenset({"args", "response", "labels", "parameters", "parametersJsonSchema"})
        | {"responseSchema", "responseJsonSchema"},
        {"generationConfig": {}, "generationConfig.candidateCount": 1, "contents.parts.thought": False}
        | {"generationConfig.responseMimeType": "text/plain", "systemInstruction.role": "user"}
        | {"toolConfig": {}, "toolConfig.functionCallingConfig": {}},
        with_tools={"toolConfig.functionCallingConfig.mode": "AUTO"},
        is_protobuf=True,
    ),
    "openai-realtime": Spelling(_SCHEMAS | {"arguments", "metadata"}, {"frames.response": {}}),
    "gemini-live": Spelling(frozenset({"args", "response", "parameters", "parametersJsonSchema"}), is_protobuf=True),
    "gemini-interactions": Spelling(
        _SCHEMAS | {"arguments", "result", "response_format"},
        {"stream": False, "background": False, "input.is_error": False, "input.content.is_error": False},
        texts=("input", "input.content"),
        prompt="input",
    ),
    "bedrock-converse": Spelling(
        _SCHEMAS | {"input", "json", "additionalModelRequestFields"},
        {"system": [], "inferenceConfig": {}, "additionalModelRequestFields": {}}
        | {"toolConfig.toolChoice": {"auto": {}}, "messages.content.toolResult.status": "success"},
    ),
    "cohere": Spelling(
        _SCHEMAS | {"arguments", "data", "json_schema"},
        {"stream": False, "logprobs": False},
        texts=("messages.content",),
    ),
    "ollama": Spelling(
        _SCHEMAS | {"arguments", "format"},
        {"stream": True, "tools": [], "options": {}, "messages.images": [], "messages.tool_calls": []},
    ),
}
# These take the body of a model request.
_COUNTERS = {
    "/messages/count_tokens": "anthropic",
    "/responses/input_tokens": "openai-responses",
    ":countTokens": "gemini",
}


def spelling_of(request: Request, wire: str | None) -> Spelling | None:
    """`None` for traffic of which nothing is known, where even a `null` may mean something."""
    return _SPELLINGS.get(wire or next((name for end, name in _COUNTERS.items() if request.path.endswith(end)), ""))


@lru_cache(maxsize=512)
def _camel(key: str) -> str:
    return re.sub(r"(?<=[a-z])_([a-z])", lambda match: match[1].upper(), key)
