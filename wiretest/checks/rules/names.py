"""The names of tools and the ids of calls."""

import re
from collections.abc import Iterator

from wiretest.checks.diagnostic import excerpt
from wiretest.checks.rules import examples as ex
from wiretest.checks.rules.rule import EVERYWHERE, Fault, Place, Scope, rule
from wiretest.conversation.parts import ToolUse

_REFUSAL = re.compile(
    r"error|unknown|invalid|unavailable|unrecogni[sz]ed|unsupported|fail|\bno\b|\bnot\b|n't\b", re.IGNORECASE
)


def _was_run(call: ToolUse, at: Place) -> bool:
    results = [result for result, answered in at.step.call_of.items() if answered is call]
    return any(not result.is_error and not _REFUSAL.search(result.text, 0, 200) for result in results)


@rule(
    "tool-not-offered",
    ToolUse,
    help="use one name for the tool in the declaration, the call and the result",
    scopes=[Scope(EVERYWHERE, "B", "NousResearch/hermes-agent#12230", effect="lost")],
    bad=ex.chat(ex.chat_turn(ex.chat_call(name=ex.TOOL * 2)), ex.tool_message()).after(ex.chat_reply()),
    good=ex.chat().after(ex.chat_reply()),
)
def tool_not_offered(call: ToolUse, at: Place) -> Iterator[Fault]:
    """A call names a tool that no request of the run offered.

    Either the client changed the name that the model used, or it ran a tool that it declares under another name
    or not at all. These are fine: a tool that was withdrawn later, a name that the model made up and the client
    refused, and history from before the run. In such history, a near miss of an offered name warns.
    """
    if call.name in at.offered or call.kind not in ("function", "custom") or not call.name:
        return
    source = at.step.source
    if call.origin and call.origin.name != call.name:
        shown = excerpt(at.exchange, call.name)
        yield Fault(call.path, f"the call is repeated under the name {shown}, which was never offered", call.raw)
    elif at.exchange.prompt.tools_hidden or (source and source.prompt.tools_hidden):
        return
    elif call.origin:
        if _was_run(call, at):
            yield Fault(call.path, "the tool was run, but no request offered it", call.raw)
    elif at.in_last_step and (meant := next((name for name in sorted(at.offered) if _near(call.name, name)), None)):
        message = f"the tool was never offered, but {excerpt(at.exchange, meant)} was"
        yield Fault(call.path, message, call.raw, unsure=True)


def _near(name: str, offered: str) -> bool:
    """The same but for case, punctuation, a namespace or repetition."""
    plain, wanted = (re.sub(r"[\W_]", "", one).lower() for one in (name, offered))
    return bool(wanted) and (not plain.replace(wanted, "") or re.split(r"[.:/]|__", name)[-1] == offered)
