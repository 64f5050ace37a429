"""What only Mistral has on this wire. Elsewhere a resource chunk is MCP's block, left unconverted."""

import re
from collections.abc import Iterator

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.parts import Data, Part, ToolResult, Unknown
from wiretest.wires.blocks import BlockReader

_MODEL = re.compile(r"labs-|(?:ft:)?(?:open-)?[a-z]+[sx]tral\b")


def is_for_mistral(exchange: Exchange) -> bool:
    if exchange.provider:
        return exchange.provider == "mistral"
    return bool(_MODEL.match(exchange.prompt.model)) or is_from_mistrals_sdk(exchange)


def is_from_mistrals_sdk(exchange: Exchange) -> bool:
    return "mistral-client" in exchange.request.headers.get("user-agent", "")


def with_resources_read(parts: list[Part], read_block: BlockReader) -> Iterator[Part]:
    for part in parts:
        match part:
            case ToolResult():
                part.content = [*with_resources_read(part.content, read_block)]
                yield part
            case Unknown(raw={"type": "resource", "uri": str(uri), "content": dict(chunk)}):
                inner = read_block(chunk, f"{part.path}.content")
                yield from (Data(f"{part.path}.uri", uri), inner) if inner else (part,)
            # MCP's link has a name too.
            case Unknown(raw={"type": "resource_link", "uri": str(uri), **others}) if others.keys() <= {"metadata"}:
                yield Data(f"{part.path}.uri", uri)
                if others.get("metadata"):
                    yield Data(f"{part.path}.metadata", others["metadata"])
            case _:
                yield part
