"""Compares a request with its recording, looking past whatever changes by itself between runs."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from os.path import commonprefix
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from wiretest.conversation import jsontext, media
from wiretest.conversation.diagnostic import concealed, excerpt, printable
from wiretest.conversation.differences import ABSENT, Difference, differences, same_objects
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.conversation.noise import PER_RUN_FIELDS, PER_RUN_MARK, without_region
from wiretest.conversation.volatile import OMIT, Volatile
from wiretest.secrets.detection import REDACTED
from wiretest.secrets.scrubbing import Scrubber
from wiretest.secrets.substitutes import differs_only_in_secrets
from wiretest.session.volatility import are_times, volatile_pattern
from wiretest.wires import WIRES
from wiretest.wires.spellings import Spelling, spelling_of

UNUSED, REPEATED, WHOLE_BODY = "an unused exchange", "a repeated request", "another body"
"""The causes that are no JSON path."""

_SHOWN = 8
_AS_ZEROS = bytes.maketrans(b"123456789,[- \t\r\n", b"0" * 9 + b":" * 7)
_HUGE_INTEGER = b":" + b"0" * 19
_BOUNDARY = re.compile(rb"--([^\r\n]{1,70})\r\n")
# An upload from `tempfile` is named anew in each run.
_TEMPORARY_NAME = re.compile(rb'; filename="(?:[^"\r\n]*/)?tmp[a-z0-9_]{8}(?=[."])')
_INDEX = re.compile(r"\[\d+\]")
_NAME_IN_SCHEMA = re.compile(r"""(\.properties|\.definitions|\["\$defs"\])(?:\.\w+|\["[^"]*"\])""")
# What other recorders' users put in a secret's place.
_PLACEHOLDER = re.compile(
    r"<[A-Z][A-Z\d_ -]+>|[<\[*_]*(?i:redacted|filtered|scrubbed|censored|masked)[>\]*_]*"
    r"|\b(?:DUMMY\w*|[Xx]{3,})\b|\*{3,}"
)
# These hold dates and codes that someone chose.
_NEVER_VOLATILE = re.compile(r"(?:model|version|type|\bname)\W*$", re.IGNORECASE)


class _Truth(Enum):
    """Python holds that `True == 1`, and JSON does not."""

    FALSE = False
    TRUE = True


class _WithQuery(dict[str, Any]):
    """Other traffic that has a query is normalised to `query` and `body`."""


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


def issued_ids(responses: Iterable[tuple[str | None, Response]]) -> set[str]:
    """Gather the ids that a provider gave out, from responses with their wires."""
    issued = set()
    for wire, response in responses:
        if wire in WIRES and response.status < 300:
            reply = WIRES[wire].read_reply(response)
            issued |= {reply.id, *(call.id for call in reply.calls)}
            issued |= {text for part in reply.parts for _, text in jsontext.strings_in(getattr(part, "raw", None))}
    return issued


class _History(NamedTuple):
    """A history list that was normalised, of which the conversation's next request need only add to the end."""

    sent: list[Any]
    normal: list[Any]
    invented: list[tuple[str, str]]
    counts: list[int]
    """How many of the invented ids were known before the first item, and after each."""


