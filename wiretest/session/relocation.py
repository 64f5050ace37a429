"""Lets a recording replay in another folder, or with other values of its variables.

A cassette keeps its bodies as they were sent, and beside them the value of each variable that occurs in them. Requests
are compared with both the old and the new value masked, so one that is a constant of the test is no drift either.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from wiretest.cassettes import Entry
from wiretest.conversation.differences import Difference, equal_items
from wiretest.conversation.http import Request, Response
from wiretest.conversation.noise import PYTEST_FOLDER, TEMPORARY_NAME
from wiretest.conversation.spans import spliced
from wiretest.conversation.variables import REAL, TEMPDIR, Finder, is_short, label_of, masker, replacer
from wiretest.secrets.stream_secrets import joined_deltas
from wiretest.session.body_texts import with_texts_edited

_MADE_BY_A_LIBRARY = re.compile(f"{PYTEST_FOLDER}|{TEMPORARY_NAME}")
_WORD = re.compile(r"[A-Z]?[a-z_-]+")
_RANDOM_PART = re.compile(r"[\w-]{4,36}")
_LONGER_THAN_A_WORD = 7


def variables_in(entries: Iterable[Entry], variables: Mapping[str, str]) -> dict[str, str]:
    """Pick the variables that a cassette is to keep. It thus holds no value that its bodies do not hold."""
    finder, found = Finder(variables.values()), set[str]()
    starts = {value.encode()[:1] for value in variables.values()}
    for entry in entries:
        request, body = entry.request, entry.response.body
        # Joining a stream's deltas is slow, and needless if no value can start in them.
        deltas = joined_deltas(body) if entry.stream and any(start in body for start in starts) else b""
        rest = _as_text(b"\n".join([*request.outline, body, deltas]))
        texts = [piece for piece in request.pieces if isinstance(piece, str)]
        texts.append("\n".join([request.url, *entry.response.headers.values(), rest]))
        found.update(value for text in texts for *_, value in finder.find(text))
    return {name: value for name, value in variables.items() if value in found}


class Relocation:
    def __init__(self, recorded: Mapping[str, str], current: Mapping[str, str]) -> None:
        self._moves: list[tuple[str, str]] = []
        """Each variable's recorded value and its value now."""
        self._labels: dict[str, str] = {}
        self._temporary: list[tuple[str, str]] = []
        self._shown: set[str] = set()
        """The values, old or new, that this run's requests have held."""
        for name, old in recorded.items():
            base = name.removesuffix(REAL)
            if new := [current[one] for one in (name, base, base + REAL) if one in current]:
                self._add(old, new, label_of(name))
                self._temporary += [(old, new[0])] if base == TEMPDIR else []
        self._mask = masker(self._labels)

    def mask(self, text: str) -> str:
        return self._mask(text) if self._labels else text

    def response(self, recorded: Response, sent: Request, *, is_model: bool) -> Response:
        """Give the response as it would be in this run."""
        if not (moves := [(old, new) for old, new in self._moves if old != new]):
            return recorded
        if any(new not in self._shown for _, new in moves):
            finder = Finder(self._labels)
            self._shown.update(value for text in _texts_of(sent) for *_, value in finder.find(text))
        # A run that still sends the old value has it as a constant. So may a model that names `/tmp` unasked.
        likely = {old: new for old, new in reversed(moves) if old not in self._shown and not is_short(old)}
        certain = {old: new for old, new in reversed(moves) if new in self._shown}
        edit = replacer({old: old for old, _ in self._moves} | likely | certain)
        links = {name: value for name, value in recorded.headers.items() if name.endswith(("location", "link"))}
        headers = recorded.headers | {name: spliced(value, edit(value)) for name, value in links.items()}
        return replace(recorded, headers=headers, body=with_texts_edited(recorded.body, edit, is_model=is_model))

    def as_now(self, recorded: Request, *, is_model: bool) -> Request:
        return self._moved(recorded, dict(reversed(self._moves)), is_model)

    def as_then(self, sent: Request, *, is_model: bool) -> Request:
        """Give a request with the recording's values, so that it can be stored among the others."""
        return self._moved(sent, {new: old for old, new in reversed(self._moves)}, is_model)

    def learn(self, drift: list[Difference]) -> bool:
        """Take note of the temporary folders and files in which two masked requests differ, and say if there are any.

        No setting can name these, since the code under test makes them as it runs.
        """
        known = len(self._moves)
        for old, new in self._temporary:
            inside = re.compile(rf"{re.escape(self._labels[old])}[\\/]+({PYTEST_FOLDER}|[\w.-]*\w)")
            texts = (one[1:] for one in drift if isinstance(one.before, str) and isinstance(one.after, str))
            for was, now in (pair for both in texts for pair in zip(*map(inside.findall, both), strict=False)):
                if _are_twins(was, now) and (path := _joined(old, was)) not in self._labels:
                    self._add(path, [_joined(new, now)], f"<temporary {len(self._moves)}>")
        self._mask = masker(self._labels) if len(self._moves) > known else self._mask
        return len(self._moves) > known

    def _add(self, old: str, new: list[str], label: str) -> None:
        self._moves.append((old, new[0]))
        # Variables that have one value in either run cannot be told apart in the other.
        label = next((self._labels[value] for value in (old, *new) if value in self._labels), label)
        self._labels = dict.fromkeys((old, *new), label) | self._labels

    def _moved(self, request: Request, values: dict[str, str], is_model: bool) -> Request:
        if all(old == new for old, new in values.items()):
            return request
        edit = replacer(values)
        url = request.url if is_model else spliced(request.url, edit(request.url))
        body = with_texts_edited(request.body, edit, is_model=is_model)
        return request.with_body(body).sent_to(url, request.headers)


def _texts_of(request: Request) -> Iterator[str]:
    yield request.url
    yield from map(_as_text, request.pieces)


def _as_text(data: bytes | str) -> str:
    return data if isinstance(data, str) else data.decode(errors="replace")


def _joined(folder: str, name: str) -> str:
    return folder + ("/" if folder.startswith("/") else "\\") + name


def _are_twins(was: str, now: str) -> bool:
    """Whether two names look made by one call of `mkdtemp` or the like: alike, but for a random part."""
    if was != now and all(map(_MADE_BY_A_LIBRARY.fullmatch, (was, now))):
        return True
    start, end = (equal_items(was[::step], now[::step]) for step in (1, -1))
    parts = [name[start : len(name) - end] for name in (was, now)]
    if len(was) != len(now) or not all(map(_RANDOM_PART.fullmatch, parts)):
        return False
    return not all(map(_WORD.fullmatch, parts)) or (start > 0 and len(parts[0]) >= _LONGER_THAN_A_WORD)
