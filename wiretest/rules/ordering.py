"""Where results and other content may stand around the model's turn."""

from collections.abc import Iterator
from itertools import dropwhile

from wiretest.conversation.exchange import Step
from wiretest.conversation.parts import Media, Message, Part, Text, ToolResult, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import holds, is_content
from wiretest.rules.pairing import is_running
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_TWO_CALLS = ex.chat_turn(ex.chat_call(), ex.chat_call("call_2"))
_SHOT_AND_CLICK = (ex.gemini_call(), ex.gemini_call("", name="click"))
_TWO_GEMINI_CALLS = (ex.gemini_call(), ex.gemini_call(""))
_NOT_FOLLOWING = "tool call result does not follow tool call"
_GEMINI_COUNT = "number of function response parts is equal to"


def _from_call_to_result(step: Step) -> list[Message]:
    """The messages from the first with a call, up to the last with a result."""
    messages = step.said + step.answer
    first = next((index for index, message in enumerate(messages) if holds(message, ToolUse)), len(messages))
    last = max(index for index, message in enumerate(messages) if holds(message, ToolResult))
    return messages[first:last]


def _between_messages(step: Step) -> str | None:
    """The path of a message between a call and its last result. Chat takes only results there."""
    return next((message.path for message in _from_call_to_result(step)[1:] if message.role != "tool"), None)


def _before_blocks(step: Step) -> str | None:
    """The path of content before the last result. Claude merges the user's messages, and wants results first."""
    parts = [part for message in step.answer if message.role != "system" for part in message.parts]
    last = max((index for index, part in enumerate(parts) if type(part) is ToolResult), default=0)
    return next((part.path for part in parts[:last] if is_content(part)), None)


def _text_before_contents(step: Step) -> str | None:
    """The path of a text message before the results. Gemini takes media there, and other parts beside them."""
    for message in step.answer:
        if holds(message, ToolResult):
            break
        if holds(message, Text):
            return message.path
    return None


def _between_results(step: Step) -> str | None:
    parts = [part for message in step.answer for part in message.parts]
    places = [index for index, part in enumerate(parts) if type(part) is ToolResult]
    return next((part.path for part in parts[places[0] : places[-1]] if is_content(part)), None) if places else None


def _between_items(step: Step) -> str | None:
    """On Responses, a message after the first call and before the last result."""
    return next((item.path for item in _from_call_to_result(step) if holds(item, Text) or holds(item, Media)), None)


@rule(
    "result-not-adjacent",
    (Step, "several parts"),
    (Step, "not paired in order"),
    help="send all of a turn's results straight after its calls, and any other content after the last of them",
    scopes=[
        Scope(on.CLAUDE, "B", "1jehuang/jcode#276", "`tool_result` blocks immediately after", terms=_before_blocks),
        Scope(Where("anthropic", "minimax"), "B", on.QUOTED, _NOT_FOLLOWING, terms=_before_blocks),
        Scope(Where("openai-chat", "minimax"), "B", on.QUOTED, _NOT_FOLLOWING, terms=_between_messages),
        Scope(on.ANTHROPIC, "C", on.INFERRED, terms=_before_blocks),
        Scope(
            on.OPENAI_CHAT,
            "A",
            "a recording in docker/cagent",
            "must be followed by tool messages",
            terms=_between_messages,
        ),
        Scope(
            on.DEEPSEEK,
            "B",
            "aaif-goose/goose#11893; gptme/gptme#3421",
            "insufficient tool messages following tool_calls message",
            terms=_between_messages,
        ),
        Scope(on.MISTRAL, "B", "charmbracelet/crush#279", "Unexpected role 'tool' after", terms=_between_messages),
        Scope(Where("openai-chat cohere"), "C", on.INFERRED, terms=_between_messages),
        Scope(
            Where("openai-responses", "deepseek"),
            "A",
            f"{on.RECORDED}; can1357/oh-my-pi#12014",
            "No tool output found",
            terms=_between_items,
        ),
        Scope(
            Where("openai-responses", models="claude|deepseek|kimi|minimax"),
            "C",
            on.INFERRED,
            terms=_between_items,
        ),
        Scope(on.GEMINI, "B", "google-gemini/gemini-cli#11814", "comes immediately after", terms=_text_before_contents),
        Scope(on.CONVERSE_CLAUDE, "B", "anomalyco/opencode#41780; 1jehuang/jcode#276", terms=_before_blocks),
        Scope(on.CONVERSE, "C", on.INFERRED, terms=_before_blocks),
    ],
    bad=ex.chat(_TWO_CALLS, ex.tool_message(), ex.user(ex.image_url()), ex.tool_message(id="call_2")),
    good=ex.chat(_TWO_CALLS, ex.tool_message(), ex.tool_message(id="call_2"), ex.user(ex.image_url())),
)
def result_not_adjacent(step: Step, at: Place) -> Iterator[Fault]:
    """Something stands between a call and its result.

    An adapter that moves each result's image into a user message does this as soon as two calls run in parallel.
    OpenAI's Responses API allows items in between; DeepSeek's refuses a message there. On Gemini,
    a part between two responses warns.
    """
    for result, call in step.call_of.items():
        if call not in step.calls and at.target.wire != "openai-responses" and not _was_answered(call, at):
            yield Fault(result.path, "a later turn of the model stands between the call and its result", about=result)
            return
    if _results_come_first(step) or all(map(is_running, step.results)):
        return
    if set(step.calls).isdisjoint(step.call_of.values()):
        return
    if path := at.scope.terms(step):
        yield Fault(path, "this stands between a call and its result", about=step.results[-1])
    elif at.target.wire == "gemini" and (path := _between_results(step)):
        yield Fault(path, "this stands between two results of one turn", about=step.results[-1], unsure=True)


