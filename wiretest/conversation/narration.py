"""Reads the results of clients that never repeat the model's calls, and tell it in plain messages how they went."""

import re
from collections.abc import Iterable

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.noise import DISTINCTIVE_ID
from wiretest.conversation.parts import Media, Message, Part, Text, ToolResult, ToolUse


def sent_instead_of_calls(asked: Exchange, then: Exchange) -> list[Message]:
    """What `then` adds to the history of `asked`, if it carries that history on without the calls of the reply."""
    if not asked.prompt.tools or asked.wire != then.wire or then.wire == "text" or then.prompt.stateful:
        return []
    old, new = asked.prompt.messages, then.prompt.messages
    if then.steps[-1].source is asked or not 0 < len(old) <= len(new):
        return []
    added = _added_after(old[-1], new[len(old) - 1], new[len(old) :])
    if not added or any(isinstance(part, ToolUse | ToolResult) for message in added for part in message.parts):
        return []
    # Compared by text, since cache marks move from one request to the next.
    same = (_words(old[index].parts) == _words(new[index].parts) for index in range(len(old) - 1))
    return added if asked.reply.calls and all(same) else []


def _added_after(last: Message, grown: Message, later: list[Message]) -> list[Message]:
    before, after = _words(last.parts), _words(grown.parts)
    if after == before:
        return later
    if not after.startswith(f"{before}\n"):
        return []
    # Adjacent messages of one role were merged.
    media = [part for part in grown.parts if type(part) is Media][sum(type(part) is Media for part in last.parts) :]
    return [Message(grown.path, grown.role, [Text(grown.path, after[len(before) + 1 :]), *media]), *later]


def narrated_result(call: ToolUse, added: list[Message]) -> ToolResult | None:
    """A result made of the client's own messages, if the added text names the call."""
    answers = [message for message in added if message.role == "user"]
    if not (answers and _names(call, _words(part for message in added for part in message.parts))):
        return None
    content = [part for message in answers for part in message.parts]
    return ToolResult(answers[0].path, call.id, content=content, raw=_words(content))


def _words(parts: Iterable[Part]) -> str:
    return "\n".join(part.text for part in parts if isinstance(part, Text | ToolResult))


def _names(call: ToolUse, text: str) -> bool:
    if len(call.id) >= DISTINCTIVE_ID and call.id in text:
        return True
    # A name such as `search` is also a word, unless it is quoted or used as a label.
    ending = r"""["'`(:\]>]""" if call.name.isalpha() else r"(?!\w)"
    return bool(call.name and re.search(rf"(?<!\w){re.escape(call.name)}{ending}", text))
