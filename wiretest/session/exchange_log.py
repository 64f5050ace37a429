"""Keeps a run's exchanges, read and judged, whoever answered them."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from wiretest.checks.losses import UnsentWords
from wiretest.checks.verdicts import Verdict
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request, Response
from wiretest.conversation.tool_calls import ToolCall, gather_tool_calls
from wiretest.errors import WiretestError
from wiretest.rules import Finding, Judge
from wiretest.rules.prompts import findings_at_end
from wiretest.secrets.scrubbing import Scrubber
from wiretest.settings.options import Options
from wiretest.wires.reader import Reader

if TYPE_CHECKING:
    from wiretest.spy.spies import Spies

OPENED_FILES: set[str] = set()
"""Every recording that this process has used, so that the plugin does not take one for unused."""


class ExchangeLog:
    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self.scrubber = Scrubber(self.options.secrets, self.options.headers)
        self.reader = Reader(self.scrubber.text, self.options.known_hosts)
        self.exchanges = self.reader.exchanges
        self.verdicts: list[Verdict] = []
        """Those of every survival check so far."""
        self.spies: Spies | None = None
        self.aliases: dict[str, str] = {}
        """The name on the wire of each tool that a script called without its host's prefix."""
        self._judge = Judge()
        self._findings: list[Finding] = []

    @classmethod
    def of_recording(
        cls, pairs: Iterable[tuple[Request, Response]], path: str | os.PathLike[str], options: Options | None = None
    ) -> Self:
        """Read a file's exchanges. `path` names it in errors."""
        log = cls(options and options.about(path))
        for number, (request, response) in enumerate(pairs, 1):
            try:
                log.add(request, response)
            except WiretestError as error:
                raise type(error)(f"{path}: request {number}: {error}") from None
        return log

    def add(self, request: Request, response: Response | None = None) -> Exchange:
        """Add an exchange. If its response comes later, set it on the exchange and call `complete`."""
        self.scrubber.learn(request, response)
        return self.reader.add(request, response)

    def complete(self, exchange: Exchange) -> None:
        self.scrubber.learn(exchange.request, exchange.response)
        self.reader.complete(exchange)

    def start_spying(self) -> "Spies":
        from wiretest.spy.spies import Spies

        self.spies = self.spies or Spies(self.exchanges)
        return self.spies

    @property
    def unsent_words(self) -> UnsentWords:
        return self.spies.unsent_words if self.spies else lambda tool: None

    @property
    def tool_calls(self) -> list[ToolCall]:
        return gather_tool_calls(self.exchanges)

    @property
    def findings(self) -> list[Finding]:
        self.judge_new()
        return [*self._findings, *findings_at_end(self.exchanges, self.options.waives, self.asks_a_real_model)]

    @property
    def asks_a_real_model(self) -> bool:
        return False

    def judge_new(self) -> list[Finding]:
        """Judge the exchanges that came since the last call, and give their findings."""
        new = [finding for exchange in self.reader.take_fresh() for finding in self._findings_in(exchange)]
        self._findings += new
        return new

    def _findings_in(self, exchange: Exchange) -> list[Finding]:
        return self._judge.judge(exchange)
