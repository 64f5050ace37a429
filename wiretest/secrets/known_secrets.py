"""Finds secrets anywhere in bytes: known values, keys of well-known shapes, and what the text itself gives away."""

import base64
import html
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, quote_plus

import xxhash

from wiretest.conversation.spans import Runs, spliced
from wiretest.secrets.detection import REDACTED, STAND_IN_JWT
from wiretest.secrets.guessing import SHORTEST, is_credential
from wiretest.secrets.text_secrets import find_in_text

_REDACTED = REDACTED.encode()
# The start of a word, which can also follow an escape such as \n or %20.
_WORD_START = rb"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_KEY_SHAPES = re.compile(
    _WORD_START + rb"(?<!-)(?:sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|AIza[\w-]{35}(?![\w-])"
    rb"|ya29\.[\w.-]{19,}[\w-]|(?:AKIA|ASIA)[A-Z0-9]{16}(?<!EXAMPLE)\b|ABSK[A-Za-z0-9+/]{60,}=*"
    rb"|bedrock-api-key-[A-Za-z0-9+/]{40,}=*|(?:ek_|gsk_|xai-|pplx-|hf_|gh[pousr]_)[A-Za-z0-9]{30,}|github_pat_\w{40,}"
    rb"|glpat-[\w-]{20,}|xox[abpr]-\d[\w-]{20,}|GOCSPX-[\w-]{20,}|[sr]k_live_[A-Za-z0-9]{20,}"
    rb"|(?:npm_|whsec_|shp(?:at|ss)_|do[opr]_v1_|r8_|tvly-(?:dev-|prod-)?)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{40,}"
    rb"|SG\.[\w-]{22}\.[\w-]{43}|hvs\.[\w-]{24,}|dapi[0-9a-f]{32}\b"
    rb"|[A-Za-z0-9]{52}JQQJ99[A-Za-z0-9]{26}\b|[A-Za-z0-9+/]{76}\+ASt[A-Za-z0-9+/]{6}==)"
)
_PRIVATE_KEY = re.compile(rb"(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\+[nr/]){60,}+(?=-----END)")
_RUNS = Runs("+/_.-", shortest=20)
# A longer run is encoded data, deep inside which the shape of a key is chance.
_LONGEST_SEARCHED = 600
# With more spellings than this, as when every reply sets a new cookie, one slow pass beats a quick one for each.
_MANY = 400
_BLOCK = 2048
_BLOCK_START = b'{"'

Span = tuple[int, int, bytes]
"""Where a secret starts and ends, and what takes its place."""


@dataclass(slots=True)
class _Searched:
    """What was found in a stretch of text. Each request repeats its history, which is thus searched once."""

    spans: list[Span]
    searched: int = 0
    """How many of the spellings were looked for."""


class KnownSecrets:
    """Finds and removes secrets in bytes. It holds no text that it has searched."""

    def __init__(self, named: Collection[str]) -> None:
        self._named = named
        self.sources: dict[str, str] = {}
        """For each value, where it was seen, such as `the variable HF_TOKEN`. Empty if the place has no name."""
        self._spellings: list[bytes] = []
        self._replacements: dict[bytes, bytes] = {}
        self._by_start: dict[bytes, list[bytes]] = {}
        self._across_blocks: list[bytes] = []
        self._words: dict[bytes, bool] = {}
        self._blocks: dict[int, _Searched] = {}

    def add(self, value: str, source: str = "", *, may_be_name: bool = False, in_base64: bool = True) -> None:
        """Learn a secret. With `may_be_name`, it is left alone in text that uses it as a key."""
        if not value or value == STAND_IN_JWT:
            return
        self.sources[value] = self.sources.get(value) or source
        for spelling in _spellings(value):
            if may_be_name or len(value) < SHORTEST:
                self._words.setdefault(spelling, may_be_name)
            else:
                self._add_spelling(spelling, _REDACTED)
        if in_base64 and not may_be_name:
            for spelling, replacement in _within_base64(value.encode(errors="replace")):
                self._add_spelling(spelling, replacement)

    def _add_spelling(self, spelling: bytes, replacement: bytes) -> None:
        if spelling not in self._replacements:
            self._replacements[spelling] = replacement
            self._by_start.setdefault(spelling[:SHORTEST], []).append(spelling)
            crosses = _BLOCK_START in spelling or spelling.endswith(b"{")
            (self._across_blocks if crosses else self._spellings).append(spelling)

    @property
    def count(self) -> int:
        """How many spellings are known. It grows whenever text that was clean may no longer be."""
        return len(self._replacements) + len(self._words)

    def learn_from(self, data: bytes) -> list[tuple[int, bytes, _Searched]]:
        """Add the credentials that the text gives away. Returns its blocks, each with its start and its bytes."""
        blocks, start = [], 0
        while start < len(data):
            end = data.find(b"{", start + _BLOCK)  # One byte is sought far faster than two, and an image has none.
            end = data.find(_BLOCK_START, end) if end > 0 else end
            text = data[start : end if end > 0 else len(data)]
            if (digest := xxhash.xxh3_128_intdigest(text)) not in self._blocks:
                self._blocks[digest] = block = _Searched(list(_shaped_like_keys(text)))
                for found in find_in_text(text, self._named):
                    block.spans.append((found.start, found.end, _REDACTED))
                    for value in found.values:
                        self.add(value, in_base64=False)
            blocks.append((start, text, self._blocks[digest]))
            start += len(text)
        return blocks

    def sources_in(self, data: bytes) -> list[str]:
        """Where the known values that are in the text came from."""
        named = ((value, source) for value, source in self.sources.items() if source)
        return [source for value, source in named if any(spelling in data for spelling in _spellings(value))]

    def remove_from(self, data: bytes) -> bytes:
        """The data without its secrets, or the same object if it holds none."""
        return spliced(data, self.spans(data))

    def spans(self, data: bytes) -> list[Span]:
        """Where the secrets are, in order. Those that overlap come as one span."""
        spans: list[Span] = []
        for start, end, replacement in sorted(self._find(data)):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]), spans[-1][2])
            else:
                spans.append((start, end, replacement))
        return spans

    def _find(self, data: bytes) -> Iterator[Span]:
        for offset, text, block in self.learn_from(data):
            if spellings := self._spellings[block.searched :]:
                if len(spellings) > _MANY:
                    starts = (text[at : at + SHORTEST] for at in range(len(text)))
                    spellings = [one for start in self._by_start.keys() & starts for one in self._by_start[start]]
                block.spans += self._occurrences(text, spellings)
                block.searched = len(self._spellings)
            yield from ((offset + start, offset + end, replacement) for start, end, replacement in block.spans)
        yield from self._occurrences(data, self._across_blocks)
        for word, may_be_name in self._words.items():
            if word in data and not (may_be_name and re.search(re.escape(word) + rb'(?:\\*" ?:|=[^=])', data)):
                for match in re.finditer(_WORD_START + re.escape(word) + rb"(?![A-Za-z0-9_])", data):
                    yield *match.span(), _REDACTED

    def _occurrences(self, data: bytes, spellings: Iterable[bytes]) -> Iterator[Span]:
        for spelling in spellings:
            start = data.find(spelling)
            while start >= 0:
                yield start, start + len(spelling), self._replacements[spelling]
                start = data.find(spelling, start + len(spelling))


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
    """The value as it is, and as JSON, JSON within JSON, URLs and XML write it."""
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
