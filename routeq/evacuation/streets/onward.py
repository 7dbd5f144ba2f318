"""Which roads outside a zone lead onward: to the wider network, or off the edge of the map.

The rest are pockets, whose only way on is back through the zone. Where the map cannot tell a road
that leaves it from one that ends, the road ends.
"""

import numpy as np
import scipy.sparse
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from routeq.evacuation.streets.closures import last_departures_s
from routeq.geo import Shape, metres_per_unit, widened
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.network.network import Network
from routeq.readers.osm.surroundings import MAIN_ROADS, TRUNK_ROADS

# All of these figures are our assumptions.
RIM_M = 20.0  # A zone's outline often follows a road, which then strays this far into it.
WELL_CLEAR_M = 500.0  # from the zone; a road of no known class that ends sooner is a cul-de-sac
TOWN_M = 20_000.0  # of streets; fewer may be one estate
TOWN_SHARE = 0.25  # of the map's streets, likewise
OPEN_SECTOR = np.pi / 4  # From the edge of a map, no street is seen over so wide an angle,
RAGGED_M = 300.0  # but for those this close.
_CELLS_ACROSS = 300
_SAMPLE = 2000  # of those cells, enough to rule out most nodes


class Outside:
    """The roads outside a zone.

    Attributes:
        zone: The area that people must leave.
        roads: By edge: whether it stays out of the zone.
        clear_m: By node: how far it is from the zone.
        map_edge: By node: whether a road leaves the map there, outside the zone.
        wider: By node: whether it is in a part of the outside that is too large to be a pocket.
        away: By node: whether whoever gets there is on their way. Those are the map's edge, and
            the half of the wider network that is farthest from the zone, since closures may
            make a pocket of the nearer half.
    """

    def __init__(self, network: Network, zone: Shape) -> None:
        """Judge the map as it is, with no closure or hazard.

        Args:
            network: Streets with coordinates.
            zone: The area that people must leave.
        """
        self.network = network
        self.zone = zone
        shapely.prepare(zone)
        inside = shapely.intersects_xy(zone, *network.xy.T)
        self.roads: Flags = ~inside[network.tail] & ~inside[network.head]
        core = widened(zone, -RIM_M, on_earth=network.on_earth)
        if not core.is_empty:
            self.roads[network.edges_touching(core)] = False

        scale = metres_per_unit(zone.centroid.y, on_earth=network.on_earth)
        xy_m = network.xy * scale
        clear_m = _distances_m(xy_m, shapely.transform(zone, lambda xy: xy * scale)) * ~inside
        self.clear_m: Floats = clear_m
        map_edge = _map_edge(network, scale, clear_m)
        self.map_edge: Flags = map_edge & ~inside

        part = _parts(network, self.roads)
        farthest_m = np.zeros(part.max() + 1)
        np.maximum.at(farthest_m, part, clear_m)
        is_wider = self._is_wider(part, farthest_m, shows_an_edge=bool(map_edge.any()))
        self.wider: Flags = is_wider[part] & ~inside
        self.away: Flags = self.map_edge | (self.wider & (2 * clear_m >= farthest_m[part]))

    def _is_wider(self, part: Indices, farthest_m: Floats, *, shows_an_edge: bool) -> Flags:
        """By part: whether it is among the largest, and not likely to be an estate."""
        network = self.network
        street_m = np.fmax(network.length_m, network.span_m) * np.where(network.twin < 0, 1, 0.5)
        within = self.roads & (part[network.tail] == part[network.head])
        size_m = farthest_m + np.bincount(part[network.tail], street_m * within, len(farthest_m))
        is_large: Flags = 2 * size_m >= size_m.max()
        if not shows_an_edge or "highway" not in network.edge_texts:
            return is_large  # There is nothing better to go by.
        if not self.map_edge.any():
            return np.asarray(is_large & (farthest_m >= WELL_CLEAR_M))
        return np.asarray(is_large & (size_m >= max(TOWN_M, TOWN_SHARE * street_m.sum())))

    def away_for_good(self, unsafe_s: Floats) -> Flags:
        """By node: `away`, but in the wider network only on a road whose `unsafe_s` never comes."""
        lasting = np.bincount(self.network.tail, unsafe_s == np.inf, len(self.away)) > 0
        return np.asarray(self.map_edge | (self.away & lasting))

    def latest_s(self, time_s: Floats, unsafe_s: Floats, ends: Flags | bool = True) -> Floats:
        """Find the last moment to leave each node, and still get away outside the zone.

        Args:
            time_s: By edge: how long it takes.
            unsafe_s: By edge: when everyone must be off it. 0 if closed, and inf if never.
            ends: By node: whether a way may end there. By default any may that is away for good.

        Returns:
            By node: the time. It is inf where a way stays open, and below 0 in a pocket.
        """
        until_s = np.where(self.roads & (time_s < np.inf), unsafe_s, 0.0)
        return last_departures_s(self.network, self.away_for_good(unsafe_s) & ends, time_s, until_s)

    def leads_onward(self, is_open: Flags | bool = True, ends: Flags | bool = True) -> Flags:
        """Find the nodes from which roads lead `away` without entering the zone.

        Args:
            is_open: By edge: whether it may be used. By default all may.
            ends: As for `latest_s`.

        Returns:
            A flag for each node.
        """
        unsafe_s = np.where(self.roads & is_open, np.inf, 0.0)
        return np.isposinf(self.latest_s(self.network.time_s, unsafe_s, ends))


