"""Checks that each request of a conversation extends the one before, as providers' prompt caches need."""

from collections.abc import Sequence

from wiretest.conversation.diagnostic import concealed, counted, diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.lineage import Lineage, ends_in_words, is_aside
from wiretest.rules.prefix_changes import Change, Sequel

_LOST = {
    "tools": "the whole cache: the tools, the system prompt and {messages}",
    "system": "the cache from the system prompt on, with {messages}",
    "messages": "the cache of {messages}",
}
_HELP = {
    "model": "keep one model for a conversation, and give other models conversations of their own",
    "setting": "keep the setting the same throughout a conversation",
    "order": "sort the tools, or keep them in a list",
    "keys": "send JSON again as it was first sent, or always sort its keys",
    "members": "sort a list that is made from a set",
    "clock": "fix the value when the conversation starts, or send it in the newest message and leave it there",
    "tools": "offer the same tools throughout; where the provider has deferred tools, add new ones as those",
    "system": "keep the system prompt fixed, and append what changes as a new message",
    "messages": "only append to the history, and send earlier messages again as they were",
}


def check_cache_stable(exchanges: Sequence[Exchange]) -> list[str]:
    """A message for each distinct first change in a prefix, or one that says that there was nothing to check."""
    lineage = Lineage()
    linked = [(before, exchange) for exchange in exchanges if (before := lineage.add(exchange))]
    sequels = [Sequel(*pair) for pair in linked if not is_aside(*pair)]
    if not sequels:
        asked = sum(bool(one.wire) and not one.is_report for one in exchanges)
        return [
            diagnostic(
                f"nothing to check: of {counted(asked, 'model request')}, none carries on an earlier one",
                help="run a conversation of two requests or more, such as a scripted `Call` and an answer",
            )
        ]
    followed = {sequel.before for sequel in sequels}
    extended = {sequel.before for sequel in sequels if not sequel.changes}
    alike: dict[tuple[str, str], list[Sequel]] = {}
    for sequel in sequels:
        # A question on the side: it leads nowhere, and the conversation went on without it.
        is_branch = sequel.before in extended and sequel.after not in followed and ends_in_words(sequel.after)
        if sequel.changes and not is_branch:
            alike.setdefault((sequel.changes[0].message, sequel.changes[0].path), []).append(sequel)
    return [_explain(first, first.changes[0], len(others)) for first, *others in alike.values()]


def _explain(sequel: Sequel, change: Change, repeats: int) -> str:
    before, after = sequel.before, sequel.after
    was, now = change.spots(after)
    return diagnostic(
        f"{subject('', after.wire, after.index)} does not extend request {before.index + 1}: {change.message}",
        at=concealed(after, change.path),
        was=was or "nothing",
        sent=now or "nothing",
        lost=_lost(sequel, change),
        note=f"the same happens in {counted(repeats, 'later request')}" if repeats else "",
        help=_HELP.get(change.kind) or _HELP[change.section],
    )


def _lost(sequel: Sequel, change: Change) -> str:
    before = sequel.before.prompt
    if sequel.before.wire == "text" and change.kind != "model":
        return "the cache of the prompt from that line on"
    if before.stateful or sequel.after.prompt.stateful:
        return _LOST[change.section].format(messages="the history that the server holds")
    paths = [message.path for message in before.messages]
    first = next((at for at, path in enumerate(paths) if f"{change.path}.".startswith(f"{path}.")), None)
    if change.section == "messages" and first is not None:
        return f"the cache from {paths[first]} on: {len(before.messages) - first} of {_earlier(len(before.messages))}"
    return _LOST[change.section].format(messages=_earlier(sum(one.role != "system" for one in before.messages)))


def _earlier(count: int) -> str:
    return counted(count, "earlier message")
