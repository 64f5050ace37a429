"""Reading and writing the values that several wires spell alike: content lists, arguments and media URLs."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from wiretest.conversation import jsontext, media
from wiretest.conversation.http import Request
from wiretest.conversation.parts import Call, Media, Part, Role, Text, Tool, Unknown

BlockReader = Callable[[dict[str, Any], str], Part | None]
"""Reads a block at a path. `None` stands for a block that is malformed or not in the wire's shape."""

SCRIPTED_REASONING = "Scripted reasoning."

MODELS_PATH = re.compile(r"/v1/models(?:/(?P<model>[^/]+))?$")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://")


def read_content(content: Any, path: str, read_block: BlockReader) -> list[Part]:
    """Read content that is a string, a list of blocks, or absent."""
    if isinstance(content, str):
        return [Text(path, content)]
    if not isinstance(content, list):
        return [] if content is None else [Unknown(path, content)]
    parts = []
    for index, block in enumerate(content):
        at = f"{path}[{index}]"
        parts.append((isinstance(block, dict) and read_block(block, at)) or Unknown(at, block))
    return parts


def each_object(items: Any, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The path of each member of a list, and the member, which is empty if it is no object."""
    for index, item in enumerate(jsontext.as_list(items)):
        yield f"{path}[{index}]", jsontext.as_object(item)


def read_function(declared: dict[str, Any], path: str) -> Tool:
    return Tool(path, jsontext.as_text(declared.get("name")), declared.get("parameters"))


def id_after(collection: str, request: Request) -> str:
    """The id in a `GET …/collection/ID`, or nothing."""
    head, _, last = request.path.rpartition("/")
    return last if request.method == "GET" and head.endswith(f"/{collection}") else ""


def read_role(item: dict[str, Any]) -> Role:
    """The role of a message on a wire whose results are blocks in the user's message."""
    role: Role = item["role"] if item.get("role") in ("assistant", "system") else "user"
    return role


def read_text(text: Any, path: str) -> Text | None:
    return Text(path, text) if isinstance(text, str) else None


def is_text_document(part: Part) -> bool:
    """Whether the text is a whole file in a document block, as Anthropic and Converse take one."""
    return type(part) is Text and part.path.endswith((".source.data", ".document.source"))


def read_media_url(url: Any, kind: str, block: dict[str, Any], path: str) -> Media | None:
    """Media in a data URL or at an address. Bare base64 is neither."""
    if not isinstance(url, str):
        return None
    if inline := media.split_data_url(url):
        return Media(path, kind, inline[0], encoded=inline[1], raw=block)
    return Media(path, kind, reference=url, raw=block) if _URL.match(url) else None


def read_media_id(file_id: Any, kind: str, block: dict[str, Any], path: str) -> Media | None:
    return Media(path, kind, reference=file_id, raw=block) if file_id and isinstance(file_id, str) else None


def decode_arguments(arguments: Any) -> Any:
    """Decode JSON text once. Hosts send no text at all for a tool without parameters."""
    if not isinstance(arguments, str):
        return arguments
    if not arguments:
        return {}
    value = jsontext.parse(arguments)
    return arguments if value is None and arguments.strip() != "null" else value


def arguments_text(call: Call) -> str:
    """A call's arguments as text. A script's own goes out as it is, so it can be free-form or broken JSON."""
    if isinstance(call.arguments, str):
        return call.arguments
    return json.dumps(dict(call.arguments or {}), separators=(",", ":"))


def arguments_value(call: Call) -> Any:
    """A call's arguments for a wire that sends them as an object."""
    return decode_arguments(arguments_text(call))


def arguments_so_far(call: Call) -> Any:
    """The same for a call that may be cut short, of which a server keeps the members that it has whole."""
    if not isinstance(value := arguments_value(call), str):
        return value
    from pydantic_core import from_json

    try:
        return from_json(arguments_text(call), allow_partial=True)
    except ValueError:
        return {}


def arguments_streamed(call: Call) -> str:
    """A call's arguments for a wire that has them as an object, and streams them as text."""
    return call.arguments if isinstance(call.arguments, str) else json.dumps(dict(call.arguments or {}))


def schema_in(text_format: Any) -> Any:
    """The schema in a request's `response_format` or its like, as `Wire.answer_schema` gives it."""
    match text_format:
        case {"json_schema": {"schema": schema}} | {"json_schema": schema} | {"schema": schema} if schema is not None:
            return schema
        case {"type": "json_object" | "json_schema"} | {"mime_type": "application/json"}:
            return {}
    return None
