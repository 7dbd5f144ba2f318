"""Which end of a home's street leads nowhere, but back past the home."""

from functools import cached_property

import numpy as np

from routeq.evacuation.streets.closures import last_departures_s, leading_to
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.network.network import Network

_MOST_NODES = 100  # So many streets are taken to have another way out.


class DeadEnds:
    """Looks a little way beyond the ends of streets.

    Args:
        network: The streets.
        shut: By stage and edge.
        exits: The nodes of those in use.
        time_s: By edge: how long it takes.
        lost_s: By edge: when it can no longer be used.
    """

    def __init__(
        self, network: Network, shut: Flags, exits: Indices, time_s: Floats, lost_s: Floats
    ) -> None:
        self._network = network
        self._shut = shut
        self._is_open = np.asarray(~shut.all(axis=0))
        self._is_exit = np.zeros(len(network.xy), bool)
        self._is_exit[exits] = True
        self._time_s = time_s
        self._lost_s = lost_s
        self._known: dict[tuple[int, int], bool] = {}

    @cached_property
    def leave_by_s(self) -> Floats:
        """By node: the last moment to leave it for an exit. Below 0 if there is no way."""
        if np.isinf(self._lost_s).all():
            return np.full(len(self._is_exit), np.inf)
        return last_departures_s(self._network, self._is_exit, self._time_s, self._lost_s)

    @cached_property
    def is_always_open(self) -> Flags:
        """By node: whether closures leave a way to an exit open throughout."""
        if not self._shut.any():
            return np.ones(len(self._is_exit), bool)
        exits = np.flatnonzero(self._is_exit).astype(np.uint32)
        return leading_to(self._network, exits, np.asarray(~self._shut.any(axis=0)))

    def is_dead_end(self, node: int, edge: int) -> bool:
        """Whether no way leads from a node to an exit, other than along an edge or its twin."""
        if edge < 0 or self._network.twin[edge] < 0:
            return False
        if (node, edge) not in self._known:
            self._known[node, edge] = self._is_enclosed(node, edge)
        return self._known[node, edge]

    def _is_enclosed(self, node: int, edge: int) -> bool:
        network, moves = self._network, self._network.moves
        own = edge, network.twin.item(edge)
        far_end = network.tail.item(edge) + network.head.item(edge) - node
        waiting, seen = [node], {node}
        for here in waiting:
            if here == far_end or self._is_exit[here] or len(seen) > _MOST_NODES:
                return False
            state = moves.first_state.item(here)
            leaving = moves.leaving[moves.first_out[state] : moves.first_out[state + 1]]
            for onto in moves.edge[leaving].tolist():
                there = network.head.item(onto)
                if onto not in own and self._is_open[onto] and there not in seen:
                    seen.add(there)
                    waiting.append(there)
        return True
