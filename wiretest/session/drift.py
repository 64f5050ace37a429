"""Finds the differences between a request and its recording that a provider could tell, and names their causes."""

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import concealed, excerpt, printable
from wiretest.conversation.differences import ABSENT, Difference, differences, equal_items
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request
from wiretest.conversation.noise import without_region
from wiretest.conversation.volatile import Volatile
from wiretest.secrets.detection import REDACTED
from wiretest.secrets.scrubbing import Scrubber
from wiretest.secrets.substitutes import differs_only_in_secrets
from wiretest.session.normal_forms import Comparer, WithQuery, as_json, issued_ids
from wiretest.session.volatility import are_times, volatile_pattern
from wiretest.wires import WIRES
from wiretest.wires.spellings import Spelling, spelling_of

UNUSED, REPEATED, WHOLE_BODY = "an unused exchange", "a repeated request", "another body"
"""The causes that are no JSON path."""

_SHOWN = 8
_INDEX = re.compile(r"\[\d+\]")
_NAME_IN_SCHEMA = re.compile(r"""(\.properties|\.definitions|\["\$defs"\])(?:\.\w+|\["[^"]*"\])""")
# What other recorders' users put in a secret's place.
_PLACEHOLDER = re.compile(
    r"<[A-Z][A-Z\d_ -]+>|[<\[*_]*(?i:redacted|filtered|scrubbed|censored|masked)[>\]*_]*"
    r"|\b(?:DUMMY\w*|[Xx]{3,})\b|\*{3,}"
)
# These hold dates and codes that someone chose.
_NEVER_VOLATILE = re.compile(r"(?:model|version|type|\bname)\W*$", re.IGNORECASE)


class Drift(NamedTuple):
    """One way in which a test's requests differ from their recording. Of strings only, so that xdist can carry it."""

    cause: str
    """Equal for the same change in any test, such as `max_tokens`."""
    file: str
    example: str
    """Indented lines with the path, what was recorded and what is sent now."""
    ignore: str = ""
    """The `ignore` entry that would end it, if the value looks volatile."""


def drifts_of(
    pairs: Sequence[tuple[Exchange, Exchange]], file: str, volatile: Volatile, scrubber: Scrubber
) -> list[Drift]:
    """Compare each exchange of another recorder's file with the one that was sent in its place."""
    comparer = Comparer(volatile, cache(lambda: issued_ids((sent.wire, stored.response) for stored, sent in pairs)))
    found: dict[tuple[str, str], Drift] = {}
    for stored, sent in pairs:
        if is_left_out(stored.request) or _are_the_same(stored, sent):
            continue
        before, after = (comparer.normalised(scrubber.request(one.request), sent.wire) for one in (stored, sent))
        drift = drift_between(before, after, sent, scrubber, is_foreign=True)
        for one in by_cause(sent, with_model(drift, stored.prompt.model, sent.prompt.model), file, scrubber):
            found.setdefault((one.cause, one.ignore), one)
    return list(found.values())


def _are_the_same(stored: Exchange, sent: Exchange) -> bool:
    old, new = stored.request, sent.request
    if stored.prompt.model != sent.prompt.model or (not sent.wire and old.query != new.query):
        return False
    return old.digest == new.digest or (old.json is not None and old.json == new.json)


def is_left_out(request: Request) -> bool:
    """Whether a recorder kept nothing of a body, or only a placeholder."""
    is_short = request.method in ("POST", "PUT", "PATCH") and request.size < 64
    return is_short and (request.body in (b"", b"null") or bool(_PLACEHOLDER.fullmatch(request.body.decode("latin-1"))))


def drift_between(
    recorded: Any, sent: Any, exchange: Exchange, scrubber: Scrubber, *, is_foreign: bool = False
) -> list[Difference]:
    """Give the differences between two normalised requests that the provider of `exchange` could tell.

    A secret's place may now hold another secret, a dummy or nothing. `is_foreign` says that another recorder chose
    what to write there.
    """
    spelling = spelling_of(exchange.request, exchange.wire)
    has_tools = bool(jsontext.as_object(exchange.request.json).get("tools"))
    if isinstance(recorded, WithQuery) != isinstance(sent, WithQuery):
        recorded, sent = (one if isinstance(one, WithQuery) else {"query": {}, "body": one} for one in (recorded, sent))
    drift = []
    for difference in differences(recorded, sent, has_bools=False):
        told = (
            _as_told(difference, _in_body(exchange, difference.path), spelling, has_tools) if spelling else difference
        )
        if told and not _is_secret(told, scrubber, is_foreign):
            drift.append(told)
    return drift


