"""Checks what a tool returned against what the requests carried."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wiretest.checks.moved_media import Siblings
from wiretest.checks.verdicts import Examination, File, Verdict
from wiretest.conversation import media
from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.outcomes import Item, Outcome
from wiretest.conversation.tool_calls import Delivery, ToolCall
from wiretest.errors import WiretestError

_FAILURE = re.compile(r"(?i)\s*[\[<]?(?:tool[ _])?(?:\w*error|\w*exception|failed|failure)[:\]>]")

FileSource = bytes | bytearray | memoryview | str | os.PathLike[str]
FileSources = FileSource | list[Any] | tuple[FileSource, ...]


@dataclass(frozen=True)
class Expectation:
    """What one call of a tool returned. Whatever is empty or `None` is not checked."""

    tool: str
    texts: Sequence[str] = ()
    files: Sequence[File] = ()
    error: bool | None = None
    arguments: Any = None
    allow_altered: bool = False
    error_marker: str = ""


def read_files(sources: FileSources) -> list[File]:
    return [_read_file(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]


def _read_file(source: FileSource) -> File:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str):
        if source.startswith(("http://", "https://", "gs://", "s3://")):
            return source
        data_url = media.split_data_url(source)
        if (data := media.decode_base64(data_url[1] if data_url else source)) and (data_url or media.sniff(data)):
            return data
    try:
        return Path(source).read_bytes()
    except (OSError, TypeError) as error:
        reason = error.strerror if isinstance(error, OSError) else f"it is a {type(source).__name__}"
        name = media.conceal(str(source))[:200]
        raise WiretestError(f"cannot read the image {name}: {reason}; give bytes, a path or a URL") from None


def examine(
    call: ToolCall,
    delivery: Delivery,
    wanted: Expectation,
    exchanges: Sequence[Exchange],
    *,
    explain: bool = True,
    siblings: Siblings | None = None,
) -> list[Verdict]:
    examination = Examination(call, delivery, exchanges, explain=explain)
    verdicts = [examination.name()]
    if wanted.arguments is not None:
        verdicts.append(examination.arguments(wanted.arguments))
    verdicts += map(examination.text, wanted.texts)
    if wanted.files:
        verdicts += examination.files(wanted.files, wanted.allow_altered, siblings or Siblings())
    if wanted.error is not None:
        verdicts.append(examination.error(wanted.error, wanted.error_marker))
    return verdicts


def first_deliveries(calls: Sequence[ToolCall]) -> dict[str, list[tuple[ToolCall, Delivery]]]:
    """For each dialect, the first copy of each result. Later requests may prune old images on purpose."""
    firsts: dict[str, dict[ToolCall, Delivery]] = {}
    for call in calls:
        for delivery in call.deliveries:
            firsts.setdefault(delivery.exchange.dialect, {}).setdefault(call, delivery)
    return {dialect: list(deliveries.items()) for dialect, deliveries in firsts.items()}


def deliveries_in(exchange: Exchange, calls: Sequence[ToolCall]) -> list[tuple[ToolCall, Delivery]]:
    """One request's copy of each result that it carries."""
    steps = set(exchange.steps)
    return [
        (call, delivery if delivery.exchange is exchange else Delivery(exchange, *delivery[1:4]))
        for call in calls
        for delivery in call.deliveries
        if delivery.step in steps
    ]


def picked(calls: Sequence[ToolCall], tool: str, index: int | None) -> list[ToolCall]:
    """The tool's calls in the order in which they were made, or the one at `index`."""
    named = [call for call in calls if call.name == tool]
    if index is None or not named:
        return named
    if not -len(named) <= index < len(named):
        raise AssertionError(f"{tool}: there is no call {index}; `call` counts from 0, and it has {len(named)}")
    return [named[index]]


def check_survival(
    wanted: Expectation,
    calls: Sequence[ToolCall],
    exchanges: Sequence[Exchange],
    request: int | None = None,
    index: int | None = None,
) -> list[Verdict]:
    """On each wire where the tool was called, one call must meet the whole expectation, and none fall short of it.

    `request` looks at that one exchange alone, and `index` at that one call.
    """
    named = picked(calls, wanted.tool, index)
    if request is None:
        by_dialect = first_deliveries(named)
        for call in named:
            if call.made_in and not call.deliveries:
                by_dialect.setdefault(call.made_in.dialect, [])
    else:
        by_dialect = {exchanges[request].dialect: deliveries_in(exchanges[request], named)}
    verdicts = []
    for dialect, deliveries in (by_dialect or {"": []}).items():
        if deliveries:
            judged = _judge_calls(wanted, deliveries, exchanges, named)
            is_bare = wanted.error and not (wanted.texts or wanted.files or wanted.error_marker)
            if is_bare and not any(_spells_out_its_flag(delivery) for _, delivery in deliveries):
                judged = [_unchecked_error(one) if one.outcome == Outcome.NO_FLAG else one for one in judged]
            verdicts += judged
        else:
            verdicts.append(no_result(wanted.tool, dialect, calls, exchanges))
    return verdicts


