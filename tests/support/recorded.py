"""What a real SDK sent and received, as the triples that the writers in `layouts` take."""

from functools import cache

from tests.support.server import stand_in
from wiretest import Call


def record(agent, **options):
    """The root URL of a server that has since stopped, and the calls that the real SDK made to it."""
    with stand_in(Call("screenshot", {"page": "checkout"})) as server:
        respond, calls = server.respond, []

        def remember(request):
            response = respond(request)
            calls.append((request.url, request.body, response.body))
            return response

        server.respond = remember
        agent.run(url=server.url, **options)
    return server.url, calls


@cache
def calls_of(agent, **options):
    return tuple(record(agent, **options)[1])
