"""Openings: the doors, necks, flights and exits that limit a flow, and the edges that cross them.

Widths come from a floor's outline, never from its cells. The least cut across a flow of people is
made of straight lines from a jutting corner to the wall that faces it. Such a line is a neck if
the circle that it spans holds no other wall.
"""

from typing import Literal, NamedTuple

import numpy as np
import shapely
from scipy.spatial import Delaunay, cKDTree

from routeq.evacuation.streets.capacities import ON_STAIRS_PER_M_S, UNUSED_WIDTH_M, WALKERS_PER_M_S
from routeq.geo import Shape
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.modes import Mode
from routeq.network.network import Network
from routeq.ragged import firsts, members, ranks

MEASURED_PER_M_S = 1.9  # on the whole width, in laboratories (Seyfried and others 2009)
NARROWEST_M = 0.35  # nobody passes a smaller gap
_SAMPLE_M = 0.25
_MOST_SAMPLES = 60_000
_ROUNDNESS = 0.97  # how much of a neck's circle must be free

ALWAYS_A_OPENING_M = 3.0
_ASIDE_M = np.array([1.3e-5, 2.9e-5])  # keeps a neck off the middles of cells


class Walls:
    """The sides of a floor, each with the floor on its left."""

    def __init__(self, walkable: Shape) -> None:
        self.walkable = walkable
        shapely.prepare(walkable)
        parts = shapely.orient_polygons(shapely.get_parts(walkable.simplify(1e-6)))
        rings = shapely.get_rings(parts)
        xy, ring = shapely.get_coordinates(rings, return_index=True)
        is_side = ring[1:] == ring[:-1]
        self.start = xy[:-1][is_side]
        self.along = np.diff(xy, axis=0)[is_side]
        self.ring = ring[1:][is_side]
        self.ring_m = shapely.length(rings)
        self.length_m = np.hypot(*self.along.T)
        self.round_m = np.cumsum(self.length_m) - self.length_m  # how far round its ring it starts
        self.before = np.arange(len(self.ring)) - 1
        self.before[np.diff(self.ring, prepend=-1) > 0] += np.bincount(self.ring)
        ends = np.stack([self.start, self.start + self.along], axis=1)
        self._tree = shapely.STRtree(shapely.linestrings(ends))

    def clearance_m(self, xy: Floats) -> Floats:
        """By point: the distance to the nearest wall."""
        found = self._tree.query_nearest(shapely.points(xy), None, True, all_matches=False)
        return np.asarray(found[1])

    def necks(self, least_m: float = NARROWEST_M, most_m: float = np.inf) -> Floats:
        """The two ends of each neck, narrowest first. One stands for a stretch of even width."""
        corner, side = self._facing()
        start = self.start[side]
        along = self.along[side]
        share = ((self.start[corner] - start) * along).sum(axis=1) / self.length_m[side] ** 2
        share = share.clip(0, 1)
        ends = np.stack([self.start[corner], start + share[:, None] * along], axis=1)
        width = np.hypot(*(ends[:, 1] - ends[:, 0]).T)
        middle = ends.mean(axis=1)
        good = (
            (least_m <= width) & (width <= most_m) & shapely.contains_xy(self.walkable, *middle.T)
        )
        good[good] = self.clearance_m(middle[good]) >= _ROUNDNESS * width[good] / 2
        found = np.flatnonzero(good)[np.argsort(width[good].round(6), kind="stable")]
        rings = np.column_stack([self.ring[corner], self.ring[side]])
        round_m = self.round_m[side] + share * self.length_m[side]
        round_m = np.column_stack([self.round_m[corner], round_m])
        necks = _Necks(middle[found], width[found], rings[found], round_m[found])
        return np.asarray(ends[found[self._distinct(necks)]])

    def _facing(self) -> tuple[Counts, Counts]:
        """Each jutting corner, with the sides that may be its nearest in some direction."""
        before = self.along[self.before]
        juts = before[:, 0] * self.along[:, 1] < before[:, 1] * self.along[:, 0]
        if not juts.any():
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        spacing_m = max(_SAMPLE_M, self.length_m.sum() / _MOST_SAMPLES)
        counts = np.ceil(self.length_m / spacing_m).astype(np.int64)
        side = np.repeat(np.arange(len(counts)), counts)
        share = ranks(counts) / counts[side]
        samples = self.start[side] + share[:, None] * self.along[side] - self.start.mean(axis=0)
        samples += np.random.default_rng(0).normal(0, 1e-5, samples.shape)  # Qhull is slow on ties
        first, others = Delaunay(samples).vertex_neighbor_vertices
        own = np.repeat(np.arange(len(side)), np.diff(first))
        from_corner = (share[own] == 0) & juts[side[own]]
        corner = side[own[from_corner]]
        others = others[from_corner]
        sides = np.append(side[others], self.before[side[others]])
        return np.divmod(np.unique(np.tile(corner, 2) * len(juts) + sides), len(juts))

    def _distinct(self, necks: "_Necks") -> Counts:
        """Leave out each neck that lies close to a narrower one, between the same two walls."""
        if not len(necks.width_m):
            return np.zeros(0, np.int64)
        reach_m = np.maximum(1.5 * necks.width_m, 1.0)
        near = cKDTree(necks.middle).query_ball_point(necks.middle, reach_m)
        kept = np.zeros(len(reach_m), bool)
        for neck, listed in enumerate(near):
            others = np.array(listed)[kept[listed]]
            kept[neck] = True
            for turn in ([0, 1], [1, 0]) if len(others) else ():
                rings = necks.rings[neck, turn]
                round_m = necks.round_m[neck, turn]
                gap_m = np.abs(necks.round_m[others] - round_m)
                gap_m = np.minimum(gap_m, self.ring_m[rings] - gap_m)
                same = (necks.rings[others] == rings) & (gap_m <= reach_m[neck])
                kept[neck] &= not same.all(axis=1).any()
        return np.flatnonzero(kept)


