"""The verdicts on what a scenario's tools returned."""

import re
from collections.abc import Sequence

from wiretest.checks.cache_stability import check_cache_stable
from wiretest.checks.survival import Expectation, deliveries_in, examine, no_result
from wiretest.checks.turn import parts_beside
from wiretest.checks.verdicts import Examination, Verdict
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Media, Text
from wiretest.conversation.tool_calls import Delivery, ToolCall, names_meant
from wiretest.scenarios.scenario import Answer, Output, Scenario
from wiretest.session.exchange_log import ExchangeLog

_NOTE = re.compile(r"image|picture|photo|attach|media|\bfile|binary|vision|omit|support|remov", re.IGNORECASE)
_WORDS_OF_A_NOTE = 5


def main_requests(session: ExchangeLog) -> list[Exchange]:
    """The requests to a model that belong to the scenario, unlike one for a title."""
    return [exchange for exchange in session.exchanges if exchange.wire and not exchange.is_side]


def judge_scenario(scenario: Scenario, session: ExchangeLog) -> list[Verdict]:
    """Judge each result where it is first sent, and again after the user's next message."""
    calls, exchanges, asked = session.tool_calls, session.exchanges, main_requests(session)
    verdicts = []
    for answer in scenario.answers:
        made = (call for call in calls if names_meant(answer.tool, [call.name]) and call.arguments == answer.arguments)
        call = next(made, None)
        if call is None or not call.deliveries:
            verdicts.append(no_result(call.name if call else answer.tool, "", calls, exchanges))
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
    if scenario.upset in ("reload", "429") and all(verdict.item != Item.RESULT for verdict in verdicts):
        failure = "\n\n".join(check_cache_stable(asked))
        outcome = Outcome.CHANGED if failure else Outcome.KEPT
        verdicts.append(Verdict(asked[-1].dialect, "", Item.CACHE_PREFIX, outcome, failure))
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
        call.name,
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
