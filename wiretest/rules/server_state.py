"""What a request says about state that the provider keeps, such as stored responses."""

from collections.abc import Iterator

from wiretest.conversation.exchange import Prompt
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Message
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import items_given
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.wires.openai_responses.items import is_reference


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
        Scope(on.CODEX, "B", "openai/codex#26173", "Store must be set to false"),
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
