"""Scenario by wire, for the terminal, as Markdown, as JSON and as a page. The order of the cells does not matter."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from operator import itemgetter
from textwrap import indent
from typing import NamedTuple

from wiretest.conversation.diagnostic import printable
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.reports.markup import backticks, escaped
from wiretest.rules import RULES
from wiretest.scenarios.builtin import SCENARIOS
from wiretest.scenarios.cell import Cell

_Row = list[list[str]]

FORMAT_KEY, FORMAT = "wiretest_matrix", 1
LEGEND = "Capitals: a loss. !rule: a protocol fault. ?rule: a warning. (known): marked as expected."
_NEW, _FIXED, _PROBLEM = "not marked as known", "fixed", "no loss, so it cannot be marked"
_STATUSES = {
    "passed": "passed",
    "xfailed": "with known losses",
    "failed": "failed",
    "error": "not judged",
    "skipped": "skipped",
}
_ORDER = {scenario.name: place for place, scenario in enumerate(SCENARIOS)}
_STREAMED_ONLY = {scenario.name for scenario in SCENARIOS if scenario.stream}
_WORTH_SAYING = {
    (Item.ERROR_FLAG, Outcome.SET): "flag set",
    (Item.ERROR_FLAG, Outcome.NO_FLAG): "no flag",
    (Item.CUT_CALL, Outcome.NOT_RUN): "not run",
    (Item.TEXT, Outcome.MOVED): "text moved",
    (Item.IMAGE, Outcome.NOTED): "note",
    **{(item, outcome): outcome for item in (Item.IMAGE, Item.DOCUMENT) for outcome in (Outcome.INTACT, Outcome.MOVED)},
}


class _Note(NamedTuple):
    """What stands under a table about some of its cells."""

    names: str
    kind: str
    reason: str
    places: str
    messages: list[str]

    @property
    def title(self) -> str:
        return f"{self.names} ({self.kind})" if self.kind else self.names

    @property
    def is_new(self) -> bool:
        return self.kind in (_NEW, _FIXED, _PROBLEM)


def as_json(cells: Iterable[Cell]) -> str:
    return json.dumps({FORMAT_KEY: FORMAT, "cells": _arranged(cells)}, indent=2) + "\n"


def as_lines(cells: Iterable[Cell], width: int) -> Iterator[str]:
    """The tables for the terminal. One that is too wide goes on in another below it."""
    tests = _by_test(cells)
    for test, own in tests.items():
        yield printable(test)
        rows = _rows(own)
        widths = [max(len(line) for row in rows for line in row[column]) for column in range(len(rows[0]))]
        blocks = [[0]]
        for column in range(1, len(widths)):
            if len(blocks[-1]) > 1 and sum(widths[shown] + 2 for shown in [*blocks[-1], column]) > width:
                blocks.append([0])
            blocks[-1].append(column)
        for block in blocks:
            for row in rows:
                for texts in zip_longest(*(row[column] for column in block), fillvalue=""):
                    padded = (text.ljust(widths[column]) for text, column in zip(texts, block, strict=True))
                    yield f"  {'  '.join(padded)}".rstrip()
            yield ""
    if tests:
        yield LEGEND


def as_markdown(cells: Iterable[Cell]) -> str:
    sections = [f"## {escaped(test)}\n\n{markdown_section(own)}" for test, own in _by_test(cells).items()]
    return "\n".join([f"# Scenario by wire\n\n{LEGEND}\n", *sections])


def markdown_section(cells: Iterable[Cell]) -> str:
    """One test's table, then what was skipped, then each loss with an excerpt from the wire."""
    own = _arranged(cells)
    header, *rows = [f"| {' | '.join('<br>'.join(map(escaped, lines)) for lines in row)} |" for row in _rows(own)]
    blocks = ["\n".join([header, "|" + "---|" * (len({cell["column"] for cell in own}) + 1), *rows])]
    for note in _notes(own, every_message=False):
        if not note.messages:
            blocks.append(f"{note.title} ({escaped(note.places)}): {escaped(note.reason)}")
            continue
        blocks += [f"### {escaped(note.names)} ({escaped(note.kind)})", *filter(None, [escaped(note.reason)])]
        blocks += [f"Seen in {escaped(note.places)}.", _fenced("\n\n".join(note.messages))]
    return "\n\n".join(blocks) + "\n"


def as_text(cells: Iterable[Cell], width: int) -> str:
    """The tables, then what was skipped and lost. A known loss is only named."""
    cells = _arranged(cells)
    lines = list(as_lines(cells, width))
    for note in _notes(cells, every_message=True):
        lines += ["", printable(f"{note.title}: {note.places}"), *filter(None, [printable(note.reason)])]
        lines += [f"\n{indent(message, '  ')}" for message in note.messages if note.is_new]
    return "\n".join([*lines, "", _tally(cells), ""])


def as_html(cells: Iterable[Cell]) -> str:
    from wiretest.reports.pages.document import Pictures, fill

    cells = list(cells)
    tables = [
        {"title": test, "rows": _rows(own), "notes": _notes(own, every_message=True)}
        for test, own in _by_test(cells).items()
    ]
    return fill("matrix.html", Pictures(), tables=tables, tone=_tone, legend=LEGEND, tally=_tally(cells))


WRITERS = {"markdown": as_markdown, "json": as_json, "html": as_html}