def _distances_m(xy_m: Floats, zone_m: Shape) -> Floats:
    """From each point to the zone's outline, to within a few metres."""
    outline = shapely.segmentize(zone_m, max(RIM_M, zone_m.length / 20_000))
    return np.asarray(KDTree(shapely.get_coordinates(outline)).query(xy_m, eps=0.01)[0])


def _parts(network: Network, roads: Flags) -> Indices:
    """By node: its part, within which these roads lead from anywhere to anywhere."""
    ends = (network.tail[roads], network.head[roads])
    nodes = len(network.xy)
    links = scipy.sparse.csr_array((np.ones(roads.sum(), bool), ends), shape=(nodes, nodes))
    return np.asarray(connected_components(links, connection="strong")[1])


def _map_edge(network: Network, scale: Floats, clear_m: Floats) -> Flags:
    """By node: whether a road leaves the map there.

    A file may show that itself, by naming nodes that it lacks. Otherwise it takes a road that
    would hardly just stop: a motorway or trunk road, or another main road with no streets beyond.
    """
    nodes = len(network.xy)
    xy_m = network.xy * scale
    surroundings = network.surroundings()

    def at_the_end_of(classes: tuple[str, ...]) -> Flags:
        return np.bincount(network.head, network.tagged("highway", *classes), nodes) > 0

    low, high = np.minimum(network.tail, network.head), np.maximum(network.tail, network.head)
    pairs = np.sort(low.astype(np.int64) * nodes + high)  # `np.unique` is many times slower
    neighbours = np.concatenate(np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], nodes))
    is_last = np.bincount(neighbours, minlength=nodes) == 1
    is_last |= np.bincount(network.tail, minlength=nodes) == 0
    if network.packed_surroundings:
        is_last &= network.nodes_at(surroundings.loose_ends)
    if "highway" in network.edge_texts:
        may_leave = is_last & at_the_end_of(MAIN_ROADS)
    else:
        may_leave = is_last & (clear_m >= WELL_CLEAR_M)
    leaves: Flags = network.nodes_at(surroundings.cut_ends) | (is_last & at_the_end_of(TRUNK_ROADS))

    candidates = np.flatnonzero(may_leave & ~leaves).tolist()
    streets_m = _street_cells(network, xy_m, scale) if candidates else xy_m
    sample = streets_m[:: len(streets_m) // _SAMPLE + 1]
    for node in candidates:
        gaps = (_widest_gap(points - xy_m[node]) for points in (sample, streets_m))
        leaves[node] = all(gap >= OPEN_SECTOR for gap in gaps)
    return leaves


def _street_cells(network: Network, xy_m: Floats, scale: Floats) -> Floats:
    """The middles of the small squares in which streets lie, however they are cut into edges."""
    # By axis, since numpy is slow on rows of two.
    bends = network.lines.bends
    points = np.stack([np.append(xy_m[:, axis], bends[:, axis] * scale[axis]) for axis in (0, 1)])
    corner = points.min(axis=1)
    points -= corner[:, None]
    side_m = points.max() / _CELLS_ACROSS + 1e-9
    points /= side_m
    has_street = np.zeros((_CELLS_ACROSS + 1,) * 2, bool)
    has_street[*points.astype(np.int16)] = True
    return np.asarray(corner + (np.argwhere(has_street) + 0.5) * side_m)


def _widest_gap(offsets_m: Floats) -> float:
    """The widest angle in which there is none of some points."""
    gaps_m = np.hypot(*offsets_m.T)
    east, north = offsets_m[gaps_m >= min(RAGGED_M, gaps_m.max() / 10)].T
    bearings = np.sort(np.arctan2(north, east))
    return float(np.diff(bearings, append=bearings[0] + 2 * np.pi).max())
