"""Runs an agent's command once for each scenario, side by side, each with a proxy and tools of its own."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from wiretest.scenarios.cell import Cell, error_cell, make_cell
from wiretest.scenarios.conform.agent_run import AgentRun, title_of, why_it_cannot_run
from wiretest.scenarios.conform.tools import ToolServer
from wiretest.scenarios.known_losses import KnownLoss
from wiretest.scenarios.run import Conclusion, begin
from wiretest.scenarios.scenario import Scenario
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.core import SessionCore
from wiretest.settings.options import Options

_NOT_TRIED = "An earlier scenario could not be judged, and none had been."


def run_agent(
    command: Sequence[str],
    scenarios: Sequence[Scenario],
    known: Sequence[KnownLoss],
    options: Options,
    *,
    jobs: int,
    timeout: float,
    on_cell: Callable[[Cell], None],
    on_run: Callable[[Scenario, SessionCore], None],
) -> None:
    """`on_run` gets the traffic of each run, judged or not. Raises `WiretestError` if the command cannot be started."""
    scrubber = Scrubber(options.secrets)
    scrubber.learn_environment()
    title = scrubber.text(title_of(command))
    stop, has_worked = threading.Event(), threading.Event()

    def run(scenario: Scenario) -> Cell:
        if reason := why_it_cannot_run(scenario) or (_NOT_TRIED if stop.is_set() else ""):
            return make_cell(scenario, Conclusion(skip_reason=reason), title)
        session = SessionCore(None, options)
        done = AgentRun(command, begin(scenario, session), session, tools, timeout=timeout, stop=stop)
        on_run(scenario, session)
        if not (obstacle := done.obstacle):
            has_worked.set()
            return make_cell(scenario, done.conclude(known), title)
        if stop.is_set():
            return make_cell(scenario, Conclusion(skip_reason=_NOT_TRIED), title)
        if not has_worked.is_set():
            stop.set()  # The agent is set up wrongly, and every run would wait to say the same.
        return error_cell(scenario, obstacle, title)

    with ToolServer() as tools, ThreadPoolExecutor(jobs) as pool:
        try:
            for future in as_completed([pool.submit(run, scenario) for scenario in scenarios]):
                on_cell(future.result() | {"stream": None})
        finally:
            stop.set()
