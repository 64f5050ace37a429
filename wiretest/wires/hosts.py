"""Which provider stands behind a URL. The host and the model decide which rules apply to a wire."""

import re
from functools import lru_cache

from wiretest.conversation.http import Request

PROVIDER_HOSTS = {
    "anthropic": r"api\.anthropic\.com",
    "azure": (
        r".+\.((openai|cognitiveservices|(services|inference|models)\.ai)\.azure|api\.cognitive\.microsoft)"
        r"\.(com|us|cn)"
    ),
    "bedrock": r"(.+\.)?bedrock(-runtime|-mantle)?(-fips)?\..+\.(amazonaws\.com|api\.aws)",
    "codex": r"chatgpt\.com",
    "cohere": r"api\.cohere\.(com|ai)",
    "copilot": r"(.+\.)?githubcopilot\.com|copilot-api\..+\.ghe\.com",
    "deepseek": r"api\.deepseek\.com",
    "gemini": r"generativelanguage\.googleapis\.com",
    "groq": r"api\.groq\.com",
    "mistral": r"(api|codestral)\.mistral\.ai",
    "ollama": r"ollama\.com",
    "openai": r"(\w+\.)?api\.openai\.com",
    "openrouter": r"(\w+\.)?openrouter\.ai",
    "vertex": r"(.+-)?aiplatform\.(.+\.rep\.)?googleapis\.com",
    "xai": r"(.+\.)?api\.x\.ai",
}
_OLLAMA_PORT = re.compile(r"//[^/]*:11434(/|$)")
_HOME_OF_WIRE = {
    "bedrock-converse": "bedrock",
    "gemini-interactions": "gemini",
    "openai-chat": "openai",
    "openai-responses": "openai",
}


def provider_of(request: Request) -> str:
    """A key of `PROVIDER_HOSTS`, or empty for a gateway or a local server."""
    return _provider_at(request.host, request.url)


@lru_cache(maxsize=512)
def _provider_at(host: str, url: str) -> str:
    known = (provider for provider, pattern in PROVIDER_HOSTS.items() if re.fullmatch(pattern, host))
    return next(known, "ollama" if _OLLAMA_PORT.search(url) else "")


@lru_cache(maxsize=512)
def gemini_version(model: str) -> tuple[int, int] | None:
    """`None` for other models, and for aliases such as `gemini-flash-latest`, which hide it."""
    match = re.search(r"gemini-(\d{1,2})(?:\.(\d{1,2}))?(?!\d)", model)
    return (int(match[1]), int(match[2] or 0)) if match else None


@lru_cache(maxsize=512)
def dialect_of(wire: str, provider: str, model: str) -> str:
    words = [wire]
    if wire == "gemini" and (version := gemini_version(model)) and version < (3, 0):
        words.append("2")
    if provider and provider != _HOME_OF_WIRE.get(wire, wire):
        words.append(provider)
    return "-".join(words)
