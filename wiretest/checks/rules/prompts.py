"""On the `text` wire no provider checks anything: what the prompt leaves out, the model never learns."""

from collections.abc import Collection, Iterator, Sequence

from wiretest.checks.diagnostic import excerpt
from wiretest.checks.media_support import Where
from wiretest.checks.rules import examples as ex
from wiretest.checks.rules import targets as on
from wiretest.checks.rules.finding import Finding
from wiretest.checks.rules.rule import Fault, Place, Scope, rule
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.parts import ToolUse
from wiretest.wires.text_calls import style_asked_for
from wiretest.wires.text_history import TextPrompt

_SCOPES = [Scope(Where("text"), "A", on.EVIDENT, effect="lost")]
_FORMAT = 'Reply with {"tool_calls": [...]}.\n'
_TOOLS = 'Tools:\n- screenshot: Shows a page. Parameters: {"page": "string"}\n'
_ASK = "USER: Check the page.\n"
_CALL = '{"tool_calls": [{"name": "screenshot", "arguments": {"page": "checkout"}}]}'
_ENDS_THE_RUN = "final_answer"
_NO_PARAMETERS = "the prompt names the tool, but not its parameters"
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


def findings_in_replies(exchanges: Sequence[Exchange], allowed: Collection[str]) -> Iterator[Finding]:
    """`schema-not-in-prompt` where only a reply shows it. The judge sees none until a later request follows it."""
    name, advice = schema_not_in_prompt.name, schema_not_in_prompt.help
    prompts = {one: one.prompt for one in exchanges if isinstance(one.prompt, TextPrompt) and name not in allowed}
    followed = {prompt.follows for prompt in prompts.values()}
    for exchange, prompt in prompts.items():
        faults = [] if exchange in followed else [(call, _NO_PARAMETERS) for call in _without_parameters(exchange)]
        if "tool-not-offered" not in allowed and not (prompt.tools_hidden or any(one.schema for one in prompt.tools)):
            named = {tool.name for tool in prompt.tools}
            faults += [(call, _NO_TOOLS) for call in exchange.reply.calls if call.name not in named]
        for call, message in faults:
            tool, sent = excerpt(exchange, call.name).strip("'"), excerpt(exchange, call.raw)
            yield Finding(name, "error", "lost", exchange.index, prompt.path, message, tool, "text", sent, advice)


@rule(
    "call-not-in-prompt",
    TextPrompt,
    help="write the model's call into the next prompt, and its result after it",
    scopes=_SCOPES,
    bad=_run(f"{_TOOLS}{_FORMAT}{_ASK}").after({"stdout": _CALL, "exit_code": 0}),
    good=_run(f"{_TOOLS}{_FORMAT}{_ASK}ASSISTANT: {_CALL}\nTOOL RESULT: Done.\n"),
)
def call_not_in_prompt(prompt: TextPrompt, at: Place) -> Iterator[Fault]:
    """A model behind a command made a call, and the prompt that goes on with the conversation lacks it.

    The bridge writes out each message's `content` and forgets its `tool_calls`. The model then sees a result that
    it never asked for, or the same prompt again. The tool's name in the list of tools, or on the result, does not
    count. A call to a name that was never offered may be dropped. Two runs that start from the very same prompt,
    with no result sent in the first, look like this fault; waive the rule for them.
    """
    offered = {tool.name for tool in prompt.follows.prompt.tools} if prompt.follows else set()
    for call in prompt.unrepeated:
        if call.name in offered and call.name != _ENDS_THE_RUN:
            yield Fault(prompt.path, "the model's call is missing from the next prompt", call.raw, call)
