"""What a tool can return, what can become of it, and which of that is a loss. The values are the words in reports."""

from enum import StrEnum
from typing import Self


class _Word(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self:
        """Accept any other word, which a snapshot can hold after an edit or from a later release."""
        word = str.__new__(cls, value)
        word._name_ = word._value_ = str(value)
        return word


class Item(_Word):
    RESULT = "result"
    NAME = "name"
    ARGUMENTS = "arguments"
    TEXT = "text"
    ERROR_FLAG = "error flag"
    IMAGE = "image"
    DOCUMENT = "document"
    AUDIO = "audio"
    VIDEO = "video"
    # For a model without vision: the image that it must not get, and the note in its place.
    UNSEEN_IMAGE = "unseen image"
    NOTE = "note"
    CUT_CALL = "cut call"
    CACHE_PREFIX = "cache prefix"
    # What a gateway passes from the provider to its client.
    REPLY = "reply"
    REPLY_CALL = "reply call"
    REPLY_NAME = "reply name"
    REPLY_ARGUMENTS = "reply arguments"
    REPLY_ID = "reply id"
    REPLY_TEXT = "reply text"
    REPLY_REASONING = "reply reasoning"
    SIGNATURE = "signature"


class Outcome(_Word):
    KEPT = "kept"
    INTACT = "intact"
    MOVED = "moved"
    SENT = "sent"
    SET = "set"
    NOTED = "replaced by a note"
    NONE = "none"
    NOT_SET = "not set"
    NO_FLAG = "no flag on this wire"
    LOST = "lost"
    PARTLY_LOST = "partly lost"
    NOT_SENT = "not sent"
    AS_TEXT = "as text"
    CHANGED = "changed"
    ALTERED = "altered"
    WRONGLY_SET = "wrongly set"
    OUT_OF_ORDER = "out of order"
    MISSING = "missing"
    RAN = "ran"
    NOT_RUN = "not run"
    ADDED = "added"
    BROKEN = "broken"
    # Faults of the test: it expects other arguments than the model gave, or gives nothing to check.
    DIFFER = "differ"
    UNCHECKED = "unchecked"

    @property
    def is_loss(self) -> bool:
        """Whether it is a loss whatever the tool returned, as a snapshot must decide."""
        gone = (Outcome.LOST, Outcome.PARTLY_LOST, Outcome.NOT_SENT)
        return self in (*gone, Outcome.AS_TEXT, Outcome.CHANGED, Outcome.ALTERED)

    @property
    def rank(self) -> int:
        """-1 for a loss, 1 for what arrived, and 0 where the tool may have returned no text, or succeeded."""
        return -1 if self.is_loss else 0 if self in (Outcome.NONE, Outcome.NOT_SET, Outcome.NO_FLAG) else 1


MEDIA = (Item.IMAGE, Item.DOCUMENT, Item.AUDIO, Item.VIDEO)

SCENARIO_LOSSES = {
    Item.RESULT: (Outcome.LOST,),
    Item.NAME: (Outcome.CHANGED,),
    Item.ARGUMENTS: (Outcome.CHANGED,),
    Item.TEXT: (Outcome.LOST,),
    Item.ERROR_FLAG: (Outcome.LOST, Outcome.WRONGLY_SET),
    Item.IMAGE: (Outcome.LOST, Outcome.AS_TEXT, Outcome.ALTERED, Outcome.OUT_OF_ORDER),
    Item.DOCUMENT: (Outcome.LOST, Outcome.AS_TEXT, Outcome.ALTERED),
    Item.CUT_CALL: (Outcome.RAN,),
    Item.CACHE_PREFIX: (Outcome.CHANGED,),
    Item.NOTE: (Outcome.MISSING,),
    Item.UNSEEN_IMAGE: (Outcome.SENT, Outcome.AS_TEXT),
    Item.REPLY: (Outcome.BROKEN,),
    Item.REPLY_CALL: (Outcome.LOST, Outcome.ADDED),
    Item.REPLY_TEXT: (Outcome.LOST, Outcome.CHANGED),
    **dict.fromkeys((Item.REPLY_NAME, Item.REPLY_ARGUMENTS), (Outcome.CHANGED,)),
    **dict.fromkeys((Item.REPLY_ID, Item.REPLY_REASONING, Item.SIGNATURE), (Outcome.LOST,)),
}
"""The losses that a scenario can show. They are more than a snapshot's, since it knows what the tool returned."""
