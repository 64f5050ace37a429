"""One run of an agent's command on one scenario: whether it can be judged, and if so what came of it."""

import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from wiretest.child import Background, ending_of
from wiretest.conversation.diagnostic import diagnostic, excerpt, unquoted
from wiretest.proxy.server import Server
from wiretest.scenarios.conform.output import last_lines
from wiretest.scenarios.known_losses import KnownLoss
from wiretest.scenarios.run import Conclusion, conclude
from wiretest.scenarios.scenario import Scenario
from wiretest.session.core import SessionCore

if TYPE_CHECKING:
    from wiretest.scenarios.conform.tools import ToolServer

CRASH = "crash exit"
TIMEOUT = 60.0
_POLL_SECONDS = 0.1
_TOOL_SEARCH = re.compile(r"tools?\W?_?search|search\W?_?tool", re.IGNORECASE)
_BY_ADAPTER = "To run it, drive the agent from a test with the fixture wiretest_scenario."
_OFFER_DIRECTLY = "Set it to offer the tools directly, with no tool search or code mode, from its first request on."
_OLD_TRANSPORT = "it sent the server a GET, as MCP's older SSE transport does; set the server's type to HTTP"
_SET_MODEL = (
    "have it read ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL, or give it WIRETEST_URL as its base "
    "URL, and give it {prompt} or WIRETEST_PROMPT as the user's message"
)
_SET_TOOLS = (
    "give it {mcp_url} or WIRETEST_MCP_URL as a streamable HTTP server, or `wiretest mcp URL` as one on stdio, and "
    "have it wait for that server before it asks the model"
)


def why_it_cannot_run(scenario: Scenario) -> str:
    if not scenario.vision:
        return f"It needs a model with no vision, and a command chooses its own model. {_BY_ADAPTER}"
    if scenario.follow_ups:
        return f"It needs a second turn, and a command gets one prompt. {_BY_ADAPTER}"
    return ""


def title_of(command: Sequence[str]) -> str:
    """The program and its first plain words, such as `node agent.js`. What follows an option could be a key."""
    words = takewhile(lambda word: re.fullmatch(r"[\w./\\:@][\w./\\:@ -]*", word), command[1:3])
    return " ".join(Path(word).name for word in [command[0], *words])


class AgentRun:
    """Runs the command when it is made. `scenario` is what `begin` gave for this session."""

    def __init__(
        self,
        command: Sequence[str],
        scenario: Scenario,
        session: SessionCore,
        tools: "ToolServer",
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._scenario, self._session, self._timeout = scenario, session, timeout
        session.scrubber.learn_environment()
        self.title = session.scrubber.text(title_of(command))
        with Server(session, {}) as server, tools.serving(scenario) as self._box:
            values = {"prompt": scenario.prompt, "mcp_url": self._box.url}
            filled = [re.sub(r"\{(prompt|mcp_url)\}", lambda match: values[match[1]], word) for word in command]
            own = {f"WIRETEST_{name.upper()}": value for name, value in values.items()}
            with Background(filled, {**os.environ, **(env or {}), **server.env, **own}) as child:
                deadline = time.monotonic() + timeout
                while (status := child.wait(_POLL_SECONDS)) is None and time.monotonic() < deadline:
                    if stop and stop.is_set():
                        break
                self._status, self._output = status, child.output
            self._turned_away = server.leftovers()
        self._asked = [exchange for exchange in session.exchanges if exchange.wire]
        self._never_offered = session.player.never_offered() if session.player else []

    @property
    def obstacle(self) -> str:
        """Why the run shows nothing about the agent, and what to set. Empty if it can be concluded."""
        late = f"did not end within {self._timeout:g} s and was stopped"
        ended = late if self._status is None else ending_of(self._status)
        reached_tools = self._box.was_listed or self._box.was_called
        if not self._asked:
            missed = "the proxy" if reached_tools else "the proxy or the MCP server"
            refusals = [*self._turned_away, *self._session.ledger.drain()]
            advice = _SET_MODEL + ("; if it is only slow, raise the timeout" if self._status is None else "")
            told = self._tell(f"{ended}, and never reached {missed} with a request to a model", help=advice)
            return "\n".join([told, *refusals])
        if self._status is None:
            advice = "run it in a mode that ends after one answer and asks nothing of the user, or raise the timeout"
            return self._tell(late, note=f"it had sent {len(self._asked)} model request(s)", help=advice)
        if not reached_tools:
            search = self._tool_search
            note = search and f"it offers `{search}`, and may connect only when that is called. {_OFFER_DIRECTLY}"
            what = "reached the proxy, but never reached the MCP server for its tools"
            return self._tell(what, note=_OLD_TRANSPORT if self._box.got_a_get else note, help=_SET_TOOLS)
        # Where the reply is odd or cut, whether its call is run is what the scenario is about.
        if self._box.was_called or self._never_offered or self._status or self._scenario.quirks or self._scenario.cut:
            return ""
        copies = (copy for call in self._session.tool_calls for copy in call.deliveries)
        return self._tell(
            "listed the MCP server's tools, but did not run the model's call",
            sent=next((excerpt(copy.exchange, copy.result.text) for copy in copies), ""),
            help="let it run MCP tools without asking for approval",
        )

    def conclude(self, known: Sequence[KnownLoss]) -> Conclusion:
        scenario, session = self._scenario, self._session
        if self._never_offered and not self._status:
            session.player = None
            session.ledger.drain()
            return Conclusion(self._asked[-1].dialect, skip_reason=self._why_hidden())
        if not scenario.stream:
            scenario = replace(scenario, stream=any(one.prompt.stream for one in self._asked if not one.is_side))
        # What an agent sent before it failed is judged all the same. After a cut reply, failing is sound.
        answered = sum(bool(call.deliveries) for call in session.tool_calls)
        has_crashed = bool(self._status and not scenario.cut)
        is_unfinished = has_crashed and answered < len(scenario.answers)
        if has_crashed and session.player:
            session.player.give_up()
        end = conclude(scenario, session, known, ChildProcessError() if is_unfinished else None)
        if has_crashed:
            note = session.player.quirk_note if session.player else ""
            losses = [(loss, message) for loss, message in end.losses if not loss.startswith("crash ")]
            end.losses = [(CRASH, self._tell(ending_of(self._status or 0), note=note)), *losses]
            end.fixed = [loss for loss in end.fixed if loss != CRASH]
        return end

    @property
    def _tool_search(self) -> str:
        """The agent's own tool for finding tools, if it has one."""
        found = ((one, name) for one in self._asked for name in one.tools if _TOOL_SEARCH.search(name))
        return next((unquoted(*pair) for pair in found), "")

    def _why_hidden(self) -> str:
        if any("under several names" in problem for problem in self._never_offered):
            return "The agent offers several tools that end in this tool's name. Turn its own and other servers' off."
        search = self._tool_search
        where = f"hides the MCP tools behind `{search}`" if search else "did not offer the MCP tools to the model"
        return f"The agent {where}, so they cannot be called. {_OFFER_DIRECTLY}"

    def _tell(self, what: str, **lines: str) -> str:
        """A failure, with the end of the agent's own output."""
        headline = diagnostic(f"`{self.title}` {what}", **lines)
        return "\n".join([headline, *last_lines(self._output, self._session.scrubber)])
