"""Answers each model request with the next step of a script."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.parts import Call
from wiretest.session.ledger import Miss
from wiretest.wires import WIRES, answer_side_request, write_again
from wiretest.wires.base import Draft


@dataclass(frozen=True)
class ProviderError:
    """A script step that answers with an HTTP error, in the wire's own shape."""

    status: int
    message: str = "A scripted error."

    def __post_init__(self) -> None:
        if not 400 <= self.status <= 599:
            raise ValueError(f"a ProviderError needs a status from 400 to 599, not {self.status}")


ScriptStep = Call | Sequence[Call] | str | ProviderError


def _as_json(call: Call) -> Call:
    """Bad arguments are better named here than from within an SDK's transport."""
    if call.arguments is None or isinstance(call.arguments, str):
        return call
    if not isinstance(call.arguments, Mapping):
        raise TypeError(f"the arguments of Call({call.name!r}) must be a mapping, not {type(call.arguments).__name__}")
    try:
        return Call(call.name, json.loads(json.dumps(dict(call.arguments))))
    except TypeError as error:
        raise TypeError(f"the arguments of Call({call.name!r}) must be JSON values: {error}") from None


class Script:
    def __init__(self, *, any_tool: bool) -> None:
        """`any_tool` lets a step call a tool that the request did not offer."""
        self._any_tool = any_tool
        self._steps: deque[list[Call] | str | ProviderError] = deque()
        self._played = 0
        self._drafts: dict[Exchange, Draft] = {}
        self._offered_before: set[str] | None = set()

    def extend(self, steps: Sequence[ScriptStep]) -> None:
        for step in steps:
            if isinstance(step, str | ProviderError):
                self._steps.append(step)
            elif isinstance(step, Call):
                self._steps.append([_as_json(step)])
            elif isinstance(step, list | tuple) and step and all(isinstance(call, Call) for call in step):
                self._steps.append([_as_json(call) for call in step])
            else:
                raise TypeError(f"a script step is a Call, a list of Calls, a string or a ProviderError, not {step!r}")

    def answer(self, exchange: Exchange) -> Response:
        if exchange.wire is None:
            return self._answer_other(exchange)
        wire = WIRES[exchange.wire]
        if not self._steps:
            headline = f"{subject('', wire.name, exchange.index)}: the script has no step left after {self._played}"
            raise Miss(diagnostic(headline, help="add a step to `script(...)`, such as a text reply to end the loop"))
        step = self._steps.popleft()
        self._played += 1
        self._check_offered(exchange, step if isinstance(step, list) else [])
        if isinstance(step, ProviderError):
            return wire.write_error(exchange, step.status, step.message)
        draft = Draft(self._played, text=step) if isinstance(step, str) else Draft(self._played, calls=step)
        self._drafts[exchange] = draft
        return wire.write_reply(exchange, draft)

    def leftovers(self) -> list[str]:
        if not self._steps:
            return []
        return [
            diagnostic(
                f"{len(self._steps)} unused script step(s): the code stopped after {self._played} model request(s)",
                next=repr(self._steps[0]),
                help="check that the agent ran and sent each result back, or remove the step",
            )
        ]

    def _answer_other(self, exchange: Exchange) -> Response:
        request = exchange.request
        if (first := exchange.retrieves) and first in self._drafts:
            return write_again(first, self._drafts[first], request)
        if response := answer_side_request(request):
            return response
        raise Miss(
            diagnostic(
                f"a script cannot answer {request.method} {request.host}{request.path}, which is not a model request",
                help=f'mock it, or let it out with `passthrough=["{request.host}"]`',
            )
        )

    def _check_offered(self, exchange: Exchange, calls: list[Call]) -> None:
        prompt = exchange.prompt
        offered = {tool.name for tool in prompt.tools}
        if prompt.tools_hidden and exchange.steps[0].source is None:
            self._offered_before = None
        elif self._offered_before is not None:
            self._offered_before |= offered
        if prompt.tools_hidden:
            # A request that continues a response leaves the tools on the server.
            if self._offered_before is None:
                return
            offered = self._offered_before
        offered = {name for name in offered if prompt.switched.get(name, True)}
        for call in calls:
            if call.name not in offered and not self._any_tool:
                was_removed = prompt.switched.get(call.name) is False
                raise Miss(
                    diagnostic(
                        f"{subject(call.name, exchange.wire, exchange.index)}: "
                        f"the script calls a tool that {'is no longer' if was_removed else 'was never'} offered",
                        sent=f"tools: {', '.join(sorted(offered)) or 'none'}",
                        help="send the tool's schema, or fix the name in the script; "
                        "see `wiretest rules tool-not-offered`",
                    )
                )
