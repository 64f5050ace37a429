"""What became of one thing that a tool returned: its name, arguments, text, media or failure."""

import base64
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wiretest.checks.moved_media import Siblings, moved_for
from wiretest.checks.turn import is_narrated, moved_media, parts_beside, share_of, steps_of_turn
from wiretest.conversation import jsontext, media
from wiretest.conversation.cuts import Cut, find_cut
from wiretest.conversation.diagnostic import diagnostic, excerpt, subject, with_article
from wiretest.conversation.differences import differences
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.parts import Data, Media, Part, Text, ToolResult
from wiretest.conversation.tool_calls import Delivery, ToolCall
from wiretest.conversation.words import words_of
from wiretest.rules.media_support import UNSEEN, fate_of, measured_fate
from wiretest.rules.written_media import files_as_text, files_in
from wiretest.wires import WIRES
from wiretest.wires.blocks import is_text_document
from wiretest.wires.labels import labels_in

_TELLING_BYTES = 42
"""So much of a file's start tells its base64 from other text, and fits the first line if that is wrapped."""
_WORD = re.compile(r"[^\W_]")
_FILLER = re.compile(r"(?i)[(\[<]?(?:none|null|undefined|empty|no (?:output|content|result))\.?[)\]>]?")
"""What adapters send for a result that has no text."""

File = bytes | str
"""The bytes of a media file, or the URL by which it is sent."""


@dataclass(frozen=True, slots=True)
class Verdict:
    wire: str
    """With its dialect."""
    tool: str
    item: Item
    outcome: Outcome
    failure: str = ""
    """The whole message, or empty if the item survived."""


