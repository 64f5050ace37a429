"""Answers each model request with the step of a script that it fits."""

from collections.abc import Sequence
from dataclasses import replace
from traceback import format_exception_only

from wiretest.capture.passthrough import is_from_an_sdk, way_out
from wiretest.conversation import jsontext
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Response
from wiretest.conversation.parts import Call, Media, Part, ToolResult
from wiretest.rules import Finding
from wiretest.session.ledger import Miss
from wiretest.session.script.lanes import Lane, Planned, Played, answered_reply, has_tools, lanes_for
from wiretest.session.script.offers import NotOffered, Offers
from wiretest.session.script.steps import Cut, ProviderError, Reply, ScriptStep, Step, checked
from wiretest.session.script.stock import stock_answer
from wiretest.session.script.uploads import Uploads
from wiretest.session.script.way_back import describe_quirks, judge_way_back
from wiretest.wires import WIRES, answer_side_request
from wiretest.wires.base import json_response
from wiretest.wires.blocks import arguments_value
from wiretest.wires.drafts import BYTES_PER_TOKEN, CutBy, Draft
from wiretest.wires.quirks import quirks_on
from wiretest.wires.scripted import carries_text, out_of_tokens, up_to_cut, write_again, write_draft

_MOST_SIDE_REQUESTS = 1000
"""A client that asks until it likes the answer would never end."""
_FIRST_SIDE_NUMBER = 1_000_000
_BYTES_OF_A_FILE = 1000 * BYTES_PER_TOKEN
"""What an image or a document counts as at most, since no provider counts its base64."""


