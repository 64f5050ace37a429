"""Holds and parses each long string once, since agents resend every earlier screenshot with each request."""

from typing import Any

import xxhash

from wiretest.conversation import jsontext

LONG = 2048
_PLACEHOLDER = "\0wiretest"
_QUOTED_PLACEHOLDER = rb"\u0000wiretest"


def is_encoded(text: str) -> bool:
    """Whether a text is data such as base64, which has no words to compare."""
    return len(text) >= LONG and " " not in text and text.isascii()


class LongStrings:
    def __init__(self) -> None:
        self._by_digest: dict[int, str | None] = {}

    def split(self, body: bytes) -> list[bytes | str]:
        """Cut out the long JSON strings that need no unescaping. The pieces join to the same bytes."""
        pieces: list[bytes | str] = []
        taken = end = 0
        view = memoryview(body)
        # A long string must cover one of these probes, so the text between them is never scanned.
        while (probe := end + LONG) < len(body) and (end := body.find(b'"', probe)) > 0:
            start = body.rfind(b'"', taken, probe) + 1
            if start > 1 and end - start >= LONG and _opens_string(body, start):
                text = self._shared(view[start:end])
                if text is not None:
                    pieces += [body[taken:start], text]
                    taken = end
        pieces.append(body[taken:])
        return pieces

    def _shared(self, run: memoryview) -> str | None:
        digest = xxhash.xxh3_128_intdigest(run)
        if digest not in self._by_digest:
            text = str(run, "latin-1")
            plain = text.isascii() and not any(unsafe in text for unsafe in "\\\n\r\t")
            self._by_digest[digest] = text if plain else None
        return self._by_digest[digest]

    @staticmethod
    def parse(pieces: list[bytes | str]) -> Any:
        """Parse the short pieces, then put the shared strings in their places."""
        if len(pieces) == 1:
            return jsontext.parse(pieces[0])
        strings: dict[str, str] = {}
        outline = []
        for piece in pieces:
            if isinstance(piece, str):
                outline.append(b"%s%d" % (_QUOTED_PLACEHOLDER, len(strings)))
                strings[f"{_PLACEHOLDER}{len(strings)}"] = piece
            else:
                outline.append(piece)
        root = [jsontext.parse(b"".join(outline))]
        if _fill(root, strings) == len(strings):
            return root[0]
        # A long string was a key, or sat under a repeated key.
        return jsontext.parse(b"".join(piece.encode() if isinstance(piece, str) else piece for piece in pieces))


def _opens_string(body: bytes, start: int) -> bool:
    """Whether the quote opens a string: it is not escaped, and what follows could not follow a closing one."""
    return body[start - 2] != ord("\\") and body[start] not in b":,]} \t\r\n"


def _fill(root: list[Any], strings: dict[str, str]) -> int:
    filled = 0
    pending: list[Any] = [root]
    while pending:
        container = pending.pop()
        for key, value in container.items() if type(container) is dict else enumerate(container):
            if type(value) is str:
                if value in strings:
                    container[key] = strings[value]
                    filled += 1
            elif type(value) is dict or type(value) is list:
                pending.append(value)
    return filled
