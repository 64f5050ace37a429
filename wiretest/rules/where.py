"""Whose rules a request falls under, and how a rule says where it holds."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.measurement import Measurement
from wiretest.providers.table import PROVIDERS
from wiretest.wires.hosts import gemini_version

BEFORE_GEMINI_3 = (0, 3)
FROM_GEMINI_3 = (3, 100)

_NEWEST_GEMINI = 99
_SERVED_BY = re.compile(rb'"model(?:Version)?": ?"(?:\w+/)?(gemini-[\w.-]+)"')
_LOOPBACK = re.compile(r"localhost|127\..*|::1|0\.0\.0\.0|testserver|.*\.(test|localhost|invalid)")
_PLACEHOLDER_MODEL = re.compile(r".?|model|.*\b(test|fake|mock|dummy|stub|scripted)\b.*")
_OTHER_VENDORS = re.compile(r"grok|[sx]tral|deepseek|llama|kimi|qwen|glm|minimax|cohere|\bphi|gpt-oss")
# Hosts that only the rules tell apart. To the rest of wiretest they are gateways.
_OTHER_HOSTS = {
    "cerebras": r"api\.cerebras\.ai",
    "dashscope": r".*(dashscope.*|\.maas)\.aliyuncs\.com",
    "fireworks": r"api\.fireworks\.ai",
    "llama.cpp": r"(?!)",  # It has no host or port of its own, so only the option `hosts` names it.
    "minimax": r"api\.minimaxi?\.(io|com|chat|cn)",
    "moonshot": r"api\.(moonshot|kimi)\.(ai|cn|com)",
    "perplexity": r"api\.perplexity\.ai",
    "xiaomi": r".+\.xiaomimimo\.com",
    "zai": r"api\.z\.ai|open\.bigmodel\.cn",
}
JUDGED_PROVIDERS = sorted({*(name for name, row in PROVIDERS.items() if row.hosts), *_OTHER_HOSTS})
"""The names that rules go by."""


class Target(NamedTuple):
    """Where a request is going."""

    wire: str
    provider: str
    """The host's provider, else the one that the wire and the model's name imply, else empty."""
    model: str
    relayed: bool
    """The provider is only implied, and a remote gateway may rewrite the request on its way."""
    gemini: float | None = None
    """The version, for a Gemini model."""
    guessed: bool = False
    """The version is that of an alias that has not answered yet, so a rule that goes by it only warns."""
    other_host: str = ""
    """The name of a host that has no row among the providers, but has scopes of its own."""
    measured: Measurement | None = None


def target_of(exchange: Exchange) -> Target:
    model = exchange.prompt.model
    target = _target(exchange.wire or "", exchange.provider, exchange.request.host, model)
    if exchange.measured:
        target = target._replace(measured=exchange.measured)
    if "gemini" not in target.model:
        return target
    if version := _version(target.model):
        return target._replace(gemini=version)
    # An alias moves on, so in an old recording only the model's own answer tells what it stood for.
    sources = (step.source for step in reversed(exchange.steps))
    source = next((one for one in sources if one and one.prompt.model == model), None)
    served = _SERVED_BY.search(source.response.body) if source else None
    version = _version(served[1].decode()) if served else None
    if version is None and _is_of_the_newest(target.model):
        return target._replace(gemini=_NEWEST_GEMINI, guessed=source is None)
    return target._replace(gemini=version)


def _is_of_the_newest(model: str) -> bool:
    """Whether it is an alias, or a code name such as `gemini-helium`. `gemini-pro` is the oldest."""
    is_code_name = re.search(r"\bgemini-(?!pro$|flash$|ultra$|exp$)[a-z]+$", model)
    return model.endswith("-latest") or bool(is_code_name and not _PLACEHOLDER_MODEL.fullmatch(model[7:]))


def _version(model: str) -> float | None:
    version = gemini_version(model)
    return version and version[0] + min(version[1], 9) / 10


@lru_cache(maxsize=512)
def _target(wire: str, provider: str, host: str, model: str) -> Target:
    model = model.lower()
    row = PROVIDERS.get(provider)
    if row and row.resells and wire != "bedrock-converse" and _OTHER_VENDORS.search(model):
        return Target(wire, "", model, relayed=True)
    if provider in _OTHER_HOSTS:
        return Target(wire, "", model, relayed=False, other_host=provider)
    if provider:
        return Target(wire, provider, model, relayed=False)
    if other := next((name for name, hosts in _OTHER_HOSTS.items() if re.fullmatch(hosts, host)), ""):
        return Target(wire, "", model, relayed=False, other_host=other)
    local = bool(_LOOPBACK.fullmatch(host))
    if local and _PLACEHOLDER_MODEL.fullmatch(model):
        implied = (name for name, row in PROVIDERS.items() if wire in row.wires)
    else:
        implied = (
            name for name, row in PROVIDERS.items() if wire in row.models and re.fullmatch(row.models[wire], model)
        )
    return Target(wire, next(implied, ""), model, relayed=not local)


@dataclass(frozen=True)
class Where:
    """A set of targets. Names are separated by spaces, and an empty field stands for all."""

    wires: str = ""
    providers: str = ""
    models: str = ""
    """A pattern that is searched for in the model's name."""
    gemini: tuple[float, float] | None = None
    """Gemini versions from the first, up to but not including the second."""

    def holds(self, target: Target) -> bool:
        if self.gemini and (target.gemini is None or not self.gemini[0] <= target.gemini < self.gemini[1]):
            return False
        return (
            (not self.wires or target.wire in self.wires.split())
            and (not self.providers or (target.provider or target.other_host) in self.providers.split())
            and bool(re.search(self.models, target.model))
        )
