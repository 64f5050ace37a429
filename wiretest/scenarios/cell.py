"""A cell of the matrix: what came of one run of a scenario, as plain JSON so that xdist can carry it."""

from typing import Any

from wiretest.scenarios.run import Conclusion
from wiretest.scenarios.scenario import Scenario

Cell = dict[str, Any]
"""Its `stream` says which form was asked for, and is `None` where the agent chose."""


def make_cell(scenario: Scenario, end: Conclusion, test: str, variant: str = "") -> Cell:
    """`test` heads the table. Cells of one `variant` share a column, which is named for their `end.wire`."""
    is_failed = end.problems or end.new_losses or end.fixed
    status = "failed" if is_failed else "xfailed" if end.losses else "skipped" if end.skip_reason else "passed"
    marks = {loss: {"kind": known.kind, "reason": known.reason} for loss, known in end.known.items()}
    return {
        "test": test,
        "variant": variant,
        "scenario": scenario.name,
        "stream": scenario.stream,
        "status": status,
        "skip_reason": end.skip_reason if status == "skipped" else "",
        "problems": end.problems,
        "wire": end.wire,
        "streamed": end.streamed,
        # xdist carries no subclass of `str`.
        "verdicts": [{"tool": one.tool, "item": str(one.item), "outcome": str(one.outcome)} for one in end.verdicts],
        "losses": [{"loss": loss, "message": message, "known": marks.get(loss)} for loss, message in end.losses],
        "fixed": end.fixed,
        "warnings": end.warnings,
    }


def error_cell(scenario: Scenario, problem: str, test: str, variant: str = "", wire: str = "") -> Cell:
    """For a run that could not be judged, such as one that timed out."""
    return make_cell(scenario, Conclusion(wire, problems=[problem]), test, variant) | {"status": "error"}
