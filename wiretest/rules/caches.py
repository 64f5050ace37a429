"""What a request does to the prefix that the provider has cached."""

import re
from collections.abc import Iterator
from itertools import pairwise

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.jsontext import as_object, is_within
from wiretest.conversation.parts import Reasoning
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.cache_marks import Marks, joined_marks, marks_before_history, marks_in
from wiretest.rules.native import claude_fields, contents_of
from wiretest.rules.prefix_changes import SECTIONS, Change, Kind
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_MARK: ex.Json = {"cache_control": {"type": "ephemeral"}}
_HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
_RISING = ("5m", "1h")
_MOST_MARKS = 4
_LOOK_BACK = 20
_TOO_MANY = "A maximum of 4 blocks with cache_control"
_TOOLS = [ex.chat_tool(), ex.chat_tool("click")]
_CALLED = {"content": [ex.tool_use()]}
_RESPONSE = {"output": [ex.function_call()]}
_INDEX = re.compile(r"\[(\d+)\]")

_CLAUDE_WIRES = "anthropic bedrock-converse"
_BY_MARKS = Where(_CLAUDE_WIRES)
_UNASKED = Where("openai-chat openai-responses gemini gemini-interactions cohere ollama")
_BINDS = r"claude-(fable-5[-.][2-9]|mythos-5[-.][1-9]|(fable|mythos)-(5[-.]\d\d|[6-9]|\d\d))(?!\d)"
_MAY_BIND = r"claude-(fable-5[-.]1|[a-z]+-(5[-.]([5-9]|\d\d)|[6-9]|\d\d))(?!\d)"

_GUIDE = "anthropics/skills, prompt-caching.md"
_UNSTABLE = "Lakr233/FlowDown#273; goruck/home-generative-agent#617"
_BINDING = f"{on.ANTHROPIC_SDK}; the models are from one account of Anthropic's docs"