class _Necks(NamedTuple):
    middle: Floats
    width_m: Floats
    rings: Counts  # by end, as is the next
    round_m: Floats


class Opening(NamedTuple):
    """A door, neck, flight, evacuation lift or exit, with its clear width."""

    kind: Literal["door", "stair", "ramp", "lift", "exit"]
    name: str
    level: float
    shape: Shape
    width_m: float
    is_refuge: bool = False  # an exit behind which people stay in the building
    withstands_fire: bool = False

    def per_s(self, mode: Mode, flows: str = "design") -> float:
        """The SFPE's flow through the width that people use, or a laboratory's on the level."""
        if flows == "measured" and self.kind in ("door", "exit"):
            return MEASURED_PER_M_S * self.width_m / mode.road_space
        per_m_s = ON_STAIRS_PER_M_S if self.kind == "stair" else WALKERS_PER_M_S
        return per_m_s * max(self.width_m - UNUSED_WIDTH_M, 0.1) / mode.road_space


class Crossings(NamedTuple):
    """The openings inside a building, and the edges that cross them."""

    openings: list[Opening]
    opening: Counts  # by edge, or -1
    forward: Flags  # by edge: which way it crosses
    usable: Flags  # by edge


def find_crossings(
    network: Network, walls: dict[float, Walls], exits: list[Opening], lifts: tuple[str, ...]
) -> Crossings:
    """A neck that is wider than all exits together holds nobody up, and is no opening.

    Of the lifts, only those that are named can be used.
    """
    tail, head = network.tail.astype(np.int64), network.head.astype(np.int64)
    first_in = firsts(head, len(network.xy))
    opening = np.full(len(tail), -1)
    forward = np.zeros(len(tail), bool)
    usable = tail != head
    openings = _flights(network, opening, forward)
    for name in lifts:
        rides = _rides(network, name, [exit.level for exit in exits])
        if len(rides):
            opening[rides] = len(openings)
            top = max(tail[rides], key=lambda node: network.level[node])
            at = network.level.item(top), shapely.Point(network.xy[top])
            width_m = np.nan_to_num(network.numbers("width_m")[rides[0]], nan=1.0)
            openings.append(Opening("lift", name, *at, float(width_m)))
    usable[network.lifts] = opening[network.lifts] >= 0
    flat = usable & (opening < 0)
    crossed = np.zeros(len(tail), np.int64)

    necks = {id(outline): outline for outline in walls.values()}
    found = {key: outline.necks() for key, outline in necks.items()}  # storeys may be alike
    for level, outline in walls.items():
        ends = found[id(outline)]
        width_m = np.hypot(*(ends[:, 1] - ends[:, 0]).T)
        kept = width_m <= max(sum(exit.width_m for exit in exits), ALWAYS_A_OPENING_M)
        for exit in exits:  # no wall stands in the middle of an exit, for a neck to end on
            if exit.level == level and exit.shape.geom_type == "LineString":
                middle = exit.shape.difference(exit.shape.boundary.buffer(UNUSED_WIDTH_M))
                kept &= shapely.dwithin(middle, shapely.points(ends), 0.05).sum(axis=1) != 1
        ends = ends[kept]
        width_m = width_m[kept]
        nodes = np.flatnonzero(network.level == level)
        reach_m = width_m / 2 + 3 * (network.cell_m or 0)
        near = cKDTree(network.xy[nodes]).query_ball_point(ends.mean(axis=1), reach_m)
        for line, width, cells in zip(ends, width_m.tolist(), near, strict=True):
            edges = members(first_in, nodes[cells])[0]
            edges = edges[flat[edges]]
            way = _way_across(network, edges, line + _ASIDE_M)
            crossed[edges[way != 0]] += 1
            if (new := (way != 0) & (opening[edges] < 0)).any():  # an edge keeps its narrowest
                opening[edges[new]] = len(openings)
                forward[edges[new]] = way[new] > 0
                openings.append(Opening("door", "", level, shapely.LineString(line), width))

    # An edge that crosses two openings would dodge one. It goes, if two plain steps can stand in.
    plain = flat & (crossed < 2)
    for edge in np.flatnonzero(crossed > 1).tolist():
        into = (np.arange(*first_in[node : node + 2]) for node in (tail[edge], head[edge]))
        usable[edge] = not len(np.intersect1d(*(tail[edges[plain[edges]]] for edges in into)))
    return Crossings(openings, opening, forward, usable)


