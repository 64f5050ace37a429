"""What becomes of a result after it was first sent, as when a history is saved and loaded."""

import json
from collections import Counter
from collections.abc import Iterator

from wiretest.conversation.cuts import find_cut, parting
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.parts import Media, ToolResult, ToolUse
from wiretest.conversation.words import SPEAKS_OF_MEDIA, words_of
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import media_in
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.written_media import files_in
from wiretest.wires import WIRES

_Copy = tuple[Step, ToolResult, ToolUse]
_FAILED = ex.tool_result("Timed out.", is_error=True)
_GOES_ON = [{"role": "assistant", "content": "It timed out."}, {"role": "user", "content": "Why?"}]


def _resumed(result: ex.Json) -> ex.Example:
    example = ex.anthropic(result)
    example.body["messages"] += _GOES_ON
    return example.after({"content": [ex.text("It timed out.")]}, messages=ex.anthropic(_FAILED).body["messages"])


def _keys(call: ToolUse, step: Step, position: int | None) -> list[object]:
    """What a call is known by in another request, the surest first. Some hosts give no ids, or always the same."""
    arguments = json.dumps(call.arguments, sort_keys=True, default=repr)
    place = position is not None and call in step.calls and (call.id, arguments, position, step.calls.index(call))
    return [key for key in (position is not None and call.origin, place, call.id and (call.id, arguments)) if key]


def _copies(step: Step, position: int, _: object) -> list[tuple[object, _Copy]]:
    """Each result by its call's keys."""
    return [(key, (step, result, call)) for result, call in step.call_of.items() for key in _keys(call, step, position)]


def _earlier_copy(call: ToolUse, before: Exchange, at: Place) -> _Copy | None:
    has_grown = len(at.exchange.steps) > len(before.steps)
    # The newest results have no earlier copy, which spares most requests the index.
    if at.step.source is before or (at.in_last_step and has_grown) or at.exchange.prompt.stateful:
        return None
    old = before.steps[at.position] if at.position < len(before.steps) else None
    if old and (old.said, old.answer) == (at.step.said, at.step.answer):
        return None
    # In a history that has lost turns the calls have moved, so only an id tells them apart.
    keys = _keys(call, at.step, at.position if has_grown else None)[: 1 if call.origin else None]
    # A key that several share tells nothing.
    return next((found[0] for found in map(at.history(_copies, before).get, keys) if found and len(found) == 1), None)


@rule(
    "result-changed",
    (ToolResult, "may be resent"),
    help="store each result whole, with its flag and its name, and send it again as it was",
    scopes=[Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost")],
    bad=_resumed(ex.tool_result("Timed out.")),
    good=_resumed(_FAILED),
)
def result_changed(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result that was sent before comes again with another error flag, name or text.

    The usual cause is a history that was saved and loaded. A flag that changes on the same text is an error. The rest
    warns, since clients shorten and clear old results on purpose. Taking old media out is fine. Where the model's own
    call was seen, a new name is `call-renamed` or `tool-not-offered`.
    """
    call, exchange = at.step.call_of.get(result), at.exchange
    if not (at.sequel and call) or exchange.wire == "text":
        return
    before = at.sequel.before
    if not (copy := _earlier_copy(call, before, at)):
        return
    step, old, old_call = copy
    if not call.origin and call.name != old_call.name:
        yield Fault(call.path, "the call has another name than before", call.name, was=old_call.name, unsure=True)
    was, now = _words(old), _words(result)
    has_flags = all(_has_flag(*pair) for pair in ((old, before), (result, exchange)))
    # A flag that only another wire's adapter sets was missing before, which is no fault of this request.
    has_flags = has_flags and (old.is_error or before.wire == exchange.wire)
    if has_flags and old.is_error != result.is_error and (was == now or (old.is_error and was in now and was)):
        how = "was set before, and is lost" if old.is_error else "is set on a result that was a success before"
        yield Fault(result.path, f"the error flag {how}", result.raw)
    elif was != now and before.wire == exchange.wire and not _is_about_media(step, old, at.step, result):
        cut = find_cut(was, now)
        what = f"was {cut}" if cut else "is gone" if not now else "has changed"
        flag = ", and its error flag is lost" if has_flags and old.is_error and not result.is_error else ""
        shown = cut.spots(exchange) if cut else parting(exchange, was, now)
        yield Fault(result.path, f"the text that was sent before {what}{flag}", shown[1], was=shown[0], unsure=True)


def _words(result: ToolResult) -> str:
    return "\n".join(words.strip() for part in result.content for words in words_of(part))


def _has_flag(result: ToolResult, exchange: Exchange) -> bool:
    return result.can_flag and not WIRES[exchange.wire or ""].refuses_flag(exchange.prompt.model)


def _is_about_media(old_step: Step, old: ToolResult, step: Step, result: ToolResult) -> bool:
    """Whether only media has gone or come back, with the words that announce it or the note that stands for it."""
    if files_in(old.text) and not files_in(result.text):
        return True
    if len(media_in(step.answer)) == len(media_in(old_step.answer)):
        return False
    now = _words(result)
    return all(line in now or SPEAKS_OF_MEDIA.search(line) for line in _words(old).splitlines())


@rule(
    "image-sent-twice",
    (Step, "several parts"),
    help="send each image once: in its result, or after the turn's results",
    scopes=[Scope(on.EVERYWHERE, "C", on.EVIDENT, effect="lost")],
    bad=ex.anthropic(ex.tool_result([ex.image()]), ex.image()),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def image_sent_twice(step: Step, at: Place) -> Iterator[Fault]:
    """A tool's image is sent twice in one request, so it is paid for twice and can read as two.

    An adapter copies it beside the result and leaves it inside too, or attaches the images of earlier turns again.
    Two calls may well return the same picture, and one call many equal frames, which is fine.
    """
    images = [*filter(_source, media_in(step.answer, "image"))]
    if len(images) < 2 or not step.call_of:
        return
    holder = {part: result for result in step.call_of for part in result.media}
    beside = [part for part in images if part not in holder]
    # Each result with no image of its own can account for one copy beside the results.
    spare = sum(not result.media for result in step.call_of)
    copies = Counter((holder.get(part), _source(part)) for part in images)
    within = {_source(part) for part in holder}
    for part in reversed(images):
        source, result = _source(part), holder.get(part)
        count = copies[result, source]
        if count == 2 if result else count > (spare if source in within else max(spare, 1)):
            yield Fault(part.path, "this turn has the same image twice", part.raw, result or step.results[0])
            return
    if len(beside) > max(spare, 1):
        earlier = (one for one in at.exchange.steps[: at.position] if one.call_of)
        sent = {_source(part) for one in earlier for part in media_in(one.answer)}
        # The last can be this turn's own, of a screen that has not changed.
        if again := next((part for part in beside[: -max(spare, 1)] if _source(part) in sent), None):
            yield Fault(again.path, "an earlier turn's image is attached again", again.raw, step.results[0])


def _source(part: Media) -> str | None:
    return part.encoded or part.reference
