"""Reads a flat prompt as a history, by what it adds to the earlier prompt that it continues.

Only the new text is searched for the model's last calls and their results, so neither the list of
tools nor an example nor an older turn can pass for them. Older turns are those of the earlier prompt.
"""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wiretest.conversation.exchange import Exchange, Prompt
from wiretest.conversation.parts import Media, Message, Text
from wiretest.wires.text.calls import Written, find_calls, tool_use
from wiretest.wires.text.echoes import find_echoes
from wiretest.wires.text.line_changes import LineChange, PromptLine, compare
from wiretest.wires.text.literals import objects_in
from wiretest.wires.text.tools import read_tools
from wiretest.wires.text.turns import LABEL, PromptTurn, read_turn

_CANDIDATES = 128
"""How many prompts back to look, which keeps a long run of unrelated ones linear."""
_NEAR = 80
_EXAMPLES = re.compile(r"\bexamples?\b|\be\.g\.|following format", re.IGNORECASE)
_SPEAKER = re.compile(r"^[#\[ ]{0,5}(?:user|human)(?:\]|:|$)", re.IGNORECASE | re.MULTILINE)
_NAME_BEFORE_OBJECT = re.compile(r"([\w.-]+)\($")


class Addition(NamedTuple):
    """What one prompt added to the one before."""

    messages: list[Message]
    lines: list[PromptLine]


@dataclass(eq=False, slots=True, repr=False)
class TextPrompt(Prompt):
    path: str = "stdin"
    lines: list[PromptLine] = field(default_factory=list)
    frame: str = ""
    """The text apart from what later prompts added: instructions, tools and the first question."""
    opening: list[Message] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    follows: Exchange | None = None
    """The exchange whose prompt this one continues."""
    drops_calls: bool = False
    """The reply to that made calls, and this prompt has none of them."""
    resends: Exchange | None = None
    """An exchange with the very same prompt, whose calls still wait. This may be another run, or a lost turn."""

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for prompts that differ only in ids and times."""
        return tuple(line.key for line in self.lines)


class _Link(NamedTuple):
    exchange: Exchange
    prompt: TextPrompt
    change: LineChange
    kept: list[Addition]
    new: str
    echoes: list[Written]
    is_open: bool

    @property
    def rank(self) -> tuple[bool, bool, bool, int, int, int]:
        lost, answers = self.change.lost, self.is_open and bool(self.echoes)
        # Runs that started from one prompt differ only in their calls.
        repeated = [(call.name, call.arguments) for echo in self.echoes for call in echo.calls]
        is_exact = answers and repeated == [(call.name, call.arguments) for call in self.exchange.reply.calls]
        # With its history trimmed away, another run's prompt would fit as well.
        is_whole = not lost and (is_exact or len(self.kept) == len(self.prompt.additions))
        return is_whole, answers, is_exact, -lost, -len(self.new), self.exchange.index

    @property
    def is_same(self) -> bool:
        return not (self.change.lost or self.new.strip())


def read_history(prompt: TextPrompt, media: list[Media], earlier: Sequence[Exchange]) -> None:
    """Fill in the prompt's messages, and what it follows."""
    link = _find_link(prompt, earlier)
    if link is None:
        prompt.frame = _text_of(prompt.lines)
        prompt.opening = _read_alone(prompt.frame, media, prompt.path)
    else:
        prompt.follows, prompt.opening = link.exchange, link.prompt.opening
        prompt.additions = [_with_media_sent(addition, media) for addition in link.kept]
        if link.is_same and link.is_open and link.exchange.reply.calls:
            prompt.follows, prompt.resends = link.prompt.follows, link.exchange
        else:
            _add_turn(prompt, link, media)
        added = [line for addition in prompt.additions for line in addition.lines]
        prompt.frame = _text_of(_without(prompt.lines, added))
    prompt.messages = [*prompt.opening, *(message for addition in prompt.additions for message in addition.messages)]