class Examination:
    """Gives verdicts on one request's copy of one result."""

    def __init__(
        self, call: ToolCall, delivery: Delivery, exchanges: Sequence[Exchange] = (), *, explain: bool = True
    ) -> None:
        """Pass `explain=False` to skip the failures' messages, which are slow to write if they quote an image."""
        self._explain = explain
        self._call = call
        self._delivery = delivery
        self._exchanges = exchanges
        self._exchange, self._result = delivery.exchange, delivery.result

    @cached_property
    def _beside(self) -> list[Part]:
        return [*parts_beside(self._delivery)]

    @cached_property
    def _texts_around(self) -> list[Text | Data]:
        return _texts([*self._result.content, *self._beside])

    def sent_media(self) -> list[Media]:
        """The result's own blocks, then those beside it that most likely came from it."""
        return self._result.media + moved_media(self._delivery)

    def name(self) -> Verdict:
        made, repeated = self._call.name, self._delivery.call
        advice = "send back the name that the model used"
        if repeated.name != made:
            loss = f"the call was renamed to {excerpt(self._exchange, repeated.name)}"
            return self.fail(Item.NAME, Outcome.CHANGED, loss, advice, repeated.path, repeated.raw)
        if self._result.name not in ("", made):
            loss = f"the result was sent under the name {excerpt(self._exchange, self._result.name)}"
            return self.fail(Item.NAME, Outcome.CHANGED, loss, advice)
        return self._pass(Item.NAME, Outcome.KEPT)

    def arguments(self, wanted: Any) -> Verdict:
        repeated, shown = self._delivery.call, excerpt(self._exchange, wanted)
        if any(differences(self._call.arguments, wanted)):
            loss, advice = f"the model's arguments are not {shown}", "state the arguments that the model gave"
            return self.fail(Item.ARGUMENTS, Outcome.DIFFER, loss, advice, repeated.path, self._call.arguments)
        if any(differences(repeated.arguments, wanted)):
            loss, advice = f"the arguments {shown} were changed", "repeat the call as the model made it"
            return self.fail(Item.ARGUMENTS, Outcome.CHANGED, loss, advice, repeated.path, repeated.arguments)
        return self._pass(Item.ARGUMENTS, Outcome.KEPT)

    def text(self, wanted: str) -> Verdict:
        if any(_spells(text, wanted) for text in [self._result.text, *self._labels(self._result.raw)]):
            return self._pass(Item.TEXT, Outcome.MOVED if is_narrated(self._delivery) else Outcome.INTACT)
        beside = [part.text for part in _texts(self._beside)]
        beside += self._labels(*(message.raw for step in steps_of_turn(self._delivery) for message in step.answer))
        if any(_spells(text, wanted) for text in beside):
            return self._pass(Item.TEXT, Outcome.MOVED)
        advice = "send all of the tool's text in its result"
        if self._explain and (cut := _cut_in(self._result, wanted)):
            was, now = cut.spots(self._exchange)
            return self.fail(Item.TEXT, Outcome.LOST, f"the text was {cut}", advice, self._result.path, now, was)
        return self.fail(Item.TEXT, Outcome.LOST, f"the text {excerpt(self._exchange, wanted)} was lost", advice)

    def _labels(self, *holders: Any) -> list[str]:
        return [label for holder in holders for label in labels_in(self._exchange.wire or "", holder)]

    def error(self, failed: bool, marker: str = "") -> Verdict:
        result, item, wire = self._result, Item.ERROR_FLAG, WIRES[self._exchange.wire or ""]
        is_set, has_outcome = result.is_error or result.outcome_failed, result.outcome_failed is not None
        can_flag = is_set or has_outcome or (result.can_flag and not wire.refuses_flag(self._exchange.prompt.model))
        if can_flag and failed and not is_set:
            advice = "send the command's exit code, or its time-out, in `outcome`" if has_outcome else wire.how_to_flag
            return self.fail(item, Outcome.LOST, "the error flag was lost, so the failure reads as a success", advice)
        if is_set and not failed:
            loss, advice = "the error flag is set on a success", "flag only failed results"
            return self.fail(item, Outcome.WRONGLY_SET, loss, advice)
        if can_flag:
            return self._pass(item, Outcome.SET if failed else Outcome.NOT_SET)
        if failed and not result.text.strip():
            loss = f"the error was lost: there is {Outcome.NO_FLAG}, and the result has no text"
            return self.fail(item, Outcome.LOST, loss, "say in the result's text that the tool failed")
        if marker and _spells(result.text, marker) != failed:
            loss = f"the error marker {marker!r} {'was lost' if failed else 'is on a success'}, with {Outcome.NO_FLAG}"
            advice = "put `wiretest_error_marker` in the text of failed results, and of no others"
            return self.fail(item, Outcome.LOST if failed else Outcome.WRONGLY_SET, loss, advice)
        return self._pass(item, Outcome.NO_FLAG if failed else Outcome.NOT_SET)

    def files(self, wanted: Sequence[File], allow_altered: bool, siblings: Siblings) -> list[Verdict]:
        """A verdict on each wanted file. A block stands for one file at most, and files of a kind keep their order."""
        found: dict[int, Media] = {}
        self._match(wanted, self._result.media, self._holds, found)
        if len(found) < len(wanted):
            named, placed = moved_for(self._delivery, len(wanted) - len(found), siblings)
            self._match(wanted, named + placed, self._holds, found)
            if allow_altered:
                self._match(wanted, self._result.media + named + placed, _shows, found)
        siblings.taken.update(found.values())
        free = [block for block in self.sent_media() if block not in found.values()] if len(found) < len(wanted) else []
        order = [*self._result.media, *self._beside] if len(found) > 1 else []
        verdicts = []
        latest: dict[str, int] = {}
        for number, file in enumerate(wanted):
            if not (block := found.get(number)):
                verdicts.append(self._missing_file(file, free, allow_altered, siblings.taken))
                continue
            verdict, kind = self.sent_block(block), Item(block.kind)
            if not verdict.failure and order and order.index(block) < latest.get(kind, 0):
                loss = f"the {kind} {self._name_of(file)} was sent ahead of one that the tool returned before it"
                advice = "send a result's files in the order in which the tool returned them"
                verdict = self.fail(kind, Outcome.OUT_OF_ORDER, loss, advice, block.path, block.raw)
            elif not verdict.failure and allow_altered and not self._holds(block, file):
                verdict = self._pass(kind, Outcome.ALTERED)
            latest[kind] = order.index(block) if order else 0
            verdicts.append(verdict)
        return verdicts

    @staticmethod
    def _match(
        wanted: Sequence[File], blocks: list[Media], fits: Callable[[Media, File], bool], found: dict[int, Media]
    ) -> None:
        """Give each file that has no block yet the first free one that fits."""
        for number, file in enumerate(wanted):
            if number not in found:
                # Of two equal blocks, the one that keeps the order.
                start = blocks.index(found[number - 1]) if found.get(number - 1) in blocks else 0
                free = (block for block in blocks[start:] + blocks[:start] if block not in found.values())
                if block := next((block for block in free if fits(block, file)), None):
                    found[number] = block

    def has_other_text(self, wanted: Sequence[str]) -> bool:
        """Whether the result says more than a part of what is wanted."""
        said = " ".join(words for part in self._result.content for words in words_of(part))
        said = said or " ".join(self._labels(self._result.raw))
        for text in wanted:
            said = said.replace(text, "")
        return bool(_WORD.search(said)) and not _FILLER.fullmatch(said.strip()) and not files_in(said)

    def has_other_file(self, wanted: Sequence[File]) -> bool:
        """Whether the result has a sound file that is none of those wanted, nor the start of one."""
        return any(
            (block.reference or media.sniff(block.data or b""))
            and not any(self._holds(block, file) or _begins(file, block.data) for file in wanted)
            for block in self.sent_media()
        )

    def sent_block(self, block: Media) -> Verdict:
        """The verdict on a block that holds the right bytes, which depends on where it sits."""
        kind = Item(block.kind)
        if kind == Item.IMAGE and (actual := self._other_than_image(block)):
            loss = f"the {actual} was lost: it sits in an image block"
            advice = f"send {with_article(actual)} block"
            return self.fail(Item(actual), Outcome.LOST, loss, advice, block.path, block.raw)
        is_moved = block not in self._result.content or is_narrated(self._delivery)
        fate, source = fate_of(self._exchange, block, is_moved=is_moved, is_error=self._result.is_error)
        if fate not in UNSEEN:
            return self._pass(kind, Outcome.MOVED if is_moved else Outcome.INTACT)
        place = "after the results" if is_moved else "inside a tool result"
        loss = f"the {kind} was lost: {place} it is {fate} by this host or model{source and f', as {source}'}"
        advice = f"send the {kind} in a user message after the turn's last result"
        if measured_fate(self._exchange, block, "after-results") in UNSEEN:
            advice = f"use a model that takes {with_article(kind)}, or send a description in its place"
        return self.fail(kind, Outcome.LOST, loss, advice, block.path, block.raw)

    def text_documents(self) -> Iterator[tuple[Text, Outcome]]:
        """The files that went as text in a document block, each with its outcome."""
        beside = share_of(self._delivery, _documents(self._beside))
        yield from ((part, Outcome.INTACT) for part in _documents(self._result.content))
        yield from ((part, Outcome.MOVED) for part in beside)

    def _other_than_image(self, block: Media) -> str:
        """The kind of the file in an image block, if that is known to be another."""
        actual = media.sniff(block.data or b"") or block.media_type or "image/"
        if actual.startswith("image/") or "/" not in actual:
            return ""
        kind = media.kind_of(actual)
        # Gemini's compatible endpoint and gateways take any file in `image_url`, if its type is declared.
        is_lenient = self._exchange.wire == "openai-chat" and self._exchange.provider not in ("openai", "azure")
        return "" if kind == Item.IMAGE or (is_lenient and media.kind_of(block.media_type) == kind) else kind

    def written_files(self) -> Iterator[tuple[Text | Data, media.Embedded]]:
        """Every file that the text in or beside the result spells out, also one that is meant to be there."""
        for part in self._texts_around:
            yield from ((part, found) for found in files_in(part.text))

    def files_as_text(self) -> Iterator[tuple[Text | Data, media.Embedded]]:
        """The written files that are surely a fault."""
        step, call = self._delivery.step, self._delivery.call
        for part in self._texts_around:
            yield from ((part, found) for found, is_sure in files_as_text(part.text, step, call) if is_sure)

    def _holds(self, block: Media, file: File) -> bool:
        if isinstance(file, str):
            return block.reference == file
        if block.reference:
            return any(
                block.reference.encode() in upload.response.body and file in upload.request.body
                for upload in self._exchanges
                if upload.wire is None
            )
        # An image in a document block is not shown to the model as an image.
        return block.data == file and (block.kind == Item.IMAGE or _kind(file) != Item.IMAGE)

    def _missing_file(self, file: File, free: list[Media], allow_altered: bool, used: Collection[Media]) -> Verdict:
        kind = _kind(file)
        name = self._name_of(file)
        if isinstance(file, bytes):
            for document, outcome in self.text_documents() if kind == Item.DOCUMENT else ():
                if document.text.lstrip("\ufeff").splitlines() == file.decode("utf-8-sig", "replace").splitlines():
                    return self._pass(kind, outcome)
            if part := next(self._texts_spelling(file), None):
                rule = "image-as-text" if kind == Item.IMAGE else "file-as-text"
                advice = f"send {with_article(kind)} block; see `wiretest rules {rule}`"
                loss = f"the {kind} reached the model as text"
                return self.fail(kind, Outcome.AS_TEXT, loss, advice, part.path, part.text)
        for step in steps_of_turn(self._delivery):
            for other, call in step.call_of.items():
                if other is not self._result and any(self._holds(one, file) and one not in used for one in other.media):
                    loss = f"the {kind} {name} was lost: it sits in the result of another call, to {call.name}"
                    advice = "keep each result with its own call"
                    return self.fail(kind, Outcome.LOST, loss, advice, other.path, other.raw)
        for block in self._beside:
            if isinstance(block, Media) and block not in used and self._holds(block, file):
                loss = f"the {kind} {name} was lost: by its place or caption it reads as another call's"
                advice = (
                    "send moved files in the order of their results, or each after a text with its call's id; "
                    "if this call returned more files, state them all"
                )
                return self.fail(kind, Outcome.LOST, loss, advice, block.path, block.raw)
        if other_block := next((block for block in free if block.kind == kind and not block.reference), None):
            free.remove(other_block)
            advice = "send the tool's bytes unchanged"
            if kind != Item.IMAGE:
                advice += ", or state those that are meant to be sent"
            elif allow_altered:
                advice = "send the same picture; `allow_altered` accepts it only resized or re-encoded"
            else:
                advice += ", or pass `allow_altered=True` if they are resized on purpose"
            loss = f"the {kind} was altered: the tool returned {name}"
            return self.fail(kind, Outcome.ALTERED, loss, advice, other_block.path, other_block.raw)
        advice = f"send {with_article(kind)} block in the result, or in a user message after the turn's last result"
        return self.fail(kind, Outcome.LOST, f"the {kind} {name} was lost", advice)

    def _texts_spelling(self, file: bytes) -> Iterator[Text | Data]:
        for part, found in self.written_files():
            if found.data is None or file.startswith(found.data[:256]):
                yield part
        # A file of a type that has no signature is known only by its own bytes.
        start = file[:_TELLING_BYTES]
        forms = [encode(start).decode().rstrip("=") for encode in (base64.b64encode, base64.urlsafe_b64encode)]
        for part in self._texts_around if len(start) >= 12 else ():
            if any(form in part.text.replace("\\/", "/") for form in forms):
                yield part

    def _name_of(self, file: File) -> str:
        if not self._explain:
            return ""
        return excerpt(self._exchange, file) if isinstance(file, str) else media.label(file)

    def _pass(self, item: Item, outcome: Outcome) -> Verdict:
        return Verdict(self._exchange.dialect, self._call.name, item, outcome)

    def fail(
        self, item: Item, outcome: Outcome, loss: str, advice: str, at: str = "", sent: Any = None, was: str = ""
    ) -> Verdict:
        """A failed verdict that quotes what was `sent` at a path, or else the whole result."""
        exchange = self._exchange
        if not self._explain:
            return Verdict(exchange.dialect, self._call.name, item, outcome, outcome)
        message = diagnostic(
            f"{subject(self._call.name, exchange.wire, exchange.index)}: {loss}",
            at=at or self._result.path,
            was=was and excerpt(exchange, was),
            sent=excerpt(exchange, sent if at else self._result.raw),
            help=advice,
        )
        return Verdict(exchange.dialect, self._call.name, item, outcome, exchange.redact(message))


