"""How people get between a place and the streets: a straight walk, and perhaps a private road.

No walk crosses water, a motorway or a railway that the map shows. A street that leads nowhere is
still its residents' street, and no other stands in for it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse
import shapely
from scipy.sparse.csgraph import connected_components

from routeq.evacuation.streets.private_roads import PRIVATE_KPH, Foothold, PrivateRoads
from routeq.geo import Shape, distance_m
from routeq.kernels.arrays import Flags, Indices
from routeq.modes import WALK
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import CLOSE_BY_M, ON_ROAD_M, SnappedPoint
from routeq.osm_terms import FOOTWAYS, MOTORWAYS
from routeq.routing.closures import Closure

Position = tuple[float, float]

# These figures are our assumptions.
NEXT_DOOR_M = 50.0  # A wider gap between a scrap of path and a street may be real.
_SHORT_OF_STREET_M = 0.5  # so that a street along a shore, or over a crossing, can be reached
# Maps hold many loose scraps of these, such as a car park's aisles. They are nobody's address.
_MINOR_WAYS = (*FOOTWAYS, "service", "steps", "cycleway", "path")


class Approach(NamedTuple):
    """A way between a place and a public street."""

    spot: SnappedPoint  # on that street. Its `snap_m` is the straight walk alone.
    private: tuple[Position, ...] = ()  # the private road from the end of the walk to the spot
    private_m: float = 0.0

    @property
    def points(self) -> list[Position]:
        """From the place to the street."""
        return [self.spot.asked_xy, *(self.private or [self.spot.xy])]

    @property
    def shape(self) -> Shape:
        """A line, or a point if the place is on the street."""
        points = self.points
        return shapely.linestrings(points) if len(set(points)) > 1 else shapely.points(points[0])

    def time_s(self, network: Network) -> float:
        """How long it takes."""
        return off_street_s(network, self.spot) + self.private_s(network)

    def private_s(self, network: Network) -> float:
        """How long its private road takes."""
        return self.private_m * private_pace(network)


# Given a foothold and the ways that the roads' lines allow from it: the ways that may be taken.
Rerouting = Callable[[Foothold, list[Approach]], list[Approach]]


def private_pace(network: Network) -> float:
    """The seconds that a metre of private road takes."""
    return 3.6 / (PRIVATE_KPH if network.mode.motorised else network.mode.speed_kph)


def off_street_s(network: Network, spot: SnappedPoint) -> float:
    """The walk between a place and its street."""
    on_foot = network.mode if network.mode.pedestrian else WALK
    return spot.snap_m * 3.6 / on_foot.speed_kph


def beyond_reach(label: str, xy: Position) -> SnappedPoint:
    """A place that is too far from any public street to walk, though it may have a private road."""
    return SnappedPoint(label, -1, -1, 0.0, xy, xy, np.inf)


class Approaches:
    """The approaches of homes, or else of shelters."""

    def __init__(
        self,
        places: Places,
        joined: Flags,
        *,
        leaving: bool,
        closed: Shape | None = None,
        closures: Sequence[Closure] = (),
        unsure_m: float = _SHORT_OF_STREET_M,
    ) -> None:
        """Nothing is worked out until a place needs it.

        Args:
            places: The streets.
            joined: By node: whether the streets lead on from a home there, or to a shelter there.
            leaving: True for homes, which alone have private roads.
            closed: An area that private roads go round, where there is a choice.
            closures: A router's, which may close private roads.
            unsure_m: How far off a place may be. One so close to a shore may be on either side.
        """
        self.places, self.network = places, places.network
        self.joined, self.leaving, self._closed = joined, leaving, closed
        self._closures = closures
        self._unsure_m = unsure_m
        self._is_attached: dict[int, bool] = {}  # by stub

    def of(self, spot: SnappedPoint, reroute: Rerouting | None = None) -> Iterator[list[Approach]]:
        """Yield a place's own approaches, and then each that may stand in if those will not do.

        Args:
            spot: The place on its nearest public street, or `beyond_reach`.
            reroute: Has the last word on the ways by private roads.

        Yields:
            Lists of approaches that are equally the place's. There is none if it is cut off from
            every street within reach.
        """
        street = self._street(spot)
        within_m = street.snap_m if street else self.places.reach_m
        if start := self._on_private_road(spot, within_m):
            if own := self._by_private_road(spot, start, reroute):
                yield own
            if not street or street.snap_m > start.gap_m + NEXT_DOOR_M:
                return
        if not street:
            return
        is_stub = not self.is_joined(street)
        if is_stub and self._has_private_roads:
            start = self._private.on_stub(street)
            if start and (own := self._by_private_road(spot, start, reroute)):
                yield own
        yield [Approach(street)]
        if not spot.snapped:
            return
        farthest_m = street.snap_m + (self._leeway_m(street) if is_stub else CLOSE_BY_M)
        for other in self.places.close_by(street):
            is_below = other.edge >= 0 and self.network.text("tunnel", other.edge) == "yes"
            if other.snap_m <= farthest_m and not is_below and self._can_walk_to(other):
                yield [Approach(other)]

    def _leeway_m(self, stub: SnappedPoint) -> float:
        """How much farther than a street that leads nowhere another may be, to stand in for it."""
        if self.network.cell_m:
            return NEXT_DOOR_M
        network = self.network
        end = network.head if self.leaving else network.tail
        number = self._stub_of.item(stub.node if stub.edge < 0 else end[stub.edge])
        is_a_scrap = self._is_a_scrap(stub)
        if number in self._behind_bollards or (is_a_scrap and self._comes_next_door(number)):
            return CLOSE_BY_M
        return NEXT_DOOR_M if is_a_scrap else -np.inf

    def _comes_next_door(self, stub: int) -> bool:
        """Whether a stub is all of minor ways, and a short walk leads from it to the streets."""
        if stub not in self._is_attached:
            nodes = np.flatnonzero(self._stub_of == stub).tolist()
            self._is_attached[stub] = not self._on_a_street[nodes].any() and any(
                other.snap_m <= NEXT_DOOR_M and self.is_joined(other) and self._can_walk_to(other)
                for node in nodes
                for other in self.places.close_by(self.places.at_node(node, ""))
            )
        return self._is_attached[stub]

    @cached_property
    def _stub_of(self) -> Indices:
        """By node: a number that all share which lead nowhere and are joined to one another."""
        network, nodes = self.network, len(self.joined)
        within = ~self.joined[network.tail] & ~self.joined[network.head]
        ends = network.tail[within], network.head[within]
        links = scipy.sparse.csr_array((np.ones(within.sum(), bool), ends), shape=(nodes, nodes))
        return np.asarray(connected_components(links, directed=False)[1])

    @cached_property
    def _behind_bollards(self) -> set[int]:
        """The stubs that only a bollard parts from the streets. Their cars are parked beyond it."""
        network = self.network
        at_bollard = network.nodes_at(network.surroundings().bollards)
        leading_on = shapely.multipoints(network.xy[at_bollard & self.joined])
        return set(self._stub_of[network.nodes_at(leading_on)].tolist())

    def _street(self, spot: SnappedPoint) -> SnappedPoint | None:
        """The nearest public street that a walk can reach."""
        if spot.snap_m == np.inf:
            return None
        if not spot.snapped or self.network.cell_m or self._can_walk_to(spot):
            return spot
        farthest = spot._replace(snap_m=self.places.reach_m - CLOSE_BY_M)
        for unsure_m in 0.0, self._unsure_m:  # Only a place that is cut off gets the benefit.
            for other in self.places.close_by(farthest):
                if self._can_walk_to(other, unsure_m):
                    return other
        return None

    def _can_walk_to(self, spot: SnappedPoint, unsure_m: float = 0.0) -> bool:
        """Nobody joins a motorway, a bridge or a tunnel from the side."""
        if spot.edge < 0:
            is_fenced = not self._on_open_street[spot.node]
        else:
            is_fenced = self.places.is_fenced[spot.edge]
        if is_fenced and spot.snap_m > ON_ROAD_M:
            return False
        return self._is_clear(spot.asked_xy, spot.xy, spot.snap_m, unsure_m)

    def _is_clear(
        self, place: Position, street: Position, gap_m: float, unsure_m: float = 0.0
    ) -> bool:
        if gap_m <= ON_ROAD_M:  # The place is on the street, as far as a position can tell.
            return True
        per_m = np.subtract(street, place) / gap_m
        walk = shapely.linestrings([place + unsure_m * per_m, street - _SHORT_OF_STREET_M * per_m])
        return not len(self._obstacles.query(walk, "intersects"))

    def is_joined(self, spot: SnappedPoint) -> bool:
        """Whether a spot's street leads on from a home there, or to a shelter there."""
        if spot.edge < 0:
            return bool(self.joined[spot.node])
        end = self.network.head if self.leaving else self.network.tail
        return bool(self.joined[end[spot.edge]])

    def _is_a_scrap(self, spot: SnappedPoint) -> bool:
        """Whether a spot that leads nowhere is on something other than a street with homes."""
        if spot.edge >= 0:
            return self.network.text("highway", spot.edge) in _MINOR_WAYS
        return not self._on_a_street[spot.node]

    def _on_private_road(self, spot: SnappedPoint, within_m: float) -> Foothold | None:
        if not (self._has_private_roads and spot.snapped and within_m):
            return None
        near = self._private.near(spot.asked_xy, within_m - _SHORT_OF_STREET_M)
        return next((at for at in near if self._is_clear(spot.asked_xy, at.xy, at.gap_m)), None)

    def _by_private_road(
        self, spot: SnappedPoint, start: Foothold, reroute: Rerouting | None
    ) -> list[Approach]:
        found = []
        for gate, xy in self._private.ways_out(start, spot.label):
            length_m = float(distance_m(xy[:-1], xy[1:], on_earth=self.network.on_earth).sum())
            gate = gate._replace(asked_xy=spot.asked_xy, snap_m=start.gap_m)
            found.append(Approach(gate, tuple(map(tuple, xy.tolist())), length_m))
        return reroute(start, found) if reroute else found

    @property
    def _has_private_roads(self) -> bool:
        return self.leaving and bool(self.network.packed_surroundings)

    @cached_property
    def _private(self) -> PrivateRoads:
        return PrivateRoads(self.places, self.joined, self._closed, self._closures)

    @cached_property
    def _obstacles(self) -> shapely.STRtree:
        """A graph that came from no OSM file still shows its own motorways."""
        network = self.network
        if network.packed_surroundings:
            return shapely.STRtree(shapely.get_parts(network.surroundings().obstacles))
        on_the_ground = np.ones(len(network.tail), bool)
        for key in network.edge_texts.keys() & {"bridge", "tunnel"}:
            on_the_ground &= network.tagged(key, "", "no")
        motorways = np.flatnonzero(network.tagged("highway", *MOTORWAYS) & on_the_ground)
        return shapely.STRtree(network.shapes(motorways.astype(np.uint32)))

    @cached_property
    def _on_open_street(self) -> Flags:
        return self._on_any(~self.places.is_fenced)

    @cached_property
    def _on_a_street(self) -> Flags:
        return self._on_any(~self.network.tagged("highway", *_MINOR_WAYS))

    def _on_any(self, edges: Flags) -> Flags:
        """By node: whether one of these edges meets it."""
        network = self.network
        return (
            np.bincount(np.r_[network.tail[edges], network.head[edges]], None, len(network.xy)) > 0
        )
