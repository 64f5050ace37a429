"""Reasoning and signatures, which providers want back while the model is using tools."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from wiretest.conversation import media
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Message, Reasoning, ToolResult, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.echo import repeats_newest_reply, turns_of_reply
from wiretest.rules.native import deepseek_thinks
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import FROM_GEMINI_3, Where
from wiretest.wires.openai_responses.items import is_reference

_PLACEHOLDERS = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")
_THINKING = {"type": "thinking", "thinking": "Look first.", "signature": "c2lnbmVk"}
_THOUGHT_OUT = {"content": [_THINKING, ex.tool_use()]}
_PRESERVED = "platform.claude.com/docs/build-with-claude/preserved-thinking"
_SIGNATURES = "ai.google.dev/gemini-api/docs/thought-signatures"


def _reasoning_in(step: Step) -> list[Reasoning]:
    return [part for message in step.said for part in message.parts if type(part) is Reasoning]


def _same_model(source: Exchange, at: Place) -> bool:
    now = at.exchange
    return (source.wire, source.provider, source.prompt.model) == (now.wire, now.provider, now.prompt.model)


def _reasoning_made(step: Step, at: Place) -> list[Reasoning]:
    """What the newest reply held. Reasoning is bound to its model, so another one is owed none of it."""
    source = step.source
    if not (source and repeats_newest_reply(step, at) and _same_model(source, at)):
        return []
    return [part for part in source.reply.parts if type(part) is Reasoning and (part.text or part.signature or part.id)]


def _reasoning_kept(step: Step, at: Place) -> list[Reasoning]:
    return [part for turn in turns_of_reply(step, at) for part in _reasoning_in(turn)]


def _turn_goes_on(at: Place) -> bool:
    """Whether only results follow the step. A message of the user's own starts a new turn."""
    later = (message for step in at.exchange.steps[at.position :] for message in step.answer)
    return not any(
        message.role == "user" and any(type(part) is not ToolResult for part in message.parts) for message in later
    )


def _thinking_type(at: Place) -> Any:
    body = at.exchange.prompt.raw
    return as_object(as_object(body.get("additionalModelRequestFields", body)).get("thinking")).get("type")


def _is_placeholder(signature: str) -> bool:
    return signature.encode(errors="replace") in _PLACEHOLDERS or media.decode_base64(signature) in _PLACEHOLDERS


def _same_signature(one: str, other: str) -> bool:
    """Whether two signatures hold the same bytes. SDKs encode them again in another alphabet."""
    return one == other or (media.decode_base64(one) or one) == media.decode_base64(other)


@rule(
    "reasoning-dropped",
    Step,
    help="append the model's turn to the history whole, with its reasoning and signatures",
    scopes=[
        Scope(
            on.DEEPSEEK, "A", "api-docs.deepseek.com/zh-cn/guides/thinking_mode", "must be passed back", effect="lost"
        ),
        Scope(on.CLAUDE, "A", f"{_PRESERVED}; run-llama/llama_index#18834", effect="lost", unsettled=True),
        Scope(on.CONVERSE, "C", "spring-projects/spring-ai#6413", effect="lost"),
        Scope(on.RESPONSES, "C", "TanStack/ai#1212; continuedev/continue#12113", effect="lost"),
        Scope(on.INTERACTIONS, "A", "Google's guide to thinking", effect="lost", unsettled=True),
        Scope(Where("anthropic openai-chat gemini ollama"), "C", "earendil-works/pi#260", effect="lost"),
    ],
    bad=ex.anthropic().after(_THOUGHT_OUT),
    good=ex.anthropic(said=_THOUGHT_OUT["content"]).after(_THOUGHT_OUT),
)
def reasoning_dropped(step: Step, at: Place) -> Iterator[Fault]:
    """The model reasoned before its newest calls, and the history repeats the calls without that.

    The model loses its train of thought, and some hosts refuse the request. DeepSeek wants `reasoning_content`,
    though an empty one passes. Where the response was not seen, the rule warns if thinking is on and the turn has
    none. Turns of another model need no reasoning, and Cohere does not need its `tool_plan`. An older turn warns
    only on DeepSeek, and on OpenAI when its call keeps the `id` of a stored item.
    """
    if not (step.calls and step.said):
        return
    wire, call = at.target.wire, step.calls[0]
    if demand := _unmet_demand(step, at):
        yield Fault(step.said[0].path, demand, about=call, unsure=True, effect="rejected")
        return
    if not at.in_last_step:
        return
    if made := _reasoning_made(step, at):
        kept = _reasoning_kept(step, at) + _referred_to(made, at)
        # Gemini before version 3 signs its first part, and clients may move that signature to the call.
        if not (wire == "gemini" and call.signature) and (lost := _missing_from(kept, made, wire)):
            yield Fault(step.said[0].path, f"the model's {lost} is missing from its turn", about=call)
    elif step.source is None and _thinks(at) and not _reasoning_in(step) and _opens_turn(at):
        message = "thinking is on, but the model's turn has no reasoning"
        yield Fault(step.said[0].path, message, about=call, unsure=True, effect="rejected")


