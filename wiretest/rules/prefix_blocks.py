"""A request as the blocks that a provider renders and caches, less what no cache can tell: marks and spelling."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.conversation.differences import ABSENT
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list, as_object, child_path
from wiretest.conversation.noise import is_incidental
from wiretest.wires import WIRES
from wiretest.wires.spellings import Spelling, spelling_of
from wiretest.wires.text.history import TextPrompt

_TEXT_TYPES = ("text", "input_text", "output_text")
_DEFAULTS = {"output_config.effort": "high", "speed": "standard", "thinking.type": "disabled"}


class Layout(NamedTuple):
    """Where a wire has the parts of its prefix. Places are separated by spaces."""

    tools: str = "tools"
    system: str = ""
    settings: dict[str, str] = {}  # noqa: RUF012 - never changed
    """By the first section that a change loses."""


_LAYOUTS = {
    "anthropic": Layout(
        "tools mcp_servers",
        "system",
        {"system": "speed", "messages": "tool_choice thinking.type thinking.budget_tokens output_config.effort"},
    ),
    "bedrock-converse": Layout(
        "toolConfig.tools", "system", {"messages": "toolConfig.toolChoice additionalModelRequestFields.thinking"}
    ),
    "openai-chat": Layout(
        "tools functions", "", {"tools": "prompt_cache_key service_tier response_format verbosity reasoning_effort"}
    ),
    "openai-responses": Layout(
        "tools", "instructions", {"tools": "prompt_cache_key service_tier text.format text.verbosity reasoning.effort"}
    ),
    "gemini": Layout("tools", "systemInstruction.parts"),
    "gemini-interactions": Layout("tools", "system_instruction"),
    "cohere": Layout("tools", "documents"),
}


class Block(NamedTuple):
    path: str
    value: Any
    """A text block is its string."""
    role: str = ""


def items_of(exchange: Exchange) -> list[Any]:
    """Each message as it was sent. Its own `raw` can be an earlier request's, with its keys in another order."""
    messages, sent = exchange.prompt.messages, exchange.prompt.raw.get(WIRES[exchange.wire or ""].history_key)
    return sent if isinstance(sent, list) and len(sent) == len(messages) else [message.raw for message in messages]


class Prefix:
    """Reads one request. Only what is asked for is made plain, since most of it is the same as before."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self._wire = WIRES[exchange.wire or ""]
        self._spelling = spelling_of(exchange.request, exchange.wire) or Spelling(frozenset())
        self.layout = _LAYOUTS.get(self._wire.name, Layout())
        messages = exchange.prompt.messages
        self.items = items_of(exchange)
        self.start = next((index for index, one in enumerate(messages) if one.role != "system"), len(messages))
        """Where the history begins, after the messages that hold the system prompt."""

    def field(self, place: str) -> tuple[str, Any]:
        """The path and the value at a place, as they were sent."""
        path = ""
        value: Any = self.exchange.prompt.raw
        for key in place.split("."):
            owner = as_object(value)
            if key not in owner and self._spelling.is_protobuf:
                key = next((one for one in owner if one.replace("_", "") == key.lower()), key)
            path, value = child_path(path, key), owner.get(key)
        return path, value

    def setting(self, place: str) -> Any:
        value = self._spelling.plainest(place, self.field(place)[1], has_tools=True)
        return ABSENT if value == _DEFAULTS.get(place, ABSENT) else value

    def tools(self) -> Iterator[Block]:
        """Those at the head of the prefix, which a deferred one is not."""
        for place in self.layout.tools.split():
            for path, tool in self._members(*self.field(place)):
                value = self._plain(f"{place}[0]", tool)
                if declared := as_list(as_object(value).get("functionDeclarations")):
                    key = "functionDeclarations" if "functionDeclarations" in tool else "function_declarations"
                    yield from (Block(f"{path}.{key}[{index}]", one) for index, one in enumerate(declared))
                    value = {name: member for name, member in value.items() if name != "functionDeclarations"}
                if value and not as_object(as_object(value).get("function", value)).get("defer_loading"):
                    yield Block(path, value)

    def system(self, *, with_messages: bool) -> Iterator[Block]:
        for place in self.layout.system.split():
            for path, block in self._members(*self.field(place)):
                if value := _as_text(self._plain(f"{place}[0]", block)):
                    yield Block(path, value)
        for index in range(self.start if with_messages else 0):
            yield from self.message(index)

    def history(self, first: int) -> Iterator[Block]:
        prompt = self.exchange.prompt
        if isinstance(prompt, TextPrompt):
            yield from (Block(prompt.path, line.text) for line in prompt.lines if line.text.strip())
            return
        for index in range(first, len(self.items)):
            yield from self.message(index)

    def message(self, index: int) -> Iterator[Block]:
        """Each block of its content, then its other keys. Providers merge adjacent messages of one role."""
        message, sent = self.exchange.prompt.messages[index], self.items[index]
        item = self._plain(f"{self._wire.history_key}[0]", sent)
        if not isinstance(item := _as_text(item), dict):
            yield Block(message.path, item, message.role)
            return
        key = "parts" if "parts" in item else "content"
        # Paths count the blocks that are only marks, too.
        places = [
            path for path, block in self._members(f"{message.path}.{key}", sent.get(key)) if not self._is_mark(block)
        ]
        for path, (_, block) in zip(places, self._members("", item.get(key)), strict=False):
            if value := _as_text(block):
                yield Block(path, value, message.role)
        # A Responses item's own id and status are not shown to the model.
        unseen = ("id", "status") if self._wire.name == "openai-responses" and item.keys() & {"role", "call_id"} else ()
        rest = {name: value for name, value in item.items() if name not in (key, "role", *unseen) and value != []}
        if rest and rest != {"type": "user_input"}:
            yield Block(message.path, rest, message.role)

    @staticmethod
    def _members(path: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, list):
            yield from ((f"{path}[{index}]", member) for index, member in enumerate(value))
        elif value is not None:
            yield path, value

    def _is_mark(self, block: Any) -> bool:
        return is_incidental(self._wire, "block", block)

    def _plain(self, path: str, value: Any) -> Any:
        return self._spelling.plainest(path, self._unmarked(self._spelling.with_one_case(value)), has_tools=True)

    def _unmarked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._unmarked(item) for item in value if not self._is_mark(item)]
        if not isinstance(value, dict):
            return value
        return {
            key: member if key in self._spelling.users_json else self._unmarked(member)
            for key, member in value.items()
            if key not in self._wire.incidental_keys
        }


def _as_text(block: Any) -> Any:
    match block:
        case {"text": str(text), **others} if others.pop("type", "text") in _TEXT_TYPES and not any(others.values()):
            return text
    return block
