"""What a request says about state that the provider keeps: stored responses and cached prefixes."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Message
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import items_given
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.openai_responses.items import is_reference

_MARK = {"cache_control": {"type": "ephemeral"}}
_MOST_CACHE_MARKS = 4


@rule(
    "item-not-stored",
    Message,
    help='ask for `include: ["reasoning.encrypted_content"]` and send that back, or leave the item out',
    scopes=[Scope(on.OPENAI_RESPONSES, "B", "vercel/ai#7543", "Items are not persisted")],
    bad=ex.responses(ex.REASONING, ex.function_call(), ex.function_output(), store=False),
    good=ex.responses(
        {**ex.REASONING, "encrypted_content": "Z0FBQUFB"}, ex.function_call(), ex.function_output(), store=False
    ),
)
def item_not_stored(message: Message, at: Place) -> Iterator[Fault]:
    """With `store: false`, a reasoning item is sent by id without its encrypted content, or an item by reference.

    OpenAI has kept nothing under that id, and answers 404. If the run shows that the item was stored, it is fine.
    A reference warns unless the run shows that its item was not.
    """
    if at.exchange.prompt.raw.get("store") is not False:
        return
    item, source = as_object(message.raw), at.step.source
    by_id = item.get("type") == "reasoning" and item.get("id") and not item.get("encrypted_content")
    if not (by_id or is_reference(item)):
        return
    if at.previous and as_text(item.get("id")) in at.index(items_given, at.previous):
        source = at.previous
    elif not by_id:
        source = None
    if source is None or source.prompt.raw.get("store") is False:
        yield Fault(message.path, "the item refers to state that was not stored", item, unsure=not (by_id or source))


@rule(
    "conflicting-state",
    Prompt,
    help="keep the history in one way: a chain of stored responses, a conversation, or the request itself",
    scopes=[
        Scope(Where("openai-responses", "codex"), "B", "openai/codex#26173", "Store must be set to false"),
        Scope(on.OPENAI_RESPONSES, "B", f"{on.OPENAI_SDK}; bigduu/Bamboo-agent#64; maximhq/bifrost#2441"),
    ],
    bad=ex.responses(ex.user(), previous_response_id="resp_1", conversation="conv_1"),
    good=ex.responses(ex.user(), conversation="conv_1"),
)
def conflicting_state(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """A Responses request asks for state that cannot be had.

    `previous_response_id` excludes `conversation`, and the Codex backend needs `store: false`. Continuing a
    response that was not stored works only over a WebSocket. Behind a gateway, which may keep responses itself, it
    warns.
    """
    body, source = prompt.raw, at.exchange.steps[0].source
    over_socket = body.get("type") == "response.create"
    if prompt.continues and body.get("conversation"):
        yield Fault("previous_response_id", "`previous_response_id` cannot be used with `conversation`")
    elif at.target.provider == "codex" and body.get("store") is not False:
        yield Fault("store", "the Codex backend needs `store: false`")
    elif prompt.continues and source and source.prompt.raw.get("store") is False and not over_socket:
        unsure = at.target.provider == "codex" or at.target.relayed
        yield Fault("previous_response_id", "the response that this continues was not stored", unsure=unsure)


@rule(
    "too-many-cache-marks",
    Prompt,
    help="move the mark to the newest result, and take it off the older ones",
    scopes=[Scope(on.CLAUDE, "B", on.QUOTED, "A maximum of 4 blocks with cache_control", repairable=True)],
    bad=ex.anthropic(ex.tool_result(), *[{**ex.text("Go on."), **_MARK}] * 5),
    good=ex.anthropic(ex.tool_result(**_MARK)),
)
def too_many_cache_marks(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """An Anthropic request has more than four blocks with `cache_control`.

    A loop that marks each new result and never unmarks one fails on its fifth round.
    """
    # Only a request that adds a mark can cross the limit, so most need no count.
    new = (message.raw for step in at.exchange.new_steps for message in step.said + step.answer)
    if not any(map(_count_marks, new)):
        return
    blocks = [
        *as_list(prompt.raw.get("tools")),
        *as_list(prompt.raw.get("system")),
        *as_list(prompt.raw.get("messages")),
    ]
    if sum(map(_count_marks, blocks)) > _MOST_CACHE_MARKS:
        yield Fault("messages", f"more than {_MOST_CACHE_MARKS} blocks have `cache_control`")


def _count_marks(block: Any) -> int:
    if type(block) is not dict:
        return 0
    content = block.get("content")
    return bool(block.get("cache_control")) + (sum(map(_count_marks, content)) if type(content) is list else 0)
