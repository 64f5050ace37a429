"""Walks what is new in each request once, and hands each piece to the rules that apply to it."""

import marshal
from collections.abc import Hashable, Iterator
from itertools import compress
from typing import Any

import xxhash

from wiretest.conversation.diagnostic import concealed, excerpt, printable
from wiretest.conversation.exchange import INSTRUCTION_KEYS, Exchange, Prompt, Step
from wiretest.conversation.lineage import Lineage
from wiretest.conversation.parts import Data, Media, Message, Text, Tool, ToolResult, ToolUse
from wiretest.rules.decoded import decoded
from wiretest.rules.finding import Finding
from wiretest.rules.native import declaration_of
from wiretest.rules.plan import Plan, plan_for
from wiretest.rules.prefix_changes import Sequel
from wiretest.rules.rule import UNDECIDED, Fault, Place, Rule, Scope
from wiretest.rules.signs import READERS
from wiretest.rules.step_index import StepIndex
from wiretest.rules.where import Target, target_of
from wiretest.wires import WIRES

_LONGEST_NAME = 130
_NO_STEP, _NO_MESSAGE = Step(), Message("", "user", [])
# These often change with each request, and no verdict on a tool or a step depends on them.
_IDLE_KEYS = frozenset([*INSTRUCTION_KEYS, "max_tokens", "previous_response_id", "metadata"])


def _setting_of(prompt: Prompt, history: str) -> tuple[object, object]:
    """All but the history that a verdict can depend on. The second half bears only on those on the prompt itself."""
    fields, idle, tools = prompt.raw.copy(), {}, []
    fields.pop(history, None)
    for key in _IDLE_KEYS.intersection(fields):
        idle[key] = fields.pop(key)
    for tool in prompt.tools:
        added = declaration_of(tool, prompt) if tool.path.startswith(history) else None
        tools.append((tool.path, tool.name, tool.kind, tool.schema, added))
    return (fields, tools), (idle, prompt.switched)


def _digest(value: Any) -> int:
    """Unlike JSON text, `marshal` is exact for any parsed value. Its version 2 ignores which objects are shared."""
    return xxhash.xxh3_128_intdigest(marshal.dumps(value, 2))


def _subjects(at: Place, tools: list[Tool], first: int) -> Iterator[Any]:
    """The tools, the prompt and the pieces of each step from the first, while `at` is moved to where they stand."""
    yield from tools
    yield at.exchange.prompt
    for position, step in enumerate(at.exchange.steps[first:], first):
        at.step, at.position = step, position
        for message in step.said + step.answer:
            at.message = message
            yield message
            for part in message.parts:
                yield part
                if type(part) is ToolResult:
                    at.result = part
                    yield from part.content
                    at.result = None
        # Rules about a whole step are all about tool use.
        if step.calls or step.results:
            yield step


class Judge:
    """Judges the requests of one run, in order. It never looks at the response to the request in hand."""

    def __init__(self) -> None:
        self._reported: set[Hashable] = set()
        self._offered: set[str] = set()
        self._noted: set[str] = set()
        self._indexes: dict[object, StepIndex[Any]] = {}
        self._previous: Exchange | None = None
        self._settings: dict[Exchange | None, tuple[object, object]] = {}
        """Of each request whose verdicts stand for the next one, while they stay the same."""
        self._lineage = Lineage()

    def judge(self, exchange: Exchange) -> list[Finding]:
        """The faults that no earlier request of the run had."""
        if exchange.wire not in WIRES:
            return []
        previous, self._previous = self._previous, exchange
        target, tools = target_of(exchange), exchange.prompt.tools
        plan = plan_for(target)
        before = self._lineage.add(exchange)
        sequel = Sequel(before, exchange) if before else None
        at = Place(exchange, previous, sequel, target, self._offered, self._noted, self._indexes, _NO_STEP, _NO_MESSAGE)
        fields, idle = _setting_of(exchange.prompt, WIRES[target.wire].history_key)
        setting = target, fields, exchange.request.headers.keys()
        old_setting, old_idle = self._settings.get(exchange.repeats or previous, (None, None))
        if setting == old_setting:
            setting, at.has_new_fields = old_setting, idle != old_idle
            found = self._findings(_subjects(at, [], exchange.repeated_steps), at, plan)
        else:
            self._offered.update([tool.name for tool in tools])
            of_tools = _digest(fields)
            of_all = _digest((of_tools, idle))
            at.has_new_fields = of_all not in plan.sound
            found = self._findings(_subjects(at, [] if of_tools in plan.sound else tools, 0), at, plan)
            if not self._reported:
                plan.sound |= {of_tools, of_all}
        if UNDECIDED not in self._noted:
            self._settings[exchange] = setting, idle
        self._noted.discard(UNDECIDED)
        return found

    def _findings(self, subjects: Iterator[Any], at: Place, plan: Plan) -> list[Finding]:
        found = []
        for subject in subjects:
            kind = type(subject)
            if kind in (Text, Data, ToolResult):
                at.text = subject.text
            elif kind is Media:
                at.file = decoded(subject)
            signs = READERS[kind](subject, at) if kind in READERS else {}
            for rule, at.scope in plan[kind, *compress(signs, signs.values())]:
                for fault in rule.check(subject, at):
                    found += self._report(rule, fault, subject, at)
        return found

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
