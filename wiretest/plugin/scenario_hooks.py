"""The scenario fixtures and the matrix. Every pytest run imports this, so it imports the rest only on use."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from wiretest.scenarios.scenario import Scenario
    from wiretest.session.session import Session

FIXTURE = "wiretest_scenario"
_CONFORM = "wiretest_conform"
_FORMATS = {"markdown": "Markdown", "json": "JSON", "html": "a page"}


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, title in _FORMATS.items():
        parser.getgroup("wiretest").addoption(
            f"--wiretest-matrix-{name}", metavar="FILE", help=f"Write the matrix of scenario by wire as {title}."
        )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "wiretest_known_loss(*losses, wire='*', scenario=(), stream=None, reason='', kind='bug'): "
        "expect exactly these losses in a scenario test",
    )
    config.addinivalue_line(
        "markers", "wiretest_scenarios(*sets): choose among results (the default), streams and history"
    )
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Matrix(config), "wiretest-matrix")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames:
        from wiretest.plugin.scenario_test import parameters

        marker = metafunc.definition.get_closest_marker("wiretest_scenarios")
        metafunc.parametrize(
            FIXTURE, parameters(marker, each_form=_CONFORM not in metafunc.fixturenames), indirect=True
        )


@pytest.fixture(name=FIXTURE)
def _wiretest_scenario(request: pytest.FixtureRequest, wiretest: "Session") -> "Scenario":
    """Each built-in scenario in turn, plain and streamed. Run your agent with it; the checks are automatic."""
    scenario: Scenario | None = getattr(request, "param", None)
    if scenario is None:
        pytest.fail(f"name `{FIXTURE}` as a parameter of a test function or of one of its fixtures", pytrace=False)
    from wiretest.scenarios.run import begin

    return begin(scenario, wiretest._log)


@pytest.fixture(name=_CONFORM)
def _wiretest_conform(wiretest: "Session", wiretest_scenario: "Scenario") -> "Callable[..., None]":
    """Call it with an agent's command, to run that on each scenario as `wiretest conform` does."""
    from wiretest.plugin.scenario_command import CommandRunner

    return CommandRunner(wiretest_scenario, wiretest._log)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    """Judge a scenario test. This hook is innermost, so that known losses leave the ledger before it is raised."""
    __tracebackhide__ = True
    if not _is_scenario(item):
        return (yield)  # type: ignore[no-any-return]
    from wiretest.plugin.scenario_test import ScenarioTest

    test = ScenarioTest(item)
    try:
        yield
    except (KeyboardInterrupt, pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception):
        raise
    except BaseException as error:
        test.conclude(error)
    else:
        test.conclude(None)
    return None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if _is_scenario(item) and (report.when == "call" or not report.passed):
        from wiretest.plugin.scenario_test import cell_of

        # xdist carries a report's extra attributes.
        report.wiretest_cell = cell_of(item, report)  # type: ignore[attr-defined]
    return report


def _is_scenario(item: pytest.Item) -> bool:
    return hasattr(item, "callspec") and FIXTURE in item.callspec.params


class _Matrix:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._cells: dict[str, dict[str, Any]] = {}
        self._notes: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if cell := getattr(report, "wiretest_cell", None):
            self._cells[report.nodeid] = cell

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        for name in _FORMATS:
            if not (given := self._config.getoption(f"wiretest_matrix_{name}")):
                continue
            if not self._cells:
                self._notes.append(f"no scenario ran, so {given} was not written")
                continue
            from wiretest.scenarios import matrix

            write = matrix.WRITERS[name]
            path = self._config.invocation_params.dir / Path(given).expanduser()
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(write(self._cells.values()), encoding="utf-8", newline="\n")
            except OSError as error:
                self._notes.append(f"cannot write the matrix to {given}: {error.strerror}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._cells or self._notes:
            from wiretest.scenarios.matrix import as_lines

            terminalreporter.write_sep("-", "wiretest scenarios")
            lines = as_lines(self._cells.values(), self._config.get_terminal_writer().fullwidth)
            terminalreporter.write_line("\n".join([*lines, *self._notes]))
