"""Runs the scenarios through a gateway, as both its client and its provider.

They run one at a time, so that each request that reaches the proxy belongs to the scenario in hand.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from wiretest.conversation.diagnostic import diagnostic, printable
from wiretest.conversation.parts import Reasoning
from wiretest.errors import WiretestError
from wiretest.proxy.server import Server
from wiretest.scenarios.builtin import SETS
from wiretest.scenarios.cell import Cell, error_cell, make_cell
from wiretest.scenarios.conform.gateway_client import ErrorReply, NoReply, Play, Route
from wiretest.scenarios.conform.gateway_door import KEY_VARIABLE, Door
from wiretest.scenarios.conform.gateway_provider import Provider, Switchboard
from wiretest.scenarios.conform.gateway_verdicts import warnings_on
from wiretest.scenarios.known_losses import KnownLoss
from wiretest.scenarios.run import Conclusion, conclude
from wiretest.scenarios.scenario import Scenario
from wiretest.settings.options import Options
from wiretest.wires import wire_of_dialect
from wiretest.wires.clients import CLIENTS, client_for

_TEST = "gateway"
_GREETING = SETS["results"][0]
_WARMING_UP = (0, 502, 503, 504)
_WITHOUT_A_SIGN = 10.0
"""The seconds to wait for a gateway that is no running command of ours, and has not called the proxy."""
_MOST_TIMEOUTS = 3


def run_gateway(
    url: str,
    routes: Sequence[tuple[str, str]],
    command: Sequence[str],
    scenarios: Sequence[Scenario],
    known: Sequence[KnownLoss],
    options: Options,
    *,
    port: int,
    timeout: float,
    on_cell: Callable[[Cell], None],
) -> None:
    """`routes` pairs a wire with a model's name. `timeout` is for the start, and for each reply."""
    asked = list(dict.fromkeys(Route(client_for(wire), model) for wire, model in routes))
    if not (command or port):
        raise WiretestError("name the gateway's command after `--`; if it runs already, give the --port that it calls")
    door = Door(url, timeout, options.secrets)
    board = Switchboard(options, [route.model for route in asked])
    with Server(board, {}, port) as server, door.opened(command, server.env):
        run = _Run(door, board, server, options)
        run.wait_until_listening()
        greeted = [run.greet(route) for route in asked]
        for route in greeted:
            others = [one for one in greeted if one.client is route.client and one is not route]
            other = next((one for one in others if one.out != route.out), others[0] if others else None)
            for scenario in scenarios:
                on_cell(run.cell(scenario, route, other, known))


class _Run:
    def __init__(self, door: Door, board: Switchboard, server: Server, options: Options) -> None:
        self._door, self._board, self._server, self._options = door, board, server, options
        self._start = time.monotonic()
        self._timeouts = 0

    def wait_until_listening(self) -> None:
        door = self._door
        while not door.is_listening():
            door.pause()
            is_coming = self._board.was_reached or not door.has_ended
            if self._waited > (patience := door.timeout if is_coming else min(door.timeout, _WITHOUT_A_SIGN)):
                advice = "check that --gateway names its port, or raise --timeout"
                raise door.error(
                    f"the gateway did not start: nothing listens at {door.name} after {patience:g} s", help=advice
                )

    def greet(self, route: Route) -> Route:
        """Find out where the route leads, and whether it takes a wish for reasoning. Raises if it leads elsewhere."""
        play, error = self._greeting(route)
        if seen := play.provider.asked or [exchange for exchange in play.provider.exchanges if exchange.wire]:
            return self._with_reasoning(route) or route._replace(out=seen[0].dialect)
        status = play.inbound.exchanges[-1].response.status
        advice = (
            f"put the gateway's own key in {KEY_VARIABLE}"
            if status in (401, 403)
            else "check that it serves this wire and model, and sends them to a base-URL variable such as "
            f"OPENAI_BASE_URL, which is {self._server.url_for('openai')} for this run"
        )
        said = str(error or "the gateway answered by itself, or asked another provider")
        raise self._door.error(f"the route {route} never reached wiretest's proxy", got=said, help=advice)

    def cell(self, scenario: Scenario, route: Route, other: Route | None, known: Sequence[KnownLoss]) -> Cell:
        label = f"{route.client.wire.name} → {route.out}"
        variant = printable(str(route))
        if reason := _why_skipped(scenario, route, other):
            return make_cell(scenario, Conclusion(label, skip_reason=reason), _TEST, variant)
        try:
            play, error = self._play(scenario, route, other)
        except TimeoutError:
            self._timeouts += 1
            headline = f"{scenario.id} ({label}): the gateway did not finish its reply in {self._door.timeout:g} s"
            if self._timeouts == _MOST_TIMEOUTS:
                raise self._door.error(f"{headline}, nor in the two scenarios before") from None
            return error_cell(
                scenario, diagnostic(headline, help="raise --timeout if it is slow"), _TEST, variant, label
            )
        self._timeouts = 0
        end = conclude(play.scenario, play.provider, known, error, judge=play.verdicts, wire=label)
        end.warnings += sorted({name for hops in play.hops for name in warnings_on(hops)})
        return make_cell(scenario, end, _TEST, variant)

    @property
    def _waited(self) -> float:
        return time.monotonic() - self._start

    def _with_reasoning(self, route: Route) -> Route | None:
        """The route with that wish, if it makes the provider reason, and is no fault there."""
        with suppress(TimeoutError):
            provider = self._play(_GREETING, route._replace(thinks=True))[0].provider
            parts = provider.asked[0].reply.parts if provider.asked else []
            reasons = any(isinstance(part, Reasoning) and (part.text or part.signature) for part in parts)
            if reasons and not any(one.severity == "error" and not one.exchange for one in provider.findings):
                return route._replace(thinks=True, out=provider.asked[0].dialect)
        return None

    def _greeting(self, route: Route) -> tuple[Play, Exception | None]:
        """A gateway can listen before it is ready, and say so or hang up."""
        with suppress(TimeoutError):
            while True:
                play, error = self._play(_GREETING, route)
                is_early = play.inbound.exchanges[-1].response.status in _WARMING_UP and not play.provider.exchanges
                if not is_early or self._waited > self._door.timeout:
                    return play, error
                self._door.pause()
        headline = f"the gateway did not answer on the route {route} in {self._door.timeout:g} s"
        raise self._door.error(headline, help="raise --timeout if it is slow")

    def _play(self, scenario: Scenario, route: Route, other: Route | None = None) -> tuple[Play, Exception | None]:
        play = Play(scenario, route, Provider(self._options), self._door)
        self._board.current = play.provider
        try:
            play.run(other)
        except (ErrorReply, NoReply) as error:
            return play, error
        finally:
            self._board.current = None
        return play, None


def _why_skipped(scenario: Scenario, route: Route, other: Route | None) -> str:
    if not scenario.vision:
        return "It is about a client's setting for models without vision, which no request carries to a gateway."
    if scenario.upset == "other_provider" and other is None:
        return "It needs a second route on the same wire."
    if any(answer.output.documents for answer in scenario.answers):
        for client in (route.client, CLIENTS[wire_of_dialect(route.out)]):
            if "document" not in client.kinds:
                return f"The wire {client.wire.name} cannot carry a document."
    return ""
