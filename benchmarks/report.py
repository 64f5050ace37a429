"""Prints figures as Markdown tables, a row at a time."""

from dataclasses import dataclass

from benchmarks.provider import Provider


@dataclass
class Bench:
    """What every part of the benchmark works with."""

    provider: Provider
    quick: bool

    def size(self, full):
        """A count of requests, turns, files or tests."""
        return max(2, min(full // 20, 10)) if self.quick else full

    def rounds(self, full):
        return 1 if self.quick else full


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(value, base):
    """`None` stands for a contender that failed."""
    if value is None or base is None:
        return "fails"
    if base <= 0:
        return "below noise"
    return f"{value / base:.{2 if value < 10 * base else 0}f}"


def milliseconds(seconds):
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 0}f} ms"