def _shows(block: Media, file: File) -> bool:
    from wiretest.checks.pictures import is_same_picture  # Imported here, since Pillow is slow to load.

    return block.kind == Item.IMAGE and isinstance(file, bytes) and is_same_picture(file, block.data or b"")


def _begins(file: File, data: bytes | None) -> bool:
    return isinstance(file, bytes) and data is not None and file.startswith(data[:-2])


def _texts(parts: list[Part]) -> list[Text | Data]:
    return [part for part in parts if isinstance(part, Text | Data)]


def _documents(parts: list[Part]) -> list[Text]:
    return [part for part in parts if isinstance(part, Text) and is_text_document(part)]


def _cut_in(result: ToolResult, wanted: str) -> Cut | None:
    """The reading that leaves least unexplained, which is the one without JSON's escapes if there is one."""
    sent = [words for part in result.content for words in words_of(part)]
    sent += [inner for words in sent for inner in words_of(Data("", jsontext.parse(words)))]
    cuts = (find_cut(form, text) for form in _forms_of(wanted) for text in dict.fromkeys([result.text, *sent]))
    return min(filter(None, cuts), key=lambda cut: len(cut.sent) - cut.head - cut.tail, default=None)


def _spells(text: str, wanted: str) -> bool:
    return any(form in text for form in _forms_of(wanted))


def _forms_of(text: str) -> Iterator[str]:
    """The text, then as it reads once a result is dumped as JSON or printed, even twice."""
    yield text
    forms = [text]
    for _ in range(2):
        quoted = (
            (
                json.dumps(form)[1:-1],
                json.dumps(form, ensure_ascii=False)[1:-1],
                repr(form)[1:-1],
                repr(f'"{form}')[2:-1],
            )
            for form in forms
        )
        forms = [*dict.fromkeys(form for ways in quoted for form in ways if form != text)]
        yield from forms


def _kind(file: File) -> Item:
    return Item.IMAGE if isinstance(file, str) else Item(media.kind_of(media.sniff(file) or ""))