@rule(
    "too-many-cache-marks",
    Prompt,
    help="move the mark to the newest result, and take it off the older ones",
    scopes=[
        Scope(on.CLAUDE, "B", f"{on.QUOTED}; VicBilibily/GCMP#370", _TOO_MANY, repairable=True),
        Scope(on.CONVERSE_CLAUDE, "B", "pydantic/pydantic-ai, docs/models/bedrock.md; Anthropic's own limit"),
        Scope(Where("openai-chat", models="claude"), "C", on.AS_ANTHROPIC),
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
    marks = _marks(at)
    if len(marks.placed) > _MOST_MARKS:
        key = "cachePoint" if at.target.wire == "bedrock-converse" else "cache_control"
        yield Fault("messages", f"more than {_MOST_MARKS} blocks have `{key}`")
    elif len(marks.all) > _MOST_MARKS:
        message = f"the request's own `cache_control` comes on top of {_MOST_MARKS} marked blocks"
        yield Fault("cache_control", message, unsure=bool(marks.on_last_block))


@rule(
    "cache-lifetime-conflict",
    Prompt,
    help="put one-hour marks before five-minute ones, and give the last block the `ttl` of the request's own mark",
    scopes=[
        Scope(on.CLAUDE, "A", f"{_GUIDE}; archestra-ai/archestra#5432", repairable=True),
        Scope(on.CONVERSE, "B", "strands-agents/harness-sdk#3571; Anthropic's own limit"),
        Scope(Where("openai-chat", models="claude"), "C", on.AS_ANTHROPIC),
    ],
    bad=ex.anthropic(ex.tool_result(**_HOUR), system=[{**ex.text("Be brief."), **_MARK}]),
    good=ex.anthropic(ex.tool_result(**_MARK), system=[{**ex.text("Be brief."), **_HOUR}]),
)
def cache_lifetime_conflict(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A one-hour cache mark follows a five-minute one, or the last block's mark disagrees with the request's own.

    The order is tools, system prompt, messages, and then the request's own `cache_control`. A mark with no `ttl`
    lasts five minutes.
    """
    marks = _marks(at)
    last, own = marks.on_last_block, marks.automatic
    if last and own and last.lifetime != own.lifetime:
        yield Fault(own.path, "the last block's mark has another `ttl` than the request's own `cache_control`")
    elif short := next((one for one, then in pairwise(marks.all) if (one.lifetime, then.lifetime) == _RISING), None):
        yield Fault(short.path, "this five-minute cache mark comes before a one-hour mark")


@rule(
    "cache-mark-too-far",
    Prompt,
    help="keep a mark where the last request had one, as well as marking the newest block",
    scopes=[Scope(where, "A", _GUIDE, effect="lost", unsettled=True) for where in (on.CLAUDE, on.CONVERSE_CLAUDE)],
    bad=ex.anthropic(ex.tool_result(), *[ex.text("Go on.")] * _LOOK_BACK, **_MARK).after(_CALLED),
    good=ex.anthropic(**_MARK).after(_CALLED),
)
def cache_mark_too_far(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A cache mark has moved on by more than 20 blocks, which is as far back as Claude looks for a cached prefix.

    Many parallel calls and their results do that in one turn. The request succeeds, and pays for its history again.
    """
    if not at.sequel or at.sequel.before.wire != at.exchange.wire:
        return
    added = prompt.messages[max(len(at.sequel.before.prompt.messages) - 1, 0) :]
    if sum(len(message.parts) for message in added) <= _LOOK_BACK or at.sequel.changes:
        return
    written = max((mark.position for mark in _marks(at, at.sequel.before).all), default=0)
    nearest = next((mark for mark in _marks(at).all if mark.position >= written), None)
    if written and nearest and nearest.position - written > _LOOK_BACK:
        yield Fault(nearest.path, f"the mark is more than {_LOOK_BACK} blocks after the last request's")


def _marks(at: Place, of: Exchange | None = None) -> Marks:
    return joined_marks(of or at.exchange, at.index(marks_before_history, of), at.history(marks_in, of))


def _needless_changes(at: Place, *kinds: Kind) -> Iterator[Fault]:
    for change in at.sequel.changes if at.sequel else ():
        # What happens to a result has a rule of its own.
        if change.kind not in kinds or any(is_within(change.path, one.path) for one in at.exchange.tool_results):
            continue
        if at.scope.terms != "marked" or _is_cached(change, at):
            yield _fault(change, at, change.message)


def _is_cached(change: Change, at: Place) -> bool:
    """Whether a mark covers the change. A clock after the last mark is a sound way to have one."""
    marks = _marks(at)
    return bool(marks.automatic) or any(_comes_after(mark.path, change) for mark in marks.placed)


def _comes_after(path: str, change: Change) -> bool:
    """Whether the block at this path is the changed one or a later one."""
    section = next(index for index, name in enumerate(SECTIONS) if path.startswith(name[:4]))
    here, changed = ([*map(int, _INDEX.findall(one))][:2] for one in (path, change.path))
    return (section, here) >= (SECTIONS.index(change.section), changed[: len(here)])


def _fault(change: Change, at: Place, message: str) -> Fault:
    was, now = change.spots(at.exchange)
    return Fault(change.path, message, now or None, was=was)


@rule(
    "tools-reordered",
    (Prompt, "edited"),
    help="sort the tools, or keep them in a list",
    scopes=[
        Scope(_BY_MARKS, "C", "redpanda-data/ai-sdk-go#157", effect="lost", terms="marked"),
        Scope(_UNASKED, "C", "whoz-oss/coday#1322", effect="lost"),
    ],
    bad=ex.chat(tools=_TOOLS[::-1]).after(ex.chat_reply(), tools=_TOOLS),
    good=ex.chat(tools=_TOOLS).after(ex.chat_reply(), tools=_TOOLS),
)
def tools_reordered(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A conversation goes on with the same tools in another order, so its whole cached prefix is lost.

    The order comes from a set, a map, or servers that start at the same time. On Anthropic and Converse, a request
    without cache marks has nothing to lose.
    """
    return _needless_changes(at, "order")


@rule(
    "cache-prefix-unstable",
    (Prompt, "edited"),
    help="send tools, the system prompt and earlier messages again exactly as they were",
    scopes=[
        Scope(_BY_MARKS, "C", _UNSTABLE, effect="lost", terms="marked"),
        Scope(_UNASKED, "C", _UNSTABLE, effect="lost"),
    ],
    bad=ex.responses(instructions="It is 09:15:02.").after(_RESPONSE, instructions="It is 09:15:00."),
    good=ex.responses(instructions="It is 09:15:00.").after(_RESPONSE),
)
def cache_prefix_unstable(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """What was sent before comes again with another time, random id or key order, so the cache is lost from there.

    Key order counts in schemas and in calls' inputs, and so does the order of a schema's `required` and `enum`.
    Other changes can be meant, and only `assert_cache_stable()` reports them. On Anthropic and Converse, only what
    a cache mark covers can be lost.
    """
    return _needless_changes(at, "clock", "keys", "members")


def _bound(system: str) -> ex.Example:
    return ex.anthropic(said=ex.THOUGHT_OUT["content"], model="claude-fable-5-2", system=system)


@rule(
    "thinking-prefix-changed",
    (Prompt, "edited"),
    help="only append to the conversation, or drop the thinking blocks that follow an edit",
    scopes=[
        Scope(Where(_CLAUDE_WIRES, models=_BINDS), "A", _BINDING, repairable=True),
        Scope(Where(_CLAUDE_WIRES, models=_MAY_BIND), "C", _BINDING),
    ],
    bad=_bound("Be thorough.").after(ex.THOUGHT_OUT, system="Be brief."),
    good=_bound("Be brief.").after(ex.THOUGHT_OUT),
)
def thinking_prefix_changed(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A thinking block is sent back to a Claude that binds it to the conversation before it, and that has changed.

    The tools, the system prompt and earlier messages all count, so shortening an old result breaks it. Key order,
    cache marks, settings and the provider's own compaction do not. It only warns if the tools merely changed their
    order, if another model did the thinking, or if `prefix_mismatch_behavior` is `drop_block`, which loses the block.
    """
    sequel = at.sequel
    if not (sequel and sequel.before.wire == at.exchange.wire):
        return
    change = next(sequel.edits(as_bound=True), None)
    if not change or sequel.has_new_summary:
        return
    later = contents_of(prompt.messages)
    earlier = [*sequel.before.reply.parts, *contents_of(sequel.before.prompt.messages)]
    signed = {part.signature for part in earlier if type(part) is Reasoning} - {""}
    if any(type(part) is Reasoning and part.signature in signed and _comes_after(part.path, change) for part in later):
        thinking = claude_fields(prompt).get("thinking")
        drops = as_object(as_object(thinking).get("block_binding")).get("prefix_mismatch_behavior") == "drop_block"
        unsure = drops or change.kind == "order" or sequel.before.prompt.model != prompt.model
        fault = _fault(change, at, f"{change.message}, and thinking that is bound to it is sent back")
        yield fault._replace(unsure=unsure, effect="lost" if drops else None)
