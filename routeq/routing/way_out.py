"""Leading somebody out of a closed area by the quickest way, and never back in."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import shapely

from routeq.kernels.lines import project
from routeq.learning.learner import Learner
from routeq.network.snapping import Spot
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Onward, Stance, best_leg, stances, stances_on

_JUST_OUTSIDE = 1e-6  # of an edge


class Inside:
    """Costs within the areas that hold a point. Other closures stay closed."""

    floor = None  # the way is short, and needs no shaping

    def __init__(self, conditions: Conditions, xy: tuple[float, float]) -> None:
        self.network = network = conditions.network
        holding = conditions.holding(xy)
        self._area = area = shapely.union_all(conditions.areas[holding])
        self._others = conditions.areas[~holding]
        self._closed_roads = conditions.closed_roads()
        edges = network.edges_touching(area)
        lines = network.shapes(edges)
        crossing = ~shapely.contains_properly(area, lines)
        self._rims = {
            edge: self._ways_out_along(edge, line)
            for edge, line in zip(edges[crossing].tolist(), lines[crossing], strict=True)
        }
        self.open_cost = conditions.open_cost
        self.cost = np.full(len(self.open_cost), np.inf)
        self.cost[edges] = self.open_cost[edges]
        self.cost[edges[shapely.STRtree(lines).query(self._others, "intersects")[1]]] = np.inf
        self.cost[[edge for edge, rims in self._rims.items() if rims]] = np.inf
        self.cost[self._closed_roads] = np.inf

    def rim(self) -> list[Stance]:
        """Every stance just outside the area, facing away from it."""
        return [
            stance
            for edge, fractions in self._rims.items()
            for fraction in fractions
            for stance in stances_on(self.network, edge, fraction)
        ]

    def piece_cost(self, edge: int, enter: float, leave: float) -> float:
        if edge < 0:
            return 0.0
        if self.cost[edge] == math.inf and (
            any(enter < rim < leave for rim in self._rims.get(edge, ()))
            or (enter == 0 and edge in self._closed_roads)
            or shapely.intersects(self._others, self.network.shape(edge, enter, leave)).any()
        ):
            return math.inf
        return (leave - enter) * float(self.open_cost[edge])

    def _ways_out_along(self, edge: int, line: shapely.LineString) -> list[float]:
        """The fractions at which an edge has just left the area."""
        crossings = shapely.get_coordinates(line.intersection(self._area.boundary)).tolist()
        cuts = {project(self.network.lines, edge, x, y)[0] for x, y in crossings}
        found = []
        for cut, following in pairwise(sorted(cuts | {1.0})):
            beyond = cut + min(_JUST_OUTSIDE, (following - cut) / 2)
            point = self.network.shape(edge, beyond, beyond).coords[0]
            if not shapely.intersects_xy(self._area, *point):
                found.append(beyond)
        return found


def lead_out(
    learner: Learner, inside: Inside, start: Spot, carry_on: Callable[[Sequence[Stance]], Onward]
) -> Onward:
    """Leave at the nearest point of the rim from which `carry_on` finds a way."""
    starts, rim = stances(learner.network, start), inside.rim()
    while True:
        goals = [Onward(stance, goal=index) for index, stance in enumerate(rim)]
        out = best_leg(learner, inside, starts, goals)
        if out.cost == math.inf:
            return out
        rest = carry_on([rim.pop(out.goal)])
        if rest.cost < math.inf:
            return Onward(out.stance, out.cost + rest.cost, out.path + rest.path, rest.goal)
