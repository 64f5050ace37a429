"""On the `text` wire no provider checks anything: what the prompt leaves out, the model never learns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from wiretest.conversation.diagnostic import excerpt, unquoted
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.parts import ToolUse
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.finding import Finding
from wiretest.rules.rule import Fault, Place, Rule, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.text.calls import style_asked_for
from wiretest.wires.text.history import TextPrompt

_SCOPES = [Scope(Where("text"), "A", on.EVIDENT, effect="lost")]
_FORMAT = 'Reply with {"tool_calls": [...]}.\n'
_TOOLS = 'Tools:\n- screenshot: Shows a page. Parameters: {"page": "string"}\n'
_ASK = "USER: Check the page.\n"
_CALL = '{"tool_calls": [{"name": "screenshot", "arguments": {"page": "checkout"}}]}'
_ENDS_THE_RUN = "final_answer"
_SENDS_IN_A_LOOP = 3
_NO_PARAMETERS = "the prompt names the tool, but not its parameters"
_NO_CALL = "the model's call is missing from the next prompt"
_NO_TOOLS = "the model called a tool, but the prompt holds no tool's schema"


def _run(stdin: str) -> ex.Example:
    return ex.Example("cli://claude", {"stdin": stdin, "argv": ["-p"]})


def _without_parameters(exchange: Exchange) -> list[ToolUse]:
    """The reply's calls that give arguments to a tool of which the prompt says only what it is for."""
    undescribed = {tool.name for tool in exchange.prompt.tools if tool.schema is None}
    calls = exchange.reply.calls
    return [call for call in calls if call.name in undescribed and call.arguments and call.kind == "function"]


@rule(
    "schema-not-in-prompt",
    TextPrompt,
    help="write each tool's name, description and parameters into the prompt",
    scopes=_SCOPES,
    bad=_run(f"Tools: screenshot\n{_FORMAT}{_ASK}"),
    good=_run(f"{_TOOLS}{_FORMAT}{_ASK}"),
)
def schema_not_in_prompt(prompt: TextPrompt, at: Place) -> Iterator[Fault]:
    """A prompt for a model behind a command does not say which tools there are, or what they take.

    The bridge accepts `tools` and never writes them out, or writes only their names. The model then answers in
    words, or guesses. It is an error once the model calls a tool whose parameters it was not told. A prompt that
    asks for calls and describes no tool warns, since an agent may have none.
    """
    for call in _without_parameters(prompt.follows) if prompt.follows else ():
        yield Fault(prompt.path, _NO_PARAMETERS, call.raw, call)
    if not (prompt.follows or prompt.tools or prompt.tools_hidden) and style_asked_for(prompt.frame):
        yield Fault(prompt.path, "the prompt asks for tool calls, but holds no tool's schema", unsure=True)


def findings_at_end(exchanges: Sequence[Exchange], waives: Callable[[str], bool], is_real_model: bool) -> list[Finding]:
    """The faults that only the whole run shows."""
    exchanges = [exchange for exchange in exchanges if exchange.wire == "text"]
    return [*_findings_in_replies(exchanges, waives), *_findings_in_resent_prompts(exchanges, is_real_model)]


def _findings_in_replies(exchanges: Sequence[Exchange], waives: Callable[[str], bool]) -> Iterator[Finding]:
    """`schema-not-in-prompt` where only a reply shows it. The judge sees none until a later request follows it."""
    prompts = {one: one.prompt for one in exchanges if isinstance(one.prompt, TextPrompt)}
    followed = {prompt.follows for prompt in prompts.values()}
    for exchange, prompt in prompts.items():
        faults = [] if exchange in followed else [(call, _NO_PARAMETERS) for call in _without_parameters(exchange)]
        if not waives("tool-not-offered") and not (prompt.tools_hidden or any(one.schema for one in prompt.tools)):
            named = {tool.name for tool in prompt.tools}
            faults += [(call, _NO_TOOLS) for call in exchange.reply.calls if call.name not in named]
        for call, message in faults:
            yield _finding(schema_not_in_prompt, exchange, prompt.path, call, message)


def _finding(broken: Rule, exchange: Exchange, path: str, call: ToolUse, message: str) -> Finding:
    tool, sent = unquoted(exchange, call.name), excerpt(exchange, call.raw)
    found = Finding(broken.name, "error", "lost", exchange.index, path, message, tool, "text", sent, broken.help)
    return replace(found, grade=broken.scopes[0].grade, source=broken.scopes[0].source)


@rule(
    "call-not-in-prompt",
    TextPrompt,
    help="write the model's call into the next prompt, and its result after it",
    scopes=_SCOPES,
    bad=_run(f"{_TOOLS}{_FORMAT}{_ASK}ASSISTANT: None\n").after({"stdout": _CALL, "exit_code": 0}),
    good=_run(f"{_TOOLS}{_FORMAT}{_ASK}ASSISTANT: {_CALL}\nTOOL RESULT: Done.\n"),
)
def call_not_in_prompt(prompt: TextPrompt, at: Place) -> Iterator[Fault]:
    """A model behind a command made a call, and the prompt that goes on with the conversation lacks it.

    The bridge writes out each message's `content` and forgets its `tool_calls`. The model then sees a result that
    it never asked for, or the same prompt again. The tool's name in the list of tools, or on the result, does not
    count. A call to a name that was never offered may be dropped. The same prompt again can also start another
    run, so it is judged at the end. It is an error if no later prompt took up a call made in reply to it, and the
    model then answered in words, the script or the cassette had no answer, or a real model was asked three times.
    """
    for call in _calls_to_answer(prompt.follows) if prompt.follows and prompt.drops_calls else ():
        yield Fault(prompt.path, _NO_CALL, call.raw, call)


def _findings_in_resent_prompts(exchanges: Sequence[Exchange], is_real_model: bool) -> Iterator[Finding]:
    """`call-not-in-prompt` where a bridge sent one prompt again, and never went on from it.

    Calls that nothing follows prove a loop only from a real model: a script can end each run on a call by design.
    """
    prompts = [(one, one.prompt) for one in exchanges if isinstance(one.prompt, TextPrompt)]
    followed = {prompt.follows for _, prompt in prompts}
    alike: dict[tuple[str, ...], list[tuple[Exchange, TextPrompt]]] = {}
    for exchange, prompt in prompts:
        alike.setdefault(prompt.key, []).append((exchange, prompt))
    for sends in alike.values():
        resent = [(exchange, prompt.path, prompt.resends) for exchange, prompt in sends if prompt.resends]
        if not resent or any(exchange.reply.calls and exchange in followed for exchange, _ in sends):
            continue
        # An answer in words, or none since the script or the cassette expected a result there.
        has_ended = any(one.response.status < 400 and not _calls_to_answer(one) for one, _, _ in resent)
        if has_ended or (is_real_model and len(resent) + 1 >= _SENDS_IN_A_LOOP):
            dropped = [(one, path, calls) for one, path, first in resent if (calls := _calls_to_answer(first))]
            for exchange, path, calls in dropped[:1]:
                yield from (_finding(call_not_in_prompt, exchange, path, call, _NO_CALL) for call in calls)


def _calls_to_answer(exchange: Exchange) -> list[ToolUse]:
    offered = {tool.name for tool in exchange.prompt.tools}
    return [call for call in exchange.reply.calls if call.name in offered and call.name != _ENDS_THE_RUN]