def _unmet_demand(step: Step, at: Place) -> str:
    """The fault, if a call lacks its reasoning on one of the two hosts that refuse that however old the turn."""
    source = step.source
    tied = at.target.wire == "openai-responses" and on.OPENAI_RESPONSES.holds(at.target)
    older_on_deepseek = at.scope.where is on.DEEPSEEK and not at.in_last_step
    if not ((tied or older_on_deepseek) and source and _same_model(source, at)):
        return ""
    made = [part for part in source.reply.parts if type(part) is Reasoning]
    if not made:
        return ""
    kept = _reasoning_kept(step, at)
    if older_on_deepseek:
        return "" if kept or not _thinks(at) else "an earlier turn with calls has lost its reasoning"
    by_id = as_object(step.calls[0].raw).get("id") and at.exchange.prompt.raw.get("store") is not False
    if by_id and not any(part.id for part in kept + _referred_to(made, at)):
        return "the call has its item id, but the reasoning item that it is tied to is missing"
    return ""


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


def _thinks(at: Place) -> bool:
    if at.scope.where is on.DEEPSEEK:
        return deepseek_thinks(at.exchange.prompt)
    return bool(_thinking_type(at) == "enabled") and "claude" in at.target.model and at.target.wire != "openai-chat"


def _opens_turn(at: Place) -> bool:
    """Whether the step begins the current run of calls, in which Claude may think only once."""
    return _turn_goes_on(at) and not at.exchange.steps[at.position - 1].results


@rule(
    "reasoning-changed",
    Step,
    help="repeat thinking blocks and signatures exactly, in their order, and leave out those of other providers",
    scopes=[
        Scope(on.CLAUDE, "A", f"{on.ANTHROPIC_SDK}; {_PRESERVED}", "Invalid `signature` in `thinking` block", "lost"),
        Scope(on.CONVERSE_CLAUDE, "A", f"{on.BOTOCORE}; {_PRESERVED}", effect="lost"),
        Scope(Where("gemini gemini-interactions"), "A", _SIGNATURES, effect="lost"),
        Scope(on.EVERYWHERE, "C", on.INFERRED, effect="lost"),
    ],
    bad=ex.anthropic(said=[{**_THINKING, "thinking": "Look."}, ex.tool_use()]).after(_THOUGHT_OUT),
    good=ex.anthropic(said=_THOUGHT_OUT["content"]).after(_THOUGHT_OUT),
)
def reasoning_changed(step: Step, at: Place) -> Iterator[Fault]:
    """Signed reasoning comes back with another signature, or on Claude with other text or in another place.

    The provider cannot verify it, and refuses the request or discards the reasoning. The usual causes are trimming
    or joining the text, sorting blocks by type, and encoding a signature again.
    """
    for call in step.calls:
        if call.origin and _is_altered(call.signature, [call.origin.signature]):
            yield Fault(call.path, "the signature is not the one that the model sent", about=call)
    kept = [part for part in _reasoning_in(step) if part.signature]
    signed = [part for part in _reasoning_made(step, at) if part.signature] if kept else []
    # OpenAI encrypts an item anew for each event of a stream, and Gemini may sign any part.
    if not signed or at.target.wire in ("gemini", "openai-responses"):
        return
    for part in kept:
        if _is_altered(part.signature, [one.signature for one in signed]):
            yield Fault(part.path, "the signature is not the one that the model sent", about=step.calls[0])
    if at.scope.where in (on.CLAUDE, on.CONVERSE_CLAUDE):
        yield from _edited_thinking(step, kept, signed)


def _is_altered(signature: str, issued: list[str]) -> bool:
    if not (signature and all(issued)) or any(_same_signature(one, signature) for one in issued):
        return False
    return not _is_placeholder(signature)


def _edited_thinking(step: Step, kept: list[Reasoning], signed: list[Reasoning]) -> Iterator[Fault]:
    order = []
    for part in kept:
        for index, original in enumerate(signed):
            if _same_signature(original.signature, part.signature):
                order.append(index)
                if part.text != original.text:
                    yield Fault(part.path, "the thinking is not the text that was signed", part.text, step.calls[0])
                break
    led = step.source is not None and type(step.source.reply.parts[0]) is Reasoning
    leads = any(type(part) is Reasoning for part in step.said[0].parts[:1])
    if order != sorted(set(order)) or (led and not leads and len(step.said) == 1):
        yield Fault(kept[0].path, "the thinking blocks are moved or repeated", about=step.calls[0])