def _flights(network: Network, opening: Counts, forward: Flags) -> list[Opening]:
    """An opening at the top of each flight. Marks its edges in `opening` and `forward`."""
    openings: list[Opening] = []
    width_m = np.nan_to_num(network.numbers("width_m"), nan=network.cell_m or 1.0)
    kinds: tuple[Literal["stair", "ramp"], ...] = ("stair", "ramp")
    for kind in kinds:
        for edge in network.edges_of_kind(kind).tolist():
            if network.twin[edge] >= 0 and opening[network.twin[edge]] >= 0:
                opening[edge] = opening[network.twin[edge]]
                continue
            top = max(network.tail[edge], network.head[edge], key=lambda node: network.level[node])
            opening[edge] = len(openings)
            forward[edge] = True
            at = network.level.item(top), shapely.Point(network.xy[top])
            openings.append(Opening(kind, network.street(edge), *at, width_m.item(edge)))
    return openings


def _rides(network: Network, name: str, exit_levels: list[float]) -> Counts:
    """The edges of a lift that end on a storey with an exit."""
    edges = np.array([e for e in network.lifts.tolist() if network.street(e) == name], np.int64)
    return np.asarray(edges[np.isin(network.level[network.head[edges]], exit_levels)])


def _way_across(network: Network, edges: Counts, line: Floats) -> Counts:
    """By edge: 1 or -1 if it crosses a line one way or the other, and otherwise 0."""
    lines = network.lines
    start, end = network.xy[network.tail[edges]], network.xy[network.head[edges]]
    bend = start.copy()
    bent = lines.first_bend[edges + 1] > lines.first_bend[edges]
    bend[bent] = lines.bends[lines.first_bend[edges[bent]]]
    along = (line[1] - line[0]) / ((line[1] - line[0]) ** 2).sum()
    frame = np.array([along, [-along[1], along[0]]]).T
    way = np.zeros(len(edges), np.int64)
    for a, b in ((start, bend), (bend, end)):
        (a_along, a_across) = ((a - line[0]) @ frame).T
        (b_along, b_across) = ((b - line[0]) @ frame).T
        turn = (b_across > 0).astype(np.int64) - (a_across > 0)
        at = a_along + (b_along - a_along) * a_across / np.where(turn, a_across - b_across, 1)
        way += turn * (np.abs(at - 0.5) <= 0.5)
    return way
