"""One scenario test: its parameters, its check when the body returns, and its cell of the matrix."""

from collections.abc import Iterator
from typing import Any, cast

import pytest

from wiretest.conversation.diagnostic import diagnostic
from wiretest.errors import WiretestError
from wiretest.plugin.fixture import FixtureSession
from wiretest.plugin.scenario_command import CommandRunner
from wiretest.scenarios.cell import Cell, make_cell
from wiretest.scenarios.choice import choose
from wiretest.scenarios.known_losses import known_loss
from wiretest.scenarios.run import Conclusion, conclude, waived_rules
from wiretest.scenarios.scenario import Scenario

_FIXTURE = "wiretest_scenario"
_CONFORM = "wiretest_conform"
_CONCLUSION = pytest.StashKey[Conclusion]()
_MARKER = "wiretest_known_loss"


def parameters(marker: pytest.Mark | None, *, each_form: bool) -> list[Any]:
    """`marker` chooses the sets."""
    try:
        scenarios = choose(marker.args if marker else (), (), each_form=each_form)
    except WiretestError as error:
        raise pytest.fail.Exception(f"bad wiretest_scenarios marker: {error}", pytrace=False) from None
    return [
        pytest.param(
            one,
            id=one.id if each_form else one.name,
            marks=[pytest.mark.wiretest(allow=rules)] if (rules := waived_rules(one)) else [],
        )
        for one in scenarios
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
        """Fail, skip or xfail the test. `error` is what its body raised, which is raised again if it is a new loss."""
        __tracebackhide__ = True
        runner = self._item.funcargs.get(_CONFORM)
        if isinstance(runner, CommandRunner):
            if error:
                raise error  # The test's own, since the agent is another process.
            end = runner.conclude(self._known)
        else:
            end = conclude(self._scenario, self._session, self._known, error)
        self._item.stash[_CONCLUSION] = end
        new = end.new_losses
        problems = [*end.problems, *(message for loss, message in new if not (error and loss.startswith("crash ")))]
        if error and any(loss.startswith("crash ") for loss, _ in end.losses) and (problems or new):
            for problem in problems:
                self._session.ledger.add(problem)
            raise error
        if problems := [*problems, *self._advice([loss for loss, _ in new], end.fixed, end.wire)]:
            pytest.fail("\n\n".join(problems), pytrace=False)
        if end.losses:
            pytest.xfail(f"known: {', '.join(dict(end.losses))}")
            # Reached only under `--runxfail`.
            pytest.fail("\n\n".join(message for _, message in end.losses), pytrace=False)
        if end.skip_reason:
            pytest.skip(end.skip_reason)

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


def cell_of(item: pytest.Item, report: pytest.TestReport) -> Cell:
    """The test's cell of the matrix."""
    callspec = cast(pytest.Function, item).callspec
    scenario = cast(Scenario, callspec.params[_FIXTURE])
    skipped = report.skipped and isinstance(report.longrepr, tuple)
    end = item.stash.get(_CONCLUSION, Conclusion())
    is_command = _CONFORM in cast(pytest.Function, item).fixturenames
    around = callspec.id.rsplit(scenario.name if is_command else scenario.id, 1)
    variant = "-".join(filter(None, (part.strip("-") for part in around)))
    # pytest has the last word, since a test can also skip itself or fail in a fixture.
    return make_cell(scenario, end, item.nodeid.rpartition(f"[{callspec.id}]")[0], variant) | {
        "stream": None if is_command else scenario.stream,
        "status": "skipped" if skipped else "xfailed" if report.skipped else report.outcome,
        "skip_reason": cast(tuple[str, int, str], report.longrepr)[2].removeprefix("Skipped: ") if skipped else "",
    }
