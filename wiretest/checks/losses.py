"""Decides what got worse between two states of a test: stored and sent, or two revisions.

Calls are paired first. The model chooses their order and number, so place counts last.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from wiretest.checks.call_order import in_steady_order
from wiretest.checks.snapshot import observe
from wiretest.checks.text_blocks import SentText, dropped_blocks
from wiretest.checks.turn import call_rank, parts_beside
from wiretest.checks.verdict_lines import Observation, VerdictChange, compare_verdicts, parse_lines, tool_of
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list, as_object, strings_in
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.pairs import pair_up
from wiretest.conversation.parts import Text, ToolResult
from wiretest.conversation.tool_calls import ToolCall, gather_tool_calls
from wiretest.conversation.volatile import Ignored, Volatile
from wiretest.rules import RULES
from wiretest.settings.options import Options
from wiretest.wires import WIRES, wire_of_dialect

_STRUCTURE = re.compile(r"(?:type|Type|role|format|status|detail|name)\Z")
_BETWEEN_PHRASES = re.compile(r"(<\w+/[^<>]*>)|<[^<>]*>|\n|data:[\w/+.-]+;base64,")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")


@dataclass(eq=False)
class _CallState:
    name: str
    """As the verdict lines have it, such as `screenshot #2`."""
    lines: list[Observation] = field(default_factory=list)
    # `None` where the file does not tell.
    arguments: Hashable = None
    opening: Hashable = None
    text: str | None = None
    sent: SentText | None = None

    @property
    def tool(self) -> str:
        return tool_of(self.name)

    @property
    def outcomes(self) -> Hashable:
        return tuple(line[1:] for line in self.lines)

    @property
    def files(self) -> Hashable:
        return frozenset(line.label for line in self.lines if "/" in line.label) or None


def _same(*traits: str) -> Callable[[_CallState], Hashable]:
    """A key of these traits. A call of which one of them is not known equals no other."""

    def key(call: _CallState) -> Hashable:
        values = tuple(getattr(call, trait) for trait in traits)
        return call if None in values else values

    return key


# Arguments come before content, so that results which were swapped between two calls still show.
_OF_ONE_TOOL = (
    _same("tool", "arguments", "opening", "outcomes"),
    _same("tool", "arguments", "opening"),
    _same("tool", "arguments", "outcomes"),
    _same("tool", "arguments"),
    _same("tool", "outcomes", "text"),
    _same("tool", "files"),
    _same("tool", "text"),
    _same("name", "outcomes"),
    _same("tool", "outcomes"),
    _same("tool"),
)


@dataclass
class State:
    """What a recording or a snapshot says of each call, by dialect."""

    calls: dict[str, list[_CallState]]
    offered: set[str] = field(default_factory=set)
    last_turn: Sequence[str] = ()
    """In a snapshot, the tools of the calls that the last request repeats."""

    @classmethod
    def of_exchanges(cls, exchanges: Sequence[Exchange]) -> "State":
        made = gather_tool_calls(exchanges)
        calls = {dialect: _grouped(lines) for dialect, lines in observe(made).items()}
        for dialect, found in calls.items():
            for call, traits in zip(found, _recorded_traits(made, dialect), strict=False):
                call.arguments, call.opening, call.text, call.sent = traits
        return cls(calls, {tool.name for exchange in exchanges for tool in exchange.prompt.tools})

    @classmethod
    def of_snapshot(cls, content: dict[str, Any], dialect: str) -> "State":
        calls = _grouped(parse_lines(as_list(content.get("verdicts"))))
        tools = [*map(str, as_object(content.get("calls")).values())]
        _describe_last_turn(calls, tools, content)
        _read_last_results(calls[-len(tools) :] if tools else [], content, dialect)
        return cls({dialect: calls}, last_turn=tools)


def compare_states(before: State | None, after: State, ignore: Ignored = ()) -> dict[str, "CallPairs"]:
    old = before.calls if before else {}
    gone = [dialect for dialect in old if dialect not in after.calls]
    pairs = {}
    for dialect in after.calls:
        # A test that moves to another model or host is still held to what it had.
        earlier = gone.pop(0) if gone and dialect not in old else dialect
        pairs[dialect] = CallPairs(old.get(earlier, []), after.calls[dialect], after, ignore)
    return pairs


@dataclass(frozen=True)
class Loss:
    dialect: str
    change: VerdictChange
    source: str
    accept_flags: str

    @property
    def step(self) -> str:
        return f"{self.change.item} {self.change.before} → {self.change.after}"

    def __str__(self) -> str:
        return diagnostic(
            f"{self.change.call} ({self.dialect}): a loss against {self.source}: {self.step}",
            was=self.change.label,
            help=f"fix the code; if the loss is meant, accept it with {self.accept_flags}",
        )


def refused_losses(before: State, after: State, source: str, options: Options) -> list[Loss]:
    """Give each verdict that is worse than what `source` stores, unless losses are to be accepted.

    Other pixels are no loss: the tool may have returned them.
    """
    if options.accept_loss and options.drift == "accept":
        return []
    return [
        Loss(dialect, change, source, options.accept_flags)
        for dialect, pairs in compare_states(before, after, options.ignore).items()
        for change in pairs.changes()
        if change.trend < 0 and change.after != Outcome.ALTERED and not is_excused(change, options)
    ]


def is_excused(change: VerdictChange, options: Options) -> bool:
    """Whether a waived rule names this change, and it takes away nothing that arrived before."""
    rules = (rule for rule in RULES.values() if (change.item, change.after) in rule.excuses)
    return change.before == Outcome.NONE and any(options.waives(rule.name) for rule in rules)


class CallPairs:
    """The calls on one dialect, before and after."""

    def __init__(self, old: list[_CallState], new: list[_CallState], after: State, ignore: Ignored) -> None:
        old = [replace(call) for call in old]
        self._last_turn = after.last_turn
        self._answered = {call.tool for call in new if any(line.item != Item.RESULT for line in call.lines)}
        self.renamed = _renamed_tools(*_withdrawn(old, new, after.offered))
        """For each tool that has another name now, that name."""
        names = {call: call.name for call in old}
        for call in old:
            call.name = self.renamed.get(call.tool, call.tool) + call.name.removeprefix(call.tool)
        pairs, gone, came = pair_up(old, new, _OF_ONE_TOOL)
        self.earlier_names = {now.name: names[was] for was, now in pairs}
        self.recounted = {call.tool for call in gone + came}
        """The tools that were called more or less often."""
        self._before = [line._replace(call=now.name) for was, now in pairs for line in was.lines]
        # One more call with a loss that the tool had before is no news.
        had = {(call.tool, line.item, line.outcome) for call in old for line in call.lines if line.item != Item.RESULT}
        known = {line for call in came for line in call.lines if (call.tool, line.item, line.outcome) in had}
        self._after = [line for call in new for line in call.lines if line not in known]
        self._mask = Volatile(ignore).mask
        self._comparable = _with_comparable_text(pairs, gone, came)

    def changes(self) -> list[VerdictChange]:
        changes = [change for change in compare_verdicts(self._before, self._after) if self._counts(change)]
        return [*changes, *self._dropped_texts(changes)]

    def _dropped_texts(self, changes: list[VerdictChange]) -> Iterator[VerdictChange]:
        """Verdict lines say only whether there is text, so its blocks are compared here."""
        # A block may have stood for a file or a flag that now arrives, or have pointed to a moved file.
        needless = Counter(change.call for change in changes if change.trend >= 0 or change.before == Outcome.MOVED)
        for call, before, after in self._comparable:
            if len(dropped := dropped_blocks(before, after, self._mask)) > needless[call]:
                numbers = ", ".join(str(index + 1) for index in dropped)
                label = f"<text block{'s' * (len(dropped) > 1)} {numbers} of {len(before.blocks)}>"
                texts = tuple(before.blocks[index] for index in dropped)
                yield VerdictChange(call, Item.TEXT, Outcome.SENT, Outcome.PARTLY_LOST, label, texts)

    def _counts(self, change: VerdictChange) -> bool:
        """Whether a change is reported. A new call's missing result need not be, since a run may end on a call.

        Structured output does so. In a cassette the rules tell that from a loss.
        """
        if (change.item, change.before) != (Item.RESULT, Outcome.NONE):
            return True
        return (tool := tool_of(change.call)) in self._last_turn and tool not in self._answered


def _with_comparable_text(
    pairs: list[tuple[_CallState, _CallState]], gone: list[_CallState], came: list[_CallState]
) -> list[tuple[str, SentText, SentText]]:
    """The pairs for which the tool can be taken to have returned the same.

    With other arguments it may return less. So may one of several like calls, when the model makes one more or fewer.
    """
    unpaired = {(call.tool, call.arguments, call.sent.blocks) for call in gone + came if call.sent}
    return [
        (now.name, was.sent, now.sent)
        for was, now in pairs
        if was.sent and now.sent and was.arguments == now.arguments
        if unpaired.isdisjoint((now.tool, now.arguments, sent.blocks) for sent in (was.sent, now.sent))
    ]


def _withdrawn(
    old: list[_CallState], new: list[_CallState], offered: set[str]
) -> tuple[list[_CallState], list[_CallState]]:
    """The calls of tools that are gone, and of those that are new. One that is still offered was only passed over."""
    present = {call.tool for call in new} | offered
    known = {call.tool for call in old}
    return [call for call in old if call.tool not in present], [call for call in new if call.tool not in known]


def _renamed_tools(gone: list[_CallState], came: list[_CallState]) -> dict[str, str]:
    """Map tools to their new names: by a name that gained or lost words, else by what the calls have in common."""
    old, new = ({call.tool: _words(call.tool) for call in side} for side in (gone, came))
    alike = [
        (len(words ^ others), tool, other)
        for tool, words in old.items()
        for other, others in new.items()
        if words and others and (words <= others or others <= words)
    ]
    keys = (_same("files"), _same("arguments", "text"), _same("text"), _same("arguments", "opening"))
    candidates = [(tool, other) for _, tool, other in sorted(alike)]
    candidates += [(was.tool, now.tool) for was, now in pair_up(gone, came, keys)[0]]
    renamed: dict[str, str] = {}
    for tool, other in candidates:
        if tool not in renamed and new.pop(other, None) is not None:
            renamed[tool] = other
    return renamed


def _words(name: str) -> set[str]:
    return {word.lower() for word in _NAME_WORD.findall(name)}


def _grouped(lines: list[Observation]) -> list[_CallState]:
    calls: dict[str, _CallState] = {}
    for line in lines:
        calls.setdefault(line.call, _CallState(line.call)).lines.append(line)
    return list(calls.values())


def opening_of(exchange: Exchange) -> Hashable:
    """The text with which a request's conversation begins."""
    parts = (part for step in exchange.steps[:1] for message in step.answer for part in message.parts)
    return tuple(part.text for part in parts if isinstance(part, Text))


