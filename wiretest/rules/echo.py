"""The model's turn must come back as the model made it. Most of these rules compare it with the response."""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Prompt, Step
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.narration import sent_instead_of_calls
from wiretest.conversation.outcomes import Item
from wiretest.conversation.parts import Reasoning, Text, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import contents_of
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_ARGUMENTS = '{"page": "checkout"}'
_CALL = ex.chat_call(arguments=_ARGUMENTS)
_SECOND_CALL = ex.chat_call("call_2", arguments='{"page": "cart"}')
_TURN_DROPPED = "a turn without its calls"
_PARSES_ARGUMENTS = Where("openai-chat", "dashscope minimax")
_ARGUMENTS_AS_TEXT = ("openai-chat", "openai-responses", "cohere")


def repeats_newest_reply(step: Step, at: Place) -> bool:
    """Whether the step repeats the reply in hand. That has to be whole, while clients may shorten old turns."""
    return step.source is not None and bool(step.said) and at.in_last_step


def turns_of_reply(step: Step, at: Place) -> list[Step]:
    """The steps that repeat this step's reply. A client may give each parallel call a turn of its own."""
    most = len(step.source.reply.calls) if step.source else 1
    return [one for one in at.exchange.steps[: at.position + 1][-most:] if one.source is step.source]


@rule(
    "call-dropped",
    (Step, "more to repeat"),
    item=Item.RESULT,
    help="run and repeat every call of the response, or turn parallel calls off",
    scopes=[Scope(on.EVERYWHERE, "B", f"{on.EVIDENT}; mozilla-ai/any-llm#1013", effect="lost")],
    bad=ex.chat(ex.chat_turn(_CALL), ex.tool_message()).after(ex.chat_reply(_CALL, _SECOND_CALL)),
    good=ex.chat(ex.chat_turn(_CALL, _SECOND_CALL), ex.tool_message(), ex.tool_message(id="call_2")).after(
        ex.chat_reply(_CALL, _SECOND_CALL)
    ),
)
def call_dropped(step: Step, at: Place) -> Iterator[Fault]:
    """The model made several calls, and the history repeats only some.

    The adapter reads only the first call, or merges streamed calls. Repeating them as separate turns is fine, and
    so is keeping one of two identical calls.
    """
    if not (step.source and repeats_newest_reply(step, at)):
        return
    made, kept = step.source.reply.calls, {call.origin for call in step.calls}
    if kept.issuperset(made):
        return
    repeated = [call for one in at.exchange.steps for call in one.calls]
    for call in made:
        if call in kept or any(_stands_for(one, call) for one in repeated):
            continue
        yield Fault(step.said[0].path, "the model's call is missing from the history", call.raw, call)


def _stands_for(repeated: ToolUse, made: ToolUse) -> bool:
    return repeated.origin is made or (repeated.name, repeated.arguments) == (made.name, made.arguments)


