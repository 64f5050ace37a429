"""What a wire's client must provide. It keeps one conversation in the wire's own shape, and does no I/O."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from wiretest.conversation import jsontext, media
from wiretest.conversation.http import Request, Response
from wiretest.conversation.parts import Call, ToolUse
from wiretest.wires import streams
from wiretest.wires.base import Wire

Json = dict[str, Any]

NO_TEXT = "(no text)"
"""For a result that would be empty where the wire forbids that."""
THINKING_BUDGET = 1024
_VERSION = r"/v\d+(?:(?:alpha|beta)\d*)?"
_OUT_OF_TOKENS = re.compile(
    rb'"(?:(?:finish|stop|done)_?reason|status)"\s*:\s*"(?:length|max_tokens|incomplete)"', re.IGNORECASE
)


class Offer(NamedTuple):
    name: str
    description: str
    schema: Json

    def declared(self, schema_key: str = "parameters") -> Json:
        return {"name": self.name, "description": self.description, schema_key: self.schema}


class File(NamedTuple):
    media_type: str
    base64: str
    name: str

    @classmethod
    def of(cls, data: bytes) -> "File":
        media_type = media.sniff(data) or "application/octet-stream"
        return cls(media_type, base64.b64encode(data).decode(), f"file-{media.fingerprint(data)[:8]}")

    @property
    def kind(self) -> str:
        return media.kind_of(self.media_type)

    @property
    def format(self) -> str:
        return self.media_type.partition("/")[2]

    @property
    def filename(self) -> str:
        return f"{self.name}.{self.format}"

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Result(NamedTuple):
    call: ToolUse
    text: str = ""
    files: Sequence[File] = ()
    failed: bool = False


@dataclass
class Client(ABC):
    model: str
    tools: Sequence[Offer] = ()
    stream: bool = False
    thinks: bool = False
    """Ask the model to reason, and to show that."""
    max_tokens: int | None = None
    history: list[Any] = field(default_factory=list)

    wire: ClassVar[Wire]
    version: ClassVar[str] = "/v1"
    kinds: ClassVar[tuple[str, ...]] = ("image", "document")
    """The files that the wire can carry."""
    has_flag: ClassVar[bool] = True
    has_reasoning: ClassVar[bool] = True
    """Whether the wire itself has a place for reasoning, and not only some of its hosts."""
    needs_ids: ClassVar[bool] = True
    token_keys: ClassVar[tuple[str, ...]]
    """The counts in a reply that add up to the prompt's tokens."""
    stops_for_calls: ClassVar[bytes] = b""
    """A pattern for the stop reason that asks for results, if the wire has one."""

    @abstractmethod
    def say(self, text: str, files: Sequence[File] = ()) -> None:
        """Add a message from the user."""

    @abstractmethod
    def repeat(self, response: Response) -> None:
        """Add the model's turn whole, with its reasoning and signatures."""

    @abstractmethod
    def invent(self, call: Call, call_id: str) -> None:
        """Add a turn in which the model makes this call, although it never did."""

    @abstractmethod
    def _add_results(self, results: Sequence[Result]) -> None: ...

    @abstractmethod
    def _path(self) -> str: ...

    @abstractmethod
    def _body(self) -> Json:
        """A field that is `None` is left out."""

    def holds_files(self, *, failed: bool) -> bool:
        """Whether a result is the right place for its files."""
        return True

    def answer(self, results: Sequence[Result], *, in_result: bool | None = None) -> None:
        """Add a turn's results. Their files go in them or after the last; by default, where the wire wants them."""
        placed: list[Result] = []
        after: list[File] = []
        for result in results:
            stays = self.holds_files(failed=result.failed) if in_result is None else in_result
            placed.append(result if stays else result._replace(files=()))
            after += () if stays else result.files
        self._add_results(placed)
        if after:
            self._add_after_results(after)

    def _add_after_results(self, files: Sequence[File]) -> None:
        self.say("", files)

    def request(self, base_url: str, key: str = "") -> Request:
        body = {name: value for name, value in self._body().items() if value is not None}
        return Request("POST", self.url(base_url), self.headers(key), jsontext.dump(body))

    def url(self, base_url: str) -> str:
        """The base URL may end with a version, or with the endpoint itself."""
        base, path = base_url.rstrip("/"), self._path()
        return self._versioned(base.removesuffix(path)) + path

    def _versioned(self, base: str) -> str:
        return re.sub(rf"(?<!/){_VERSION}$", "", base) + self.version

    def headers(self, key: str) -> dict[str, str]:
        return {"content-type": "application/json", **(self._key_header(key) if key else {})}

    def _key_header(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def input_tokens(self, response: Response) -> int | None:
        """Of a plain reply. `None` if it counts none."""
        reply = jsontext.as_object(jsontext.parse(response.body))
        usage = jsontext.as_object(reply.get("usage") or reply.get("usageMetadata")) or reply
        usage = jsontext.as_object(usage.get("tokens")) or usage
        return sum(usage[key] for key in self.token_keys if type(usage.get(key)) is int) or None

    def ran_out_of_tokens(self, response: Response) -> bool:
        return bool(_OUT_OF_TOKENS.search(response.body))

    def quirks_in(self, response: Response) -> set[str]:
        """Those of `wiretest quirks` that a reply has, and that can cost a client its calls."""
        stops_wrongly = self.wire.read_reply(response).calls and not re.search(self.stops_for_calls, response.body)
        return {"finish-stop"} if stops_wrongly else set()

    def flaw(self, response: Response) -> str:
        """What in a 2xx reply would trip the wire's SDKs, although our own lenient reader gets past it."""
        is_plain = isinstance(jsontext.parse(response.body), dict)
        if not self.stream:
            return "" if is_plain else "it is no JSON object"
        if is_plain and self.wire.name != "ollama":  # There, a stream can be one line.
            return "a stream was asked for, and it is none"
        if not self.wire.is_whole(response):
            return "the stream ends before its last event"
        return "" if streams.is_aws_stream(response.body) else self._stream_flaw(streams.read_events(response.body))

    def _stream_flaw(self, events: list[streams.Event]) -> str:
        return ""


class OpenAIStyle(Client):
    """Hosts put OpenAI's paths below base URLs of any shape, such as `/v1beta/openai` or `/api/paas/v4`."""

    has_flag = False

    def _versioned(self, base: str) -> str:
        return base if re.search(rf"{_VERSION}(/|$)", urlsplit(base).path) else base + self.version


def text_blocks(text: str, kind: str = "text") -> list[Json]:
    """None for no text, since providers refuse an empty block."""
    return [{"type": kind, "text": text}] if text else []
