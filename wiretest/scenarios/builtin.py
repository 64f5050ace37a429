"""The built-in scenarios, in their sets.

No two calls of a scenario return the same text or the same file, so that a swap between calls shows.
"""

from collections.abc import Sequence

from wiretest.scenarios import sample_media
from wiretest.scenarios.scenario import Answer, Attachment, Output, Scenario

_SCRIPTS = 'Größe 日本語 한국어 العربية עברית हिन्दी 🧾👩‍👩‍👧 e\u0301 "quoted" back\\slash\ttab <b>&amp;</b>'


def _read(page: str, text: str, *, failed: bool = False) -> Answer:
    return Answer("read_page", {"page": page}, Output(text, failed=failed))


def _shot(page: str, text: str, formats: Sequence[str] = ("png",), *, failed: bool = False) -> Answer:
    files = [getattr(sample_media, kind)(f"{page} {number}") for number, kind in enumerate(formats)]
    return Answer("screenshot", {"page": page}, Output(text, tuple(map(Attachment, files)), failed=failed))


_INVOICE = Output("The invoice has one sheet.", documents=(Attachment(sample_media.pdf("Invoice 4471")),))

_RESULTS = (
    Scenario("text", [[_read("home", "The shop opens at nine.")]]),
    Scenario("text-and-image", [[_shot("cart", "The cart holds two lamps.")]]),
    Scenario("image-only", [[_shot("logo", "")]]),
    Scenario("several-images", [[_shot("gallery", "The gallery fills three screens.", ("png", "jpeg", "png"))]]),
    Scenario("pdf", [[Answer("print_page", {"page": "invoice"}, _INVOICE)]]),
    Scenario("failure", [[_read("orders", "The orders took over 30 s to load.", failed=True)]]),
    Scenario("failure-with-image", [[_shot("checkout", "The pay button never appeared.", failed=True)]]),
    Scenario("parallel-images", [[_shot("chairs", "Four chairs are listed."), _shot("desks", "One desk is left.")]]),
    Scenario(
        "parallel-failures",
        [
            [
                _read("account", "The account needs a login.", failed=True),
                _shot("admin", "The browser closed early.", (), failed=True),
            ]
        ],
    ),
    Scenario(
        "two-rounds",
        [[_shot("search", "The search has ten hits.")], [_shot("product", "The lamp costs 40 euros.")]],
        follow_ups=["Which of the two pages was brighter?"],
    ),
    Scenario("empty-output", [[_read("blank", "")]]),
    Scenario("long-unicode", [[_read("terms", "\n".join(f"§{number} {_SCRIPTS}" for number in range(1, 201)))]]),
    Scenario("text-only-model", [[_shot("map", "The store is by the river.")]], vision=False),
    Scenario(
        "switch-to-vision",
        [[_shot("banner", "The sale ends on Friday.")]],
        vision=False,
        follow_ups=["You can see now. Which colours does the page have?"],
    ),
)

_TWO_CALLS = [[_read("Größen 日本語 🧾", "The sizes run small."), _shot("hours", "The café is closed.", ())]]
_SAVE = [
    [Answer("save_page", {"page": "about", "text": "We have sold lamps since 1984, and desks too."}, Output("Saved."))]
]
_FILLER = ("comments", "crlf", "empty-choices", "empty-text", "finish-twice", "keepalive", "null-calls", "padding")

_STREAMS = (
    *(
        Scenario(quirk, _TWO_CALLS, stream=True, quirks=[quirk])
        for quirk in ("split-bytes", "interleaved", "no-index", "repeated-id", "whole-call", "finish-stop")
    ),
    Scenario("packed-calls", _TWO_CALLS, stream=True, quirks=["calls-together", "finish-with-call"]),
    Scenario("filler", _TWO_CALLS, stream=True, quirks=_FILLER),
    Scenario(
        "empty-arguments",
        [[Answer("list_pages", {}, Output("The shop has nine pages."))]],
        stream=True,
        quirks=["empty-arguments"],
    ),
    Scenario("cut-connection", _SAVE, stream=True, cut="connection"),
    Scenario("cut-end", _SAVE, stream=True, cut="end"),
    Scenario("cut-max-tokens", _SAVE, cut="max_tokens"),
    Scenario("cut-error", _SAVE, stream=True, cut="error"),
)

_TO_KEEP = [[_shot("sofas", "Two sofas are on sale."), _read("prices", "The prices need a login.", failed=True)]]
_AGAIN = ["Which of the two pages did you see?"]

_HISTORY = (
    Scenario("saved-and-loaded", _TO_KEEP, follow_ups=_AGAIN, upset="reload"),
    Scenario("changed-provider", _TO_KEEP, follow_ups=_AGAIN, upset="other_provider"),
    Scenario("retried", _TO_KEEP, follow_ups=_AGAIN, upset="429"),
)

SETS = {"results": _RESULTS, "streams": _STREAMS, "history": _HISTORY}
SCENARIOS = (*_RESULTS, *_STREAMS, *_HISTORY)