def phrases_in(texts: Iterable[str]) -> Iterator[str]:
    """The lines of text and the media labels."""
    return (phrase.strip() for text in texts for phrase in _BETWEEN_PHRASES.split(text) if phrase)


def texts_of_snapshot(content: dict[str, Any]) -> Iterator[str]:
    return (text for path, text in strings_in(as_list(content.get("messages"))) if not _STRUCTURE.search(path))


def _recorded_traits(
    calls: list[ToolCall], dialect: str
) -> Iterator[tuple[Hashable, Hashable, str | None, SentText | None]]:
    for call in in_steady_order(calls):
        if delivery := next((one for one in call.deliveries if one.exchange.dialect == dialect), None):
            sent = SentText.of(delivery.result, parts_beside(delivery))
            yield call_rank(call)[1], opening_of(delivery.exchange), delivery.result.text, sent
        elif call.made_in and call.made_in.dialect == dialect and not call.deliveries:
            yield call_rank(call)[1], opening_of(call.made_in), None, None


def _describe_last_turn(calls: list[_CallState], tools: list[str], content: dict[str, Any]) -> None:
    """Set the last calls' text and rank. A snapshot holds no arguments, but lists parallel calls in their order."""
    text = next(
        (phrase for phrase in phrases_in(texts_of_snapshot(content)) if phrase and not phrase.startswith("<")), ""
    )
    ranks: dict[str, int] = {}
    for call in calls[-len(tools) :] if tools else ():
        call.text = text
        ranks[call.tool] = ranks.get(call.tool, 0) + 1
        if (count := tools.count(call.tool)) > 1:
            call.arguments = (ranks[call.tool], count)


def _read_last_results(calls: list[_CallState], content: dict[str, Any], dialect: str) -> None:
    """Set what was sent for the last calls, whose results are all that a snapshot holds."""
    messages = [message for message in as_list(content.get("messages")) if isinstance(message, dict)]
    # A copy under another name does not say its wire.
    for wire in [WIRES[name]] if (name := wire_of_dialect(dialect)) else WIRES.values():
        parts = [part for message in messages for part in wire.read_message(message, "").parts]
        if results := [part for part in parts if isinstance(part, ToolResult)]:
            beside = [part for part in parts if not isinstance(part, ToolResult)]
            numbered = dict(zip(as_object(content.get("calls")), calls, strict=False))
            # Where results have no ids, they are in the order of the calls.
            in_order = calls if len(calls) == len(results) else []
            for result, in_place in zip_longest(results, in_order):
                if call := numbered.get(result.id, in_place):
                    call.sent = SentText.of(result, beside)
            return
