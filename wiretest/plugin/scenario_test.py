"""One scenario test: its parameters, its check when the body returns, and its cell of the matrix."""

from collections.abc import Iterator
from typing import Any, cast

import pytest

from wiretest.conversation.diagnostic import concealed, diagnostic, printable
from wiretest.errors import WiretestError
from wiretest.plugin.fixture import FixtureSession
from wiretest.scenarios.builtin import Scenario
from wiretest.scenarios.conformance import KnownLoss, both_forms, judge_scenario, known_loss, unsent_follow_up

_FIXTURE = "wiretest_scenario"
_OUTCOME = pytest.StashKey[dict[str, Any]]()
_MARKER = "wiretest_known_loss"


def parameters() -> list[Any]:
    # Without vision a placeholder is the right thing to send.
    note_is_right = pytest.mark.wiretest(allow=["placeholder-for-media"])
    return [
        pytest.param(scenario, id=_id_of(scenario), marks=[] if scenario.vision else [note_is_right])
        for scenario in both_forms()
    ]


class ScenarioTest:
    def __init__(self, item: pytest.Item) -> None:
        __tracebackhide__ = True
        self._item = item = cast(pytest.Function, item)
        self._scenario = cast(Scenario, item.callspec.params[_FIXTURE])
        self._session = cast(FixtureSession, item.funcargs["wiretest"])._log
        try:
            self._known = [known_loss(*marker.args, **marker.kwargs) for marker in item.iter_markers(_MARKER)]
        except (WiretestError, TypeError) as error:
            raise pytest.fail.Exception(f"bad {_MARKER} marker: {error}", pytrace=False) from None

    def conclude(self, error: BaseException | None) -> None:
        """Fail or xfail the test. If the body raised an `error` that is not a known loss, leave that to fail it."""
        __tracebackhide__ = True
        scenario, session = self._scenario, self._session
        asked = [exchange for exchange in session.exchanges if exchange.wire]
        wire = asked[-1].dialect if asked else ""
        verdicts = [] if error else judge_scenario(scenario, session)
        session.verdicts += verdicts
        findings = session.options.unwaived(session.findings)
        errors = [finding for finding in findings if finding.severity == "error"]
        losses = [(f"{verdict.item} {verdict.outcome}", verdict.failure) for verdict in verdicts if verdict.failure]
        losses += [(finding.rule, str(finding)) for finding in errors]
        if error:
            message = concealed(asked[-1], str(error)) if asked else ""
            losses.append((f"crash {type(error).__name__}", printable(f"{type(error).__name__}: {message}"[:300])))
        known = {loss: marker for marker in self._known if marker.applies_to(scenario, wire) for loss in marker.losses}
        fixed = [] if error else [loss for loss in known if loss not in dict(losses)]
        self._item.stash[_OUTCOME] = {
            "wire": wire,
            "streamed": any(exchange.prompt.stream for exchange in asked),
            # xdist carries no subclass of `str`.
            "verdicts": [{"tool": one.tool, "item": str(one.item), "outcome": str(one.outcome)} for one in verdicts],
            "losses": [_described(loss, message, known.get(loss)) for loss, message in dict.fromkeys(losses)],
            "fixed": fixed,
            "warnings": sorted({finding.rule for finding in findings if finding.severity == "warning"}),
        }

        # The ledger has the findings too. All else in it, such as a refused request, can never be a known loss.
        of_findings = {str(finding) for finding in errors}
        problems = [problem for problem in session.ledger.drain() if problem not in of_findings]
        new = [(loss, message) for loss, message in dict.fromkeys(losses) if loss not in known]
        if error:
            for problem in [*problems, *(message for loss, message in new if not loss.startswith("crash "))]:
                session.ledger.add(problem)
            if problems or new:
                return
        else:
            if asked and (unsent := unsent_follow_up(scenario, asked)):
                problems.append(unsent)
            elif asked:
                session.note_leftovers(more_may_come=True)
                problems += session.ledger.drain()
            problems += [message for _, message in new]
            problems += self._advice([loss for loss, _ in new], fixed, wire)
            if problems:
                pytest.fail("\n\n".join(problems), pytrace=False)
        if losses:
            pytest.xfail(f"known: {', '.join(dict(losses))}")
            # Reached only under `--runxfail`.
            pytest.fail("\n\n".join(message for _, message in dict.fromkeys(losses)), pytrace=False)

    def _advice(self, new: list[str], fixed: list[str], wire: str) -> Iterator[str]:
        name = self._scenario.name
        for loss in fixed:
            headline = f"{name} ({wire}): `{loss}` is marked as a known loss, but did not happen"
            yield diagnostic(
                headline, help=f"remove the {_MARKER} marker, or narrow its `scenario`, `wire` or `stream`"
            )
        if new and wire:
            names = ", ".join(f'"{loss}"' for loss in dict.fromkeys(new))
            yield f'To expect this: @pytest.mark.{_MARKER}({names}, wire="{wire}", scenario="{name}", reason="...")'


def cell_of(item: pytest.Item, report: pytest.TestReport) -> dict[str, Any]:
    """The test's cell of the matrix, as plain JSON so that xdist can carry it."""
    callspec = cast(pytest.Function, item).callspec
    scenario = cast(Scenario, callspec.params[_FIXTURE])
    skipped = report.skipped and isinstance(report.longrepr, tuple)
    empty: dict[str, Any] = {"wire": "", "streamed": False, "verdicts": [], "losses": [], "fixed": [], "warnings": []}
    return {
        "test": item.nodeid.rpartition(f"[{callspec.id}]")[0],
        "variant": "-".join(filter(None, (part.strip("-") for part in callspec.id.rsplit(_id_of(scenario), 1)))),
        "scenario": scenario.name,
        "stream": scenario.stream,
        "status": "skipped" if skipped else "xfailed" if report.skipped else report.outcome,
        "skip_reason": cast(tuple[str, int, str], report.longrepr)[2].removeprefix("Skipped: ") if skipped else "",
        **item.stash.get(_OUTCOME, empty),
    }


def _id_of(scenario: Scenario) -> str:
    return f"{scenario.name}-{'streamed' if scenario.stream else 'plain'}"


def _described(loss: str, message: str, marker: KnownLoss | None) -> dict[str, Any]:
    known = {"kind": marker.kind, "reason": marker.reason} if marker else None
    return {"loss": loss, "message": message, "known": known}
