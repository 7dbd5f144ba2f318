"""The way from a home to the public streets, by its own private roads and gates.

They are no part of the network, so nobody else can be routed through them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse
import shapely
from scipy.sparse.csgraph import dijkstra

from routeq.geo import Shape, distance_m, metres_per_unit
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import SnappedPoint
from routeq.routing.closures import Closure

# Our assumptions for cars on a private road: one lane, like a side street's.
PRIVATE_KPH = 20.0
PRIVATE_PER_H = 500
MOST_GATES = 8  # to choose among, nearest first
_SHORT_OF_BARRIER = 0.01  # of a link's length
_ROUNDING = 1e-9  # degrees
_WHERE_CLOSED = 1000.0  # the factor on a link's length, so that only those inside use it


class Foothold(NamedTuple):
    """The point of a link that is nearest to a home."""

    link: int
    xy: tuple[float, float]
    gap_m: float


class PrivateRoads:
    """Private roads, and the public streets that only they lead out of, as straight links."""

    def __init__(
        self,
        places: Places,
        joined: Flags,
        closed: Shape | None = None,
        closures: Sequence[Closure] = (),
    ) -> None:
        """Join up the links.

        Args:
            places: The public streets.
            joined: By node: whether public streets lead from there to an exit.
            closed: An area to go round, where there is a choice.
            closures: Nobody follows their `lines_aside`, such as a road that is too low.
        """
        self.places = places
        self.network = places.network
        network = self.network
        surroundings = self.network.surroundings()
        own = _links(shapely.get_parts(surroundings.private_roads))
        stubs = np.flatnonzero(~joined[network.head] & bool(network.packed_surroundings))
        links = np.concatenate([own, _links(network.shapes(stubs.astype(np.uint32)))])
        self._is_private = np.arange(len(links)) < len(own)
        # Links meet where their ends coincide, so those at a barrier stop just short of it.
        at_barrier = np.isin(links, _complex(shapely.get_coordinates(surroundings.barriers)))
        self._links = links + at_barrier * _SHORT_OF_BARRIER * (links[:, ::-1] - links)
        self._points, ends = np.unique(self._links, return_inverse=True)
        self._tail, self._head = ends.reshape(-1, 2).T
        self._gates = _gates(network, joined, self._points)

        xy = _pairs(self._links)
        self._scale = metres_per_unit(network.xy.item(0, 1), on_earth=network.on_earth)
        cost = distance_m(xy[:, 0], xy[:, 1], on_earth=network.on_earth) + 1e-6
        if closed is not None and not closed.is_empty:
            cost[shapely.intersects(closed, shapely.linestrings(xy))] *= _WHERE_CLOSED
        # A way ends at its first gate: what lies beyond is somebody else's road.
        _, kept = np.unique(self._tail * len(self._points) + self._head, return_index=True)
        kept = kept[~np.isin(self._tail[kept], list(self._gates))]
        kept = np.setdiff1d(kept, _along(xy, [closure.lines_aside for closure in closures]))
        self._graph = scipy.sparse.csr_array(
            (cost[kept], (self._tail[kept], self._head[kept])), shape=(len(self._points),) * 2
        )

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.linestrings(_pairs(self._links) * self._scale))

    def near(self, xy: tuple[float, float], within_m: float) -> Iterator[Foothold]:
        """Yield the footholds on private roads within a distance of a home, nearest first."""
        return (each for each in self._near(xy, within_m) if self._is_private[each.link])

    def on_stub(self, spot: SnappedPoint) -> Foothold | None:
        """The foothold at a spot on a street that is not `joined`."""
        found = next(self._near(spot.xy, 0.1), None)
        return found and found._replace(gap_m=spot.snap_m)

    def _near(self, xy: tuple[float, float], within_m: float) -> Iterator[Foothold]:
        home = shapely.Point(xy * self._scale)
        links = self._tree.query(home, "dwithin", within_m)
        gaps_m = shapely.distance(home, self._tree.geometries[links])
        for at in gaps_m.argsort(kind="stable").tolist():
            walk = shapely.shortest_line(home, self._tree.geometries[links[at]])
            x, y = (shapely.get_coordinates(walk)[1] / self._scale).tolist()
            yield Foothold(int(links[at]), (x, y), float(gaps_m[at]))

    def ways_out(self, start: Foothold, label: str) -> Iterator[tuple[SnappedPoint, Floats]]:
        """Yield the ways from a foothold to the public streets, nearest first.

        Args:
            start: Where they begin.
            label: The name of the home.

        Yields:
            The spot at which a way meets a public street, and the way's points.
        """
        tail, head = self._tail[start.link], self._head[start.link]
        is_two_way = ((self._tail == head) & (self._head == tail)).any()
        firsts = [head, tail] if is_two_way else [head]
        cost, before = dijkstra(self._graph, indices=firsts, return_predecessors=True)
        to_first = _pairs(self._points[firsts])
        cost += distance_m(to_first, start.xy, on_earth=self.network.on_earth)[:, None]
        gates = np.array(list(self._gates), np.int64)
        gates = gates[cost[:, gates].min(axis=0).argsort(kind="stable")[:MOST_GATES]]
        for gate in gates[cost[:, gates].min(axis=0) < np.inf].tolist():
            path = [gate]
            previous = before[cost[:, gate].argmin()]
            while previous[path[-1]] >= 0:
                path.append(previous[path[-1]])
            points = np.vstack([start.xy, _pairs(self._points[path[::-1]])])
            yield self._spot(gate, label), points

    def gates_of(self, area: Shape) -> list[SnappedPoint]:
        """Where the roads that have a part in an area meet the public streets."""
        within = shapely.intersects(area, shapely.linestrings(_pairs(self._links)))
        if not within.any():
            return []
        cost = dijkstra(self._graph, indices=np.unique(self._head[within]), min_only=True)
        return [self._spot(gate, "") for gate in self._gates if cost[gate] < np.inf]

    def _spot(self, gate: int, label: str) -> SnappedPoint:
        node, edge = self._gates[gate]
        if edge < 0:
            return self.places.at_node(node, label)
        x, y = _pairs(self._points[gate]).tolist()
        return self.places.on_edge(edge, x, y, label)


def homes_along(lines: np.ndarray, area: Shape, *, on_earth: bool) -> tuple[Floats, Floats]:
    """Stand one home in the middle of each road's part of an area.

    Args:
        lines: Roads that have no junction there to stand for them, such as private ones.
        area: The area, or a line.
        on_earth: Whether x and y are degrees.

    Returns:
        The homes' positions, and the metres of road that each stands for.
    """
    shapely.prepare(area)
    lines = shapely.normalize(lines[shapely.intersects(area, lines)])
    one_each = np.unique(shapely.to_wkb(lines), return_index=True)[1]  # of the two directions
    parts = shapely.get_parts(shapely.intersection(lines[one_each], area))
    parts = parts[shapely.length(parts) > 0]
    scale = metres_per_unit(area.centroid.y, on_earth=on_earth)
    middles = shapely.line_interpolate_point(parts, 0.5, normalized=True)
    length_m = shapely.length(shapely.transform(parts, lambda xy: xy * scale))
    return shapely.get_coordinates(middles), length_m


def _complex(xy: Floats) -> np.ndarray:
    """Each point as one number, which numpy can sort and match."""
    return np.asarray(xy[:, 0] + 1j * xy[:, 1])


def _pairs(points: np.ndarray) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def _links(lines: np.ndarray) -> np.ndarray:
    """A row for each straight piece of some lines, with its two ends."""
    xy, line = shapely.get_coordinates(lines, return_index=True)
    points = _complex(xy)
    links = np.column_stack([points[:-1], points[1:]])
    return np.asarray(links[(line[:-1] == line[1:]) & (points[:-1] != points[1:])])


def _along(xy: Floats, lines: list[Shape | None]) -> Counts:
    """The links, given by their two ends, that follow any of some lines in its own direction."""
    parts = shapely.get_parts(np.array(lines, object))
    if not len(parts):
        return np.empty(0, np.int64)
    early, late = (shapely.points(xy[:, 0] + at * (xy[:, 1] - xy[:, 0])) for at in (0.4, 0.6))
    link, part = shapely.STRtree(parts).query(early, "dwithin", _ROUNDING)
    first, second = (shapely.line_locate_point(parts[part], at[link]) for at in (early, late))
    return np.asarray(link[first < second])


def _gates(network: Network, joined: Flags, points: np.ndarray) -> dict[int, tuple[int, int]]:
    """For each of some sorted points that is on a joined street: its node or else its edge."""
    gates: dict[int, tuple[int, int]] = {}
    if not len(points):
        return gates
    bends, at = _matches(network.lines.bends, points)
    edges = network.lines.first_bend.searchsorted(bends, "right") - 1
    for point, edge in zip(at.tolist(), edges.tolist(), strict=True):
        if joined[network.head[edge]]:
            gates[point] = -1, edge
    nodes, at = _matches(network.xy, points)
    for point, node in zip(at.tolist(), nodes.tolist(), strict=True):
        if joined[node]:
            gates[point] = node, -1
    return gates


def _matches(xy: Floats, points: np.ndarray) -> tuple[Counts, Counts]:
    """The rows that are among some sorted points, and where among them each is."""
    wanted = _complex(xy)
    at = np.minimum(points.searchsorted(wanted), len(points) - 1)
    rows = np.flatnonzero(points[at] == wanted)
    return rows, at[rows]