def read_resumed(prompt: TextPrompt, media: list[Media], source: Exchange | None) -> None:
    """Fill in a resumed prompt. The program holds the history, so the prompt need only have the results."""
    text, made = _text_of(prompt.lines), source.reply.calls if source else []
    turn = read_turn(text, [], made, prompt.path) if made else PromptTurn([], [], text)
    if made and not turn.results:
        turn = read_turn(text, [Written(0, 0, [])], made, prompt.path)
    prompt.follows, prompt.frame = source, "" if made else text
    prompt.messages = _answer(turn, media, prompt.path)


def _find_link(prompt: TextPrompt, earlier: Sequence[Exchange]) -> _Link | None:
    recent = [(one, one.prompt) for one in earlier[-_CANDIDATES:] if isinstance(one.prompt, TextPrompt)]
    followed = {before.follows for _, before in recent}
    keys = {line.key for line in prompt.lines}
    links: list[_Link] = []
    # A prompt that was already continued matters only if the conversation branches.
    for is_open in (True, False):
        for exchange, before in reversed(recent):
            if (exchange not in followed) == is_open and exchange.response.status and not before.stateful:
                links += filter(None, [_link(prompt, keys, exchange, before, is_open)])
                if links and all(links[-1].rank[:3]):
                    return links[-1]
        if any(not link.change.lost for link in links):
            break
    best = max(links, key=lambda link: link.rank, default=None)
    if best and best.is_same and best.prompt.follows and isinstance(start := best.prompt.follows.prompt, TextPrompt):
        # Another run was here first. If this one waits a turn behind it, that is what it continues.
        behind = [link for link in links if link.is_open and link.echoes and link.prompt.key == start.key]
        return max(behind, key=lambda link: link.rank, default=best)
    return best


def _link(prompt: TextPrompt, keys: set[str], exchange: Exchange, before: TextPrompt, is_open: bool) -> _Link | None:
    """Link the prompt to an earlier one, if it keeps all of that or takes up its calls."""
    kept = [one for one in before.additions if all(line.key in keys for line in one.lines)]
    trimmed = [line for one in before.additions if not any(one is other for other in kept) for line in one.lines]
    if before.additions and not kept and not exchange.reply.calls:
        return None
    change = compare(_without(before.lines, trimmed), prompt.lines)
    made = exchange.reply.calls
    if change.lost and not made:
        return None
    new = _text_of([prompt.lines[index] for index in change.added])
    echoes = find_echoes(new, made, prompt.path)
    if not echoes and (change.lost or trimmed):
        # With less to go on, ask for a result, and for most of the earlier prompt. A new run has neither.
        is_close = 4 * change.lost < sum(len(line.key) for line in before.lines)
        if not (is_open and is_close and made and LABEL.search(new)):
            return None
    return _Link(exchange, before, change, kept, new, echoes, is_open)


def _add_turn(prompt: TextPrompt, link: _Link, media: list[Media]) -> None:
    path, reply, new = prompt.path, link.exchange.reply, link.new
    made = reply.calls if link.is_open or link.echoes else []
    words = "".join(part.text for part in reply.parts if isinstance(part, Text))
    said = [Text(path, words)] if words and words.split("\n")[0].strip() in new else []
    new = _without_words(new, words, link.echoes) if said else new
    turn = read_turn(new, link.echoes, made, path) if made else PromptTurn([], [], new.strip())
    prompt.drops_calls = bool(made) and not turn.calls
    sent_before = {part.encoded for message in link.prompt.messages for part in message.parts if type(part) is Media}
    sent_first = {part.encoded for message in prompt.opening for part in message.parts if type(part) is Media}
    # A tool can return the same picture twice.
    own = [one for one in media if one.encoded not in sent_before] or [m for m in media if m.encoded not in sent_first]
    answer = _answer(turn, own if turn.results or turn.rest else [], path)
    if turn.calls or answer:
        lines = [prompt.lines[index] for index in link.change.added]
        # The model is asked anew, so a prompt that ends with its call is no prefill.
        answer = answer or [Message(path, "user", [], "")]
        repeated = Message(path, "assistant", [*said, *turn.calls], made_in=link.exchange.index)
        prompt.additions.append(Addition([repeated, *answer], lines))


