"""How a request fails to extend the one before it. `assert_cache_stable` and the rules about caches both ask here."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, compress
from operator import is_not
from typing import Any, Literal, NamedTuple

import orjson

from wiretest.conversation.cuts import parting
from wiretest.conversation.diagnostic import unquoted
from wiretest.conversation.differences import ABSENT, differences, equal_items, same_objects
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_object, as_text, child_path, parse
from wiretest.conversation.parts import Unknown
from wiretest.rules.cache_marks import marks_of
from wiretest.rules.prefix_blocks import Block, Prefix, items_of
from wiretest.wires import WIRES

SECTIONS = ("tools", "system", "messages")
Kind = Literal["model", "setting", "order", "keys", "members", "clock", "edit", "added", "removed"]

_ORDERED = frozenset(
    ["parameters", "parametersJsonSchema", "input_schema", "inputSchema", "schema", "input", "args", "arguments"]
)
"""Keys that hold a schema or a call's input, which providers render in the order in which it is sent."""
_CLOCK = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?|\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b"
    r"|\b\d{8}[T_-]\d{6}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_SETS = ("required", "enum")
_NOUNS = {"tools": "a tool", "system": "the system prompt", "messages": "an earlier message"}
_HOW: dict[Kind, str] = {
    "keys": "has the same JSON with its keys in another order, or spaced otherwise",
    "members": "has the same list in another order",
    "clock": "has a time or a random id that changed",
    "edit": "was changed",
}


class Change(NamedTuple):
    section: str
    """The first of `SECTIONS` that the cache loses."""
    kind: Kind
    message: str
    path: str
    before: Any
    after: Any

    def spots(self, exchange: Exchange) -> tuple[str, str]:
        """What was there and what is, around the first difference. Empty for what is absent."""
        old, new = (
            "" if value is ABSENT else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for value in (self.before, self.after)
        )
        return parting(exchange, old, new)


