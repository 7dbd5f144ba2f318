"""Closures: areas or roads that no route may use."""

import math
import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.geo import Shape, as_shape, widened
from routeq.kernels.arrays import Indices
from routeq.network.network import Network
from routeq.network.places import Places

NEAR_ON_STREETS_M = 100.0
_THIN_M = 0.01  # half the width that a line or a point is given


def near_m(network: Network) -> float:
    """How close to a hazard an edge must come for pessimism to count it."""
    return max(network.cell_m, 1.0) if network.cell_m else NEAR_ON_STREETS_M


@dataclass(frozen=True, eq=False)
class Closure:
    network: Network = field(repr=False)
    edges: Indices = field(repr=False)
    area: Shape | None = None
    road: tuple[Hashable, Hashable] | None = None  # node ids, where there is no area
    until: float = math.inf
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @cached_property
    def parts(self) -> NDArray[Any]:
        """The area's separate polygons."""
        parts: NDArray[Any] = shapely.get_parts(self.area)
        shapely.prepare(parts)
        return parts

    @cached_property
    def edges_near(self) -> Indices:
        if self.area is None:
            return self.edges
        around = widened(self.area, near_m(self.network), on_earth=self.network.on_earth)
        return self.network.edges_touching(around)


def area_closure(places: Places, geometry: Any, until: float = math.inf) -> Closure:
    """Close an area. A line closes what it crosses, and a point cuts the street nearest to it."""
    network, area = places.network, as_shape(geometry)
    network.require_coordinates("An area")
    if area.is_empty:
        raise InputError("The area to close or avoid is empty.")
    area = with_width(places, area)
    edges = network.edges_touching(area)
    if not len(edges):
        _refuse_if_misplaced(network, area)
    return Closure(network, edges, area=area, until=until)


def road_closure(
    places: Places, road: tuple[Hashable, Hashable], until: float = math.inf
) -> Closure:
    """Close every edge between two neighbouring nodes, both ways."""
    network = places.network
    if not isinstance(road, tuple | list) or len(road) != 2:
        raise InputError(f"A road is a pair of neighbouring nodes, not {road!r:.200}.")
    a, b = (places.find_one(end).node for end in road)
    edges = np.empty(0, np.uint32)
    if min(a, b) >= 0:
        edges = np.union1d(network.edges_between(a, b), network.edges_between(b, a))
    if not len(edges):
        raise InputError(f"No edge joins {road[0]!r} and {road[1]!r}. Name two neighbouring nodes.")
    first, second = network.node_ids[[a, b]].tolist()
    return Closure(network, edges, road=(first, second), until=until)


def with_width(places: Places, shape: Shape) -> Shape:
    """A shape as an area: its lines and points become thin polygons."""
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
        return shape
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.union_all([_with_width(places, part) for part in parts if not part.is_empty])


def _with_width(places: Places, part: Shape) -> Shape:
    if isinstance(part, shapely.Polygon):
        return part
    if isinstance(part, shapely.Point):
        part = shapely.Point(places.find_one(part).xy)
    return widened(part, _THIN_M, on_earth=places.network.on_earth)


def _refuse_if_misplaced(network: Network, area: Shape) -> None:
    """A hazard in the wrong coordinates would close nothing, and routes would run through it."""
    extent = shapely.box(*network.bounds)
    if not network.on_earth or extent.intersects(area):
        return
    if extent.intersects(shapely.transform(area, lambda xy: xy[:, ::-1])):
        raise InputError(
            "The area lies off the map, but would fit with its coordinates swapped. "
            "Geometry is longitude first."
        )
    if (np.abs(area.bounds) > (360, 90, 360, 90)).any():
        raise InputError("The area is not in longitude and latitude. Convert it to EPSG:4326.")
