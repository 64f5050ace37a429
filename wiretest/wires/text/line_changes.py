"""What a prompt has that an earlier one had not. Bridges put history anywhere, so it need not be at the end."""

import re
from collections import Counter
from typing import NamedTuple

_ID = re.compile(
    # After its prefix an id has a digit, a capital or nothing but hex digits, which `tool_response` has not.
    r"\b(?:call|toolu|tooluse|tool|tc|fc|id)[_-](?=[a-z_-]{0,40}+[A-Z0-9]|[a-f]++\b|[a-z]{16})"
    r"(?:[A-Za-z0-9_-]{16,80}+|[A-Za-z0-9]{6,15}+\b)"
    r"|\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})\b"
    # A bare run of hex digits is an id only where it is labelled as one.
    r"""|(?:(?<=[iI][dD][=:])|(?<=[iI][dD]: )|(?<=id=")|(?<=id":")|(?<=id": ")|(?<=id': ')|(?<=RESULT \[))"""
    r"[0-9a-f]{8,31}\b"
)
_WORDY = re.compile(r"\w")
_TIME = re.compile(r"\b\d\d?:\d\d:\d\d(?:\.\d++)?|(?<=\dT)[\d:.]{5,}+")
_DIGITS = re.compile(r"\d++")


def mask_ids(text: str) -> str:
    return _ID.sub("<id>", text)


def find_id(text: str) -> str:
    return found[0] if (found := _ID.search(text)) else ""


class PromptLine(NamedTuple):
    text: str
    key: str
    """What it is compared by: some bridges invent every id anew for each prompt, and some state the time."""


def split_lines(text: str) -> list[PromptLine]:
    return list(map(PromptLine, text.split("\n"), map(str.strip, _TIME.sub("<time>", mask_ids(text)).split("\n"))))


class LineChange(NamedTuple):
    added: list[int]
    """Indexes of the later prompt's lines."""
    lost: int
    """How many characters of the earlier prompt are gone."""


def compare(earlier: list[PromptLine], later: list[PromptLine]) -> LineChange:
    most = min(len(earlier), len(later))
    start = next((i for i in range(most) if earlier[i].key != later[i].key), most)
    tail = next((i for i in range(most - start) if earlier[-1 - i].key != later[-1 - i].key), most - start)
    unmatched = Counter(line.key for line in earlier[start : len(earlier) - tail] if line.key)
    added = []
    for index in range(start, len(later) - tail):
        if unmatched[later[index].key]:
            unmatched[later[index].key] -= 1
        else:
            added.append(index)
    # A prompt that ends with a cue, such as `Thought:`, is continued on that line.
    first = next((later[index].key for index in added if later[index].key), "")
    gone = [
        key for key in unmatched.elements() if _WORDY.search(key) and not (key[-1] == ":" and first.startswith(key))
    ]
    if gone:
        # A line such as `Step 2 of 5` is changed, not new.
        counters = {_DIGITS.sub("0", key) for key in gone if _DIGITS.search(key) and not key.isdigit()}
        added = [index for index in added if _DIGITS.sub("0", later[index].key) not in counters]
    return LineChange(added, sum(map(len, gone)))