def _spells_out_its_flag(delivery: Delivery) -> bool:
    """Where the wire has a flag and only the model's host refuses it, an opening such as `Error:` stands for it."""
    return delivery.result.can_flag and bool(_FAILURE.match(delivery.result.text))


def _unchecked_error(verdict: Verdict) -> Verdict:
    failure = diagnostic(
        f"{verdict.tool} ({verdict.wire}): nothing to check: this wire has no error flag, so only the text can tell",
        help="give `text=` with what the failed tool said, or set `wiretest_error_marker`",
    )
    return replace(verdict, outcome=Outcome.UNCHECKED, failure=failure)


def _judge_calls(
    wanted: Expectation,
    deliveries: list[tuple[ToolCall, Delivery]],
    exchanges: Sequence[Exchange],
    named: list[ToolCall],
) -> list[Verdict]:
    """The verdicts on the call that comes closest, and if it passes, on the first other call that falls short."""
    siblings, judged = Siblings(), []
    for call, delivery in deliveries:
        judged.append(examine(call, delivery, wanted, exchanges, explain=False, siblings=siblings))
    best = min(judged, key=_distance)
    if any(_distance(best)):
        return examine(*deliveries[judged.index(best)], wanted, exchanges)
    for (call, delivery), verdicts in zip(deliveries, judged, strict=True):
        if _falls_short(verdicts, Examination(call, delivery, exchanges), wanted):
            number, good = named.index(call), named.index(deliveries[judged.index(best)][0])
            hint = (
                f"\n  note  this is call {number} of {len(named)}, counted from 0, and call {good} passes; "
                f"if they are meant to differ, pick one with `call={good}` or `arguments=`"
            )
            explained = examine(call, delivery, wanted, exchanges, siblings=siblings)
            return best + [replace(verdict, failure=verdict.failure + hint) for verdict in explained if verdict.failure]
    return best


def _falls_short(verdicts: list[Verdict], examination: Examination, wanted: Expectation) -> bool:
    """Whether a call only lacks something that is expected. One with other text or media is another outcome."""
    failed = {(verdict.item, verdict.outcome) for verdict in verdicts if verdict.failure}
    if (Item.ARGUMENTS, Outcome.DIFFER) in failed:
        return False
    if any(outcome == Outcome.CHANGED for _, outcome in failed):
        return True
    items = {item for item, _ in failed}
    is_other_outcome = (
        (Item.ERROR_FLAG, Outcome.WRONGLY_SET) in failed
        or (Item.TEXT in items and examination.has_other_text(wanted.texts))
        or (bool(items - {Item.TEXT, Item.ERROR_FLAG}) and examination.has_other_file(wanted.files))
    )
    return bool(failed) and not is_other_outcome


def _distance(verdicts: list[Verdict]) -> tuple[bool, int]:
    failed = [verdict for verdict in verdicts if verdict.failure]
    return any(verdict.outcome == Outcome.DIFFER for verdict in failed), len(failed)


def no_result(tool: str, dialect: str, calls: Sequence[ToolCall], exchanges: Sequence[Exchange]) -> Verdict:
    asked = [exchange for exchange in exchanges if exchange.wire and dialect in ("", exchange.dialect)]
    names = sorted({call.name for call in calls})
    if not asked:
        headline = f"{tool}: no request reached a model"
        advice = "run the agent inside the test, on a real HTTP transport; mock and ASGI transports are left alone"
    elif tool in names:
        headline = f"{subject(tool, asked[-1].wire, asked[-1].index)}: the result was lost; no request answers the call"
        advice = "send a result with the id and the name of the model's call"
    else:
        headline = f"{subject(tool, asked[-1].wire, asked[-1].index)}: no result, since no call has that name"
        advice = f"the calls are named {', '.join(names)}" if names else "the model called no tool; script a `Call`"
    failure = diagnostic(headline, help=advice)
    return Verdict(asked[-1].dialect if asked else "", tool, Item.RESULT, Outcome.LOST, failure)
