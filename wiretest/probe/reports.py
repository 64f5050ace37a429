"""A probe's results for the terminal, as Markdown that is fit to send as a report, and as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from textwrap import fill

from wiretest.conversation.diagnostic import counted, printable
from wiretest.probe.run import Report, disagreements
from wiretest.reports.markup import escaped

_Table = tuple[str, list[list[str]]]
_WIDTH = 110


def as_json(report: Report) -> str:
    return json.dumps(report, indent=2) + "\n"


def as_text(report: Report) -> str:
    lines = [printable(_title(report))]
    for heading, rows in _tables(report):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", heading, *(printable(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip()) for row in rows)]
    notes = (fill(printable(note), _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for note in _notes(report))
    return "\n".join([*lines, "", *notes, ""])


def as_markdown(report: Report) -> str:
    blocks = [f"# {escaped(_title(report))}", f"Asked by `wiretest probe` {version('wiretest')}."]
    for heading, rows in _tables(report):
        header, *others = [f"| {' | '.join(map(escaped, row))} |" for row in rows]
        blocks += [f"## {heading}", "\n".join([header, "|" + "---|" * len(rows[0]), *others])]
    return "\n\n".join([*blocks, *map(escaped, _notes(report))]) + "\n"


WRITERS = {"text": as_text, "markdown": as_markdown, "json": as_json}


def _title(report: Report) -> str:
    return "{model} at {host}, on {wire}, {date}".format_map(report)


def _tables(report: Report) -> Iterator[_Table]:
    columns = ["kind", "place", "outcome", "evidence"]
    yield "What the model sees", [columns, *([row[name] for name in columns] for row in report["media"])]
    columns = ["rule", "outcome", "evidence"]
    if rows := [[row[name] for name in columns] for row in report["rules"] if row["evidence"]]:
        yield "Bad examples that were refused, or decide nothing", [columns, *rows]
    if rows := [[name, row["disagreement"]] for name, row in disagreements(report)]:
        yield "Where the server and wiretest disagree", [["about", "how"], *rows]


def _notes(report: Report) -> Iterator[str]:
    if accepted := [row["rule"] for row in report["rules"] if row["outcome"] == "accepted"]:
        yield f"The bad example was accepted: {', '.join(accepted)}."
    reasons: dict[str, list[str]] = defaultdict(list)
    for row in report["left_out"]:
        reasons[row["reason"]].append(row["rule"])
    yield from (f"Left out, since {reason}: {', '.join(rules)}." for reason, rules in reasons.items())
    if report["stopped"]:
        yield f"This report is partial: {report['stopped']}."
    yield f"{counted(report['requests'], 'request')}, {counted(len(disagreements(report)), 'disagreement')}."