@rule(
    "turn-dropped",
    (Prompt, "passes over a reply"),
    help="append the model's turn with its calls to the history, and answer each with a result",
    scopes=[Scope(on.EVERYWHERE, "C", on.EVIDENT, effect="lost")],
    bad=ex.chat({"role": "user", "content": "screenshot: Done."}).after(ex.chat_reply()),
    good=ex.chat().after(ex.chat_reply()),
)
def turn_dropped(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """The model made calls, and the history goes on in plain messages without any of them.

    The model tends to call again, or to write its calls as text. Some frameworks, such as smolagents, do this by
    design, so it is reported once in a run. A call that was forced by name, for structured output, needs no result,
    and an agent with other tools, after a handoff, is not owed the calls.
    """
    asked = at.previous
    if asked is None or _TURN_DROPPED in at.noted or not (added := sent_instead_of_calls(asked, at.exchange)):
        return
    choice = as_object(asked.prompt.raw.get("tool_choice"))
    same_agent = [tool.name for tool in asked.prompt.tools] == [tool.name for tool in prompt.tools]
    if same_agent and "name" not in choice and "function" not in choice:
        at.noted.add(_TURN_DROPPED)
        yield Fault(added[0].path, "the history goes on without the model's calls", about=asked.reply.calls[0])


@rule(
    "call-renamed",
    (ToolUse, "not as made"),
    item=Item.NAME,
    help="repeat the call under the name that the model used",
    scopes=[Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost")],
    bad=ex.chat(
        ex.chat_turn(ex.chat_call(name="click")), ex.tool_message(), tools=[ex.chat_tool(), ex.chat_tool("click")]
    ).after(ex.chat_reply()),
    good=ex.chat(tools=[ex.chat_tool(), ex.chat_tool("click")]).after(ex.chat_reply()),
)
def call_renamed(call: ToolUse, at: Place) -> Iterator[Fault]:
    """A call is repeated under the name of another tool that is on offer.

    Correcting a name that the model got wrong is fine. A name that is not on offer is `tool-not-offered`.
    """
    origin = call.origin
    if origin and origin.name != call.name and {origin.name, call.name} <= at.offered:
        message = f"the call is repeated under the name {at.shown(call.name)}"
        yield Fault(call.path, message, call.raw, unsure=not (call.id and call.id == origin.id))


@rule(
    "arguments-changed",
    (ToolUse, "not as made"),
    help="repeat the arguments as the model sent them, joined from every piece of the stream",
    scopes=[Scope(on.EVERYWHERE, "B", f"{on.EVIDENT}; ahmadrosid/nakama#333", effect="lost")],
    bad=ex.chat().after(ex.chat_reply(_CALL)),
    good=ex.chat(ex.chat_turn(_CALL), ex.tool_message()).after(ex.chat_reply(_CALL)),
)
def arguments_changed(call: ToolUse, at: Place) -> Iterator[Fault]:
    """The newest call is repeated with other arguments than the model sent.

    Arguments that are all gone are an error. Other changes warn, since a client may edit a call on purpose.
    Added defaults and removed nulls are fine.
    """
    origin = call.origin
    if origin is None or origin.arguments == call.arguments or not at.in_last_step:
        return
    made, sent = origin.arguments, call.arguments
    if call.kind == "custom":
        changed = True
    elif isinstance(made, dict) and isinstance(sent, dict) and call.kind == "function":
        changed = not _keeps(made, sent)
    else:
        return
    if changed:
        how = "other arguments than" if sent else "none of the arguments in"
        yield Fault(call.path, f"the call is repeated with {how} the model's {at.shown(made)}", sent, unsure=bool(sent))


def _keeps(made: Any, sent: Any) -> bool:
    if isinstance(made, dict) and isinstance(sent, dict):
        return all(value is None or _keeps(value, sent.get(key)) for key, value in made.items())
    if isinstance(made, list) and isinstance(sent, list):
        return len(made) == len(sent) and all(map(_keeps, made, sent))
    return bool(made == sent)


@rule(
    "malformed-arguments",
    ToolUse,
    help="send an object: as JSON text, encoded once, on OpenAI's wires and Cohere, and as it is on the others",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "tool_use.input: Input should be an object"),
        Scope(on.OPENAI, "A", on.OPENAI_SDK, repairable=True),
        Scope(Where("openai-chat", "ollama"), "A", on.OLLAMA_V1_SOURCE),
        Scope(on.OLLAMA_MESSAGES, "A", on.PROBED),
        Scope(on.GEMINI, "A", on.GEMINI_SDK),
        Scope(on.INTERACTIONS, "A", on.GEMINI_SDK),
        Scope(on.CONVERSE, "B", on.QUOTED, "toolUse.input is invalid"),
        Scope(on.OLLAMA, "A", on.OLLAMA_SOURCE),
        Scope(on.COHERE, "A", on.COHERE_SDK),
        Scope(_PARSES_ARGUMENTS, "B", f"HKUDS/nanobot#1487; {on.QUOTED}", "must be in JSON format"),
        Scope(Where("openai-chat", "openrouter copilot"), "C", on.INFERRED),
        Scope(on.CHAT, "B", "bytedance/deer-flow#4445; open-jarvis/OpenJarvis#112", "Input should be a valid string"),
        Scope(on.EVERYWHERE, "C", "tailcallhq/forgecode#2764; unslothai/unsloth#10059; brave/brave-core#37487"),
    ],
    bad=ex.anthropic(said=[ex.tool_use(input=_ARGUMENTS)]),
    good=ex.anthropic(said=[ex.tool_use(input={"page": "checkout"})]),
)
def malformed_arguments(call: ToolUse, at: Place) -> Iterator[Fault]:
    """A call's arguments have the wrong JSON type, are encoded twice, or do not parse.

    Typical causes are PHP's empty array, `null` for a tool without parameters, `str` on a dict, and two streamed
    calls glued together. OpenAI takes any string, so there the fault is a silent loss: an error if the model's own
    arguments were sound, nothing if the model sent them so, and a warning if its response was not seen. Other
    hosts often refuse the model's own broken arguments too, and `""` in place of `{}`, so there both warn;
    DashScope and MiniMax are known to. An object in place of the text warns if the host itself wrote one.
    """
    if call.kind != "function":
        return
    arguments, wire = call.arguments, at.target.wire
    if wire in _ARGUMENTS_AS_TEXT:
        sent = _as_sent(call)
        if isinstance(sent, str):
            if not (sent and isinstance(arguments, dict)):
                yield from _unreadable(call, sent, at)
        elif not (isinstance(sent, dict) and at.target.provider == "mistral"):
            # Some servers for open models write an object themselves, and some do without the key.
            lenient = sent is None or (call.origin is not None and _as_sent(call.origin) == sent)
            unsure = lenient and at.scope.where is on.CHAT
            yield Fault(call.path, "the arguments are not a string of JSON", call.raw, unsure=unsure)
    elif not isinstance(arguments, dict):
        # Interactions leaves the arguments of a tool without parameters out.
        unsure = arguments is None and wire == "gemini-interactions"
        yield Fault(call.path, "the arguments are not a JSON object", call.raw, unsure=unsure)