class Sequel:
    """A request, seen against the one that it follows."""

    def __init__(self, before: Exchange, after: Exchange) -> None:
        self.before, self.after = before, after
        self._resends = not (before.prompt.stateful or after.prompt.stateful)
        self.only_appends = self._only_appends()
        """All that was sent before is sent exactly so again. That is usual, and takes no reading of the prefix."""

    @cached_property
    def _old(self) -> Prefix:
        return Prefix(self.before)

    @cached_property
    def _new(self) -> Prefix:
        return Prefix(self.after)

    @cached_property
    def changes(self) -> list[Change]:
        """The first change in each section, in the order of the prefix. Compaction is none."""
        old, new = self.before, self.after
        if self.only_appends:
            return []
        if old.wire != new.wire and old.prompt.model == new.prompt.model:
            return [Change("tools", "model", "the wire was changed", "model", old.wire, new.wire)]
        if old.prompt.model != new.prompt.model:
            return [Change("tools", "model", "the model was changed", "model", old.prompt.model, new.prompt.model)]
        found = [*self._settings(), *self.edits()]
        last = found[-1] if found and found[-1].section == "messages" and found[-1].kind != "setting" else None
        if last and self._is_compacted():
            # Some clients put the summary in the system prompt.
            found = [one for one in found if one.section == "tools" or (one.section, one.kind) == ("system", "clock")]
        elif last and last.kind == "edit" and self._has_lost_turns():
            found[-1] = last._replace(kind="removed", message="earlier turns were dropped")
        return sorted(found, key=lambda change: SECTIONS.index(change.section))

    def edits(self, *, as_bound: bool = False) -> Iterator[Change]:
        """The changes to content. `as_bound` looks past key order and thinking, as the check of bound thinking does."""
        old, new = self._old, self._new
        if old.field("cachedContent")[1] != new.field("cachedContent")[1]:
            return  # The client has moved the prefix into a cache of its own.
        if self._differs(old.layout.tools):
            yield from _tool_change(self.after, [*old.tools()], [*new.tools()], as_bound)
        same = self._same_messages() if self._resends else 0
        if self._differs(old.layout.system) or (self._resends and same < max(old.start, new.start)):
            systems = (one.system(with_messages=self._resends) for one in (old, new))
            yield from _first_change("system", *systems, as_bound=as_bound)
        if self._resends and (same < len(old.items) or self.after.wire == "text"):
            was, now = old.history(max(same, old.start)), new.history(max(same, new.start))
            if self.after.wire == "text":
                was = _without_cue([*was])
            yield from _first_change("messages", was, now, as_bound=as_bound)

    @property
    def has_new_summary(self) -> bool:
        """Whether the provider itself has compacted the history since."""
        old, new = (
            [part.raw for message in one.prompt.messages for part in message.parts if type(part) is Unknown]
            for one in (self.before, self.after)
        )
        return any(as_object(block).get("type") == "compaction" and block not in old for block in new)

    def _is_compacted(self) -> bool:
        """Whether turns are gone and something new stands for them. A sliding window puts nothing there."""
        if self.has_new_summary:
            return True
        if not self._has_lost_turns():
            return False
        opening = range(len(self.after.steps[0].answer) + sum(len(step.said) for step in self.after.steps[1:2]))
        known = {_timeless(block) for block in chain(self._old.system(with_messages=True), self._old.history(0))}
        known |= {getattr(part, "text", "") for part in self.before.reply.parts}
        blocks = chain(self._new.system(with_messages=False), *map(self._new.message, opening))
        return any(isinstance(block.value, str) and _timeless(block) not in known for block in blocks)

    def _has_lost_turns(self) -> bool:
        old, new = self.before.steps, self.after.steps
        is_same_turn = bool(new[-1].calls) and [one.id for one in new[-1].calls] == [one.id for one in old[-1].calls]
        is_same_turn = is_same_turn and new[-1].source is old[-1].source
        kept = new if is_same_turn else new[:-1]
        calls_kept, calls = (sum(len(step.calls) for step in steps) for steps in (kept, old))
        return self._resends and (len(kept) < len(old) or calls_kept < calls)

    def _differs(self, places: str) -> bool:
        pairs = [(self._old.field(place)[1], self._new.field(place)[1]) for place in places.split()]
        # A server that holds the history keeps what is left out, except on Responses.
        if not self._resends and self.after.wire != "openai-responses" and any(None in pair for pair in pairs[:1]):
            return False
        return not all(_is_identical(*pair) for pair in pairs)

    def _settings(self) -> Iterator[Change]:
        for section, places in self._old.layout.settings.items():
            for place in places.split():
                if self._old.field(place) != self._new.field(place):
                    was, now = self._old.setting(place), self._new.setting(place)
                    if was != now and not (section == "messages" and self._caches_no_message()):
                        yield Change(section, "setting", f"`{place}` was changed", place, was, now)

    def _caches_no_message(self) -> bool:
        marks = marks_of(self.before).all
        return bool(marks) and not marks[-1].position

    def _only_appends(self) -> bool:
        old, new, wire = self.before.prompt, self.after.prompt, self.after.wire or ""
        if (self.before.wire, old.model, old.raw.keys()) != (wire, new.model, new.raw.keys()) or wire == "text":
            return False
        keys = old.raw.keys() - (WIRES[wire].history_key, "previous_response_id")
        was, now = [*map(old.raw.get, keys)], [*map(new.raw.get, keys)]
        if self._resends:
            # After nothing but system messages, another one would add to the system prompt.
            if not old.messages or old.messages[-1].role == "system":
                return False
            was += items_of(self.before)
            now += items_of(self.after)[: len(old.messages)]
        # What is long is mostly the very same object in both, and so is not written out.
        apart = [*map(is_not, was, now)]
        return was == now and _is_identical([*compress(was, apart)], [*compress(now, apart)])

    def _same_messages(self) -> int:
        """How many messages at the start are sent exactly as before."""
        old, new = self._old.items, self._new.items
        if (shared := same_objects(old, new)) == len(old):
            return shared
        same = shared + equal_items(old[shared:], new[shared:])
        # Only the model's turns hold inputs, and writing the others out would copy their images.
        said = [index for index in range(shared, same) if self.before.prompt.messages[index].role == "assistant"]
        if _is_identical([old[index] for index in said], [new[index] for index in said]):
            return same
        return next((index for index in said if not _is_identical(old[index], new[index])), same)


def _is_identical(old: Any, new: Any) -> bool:
    try:
        return old is new or orjson.dumps(old) == orjson.dumps(new)
    except orjson.JSONEncodeError:
        return False


def _timeless(block: Block) -> str:
    return _CLOCK.sub("", as_text(block.value))


def _without_cue(lines: list[Block]) -> Iterator[Block]:
    """A flat prompt may end with a cue such as `ASSISTANT:`, which the next one goes on from."""
    return iter(lines[:-1] if lines and lines[-1].value.rstrip().endswith((":", "]", ">")) else lines)


def _tool_name(tool: Block) -> str:
    outer = as_object(tool.value)
    inner = as_object(outer.get("function") or outer.get("toolSpec") or outer.get("custom"))
    return as_text(inner.get("name") or outer.get("name") or outer.get("type")) or next(iter(outer), "")


