"""What each request adds to a run, for the terminal and the pages alike."""

import json
from collections.abc import Hashable, Iterator

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange, Step
from wiretest.conversation.parts import Data, Media, Part, Reasoning, Text, ToolResult, ToolUse, Unknown
from wiretest.rules import Finding
from wiretest.session.exchange_log import ExchangeLog

Shown = dict[Hashable, "Shown"]
"""A tree of all histories shown so far, since one run can hold several conversations."""


def findings_by_exchange(traffic: ExchangeLog) -> dict[int, list[Finding]]:
    grouped: dict[int, list[Finding]] = {}
    for finding in traffic.findings:
        grouped.setdefault(finding.exchange, []).append(finding)
    return grouped


def new_parts(exchange: Exchange, shown: Shown) -> Iterator[tuple[str, Part, Step]]:
    """What no earlier request showed, then the reply, each part with who sent it."""
    # A request that leaves history on the server holds only what is new.
    node = shown = {} if exchange.prompt.stateful else shown
    steps = exchange.steps
    if exchange.repeated_steps and (last := steps[exchange.repeated_steps - 1]) in shown:
        steps, node = exchange.new_steps, shown[last]
    for step in steps:
        for message in step.said + step.answer:
            # Agents rewrite the system prompt, which must not make all that follows it look new.
            branch = shown.setdefault("system", {}) if message.role == "system" else None
            label = message.role if message.role != "assistant" else "model" if exchange.is_report else "history"
            for part in message.parts:
                if message.role == "assistant" and isinstance(part, Reasoning | Unknown):
                    continue  # Clients may leave these out or reword them; the reply showed them.
                level, key = node if branch is None else branch, _identity(part)
                if key not in level:
                    yield label, part, step
                below = level.setdefault(key, {})
                node = below if branch is None else node
        shown[step] = node  # A request that repeats this step goes on from here.
    for part in exchange.reply.parts:
        yield "model", part, Step()
        if not isinstance(part, Reasoning | Unknown):
            node = node.setdefault(_identity(part), {})


def _identity(part: Part) -> Hashable:
    """What the model sees of a part. Cache marks and the ids that clients rewrite are not in it."""
    match part:
        case Text() | Data():
            return part.text
        case Media():
            return part.kind, part.encoded, part.reference
        case ToolUse():
            return "call", part.name, json.dumps(part.arguments, sort_keys=True, default=repr)
        case ToolResult():
            return "result", part.name, part.is_error, *map(_identity, part.content)
        case Reasoning() | Unknown():
            return "other", jsontext.dump(part.raw)


def without_bytes(part: Media) -> str:
    """Describe a block that has no file to show."""
    if part.encoded is not None:
        return f"{part.kind} that is not base64"
    # The query of a signed URL is a credential.
    return f"{part.kind} at {(part.reference or 'no address').partition('?')[0]}"
