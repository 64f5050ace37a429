"""Compares a gateway's two hops. It is blamed only for what its client's wire carried, or could have."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from wiretest.checks.verdicts import Verdict
from wiretest.conversation.diagnostic import diagnostic, excerpt, unquoted
from wiretest.conversation.differences import differences
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Part, Reasoning, Text, ToolUse
from wiretest.conversation.tool_calls import names_meant
from wiretest.rules.signatures import same_signature
from wiretest.wires.clients import CLIENTS
from wiretest.wires.clients.base import Client

ABOUT_CALLS = (Item.REPLY_CALL, Item.REPLY_NAME, Item.REPLY_ARGUMENTS, Item.REPLY_ID)


@dataclass(frozen=True)
class Hops:
    """A request that was answered, on both sides of the gateway."""

    client: Client
    inbound: Exchange
    outbound: Exchange

    @property
    def is_same_wire(self) -> bool:
        return self.inbound.wire == self.outbound.wire

    def verdict(self, item: Item, outcome: Outcome, tool: str = "", problem: str = "", **lines: str) -> Verdict:
        route = f"{self.inbound.wire} → {self.outbound.dialect}"
        place = f"{route}, reply {self.inbound.index + 1}"
        headline = f"{f'{tool} ({place})' if tool else place}: {problem}"
        return Verdict(
            route, tool, item, outcome, self.outbound.redact(diagnostic(headline, **lines)) if problem else ""
        )

    def quoted(self, was: object, got: object) -> dict[str, str]:
        return {
            "was": excerpt(self.outbound, was),
            "got": excerpt(self.inbound, got) if got not in ("", []) else "nothing",
        }


def judge_reply(hops: Hops) -> list[Verdict]:
    """What the client got, against what the provider sent."""
    flaw = hops.client.flaw(hops.inbound.response)
    # A gateway that passes a provider's quirk on is no worse than the provider.
    is_passed_on = hops.is_same_wire and hops.outbound.prompt.stream and hops.client.flaw(hops.outbound.response)
    broken = []
    if flaw and not is_passed_on:
        got = excerpt(hops.inbound, hops.inbound.response.body.decode(errors="replace"))
        problem, advice = f"the reply is broken: {flaw}", "answer in the shape that the wire's SDKs read"
        broken.append(hops.verdict(Item.REPLY, Outcome.BROKEN, "", problem, got=got, help=advice))
    return [*broken, *_calls(hops), *_text(hops), *_reasoning(hops)]


def warnings_on(hops: Hops) -> set[str]:
    """The quirks that the gateway added to a reply. Real servers have them too, and some clients trip on them."""
    behind = CLIENTS[hops.outbound.wire or ""](hops.outbound.prompt.model)
    return hops.client.quirks_in(hops.inbound.response) - behind.quirks_in(hops.outbound.response)


def _calls(hops: Hops) -> Iterator[Verdict]:
    def same_name(made: ToolUse, got: ToolUse) -> bool:
        # The gateway may offer a tool under a prefix of its own.
        return got.name in hops.inbound.tools and bool(names_meant(got.name, [made.name]))

    def same_arguments(made: ToolUse, got: ToolUse) -> bool:
        return not any(differences(made.arguments, got.arguments))

    made_calls, free = hops.outbound.reply.calls, hops.inbound.reply.calls
    pairs: dict[ToolUse, ToolUse] = {}
    fits: Callable[[ToolUse, ToolUse], bool]
    for fits in (lambda *two: same_name(*two) and same_arguments(*two), same_name, same_arguments):
        for made in made_calls:
            if made not in pairs and (found := next((one for one in free if fits(made, one)), None)):
                pairs[made] = found
                free.remove(found)
    ids = [call.id for call in hops.inbound.reply.calls]
    for made in made_calls:
        tool, got = unquoted(hops.outbound, made.name), pairs.get(made)
        if got is None:
            lines = hops.quoted(made.raw, [call.raw for call in hops.inbound.reply.calls])
            problem, advice = "the model's call never reached the client", "pass on every call of a reply"
            yield hops.verdict(Item.REPLY_CALL, Outcome.LOST, tool, problem, **lines, help=advice)
        elif not same_name(made, got):
            problem, advice = "the client got the call under another name", "use the name that the client offered"
            lines = hops.quoted(made.name, got.name)
            yield hops.verdict(Item.REPLY_NAME, Outcome.CHANGED, tool, problem, **lines, help=advice)
        elif not same_arguments(made, got):
            problem, advice = "the client got other arguments", "pass on all of a call's arguments, once"
            lines = hops.quoted(made.arguments, got.arguments)
            yield hops.verdict(Item.REPLY_ARGUMENTS, Outcome.CHANGED, tool, problem, **lines, help=advice)
        elif (ids.count(got.id) > 1 and got.id) or (hops.client.needs_ids and not got.id):
            problem = "the client got two calls with one id" if got.id else "the client got the call with no id"
            lines = hops.quoted(made.raw, got.raw)
            yield hops.verdict(Item.REPLY_ID, Outcome.LOST, tool, problem, **lines, help="give each call its own id")
        else:
            yield hops.verdict(Item.REPLY_CALL, Outcome.KEPT, tool)
    for extra in free if len(pairs) == len(made_calls) else ():
        problem, advice = "the client got a call that the model did not make", "pass on each call once"
        tool, shown = unquoted(hops.inbound, extra.name), excerpt(hops.inbound, extra.raw)
        yield hops.verdict(Item.REPLY_CALL, Outcome.ADDED, tool, problem, got=shown, help=advice)


def _words(parts: Sequence[Part], kind: type[Text | Reasoning]) -> str:
    return "".join(part.text for part in parts if isinstance(part, kind) and not _is_plan(part))


def _is_plan(part: Part) -> bool:
    """Cohere's place for what the model says beside its calls."""
    return part.path.endswith(".tool_plan")


