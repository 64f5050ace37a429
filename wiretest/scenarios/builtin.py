"""The built-in scenarios: what the user says, what the model calls, and what the tools return.

No two calls return the same text or the same file, so that a swap between calls shows.
"""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, cast

from wiretest.conversation import media
from wiretest.conversation.parts import Call
from wiretest.errors import WiretestError
from wiretest.scenarios import sample_media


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

    def __call__(self, page: str) -> Any: ...


class Answer(NamedTuple):
    tool: str
    page: str
    output: Output

    @property
    def call(self) -> Call:
        return Call(self.tool, {"page": self.page})


@dataclass(frozen=True)
class Turn:
    """A message from the user. The agent then runs until the model answers in text."""

    prompt: str
    vision: bool = True
    """If false, tell the framework that the model takes no images."""


@dataclass(frozen=True, repr=False)
class Scenario:
    name: str
    rounds: Sequence[Sequence[Answer]]
    """The calls of the first turn. Those of one round are parallel."""
    vision: bool = True
    """Of the first turn."""
    follow_ups: Sequence[str] = ()
    stream: bool = False

    @property
    def prompt(self) -> str:
        """The user's first message. It asks for the scripted calls, so that a real model makes them too."""
        rounds = [" and ".join(f'{tool} for the page "{page}"' for tool, page, _ in calls) for calls in self.rounds]
        return f"Call {', wait for the result, then call '.join(rounds)}. Do not retry. Say what came back."

    @property
    def turns(self) -> list[Turn]:
        return [Turn(self.prompt, self.vision), *map(Turn, self.follow_ups)]

    @property
    def answers(self) -> list[Answer]:
        return [answer for calls in self.rounds for answer in calls]

    @property
    def steps(self) -> list[list[Call] | str]:
        replies = [f"Reply {number} of the scenario." for number, _ in enumerate(self.turns, 1)]
        return [*([answer.call for answer in calls] for calls in self.rounds), *replies]

    @property
    def tools(self) -> list[ScenarioTool]:
        return self.functions(lambda output: output)

    def functions(self, convert: Callable[[Output], Any]) -> list[ScenarioTool]:
        """The tools, each returning or raising whatever `convert` makes of its `Output`."""
        return [self._function(name, convert) for name in dict.fromkeys(answer.tool for answer in self.answers)]

    def call(self, name: str, arguments: Mapping[str, Any] | str) -> Output:
        """Run a tool for a loop that dispatches calls itself. The arguments may be JSON text."""
        call = Call(name, json.loads(arguments) if isinstance(arguments, str) else dict(arguments))
        for answer in self.answers:
            if answer.call == call:
                return answer.output
        raise WiretestError(f"the scenario {self.name} has no {call}; pass the model's name and arguments unchanged")

    def _function(self, name: str, convert: Callable[[Output], Any]) -> ScenarioTool:
        def function(page: str):  # type: ignore[no-untyped-def]  # Frameworks would make a schema of a return type.
            return convert(self.call(name, {"page": page}))

        function.__name__ = function.__qualname__ = name
        function.__doc__ = _DESCRIPTIONS[name]
        schema = {"type": "object", "properties": {"page": {"type": "string"}}, "required": ["page"]}
        vars(function).update(name=name, description=function.__doc__, schema=schema)
        return cast(ScenarioTool, function)

    def __repr__(self) -> str:
        return f"<Scenario {self.name}, {'streamed' if self.stream else 'plain'}>"


_DESCRIPTIONS = {
    "screenshot": "Take a screenshot of a page of the shop.",
    "read_page": "Read the text of a page of the shop.",
    "print_page": "Print a page of the shop as a PDF.",
}
_SCRIPTS = 'Größe 日本語 한국어 العربية עברית हिन्दी 🧾👩‍👩‍👧 e\u0301 "quoted" back\\slash\ttab <b>&amp;</b>'


def _read(page: str, text: str, *, failed: bool = False) -> Answer:
    return Answer("read_page", page, Output(text, failed=failed))


def _shot(page: str, text: str, formats: Sequence[str] = ("png",), *, failed: bool = False) -> Answer:
    files = [getattr(sample_media, kind)(f"{page} {number}") for number, kind in enumerate(formats)]
    return Answer("screenshot", page, Output(text, tuple(map(Attachment, files)), failed=failed))


_INVOICE = Output("The invoice has one sheet.", documents=(Attachment(sample_media.pdf("Invoice 4471")),))

SCENARIOS = (
    Scenario("text", [[_read("home", "The shop opens at nine.")]]),
    Scenario("text-and-image", [[_shot("cart", "The cart holds two lamps.")]]),
    Scenario("image-only", [[_shot("logo", "")]]),
    Scenario("several-images", [[_shot("gallery", "The gallery fills three screens.", ("png", "jpeg", "png"))]]),
    Scenario("pdf", [[Answer("print_page", "invoice", _INVOICE)]]),
    Scenario("failure", [[_read("orders", "The orders took over 30 s to load.", failed=True)]]),
    Scenario("failure-with-image", [[_shot("checkout", "The pay button never appeared.", failed=True)]]),
    Scenario("parallel-images", [[_shot("chairs", "Four chairs are listed."), _shot("desks", "One desk is left.")]]),
    Scenario(
        "parallel-failures",
        [
            [
                _read("account", "The account needs a login.", failed=True),
                _shot("admin", "The browser closed early.", (), failed=True),
            ]
        ],
    ),
    Scenario(
        "two-rounds",
        [[_shot("search", "The search has ten hits.")], [_shot("product", "The lamp costs 40 euros.")]],
        follow_ups=["Which of the two pages was brighter?"],
    ),
    Scenario("empty-output", [[_read("blank", "")]]),
    Scenario("long-unicode", [[_read("terms", "\n".join(f"§{number} {_SCRIPTS}" for number in range(1, 201)))]]),
    Scenario("text-only-model", [[_shot("map", "The store is by the river.")]], vision=False),
    Scenario(
        "switch-to-vision",
        [[_shot("banner", "The sale ends on Friday.")]],
        vision=False,
        follow_ups=["You can see now. Which colours does the page have?"],
    ),
)
