"""The content of a snapshot: verdict lines, then the messages after the last tool call.

It holds nothing that the model chose or that the provider numbered, so it changes only when the
client's behaviour does. It knows no expected values: its verdicts say what was sent.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wiretest.checks.call_order import in_steady_order, stand_ins
from wiretest.checks.turn import call_rank, steps_of_turn
from wiretest.checks.verdict_lines import Observation
from wiretest.checks.verdicts import Examination
from wiretest.conversation import media
from wiretest.conversation.diagnostic import concealed
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.noise import is_incidental, mask_by_key, number_calls, with_calls_numbered
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Media
from wiretest.conversation.tool_calls import Delivery, ToolCall
from wiretest.conversation.volatile import OMIT, Volatile
from wiretest.conversation.words import words_of
from wiretest.wires import WIRES
from wiretest.wires.openai_responses.replies import is_later_reasoning

FORMAT_KEY, FORMAT = "wiretest_snapshot", 1


class NamedCall(NamedTuple):
    name: str
    """As the verdict lines have it, such as `screenshot #2`."""
    call: ToolCall
    delivery: Delivery | None
    """The first copy of its result."""

    def lines(self) -> Iterator[Observation]:
        name, call, delivery = self
        if delivery is None:
            yield Observation(name, Item.RESULT, Outcome.NOT_SENT)
            return
        examination, result = Examination(call, delivery), delivery.result
        has_text = any(any(words_of(part)) for part in result.content)
        flag = Outcome.SET if result.is_error else Outcome.NOT_SET if result.can_flag else Outcome.NO_FLAG
        yield Observation(name, Item.NAME, examination.name().outcome)
        yield Observation(name, Item.TEXT, Outcome.SENT if has_text else Outcome.NONE)
        yield Observation(name, Item.ERROR_FLAG, flag)
        for block in examination.sent_media():
            yield Observation(name, Item(block.kind), examination.sent_block(block).outcome, _label(block))
        # With no label: the text is in the snapshot itself, where `ignore` applies to it.
        yield from (Observation(name, Item.DOCUMENT, outcome) for _, outcome in examination.text_documents())
        yield from (Observation(name, *_as_text(found)) for _, found in examination.files_as_text())


def named_calls(calls: Sequence[ToolCall]) -> dict[str, list[NamedCall]]:
    """For each dialect, the calls that were answered on it, or made on it and never answered, in the steady order."""
    named: dict[str, list[NamedCall]] = {}
    count: Counter[tuple[str, str]] = Counter()
    for call in in_steady_order(calls):
        firsts: dict[str, Delivery | None] = {one.exchange.dialect: one for one in reversed(call.deliveries)}
        if call.made_in and not firsts:
            firsts[call.made_in.dialect] = None
        for dialect, delivery in firsts.items():
            count[dialect, call.name] += 1
            name = f"{call.name} #{number}" if (number := count[dialect, call.name]) > 1 else call.name
            named.setdefault(dialect, []).append(NamedCall(name, call, delivery))
    return named


def observe(calls: Sequence[ToolCall]) -> dict[str, list[Observation]]:
    """For each dialect, what its requests carried for each call."""
    return {dialect: [line for one in named for line in one.lines()] for dialect, named in named_calls(calls).items()}


def excused_lines(calls: Sequence[ToolCall]) -> set[tuple[Item, Outcome, str]]:
    """The `as text` lines, less their calls, for files that are spelled out with no fault, such as a page's icon.

    A stored snapshot of format 1 may have them or not.
    """
    examinations = [Examination(call, delivery) for call in calls for delivery in call.deliveries]
    written = {_as_text(found) for one in examinations for _, found in one.written_files()}
    return written - {_as_text(found) for one in examinations for _, found in one.files_as_text()}


def _as_text(found: media.Embedded) -> tuple[Item, Outcome, str]:
    return Item(media.kind_of(found.media_type)), Outcome.AS_TEXT, media.label(found.data) if found.data else ""


def _label(block: Media) -> str:
    return media.label(block.data) if block.data else "<by reference>" if block.reference else "<undecodable>"


def take_snapshots(exchanges: Sequence[Exchange], calls: Sequence[ToolCall], volatile: Volatile) -> dict[str, str]:
    """The text of a snapshot for each dialect on which a tool was called."""
    last: dict[str, Exchange] = {}
    for exchange in exchanges:
        if any(step.calls or step.results for step in exchange.steps):
            last[exchange.dialect] = exchange
    observations = observe(calls)
    snapshots = {}
    for dialect, exchange in last.items():
        lines = observations.get(dialect) or [Observation(call.name, Item.RESULT, Outcome.NOT_SENT) for call in calls]
        content = {"verdicts": [*map(str, lines)], **_Tail(exchange, volatile).content(), FORMAT_KEY: FORMAT}
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        # Half a surrogate pair has no UTF-8 form, and this writes its JSON escape.
        snapshots[dialect] = exchange.redact(text.encode(errors="backslashreplace").decode())
    return snapshots


class _Tail:
    """The last calls of a request and the messages after them, with all that is volatile masked."""

    def __init__(self, exchange: Exchange, volatile: Volatile) -> None:
        self._exchange = exchange
        self._volatile = volatile
        self._wire = WIRES[exchange.wire or ""]
        steps = exchange.steps
        start = max(index for index, step in enumerate(steps) if step.calls or step.results)
        if answered := next(iter(steps[start].call_of.items()), None):
            start = steps.index(steps_of_turn(Delivery(exchange, steps[start], answered[1], answered[0]))[0])
        self._steps = steps[start:]
        self._calls = sorted((call for step in self._steps for call in step.calls), key=call_rank)
        self._stand_ins = stand_ins(exchange, self._steps, self._calls)
        self._placed: Any = None
        self._ids = number_calls(self._calls)
        self._other_ids: dict[str, str] = {}
        parts = [part for step in self._steps for message in step.answer for part in message.parts]
        parts += [part for step in self._steps for result in step.results for part in result.content]
        self._labels = {part.encoded: _label(part) for part in parts if isinstance(part, Media) and part.encoded}

    def content(self) -> dict[str, Any]:
        messages: list[Any] = []
        for step in self._steps:
            if step.said and messages:
                messages.append("<the model's turn>")
            for message in (one for one in step.answer if not is_later_reasoning(one.raw)):
                masked = self._volatile.rewrite(message.raw, message.path, self._mask, self._wire.payload_keys)
                messages += [] if masked is OMIT else [masked]
        calls = {f"<call {number}>": call.name for number, call in enumerate(self._calls, 1)}
        return {"calls": calls, "messages": messages}

    def _mask(self, key: str, value: Any) -> Any:
        if self._stand_ins and value is not self._placed and (other := self._stand_ins.get(id(value))):
            self._placed = other.raw
            masked = self._volatile.rewrite(other.raw, other.path, self._mask, self._wire.payload_keys, key)
            self._placed = None
            return masked
        if is_incidental(self._wire, key, value):
            return OMIT
        if (masked := mask_by_key(self._wire, key, value, self._name_id)) or not isinstance(value, str):
            return masked or value
        head, comma, encoded = value.partition(",") if value.startswith("data:") else ("", "", value)
        if label := self._labels.get(encoded):
            return head + comma + label
        value = with_calls_numbered(value, self._ids)
        return self._volatile.mask(self._wire.mask_ids(concealed(self._exchange, value)))

    def _name_id(self, value: str) -> str:
        return self._ids.get(value) or self._other_ids.setdefault(value, f"<id {len(self._other_ids) + 1}>")
