"""Works out which of the files beside a turn's results the model will take for one call's.

No wire gives a moved file an owner. The model goes by a caption that names the call, and else by order.
"""

import re
from collections.abc import Mapping

from wiretest.checks.turn import parts_beside, results_of_turn, stands_for_media, steps_of_turn
from wiretest.conversation.jsontext import strings_in
from wiretest.conversation.parts import Media, Part, Text, ToolResult, ToolUse
from wiretest.conversation.tool_calls import Delivery

_LABEL = re.compile(r"(?=[\w.-]*\d|[\w-]+\.\w)\w[\w.-]{2,}\w")
"""A word that can stand for a file, as an identifier or a file name does."""
_LONGEST_CAPTION = 200


class Siblings:
    """What is known of the other results of a turn, while several are checked."""

    def __init__(self, file_counts: Mapping[ToolResult, int] | None = None) -> None:
        self.file_counts = file_counts or {}
        """How many files each tool returned, where a spy saw that."""
        self.taken: set[Media] = set()
        """The blocks that already stand for some result's file."""


def moved_for(delivery: Delivery, wanted: int, siblings: Siblings) -> tuple[list[Media], list[Media]]:
    """The blocks that can be a result's `wanted` moved files: those captioned as its own, and those in its place."""
    beside, calls = list(parts_beside(delivery)), results_of_turn(delivery)
    results = {result: calls[result] for step in steps_of_turn(delivery) for result in step.results if result in calls}
    blocks = [part for part in beside if isinstance(part, Media)]
    if len(results) < 2 or not blocks or delivery.result not in results:
        return [], blocks
    names = _names(results)
    captions = _captions(beside, [name for own in names.values() for name in own])
    named = [block for block in blocks if _mentions(captions[block], names[delivery.result])]
    if len(named) >= wanted:
        return named, []
    # Only an id is sure enough to give a block away. A tool's name can head all the files of a turn.
    others = {result: [call.id] for result, call in results.items() if len(call.id) > 1}
    served = {result for result, ids in others.items() if any(_mentions(text, ids) for text in captions.values())}
    ids = [call_id for own in others.values() for call_id in own]
    free = [block for block in blocks if block not in named and not _mentions(captions[block], ids)]
    waiting = {result: call for result, call in results.items() if result is delivery.result or result not in served}
    start, end = _place(delivery.result, waiting, wanted - len(named), len(free), siblings.file_counts)
    return named, [block for block in free[start:end] if block not in siblings.taken]


def _place(
    own: ToolResult, results: dict[ToolResult, ToolUse], wanted: int, sent: int, counts: Mapping[ToolResult, int]
) -> tuple[int, int]:
    """The span of the `sent` files in which a result's own lie, if they come in the order of the results."""
    order = [*results]
    sides = order[: order.index(own)], order[order.index(own) + 1 :]
    if all(result in counts for result in order):
        before, after = (sum(max(counts[one] - len(one.media), 0) for one in side) for side in sides)
        if before + wanted + after == sent:
            return before, sent - after
    earlier, later = ([result for result in side if not result.media] for side in sides)
    if not earlier:
        return 0, max(wanted, sent - len(later))
    if not later:
        return max(min(len(earlier), sent - wanted), 0), sent
    # In the middle, a result on one side may have had no file and one on the other several.
    before, after = (
        sum(one.text == own.text or stands_for_media(one, results[one]) for one in side if not one.is_error)
        for side in (earlier, later)
    )
    return (before, sent - after) if before + wanted + after <= sent and not counts else (0, sent)


def _names(results: dict[ToolResult, ToolUse]) -> dict[ToolResult, set[str]]:
    """For each result, the words that tell its call from the others of the turn."""
    words = {}
    for result, call in results.items():
        arguments = (text for _, text in strings_in(call.arguments))
        text = result.text[:_LONGEST_CAPTION].strip()
        words[result] = {word for word in (call.id, call.name, text, *arguments, *_LABEL.findall(text)) if word[1:]}
    return {
        result: own.difference(*(other for other in words.values() if other is not own))
        for result, own in words.items()
    }


def _captions(beside: list[Part], names: list[str]) -> dict[Media, str]:
    """The text before each block, or after it if captions follow their files."""
    parts = [part for part in beside if isinstance(part, Text | Media)]
    if isinstance(parts[-1], Text) and _mentions(parts[-1].text, names) and not _opens_with_name(parts, names):
        parts.reverse()
    captions, caption = {}, ""
    for part in parts:
        if isinstance(part, Text):
            caption = part.text
        else:
            captions[part] = f"{caption} {part.name}"
    return captions


def _opens_with_name(parts: list[Text | Media], names: list[str]) -> bool:
    first = next(index for index, part in enumerate(parts) if isinstance(part, Media))
    return any(isinstance(part, Text) and _mentions(part.text, names) for part in parts[:first])


def _mentions(text: str, names: set[str] | list[str]) -> bool:
    return any(name in text and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text) for name in names)
