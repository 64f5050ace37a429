"""Each tool call of a run, once, however many requests repeat it."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.narration import narrated_result, sent_instead_of_calls
from wiretest.conversation.parts import ToolResult, ToolUse

INFERRED = "inferred"
"""The `kind` of a call whose arguments were worked out from what the tool got, and may not be the model's."""


class Delivery(NamedTuple):
    """One request's copy of a result."""

    exchange: Exchange
    step: Step
    call: ToolUse
    """The call as this request has it."""
    result: ToolResult
    follows_call: bool = False
    """It is the first request since the model made the call, so the model has said nothing after it."""


@dataclass(eq=False)
class ToolCall:
    """A call as the model made it. For history that no response in the run holds, as it was sent."""

    id: str
    name: str
    arguments: Any
    made_in: Exchange | None = field(default=None, repr=False)
    deliveries: list[Delivery] = field(default_factory=list, repr=False)
    """The first request that carried the result, then any that carried it anew. Refused requests come last."""
    kind: str = field(default="function", repr=False)

    @property
    def result(self) -> ToolResult | None:
        return self.deliveries[0].result if self.deliveries else None


def names_meant(name: str, names: Collection[str]) -> list[str]:
    """The name itself if it is among these, else its forms under a host's prefix, such as `mcp__shop__name`."""
    if name in names:
        return [name]
    # Hosts also replace the dots of a name.
    ending = re.sub(r"\W", "_", f"_{name}")
    return sorted(other for other in names if re.sub(r"\W", "_", f"_{other}").endswith(ending))


def gather_tool_calls(exchanges: Sequence[Exchange]) -> list[ToolCall]:
    found: dict[Hashable, ToolCall] = {}
    of_use: dict[ToolUse, ToolCall] = {}
    asked: Exchange | None = None
    for exchange in exchanges:
        if exchange.superseded:
            continue
        if asked and (added := sent_instead_of_calls(asked, exchange)):
            for call in asked.reply.calls:
                if narrated := narrated_result(call, added):
                    of_use[call].deliveries.append(Delivery(exchange, exchange.steps[-1], call, narrated))
        asked = exchange if exchange.wire and not exchange.is_report else asked
        for position, step in enumerate(exchange.new_steps, exchange.repeated_steps):
            for number, call in enumerate(step.calls):
                made = call.origin or call
                if exchange.is_report:
                    of_use[call] = found[call] = ToolCall(call.id, call.name, call.arguments, exchange, kind=call.kind)
                elif made not in of_use:
                    key = (call.id or (position, number), call.name, repr(call.arguments))
                    of_use[made] = found.setdefault(key, ToolCall(call.id, call.name, call.arguments))
            for result, call in step.call_of.items():
                if tool_call := of_use.get(call.origin or call):
                    follows_call = bool(tool_call.made_in) and not tool_call.deliveries
                    tool_call.deliveries.append(Delivery(exchange, step, call, result, follows_call))
        for call in exchange.reply.calls:
            of_use[call] = found[call] = ToolCall(call.id, call.name, call.arguments, exchange)
    for tool_call in found.values():
        # Some adapters answer a refusal by sending the result again without its image.
        tool_call.deliveries.sort(key=lambda delivery: delivery.exchange.response.status >= 400)
    return list(found.values())
