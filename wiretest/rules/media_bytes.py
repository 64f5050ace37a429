"""Media blocks whose bytes are damaged, wrapped twice or not what they are said to be."""

import base64
import re
import zlib
from collections.abc import Iterator
from typing import Any

from wiretest.conversation import media
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.outcomes import MEDIA
from wiretest.conversation.parts import Media, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import is_scrubbed
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_SAME_TYPE = {"image/jpg": "image/jpeg"}
_URL_BLOCK_OF_WIRE = {"openai-chat": "image_url", "cohere": "image_url", "openai-responses": "input_image"}
_BARE_BASE64 = re.compile(r"[\w+/-]{40}")
_CLAUDE_BASE64 = Scope(on.CLAUDE, "B", "openclaw/openclaw#18219, #18263", "invalid base64 data")
_OLLAMA_BASE64 = Scope(on.OLLAMA_MESSAGES, "A", on.PROBED, "invalid base64 image data")
_ELSEWHERE = Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost")
_HALF_A_PNG = ex.PNG[:64]


def bare_base64_in(part: Unknown, wire: str) -> bool:
    """Whether this is the wire's own image block with base64 in place of its URL."""
    block = as_object(part.raw)
    is_screenshot = wire == "openai-responses" and block.get("type") == "computer_screenshot"
    if not is_screenshot and block.get("type") != _URL_BLOCK_OF_WIRE.get(wire, False):
        return False
    url = block.get("image_url")
    return bool(_BARE_BASE64.match(as_text(url.get("url") if isinstance(url, dict) else url)))


