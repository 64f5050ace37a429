"""What each framework is known to lose. The marks are strict: a fix, or any other loss, fails its test."""

import pytest

known = pytest.mark.wiretest_known_loss

CHOICE = "documented choice"
NO_FAILURE = "no notion of failure"
CONVENTION = "convention not followed"
OTHER_HOST = "another host's stream"
WIRE_LIMIT = "limit of the wire"
FLAGGED_WIRES = ("anthropic", "bedrock-converse", "gemini", "gemini-2")


def files_lost(*rules, **details):
    return [known(f"{kind} lost", *rules, **details) for kind in ("image", "document")]


def cut_call_runs(reason, *places):
    """Each place is a scenario, its wires, and whether only the streamed or the plain form has the loss."""
    return [
        known("cut call ran", scenario=name, wire=wires.split(), stream=stream, reason=reason)
        for name, wires, stream in places
    ]


PLAIN_CUT_RUNS = ("cut-max-tokens", "anthropic bedrock-converse", False)
NAME_REPEATS = known(
    "name changed",
    "text lost",
    "tool-not-offered",
    wire="openai-chat",
    scenario="repeated-id",
    kind=OTHER_HOST,
    reason="A name that every delta repeats is joined like the arguments.",
)
OLLAMA_REFUSES_PDF = known(
    "crash BadRequestError",
    wire="ollama",
    scenario="pdf",
    kind=WIRE_LIMIT,
    reason="Ollama takes no documents. LiteLLM says so and sends nothing.",
)
COHERE_GETS_PDF = known(
    "document lost",
    "foreign-block",
    wire="cohere",
    reason="LiteLLM passes OpenAI's file block on to Cohere, which has no such block.",
)

LANGCHAIN = [
    known(
        "image-in-error-result",
        wire="anthropic",
        scenario="failure-with-image",
        reason="The image stays inside a result that has is_error, where Anthropic takes only text.",
    ),
    *files_lost(
        "media-in-result",
        wire="openai-chat",
        reason="Media stays in the tool message, which holds only text on Chat Completions.",
    ),
    known(
        "error flag lost",
        wire=("gemini", "gemini-2"),
        kind=CONVENTION,
        reason="The ToolMessage has the status 'error', but its text goes under 'output', not Gemini's 'error' key.",
    ),
    known(
        "invalid-document-name",
        wire="bedrock-converse",
        scenario="pdf",
        reason="The file name becomes the document's name with its dot, which Bedrock refuses. "
        "A name with no extension avoids it.",
    ),
    *(
        known(*losses, wire="cohere", reason="Content blocks are written into the result as JSON, base64 and all.")
        for losses in [("image as text", "image-as-text"), ("document as text", "file-as-text")]
    ),
    known(
        "result-without-call",
        wire="cohere",
        stream=True,
        scenario=(
            *("text*", "*image*", "pdf", "*failure*", "two-rounds", "empty-*", "long-unicode", "switch-to-vision"),
            *("interleaved", "no-index", "repeated-id", "whole-call", "finish-stop", "packed-calls", "filler"),
            *("cut-end", "cut-max-tokens", "saved-and-loaded", "changed-provider", "retried"),
        ),
        reason="The pieces of a streamed call are not joined, so the history gains calls that the model never made, "
        "and results with ids that no call has.",
    ),
    known(
        "invalid-tool-name",
        wire="cohere",
        scenario="changed-provider",
        stream=True,
        reason="The calls that were made of such pieces have no name, which Anthropic refuses.",
    ),
    known(
        "crash WiretestError",
        wire="cohere",
        scenario="split-bytes",
        reason="A character that is split between two reads reaches the tool as replacement characters.",
    ),
    NAME_REPEATS,
    *cut_call_runs(
        "What arrived of the arguments is completed to valid JSON, and the tool runs with it.",
        ("cut-end", "anthropic cohere openai-*", True),
        ("cut-max-tokens", "anthropic bedrock-converse cohere gemini-interactions openai-*", True),
        PLAIN_CUT_RUNS,
    ),
    known(
        "crash ValueError",
        wire="ollama",
        scenario="pdf",
        kind=WIRE_LIMIT,
        reason="Ollama takes no documents. LangChain says so and sends nothing.",
    ),
]

