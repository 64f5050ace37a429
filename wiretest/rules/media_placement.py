"""Sound media inside a result, where the provider refuses or ignores it."""

from collections.abc import Iterator

from wiretest.conversation.diagnostic import with_article
from wiretest.conversation.measurement import Fate
from wiretest.conversation.outcomes import MEDIA, Outcome
from wiretest.conversation.parts import Media
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.measured import ONLY_IF_MEASURED, measured_scope
from wiretest.rules.media_support import SUPPORT, UNSEEN, fate_in_result, measured_fate, support_for
from wiretest.rules.rule import Fault, Place, Scope, rule

_ONLY_TEXT = "all content must be type `text` if `is_error` is true"


@rule(
    "image-in-error-result",
    (Media, "in a result"),
    item=MEDIA,
    help="keep the flag and the text in the result, and put the image after the turn's last result",
    scopes=[
        Scope(on.CLAUDE, "A", "anthropic SDK, _sanitize.py; vellum-ai/vellum-assistant#18387", _ONLY_TEXT),
        Scope(on.ANTHROPIC, "C", on.AS_ANTHROPIC),
        Scope(on.CONVERSE_CLAUDE, "C", "can1357/oh-my-pi#12809", _ONLY_TEXT),
    ],
    bad=ex.anthropic(ex.tool_result([ex.text("Timed out."), ex.image()], is_error=True)),
    good=ex.anthropic(ex.tool_result([ex.text("Timed out.")], is_error=True), ex.image()),
)
def image_in_error_result(part: Media, at: Place) -> Iterator[Fault]:
    """A failed result holds an image or a document.

    Claude takes only text in a result that is marked as an error, although the SDK's types allow more. MCP tools
    can fail with a screenshot, so forwarding their content as it is breaks this. The SDK documents
    `status: "failed"` as the same thing as `is_error`.
    """
    if not (at.result and at.result.is_error):
        return
    if (fate := measured_fate(at.exchange, part, "in-failed-result")) != "unknown":
        if fate_in_result(at.exchange, part) not in UNSEEN:  # Else it is `media-in-result`.
            yield from _as_measured(part, at, fate, "a failed result")
    elif at.scope is not ONLY_IF_MEASURED:
        message = f"a failed result holds {with_article(part.kind)} block, but may hold only text"
        yield Fault(part.path, message, part.raw)


@rule(
    "media-in-result",
    (Media, "in a result"),
    item=MEDIA,
    excuses=[(kind, Outcome.LOST) for kind in MEDIA],
    help="keep the text in the result, and send the media in a user message after the turn's last result",
    scopes=[
        *(
            Scope(
                row.where,
                row.grade,
                row.source,
                row.says,
                "lost" if row.fate == "ignored" else "rejected",
                repairable=row.where.wires == "openai-chat",
            )
            for row in SUPPORT
            if row.fate in UNSEEN
        ),
        Scope(on.CHAT, "C", f"{on.OPENAI_SDK} allow only text", effect="lost"),
    ],
    bad=ex.chat(ex.chat_turn(), ex.tool_message([ex.image_url()])),
    good=ex.chat(ex.chat_turn(), ex.tool_message("The image follows."), ex.user(ex.image_url())),
)
def media_in_result(part: Media, at: Place) -> Iterator[Fault]:
    """Media sits inside a tool result, where this host or model refuses or ignores it.

    On Chat Completions, OpenAI answers 200 and the model never sees an image in a `tool` message; xAI and Ollama
    take it, and Mistral does from its tokenizer v15. Gemini takes `functionResponse.parts` from version 3 on. On
    Converse it depends on the model, and no model takes audio there. Cohere has no such block.
    """
    if at.result is None:
        return
    row = support_for(at.target, part.kind)
    if (fate := measured_fate(at.exchange, part, "in-result")) != "unknown":
        yield from _as_measured(part, at, fate, "the result")
    elif row is None and at.target.wire == "openai-chat" and not at.target.provider:
        yield Fault(part.path, f"the {part.kind} is inside a tool message, where many hosts ignore it", part.raw)
    elif row and row.fate in UNSEEN:
        yield Fault(part.path, f"the {part.kind} is inside the result, where it is {row.fate}", part.raw)


def _as_measured(part: Media, at: Place, fate: Fate, holder: str) -> Iterator[Fault]:
    if fate in UNSEEN and at.exchange.measured:
        scope = measured_scope(at.exchange.measured, "lost" if fate == "ignored" else "rejected")
        yield Fault(part.path, f"the {part.kind} is inside {holder}, where it is {fate}", part.raw, scope=scope)
