"""What a host demands of sound media wherever it sits: its type, its source, its size and what comes with it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiretest.conversation import media
from wiretest.conversation.diagnostic import with_article
from wiretest.conversation.outcomes import MEDIA
from wiretest.conversation.parts import Media, Text
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.media_support import UNSEEN, fate_in_result, measured_fate
from wiretest.rules.native import holds, media_in
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_COMMON_IMAGES = r"image/(png|jpeg|gif|webp)"
_COPILOT = "https://api.githubcopilot.com/chat/completions"
_VERTEX = (
    "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/"
    "claude-sonnet-4-6:rawPredict"
)
_LONGEST_SIDE = 8000
_MANY_IMAGES, _FORMER_SIDE_OF_MANY, _LONGEST_SIDE_OF_MANY = 20, 2000, 3000
_WIDE_IMAGE = "an image over the limit for many"
_FORMER_LENGTH, _LONGEST_BASE64 = 5 * 2**20, 10 * 2**20
_LOCAL_ADDRESS = re.compile(r"file:|blob:|https?://(localhost|127\.0\.0\.1)[:/]")
_DOCUMENT_NAME = re.compile(r"(?:[\w()\[\]-]|\s(?!\s))+")
_NO_TYPE = "(?!)"


class _Types(NamedTuple):
    """For each kind of block, a pattern of the types that it takes. A kind that is absent takes any."""

    taken: dict[str, str]
    in_results: str = ".*"
    """A pattern of the types that are documented inside a result. Another warns."""
    unsure: str = _NO_TYPE
    """A pattern of the other types that have been seen to pass."""


_NO_MEDIA = dict.fromkeys(("image", "document", "audio", "video"), _NO_TYPE)
_NO_DOCUMENTS = _Types({"document": _NO_TYPE})
_TEXT_MODELS = r"gpt-oss|gpt-3\.5|\bo[13]-mini|llama-?3\.[13]|glm-(4\.[5-7]|5)(?![\d.]*v)|minimax-m2|qwen[\d.]*-coder"
_GEMINI_TYPES = {
    "image": r"image/(?!svg|tiff|x-icon|vnd|gif).*",
    "document": r"(?!application/(octet-stream|zip|gzip|msword|vnd\.(openxml|ms-|oasis))).*",
}
_IN_GEMINI_RESULTS = "image/(png|jpeg|webp)|application/pdf|text/plain"
_OPENAI_TYPES = {"image": _COMMON_IMAGES, "document": r"(?!audio/|video/).*"}
_CONVERSE_TYPES = {"image": _COMMON_IMAGES, "document": r"(?!document/).*"}


@rule(
    "unsupported-media-type",
    Media,
    item=MEDIA,
    help="convert the file to a type that the provider takes, and declare it by its standard name",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, terms=_Types({"image": _COMMON_IMAGES, "document": "application/pdf"})),
        Scope(
            Where("openai-chat", "openai", r"^gpt-([5-9]|[12]\d)(?!.*audio)"),
            "A",
            on.RECORDED,
            "either text or image_url type",
            terms=_Types({**_OPENAI_TYPES, "audio": _NO_TYPE}, unsure="image/.*"),
        ),
        Scope(on.OPENAI, "A", on.RECORDED, "unsupported MIME type", terms=_Types(_OPENAI_TYPES, unsure="image/.*")),
        Scope(
            Where("openai-chat", "deepseek", "^(?!.*vision)"),
            "B",
            "Zoo-Code-Org/Zoo-Code#1106; rikkahub/rikkahub#1433",
            "unknown variant `image_url`, expected `text`",
            unsettled=True,
            terms=_Types(_NO_MEDIA),
        ),
        Scope(
            on.CONVERSE_CLAUDE,
            "A",
            on.RECORDED,
            "doesn't support the video content block",
            terms=_Types({**_CONVERSE_TYPES, "video": _NO_TYPE}),
        ),
        Scope(
            Where("bedrock-converse", models="nova-micro|llama3-[13]|gpt-oss|deepseek"),
            "C",
            on.INFERRED,
            terms=_Types({"image": _NO_TYPE}),
        ),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=_Types(_CONVERSE_TYPES)),
        Scope(
            on.GEMINI,
            "B",
            on.QUOTED,
            "Unsupported MIME type",
            terms=_Types(_GEMINI_TYPES, _IN_GEMINI_RESULTS, "image/.*"),
        ),
        Scope(on.LOCAL_OPENAI, "A", on.PROBED, terms=_NO_DOCUMENTS),
        Scope(on.LOCAL_MESSAGES, "A", on.PROBED, effect="lost", terms=_NO_DOCUMENTS),
        Scope(Where("openai-chat", models=_TEXT_MODELS), "C", "inferred from DeepSeek", terms=_Types(_NO_MEDIA)),
        Scope(Where(models=f"claude|grok|{on.GPT}"), "C", on.INFERRED, terms=_Types({"image": _COMMON_IMAGES})),
    ],
    bad=ex.anthropic(ex.tool_result([ex.image("PHN2Zy8+", "image/svg+xml")])),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def unsupported_media_type(part: Media, at: Place) -> Iterator[Fault]:
    """A block declares a type that the provider does not take in it.

    Claude, OpenAI and Converse take PNG, JPEG, GIF and WebP images, and `jpg` is not a name for JPEG. Claude's
    base64 documents are PDF, and it takes no video. OpenAI takes no audio as a file, nor from GPT-5 on. Gemini takes
    no SVG, archive or office file, and documents only PNG, JPEG, WebP, PDF and plain text inside a function response.
    Text models, such as DeepSeek's, take no media, even from the user. Ollama and llama.cpp take no document.
    """
    types: _Types = at.scope.terms
    pattern, declared = types.taken.get(part.kind), part.media_type.lower()
    if part.encoded is None and not declared and pattern != _NO_TYPE:
        return
    if at.result and fate_in_result(at.exchange, part) in UNSEEN:
        return
    if pattern == _NO_TYPE and measured_fate(at.exchange, part, "after-results") == "seen":
        return
    stated = declared or at.target.wire == "anthropic" or pattern == _NO_TYPE
    if pattern and stated and not re.fullmatch(pattern, declared):
        # OpenAI looks at an image's bytes, so a wrong name for a type that it takes can pass.
        readable = re.fullmatch(_COMMON_IMAGES, at.file.media_type or "")
        unsure = bool(readable and re.fullmatch(types.unsure, declared))
        message = f"{with_article(part.kind)} block cannot hold {at.shown(declared)}"
        yield Fault(part.path, message, part.raw, unsure=unsure)
    elif at.result and not re.fullmatch(types.in_results, declared):
        yield Fault(part.path, f"{at.shown(declared)} is not documented inside a result", part.raw, unsure=True)


class _Kinds(NamedTuple):
    in_results: str
    elsewhere: str


_IMAGES = _Kinds("image", "image")


@rule(
    "media-by-reference",
    (Media, "by reference"),
    item=MEDIA,
    help="fetch the file and send its bytes",
    scopes=[
        Scope(Where("anthropic", "bedrock vertex"), "A", on.VISION_GUIDE, terms=_IMAGES),
        Scope(Where("anthropic", "copilot"), "C", "microsoft/vscode-copilot-chat#3960", terms=_IMAGES),
        Scope(
            on.CONVERSE_CLAUDE,
            "A",
            on.RECORDED,
            "doesn't support the s3Uri field",
            terms=_Kinds("image", "image document"),
        ),
        Scope(
            Where("bedrock-converse", models="nova"),
            "A",
            on.RECORDED,
            "extraneous key [toolResult]",
            terms=_Kinds("document video", ""),
        ),
        Scope(Where("openai-chat", "moonshot ollama"), "C", on.INFERRED, terms=_IMAGES),
        Scope(
            Where(providers="anthropic azure gemini openai openrouter vertex xai"),
            "C",
            on.INFERRED,
            terms=_Kinds("", ""),
        ),
    ],
    bad=ex.anthropic(
        ex.tool_result([{"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}]),
        anthropic_version="vertex-2023-10-16",
    ).to(_VERTEX),
    good=ex.anthropic(ex.tool_result([ex.image()]), anthropic_version="vertex-2023-10-16").to(_VERTEX),
)
def media_by_reference(part: Media, at: Place) -> Iterator[Fault]:
    """Media is given by URL, file id or S3 location where the host wants its bytes.

    Claude on Bedrock and Vertex takes base64 images only, and on Converse an S3 document only inside a result.
    Nova refuses S3 documents and video inside results. No hosted provider can fetch a local address.
    """
    refused: _Kinds = at.scope.terms
    if part.reference and part.kind in (refused.in_results if at.result else refused.elsewhere):
        yield Fault(part.path, f"the {part.kind} is sent by reference, which this host refuses", part.raw)
    elif at.exchange.provider and _LOCAL_ADDRESS.match(part.reference or ""):
        yield Fault(part.path, f"the provider cannot reach the {part.kind}'s address", part.raw, unsure=True)


@rule(
    "image-too-large",
    Media,
    item=MEDIA,
    help="scale the image down, or drop older images from the history",
    scopes=[
        Scope(Where("anthropic", "bedrock"), "A", on.VISION_GUIDE, terms=_FORMER_LENGTH),
        Scope(on.CLAUDE, "A", on.VISION_GUIDE, terms=_LONGEST_BASE64),
        Scope(on.CONVERSE_CLAUDE, "A", f"{on.VISION_GUIDE}; {on.BOTOCORE}", terms=_FORMER_LENGTH),
        Scope(on.CONVERSE, "C", f"inferred from {on.BOTOCORE}", terms=_FORMER_LENGTH),
        Scope(Where(models="claude"), "C", on.AS_ANTHROPIC, terms=_FORMER_LENGTH),
    ],
    bad=ex.anthropic(ex.tool_result([ex.image(ex.blank_png(8001))])),
    good=ex.anthropic(ex.tool_result([ex.image(ex.blank_png(1568))])),
)
def image_too_large(part: Media, at: Place) -> Iterator[Fault]:
    """An image is over Claude's or Bedrock's limits.

    A side is at most 8000 pixels, or on Claude 3000 once a request holds more than 20 images. Bedrock refuses over
    5 MB of base64, which is a file of 3.75 MB. Elsewhere Claude takes 10 MB. Over Claude's former limits, 5 MB and
    2000 pixels, the rule warns.
    """
    if part.kind != "image" or not (part.encoded and at.file.data):
        return
    if len(part.encoded) > _FORMER_LENGTH:
        message = f"the image is {len(part.encoded) / 2**20:.1f} MB as base64"
        yield Fault(part.path, message, unsure=len(part.encoded) <= at.scope.terms)
    side = _longest_side(at.file.data)
    if side > _LONGEST_SIDE:
        yield Fault(part.path, f"a side of the image is over {_LONGEST_SIDE} pixels", part.raw)
        return
    if at.scope.where is on.CONVERSE:
        return
    if side > _FORMER_SIDE_OF_MANY:
        at.noted.add(_WIDE_IMAGE)
    # Counting walks the whole history, so it waits until the run has had an image that the count could affect.
    images = media_in(at.exchange.prompt.messages, "image") if _WIDE_IMAGE in at.noted else []
    if len(images) > _MANY_IMAGES:
        # One more image puts all the older ones under the lower limit.
        affected = images if part is images[_MANY_IMAGES] else [part]
        wide = max(affected, key=lambda image: _longest_side(image.data))
        if (side := _longest_side(wide.data)) > _FORMER_SIDE_OF_MANY:
            unsure = side <= _LONGEST_SIDE_OF_MANY
            limit = _FORMER_SIDE_OF_MANY if unsure else _LONGEST_SIDE_OF_MANY
            message = f"with over {_MANY_IMAGES} images, a side may be only {limit} pixels"
            yield Fault(wide.path, message, wide.raw, unsure=unsure)
            at.noted.discard(_WIDE_IMAGE)


def _longest_side(image: bytes | None) -> int:
    return max(media.dimensions(image or b"") or (0,))


@rule(
    "invalid-document-name",
    (Media, "document"),
    help="give each document its own name, of letters, digits, single spaces, hyphens and brackets",
    scopes=[Scope(on.CONVERSE, "B", f"maximhq/bifrost#7003; {on.BOTOCORE}", "duplicate document names")],
    bad=ex.converse(ex.converse_result(ex.converse_document("report.pdf"))),
    good=ex.converse(ex.converse_result(ex.converse_document("report"))),
)
def invalid_document_name(part: Media, at: Place) -> Iterator[Fault]:
    """A Converse document's name has a character that Bedrock refuses, or is used twice in the request.

    The dot of a file name is the usual cause. Underscores are outside the documented set, but are recorded to pass.
    """
    if part.kind != "document":
        return
    if not _DOCUMENT_NAME.fullmatch(part.name):
        yield Fault(part.path, f"a document cannot be named {at.shown(part.name)}")
    elif next(one for one in media_in(at.exchange.prompt.messages, "document") if one.name == part.name) is not part:
        yield Fault(part.path, f"two documents are named {at.shown(part.name)}")


@rule(
    "document-without-text",
    (Media, "document"),
    help="add a text block to the message, or keep the document inside the result",
    scopes=[Scope(on.CONVERSE, "A", on.RECORDED, "A text block must be included when using documents")],
    bad=ex.converse(ex.converse_result(), ex.converse_document("report")),
    good=ex.converse(ex.converse_result(), {"text": "The report follows."}, ex.converse_document("report")),
)
def document_without_text(part: Media, at: Place) -> Iterator[Fault]:
    """A Converse message holds a document and no text block.

    Text inside a result does not count. A document inside a result needs none.
    """
    if part.kind == "document" and at.result is None and not holds(at.message, Text):
        elsewhere = any(holds(message, Text) for message in at.step.answer)
        yield Fault(part.path, "the document has no text block beside it", unsure=elsewhere)


@rule(
    "vision-header-missing",
    Media,
    help="send the header `Copilot-Vision-Request: true`",
    scopes=[Scope(Where(providers="copilot"), "B", "microsoft/vscode#292901", unsettled=True)],
    bad=ex.chat(ex.user(ex.image_url())).to(_COPILOT),
    good=ex.chat(ex.user(ex.image_url())).to(_COPILOT)._replace(headers={"copilot-vision-request": "true"}),
)
def vision_header_missing(part: Media, at: Place) -> Iterator[Fault]:
    """A request to GitHub Copilot holds an image, without the header that announces it.

    Reports of the refusal end in February 2026, and a recorder may have left the header out.
    """
    if part.kind == "image" and "copilot-vision-request" not in at.exchange.request.headers:
        yield Fault(part.path, "the request has an image but no Copilot-Vision-Request header")
