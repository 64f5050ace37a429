"""Turns losses against a cassette or a snapshot into failures."""

from wiretest.checks.diagnostic import diagnostic
from wiretest.checks.losses import State, losses
from wiretest.settings.options import Options


def refused_losses(before: State, after: State, source: str, options: Options) -> list[str]:
    """A failure for each loss against what `source` stores, unless losses are to be accepted."""
    found = [] if options.accept_loss and options.drift == "accept" else losses(before, after)
    return [
        diagnostic(
            f"{change.call} ({dialect}): a loss against {source}: {change.item} {change.before} → {change.after}",
            was=change.label,
            help=f"fix the code; if the loss is meant, accept it with {options.accept_flags}",
        )
        for dialect, change in found
        if not options.excuses(change)
    ]
