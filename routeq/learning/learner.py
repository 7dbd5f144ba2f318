"""The learner: a model of each edge's cost, and prioritized planning on that model."""

import threading
from typing import NamedTuple

import numpy as np

from routeq.errors import InputError
from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.focus import Scratch, focus
from routeq.kernels.sweep import follow
from routeq.learning.model import Model
from routeq.learning.probing import hopeful_times
from routeq.learning.shaping import lowest_cost_per_m
from routeq.learning.values import Ends
from routeq.network.network import Network


class Way(NamedTuple):
    cost: float
    start: int  # which of the starts
    edges: Indices
    goal: int  # which of the goals


class Learner:
    def __init__(self, network: Network, weight: str) -> None:
        if weight not in ("time", "length"):
            raise InputError(f"Unknown weight {weight!r}. Choose time or length.")
        if weight == "length" and np.isnan(network.length_m[0]):
            raise InputError("This network has times but no lengths. Use the weight time.")
        self.network = network
        self.weight = weight
        self.model = Model(network)
        self.rng = np.random.default_rng()  # for exploring routes; replace it to seed them
        self._shaped: tuple[Floats | None, float] = (None, 0.0)
        self._thread = threading.local()

    def times(self, at: float) -> Floats:
        """Each edge's expected time at a Unix time. The array is replaced, never changed."""
        return self.model.forecast(at).times

    def costs(self, at: float, *, explore: bool = False) -> Floats:
        if self.weight == "length":
            return self.network.length_m
        return hopeful_times(self.model, at, self.rng) if explore else self.times(at)

    def best_way(self, cost: Floats, open_cost: Floats, starts: Ends, goals: Ends) -> Way | None:
        """Plan one trip. `cost` is nowhere below `open_cost`, an array that never changes."""
        network, scratch = self.network, self._scratch()
        shaped_for, per_m = self._shaped
        if shaped_for is not open_cost:
            per_m = lowest_cost_per_m(network, open_cost)
            self._shaped = open_cost, per_m
        total, start = focus(network.moves, cost, network.space, per_m, *starts, *goals, scratch)
        if start < 0:
            return None
        return Way(total, start, *follow(network.moves, scratch.choice, int(starts.states[start])))

    def _scratch(self) -> Scratch:
        if not hasattr(self._thread, "scratch"):
            states, moves = len(self.network.moves.node), len(self.network.moves.edge)
            self._thread.scratch = Scratch(
                value=np.full(states, np.inf),
                choice=np.empty(states, np.int32),
                settled=np.zeros(states, bool),
                touched=np.empty(states, np.uint32),
                priorities=np.empty(states + moves),
                items=np.empty(states + moves, np.uint32),
            )
        scratch: Scratch = self._thread.scratch
        return scratch
