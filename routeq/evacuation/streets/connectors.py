"""Putting a position on a node, without carrying anybody across a hazard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from routeq.evacuation.inputs.hazards import Hazards
from routeq.evacuation.problem import Barrier, Windows
from routeq.evacuation.streets.approaches import Approach, Approaches
from routeq.evacuation.streets.closures import never_back_in, share_before
from routeq.evacuation.streets.dead_ends import DeadEnds
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import ON_ROAD_M, SnappedPoint
from routeq.routing.closures import Closure

Piece = tuple[float, float]  # of an edge, between two fractions

SHORT_WAIT_S = 600.0  # Rather than wait longer for a closure, a home takes any other way.


class Connector(NamedTuple):
    """A node, and the stretch to it from a position: on foot to the street, then along that."""

    node: int
    spot: SnappedPoint
    access_s: float = 0.0
    unsafe_s: float = np.inf  # when any hazard reaches the stretch; 0 if one has
    mapped_s: float = np.inf  # the same, but for fires
    is_gated: bool = False  # The stretch follows a private road, which ends at the spot.
    waits: Windows = ()  # in which closures bar it
    is_barred: bool = False  # by a closure that cannot be waited for
    lane: int = -1  # the edge along which the stretch is driven, unless that is only a few metres

    @property
    def shuts_later(self) -> bool:
        """Whether one of its `waits` begins after the start."""
        return any(from_s for from_s, _ in self.waits)

    @property
    def wait_s(self) -> float:
        """The longest that its `waits` may hold anybody up."""
        return sum(until_s - from_s for from_s, until_s in self.waits)


class Connectors:
    """Joins homes and shelters to nodes, by stretches that the hazard leaves open longest.

    Attributes:
        is_oncoming: By edge: whether contraflow has reversed it, so that no stretch follows it.
        dead_ends: Once the exits are known, to keep homes from the wrong end of their street.
    """

    def __init__(
        self,
        places: Places,
        time_s: Floats,
        hazards: Hazards,
        closed: Shape,
        barriers: Sequence[Barrier],
        closures: Sequence[Closure] = (),
    ) -> None:
        self._closures = closures  # the router's
        self._barriers = barriers
        self.places = places
        self.network = places.network
        self.time_s = time_s
        self.hazards = hazards
        self.closed = closed
        self.is_oncoming: Flags = np.zeros(len(time_s), bool)
        self.dead_ends: DeadEnds | None = None
        shapely.prepare(closed)
        self.of_shelters = Approaches(places, self.network.joined_nodes[1], leaving=False)

    def of_homes(self, joined: Flags) -> Approaches:
        """The approaches of homes, given the nodes from which the streets lead on."""
        return Approaches(
            self.places, joined, leaving=True, closed=self.closed, closures=self._closures
        )

    def _rank(self, end: Connector, approaches: Approaches) -> tuple[float, ...]:
        """The lowest is best."""
        is_lost = end.unsafe_s == 0, not approaches.joined[end.node]
        time_s = end.access_s + end.wait_s
        if not approaches.leaving:
            return *is_lost, -end.unsafe_s, end.shuts_later, time_s
        known = self.dead_ends
        is_too_late = bool(known and known.leave_by_s[end.node] < end.access_s)
        is_dead_end = bool(known and known.is_dead_end(end.node, end.spot.edge))
        may_be_held = bool(known and not known.is_always_open[end.node])
        is_held = end.wait_s > SHORT_WAIT_S
        return *is_lost, is_too_late, is_dead_end, is_held, -end.unsafe_s, may_be_held, time_s

    def at(
        self, spot: SnappedPoint, approaches: Approaches, *, is_fetched: bool = False
    ) -> Connector | None:
        """Find the best end of a place's own street, or of one that may stand in for it.

        Args:
            spot: The place, on its nearest street.
            approaches: Those of homes, or of shelters.
            is_fetched: Whether a vehicle must get to the home, and not only away from it.

        Returns:
            The connector, or None if no walk from the place reaches a street.
        """
        joined = approaches.joined
        leaving = approaches.leaving
        own = waiting = None
        for equals in approaches.of(spot):
            best = min(
                (end for one in equals for end in self._ends(one, leaving, is_fetched)),
                key=lambda end: self._rank(end, approaches),
            )
            if joined[best.node] and best.unsafe_s > 0:
                if not leaving or best.wait_s <= SHORT_WAIT_S:
                    return best
                waiting = waiting or best
            own = own or best
        return waiting or own

    def _ends(self, approach: Approach, leaving: bool, is_fetched: bool) -> list[Connector]:
        ends = _street_ends(self.network, approach.spot, leaving=leaving)
        return [
            self._end(approach, *end, leaving, is_fetched)
            for end in ends
            if len(ends) == 1 or not self.is_oncoming[end.lane]
        ]

    def _end(
        self,
        approach: Approach,
        node: int,
        piece: Piece | None,
        lane: int,
        leaving: bool,
        is_fetched: bool,
    ) -> Connector:
        spot = approach.spot
        share = piece[1] - piece[0] if piece else 0.0
        reached_s = self._reached_s(approach, piece, leaving=leaving)
        end = Connector(
            node, spot, approach.time_s(self.network), *reached_s, bool(approach.private)
        )
        if piece:
            is_short = share * self.network.span_m.item(lane) <= ON_ROAD_M
            access_s = end.access_s + share * self.time_s.item(spot.edge)
            end = end._replace(access_s=access_s, lane=-1 if is_short else lane)
        if piece and self._passes_closed_span(spot.edge, piece, lane):
            end = end._replace(unsafe_s=0.0, is_barred=True)
        only_out = leaving and not is_fetched
        for barrier in self._barriers:
            if not (
                (is_fetched and shapely.intersects_xy(barrier.area, *spot.xy))
                or _bars_approach(barrier, approach, leaving=only_out)
                or (piece and self._bars(barrier, approach, node, piece, leaving=only_out))
            ):
                continue
            if barrier.until_s < np.inf:
                end = end._replace(waits=(*end.waits, (barrier.from_s, barrier.until_s)))
            else:
                end = end._replace(unsafe_s=min(end.unsafe_s, barrier.from_s), is_barred=True)
        return end._replace(waits=tuple(sorted(end.waits)))

    def _passes_closed_span(self, edge: int, piece: Piece, lane: int) -> bool:
        """Whether the closed part of a street lies between a place on it and its node."""
        enter, leave = piece if lane == edge else (1 - piece[1], 1 - piece[0])
        return any(
            lane in one.spans and one.bars_road(lane, enter, leave) for one in self._closures
        )

    def _bars(
        self, barrier: Barrier, approach: Approach, node: int, piece: Piece, *, leaving: bool
    ) -> bool:
        """Whether a barrier lies between a place and its node, where no run would meet it."""
        network, spot = self.network, approach.spot
        if not barrier.edges[spot.edge]:
            return False
        if barrier.area.is_empty:  # Those who live on a shut road may leave it.
            is_met_before = barrier.edges[network.head == node].all()
            along_m = (piece[1] - piece[0]) * network.span_m[spot.edge]
            return bool(not leaving and not is_met_before and along_m > ON_ROAD_M)
        stretch = network.shape(spot.edge, *piece)
        if leaving and shapely.intersects_xy(barrier.area, *spot.xy):
            if _enters(stretch if piece[0] == spot.fraction else stretch.reverse(), barrier.area):
                return True
            # Whoever leaves it for a dead end may not come back through.
            is_outside = not shapely.intersects_xy(barrier.area, *network.xy[node])
            return bool(is_outside and barrier.edges[network.tail == node].all())
        return bool(barrier.area.intersects(stretch))

    def _reached_s(
        self, approach: Approach, piece: Piece | None, *, leaving: bool
    ) -> tuple[float, float]:
        """A connector's `unsafe_s` and `mapped_s`."""
        if not self.network.has_coordinates or (self.closed.is_empty and not self.hazards.spreads):
            return np.inf, np.inf
        spot = approach.spot
        shapes = [shapely.Point(spot.asked_xy), approach.shape]
        if piece:
            shapes.append(self.network.shape(spot.edge, *piece))
        touches = shapely.intersects(self.closed, shapes)
        if touches.any() and not (leaving and touches[0] and self._leads_out(approach, piece)):
            return 0.0, 0.0
        stretch = np.array(shapes)
        arrival_s = self.hazards.arrival_s
        return arrival_s(stretch).min().item(), arrival_s(stretch, fires=False).min().item()

    def _leads_out(self, approach: Approach, piece: Piece | None) -> bool:
        """Whoever starts inside what is closed may leave it, but not go back in."""
        spot, points = approach.spot, approach.points
        if piece:
            street = shapely.get_coordinates(self.network.shape(spot.edge, *piece))
            points += street[:: 1 if piece[0] == spot.fraction else -1][1:].tolist()
        return bool(never_back_in(np.array([shapely.LineString(points)]), self.closed)[0])

    def is_ever_hit(self, shape: Shape) -> bool:
        """Whether a shape is closed at the start, or is reached by any hazard later."""
        arrival_s = self.hazards.arrival_s(np.array([shape])).item()
        return bool(arrival_s < np.inf or self.closed.intersects(shape))


