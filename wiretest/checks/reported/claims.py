"""Reads the calls and events that frameworks report, in the spellings that they use."""

import dataclasses
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

from wiretest.errors import WiretestError
from wiretest.wires.blocks import decode_arguments

EventKind = Literal["call", "result", "done", "error"]

_NAMES = ("tool_name", "toolName", "function_name", "tool_call_name", "toolCallName", "name", "tool", "function")
_ARGUMENTS = (
    *("arguments", "args", "tool_args", "tool_arguments", "tool_input", "tool_kwargs", "input", "parameters"),
    *("params", "kwargs", "inputParameters", "input_parameters", "toolArgs", "toolInput"),
)
_IDS = ("tool_call_id", "toolCallId", "call_id", "callId", "tool_use_id", "toolUseId", "tool_id", "id")
_WRAPPERS = (
    *("function", "custom", "function_call", "functionCall", "function_response", "functionResponse", "tool_call"),
    *("toolCall", "tool_use", "toolUse", "tool", "call", "raw_item", "item", "part", "data", "result"),
)
_WRAPPERS_OF_THE_NAMED = ("function", "item", "raw_item")
_TYPES = ("type", "event_type", "eventType", "event_kind", "event", "kind")
_ERROR_FLAGS = ("is_error", "isError")
_EVENT_KINDS: dict[EventKind, str] = {
    "call": r"(on|function)?tool(call(ed|item|start(ed)?)?|use|start(ed)?)|(function)?call",
    "result": r"(on|function)?tool(call)?(result|output(item)?|return|response|error|completed)|(on)?toolend"
    r"|function(calloutput|response|result)|result",
    "done": r"done|(run)?(finish(ed)?|completed?)",
    "error": r"(run)?(error|failed)",
}
_DEEPEST_WRAPPING = 3
_PLAIN = (str, bytes, int, float, list, tuple, type(None))


@dataclass(eq=False)
class Claim:
    """A reported call or event. Whatever is `None` was not stated."""

    place: str
    """Such as `calls[2]`."""
    name: str | None = None
    arguments: Any = None
    id: str | None = None
    kind: EventKind = "call"
    is_error: bool | None = None


def read_calls(calls: Iterable[Any]) -> list[Claim]:
    items = []
    for place, value in _numbered("calls", calls):
        item = Claim(place, _word(value)) if isinstance(value, str | Enum) else _read_item(place, value)
        if item.name is None:
            raise WiretestError(
                f"{place} ({_describe(value)}) has no tool name that wiretest can find; "
                "give a `Call(name, arguments)`, or a mapping or an object with `name` and `arguments`"
            )
        items.append(item)
    return items


def read_events(events: Iterable[Any]) -> list[Claim]:
    """Read the events about tools and the run's end. Others, such as thinking or a handoff, are passed over."""
    items = []
    stated: Any
    says_call = False
    for place, value in _numbered("events", events):
        if isinstance(value, str | Enum):
            stated, value = value, None
        elif isinstance(value, tuple | list) and not hasattr(value, "_fields") and len(value) in (2, 3):
            stated, value = value[0], tuple(value[1:])
        else:
            stated = next(filter(_word, (_field(value, key) for key in _TYPES)), None)
        if not _word(stated):
            raise WiretestError(
                f"{place} ({_describe(value)}) has no event type that wiretest can find; "
                "give a mapping or an object whose `type` is such as tool_call, tool_result, done or error"
            )
        # A bare `result` answers a bare `call`. Beside other spellings it is the result of the whole run.
        says_call = says_call or _spelling(stated) == "call"
        if (kind := _kind_of(_spelling(stated))) and (says_call or _spelling(stated) != "result"):
            items.append(item := _read_item(place, value))
            item.kind = kind
    return items


def plain(value: Any) -> Any:
    """Arguments as the JSON value that they stand for, after a framework has turned them into its own types."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(member) for key, member in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Sequence):
        return [plain(member) for member in value]
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json", by_alias=True, exclude_unset=True))
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def frozen(value: Any) -> Hashable:
    """A hashable form of a JSON value, in which key order does not count, 1 is 1.0, and `true` is not 1."""
    if isinstance(value, dict):
        return frozenset((key, frozen(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(frozen, value))
    is_plain = not isinstance(value, bool) and value == value  # NaN equals nothing, not even itself.
    scalar: Hashable = value if is_plain else repr(value).encode()
    return scalar


def _numbered(label: str, values: Any) -> list[tuple[str, Any]]:
    # A model of pydantic can be iterated too, over its fields.
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable) or hasattr(values, "model_dump"):
        raise WiretestError(f"`{label}` must be a list, not {_describe(values)}; if there are none, give `[]`")
    return [(f"{label}[{index}]", value) for index, value in enumerate(values)]


def _read_item(place: str, value: Any) -> Claim:
    if isinstance(value, tuple | list) and not hasattr(value, "_fields") and len(value) in (1, 2):
        if name := _word(value[0]):
            return Claim(place, name, _arguments(value[1]) if value[1:] else None)
        # An action and what came of it, as in LangChain's intermediate steps.
        value = value[0]
    layers = _layers(value)
    # A wrapper can have a name of its own, such as that of the event, so the layer with the arguments goes first.
    holder = next((layer for layer in layers if _first([layer], _ARGUMENTS) is not None), None)
    return Claim(
        place,
        _first([holder, *layers], _NAMES, str | Enum),
        _arguments(_first([holder], _ARGUMENTS)),
        _first(layers, _IDS, str) or None,
        is_error=_first(layers, _ERROR_FLAGS, bool),
    )


def _layers(value: Any) -> list[Any]:
    """The item, and what it wraps. Beside a name, most fields hold the tool's own data, and are not searched."""
    layers = [value]
    while len(layers) <= _DEEPEST_WRAPPING:
        keys = _WRAPPERS if _first([value], _NAMES, str | Enum) is None else _WRAPPERS_OF_THE_NAMED
        value = next((inner for key in keys if not isinstance(inner := _field(value, key), _PLAIN)), None)
        # A result is a layer only if it says which call it belongs to.
        if value is None or (value is _field(layers[-1], "result") and _first([value], _IDS[:-1]) is None):
            break
        layers.append(value)
    return layers


def _first(layers: list[Any], keys: tuple[str, ...], kind: Any = object) -> Any:
    values = (_field(layer, key) for layer in layers for key in keys)
    value = next((value for value in values if value is not None and isinstance(value, kind)), None)
    return _word(value) if isinstance(value, Enum) else value


def _field(value: Any, key: str) -> Any:
    found = value.get(key) if isinstance(value, Mapping) else getattr(value, key, None)
    return None if callable(found) and not hasattr(found, "name") else found


def _arguments(value: Any) -> Any:
    return plain(decode_arguments(value))


def _word(value: Any) -> str | None:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    return value if isinstance(value, str) else None


def _spelling(stated: Any) -> str:
    # `str()` of an enum gives `EventType.TOOL_CALL`.
    return re.sub(r"^[A-Z]\w*\.|[\W_]", "", _word(stated) or "").lower()


def _kind_of(word: str) -> EventKind | None:
    return next((kind for kind, pattern in _EVENT_KINDS.items() if re.fullmatch(pattern, word)), None)


def _describe(value: Any) -> str:
    """Name a value's type and keys, and none of its content, which can hold secrets."""
    keys = f" with the keys {sorted(map(str, value))[:12]}" if isinstance(value, Mapping) else ""
    return "None" if value is None else f"of type {type(value).__name__}{keys}"