class Comparer:
    def __init__(self, volatile: Volatile, issued_ids: Callable[[], set[str]]) -> None:
        self._volatile = volatile
        self._issued_ids = issued_ids
        self._masked: dict[str, str] = {}
        self._histories: dict[tuple[str | None, int], _History] = {}

    def forget_variables(self) -> None:
        """Have each text that holds a variable masked anew."""
        self._masked = {text: masked for text, masked in self._masked.items() if masked == text}
        self._histories.clear()

    def normalised(self, request: Request, wire: str | None) -> Any:
        """Give the request without all that changes by itself between runs."""
        id_keys = WIRES[wire].id_keys if wire else frozenset()
        payload_keys, name = (WIRES[wire].payload_keys, WIRES[wire].history_key) if wire else (frozenset(), "")
        content = WIRES[wire].in_steady_order(_content(request)) if wire else _content(request)
        history = jsontext.as_list(jsontext.as_object(content).get(name)) if wire else []
        spelling = spelling_of(request, wire) or Spelling(frozenset())
        invented: dict[str, str] = {}
        normal: list[Any] = []

        def normalise_item(index: int) -> Any:
            item = self._volatile.rewrite(history[index], f"{name}[{index}]", visit, payload_keys, name)
            return spelling.with_one_case(item)

        def visit(key: str, value: Any) -> Any:
            if value is history and history:
                return normal.extend(self._history(wire, history, normalise_item, invented))
            if key == PER_RUN_MARK:
                return OMIT
            if isinstance(value, bool):
                return _Truth(value)
            if not isinstance(value, str):
                return value
            if key in id_keys and value and value not in self._issued_ids():
                return invented.setdefault(value, f"<client's id {len(invented) + 1}>")
            if key == "model":
                return without_region(value)
            if value not in self._masked:
                self._masked[value] = self._volatile.mask(WIRES[wire].mask_ids(value) if wire else value)
            return self._masked[value]

        body = self._volatile.rewrite(content, "", visit, payload_keys)
        if wire and isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in PER_RUN_FIELDS}
        body = spelling.with_one_case(body)
        if normal:
            body[name] = [item for item in normal if item is not OMIT]
        if wire or not request.query:
            return body
        query = self._volatile.rewrite(parse_qs(request.query, keep_blank_values=True), "query", visit, frozenset())
        return _WithQuery(query=query, body=body)

    def _history(
        self, wire: str | None, items: list[Any], normalise: Callable[[int], Any], invented: dict[str, str]
    ) -> list[Any]:
        """Normalise the items that an earlier request did not have, and bring `invented` up to date."""
        # Conversations can share a system prompt, and seldom what follows it.
        key, before = (wire, id(items[:3][-1])), [*invented.items()]
        last = self._histories.get(key)
        if last is None or last.invented[: last.counts[0]] != before:
            last = _History([], [], before, [len(before)])
        same = same_objects(last.sent, items)
        normal, counts = last.normal[:same], last.counts[: same + 1]
        invented.update(last.invented[: counts[-1]])
        for index in range(same, len(items)):
            normal.append(normalise(index))
            counts.append(len(invented))
        self._histories[key] = _History(items, normal, [*invented.items()], counts)
        return normal


def drift_between(
    recorded: Any, sent: Any, exchange: Exchange, scrubber: Scrubber, *, is_foreign: bool = False
) -> list[Difference]:
    """Give the differences between two normalised requests that the provider of `exchange` could tell.

    A secret's place may now hold another secret, a dummy or nothing. `is_foreign` says that another recorder chose
    what to write there.
    """
    spelling = spelling_of(exchange.request, exchange.wire)
    has_tools = bool(jsontext.as_object(exchange.request.json).get("tools"))
    if isinstance(recorded, _WithQuery) != isinstance(sent, _WithQuery):
        recorded, sent = (
            one if isinstance(one, _WithQuery) else {"query": {}, "body": one} for one in (recorded, sent)
        )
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
    before, after = (spelling.plainest(path, _as_json(value), has_tools=has_tools) for value in difference[1:])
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


def _as_json(value: Any) -> Any:
    is_plain = not isinstance(value, dict | list | _Truth)
    return value if is_plain else json.loads(json.dumps(value, default=lambda truth: truth.value))


def _content(request: Request) -> Any:
    if request.json is None:
        body = request.body
        if boundary := _BOUNDARY.match(body):
            body = _TEMPORARY_NAME.sub(b'; filename="<temporary>', body.replace(boundary[1], b"boundary"))
        try:
            return body.decode()
        except UnicodeDecodeError:
            return media.label(body)
    if any(_HUGE_INTEGER in (b":" + piece).translate(_AS_ZEROS) for piece in request.outline):
        return jsontext.parse_exactly(request.body)
    return request.json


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
        if (start := len(commonprefix([before, after])) - 40) > 0:  # noqa: RUF071 - these are not paths.
            before, after = f"…{before[start:]}", f"…{after[start:]}"
    shown = ["nothing" if value is ABSENT else excerpt(exchange, _as_json(value)) for value in (before, after)]
    return [f"  at    {printable(path) or 'the body'}", f"    was {shown[0]}", f"    now {shown[1]}"]
