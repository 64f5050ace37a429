"""Decides whether a file that a text spells out is media sent as text. Rules, snapshots and reports all ask here."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wiretest.conversation import media
from wiretest.conversation.exchange import Step
from wiretest.conversation.parts import ToolUse
from wiretest.rules.native import media_in

SHORTEST_FILE = 35
"""Bytes in a one-pixel GIF. Anything shorter is a mention of a file and not the file."""
_LARGEST_ASSET = 16_384
"""Bytes up to which an image inside a page or a program is taken for an icon."""
_CONTEXT = 160
_DATA_PREFIX = re.compile(r"data:[\w.+/\\-]*(;[\w=-]+)*;base64,$")
_DATA_URL = re.compile(
    r"data:((?:image|audio|video|application)/(?!svg|json|font)[\w.+-]{1,80});base64,([\w+/]{64,}=*)"
)
_IN_SOURCE = re.compile(r"""((src|href|srcset|poster)=|url\(|\w =\s+\(?\s*b?|(decode|atob|\.from)\(\s*b?)[\\"'`]*$""")
_IN_DOCUMENT = re.compile(r"""(\]\(|\]: |: ?[\\"']+)$""")
_BLOCK_WORDS = re.compile(r"mime_?type|media_?type|image|screenshot|inline_?data|base64|b64|bytes|blob", re.IGNORECASE)
_ENCODING_COMMAND = re.compile(r"\bbase64 |b64encode|encode_base64|base64_encode|to_base64")


def files_as_text(text: str, step: Step, call: ToolUse | None) -> Iterator[tuple[media.Embedded, bool]]:
    """Each file that the model gets only as characters, and whether that is surely a fault.

    An icon within a page or a program is left out. A larger asset, or base64 that `call` asked for, may be meant.
    """
    for found in files_in(text):
        size = len(found.data) if found.data else found.end - found.start
        if size < SHORTEST_FILE or _also_sent_as_media(found.data, step):
            continue
        if not _is_incidental(text, found):
            yield found, not (call and _ENCODING_COMMAND.search(f"{call.name} {call.arguments}"))
        elif size > _LARGEST_ASSET:
            yield found, False


@lru_cache(maxsize=1)
def files_in(text: str) -> list[media.Embedded]:
    """Every file that the text spells out. Several rules ask about each text in turn."""
    found = list(media.embedded_in(text))
    if found or ";base64," not in text:
        return found
    # A format that the bytes do not give away, such as a spreadsheet, is still declared by its data URL.
    return [media.Embedded(*url.span(2), url[1], media.decode_base64(url[2])) for url in _DATA_URL.finditer(text)]


def _is_incidental(whole: str, found: media.Embedded) -> bool:
    """Whether the file is an asset inside a page, a program or a record that the tool returned."""
    before = _DATA_PREFIX.sub("", whole[max(0, found.start - _CONTEXT) : found.start])
    if _IN_SOURCE.search(before):
        return True
    minor = sum(one.end - one.start for one in files_in(whole)) < len(whole) / 2
    if not (minor and (opening := _IN_DOCUMENT.search(before))):
        return False
    return opening[0].startswith("]") or not _BLOCK_WORDS.search(before[-60:] + whole[found.end : found.end + 30])


def _also_sent_as_media(data: bytes | None, step: Step) -> bool:
    # Base64 that was cut short ends in bytes that the file does not have.
    return any(block.data and (data is None or block.data.startswith(data[:-2])) for block in media_in(step.answer))
