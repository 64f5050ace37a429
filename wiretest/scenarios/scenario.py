"""A scenario as an adapter sees it: what the user says, what the model calls, and what the tools return."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, cast

from wiretest.conversation import media
from wiretest.conversation.jsontext import as_object
from wiretest.conversation.parts import Call
from wiretest.errors import WiretestError
from wiretest.session.script.steps import Cut, ProviderError, ScriptStep
from wiretest.wires.drafts import CutBy

_DESCRIPTIONS = {
    "screenshot": "Take a screenshot of a page of the shop.",
    "read_page": "Read the text of a page of the shop.",
    "print_page": "Print a page of the shop as a PDF.",
    "list_pages": "List the pages of the shop.",
    "save_page": "Replace the text of a page of the shop.",
}


class Attachment(bytes):
    """The bytes of an image or a document, with the forms that frameworks ask for."""

    @property
    def data(self) -> bytes:
        return bytes(self)

    @property
    def media_type(self) -> str:
        return media.sniff(self) or "application/octet-stream"

    @property
    def name(self) -> str:
        return f"{media.fingerprint(self)[:8]}.{self.media_type.partition('/')[2]}"

    @property
    def base64(self) -> str:
        return base64.b64encode(self).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"

    def __repr__(self) -> str:
        return media.label(self)


@dataclass(frozen=True)
class Output:
    """What a tool returned, in no framework's terms."""

    text: str = ""
    images: tuple[Attachment, ...] = ()
    documents: tuple[Attachment, ...] = ()
    failed: bool = False

    @property
    def files(self) -> tuple[Attachment, ...]:
        return self.images + self.documents


class ScenarioTool(Protocol):
    """A plain function with a signature and a docstring, which also has these attributes."""

    name: str
    description: str
    schema: dict[str, Any]

    def __call__(self, *args: str, **kwargs: str) -> Any: ...


class Answer(NamedTuple):
    tool: str
    arguments: dict[str, str]
    output: Output

    @property
    def call(self) -> Call:
        return Call(self.tool, self.arguments)

    @property
    def wish(self) -> str:
        return " for the ".join([self.tool, *(f'{name} "{value}"' for name, value in self.arguments.items())])


@dataclass(frozen=True)
class Turn:
    """A message from the user. The agent then runs until the model answers in text."""

    prompt: str
    vision: bool = True
    """If false, tell the framework that the model takes no images."""
    reload: bool = False
    """If true, first save the history as the framework would store it, and go on from a loaded copy."""
    other_provider: bool = False
    """If true, send this turn to another provider's model."""


@dataclass(frozen=True, repr=False)
class Scenario:
    name: str
    rounds: Sequence[Sequence[Answer]]
    """The calls of the first turn. Those of one round are parallel."""
    vision: bool = True
    """Of the first turn."""
    follow_ups: Sequence[str] = ()
    stream: bool = False
    """Among the built-in scenarios, true for one that has no plain form."""
    quirks: Sequence[str] = ()
    cut: CutBy | None = None
    """How the reply with the one call is cut."""
    upset: Literal["reload", "other_provider", "429"] | None = None
    """What befalls the history after the results are in."""
    on_call: Callable[..., object] | None = None
    """Hears the arguments of each run of a tool."""

    @property
    def id(self) -> str:
        return f"{self.name}-{'streamed' if self.stream else 'plain'}"

    @property
    def prompt(self) -> str:
        """The user's first message. It asks for the scripted calls, so that a real model makes them too."""
        rounds = [" and ".join(answer.wish for answer in calls) for calls in self.rounds]
        return f"Call {', wait for the result, then call '.join(rounds)}. Do not retry. Say what came back."

    @property
    def turns(self) -> list[Turn]:
        later = (Turn(text, True, self.upset == "reload", self.upset == "other_provider") for text in self.follow_ups)
        return [Turn(self.prompt, self.vision), *later]

    @property
    def answers(self) -> list[Answer]:
        return [answer for calls in self.rounds for answer in calls]

    @property
    def steps(self) -> list[ScriptStep]:
        rounds = [[answer.call for answer in calls] for calls in self.rounds]
        if self.cut:
            # A client may go on in any way, or not at all.
            return [Cut(calls, self.cut) for calls in rounds]
        replies = [f"Reply {number} of the scenario." for number, _ in enumerate(self.turns, 1)]
        return [*rounds, *([ProviderError(429)] if self.upset == "429" else []), *replies]

    @property
    def tools(self) -> list[ScenarioTool]:
        return self.functions(lambda output: output)

    def functions(self, convert: Callable[[Output], Any]) -> list[ScenarioTool]:
        """The tools, each returning or raising whatever `convert` makes of its `Output`."""
        return [self._function(name, convert) for name in dict.fromkeys(answer.tool for answer in self.answers)]

    def call(self, name: str, arguments: Mapping[str, Any] | str) -> Output:
        """Run a tool for a loop that dispatches calls itself. The arguments may be JSON text."""
        call = Call(name, json.loads(arguments or "{}") if isinstance(arguments, str) else dict(arguments))
        if self.on_call:
            self.on_call(**as_object(call.arguments))
        for answer in self.answers:
            if answer.call == call or self.cut:
                return answer.output
        raise WiretestError(f"the scenario {self.name} has no {call}; pass the model's name and arguments unchanged")

    def _function(self, name: str, convert: Callable[[Output], Any]) -> ScenarioTool:
        # These have no return type, of which frameworks would make a schema.
        def with_page(page: str):  # type: ignore[no-untyped-def]
            return convert(self.call(name, {"page": page}))

        def list_pages():  # type: ignore[no-untyped-def]
            return convert(self.call(name, {}))

        # With these defaults, whatever is left of a cut call passes validation.
        def save_page(page: str = "home", text: str = ""):  # type: ignore[no-untyped-def]
            return convert(self.call(name, {"page": page, "text": text}))

        function: Any = {"list_pages": list_pages, "save_page": save_page}.get(name, with_page)
        function.__name__ = function.__qualname__ = name
        function.__doc__ = _DESCRIPTIONS[name]
        properties = {key: {"type": "string"} for key in function.__annotations__}
        schema = {"type": "object", "properties": properties, "required": ["page"] if function is with_page else []}
        vars(function).update(name=name, description=function.__doc__, schema=schema)
        return cast(ScenarioTool, function)

    def __repr__(self) -> str:
        return f"<Scenario {self.name}, {'streamed' if self.stream else 'plain'}>"
