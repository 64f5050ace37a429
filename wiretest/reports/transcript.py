"""A run as text for the terminal. Each request shows only what is new or changed in its history."""

from collections.abc import Iterable, Iterator
from textwrap import indent
from typing import Any

from wiretest.checks.turn import moved_media
from wiretest.conversation import jsontext, media
from wiretest.conversation.diagnostic import concealed, counted, excerpt, printable
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.parts import Data, Media, Part, Reasoning, Text, ToolResult, ToolUse, Unknown
from wiretest.conversation.tool_calls import Delivery
from wiretest.reports.news import Shown, findings_by_exchange, new_parts, without_bytes
from wiretest.rules.media_support import fate_in_result
from wiretest.rules.written_media import files_as_text
from wiretest.session.exchange_log import ExchangeLog
from wiretest.wires.conductor import Execution

_WHERE_UNSEEN = {"ignored": ", where this host ignores it", "refused": ", where this host refuses it"}


def conversation_lines(traffic: ExchangeLog, *, full: bool = False) -> Iterator[str]:
    """The whole run as lines. `full` prints each text whole; media stays a label, and secrets stay out."""
    findings = findings_by_exchange(traffic)
    shown: Shown = {}
    tools: list[str] = []
    for exchange in traffic.exchanges:
        yield from _ExchangeText(exchange, full).lines(shown, tools)
        tools = exchange.tools if exchange.wire else tools
        for finding in findings.get(exchange.index, ()):
            yield indent(f"{finding.severity}[{finding.rule}] {finding}", "  ")
        yield ""
    calls = traffic.tool_calls
    results = [call.result for call in calls if call.result]
    yield (
        f"{counted(len(traffic.exchanges), 'request')}, {counted(len(calls), 'tool call')} "
        f"({len(results)} answered, {sum(result.is_error for result in results)} flagged as an error), "
        f"{counted(len(traffic.findings), 'finding')}."
    )


class _ExchangeText:
    def __init__(self, exchange: Exchange, full: bool) -> None:
        self._exchange = exchange
        self._full = full

    def lines(self, shown: Shown, last_tools: list[str]) -> Iterator[str]:
        exchange, response = self._exchange, self._exchange.response
        yield self._heading()
        if exchange.wire and exchange.tools != last_tools and (exchange.tools or not exchange.prompt.tools_hidden):
            yield from _labelled("tools", self._tools() if exchange.tools else ["none"])
        for label, part, step in new_parts(exchange, shown):
            yield from self._part(label, part, step)
        if isinstance(run := exchange.prompt, Execution):
            yield from _labelled("handoff", (f"to {self._safe(agent)}" for agent in run.handoffs))
            reason = self._quote(run.reason or "")
            yield from _labelled("status", [self._safe(run.status or "not given"), *reason])
        if exchange.wire and response.status >= 400:
            yield from _labelled("provider", self._quote(response.body.decode(errors="replace")))

    def _heading(self) -> str:
        exchange, request, response = self._exchange, self._exchange.request, self._exchange.response
        kind = f"{exchange.wire}, {exchange.prompt.model}".rstrip(", ") if exchange.wire else "other traffic"
        outcome = f"{response.status or 'no answer'}{'' if response.ending == 'complete' else f', {response.ending}'}"
        # No query: it can hold a key.
        target = f"{request.method} {request.host}{request.path}"
        return f"request {exchange.index + 1} ({self._safe(kind)}): {self._safe(target)} -> {outcome}"

    def _tools(self) -> Iterator[str]:
        """Each with its parameters, which is what a script's `Call` needs."""
        offered = set(self._exchange.tools)
        for tool in (tool for tool in self._exchange.prompt.tools if tool.name in offered):
            schema = jsontext.as_object(tool.schema)
            required = jsontext.as_list(schema.get("required"))
            names = (name if name in required else f"{name}?" for name in jsontext.as_object(schema.get("properties")))
            yield self._safe(f"{tool.name}({', '.join(names)})")
            yield from (f"  {line}" for line in (self._quote(tool.schema) if self._full and tool.schema else ()))

    def _part(self, label: str, part: Part, step: Step) -> Iterator[str]:
        if isinstance(part, ToolResult):
            return _labelled("result", self._result(part, step))
        return _labelled(label, self._content(part))

    def _content(self, part: Part) -> list[str]:
        match part:
            case Text() | Data() | ToolResult():
                return self._quote(part.text) if part.text else []
            case Media():
                return [self._media(part)]
            case ToolUse():
                return [" ".join([f"calls {self._named(part.name, part.id)}", *self._quote(part.arguments)])]
            case Reasoning():
                thought = self._quote(part.text) if self._full else []
                return ["(reasoning, signed)" if part.signature else "(reasoning)", *thought]
            case Unknown():
                return [f"(other block) {line}" for line in self._quote(part.raw)]

    def _result(self, result: ToolResult, step: Step) -> Iterator[str]:
        exchange, call = self._exchange, step.call_of.get(result)
        flag = "not flagged as an error" if result.can_flag else "no error flag on this wire"
        name = self._named(call.name if call else result.name, result.id) + ("" if call else ", with no call in sight")
        yield f"{name}: {'flagged as an error' if result.is_error else flag}"
        for part in result.content:
            if isinstance(part, Media):
                yield f"{self._media(part)} is in the result{_WHERE_UNSEEN.get(fate_in_result(exchange, part), '')}"
            else:
                yield from self._content(part)
        for found, _ in files_as_text(result.text, step, call):
            yield f"{media.label(found.data) if found.data else found.media_type} is in the result as text"
        for moved in moved_media(Delivery(exchange, step, call, result)) if call else ():
            yield f"{self._media(moved)} is beside the result, at {self._safe(moved.path)}"

    def _media(self, part: Media) -> str:
        return f"<{self._safe(without_bytes(part))}>" if part.data is None else media.label(part.data)

    def _named(self, name: str, call_id: str) -> str:
        return self._safe(f"{name} [{call_id}]" if call_id else name).strip()

    def _quote(self, value: Any) -> list[str]:
        if not self._full:
            return [excerpt(self._exchange, value)] if value != "" else []
        return [printable(line) for line in concealed(self._exchange, value).splitlines()]

    def _safe(self, text: str) -> str:
        return printable(concealed(self._exchange, text))


def _labelled(label: str, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        yield f"  {'' if number else label:<10}{line}"
