"""From exits as draughtsmen draw them to lines across their doorways."""

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.modes import WALK
from routeq.readers.floors.cad_layers import swing_radii
from routeq.readers.floors.exit_widths import MISS_M
from routeq.readers.floors.plan import FloorPlan, PlanItem, solid_parts
from routeq.readers.floors.refuges import REFUGE

_CORNER = np.cos(np.radians(35))  # The chords of an arc turn by less.
_CONVEX = 0.9  # An arrow's outline fills less of its hull.


def fit_exits(plan: FloorPlan) -> None:
    """Make each exit no wider than its doorway, in place.

    A leaf with its swing becomes the shut door. A line loses what lies along the wall beside a gap.
    Arrows on a CAD layer of exits are left out.

    Args:
        plan: One storey, in metres.
    """
    exits = [item for item in plan.items if item.kind == "exit"]
    if plan.modelled or not any(item.shape.length for item in exits):
        return
    walls = solid_parts(plan)
    edge = shapely.union_all(plan.shapes("floor", "room")).buffer(0).boundary
    jambs = shapely.union_all([walls, edge])
    shut = _shut(exits, jambs) if not jambs.is_empty else {}
    items = (new for item in plan.items for new in shut.get(item, [item]))
    plan.items = [_in_its_gap(item, walls) if item.kind == "exit" else item for item in items]
    if plan.layered:
        _drop_signs(plan, shapely.union_all([jambs, *plan.shapes("obstacle")]))


def _drop_signs(plan: FloorPlan, jambs: Shape) -> None:
    """If nothing else is on the layer, the marks must be meant as exits. Refuges lie anywhere."""
    marks = [item for item in plan.items if item.kind == "exit" and item.about != REFUGE]
    signs = [mark for mark in marks if _is_sign(mark.shape, jambs)]
    if 0 < len(signs) < len(marks):
        plan.items = [item for item in plan.items if item not in signs]
        at = "; ".join("{:.1f},{:.1f}".format(*sign.shape.centroid.coords[0]) for sign in signs)
        plan.notes.append(f"Marks in no doorway are taken as signs, not exits: at {at:.300}.")


def _is_sign(mark: Shape, jambs: Shape) -> bool:
    """A doorway's line runs along a wall or between two. A plain area is an exit anywhere."""
    if mark.area:
        is_triangle = shapely.get_num_coordinates(mark.convex_hull.simplify(0.01)) == 4
        is_arrow = is_triangle or mark.area < _CONVEX * mark.convex_hull.area
        return bool(is_arrow and not jambs.dwithin(mark, MISS_M))
    ends = shapely.points(shapely.get_coordinates(mark)[[0, -1]])
    along = mark & (jambs & mark.buffer(MISS_M)).buffer(MISS_M)
    return bool(along.length < mark.length / 2 and not jambs.dwithin(ends, MISS_M).all())


def _shut(exits: list[PlanItem], jambs: Shape) -> dict[PlanItem, list[PlanItem]]:
    """What takes the place of each part of a door's symbol."""
    swings = [
        (shapely.union_all([arc, *radii]).convex_hull.buffer(MISS_M), radii)
        for item in exits
        for arc in _smooth_parts(item.shape)
        if (radii := swing_radii(arc))
    ]
    drawn = shapely.union_all([item.shape for item in exits]).buffer(0.01)

    def spans(radius: Shape) -> tuple[float, float]:
        """A shut leaf ends at a jamb, with a gap at its middle. A leaf is drawn open."""
        gap_m = jambs.distance(radius.centroid) - jambs.distance(shapely.Point(radius.coords[1]))
        return round(gap_m, 1), radius.difference(drawn).length

    found: dict[PlanItem, list[PlanItem]] = {}
    for swept in shapely.get_parts(shapely.union_all([area for area, _ in swings])):
        parts = [item for item in exits if swept.covers(item.shape)]
        if not parts:
            continue
        leaves = [max(radii, key=spans) for area, radii in swings if swept.intersects(area)]
        doors = shapely.get_parts(shapely.line_merge(shapely.union_all(leaves, grid_size=1e-3)))
        found |= {part: [] for part in parts}
        for door in doors:
            own = min(parts, key=lambda part: (round(part.shape.distance(door), 1), not part.name))
            found[own].append(own._replace(shape=door))
    return found


def _smooth_parts(shape: Shape) -> list[Shape]:
    """An outline or a line, cut at its corners. A leaf and its swing may be one line."""
    xy = shapely.get_coordinates(shapely.remove_repeated_points(shape))
    if len(xy) < 4:
        return []
    along = np.diff(xy, axis=0)
    along /= np.hypot(*along.T)[:, None]
    corners = 1 + np.flatnonzero((along[1:] * along[:-1]).sum(axis=1) < _CORNER)
    ends = zip([0, *corners], [*corners, len(xy) - 1], strict=True)
    return [shapely.LineString(xy[first : last + 1]) for first, last in ends]


def _in_its_gap(exit: PlanItem, walls: Shape) -> PlanItem:
    """An exit that is drawn over an unbroken wall is in no gap, and stays as it is."""
    line = exit.shape
    if line.geom_type != "LineString" or len(line.simplify(0.01).coords) != 2:
        return exit
    gaps = line
    for wall in shapely.get_parts(walls.intersection(line.buffer(MISS_M, cap_style="flat"))):
        if not wall.is_empty:
            along_m = line.project(shapely.points(shapely.get_coordinates(wall)))
            shadow = shapely.LineString(line.interpolate([along_m.min(), along_m.max()]))
            gaps = gaps.difference(shadow.buffer(MISS_M, cap_style="flat"))
    wide = [gap for gap in shapely.get_parts(gaps) if gap.length >= WALK.passable_m]
    # The ends of walls that are drawn as lines overlap an exit by their own slight thickness.
    if not wide or sum(gap.length for gap in wide) > line.length - 0.05:
        return exit
    return exit._replace(shape=shapely.union_all(wide))
