"""Reasoning, which providers want back while the model is using tools."""

from collections.abc import Iterator
from itertools import pairwise

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Message, Part, Reasoning, Text, ToolResult, ToolUse, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.echo import repeats_newest_reply, turns_of_reply
from wiretest.rules.native import is_content, is_scrubbed, thinks
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.openai_responses.items import is_reference

_DEMANDED, _TIED, _WITH_BUDGET = "in every turn with calls", "where an item keeps its id", "while thinking has a budget"
_NOT_LAST = "The final block in an assistant message cannot be `thinking`"
PRESERVED = "platform.claude.com/docs/build-with-claude/preserved-thinking"
_CLAUDE_REPORTS = f"{PRESERVED}; run-llama/llama_index#18834; UKGovernmentBEIS/inspect_ai#3025"


def reasoning_in(step: Step) -> list[Reasoning]:
    return [part for message in step.said for part in message.parts if type(part) is Reasoning]


def reasoning_made(step: Step, at: Place) -> list[Reasoning]:
    """What the newest reply held. Reasoning is bound to its model, so another one is owed none of it."""
    source = step.source
    if not (source and repeats_newest_reply(step, at) and at.has_model_of(source)):
        return []
    return [part for part in source.reply.parts if type(part) is Reasoning and (part.text or part.signature or part.id)]


def _reasoning_kept(step: Step, at: Place) -> list[Reasoning]:
    return [part for turn in turns_of_reply(step, at) for part in reasoning_in(turn)]


def turn_goes_on(at: Place) -> bool:
    """Whether only results follow the step. A message of the user's own starts a new turn."""
    later = (message for step in at.exchange.steps[at.position :] for message in step.answer)
    return not any(
        message.role == "user" and any(type(part) is not ToolResult for part in message.parts) for message in later
    )


@rule(
    "reasoning-dropped",
    (Step, "more to repeat"),
    (Message, "has an id"),
    help="append the model's turn to the history whole, with its reasoning and signatures",
    scopes=[
        Scope(
            Where(providers="deepseek"),
            "A",
            "api-docs.deepseek.com/zh-cn/guides/thinking_mode",
            "must be passed back",
            effect="lost",
            terms=_DEMANDED,
        ),
        Scope(
            Where(providers="moonshot xiaomi"),
            "B",
            f"continuedev/continue#11600; {on.QUOTED}",
            "reasoning_content is missing in assistant tool call message",
            terms=_DEMANDED,
        ),
        Scope(
            on.OPENAI_RESPONSES,
            "B",
            "continuedev/continue#10018, #11994; 0xPlaygrounds/rig#751; TanStack/ai#1212",
            "without its required 'reasoning' item",
            repairable=True,
            terms=_TIED,
        ),
        Scope(on.CLAUDE, "A", _CLAUDE_REPORTS, "Expected `thinking`", effect="lost", terms=_WITH_BUDGET),
        Scope(on.CONVERSE_CLAUDE, "A", _CLAUDE_REPORTS, "Expected `thinking`", effect="lost", terms=_WITH_BUDGET),
        Scope(on.CONVERSE, "C", "spring-projects/spring-ai#6413", effect="lost"),
        Scope(on.RESPONSES, "C", "TanStack/ai#1212; continuedev/continue#12113", effect="lost"),
        Scope(on.INTERACTIONS, "A", "Google's guide to thinking", effect="lost", unsettled=True),
        Scope(Where("anthropic openai-chat gemini ollama"), "C", "earendil-works/pi#260", effect="lost"),
    ],
    bad=ex.anthropic().after(ex.THOUGHT_OUT),
    good=ex.anthropic(said=ex.THOUGHT_OUT["content"]).after(ex.THOUGHT_OUT),
)
def reasoning_dropped(step: Step | Message, at: Place) -> Iterator[Fault]:
    """The model reasoned before its newest calls, and the history repeats the calls without that.

    The model loses its train of thought, and some hosts refuse the request. On Claude it is an error while thinking
    has a budget. DeepSeek and Kimi want `reasoning_content` in every turn with calls, though an empty one passes; an
    older turn warns. OpenAI wants a stored reasoning item straight before any call or message that came after it
    and keeps its `id`. Where the response was not seen, the rule warns if thinking is on and the turn has none.
    Turns of another model need no reasoning, and Cohere does not need its `tool_plan`.
    """
    if isinstance(step, Message):
        if at.scope.terms == _TIED and step.role == "assistant":
            yield from _parted_from_reasoning(step, at)
        return
    if not (step.calls and step.said):
        return
    wire, call, demanded = at.target.wire, step.calls[0], at.scope.terms == _DEMANDED
    kept = [part for part in _reasoning_kept(step, at) if not demanded or _is_in_place(part, wire)]
    if made := reasoning_made(step, at):
        lost = _missing_from(kept + _referred_to(made, at), made, wire)
        tied = at.scope.terms == _TIED
        # Gemini before version 3 signs its first part, and clients may move that signature to the call.
        if lost and not (wire == "gemini" and call.signature) and not (tied and _keeps_ids(step, at)):
            message = f"the model's {lost} is missing from its turn"
            unsure = tied or (at.scope.terms == _WITH_BUDGET and not thinks(at.exchange.prompt))
            yield Fault(step.said[0].path, message, about=call, unsure=unsure, effect="lost" if tied else None)
    elif not kept and thinks(at.exchange.prompt) and _owes_reasoning(step, at):
        message = "thinking is on, but the model's turn has no reasoning"
        yield Fault(step.said[0].path, message, about=call, unsure=True, effect="rejected")


