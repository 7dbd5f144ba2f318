"""Doors whose plan says that they are narrower than they are drawn."""

from itertools import combinations

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.modes import WALK
from routeq.readers.floors.cad_layers import swing_radii
from routeq.readers.floors.exit_widths import joined_leaves, shared_width_m
from routeq.readers.floors.plan import LINE_WALL_M, WIDEST_OPENING_M, FloorPlan, PlanItem
from routeq.readers.floors.settings import LinkEntry, checked

_TOUCH_M = 0.05  # between a door's symbol and its jambs


def stated_width_m(item: PlanItem) -> float | None:
    """The `width_m` of a door or an exit, if it has one.

    Raises:
        InputError: If it is not a positive number.
    """
    given = {"width_m": dict(item.about).get("width_m")}
    return checked(LinkEntry, given, f"The {item.kind} {item.name}".strip()).width_m


def sharing_width(parts: list[PlanItem]) -> list[PlanItem]:
    """Give the parts of one door or exit their stated width once, between them.

    Args:
        parts: Those of one feature, each with all its properties.

    Returns:
        An item for each doorway. Leaves that meet are one.

    Raises:
        InputError: If the width is not a positive number.
    """
    first = parts[0]
    if first.kind not in ("door", "exit") or not (width_m := stated_width_m(first)):
        return parts
    if first.kind == "door" and not any(part.shape.length for part in parts):
        return parts  # Each point narrows its whole doorway, which its leaves may have in common.
    shapes = joined_leaves([part.shape for part in parts])
    shares = {shape: str(shared_width_m(width_m, shape, shapes)) for shape in shapes}
    return [
        first._replace(shape=shape, about=(*first.about, ("width_m", share)))
        for shape, share in shares.items()
    ]


def with_doors_narrowed(walkable: Shape, plan: FloorPlan) -> Shape:
    """Close each doorway in from its jambs, so that routes, flows and smoke all meet its width.

    Args:
        walkable: A storey's floor.
        plan: It has the doors.

    Returns:
        The floor that is left.

    Raises:
        InputError: If a width is not a positive number.
    """
    stubs = []
    for door in plan.items:
        width_m = stated_width_m(door) if door.kind == "door" else None
        if width_m and (span := _span(door.shape, walkable)).length > width_m:
            for ends_m in (0, (span.length - width_m) / 2), ((span.length + width_m) / 2, 1e9):
                stub = shapely.LineString(span.interpolate(ends_m))
                stubs.append(stub.buffer(LINE_WALL_M / 2, cap_style="flat"))
    if not stubs:
        return walkable
    return shapely.multipolygons(shapely.get_parts(walkable.difference(shapely.union_all(stubs))))


def _span(door: Shape, walkable: Shape) -> Shape:
    """The line from jamb to jamb. It is empty for a door that stands in no doorway."""
    if door.geom_type == "LineString" and len(door.simplify(0.01).coords) == 2:
        return door
    swept = shapely.union_all([door, *([] if door.area else swing_radii(door))]).convex_hull
    jambs = shapely.get_parts(shapely.line_merge(walkable.boundary & swept.buffer(_TOUCH_M)))
    gaps = [shapely.shortest_line(*pair) for pair in combinations(jambs, 2)]
    if gaps := [
        gap for gap in gaps if gap.length >= WALK.passable_m and walkable.covers(gap.centroid)
    ]:
        return min(gaps, key=shapely.length)
    middle = door.centroid
    if not walkable.contains(middle):
        return shapely.LineString()
    start, jamb = shapely.get_coordinates(shapely.shortest_line(middle, walkable.boundary))
    reach = (jamb - start) * WIDEST_OPENING_M / np.hypot(*(jamb - start))
    chords = shapely.get_parts(walkable.intersection(shapely.LineString([jamb, start - reach])))
    span = min(chords, key=middle.distance)
    return shapely.LineString() if span.dwithin(shapely.Point(start - reach), 1e-6) else span