class Script:
    def __init__(self, offers: Offers, quirks: Sequence[str] = ()) -> None:
        """`quirks` are for every step."""
        self.side_requests = 0
        self.cuts: list[Played] = []
        self._quirks = quirks
        self._quirks_used: dict[str, bool] = {}
        self._offers = offers
        self._lanes: dict[str, Lane] = {}
        self._side: Step | None = None
        self._planned = self._played = 0
        self._last: Played | None = None
        self._answered: tuple[Lane, Played] | None = None
        self._taken_by_stranger = ""
        self._drafts: dict[Exchange, Draft] = {}
        self._uncounted_bytes: dict[object, int] = {}
        """For each step of a history, those up to its end."""
        self._uploads = Uploads()

    def extend(
        self, steps: Sequence[ScriptStep], when: str = "", side: ScriptStep | None = None, quirks: Sequence[str] = ()
    ) -> None:
        lane = self._lanes.setdefault(when, Lane(when))
        for step in list(map(checked, steps)):
            self._planned += 1
            lane.steps.append(Planned(self._planned, step, quirks))
        if side is not None:
            self._side = checked(side)

    def judge(self, exchange: Exchange, found: list[Finding]) -> list[Finding]:
        """Add to the rules' findings on a request, before it is answered."""
        self._answered = answered_reply(exchange, list(self._lanes.values()))
        if self._answered is None or (played := self._answered[1]).answered_by:
            return found
        played.answered_by = exchange
        return judge_way_back(played, exchange, found)

    def answer(self, exchange: Exchange) -> Response:
        if exchange.wire is None:
            return self._answer_other(exchange)
        self._offers.note(exchange)
        self._count_files(exchange)
        if not (wire := WIRES[exchange.wire]).asks_for_reply(exchange.prompt):
            exchange.is_side = not exchange.tool_results
            return wire.write_reply(exchange, Draft(2 * _FIRST_SIDE_NUMBER + exchange.index))
        own_lane, answered = self._answered or (None, None)
        lanes = [own_lane] if own_lane else lanes_for(exchange, list(self._lanes.values()))
        refusal = None
        for lane in (lane for lane in lanes if lane.steps):
            try:
                if own_lane or lane.admits(exchange, has_side=self._side is not None):
                    return self._play_next(lane, exchange, answered)
            except NotOffered as error:
                refusal = refusal or error
            lane.passed_over.append(exchange)
        if (own_lane and refusal) or (self._side is None and (own_lane or has_tools(exchange))):
            raise refusal or self._no_step(exchange, lanes)
        return self._answer_aside(exchange, is_answer=bool(own_lane))

    @property
    def has_steps(self) -> bool:
        return any(lane.steps for lane in self._lanes.values())

    @property
    def idle_quirks(self) -> list[str]:
        """The quirks and hosts that changed no reply, since none was on their wire or streamed."""
        return [name for name, is_used in self._quirks_used.items() if not is_used]

    @property
    def quirk_note(self) -> str:
        """What was unusual about the last reply that had a step, which can explain why the client then failed."""
        return describe_quirks(self._last) if self._last else ""

    def never_offered(self) -> list[str]:
        """The calls that are still waiting for their tool, after a request that lacked it."""
        problems = []
        for lane in self._lanes.values():
            if lane.steps and lane.passed_over and not lane.awaited:
                try:
                    self._check_fit(lane, max(lane.passed_over, key=lambda exchange: len(exchange.tools)))
                except NotOffered as error:
                    problems.append(str(error))
        return problems

    def leftovers(self) -> list[str]:
        if problems := self.never_offered():
            return problems
        for lane in (lane for lane in self._lanes.values() if lane.steps):
            reason = f"the code stopped after {self._played + self.side_requests} model request(s)"
            advice = "check that the agent ran and sent each result back, or remove the step"
            if lane.when and lane.last is None:
                reason, advice = f"no prompt held {lane.when!r}", "give `when` some text of a user or system message"
            elif (awaited := lane.awaited) and awaited.exchange.reply.calls and not awaited.answered_by:
                reason += f", and none answers the call of {awaited.exchange.reply.calls[0].name}"
            notes = [describe_quirks(lane.last) if lane.last else ""]
            if lane.passed_over:
                number = lane.passed_over[-1].index + 1
                notes.append(f"request {number} was taken for a side request; give it steps of its own with `when=`")
            headline = f"{len(lane.steps)} unused script step(s): {reason}"
            note = "; ".join(filter(None, notes))
            problems.append(diagnostic(headline, next=repr(lane.steps[0].step), note=note, help=advice))
        return problems

    def give_up(self) -> None:
        """Drop the steps that are left, where another failure says why they are."""
        if not self.never_offered():
            self._lanes.clear()

    def _play_next(self, lane: Lane, exchange: Exchange, answered: Played | None) -> Response:
        planned = lane.steps[0]
        if answered is None and isinstance(planned.step, ProviderError):
            self._check_fit(lane, exchange)
        step, cut = _resolve(planned.step, exchange)
        if isinstance(step, Reply):
            parts = self._offers.as_offered(step.parts, exchange)
        if answered is None and (lane.awaited or not has_tools(exchange)):
            kind = "answers no call" if lane.awaited else "offers no tools"
            self._taken_by_stranger = f"request {exchange.index + 1}, which {kind}, took a step"
        lane.steps.popleft()
        self._played += 1
        if isinstance(step, ProviderError):
            return WIRES[exchange.wire or ""].write_error(exchange, step.status, step.message)
        self._last = self._write(exchange, planned, step, parts, cut)
        lane.note(self._last, answered, has_calls=bool(step.calls))
        return exchange.response

    def _check_fit(self, lane: Lane, exchange: Exchange) -> None:
        """An error is for the request that its retry would fit."""
        ahead = next((one.step for one in lane.steps if not isinstance(one.step, ProviderError)), None)
        if isinstance(step := checked(ahead.step) if isinstance(ahead, Cut) else ahead, Reply):
            self._offers.as_offered(step.parts, exchange)

    def _answer_aside(self, exchange: Exchange, *, is_answer: bool) -> Response:
        self.side_requests += 1
        if self.side_requests > _MOST_SIDE_REQUESTS:
            headline = f"{subject('', exchange.wire, exchange.index)}: over {_MOST_SIDE_REQUESTS} requests fit no step"
            raise Miss(
                diagnostic(headline, help="the code may be asking until it likes the answer; set `side=` to one")
            )
        exchange.is_side = not is_answer
        planned = Planned(
            _FIRST_SIDE_NUMBER + self.side_requests, stock_answer if self._side is None else self._side, ()
        )
        step, cut = _resolve(planned.step, exchange)
        if isinstance(step, ProviderError):
            return WIRES[exchange.wire or ""].write_error(exchange, step.status, step.message)
        return self._write(
            exchange, planned, step, self._offers.as_offered(step.parts, exchange), cut
        ).exchange.response

    def _write(
        self, exchange: Exchange, planned: Planned, step: Reply, parts: list[str | Call], cut: CutBy | None
    ) -> Played:
        wire, quirks = WIRES[exchange.wire or ""], frozenset[str]()
        for name in (*self._quirks, *planned.quirks):
            quirks |= (meant := quirks_on(wire.name, [name], stream=exchange.prompt.stream))
            self._quirks_used[name] = bool(meant or self._quirks_used.get(name))
        tokens = self._input_tokens(exchange) if step.input_tokens is None else step.input_tokens
        self._drafts[exchange] = draft = Draft(planned.number, parts, step.stop or "", tokens, quirks)
        _require_writable(exchange, draft, cut)
        draft = up_to_cut(draft) if cut else draft
        played = Played(exchange, draft.quirks, is_cut=bool(cut))
        if cut or quirks or exchange.prompt.raw.get("background"):
            # What the client should make of the reply, which is not left to our own reading of its quirks.
            meant_draft = replace(out_of_tokens(exchange, draft) if cut else draft, quirks=quirks & {"empty-id"})
            exchange.reply = wire.read_reply(wire.write_reply(exchange, meant_draft))
        if cut and isinstance(last := draft.parts[-1], Call):
            played.cut_call = last
            self.cuts.append(played)
            if len(exchange.reply.calls) == len(draft.calls):
                exchange.reply.cut_call = exchange.reply.calls[-1]
                exchange.reply.parts.remove(exchange.reply.cut_call)
        exchange.response = write_draft(exchange, draft, cut, step.delay)
        return played

    def _count_files(self, exchange: Exchange) -> None:
        total = self._uncounted_bytes.get(exchange.steps[exchange.repeated_steps - 1], 0) if exchange.repeats else 0
        for step in exchange.new_steps:
            total += sum(_uncounted(part) for message in step.answer for part in message.parts)
            self._uncounted_bytes[step] = total

    def _input_tokens(self, exchange: Exchange) -> int:
        held = self._drafts.get(source) if (source := exchange.steps[0].source) else None
        own = max(1, (exchange.request.size - self._uncounted_bytes.get(exchange.steps[-1], 0)) // BYTES_PER_TOKEN)
        return own + (held.total_tokens if held else 0)

    def _no_step(self, exchange: Exchange, lanes: list[Lane]) -> Miss:
        reason, note = f"the script has no step left after {self._played}", self.quirk_note
        advice = "add a step to `script(...)`, such as a text reply to end the loop"
        aside = "give `script(...)` a `side=` text for such requests, or steps of their own with `when=`"
        if awaited := next((lane.awaited for lane in lanes if lane.steps and lane.awaited), None):
            reason = f"no step fits; the next is for the request that answers request {awaited.exchange.index + 1}"
            advice = aside
        elif waiting := [repr(lane.when) for lane in self._lanes.values() if lane.steps and lane not in lanes]:
            if not self._answered:
                reason, advice = f"no step fits; those left are for prompts that hold {', '.join(waiting)}", aside
        elif self._taken_by_stranger and not note:
            note = f"{self._taken_by_stranger}; if it is a side request, {aside}"
        return Miss(diagnostic(f"{subject('', exchange.wire, exchange.index)}: {reason}", note=note, help=advice))

    def _answer_other(self, exchange: Exchange) -> Response:
        request = exchange.request
        if (first := exchange.retrieves) and first in self._drafts:
            self.cuts = [played for played in self.cuts if played.exchange is not first]  # Now it is there whole.
            return write_again(first, self._drafts[first], request)
        for first in reversed(self._drafts) if request.path.endswith("/cancel") else ():
            if first.reply.id and request.path.endswith(f"/{first.reply.id}/cancel"):
                whole = jsontext.parse(write_again(first, self._drafts[first], request).body)
                return json_response(whole | WIRES[first.wire or ""].unfinished | {"status": "cancelled"})
        if response := answer_side_request(request) or self._uploads.answer(request):
            return response
        headline = f"a script cannot answer {request.method} {request.host}{request.path}, which is not a model request"
        raise Miss(diagnostic(headline, help=way_out(request.host, is_for_a_model=is_from_an_sdk(request.headers))))


def _resolve(step: Step, exchange: Exchange) -> tuple[Reply | ProviderError, CutBy | None]:
    cut = None
    while not isinstance(step, Reply | ProviderError):
        try:
            if isinstance(step, Cut):
                cut, step = step.by, checked(step.step)
            else:
                step = checked(Cut(step(exchange), cut) if cut else step(exchange))
        except Miss:
            raise
        except Exception as error:
            name = getattr(step, "__name__", "function")
            headline = f"{subject('', exchange.wire, exchange.index)}: the script's step `{name}` failed"
            said = " ".join("".join(format_exception_only(error)).split())
            raise Miss(
                diagnostic(headline, error=said, help="it gets the `Exchange`, and must return a step")
            ) from None
    return step, cut


def _require_writable(exchange: Exchange, draft: Draft, cut: CutBy | None) -> None:
    if cut and exchange.wire == "text":
        headline = f"{subject('', exchange.wire, exchange.index)}: a command's output cannot be cut"
        raise Miss(diagnostic(headline, help="script half of the text, or a `ProviderError`"))
    for call in () if carries_text(exchange) else draft.calls:
        if isinstance(call.arguments, str) and isinstance(arguments_value(call), str):
            can_stream = WIRES[exchange.wire or ""].arguments_as_text == "streamed"
            raise Miss(
                diagnostic(
                    f"{subject(call.name, exchange.wire, exchange.index)}: the reply has its arguments as an object, "
                    "so it cannot carry text that is not one",
                    help=f"give the arguments as a dict{', or have the client stream' if can_stream else ''}",
                )
            )


def _uncounted(part: Part) -> int:
    if type(part) is ToolResult:
        return sum(map(_uncounted, part.content))
    return max(0, len(part.encoded or "") - _BYTES_OF_A_FILE) if type(part) is Media else 0