def _tool_change(exchange: Exchange, old: list[Block], new: list[Block], as_bound: bool) -> Iterator[Change]:
    was, now = [*map(_tool_name, old)], [*map(_tool_name, new)]
    if was == now:
        yield from _first_change("tools", old, new, as_bound=as_bound)
    elif sorted(was) == sorted(now):
        yield Change("tools", "order", "the tools have changed their order", new[0].path.rpartition("[")[0], was, now)
    else:
        gone = [name for name in was if name not in now]
        kind: Kind = "removed" if gone or len(now) < len(was) else "added"
        name = next(iter(gone or [name for name in now if name not in was]), "")
        path = (new or old)[0].path.rpartition("[")[0] or "tools"
        tool = f"the tool {unquoted(exchange, name)}" if name else "a tool"
        yield Change("tools", kind, f"{tool} was {kind}", path, was, now)


def _first_change(section: str, old: Iterable[Block], new: Iterable[Block], *, as_bound: bool) -> Iterator[Change]:
    olds, news = (iter(block for block in blocks if not (as_bound and _is_thinking(block))) for blocks in (old, new))
    noun = _NOUNS[section]
    for was in olds:
        now = next(news, None)
        if now is None or (was.role, was.value) != (now.role, now.value):
            yield _edit(section, was, now, olds, news)
            return
        if not as_bound and (moved := _moved_keys(was.value, now.value, now.path)):
            yield Change(section, "keys", f"{noun} {_HOW['keys']}", *moved)
            return
    if section != "messages" and (now := next(news, None)):
        yield Change(section, "added", f"{noun} has a new block", now.path, ABSENT, now.value)


def _edit(section: str, was: Block, now: Block | None, olds: Iterator[Block], news: Iterator[Block]) -> Change:
    noun = _NOUNS[section]
    if now is None or (was.role != now.role and was.value != now.value) or any(one[1:] == now[1:] for one in olds):
        if now and any(block[1:] == was[1:] for block in news):
            return Change(
                section, "edit", f"{noun} was moved, or a block put before it", now.path, was.value, now.value
            )
        return Change(section, "removed", f"{noun}, or a block of it, was removed", was.path, was.value, ABSENT)
    found = [*differences(was.value, now.value, now.path)]
    if not found:
        return Change(section, "edit", f"{noun} has another role", now.path, was.role, now.role)
    kinds = {_kind_of(*difference) for difference in found}
    kind = kinds.pop() if len(kinds) == 1 else "edit"
    if kind == "edit" and section == "tools" and _with_sets_sorted(was.value) == _with_sets_sorted(now.value):
        kind = "members"
    if kind == "edit" and any(block[1:] == was[1:] for block in news):
        return Change(section, "added", f"a block was put before {noun}", now.path, was.value, now.value)
    if any(one.path == f"{now.path}.type" for one in found):
        return Change(section, "edit", f"{noun} {_HOW['edit']}", now.path, was.value, now.value)
    return Change(section, kind, f"{noun} {_HOW[kind]}", *found[0])


def _kind_of(path: str, before: Any, after: Any) -> Kind:
    if not (isinstance(before, str) and isinstance(after, str)):
        return "edit"
    if path.endswith(".arguments"):
        return "keys" if (value := parse(before)) is not None and value == parse(after) else "edit"
    return "clock" if _CLOCK.sub("\0", before) == _CLOCK.sub("\0", after) else "edit"


def _with_sets_sorted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _with_sets_sorted(member, name) for name, member in value.items()}
    if isinstance(value, list):
        return sorted(value, key=repr) if key in _SETS else [*map(_with_sets_sorted, value)]
    return value


def _moved_keys(old: Any, new: Any, path: str) -> tuple[str, Any, Any] | None:
    """Within two equal values, the first object whose order counts and differs, with its keys."""
    pending = [(path, old, new, False)]
    while pending:
        path, old, new, counts = pending.pop()
        if isinstance(old, dict):
            if counts and [*old] != [*new]:
                return path, [*old], [*new]
            pending += [(child_path(path, key), old[key], new[key], counts or key in _ORDERED) for key in [*old][::-1]]
        elif isinstance(old, list):
            pending += [(child_path(path, at), old[at], new[at], counts) for at in reversed(range(len(old)))]
    return None


def _is_thinking(block: Block) -> bool:
    value = as_object(block.value)
    return "reasoningContent" in value or value.get("type") in ("thinking", "redacted_thinking")
