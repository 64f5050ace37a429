"""Reads a run's requests, in order, into exchanges."""

from collections.abc import Callable

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.http import Request, Response
from wiretest.conversation.long_strings import LongStrings
from wiretest.conversation.origins import Origins
from wiretest.conversation.steps import pair_results, split_steps
from wiretest.errors import check_body_size
from wiretest.wires import recognise
from wiretest.wires.conductor import Conductor
from wiretest.wires.hosts import dialect_of, provider_of


class Reader:
    def __init__(self, redact: Callable[[str], str] = str) -> None:
        self._redact = redact
        self.exchanges: list[Exchange] = []
        self._model_exchanges: list[Exchange] = []
        self.strings = LongStrings()
        self._origins = Origins()
        self._latest_reports: dict[str, Exchange] = {}
        self._fresh: list[Exchange] = []

    def add(self, request: Request, response: Response | None = None) -> Exchange:
        """Read a request. If its response comes later, set it on the exchange and call `complete`."""
        check_body_size(request.size)
        request.share(self.strings)
        exchange = Exchange(len(self.exchanges), request, response)
        exchange.redact = self._redact
        wire = recognise(request)
        if wire and not wire.is_model:
            exchange.is_report = True
            self.complete(exchange)
        elif wire:
            exchange.wire = wire.name
            exchange.read_reply = wire.read_reply
            exchange.prompt = prompt = wire.read_request(request, self._model_exchanges)
            exchange.provider = provider_of(request)
            exchange.dialect = dialect_of(wire.name, exchange.provider, prompt.model)
            steps = self._repeated_steps(exchange)
            exchange.repeated_steps = len(steps)
            taken = sum(len(step.said) + len(step.answer) for step in steps)
            exchange.steps = split_steps(prompt.messages[taken:], steps)
            self._origins.link(exchange)
            pair_results(exchange.steps, exchange.repeated_steps)
            self._model_exchanges.append(exchange)
            self._fresh.append(exchange)
        self.exchanges.append(exchange)
        return exchange

    def complete(self, exchange: Exchange) -> None:
        """Hear that an exchange which was added without a response now has one."""
        if not exchange.is_report or not (execution := Conductor().read_execution(exchange.response)):
            return
        exchange.wire = exchange.dialect = Conductor.name
        exchange.prompt, exchange.steps = execution, execution.steps
        self._fresh.append(exchange)
        run = execution.id or exchange.request.path
        # Answers to concurrent polls can arrive out of order.
        *older, self._latest_reports[run] = sorted(
            {exchange, self._latest_reports.get(run, exchange)}, key=lambda report: report.index
        )
        for report in older:
            report.superseded = True

    def take_fresh(self) -> list[Exchange]:
        """The exchanges that were read on some wire since the last call."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def _repeated_steps(self, exchange: Exchange) -> list[Step]:
        """The last request's leading steps that this one repeats whole, and follows with a model turn."""
        if not self._model_exchanges or exchange.prompt.stateful:
            return []
        last, messages = self._model_exchanges[-1], exchange.prompt.messages
        is_same_model = (last.request.url, last.prompt.model) == (exchange.request.url, exchange.prompt.model)
        if last.prompt.stateful or not is_same_model:
            return []
        end = 0
        for count, step in enumerate(last.steps):
            end += len(step.said) + len(step.answer)
            whole = step.answer and end < len(messages) and messages[end - 1] is step.answer[-1]
            if not (whole and messages[end].role == "assistant"):
                return last.steps[:count]
        return list(last.steps)
