"""Leading somebody out of a closed area by the quickest way, and never back in."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.kernels.geometry.lines import project
from routeq.learning.learner import Learner
from routeq.learning.values import Values
from routeq.network.drawing import OFF_THE_GROUND
from routeq.network.snapping import SnappedPoint
from routeq.network.storeys import part_on
from routeq.routing.conditions import Conditions
from routeq.routing.legs import (
    DirectedPosition,
    Onward,
    along_one_edge,
    arrivals,
    best_leg,
    departures,
    directed_positions,
    positions_on,
)

_JUST_OUTSIDE = 1e-6  # of an edge


class CostsInside:
    """The costs of moving within the closed areas that hold a point. Other closures stay closed.

    Args:
        conditions: The costs and closures in force.
        start: The point.
    """

    lower_bound = None  # the way is short, and needs no shaping

    def __init__(self, conditions: Conditions, start: SnappedPoint) -> None:
        self.network = network = conditions.network
        holding = conditions.holding(start.xy, start.level)
        self._own = own = conditions.areas[holding]
        self._areas: dict[float, Shape] = {}
        self._others = conditions.areas[~holding]
        self._roads = [closure for closure in conditions.closures if closure.area is None]
        # A position does not tell a viaduct from the closed ground under it, so that leads out too.
        aloft = shapely.force_3d(shapely.force_2d(own[shapely.has_z(own)]), OFF_THE_GROUND)
        around = [*own, *aloft] if start.level == 0 and network.off_the_ground.any() else own
        edges = np.unique(np.concatenate([network.edges_touching(area) for area in around]))
        lines = network.shapes(edges)
        levels = network.level[network.tail[edges]]
        crossing = levels != network.level[network.head[edges]]
        for level in np.unique(levels).tolist():
            here = levels == level
            crossing[here] |= ~shapely.contains_properly(self._area_on(level), lines[here])
        self._rims = {
            edge: self._ways_out_along(edge, line)
            for edge, line in zip(edges[crossing].tolist(), lines[crossing], strict=True)
        }
        self.open_cost = conditions.open_cost
        self.cost = np.full(len(self.open_cost), np.inf)
        self.cost[edges] = self.open_cost[edges]
        others, met = shapely.STRtree(lines).query(self._others, "intersects")
        limited = shapely.has_z(self._others[others])
        self.cost[edges[met[~limited]]] = np.inf
        for other in self._others[np.unique(others[limited])]:
            self.cost[network.edges_touching(other)] = np.inf
        self.cost[[edge for edge, rims in self._rims.items() if rims]] = np.inf
        self.cost[conditions.closed_roads()] = np.inf

    def rim(self) -> list[DirectedPosition]:
        """Every position just outside the area, facing away from it."""
        return [
            position
            for edge, fractions in self._rims.items()
            for fraction in fractions
            for position in positions_on(self.network, edge, fraction)
        ]

    def piece_cost(self, edge: int, enter: float, leave: float) -> float:
        """The cost of an edge between two fractions. Nobody may pass the rim within a piece."""
        if edge < 0:
            return 0.0
        if self.cost[edge] == math.inf and (
            any(enter < rim < leave for rim in self._rims.get(edge, ()))
            # In a hazard, whoever is on a reversed lane may follow it out.
            or any(
                c.bars_road(edge, enter, leave)
                for c in self._roads
                if not (enter and c.is_oncoming)
            )
            or self.network.meets(self._others, edge, enter, leave)
        ):
            return math.inf
        return (leave - enter) * float(self.open_cost[edge])

    def _ways_out_along(self, edge: int, line: shapely.LineString) -> list[float]:
        """The fractions at which an edge has just left the area."""
        network = self.network
        cuts = set()
        levels = {network.level_along(edge, end) for end in (0, 1)}
        for area in filter(None, map(self._area_on, levels)):
            crossings = shapely.get_coordinates(line.intersection(area.boundary)).tolist()
            cuts |= {project(network.lines, edge, x, y)[0] for x, y in crossings}
        if len(levels) > 1:  # Halfway up a stair, one leaves a storey and what is closed on it.
            cuts = {cut for cut in cuts | {0.5} if self._holds(edge, max(cut - _JUST_OUTSIDE, 0))}
        found = []
        for cut, following in pairwise(sorted(cuts | {1.0})):
            beyond = cut + min(_JUST_OUTSIDE, (following - cut) / 2)
            if not self._holds(edge, beyond):
                found.append(beyond)
        return found

    def _holds(self, edge: int, fraction: float) -> bool:
        point = self.network.shape(edge, fraction, fraction).coords[0]
        area = self._area_on(self.network.level_along(edge, fraction))
        return bool(shapely.intersects_xy(area, *point))

    def _area_on(self, level: float) -> Shape:
        if level not in self._areas:
            self._areas[level] = part_on(self._own, level)
            shapely.prepare(self._areas[level])
        return self._areas[level]


def inside_at(conditions: Conditions, start: SnappedPoint) -> CostsInside:
    """Find the costs within the closed areas that hold a point.

    People who ask one after another from the same areas share the result.

    Args:
        conditions: The costs and closures in force.
        start: The point.

    Returns:
        The costs.
    """
    key = conditions.holding(start.xy, start.level).tobytes()
    if key != conditions.last_inside[0]:
        conditions.last_inside = key, CostsInside(conditions, start)
    inside: CostsInside = conditions.last_inside[1]
    return inside


def lead_out(
    learner: Learner,
    inside: CostsInside,
    start: SnappedPoint,
    carry_on: Callable[[Sequence[DirectedPosition]], Onward],
) -> Onward:
    """Leave a closed area at the nearest point of its rim from which the trip can go on.

    Args:
        learner: The router's learner.
        inside: From `inside_at`.
        start: A point in the area.
        carry_on: Plans the rest of the trip. Given several positions, it must find a way if any one
            of them has one.

    Returns:
        The whole trip. Its cost is infinite if there is none.
    """
    starts = directed_positions(learner.network, start)

    def leaving_at(rim: list[DirectedPosition]) -> Onward:
        goals = [Onward(position, goal=index) for index, position in enumerate(rim)]
        out = best_leg(learner, inside, starts, goals)
        rest = carry_on([rim[out.goal]]) if out.cost < math.inf else out
        return Onward(out.position, out.cost + rest.cost, out.path + rest.path, rest.goal)

    rim = inside.rim()
    trip = leaving_at(rim)
    if trip.cost < math.inf:
        return trip
    # The nearest point leads nowhere. Each such failure can take a sweep of the whole network, so
    # the nearest that does lead on is found by bisection.
    rim = _by_cost(inside, starts, rim)
    if not rim or carry_on(rim).cost == math.inf:
        return trip
    first = bisect_left(range(len(rim)), True, key=lambda n: carry_on(rim[: n + 1]).cost < math.inf)
    return leaving_at([rim[first]])


def _by_cost(
    inside: CostsInside, starts: Sequence[DirectedPosition], rim: list[DirectedPosition]
) -> list[DirectedPosition]:
    """The positions of the rim that can be reached, nearest first."""
    values = Values(inside.network.moves_turned_round, inside.cost, departures(inside, starts))
    ends = arrivals(inside, [Onward(position) for position in rim])
    direct = [along_one_edge(inside, starts, [Onward(position)]).cost for position in rim]
    costs = np.minimum(values.value[ends.states] + ends.costs, direct)
    return [rim[index] for index in np.argsort(costs, kind="stable") if costs[index] < math.inf]
