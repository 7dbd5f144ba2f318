"""Closures: areas or roads that no route may use."""

import math
import re
import secrets
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from routeq.errors import InputError, PlaceError
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Flags, Indices
from routeq.network.drawing import OFF_THE_GROUND
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.public import pieces_between
from routeq.network.sizes import too_small
from routeq.network.snapping import (
    LEAST_REACH_M,
    ON_LINE_M,
    ON_ROAD_M,
    SnappedPoint,
    coordinates_text,
)
from routeq.network.spans import Span
from routeq.network.storeys import OnLevel, levels_of, lie_on, part_on
from routeq.osm_terms import GATE, GATED_ROAD
from routeq.readers.layers import given_shape

NEAR_ON_STREETS_M = 100.0
LIFTS_ARE_OFF = "Lifts are off; if they are safe to use, give lifts=True or --lifts"
_LIFTS = "lifts"
_GATES = "gates"
_SPEED_TABLE = "speed-table"
THIN_M = 0.01  # half the width that a line or a point is given


def near_m(network: Network) -> float:
    """How close to a hazard an edge must come for pessimism to count it."""
    return max(network.cell_m, 1.0) if network.cell_m else NEAR_ON_STREETS_M


@dataclass(frozen=True, eq=False)
class Closure:
    """An area or a road that no route may use.

    Attributes:
        network: The network that it lies on.
        edges: Those that it closes.
        area: Its polygons, or None for a road.
        road: The ids of a closed road's two nodes, or None for an area.
        until: When it ends, in Unix seconds.
        id: What `Router.reopen` takes.
        is_oncoming: Whether its edges carry traffic the other way, so that nobody who is on one
            may even drive to its end.
        barred_by: What keeps this traveller off its edges, though others use them: a kind of road
            that is excluded, or a limit such as `height_m`. No part of them may then be used.
        spans: For each of its edges of which only parts are closed: the fractions between which.
        lines_aside: On public streets alone: the other ways that it closes, each drawn in the
            direction in which it does.
    """

    network: Network = field(repr=False)
    edges: Indices = field(repr=False)
    area: Shape | None = None  # with the level as z, if it is limited to storeys
    road: tuple[Hashable, Hashable] | None = None  # node ids, where there is no area
    until: float = math.inf
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    is_oncoming: bool = False
    barred_by: str = ""
    spans: Mapping[int, Sequence[Span]] = field(default_factory=dict, repr=False)
    lines_aside: Shape | None = field(default=None, repr=False)

    @cached_property
    def strictly_shut(self) -> frozenset[int]:
        """The edges that not even somebody who is on one may follow."""
        return frozenset(self.edges.tolist() if self._is_strict else ()).difference(self.spans)

    @property
    def _is_strict(self) -> bool:
        return self.is_oncoming or bool(self.barred_by)

    def bars_road(self, edge: int, enter: float, leave: float) -> bool:
        """Whether it shuts part of an edge, its area aside.

        Somebody on a closed road may drive off it, but nobody drives onto it.

        Args:
            edge: The edge.
            enter: The fraction at which the part begins.
            leave: The fraction at which it ends.
        """
        if edge not in self.spans:
            is_entered = enter == 0 and self.area is None and edge in self.edges
            return is_entered or edge in self.strictly_shut
        # Whoever stands at the end of a span is not on it, however their position is rounded.
        slack = ON_LINE_M / max(self.network.length_m.item(edge), ON_LINE_M)
        for first, last in self.spans[edge]:
            inset = min(slack, (last - first) / 2)
            if leave >= first + inset and enter <= (
                last - inset if self._is_strict else first + inset
            ):
                return True
        return False

    @property
    def is_of_lifts(self) -> bool:
        """Whether it only turns a building's lifts off."""
        return self.id == _LIFTS

    @property
    def is_of_gates(self) -> bool:
        """Whether it only keeps gated roads shut, which a scenario may open."""
        return self.id == _GATES

    @cached_property
    def parts(self) -> NDArray[Any]:
        """The area's separate polygons."""
        parts: NDArray[Any] = shapely.get_parts(self.area)
        shapely.prepare(parts)
        return parts

    @cached_property
    def edges_near(self) -> Indices:
        """The edges that pessimism counts as near: within `near_m`, and not behind a wall."""
        if self.area is None:
            return self.edges
        network = self.network
        found = []
        for level in set(levels_of(self.parts).tolist()) if self.area.has_z else [None]:
            area = self.area if level is None else part_on(self.area, level)
            around = widened(area, near_m(network), on_earth=network.on_earth)
            found.append(
                network.edges_touching(around if level is None else shapely.force_3d(around, level))
            )
        near = np.unique(np.concatenate(found))
        return _not_behind_walls(network, near, self.edges) if network.cell_m else near


