"""What became of the trips that `Router.learn` was given."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from routeq.routing.observing import DriftEvent

MOST_NAMED = 1000  # trips left out, and drift events; the counts go on


class LeftOut(NamedTuple):
    trip: str
    reason: str  # one of a few
    detail: str = ""


@dataclass(repr=False)
class TripReport:
    """Each trip is used, a duplicate or left out. A passage is one trip's time over one edge."""

    trips: int = 0
    used: int = 0
    duplicates: int = 0  # given twice, or learned before
    trips_left_out: Counter[str] = field(default_factory=Counter)  # by reason
    left_out: list[LeftOut] = field(default_factory=list)
    fixes: int = 0  # rows, be they positions or nodes
    fixes_left_out: Counter[str] = field(default_factory=Counter)
    passages: int = 0  # that the model took in
    passages_left_out: Counter[str] = field(default_factory=Counter)
    drift_events: int = 0
    events: list[DriftEvent] = field(default_factory=list)  # the latest
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        rest = f"{self.duplicates:,} duplicates, {self.trips_left_out.total():,} left out"
        return f"TripReport({self.used:,} of {self.trips:,} trips used, {rest})"

    def leave_out(self, trip: str, reason: str, detail: str = "") -> None:
        self.trips_left_out[reason] += 1
        if len(self.left_out) < MOST_NAMED or self.trips_left_out[reason] == 1:
            self.left_out.append(LeftOut(trip, reason, detail))

    def add_events(self, events: list[DriftEvent]) -> None:
        self.drift_events += len(events)
        self.events = [*self.events, *events][-MOST_NAMED:]

    def to_dict(self) -> dict[str, Any]:
        counters = {k: dict(v.most_common()) for k, v in vars(self).items() if type(v) is Counter}
        lists = {
            "left_out": [entry._asdict() for entry in self.left_out],
            "events": [event.to_dict() for event in self.events],
        }
        return vars(self) | counters | lists