def _is_in_place(part: Reasoning, wire: str) -> bool:
    """Whether the reasoning is where the hosts that demand it look."""
    if wire == "openai-responses":
        return bool(part.signature or as_object(part.raw).get("content"))
    return wire != "openai-chat" or part.path.endswith(".reasoning_content")


def _owes_reasoning(step: Step, at: Place) -> bool:
    source = step.source
    if source and at.has_model_of(source):
        return at.scope.terms == _DEMANDED and any(type(part) is Reasoning for part in source.reply.parts)
    if at.scope.terms == _DEMANDED or at.target.model.startswith(("deepseek-v4", "kimi-")):
        return turn_goes_on(at) or at.target.provider != "deepseek"
    return "claude" in at.target.model and at.target.wire != "openai-chat" and at.in_last_step and _opens_turn(at)


def _keeps_ids(step: Step, at: Place) -> bool:
    return at.exchange.prompt.raw.get("store") is not False and bool(as_object(step.said[0].raw).get("id"))


def _told_by(part: Part) -> str:
    """What tells a Responses item from the others of its reply: its id, or for a message its text."""
    return part.text if type(part) is Text else as_text(as_object(getattr(part, "raw", None)).get("id"))


def _ties(exchange: Exchange) -> dict[str, str]:
    """The id of each reasoning item in a reply, by the item after it."""
    pairs = pairwise(exchange.reply.parts)
    tied = {_told_by(part): one.id for one, part in pairs if type(one) is Reasoning and type(part) is not Reasoning}
    return {item: reasoning for item, reasoning in tied.items() if item}


def _parted_from_reasoning(message: Message, at: Place) -> Iterator[Fault]:
    item_id, source, said = as_text(as_object(message.raw).get("id")), at.step.source or at.previous, at.step.said
    if not (item_id and message.parts and source) or at.exchange.prompt.raw.get("store") is False:
        return
    part = message.parts[0]
    wanted = at.index(_ties, source).get(_told_by(part))
    if wanted and at.has_model_of(source) and item_id.encode(errors="replace") in source.response.body:
        before = [as_object(one.raw).get("id") for one in said[: said.index(message)][-1:]]
        if before != [wanted]:
            fault = "the item keeps its id, but its reasoning item is not before it"
            yield Fault(message.path, fault, about=part if type(part) is ToolUse else None, unsure=is_scrubbed(item_id))


def _referred_to(made: list[Reasoning], at: Place) -> list[Reasoning]:
    """The reasoning that the request sends as an `item_reference` to what the server has stored."""
    if at.target.wire != "openai-responses":
        return []
    items = (as_object(message.raw) for message in at.exchange.prompt.messages)
    ids = [item.get("id") for item in items if is_reference(item)]
    return [part for part in made if part.id in ids]


def _missing_from(kept: list[Reasoning], made: list[Reasoning], wire: str) -> str:
    signed = {part.signature for part in made if part.signature}
    if wire == "gemini":
        # Thought summaries need not come back, and `signature-missing` covers the calls.
        return "signature" if signed and not any(part.signature for part in kept) else ""
    if not kept:
        return "reasoning"
    # OpenAI can look an item up by its id, and `unsigned-thinking` covers Claude's blocks.
    unsigned_pass = wire in ("anthropic", "bedrock-converse")
    usable = [part for part in kept if part.signature or unsigned_pass or (part.id and wire == "openai-responses")]
    return "signed reasoning" if len(usable) < len(signed) else ""


def _opens_turn(at: Place) -> bool:
    """Whether the step begins the current run of calls, in which Claude may think only once."""
    return turn_goes_on(at) and not at.exchange.steps[at.position - 1].results


@rule(
    "reasoning-without-successor",
    Reasoning,
    help="keep reasoning together with the call or message that followed it, or drop both",
    scopes=[
        Scope(on.OPENAI_RESPONSES, "A", on.RECORDED, "without its required following item", repairable=True),
        Scope(on.CLAUDE, "B", on.QUOTED, _NOT_LAST, repairable=True),
        Scope(on.CONVERSE_CLAUDE, "B", f"anomalyco/opencode#36517; {on.QUOTED}", _NOT_LAST),
    ],
    bad=ex.responses(ex.REASONING, ex.user()),
    good=ex.responses(ex.REASONING, ex.function_call(id="fc_1"), ex.function_output()),
)
def reasoning_without_successor(part: Reasoning, at: Place) -> Iterator[Fault]:
    """The model's turn ends on its reasoning, as an interruption or a filter leaves it.

    OpenAI also wants the item that followed to keep its id, which warns if the response was not seen. Encrypted
    content does not make up for either, but `store: false` does. Claude is known to refuse it in the last message;
    in an older one it warns. Converse takes no cache point straight after reasoning.
    """
    following = at.step.said[at.step.said.index(at.message) + 1 :] if at.message in at.step.said else []
    if at.target.wire != "openai-responses":
        parts = at.message.parts
        if part is parts[-1] and not following:
            yield Fault(part.path, "the model's turn ends on its thinking", unsure=bool(at.step.answer))
        elif any(one is part and not is_content(after) and type(after) is Unknown for one, after in pairwise(parts)):
            yield Fault(part.path, "a cache point follows the reasoning")
        return
    stored = part.id and at.exchange.prompt.raw.get("store") is not False
    if stored and not (following and as_object(following[0].raw).get("id")):
        had_id = at.step.source is not None and part.id in at.index(_ties, at.step.source).values()
        unsure = bool(following) and not had_id
        yield Fault(part.path, "the reasoning item lacks the item that followed it", unsure=unsure)