def in_closed_area(xy: ArrayLike, closures: Sequence[Closure], level: ArrayLike = 0.0) -> Flags:
    """Test which points lie in a closed area.

    Args:
        xy: Rows of x, y.
        closures: Those of roads are ignored.
        level: The points' level, or one for each.

    Returns:
        By point: whether any closure's area covers it.
    """
    inside = np.zeros(np.shape(xy)[0], bool)
    for closure in closures:
        if closure.area is not None and closure.area.has_z:
            for part, own in zip(closure.parts, levels_of(closure.parts), strict=True):
                inside |= shapely.intersects_xy(part, xy) & np.equal(level, own)
        elif closure.area is not None:
            inside |= shapely.intersects_xy(closure.area, xy)
    return inside


def is_barred(exit: SnappedPoint, areas: NDArray[Any]) -> bool:
    """Whether any of some polygons lies across the threshold of an exit's cell."""
    if exit.threshold is None:
        return False
    return bool(lie_on(areas[shapely.intersects(areas, exit.threshold)], exit.level).any())


def _not_behind_walls(network: Network, near: Indices, closed: Indices) -> Indices:
    """The edges near a hazard that can be walked to from it without going farther away."""
    if not len(closed):  # it is too small to touch an edge, so its side of a wall is not known
        return near
    tail, head = network.tail[near], network.head[near]
    reached = np.zeros(len(network.xy), bool)
    exposed = np.isin(near, closed)
    while True:
        reached[tail[exposed]] = reached[head[exposed]] = True
        wider = reached[tail] | reached[head]
        if np.array_equal(wider, exposed):
            return near[exposed]
        exposed = wider


def area_closure(places: Places, geometry: Any, until: float = math.inf) -> Closure:
    """Make the closure of an area. A line closes what it crosses, and a point cuts its street.

    Args:
        places: Finds the network's places.
        geometry: What users give as an area, perhaps `OnLevel`.
        until: When it ends, in Unix seconds.

    Returns:
        The closure, which is not yet in force.

    Raises:
        InputError: The area is empty, is no geometry, or is in the wrong coordinates.
    """
    network = places.network
    given = dict[float | None, list[Any]]()
    network.require_coordinates("An area")
    for level, shape in _by_level(network, geometry):
        given.setdefault(level, []).append(shape)
    shapes = {
        level: given_shape(
            parts[0] if len(parts) == 1 else parts,
            on_earth=network.on_earth,
            meridian=network.meridian,
        )
        for level, parts in given.items()
    }
    for shape in shapes.values():
        network.require_metres(shape, "The area")
    areas = {level: with_width(places, s, level) for level, s in shapes.items() if not s.is_empty}
    if not areas:
        raise InputError("The area to close or avoid is empty.")
    area = areas.get(None)
    if set(areas) != {None}:
        levels = (
            [*network.levels, OFF_THE_GROUND] if network.off_the_ground.any() else network.levels
        )
        on_each = [
            shapely.force_3d(shapely.union_all([area, areas.get(level)]), level)
            for level in levels
            if area or level in areas
        ]
        area = shapely.multipolygons(shapely.get_parts(on_each))
    edges = network.edges_touching(area)
    if not len(edges):
        _refuse_if_misplaced(network, area)
    return Closure(network, edges, area=area, until=until)