class _StreetEnd(NamedTuple):
    node: int
    piece: Piece | None  # of a spot's edge, between it and the node
    lane: int  # that edge or its twin, whichever leads the way that people go


def _street_ends(network: Network, spot: SnappedPoint, *, leaving: bool) -> list[_StreetEnd]:
    """The nodes that a spot's street leads to, or else from."""
    edge = spot.edge
    if edge < 0:
        return [_StreetEnd(spot.node, None, -1)]
    twin = network.twin.item(edge)
    ends = [
        _StreetEnd(network.head.item(edge), (spot.fraction, 1.0), edge if leaving else twin),
        _StreetEnd(network.tail.item(edge), (0.0, spot.fraction), twin if leaving else edge),
    ]
    return [end for end in ends if end.lane >= 0]


def _bars_approach(barrier: Barrier, approach: Approach, *, leaving: bool) -> bool:
    """Whether an area lies across a walk or a private road. Whoever lives in it may leave it."""
    if barrier.area.is_empty or not (approach.private or approach.spot.snap_m > ON_ROAD_M):
        return False
    if leaving:
        return _enters(approach.shape, barrier.area)
    return bool(barrier.area.intersects(approach.shape))


def _enters(way: Shape, area: Shape) -> bool:
    return bool(share_before(area, np.array([way]))[0] > 0)
