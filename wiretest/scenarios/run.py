"""One run of a scenario, whoever drives the agent: its script, and what came of it against the known losses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from wiretest.checks.verdicts import Verdict
from wiretest.conversation.diagnostic import concealed, printable
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item
from wiretest.scenarios.conformance import judge_scenario, main_requests, unsent_follow_up
from wiretest.scenarios.known_losses import KnownLoss
from wiretest.scenarios.scenario import Scenario
from wiretest.session.core import SessionCore
from wiretest.session.script.stock import stock_answer


@dataclass
class Conclusion:
    wire: str = ""
    streamed: bool = False
    verdicts: list[Verdict] = field(default_factory=list)
    losses: list[tuple[str, str]] = field(default_factory=list)
    """Each loss by its name in the matrix, with its message."""
    known: dict[str, KnownLoss] = field(default_factory=dict)
    fixed: list[str] = field(default_factory=list)
    """The known losses that did not happen."""
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Other failures, such as a refused request, which can never be known losses."""
    skip_reason: str = ""
    """Why the run shows nothing of what the scenario is about."""

    @property
    def new_losses(self) -> list[tuple[str, str]]:
        return [(loss, message) for loss, message in self.losses if loss not in self.known]


def waived_rules(scenario: Scenario) -> list[str]:
    """Without vision a placeholder is the right thing to send. The tool of a cut has optional parameters on purpose."""
    return ["strict-by-default"] if scenario.cut else [] if scenario.vision else ["placeholder-for-media"]


def begin(scenario: Scenario, session: SessionCore) -> Scenario:
    """Script the session, and give the scenario whose tools the agent is to call."""
    session.script(scenario.steps, side=stock_answer, quirks=scenario.quirks)
    if not scenario.cut:
        return scenario
    return replace(scenario, on_call=session.start_spying().wrap(lambda **arguments: None, scenario.answers[0].tool))


def conclude(
    scenario: Scenario,
    session: SessionCore,
    known: Sequence[KnownLoss],
    error: BaseException | None = None,
    *,
    judge: Callable[[Scenario, SessionCore], list[Verdict]] = judge_scenario,
    wire: str = "",
) -> Conclusion:
    """Judge the run, and empty the session's ledger. `error` is what the agent raised. `wire` is for a gateway."""
    asked = main_requests(session)
    script = session.player
    note = script.quirk_note if script else ""
    end = Conclusion(wire, streamed=any(exchange.prompt.stream for exchange in asked))
    if seen := asked or [exchange for exchange in session.exchanges if exchange.wire]:
        end.wire = wire or seen[0 if scenario.upset == "other_provider" else -1].dialect
    end.skip_reason = _why_skipped(scenario, session, asked, error)
    if scenario.cut and script and script.cuts:
        # Raising is a sound answer to a broken reply.
        end.verdicts, error = session.cut_verdicts(), None
    elif not (error or end.skip_reason):
        end.verdicts = judge(scenario, session)
    session.verdicts += end.verdicts
    findings = session.options.unwaived(session.findings)
    errors = [finding for finding in findings if finding.severity == "error"]
    end.warnings = sorted({finding.rule for finding in findings if finding.severity == "warning"})
    losses = [(f"{one.item} {one.outcome}", one.failure) for one in end.verdicts if one.failure]
    if error and not end.skip_reason:
        message = concealed(seen[-1], str(error)) if seen else str(error) if wire else ""
        losses.append((f"crash {type(error).__name__}", printable(f"{type(error).__name__}: {message}"[:300])))
    in_ledger = {message for _, message in losses} | {str(finding) for finding in errors}
    losses = [(loss, f"{message}\n  note  {note}" if note else message) for loss, message in losses]
    end.losses = list(dict.fromkeys([*losses, *((finding.rule, str(finding)) for finding in errors)]))

    is_judged = not (error or end.skip_reason)
    is_lost = any(verdict.item == Item.RESULT and verdict.failure for verdict in end.verdicts)
    if script and (is_lost or not is_judged):
        script.give_up()
    if is_judged and not is_lost and (unsent := unsent_follow_up(scenario, asked)):
        end.problems.append(unsent)
    elif seen:
        session.note_leftovers(more_may_come=True)
    end.problems += [problem for problem in session.ledger.drain() if problem not in in_ledger]
    end.known = {loss: one for one in known if one.applies_to(scenario, end.wire) for loss in one.losses}
    if is_judged:
        end.fixed = [loss for loss in end.known if loss not in dict(end.losses)]
    if scenario.upset == "other_provider" and asked:
        # What is known of the second provider's wire may show here too, and need not.
        there = [one for one in known if one.applies_to(scenario, asked[-1].dialect)]
        end.known = {loss: one for one in there for loss in one.losses} | end.known
    return end


def _why_skipped(scenario: Scenario, session: SessionCore, asked: list[Exchange], error: BaseException | None) -> str:
    if session.options.mode == "live" and (scenario.quirks or scenario.cut or scenario.upset == "429"):
        return "Only a script can answer so, and a real model was asked."
    if not (asked and session.player):
        return ""
    if scenario.upset == "429" and asked[-1].response.status == 429:
        return "The client does not retry after a 429."
    if error:
        return ""
    if scenario.quirks and set(scenario.quirks) <= set(session.player.idle_quirks):
        is_streamed = any(exchange.prompt.stream for exchange in asked)
        return "This wire has no such quirk." if is_streamed else "The client did not stream."
    models = {(exchange.dialect, exchange.prompt.model) for exchange in asked}
    if scenario.upset == "other_provider" and len(models) == 1 and not unsent_follow_up(scenario, asked):
        return "The second turn went to the same model, although `turn.other_provider` asks for another."
    return ""
