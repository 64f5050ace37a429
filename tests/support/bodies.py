"""Shorthand for tests that hand a wire its JSON directly."""

from hypothesis import strategies as st

from tests.support.server import Server
from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response
from wiretest.wires import WIRES
from wiretest.wires.reader import Reader


def read(url, body, reader=None, reply=None):
    """The exchange for a POST of `body`, answered with `reply`."""
    request = Request("POST", url, body=jsontext.dump(body))
    return (reader or Reader()).add(request, None if reply is None else _response(reply))


def reply_to(wire, body):
    return wire.read_reply(_response(body))


def _response(body):
    return Response(200, body=body if isinstance(body, bytes) else jsontext.dump(body))


def answered(server):
    """The tool results in the last request that the server received."""
    return Reader().add(server.received[-1]).tool_results


def failing(status):
    """A server that gives every request its wire's scripted error."""

    def respond(request):
        exchange = Reader().add(request)
        return WIRES[exchange.wire].write_error(exchange, status, "Scripted.")

    return Server(respond)


def any_json(vocabulary):
    """JSON made of a wire's own words, which gets further into its reader than arbitrary text would."""
    words = st.sampled_from(["", *vocabulary.split()])
    return st.recursive(
        st.none() | st.booleans() | st.integers(0, 2) | words,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
        max_leaves=10,
    )
