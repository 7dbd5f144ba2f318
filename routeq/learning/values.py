"""The learner's values: V(s) = min over moves of cost(move) + V(next state), undiscounted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import FIRST_GOAL, NO_WAY, Counts, Floats, Indices
from routeq.kernels.sweep import empty_queue, follow, forget, sweep
from routeq.network.network import Network


class Ends(NamedTuple):
    """States where a trip may start or stop, and what it costs to do so at each."""

    states: Indices
    costs: Floats

    @classmethod
    def of(cls, states: Sequence[int] | Indices, costs: Sequence[float] | Floats) -> "Ends":
        return cls(np.array(states, np.uint32), np.array(costs, np.float64))


class Values:
    """Every state's cost to go to its best goal, and the move that it takes.

    `outward` turns every move round, which gives the cost from the goals and the way back to them.
    """

    def __init__(
        self, network: Network, cost: Floats, goals: Ends, *, outward: bool = False
    ) -> None:
        self.network = network
        self._moves = network.moves_turned_round if outward else network.moves
        states = len(network.moves.node)
        self.value = np.full(states, np.inf)
        self.choice = np.full(states, NO_WAY, np.int32)
        self._queue = empty_queue(states)
        self._band = _usual_band(cost)
        self._sweep(cost, goals)

    def repair(self, cost: Floats, changed: Indices, goals: Ends) -> None:
        """Follow a change to some edges' costs, or to the same goals' costs. Not for `outward`."""
        moves, head = self.network.moves, self.network.head
        forget(moves, cost, head, changed, *goals, self.value, self.choice, self._queue)
        self._sweep(cost, goals)

    def way(self, state: int) -> tuple[Indices, int]:
        """The greedy edges from a state with a finite value, and the index of their goal."""
        return follow(self._moves, self.choice, int(state))

    def next_states(self) -> Counts:
        """Where each state's move leads. One with no move stays."""
        after, moving = np.arange(len(self.choice)), self.choice >= 0
        after[moving] = self._moves.target[self.choice[moving]]
        return after

    def last_states(self) -> Counts:
        """Where each state's way ends. One with no way stays."""
        return chain_ends(self.next_states())

    def goals_reached(self) -> Counts:
        """By state: the index of the goal that its way leads to, or -1."""
        return FIRST_GOAL - self.choice[self.last_states()].astype(np.int64)

    def _sweep(self, cost: Floats, goals: Ends) -> None:
        sweep(self._moves, cost, *goals, self.value, self.choice, self._queue, self._band)


def chain_ends(after: Counts) -> Counts:
    """Where following `after` from each index stops, at one that leads to itself."""
    ends, going = after.copy(), np.flatnonzero(after[after] != after)
    while len(going):  # each round doubles the distance covered
        ends[going] = farther = ends[ends[going]]
        going = going[ends[farther] != farther]
    return ends


def _usual_band(cost: Floats) -> float:
    """Two usual edges: a wider band repeats work, and a narrower one takes more rounds."""
    sample = cost[:: len(cost) // 500 + 1]
    sample = np.sort(sample[(sample > 1e-100) & (sample < np.inf)])
    return 2 * float(sample[len(sample) // 2]) if len(sample) else 1.0
