"""What a contender is asked to do. Workers import this, so it imports no recorder."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Chat(NamedTuple):
    """A call of the openai SDK."""

    arguments: dict[str, Any]

    def send(self, clients):
        reply = clients.openai.chat.completions.create(**self.arguments)
        if self.arguments.get("stream"):
            return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
        return reply.id


class Post(NamedTuple):
    """The bytes that some SDK sent, without the time that it took over them."""

    path: str
    body: bytes

    def send(self, clients):
        headers = {"content-type": "application/json", "authorization": f"Bearer {clients.openai.api_key}"}
        return clients.http.post(clients.url + self.path, content=self.body, headers=headers).content


class Answer(NamedTuple):
    content_type: str
    chunks: list[bytes]


@dataclass
class Load:
    calls: list[Chat | Post] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    expected: list[str | bytes] = field(default_factory=list)
    """What each call must give back."""
    replayed: list[Chat | Post] | None = None
    """The calls of a later run, if they differ from those that were recorded."""
    options: dict[str, Any] = field(default_factory=dict)
    """For wiretest's session."""
    builds_client: bool = False
    """Whether each run builds an SDK client of its own, as most tests do."""
    media: list[bytes] = field(default_factory=list)

    def add(self, call, answer, expected):
        self.calls.append(call)
        self.answers.append(answer)
        self.expected.append(expected)
