"""Whose rules a request falls under, and what that provider does with media inside a tool result."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.parts import Media
from wiretest.wires.hosts import gemini_version

Fate = Literal["seen", "ignored", "refused", "unknown"]

_LOOPBACK = re.compile(r"localhost|127\..*|::1|0\.0\.0\.0|testserver|.*\.(test|localhost|invalid)")
_PLACEHOLDER_MODEL = re.compile(r".?|model|.*\b(test|fake|mock|dummy|stub|scripted)\b.*")
_OTHER_VENDORS = re.compile(r"grok|[sx]tral|deepseek|llama|kimi|qwen|glm|minimax|cohere|\bphi|gpt-oss")
_OPENAI_MODEL = r"(gpt-\d|chatgpt-|o\d\b|codex-|computer-use).*"
# For each wire, the providers that an unknown host may stand for, by the names that only they give
# to models. Open models are absent on purpose: a server that runs them accepts nearly anything.
_NATIVE_MODELS = {
    "anthropic": {"anthropic": r"claude.*", "bedrock": r"([\w-]+\.)?anthropic\.claude.*"},
    "openai-chat": {
        "openai": _OPENAI_MODEL,
        "gemini": r"(models/)?gemini-.*",
        "mistral": r"(mi[ns]|code|dev|magi|pix)\w*tral-[\w-]*(latest|\d{4})",
        "deepseek": r"deepseek-(chat|reasoner)",
        "xai": r"grok-.*",
    },
    "openai-responses": {"openai": _OPENAI_MODEL, "xai": r"grok-.*"},
    "gemini": {"gemini": r".*"},
    "gemini-interactions": {"gemini": r".*"},
    "bedrock-converse": {"bedrock": r".*"},
    "cohere": {"cohere": r".*"},
    "ollama": {"ollama": r".*"},
}


class Target(NamedTuple):
    """Where a request is going."""

    wire: str
    provider: str
    """The host's provider, else the one that the wire and the model's name imply, else empty."""
    model: str
    relayed: bool
    """The provider is only implied, and a remote gateway may rewrite the request on its way."""


def target_of(exchange: Exchange) -> Target:
    return _target(exchange.wire or "", exchange.host, exchange.request.host, exchange.prompt.model)


@lru_cache(maxsize=512)
def _target(wire: str, provider: str, host: str, model: str) -> Target:
    model = model.lower()
    if provider in ("azure", "bedrock") and wire != "bedrock-converse" and _OTHER_VENDORS.search(model):
        # These clouds put other vendors' models behind OpenAI's and Anthropic's wires, with checks of their own.
        return Target(wire, "", model, relayed=True)
    if provider:
        return Target(wire, provider, model, relayed=False)
    native = _NATIVE_MODELS.get(wire, {})
    local = bool(_LOOPBACK.fullmatch(host))
    if local and _PLACEHOLDER_MODEL.fullmatch(model):
        provider = next(iter(native), "")
    else:
        provider = next((name for name, pattern in native.items() if re.fullmatch(pattern, model)), "")
    return Target(wire, provider, model, relayed=not local)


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
        if self.gemini:
            version = gemini_version(target.model)
            if version is None or not self.gemini[0] <= version[0] + version[1] / 10 < self.gemini[1]:
                return False
        return (
            (not self.wires or target.wire in self.wires.split())
            and (not self.providers or target.provider in self.providers.split())
            and bool(re.search(self.models, target.model))
        )


class Support(NamedTuple):
    where: Where
    kinds: str
    fate: Fate
    grade: str
    source: str
    says: str = ""
    """A fragment of the provider's error."""


_ALL = "image document audio video"
_CHAT = "openai-chat"
_CONVERSE = "bedrock-converse"
_MATRIX = "lm15-dev/lm15-contract, research/tool-result-content"
_RECORDED = "recordings in pydantic/pydantic-ai"
_USER_ONLY = "Image URLs are only allowed for messages with role 'user'"
BEFORE_GEMINI_3 = (0, 3)
FROM_GEMINI_3 = (3, 100)

# The first row that fits decides.
SUPPORT = (
    Support(Where("anthropic", "deepseek"), _ALL, "unknown", "C", _MATRIX),
    Support(Where("anthropic"), "image document", "seen", "A", "anthropic SDK types"),
    Support(Where(_CHAT, "openai"), _ALL, "ignored", "B", "OpenHands/OpenHands#7700; openai/openai-openapi#523"),
    Support(Where(_CHAT, "azure", "gpt-4o"), _ALL, "refused", "A", "a recording in crmne/ruby_llm", _USER_ONLY),
    Support(Where(_CHAT, "azure groq"), _ALL, "refused", "C", _MATRIX),
    Support(
        Where(_CHAT, "gemini"),
        "image",
        "refused",
        "B",
        "several codebases quote the error",
        "Invalid content part type: image_url",
    ),
    Support(Where(_CHAT, "deepseek"), "image", "ignored", "C", _MATRIX),
    Support(Where(_CHAT, "copilot", "gemini"), "image", "ignored", "C", "caozhiyuan/copilot-api#372"),
    Support(Where(_CHAT, "xai"), "image", "seen", "B", _MATRIX),
    Support(Where(_CHAT, "xai"), "document", "refused", "B", _MATRIX),
    Support(Where(_CHAT, "mistral"), "image", "seen", "A", "mistralai/mistral-common, validator.py"),
    Support(Where(_CHAT, "ollama"), "image", "seen", "A", "ollama/ollama, openai/openai.go"),
    Support(Where("openai-responses"), "image document audio", "seen", "A", "openai SDK types"),
    Support(Where("gemini gemini-interactions", models="computer-use"), "image", "seen", "C", "Gemini's guide"),
    Support(
        Where("gemini", gemini=BEFORE_GEMINI_3),
        _ALL,
        "refused",
        "B",
        "google-gemini/gemini-cli#19436",
        "Multimodal function responses are not supported for this model",
    ),
    Support(Where("gemini", gemini=FROM_GEMINI_3), "image document", "seen", "A", _RECORDED),
    Support(Where("gemini-interactions", gemini=BEFORE_GEMINI_3), _ALL, "refused", "C", "one report"),
    Support(Where("gemini-interactions"), _ALL, "seen", "A", "google-genai SDK types"),
    Support(Where(_CONVERSE), "audio", "refused", "A", "botocore's service model"),
    Support(Where(_CONVERSE, models="claude"), "video", "refused", "A", _RECORDED),
    Support(Where(_CONVERSE, models="claude|nova|llama4"), "image document", "seen", "A", _RECORDED),
    Support(Where(_CONVERSE, models="nova"), "video", "seen", "A", _RECORDED),
    Support(
        Where(_CONVERSE, models="openai|grok|pixtral|qwen|kimi"), "image", "refused", "B", "anomalyco/opencode#49443"
    ),
    Support(Where("cohere"), _ALL, "refused", "A", "cohere SDK types"),
    Support(Where("ollama"), "image", "seen", "A", "ollama/ollama, api/types.go"),
)


@lru_cache(maxsize=512)
def support_for(target: Target, kind: str) -> Support | None:
    return next((row for row in SUPPORT if kind in row.kinds.split() and row.where.holds(target)), None)


def fate_in_result(exchange: Exchange, media: Media) -> Fate:
    """What becomes of a media block that sits inside a tool result of this request."""
    row = support_for(target_of(exchange), media.kind)
    return row.fate if row else "unknown"
