"""Tells a value that changes by itself, and writes the `ignore` entry that looks past it.

An entry has no backslash, quote or comma before a space, so it can be pasted into an ini file, TOML or Python.
"""

import re
from typing import Any

from wiretest.conversation.long_strings import is_encoded
from wiretest.conversation.noise import DATE, PYTEST_FOLDER, TEMPORARY_NAME, TIME_OF_DATE, UUID

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_DAY = "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_UNIX_TIME = "(?<![0-9A-Za-z])[12][0-9]{9}(?:[0-9]{3}){0,3}(?:[.][0-9]+)?(?![0-9A-Za-z])"
# One that can hold another comes before it.
_KINDS = (
    PYTEST_FOLDER,
    f"(?<![0-9A-Za-z]){TEMPORARY_NAME}",
    "(?:/private)?/(?:tmp|var/tmp|var/folders)/[A-Za-z0-9_./+-]+",
    UUID,
    "(?<![A-Za-z])(?i:pp?g?id|process(?:[ _]id)?)[^0-9A-Za-z]{1,3}[0-9]+",
    "(?<= ID: )[0-9a-f]{6}[0-9a-f]*",
    "(?i:wall[ _]time|took|elapsed|duration)[a-zA-Z_]*[^0-9A-Za-z]{1,3}[0-9][0-9.]*",
    "(?<= in )[0-9]+(?:[.][0-9]+ ?s|[0-9.]* ?ms)",
    DATE + TIME_OF_DATE,
    DATE,
    "[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{4}|[0-9]{4}/[0-9]{2}/[0-9]{2}",
    f"{_WEEKDAY}{_MONTH} +[0-9]{{1,2}}[a-z]*,? (?:[0-9:]{{8}} )?[0-9]{{4}}",
    f"{_WEEKDAY}[0-9]{{1,2}}[a-z]* {_MONTH},? [0-9]{{4}}",
    "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?(?: ?[AP]M)?",
    _UNIX_TIME,
)
_WORD = re.compile(r"([0-9A-Za-z]+)")
_LEAD = re.compile(r"[A-Za-z]{1,20}[ _:=/-]{1,2}\Z")
_ALTERNATION = re.compile(r"[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z]")


def are_times(before: Any, after: Any) -> bool:
    """Whether both are numbers that read as seconds, or finer, since 1970."""
    return all(isinstance(one, int | float) and re.fullmatch(_UNIX_TIME, str(one)) for one in (before, after))


def volatile_pattern(before: str, after: str) -> str:
    """Give a pattern for the times, durations, temporary paths and ids in which two texts differ, if that is all."""
    if is_encoded(after):
        return ""
    patterns, old, new = [], before, after
    for kind in _KINDS:
        if old != new and re.findall(kind, old) != re.findall(kind, new):
            patterns.append(kind)
            old, new = re.sub(kind, "\0", old), re.sub(kind, "\0", new)
    if patterns:  # Beside a date. By itself it is a word that someone chose.
        patterns += [_DAY] if re.findall(_DAY, old) != re.findall(_DAY, new) else []
    pattern = "|".join(dict.fromkeys([*patterns, *_random_words(old, new)]))
    return pattern if pattern and re.sub(pattern, "\0", before) == re.sub(pattern, "\0", after) else ""


def _random_words(before: str, after: str) -> list[str]:
    """Each is tied to the word before it, so that the pattern blanks nothing else of that length."""
    old, new = _WORD.split(before), _WORD.split(after)
    patterns = []
    for index in range(1, len(new) if len(old) == len(new) else 0, 2):
        was, now = old[index], new[index]
        if was != now and 6 <= len(was) == len(now) <= 64 and _look_random(was, now):
            lead = _LEAD.search("".join(new[max(index - 3, 0) : index]))
            word = f"[0-9A-Za-z]{{{len(now)}}}"
            is_steady = lead and lead[0] in before and old[max(index - 2, 0)] == new[max(index - 2, 0)]
            patterns.append(
                lead[0] + word if lead and is_steady else f"(?<![0-9A-Za-z])(?=[A-Za-z]*[0-9]){word}(?![0-9A-Za-z])"
            )
    return patterns


def _look_random(was: str, now: str) -> bool:
    """A name such as `report2024` or `getUserName` changes in few places, or has few turns between kinds of sign."""
    changed = sum(one != other for one, other in zip(was, now, strict=True))
    is_hexadecimal = re.fullmatch("[0-9a-f]+", was + now) and not (was + now).isalpha() and not (was + now).isdigit()
    is_mixed = len(_ALTERNATION.findall(f"{was} {now}")) >= len(now) * 0.4
    return changed > len(now) / 2 and bool(is_hexadecimal or is_mixed)
