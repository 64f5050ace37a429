"""Finds the losses of a new recording against the one that it would replace.

The model was asked anew and may have gone another way. A result that differs for that reason is no loss.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from wiretest.checks.losses import Loss, compare_states, refused_losses
from wiretest.checks.states import State
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item
from wiretest.settings.options import Options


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


def losses_of_recording(old: Sequence[Exchange], new: Sequence[Exchange], file: str, options: Options) -> list[Loss]:
    before, after = State.of_exchanges(old), State.of_exchanges(new)
    if options.accept_loss or not (losses := refused_losses(before, after, file, options)):
        return []
    pairs, was, now = compare_states(before, after), _runs(before), _runs(after)

    def is_the_clients(loss: Loss) -> bool:
        name = pairs[loss.dialect].earlier_names.get(loss.change.call, "")
        rivals = [was[loss.dialect]] if loss.dialect in was else was.values()
        return any(name in runs and runs[name].should_equal(now[loss.dialect][loss.change.call]) for runs in rivals)

    return [*filter(is_the_clients, losses)]


def _runs(state: State) -> dict[str, dict[str, _Run]]:
    runs: dict[str, dict[str, _Run]] = {}
    for dialect, calls in state.calls.items():
        earlier = 0
        for call in calls:
            flag = tuple(line.outcome for line in call.lines if line.item == Item.ERROR_FLAG)
            runs.setdefault(dialect, {})[call.name] = _Run(call.arguments, call.text, flag, earlier)
            earlier = hash((earlier, call.tool, call.arguments))
    return runs
