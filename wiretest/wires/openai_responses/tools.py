"""The tools of a Responses request: those that it declares, and what items of its history change about them."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Message, Tool, unusual
from wiretest.wires.blocks import each_object
from wiretest.wires.openai_responses.items import SHAPES, is_provider_run

_Key = tuple[str, str]
"""A namespace and a name."""


class Tools:
    def __init__(self, body: dict[str, Any], messages: list[Message]) -> None:
        self.declared = [*_read_tools(body.get("tools"), "tools")]
        """Each tool that the client would run, with its namespace. A built-in tool is named for its kind."""
        self._switched: dict[_Key, bool] = {}
        for message in unusual(messages):
            item = as_object(message.raw)
            if (kind := item.get("type")) in ("additional_tools", "tool_search_output"):
                loaded = [*_read_tools(item.get("tools"), f"{message.path}.tools")]
                self.declared += loaded
                self._switched |= dict.fromkeys(_keys(loaded), True)
            elif kind == "configuration_update":
                self._update(as_object(item.get("tools")), f"{message.path}.tools")

    @property
    def switched(self) -> dict[str, bool]:
        """By name alone, as scripts call tools. A name is on while any namespace still has it."""
        states = dict.fromkeys(_keys(self.declared), True) | self._switched if self._switched else {}
        offered = {name for (_, name), is_on in states.items() if is_on}
        return {name: name in offered for _, name in self._switched}

    def _update(self, update: dict[str, Any], path: str) -> None:
        if isinstance(update.get("replace"), list):
            self._switched = dict.fromkeys([*self._switched, *_keys(self.declared)], False)
        for reference in as_list(update.get("remove")):
            self._switch(as_object(reference), is_on=False)
        for verb in ("replace", "add"):
            for at, entry in each_object(update.get(verb), f"{path}.{verb}"):
                self._switch(as_object(entry.get("reference")), is_on=True)
                defined = [*_read_tool(as_object(entry.get("definition")), f"{at}.definition")]
                keys = _keys(defined)
                self.declared = [(one, space) for one, space in self.declared if (space, one.name) not in keys]
                self.declared += defined
                self._switched |= dict.fromkeys(keys, True)

    def _switch(self, reference: dict[str, Any], *, is_on: bool) -> None:
        if reference.get("type") == "namespace":
            keys = [key for key in _keys(self.declared) if key[0] == reference.get("name")]
        else:
            keys = _keys([*_read_tool(reference, "", as_text(reference.get("namespace")))])
        self._switched |= dict.fromkeys(keys, is_on)


def _keys(tools: list[tuple[Tool, str]]) -> list[_Key]:
    return [(namespace, tool.name) for tool, namespace in tools]


def _read_tools(tools: Any, path: str, namespace: str = "") -> Iterator[tuple[Tool, str]]:
    for at, tool in each_object(tools, path):
        yield from _read_tool(tool, at, namespace)


def _read_tool(tool: dict[str, Any], path: str, namespace: str = "") -> Iterator[tuple[Tool, str]]:
    kind, name = as_text(tool.get("type")).removesuffix("_use_preview"), as_text(tool.get("name"))
    if kind == "namespace":
        yield from _read_tools(tool.get("tools"), f"{path}.tools", name)
    elif kind in ("function", "custom"):
        yield Tool(path, name, tool.get("parameters"), kind), namespace
    elif kind in SHAPES and not is_provider_run(tool):
        yield Tool(path, kind, tool.get("parameters"), kind), namespace
