"""Writes a draft on any wire: whole, cut short, or put off until it is fetched."""

import json
from copy import copy
from dataclasses import replace
from urllib.parse import parse_qsl

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.conversation.parts import Call
from wiretest.wires import WIRES
from wiretest.wires.base import json_response
from wiretest.wires.blocks import arguments_text, arguments_value
from wiretest.wires.delivery import paced, with_framing_quirks
from wiretest.wires.drafts import SCRIPTED_ERROR, CutBy, Draft

# With these a call has no deltas to stop amid.
_NEVER_CUT = {"done-only", "call-in-start"}


def write_draft(exchange: Exchange, draft: Draft, cut: CutBy | None = None, delay: float = 0) -> Response:
    wire, prompt = WIRES[exchange.wire or ""], exchange.prompt
    if draft.quirks:
        draft = replace(draft, parts=[_spelt(part, draft.quirks) for part in draft.parts])
    response = _write_cut(exchange, draft, cut) if cut else wire.write_reply(exchange, draft)
    if prompt.raw.get("background") is True and wire.unfinished and not prompt.stream and cut in (None, "max_tokens"):
        response = json_response(jsontext.parse(response.body) | wire.unfinished)
    if draft.quirks:
        response = with_framing_quirks(response, draft.quirks)
    return paced(response, delay, splits_bytes="split-bytes" in draft.quirks)


def write_again(first: Exchange, draft: Draft, request: Request) -> Response:
    """A scripted reply once more, in the form that the request which fetches it asks for."""
    query, again = dict(parse_qsl(request.query)), copy(first)
    again.prompt = replace(first.prompt, stream=query.get("stream", "").lower() == "true")
    response = WIRES[first.wire or ""].write_reply(again, draft)
    if not (again.prompt.stream and (seen := query.get("starting_after", "")).isdecimal()):
        return response
    # Scripted events are numbered from 0.
    return Response(response.status, response.headers, b"\n\n".join(response.body.split(b"\n\n")[int(seen) + 1 :]))


def carries_text(exchange: Exchange) -> bool:
    """Whether the reply to this request has its arguments as text."""
    when = WIRES[exchange.wire or ""].arguments_as_text
    return when == "always" or (when == "streamed" and exchange.prompt.stream)


def up_to_cut(draft: Draft) -> Draft:
    """The draft as far as the part in which a cut falls: its last call, or else its last text."""
    end = max((place for place, part in enumerate(draft.parts, 1) if isinstance(part, Call)), default=len(draft.parts))
    return replace(draft, parts=draft.parts[:end], quirks=draft.quirks - _NEVER_CUT)


def out_of_tokens(exchange: Exchange, draft: Draft) -> Draft:
    """The draft with half of its last part. A server that sends a call as an object leaves an unfinished one out."""
    *whole, last = draft.parts
    if isinstance(last, str):
        whole.append(last[: len(last) // 2])
    elif WIRES[exchange.wire or ""].arguments_as_text != "never":
        text = arguments_text(last) or "{}"
        whole.append(Call(last.name, text[: len(text) // 2]))
    return replace(draft, parts=whole, stop="max_tokens")


def _write_cut(exchange: Exchange, draft: Draft, cut: CutBy) -> Response:
    wire, last = WIRES[exchange.wire or ""], draft.parts[-1]
    if cut == "max_tokens":
        return wire.write_reply(exchange, out_of_tokens(exchange, draft))
    if not exchange.prompt.stream and cut == "error":
        return wire.write_error(exchange, 500, SCRIPTED_ERROR)
    if exchange.prompt.stream and (isinstance(last, str) or carries_text(exchange) or cut == "error"):
        response = wire.write_reply(exchange, replace(out_of_tokens(exchange, draft), breaks_off=cut))
    else:
        # The part is within one event or one body, so the bytes end amid it.
        response = wire.write_reply(exchange, draft)
        response.body = response.body[: _middle_of(last, response.body, as_text=carries_text(exchange))]
    return replace(response, ending="cut") if cut == "connection" else response


def _middle_of(part: str | Call, body: bytes, *, as_text: bool) -> int:
    written = jsontext.dump(part if isinstance(part, str) else (arguments_text if as_text else arguments_value)(part))
    start = body.rfind(written)
    return len(body) // 2 if start < 0 else start + len(written) // 2


def _spelt(part: str | Call, quirks: frozenset[str]) -> str | Call:
    if isinstance(part, str) or isinstance(part.arguments, str):
        return part
    if "empty-arguments" in quirks and not part.arguments:
        return Call(part.name, "")
    if "split-bytes" in quirks:
        return Call(part.name, json.dumps(part.arguments or {}, ensure_ascii=False, separators=(",", ":")))
    return part
