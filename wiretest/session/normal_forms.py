"""Gives a request without all that changes by itself between runs, so that two can be compared."""

import json
import re
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from wiretest.conversation import jsontext, media
from wiretest.conversation.differences import same_objects
from wiretest.conversation.http import Request, Response
from wiretest.conversation.noise import PER_RUN_FIELDS, PER_RUN_MARK, without_region
from wiretest.conversation.volatile import OMIT, Volatile
from wiretest.wires import WIRES
from wiretest.wires.spellings import Spelling, spelling_of

_AS_ZEROS = bytes.maketrans(b"123456789,[- \t\r\n", b"0" * 9 + b":" * 7)
_HUGE_INTEGER = b":" + b"0" * 19
_BOUNDARY = re.compile(rb"--([^\r\n]{1,70})\r\n")
# An upload from `tempfile` is named anew in each run.
_TEMPORARY_NAME = re.compile(rb'; filename="(?:[^"\r\n]*/)?tmp[a-z0-9_]{8}(?=[."])')


class _Truth(Enum):
    """Python holds that `True == 1`, and JSON does not."""

    FALSE = False
    TRUE = True


class WithQuery(dict[str, Any]):
    """Other traffic that has a query is normalised to `query` and `body`."""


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
        return WithQuery(query=query, body=body)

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


def as_json(value: Any) -> Any:
    """A part of a normal form as plain JSON again."""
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
