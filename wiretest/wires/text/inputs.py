"""All that a program gives the model to read, as one text: prompt arguments, named files and stdin."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretest.conversation import media
from wiretest.conversation.jsontext import as_list, as_object, as_text, child_path
from wiretest.conversation.parts import Media
from wiretest.wires.text.commands import Command
from wiretest.wires.text.literals import objects_in
from wiretest.wires.text.turns import LABEL

_CHAT_ML = re.compile(r"<\|im_start\|>(\w+)|<\|im_end\|>")


class Input(NamedTuple):
    text: str
    path: str
    """Of the source that holds the conversation, which is the last."""
    media: list[Media]


def read_input(command: Command, body: dict[str, Any]) -> Input:
    sources: list[tuple[str, str]] = []
    found: list[Media] = []
    for name, content in as_object(body.get("files")).items():
        path = child_path("files", name)
        if encoded := as_text(as_object(content).get("base64")):
            media_type = media.sniff(media.decode_base64(encoded[:8192]) or b"") or ""
            found.append(Media(path, media.kind_of(media_type), media_type, encoded, raw=content))
        else:
            sources.append((path, as_text(content)))
    sources += [(f"argv[{one.position}]", one.value) for one in command.prompt_arguments]
    sources = [source for source in [*sources, ("stdin", as_text(body.get("stdin")))] if source[1].strip()]
    text = "\n\n".join(_as_written(text) for _, text in sources)
    text = _CHAT_ML.sub(lambda token: f"\n\n{token[1]}:" if token[1] else "", text)
    text = _unfold(text, found if command.has_json_input else None)
    return Input(text, sources[-1][0] if sources else "stdin", found)


def _as_written(text: str) -> str:
    """Undo what an editor or a text-mode pipe did to every line. A result's own line ends stay."""
    if "\n" not in text:
        text = text.replace("\r", "\n")
    elif text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
    return text.removeprefix("\ufeff")


def _unfold(text: str, found: list[Media] | None) -> str:
    """Write out messages that were sent as JSON, so that each is on lines of its own and nothing is escaped.

    `found` takes the media blocks, if the program reads them. To any other they are text.
    """
    if 'role"' not in text and "role'" not in text:
        return text
    pieces, taken = [], 0
    for start, end, value in objects_in(text):
        is_chat = _is_message(value.get("message", value)) or any(map(_is_message, as_list(value.get("messages"))))
        if is_chat and not LABEL.search(text[max(taken, start - 300) : start].rstrip().rpartition("\n")[2]):
            others = {key: member for key, member in value.items() if key != "messages"}
            messages = as_list(value.get("messages")) or [value.get("message", value)]
            lines = [json.dumps(others)] if "messages" in value else []
            lines += [line for message in messages for line in _lines_of(as_object(message), found)]
            pieces += [text[taken:start].rstrip("[, \n").removeprefix("]"), "\n\n", "\n".join(lines), "\n"]
            taken = end
    return "".join(pieces) + (text[taken:].lstrip("] \n") if pieces else text)


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("role"), str) and bool({"content", "tool_calls"} & {*value})


def _lines_of(message: dict[str, Any], found: list[Media] | None) -> Iterator[str]:
    role = as_text(message.get("role"))
    if role in ("tool", "function"):
        yield _result(message, found)
        return
    yield f"{role.upper()}:"
    yield _content(message.get("content"), found)
    if calls := {key: message[key] for key in ("tool_calls", "function_call") if message.get(key)}:
        yield json.dumps(calls, ensure_ascii=False)


def _result(fields: dict[str, Any], found: list[Media] | None) -> str:
    label = "".join(f' {key}="{fields[key]}"' for key in ("name", "tool_call_id", "tool_use_id") if fields.get(key))
    return f"<tool_result{label}>{_content(fields.get('content'), found)}</tool_result>"


def _content(content: Any, found: list[Media] | None) -> str:
    if isinstance(content, list):
        return "\n".join(_content(block, found) for block in content)
    if isinstance(content, str) or content is None:
        return content or ""
    block = as_object(content)
    kind, source = block.get("type"), as_object(block.get("source"))
    if kind == "text":
        return as_text(block.get("text"))
    if kind == "tool_result":
        return _result(block, found)
    if found is not None and kind in ("image", "document") and source.get("type") == "base64":
        found.append(Media("stdin", kind, as_text(source.get("media_type")), as_text(source.get("data")), raw=block))
        return ""
    return json.dumps(content, ensure_ascii=False)
