"""A request and its response, with the neutral reading of both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from wiretest.conversation.http import Request, Response
from wiretest.conversation.measurement import Measurement
from wiretest.conversation.parts import Message, Part, Tool, ToolResult, ToolUse

INSTRUCTION_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")


@dataclass(eq=False, slots=True, repr=False)
class Prompt:
    """What a request asks of the model."""

    model: str
    messages: list[Message]
    tools: list[Tool] = field(default_factory=list)
    tools_hidden: bool = False
    """More tools may be on offer than `tools` names: in server state, a cache or a toolset."""
    stream: bool = False
    stateful: bool = False
    """The server holds history that the body leaves out."""
    continues: str = ""
    """The id of the response that this request continues, if it names one."""
    raw: dict[str, Any] = field(default_factory=dict)
    switched: dict[str, bool] = field(default_factory=dict)
    """The tools that the history turns on or off, by name. One that is off stays in `tools`: old calls name it."""
    may_wait: Callable[[ToolUse], bool] | None = None
    """Whether a call of the response that this continues can go without its result for now."""

    @property
    def instructions(self) -> list[Any]:
        """The system prompt's JSON, on a wire that has it beside the history."""
        return [self.raw[key] for key in INSTRUCTION_KEYS if key in self.raw]


@dataclass(eq=False, slots=True, repr=False)
class Reply:
    """What the model answered. Empty for an error; as much as arrived for a stream that was cut."""

    id: str = ""
    parts: list[Part] = field(default_factory=list)
    cut_call: ToolUse | None = None
    """The call amid which a script cut the reply. It is not in `parts`, since no result is owed for it."""

    @property
    def calls(self) -> list[ToolUse]:
        return [part for part in self.parts if isinstance(part, ToolUse)]


@dataclass(eq=False, slots=True, repr=False)
class Step:
    """One turn of the model in a request's history, and all that the client sent before its next.

    The first step of a request has nothing `said`. In a stateful request its `calls` are those of
    the earlier response.
    """

    said: list[Message] = field(default_factory=list)
    answer: list[Message] = field(default_factory=list)
    calls: list[ToolUse] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    call_of: dict[ToolResult, ToolUse] = field(default_factory=dict)
    """The call that each of `results` answers, which can lie in an earlier step. Orphans are absent."""
    source: "Exchange | None" = None
    """The exchange whose response this step repeats or continues, if it was seen."""


class Exchange:
    is_report = False
    """It asks a service to report on a run. Its wire and steps come from the response, if that holds a report."""
    superseded = False
    """A later exchange reports on the same run."""
    is_side = False
    """No step of the script was for it, as for a request for a title."""
    repeats: "Exchange | None" = None
    """The earlier exchange that sent its `repeated_steps`."""
    retrieves: "Exchange | None" = None
    """The earlier exchange whose reply this one fetches, as in background mode."""
    measured: Measurement | None = None
    """What the project has measured of this host, wire and model."""

    def __init__(self, index: int, request: Request, response: Response | None = None) -> None:
        self.index = index
        self.request = request
        self.response = response or Response(0)
        self.wire: str | None = None
        self.provider = ""
        """The provider behind the URL, such as `azure`; empty if it is not known."""
        self.dialect = ""
        """The wire, with a suffix where host or model make it differ, such as `gemini-2`."""
        self.prompt = Prompt("", [])
        self.steps: list[Step] = []
        self.conversation = index
        """The index of its conversation's first exchange, told by the calls that it answers, else by its text."""
        self.repeated_steps = 0
        """So many leading steps were sent before, unchanged and to the same model."""
        self.redact: Callable[[str], str] = str
        """Removes the run's secrets from text that is about to be shown."""
        self.read_reply: Callable[[Response], Reply] | None = None
        self._reply: Reply | None = None

    @property
    def reply(self) -> Reply:
        """The model's answer. It is read on first use, since most streams are never asked about."""
        if self._reply is None:
            if self.read_reply is None or not 200 <= self.response.status < 300:
                return Reply()
            self._reply = self.read_reply(self.response)
        return self._reply

    @reply.setter
    def reply(self, reply: Reply) -> None:
        self._reply = reply

    @property
    def tools(self) -> list[str]:
        """The names of the tools that the request offers."""
        switched = self.prompt.switched
        return [tool.name for tool in self.prompt.tools if switched.get(tool.name, True)]

    @property
    def new_steps(self) -> list[Step]:
        return self.steps[self.repeated_steps :]

    @property
    def tool_results(self) -> list[ToolResult]:
        return [result for step in self.steps for result in step.results if not result.loads_tools]

    @property
    def calls_answered(self) -> int:
        """How far the conversation has come, for pairing. Unlike `tool_results`, it counts searches for tools."""
        return sum(len(step.results) for step in self.steps)

    def __repr__(self) -> str:
        return f"<Exchange {self.index} {self.wire or 'other'} {self.request.host} {self.response.status}>"
