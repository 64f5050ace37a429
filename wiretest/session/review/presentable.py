"""Recorded values as they may be shown: no secret, no base64."""

import re
from collections.abc import Callable
from typing import Any

from wiretest.cassettes.credentials import redact_url
from wiretest.conversation.media import conceal

_URL = re.compile(r"https?://[^\s<>\"'\\]+")


def presentable(text: str, redact: Callable[[str], str]) -> str:
    # A signed URL in a message stays whole in a cassette, which is exact. A report travels further.
    return _URL.sub(lambda url: redact_url(url[0], ())[0], conceal(redact(text)))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each string changed, keys too."""
    root = [value]
    pending: list[Any] = [root]
    while pending:
        container = pending.pop()
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(item, str):
                container[key] = change(item)
            elif isinstance(item, dict | list):
                container[key] = {change(k): v for k, v in item.items()} if isinstance(item, dict) else list(item)
                pending.append(container[key])
    return root[0]
