"""Decides what got worse between two states of a test: stored and sent, or two revisions.

Calls are paired first. The model chooses their order and number, so place counts last.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from wiretest.checks.states import CallState, State
from wiretest.checks.text_blocks import TWO_CAUSES, SentText, dropped_blocks, is_made_of
from wiretest.checks.verdict_lines import VerdictChange, compare_verdicts, tool_of
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.pairs import pair_up
from wiretest.conversation.volatile import Ignored, Volatile
from wiretest.rules import RULES
from wiretest.settings.options import Options

UnsentWords = Callable[[str], Counter[str] | None]
"""Given a tool's name, what it returned that was not sent. `None` unless a spy saw all of its text arrive."""
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")


def _same(*traits: str) -> Callable[[CallState], Hashable]:
    """A key of these traits. A call of which one of them is not known equals no other."""

    def key(call: CallState) -> Hashable:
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
        advice = "fix the code; if the loss is meant,"
        if self.change.texts:
            advice = "fix the client; if it is the tool, `spy` on it, which makes this plain drift, or"
        return diagnostic(
            f"{self.change.call} ({self.dialect}): a loss against {self.source}: {self.step}",
            was=self.change.label,
            note=TWO_CAUSES if self.change.texts else "",
            help=f"{advice} accept it with {self.accept_flags}",
        )


def refused_losses(before: State, after: State, source: str, options: Options, unsent: UnsentWords) -> list[Loss]:
    """Give each verdict that is worse than what `source` stores, unless losses are to be accepted.

    Other pixels are no loss: the tool may have returned them. Nor is a block that it was seen not to return.
    """
    if options.accept_loss and options.drift == "accept":
        return []
    unsent = cache(unsent)
    return [
        Loss(dialect, change, source, options.accept_flags)
        for dialect, pairs in compare_states(before, after, options.ignore).items()
        for change in pairs.changes()
        if change.trend < 0 and change.after != Outcome.ALTERED
        if not (is_excused(change, options) or _is_the_tools_doing(change, unsent))
    ]


def _is_the_tools_doing(change: VerdictChange, unsent: UnsentWords) -> bool:
    words = unsent(tool_of(change.call)) if change.texts else None
    return words is not None and not any(is_made_of(block, words) for block in change.texts)


def is_excused(change: VerdictChange, options: Options) -> bool:
    """Whether a waived rule names this change, and it takes away nothing that arrived before."""
    rules = (rule for rule in RULES.values() if (change.item, change.after) in rule.excuses)
    return change.before == Outcome.NONE and any(options.waives(rule.name) for rule in rules)


class CallPairs:
    """The calls on one dialect, before and after."""

    def __init__(self, old: list[CallState], new: list[CallState], after: State, ignore: Ignored) -> None:
        old = [replace(call) for call in old]
        self._last_turn = after.last_turn
        self._answered = {call.tool for call in new if call.is_answered}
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
    pairs: list[tuple[CallState, CallState]], gone: list[CallState], came: list[CallState]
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
    old: list[CallState], new: list[CallState], offered: set[str]
) -> tuple[list[CallState], list[CallState]]:
    """The calls of tools that are gone, and of those that are new. One that is still offered was only passed over."""
    present = {call.tool for call in new} | offered
    known = {call.tool for call in old}
    return [call for call in old if call.tool not in present], [call for call in new if call.tool not in known]


def _renamed_tools(gone: list[CallState], came: list[CallState]) -> dict[str, str]:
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
