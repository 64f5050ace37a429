"""Sound media in a place where the provider refuses or ignores it."""

from collections.abc import Iterator

from wiretest.checks.media_support import Where
from wiretest.checks.rules import examples as ex
from wiretest.checks.rules.rule import CLAUDE, CONVERSE_CLAUDE, Fault, Place, Scope, rule
from wiretest.conversation.jsontext import as_object
from wiretest.conversation.parts import Media

_ONLY_TEXT = "all content must be type `text` if `is_error` is true"


@rule(
    "image-in-error-result",
    Media,
    help="keep the flag and the text in the result, and put the image after the turn's last result",
    scopes=[
        Scope(CLAUDE, "A", "anthropic SDK, _sanitize.py; vellum-ai/vellum-assistant#18387", _ONLY_TEXT),
        Scope(Where("anthropic"), "C", "inferred from Anthropic's own API"),
        Scope(CONVERSE_CLAUDE, "C", "inferred from Anthropic's own API"),
    ],
    bad=ex.anthropic(ex.tool_result([ex.text("Timed out."), ex.image()], is_error=True)),
    good=ex.anthropic(ex.tool_result([ex.text("Timed out.")], is_error=True), ex.image()),
)
def image_in_error_result(part: Media, at: Place) -> Iterator[Fault]:
    """A failed result holds an image or a document.

    Claude takes only text in a result that is marked as an error, although the SDK's types allow more. MCP tools
    can fail with a screenshot, so forwarding their content as it is breaks this. With `status: "failed"` in place
    of `is_error` the refusal is inferred, and the rule warns.
    """
    if at.result and at.result.is_error:
        article = "an" if part.kind in ("image", "audio") else "a"
        message = f"a failed result holds {article} {part.kind}, but may hold only text"
        yield Fault(part.path, message, part.raw, unsure=as_object(at.result.raw).get("status") == "failed")
