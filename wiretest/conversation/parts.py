"""What messages are made of, in terms that hold on every wire.

Each part knows its JSON `path` in the body and keeps its native form as `raw`. Parts compare by
identity: a request that repeats history reuses the parts that were read before.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal

from wiretest.conversation import media


@dataclass(frozen=True)
class Call:
    """A tool call by name and arguments: a step of a script, or what code reports that it called."""

    name: str
    arguments: Mapping[str, Any] | str | None = None
    """Text only for a tool that takes free-form input."""


@dataclass(eq=False, slots=True)
class Text:
    path: str
    text: str


@dataclass(eq=False, slots=True)
class Data:
    """A JSON value that the model reads as text, such as Gemini's `response`."""

    path: str
    value: Any

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)


@dataclass(eq=False, repr=False)
class Media:
    """A block in this wire's own shape for an image, document, audio or video."""

    path: str
    kind: str
    """`image`, `document`, `audio` or `video`."""
    media_type: str = ""
    """As declared; empty if the block declares none."""
    encoded: str | None = None
    """The base64 as sent, less one `data:` prefix where the wire takes data URLs."""
    reference: str | None = None
    """A URL or file id, when the bytes are elsewhere."""
    name: str = ""
    raw: Any = None

    @cached_property
    def data(self) -> bytes | None:
        """The decoded bytes. `None` for a reference, or for base64 that does not decode."""
        return None if self.encoded is None else media.decode_base64(self.encoded)

    def __repr__(self) -> str:
        return f"<Media {self.kind} at {self.path}>"


@dataclass(eq=False, slots=True)
class Reasoning:
    """Thinking that the provider may want back."""

    path: str
    text: str = ""
    signature: str = ""
    """A signature or encrypted content."""
    id: str = ""
    raw: Any = None


@dataclass(eq=False, slots=True)
class Unknown:
    """Any other block: a provider-run tool, a new feature, or another wire's shape."""

    path: str
    raw: Any


@dataclass(eq=False, slots=True)
class ToolUse:
    """A call that the client must answer, as the model made it or as a request repeats it."""

    path: str
    id: str
    """Empty where the wire gave none."""
    name: str
    arguments: Any
    """Decoded once where the wire sends JSON text; the text itself if it does not decode."""
    kind: str = "function"
    """Otherwise `custom` (free-form input), or the wire's word for a built-in client tool."""
    signature: str = ""
    raw: Any = field(default=None, repr=False)
    origin: "ToolUse | None" = field(default=None, repr=False)
    """For a repeated call, the model's own in an earlier response, if that was seen."""


@dataclass(eq=False, slots=True, repr=False)
class ToolResult:
    """What the client sent back for a call."""

    path: str
    id: str
    """The id of the call; empty where there is none."""
    name: str = ""
    """Empty where the result carries none."""
    content: "list[Part]" = field(default_factory=list)
    is_error: bool = False
    can_flag: bool = False
    """Whether the wire has an error flag for this kind of result."""
    raw: Any = None
    loads_tools: bool = False
    """It answers a search for tools with their definitions, and is no tool's output."""
    outcome_failed: bool | None = None
    """Whether a built-in tool's own outcome, such as a shell's exit code, is a failure. `None` if it has none."""

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if isinstance(part, Text | Data))

    @property
    def media(self) -> list[Media]:
        return [part for part in self.content if isinstance(part, Media)]

    @property
    def images(self) -> list[bytes]:
        """The decoded bytes of each image that is inline in the result."""
        return [part.data for part in self.media if part.kind == "image" and part.data is not None]

    def __repr__(self) -> str:
        return f"<ToolResult at {self.path}: {len(self.media)} media, is_error={self.is_error}>"


Part = Text | Data | Media | Reasoning | ToolUse | ToolResult | Unknown
Role = Literal["system", "user", "assistant", "tool"]


@dataclass(eq=False, slots=True)
class Message:
    """One item of the history list. Whatever the model produced has the role `assistant`."""

    path: str
    role: Role
    parts: list[Part]
    raw: Any = field(default=None, repr=False)
    made_in: int | None = field(default=None, repr=False)
    """For the model's turn, the index of its exchange, on a wire that has no ids and works that out itself."""
    is_unusual: bool = field(default=False, init=False, repr=False)
    """It has an `Unknown` part or loads tools, and so may bear on the rest of its request."""

    def __post_init__(self) -> None:
        for part in self.parts:
            if type(part) is Unknown or (type(part) is ToolResult and part.loads_tools):
                self.is_unusual = True


def unusual(messages: Iterable[Message]) -> Iterator[Message]:
    """Passes over the others at no cost in Python, since each request of a long conversation asks."""
    return filter(attrgetter("is_unusual"), messages)


@dataclass(slots=True)
class Tool:
    """A tool that a request offers."""

    path: str
    name: str
    schema: Any = None
    kind: str = "function"
