"""Keeping a stored area on its streets when a newer map has moved them.

A closed point or line is two centimetres wide, so the least correction would take its street out of
it. The places where it cut streets are therefore stored with it, and are cut again.
"""

import json
from typing import NamedTuple

import numpy as np
import shapely

from routeq.geo import Shape, metres_per_unit, widened
from routeq.kernels.arrays import Floats
from routeq.network.network import Network
from routeq.network.snapping import ON_ROAD_M
from routeq.network.storeys import levels_of, part_on
from routeq.routing.closures import THIN_M, Closure

ALONG_M = 3.0  # a street this near to where a closed one lay is that street
_UNMOVED_M = 0.001
_THINNER_THAN_M = 0.2  # in units of latitude, which overstate a width towards the poles


class Footprint(NamedTuple):
    """What an area closed on the map that it was made for."""

    had_edges: bool
    cuts: list[list[float]]  # the x and y at which its points and lines met streets

    @classmethod
    def of(cls, closure: Closure) -> "Footprint":
        """That of an area's closure."""
        network = closure.network
        cuts = np.empty((0, 2))
        if len(thin := _thin_parts(network, closure.area)):
            met = shapely.intersection(network.shapes(closure.edges), shapely.union_all(thin))
            met = shapely.get_parts(met)
            middles = shapely.line_interpolate_point(
                met[shapely.length(met) > 0], 0.5, normalized=True
            )
            cuts = np.unique(shapely.get_coordinates(middles), axis=0)
        return cls(bool(len(closure.edges)), cuts.tolist())

    @classmethod
    def read(cls, text: str | None, network: Network, area: Shape) -> "Footprint":
        """From `json.dumps` of one. Where none was stored, a point still shows its own cut."""
        if text is not None:
            return cls(*json.loads(text))
        thin = _thin_parts(network, area)
        points = thin[shapely.minimum_bounding_radius(thin) * network.unit_m < _THINNER_THAN_M]
        middles = shapely.centroid(shapely.envelope(points))
        return cls(not network.is_floor, shapely.get_coordinates(middles).tolist())


def cut_again(network: Network, area: Shape, footprint: Footprint) -> tuple[Shape, bool]:
    """Extend an area to the streets that have moved out of its cuts.

    Args:
        network: The map as it is now.
        area: As it was stored.
        footprint: What it closed then.

    Returns:
        The area, and whether some cut has no street within `ALONG_M`. The nearest is then cut in
        its place, if that may still be the same road.
    """
    added = []
    is_in_doubt = False
    for cut in footprint.cuts:
        points, gaps_m = _streets_near(network, cut)
        nearest_m = gaps_m.min(initial=np.inf)
        is_in_doubt |= bool(nearest_m > ALONG_M)
        if nearest_m > _UNMOVED_M:  # It may have been a junction, so all that are near are cut.
            added += points[gaps_m <= max(ALONG_M, nearest_m + _UNMOVED_M)].tolist()
    if not added:
        return area, is_in_doubt
    specks = widened(shapely.multipoints(added), THIN_M, on_earth=network.on_earth)
    if not area.has_z:
        return shapely.union(area, specks), is_in_doubt
    on_each = [
        shapely.force_3d(shapely.union(part_on(area, level), specks), level)
        for level in np.unique(levels_of(shapely.get_parts(area))).tolist()
    ]
    return shapely.multipolygons(shapely.get_parts(on_each)), is_in_doubt


def _streets_near(network: Network, xy: list[float]) -> tuple[Floats, Floats]:
    """The nearest point of each edge within a road's width of a position, and its distance."""
    scale = metres_per_unit(xy[1], on_earth=network.on_earth)
    around = shapely.box(*(xy - ON_ROAD_M / scale), *(xy + ON_ROAD_M / scale))
    lines = network.shapes(network.edges_touching(around))
    in_metres = shapely.transform(lines, lambda points: (points - xy) * scale)
    offsets = shapely.get_coordinates(shapely.shortest_line(in_metres, shapely.Point(0, 0)))[::2]
    return xy + offsets / scale, np.hypot(*offsets.T)


def _thin_parts(network: Network, area: Shape) -> np.ndarray:
    """The polygons that stand for points and lines. A floor has no streets for them to cut."""
    parts = shapely.force_2d(shapely.get_parts(area))
    is_thin = 2 * shapely.area(parts) * network.unit_m < _THINNER_THAN_M * shapely.length(parts)
    return np.asarray(parts[is_thin & (not network.is_floor)])
