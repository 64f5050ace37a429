"""One probe from its plan to its results, held against what the rules would have said."""

from dataclasses import asdict, replace
from datetime import date
from typing import Any

from wiretest.conversation import media
from wiretest.conversation.http import Request
from wiretest.conversation.measurement import Measurement
from wiretest.conversation.parts import Media
from wiretest.probe.asker import Asker, Stop
from wiretest.probe.destination import Destination
from wiretest.probe.refusals import Pair, Refusal, choose_examples, try_pair
from wiretest.probe.samples import showing
from wiretest.probe.sight import Sight, SightProbe
from wiretest.rules.measured import BY_FATE
from wiretest.rules.media_support import UNSEEN, fate_of
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.options import Options
from wiretest.wires.drafts import BYTES_PER_TOKEN

Report = dict[str, Any]
"""Plain JSON, which is also what `--format json` prints."""

_TOKENS_OF_A_FILE = 1500
_TOKENS_OF_TOOL_USE = 500
"""Providers add a prompt of their own to a request that offers tools."""


class Probe:
    def __init__(self, destination: Destination, options: Options, max_tokens: int) -> None:
        self.destination = destination
        # The comparison is with the rules as they come, not with an earlier probe.
        self._options = replace(options, measured=())
        self._max_tokens = max_tokens
        self._sight = SightProbe(destination, max_tokens)
        self._pairs, self._left_out = choose_examples(destination, max_tokens)
        self._refusals: list[tuple[Pair, Refusal]] = []
        self._stopped = "it was interrupted"

    def estimate(self) -> tuple[int, int]:
        """The most requests that it sends, and roughly their tokens, in and out."""
        requests = [*self._sight.most_requests(), *(one for pair in self._pairs for one in (pair.bad, pair.good))]
        requests.append(self._sight.request())
        texts = [media.conceal(request.body.decode()) for request in requests]
        files = sum(len(text) < request.size for text, request in zip(texts, requests, strict=True))
        each = _TOKENS_OF_TOOL_USE + self._max_tokens
        return len(requests), sum(map(len, texts)) // BYTES_PER_TOKEN + files * _TOKENS_OF_A_FILE + each * len(texts)

    def run(self, asker: Asker) -> None:
        """After an interruption, `report` has what was found until then."""
        try:
            self._sight.run(asker)
            in_doubt = []
            for pair in self._pairs:
                in_doubt.append((pair, refusal := try_pair(asker, pair)))
                # Until the server accepts something again, it may be failing whatever it is sent.
                if refusal.good == "accepted":
                    self._refusals += in_doubt
                    in_doubt = []
            if in_doubt:
                self._sight.require_sound(asker)
                self._refusals += in_doubt
            self._stopped = ""
        except Stop as stop:
            self._stopped = str(stop)

    def report(self, requests: int) -> Report:
        destination, sights = self.destination, self._sight.sights()
        takes_no_images = any(
            (one.kind, one.place, one.outcome) == ("image", "after-results", "refused") for one in sights
        )
        return {
            "wiretest_probe": 1,
            "host": destination.host,
            "wire": destination.wire,
            "model": destination.model,
            "date": date.today().isoformat(),
            "requests": requests,
            "stopped": self._stopped,
            "media": list(map(self._media_row, sights)),
            "rules": [self._rule_row(pair, refusal, takes_no_images) for pair, refusal in self._refusals],
            "left_out": [{"rule": rule, "reason": reason} for rule, reason in self._left_out.items()],
        }

    def _media_row(self, sight: Sight) -> Report:
        request = self._sight.request(sight.place, showing(sight.kind, "0"))
        log, is_moved = self._judged(request), sight.place == "after-results"
        fate, _ = fate_of(log.exchanges[0], Media("", sight.kind), is_moved=is_moved, is_error=False)
        expected = "seen" if is_moved else fate
        if errors := [one.effect for one in log.findings if one.severity == "error"]:
            expected = "refused" if "rejected" in errors else "ignored"
        disagreement = ""
        if sight.outcome == "seen" and expected in UNSEEN:
            disagreement = f"the model sees it, and wiretest takes it for {expected}"
        elif sight.outcome in UNSEEN and expected not in UNSEEN:
            disagreement = f"it is {sight.outcome}, and wiretest {'only warns' if log.findings else 'passes it'}"
        return asdict(sight) | {"expected": expected, "disagreement": disagreement}

    def _rule_row(self, pair: Pair, refusal: Refusal, takes_no_images: bool) -> Report:
        expected, of_good = self._expected(pair.bad), self._expected(pair.good)
        disagreement = ""
        if refusal.outcome == "refused" and expected != "refused":
            stance = "only warns" if expected == "unknown" else "expects no refusal"
            disagreement = f"the server refuses it, and wiretest {stance}"
        elif refusal.outcome == "accepted" and expected == "refused":
            disagreement = "the server accepts it, and wiretest fails it as refused"
        elif refusal.good == "accepted" and of_good == "refused":
            disagreement = "the server accepts the good example, and wiretest fails it as refused"
        elif refusal.good == "refused" and of_good == "accepted":
            # The table of media has said that already.
            has_image = any(media.embedded_in(pair.good.body.decode()))
            disagreement = "" if has_image and takes_no_images else "the server refuses the good example"
        return asdict(refusal) | {"expected": expected, "disagreement": disagreement}

    def _expected(self, request: Request) -> str:
        severities = {one.severity for one in self._judged(request).findings if one.effect == "rejected"}
        return "refused" if "error" in severities else "unknown" if severities else "accepted"

    def _judged(self, request: Request) -> ExchangeLog:
        log = ExchangeLog(self._options)
        log.add(request)
        return log


def disagreements(report: Report) -> list[tuple[str, Report]]:
    """Each with the name of what it is about."""
    rows = [(f"{row['kind']} {row['place']}", row) for row in report["media"]]
    return [(name, row) for name, row in rows + [(row["rule"], row) for row in report["rules"]] if row["disagreement"]]


def measurement_of(report: Report) -> Measurement:
    """What the evidence supports. Of the rules, only those on which it changes anything."""
    sights = [(row["kind"], row["place"], row["outcome"]) for row in report["media"] if row["outcome"] != "unknown"]
    rules = [
        (row["rule"], row["outcome"])
        for row in report["rules"]
        if row["outcome"] not in ("unknown", row["expected"]) and row["disagreement"] and row["rule"] not in BY_FATE
    ]
    return Measurement(report["host"], report["wire"], report["model"], report["date"], tuple(sights), tuple(rules))
