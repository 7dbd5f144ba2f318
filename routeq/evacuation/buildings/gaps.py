"""Gaps that are too narrow for people, and so are no part of the network, but that pass smoke."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from routeq.evacuation.buildings.doors import MISS_M, fill
from routeq.evacuation.buildings.layout import components
from routeq.evacuation.buildings.openings import Walls
from routeq.geo import Shape
from routeq.kernels.arrays import Floats
from routeq.network.network import Network
from routeq.readers.floors.sight import Sight

SLIVER_M = 0.05  # Up to this, walls were meant to meet, or a scan lacks a pixel (assumed).
_CUT_M = 1e-3


class NarrowGap(NamedTuple):
    """A way for air between two cells."""

    one: int
    other: int
    width_m: float
    is_shut: bool  # by a self-closing door, which nobody can pass to open


class _Mouth(NamedTuple):
    neck: int
    node: int


_found: WeakKeyDictionary[Network, list[NarrowGap]] = WeakKeyDictionary()


def narrow_gaps(network: Network) -> list[NarrowGap]:
    """Find the gaps under a floor's `passable_m`, from its outline.

    Args:
        network: The floors. Their gaps are found once, however many runs there are.

    Returns:
        The gaps, each with its true width.
    """
    if network not in _found:
        levels = network.levels if network.drawn_storeys else ()
        _found[network] = [gap for level in levels for gap in _gaps_on(network, level)]
    return _found[network]


def _gaps_on(network: Network, level: float) -> Iterator[NarrowGap]:
    """A long slot has a neck at each end, so necks with no cell between them make one gap."""
    walkable = network.storeys[level].walkable
    ends = Walls(walkable).necks(SLIVER_M + _CUT_M, network.passable_m - _CUT_M)
    if not len(ends):
        return
    necks = shapely.linestrings(ends)
    nodes = np.flatnonzero(network.level == level)
    floor = walkable.difference(shapely.union_all(shapely.buffer(necks, _CUT_M, quad_segs=1)))
    pieces = shapely.get_parts(floor)
    shapely.prepare(pieces)
    has_cells = np.zeros(len(pieces), bool)
    has_cells[shapely.STRtree(shapely.points(network.xy[nodes])).query(pieces, "contains")[0]] = (
        True
    )

    faces = _faces(ends)
    piece, face = shapely.STRtree(shapely.points(faces)).query(pieces, "contains")
    is_mouth = has_cells[piece]
    count = len(necks)
    slot = components(face[~is_mouth] // 2, count + piece[~is_mouth], count + len(pieces))[:count]
    sight = Sight(floor, network.xy[nodes], network.cell_m or 1.0)
    mouths: dict[int, list[_Mouth]] = defaultdict(list)  # by slot
    for index in face[is_mouth].tolist():
        if (cell := sight.nearest(*faces[index])) is not None:
            mouths[slot.item(index // 2)].append(_Mouth(index // 2, nodes.item(cell)))

    doors = [door for door in network.doors if door.level == level]
    for own in mouths.values():
        all_m = shapely.length(necks[[mouth.neck for mouth in own]]).sum()
        for one, other in combinations(own, 2):
            both = necks[[one.neck, other.neck]]
            widths_m = shapely.length(both)
            # The many mouths of a hollow wall share its air, or each pair would pass it all.
            width_m = min(widths_m.min(), 2 * widths_m.prod() / all_m)
            is_shut = any(
                fill([door for door in doors if _stands_in(door.shape, neck)], neck, "self_closing")
                for neck in both
            )
            yield NarrowGap(one.node, other.node, float(width_m), is_shut)


def _stands_in(door: Shape, neck: Shape) -> bool:
    return bool(neck.buffer(MISS_M, cap_style="flat").contains(door.centroid))


def _faces(ends: Floats) -> Floats:
    """Two points for each neck, one just to each side of its middle."""
    along = ends[:, 1] - ends[:, 0]
    aside = 3 * _CUT_M * along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None]
    middles = ends.mean(axis=1)
    return np.stack([middles + aside, middles - aside], axis=1).reshape(-1, 2)
