"""Scenario by wire, for the terminal, as Markdown and as JSON.

A cell is the plain JSON that one scenario test reports. Nothing here depends on the order of the cells.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any

from wiretest.conversation.diagnostic import printable
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.reports.markup import backticks, escaped
from wiretest.rules import RULES
from wiretest.scenarios.builtin import SCENARIOS
from wiretest.scenarios.cell import Cell

_Row = list[list[str]]

FORMAT_KEY, FORMAT = "wiretest_matrix", 1
LEGEND = "Capitals: a loss. !rule: a protocol fault. ?rule: a warning. (known): marked as expected."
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
    skips: dict[str, list[Cell]] = defaultdict(list)
    losses: dict[tuple[str, str], list[tuple[Cell, dict[str, Any]]]] = defaultdict(list)
    for cell in own:
        if cell["status"] == "skipped":
            skips[cell["skip_reason"]].append(cell)
        for loss in cell["losses"]:
            known = loss["known"] or {"kind": "not marked as known", "reason": ""}
            losses[known["kind"], known["reason"] or loss["loss"]].append((cell, loss))
    blocks += [f"Skipped ({_places(skipped)}): {escaped(reason)}" for reason, skipped in skips.items()]
    for (kind, reason), found in losses.items():
        examples = {loss["loss"]: loss["message"] for _, loss in reversed(found)}
        names = list(dict.fromkeys(loss["loss"] for _, loss in found))
        blocks.append(f"### {escaped(', '.join(names))} ({escaped(kind)})")
        blocks += [] if reason in names else [escaped(reason)]
        blocks.append(f"Seen in {_places([cell for cell, _ in found])}.")
        blocks.append(_fenced("\n\n".join(examples[name] for name in names)))
    return "\n\n".join(blocks) + "\n"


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
            forms[cell["column"]]["streamed" if cell["stream"] else "plain"] = _summary(cell)
        rows.append([[scenario], *(_merged(forms[column], scenario in _STREAMED_ONLY) for column in columns)])
    return rows


def _merged(forms: dict[str, list[str]], is_streamed_only: bool) -> list[str]:
    """Join the plain and the streamed run's lines, marking those that only one of them has."""
    if len(forms) == 1 and is_streamed_only:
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
    return escaped(f"{', '.join(scenarios)}; on {', '.join(columns)}")


def _fenced(text: str) -> str:
    fence = backticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"