PYDANTIC_AI = [
    *files_lost(
        wire="cohere",
        kind=CHOICE,
        reason="The Cohere adapter takes text only. It puts a note in the file's place, so the model is told.",
    ),
    NAME_REPEATS,
]

LITELLM = [
    known(
        "error flag lost",
        wire=("anthropic", "bedrock-converse"),
        reason="LiteLLM's tool message has is_error, but it does not reach the wire's own flag.",
    ),
    known(
        "error flag lost",
        wire=("gemini", "gemini-2"),
        kind=CONVENTION,
        reason="The text of a message with is_error goes under 'content', not Gemini's 'error' key.",
    ),
    known(
        "unknown-field",
        wire="cohere",
        scenario=(
            "failure",
            "failure-with-image",
            "parallel-failures",
            "saved-and-loaded",
            "changed-provider",
            "retried",
        ),
        reason="The caller's is_error key is passed on to Cohere, which has no such field and refuses stray ones.",
    ),
    known(
        "invalid-call-id",
        wire=("gemini", "gemini-2"),
        scenario="changed-provider",
        reason="Gemini's signature rides in the call's id, with characters that Anthropic refuses there.",
    ),
    known(
        "crash JSONDecodeError",
        wire="openai-chat",
        scenario="no-index",
        kind=OTHER_HOST,
        reason="stream_chunk_builder joins the arguments of calls that have no index.",
    ),
    COHERE_GETS_PDF,
    OLLAMA_REFUSES_PDF,
]

OPENAI_AGENTS = [
    known(
        "error flag lost",
        wire=FLAGGED_WIRES,
        kind=NO_FAILURE,
        reason="A failed tool's message is an ordinary output, as on OpenAI's own wires, so there is no flag to send.",
    ),
    *files_lost(
        wire="openai-chat",
        kind=CHOICE,
        reason="The Chat Completions converter keeps only a result's text, as its docstring says. "
        "It warns only if no text is left.",
    ),
    known(
        *("result lost", "arguments changed", "text lost", "malformed-arguments", "call-dropped"),
        wire="openai-chat",
        scenario="no-index",
        kind=OTHER_HOST,
        reason="Calls that have no index become one call, with their arguments joined.",
    ),
    known(
        "cache prefix changed",
        wire=("gemini", "gemini-2"),
        scenario="saved-and-loaded",
        reason="In the second turn, a placeholder stands for the signature of the first turn's call.",
    ),
    *cut_call_runs(
        "The tool runs with the arguments that arrived, although the reply ran out of tokens.", PLAIN_CUT_RUNS
    ),
    COHERE_GETS_PDF,
    OLLAMA_REFUSES_PDF,
]

GOOGLE_ADK = [
    *files_lost(
        wire=("openai-chat", "openai-responses"),
        reason="OpenAILlm and OpenAIResponsesLlm leave out a result's media.",
    ),
    *files_lost(
        "media-in-result",
        wire="gemini-2",
        reason="Media stays inside the function response, which Gemini is reported to refuse before version 3.",
    ),
    known(
        "error flag lost",
        wire=("anthropic", "bedrock-converse"),
        reason="A result with an 'error' key is sent as a success. On Anthropic, MCP's isError does set the flag.",
    ),
    known(
        "document as text",
        "file-as-text",
        wire="ollama",
        reason="Ollama takes no documents, and the PDF's base64 is sent as the text of a message.",
    ),
    known(
        *("result lost", "arguments changed", "text lost", "arguments-changed", "call-dropped"),
        wire="openai-chat",
        scenario="no-index",
        kind=OTHER_HOST,
        reason="Calls that have no index become one call, with no arguments.",
    ),
    known(
        "result-changed",
        wire=("gemini", "gemini-2"),
        scenario="changed-provider",
        reason="The failure that Gemini got under 'error' goes to Anthropic as a success.",
    ),
    known(
        "crash UnicodeDecodeError",
        wire="gemini-interactions",
        scenario="changed-provider",
        reason="The Anthropic adapter decodes the bytes of Gemini's signature as UTF-8.",
    ),
    *cut_call_runs(
        "The tool runs with no arguments, or with those that arrived.",
        ("cut-end", "openai-*", True),
        ("cut-max-tokens", "openai-*", None),
        ("cut-max-tokens", "bedrock-converse", False),
    ),
    COHERE_GETS_PDF,
]