@rule(
    "unsigned-thinking",
    Reasoning,
    Message,
    help="join a stream's pieces with the signature that comes last, or leave out another provider's reasoning",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "thinking.signature: Field required"),
        Scope(on.CONVERSE_CLAUDE, "B", on.QUOTED, "thinking.signature: Field required"),
        Scope(
            Where("openai-chat", "openrouter", "claude"),
            "B",
            "agno-agi/agno#8794; open-webui/open-webui#26404",
            "Invalid `signature` in `thinking` block",
        ),
        Scope(Where("openai-chat", models="claude"), "C", "inferred from OpenRouter"),
    ],
    bad=ex.anthropic(said=[{**_THINKING, "signature": ""}, ex.tool_use()]),
    good=ex.anthropic(said=_THOUGHT_OUT["content"]),
)
def unsigned_thinking(part: Reasoning | Message, at: Place) -> Iterator[Fault]:
    """A thinking block that is sent to Claude has no signature.

    On Chat Completions, the fault is to repeat streamed `reasoning_details` of one index as separate entries, which
    parts the text from its signature.
    """
    if at.target.wire != "openai-chat":
        if isinstance(part, Reasoning) and not part.signature:
            yield Fault(part.path, "the thinking block has no signature")
    elif isinstance(part, Message):
        details = map(as_object, as_list(as_object(part.raw).get("reasoning_details")))
        if any(_is_parted_from_signature(one, following) for one, following in pairwise(details)):
            yield Fault(f"{part.path}.reasoning_details", "one signed thinking block is sent in pieces")


def _is_parted_from_signature(piece: dict[str, Any], following: dict[str, Any]) -> bool:
    is_text = piece.get("type") == following.get("type") == "reasoning.text"
    same_block = is_text and piece.get("index") == following.get("index")
    return same_block and not piece.get("signature") and bool(following.get("signature"))


@rule(
    "signature-missing",
    Step,
    help="keep the call's thought signature; for a call that Gemini did not make, send Google's placeholder",
    scopes=[
        Scope(on.GEMINI_3, "A", _SIGNATURES, "missing a thought_signature", terms="required"),
        Scope(
            Where("openai-chat", "gemini vertex", gemini=FROM_GEMINI_3),
            "B",
            "earendil-works/pi#7745",
            "missing a thought_signature",
            repairable=True,
            terms="required",
        ),
        Scope(
            Where("openai-chat", "openrouter", gemini=FROM_GEMINI_3),
            "B",
            "earendil-works/pi#260",
            unsettled=True,
            terms="required",
        ),
        Scope(on.EVERYWHERE, "C", "inferred from Gemini 3", effect="lost"),
    ],
    bad=ex.gemini(said=[ex.gemini_call(signature="")]),
    good=ex.gemini(),
)
def signature_missing(step: Step, at: Place) -> Iterator[Fault]:
    """A Gemini call in the current turn has lost its thought signature.

    Gemini 3 wants it on the first call of each step since the user's last own message. On Chat Completions it
    travels in the call's `extra_content`, and on OpenRouter in `reasoning_details`. Before Gemini 3 the request
    passes and the model loses its reasoning, as it does when a placeholder replaces a real signature: both warn.
    """
    if not (step.calls and step.said):
        return
    call = step.calls[0]
    issued = call.origin is not None and bool(call.origin.signature) and at.in_last_step
    if call.signature:
        if issued and _is_placeholder(call.signature):
            yield Fault(
                call.path, "a placeholder replaces the call's signature", about=call, unsure=True, effect="lost"
            )
    elif at.scope.terms == "required" and _turn_goes_on(at) and not _signed_elsewhere(step, at):
        # If Gemini itself did not sign its first call, the client had nothing to keep.
        unsure = step.source is not None and _same_model(step.source, at) and not _leads_signed(step.source, at)
        yield Fault(call.path, "the call has no thought signature", call.raw, call, unsure)
    elif issued and not _signed_elsewhere(step, at):
        message = "the call's thought signature is missing"
        yield Fault(call.path, message, call.raw, call, unsure=True, effect="lost")


def _leads_signed(source: Exchange, at: Place) -> bool:
    if at.target.wire == "gemini":
        return any(call.signature for call in source.reply.calls[:1])
    return any(isinstance(part, ToolUse | Reasoning) and part.signature for part in source.reply.parts)


def _signed_elsewhere(step: Step, at: Place) -> bool:
    return at.target.wire == "openai-chat" and any(part.signature for part in _reasoning_in(step))


@rule(
    "reasoning-without-successor",
    Reasoning,
    help="keep a reasoning item together with the call or message that followed it, or drop both",
    scopes=[
        Scope(on.OPENAI_RESPONSES, "A", on.RECORDED, "without its required following item", unsettled=True),
    ],
    bad=ex.responses(ex.REASONING, ex.user()),
    good=ex.responses(ex.REASONING, ex.function_call(id="fc_1"), ex.function_output()),
)
def reasoning_without_successor(part: Reasoning, at: Place) -> Iterator[Fault]:
    """A stored reasoning item is sent without the item that the model produced after it, or without that item's id.

    Encrypted content does not make up for it, but `store: false` does.
    """
    if part.id and at.exchange.prompt.raw.get("store") is not False:
        following = at.step.said[at.step.said.index(at.message) + 1 :]
        if not following or not as_object(following[0].raw).get("id"):
            yield Fault(part.path, "the reasoning item lacks the item that followed it")
