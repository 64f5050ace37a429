"""Finds a secret's value, and keys of well-known shapes, anywhere in bytes."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus

from wiretest.cassettes.credentials import REDACTED, SHORTEST, is_credential
from wiretest.cassettes.runs import Runs

_REDACTED = REDACTED.encode()
# The start of a word, which can also follow an escape such as \n or %20.
_WORD_START = rb"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_KEY_SHAPES = re.compile(
    _WORD_START + rb"(?<!-)(?:sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|AIza[\w-]{35}(?![\w-])"
    rb"|ya29\.[\w.-]{19,}[\w-]|(?:AKIA|ASIA)[A-Z0-9]{16}(?<!EXAMPLE)\b|ABSK[A-Za-z0-9+/]{60,}=*"
    rb"|bedrock-api-key-[A-Za-z0-9+/]{40,}=*|(?:gsk_|xai-|pplx-|hf_|gh[pousr]_)[A-Za-z0-9]{30,}|github_pat_\w{40,}"
    rb"|glpat-[\w-]{20,}|xox[abpr]-\d[\w-]{20,}|GOCSPX-[\w-]{20,}|[sr]k_live_[A-Za-z0-9]{20,})"
)
_PRIVATE_KEY = re.compile(rb"(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\+[nr/]){60,}+(?=-----END)")
_RUNS = Runs("+/_.-", shortest=20)
# A longer run is encoded data, deep inside which the shape of a key is chance.
_LONGEST_SEARCHED = 600
# With more spellings than this, as when every reply sets a new cookie, one slow pass beats a quick one for each.
_MANY = 400

Span = tuple[int, int, bytes]
"""Where a secret starts and ends, and what takes its place."""


class KnownSecrets:
    def __init__(self) -> None:
        self.values: set[str] = set()
        self._spellings: dict[bytes, bytes] = {}
        self._by_start: dict[bytes, list[bytes]] = {}
        self._words: dict[bytes, bool] = {}

    def add(self, value: str, *, may_be_name: bool = False) -> None:
        """With `may_be_name`, the value is left alone in text that uses it as a key."""
        if value in self.values:
            return
        self.values.add(value)
        for spelling in _spellings(value):
            if may_be_name or len(value) < SHORTEST:
                self._words[spelling] = may_be_name
            else:
                self._add_spelling(spelling, _REDACTED)
        if not may_be_name:
            for spelling, replacement in _within_base64(value.encode(errors="replace")):
                self._add_spelling(spelling, replacement)

    def _add_spelling(self, spelling: bytes, replacement: bytes) -> None:
        if spelling not in self._spellings:
            self._spellings[spelling] = replacement
            self._by_start.setdefault(spelling[:SHORTEST], []).append(spelling)

    def remove_from(self, data: bytes) -> bytes:
        """The same object if it holds no secret."""
        parts, taken = [], 0
        for start, end, replacement in self.spans(data):
            parts += [data[taken:start], replacement]
            taken = end
        return b"".join([*parts, data[taken:]]) if parts else data

    def spans(self, data: bytes) -> list[Span]:
        """In order. Secrets that overlap come as one span."""
        spans: list[Span] = []
        for start, end, replacement in sorted(self._find(data)):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]), spans[-1][2])
            else:
                spans.append((start, end, replacement))
        return spans

    def _find(self, data: bytes) -> Iterator[Span]:
        spellings: Iterable[bytes] = self._spellings
        if len(self._spellings) > _MANY:
            starts = filter(self._by_start.__contains__, (data[at : at + SHORTEST] for at in range(len(data))))
            spellings = [spelling for start in set(starts) for spelling in self._by_start[start]]
        for spelling in spellings:
            start = data.find(spelling)
            while start >= 0:
                yield start, start + len(spelling), self._spellings[spelling]
                start = data.find(spelling, start + len(spelling))
        for word, may_be_name in self._words.items():
            if word in data and not (may_be_name and re.search(re.escape(word) + rb'(?:\\*" ?:|=[^=])', data)):
                for match in re.finditer(_WORD_START + re.escape(word) + rb"(?![A-Za-z0-9_])", data):
                    yield *match.span(), _REDACTED
        yield from _shaped_like_keys(data)


def _shaped_like_keys(data: bytes) -> Iterator[Span]:
    harmless = set()  # A stream repeats its id in every event.
    for start, end in _RUNS.spans(data):
        if end - start > _LONGEST_SEARCHED:
            starts = (match.start() for match in _KEY_SHAPES.finditer(data, start, start + _LONGEST_SEARCHED))
            matches = [match for at in starts if (match := _KEY_SHAPES.match(data, at))]
        elif (run := data[max(start - 1, 0) : end]) in harmless:
            continue
        elif not (matches := list(_KEY_SHAPES.finditer(data, start, end + 2))):
            harmless.add(run)
        yield from ((*match.span(), _REDACTED) for match in matches if is_credential(match[0].decode()))
    if b"PRIVATE KEY-----" in data:
        yield from ((*match.span(), _REDACTED) for match in _PRIVATE_KEY.finditer(data))


@lru_cache(maxsize=256)
def _spellings(value: str) -> set[bytes]:
    """As it is, and as JSON, JSON within JSON, URLs and XML write it."""
    forms = {value}
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", value):
        escaped = json.dumps(value)[1:-1]
        forms |= {escaped, json.dumps(value, ensure_ascii=False)[1:-1], escaped.replace("/", "\\/")}
        for characters, digits in (("<>&", "04x"), ("<>&='", "04x"), ("<>&+'", "04X")):  # Go, Gson and .NET
            forms.add(escaped.translate({ord(one): f"\\u{ord(one):{digits}}" for one in characters}))
        forms |= {json.dumps(form, ensure_ascii=False)[1:-1] for form in forms}
        raw = value.encode(errors="replace")
        quoted = {quote(raw), quote(raw, safe=""), quote_plus(raw)}
        forms |= quoted | {re.sub("%..", lambda escape: escape[0].lower(), form) for form in quoted}
        forms |= {html.escape(value), html.escape(value, quote=False)}
    return {form.encode(errors="replace") for form in forms}


@lru_cache(maxsize=256)
def _within_base64(value: bytes) -> list[tuple[bytes, bytes]]:
    """The value's whole groups of three bytes at each alignment, and as many others, which keep the base64 valid."""
    return [
        (encode(value[skipped : skipped + size]), encode(_REDACTED.ljust(size, b"x")))
        for skipped in range(3)
        if (size := (len(value) - skipped) // 3 * 3) >= SHORTEST
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
    ]
