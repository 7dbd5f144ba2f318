"""What learning from trips reports: drift events, what was set aside, and the speeds learned."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from routeq.kernels.arrays import Floats, Indices
from routeq.learning.model import Model


@dataclass(frozen=True)
class DriftEvent:
    """An edge's recent times differ from its earlier ones."""

    street: str  # its name, or else its two ends
    time: datetime  # on the network's clock
    earlier_s: float  # the two samples' means
    recent_s: float
    nodes: tuple[Hashable, Hashable]

    def __str__(self) -> str:
        means = f"from {self.earlier_s:,.1f} s to {self.recent_s:,.1f} s"
        return f"{self.street} went {means} at {self.time:%Y-%m-%d %H:%M %Z}"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"time": self.time.isoformat(), "nodes": list(self.nodes)}


class SetAside(NamedTuple):
    trip: int  # its position in the batch
    name: str
    reason: str
    edges: int | None = None  # how many of its edges; None for the whole trip


@dataclass
class Learned:
    """What became of a batch of trips. Each trip is used, a duplicate or wholly set aside."""

    used: list[int] = field(default_factory=list)  # positions in the batch
    duplicates: list[int] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    passages: int = 0  # how many times over an edge the model took in
    events: list[DriftEvent] = field(default_factory=list)


class Speeds(NamedTuple):
    """The observed edges. Speeds are NaN on a network without lengths."""

    edges: Indices
    passages: Floats
    map_s: Floats
    learned_s: Floats
    map_kph: Floats
    learned_kph: Floats


def learned_speeds(model: Model, at: float | None) -> Speeds:
    """At a time or, with None, each edge's own level over the whole day."""
    network, edges, records = model.network, model.edges, model.records
    map_s = network.time_s[edges]
    learned_s = model.levels() if at is None else model.forecast(at).times[edges]
    with np.errstate(divide="ignore", invalid="ignore"):
        map_kph, learned_kph = network.length_m[edges] * 3.6 / np.array([map_s, learned_s])
    return Speeds(edges, records["count"].copy(), map_s, learned_s, map_kph, learned_kph)
