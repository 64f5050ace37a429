"""Ids, times and ports change with every recording, so a cassette keeps them in one table.

Text names them as `~id1~`, and writes a tilde of its own as `~~`. Re-recording then changes the table alone.
"""

import re
from collections import Counter
from typing import NamedTuple

from wiretest.conversation.media import embedded_in
from wiretest.errors import MAX_BODY_BYTES, check_body_size

VARIABLE = "$"
"""Starts the name of a variable's recorded value, to which no text refers."""
_URL_SAFE = ":url"
_REQUEST_ID = re.compile(r"request-?id$")


class _Kind(NamedTuple):
    name: str
    hint: str
    """Part of every match. Most text lacks it, and this is told many times faster."""
    pattern: re.Pattern[str]
    """Two groups: what leads up to the value, and the value. It starts with a literal, which is quick to find."""
    lasting: bool
    """One name serves the whole cassette. Two times that are equal by chance must not share one."""


_STRING = r'": ?")([\w+/=:.-]{3,}+)(?=")'
_TIME = r'": ?"?)(\d[\dTZ:.+-]*+)'
_IN_BODIES = [
    _Kind("id", 'd"', re.compile(rf'(d(?<=["_a-z][iI]d){_STRING}', re.ASCII), True),
    _Kind("thought", "thoughtSignature", re.compile(rf"(thoughtSignature{_STRING}", re.ASCII), True),
    _Kind("opaque", "gnature", re.compile(rf"(gnature{_STRING}", re.ASCII), True),
    _Kind("opaque", "ypted_content", re.compile(rf"(ypted_content{_STRING}", re.ASCII), True),
    _Kind("opaque", "fingerprint", re.compile(rf"(fingerprint{_STRING}", re.ASCII), False),
    _Kind("created", '"create', re.compile(rf'("create(?:d|d_at|Time){_TIME}'), False),
    _Kind("finished", "pleted_at", re.compile(rf"(pleted_at{_TIME}"), False),
    _Kind("finished", "updated", re.compile(rf"(updated{_TIME}"), False),
    _Kind("duration", "_duration", re.compile(rf"(_duration{_TIME}"), False),
    _Kind("duration", "latencyMs", re.compile(rf"(latencyMs{_TIME}"), False),
]
_ANYWHERE = [
    _Kind("port", "//", re.compile(r"(//(?:127\.0\.0\.1|localhost|\[::1\]):)(\d+)"), True),
    _Kind("boundary", "boundary=", re.compile(r"(boundary=)([\w-]{9,})"), True),
]
_IN_JSON = _IN_BODIES + _ANYWHERE


class ValueWriter:
    def __init__(self) -> None:
        self.table: dict[str, str] = {}
        self._marks: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def mark(self, kind: str, value: str) -> str:
        """The text that stands for the value."""
        if value in self._marks:
            return self._marks[value]
        if len(value) > 32 and any(embedded_in(value[:128])):
            return value  # A picture of a signature, say, which belongs in the media folder.
        mark = self._marks[value] = self._new_mark(kind, value)
        if kind == "thought":  # Google's SDK sends a signature back in the other base64 alphabet.
            self._marks[_url_safe(value)] = f"{mark[:-1]}{_URL_SAFE}~"
        return mark

    def in_header(self, text: str) -> str:
        return self._replace(text.replace("~", "~~"), _ANYWHERE)

    def header(self, name: str, value: str) -> str:
        return self._new_mark("request", value) if _REQUEST_ID.search(name) else self.in_header(value)

    def in_body(self, text: str, event_opening: str = "") -> str:
        text = text.replace("~", "~~")
        if event_opening:
            text = text.replace(event_opening, self._new_mark("event", event_opening))
        if '"' in text:
            return self._replace(text, _IN_JSON)
        # The inside of one long string, such as a signature or an image.
        return self._marks.get(text) or self._replace(text, _ANYWHERE if "." in text or " " in text else [])

    def _replace(self, text: str, kinds: list[_Kind]) -> str:
        for kind in kinds:
            if kind.hint in text and len(parts := kind.pattern.split(text)) > 1:
                mark = self.mark if kind.lasting else self._new_mark
                marks = {value: mark(kind.name, value) for value in dict.fromkeys(parts[2::3])}
                parts[2::3] = map(marks.__getitem__, parts[2::3])
                text = "".join(parts)
        return text

    def _new_mark(self, kind: str, value: str) -> str:
        self._counts[kind] += 1
        name = f"{kind}{self._counts[kind]}"
        self.table[name] = value
        return f"~{name}~"


class ValueReader:
    def __init__(self, table: dict[str, str]) -> None:
        self._table = {**table, "": "~"}
        self._table |= {name + _URL_SAFE: _url_safe(table[name]) for name in table if name.startswith("thought")}
        self.variables = {name[1:]: value for name, value in table.items() if name.startswith(VARIABLE) and value}
        self._longest = max(map(len, self._table.values()))

    def fill(self, text: str) -> str:
        if "~" not in text:
            return text
        parts = text.split("~")
        try:
            parts[1::2] = map(self._table.__getitem__, parts[1::2])
        except KeyError:
            parts = []
        if not len(parts) % 2:
            raise ValueError("a `~` starts no name from `values`; write a plain tilde as `~~`")
        if len(parts) * self._longest > MAX_BODY_BYTES:
            check_body_size(sum(map(len, parts)))
        return "".join(parts)


def _url_safe(encoded: str) -> str:
    return encoded.replace("+", "-").replace("/", "_")
