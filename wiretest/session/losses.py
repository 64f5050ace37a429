"""Finds the losses of a run against the cassette that it replayed, or that it would replace."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from wiretest.cassettes import Entry
from wiretest.checks.losses import Loss, UnsentWords, compare_states, refused_losses
from wiretest.checks.states import State
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item
from wiretest.errors import WiretestError
from wiretest.session.relocation import Relocation
from wiretest.session.replay import Replay
from wiretest.settings.options import Options
from wiretest.wires.reader import Reader


class _Run(NamedTuple):
    """One call of a tool."""

    arguments: Hashable
    text: str | None
    flag: Hashable
    earlier: Hashable
    """Equal for two calls that came after the same calls."""

    def should_equal(self, other: "_Run") -> bool:
        """Whether the tool can be taken to have returned the same. After other calls it can fail, or stop failing."""
        if self.text and self.text == other.text:
            return True
        return self.arguments == other.arguments and (self.earlier == other.earlier or self.flag == other.flag)


def losses_of_replay(
    replay: Replay, sent: Sequence[Exchange], file: str, options: Options, unsent: UnsentWords
) -> list[Loss]:
    reader = Reader(hosts=options.known_hosts)
    for index, entry in enumerate(replay.entries):
        # The calls of a reply that was never played must not stand in for those whose results are now missing.
        is_played = index not in replay.unused or entry.response.status >= 400
        _read_as_now(reader, entry, replay.relocation, with_response=is_played)
    return refused_losses(State.of_exchanges(reader.exchanges), State.of_exchanges(sent), file, options, unsent)


def losses_of_recording(
    old: Sequence[Entry],
    sent: Sequence[Exchange],
    variables: Mapping[str, str],
    file: str,
    options: Options,
    unsent: UnsentWords,
) -> list[Loss]:
    """The model was asked anew and may have gone another way. A result that differs for that reason is no loss."""
    reader, relocation = Reader(hosts=options.known_hosts), Relocation(old[0].variables, variables)
    try:
        for entry in old:
            _read_as_now(reader, entry, relocation)
    except WiretestError:  # A media file is missing, and recording again is the way to get it back.
        return []
    before, after = State.of_exchanges(reader.exchanges), State.of_exchanges(sent)
    if options.accept_loss or not (losses := refused_losses(before, after, file, options, unsent)):
        return []
    pairs, was, now = compare_states(before, after), _runs(before), _runs(after)

    def is_the_clients(loss: Loss) -> bool:
        name = pairs[loss.dialect].earlier_names.get(loss.change.call, "")
        rivals = [was[loss.dialect]] if loss.dialect in was else was.values()
        return any(name in runs and runs[name].should_equal(now[loss.dialect][loss.change.call]) for runs in rivals)

    return [*filter(is_the_clients, losses)]


def _read_as_now(reader: Reader, entry: Entry, relocation: Relocation, *, with_response: bool = True) -> None:
    """Calls are paired by their arguments, which must therefore have this run's values."""
    request = relocation.as_now(entry.request, is_model=bool(entry.wire))
    response = relocation.response(entry.response, request, is_model=bool(entry.wire)) if with_response else None
    reader.add(request, response)


def _runs(state: State) -> dict[str, dict[str, _Run]]:
    runs: dict[str, dict[str, _Run]] = {}
    for dialect, calls in state.calls.items():
        earlier = 0
        for call in calls:
            flag = tuple(line.outcome for line in call.lines if line.item == Item.ERROR_FLAG)
            runs.setdefault(dialect, {})[call.name] = _Run(call.arguments, call.text, flag, earlier)
            earlier = hash((earlier, call.tool, call.arguments))
    return runs
