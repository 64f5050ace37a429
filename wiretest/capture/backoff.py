"""Skips the pause before an SDK's retry when the response was played.

Only the modules that hold retry loops are changed. Other sleeps, and `retry-after` itself, stay as they are.
"""

from typing import Any

from wiretest.capture import ownership
from wiretest.capture.patching import Patch

_SLEEPERS = {
    "anthropic._base_client": ("time", "anyio"),
    "botocore.endpoint": ("time",),
    "cohere.core.http_client": ("time", "asyncio"),
    "google.genai._gaos.utils.retries": ("time", "asyncio"),
    "groq._base_client": ("time", "anyio"),
    "mistralai.client.utils.retries": ("time", "asyncio"),
    "openai._base_client": ("time", "anyio"),
    "urllib3.util.retry": ("time",),
}


def _is_playing() -> bool:
    return any(route.playing for route in ownership.candidates())


class _Hurried:
    """Stands in for `time`, `asyncio` or `anyio` in one module, and skips its sleeps after a played response."""

    def __init__(self, library: Any, _: Any) -> None:
        self._library = library

    def __getattr__(self, name: str) -> Any:
        return getattr(self._library, name)

    def sleep(self, seconds: float) -> Any:
        return self._library.sleep(0 if _is_playing() else seconds)


def _wrap_tenacity(original: Any, _: Any) -> Any:
    def plan_next_attempt(retrying: Any, state: Any) -> Any:
        # The user's own code retries with tenacity too.
        if str(getattr(state.fn, "__module__", "")).startswith("google.genai") and _is_playing():
            state.upcoming_sleep = 0.0
        return original(retrying, state)

    return plan_next_attempt


def _wrap_token_bucket(original: Any, _: Any) -> Any:
    # botocore's adaptive mode waits here, on a condition, once it has been throttled.
    return lambda *args, **kwargs: _is_playing() or original(*args, **kwargs)


PATCHES = [
    Patch("botocore.retries.bucket", "TokenBucket.acquire", _wrap_token_bucket),
    *(Patch(module, library, _Hurried) for module, libraries in _SLEEPERS.items() for library in libraries),
    Patch("tenacity", "BaseRetrying._post_stop_check_actions", _wrap_tenacity),
]
