"""Finds the tool that a scripted call means among those that a request offers."""

from collections.abc import Sequence

from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.parts import Call
from wiretest.conversation.tool_calls import names_meant
from wiretest.session.ledger import Miss


class NotOffered(Miss):
    """A step calls a tool that this request lacks, and a later one may have."""


class Offers:
    def __init__(self, aliases: dict[str, str], *, any_tool: bool) -> None:
        """`aliases` gains each name that was found under a prefix. `any_tool` lets a step call what is not offered."""
        self._aliases = aliases
        self._any_tool = any_tool
        self._offered_before: set[str] | None = set()

    def note(self, exchange: Exchange) -> None:
        if exchange.prompt.tools_hidden and exchange.steps[0].source is None:
            self._offered_before = None
        elif self._offered_before is not None:
            self._offered_before.update(exchange.tools)

    def as_offered(self, parts: Sequence[str | Call], exchange: Exchange) -> list[str | Call]:
        """The parts, with each call under the request's name for its tool."""
        return [part if isinstance(part, str) else Call(self._name(part, exchange), part.arguments) for part in parts]

    def _name(self, call: Call, exchange: Exchange) -> str:
        prompt, offered = exchange.prompt, set(exchange.tools)
        # A request that continues a response leaves the tools on the server.
        is_unknown = prompt.tools_hidden and self._offered_before is None
        if prompt.tools_hidden and self._offered_before:
            offered |= {name for name in self._offered_before if prompt.switched.get(name, True)}
        meant = names_meant(call.name, offered)
        if len(meant) == 1 and not self._any_tool:
            if meant[0] != call.name:
                self._aliases[call.name] = meant[0]
            return meant[0]
        if self._any_tool or (is_unknown and not meant):
            return call.name
        place = subject(call.name, exchange.wire, exchange.index)
        if meant:
            headline = f"{place}: the script calls a tool that is offered under several names"
            raise NotOffered(diagnostic(headline, sent=f"tools: {', '.join(meant)}", help="call it by one of these"))
        was_removed = prompt.switched.get(call.name) is False
        raise NotOffered(
            diagnostic(
                f"{place}: the script calls a tool that {'is no longer' if was_removed else 'was never'} offered",
                sent=f"tools: {', '.join(sorted(offered)) or 'none'}",
                help="send the tool's schema, or fix the name in the script; see `wiretest rules tool-not-offered`",
            )
        )
