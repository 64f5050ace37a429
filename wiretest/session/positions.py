"""Where a request stands in its conversation, which decides the recorded exchanges that it may pair with."""

import re
from collections.abc import Callable, Collection, Hashable
from functools import lru_cache
from typing import NamedTuple

from wiretest.capture.passthrough import is_for_a_model
from wiretest.cassettes import Entry
from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, split_url
from wiretest.conversation.loopback import is_loopback
from wiretest.conversation.noise import without_region
from wiretest.wires.hosts import provider_of

_BASE = re.compile(r".*/v\d+(?:(?:alpha|beta)\d*)?(?=/)")
_RESOURCE = re.compile(
    r"/(?:api/(?:chat|embed\w*|ps|pull|show|tags|version)$|(?:assistants|audio|batches|cachedContents|chat|completions"
    r"|containers|conversations|embeddings|files|fileSearchStores|fine_tuning|images|messages|models?|moderations"
    r"|responses|skills|threads|uploads|vector_stores|videos)(?:[/:].*)?$)"
)
_MODEL = re.compile(r"(?<=^/models/)[^:]+|(?<=^/model/).+(?=/)")


class Position(NamedTuple):
    wire: str | None
    model: str
    stream: bool
    method: str
    url: str
    results: int

    @classmethod
    def recorded(cls, entry: Entry) -> "Position":
        return cls(entry.wire, entry.model, entry.stream, entry.method, entry.url, entry.results)

    @classmethod
    def sent(cls, exchange: Exchange, request: Request) -> "Position":
        """`request` is the exchange's, less its secrets."""
        prompt = exchange.prompt
        return cls(exchange.wire, prompt.model, prompt.stream, request.method, request.url, exchange.calls_answered)

    def scrubbed(self, redact: Callable[[str], str]) -> "Position":
        return self._replace(model=redact(self.model), url=redact(self.url))

    @property
    def point(self) -> Hashable:
        """Equal for two requests that pair with no more ado."""
        if self.wire:
            return self.wire, without_region(self.model), self.stream, self.results
        host, path, _ = split_url(self.url)
        return self.method, "" if is_loopback(host) else without_region(host), without_region(path)

    @property
    def endpoint(self) -> str:
        """The path without the base URL's share of it, such as `/messages/count_tokens`."""
        return _endpoint(self.url)

    @property
    def named_model(self) -> str:
        """The model that is asked, or that a side call's path is about."""
        return self.model if self.wire else "".join(_MODEL.findall(self.endpoint))

    @property
    def point_for_any_model(self) -> Hashable:
        """Leaves out the model, and the base URL of a side call."""
        if self.wire:
            return self.wire, self.stream, self.results
        return self.method, _MODEL.sub("", self.endpoint)

    def __str__(self) -> str:
        if self.wire:
            form = "streamed" if self.stream else "plain"
            return f"{self.wire}, model {self.model or 'unnamed'}, {form}, {self.results} tool result(s)"
        host, path, _ = split_url(self.url)
        return f"{self.method} {host}{path}"


@lru_cache(maxsize=512)
def _endpoint(url: str) -> str:
    path = _BASE.sub("", split_url(url).path, count=1)
    return without_region(resource[0] if (resource := _RESOURCE.search(path)) else path)


def are_for_one_api(sent: Request, recorded: Entry, model_hosts: Collection[str]) -> bool:
    """Whether both are side calls to the same kind of provider. Any site can have a `/files` or a `/models`.

    `model_hosts` are those that model requests went to, in the cassette or in this run.
    """
    stored = recorded.request
    if not (provider_of(sent) or is_for_a_model(sent) or sent.host in model_hosts):
        return False
    # A cassette keeps few of the headers that show an SDK, and other traffic to loopback is never recorded.
    is_side_call = provider_of(stored) or is_for_a_model(stored) or is_loopback(stored.host)
    is_side_call = is_side_call or stored.host in model_hosts
    if not (is_side_call or {"object", "models"} & jsontext.as_object(jsontext.parse(recorded.response.body)).keys()):
        return False
    return len({_api_of(sent), _api_of(stored)} - {""}) < 2


def _api_of(request: Request) -> str:
    provider = provider_of(request)
    if "anthropic-version" in request.headers or provider == "anthropic":
        return "anthropic"
    if "x-stainless-lang" in request.headers or provider in ("openai", "azure"):
        return "openai"
    return "google" if "x-goog-api-key" in request.headers else ""