def _without_words(text: str, words: str, echoes: list[Written]) -> str:
    """Blank the model's own words, which are no result. Spaces keep the calls where they are."""
    pieces, taken = [], 0
    for line in filter(None, map(str.strip, words.split("\n"))):
        if (place := text.find(line, taken)) < 0:
            break
        if (before := bisect(echoes, place, key=lambda echo: echo.start)) and place < echoes[before - 1].end:
            break
        pieces += [text[taken:place], " " * len(line)]
        taken = place + len(line)
    return "".join(pieces) + text[taken:]


def _answer(turn: PromptTurn, media: list[Media], path: str) -> list[Message]:
    messages = [Message(path, "tool", [result], result.raw) for result in turn.results]
    messages += [Message(path, "user", [Text(path, turn.rest)], turn.rest)] if turn.rest else []
    return messages + _attached(media)


def _attached(media: list[Media]) -> list[Message]:
    return [Message(one.path, "user", [one], one.raw) for one in media]


def _with_media_sent(addition: Addition, media: list[Media]) -> Addition:
    sent = {one.encoded for one in media}
    kept = [one for one in addition.messages if all(p.encoded in sent for p in one.parts if isinstance(p, Media))]
    return addition if len(kept) == len(addition.messages) else addition._replace(messages=kept)


def _read_alone(text: str, media: list[Media], path: str) -> list[Message]:
    """Read a prompt that follows none. Its history is each call of an offered tool with a labelled result."""
    start = _start_of_conversation(text)
    written = _calls_in_any_form(text, path) if LABEL.search(text, start) else []
    offered = {tool.name for tool in read_tools(text, path)} if written else set()
    groups: list[list[Written]] = []
    for one in written:
        if one.start >= start and one.calls[0].name in offered:
            last = groups[-1][-1].end if groups else 0
            if not groups or one.start - last > _NEAR or LABEL.search(text, last, one.start):
                groups.append([])
            groups[-1].append(one)
    history: list[Message] = []
    opening = text
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        first, end = group[0].start, following[0].start if following else len(text)
        echoes = [one._replace(start=one.start - first, end=one.end - first) for one in group]
        made = [call for one in group for call in one.calls]
        turn = read_turn(text[first:end], echoes, made, path, labelled=True)
        if len(turn.results) == len(made) and LABEL.search(text, group[-1].end, group[-1].end + 4 * _NEAR):
            opening = opening if history else text[:first]
            history += [Message(path, "assistant", [*made]), *_answer(turn._replace(rest=""), [], path)]
    return [Message(path, "user", [Text(path, opening)], opening), *history, *_attached(media)]


def _start_of_conversation(text: str) -> int:
    """Where the instructions end, which show calls too. After a word of examples, that is the last speaker."""
    speakers = [speaker.start() for speaker in _SPEAKER.finditer(text)]
    if _EXAMPLES.search(text, 0, speakers[0] if speakers else len(text)):
        return speakers[-1] if speakers else len(text)
    return speakers[0] if speakers else 0


def _calls_in_any_form(text: str, path: str) -> list[Written]:
    written = find_calls(text, path)
    for found in objects_in(text):
        lead = text[max(0, found.start - 130) : found.start]
        if text.startswith(")", found.end) and (name := _NAME_BEFORE_OBJECT.search(lead)):
            start = found.start - len(name[0])
            call = tool_use(path, name[1], found.value, text[start : found.end])
            written.append(Written(start, found.end + 1, [call]))
    return sorted(written, key=lambda one: one.start)


def _without(lines: list[PromptLine], unwanted: list[PromptLine]) -> list[PromptLine]:
    return [lines[index] for index in compare(unwanted, lines).added] if unwanted else lines


def _text_of(lines: list[PromptLine]) -> str:
    return "\n".join(line.text for line in lines)
