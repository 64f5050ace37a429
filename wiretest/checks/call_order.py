"""An order for parallel calls that is the same whichever the model made first."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from wiretest.checks.turn import call_rank, moved_media
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.jsontext import as_object, child_path
from wiretest.conversation.parts import Media, Message, Text, ToolUse
from wiretest.conversation.tool_calls import Delivery, ToolCall


class Located(NamedTuple):
    path: str
    raw: Any


_Belongings = dict[ToolUse, list[Located]]
"""The JSON values that were sent for each call, with the calls in the model's order."""


def in_steady_order(calls: Sequence[ToolCall]) -> list[ToolCall]:
    """Sort the calls of each turn by tool and arguments. Turns keep their order."""
    turns = (list(turn) for _, turn in groupby(calls, _turn_of))
    return [call for turn in turns for call in (sorted(turn, key=call_rank) if len(turn) > 1 else turn)]


def _turn_of(call: ToolCall) -> object:
    if call.made_in and not call.made_in.is_report:
        return call.made_in
    return call.deliveries[0].step if call.deliveries else call


def stand_ins(exchange: Exchange, steps: list[Step], steady: list[ToolUse]) -> dict[int, Located]:
    """What would stand in place of each JSON value, by its `id`, had the model made the calls in the steady order.

    Only the model's order is undone. Whatever the client did to that order, or put between results, stays in sight.
    """
    made = [call for step in steps for call in step.calls]
    if made == steady:
        return {}
    results: _Belongings = {call: [] for call in made}
    moved: dict[ToolUse, list[Media]] = {call: [] for call in made}
    for step in steps:
        for result, call in step.call_of.items():
            if call in results and isinstance(result.raw, dict):
                results[call].append(Located(result.path, result.raw))
                moved[call] += moved_media(Delivery(exchange, step, call, result))
    messages = [message for step in steps for message in step.answer]
    return {**_exchanged(results, steady), **_exchanged(_beside(moved, messages), steady)}


def _exchanged(belongings: _Belongings, steady: list[ToolUse]) -> dict[int, Located]:
    """Map each value's `id` to the value for its place. Empty unless they can trade places one for one."""
    places = [id(value.raw) for values in belongings.values() for value in values]
    if len({len(values) for values in belongings.values() if values}) != 1 or len(set(places)) < len(places):
        return {}
    return dict(zip(places, (value for call in steady for value in belongings.get(call, ())), strict=True))


def _beside(moved: dict[ToolUse, list[Media]], messages: list[Message]) -> _Belongings:
    """Each call's moved media: with its message if it has that to itself, else with its caption if all have one."""
    moved = {call: blocks for call, blocks in moved.items() if blocks}
    home = {part: message for message in messages for part in message.parts}
    if not all(block in home for blocks in moved.values() for block in blocks):
        return {}
    own = {call: dict.fromkeys(home[block] for block in blocks) for call, blocks in moved.items()}
    homes = [message for found in own.values() for message in found]
    if len(set(homes)) == len(homes) and all(isinstance(one, Text | Media) for at in homes for one in at.parts):
        return {call: [Located(one.path, one.raw) for one in found] for call, found in own.items()}
    values = {call: [Located(block.path, block.raw) for block in blocks] for call, blocks in moved.items()}
    for end, side in ((0, -1), (-1, 1)):
        captions = {call: [*_text_beside(blocks[end], home[blocks[end]], side)] for call, blocks in moved.items()}
        if all(captions.values()):
            return {call: values[call] + captions[call] for call in moved}
    return values


def _text_beside(block: Media, message: Message, side: int) -> Iterator[Located]:
    place = message.parts.index(block)
    if not (0 <= place + side < len(message.parts) and isinstance(message.parts[place + side], Text)):
        return
    for key, values in as_object(message.raw).items():
        if isinstance(values, list) and len(values) == len(message.parts) and values[place] is block.raw:
            yield Located(child_path(child_path(message.path, key), place + side), values[place + side])
