"""Runs a session: opens it, takes its script, and settles the run at its end."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from wiretest.capture import neighbours
from wiretest.capture.dummy_keys.variables import DummyCredentials
from wiretest.capture.interception import Interception
from wiretest.capture.seam import Refused, Stopped
from wiretest.cassettes.files import real_files
from wiretest.checks.verdicts import Verdict
from wiretest.errors import WiretestError
from wiretest.session.answerer import Answerer
from wiretest.session.script.offers import Offers
from wiretest.session.script.player import Script
from wiretest.session.script.steps import ScriptStep
from wiretest.session.script.way_back import judge_cut_call
from wiretest.session.snapshot_files import SnapshotFiles
from wiretest.settings.options import Options
from wiretest.wires.quirks import check_quirks


class SessionCore(Answerer):
    """`Session`, the fixture and `wiretest run` each drive one."""

    watches_by_itself = False
    """Beside another recorder it only watches, even if it was asked to record."""

    def __init__(self, cassette: Path | None, options: Options) -> None:
        super().__init__(cassette, options.about(cassette) if cassette else options)
        self.snapshots = SnapshotFiles(self.options, self.volatile, self.scrubber.text)
        self.may_be_scripted = False
        """It watches for now, but its fixtures may build a client before the test calls `script`."""
        self.test_failed = False
        """Set by the plugin, since pytest does not raise a test's failure in the fixture that opened a session."""
        self.raised: AssertionError | None = None
        self._interception = Interception()
        self._credentials = DummyCredentials()
        self._opened = self._is_read = False

    @property
    def is_open(self) -> bool:
        return self._opened and not self._closed

    def script(
        self, steps: Sequence[ScriptStep], when: str = "", side: ScriptStep | None = None, quirks: Sequence[str] = ()
    ) -> None:
        check_quirks([*self._quirks, *quirks])
        if quirks and not steps and side is None:
            self._quirks += quirks
            return
        script = self.player or Script(
            Offers(self.aliases, any_tool=self.options.waives("tool-not-offered")), self._quirks
        )
        script.extend(steps, when, side, quirks)
        if self.options.mode != "live":
            self._judge_replayed()
            self.player = script
            self.supply_credentials()

    def cut_verdicts(self) -> list[Verdict]:
        """Whether each call that the script cut ran all the same, as far as that can be told."""
        if not (self.player and self.player.cuts):
            return []
        calls = self.tool_calls
        return [verdict for played in self.player.cuts if (verdict := judge_cut_call(played, calls, self.spies))]

    def read_files(self) -> None:
        """Read all that the run needs from disk, which it may not touch from within an event loop."""
        with real_files():
            self.cassette.read()
        self._has_cassette = self.cassette.replays and self.cassette.exists
        self._is_read = True

    def open(self) -> None:
        if self._opened:
            raise WiretestError("a Session opens once; make a new one")
        self.watch.has_recorder = neighbours.is_recorder_active()
        if not self._is_read:
            self.read_files()
        with real_files():
            self._interception.start(self)
        self._opened = True
        self.supply_credentials()

    def supply_credentials(self) -> None:
        """Set dummy keys for the providers that have none, if no provider is to be asked."""
        if self.is_open and (self.is_offline or self.may_be_scripted):
            self._credentials.start()

    def note_recorder(self, *, may_record: bool) -> None:
        self.watch.has_recorder = True
        if may_record and self.player is None and not self._has_cassette:
            self.may_be_scripted = False
            self._credentials.stop()  # A dummy would outrank a credentials file.

    def stop_capturing(self) -> None:
        if self._closed:
            return
        try:
            for outlet in reversed(self.outlets):
                outlet.close()
        finally:
            self._interception.stop()
            self._closed = True
            self._credentials.stop()
        self._judge_replayed()

    def close(self, *, passed: bool, write_snapshot: Callable[[Path, str], None] | None = None) -> None:
        """End the run. Only if it `passed` and nothing else is wrong are its cassette and snapshots written."""
        self.stop_capturing()
        if not passed or self.test_failed:
            return
        self.note_leftovers()
        if self.ledger.ever_failed or self.snapshots.failed:
            return
        with real_files():
            if self.player is None:
                self.cassette.save(date.today())
            while write_snapshot and self.snapshots.to_write and not self.ledger.ever_failed:
                write_snapshot(*self.snapshots.to_write.popitem())

    def note_leftovers(self, *, more_may_come: bool = False) -> None:
        """Put into the ledger what shows only at the end, such as an unused step or a loss."""
        with self._lock:
            self._note_findings_and_losses()
            problems = [problem for outlet in self.outlets for problem in outlet.leftovers()]
            if self.player:
                problems += self._cut_calls_that_ran() or self.player.leftovers()
            elif self.watch.attempts and self.options.mode in ("record", "rerecord") and not self.watches_by_itself:
                problems.append("nothing was recorded, since another recorder answered; use one of the two")
            elif self._has_cassette or self.cassette.recorder.attempts or not self._is_watched:
                problems += self.cassette.leftovers(self.exchanges, self.unsent_words, more_may_come=more_may_come)
            for problem in problems:
                self.ledger.add(problem)

    def explain_failure(self) -> str:
        """For code that failed early, put into the ledger what the script knows of why, and name the quirks in play."""
        if self.player is None:
            return "the replies had the quirk `split-bytes`" if self._quirks and self.is_offline else ""
        with self._lock:
            for problem in self._cut_calls_that_ran() + self.player.never_offered():
                self.ledger.add(problem)
        return self.player.quirk_note

    def raise_problems(self, error: BaseException | None = None) -> None:
        """Raise whatever is new in the ledger. `error` is what the test itself raised."""
        __tracebackhide__ = True
        self._judge_replayed()
        # A watched test keeps its own error, which an `xfail` can name.
        keeps_error = isinstance(error, AssertionError) or (isinstance(error, Exception) and bool(self.watch.attempts))
        if keeps_error and self.watch.attempts:
            with self._lock:
                self._note_findings_and_losses()
        if isinstance(error, Exception) and (note := self.explain_failure()) and note not in str(error):
            error.add_note(f"wiretest: {note}")
        if isinstance(error, KeyboardInterrupt) or not (problems := self.ledger.take()):
            return
        if error is not None and keeps_error:
            error.add_note(f"\n{problems}")
            return
        # The frames of a refused request are the SDK's, and their arguments hold keys and base64.
        was_refused = isinstance(error, Refused | Stopped) or isinstance(error and error.__cause__, Refused)
        self.raised = AssertionError(problems)
        raise self.raised from (None if self.has_refused or was_refused else error)

    def _cut_calls_that_ran(self) -> list[str]:
        return [verdict.failure for verdict in self.cut_verdicts() if verdict.failure]

    @property
    def _is_watched(self) -> bool:
        return self.options.mode == "watch" or self.watch.has_recorder

    def _note_findings_and_losses(self) -> None:
        self.options = self.options.about(*self.watch.files)
        self._judge_replayed()
        self._note_errors(self.findings)
        self.watch.compare(self.unsent_words)
        for loss in self.watch.losses:
            self.ledger.add(str(loss))
