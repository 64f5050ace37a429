"""Judges one run of a scenario, and sets its losses against those that the test says are known."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from wiretest.checks.survival import Expectation, deliveries_in, examine, no_result
from wiretest.checks.turn import parts_beside
from wiretest.checks.verdicts import Examination, Verdict
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import SCENARIO_LOSSES, Item, Outcome
from wiretest.conversation.parts import Media, Text
from wiretest.conversation.tool_calls import Delivery, ToolCall
from wiretest.errors import WiretestError
from wiretest.rules import RULES
from wiretest.scenarios.builtin import SCENARIOS, Answer, Output, Scenario
from wiretest.session.exchange_log import ExchangeLog
from wiretest.wires import WIRES

_NOTE = re.compile(r"image|picture|photo|attach|media|\bfile|binary|vision|omit|support|remov", re.IGNORECASE)
_WORDS_OF_A_NOTE = 5
_ITEM_OF_LOSS = {f"{item} {outcome}": item for item, outcomes in SCENARIO_LOSSES.items() for outcome in outcomes}


def judge_scenario(scenario: Scenario, session: ExchangeLog) -> list[Verdict]:
    """Judge each result where it is first sent, and again after the user's next message."""
    calls, exchanges = session.tool_calls, session.exchanges
    asked = [exchange for exchange in exchanges if exchange.wire]
    verdicts = []
    for answer in scenario.answers:
        call = next(
            (call for call in calls if (call.name, call.arguments) == (answer.tool, answer.call.arguments)), None
        )
        if call is None or not call.deliveries:
            verdicts.append(no_result(answer.tool, "", calls, exchanges))
            continue
        verdicts += _judge_copy(answer, call, call.deliveries[0], session, vision=scenario.vision)
        if not (scenario.follow_ups and _says(asked[-1], scenario.follow_ups[-1])):
            continue
        if again := deliveries_in(asked[-1], [call]):
            verdicts += _judge_copy(answer, call, again[-1][1], session, vision=True)
        elif not (asked[-1].prompt.stateful and scenario.vision):
            headline = f"{subject(call.name, asked[-1].wire, asked[-1].index)}: the result was lost from the history"
            failure = diagnostic(headline, help="send each of `scenario.turns` in the same conversation")
            verdicts.append(Verdict(asked[-1].dialect, call.name, Item.RESULT, Outcome.LOST, failure))
    return verdicts


def unsent_follow_up(scenario: Scenario, exchanges: Sequence[Exchange]) -> str:
    """A failure if the test never sent the user's later messages, else empty. It can be no known loss."""
    if all(any(_says(exchange, prompt) for exchange in exchanges) for prompt in scenario.follow_ups):
        return ""
    headline = f"{scenario.name}: the user's second message was never sent"
    return diagnostic(headline, help="run the agent once for each of `scenario.turns`, in the same conversation")


def _says(exchange: Exchange, prompt: str) -> bool:
    parts = (part for message in exchange.prompt.messages for part in message.parts)
    return any(isinstance(part, Text) and prompt in part.text for part in parts)


def _judge_copy(
    answer: Answer, call: ToolCall, delivery: Delivery, session: ExchangeLog, *, vision: bool
) -> list[Verdict]:
    output = answer.output
    wanted = Expectation(
        answer.tool,
        [output.text] if output.text else [],
        [file.data for file in (output.files if vision else output.documents)],
        output.failed,
        answer.call.arguments,
        error_marker=session.options.error_marker,
    )
    verdicts = examine(call, delivery, wanted, session.exchanges)
    return verdicts if vision else [*verdicts, _judge_without_vision(output, call, delivery)]


