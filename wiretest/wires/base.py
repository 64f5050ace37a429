"""What a wire must provide.

A wire is a shape, recognised by path and body. Its methods are pure, and its readers accept any
input: a malformed field is read as empty or `Unknown`, and a rule reports it.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from wiretest.conversation import jsontext
from wiretest.conversation.differences import equal_items
from wiretest.conversation.exchange import Exchange, Prompt, Reply
from wiretest.conversation.http import Request, Response
from wiretest.conversation.parts import Message
from wiretest.wires import streams
from wiretest.wires.drafts import Draft

# Most replies hold none of these, and need not be parsed.
_SIGN_OF_ERROR = re.compile(rb'"(?:error"(?!\s*:\s*null)|(?:response\.)?failed"|ERROR"|TIMEOUT")')
_ERROR_NAME = re.compile(r"[\w.-]{1,60}")
LOOK_BACK = 32
"""How many requests can come between two of one conversation before its history is read anew."""


class Wire(ABC):
    name: str
    history_key = "messages"
    how_to_flag = "mark the result as failed"
    """The help line for a lost error flag."""
    is_model = True
    """False for a service that reports on a model's run. No script answers it; on loopback it is only watched."""
    id_keys: frozenset[str] = frozenset()
    """Keys whose values are ids that change with each recording. Snapshots number them."""
    opaque_keys: frozenset[str] = frozenset()
    """Keys that hold signatures or the model's own wording. Snapshots keep only their presence."""
    incidental_keys: frozenset[str] = frozenset()
    """Keys that come and go with no change in behaviour, such as cache marks. Snapshots omit them."""
    payload_keys: frozenset[str] = frozenset()
    """Keys that hold a tool's own JSON, in which the three sets above mean nothing."""
    last_event = b""
    """A pattern for the event that says that a streamed reply is whole."""
    unfinished: ClassVar[dict[str, Any]] = {}
    """What differs in a reply that was asked for in the background, until it is fetched."""
    arguments_as_text: Literal["always", "streamed", "never"] = "always"
    """In which replies a call's arguments are text, and so can be malformed or cut short."""

    @abstractmethod
    def recognises(self, request: Request) -> bool:
        """Whether the request asks a model to generate. Look at the path first: bodies can be large."""

    @abstractmethod
    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt: ...

    @abstractmethod
    def read_message(self, item: Any, path: str) -> Message:
        """Read one item of the history list, from nothing but the item."""

    @abstractmethod
    def read_reply(self, response: Response) -> Reply:
        """Read a 2xx response, plain or streamed. Recorders lose headers, so the bytes tell which."""

    @abstractmethod
    def write_reply(self, exchange: Exchange, draft: Draft) -> Response:
        """Answer the exchange's request in the form that it asked for."""

    @abstractmethod
    def write_error(self, exchange: Exchange, status: int, message: str) -> Response: ...

    def read_error(self, response: Response) -> str:
        """The kind of error that a 2xx response reports in its body, such as `overloaded_error`, or nothing."""
        if streams.is_aws_stream(response.body):
            return streams.read_aws_exception(response.body)
        events = streams.read_events(response.body) if _SIGN_OF_ERROR.search(response.body) else []
        return next((_name_error(error) for event in events if (error := self.error_in(event))), "")

    def error_in(self, event: streams.Event) -> Any:
        """The error that one event, or a plain body, reports: an object, a word, or nothing."""
        return event.get("error") or (event if event.get("type") == "error" else None)

    def read_status(self, response: Response) -> int:
        """The status that the provider gave, which is the response's own wherever the wire is HTTP."""
        return response.status

    def is_whole(self, response: Response) -> bool:
        """Whether the model finished, though the client may have left before the connection ended."""
        return bool(re.search(self.last_event, response.body))

    def answer_side_request(self, request: Request) -> Response | None:
        """A scripted answer for an endpoint that clients call on the side, such as token counting."""
        return None

    def forces_call(self, prompt: Prompt) -> bool:
        """Whether the model must call a tool, as for structured output. Such a call may never be answered."""
        choice = prompt.raw.get("tool_choice")
        kind = choice.get("mode") or choice.get("type") if isinstance(choice, dict) else choice
        return str(kind).lower() in ("required", "any", "tool", "function", "custom")

    def asks_for_reply(self, prompt: Prompt) -> bool:
        """False for a request that only gives the server something to hold. It takes no step of a script."""
        return True

    def in_steady_order(self, body: Any) -> Any:
        """The body with all that a client may send in any order put into one, for comparing."""
        return body

    def answer_schema(self, prompt: Prompt) -> Any:
        """The JSON Schema that the model's text must meet. Empty for any object, and `None` for free text."""
        return None

    def refuses_flag(self, model: str) -> bool:
        """Whether this model's host refuses the error flag that the wire has."""
        return False

    def retrieved_id(self, request: Request) -> str:
        """The id of the earlier reply that the request fetches, as in background mode. Empty if it fetches none."""
        return ""

    def read_for_host(self, exchange: Exchange, new: list[Message]) -> None:  # noqa: B027 - few wires need it
        """Read the blocks that only this exchange's host takes, which `read_message` left `Unknown`."""

    def read_as_sequel(self, exchange: Exchange, continued: Exchange) -> None:  # noqa: B027 - few wires need it
        """Hear which exchange a stateful request continues."""

    def mask_ids(self, text: str) -> str:
        """Blank the ids that a client invents, on a wire that has them within text and not under `id_keys`."""
        return text

    def read_history(self, items: list[Any], earlier: Sequence[Exchange]) -> list[Message]:
        """Read the history list, reusing what the conversation's last request already held."""
        messages: list[Message] = []
        for other in reversed(earlier[-LOOK_BACK:]):
            last = other.prompt.raw.get(self.history_key) if other.wire == self.name else None
            # A history that was sent as one object has other paths, and one that has not grown may be another run's.
            if isinstance(last, list) and 0 < len(last) < len(items):
                known = other.prompt.messages[: equal_items(last, items)]
                # Side requests and other agents come in between, and can share the opening.
                if len(known) == len(last) or any(message.role == "assistant" for message in known):
                    messages = known
                    break
                messages = known if other is earlier[-1] else messages
        for index in range(len(messages), len(items)):
            messages.append(self.read_message(items[index], f"{self.history_key}[{index}]"))
        return messages


def _name_error(error: Any) -> str:
    """Never its message, which varies and can quote a key."""
    names = [error.get(key) for key in ("code", "type", "status")] if isinstance(error, dict) else [error]
    return next((str(name) for name in names if name and _ERROR_NAME.fullmatch(str(name))), "error")


def json_response(value: Any, status: int = 200) -> Response:
    return Response(status, {"content-type": "application/json"}, jsontext.dump(value))
