"""Decides whether what a test sends now may stand where its recording has `REDACTED`."""

import re
from typing import Any

from wiretest.secrets.detection import REDACTED
from wiretest.secrets.guessing import is_example, is_generated, is_strong_password, speaks_of_a_secret
from wiretest.secrets.scrubbing import Scrubber
from wiretest.secrets.text_secrets import find_in_text

# A cassette does not say whether such a field held a key or an ordinary value, so any value may follow it.
_SECRET_FIELD = re.compile(r"(?:key|token|code|secret|password|authorization)(?:\"\])?(?:\[\d+\])?$", re.IGNORECASE)
_ONE_VALUE = re.compile(r"""[^\s"'&,;<>]*""")
_PROBE = b"q7Zk2vLp0XwR5tYb3NcD"
_LONGEST = 4096
_MOST_TRIED = 16


def differs_only_in_secrets(path: str, recorded: Any, sent: Any, scrubber: Scrubber) -> bool:
    """Whether `sent` is `recorded` with another secret, a dummy or nothing in the place of each secret.

    `sent` is `None` if the value is absent.
    """
    if not isinstance(recorded, str) or not isinstance(sent, str | None):
        return False
    # The run may have shown more secrets since either was scrubbed.
    recorded, sent = scrubber.keyring.remove_from(recorded), sent and scrubber.keyring.remove_from(sent)
    if recorded == sent or (recorded == REDACTED and (not sent or _SECRET_FIELD.search(path))):
        return True
    before, *texts = recorded.split(REDACTED)
    if not texts or sent is None or not sent.startswith(before):
        return False
    starts = {len(before)}
    for number, text in enumerate(texts, 1):
        is_last = number == len(texts)
        starts = {
            end + len(text)
            for start in sorted(starts)[:_MOST_TRIED]
            for end in _places(text, sent, start, is_last=is_last)
            if _may_stand_in(sent[start:end], before, scrubber)
        }
        before = text
    return bool(starts)


def _places(text: str, sent: str, start: int, *, is_last: bool) -> list[int]:
    if is_last:
        return [len(sent) - len(text)] if sent.endswith(text, start) else []
    places: list[int] = []
    at = start
    while len(places) < _MOST_TRIED and (at := sent.find(text, at, start + _LONGEST + len(text))) >= 0:
        places.append(at)
        at += 1
    return places


def _may_stand_in(value: str, before: str, scrubber: Scrubber) -> bool:
    if value in ("", REDACTED) or value in scrubber.keyring.stand_ins:
        return True
    if not _ONE_VALUE.fullmatch(value):
        return False
    if is_example(value) or speaks_of_a_secret(value) or is_generated(value, 8) or is_strong_password(value):
        return True
    # After `Bearer ` or `api_key=`, whatever comes is the credential.
    lead = before[-100:].encode(errors="replace")
    return any(found.start == len(lead) for found in find_in_text(lead + _PROBE + b"@host"))
