"""Putting a position on a node, without carrying anybody across a hazard."""

from typing import NamedTuple

import numpy as np
import shapely

from routeq.evacuation.placing.hazards import Hazards
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats
from routeq.network.places import Places
from routeq.network.snapping import Spot


class Anchor(NamedTuple):
    node: int
    access_s: float = 0.0  # along the street, between the position and the node
    unsafe_s: float = np.inf  # when the hazard reaches the position or that stretch; 0 if it has


class Anchors:
    def __init__(self, places: Places, time_s: Floats, hazards: Hazards, closed: Shape) -> None:
        self.places, self.network = places, places.network
        self.time_s, self.hazards, self.closed = time_s, hazards, closed
        shapely.prepare(closed)

    def at(self, spot: Spot, joined: Flags, *, leaving: bool) -> Anchor:
        """The best end of a spot's street. If no end is `joined`, one close by stands in."""
        ends = self._ends(spot, leaving=leaving)
        if spot.snapped and not any(joined[end.node] and end.unsafe_s > 0 for end in ends):
            for other in self.places.close_by(spot):
                usable = [e for e in self._ends(other, leaving=leaving) if joined[e.node]]
                if any(end.unsafe_s > 0 for end in usable):
                    ends = usable
                    break
        return min(
            ends, key=lambda e: (e.unsafe_s == 0, not joined[e.node], -e.unsafe_s, e.access_s)
        )

    def _ends(self, spot: Spot, *, leaving: bool) -> list[Anchor]:
        network, edge = self.network, spot.edge
        if edge < 0:
            return [Anchor(spot.node, 0.0, self._unsafe_s(spot, None, leaving=leaving))]
        two_way, ends = network.twin[edge] >= 0, []
        for node, piece, allowed in (
            (network.head[edge], (spot.fraction, 1.0), leaving or two_way),
            (network.tail[edge], (0.0, spot.fraction), not leaving or two_way),
        ):
            if allowed:
                access_s = (piece[1] - piece[0]) * self.time_s[edge]
                ends.append(
                    Anchor(int(node), access_s, self._unsafe_s(spot, piece, leaving=leaving))
                )
        return ends

    def _unsafe_s(self, spot: Spot, piece: tuple[float, float] | None, *, leaving: bool) -> float:
        if not self.network.has_coordinates or (self.closed.is_empty and not self.hazards.spreads):
            return np.inf
        shapes = [shapely.Point(spot.asked_xy)]
        if spot.xy != spot.asked_xy:
            shapes.append(shapely.LineString([spot.asked_xy, spot.xy]))
        if piece:
            shapes.append(self.network.shape(spot.edge, *piece))
        touches = shapely.intersects(self.closed, shapes)
        if touches.any() and not (leaving and touches[0]):  # whoever starts inside is led out
            return 0.0
        return float(self.hazards.arrival_s(np.array(shapes), fires=leaving).min())
