"""What a request does to the prefix that the provider has cached."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import declaration_of
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_MARK = {"cache_control": {"type": "ephemeral"}}
_MOST_MARKS = 4
_TOO_MANY = "A maximum of 4 blocks with cache_control"
_TOOLS = [ex.chat_tool(), ex.chat_tool("click")]


def _most_marks(exchange: Exchange) -> int:
    """An upper bound from the bytes, which spares most requests a walk over their whole history."""
    return sum(piece.count(b'"cache_control"') + piece.count(b'"cachePoint"') for piece in exchange.request.outline)


def _count_marks(block: Any) -> int:
    if type(block) is not dict:
        return 0
    own = bool(block.get("cache_control") or block.get("cachePoint"))
    return own + sum(map(_count_marks, as_list(block.get("content"))))


@rule(
    "too-many-cache-marks",
    Prompt,
    help="move the mark to the newest result, and take it off the older ones",
    scopes=[
        Scope(on.CLAUDE, "B", f"{on.QUOTED}; VicBilibily/GCMP#370", _TOO_MANY, repairable=True),
        Scope(on.CONVERSE_CLAUDE, "B", "pydantic/pydantic-ai, docs/models/bedrock.md; Anthropic's own limit"),
        Scope(Where("openai-chat", models="claude"), "C", "inferred from Anthropic's own API"),
    ],
    bad=ex.anthropic(ex.tool_result(), *[{**ex.text("Go on."), **_MARK}] * 5),
    good=ex.anthropic(ex.tool_result(**_MARK)),
)
def too_many_cache_marks(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A request to Claude has more than four cache marks.

    A loop that marks each new result and never unmarks one fails on its fifth round. Marks in the tools and the
    system prompt count, and so does the request's own `cache_control`. That one only warns if the last block, where
    it would go, is marked already.
    """
    if _most_marks(at.exchange) <= _MOST_MARKS:
        return
    body = prompt.raw
    messages = as_list(body.get("messages"))
    tools = as_list(as_object(body.get("toolConfig", body)).get("tools"))
    count = sum(map(_count_marks, [*tools, *as_list(body.get("system")), *messages]))
    if count > _MOST_MARKS:
        key = "cachePoint" if at.target.wire == "bedrock-converse" else "cache_control"
        yield Fault("messages", f"more than {_MOST_MARKS} blocks have `{key}`")
    elif count == _MOST_MARKS and body.get("cache_control"):
        last = [block for message in messages[-1:] for block in as_list(as_object(message).get("content"))[-1:]]
        message = f"the request's own `cache_control` comes on top of {_MOST_MARKS} marked blocks"
        yield Fault("cache_control", message, unsure=any(map(_count_marks, last)))


def _cached_tools(prompt: Prompt) -> list[str]:
    """The tools at the head of the prefix. Those that are deferred or added on the way are not."""
    ahead = (tool for tool in prompt.tools if tool.path.startswith(("tool", "functions")))
    return [tool.name for tool in ahead if not declaration_of(tool, prompt).get("defer_loading")]


@rule(
    "tools-reordered",
    Prompt,
    help="sort the tools, or keep them in a list",
    scopes=[
        Scope(Where("anthropic bedrock-converse"), "C", "redpanda-data/ai-sdk-go#157", effect="lost", terms="marked"),
        Scope(Where("openai-chat openai-responses gemini"), "C", "whoz-oss/coday#1322", effect="lost"),
    ],
    bad=ex.chat(tools=_TOOLS[::-1]).after(ex.chat_reply(), tools=_TOOLS),
    good=ex.chat(tools=_TOOLS).after(ex.chat_reply(), tools=_TOOLS),
)
def tools_reordered(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A conversation goes on with the same tools in another order, so its whole cached prefix is lost.

    The order comes from a set, a map, or servers that start at the same time. On Anthropic and Converse, a request
    without cache marks has nothing to lose.
    """
    now = at.exchange
    before = at.previous if at.previous and at.previous.conversation == now.conversation else now.steps[-1].source
    if before is None or (before.wire, before.prompt.model) != (now.wire, prompt.model):
        return
    if [tool.name for tool in before.prompt.tools] == [tool.name for tool in prompt.tools]:
        return
    old, new = _cached_tools(before.prompt), _cached_tools(prompt)
    if old != new and sorted(old) == sorted(new) and (at.scope.terms != "marked" or _most_marks(now)):
        yield Fault("toolConfig" if "toolConfig" in prompt.raw else "tools", "the tools have changed their order")
