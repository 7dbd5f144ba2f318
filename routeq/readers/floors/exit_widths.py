"""How wide an exit is, however it is drawn, and whether two are one doorway."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import shapely

from routeq.geo import Floats, Shape
from routeq.modes import WALK

MISS_M = 0.3  # how far from the floor an exit may be drawn
THICKEST_WALL_M = 1.0

_PROBES_M = np.arange(-0.325, 0.35, 0.05)  # to each side of an exit, and off round coordinates
_ALIKE_M = 0.02
_NARROWEST_DOOR_M = 0.6  # A shorter side of an area is more likely its depth.
_PARALLEL = 0.95  # the cosine of the angle between two lines


def clear_width_m(shape: Shape, walkable: Shape, doors: Iterable[tuple[Shape, float]]) -> float:
    """Measure an exit.

    Args:
        shape: The exit, as it is drawn.
        walkable: The floor of its storey.
        doors: Those of that storey, each with its width.

    Returns:
        The least of its own width, the gap that it stands in and any door there. It is 0 for a
        point with no door.
    """
    middle = shape.centroid
    near = [door for door in doors if door[1] and door[0].dwithin(shape, THICKEST_WALL_M)]
    stated = [width_m for door, width_m in near if door.centroid.dwithin(middle, MISS_M)]
    # One exit may span a row of doors, and each of those may be drawn more than once.
    row: dict[Shape, float] = {}
    for door, width_m in sorted(near, key=lambda door: door[1]):
        is_new = not any(share_a_doorway(door, other, walkable) for other in row)
        if is_new and _leads_through(shape, door, walkable):
            row[door] = width_m
    stated.append(sum(row.values()))
    drawn_m = round(_drawn_m(shape, walkable), 4)
    if drawn_m >= WALK.passable_m or not any(stated):  # A shorter mark only shows where a door is.
        stated.append(drawn_m)
    return round(min(filter(None, stated), default=0.0), 4)


def _leads_through(exit: Shape, door: Shape, walkable: Shape) -> bool:
    """Whether an exit is in a door's doorway, or just inside a door with no floor beyond."""
    if share_a_doorway(exit, door, walkable):
        return True
    if not door.length:
        return False
    line = sides_of(door)[0]
    faces = shapely.centroid(shapely.offset_curve(line, [-2 * MISS_M, 2 * MISS_M]))
    return bool(_doorstep(door).contains(exit.centroid) and not walkable.contains(faces).all())


def _doorstep(door: Shape) -> Shape:
    """What lies straight before a doorway, and behind it."""
    return sides_of(door)[0].buffer(THICKEST_WALL_M, cap_style="flat")


def joined_leaves(parts: list[Shape]) -> list[Shape]:
    """The doorways of one door or exit, given its parts. Leaves that meet are one."""
    if all(part.geom_type == "LineString" for part in parts):
        return list(shapely.get_parts(shapely.line_merge(shapely.multilinestrings(parts))))
    whole = shapely.union_all(parts)
    return [whole.convex_hull] if whole.buffer(MISS_M / 2).geom_type == "Polygon" else parts


def shared_width_m(width_m: float, part: Shape, parts: Iterable[Shape]) -> float:
    """A part's share of the width that is stated for a whole door or exit.

    Points have equal shares, and the other parts divide the rest by their lengths.
    """
    lengths_m = shapely.length(list(parts))
    share = part.length / lengths_m[lengths_m > 0].mean() if part.length else 1.0
    return float(width_m * share / len(lengths_m))


def sides_of(shape: Shape) -> list[Shape]:
    """The sides of the least rectangle round a shape, longest first. A line is its own."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shape))
    return sorted(map(shapely.LineString, pairwise(corners)), key=shapely.length, reverse=True)


def _drawn_m(shape: Shape, walkable: Shape) -> float:
    """A line's length along the floor, or the front of an area; 0 for a point."""
    if shapely.get_dimensions(shape) == 0:
        return 0.0
    nearby = walkable.intersection(shape.buffer(2 * MISS_M).envelope)
    for miss_m in (1e-6, 0.01, 0.05, 0.15, MISS_M):
        part: Shape = shape.intersection(nearby.buffer(miss_m, join_style="mitre"))
        if part.length >= min(shape.length, 1.0) / 2:
            break
    if not (sides := sides_of(part)):
        return 0.0
    fronts = [side for side in sides if side.length > sides[0].length - _ALIKE_M]
    width_m = part.length
    if shape.area:
        fronts.append(front := _front(sides, walkable))
        width_m = front.length
    elif not nearby.boundary.buffer(MISS_M).covers(part):
        # A line that bends into the room is a doorway with its leaf, and no longer doorway.
        runs = (pairwise(line.coords) for line in shapely.get_parts(part.simplify(0.05)))
        width_m = max((math.dist(*ends) for run in runs for ends in run), default=0.0)
    return float(min([width_m, *(_between_jambs_m(front, nearby) for front in fronts)]))


