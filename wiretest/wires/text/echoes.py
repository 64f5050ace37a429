"""Finds where a prompt repeats the model's calls, as they were written or in a bridge's own words."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from wiretest.conversation.origins import same_call
from wiretest.conversation.parts import ToolUse
from wiretest.wires.text.calls import Written, find_calls, tool_use
from wiretest.wires.text.literals import object_at
from wiretest.wires.text.turns import LABEL, REACH, RESULT_WORD, labels_only_results

_CALL_WORD = re.compile(r"call|invo[kc]|\bus(?:e|ed|ing)\b|\bran\b|execut|request|action|assistant|\bai\b", re.I)
_BEFORE_OBJECT = re.compile(r"""[^\n{]{0,60}+(?:\n[^\n{]{0,30}+){0,2}(?=\{)""")
_CLOSERS = re.compile(r"""[)\]"'`./>]*+(?:\s*+</\w++>)*+(?:[\w .\])]{0,60}+$)?""", re.MULTILINE)
_MOST_MENTIONS = 200


def find_echoes(text: str, made: Sequence[ToolUse], path: str) -> list[Written]:
    """Where the text repeats the model's calls. Of many copies the last count, since older turns come first."""
    unclaimed = find_calls(text, path)[::-1]
    echoes, missing = [], list(made)
    for same in _LIKENESSES:
        passed_over = []
        for written in unclaimed:
            # One call that is the model's makes the whole list its turn.
            if any(same(call, origin) for call in written.calls for origin in missing):
                echoes.append(written)
                for call in written.calls:
                    _strike_off(call, missing)
            else:
                passed_over.append(written)
        unclaimed = passed_over
    for exact in (True, False):
        for origin in reversed(list(missing)):
            mentions = _mentions(text, origin, path, exact=exact)
            free = [one for one in mentions if not any(one.start < e.end and e.start < one.end for e in echoes)]
            if free:
                echoes.append(free[-1])
                missing.remove(origin)
    return sorted(echoes, key=lambda echo: echo.start)


def _strike_off(call: ToolUse, missing: list[ToolUse]) -> None:
    alike = (made for same in _LIKENESSES for made in missing if same(call, made))
    if origin := next(alike, None):
        missing.remove(origin)


def _same_name(call: ToolUse, made: ToolUse) -> bool:
    return call.name == made.name


def _same_arguments(call: ToolUse, made: ToolUse) -> bool:
    return bool(made.arguments and call.arguments == made.arguments)


_LIKENESSES = (same_call, _same_name, _same_arguments)
"""From the surest to the weakest."""


def _mentions(text: str, made: ToolUse, path: str, *, exact: bool) -> Iterator[Written]:
    """The call in a bridge's own words: `exact` with the model's arguments, else with any or none."""
    for name in islice(re.finditer(rf"(?<![\w.-]){re.escape(made.name)}(?![\w-])", text), _MOST_MENTIONS):
        before = text[max(0, name.start() - REACH) : name.start()]
        lead = before.rpartition("\n")[2]
        after = text[name.end() : name.end() + REACH + 2 * len(repr(made.arguments))]
        direct = after.lstrip("`'\" ").startswith(("(", "{"))
        label = LABEL.search(lead + after[:REACH])
        in_result = bool(label and label.start() < len(lead) and labels_only_results(label))
        announced = bool(_CALL_WORD.search("".join(before.split("\n")[-2:])))
        arguments, end = _arguments_after(text, name.end(), after, made)
        if arguments == made.arguments and arguments:
            is_call = direct or not in_result
        elif exact:
            is_call = not made.arguments and bool(re.match(r"\(\)|[^\w\s:]{0,2} ?\{\}", after))
        else:
            answers = in_result or RESULT_WORD.search(lead) or RESULT_WORD.match(after.lstrip("`'\" "))
            is_call = after.startswith("(") or (announced and not answers and not after.startswith(": "))
        if is_call:
            start = name.start()
            call = tool_use(path, made.name, arguments, text[start - len(lead) : end])
            closers = next(_CLOSERS.finditer(text, end))
            # The rest of a sentence belongs to the call, unless it tells the result.
            yield Written(start, end if RESULT_WORD.search(closers[0]) else closers.end(), [call])


def _arguments_after(text: str, start: int, after: str, made: ToolUse) -> tuple[Any, int]:
    """The arguments that follow a name, and where they end."""
    after = after[: cut.start()] if (cut := LABEL.search(after, 1)) and "\n" in after[: cut.end()] else after
    gap = _BEFORE_OBJECT.match(after)
    given = object_at(text, start + gap.end()) if gap and not RESULT_WORD.search(gap[0]) else None
    if given and given.value == made.arguments:
        return given.value, given.end
    if not (given and gap and gap[0] == "(") and (end := _end_of_values(after, made.arguments)):
        return made.arguments, start + end
    if given and gap and "\n" not in gap[0]:
        return given.value, given.end
    parenthesis = re.match(r"\(([^\n()]*+)\)", after)
    return (parenthesis[1] or {}, start + parenthesis.end()) if parenthesis else ({}, start)


def _end_of_values(after: str, arguments: Any) -> int:
    """Where arguments in any other notation end, such as `(city='Paris')`; 0 unless each value is there."""
    values = list(_leaves(arguments))
    keys = [key for key in arguments if key in after] if isinstance(arguments, dict) else [""]
    if not values or not (keys or after.startswith("(")):
        return 0
    end = 0
    for value in values:
        forms = {str(value), json.dumps(value).strip('"'), repr(value).strip("'\"")}
        places = [(place, place + len(form)) for form in forms if (place := after.find(form)) >= 0]
        if not places:
            return 0
        end = max(end, min(places)[1])
    spelled = after[:end]
    for word in [*map(str, values), *keys]:
        spelled = spelled.replace(word, "")
    if RESULT_WORD.search(spelled):
        return 0
    return end + next(re.finditer(r"""[\\"'}\])]*+(?:\s*+</\w++>)*+""", after[end:])).end()


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif value not in (None, ""):
        yield value
