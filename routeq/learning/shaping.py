"""Shaping: a reward of -cost + h(s) - h(s') focuses planning, and keeps the best route the best.

That holds for any potential h that never exceeds the true cost. Both potentials here are multiplied
by a factor that is taken from the present costs, so neither can be too large, however stale it is.
"""

from functools import cached_property

import numpy as np

from routeq.kernels.arrays import Floats
from routeq.kernels.hierarchy import Hierarchy
from routeq.learning.hierarchy import FittedHierarchy
from routeq.network.network import Network

SMALL_NETWORK_STATES = 5000  # the straight line is fast enough up to here
PLAIN_TRIPS = 8  # a program that asks for no more than this never waits for a hierarchy
TRIANGLES_PER_BACKUP = 100  # the two take about as long
LOOSEST_FACTOR = 0.6  # a hierarchy scaled down further is no better than the straight line

_NONE = np.empty(0, np.uint32)
NO_HIERARCHY = Hierarchy(_NONE, _NONE, _NONE, np.empty((2, 0)))


def lowest_cost_per_m(network: Network, cost: Floats) -> float:
    """The factor for the straight line, which allows for lifts, tunnels and learned speeds."""
    return _lowest_ratio(cost, network.span_m)


def _lowest_ratio(cost: Floats, measure: Floats) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        lowest = float(np.fmin.reduce(cost / measure))
    return lowest if lowest < np.inf else 0.0


class Shaping:
    """Chooses each trip's potential, and does the work of tightening it once that pays."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._trips = 0
        self._wanted = False  # whether to use a hierarchy
        self._floor: Floats | None = None  # the costs that `_potential` is a lower bound for
        self._potential = NO_HIERARCHY, 0.0
        self._is_stale = True  # until the hierarchy is exact for `_floor`
        self._stale_backups = 0

    @cached_property
    def hierarchy(self) -> FittedHierarchy | None:
        if len(self.network.moves.node) <= SMALL_NETWORK_STATES:
            return None
        return FittedHierarchy.build(self.network.moves)

    def potential(self, floor: Floats) -> tuple[Hierarchy, float]:
        """A hierarchy, or none for the straight line, and its factor. `floor` never changes."""
        self._trips += 1
        if not self._wanted and self._trips > PLAIN_TRIPS:
            self.tighten(floor)
        if floor is not self._floor:
            self._choose(floor)
        wasted = self._stale_backups * TRIANGLES_PER_BACKUP
        if self._wanted and self.hierarchy and wasted > self.hierarchy.triangles:
            self.tighten(floor)
        return self._potential

    def count(self, backups: int) -> None:
        self._stale_backups += backups * self._is_stale

    def tighten(self, floor: Floats) -> Hierarchy | None:
        """Make the hierarchy exact for `floor`, if this network has one."""
        self._wanted = True
        if self.hierarchy is None:
            return None
        if floor is not self._floor or self._is_stale:
            self._floor = None  # in case the fit is interrupted
            self.hierarchy.fit(floor)
            self._potential, self._floor = (self.hierarchy.arrays, 1.0), floor
            self._is_stale, self._stale_backups = False, 0
        return self.hierarchy.arrays

    def _choose(self, floor: Floats) -> None:
        hierarchy = self.hierarchy if self._wanted else None
        factor = min(_lowest_ratio(floor, hierarchy.basis), 1.0) if hierarchy else 0.0
        if hierarchy and factor >= LOOSEST_FACTOR:
            self._potential = hierarchy.arrays, factor
        else:
            self._potential = NO_HIERARCHY, lowest_cost_per_m(self.network, floor)
        self._floor, self._is_stale = floor, True
