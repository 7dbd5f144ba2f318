"""Putting a position on a node, without carrying anybody across a hazard."""

from typing import NamedTuple

import numpy as np
import shapely

from routeq.evacuation.placing.closures import never_back_in
from routeq.evacuation.placing.hazards import Hazards
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats
from routeq.modes import DEFAULT_SPEED_KPH
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import Spot


class Anchor(NamedTuple):
    """A node, and the stretch to it from a position: on foot to the street, then along that."""

    node: int
    spot: Spot
    access_s: float = 0.0
    unsafe_s: float = np.inf  # when any hazard reaches the stretch; 0 if one has
    mapped_s: float = np.inf  # the same, but for fires


def off_street_s(network: Network, spot: Spot) -> float:
    """The walk between a place and its street."""
    on_foot = "wheelchair" if network.mode == "wheelchair" else "walk"
    return spot.snap_m * 3.6 / DEFAULT_SPEED_KPH[on_foot]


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
        walk_s = off_street_s(network, spot)
        if edge < 0:
            return [Anchor(spot.node, spot, walk_s, *self._reached_s(spot, None, leaving=leaving))]
        two_way, ends = network.twin[edge] >= 0, []
        for node, piece, allowed in (
            (network.head[edge], (spot.fraction, 1.0), leaving or two_way),
            (network.tail[edge], (0.0, spot.fraction), not leaving or two_way),
        ):
            if allowed:
                access_s = walk_s + (piece[1] - piece[0]) * self.time_s.item(edge)
                reached_s = self._reached_s(spot, piece, leaving=leaving)
                ends.append(Anchor(int(node), spot, access_s, *reached_s))
        return ends

    def _reached_s(
        self, spot: Spot, piece: tuple[float, float] | None, *, leaving: bool
    ) -> tuple[float, float]:
        """An anchor's `unsafe_s` and `mapped_s`."""
        if not self.network.has_coordinates or (self.closed.is_empty and not self.hazards.spreads):
            return np.inf, np.inf
        shapes = [shapely.Point(spot.asked_xy)]
        if spot.xy != spot.asked_xy:
            shapes.append(shapely.LineString([spot.asked_xy, spot.xy]))
        if piece:
            shapes.append(self.network.shape(spot.edge, *piece))
        touches = shapely.intersects(self.closed, shapes)
        if touches.any() and not (leaving and touches[0] and self._leads_out(spot, piece)):
            return 0.0, 0.0
        stretch, arrival_s = np.array(shapes), self.hazards.arrival_s
        return arrival_s(stretch).min().item(), arrival_s(stretch, fires=False).min().item()

    def _leads_out(self, spot: Spot, piece: tuple[float, float] | None) -> bool:
        """Whoever starts inside what is closed may leave it, but not go back in."""
        points = [spot.asked_xy, spot.xy]
        if piece:
            street = shapely.get_coordinates(self.network.shape(spot.edge, *piece))
            points += street[:: 1 if piece[0] == spot.fraction else -1][1:].tolist()
        return bool(never_back_in(np.array([shapely.LineString(points)]), self.closed)[0])

    def is_ever_hit(self, shape: Shape) -> bool:
        arrival_s = self.hazards.arrival_s(np.array([shape])).item()
        return bool(arrival_s < np.inf or self.closed.intersects(shape))
