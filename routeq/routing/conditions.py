"""What each edge costs once closures and pessimism are counted."""

import math
from numbers import Real
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.geometry.lines import any_box_meets
from routeq.network.network import Network
from routeq.network.snapping import SnappedPoint
from routeq.network.storeys import lie_on
from routeq.routing.closures import Closure, is_barred, near_m

HAZARD_COST_RADII = 20  # the worst cost of a hazard, as a trip of this many times `near_m`
EDGES_PER_TRIP = 10_000  # A pass over this many takes about as long as a trip.

_NO_EDGES = np.empty(0, np.uint32)


class Conditions:
    """Costs that are kept up to date in place, so that a small change takes little time.

    Args:
        network: The network.
        open_cost: By edge: its cost with nothing closed.
        pessimism: How far to keep from closures: 0 for not at all.

    Attributes:
        cost: By edge: infinite where it is closed, and raised by pessimism near a closure.
        closures: All that are in force, lasting or avoided.

    Raises:
        InputError: `pessimism` is not a finite number of zero or more.
    """

    def __init__(self, network: Network, open_cost: Floats, pessimism: float = 0.0) -> None:
        if not (isinstance(pessimism, float | Real) and 0 <= pessimism < math.inf):
            raise InputError(f"pessimism must be zero or more, not {pessimism!r}.")
        self.network = network
        self.open_cost = self.cost = open_cost  # shared until the first change
        self.closures: tuple[Closure, ...] = ()
        self._lasting: tuple[Closure, ...] = ()
        self._lasting_cost: Floats | None = None
        self._lower_bound = open_cost
        self._bound_by: frozenset[Closure] = frozenset()  # the closures that it knows of
        self._loose_uses = 0
        self.areas: NDArray[Any] = np.empty(0, object)  # every closed polygon
        self._boxes: Floats = np.empty((0, 4))  # their bounds
        self.last_inside: tuple[bytes, Any] = b"", None  # kept by `way_out.inside_at`
        self._closed_by = self._near_to = np.empty(0, np.int32)  # by edge: how many closures
        self._penalty = pessimism / (1 + pessimism) * self._hazard_cost() if pessimism else 0.0

    @property
    def lower_bound(self) -> Floats:
        """Costs that `cost` is nowhere below, to which shaping fits its potential.

        A new array takes a pass over the whole map. So for a while after a closure, the old serves.
        """
        if self._lower_bound is not self._lasting_cost:
            self._loose_uses += 1
            if self._loose_uses * EDGES_PER_TRIP > len(self.cost):
                return self.lasting_cost()
        return self._lower_bound

    def lasting_cost(self) -> Floats:
        """The costs under lasting closures alone, as an array that never changes."""
        if self._lasting_cost is None:
            self._lasting_cost = self.open_cost.copy() if self._lasting else self.open_cost
            for closure in self._lasting:
                self._lasting_cost[closure.edges] = np.inf
            self._lower_bound = self._lasting_cost
            self._bound_by = frozenset(self._lasting)
            self._loose_uses = 0
        return self._lasting_cost

    def cost_now(self) -> Floats:
        """`cost`, as an array that never changes."""
        return self.lasting_cost() if self.closures == self._lasting else self.cost.copy()

    def update(
        self, open_cost: Floats, lasting: tuple[Closure, ...], avoided: tuple[Closure, ...] = ()
    ) -> Indices | None:
        """Bring the costs up to date.

        Args:
            open_cost: By edge: its cost with nothing closed. Changed costs must come in a new
                array.
            lasting: The router's closures.
            avoided: Those of this question alone.

        Returns:
            The edges whose cost may have changed, or None if all is as it was.
        """
        if open_cost is not self.open_cost or lasting != self._lasting:
            self._lasting = lasting
            self._lasting_cost = None
            if open_cost is not self.open_cost or not self._bound_by.issubset(lasting):
                self._lower_bound = open_cost
                self._bound_by = frozenset()
        closures = lasting + avoided
        if open_cost is self.open_cost and closures == self.closures:
            return None
        if self.cost is self.open_cost:
            self.cost = self.cost.copy()
            self._closed_by, self._near_to = np.zeros((2, len(open_cost)), np.int32)
        changes = [_NO_EDGES]
        if open_cost is not self.open_cost:
            changes.append(np.flatnonzero(open_cost != self.open_cost).astype(np.uint32))
        before = set(self.closures)
        now = set(closures)
        for closure in before ^ now:
            step = 1 if closure in now else -1
            self._closed_by[closure.edges] += step
            changes.append(closure.edges)
            if self._penalty:
                self._near_to[closure.edges_near] += step
                changes.append(closure.edges_near)
        self.open_cost = open_cost
        self.closures = closures
        self.areas = np.concatenate([self.areas[:0], *(closure.parts for closure in closures)])
        self._boxes = shapely.bounds(self.areas)
        self.last_inside = (b"", None)
        changed = np.concatenate(changes)
        # Beyond an eighth of the edges, it is quicker to redo all than to pick some out.
        to_redo = changed if 8 * len(changed) < len(open_cost) else slice(None)
        self.cost[to_redo] = np.where(self._closed_by[to_redo], np.inf, self._passable(to_redo))
        return changed

    def piece_cost(self, edge: int, enter: float, leave: float) -> float:
        """Find the cost of part of an edge, which may be clear though the whole is closed.

        Args:
            edge: The edge, or -1 for standing at a node.
            enter: The fraction at which the part begins.
            leave: The fraction at which it ends.

        Returns:
            The cost, which is infinite if the part is closed.
        """
        if edge < 0:
            return 0.0
        whole = self.cost.item(edge)
        if whole < math.inf:
            return (leave - enter) * whole
        if self.bars_road(edge, enter, leave):
            return math.inf
        if self.network.meets(self.areas, edge, enter, leave):
            return math.inf
        return (leave - enter) * float(self._passable(edge))

    def bars_road(self, edge: int, enter: float, leave: float) -> bool:
        """Whether anything but an area shuts an edge between two fractions."""
        return any(closure.bars_road(edge, enter, leave) for closure in self.closures)

    def barring(self, spot: SnappedPoint) -> Closure | None:
        """An exclusion or a limit that keeps the traveller off a point's street altogether."""
        barring = [closure for closure in self.closures if closure.barred_by]
        if not barring:
            return None
        network = self.network
        if spot.edge >= 0:
            edges = [edge for edge, _ in network.edges_along(spot.edge)]
        else:
            moves = network.moves
            first, stop = moves.first_out[moves.first_state[spot.node : spot.node + 2]].tolist()
            edges = moves.edge[
                [*network.moves_into(spot.node), *moves.leaving[first:stop]]
            ].tolist()
        by_edge = [next((c for c in barring if edge in c.strictly_shut), None) for edge in edges]
        return by_edge[0] if by_edge and all(by_edge) else None

    def closed_roads(self) -> Indices:
        """The edges that are closed as roads or lifts, and not by an area."""
        roads = (closure.edges for closure in self.closures if closure.area is None)
        return np.concatenate([_NO_EDGES, *roads])

    def holding(self, xy: tuple[float, float], level: float) -> Flags:
        """Which of the areas a point is in."""
        return np.asarray(shapely.intersects_xy(self.areas, *xy) & lie_on(self.areas, level))

    def covers(self, xy: tuple[float, float], level: float) -> bool:
        """Whether a point on a level lies in any closed area."""
        return self._may_meet(xy, xy) and bool(self.holding(xy, level).any())

    def bars(self, goal: SnappedPoint) -> bool:
        """Whether a goal lies in a closed area, or is an exit with one across its threshold."""
        if self.covers(goal.asked_xy, goal.level):
            return True
        return bool(self.closures) and is_barred(goal, self.areas)

    def cuts_off(self, spot: SnappedPoint) -> bool:
        """Whether the line from a place as given to its snapped point enters a closed area."""
        if spot.xy == spot.asked_xy or not self._may_meet(spot.xy, spot.asked_xy):
            return False
        crossed = shapely.intersects(self.areas, shapely.linestrings([spot.asked_xy, spot.xy]))
        crossed &= lie_on(self.areas, spot.level)
        return bool(crossed.any() and (crossed & ~self.holding(spot.asked_xy, spot.level)).any())

    def _may_meet(self, a: tuple[float, float], b: tuple[float, float]) -> bool:
        """A test by bounds, which spares most places the far slower one by shape."""
        return len(self._boxes) > 0 and any_box_meets(self._boxes, *a, *b)

    def _passable(self, edges: Indices | int | slice) -> Floats:
        penalty = self._penalty * (self._near_to[edges] > 0) if self._penalty else 0.0
        return np.asarray(self.open_cost[edges] + penalty)

    def _hazard_cost(self) -> float:
        network = self.network
        spans = self.network.span_m
        pace = self.open_cost.sum() / spans.sum() if spans.any() else 0.0
        return float(HAZARD_COST_RADII * near_m(network) * pace)