def _results_come_first(step: Step) -> bool:
    """Whether one message holds the calls, and nothing stands before or among their results."""
    waiting = step.results
    for message in step.answer:
        if not message.parts or message.parts != waiting[: len(message.parts)]:
            break
        waiting = waiting[len(message.parts) :]
        if message.role != "tool":
            break
    return len(step.said) == 1 and not waiting


def _was_answered(call: ToolUse, at: Place) -> bool:
    """Whether an earlier step answered the call, or may have: a thread's open calls cannot all be seen."""
    earlier = at.exchange.steps[: at.position]
    return at.exchange.prompt.stateful or any(call in step.call_of.values() for step in earlier)


@rule(
    "results-split",
    (Step, "several calls"),
    help="put the results of all of a turn's calls in one message",
    scopes=[
        Scope(Where("gemini", "vertex"), "B", "docker/docker-agent#2958; vertesia/llumiverse#620", _GEMINI_COUNT),
        Scope(on.GEMINI, "B", "microsoft/semantic-kernel#12528; cloudwego/eino-ext#571", _GEMINI_COUNT, unsettled=True),
        Scope(on.CONVERSE, "B", "anomalyco/opencode#41780", "Expected toolResult blocks at"),
    ],
    bad=ex.gemini([ex.gemini_response()], [ex.gemini_response()], said=_TWO_GEMINI_CALLS),
    good=ex.gemini([ex.gemini_response(), ex.gemini_response()], said=_TWO_GEMINI_CALLS),
)
def results_split(step: Step, at: Place) -> Iterator[Fault]:
    """Parallel calls are answered in separate messages, as Chat Completions would have them.

    Gemini and Converse look for all the results in the next message. The Gemini API, unlike Vertex, has also been
    recorded to accept them apart. Anthropic merges messages and does not mind.
    """
    if len(step.calls) > 1:
        holders = [message for message in step.answer if holds(message, ToolResult)]
        if len(holders) > 1:
            yield Fault(holders[1].path, "the turn's results are split over several messages", about=step.results[-1])


@rule(
    "results-out-of-order",
    (Step, "several calls"),
    help="send the results in the order of the calls, not in the order in which the tools finished",
    scopes=[Scope(Where("gemini ollama"), "C", "inferred from wires that pair by order", effect="lost")],
    bad=ex.gemini([ex.gemini_response(name="click"), ex.gemini_response()], said=_SHOT_AND_CLICK),
    good=ex.gemini([ex.gemini_response(), ex.gemini_response(name="click")], said=_SHOT_AND_CLICK),
)
def results_out_of_order(step: Step, at: Place) -> Iterator[Fault]:
    """Results that have no ids come in another order than their calls.

    Names still tell these apart, but two calls to one tool would get each other's results, which no rule can see.
    """
    if len(step.calls) > 1 and not any(result.id for result in step.results):
        answered = [step.call_of[result] for result in step.results if result in step.call_of]
        if len(answered) == len(step.calls) and answered != step.calls:
            yield Fault(step.results[0].path, "the results are not in the order of the calls", about=step.results[0])


