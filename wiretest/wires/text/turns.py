"""Finds the results of the model's calls in a stretch of prompt.

Labels such as `TOOL RESULT [id]:`, `<tool_response>` and `Observation:` are used where there are
any. Where there are none, a result is whatever new text follows its call and is not scaffolding.
"""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Text, ToolResult, ToolUse
from wiretest.wires.text.calls import Written
from wiretest.wires.text.line_changes import find_id
from wiretest.wires.text.literals import object_at

_ROLE = r"(?:system|user|human|assistant|ai|model)"
_OUTCOME = r"(?:result|response|output|return|error)s?"
LABEL = re.compile(
    rf"<(?P<tag>(?:(?:tool|function)(?:_call)?[_-]?)?{_OUTCOME}|observation|tool)(?: [^<>\n]{{0,300}})?>"
    rf"|^[ \t#*>\[<|(-]{{0,8}}(?:{_ROLE}\]?: \[?)?(?:Call id: \S{{1,80}}\n)?"
    rf"(?P<word>(?:tool|function)[ _-]?(?:call[ _-])?{_OUTCOME}|observation|{_OUTCOME}|tool|function)\b"
    r"(?P<label>[^\n:\[\]()]{0,140}+(?:\[[^\n\]]{0,200}\]|\([^\n)]{0,200}\))?[^\n:\[\]()]{0,60}+)(?:[\])*]{0,2}:|\]|$)",
    re.IGNORECASE | re.MULTILINE,
)
_NEXT_SPEAKER = re.compile(rf"\n\n[#\[ ]{{0,5}}{_ROLE}(?:\]|:|$)|\nThought:", re.I | re.MULTILINE)
_SCAFFOLD = re.compile(
    rf"(?:</?(?:tool|function|invoke|message|turn|{_ROLE})\w{{0,12}}>|[^\w`]"
    rf"|\b(?:{_ROLE}|thought|action|tools?|calls?|tool_calls?|role|args|arguments)\b)*+",
    re.IGNORECASE,
)
_NUDGE = re.compile(
    rf"\W*+(?:{_ROLE}\W++)?(?:please|continue|go on|now|next|respond|reply|answer|proceed|given|based on|what)\b(?!:)",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(rf"\A(?:\[?{_ROLE}\]?:|[-=]>|→|:)\s*+", re.IGNORECASE)
RESULT_WORD = re.compile(rf"\b{_OUTCOME}\b|\b(?:returned|gave|got|failed|observation)\b|[-=]>|→", re.IGNORECASE)
_RESULT_KEYS = ("result", "output", "observation", "error")
_ENVELOPE_KEYS = frozenset(["name", "tool", "tool_name", "id", "tool_call_id", "call_id", "role", "type"])
_EITHER = ("tool", "function")
"""Words that label calls as well as results."""
REACH = 300


class PromptTurn(NamedTuple):
    calls: list[ToolUse]
    results: list[ToolResult]
    rest: str
    """What follows the results and belongs to none."""


class _Candidate(NamedTuple):
    """Text that may be a result."""

    start: int
    label: str
    text: str
    raw: str
    rest: str = ""


def read_turn(
    text: str, echoes: list[Written], made: Sequence[ToolUse], path: str, *, labelled: bool = False
) -> PromptTurn:
    """The results of `made`, the model's calls. With `labelled`, only text under a label can be one."""
    calls = [call for echo in echoes for call in echo.calls]
    names = {call.name for call in made} | {call.name for call in calls}
    sections = list(_sections(text, echoes))
    pieces = [*_inside_calls(echoes)] or _labelled(sections, len(made), names, echoes[0].start if echoes else 0)
    if not pieces and echoes and not labelled:
        pieces = [
            _Candidate(start, "", _LEAD_IN.sub("", kept), kept)
            for start, section in sections
            if start >= echoes[0].end and (kept := _trim(section, nudges=True))
        ]
    if len(pieces) == 1 < len(made) and not _identifies(pieces[0].label, names):
        pieces = _divide(pieces[0], made)
    results = [_result(piece, names, path) for piece in pieces[: len(made)]]
    _name_by_place(results, pieces, echoes)
    return PromptTurn(calls, results, "\n".join(piece.rest for piece in pieces if piece.rest))


def _inside_calls(echoes: list[Written]) -> Iterator[_Candidate]:
    for echo in echoes:
        for call in echo.calls:
            if values := [call.raw[key] for key in _RESULT_KEYS if as_object(call.raw).get(key) is not None]:
                yield _Candidate(echo.start, call.name, _spelled(values[0]), _spelled(call.raw))


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _sections(text: str, echoes: list[Written]) -> Iterator[tuple[int, str]]:
    """The text between the calls, less the words that lead up to each."""
    start, label = 0, ""
    for echo in echoes:
        line = text.rfind("\n", start, echo.start) + 1
        yield start, label + text[start : line or (echo.start if start else 0)]
        lead = LABEL.match(f"{text[max(line, start) : echo.start]}:")
        # `Result of name(...): text` is a call and a label in one.
        label = "Result" if lead and RESULT_WORD.search(lead[0]) and text.startswith(":", echo.end) else ""
        start = echo.end
    yield start, label + text[start:]


def _labelled(sections: list[tuple[int, str]], wanted: int, names: Collection[str], after: int) -> list[_Candidate]:
    found = [
        (start, label) for start, section in sections for label in LABEL.finditer(section) if _counts(label, names)
    ]
    found = [(start, label) for start, label in found if start + label.start() >= after] or found
    if not found or _is_within_a_result(*found[0], after):
        return []
    # A wrapper around all the results is no result.
    if len(found) > 1 and _kind(found[0][1]).endswith("s") and found[0][0] == found[1][0]:
        found = found[not _trim(found[0][1].string[found[0][1].end() : found[1][1].start()]) :]
    # A result can hold lines that look like labels.
    kind = _kind(found[0][1])
    alike = [one for one in found if _kind(one[1]) == kind]
    if len(alike) < wanted:
        alike = [one for one in found if _kind(one[1]) == kind or _is_other_outcome(one[1], kind)]
    identified = [one for one in alike if _identifies(one[1][0], names)]
    found = (identified if len(identified) >= wanted or alike[0] in identified[:1] else alike)[:wanted]
    ends = [label.start() if start == before else None for (before, _), (start, label) in pairwise(found)]
    return [_piece(start, label, end) for (start, label), end in zip(found, [*ends, None], strict=True)]


def _is_within_a_result(start: int, label: re.Match[str], after: int) -> bool:
    """Whether a plain `Result:` or `Error:` is a result's own text, since more than scaffolding leads up to it."""
    is_plain = not label["tag"] and not label["label"].strip() and _kind(label) in ("result", "output", "error")
    return is_plain and start > after and bool(_trim(label.string[: label.start()], nudges=True))


def _kind(label: re.Match[str]) -> str:
    return (label["tag"] or label["word"]).lower()


def labels_only_results(label: re.Match[str]) -> bool:
    return _kind(label) not in _EITHER


def _counts(label: re.Match[str], names: Collection[str]) -> bool:
    """Whether the match is a label. A sentence can open with `Results` or `Error` too."""
    if label["tag"]:
        return True
    if _kind(label) in _EITHER and re.match(r"[ _-]?(?:calls?|use)\W*$", label["label"], re.IGNORECASE):
        return False
    words = _SCAFFOLD.fullmatch(label["label"].strip(" 0123456789")) is None
    return not words or _identifies(label[0], names) or (label[0].endswith((":", "]")) and len(label["label"]) < 30)


def _is_other_outcome(label: re.Match[str], kind: str) -> bool:
    """Whether one label is for a failure and the other is not, since bridges label failures apart."""
    return ("error" in _kind(label)) != ("error" in kind)


def _identifies(label: str, names: Collection[str]) -> bool:
    return bool(find_id(label) or _name_in(label, names))


def _name_in(label: str, names: Collection[str]) -> str:
    return next((word for word in re.findall(r"[\w.-]*\w", label) if word in names), "")


def _piece(start: int, label: re.Match[str], end: int | None) -> _Candidate:
    body = label.string[label.end() : end]
    if label["tag"] and (closing := body.rfind(tag := f"</{label['tag']}>")) >= 0:
        text, rest, raw = body[:closing].strip(), body[closing + len(tag) :], label[0] + body[: closing + len(tag)]
    else:
        cut = speaker.start() if (speaker := _NEXT_SPEAKER.search(body)) else len(body)
        text, rest = _trim(body[:cut]), body[cut:]
        raw = label[0] + body[: body.find(text) + len(text)]
        # With no flag on this wire, that word is all that marks a failure.
        text = raw[label.start("word") - label.start() :] if label["word"] and "error" in _kind(label) else text
    return _Candidate(start + label.start(), label[0], text, raw.strip(), _trim(rest))


def _trim(text: str, *, nudges: bool = False) -> str:
    """Without the role names, rules and chat tags at its ends. Other markup can be the tool's own.

    `nudges` is for text under no label: it also removes what urges the model on, and mere punctuation.
    """
    lines = deque((text.lstrip("])},;\n ") if nudges else text).split("\n"))
    fences = text.count("```")
    for end, pop in ((-1, lines.pop), (0, lines.popleft)):
        while lines:
            line = lines[end].strip()
            if line.startswith("```") and ((line != "```" and end) or (line == "```" and fences % 2)):
                fences -= 1
            elif not (_is_filler(line) and (nudges or end or not line)) and not (nudges and _NUDGE.match(line)):
                break
            pop()
    kept = "\n".join(lines).strip()
    return "" if nudges and not re.search(r"\w|\[\]|\{\}", kept) else kept


def _is_filler(line: str) -> bool:
    if "{" in line or line.endswith(("[", "[]")) or not _SCAFFOLD.fullmatch(line):
        return False
    return not line or bool(re.search(r"[a-z]\W|\W[a-z]|^[-=#*]{3,}$", line, re.IGNORECASE))


def _divide(piece: _Candidate, made: Sequence[ToolUse]) -> list[_Candidate]:
    """Share out one stretch of text among parallel calls: by their names, by paragraph, or by line."""
    names, lines = {call.name for call in made}, [line for line in piece.text.split("\n") if line.strip()]
    heads = [index for index, line in enumerate(lines) if _identifies(line[:REACH], names)]
    if piece.label.strip() and piece.label.strip() in piece.text:
        parts = [part.strip() for part in piece.text.split(piece.label.strip())]
    elif heads:
        parts = ["\n".join(lines[start:end]) for start, end in zip(heads, [*heads[1:], None], strict=True)]
    elif len(paragraphs := piece.text.split("\n\n")) == len(made):
        parts = paragraphs
    elif len(lines) == len(made):
        parts = lines
    else:
        # Where no cut can be told, each call gets the whole.
        is_many = len(lines) > len(made) or re.search(r"[;|]|\A\W*\[.*,", piece.text)
        parts = [piece.text] * len(made) if is_many else lines or [""]
    return [_Candidate(piece.start, part[:REACH] if heads else "", part, part, piece.rest) for part in parts]


def _result(piece: _Candidate, names: Collection[str], path: str) -> ToolResult:
    text, name = piece.text, _name_in(piece.label, names)
    given = object_at(text, 0)
    if given and given.end == len(text) and given.value.keys() & _ENVELOPE_KEYS:
        # Hermes sends `{"name": ..., "content": ...}`. A tool's own record can have a name too.
        stated = next((as_text(given.value[key]) for key in ("name", "tool", "tool_name") if key in given.value), "")
        inner = [value for key, value in given.value.items() if key not in _ENVELOPE_KEYS]
        if len(inner) == 1 and (stated in names or ("content" in given.value and "tool_response" in piece.label)):
            text, name = _spelled(inner[0]), stated
    return ToolResult(path, find_id(piece.label), name, [Text(path, text)], raw=piece.raw)


def _name_by_place(results: list[ToolResult], pieces: list[_Candidate], echoes: list[Written]) -> None:
    """Name each result after the call before it, where calls and results alternate."""
    if len(echoes) > 1 and pieces and pieces[0].start < echoes[-1].start:
        for result, piece in zip(results, pieces, strict=False):
            calls = next((echo.calls for echo in reversed(echoes) if echo.start <= piece.start), [])
            if len(calls) == 1 and not result.name:
                result.name = calls[0].name
