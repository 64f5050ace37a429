"""Says how a replayed run differs from its cassette, and fails it where the option `drift` asks for that."""

from wiretest.cassettes import Entry
from wiretest.conversation.diagnostic import diagnostic, printable, subject
from wiretest.conversation.differences import Difference
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.http import Request
from wiretest.secrets.detection import REDACTED
from wiretest.secrets.scrubbing import Scrubber
from wiretest.session.drift import REPEATED, UNUSED, Drift, by_cause, describe_drift, ignore_entry, ignore_lines
from wiretest.session.ledger import Ledger, Miss
from wiretest.session.positions import Position
from wiretest.settings.options import Options

# More than a test asks for on purpose, and few enough to stop an agent that loops.
_MOST_REPEATS = 16


class Mismatches:
    def __init__(
        self,
        name: str,
        entries: list[Entry],
        unused: dict[int, Entry],
        options: Options,
        scrubber: Scrubber,
        ledger: Ledger,
        *,
        is_foreign: bool,
    ) -> None:
        """`unused` is the replay's own, and shrinks as the run goes on."""
        self.drifts: list[Drift] = []
        self._name = name
        self._entries = entries
        self._unused = unused
        self._options = options
        self._scrubber = scrubber
        self._ledger = ledger
        self._is_foreign = is_foreign
        self._described: dict[str, list[Difference]] = {}
        self._volatile: dict[str, Drift] = {}
        self._volatile_headline = self._volatile_failure = ""

    def note_drift(self, exchange: Exchange, drift: list[Difference]) -> None:
        if self._options.drift == "accept":
            return
        # Each later request repeats a change in the history.
        new = [one for one in drift if one not in self._described.get(one.path, ())]
        for difference in new:
            self._described.setdefault(difference.path, []).append(difference)
        self._list(causes := by_cause(exchange, new, self._name, self._scrubber))
        if self._options.drift != "fail":
            return
        headline = f"{subject('', exchange.wire, exchange.index)}: drift; the request differs from its recording"
        advice = f"  help  if that is meant, {self._ways_on}"
        if chosen := [one for one in new if not ignore_entry(exchange, one)]:
            lines = [headline, describe_drift(exchange, chosen), advice]
            if any(str(before).count(REDACTED) != str(after).count(REDACTED) for _, before, after in chosen):
                lines.insert(-1, f"  note  {self._blame(exchange.request)}")
            self._ledger.add("\n".join(lines))
        if more := {one.ignore: one for one in causes if one.ignore and one.ignore not in self._volatile}:
            # One failure for the whole run, so that its settings can be pasted at once.
            self._volatile |= more
            self._volatile_headline = self._volatile_headline or headline
            known = self._volatile.values()
            lines = [self._volatile_headline, *(one.example for one in known)]
            lines += [*ignore_lines(known, self._options.ignore_flag), advice]
            self._ledger.withdraw(self._volatile_failure)
            self._volatile_failure = self._ledger.add("\n".join(lines))

    def note_repeat(self, exchange: Exchange, sent: Position, first: Exchange, times: int) -> None:
        """Raise `Miss` unless the request may have the answer that `first` had."""
        if times > _MOST_REPEATS:
            advice = f"{self._record_again}; it was repeated {_MOST_REPEATS} times, so the code may be in a loop"
            raise self.miss(exchange, sent, advice)
        example = f"  sent  request {first.index + 1} again: {printable(str(sent))}"
        self._list([Drift(REPEATED, self._name, self._scrubber.text(example))])
        if self._options.drift == "fail":
            raise self.miss(exchange, sent, self._ways_on)

    def note_unused(self, unused: list[int], *, was_idle: bool) -> list[str]:
        """Take these in place of any that were unused before, and give the failure if they are one."""
        self.drifts[:] = [drift for drift in self.drifts if drift.cause != UNUSED]
        if not unused:
            return []
        number, position = unused[0] + 1, Position.recorded(self._entries[unused[0]])
        example = f"  was   {printable(f'request {number}: {position}')}"
        self._list([Drift(UNUSED, self._name, self._scrubber.text(example))])
        # A run that sent nothing has checked nothing, whatever is done about drift.
        if self._options.drift != "fail" and not was_idle:
            return []
        headline = f"{len(unused)} unused recorded exchange(s): the code no longer sends request {number}"
        advice = f"if that is meant, {'delete the cassette' if was_idle else self._ways_on}"
        return [diagnostic(headline, was=str(position), note=self._blame_replies(), file=self._name, help=advice)]

    def other_model(self, exchange: Exchange, sent: Position, drift: list[Difference], nearest: Entry) -> Miss:
        self._list(by_cause(exchange, drift, self._name, self._scrubber))
        return self.miss(exchange, sent, self._ways_on, nearest)

    def miss(self, exchange: Exchange, sent: Position, advice: str = "", nearest: Entry | None = None) -> Miss:
        entry = nearest or next(iter(self._unused.values()), None)
        is_redacted = any(REDACTED in str(one) for one in [sent, *map(Position.recorded, self._unused.values())])
        return Miss(
            diagnostic(
                f"{subject('', exchange.wire, exchange.index)}: the cassette has no exchange for this request",
                sent=str(sent),
                next=str(Position.recorded(entry))
                if entry
                else f"nothing; all {len(self._entries)} recorded exchange(s) are used",
                note=self._blame(exchange.request) if is_redacted else self._blame_replies(),
                file=self._name,
                help=f"if the request is meant, {advice or self._record_again}",
            )
        )

    def _list(self, causes: list[Drift]) -> None:
        if self._options.drift != "accept":
            known = {(drift.cause, drift.ignore) for drift in self.drifts}
            self.drifts += [drift for drift in causes if (drift.cause, drift.ignore) not in known]

    @property
    def _record_again(self) -> str:
        if self._is_foreign:
            return "record again, with the recorder that wrote the file or to a cassette of wiretest's own"
        return f"record again: {self._options.command('rerecord')}"

    @property
    def _ways_on(self) -> str:
        return f"accept it with {self._options.update_flag}, or {self._record_again}"

    def _blame(self, request: Request) -> str:
        """Say where the redacted values came from that may be behind a failure, and never what they are."""
        keyring = self._scrubber.keyring
        sources = keyring.known.sources_in(request.url.encode(errors="replace") + b" " + request.body)
        return _redaction_note(sources or keyring.doubtful_sources())

    def _blame_replies(self) -> str:
        """The code may have gone another way because a reply no longer says what it did."""
        self._scrubber.keyring.catch_up()
        sources = self._scrubber.keyring.doubtful_sources()
        used = (entry for index, entry in enumerate(self._entries) if index not in self._unused)
        is_cause = sources and any(REDACTED.encode() in entry.response.body for entry in used)
        return _redaction_note(sources) if is_cause else ""


def _redaction_note(sources: list[str]) -> str:
    if not sources:
        return f"{REDACTED} stands for what was a secret when this was recorded; set the same variables, to dummies"
    names = " or ".join(list(dict.fromkeys(sources))[:5])
    return f"{REDACTED} may stand for the value from {names}; if that is no secret, rename it and record again"