def _next_message(step: Step) -> str | None:
    return next((message.path for message in step.answer if message.role in ("user", "system")), None)


def _same_message(step: Step) -> str | None:
    holders = (message for message in step.answer if holds(message, ToolResult))
    return next((part.path for message in holders for part in message.parts if is_content(part)), None)


def _last_parts(step: Step) -> str | None:
    parts = step.answer[-1].parts if step.answer else []
    first = next((index for index, part in enumerate(parts) if type(part) is ToolResult), len(parts))
    return next((part.path for part in parts[first:] if type(part) in (Text, Media)), None)


@rule(
    "content-after-result",
    Step,
    help="give the content a message of its own; Mistral and these Bedrock models want an assistant message first",
    scopes=[
        Scope(
            on.MISTRAL,
            "B",
            "BerriAI/litellm#17761; onyx-dot-app/onyx#6458",
            "Unexpected role 'user' after role 'tool'",
            unsettled=True,
            terms=_next_message,
        ),
        Scope(on.MISTRAL_ELSEWHERE, "C", "inferred from Mistral's own API", terms=_next_message),
        Scope(
            on.GEMINI_3_6,
            "B",
            "agentgateway/agentgateway#2811; deepnoodle-ai/dive#287",
            on.ENDS_WITH_MODEL,
            terms=_last_parts,
        ),
        Scope(on.GEMINI_3, "C", "inferred from Gemini 3.6", terms=_last_parts),
        Scope(
            Where("bedrock-converse", models="llama|mistral|writer"),
            "B",
            "langchain-ai/langchain-aws#141",
            "cannot be provided in the same turn",
            terms=_same_message,
        ),
    ],
    bad=ex.gemini([ex.gemini_response(), ex.inline_data()]),
    good=ex.gemini([ex.gemini_response()], [ex.inline_data()]),
)
def content_after_result(step: Step, at: Place) -> Iterator[Fault]:
    """Text or media follows the results in a way that this provider refuses.

    Gemini 3.6 refuses a part after a response in the request's last content. Llama, Mistral and Writer on Converse
    want results alone in their message. Mistral's own API has refused a user message after a tool message, and
    has also been recorded to accept it.
    """
    applies = step.results and (at.in_last_step or at.target.wire != "gemini")
    if applies and (path := at.scope.terms(step)):
        yield Fault(path, "this provider takes no such content next to a result", about=step.results[-1])


@rule(
    "text-after-call",
    Step,
    help="keep the blocks of the model's turn in the order in which they came",
    scopes=[
        Scope(on.CLAUDE, "C", on.RECORDED, "`tool_result` blocks immediately after"),
        Scope(on.CONVERSE_CLAUDE, "C", on.AS_ANTHROPIC),
    ],
    bad=ex.anthropic(said=[ex.tool_use(), ex.text("Let me look.")]),
    good=ex.anthropic(said=[ex.text("Let me look."), ex.tool_use()]),
)
def text_after_call(step: Step, at: Place) -> Iterator[Fault]:
    """Claude's turn goes on with text after a call, and did not come so.

    Claude stops at its calls, so the client has moved the text, merged two turns, or repeated a provider-run call
    as one of its own. A recorded request of that last kind was refused as if the result were missing.
    """
    moved = _text_after_call([part for message in step.said for part in message.parts])
    if moved and not (step.source and _text_after_call(step.source.reply.parts)):
        yield Fault(moved.path, "text follows a call of the model's turn", about=step.calls[-1])


def _text_after_call(parts: list[Part]) -> Text | None:
    after = dropwhile(lambda part: type(part) is not ToolUse, parts)
    return next((part for part in after if type(part) is Text and part.text.strip()), None)