def road_closure(
    places: Places, road: tuple[Hashable, Hashable], until: float = math.inf
) -> Closure:
    """Make the closure of every edge between two neighbouring nodes, both ways.

    Args:
        places: Finds the network's places.
        road: The two nodes.
        until: When it ends, in Unix seconds.

    Returns:
        The closure, which is not yet in force.

    Raises:
        InputError: They are not two nodes that an edge joins.
    """
    network = places.network
    if not isinstance(road, tuple | list) or len(road) != 2:
        raise InputError(f"A road is a pair of neighbouring nodes, not {road!r:.200}.")
    a, b = (places.find_one(end).node for end in road)
    edges = np.empty(0, np.uint32)
    if min(a, b) >= 0:
        edges = edges_joining(network, a, b)
    if not len(edges):
        raise InputError(f"No edge joins {road[0]!r} and {road[1]!r}. Name two neighbouring nodes.")
    first, second = network.node_ids[[a, b]].tolist()
    return Closure(network, edges, road=(first, second), until=until)


def edges_joining(network: Network, a: int, b: int) -> Indices:
    """The edges between two nodes, both ways, even where a drive cuts the street in two."""
    ways = [network.edges_between(a, b), network.edges_between(b, a)]
    moves = network.moves
    leaving = (moves.first_out[moves.first_state[node : node + 2]].tolist() for node in (a, b))
    onward = np.concatenate([moves.edge[moves.leaving[first:stop]] for first, stop in leaving])
    if any(network.text("runs_on", edge) == "yes" for edge in onward.tolist()):
        ways += [*pieces_between(network, a, b), *pieces_between(network, b, a)]
    return with_same_ground(network, np.concatenate(ways))


def with_same_ground(network: Network, edges: Indices) -> Indices:
    """Some edges, and those on their lines: drawn twice, for pushing a bike or across a square."""
    along = (other for edge in edges.tolist() for other, _ in network.edges_along(edge))
    edges = np.unique(np.fromiter(along, np.uint32))
    if not (len(edges) and network.on_earth and {"pushed", "across"} & network.edge_texts.keys()):
        return edges
    strip = widened(shapely.multilinestrings(network.shapes(edges)), THIN_M, on_earth=True)
    near = network.edges_touching(strip)
    near = near[np.isin(network.level[network.tail[near]], network.level[network.tail[edges]])]
    shapes = network.shapes(near)
    shared = shapely.length(shapely.intersection(shapes, strip)) * network.unit_m
    drawn_twice = [
        edge
        for edge in near[shared > ON_LINE_M].tolist()
        if "yes" in (network.text("pushed", edge), network.text("across", edge))
    ]
    return np.union1d(edges, drawn_twice).astype(np.uint32)


def cuts_across(network: Network, edges: Indices) -> Shape | None:
    """A small area at the middle of each of some edges, or None with no coordinates."""
    if not network.has_coordinates:
        return None
    middles = shapely.line_interpolate_point(network.shapes(edges), 0.5, normalized=True)
    return widened(shapely.union_all(middles), THIN_M, on_earth=network.on_earth)


def too_small_roads(network: Network) -> tuple[Closure, ...]:
    """A closure for each measure of the network's vehicle, of the roads that it exceeds."""
    mode = network.mode
    if network.size == mode.size and not mode.is_heavy and "osmid" in network.edge_numbers:
        return ()  # The map was read without them.
    return tuple(
        Closure(network, np.flatnonzero(edges).astype(np.uint32), id=name, barred_by=name)
        for name, edges in too_small(network, network.size).items()
    )


def lifts_off(network: Network) -> tuple[Closure, ...]:
    """The closure of every lift, if there is any."""
    return (Closure(network, network.lifts, id=_LIFTS),) if len(network.lifts) else ()


def gates_shut(network: Network) -> tuple[Closure, ...]:
    """The closure of the gated roads, if the map was read with any."""
    edges = np.flatnonzero(network.tagged("gated", GATE, GATED_ROAD)).astype(np.uint32)
    return (Closure(network, edges, id=_GATES),) if len(edges) else ()


