"""Media that reaches the model as characters. Providers accept it, bill it, and the model sees nothing."""

import json
import re
from collections.abc import Iterator

from wiretest.checks.rules import examples as ex
from wiretest.checks.rules.rule import EVERYWHERE, Fault, Place, Scope, rule
from wiretest.conversation import media
from wiretest.conversation.jsontext import strings_in
from wiretest.conversation.parts import Data, Media, Text

_SHORTEST_FILE = 35
"""Bytes in a one-pixel GIF. Anything shorter is a mention of a file and not the file."""
_LARGEST_ASSET = 16_384
"""Bytes up to which an image inside a page or a program is taken for an icon."""
_CONTEXT = 120
_DATA_PREFIX = re.compile(r"data:[\w.+/\\-]*(;[\w=-]+)*;base64,$")
_IN_SOURCE = re.compile(r"""((src|href|srcset|poster)=|url\(|\w =\s+\(?\s*b?|(decode|atob|\.from)\(\s*b?)[\\"'`]*$""")
_IN_DOCUMENT = re.compile(r"""(\]\(|\]: |["']: ?[\\"']+)$""")
_BLOCK_WORDS = re.compile(r"mime_?type|media_?type|image|screenshot|inline_?data|base64|b64|bytes|blob", re.IGNORECASE)
_PRINTED_BLOCK = re.compile(
    r"""type[\\"']*: ?[\\"']+(?:image_url|input_image|image)[\\"']+, ?[\\"']+(?:image_url|source|data)[\\"']+: ?"""
    r"""(?:\{|[\\"']+(?:https?:|data:|[\w+/]{64}))"""
)
# The start of a PNG or JPEG file whose bytes were decoded as if they were text.
_RAW_BYTES = re.compile("PNG\r?\n\x1a\n|\x00\x10JFIF\x00")


def _from_a_tool(at: Place) -> bool:
    """In a result, or in what follows one, where adapters move media. What a user pastes is their own affair."""
    return at.result is not None or bool(at.step.results and at.message.role == "user")


def _spelled_out(part: Text | Data, at: Place, *, images: bool) -> Iterator[Fault]:
    whole = part.text
    if len(whole) < _SHORTEST_FILE or not _from_a_tool(at):
        return
    for found in media.embedded_in(whole):
        kind = media.kind_of(found.media_type)
        size = len(found.data) if found.data else found.end - found.start
        if (kind == "image") != images or size < _SHORTEST_FILE or _also_sent_as_media(found.data, at):
            continue
        incidental = _is_incidental(whole, found)
        if incidental and size <= _LARGEST_ASSET:
            continue
        path, sent = _string_holding(part, whole[found.start : found.start + 8])
        results = at.step.results
        about = at.result or (results[0] if len(results) == 1 else None)
        unsure = incidental or _was_asked_for(at)
        yield Fault(path, f"the {kind} reached the model as text", sent, about, unsure)
        return


def _is_incidental(whole: str, found: media.Embedded) -> bool:
    """Whether the file is an asset inside a page, a program or a record that the tool returned."""
    before = _DATA_PREFIX.sub("", whole[max(0, found.start - _CONTEXT) : found.start])
    if _IN_SOURCE.search(before):
        return True
    minor = found.end - found.start < len(whole) / 2
    if not (minor and (opening := _IN_DOCUMENT.search(before))):
        return False
    return opening[0].startswith("]") or not _BLOCK_WORDS.search(before[-60:] + whole[found.end : found.end + 30])


def _also_sent_as_media(data: bytes | None, at: Place) -> bool:
    parts = [part for message in at.step.answer for part in message.parts]
    blocks = [part for part in parts if isinstance(part, Media)]
    blocks += [block for result in at.step.results for block in result.media]
    return any(block.data and (data is None or block.data.startswith(data[:-2])) for block in blocks)


def _was_asked_for(at: Place) -> bool:
    call = at.step.call_of.get(at.result) if at.result else None
    return call is not None and bool(
        re.search(r"\bbase64 |b64encode|encode_base64|to_base64", f"{call.name} {call.arguments}")
    )


def _string_holding(part: Text | Data, opening: str) -> tuple[str, object]:
    if isinstance(part, Text):
        return part.path, part.text
    return next((found for found in strings_in(part.value, part.path) if opening in found[1]), (part.path, part.value))


@rule(
    "image-as-text",
    Text,
    Data,
    help="send an image block",
    scopes=[Scope(EVERYWHERE, "B", "anomalyco/opencode#28861; microsoft/semantic-kernel#13430", effect="lost")],
    bad=ex.anthropic(ex.tool_result(json.dumps([{"type": "image", "data": ex.PNG}]))),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def image_as_text(part: Text | Data, at: Place) -> Iterator[Fault]:
    """A tool's image is written into a string or a JSON value.

    The model gets base64, a printed byte string or a printed content block, and cannot see the picture. The usual
    cause is `json.dumps` or `str` on the tool's whole result. Text in a user message straight after the results
    counts too. A small inline image in a page or a program does not, nor does an image that is also sent properly.
    """
    yield from _spelled_out(part, at, images=True)
    if at.result is None:
        return
    whole = part.text
    printed = "image" in whole and whole[0] in "[{" and _PRINTED_BLOCK.search(whole, 0, 4096)
    if (printed or ("\x00" in whole and _RAW_BYTES.search(whole))) and not any(media.embedded_in(whole)):
        if not _also_sent_as_media(None, at):
            yield Fault(part.path, "the image reached the model as text", whole)


@rule(
    "file-as-text",
    Text,
    Data,
    help="send a document, audio or video block, or the text that the file holds",
    scopes=[Scope(EVERYWHERE, "A", "the traffic itself shows the loss", effect="lost")],
    bad=ex.anthropic(ex.tool_result(f"data:application/pdf;base64,{ex.PDF}")),
    good=ex.anthropic(ex.tool_result([ex.image(ex.PDF, "application/pdf", "document")])),
)
def file_as_text(part: Text | Data, at: Place) -> Iterator[Fault]:
    """A tool's document, audio or video is written into a string or a JSON value.

    This is `image-as-text` for other media, with the same exceptions.
    """
    return _spelled_out(part, at, images=False)
