"""Which provider stands behind a URL. The host and the model decide which rules apply to a wire."""

import re
from functools import lru_cache

from wiretest.conversation.http import Request
from wiretest.conversation.jsontext import as_object
from wiretest.providers.table import PROVIDERS


def provider_of(request: Request) -> str:
    """The name of the request's provider, or empty for a gateway or a local server."""
    return provider_in_dialect(request) or _later_provider_at(request.host)


def provider_in_dialect(request: Request) -> str:
    return _provider_at(request.host, request.url)


@lru_cache(maxsize=512)
def _later_provider_at(host: str) -> str:
    return next((name for name, row in PROVIDERS.items() if host and re.fullmatch(row.later_hosts, host)), "")


@lru_cache(maxsize=512)
def _provider_at(host: str, url: str) -> str:
    by_host = (name for name, row in PROVIDERS.items() if row.hosts and re.fullmatch(row.hosts, host))
    by_port = (name for name, row in PROVIDERS.items() if row.port and re.search(rf"//[^/]*:{row.port}(/|$)", url))
    return next(by_host, "") or next(by_port, "")


@lru_cache(maxsize=512)
def gemini_version(model: str) -> tuple[int, int] | None:
    """The version in a Gemini model's name. `None` for other models, and for aliases such as `gemini-flash-latest`."""
    match = re.search(r"gemini-(\d{1,2})(?:\.(\d{1,2}))?(?!\d)", model)
    return (int(match[1]), int(match[2] or 0)) if match else None


def claude_thinks(model: str, setting: object, *, chooses_calls: bool) -> bool:
    """Whether a scripted reply opens with thinking. From version 5, Claude thinks unasked before it picks a tool."""
    if (kind := as_object(setting).get("type")) or not chooses_calls:
        return kind in ("enabled", "adaptive")
    # An older name has its version first, as in `claude-3-5-sonnet`.
    match = re.search(r"claude-(?:[a-z]+-)?(\d{1,2})(?!\d)", model)
    return int(match[1]) >= 5 if match else "claude-mythos" in model


@lru_cache(maxsize=512)
def dialect_of(wire: str, provider: str, model: str) -> str:
    words = [wire]
    if wire == "gemini" and (version := gemini_version(model)) and version < (3, 0):
        words.append("2")
    if provider and not (provider in PROVIDERS and wire in PROVIDERS[provider].wires):
        words.append(provider)
    return "-".join(words)
