"""Each call needs one result, and each result needs one call."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter

from wiretest.conversation.exchange import Step
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.outcomes import Item
from wiretest.conversation.parts import ToolResult, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import fields_of, is_legacy
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.openai_responses.items import SHAPES

_GEMINI_COUNT = "number of function response parts is equal to the number of function call parts"
_CLAUDE_UNANSWERED = "ids were found without `tool_result` blocks immediately after"
_CHAT_UNANSWERED = "must be followed by tool messages responding to each"
_CUSTOM_CALL = {"type": "custom_tool_call", "call_id": "call_1", "name": ex.TOOL, "input": "checkout"}
_CHAT_ORPHAN = "must be a response to a preceding message with 'tool_calls'"
_MUSE = Where("openai-responses", models=r"\bmuse-")
_REUSED_ID_REPORTS = "mnfst/llm-gateway#2858; NousResearch/hermes-agent#111443"
_SECOND_OUTPUT = "Duplicate function_call_output for call_id"


def is_running(result: ToolResult) -> bool:
    """Whether the result keeps its call open for more results, as Anthropic allows."""
    return as_object(result.raw).get("status") == "running"


def _counted_not_paired(step: Step, at: Place) -> bool:
    """Whether this is Gemini with as many results as calls. It refuses a wrong count, but takes a wrong id."""
    return at.target.wire == "gemini" and len(step.calls) == len(step.results)


@rule(
    "call-without-result",
    (Step, "not paired in order"),
    item=Item.RESULT,
    help="send one result for each call, also for a call that failed or was cancelled",
    scopes=[
        Scope(on.CLAUDE, "B", "anthropics/claude-code#8210", _CLAUDE_UNANSWERED),
        Scope(on.OPENAI_CHAT, "A", "a recording in docker/cagent", _CHAT_UNANSWERED),
        Scope(on.DEEPSEEK, "B", on.QUOTED, _CHAT_UNANSWERED),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON),
        Scope(on.OPENAI_RESPONSES, "B", "openai/openai-agents-python#673", "No tool output found for function call"),
        Scope(on.GEMINI, "B", "google-gemini/gemini-cli#16543", _GEMINI_COUNT),
        Scope(on.INTERACTIONS, "A", on.GEMINI_GUIDE),
        Scope(on.CONVERSE, "B", "anomalyco/opencode#41780", "Expected toolResult blocks at"),
        Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost"),
    ],
    bad=ex.chat(ex.chat_turn(), ex.user(ex.image_url())),
    good=ex.chat(ex.chat_turn(), ex.tool_message("The image follows."), ex.user(ex.image_url())),
)
def call_without_result(step: Step, at: Place) -> Iterator[Fault]:
    """A call in the history, or in the response that the request continues, is never answered.

    It happens when a tool raises, when a run is interrupted, or when a result with an image is turned into a user
    message. A server that accepts it leaves the model to guess what the tool did. Calls marked `async` may wait,
    and Chat's legacy `function_call` only warns.
    """
    answered = set(step.call_of.values())
    if answered.issuperset(step.calls):
        return
    answered.update(call for later in at.exchange.steps[at.position + 1 :] for call in later.call_of.values())
    in_body = {part for message in step.said for part in message.parts}
    continued = step.source.reply.calls if step.source and not step.said else []
    for call in step.calls:
        if call in answered or as_object(call.raw).get("async") is True or _counted_not_paired(step, at):
            continue
        if call in in_body:
            # Only some providers are known to refuse a history that ends with the call, as a prefill does.
            unsure = not step.answer and (at.scope.effect == "lost" or at.target.wire == "gemini")
            yield Fault(call.path, "the call has no result", call.raw, call, unsure or is_legacy(call))
        elif call in continued:
            location = next((message.path for message in at.exchange.prompt.messages), "$")
            yield Fault(location, "the call in the response that this continues has no result", call.raw, call)


@rule(
    "result-without-call",
    (ToolResult, "not the only answer"),
    item=Item.RESULT,
    help="keep the model's turn that made the call, with the same id, or remove the result along with it",
    scopes=[
        Scope(on.CLAUDE, "B", "anthropics/claude-code#18947; openclaw/openclaw#8525", "unexpected `tool_use_id` found"),
        Scope(on.OPENAI_CHAT, "B", "Factory-AI/factory#31", _CHAT_ORPHAN),
        Scope(on.DEEPSEEK, "B", f"qwersyk/Newelle#425; {on.QUOTED}", _CHAT_ORPHAN),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON),
        Scope(on.OPENAI_RESPONSES, "B", "continuedev/continue#10092", "No tool call found for function call output"),
        Scope(on.GEMINI, "B", "google-gemini/gemini-cli#11814", "comes immediately after"),
        Scope(on.INTERACTIONS, "A", on.GEMINI_GUIDE),
        Scope(on.CONVERSE, "B", "strands-agents/harness-sdk#1435", "exceeds the number of toolUse blocks"),
        Scope(on.EVERYWHERE, "A", on.EVIDENT, effect="lost"),
    ],
    bad=ex.chat(ex.tool_message()),
    good=ex.chat(),
)
def result_without_call(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result answers no call.

    Trimming or summarising the history removed the model's turn, or the result has the wrong id. A server that
    accepts it leaves the model to guess what was asked. When the server holds the history, the result is judged only
    if the response that it continues was seen.
    """
    step, wire = at.step, at.target.wire
    if result in step.call_of or _counted_not_paired(step, at):
        return
    if at.exchange.prompt.stateful and not _whole_chain_was_seen(at):
        return
    # Neither `call_id` on Responses nor the call before a legacy `function` message is required.
    optional = not result.id and (wire == "openai-responses" or as_object(result.raw).get("role") == "function")
    # Some clients send Ollama a result's image in a tool message of its own.
    if not (wire == "ollama" and step.calls):
        yield Fault(result.path, "the result answers no call", result.raw, unsure=optional)


