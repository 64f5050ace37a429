"""Format 1, as docs/cassette-format.md describes it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.conversation.http import Ending


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MediaFile(_Model):
    """A file in the media folder, and how the body spells it."""

    # Nothing but a hash and an extension, so that a cassette cannot name any other file.
    media: Annotated[str, Field(pattern=r"^[0-9a-f]{64}\.[a-z0-9]{1,8}$")]
    encoding: Literal["base64", "base64url", "raw"] = "base64"
    padded: bool = True
    wrap: tuple[Annotated[int, Field(ge=16)], Annotated[str, Field(max_length=32)]] | None = None
    """The length of a line, and what ends it."""
    escapes: tuple[tuple[Literal["/", "+", "="], Annotated[str, Field(pattern=r"^\\{1,15}(/|u00..)$")]], ...] = Field(
        default=(), max_length=3
    )


class Repeat(_Model):
    """Lines of an earlier request, counted from 1 after its own repeats are written out."""

    repeat_request: PositiveInt
    lines: tuple[PositiveInt, PositiveInt]


class AwsEvent(_Model):
    """One frame of an AWS event stream. Its lengths and checksums follow from these."""

    aws_event: Annotated[str, Field(max_length=200)]
    data: tuple[str | MediaFile, ...]


Line = str | MediaFile | AwsEvent


class StoredRequest(_Model):
    method: str
    url: str
    headers: dict[str, str] = Field(default_factory=dict)
    body: list[Annotated[Line | Repeat, Field(union_mode="left_to_right")]] = Field(default_factory=list)


class StoredResponse(_Model):
    status: NonNegativeInt
    ending: Ending = "complete"
    headers: dict[str, str] = Field(default_factory=dict)
    body: list[Annotated[Line, Field(union_mode="left_to_right")]] = Field(default_factory=list)


class StoredExchange(_Model):
    wire: str | None = None
    model: str = ""
    stream: bool = False
    tool_results: NonNegativeInt = 0
    recorded_at: str
    seen_by_provider: bool = True
    request: StoredRequest
    response: StoredResponse


class Document(_Model):
    wiretest: Literal[1]
    media_folder: str = DEFAULT_FOLDER
    exchanges: list[StoredExchange]
    values: dict[str, str] = Field(default_factory=dict)
    digests: list[str] = Field(default_factory=list)
    seal: str = ""