def _said(parts: Sequence[Part]) -> str:
    return _words(parts, Text) + "".join(part.text for part in parts if isinstance(part, Reasoning) and _is_plan(part))


def _copies(was: str, got: str) -> int:
    """Gateways join blocks with line breaks of their own."""
    return re.sub(r"\n+", "", got).count(was.strip())


def _text(hops: Hops) -> Iterator[Verdict]:
    if not (was := _words(hops.outbound.reply.parts, Text)):
        return
    got = _said(hops.inbound.reply.parts)
    if (copies := _copies(was, got)) == 1:
        yield hops.verdict(Item.REPLY_TEXT, Outcome.KEPT)
        return
    outcome, problem = (
        (Outcome.CHANGED, "got the model's text twice") if copies else (Outcome.LOST, "lacks the model's text")
    )
    advice = "pass on all of the text once, also in a reply that has calls"
    yield hops.verdict(Item.REPLY_TEXT, outcome, "", f"the client {problem}", **hops.quoted(was, got), help=advice)


def _reasoning(hops: Hops) -> Iterator[Verdict]:
    if not (was := _words(hops.outbound.reply.parts, Reasoning)):
        return
    parts = hops.inbound.reply.parts
    if _copies(was, got := _words(parts, Reasoning)):
        yield hops.verdict(Item.REPLY_REASONING, Outcome.KEPT)
    elif _copies(was, _said(parts)):
        yield hops.verdict(Item.REPLY_REASONING, Outcome.MOVED)
    elif hops.is_same_wire or (hops.client.has_reasoning and hops.client.thinks):
        problem, advice = "the client lacks the model's reasoning", "pass it on in the wire's own place for reasoning"
        yield hops.verdict(Item.REPLY_REASONING, Outcome.LOST, "", problem, **hops.quoted(was, got), help=advice)


def judge_signatures(conversation: Sequence[Hops]) -> Iterator[Verdict]:
    """Whether the signatures beside calls got back to the provider, in whatever form they travelled.

    Between two wires, one that never reached the client is left to the rules, which know who insists on it.
    """
    for first, then in pairwise(conversation):
        if not first.outbound.reply.calls:
            continue
        said = [part for step in then.outbound.steps for message in step.said for part in message.parts]
        returned = _signatures(said)
        for signature in _signatures(first.outbound.reply.parts):
            was_sent_back = signature.encode() in then.inbound.request.body
            if then.outbound.prompt.stateful or any(same_signature(one, signature) for one in returned):
                yield first.verdict(Item.SIGNATURE, Outcome.KEPT)
            elif was_sent_back or first.is_same_wire:
                where = (
                    "the client sent it back, and the provider did not get it"
                    if was_sent_back
                    else "the client did not get it"
                )
                advice = "carry each signature to the client and back, unchanged"
                shown = excerpt(first.outbound, signature)
                yield first.verdict(
                    Item.SIGNATURE, Outcome.LOST, "", f"a signature was lost: {where}", was=shown, help=advice
                )


def _signatures(parts: Sequence[Part]) -> list[str]:
    return [part.signature for part in parts if isinstance(part, Reasoning | ToolUse) and part.signature]


def as_carried(verdict: Verdict, client: Client) -> Verdict:
    """A verdict on a result, given that the client's wire may have had no flag to put on it."""
    if (verdict.item, verdict.outcome) == (Item.ERROR_FLAG, Outcome.LOST) and not client.has_flag:
        return replace(verdict, outcome=Outcome.NO_FLAG, failure="")
    return verdict
