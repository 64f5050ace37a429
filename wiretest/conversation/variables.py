"""Finds the values that differ between runs, such as a temporary folder, in text and however JSON or a URL spells them.

A value counts only where it stands by itself: `/root` is not found in `/rootfs`, `/var/root` or `</root>`. Where one
value holds another, as a project's folder holds the home folder, the longer one is found.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote

from wiretest.conversation.noise import PYTEST_FOLDER, TEMPORARY_NAME
from wiretest.conversation.spans import spliced

ROOT, HOME, TEMPDIR = "root", "home", "tempdir"
REAL = ":real"
"""Ends the name of a folder's second spelling, in which links are resolved."""
Span = tuple[int, int, str]

_AFTER_AN_ESCAPE = r"(?<=\\[nrt])"
_PATH_STARTS = re.compile(rf"(?<![\w.~*}}-])(?<!:/)|{_AFTER_AN_ESCAPE}")
_PATH_ENDS = re.compile(r"(?![\w-]|\.\w)")
_WORD_STARTS = re.compile(rf"(?<![^\W_])|(?![^\W_])|{_AFTER_AN_ESCAPE}")
_WORD_ENDS = re.compile(r"(?![^\W_])|(?<![^\W_])")
_PATH = re.compile(r"/|[A-Za-z]:[\\/]")
_ENCODED = re.compile(r"(?:data:[\w/+.-]+;base64,)?[\w+/=-]{256}", re.ASCII)
_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*["{])')
# These are the folders of so many machines that tests and prompts also name them outright.
_USUAL = {"/tmp": TEMPDIR, "/root": HOME}


def is_short(value: str) -> bool:
    """Whether it is a folder such as `/app`, which a text may name for other reasons."""
    return value.startswith("/") and value.count("/") == 1


def label_of(name: str) -> str:
    return f"<{name.removesuffix(REAL)}>"


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


@lru_cache(maxsize=1024)
def _spellings(value: str) -> tuple[str, ...]:
    """The first is the value itself, and the second is how JSON writes it."""
    forms = (_escaped(value), json.dumps(value)[1:-1])
    return value, *forms, *map(_escaped, forms), forms[0].replace("/", "\\/"), quote(value, errors="replace")


class Finder:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = {spelling: value for value in reversed([*values]) for spelling in _spellings(value)}

    def find(self, text: str) -> Iterator[Span]:
        """Give each place with its value, in order."""
        if _ENCODED.match(text):
            return
        end = 0
        for span in sorted(self._places(text), key=lambda span: (span[0], -span[1])):
            if span[0] >= end:
                end = span[1]
                yield span

    def _places(self, text: str) -> Iterator[Span]:
        for spelling, value in self._values.items():
            start = text.find(spelling)
            while start >= 0:
                end = start + len(spelling)
                starts, ends = (_PATH_STARTS, _PATH_ENDS) if _PATH.match(value) else (_WORD_STARTS, _WORD_ENDS)
                is_tag = is_short(value) and text[start - 1 : start] == "<"
                if starts.match(text, start) and ends.match(text, end) and not is_tag:
                    yield start, end, value
                start = text.find(spelling, start + 1)


def masker(labels: Mapping[str, str]) -> Callable[[str], str]:
    """Make a function that puts each value's label in its place."""
    finder = Finder(labels)
    return lambda text: spliced(text, ((start, end, labels[value]) for start, end, value in finder.find(text)))


def replacer(new: Mapping[str, str]) -> Callable[[str], list[Span]]:
    """Make a function that says where a text is to get each value's `new` one, spelled as the old one was."""
    finder = Finder(new)

    def spans(text: str) -> list[Span]:
        found = []
        for start, end, value in finder.find(text):
            if new[value] != value:
                # `/a` reads the same in JSON, but a `C:\a` in its place does not.
                forms = [*zip(_spellings(value), _spellings(new[value]), strict=True)]
                forms = forms[1:] + forms[:1] if _JSON.match(text) else forms
                found.append((start, end, next(now for was, now in forms if was == text[start:end])))
        return found

    return spans


def snapshot_masker(variables: Mapping[str, str], *, is_lenient: bool = False) -> Callable[[str], str]:
    """Make the function that masks this run's values. `/tmp` and `/root` stay, unless it `is_lenient`."""
    labels = {value: label_of(name) for name, value in reversed([*variables.items()])}
    usual = {value: label_of(name) for value, name in _USUAL.items()}
    labels = usual | labels if is_lenient else {v: label for v, label in labels.items() if usual.get(v) != label}
    parents = "|".join([label_of(TEMPDIR), r"(?<![\w.>-])/tmp"])
    made = re.compile(rf"(?:{parents})[\\/]+(?:{PYTEST_FOLDER}|{TEMPORARY_NAME}\b)")
    mask = masker(labels)
    return lambda text: made.sub("<temporary>", masked) if "tmp" in (masked := mask(text)) or "<" in masked else masked
