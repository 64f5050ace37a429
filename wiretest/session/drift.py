"""Compares a request with its recording, looking past whatever changes by itself between runs."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from itertools import islice
from os.path import commonprefix
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from wiretest.conversation import jsontext, media
from wiretest.conversation.diagnostic import concealed, excerpt, printable
from wiretest.conversation.differences import ABSENT, Difference, differences
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request
from wiretest.conversation.volatile import Volatile
from wiretest.secrets.scrubbing import Scrubber
from wiretest.secrets.substitutes import differs_only_in_secrets
from wiretest.wires import WIRES

_SHOWN = 8
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_HUGE_INTEGER = b"0" * 19
_BOUNDARY = re.compile(rb"--([^\r\n]{1,70})\r\n")
_REGION = re.compile(
    r"\b(?:[a-z]{2}(?:-gov)?-[a-z]+-\d|[a-z]{2,12}-[a-z]+\d{1,2}(?=-aiplatform))\b|(?<=/locations/)[\w-]+"
)
_INFERENCE_PROFILE = re.compile(r"^(?:us|eu|apac|au|ca|jp|us-gov|global)\.")


class _Truth(Enum):
    """Python holds that `True == 1`, and JSON does not."""

    FALSE = False
    TRUE = True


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
    """Compare each stored exchange with the one that was sent in its place."""
    comparer, found = Comparer(volatile, set), {}
    for stored, sent in pairs:
        before, after = (comparer.normalised(scrubber.request(one.request), sent.wire) for one in (stored, sent))
        for difference in drift_between(before, after, scrubber):
            found[difference.path] = Drift(difference.path, file, describe_drift(sent, [difference]))
    return list(found.values())


def without_region(text: str) -> str:
    return _REGION.sub("<region>", _INFERENCE_PROFILE.sub("", text))


class Comparer:
    def __init__(self, volatile: Volatile, issued_ids: Callable[[], set[str]]) -> None:
        self._volatile = volatile
        self._issued_ids = issued_ids
        self._masked: dict[str, str] = {}

    def normalised(self, request: Request, wire: str | None) -> Any:
        """Give a value that is equal for two requests exactly when neither has drifted from the other."""
        id_keys = WIRES[wire].id_keys if wire else frozenset()
        invented: dict[str, str] = {}

        def visit(key: str, value: Any) -> Any:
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

        body = self._volatile.rewrite(_content(request), "", visit, WIRES[wire].payload_keys if wire else frozenset())
        if wire or not request.query:
            return body
        query = self._volatile.rewrite(parse_qs(request.query, keep_blank_values=True), "query", visit, frozenset())
        return {"query": query, "body": body}


def drift_between(recorded: Any, sent: Any, scrubber: Scrubber) -> Iterator[Difference]:
    """Give the differences, apart from a secret's place that now holds another secret, a dummy or nothing."""
    for difference in differences(recorded, sent):
        path, before, after = difference
        if not differs_only_in_secrets(path, before, None if after is ABSENT else after, scrubber):
            yield difference


def _content(request: Request) -> Any:
    if request.json is None:
        body = request.body
        if boundary := _BOUNDARY.match(body):
            body = body.replace(boundary[1], b"boundary")
        try:
            return body.decode()
        except UnicodeDecodeError:
            return media.label(body)
    if any(isinstance(piece, bytes) and _HUGE_INTEGER in piece.translate(_AS_ZEROS) for piece in request.pieces):
        return jsontext.parse_exactly(request.body)
    return request.json


def describe_drift(exchange: Exchange, drift: Iterable[Difference]) -> str:
    """Indented lines: each path that differs, with what was recorded and what is sent now."""
    found = list(islice(drift, _SHOWN + 1))
    lines = [line for difference in found[:_SHOWN] for line in _describe(exchange, difference)]
    return "\n".join([*lines, *(["  … and more"] if len(found) > _SHOWN else [])])


def _describe(exchange: Exchange, difference: Difference) -> list[str]:
    path, before, after = difference
    if isinstance(before, str) and isinstance(after, str):
        before, after = (concealed(exchange, text) for text in (before, after))
        # Two long prompts can differ in one word.
        if (start := len(commonprefix([before, after])) - 40) > 0:  # noqa: RUF071 - these are not paths.
            before, after = f"…{before[start:]}", f"…{after[start:]}"
    shown = [
        "nothing" if value is ABSENT else excerpt(exchange, json.loads(json.dumps(value, default=lambda t: t.value)))
        for value in (before, after)
    ]
    return [f"  at    {printable(path) or 'the body'}", f"    was {shown[0]}", f"    now {shown[1]}"]
