"""What the model sees beside a result. Adapters move there whatever the wire cannot hold in the result."""

from collections.abc import Iterator

from wiretest.conversation.exchange import Step
from wiretest.conversation.parts import Media, Part, Text, ToolResult
from wiretest.conversation.tool_calls import Delivery

_LONGEST_FILLER = 48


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


def _is_filler(step: Step, *, certain: bool) -> bool:
    """A few words that a client puts in the model's mouth, for hosts that take no user message after a result."""
    said = "".join(part.text for message in step.said for part in message.parts if isinstance(part, Text))
    has_media = any(isinstance(part, Media) for message in step.answer for part in message.parts)
    return has_media and not step.calls and (certain or (len(said) <= _LONGEST_FILLER and "?" not in said))


def is_narrated(delivery: Delivery) -> bool:
    """The request has no result, and the client's plain messages stand for it."""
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
    beside = [part for part in parts_beside(delivery) if isinstance(part, Media)]
    if not beside:
        return []
    results = [result for step in steps_of_turn(delivery) for result in step.call_of]
    owners = [result for result in results if not result.media] or results
    if delivery.result not in owners:
        return []
    place, share = owners.index(delivery.result), -(-len(beside) // len(owners))
    return beside[place * share : (place + 1) * share]
