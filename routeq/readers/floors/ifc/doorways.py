"""Doors, and openings that hold none, as the rectangles of wall that they take away."""

import re
from typing import NamedTuple

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.readers.floors.ifc.elements import BuildingModel, Element
from routeq.readers.floors.ifc.solids import Rectangle, joined, mostly_in
from routeq.readers.spelling import words_of

LOWEST_M = 1.6  # anything lower is a hatch
FRAME_AND_LEAF_M = 0.1  # what they take of a door's overall width; our assumption

_THICKEST_WALL_M = 1.0
_FRAME_M = 0.4  # an opening that is wider than its door by more than this holds something else too
_NOT_FOR_ESCAPE = re.compile(r"revolving|trap ?door|overhead|roll(er|(ing)? ?up)|sectional")
_UNRATED = re.compile(r"(?i)0+\s*\w*|no(ne|t.*|n.*)?|nr|n/?a|unrated|-*|fire ?rating")


class WallGap(NamedTuple):
    """A way through a wall, which runs across `wall`."""

    element: Element  # a door, or an opening with none
    wall: Rectangle  # all that it takes of the wall
    width_m: float
    sill: float

    @property
    def is_door(self) -> bool:
        """Whether there is anything in it to shut."""
        return self.element.role == "door"

    @property
    def overall(self) -> Rectangle:
        """The door with its frame, or all of an empty opening."""
        return self.wall._replace(length_m=self.width_m)

    @property
    def clear(self) -> Rectangle:
        """The part that people pass through."""
        lost_m = min(FRAME_AND_LEAF_M, self.width_m / 2) if self.is_door else 0.0
        return self.wall._replace(length_m=self.width_m - lost_m)

    @property
    def is_fire_rated(self) -> bool:
        """Exporters fill in a blank rating with a zero, a dash or the property's own name."""
        rating = str(self.element.says("FireRating") or "").strip()
        return not _UNRATED.fullmatch(rating)

    def beside(self, side: int) -> Shape:
        """A line a step away from one of its faces."""
        return self.clear.line(side * (self.wall.depth_m / 2 + 0.35))


def is_passable(door: Element) -> bool:
    """Whether people can count on a door: it is neither a hatch, a shutter nor revolving."""
    height_m = door.length_m("OverallHeight") or door.solid.high - door.solid.low
    words = words_of(f"{door.kind} {door.entity.Name}")
    return height_m >= LOWEST_M and not _NOT_FOR_ESCAPE.search(words)


def find_gaps(model: BuildingModel) -> list[WallGap]:
    """Find the ways through a model's walls.

    Args:
        model: The building.

    Returns:
        One for each door that can be passed, and for each empty opening that is as tall.
    """
    openings = model.all("opening")
    opening_of = {filling: opening for opening in openings for filling in opening.fillings}
    walls = _WallIndex(model.all("wall"))
    gaps = []
    for door in filter(is_passable, model.all("door")):
        width_m = door.length_m("OverallWidth")
        place = _lengthwise(door.solid.hull, width_m)
        sill = door.solid.low
        if opening := opening_of.get(door.entity.id()):
            cut = _cut(opening, model, width_m)
            if cut.length_m <= (width_m or place.length_m) + _FRAME_M:
                place = cut
                sill = max(sill, opening.solid.low)
        place = walls.through(place, sill)
        gaps.append(WallGap(door, place, min(width_m or np.inf, place.length_m), sill))
    doors = shapely.STRtree([gap.wall.shape for gap in gaps])
    for opening in openings:
        if opening.fillings or opening.solid.high - opening.solid.low < LOWEST_M:
            continue
        cut = _cut(opening, model, 0)
        near = (gaps[index] for index in doors.query(cut.shape, "intersects"))
        if not any(abs(gap.sill - opening.solid.low) < LOWEST_M for gap in near):
            gaps.append(WallGap(opening, cut, cut.length_m, opening.solid.low))
    return gaps


def _lengthwise(shape: Shape, width_m: float) -> Rectangle:
    """Along the side that is a door's width: a wall may be thicker than that."""
    place = Rectangle.around(shape)
    if width_m and abs(place.depth_m - width_m) < abs(place.length_m - width_m):
        return place.turned()
    return place


def _cut(opening: Element, model: BuildingModel, width_m: float) -> Rectangle:
    """The part of an opening that is in its wall. Many are drawn far deeper."""
    hosts = [model.by_id[host] for host in opening.hosts if host in model.by_id]
    if not hosts:
        return _lengthwise(opening.solid.hull, width_m)
    wall = joined([host.solid.footprint for host in hosts])
    shared = wall.intersection(opening.solid.hull)
    if shared.area < 0.005 or not mostly_in(shared.convex_hull, wall):  # It has no lintel.
        wall = hosts[0].solid.hull
        shared = wall.intersection(opening.solid.hull)
    if not shared.area:
        return _lengthwise(opening.solid.hull, width_m)
    # Its faces lie on the outside of the wall, and its jambs within.
    place = Rectangle.around(shared)
    jambs = [wall.boundary.distance(side.edge().centroid) for side in place.turns()]
    return place if max(jambs[0], jambs[2]) <= max(jambs[1], jambs[3]) else place.turned()


class _WallIndex:
    def __init__(self, walls: list[Element]) -> None:
        self.walls = walls
        self.tree = shapely.STRtree([wall.solid.hull for wall in walls])

    def through(self, place: Rectangle, sill: float) -> Rectangle:
        """As deep as the walls that it stands in, since a door's leaf is thinner than they are."""
        middle = place._replace(length_m=0.8 * place.length_m)
        leaf = middle.strip(-place.depth_m / 2 - 0.01, place.depth_m / 2 + 0.01)
        reach = middle.strip(-_THICKEST_WALL_M, _THICKEST_WALL_M)
        shapes = [place.shape]
        for index in self.tree.query(leaf, "intersects").tolist():
            solid = self.walls[index].solid
            if solid.low < sill + 1 < solid.high:
                for part in shapely.get_parts(solid.footprint.intersection(reach)):
                    if part.intersects(leaf):
                        spans = Rectangle.around(part, place.along)
                        if (
                            spans.length_m > middle.length_m / 2
                            and spans.depth_m < _THICKEST_WALL_M
                        ):
                            shapes.append(part)
        return Rectangle.around(shapely.GeometryCollection(shapes), place.along)