def standstills(network: Network) -> tuple[Closure, ...]:
    """The closure of the edges to which a speed table gives a speed of 0, if there are any."""
    table = network.speed_table
    if table is None or not len(table.closed):
        return ()
    return (Closure(network, table.closed, id=_SPEED_TABLE, spans=table.closed_spans),)


def _by_level(network: Network, given: Any) -> Iterator[tuple[float | None, Any]]:
    """The parts of what users give as an area, each with its level or None.

    A feature's `level` counts only in a building of storeys. Elsewhere it may be a flood's.
    """
    if isinstance(given, OnLevel):
        level = network.find_level(given.level)
        has_others = len(network.levels) > 1 or network.off_the_ground.any()
        yield level if has_others else None, given.area
    elif isinstance(given, list | tuple):
        for part in given:
            yield from _by_level(network, part)
    elif not (network.cell_m and len(network.levels) > 1):
        yield None, given
    elif hasattr(given, "iterfeatures"):
        yield from _by_level(network, list(given.iterfeatures()))
    elif isinstance(given, Mapping) and "features" in given:
        yield from _by_level(network, given["features"])
    else:
        about = given.get("properties") if isinstance(given, Mapping) else None
        about = about if isinstance(about, Mapping) else {}
        named = next((about[key] for key in about if str(key).lower() == "level"), None)
        for part in [None] if named in (None, "") else re.split("[;,]", str(named).strip("[]")):
            yield None if part is None else network.find_level(part), given


def with_width(places: Places, shape: Shape, level: float | None = None) -> Shape:
    """Turn a shape into an area: its lines and points become thin polygons.

    Args:
        places: Finds the network's places.
        shape: Any valid geometry. A point is moved onto the nearest street.
        level: The storey that it lies on, or None for all.

    Returns:
        The area.

    Raises:
        PlaceError: A point is off the map.
    """
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
        return shape
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.union_all(
        [_with_width(places, part, level) for part in parts if not part.is_empty]
    )


def _with_width(places: Places, part: Shape, level: float | None) -> Shape:
    network = places.network
    if isinstance(part, shapely.Polygon):
        return part
    if isinstance(part, shapely.Point):
        spots = []
        label = coordinates_text(part.x, part.y, on_earth=network.on_earth)
        for storey in network.levels if level is None and network.cell_m else ():
            with suppress(PlaceError):  # It need not be on the floor of every storey.
                spots.append(places.snap(part.x, part.y, label, storey))
        spots = spots or _streets_at(places, part, label, level)
        itself = [(part.x, part.y)] if network.cell_m else []  # It may be in a door.
        part = shapely.MultiPoint([spot.xy for spot in spots] + itself)
    return widened(part, THIN_M, on_earth=places.network.on_earth)


def _streets_at(
    places: Places, point: shapely.Point, label: str, level: float | None
) -> list[SnappedPoint]:
    """A point's nearest way, part-time or not. Beside a drive, it may mean the street instead."""
    nearest = places.snap(point.x, point.y, label, level, stays_within_m=math.inf)
    nearest = nearest.nearer or nearest
    if nearest.edge < 0 or places.is_fenced[nearest.edge]:
        return [nearest]
    usual = places.snap(point.x, point.y, label, level)
    is_in_doubt = usual.snap_m <= nearest.snap_m + ON_ROAD_M
    return [nearest, usual.nearer or usual] if is_in_doubt else [nearest]


def _refuse_if_misplaced(network: Network, area: Shape) -> None:
    """A hazard in the wrong coordinates would close nothing, and routes would run through it."""
    extent = shapely.box(*network.bounds)
    if network.drawn_storeys and not extent.dwithin(area, LEAST_REACH_M):
        raise InputError("The area lies far off the floor. Give it in the floor's own metres.")
    if not network.on_earth or extent.intersects(area):
        return
    if extent.intersects(shapely.transform(area, lambda xy: xy[:, ::-1])):
        raise InputError(
            "The area lies off the map, but would fit with its coordinates swapped. "
            "Geometry is longitude first."
        )
    if (np.abs(area.bounds) > (360, 90, 360, 90)).any():
        raise InputError("The area is not in longitude and latitude. Convert it to EPSG:4326.")
