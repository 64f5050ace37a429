"""Servers that do one known thing with a file in each place. They are no provider's, and only count and answer."""

from wiretest.conversation.http import Response
from wiretest.conversation.parts import Data, Media, Text, ToolResult
from wiretest.probe.samples import showing
from wiretest.probe.sight import Sight, _number
from wiretest.wires import WIRES
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader

PLACES = ("in-result", "in-failed-result", "after-results")


def parts_by_place(exchange):
    for part in (part for message in exchange.prompt.messages for part in message.parts):
        if isinstance(part, ToolResult):
            place = "in-failed-result" if part.is_error else "in-result"
            yield from ((place, inner) for inner in part.content)
        else:
            yield "after-results", part


def model(in_result="sees", after="sees", *, failed=None, reads=(), counts="all", refuses=lambda exchange: False):
    """It `sees`, `ignores`, `refuses` or `spells` a file, reads numbers in some places, and counts `all` or `text`."""
    ways = dict(zip(PLACES, (in_result, failed or in_result, after), strict=True))

    def respond(request):
        exchange, tokens, text = Reader().add(request), 20, "I cannot tell."
        wire = WIRES[exchange.wire]
        if refuses(exchange):
            return wire.write_error(exchange, 400, "That will not do.")
        for place, part in parts_by_place(exchange):
            if isinstance(part, Media):
                if ways[place] == "refuses":
                    return wire.write_error(exchange, 400, "No files here.")
                tokens += {"sees": 85 * (counts == "all"), "ignores": 4, "spells": len(part.encoded) // 2}[ways[place]]
                number = _number(Sight(part.kind, place))
                if ways[place] == "sees" and place in reads and part.encoded == showing(part.kind, number).base64:
                    text = f"It shows {number[0]},{number[1:]}."
            elif isinstance(part, Text | Data):
                tokens += len(part.text) // 4
        return wire.write_reply(exchange, Draft(1, [text], input_tokens=tokens if counts else 7))

    return respond


def failing_after(count, response, respond=None):
    respond, asked = respond or model(), []

    def fail_later(request):
        asked.append(request)
        return respond(request) if len(asked) <= count else response(request) if callable(response) else response

    return fail_later


def error(status, message="No."):
    return Response(status, {"content-type": "application/json"}, b'{"error": {"message": "%s"}}' % message.encode())