def _judge_without_vision(output: Output, call: ToolCall, delivery: Delivery) -> Verdict:
    examination, result = Examination(call, delivery), delivery.result
    beside = list(parts_beside(delivery))
    advice = "when `turn.vision` is false, send a note in the image's place, and keep the image in the history"
    if block := next((part for part in [*result.content, *beside] if isinstance(part, Media)), None):
        loss = "the image was sent to a text-only model"
        return examination.fail(Item.UNSEEN_IMAGE, Outcome.SENT, loss, advice, block.path, block.raw)
    if part := next((part for part, _ in examination.written_files()), None):
        loss = "the image reached a text-only model as text"
        return examination.fail(Item.UNSEEN_IMAGE, Outcome.AS_TEXT, loss, advice, part.path, part.text)
    added = " ".join([result.text, *(part.text for part in beside if isinstance(part, Text))]).replace(output.text, "")
    # A few stray words are only the keys of JSON around the tool's text.
    if _NOTE.search(added) or len(set(re.findall(r"\w+", added))) >= _WORDS_OF_A_NOTE:
        return Verdict(delivery.exchange.dialect, call.name, Item.IMAGE, Outcome.NOTED)
    return examination.fail(Item.NOTE, Outcome.MISSING, "the image was left out, and no note tells the model", advice)


@dataclass(frozen=True)
class KnownLoss:
    """One `wiretest_known_loss` marker."""

    losses: tuple[str, ...]
    reason: str
    kind: str
    scenarios: tuple[str, ...]
    wires: tuple[str, ...]
    stream: bool | None

    def applies_to(self, scenario: Scenario, wire: str) -> bool:
        if self.stream not in (None, scenario.stream) or not any(fnmatchcase(wire, name) for name in self.wires):
            return False
        if self.scenarios:
            return any(fnmatchcase(scenario.name, name) for name in self.scenarios)
        return all(_can_show(scenario, loss) for loss in self.losses)


def known_loss(
    *losses: str,
    reason: str = "",
    kind: str = "bug",
    scenario: str | Sequence[str] = (),
    wire: str | Sequence[str] = "*",
    stream: bool | None = None,
) -> KnownLoss:
    """Read a marker's arguments, and refuse one that names nothing, since it would never apply."""
    known = KnownLoss(losses, reason, kind, _names(scenario), _names(wire), stream)
    if not losses:
        raise WiretestError('name the loss as the matrix does, as in `wiretest_known_loss("image lost", wire=...)`')
    for loss in losses:
        if not re.fullmatch(r"crash \w+", str(loss)):
            _require("loss", str(loss), [*_ITEM_OF_LOSS, *RULES])
    for name in known.scenarios:
        _require("scenario", name, [scenario.name for scenario in SCENARIOS], is_pattern=True)
    for name in known.wires:
        if not any(name.startswith(f"{wire}-") for wire in WIRES):
            _require("wire", name, list(WIRES), is_pattern=True)
    return known


def _names(value: str | Sequence[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _require(noun: str, name: str, names: list[str], *, is_pattern: bool = False) -> None:
    if not any(fnmatchcase(other, name) if is_pattern else other == name for other in names):
        [closest] = get_close_matches(name, names, n=1, cutoff=0)
        raise WiretestError(f"there is no {noun} {name!r}; did you mean {closest!r}?")


def _can_show(scenario: Scenario, loss: str) -> bool:
    """Whether the scenario has the thing that the loss is about."""
    outputs = [answer.output for answer in scenario.answers]
    at_stake = {
        Item.TEXT: any(output.text for output in outputs),
        Item.IMAGE: any(output.images for output in outputs) and any(turn.vision for turn in scenario.turns),
        Item.DOCUMENT: any(output.documents for output in outputs),
        Item.ERROR_FLAG: any(output.failed == (loss == "error flag lost") for output in outputs),
        Item.NOTE: not scenario.vision,
        Item.UNSEEN_IMAGE: not scenario.vision,
    }
    return at_stake.get(_ITEM_OF_LOSS.get(loss, Item.RESULT), True)


def both_forms() -> Iterator[Scenario]:
    for scenario in SCENARIOS:
        yield from (scenario, replace(scenario, stream=True))