def _inner_type(data: bytes) -> str | None:
    """The type of the file that the bytes are the base64 of, if they are."""
    head = data[:512].decode("latin-1")
    head = (media.split_data_url(head) or ("", head))[1][:256].replace("\n", "")
    inner = media.decode_base64(head[: len(head) // 4 * 4]) if head.isascii() else None
    return media.sniff(inner) if inner else None


def _data_url_header(block: Any) -> str:
    """Of the first data URL within a block. Empty if it has none."""
    pending = [block]
    while pending:
        if isinstance(value := pending.pop(), dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and value.startswith("data:"):
            return value[:200].partition(",")[0]
    return ""


def _is_cut_short(data: bytes, media_type: str | None) -> bool:
    match media_type:
        case "image/png":
            return data.rfind(b"IEND") < 0
        case "image/jpeg":
            return data.rfind(b"\xff\xd9") < 0
        case "image/gif":
            return not data.rstrip(b"\0\r\n").endswith(b";")
        case "image/webp":
            return int.from_bytes(data[4:8], "little") > len(data)
        case "application/pdf":
            return data.rfind(b"%%EOF") < 0
    return False


def _has_real_header(data: bytes, media_type: str | None) -> bool:
    """Whether the file has a sound header. Tests often make do with a signature and some filler."""
    if media_type == "image/png":
        return data[12:16] == b"IHDR" and zlib.crc32(data[12:29]).to_bytes(4) == data[29:33]
    return b" obj" in data[:1024] if media_type == "application/pdf" else media.dimensions(data) is not None


@rule(
    "corrupt-media",
    Media,
    item=MEDIA,
    help="send the whole file as standard base64, and keep output limits and text decoding away from it",
    scopes=[_CLAUDE_BASE64, _OLLAMA_BASE64, _ELSEWHERE],
    bad=ex.anthropic(ex.tool_result([ex.image(f"{_HALF_A_PNG}... [truncated]")])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def corrupt_media(part: Media, at: Place) -> Iterator[Fault]:
    """A media block is empty, is not base64, stops before the file's end, or holds no image.

    A limit on tool output that also cuts media is the usual cause; `str` on the encoded bytes is another. Line
    breaks, missing padding and the URL-safe alphabet are errors on Claude and warn elsewhere, except that Gemini
    takes the last two and Ollama the first. A marker that a recorder left in place of the bytes only warns.
    """
    encoded, wire = part.encoded, at.target.wire
    data, actual, is_standard = at.file
    if encoded is None or encoded.startswith("data:"):
        return
    strict = at.scope is _CLAUDE_BASE64
    if not encoded:
        yield Fault(part.path, f"the {part.kind} is empty", part.raw)
    elif data is None and not media.decode_base64("".join(encoded.split())):
        yield Fault(part.path, f"the {part.kind} is not base64", encoded, unsure=is_scrubbed(encoded))
    elif data is None:
        if wire != "ollama":
            yield Fault(part.path, "the base64 is broken into lines", unsure=not strict)
    elif not (is_standard or wire.startswith("gemini")):
        scrubbed = is_scrubbed(encoded)
        yield Fault(part.path, "the base64 is URL-safe or lacks its padding", unsure=scrubbed or not strict)
    if not data:
        return
    if _is_cut_short(data, actual):
        unsure = not _has_real_header(data, actual)
        yield Fault(part.path, f"the {part.kind} stops before the file's end", part.raw, unsure=unsure, effect="lost")
    elif actual is None and _should_be_known(part) and not _inner_type(data):
        unsure = is_scrubbed(encoded)
        yield Fault(part.path, f"the bytes are no {part.kind}", part.raw, unsure=unsure, effect="lost")


def _should_be_known(part: Media) -> bool:
    declared = part.media_type.lower()
    return declared.endswith(("/png", "/jpeg", "/jpg", "/gif", "/webp", "/pdf")) or (
        part.kind == "image" and not declared
    )


@rule(
    "double-encoded-media",
    (Media, "not as declared"),
    item=MEDIA,
    help="encode the file once: boto3 and google-genai take raw bytes and encode them for you",
    scopes=[Scope(on.EVERYWHERE, "A", f"{on.EVIDENT}; {on.BOTOCORE}", effect="lost")],
    bad=ex.converse(ex.converse_result(ex.converse_image(base64.b64encode(ex.PNG.encode()).decode()))),
    good=ex.converse(ex.converse_result(ex.converse_image())),
)
def double_encoded_media(part: Media, at: Place) -> Iterator[Fault]:
    """A media block decodes to base64 and not to the file.

    It happens when base64, such as an MCP tool's, goes to an SDK that expects bytes.
    """
    data, actual, _ = at.file
    if data and not actual and not part.media_type.startswith("text/") and _inner_type(data):
        yield Fault(part.path, f"the {part.kind} is encoded as base64 twice", part.raw)


@rule(
    "data-url-prefix",
    Media,
    Unknown,
    item=MEDIA,
    help="OpenAI's wires and Cohere take `data:TYPE;base64,...` with one prefix; the others take bare base64",
    scopes=[
        _CLAUDE_BASE64,
        _OLLAMA_BASE64,
        Scope(on.OPENAI, "B", "code-yeongyu/senpi#1260; strands-agents/harness-sdk#3576"),
        _ELSEWHERE,
    ],
    bad=ex.anthropic(ex.tool_result([ex.image(ex.PNG_URL)])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def data_url_prefix(part: Media | Unknown, at: Place) -> Iterator[Fault]:
    """Base64 has a `data:` prefix too many, one too few, or a malformed one.

    Tools return either form, so an adapter that always adds the prefix, or never strips it, breaks half of them.
    """
    wire = at.target.wire
    takes_urls = wire in _URL_BLOCK_OF_WIRE
    # Servers for open models guess at more than the wire defines.
    lenient = not at.target.provider
    if isinstance(part, Unknown):
        if bare_base64_in(part, wire):
            yield Fault(part.path, "the image is bare base64 where a data URL is wanted", part.raw, unsure=lenient)
    elif (part.reference or "").startswith("data:") or (part.encoded or "").startswith("data:"):
        fault = "has two `data:` prefixes" if takes_urls else "is a data URL where bare base64 is wanted"
        yield Fault(part.path, f"the {part.kind} {fault}", part.raw)
    elif part.encoded and takes_urls and part.kind != "audio":
        if not (header := _data_url_header(part.raw)):
            unsure = at.scope.where is not on.OPENAI or is_scrubbed(part.encoded)
            yield Fault(part.path, "the file is bare base64 where a data URL is wanted", part.raw, unsure=unsure)
        elif "/" not in part.media_type or not header.endswith(";base64"):
            unsure = lenient or "/" in part.media_type
            yield Fault(part.path, f"the data URL starts {at.shown(header)}", part.raw, unsure=unsure)


@rule(
    "wrong-media-type",
    (Media, "not as declared"),
    item=MEDIA,
    help="take the type from the file's bytes, not from its name or a default",
    scopes=[
        Scope(
            Where("anthropic bedrock-converse", models="claude-3"), "B", "anthropics/claude-code#12041", unsettled=True
        ),
        Scope(on.CLAUDE, "B", "anthropics/claude-code#12041", "does not match the provided media type"),
        Scope(on.CONVERSE_CLAUDE, "B", "anthropics/claude-code#12041", "does not match the provided media type"),
        Scope(on.EVERYWHERE, "C", on.INFERRED, effect="lost"),
    ],
    bad=ex.anthropic(ex.tool_result([ex.image(media_type="image/jpeg")])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def wrong_media_type(part: Media, at: Place) -> Iterator[Fault]:
    """The declared type of an image or a PDF is not the type of its bytes.

    Claude compares the two, though Claude 3.5 has been recorded to accept a mismatch. Other providers mostly go by
    the bytes.
    """
    actual, declared = at.file.media_type, part.media_type.lower()
    declared = _SAME_TYPE.get(declared, declared)
    if actual and "/" in declared and actual != declared and (_should_be_known(part) or actual.startswith("image/")):
        yield Fault(part.path, f"the {part.kind} is declared as {at.shown(declared)} but is {actual}", part.raw)