def _notes(cells: list[Cell], *, every_message: bool) -> list[_Note]:
    """What was skipped, each loss, and each other failure. Without `every_message`, a loss has one example."""
    skips: dict[str, list[Cell]] = defaultdict(list)
    losses: dict[tuple[str, str], list[tuple[Cell, str, str]]] = defaultdict(list)
    for cell in cells:
        if cell["status"] == "skipped":
            skips[cell["skip_reason"]].append(cell)
        for loss in cell["losses"]:
            known = loss["known"] or {"kind": _NEW, "reason": ""}
            losses[known["kind"], known["reason"] or loss["loss"]].append((cell, loss["loss"], loss["message"]))
        for name in cell["fixed"]:
            advice = f"`{name}` is marked as a known loss, but did not happen; remove or narrow its mark"
            losses[_FIXED, name].append((cell, name, advice))
        for problem in cell["problems"]:
            losses[_PROBLEM, cell["status"]].append((cell, cell["status"], problem))
    notes = [_Note("Skipped", "", reason, _places(skipped), []) for reason, skipped in skips.items()]
    for (kind, reason), found in losses.items():
        examples = {name: message for _, name, message in reversed(found)}
        names = list(dict.fromkeys(name for _, name, _ in found))
        is_whole = every_message or kind == _PROBLEM
        messages = dict.fromkeys(message if is_whole else examples[name] for _, name, message in found)
        places = _places([cell for cell, _, _ in found])
        notes.append(_Note(", ".join(names), kind, "" if reason in names else reason, places, list(messages)))
    return notes


def _tally(cells: list[Cell]) -> str:
    counts = Counter(cell["status"] for cell in cells)
    return ", ".join(f"{counts[status]} {words}" for status, words in _STATUSES.items() if counts[status])


def _tone(line: str) -> str:
    """The page's style for a line of a cell."""
    line = line.removeprefix("plain: ").removeprefix("streamed: ")
    if line.startswith("?") or line.endswith("(known)"):
        return "offline"
    return "" if line in ("skipped", "did not stream") else "fine" if line[0].islower() else "worse"


def _arranged(cells: Iterable[Cell]) -> list[Cell]:
    """Gives each cell its `column`. One that sent no request goes with the others of its parameters."""
    cells = list(cells)
    wires: dict[tuple[str, str], set[str]] = defaultdict(set)
    for cell in cells:
        wires[cell["test"], cell["variant"]].update(filter(None, [cell["wire"]]))
    labels = {key: " + ".join(sorted(seen)) for key, seen in wires.items()}
    uses = Counter((test, label) for (test, _), label in labels.items())
    for (test, variant), label in labels.items():
        if not label or uses[test, label] > 1:
            labels[test, variant] = f"{label} [{variant}]".lstrip() if variant else label or "no request"
    placed = [cell | {"column": printable(labels[cell["test"], cell["variant"]])} for cell in cells]
    return sorted(placed, key=lambda cell: (cell["test"], _ORDER[cell["scenario"]], cell["column"], cell["stream"]))


def _by_test(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    return {test: list(own) for test, own in groupby(_arranged(cells), itemgetter("test"))}


def _rows(cells: list[Cell]) -> list[_Row]:
    columns = sorted({cell["column"] for cell in cells})
    rows: list[_Row] = [[["scenario"], *([column] for column in columns)]]
    for scenario, own in groupby(cells, itemgetter("scenario")):
        forms: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for cell in own:
            forms[cell["column"]][{True: "streamed", False: "plain", None: ""}[cell["stream"]]] = _summary(cell)
        rows.append([[scenario], *(_merged(forms[column], scenario in _STREAMED_ONLY) for column in columns)])
    return rows


def _merged(forms: dict[str, list[str]], is_streamed_only: bool) -> list[str]:
    """Join the plain and the streamed run's lines, marking those that only one of them has."""
    if len(forms) == 1 and (is_streamed_only or "" in forms):
        return next(iter(forms.values()))
    shared = [line for line in forms.get("plain", ()) if line in forms.get("streamed", ())]
    return shared + [f"{form}: {line}" for form, lines in forms.items() for line in lines if line not in shared] or [""]


def _summary(cell: Cell) -> list[str]:
    if cell["status"] == "skipped":
        return ["skipped"]
    said = [_WORTH_SAYING.get((verdict["item"], verdict["outcome"])) for verdict in cell["verdicts"]]
    lines = [", ".join(dict.fromkeys(filter(None, said)))] if any(said) else []
    for loss in cell["losses"]:
        name = f"!{loss['loss']}" if loss["loss"] in RULES else _in_capitals(loss["loss"])
        lines.append(f"{name} (known)" if loss["known"] else name)
    lines += [f"FIXED: {loss}" for loss in cell["fixed"]]
    explained = cell["fixed"] or any(not loss["known"] or cell["status"] == "xfailed" for loss in cell["losses"])
    if cell["status"] != "passed" and not explained:
        lines.append(cell["status"].upper())
    lines = [*(lines or ["ok"]), *(f"?{rule}" for rule in cell["warnings"])]
    if cell["stream"] and cell["verdicts"] and cell["wire"] and not cell["streamed"]:
        lines.append("did not stream")
    return list(dict.fromkeys(lines))


def _in_capitals(loss: str) -> str:
    return loss.replace("crash ", "CRASH ") if loss.startswith("crash ") else loss.upper()


def _places(cells: list[Cell]) -> str:
    scenarios, columns = dict.fromkeys(cell["scenario"] for cell in cells), sorted({cell["column"] for cell in cells})
    return f"{', '.join(scenarios)}; on {', '.join(columns)}"


def _fenced(text: str) -> str:
    fence = backticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"