def _as_sent(call: ToolUse) -> Any:
    block = as_object(call.raw)
    return as_object(block.get("function", block)).get("arguments")


def _unreadable(call: ToolUse, sent: str, at: Place) -> Iterator[Fault]:
    origin = call.origin
    if at.scope.where is _PARSES_ARGUMENTS:
        yield Fault(call.path, "the arguments are not the JSON of one object", call.raw, unsure=not sent)
        return
    if not sent or (origin and origin.arguments == call.arguments):
        # Other hosts parse the arguments for their chat template, even those that their own model wrote.
        if at.scope.where is not on.OPENAI and sent != "null" and not (origin and origin.arguments != call.arguments):
            yield Fault(call.path, "the arguments are not JSON, which many hosts refuse", call.raw, unsure=True)
        return
    twice = isinstance(jsontext.parse(as_text(call.arguments)), dict)
    message = "the arguments are encoded twice" if twice else "the arguments are not the JSON of one object"
    was_sound = origin is not None and isinstance(origin.arguments, dict) and bool(origin.arguments)
    yield Fault(call.path, message, sent, unsure=not was_sound, effect="lost")


@rule(
    "text-dropped",
    (Step, "more to repeat"),
    help="append the model's whole turn to the history, not only its calls",
    scopes=[Scope(on.EVERYWHERE, "C", "patterns-ai-core/langchainrb#869", effect="lost")],
    bad=ex.chat().after(ex.chat_reply(content="First the page, then the cart.")),
    good=ex.chat(ex.chat_turn(content="First the page, then the cart."), ex.tool_message()).after(
        ex.chat_reply(content="First the page, then the cart.")
    ),
)
def text_dropped(step: Step, at: Place) -> Iterator[Fault]:
    """The model wrote text along with its calls, and the history repeats only the calls.

    The model then tends to say it again, or to lose its plan.
    """
    if not (step.source and repeats_newest_reply(step, at)):
        return
    if any(type(part) is Text and part.text.strip() for part in step.source.reply.parts):
        parts = contents_of(message for turn in turns_of_reply(step, at) for message in turn.said)
        # Cohere's plan and Mistral's thinking can come back as either kind.
        if not any(isinstance(part, Text | Reasoning) and part.text for part in parts):
            yield Fault(step.said[0].path, "the text of the model's turn is missing", about=step.calls[0])


@rule(
    "namespace-dropped",
    ToolUse,
    help="repeat the call's `namespace` or `toolset_name`",
    scopes=[
        Scope(on.OPENAI_RESPONSES, "B", on.QUOTED, "Missing namespace for function_call", "lost", terms="namespace"),
        Scope(on.CLAUDE, "C", on.ANTHROPIC_SDK, effect="lost", terms="toolset_name"),
    ],
    bad=ex.responses().after({"output": [ex.function_call(namespace="browser")]}),
    good=ex.responses(ex.function_call(namespace="browser"), ex.function_output()).after(
        {"output": [ex.function_call(namespace="browser")]}
    ),
)
def namespace_dropped(call: ToolUse, at: Place) -> Iterator[Fault]:
    """The model called a tool in a namespace or a toolset, and the history repeats the bare name.

    A namespace that only repeats the tool's name warns.
    """
    key = at.scope.terms
    namespace = as_object(call.origin.raw).get(key) if call.origin else None
    if namespace and not as_object(call.raw).get(key):
        yield Fault(call.path, f"the call's `{key}` is missing", call.raw, unsure=namespace == call.name)
