"""What `wiretest probe` found one model on one host to do. It outranks whatever the rules' tables say."""

from dataclasses import dataclass
from typing import Literal

Fate = Literal["seen", "ignored", "refused", "unknown"]
Position = Literal["in-result", "in-failed-result", "after-results"]
Answer = Literal["accepted", "refused"]


@dataclass(frozen=True)
class Measurement:
    host: str
    """With its port, unless that is the scheme's own."""
    wire: str
    model: str
    date: str
    media: tuple[tuple[str, Position, Fate], ...] = ()
    rules: tuple[tuple[str, Answer], ...] = ()
    """What the host made of each rule's bad example, where it took the good one."""

    @property
    def source(self) -> str:
        return f"measured by `wiretest probe` for {self.model} at {self.host} on {self.date}"

    def fate(self, kind: str, position: Position) -> Fate:
        return next((fate for *where, fate in self.media if where == [kind, position]), "unknown")
