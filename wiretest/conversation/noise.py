"""Decides what changes by itself between runs: ids, signatures, cache marks, ports, regions and dates.

Snapshots, drift and reviews all ask here. What the user adds to this is in `volatile`.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from wiretest.conversation.differences import Difference
from wiretest.conversation.parts import ToolUse

DISTINCTIVE_ID = 8
"""A shorter id could be an ordinary word or number, so it is not looked for within text."""
# Failures offer these as `ignore` entries, so they have no backslash.
UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME_OF_DATE = "[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?"
PYTEST_FOLDER = "pytest-of-[^/]+/pytest-[0-9]+(?:/popen-gw[0-9]+)?"
TEMPORARY_NAME = "(?:tmp[a-z0-9_]{8}|tmp[.][A-Za-z0-9]{10})"
"""As Python's `tempfile` and the `mktemp` command make them."""
PER_RUN_FIELDS = frozenset({"prompt_cache_key", "client_metadata", "session_id", "user_prompt_id"})
"""Fields at the top of a request in which SDKs and agents name their own run. No model sees them."""
PER_RUN_MARK = "internal_chat_message_metadata_passthrough"
"""The same, on an item of the history."""
_LOOPBACK_PORT = re.compile(r"(//(?:127\.0\.0\.1|localhost|\[::1\])):\d+")
_REGION = re.compile(
    r"\b(?:[a-z]{2}(?:-gov)?-[a-z]+-\d|[a-z]{2,12}-[a-z]+\d{1,2}(?=-aiplatform))\b|(?<=/locations/)[\w-]+"
)
_INFERENCE_PROFILE = re.compile(r"^(?:us|eu|apac|au|ca|jp|us-gov|global)\.")
_ID = re.compile(
    rf"{UUID}"
    r"|\b[a-z]{2,10}[_-](?=[A-Za-z]*\d)[A-Za-z0-9]{16,}\b"
    r"|(?<=//localhost:)\d+|(?<=//127\.0\.0\.1:)\d+"
)
_ID_OR_DATE = re.compile(
    # A date or a time, but not the one that ends the name of a model or of a version.
    rf"(?<![\w-]){DATE}(?:{TIME_OF_DATE})?(?![\w-])"
    rf"|{_ID.pattern}"
)
_CLOCK_KEY = re.compile(r"(?:created|_at|timestamp)\Z")


class WireKeys(Protocol):
    """The keys under which a wire has noise, as `Wire` describes them."""

    id_keys: frozenset[str]
    opaque_keys: frozenset[str]
    incidental_keys: frozenset[str]


def is_incidental(wire: WireKeys, key: str, value: Any) -> bool:
    """Whether the value comes and goes by itself. A cache mark can be a key, or a block of its own."""
    keys = wire.incidental_keys
    return key in keys or bool(key and isinstance(value, dict) and value and value.keys() <= keys)


def mask_by_key(
    wire: WireKeys, key: str, value: Any, name_id: Callable[[str], str], *, in_history: bool = True
) -> str | None:
    """What stands for a signature or an id, or `None` for any other value."""
    # Outside the history, a key such as `thinking` is a setting.
    if value and in_history and key in wire.opaque_keys:
        return f"<{key}>"
    return name_id(value) if value and isinstance(value, str) and key in wire.id_keys else None


def number_calls(calls: Iterable[ToolUse]) -> dict[str, str]:
    """For each call's id, what stands for it, so that pairing stays visible."""
    return {call.id: f"<call {number}>" for number, call in enumerate(calls, 1) if call.id}


def with_calls_numbered(text: str, numbers: dict[str, str]) -> str:
    for call_id, number in numbers.items():
        if len(call_id) >= DISTINCTIVE_ID:
            text = text.replace(call_id, number)
    return text


def without_port(text: str) -> str:
    return _LOOPBACK_PORT.sub(r"\1:<port>", text)


def without_region(text: str) -> str:
    return _REGION.sub("<region>", _INFERENCE_PROFILE.sub("", text))


def is_noise(difference: Difference, *, dates: bool) -> bool:
    """Whether only an id or a port is new, or with `dates` also a date."""
    path, before, after = difference
    if isinstance(before, str) and isinstance(after, str):
        noise = _ID_OR_DATE if dates else _ID
        return noise.sub("\0", before) == noise.sub("\0", after)
    return dates and bool(_CLOCK_KEY.search(path)) and type(before) is type(after) is int
