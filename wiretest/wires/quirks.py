"""The ways in which real servers stream, beyond each provider's usual one. The wires' writers carry them out.

Evidence that is `recorded` lies in that project's cassettes, and a `fixture` in its captured events.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from wiretest.errors import WiretestError

_CHAT, _RESPONSES, _ANTHROPIC = "openai-chat", "openai-responses", "anthropic"
_GEMINI, _CONVERSE = "gemini", "bedrock-converse"
_AS_EVENTS = (_CHAT, _RESPONSES, _ANTHROPIC, _GEMINI, "gemini-interactions", "cohere")
_MAGENTIC, _CHATLAS = "recorded: jackmpcollins/magentic", "recorded: posit-dev/chatlas"
_FANTASY, _PYDANTIC = "recorded: charmbracelet/fantasy", "recorded: pydantic/pydantic-ai"
_LLM, _LLM_ANTHROPIC, _VERCEL = "recorded: simonw/llm", "recorded: simonw/llm-anthropic", "fixture: vercel/ai"


class Quirk(NamedTuple):
    what: str
    evidence: str
    hosts: dict[str, str]
    """For each wire that can have it, the hosts that are known to do it there, parted by spaces."""
    plain: bool = False
    """It shows in a reply that is not streamed too."""


QUIRKS = {
    "split-bytes": Quirk(
        "reads end inside characters and lines",
        "reported: musistudio/claude-code-router#1672, api7/aisix#111",
        dict.fromkeys((*_AS_EVENTS, _CONVERSE, "ollama"), ""),
        plain=True,
    ),
    "interleaved": Quirk(
        "the deltas of parallel calls take turns",
        "reported: continuedev/continue#13223, Wei-Shaw/sub2api#4302; in no recording",
        {_CHAT: "", _RESPONSES: ""},
    ),
    "no-index": Quirk("calls have no `index`", f"{_MAGENTIC}; reported: ollama/ollama#7881", {_CHAT: "gemini mistral"}),
    "index-zero": Quirk(
        "every call has the index 0", "reported: ollama/ollama#15457, ai-dynamo/dynamo#4723", {_CHAT: "dynamo ollama"}
    ),
    "repeated-id": Quirk("every delta repeats the call's id and name", _LLM, {_CHAT: "kimi"}),
    "whole-call": Quirk(
        "all of a call's arguments come in one delta",
        f"{_MAGENTIC}, posit-dev/chatlas",
        {_CHAT: "gemini groq mistral ollama xai zai", _RESPONSES: "", _ANTHROPIC: "", _CONVERSE: ""},
    ),
    "finish-stop": Quirk(
        "a reply with calls ends with the stop reason of one without",
        f"{_MAGENTIC}; reported: vllm-project/agentic-api#296, strands-agents/harness-sdk#1827",
        {_CHAT: "gemini ollama", _ANTHROPIC: "vllm", _CONVERSE: "bedrock"},
        plain=True,
    ),
    "done-only": Quirk(
        "arguments come only in the `.done` events",
        f"{_VERCEL}; reported: BerriAI/litellm#27144",
        {_RESPONSES: "codex lmstudio"},
    ),
    "empty-output": Quirk(
        "the last event has an empty `output`",
        "reported: sipeed/picoclaw#2674, BerriAI/litellm#32724",
        {_RESPONSES: "codex"},
    ),
    "calls-together": Quirk(
        "parallel calls share one chunk, on Chat with no `type`",
        f"{_MAGENTIC}, charmbracelet/fantasy",
        {_CHAT: "mistral", _GEMINI: "gemini"},
    ),
    "finish-with-call": Quirk(
        "the last delta also has the finish reason", _MAGENTIC, {_CHAT: "gemini mistral together xai"}
    ),
    "empty-id": Quirk("calls have an empty id, or none", _MAGENTIC, {_CHAT: "gemini", _GEMINI: ""}, plain=True),
    "empty-arguments": Quirk(
        "no arguments are streamed as no text, and not as `{}`; others can open with an empty delta",
        f"{_CHATLAS}, simonw/llm-anthropic, open-telemetry/opentelemetry-python-contrib",
        {_CHAT: "databricks", _ANTHROPIC: "anthropic", _CONVERSE: "bedrock"},
    ),
    "no-first-arguments": Quirk("a call's first delta has no `arguments`", _LLM, {_CHAT: "kimi"}),
    "early-arguments": Quirk("a call's first delta starts the arguments", _FANTASY, {_CHAT: "llama.cpp"}),
    "blank-repeats": Quirk("later deltas have an empty id and name", _VERCEL, {_CHAT: "alibaba"}),
    "split-name": Quirk("a call's name comes in two deltas", "reported: continuedev/continue#5849", {_CHAT: ""}),
    "late-name": Quirk("a call's name comes a delta after its id", "reported: pipecat-ai/pipecat#5023", {_CHAT: ""}),
    "new-ids": Quirk(
        "every delta of a call has a new id", "reported: NousResearch/hermes-agent#106943", {_CHAT: "lmstudio"}
    ),
    "changing-ids": Quirk("an item's id changes from one event to the next", _VERCEL, {_RESPONSES: "copilot"}),
    "call-in-start": Quirk("a call is whole in `content_block_start`, with no delta", _VERCEL, {_ANTHROPIC: ""}),
    "empty-choices": Quirk("the first and the last chunk have no choices", _FANTASY, {_CHAT: "azure"}),
    "null-calls": Quirk("deltas with no call have `tool_calls: null`", _PYDANTIC, {_CHAT: "snowflake together"}),
    "finish-twice": Quirk("the finish reason comes twice", _FANTASY, {_CHAT: "openrouter together"}),
    "no-finish": Quirk("no chunk has a finish reason", _LLM, {_CHAT: "kimi"}),
    "no-done": Quirk("the stream ends with no `[DONE]`", _CHATLAS, {_CHAT: "huggingface"}),
    "no-event-names": Quirk(
        "events have no `event:` line, and end with `[DONE]`", _PYDANTIC, {_RESPONSES: "openrouter"}
    ),
    "empty-text": Quirk("an empty text part follows the calls", _CHATLAS, {_GEMINI: "gemini"}),
    "empty-last-chunk": Quirk("the last chunk has no parts", "reported: agentjido/req_llm#638", {_GEMINI: ""}),
    "keepalive": Quirk(
        "`ping` or `keepalive` events come between the others",
        f"{_LLM_ANTHROPIC}, posit-dev/chatlas",
        {_ANTHROPIC: "anthropic", _RESPONSES: "openai"},
    ),
    "padding": Quirk(
        "events are padded, with spaces or with a key `p`",
        f"{_LLM_ANTHROPIC}, pydantic/pydantic-ai",
        {_ANTHROPIC: "anthropic", _CONVERSE: "bedrock"},
    ),
    "comments": Quirk(
        "comment lines come between the events", _CHATLAS, {_CHAT: "openrouter", _RESPONSES: "", _ANTHROPIC: ""}
    ),
    "crlf": Quirk("lines end with CR LF", _CHATLAS, dict.fromkeys(_AS_EVENTS, "") | {_GEMINI: "gemini"}),
}
HOSTS = sorted({host for quirk in QUIRKS.values() for hosts in quirk.hosts.values() for host in hosts.split()})


def check_quirks(names: Iterable[str]) -> None:
    for name in names:
        if name not in QUIRKS and name not in HOSTS:
            [closest] = get_close_matches(str(name), [*QUIRKS, *HOSTS], n=1, cutoff=0)
            raise WiretestError(f"there is no quirk or host {name!r}; did you mean {closest!r}? See `wiretest quirks`")
    quirks = quirks_on(_CHAT, names, stream=True)
    if "interleaved" in quirks and quirks & {"no-index", "index-zero"} and not quirks & {"repeated-id", "whole-call"}:
        raise WiretestError("no client could tell `interleaved` calls apart without their index; add `repeated-id`")


def quirks_on(wire: str, names: Iterable[str], *, stream: bool) -> frozenset[str]:
    """Those of the named quirks, and of the named hosts', that a reply on this wire can have."""
    if not (wanted := set(names)):
        return frozenset()
    return frozenset(
        name
        for name, quirk in QUIRKS.items()
        if wire in quirk.hosts and (stream or quirk.plain) and wanted & {name, *quirk.hosts[wire].split()}
    )
