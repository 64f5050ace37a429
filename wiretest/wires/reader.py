"""Reads a run's requests, in order, into exchanges."""

from collections.abc import Callable

from wiretest.conversation.differences import equal_items
from wiretest.conversation.exchange import Exchange, Reply, Step
from wiretest.conversation.http import Request, Response
from wiretest.conversation.origins import Origins
from wiretest.conversation.resent import Resent
from wiretest.conversation.steps import pair_results, split_steps
from wiretest.errors import check_body_size
from wiretest.wires import WIRES, recognise
from wiretest.wires.base import LOOK_BACK
from wiretest.wires.conductor import Conductor
from wiretest.wires.hosts import KnownHosts, dialect_of, provider_in_dialect


class Reader:
    def __init__(
        self, redact: Callable[[str], str] = str, hosts: KnownHosts | None = None, *, as_in_0_1: bool = False
    ) -> None:
        """`as_in_0_1` reads no fetched replies and no host's own blocks, as when 0.1 wrote its snapshots."""
        self._redact = redact
        self._hosts = hosts or KnownHosts()
        self._as_in_0_1 = as_in_0_1
        self.exchanges: list[Exchange] = []
        self._model_exchanges: list[Exchange] = []
        self.resent = Resent()
        self._origins = Origins()
        self._latest_reports: dict[str, Exchange] = {}
        self._fresh: list[Exchange] = []

    def add(self, request: Request, response: Response | None = None) -> Exchange:
        """Read a request. If its response comes later, set it on the exchange and call `complete`."""
        check_body_size(request.size)
        request.share(self.resent)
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
            exchange.provider = self._hosts.provider_of(request)
            exchange.measured = self._hosts.measurement(request, wire.name, prompt.model)
            exchange.dialect = dialect_of(wire.name, provider_in_dialect(request), prompt.model)
            steps, taken = self._repeated_steps(exchange)
            new = prompt.messages[taken:]
            if not self._as_in_0_1:
                wire.read_for_host(exchange, new)
            exchange.repeated_steps = len(steps)
            exchange.steps = split_steps(new, steps)
            self._origins.link(exchange)
            if continued := exchange.steps[0].source:
                prompt.switched = continued.prompt.switched | prompt.switched
                wire.read_as_sequel(exchange, continued)
            pair_results(exchange.steps, exchange.repeated_steps)
            self._model_exchanges.append(exchange)
            self._fresh.append(exchange)
        elif not self._as_in_0_1:
            exchange.retrieves = self._retrieved_by(request)
            self.complete(exchange)
        self.exchanges.append(exchange)
        return exchange

    def complete(self, exchange: Exchange) -> None:
        """Hear that an exchange which was added without a response now has one."""
        if (first := exchange.retrieves) and first.read_reply and 200 <= exchange.response.status < 300:
            later = first.read_reply(exchange.response)
            if _says_more(later, first.reply):
                first.reply = Reply(first.reply.id, later.parts)
                self._origins.note_new_reply(first)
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

    def _retrieved_by(self, request: Request) -> Exchange | None:
        for wire in WIRES.values():
            if reply_id := wire.retrieved_id(request):
                asked = (one for one in reversed(self._model_exchanges) if one.wire == wire.name)
                return next((one for one in asked if one.reply.id == reply_id), None)
        return None

    def _repeated_steps(self, exchange: Exchange) -> tuple[list[Step], int]:
        """An earlier request's leading steps that this one repeats whole and follows with a model turn.

        Also gives the number of their messages, and sets `repeats`.
        """
        prompt, messages = exchange.prompt, exchange.prompt.messages
        for last in () if prompt.stateful or len(messages) < 2 else reversed(self._model_exchanges[-LOOK_BACK:]):
            if last.prompt.stateful or messages[0] not in last.prompt.messages[:1]:
                continue
            if (last.request.url, last.prompt.model) != (exchange.request.url, prompt.model):
                continue
            same, end = equal_items(last.prompt.messages, messages), len(last.prompt.messages)
            for count in range(len(last.steps), 0, -1) if last.steps[0].answer else ():
                step = last.steps[count - 1]
                if step.answer and end <= same and end < len(messages) and messages[end].role == "assistant":
                    exchange.repeats = last
                    return last.steps[:count], end
                end -= len(step.said) + len(step.answer)
        return [], 0


def _says_more(later: Reply, known: Reply) -> bool:
    """Calls that are fetched once more stay the same objects, since results are paired with those."""
    now, before = ([(call.id, call.arguments) for call in reply.calls] for reply in (later, known))
    return len(later.parts) >= len(known.parts) and (not before or now != before)
