"""Counts findings on requests that a provider accepted, in folders of real recordings.

usage: python scripts/precision.py FOLDER...

Exits 1 if an error says "rejected" of an accepted request, or if 2% or more of those requests have a warning.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import wiretest

MOST_WARNED = 0.02


def recordings(folders: list[str]) -> Iterator[tuple[Path, wiretest.Traffic]]:
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*") if path.is_file()):
        try:
            yield path, wiretest.load(path)
        except wiretest.WiretestError as error:
            print(f"skipped {error}", file=sys.stderr)


def main(folders: list[str]) -> int:
    totals: Counter[str] = Counter()
    by_rule: Counter[str] = Counter()
    for path, traffic in recordings(folders):
        findings = traffic.findings
        asked = [exchange for exchange in traffic.exchanges if exchange.wire]
        totals["recordings"] += bool(asked)
        for exchange in asked:
            status, found = exchange.response.status, [one for one in findings if one.exchange == exchange.index]
            if status in (400, 422):
                totals.update(["refused"] + ["refused, with a finding"] * bool(found))
            elif 200 <= status < 300:
                totals.update(["accepted", *{f"accepted, with a finding: {one.severity}" for one in found}])
                by_rule.update(f"{one.severity} {one.effect} {one.rule}" for one in found)
                for one in found:
                    if (one.severity, one.effect) == ("error", "rejected"):
                        totals["false alarms"] += 1
                        print(f"false alarm in {path}: {one}")
    for name, count in [*sorted(by_rule.items()), *sorted(totals.items())]:
        print(f"{count:6}  {name}")
    # With no accepted request, nothing was measured.
    few_warnings = totals["accepted, with a finding: warning"] < MOST_WARNED * totals["accepted"]
    return 0 if few_warnings and not totals["false alarms"] else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
