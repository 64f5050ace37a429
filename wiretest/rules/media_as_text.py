"""Media and objects that reach the model as characters. Providers accept them, and the model sees nothing."""

import json
import re
from collections.abc import Iterator

from wiretest.conversation import media
from wiretest.conversation.jsontext import as_object, as_text, child_path, strings_in
from wiretest.conversation.outcomes import MEDIA, Item, Outcome
from wiretest.conversation.parts import Data, Text, ToolResult
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import media_in
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.written_media import SHORTEST_FILE, files_as_text, files_in

_PRINTED_BLOCK = re.compile(
    r"""type[\\"']*: ?[\\"']+(?:image_url|input_image|image)[\\"']+, ?[\\"']+(?:image_url|source|data)[\\"']+: ?"""
    r"""(?:\{[\\"']+(?:url|type)\b|[\\"']+(?:https?:|data:|[\w+/]{64}))"""
)
# The start of a PNG or JPEG file whose bytes were decoded as if they were text.
_RAW_BYTES = re.compile("PNG\r?\n\x1a\n|\x00\x10JFIF\x00")
_DEFAULT_REPR = re.compile(
    r"\[object (?:Object|Promise)\]|<(?:[\w.<>]+ object|(?:coroutine|generator|async_generator) object [\w.<>]+"
    r"|PIL\.[\w.]+ image [\w =]+) at 0x[0-9a-fA-F]+>|#<[A-Z][\w:]+:0x[0-9a-f]+>"
    r"|System\.(?:Byte\[\]|Collections\.Generic\.\w+`\d\[[\w., ]+\])|\[B@[0-9a-f]{6,8}|Instance of '\w+'"
    r"|System\.Threading\.Tasks\.Task`1\[[\w.]+\]|^(?:[a-z]\w*\.)+[A-Z][\w$]*@[0-9a-f]{6,8}$"
)
_PRINTED_TEXT_BLOCKS = re.compile(r"""\[(?:\{["']type["']: ?["']text["'], ?["']text["']:|TextContent\()|"\{\\\"""")
# A library's wrapper, printed along with the value that it holds.
_PRINTED_WRAPPER = re.compile(
    r"\[?(?:\w*(?:Message|Result|Content|Output|Response|Block|Part)[(\[{]\w+=|(?:content|meta|type|root)=(?:['\"\[]|None))"
    r"|undefined$|b['\"].*['\"]$|map\[\w+:|&\{|\[(?:\d{1,3} ){6}|\{\"content\": ?\[\{\"type\": ?\"text\""
)
_PLACEHOLDER = re.compile(
    r"^[\[(<](?:unsupported |omitted )?(?:image|binary|audio|media)"
    r"(?: content| data)?(?:: ?\w+/[\w.+-]+.{0,30}| omitted.{0,40}| not supported.{0,40})?[\])>]$"
    r"|^[\[(<]?(?:see (?:the )?(?:attached|following) (?:image|screenshot)s?|(?:image|screenshot|binary content)s?"
    r"(?: content| data)?(?: (?:is|was))? (?:attached|omitted|stripped|follows|not shown)\b.{0,60})\.?[\])>]?$",
    re.IGNORECASE | re.MULTILINE,
)
_SHORT = 400


def _from_a_tool(at: Place) -> bool:
    """Whether the text is in a result or after one, where adapters move media. What a user pastes is not judged."""
    return at.result is not None or bool(at.step.results and at.message.role == "user")


def _spelled_out(part: Text | Data, at: Place, *, images: bool) -> Iterator[Fault]:
    call = at.step.call_of.get(at.result) if at.result else None
    for found, is_sure in files_as_text(at.text, at.step, call):
        if ((kind := media.kind_of(found.media_type)) == "image") == images:
            path, sent = _string_holding(part, at.text[found.start : found.start + 8])
            results = at.step.results
            about = at.result or (results[0] if len(results) == 1 else None)
            yield Fault(path, f"the {kind} reached the model as text", sent, about, not is_sure)
            return


def _string_holding(part: Text | Data, opening: str) -> tuple[str, object]:
    if isinstance(part, Text):
        return part.path, part.text
    return next((found for found in strings_in(part.value, part.path) if opening in found[1]), (part.path, part.value))


@rule(
    "image-as-text",
    (Text, "room for a file"),
    (Data, "room for a file"),
    item=MEDIA,
    excuses=[(Item.IMAGE, Outcome.AS_TEXT)],
    help="send an image block",
    scopes=[Scope(on.EVERYWHERE, "B", "anomalyco/opencode#28861; microsoft/semantic-kernel#13430", effect="lost")],
    bad=ex.anthropic(ex.tool_result(json.dumps([{"type": "image", "data": ex.PNG}]))),
    good=ex.anthropic(ex.tool_result([ex.image()])),
)
def image_as_text(part: Text | Data, at: Place) -> Iterator[Fault]:
    """A tool's image is written into a string or a JSON value.

    The model gets base64, a printed byte string or a printed content block, and cannot see the picture. The usual
    cause is `json.dumps` or `str` on the tool's whole result. Text in a user message straight after the results
    counts too. An image that is also sent properly is fine. So is one of up to 16 KB inside a page or a program;
    a larger one warns, as does base64 that the call itself asked for.
    """
    text = at.text
    if len(text) < SHORTEST_FILE or not _from_a_tool(at):
        return
    if files_in(text):
        yield from _spelled_out(part, at, images=True)
    elif at.result:
        printed = text[0] in "[{" and "image" in text and _PRINTED_BLOCK.search(text, 0, 4096)
        if (printed or ("\x00" in text and _RAW_BYTES.search(text))) and not media_in(at.step.answer):
            yield Fault(part.path, "the image reached the model as text", text)