def _front(sides: list[Shape], walkable: Shape) -> Shape:
    """The side by which people leave a doorstep: it is nearer to a wall than its opposite is.

    In a corner two are, and the narrower counts if it could be a door. So it does between two walls
    that are about as near. With no wall, it is the longest side.
    """
    if len(sides) < 4:
        return sides[0]
    middles = shapely.get_coordinates(shapely.centroid(sides))
    outward = middles - middles.mean(axis=0)
    opposite = (outward @ outward.T).argmin(axis=1)
    gap_m = np.array([_to_wall_m(*pair, walkable) for pair in zip(sides, outward, strict=True)])
    nearer_m = gap_m[opposite] - gap_m
    is_open = gap_m > MISS_M
    lengths_m = shapely.length(sides)
    is_usable = lengths_m >= WALK.passable_m
    could_be_door = is_usable & (lengths_m >= _NARROWEST_DOOR_M)
    is_front = is_usable & (nearer_m > _ALIKE_M)
    if (nearer_m[is_front] > MISS_M / 2).any():
        found = np.flatnonzero(is_front & could_be_door)[::-1].tolist()
        found += np.flatnonzero(is_front).tolist()
    elif is_open[is_usable].all():
        found = np.flatnonzero(is_usable).tolist()
    else:
        found = np.flatnonzero(np.where(is_open, is_usable, could_be_door))[::-1].tolist()
    return sides[found[0] if found else 0]


def _to_wall_m(side: Shape, outward: Floats, walkable: Shape) -> float:
    """How far a side is from a wall, or a gap in one at which the floor ends. At most 1 m."""
    ends = shapely.get_coordinates(side)
    beyond = ends.mean(axis=0) + THICKEST_WALL_M * outward / np.hypot(*outward)
    goes_on = walkable.covers(shapely.LineString([side.centroid.coords[0], beyond]))
    gap_m = float(walkable.boundary.distance(shapely.points(ends)).max())
    return THICKEST_WALL_M if goes_on or gap_m > MISS_M else gap_m


def _between_jambs_m(line: Shape, floor: Shape) -> float:
    """The floor beside a line narrows at a slanted wall too, but only between jambs is it even."""
    beside = shapely.offset_curve(line, _PROBES_M)
    floor_m = shapely.length(shapely.intersection(beside, floor))
    is_gap = (np.abs(np.diff(floor_m)) < 1e-4) & (floor_m[1:] > WALK.passable_m - _ALIKE_M)
    is_gap &= floor_m[1:] < line.length - _ALIKE_M
    return float(floor_m[1:][is_gap].min(initial=np.inf))


def share_a_doorway(one: Shape, other: Shape, walkable: Shape) -> bool:
    """Tell whether two exits of a storey would pass the same people.

    Args:
        one: An exit, as it is drawn.
        other: Another.
        walkable: Their floor.

    Returns:
        Whether they overlap, lie on each other, or are on the two faces of a wall.
    """
    shared = one.intersection(other)
    if shared.area > 1e-3 if one.area and other.area else shared.length > 0.01:
        return True
    middles = shapely.centroid([one, other])
    if not (one.length and other.length):
        point, drawn = sorted([one, other], key=shapely.length)
        is_on_doorstep = drawn.length and _doorstep(drawn).contains(point)
        return bool(is_on_doorstep or shapely.dwithin([other, one], middles, MISS_M).any())
    first, second = sides_of(one)[0], sides_of(other)[0]
    ways = [np.diff(side.coords, axis=0)[0] / side.length for side in (first, second)]
    if abs(ways[0] @ ways[1]) < _PARALLEL:
        return False
    # Two doors that face each other across a passage both lie on the floor's edge.
    is_passage = one.distance(other) > MISS_M and walkable.boundary.dwithin(middles, 0.1).all()
    abreast = _doorstep(one).intersection(second)
    return bool(abreast.length > min(first.length, second.length) / 4 and not is_passage)