def _whole_chain_was_seen(at: Place) -> bool:
    """Whether all open calls on the server are known. One unseen link leaves room for the result's call."""
    source = at.exchange.steps[0].source
    if source is not None and source.reply.calls:
        return True
    while source is not None and source.prompt.stateful:
        source = source.steps[0].source
    return source is not None


@rule(
    "result-without-id",
    (ToolResult, "no id"),
    item=Item.RESULT,
    help="copy the call's id into the result, under this wire's key for it",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK),
        Scope(on.CONVERSE, "A", on.BOTOCORE),
        Scope(on.COHERE, "A", on.COHERE_SDK),
        Scope(on.INTERACTIONS, "A", on.GEMINI_SDK),
        Scope(Where("anthropic openai-chat openai-responses"), "C", on.INFERRED),
    ],
    bad=ex.chat(ex.chat_turn(), {"role": "tool", "name": ex.TOOL, "content": "Done."}),
    good=ex.chat(),
)
def result_without_id(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result does not say which call it answers, on a wire that pairs by id."""
    call = at.step.call_of.get(result)
    if call and not result.id and (call.id or (call.origin and call.origin.id)):
        yield Fault(result.path, "the result lacks the id of its call", result.raw)


@rule(
    "wrong-result-type",
    ToolResult,
    help="answer each kind of call with the output item of that kind",
    scopes=[Scope(on.RESPONSES, "C", f"inferred from {on.OPENAI_SDK}")],
    bad=ex.responses(_CUSTOM_CALL, ex.function_output()),
    good=ex.responses(_CUSTOM_CALL, ex.function_output(type="custom_tool_call_output")),
)
def wrong_result_type(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A Responses call is answered by the output item of another kind of call.

    A `function_call_output` for a tool search is fine.
    """
    call = at.step.call_of.get(result)
    if call and call.kind != "tool_search":
        wanted = SHAPES[call.kind].result_type
        if as_object(result.raw).get("type") != wanted:
            yield Fault(result.path, f"the call needs a `{wanted}`", result.raw)


@rule(
    "duplicate-result",
    (ToolResult, "not the only answer"),
    help="send one result for the call, with all of its content",
    scopes=[
        Scope(on.CLAUDE, "B", on.QUOTED, "must have a single result"),
        Scope(on.CONVERSE, "B", "strands-agents/harness-sdk#1435", "exceeds the number of toolUse blocks"),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON),
        Scope(on.DEEPSEEK, "B", on.QUOTED, "Duplicate value for 'tool_call_id'"),
        Scope(on.GEMINI, "B", "google-gemini/gemini-cli#16543", _GEMINI_COUNT),
        Scope(_MUSE, "B", _REUSED_ID_REPORTS, _SECOND_OUTPUT),
        Scope(on.EVERYWHERE, "C", on.INFERRED),
    ],
    bad=ex.anthropic(ex.tool_result("One."), ex.tool_result("Two.")),
    good=ex.anthropic(ex.tool_result([ex.text("One."), ex.text("Two.")])),
)
def duplicate_result(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A call is answered twice.

    A retry was appended, or each block of a tool's output became a result of its own. On Anthropic, a result with
    `status: "running"` may be followed by more.
    """
    step = at.step
    call = step.call_of.get(result)
    if call is None or (len(step.results) == 1 and call in step.calls):
        return
    steps = [step] if call in step.calls else at.exchange.steps[: at.position + 1]
    answers = (one for step in steps for one, answered in step.call_of.items() if answered is call)
    if next((one for one in answers if one is result or not is_running(one)), result) is not result:
        yield Fault(result.path, "the call already has a result", result.raw)


@rule(
    "duplicate-call-id",
    Step,
    help="give each call its own id, and append the model's turn to the history once",
    scopes=[
        Scope(on.CLAUDE, "B", "trycua/cua#524", "ids must be unique", terms="request"),
        Scope(on.CONVERSE_CLAUDE, "B", "trycua/cua#524", "ids must be unique", terms="request"),
        Scope(on.DEEPSEEK, "B", on.QUOTED, "Duplicate value for 'tool_call_id'"),
        Scope(_MUSE, "B", _REUSED_ID_REPORTS, _SECOND_OUTPUT, terms="request"),
        Scope(on.CONVERSE, "C", on.INFERRED, terms="request"),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, "Duplicate tool call id"),
        Scope(on.RESPONSES, "C", "openai/gpt-oss#308", terms="request"),
        Scope(Where("anthropic openai-chat", models="claude|kimi|minimax"), "C", on.INFERRED, terms="request"),
        Scope(on.EVERYWHERE, "C", on.INFERRED, subjects=[(Step, "several calls")]),
    ],
    bad=ex.anthropic(ex.tool_result(), ex.tool_result(), said=[ex.tool_use(), ex.tool_use()]),
    good=ex.anthropic(
        ex.tool_result(), ex.tool_result(tool_use_id="toolu_2"), said=[ex.tool_use(), ex.tool_use(id="toolu_2")]
    ),
)
def duplicate_call_id(step: Step, at: Place) -> Iterator[Fault]:
    """Two calls of one turn have the same id, so their results cannot be told apart.

    Other hosts reuse ids from turn to turn, but Claude and Meta's Muse want them unique in the whole request, and on
    Responses any reuse warns. Anthropic has once been recorded to accept one id for calls to two different tools in
    separate turns, so that only warns.
    """
    uses = at.history(_calls_by_id) if at.scope.terms == "request" else {}
    taken = set()
    for call in step.calls:
        same_id = uses.get(call.id, ())
        earlier = same_id[count - 1][1] if (count := bisect_left(same_id, at.position, key=itemgetter(0))) else None
        if call.id and (call.id in taken or earlier):
            is_other_tool = earlier is not None and call.id not in taken and earlier.name != call.name
            unsure = is_other_tool and at.scope.where is not _MUSE
            yield Fault(call.path, f"the id {at.shown(call.id)} is used for two calls", about=call, unsure=unsure)
        taken.add(call.id)


def _calls_by_id(step: Step, position: int, _: object) -> list[tuple[str, tuple[int, ToolUse]]]:
    return [(call.id, (position, call)) for call in step.calls]


@rule(
    "result-id-mismatch",
    Step,
    item=Item.RESULT,
    help="copy the call's `id` into its response",
    scopes=[
        Scope(Where("gemini", gemini=(3.5, 100)), "A", on.GEMINI_GUIDE, effect="lost", terms="ids expected"),
        Scope(on.GEMINI_3, "A", on.GEMINI_GUIDE, effect="lost"),
        Scope(on.GEMINI, "C", "inferred from Gemini 3", effect="lost"),
    ],
    bad=ex.gemini([ex.gemini_response(id="b")], said=[ex.gemini_call(id="a")]),
    good=ex.gemini([ex.gemini_response(id="a")], said=[ex.gemini_call(id="a")]),
)
def result_id_mismatch(step: Step, at: Place) -> Iterator[Fault]:
    """A Gemini function response has another id than its call, or lacks the id that the call has.

    Gemini 3 usually answers 200 with nothing. A missing id only warns. Before Gemini 3.5, leaving the ids out on
    both sides is fine.
    """
    if not _counted_not_paired(step, at):
        return
    for result in step.results:
        call = step.call_of.get(result)
        if call is None:
            yield Fault(result.path, f"no call has the id {at.shown(result.id)}", about=result)
            continue
        has_id = call.id or (at.scope.terms == "ids expected" and call.origin and call.origin.id)
        if has_id and not result.id and at.scope.grade == "A":
            yield Fault(result.path, "the response lacks the id of its call", about=result, unsure=True)


@rule(
    "invalid-result-status",
    (ToolResult, "other keys"),
    help="mark a failure in one way that this provider takes",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, terms=("running", "completed", "failed")),
        Scope(Where("bedrock-converse", models="writer"), "C", "pydantic/pydantic-ai, providers/bedrock.py", terms=()),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=("success", "error")),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, terms=("in_progress", "completed", "incomplete")),
    ],
    bad=ex.anthropic(ex.tool_result("Timed out.", is_error=True, status="failed")),
    good=ex.anthropic(ex.tool_result("Timed out.", is_error=True)),
)
def invalid_result_status(result: ToolResult, at: Place) -> Iterator[Fault]:
    """A result's `status` has a value that the provider does not take.

    Anthropic refuses `status` together with `is_error`, and `running` unless the wait tool is declared. Converse
    takes `success` and `error`, and Writer's models no status at all. On Responses it is no error flag.
    """
    block = fields_of(result)
    status, prompt = block.get("status"), at.exchange.prompt
    if status is None or (at.target.wire == "openai-responses" and block.get("type") != "function_call_output"):
        return
    if status not in at.scope.terms:
        yield Fault(result.path, f"a result cannot have the status {at.shown(status)}")
    elif at.target.wire == "anthropic" and block.get("is_error") is not None:
        yield Fault(result.path, "the result has both `status` and `is_error`")
    elif status == "running" and not prompt.stateful:
        types = (as_text(as_object(tool).get("type")) for tool in as_list(prompt.raw.get("tools")))
        if not any(kind.startswith("wait_") for kind in types):
            yield Fault(result.path, "a running result needs the wait tool to be declared")
