"""Plays one scenario through a gateway, as a careful agent would, and keeps both hops of each request."""

from copy import copy
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from wiretest.checks.verdicts import Verdict
from wiretest.conversation.diagnostic import excerpt
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import is_within
from wiretest.rules import Finding
from wiretest.scenarios.conform.gateway_door import Door
from wiretest.scenarios.conform.gateway_provider import Provider
from wiretest.scenarios.conform.gateway_verdicts import ABOUT_CALLS, Hops, as_carried, judge_reply, judge_signatures
from wiretest.scenarios.conformance import judge_scenario
from wiretest.scenarios.run import begin
from wiretest.scenarios.scenario import Scenario
from wiretest.session.exchange_log import ExchangeLog
from wiretest.session.script.steps import Reply, ScriptStep
from wiretest.wires.clients.base import Client, File, Offer, Result

_BESIDE_CALLS = "One moment, I will look."
_identity = attrgetter("rule", "wire", "location", "severity")


class ErrorReply(Exception):
    """The gateway answered with an error. The matrix shows the name of the class."""


class NoReply(Exception):
    """The gateway dropped the connection."""


class Route(NamedTuple):
    client: type[Client]
    model: str
    thinks: bool = False
    """Asking for reasoning makes the provider reason."""
    out: str = ""
    """The dialect on which the provider is asked."""

    def __str__(self) -> str:
        return f"{self.client.wire.name}={self.model}"


class _Talkative(Scenario):
    @property
    def steps(self) -> list[ScriptStep]:
        """With several calls the model also speaks, so that replies with and without text both come back."""
        speaks = len(self.answers) > 1
        return [Reply(_BESIDE_CALLS, step) if speaks and isinstance(step, list) else step for step in super().steps]


class Play:
    def __init__(self, scenario: Scenario, route: Route, provider: Provider, door: Door) -> None:
        self.scenario = begin(_Talkative(**vars(scenario)), provider)
        self.provider = provider
        self.hops: list[Hops] = []
        self.inbound = ExchangeLog(provider.options)
        offers = [Offer(tool.name, tool.description, tool.schema) for tool in scenario.tools]
        self._client = route.client(route.model, offers, scenario.stream, route.thinks)
        self._door = door
        self._replies: list[Verdict] = []
        self._is_cut_short = False
        self._own_faults: list[Finding] = []
        provider.excuses = self._excuses

    def run(self, other: Route | None = None) -> None:
        """`other` is for a turn that goes to another provider. Raises `ErrorReply` or `NoReply`."""
        client = self._client
        for number, turn in enumerate(self.scenario.turns):
            if turn.other_provider and other:
                client.model, client.thinks = other.model, other.thinks
            client.say(turn.prompt if number else f"{turn.prompt} {self.provider.mark}")
            while results := self._next_results():
                client.answer(results)
            if self._is_cut_short:
                # What would follow is only the consequence.
                self.scenario = replace(self.scenario, follow_ups=())
                if self.provider.player:
                    self.provider.player.give_up()
                return

    def verdicts(self, *_: object) -> list[Verdict]:
        results = [] if self._is_cut_short else judge_scenario(self.scenario, self.provider)
        return [*self._replies, *judge_signatures(self.hops), *(as_carried(one, self._client) for one in results)]

    def _next_results(self) -> list[Result]:
        client, before = self._client, len(self.provider.asked)
        exchange = self._ask()
        if exchange.response.status >= 400 and self.scenario.upset == "429":
            exchange = self._ask()
        response, calls = exchange.response, exchange.reply.calls
        _require_reply(exchange, client)
        if self.scenario.cut:
            if not (client.flaw(response) or client.ran_out_of_tokens(response)):
                for call in (call for call in calls if isinstance(call.arguments, dict)):
                    self.scenario.call(call.name, call.arguments)
            return []
        answered = [one for one in self.provider.asked[before:] if one.response.status == 200]
        if not answered:
            return []  # The gateway answered by itself, and the verdicts on the results will say what is missing.
        self.hops.append(hops := Hops(copy(client), exchange, answered[-1]))
        self._replies += (verdicts := judge_reply(hops))
        if any(one.failure and one.item in ABOUT_CALLS for one in verdicts):
            self._is_cut_short = True
            return []
        client.repeat(response)
        outputs = ((call, self.scenario.call(call.name, call.arguments)) for call in calls)
        return [Result(call, one.text, [File.of(file) for file in one.files], one.failed) for call, one in outputs]

    def _ask(self) -> Exchange:
        request = self._client.request(self._door.url, self._door.key)
        exchange = self.inbound.add(request)
        # The gateway's errors can quote either key.
        self.provider.scrubber.learn(request)
        exchange.redact = self.provider.scrubber.text
        # An error in a turn that we only repeat is the doing of the gateway that gave us that turn.
        turns = [message.path for message in exchange.prompt.messages if message.role == "assistant"]
        self._own_faults = [
            one
            for one in self.inbound.findings
            if one.severity == "warning" or not any(is_within(one.location, turn) for turn in turns)
        ]
        exchange.response = self._door.send(request)
        return exchange

    def _excuses(self, finding: Finding) -> bool:
        """Whether the fault is our own request's, passed on, or is about an id that our wire need not carry."""
        if finding.rule == "call-dropped" and "without its id" in finding.message:
            return not self._client.needs_ids
        return _identity(finding) in map(_identity, self._own_faults)


def _require_reply(exchange: Exchange, client: Client) -> None:
    response = exchange.response
    if not response.status:
        raise NoReply("the gateway closed the connection and sent no response")
    said = excerpt(exchange, response.body.decode(errors="replace"))
    if not 200 <= response.status < 300:
        raise ErrorReply(f"the gateway answered {response.status}: {said}")
    if kind := client.wire.read_error(response):
        raise ErrorReply(f"the gateway's reply reports `{kind}`: {said}")
    if response.ending == "cut":
        raise NoReply(f"the gateway closed the connection amid its reply: {said}")
