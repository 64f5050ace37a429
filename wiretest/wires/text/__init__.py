"""The `text` wire: a model behind a command, whose tools, calls and results are all words in a prompt."""

import re
from collections.abc import Sequence
from typing import Any

import xxhash

from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Message, Text
from wiretest.wires.base import Wire
from wiretest.wires.drafts import Draft
from wiretest.wires.text.calls import STYLES, read_reply_text, style_asked_for
from wiretest.wires.text.commands import SCHEME, STYLE_HEADER, Command, CommandOutput
from wiretest.wires.text.history import TextPrompt, read_history, read_resumed
from wiretest.wires.text.inputs import read_input
from wiretest.wires.text.line_changes import mask_ids, split_lines
from wiretest.wires.text.outputs import read_output, write_output, write_side_output
from wiretest.wires.text.tools import read_tools

_QUOTED_STATUS = re.compile(rb"(?i)(?:error|status)\W{1,4}([45]\d\d)\b")


class TextWire(Wire):
    name = "text"
    history_key = "stdin"

    def recognises(self, request: Request) -> bool:
        return request.url.startswith(SCHEME) and Command.of(request).asks_a_model

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        command, body = Command.of(request), as_object(request.json)
        given = read_input(command, body)
        # Two programs are two models, even if neither names one.
        model = f"{command.program} {command.value('--model', '-m')}".strip()
        prompt = TextPrompt(model, [], raw=body, path=given.path, lines=split_lines(given.text))
        if command.resumes is None:
            read_history(prompt, given.media, earlier)
        else:
            source = _resumed(command, earlier)
            prompt.stateful = prompt.tools_hidden = True
            prompt.continues = source.reply.id if source else command.resumes
            read_resumed(prompt, given.media, source)
        before = prompt.follows and prompt.follows.prompt
        is_unchanged = isinstance(before, TextPrompt) and before.frame.split() == prompt.frame.split()
        prompt.tools = before.tools if before and is_unchanged else read_tools(prompt.frame, prompt.path)
        return prompt

    def read_message(self, item: Any, path: str) -> Message:
        return Message(path, "user", [Text(path, as_text(item))], item)

    def read_reply(self, response: Response) -> Reply:
        text, conversation = read_output(CommandOutput.of(response))
        return Reply(conversation or xxhash.xxh3_64_hexdigest(response.body), read_reply_text(text, "stdout"))

    def read_status(self, response: Response) -> int:
        """The status that the output quotes. A command that fails without one counts as having refused its input."""
        if response.status < 400:
            return response.status
        quoted = _QUOTED_STATUS.search(response.body)
        return int(quoted[1]) if quoted else 400

    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        style = exchange.request.headers.get(STYLE_HEADER) or _style_of(exchange)
        text = f"{draft.text}\n{STYLES[style](draft.calls)}".lstrip() if draft.calls else draft.text
        output = write_output(Command.of(exchange.request), text, draft.number)
        return output.response(400 if output.exit_code else 200)

    def write_error(self, exchange: Exchange, status: int, message: str) -> Response:
        text = f"API Error: {status} {message}"
        return write_output(Command.of(exchange.request), text, exchange.index, failed=True).response(status)

    def answer_side_request(self, request: Request) -> Response | None:
        output = write_side_output(Command.of(request)) if request.url.startswith(SCHEME) else None
        return output.response() if output else None

    def mask_ids(self, text: str) -> str:
        return mask_ids(text)


def _resumed(command: Command, earlier: Sequence[Exchange]) -> Exchange | None:
    for exchange in reversed(earlier):
        if exchange.request.host == command.program and exchange.response.status == 200:
            started = Command.of(exchange.request)
            if command.resumes in ("", exchange.reply.id, started.resumes, started.value("--session-id")):
                return exchange
    return None


def _style_of(exchange: Exchange | None) -> str:
    """The style of calls that the conversation asks for. A resumed one was told only at its start."""
    while exchange and isinstance(prompt := exchange.prompt, TextPrompt):
        if style := style_asked_for(prompt.frame):
            return style
        exchange = prompt.follows
    return "json"