@rule(
    "file-as-text",
    (Text, "room for a file"),
    (Data, "room for a file"),
    item=MEDIA,
    excuses=[(kind, Outcome.AS_TEXT) for kind in MEDIA if kind != Item.IMAGE],
    help="send a document, audio or video block, or the text that the file holds",
    scopes=[Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost")],
    bad=ex.anthropic(ex.tool_result(f"data:application/pdf;base64,{ex.PDF}")),
    good=ex.anthropic(ex.tool_result([ex.image(ex.PDF, "application/pdf", "document")])),
)
def file_as_text(part: Text | Data, at: Place) -> Iterator[Fault]:
    """A tool's document, audio or video is written into a string or a JSON value.

    This is `image-as-text` for other media, with the same exceptions.
    """
    if len(at.text) >= SHORTEST_FILE and _from_a_tool(at) and files_in(at.text):
        yield from _spelled_out(part, at, images=False)


@rule(
    "object-as-text",
    ToolResult,
    help="await the tool's value, and send its text or its JSON",
    scopes=[Scope(on.EVERYWHERE, "B", "promptfoo/promptfoo#5423; extra-org/extra#132", effect="lost")],
    bad=ex.chat(ex.chat_turn(), ex.tool_message("[object Object]")),
    good=ex.chat(ex.chat_turn(), ex.tool_message('{"title": "Checkout"}')),
)
def object_as_text(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result is an object's default printed form, such as `[object Object]` or `<coroutine object ...>`.

    The value is gone. With other text around it the rule warns, and in the output of a tool that runs code it
    says nothing. It also warns of a printed message or list of blocks, and of JSON that was encoded twice, which the
    model can read only through the quoting.
    """
    for path, text in _sole_strings(result):
        if len(text) < _SHORT and (found := _DEFAULT_REPR.search(text)) and not _runs_code(result, at):
            rest = _DEFAULT_REPR.sub("", text).strip("[], \n")
            yield Fault(path, f"the result's value became {at.shown(found[0])}", text, unsure=bool(rest))
        elif _PRINTED_TEXT_BLOCKS.match(text) and not files_in(text):
            yield Fault(path, "the result was encoded as text once too often", text, unsure=True)
        elif _PRINTED_WRAPPER.match(text) and not files_in(text) and not _runs_code(result, at):
            yield Fault(path, "the result is a printed object, and not the value in it", text, unsure=True)


def _sole_strings(result: ToolResult) -> list[tuple[str, str]]:
    """Each text of a result, and each string that has an object to itself, as in `{"output": "..."}`."""
    found = []
    for part in result.content:
        if type(part) is Text:
            found.append((part.path, part.text))
        elif type(part) is Data and len(as_object(part.value)) == 1:
            [(key, value)] = part.value.items()
            found.append((child_path(part.path, key), as_text(value)))
    return found


def _runs_code(result: ToolResult, at: Place) -> bool:
    """Whether the call ran a shell or an interpreter, which prints such forms in earnest."""
    call = at.step.call_of.get(result)
    arguments = as_object(call.arguments) if call else {}
    programs = (as_text(arguments.get(key)) for key in ("code", "command", "cmd", "expression", "script"))
    return any(" " in program or "(" in program for program in programs)


@rule(
    "placeholder-for-media",
    ToolResult,
    item=MEDIA,
    help="send the media in the result, or in a user message after the turn's last result",
    scopes=[Scope(on.EVERYWHERE, "C", "lidge-jun/opencodex#912", effect="lost")],
    bad=ex.chat(ex.chat_turn(), ex.tool_message("[image]")),
    good=ex.chat(ex.chat_turn(), ex.tool_message("[image]"), ex.user(ex.image_url())),
)
def placeholder_for_media(result: ToolResult, at: Place) -> Iterator[Fault]:
    """The newest result has a marker such as `[image]`, and no media comes with it.

    Replacing older screenshots with markers is normal, so earlier results are left alone. Only `assert_survived`
    can tell for certain that an image is missing.
    """
    for path, text in _sole_strings(result):
        if len(text) < _SHORT and _PLACEHOLDER.search(text) and at.in_last_step and not media_in(at.step.answer):
            yield Fault(path, "a marker stands for media that is sent nowhere", text)
