"""What each provider does with media inside a tool result."""

from functools import lru_cache
from typing import NamedTuple

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.measurement import Fate, Position
from wiretest.conversation.parts import Media
from wiretest.rules import targets as on
from wiretest.rules.where import BEFORE_GEMINI_3, FROM_GEMINI_3, Target, Where, target_of

UNSEEN = ("ignored", "refused")
"""The fates of media that is known not to reach the model."""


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
_USER_ONLY = "Image URLs are only allowed for messages with role 'user'"

# The first row that fits decides.
SUPPORT = (
    Support(Where("anthropic", "deepseek"), _ALL, "unknown", "C", _MATRIX),
    Support(on.LOCAL_MESSAGES, "document", "ignored", "A", on.PROBED),
    Support(on.LOCAL_OPENAI, "document", "refused", "A", on.PROBED),
    Support(Where("anthropic", "llama.cpp"), "image", "ignored", "A", on.PROBED),
    Support(Where("openai-responses", "llama.cpp"), "image", "refused", "A", on.PROBED, "should be 'Input text'"),
    Support(Where("anthropic"), "image document", "seen", "A", "anthropic SDK types"),
    Support(Where(_CHAT, "openai"), _ALL, "ignored", "B", "OpenHands/OpenHands#7700; openai/openai-openapi#523"),
    Support(Where(_CHAT, "azure", "gpt-4o"), _ALL, "refused", "A", "a recording in crmne/ruby_llm", _USER_ONLY),
    Support(Where(_CHAT, "azure groq"), _ALL, "refused", "C", _MATRIX),
    Support(Where(_CHAT, "gemini"), "image", "refused", "B", on.QUOTED, "Invalid content part type: image_url"),
    Support(Where(_CHAT, "deepseek"), "image", "ignored", "C", _MATRIX),
    Support(Where(_CHAT, "copilot", "gemini"), "image", "ignored", "C", "caozhiyuan/copilot-api#372"),
    Support(Where(_CHAT, "xai"), "image", "seen", "B", _MATRIX),
    Support(Where(_CHAT, "xai"), "document", "refused", "B", _MATRIX),
    Support(on.MISTRAL_TO_2025, _ALL, "refused", "C", f"inferred from {on.MISTRAL_COMMON}"),
    Support(Where(_CHAT, "mistral"), "image", "seen", "A", on.MISTRAL_COMMON),
    Support(Where(_CHAT, "ollama"), "image", "seen", "A", on.OLLAMA_V1_SOURCE),
    Support(Where("openai-responses"), "image document audio", "seen", "A", "openai SDK types"),
    Support(Where("openai-realtime"), _ALL, "refused", "A", "openai SDK types"),
    Support(Where("gemini gemini-interactions", models="computer-use"), "image", "seen", "C", "Gemini's guide"),
    Support(
        Where("gemini", gemini=BEFORE_GEMINI_3),
        _ALL,
        "refused",
        "B",
        "google-gemini/gemini-cli#19436",
        "Multimodal function responses are not supported for this model",
    ),
    Support(Where("gemini", gemini=FROM_GEMINI_3), "image document", "seen", "A", on.RECORDED),
    Support(Where("gemini-interactions", gemini=BEFORE_GEMINI_3), _ALL, "refused", "C", "one report"),
    Support(Where("gemini-interactions"), _ALL, "seen", "A", "google-genai SDK types"),
    Support(Where(_CONVERSE), "audio", "refused", "A", on.BOTOCORE),
    Support(Where(_CONVERSE, models="claude"), "video", "refused", "A", on.RECORDED),
    Support(Where(_CONVERSE, models=r"claude|nova|llama([4-9]|\d\d)"), "image document", "seen", "A", on.RECORDED),
    Support(Where(_CONVERSE, models="nova"), "video", "seen", "A", on.RECORDED),
    Support(
        Where(_CONVERSE, models="openai|grok|pixtral|qwen|kimi"), "image", "refused", "B", "anomalyco/opencode#49443"
    ),
    Support(Where("cohere"), _ALL, "refused", "A", "cohere SDK types"),
    Support(Where("ollama"), "image", "seen", "A", on.OLLAMA_SOURCE),
)


@lru_cache(maxsize=512)
def support_for(target: Target, kind: str) -> Support | None:
    return next((row for row in SUPPORT if kind in row.kinds.split() and row.where.holds(target)), None)


def measured_fate(exchange: Exchange, media: Media, position: Position) -> Fate:
    return exchange.measured.fate(media.kind, position) if exchange.measured else "unknown"


def fate_in_result(exchange: Exchange, media: Media) -> Fate:
    """What becomes of a media block that sits inside a tool result of this request."""
    if (fate := measured_fate(exchange, media, "in-result")) != "unknown":
        return fate
    row = support_for(target_of(exchange), media.kind)
    return row.fate if row else "unknown"


def fate_of(exchange: Exchange, media: Media, *, is_moved: bool, is_error: bool) -> tuple[Fate, str]:
    """What becomes of a result's block, in the result or after it. If that was measured, the text says when."""
    positions: list[Position] = ["in-failed-result", "in-result"] if is_error else ["in-result"]
    if is_moved:
        positions = ["after-results"]
    for position in positions:
        if exchange.measured and (fate := exchange.measured.fate(media.kind, position)) != "unknown":
            return fate, exchange.measured.source
    return "unknown" if is_moved else fate_in_result(exchange, media), ""
