"""Judges the way back. A script knows what the model sent, so what the rules only suspect is certain here."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from wiretest.checks.verdicts import Verdict
from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import diagnostic, excerpt, subject, unquoted
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.narration import narrated_result, sent_instead_of_calls
from wiretest.conversation.origins import same_call
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import ToolUse
from wiretest.conversation.tool_calls import ToolCall
from wiretest.rules import RULES, Finding
from wiretest.rules.targets import EVIDENT
from wiretest.session.script.lanes import Played
from wiretest.wires.quirks import QUIRKS

if TYPE_CHECKING:
    from wiretest.spy.spies import Spies

_IDS_ARE_OPTIONAL = ("gemini", "ollama", "text")
_TELLS_OF_TROUBLE = re.compile(
    r"(?i)error|fail|invalid|malform|pars|json|truncat|\bcut\b|incomplete|partial|missing|limit|again|retry|resend"
    r"|cancel|abort|interrupt|skip|reject|unable|\bnot\b|n't|cannot"
)
_CUT_BY = "the call was cut midway through its arguments, and"


def describe_quirks(played: Played) -> str:
    named = "; ".join(f"`{name}` ({QUIRKS[name].what})" for name in QUIRKS if name in played.quirks)
    plural = "s" * (len(played.quirks) > 1)
    return f"the reply to request {played.exchange.index + 1} had the quirk{plural} {named}" if named else ""


def judge_way_back(played: Played, exchange: Exchange, found: list[Finding]) -> list[Finding]:
    """The rules' findings on the request that answers a reply, with each call that did not come back as an error."""
    for finding in () if played.is_cut else _not_repeated(played, exchange, found):
        alike = [one for one in found if (one.rule, one.tool) == (finding.rule, finding.tool)]
        at_call = [one for one in found if finding.location and jsontext.is_within(one.location, finding.location)]
        if all(one.severity != "error" for one in (alike if finding.rule == "call-dropped" else at_call)):
            found = [*(one for one in found if one not in alike), finding]
    if not (note := describe_quirks(played)):
        return found
    return [replace(one, message=f"{one.message}; {note}") if one.severity == "error" else one for one in found]


def _not_repeated(played: Played, exchange: Exchange, found: list[Finding]) -> Iterator[Finding]:
    def fault(rule: str, made: ToolUse, at: str, message: str, sent: object) -> Finding:
        tool, shown = unquoted(exchange, made.name), excerpt(exchange, sent) if sent else ""
        place = exchange.index, at, message, tool, exchange.wire or ""
        return Finding(rule, "error", "lost", *place, shown, RULES[rule].help, grade="A", source=EVIDENT)

    asked = played.exchange
    steps = [step for step in exchange.steps if step.source is asked] + [
        step for step in exchange.new_steps[-len(asked.reply.calls) :] if step.source is None
    ]
    sent = [call for step in steps for call in step.calls]
    # Some frameworks leave the calls out by design, and the rules warn of that.
    if asked.wire == "text" or not (sent or played.quirks):
        return
    narration = sent_instead_of_calls(asked, exchange)
    keeps_ids = asked.dialect == exchange.dialect and asked.wire not in _IDS_ARE_OPTIONAL
    for made in asked.reply.calls:
        own = next((call for call in sent if made in (call, call.origin)), None)
        call = own or next((call for call in sent if same_call(call, made)), None)
        if call is None:
            may_wait = exchange.prompt.may_wait and exchange.prompt.may_wait(made)
            if not (may_wait or narrated_result(made, narration)):
                at, calls = sent[0].path if sent else "", [one.raw for one in sent]
                yield fault("call-dropped", made, at, "the model's call is missing from the history", calls)
        elif keeps_ids and made.id not in ("", call.id) and call.origin in (None, made):
            yield fault("call-dropped", made, call.path, f"the call is repeated without its id {made.id}", call.raw)
        elif call.name != made.name and made.name in asked.tools:
            yield fault("call-renamed", made, call.path, "the call is repeated under another name", call.raw)
        elif _has_other_arguments(call, made, found):
            message = f"the call is repeated with other arguments than the model's {excerpt(asked, made.arguments)}"
            yield fault("arguments-changed", made, call.path, message, call.arguments)


def _has_other_arguments(call: ToolUse, made: ToolUse, found: list[Finding]) -> bool:
    is_suspected = any((one.rule, one.location) == ("arguments-changed", call.path) for one in found)
    return is_suspected or (isinstance(made.arguments, dict) and not isinstance(call.arguments, dict))


def judge_cut_call(played: Played, calls: list[ToolCall], spies: "Spies | None") -> Verdict | None:
    """Whether the call that was cut ran. A spy knows; without one, a result that reads as a success tells."""
    asked, call, then = played.exchange, played.cut_call, played.answered_by
    if call is None:
        return None
    lines = {"help": "run a call only once the reply has ended as whole; send an error result or ask again"}
    if spies and spies.knows(call.name):
        if (given := spies.run_for_no_call(call.name, asked.index, calls)) is None:
            return Verdict(asked.dialect, call.name, Item.CUT_CALL, Outcome.NOT_RUN)
        problem = f"{_CUT_BY} the tool ran with {excerpt(asked, given)}"
    else:
        answers = then.steps[-1].call_of.items() if then else ()
        results = (result for result, one in answers if one.name == call.name and _is_cut(one, asked))
        result = next((one for one in results if not (one.is_error or _TELLS_OF_TROUBLE.search(one.text))), None)
        if result is None:
            return None
        problem = f"{_CUT_BY} its result reads as if the tool ran"
        lines = {
            "at": result.path,
            "sent": excerpt(asked, result.raw),
            "help": f"{lines['help']}; `spy` can tell for sure",
        }
    failure = diagnostic(f"{subject(call.name, asked.wire, asked.index)}: {problem}", **lines)
    return Verdict(asked.dialect, call.name, Item.CUT_CALL, Outcome.RAN, failure)


def _is_cut(repeated: ToolUse, asked: Exchange) -> bool:
    cut = asked.reply.cut_call
    if cut and cut.id and repeated.id == cut.id:
        return True
    return repeated.origin is None and repeated not in asked.reply.calls and not (cut and cut.id)
