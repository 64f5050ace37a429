"""What the model sees beside a result. Adapters move there whatever the wire cannot hold in the result."""

import json
from collections.abc import Iterator
from typing import TypeVar

from wiretest.conversation.exchange import Step
from wiretest.conversation.parts import Media, Part, Text, ToolResult, ToolUse
from wiretest.conversation.tool_calls import Delivery, ToolCall
from wiretest.conversation.words import SPEAKS_OF_MEDIA

_LONGEST_FILLER = 48
_Moved = TypeVar("_Moved", Media, Text)


def call_rank(call: ToolCall | ToolUse) -> tuple[str, str]:
    """A key that sorts calls by tool and arguments, as the model made them."""
    made = call.origin or call if isinstance(call, ToolUse) else call
    return made.name, json.dumps(made.arguments, sort_keys=True, default=repr)


def steps_of_turn(delivery: Delivery) -> list[Step]:
    """The result's step, and those after it that only the client's own doing set apart.

    Clients split parallel calls into a step each, and put a filler assistant message before an image.
    """
    first, steps = delivery.step, delivery.exchange.steps
    start = end = steps.index(first)
    while first.source and steps[start - 1 : start] and steps[start - 1].source is first.source:
        start -= 1
    while first.source and end + 1 < len(steps) and steps[end + 1].source is first.source:
        end += 1
    if end + 1 < len(steps) and _is_filler(steps[end + 1], certain=delivery.follows_call):
        end += 1
    return steps[start : end + 1]


def results_of_turn(delivery: Delivery) -> dict[ToolResult, ToolUse]:
    """Each result of the turn with its call, in the order in which they were paired."""
    return {result: call for step in steps_of_turn(delivery) for result, call in step.call_of.items()}


def _is_filler(step: Step, *, certain: bool) -> bool:
    """Whether the client put these few words in the model's mouth, as hosts need before a user message."""
    said = "".join(part.text for message in step.said for part in message.parts if isinstance(part, Text))
    has_media = any(isinstance(part, Media) for message in step.answer for part in message.parts)
    return has_media and not step.calls and (certain or (len(said) <= _LONGEST_FILLER and "?" not in said))


def is_narrated(delivery: Delivery) -> bool:
    """Whether the request has no result, and the client's plain messages stand for it."""
    return delivery.result not in delivery.step.call_of


def parts_beside(delivery: Delivery) -> Iterator[Part]:
    """The turn's content that belongs to no call's result."""
    for step in () if is_narrated(delivery) else steps_of_turn(delivery):
        for message in step.answer:
            for part in message.parts:
                if isinstance(part, Media) and message.role == "system":
                    continue  # No provider shows the model media from there.
                if not isinstance(part, ToolResult):
                    yield part
                elif part not in step.call_of:
                    yield from part.content


def moved_media(delivery: Delivery) -> list[Media]:
    """The media beside a result that most likely came from it. No wire says so, so this goes by order."""
    return share_of(delivery, [part for part in parts_beside(delivery) if isinstance(part, Media)])


def share_of(delivery: Delivery, beside: list[_Moved]) -> list[_Moved]:
    """Deals out what sits beside a turn's results, and gives this result's part."""
    if not beside:
        return []
    calls: dict[ToolResult, ToolUse] = results_of_turn(delivery)
    owners: list[ToolResult] = [result for result in calls if not result.media] or [*calls]
    if len(beside) < len(owners):
        said = " ".join(part.text for part in parts_beside(delivery) if isinstance(part, Text))
        likeliest = set(sorted(owners, key=lambda result: _doubt(result, calls[result], said))[: len(beside)])
        owners = [result for result in owners if result in likeliest]
    if delivery.result not in owners:
        return []
    place, share = owners.index(delivery.result), -(-len(beside) // len(owners))
    return beside[place * share : (place + 1) * share]


def _doubt(result: ToolResult, call: ToolUse, said: str) -> tuple[object, ...]:
    """A sort key that is least for the result that most likely had a file. The calls' order tells nothing."""
    is_named = len(call.id) > 1 and call.id in said
    return not is_named, call.name not in said, result.is_error, not stands_for_media(result, call), call_rank(call)


def stands_for_media(result: ToolResult, call: ToolUse) -> bool:
    """Whether the result reads as if a file had been taken out of it."""
    text = result.text
    return not text.strip() or bool(SPEAKS_OF_MEDIA.search(f"{call.name} {text[:200]}"))
