"""The tools of a Messages request: those that it declares, and what its history changes about them."""

from collections.abc import Iterator, Sequence
from typing import Any

from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Message, Tool, Unknown, unusual
from wiretest.wires.blocks import each_object


def read_tools(body: dict[str, Any], messages: Sequence[Message] = ()) -> tuple[list[Tool], dict[str, bool]]:
    """The entries of `tools` with those that the history adds or replaces, and which it turns on or off."""
    tools = [_read_tool(tool, path) for path, tool in each_object(body.get("tools"), "tools")]
    switched = {}
    for path, change in _tool_changes(messages):
        match change:
            case {"type": "tool_addition", "tool": {"definition": definition}}:
                added = _read_tool(definition, f"{path}.tool.definition")
                tools = [*(tool for tool in tools if not added.name or tool.name != added.name), added]
                switched[added.name] = True
            case {"type": "tool_addition" | "tool_removal", "tool": {"type": "tool_reference", "name": str(name)}}:
                switched[name] = change["type"] == "tool_addition"
    return tools, switched


def _tool_changes(messages: Sequence[Message]) -> Iterator[tuple[str, Any]]:
    """The blocks of system messages, and the changes that a summary keeps of the messages that it replaces."""
    for message in unusual(messages):
        for part in message.parts:
            if type(part) is Unknown and message.role == "system":
                yield part.path, part.raw
            elif type(part) is Unknown:
                yield from each_object(as_object(part.raw).get("tool_changes"), f"{part.path}.tool_changes")


def _read_tool(raw: Any, path: str) -> Tool:
    tool = as_object(raw)
    kind = as_text(tool.get("type"))
    return Tool(
        path, as_text(tool.get("name")), tool.get("input_schema"), "function" if kind in ("", "custom") else kind
    )


def toolset_family(tool: Tool) -> str:
    """The family of a toolset, such as `browser`, whose tools the body does not list. Empty for MCP's."""
    family, found, _ = tool.kind.partition("_toolset")
    return family if found and family != "mcp" else ""