def with_model(drift: list[Difference], recorded: str, sent: str) -> list[Difference]:
    """Add a change of model, which some wires name in the URL alone."""
    if not recorded or without_region(recorded) == without_region(sent) or any(one.path == "model" for one in drift):
        return drift
    return [Difference("model", recorded, sent), *drift]


def _in_body(exchange: Exchange, path: str) -> str:
    """The path as `ignore` counts it."""
    return path.removeprefix("body.") if exchange.request.query and not exchange.wire else path


def _as_told(difference: Difference, path: str, spelling: Spelling, has_tools: bool) -> Difference | None:
    """`None` if both values spell the same. A string and a text block are compared by their texts."""
    before, after = (spelling.plainest(path, as_json(value), has_tools=has_tools) for value in difference[1:])
    if not any(differences(before, after)):
        return None
    is_respelled = isinstance(before, str) and isinstance(after, str) and list in map(type, difference[1:])
    return Difference(difference.path, before, after) if is_respelled else difference


def _is_secret(difference: Difference, scrubber: Scrubber, is_foreign: bool) -> bool:
    path, before, after = difference
    if is_foreign and before is ABSENT:  # The recorder's filter took the field out.
        return after in (REDACTED, [REDACTED])
    after = None if after is ABSENT else after
    if is_foreign and isinstance(before, str):
        if isinstance(after, str | None) and _PLACEHOLDER.fullmatch(before):
            return True
        if differs_only_in_secrets(path, _PLACEHOLDER.sub(REDACTED, before), after, scrubber):
            return True
    return differs_only_in_secrets(path, before, after, scrubber)


def by_cause(exchange: Exchange, drift: Iterable[Difference], file: str, scrubber: Scrubber) -> list[Drift]:
    """Keep the first difference of each cause. Which message, tool or property it is in makes no other cause."""
    found: dict[tuple[str, str], Drift] = {}
    for difference in drift:
        cause = _NAME_IN_SCHEMA.sub(r"\1.*", _INDEX.sub("[*]", difference.path)) or WHOLE_BODY
        if (key := (cause, ignore_entry(exchange, difference))) not in found:
            example = "\n".join(_describe(exchange, difference))
            found[key] = Drift(scrubber.text(cause), file, scrubber.text(example), key[1])
    return list(found.values())


def describe_drift(exchange: Exchange, drift: Sequence[Difference]) -> str:
    """Indented lines: each path that differs, with what was recorded and what is sent now."""
    lines = [line for difference in drift[:_SHOWN] for line in _describe(exchange, difference)]
    return "\n".join([*lines, *(["  … and more"] if len(drift) > _SHOWN else [])])


def ignore_lines(drifts: Iterable[Drift], flag: str = "") -> list[str]:
    """Indented lines with the settings, or the uses of `flag`, that would end the drift of volatile values."""
    entries = [*map(printable, dict.fromkeys(drift.ignore for drift in drifts if drift.ignore))][:_SHOWN]
    if not entries:
        return []
    settings = [f"    wiretest_ignore = {entry}" for entry in entries]
    flags = "    " + " ".join(f"{flag} {shlex.quote(entry)}" for entry in entries)
    note = f"  note  this looks like a value that changes by itself; to look past it, {'add' if flag else 'set'}"
    return [note, *([flags] if flag else settings)]


def ignore_entry(exchange: Exchange, difference: Difference) -> str:
    """Within a prompt it is a pattern, since a path would hide the rest of the text."""
    _, before, after = difference
    path, wire = _INDEX.sub("[*]", _in_body(exchange, difference.path)), WIRES.get(exchange.wire or "")
    key = path.rpartition(".")[2]
    if _NEVER_VOLATILE.search(path) or (wire and key in wire.id_keys | wire.opaque_keys):
        return ""
    is_in_prompt = bool(wire and path.startswith((wire.history_key, "system", "instructions", "tools")))
    if are_times(before, after):
        return f"..{key}" if is_in_prompt and key.isidentifier() else path
    if not (isinstance(before, str) and isinstance(after, str) and (pattern := volatile_pattern(before, after))):
        return ""
    return pattern if is_in_prompt or not path or " " in after else path


def _describe(exchange: Exchange, difference: Difference) -> list[str]:
    path, before, after = difference
    if isinstance(before, str) and isinstance(after, str):
        before, after = (concealed(exchange, text) for text in (before, after))
        # Two long prompts can differ in one word.
        if (start := equal_items(before, after) - 40) > 0:
            before, after = f"…{before[start:]}", f"…{after[start:]}"
    shown = ["nothing" if value is ABSENT else excerpt(exchange, as_json(value)) for value in (before, after)]
    return [f"  at    {printable(path) or 'the body'}", f"    was {shown[0]}", f"    now {shown[1]}"]
