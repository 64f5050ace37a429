"""Finds the response that a step of history repeats or continues.

Only that link shows a silent loss, such as a call that vanished, or the name the model really used.
"""

from collections.abc import Iterable
from itertools import takewhile

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.media import decode_base64
from wiretest.conversation.parts import Data, Part, Reasoning, Text, ToolResult, ToolUse

_CANDIDATES = 64
"""How far back to look among equal keys, which keeps a long run of identical requests linear."""


class Origins:
    def __init__(self) -> None:
        self._unread: list[Exchange] = []
        self._by_index: dict[int, Exchange] = {}
        self._by_call_id: dict[str, list[Exchange]] = {}
        self._by_reply_id: dict[str, Exchange] = {}
        self._by_context: dict[tuple[int, str], list[Exchange]] = {}
        self._by_history: dict[int, int] = {}
        """The conversations that have made no call, by how they stand."""
        self._repeated: set[Exchange | None] = set()
        self._contexts: dict[Exchange, tuple[int, str]] = {}

    def link(self, exchange: Exchange) -> None:
        """Set `source` on the exchange's new steps, `origin` on their calls, and its place in a conversation."""
        steps = exchange.steps
        if exchange.prompt.stateful and not exchange.repeated_steps:
            self._continue(exchange)
        for index in range(max(exchange.repeated_steps, 1), len(steps)):
            if steps[index].calls:
                self._find_source(steps, index)
        if earlier := next((step.source for step in reversed(steps) if step.source), None):
            exchange.conversation = earlier.conversation
        elif len(steps) > 1:
            exchange.conversation = self._by_history.get(_history(steps, len(steps) - 1), exchange.index)
        if not earlier:
            self._by_history[_history(steps, len(steps))] = exchange.conversation
        self._by_index[exchange.index] = exchange
        self._unread.append(exchange)

    def note_new_reply(self, exchange: Exchange) -> None:
        if exchange not in self._unread:
            self._unread.append(exchange)

    def _index_replies(self) -> None:
        unread, self._unread = self._unread, []
        for exchange in unread:
            if not exchange.response.status:
                self._unread.append(exchange)
                continue
            self._by_reply_id[exchange.reply.id] = exchange
            if calls := exchange.reply.calls:
                self._contexts[exchange] = context = _context(exchange.steps, len(exchange.steps))
                self._by_context.setdefault(context, []).append(exchange)
                for call in calls:
                    if call.id:
                        self._by_call_id.setdefault(call.id, []).append(exchange)

    def _continue(self, exchange: Exchange) -> None:
        self._index_replies()
        first, continues = exchange.steps[0], exchange.prompt.continues
        source = self._by_reply_id.get(continues) if continues else None
        in_body = {call.id for step in exchange.steps for call in step.calls}
        if source is not None:
            first.source = source
            first.calls = [call for call in source.reply.calls if call.id not in in_body]
            if may_wait := exchange.prompt.may_wait:
                answered = {result.id for step in exchange.steps for result in step.results}
                first.calls = [call for call in first.calls if call.id in answered or not may_wait(call)]
            # A client may answer a call that was cut with an error.
            if (cut := source.reply.cut_call) and cut.id in {result.id for result in first.results} - in_body:
                first.calls.append(cut)
        known = in_body | {call.id for call in first.calls}
        for result in (result for step in exchange.steps for result in step.results):
            if result.id not in known and (made_in := self._by_call_id.get(result.id)):
                first.calls += [call for call in made_in[-1].reply.calls if call.id == result.id]
                known.add(result.id)

    def _find_source(self, steps: list[Step], index: int) -> None:
        self._index_replies()
        step, context = steps[index], _context(steps, index)
        same_id = next((found for call in step.calls if (found := self._by_call_id.get(call.id))), None)
        candidates = (same_id or self._by_context.get(context, []))[-_CANDIDATES:]
        # A client's own call can reuse the id of one that the history has already repeated.
        candidates = [made_in for made_in in candidates if not _is_spent(made_in, steps, index)]
        if step.said and step.said[0].made_in is not None:
            candidates = [self._by_index[step.said[0].made_in]]
        elif len(candidates) > 1:
            # Some hosts give every call the same id, and concurrent runs can share a prompt.
            candidates.sort(
                key=lambda made_in: (
                    self._contexts[made_in] == context,
                    _likeness(step, made_in),
                    made_in not in self._repeated,
                )
            )
        if candidates:
            step.source, origins = candidates[-1], _match(step.calls, candidates[-1].reply.calls)
        else:
            # Some clients repeat parallel calls as one turn each.
            step.source, origins = steps[index - 1].source, _match(step.calls, _not_yet_repeated(steps, index))
        if not origins:
            step.source = None
        self._repeated.add(step.source)
        for call, origin in origins.items():
            call.origin = origin


def _not_yet_repeated(steps: list[Step], before: int) -> list[ToolUse]:
    source = steps[before - 1].source
    same_reply = takewhile(lambda step: step.source is source, reversed(steps[:before]))
    repeated = {call.origin or call for step in same_reply for call in step.calls} if source else set()
    return [call for call in source.reply.calls if call not in repeated] if source else []


def _context(steps: list[Step], before: int) -> tuple[int, str]:
    """Where a model turn stands: how many came before it, and the text that it answers."""
    parts = (part for message in steps[before - 1].answer if message.role != "system" for part in message.parts)
    return before, "".join(part.text for part in parts if isinstance(part, Text | Data | ToolResult))


def _history(steps: list[Step], before: int) -> int:
    return hash((_context(steps, 1), _context(steps, before)))


def _is_spent(made_in: Exchange, steps: list[Step], before: int) -> bool:
    repeated = steps[len(made_in.steps) : before]
    return sum(len(step.calls) for step in repeated if step.source is made_in) >= len(made_in.reply.calls)


def _likeness(step: Step, made_in: Exchange) -> tuple[int, int]:
    made = [(call.name, call.arguments) for call in made_in.reply.calls]
    said = _wording(part for message in step.said for part in message.parts)
    return sum((call.name, call.arguments) in made for call in step.calls), len(said & _wording(made_in.reply.parts))


def _wording(parts: Iterable[Part]) -> set[str | bytes]:
    """What tells two replies with the same calls apart. Clients re-encode signatures."""
    found: set[str | bytes] = set()
    for part in parts:
        if isinstance(part, Text | Reasoning):
            found.add(part.text)
        if isinstance(part, ToolUse | Reasoning):
            found.add(decode_base64(part.signature) or part.signature)
    return found - {""}


def _match(repeated: list[ToolUse], made: list[ToolUse]) -> dict[ToolUse, ToolUse]:
    """Pair repeated calls with the model's: by id, then by weaker evidence, since clients drop and rewrite ids."""
    origins: dict[ToolUse, ToolUse] = {}
    free = list(made)
    for same in (_same_id, same_call, _same_name, _same_but_for_name):
        for call in repeated:
            if call not in origins and (origin := next((one for one in free if same(call, one)), None)):
                origins[call] = origin
                free.remove(origin)
        if not free:
            break
    return origins


def _same_id(call: ToolUse, origin: ToolUse) -> bool:
    return bool(call.id) and call.id == origin.id


def same_call(call: ToolUse, origin: ToolUse) -> bool:
    return call.name == origin.name and bool(call.arguments == origin.arguments)


def _same_name(call: ToolUse, origin: ToolUse) -> bool:
    return call.name == origin.name and not (call.id and origin.id)


def _same_but_for_name(call: ToolUse, origin: ToolUse) -> bool:
    return bool(call.arguments == origin.arguments) and not (call.id and origin.id)
