"""What each framework is known to lose. The marks are strict: a fix, or any other loss, fails its test."""

import pytest

known = pytest.mark.wiretest_known_loss

CHOICE = "documented choice"
NO_FAILURE = "no notion of failure"
CONVENTION = "convention not followed"
WIRE_LIMIT = "limit of the wire"
FLAGGED_WIRES = ("anthropic", "bedrock-converse", "gemini", "gemini-2")


def files_lost(*rules, **details):
    return [known(f"{kind} lost", *rules, **details) for kind in ("image", "document")]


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
        reason="The pieces of a streamed call are not joined, so the history gains calls that the model never made, "
        "and results with ids that no call has.",
    ),
    known(
        "crash ValueError",
        wire="ollama",
        scenario="pdf",
        kind=WIRE_LIMIT,
        reason="Ollama takes no documents. LangChain says so and sends nothing.",
    ),
]

PYDANTIC_AI = files_lost(
    wire="cohere",
    kind=CHOICE,
    reason="The Cohere adapter takes text only. It puts a note in the file's place, so the model is told.",
)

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
        scenario=("failure", "failure-with-image", "parallel-failures"),
        reason="The caller's is_error key is passed on to Cohere, which has no such field and refuses stray ones.",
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
    COHERE_GETS_PDF,
]
