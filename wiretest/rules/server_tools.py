"""Tools that Anthropic runs itself. The client only repeats their blocks, and has to keep them in pairs."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any

from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Media, Message, Part, Text, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import is_scrubbed
from wiretest.rules.rule import UNDECIDED, Fault, Place, Scope, rule

_SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "checkout"}}
_FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}


def _parts_of(messages: Iterable[Message]) -> Iterator[tuple[Message, Part]]:
    return ((message, part) for message in messages for part in message.parts)


def _answers(result: dict[str, Any], call: dict[str, Any]) -> bool:
    """Whether the ids agree, or may have before a recorder replaced one of them."""
    ids = as_text(result.get("tool_use_id")), as_text(call.get("id"))
    return all(ids) and (ids[0] == ids[1] or is_scrubbed(ids[0]) != is_scrubbed(ids[1]))


def _is_interrupted(call: Unknown, at: Place) -> bool:
    """Whether the user's content comes before the call's result. The client's own results may."""
    messages = (message for step in at.exchange.steps[at.position :] for message in step.said + step.answer)
    for message, part in dropwhile(lambda found: found[1] is not call, _parts_of(messages)):
        if type(part) is Unknown and _answers(as_object(part.raw), call.raw):
            return False
        if message.role == "user" and type(part) in (Text, Media):
            return True
    at.noted.add(UNDECIDED)
    return False


def _has_call(result: Unknown, at: Place) -> bool:
    messages = (message for step in reversed(at.exchange.steps[: at.position + 1]) for message in step.said)
    blocks = (as_object(part.raw) for _, part in _parts_of(messages) if type(part) is Unknown)
    return at.exchange.prompt.stateful or any(_answers(result.raw, block) for block in blocks)


@rule(
    "server-tool-unpaired",
    Unknown,
    help="repeat a provider-run call together with its result, and while one is open send nothing but results",
    scopes=[
        Scope(
            on.CLAUDE,
            "B",
            "anthropics/claude-code#80439, #64383; Anthropic's guide to stop reasons",
            "must have a corresponding `server_tool_use` block before it",
        )
    ],
    bad=ex.anthropic(said=[_FOUND, ex.tool_use()]),
    good=ex.anthropic(said=[_SEARCH, _FOUND, ex.tool_use()]),
)
def server_tool_unpaired(part: Unknown, at: Place) -> Iterator[Fault]:
    """The history keeps only one half of a call that Anthropic ran, such as a web search.

    Adapters filter out block types that they do not know. A call may stay open at the end of a paused turn, or
    beside a call of the client's. Text or a moved image after the results then ends the turn too early. Such
    blocks from another provider have ids that Anthropic refuses.
    """
    block = as_object(part.raw)
    kind = as_text(block.get("type"))
    if at.message.role != "assistant":
        return
    if kind == "server_tool_use" and not as_text(block.get("id")).startswith("srvtoolu_"):
        yield Fault(
            part.path,
            "the call was not run by Anthropic, to judge by its id",
            part.raw,
            unsure=is_scrubbed(as_text(block.get("id"))),
        )
    elif kind in ("server_tool_use", "mcp_tool_use") and _is_interrupted(part, at):
        yield Fault(part.path, "the user's content follows a provider-run call that has no result", part.raw)
    elif kind.endswith("_tool_result") and not _has_call(part, at):
        yield Fault(part.path, f"the {at.shown(kind)} block has no call before it")
