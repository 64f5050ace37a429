"""Pairs the calls of two states. The model chooses their order and number, so place counts last."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from wiretest.checks.call_order import in_steady_order
from wiretest.checks.pairs import pair_up
from wiretest.checks.turn import call_rank
from wiretest.checks.verdict_lines import Observation, VerdictChange, compare_verdicts, tool_of
from wiretest.session.review.renames import phrases_of
from wiretest.session.review.requests import opening_of
from wiretest.session.review.versions import Recording, Snapshot, Version

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")


@dataclass(eq=False)
class _Call:
    name: str
    """As the verdict lines have it, such as `screenshot #2`."""
    lines: list[Observation] = field(default_factory=list)
    # `None` where the file does not tell.
    arguments: Hashable = None
    opening: Hashable = None
    text: str | None = None

    @property
    def tool(self) -> str:
        return tool_of(self.name)

    @property
    def outcomes(self) -> Hashable:
        return tuple(line[1:] for line in self.lines)

    @property
    def files(self) -> Hashable:
        return frozenset(line.label for line in self.lines if "/" in line.label) or None


def _same(*traits: str) -> Callable[[_Call], Hashable]:
    """A call of which one of the traits is not known equals no other."""

    def key(call: _Call) -> Hashable:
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


class CallPairs:
    """The calls on one dialect, before and after."""

    def __init__(self, before: Version | None, earlier_dialect: str, after: Version, dialect: str) -> None:
        old, new = _calls(before, earlier_dialect) if before else [], _calls(after, dialect)
        self.renamed = _renamed_tools(*_withdrawn(old, new, after)) if before else {}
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
        had = {(call.tool, line.item, line.outcome) for call in old for line in call.lines if line.item != "result"}
        known = {line for call in came for line in call.lines if (call.tool, line.item, line.outcome) in had}
        self._after = [line for call in new for line in call.lines if line not in known]

    def changes(self) -> list[VerdictChange]:
        return compare_verdicts(self._before, self._after)


def _withdrawn(old: list[_Call], new: list[_Call], after: Version) -> tuple[list[_Call], list[_Call]]:
    """The calls of tools that are gone, and of those that are new. One that is still offered was only passed over."""
    exchanges = after.traffic.exchanges if isinstance(after, Recording) else []
    present = {call.tool for call in new} | {tool.name for exchange in exchanges for tool in exchange.prompt.tools}
    known = {call.tool for call in old}
    return [call for call in old if call.tool not in present], [call for call in new if call.tool not in known]


def _renamed_tools(gone: list[_Call], came: list[_Call]) -> dict[str, str]:
    """By a name that gained or lost words, else by what the calls have in common. Other tools were replaced."""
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


def _calls(version: Version, dialect: str) -> list[_Call]:
    calls: dict[str, _Call] = {}
    for line in version.observations.get(dialect, []):
        calls.setdefault(line.call, _Call(line.call)).lines.append(line)
    found = list(calls.values())
    if isinstance(version, Snapshot):
        _describe_last_turn(found, version)
    else:
        for call, traits in zip(found, _recorded_traits(version, dialect), strict=False):
            call.arguments, call.opening, call.text = traits
    return found


def _recorded_traits(recording: Recording, dialect: str) -> Iterator[tuple[Hashable, Hashable, str | None]]:
    for call in in_steady_order(recording.traffic.tool_calls):
        if delivery := next((one for one in call.deliveries if one.exchange.dialect == dialect), None):
            yield call_rank(call)[1], opening_of(delivery.exchange), delivery.result.text
        elif call.made_in and call.made_in.dialect == dialect and not call.deliveries:
            yield call_rank(call)[1], opening_of(call.made_in), None


def _describe_last_turn(calls: list[_Call], snapshot: Snapshot) -> None:
    """A snapshot holds no arguments, but lists parallel calls of one tool in the order of theirs."""
    tools = [*snapshot.calls.values()]
    text = next((phrase for phrase in phrases_of(snapshot) if phrase and not phrase.startswith("<")), "")
    ranks: dict[str, int] = {}
    for call in calls[-len(tools) :] if tools else ():
        call.text = text
        ranks[call.tool] = ranks.get(call.tool, 0) + 1
        if (count := tools.count(call.tool)) > 1:
            call.arguments = (ranks[call.tool], count)
