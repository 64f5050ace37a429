"""Walks what is new in each request once, and hands each piece to the rules that apply to it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

from wiretest.conversation.diagnostic import concealed, excerpt, printable
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.lineage import Lineage
from wiretest.conversation.parts import Data, Message, Text, Tool, ToolResult, ToolUse
from wiretest.rules.catalogue import RULES
from wiretest.rules.finding import Finding
from wiretest.rules.measured import as_measured
from wiretest.rules.native import declaration_of
from wiretest.rules.prefix_changes import Sequel
from wiretest.rules.rule import UNDECIDED, Fault, Place, Rule, Scope
from wiretest.rules.where import Target, target_of
from wiretest.wires import WIRES

_Plan = dict[type, list[tuple[Rule, Scope]]]
_LONGEST_NAME = 130
_NO_STEP, _NO_MESSAGE = Step(), Message("", "user", [])
# These often change with each request, and no verdict on a tool or a step depends on them.
_IDLE_KEYS = frozenset(
    ["system", "instructions", "systemInstruction", "max_tokens", "previous_response_id", "metadata"]
)


@lru_cache(maxsize=256)
def _plan_for(target: Target) -> _Plan:
    plan: _Plan = defaultdict(list)
    for rule in RULES.values():
        # A report on a run is no request to a model, so only rules that name its wire hold for it.
        scopes = (scope for scope in rule.scopes if scope.where.wires or WIRES[target.wire].is_model)
        if scope := as_measured(rule, next((scope for scope in scopes if scope.where.holds(target)), None), target):
            for subject in rule.subjects:
                plan[subject].append((rule, scope))
    return plan


def _setting_of(exchange: Exchange, target: Target) -> object:
    """All but the history that a verdict can depend on. While it stays the same, old verdicts stand."""
    prompt, history = exchange.prompt, WIRES[target.wire].history_key
    fields = {key: value for key, value in prompt.raw.items() if key != history and key not in _IDLE_KEYS}
    added = [declaration_of(tool, prompt) for tool in prompt.tools if tool.path.startswith(history)]
    return target, fields, prompt.tools, added, set(exchange.request.headers)


class Judge:
    """Judges the requests of one run, in order. It never looks at the response to the request in hand."""

    def __init__(self) -> None:
        self._reported: set[Hashable] = set()
        self._offered: set[str] = set()
        self._noted: set[str] = set()
        self._previous: Exchange | None = None
        self._settings: dict[Exchange | None, object] = {}
        """Of each request whose verdicts stand for the next one."""
        self._lineage = Lineage()

    def judge(self, exchange: Exchange) -> list[Finding]:
        """The faults that no earlier request of the run had."""
        if exchange.wire not in WIRES:
            return []
        previous, self._previous = self._previous, exchange
        target = target_of(exchange)
        plan = _plan_for(target)
        indexes: dict[object, Any] = {}
        before = self._lineage.add(exchange)
        sequel = Sequel(before, exchange) if before else None
        request = exchange, previous, sequel, target, self._offered, self._noted
        found: list[Finding] = []
        for subject, step, position, message, result in self._subjects(exchange, previous, target):
            text = subject.text if type(subject) is Text or type(subject) is Data else ""
            at = Place(*request, step, position, message, result, text, indexes)
            for rule, scope in plan[type(subject)]:
                at.scope = scope
                for fault in rule.check(subject, at):
                    found += self._report(rule, fault, subject, at)
        return found

    def _subjects(
        self, exchange: Exchange, previous: Exchange | None, target: Target
    ) -> Iterator[tuple[object, Step, int, Message, ToolResult | None]]:
        """Each new piece of the request, with the step, its position, the message and the result that hold it."""
        before, setting = self._settings.get(exchange.repeats or previous), _setting_of(exchange, target)
        afresh = before != setting
        if afresh:
            for tool in exchange.prompt.tools:
                self._offered.add(tool.name)
                yield tool, _NO_STEP, 0, _NO_MESSAGE, None
        yield exchange.prompt, _NO_STEP, 0, _NO_MESSAGE, None
        message = _NO_MESSAGE
        first = 0 if afresh else exchange.repeated_steps
        for position, step in enumerate(exchange.steps[first:], first):
            for message in step.said + step.answer:
                yield message, step, position, message, None
                for part in message.parts:
                    yield part, step, position, message, None
                    if type(part) is ToolResult:
                        yield from ((inner, step, position, message, part) for inner in part.content)
            # Rules about a whole step are all about tool use.
            if step.calls or step.results:
                yield step, step, position, message, None
        if UNDECIDED not in self._noted:
            self._settings[exchange] = setting if afresh else before
        self._noted.discard(UNDECIDED)

    def _report(self, rule: Rule, fault: Fault, subject: object, at: Place) -> list[Finding]:
        exchange, scope = at.exchange, fault.scope or at.scope
        about = fault.about or (subject if isinstance(subject, ToolUse | ToolResult | Tool) else at.result)
        doubt = _doubt(fault, scope, at.target)
        severity = "warning" if doubt else scope.severity
        key = (rule.name, severity, fault.message, _identity(fault.location, about))
        if key in self._reported:
            return []
        self._reported.add(key)
        named = at.step.call_of.get(about, about) if isinstance(about, ToolResult) else about
        if isinstance(named, ToolUse):
            named = named.origin or named
        return [
            Finding(
                rule=rule.name,
                severity=severity,
                effect=fault.effect or scope.effect,
                exchange=exchange.index,
                location=printable(concealed(exchange, fault.location)),
                message=fault.message,
                tool=printable(concealed(exchange, named.name)[:_LONGEST_NAME]) if named else "",
                wire=exchange.wire or "",
                sent="" if fault.sent is None else excerpt(exchange, fault.sent),
                help=rule.help,
                was=excerpt(exchange, fault.was) if fault.was else "",
                grade=scope.grade,
                source=scope.source,
                doubt=doubt,
            )
        ]


def _doubt(fault: Fault, scope: Scope, target: Target) -> str:
    """Why a fault only warns, where its grade alone would make it an error."""
    reasons = {
        "this case may be harmless or meant": fault.unsure,
        "the provider can also accept it": scope.unsettled,
        "a gateway may repair it": scope.repairable and target.relayed,
        "the alias has not named its version": scope.where.gemini and target.guessed,
    }
    return next((reason for reason, holds in reasons.items() if holds and scope.grade != "C"), "")


def _identity(location: str, about: ToolUse | ToolResult | Tool | None) -> Hashable:
    """A key for one fault across requests. It goes by id, since trimming moves a message up the history."""
    if about is None:
        return location
    within = location.removeprefix(about.path) if location.startswith(about.path) else ""
    if isinstance(about, Tool):
        return about.name, within
    return (about.id or about.path), about.name, within
