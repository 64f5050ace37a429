"""Values that a field does not take."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, child_path
from wiretest.conversation.parts import Message, Tool
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.fields import objects_in
from wiretest.rules.rule import Fault, Place, Scope, rule


class _Demand(NamedTuple):
    kinds: str
    """The objects that it is about, as `objects_in` names them."""
    key: str
    wanted: str
    is_met: Callable[[Any], object]
    required: bool = False
    unsure: bool = False


def _typed(kinds: str, key: str, kind: type, *, required: bool = False) -> _Demand:
    wanted = {str: "a string", bool: "true or false"}[kind]
    return _Demand(kinds, key, wanted, lambda value: type(value) is kind, required)


def _one_of(kinds: str, key: str, *values: str) -> _Demand:
    return _Demand(kinds, key, f"one of {', '.join(values)}", lambda value: value is None or value in values)


def _is_unmixed(content: Any) -> bool:
    kinds = [as_object(block).get("type") for block in as_list(content)]
    return all(kinds.count(kind) in (0, len(kinds)) for kind in ("tool_reference", "search_result"))


def _is_unmarked(content: Any) -> bool:
    return not any(as_object(block).get("cache_control") for block in as_list(content))


def _is_participant(name: Any) -> object:
    return name is None or (type(name) is str and re.fullmatch(r"[^\s<|\\/>]{1,64}", name))


_SPEAKERS = "system developer user assistant"
_CLAUDE = (
    _typed("tool_result", "is_error", bool),
    _typed("declaration", "description", str),
    _typed("declaration", "strict", bool),
    _typed("web_search_result", "encrypted_content", str, required=True),
    # The SDK's types allow these two.
    _Demand("tool_result", "content", "references or search results alone", _is_unmixed, unsure=True),
    _Demand("tool_result", "content", "unmarked, with `cache_control` on the result", _is_unmarked, unsure=True),
)
_CHAT = (
    _Demand(_SPEAKERS, "name", "a word of up to 64 characters, without `<|\\/>`", _is_participant),
    _Demand("assistant", "content", "null in place of an empty list", lambda value: value != [], unsure=True),
)
_RESPONSES = (
    _Demand(f"message {_SPEAKERS}", "content", "a string or a list", lambda value: value is not None, required=True),
    _one_of("function_call message assistant", "status", "in_progress", "completed", "incomplete"),
    _one_of("input_image", "detail", "low", "high", "auto", "original"),
)
_COHERE = (_one_of("request", "tool_choice", "REQUIRED", "NONE"),)


@rule(
    "invalid-value",
    (Message, "more than text"),
    Tool,
    (Prompt, "new fields"),
    help="leave out a field that has no value, and convert the others to what the provider's SDK would send",
    scopes=[
        Scope(on.CLAUDE, "A", f"{on.ANTHROPIC_SDK}; {on.QUOTED}", "Input should be", repairable=True, terms=_CLAUDE),
        Scope(
            on.OPENAI_CHAT,
            "B",
            on.QUOTED,
            "string does not match pattern",
            repairable=True,
            terms=_CHAT,
            subjects=[(Message, "named or in blocks")],
        ),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, repairable=True, terms=_RESPONSES),
        Scope(on.COHERE, "A", on.COHERE_SDK, terms=_COHERE),
    ],
    bad=ex.anthropic(ex.tool_result(is_error=None)),
    good=ex.anthropic(ex.tool_result(is_error=False)),
)
def invalid_value(subject: Message | Tool | Prompt, at: Place) -> Iterator[Fault]:
    """A field has a value that the provider does not take.

    Serialisers that write null for what is unset cause most of these, such as a tool's `description` on Claude. An
    agent's name with a space is no `name` on Chat Completions. Claude wants a web search's results back with their
    encrypted content, and has refused a cache mark inside a result, and text beside a tool reference.
    """
    demands: tuple[_Demand, ...] = at.scope.terms
    for path, kind, fields in objects_in(subject, at):
        for demand in demands:
            applies = (demand.key in fields or demand.required) and kind in demand.kinds.split()
            if applies and not demand.is_met(value := fields.get(demand.key)):
                message = f"`{demand.key}` must be {demand.wanted}"
                yield Fault(child_path(path, demand.key), message, value, unsure=demand.unsure)
