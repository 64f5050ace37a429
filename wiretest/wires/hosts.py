"""Which provider stands behind a URL. The host and the model decide which rules apply to a wire."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wiretest.conversation.http import Request, port_of
from wiretest.conversation.jsontext import as_object
from wiretest.conversation.loopback import is_listed, is_loopback
from wiretest.conversation.measurement import Measurement
from wiretest.providers.table import PROVIDERS


class KnownHosts(NamedTuple):
    """What a project says of its hosts."""

    providers: Sequence[str] = ()
    """Entries of the option `hosts`, of which the last that fits holds."""
    measurements: Sequence[Measurement] = ()

    def provider_of(self, request: Request) -> str:
        for entry in reversed(self.providers):
            host, _, provider = entry.partition("=")
            if _is_at(host, request):
                return provider
        return provider_of(request)

    def measurement(self, request: Request, wire: str, model: str) -> Measurement | None:
        for one in self.measurements:
            if (one.wire, one.model) == (wire, model) and _is_at(one.host, request):
                return one
        return None


def _is_at(entry: str, request: Request) -> bool:
    """This machine has several names."""
    names = (request.host, "localhost", "127.0.0.1") if is_loopback(request.host) else (request.host,)
    try:
        return any(is_listed(name, port_of(request.url), [entry]) for name in names)
    except ValueError:  # Other recorders put placeholders where the port was.
        return False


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
