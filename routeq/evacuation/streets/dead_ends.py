"""Which end of a home's street leads nowhere, but back past the home."""

import numpy as np

from routeq.evacuation.streets.closures import leading_to
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.assignment.routes import latest_departures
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

    Attributes:
        leave_by_s: By node: the last moment to leave it for an exit. Below 0 if there is no way.
        is_always_open: By node: whether closures leave a way to an exit open throughout.
    """

    def __init__(
        self, network: Network, shut: Flags, exits: Indices, time_s: Floats, lost_s: Floats
    ) -> None:
        self._network = network
        self._exits = set(exits.tolist())
        self._is_open = np.asarray(~shut.all(axis=0))
        self.leave_by_s = np.full(len(network.xy), np.inf)
        if np.isfinite(lost_s).any():
            moves = network.moves
            latest_s = np.where(np.isin(moves.node, exits), np.inf, -np.inf)
            choice = np.full(len(latest_s), -1, np.int32)
            latest_departures(
                moves, time_s, np.where(lost_s > 0, lost_s, -np.inf), latest_s, choice
            )
            self.leave_by_s = latest_s[moves.first_state[:-1]]
        self.is_always_open = np.ones(len(network.xy), bool)
        if shut.any():
            self.is_always_open = leading_to(network, exits, np.asarray(~shut.any(axis=0)))
        self._known: dict[tuple[int, int], bool] = {}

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
            if here == far_end or here in self._exits or len(seen) > _MOST_NODES:
                return False
            state = moves.first_state.item(here)
            leaving = moves.leaving[moves.first_out[state] : moves.first_out[state + 1]]
            for onto in moves.edge[leaving].tolist():
                there = network.head.item(onto)
                if onto not in own and self._is_open[onto] and there not in seen:
                    seen.add(there)
                    waiting.append(there)
        return True
