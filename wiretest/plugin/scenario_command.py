"""What the `wiretest_conform` fixture gives."""

import os
import shlex
from collections.abc import Mapping, Sequence

import pytest

from wiretest.child import supervising
from wiretest.errors import WiretestError
from wiretest.scenarios.conform.agent_run import TIMEOUT, AgentRun, why_it_cannot_run
from wiretest.scenarios.known_losses import KnownLoss
from wiretest.scenarios.run import Conclusion
from wiretest.scenarios.scenario import Scenario
from wiretest.session.core import SessionCore


class CommandRunner:
    def __init__(self, scenario: Scenario, session: SessionCore) -> None:
        self._scenario, self._session = scenario, session
        self._run: AgentRun | None = None

    def __call__(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        timeout: float = TIMEOUT,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Run the agent on this test's scenario. `env` adds to its variables. The checks follow the test's body."""
        __tracebackhide__ = True
        words = shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        if self._run or not words:
            pytest.fail("call `wiretest_conform` once, with the agent's command", pytrace=False)
        if reason := why_it_cannot_run(self._scenario):
            self._drop_script()
            pytest.skip(reason)
        try:
            from wiretest.scenarios.conform.tools import ToolServer  # It needs the extra.

            with supervising(), ToolServer() as tools:
                self._run = AgentRun(words, self._scenario, self._session, tools, timeout=timeout, env=env)
            obstacle = self._run.obstacle
        except WiretestError as error:
            obstacle = str(error)
        if obstacle:
            self._drop_script()
            raise pytest.fail.Exception(obstacle, pytrace=False) from None

    def conclude(self, known: Sequence[KnownLoss]) -> Conclusion:
        if self._run is None:
            return Conclusion(problems=["no agent ran; call `wiretest_conform` with its command"])
        return self._run.conclude(known)

    def _drop_script(self) -> None:
        """Its unused steps would be a second failure."""
        self._session.player = None
