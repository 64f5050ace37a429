"""Each call needs one result, straight after it, and each result needs a call."""

from collections.abc import Iterator

from wiretest.checks.media_support import Where
from wiretest.checks.rules import examples as ex
from wiretest.checks.rules.rule import (
    CLAUDE,
    COHERE,
    CONVERSE,
    EVERYWHERE,
    EVIDENT,
    GEMINI,
    INTERACTIONS,
    MISTRAL,
    OPENAI_CHAT,
    OPENAI_RESPONSES,
    QUOTED,
    Fault,
    Place,
    Scope,
    rule,
)
from wiretest.conversation.exchange import Step
from wiretest.conversation.jsontext import as_object
from wiretest.conversation.parts import ToolResult, ToolUse

_DEEPSEEK = Where("openai-chat", "deepseek")
_MISTRAL_SOURCE = "mistralai/mistral-common, validator.py"
_GEMINI_COUNT = "number of function response parts is equal to the number of function call parts"
_CLAUDE_UNANSWERED = "ids were found without `tool_result` blocks immediately after"
_CHAT_UNANSWERED = "must be followed by tool messages responding to each"
_CHAT_ORPHAN = "must be a response to a preceding message with 'tool_calls'"


def _is_running(result: ToolResult) -> bool:
    return as_object(result.raw).get("status") == "running"


def _answered_later(call: ToolUse, at: Place) -> bool:
    return any(call in step.call_of.values() for step in at.exchange.steps[at.position + 1 :])


@rule(
    "call-without-result",
    Step,
    help="send one result for each call, also for a call that failed or was cancelled",
    scopes=[
        Scope(CLAUDE, "B", "anthropics/claude-code#8210", _CLAUDE_UNANSWERED),
        Scope(OPENAI_CHAT, "B", "aaif-goose/goose#11893", _CHAT_UNANSWERED),
        Scope(_DEEPSEEK, "B", QUOTED, _CHAT_UNANSWERED),
        Scope(MISTRAL, "A", _MISTRAL_SOURCE, "Not the same number of function calls and responses"),
        Scope(OPENAI_RESPONSES, "B", "openai/openai-agents-python#673", "No tool output found for function call"),
        Scope(GEMINI, "B", "google-gemini/gemini-cli#16543", _GEMINI_COUNT),
        Scope(INTERACTIONS, "A", "Google's guide to Gemini 3.5 Flash"),
        Scope(CONVERSE, "B", "anomalyco/opencode#41780", "Expected toolResult blocks at"),
        Scope(COHERE, "C", "inferred from Chat Completions"),
        Scope(EVERYWHERE, "A", EVIDENT, effect="lost"),
    ],
    bad=ex.chat(ex.chat_turn(), ex.user(ex.image_url())),
    good=ex.chat(ex.chat_turn(), ex.tool_message("The image follows."), ex.user(ex.image_url())),
)
def call_without_result(step: Step, at: Place) -> Iterator[Fault]:
    """A call in the history, or in the response that the request continues, is never answered.

    It happens when a tool raises, when a run is interrupted, or when a result with an image is turned into a user
    message. A server that accepts it leaves the model to guess what the tool did. Calls marked `async` may wait.
    """
    answered = step.call_of.values()
    for call in step.calls:
        if call in answered or as_object(call.raw).get("async") is True or _answered_later(call, at):
            continue
        in_body = any(call in message.parts for message in step.said)
        if in_body or (step.source and call in step.source.reply.calls):
            location = call.path if in_body else next((message.path for message in step.answer), "")
            # A history that ends with the call may be a prefill, or a paused turn that is being resumed.
            yield Fault(
                location,
                "the call has no result",
                call.raw,
                call,
                unsure=in_body and not step.answer and at.scope.effect == "lost",
            )


@rule(
    "result-without-call",
    ToolResult,
    help="keep the model's turn that made the call, with the same id, or remove the result along with it",
    scopes=[
        Scope(CLAUDE, "B", "anthropics/claude-code#18947", "unexpected `tool_use_id` found"),
        Scope(OPENAI_CHAT, "B", "Factory-AI/factory#31", _CHAT_ORPHAN),
        Scope(_DEEPSEEK, "B", QUOTED, _CHAT_ORPHAN),
        Scope(MISTRAL, "A", _MISTRAL_SOURCE, "Unexpected tool call id"),
        Scope(OPENAI_RESPONSES, "B", "continuedev/continue#10092", "No tool call found for function call output"),
        Scope(GEMINI, "B", "google-gemini/gemini-cli#11814", "comes immediately after a function call turn"),
        Scope(INTERACTIONS, "A", "Google's guide to Gemini 3.5 Flash"),
        Scope(CONVERSE, "B", "strands-agents/harness-sdk#1435", "exceeds the number of toolUse blocks"),
        Scope(EVERYWHERE, "C", "inferred from other providers"),
    ],
    bad=ex.chat(ex.tool_message()),
    good=ex.chat(),
)
def result_without_call(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result answers no call.

    Trimming or summarising the history removed the model's turn, or the result has the wrong id. When the server
    holds the history, the result is judged only if the response that it continues was seen.
    """
    if result in at.step.call_of or (at.exchange.prompt.stateful and at.exchange.steps[0].source is None):
        return
    optional_id = not result.id and at.target.wire == "openai-responses"
    yield Fault(result.path, "the result answers no call", result.raw, unsure=optional_id)
