"""Tool calls that a model writes into its text: reading every convention, and writing each for a script."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from wiretest.conversation.jsontext import as_text
from wiretest.conversation.parts import Call, Part, Text, ToolUse
from wiretest.wires.blocks import arguments_text, arguments_value, decode_arguments
from wiretest.wires.text.literals import FoundValue, object_at, objects_in

_LIST_KEYS = ("tool_calls", "toolCalls", "function_calls", "tool_call", "function_call")
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "input", "tool_input", "action_input")
_REACT = re.compile(
    r"(?<![\w\"'])Action ?\d{0,3}:[ \t*`]*+(?P<name>[^\n`*{]{1,130})[`* \t]*+\s*+\**Action ?\d{0,3} ?Input ?\d{0,3}:"
    r"\**[ \t]*+(?:\s*+(?:```\w*+\s*+)?(?=\{))?"
)
_REACT_END = re.compile(r"\n\s{0,8}\**(?:Observation|Thought|Action|Final Answer)\b|\Z")
_WRAPPING = re.compile(r"</?tool_calls?>|```\w*|^Action:[ \t]*$|^[\[\], \t]+$", re.MULTILINE)
_ASKS_FOR = {
    "hermes": re.compile(r"<tool_call>"),
    "react": re.compile(r"Action Input"),
    "action": re.compile(r"""action_input["']"""),
    "json": re.compile(r"tool_calls\b"),
    "smolagents": re.compile(r"Action:\s*+\{"),
}


class Written(NamedTuple):
    """Calls, and the stretch of text that spells them."""

    start: int
    end: int
    calls: list[ToolUse]


def read_reply_text(text: str, path: str) -> list[Part]:
    found = find_calls(text, path)
    if not found:
        return [Text(path, text)] if text else []
    bounds = [0, *(bound for one in found for bound in one[:2]), len(text)]
    prose = _WRAPPING.sub("", "\n".join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)))
    return [*([Text(path, prose.strip())] if prose.strip() else []), *(call for one in found for call in one.calls)]


def find_calls(text: str, path: str) -> list[Written]:
    found: list[Written] = []
    objects = list(objects_in(text))
    actions = list(_actions(text, path, objects)) if "Input" in text else []
    in_objects = (Written(*one[:2], calls) for one in objects if (calls := _calls_of(one, text, path)))
    for written in sorted([*actions, *in_objects], key=lambda written: written.start):
        if not found or written.start >= found[-1].end:
            found.append(written)
    return found


def _actions(text: str, path: str, objects: list[FoundValue]) -> Iterator[Written]:
    starting_at = {one.start: one for one in objects}
    end = 0
    while action := _REACT.search(text, end):
        arguments: Any
        if given := starting_at.get(action.end()):
            end, arguments = given.end, given.value
        else:
            end = next(_REACT_END.finditer(text, action.end())).start()
            arguments = text[action.end() : end].strip() or {}
        call = tool_use(path, action["name"].strip(), arguments, text[action.start() : end])
        yield Written(action.start(), end, [call])


def _calls_of(found: FoundValue, text: str, path: str) -> list[ToolUse]:
    listed = next((found.value[key] for key in _LIST_KEYS if found.value.get(key)), None)
    if listed is None:
        items, announced = [found.value], "<tool_call>" in text[max(0, found.start - 24) : found.start]
    else:
        items, announced = listed if isinstance(listed, list) else [listed], True
    return [call for item in items if isinstance(item, dict) and (call := _call_of(item, path, announced))]


def _call_of(item: dict[str, Any], path: str, announced: bool) -> ToolUse | None:
    """Read an object as a call. Unless it is `announced`, it needs arguments: any record can have a name."""
    fields = item["function"] if isinstance(item.get("function"), dict) else item
    name = next((fields[key] for key in _NAME_KEYS if as_text(fields.get(key))), "")
    key = next((key for key in _ARGUMENT_KEYS if key in fields), "")
    if not name or name == "Final Answer" or not (announced or (key and not is_definition(fields))):
        return None
    arguments = fields.get(key) if key else None
    if isinstance(arguments, str):
        inner = object_at(arguments, 0)
        arguments = inner.value if inner and inner.end == len(arguments) else decode_arguments(arguments)
    return tool_use(path, name, {} if arguments is None else arguments, item, as_text(item.get("id")))


def tool_use(path: str, name: str, arguments: Any, raw: Any, call_id: str = "") -> ToolUse:
    return ToolUse(path, call_id, name, arguments, "function" if isinstance(arguments, dict) else "custom", raw=raw)


def is_schema(value: Any) -> bool:
    return isinstance(value, dict) and (value.get("type") == "object" or isinstance(value.get("properties"), dict))


def is_definition(fields: dict[str, Any]) -> bool:
    return "description" in fields or any(map(is_schema, fields.values()))


def style_asked_for(prompt: str) -> str | None:
    """The convention that a prompt tells the model to use, if it names one."""
    return next((style for style, pattern in _ASKS_FOR.items() if pattern.search(prompt)), None)


def _plain(call: Call) -> dict[str, Any]:
    return {"name": call.name, "arguments": arguments_value(call)}


def _stringly(call: Call) -> dict[str, Any]:
    return {"name": call.name, "arguments": arguments_text(call)}


def _nested(call: Call) -> dict[str, Any]:
    return {"type": "function", "function": _stringly(call)}


def _listed(calls: Sequence[Call], shape: Callable[[Call], dict[str, Any]] = _plain) -> str:
    return json.dumps({"tool_calls": [shape(call) for call in calls]})


def _each(write: Callable[[Call], str]) -> Callable[[Sequence[Call]], str]:
    return lambda calls: "\n".join(map(write, calls))


def _action_blob(call: Call) -> str:
    return f"Action:\n```json\n{json.dumps({'action': call.name, 'action_input': arguments_value(call)})}\n```"


STYLES: dict[str, Callable[[Sequence[Call]], str]] = {
    "json": _listed,
    "json-fenced": lambda calls: f"```json\n{_listed(calls)}\n```",
    "json-in-prose": lambda calls: f"I'll fill in {{the blanks}} with a tool: {_listed(calls)} That's all {{for now}}.",
    "json-string-arguments": lambda calls: _listed(calls, _stringly),
    "json-nested": lambda calls: _listed(calls, _nested),
    "hermes": _each(lambda call: f"<tool_call>\n{json.dumps(_plain(call))}\n</tool_call>"),
    "hermes-single-quoted": _each(lambda call: f"<tool_call>\n{_plain(call)!r}\n</tool_call>"),
    "react": _each(lambda call: f"Action: {call.name}\nAction Input: {arguments_text(call)}"),
    "action": _each(_action_blob),
    "smolagents": _each(lambda call: f"Action:\n{json.dumps(_plain(call), indent=2)}"),
}
