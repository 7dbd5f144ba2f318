"""The learner: a model of each edge's cost, and prioritized planning on that model."""

import threading
from typing import NamedTuple

import numpy as np

from routeq.errors import InputError
from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.focus import Scratch, focus
from routeq.kernels.hierarchy import Reach
from routeq.kernels.sweep import follow
from routeq.learning.exploration import hopeful_times
from routeq.learning.model import Model
from routeq.learning.shaping import NO_HIERARCHY, Shaping
from routeq.learning.values import Ends
from routeq.network.network import Network


class Way(NamedTuple):
    cost: float
    start: int  # which of the starts
    edges: Indices
    goal: int  # which of the goals


def check_weight(network: Network, weight: str) -> None:
    if weight not in ("time", "length"):
        raise InputError(f"Unknown weight {weight!r}. Choose time or length.")
    if weight == "length" and not network.has_lengths:
        raise InputError("This network has times but no lengths. Use the weight time.")


class Learner:
    def __init__(self, network: Network, weight: str) -> None:
        check_weight(network, weight)
        self.network = network
        self.weight = weight
        self.model = Model(network)
        self.rng = np.random.default_rng()  # for exploring routes; replace it to seed them
        self.shaping = Shaping(network)
        self._thread = threading.local()

    def times(self, at: float) -> Floats:
        """Each edge's expected time at a Unix time. The array is replaced, never changed."""
        return self.model.forecast(at).times

    def costs(self, at: float, *, explore: bool = False) -> Floats:
        if self.weight == "length":
            return self.network.length_m
        return hopeful_times(self.model, at, self.rng) if explore else self.times(at)

    def best_way(self, cost: Floats, floor: Floats | None, starts: Ends, goals: Ends) -> Way | None:
        """Plan one trip. `floor`, which shapes it, never changes and is nowhere above `cost`."""
        network, (scratch, reach) = self.network, self.memory()
        potential = (NO_HIERARCHY, 0.0) if floor is None else self.shaping.potential(floor)
        total, start, backups = focus(
            network.moves, cost, network.space, *potential, *starts, *goals, scratch, reach
        )
        self.shaping.count(backups)
        if start < 0:
            return None
        return Way(total, start, *follow(network.moves, scratch.choice, starts.states.item(start)))

    def memory(self) -> tuple[Scratch, Reach]:
        """This thread's working memory."""
        if not hasattr(self._thread, "memory"):
            states, moves = len(self.network.moves.node), len(self.network.moves.edge)
            scratch = Scratch(
                value=np.full(states, np.inf),
                choice=np.empty(states, np.int32),
                settled=np.zeros(states, bool),
                touched=np.empty(states, np.uint32),
                priorities=np.empty(states + moves),
                items=np.empty(states + moves, np.uint32),
            )
            reach = Reach(scratch.value.copy(), scratch.settled.copy(), scratch.touched.copy())
            self._thread.memory = scratch, reach
        memory: tuple[Scratch, Reach] = self._thread.memory
        return memory
