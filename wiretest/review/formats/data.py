"""A review as JSON, with nothing cut short. docs/diff.md describes it."""

import json
from dataclasses import asdict
from typing import Any

from wiretest.conversation.differences import ABSENT, Difference
from wiretest.review.changes import Change, Occurrence, Review
from wiretest.review.formats.wording import HEADINGS


def render(review: Review) -> str:
    folded = set(review.folded)
    document = {
        "before": review.before,
        "after": review.after,
        **{str(trend): [*map(_change, review.of_trend(trend))] for trend in HEADINGS},
        "accepted_offline": [
            {"file": file.name, "exchange": index} for file, indexes in review.offline for index in indexes
        ],
        "files": [
            {
                "file": file.name,
                "kind": file.latest.kind,
                "status": file.status,
                "renamed_from": file.before.name if file.before and file.is_renamed else None,
                "folded": file in folded,
            }
            for file in review.files
        ],
        "damaged": [
            {"file": name, "side": "after" if is_current else "before", "cause": cause}
            for name, cause, is_current in review.damaged
        ],
    }
    # ASCII, so that no recorded character can act on a terminal.
    return json.dumps(document, indent=2) + "\n"


def _change(change: Change) -> dict[str, Any]:
    verdict = change.verdict
    return {
        "title": change.title,
        "wire": change.dialect or None,
        "verdict": verdict and dict(zip(("tool", "item", "before", "after"), verdict, strict=False)),
        "places": [*map(_place, change.places)],
    }


def _place(place: Occurrence) -> dict[str, Any]:
    return {
        "file": place.file.name,
        "exchange": place.request,
        "differences": [*map(_difference, place.differences)],
        "findings": [*map(asdict, place.findings)],
    }


def _difference(difference: Difference) -> dict[str, Any]:
    return {key: value for key, value in difference._asdict().items() if value is not ABSENT}
