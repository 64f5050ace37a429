"""Signatures, which tie reasoning to the model that made it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from wiretest.conversation import media
from wiretest.conversation.exchange import Exchange, Reply, Step
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Message, Part, Reasoning, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import is_scrubbed, thinks
from wiretest.rules.reasoning import PRESERVED, reasoning_in, reasoning_made, turn_goes_on
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import FROM_GEMINI_3, Where

_PLACEHOLDERS = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")
_VENDORS = re.compile(r"claude|gemini|deepseek|kimi|minimax|glm|grok|qwen|mimo|(?P<openai>gpt-\d|\bo\d\d?\b|codex)")
# OpenAI's encrypted content, an item that a client has packed as JSON, and an id that stands in for a signature.
_NOT_CLAUDES = re.compile(r'gAAAAA|\{"|[0-9a-f]{8}-[0-9a-f]{4}-')
_NO_REASONING = re.compile(r"nova-(micro|lite|pro|premier)|llama|mistral-|pixtral|claude-3-(5|haiku|opus)")
_SIGNATURES = "ai.google.dev/gemini-api/docs/thought-signatures"


def _is_placeholder(signature: str) -> bool:
    return signature.encode(errors="replace") in _PLACEHOLDERS or media.decode_base64(signature) in _PLACEHOLDERS


def same_signature(one: str, other: str) -> bool:
    """Whether two signatures hold the same bytes. SDKs encode them again in another alphabet."""
    return one == other or (media.decode_base64(one) or one) == media.decode_base64(other)


@rule(
    "reasoning-changed",
    (Step, "signed or reasoned"),
    help="repeat thinking blocks and signatures exactly, in their order, and leave out those of other providers",
    scopes=[
        Scope(on.CLAUDE, "A", f"{on.ANTHROPIC_SDK}; {PRESERVED}", "Invalid `signature` in `thinking` block", "lost"),
        Scope(on.CONVERSE_CLAUDE, "A", f"{on.BOTOCORE}; {PRESERVED}", effect="lost"),
        Scope(on.GEMINI_WIRES, "A", _SIGNATURES, effect="lost"),
        Scope(on.EVERYWHERE, "C", on.INFERRED, effect="lost"),
    ],
    bad=ex.anthropic(said=[{**ex.THINKING, "thinking": "Look."}, ex.tool_use()]).after(ex.THOUGHT_OUT),
    good=ex.anthropic(said=ex.THOUGHT_OUT["content"]).after(ex.THOUGHT_OUT),
)
def reasoning_changed(step: Step, at: Place) -> Iterator[Fault]:
    """Signed reasoning comes back with another signature, or on Claude with other text or in another place.

    The provider cannot verify it, and refuses the request or discards the reasoning. The usual causes are trimming
    or joining the text, sorting blocks by type, and encoding a signature again.
    """
    for call in step.calls:
        if call.origin and _is_altered(call.signature, [call.origin.signature]):
            yield Fault(call.path, "the signature is not the one that the model sent", about=call)
    kept = [part for part in reasoning_in(step) if part.signature]
    signed = [part for part in reasoning_made(step, at) if part.signature] if kept else []
    on_claude = at.scope.where in (on.CLAUDE, on.CONVERSE_CLAUDE)
    if on_claude and kept and not step.source and step.said[0].parts[:1] != kept[:1] and thinks(at.exchange.prompt):
        yield Fault(kept[0].path, "the turn does not start with its thinking", unsure=True, effect="rejected")
    # OpenAI encrypts an item anew for each event of a stream, and Gemini may sign any part.
    if not (signed and step.source) or at.target.wire in ("gemini", "openai-responses"):
        return
    for part in kept:
        if _is_altered(part.signature, [one.signature for one in signed]):
            yield Fault(part.path, "the signature is not the one that the model sent", about=step.calls[0])
    if on_claude:
        yield from _edited_thinking(step, step.source.reply, kept, signed)


def _is_altered(signature: str, issued: list[str]) -> bool:
    if not (signature and all(issued)) or any(same_signature(one, signature) for one in issued):
        return False
    return not _is_placeholder(signature)


def _layout(parts: list[Part]) -> list[type]:
    return [type(part) for part in parts if type(part) in (Reasoning, ToolUse)]


def _edited_thinking(step: Step, reply: Reply, kept: list[Reasoning], signed: list[Reasoning]) -> Iterator[Fault]:
    order = []
    for part in kept:
        for index, original in enumerate(signed):
            if same_signature(original.signature, part.signature):
                order.append(index)
                if part.text != original.text:
                    yield Fault(part.path, "the thinking is not the text that was signed", part.text, step.calls[0])
                break
    said = step.said[0].parts
    no_longer_leads = type(reply.parts[0]) is Reasoning and Reasoning not in map(type, said[:1])
    is_whole = (len(kept), len(step.calls)) == (len(signed), len(reply.calls))
    is_moved = no_longer_leads or (is_whole and _layout(reply.parts) != _layout(said))
    if order != sorted(set(order)) or (is_moved and len(step.said) == 1):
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
    bad=ex.anthropic(said=[{**ex.THINKING, "signature": ""}, ex.tool_use()]),
    good=ex.anthropic(said=ex.THOUGHT_OUT["content"]),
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
            "earendil-works/pi#260; microsoft/agent-framework#2947; open-webui/open-webui#19328",
            "reasoning details to be preserved",
            terms="required",
        ),
        Scope(on.EVERYWHERE, "C", "inferred from Gemini 3", effect="lost", subjects=[(Step, "signed or reasoned")]),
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
    source, now = step.source, at.exchange
    stays = source is not None and (source.provider, source.prompt.model) == (now.provider, now.prompt.model)
    issued = stays and at.in_last_step and call.origin is not None and bool(call.origin.signature)
    if call.signature:
        if issued and _is_placeholder(call.signature):
            yield Fault(
                call.path, "a placeholder replaces the call's signature", about=call, unsure=True, effect="lost"
            )
    elif at.scope.terms == "required" and turn_goes_on(at) and not _signed_elsewhere(step, at):
        # If Gemini itself did not sign its first call, the client had nothing to keep.
        unsure = source is not None and at.has_model_of(source) and not _leads_signed(source, at)
        # OpenRouter may sign a call that it has not seen by itself.
        unsure = unsure or (at.target.provider == "openrouter" and source is None)
        yield Fault(call.path, "the call has no thought signature", call.raw, call, unsure)
    elif issued and not _signed_elsewhere(step, at):
        message = "the call's thought signature is missing"
        yield Fault(call.path, message, call.raw, call, unsure=True, effect="lost")


def _leads_signed(source: Exchange, at: Place) -> bool:
    if at.target.wire == "gemini":
        return any(call.signature for call in source.reply.calls[:1])
    return any(isinstance(part, ToolUse | Reasoning) and part.signature for part in source.reply.parts)


def _signed_elsewhere(step: Step, at: Place) -> bool:
    return at.target.wire == "openai-chat" and any(part.signature for part in reasoning_in(step))


def _vendor(exchange: Exchange) -> str:
    """Whose reasoning a model can verify."""
    found = _VENDORS.search(exchange.prompt.model.lower())
    return (found.lastgroup or found[0]) if found else ""


def _makers(exchange: Exchange) -> dict[str, Exchange]:
    """The exchange behind each signature in a reply, and in the replies that its request repeats."""
    return {
        part.signature: source
        for source in (exchange, *(step.source for step in exchange.steps if step.source))
        for part in source.reply.parts
        if isinstance(part, Reasoning | ToolUse) and part.signature
    }


def _foreign_signature(part: Reasoning | ToolUse, at: Place) -> Fault | None:
    now, previous, vendor = at.exchange, at.previous, _vendor(at.exchange)
    if not (vendor and part.signature) or is_scrubbed(part.signature) or _is_placeholder(part.signature):
        return None
    # The first request to a new vendor or host is judged whole, so later ones need not look.
    moved = previous is not None and (_vendor(previous), previous.provider) != (vendor, now.provider)
    maker = at.index(_makers, previous).get(part.signature) if moved else None
    by_form = vendor == "claude" and at.target.wire != "openai-chat" and _NOT_CLAUDES.match(part.signature)
    if by_form or (maker and _vendor(maker) not in ("", vendor)):
        return Fault(part.path, "the signature is from another vendor's model")
    if maker and vendor != "claude" and maker.provider != now.provider:
        return Fault(part.path, "the signature is from another host, with keys of its own", unsure=True)
    return None


_OTHERS_ITEM = {**ex.REASONING, "content": [{"type": "reasoning_text", "text": "Look first."}]}


@rule(
    "foreign-reasoning",
    Reasoning,
    (ToolUse, "signed"),
    help="when a conversation moves to another provider's model, leave its reasoning out or turn it into text",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "Invalid `signature` in `thinking` block", repairable=True),
        Scope(on.CONVERSE_CLAUDE, "B", on.QUOTED, "Invalid `signature` in `thinking` block"),
        Scope(on.OPENAI_RESPONSES, "B", on.QUOTED, "Expected an array with maximum length 0", repairable=True),
        Scope(on.EVERYWHERE, "C", on.INFERRED),
    ],
    bad=ex.responses(_OTHERS_ITEM, ex.function_call(id="fc_1"), ex.function_output()),
    good=ex.responses(),
)
def foreign_reasoning(part: Reasoning | ToolUse, at: Place) -> Iterator[Fault]:
    """The history holds reasoning that another vendor's model made.

    No provider can verify another's signature or encrypted content. The run shows where it came from, or else its
    form does: OpenAI's own items never hold readable `content`, and Bedrock's older models make no reasoning at all.
    Claude's hosts share their keys. For other models a change of host, as from the Gemini API to Vertex, warns.
    """
    if fault := _foreign_signature(part, at):
        yield fault
    elif type(part) is Reasoning and at.scope.where is on.OPENAI_RESPONSES and as_object(part.raw).get("content"):
        yield Fault(part.path, "the reasoning item has `content`, which OpenAI takes only empty")
    elif type(part) is Reasoning and at.target.wire == "bedrock-converse" and _NO_REASONING.search(at.target.model):
        yield Fault(part.path, "this model takes no reasoning", unsure=True)
