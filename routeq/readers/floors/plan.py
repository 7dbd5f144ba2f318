"""What any kind of plan is read into, and how its walkable area follows from that."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import shapely

from routeq.errors import InputError
from routeq.geo import Shape
from routeq.modes import LINKS, WALK
from routeq.readers.floors.cutting import core_of
from routeq.readers.spelling import spaced

METRES_PER_UNIT = {
    "m": 1.0,
    "dm": 0.1,
    "cm": 0.01,
    "mm": 0.001,
    "yd": 0.9144,
    "ft": 0.3048,
    "us-ft": 1200 / 3937,
    "in": 0.0254,
}
LARGEST_M = 2000.0  # a plan that is wider, and states no units, is taken to be in the wrong ones
SMALLEST_M = 1.5
MAX_CORNERS = 1_000_000
LINE_WALL_M = 0.02  # the thickness of a wall drawn as one line
WIDEST_OPENING_M = 3.0  # in an outer wall, where only walls are drawn
HOLLOW_M = 1.5  # a sealed space narrower than this may be the inside of a wall
_DOOR_REACH_M = 0.3  # a door drawn as a line opens the wall this far to each side

# The words by which layers and features say what they are. The first kind that fits counts.
_WORDS = {
    "exit": "exit|ausgang|notausgang|sortie|salida",
    "obstacle": "obstacle|column|cols|pillar|furn|furniture|void|hole|shaft",
    "wall": "wall|drywall|partition|glaz|glazing|window|wand|waende|mur|muro",
    "door": "door|doorway|opening",
    "people": "people|distribution|occupant|occupancy",
    "stair": "stair|staircase|stairway|stairwell|step",
    "ramp": "ramp",
    "lift": "lift|elevator",
    "fire": "fire|hazard",
    "room": "room|place",
    "floor": "floor|walkable|walkablearea|corridor|hall|hallway|lobby|area",
}
KINDS = tuple(_WORDS)
# An exit stair or an exit sign is no exit, and a fire alarm is no fire.
_QUALIFIER = re.compile(
    r"\b(?:exit|fire) (?=stair|ramp|lift|elevator|corridor|hall|lobby|passage|access|escape|route"
    r"|path|sign|light|alarm|extinguisher|hose|hydrant|compartment)"
)
_NO_EXIT = re.compile(r"\b(?:no|not(?: an)?|non) (?:(?:fire|emergency) )?exit")


class PlanItem(NamedTuple):
    """Something drawn on a plan."""

    kind: str
    shape: Shape
    name: str = ""
    levels: tuple[float, ...] = ()  # empty where the plan does not say
    about: tuple[tuple[str, str], ...] = ()  # its properties, or a room's aliases


@dataclass
class FloorPlan:
    """All that is drawn on one plan, whatever its file's format."""

    items: list[PlanItem]
    notes: list[str] = field(default_factory=list)
    crs: str | None = None  # that its file names
    origin: tuple[float, float] | None = None  # the longitude and latitude of 0,0
    y_down: bool = False
    traced: bool = False  # from pixels
    layered: bool = False  # from CAD, whose layer of exits may hold their signs too
    modelled: bool = False  # from a 3D model, so that its floors are all that is walkable
    storeys: dict[float, tuple[str, float]] = field(default_factory=dict)  # name and elevation

    def shapes(self, *kinds: str) -> list[Shape]:
        """The shapes of the items of these kinds."""
        return [item.shape for item in self.items if item.kind in kinds]

    def transform(self, scale: float | tuple[float, float], shift: tuple[float, float]) -> None:
        """Scale every item, and then shift it, in place."""
        shapes = [item.shape for item in self.items]
        moved = shapely.transform(shapes, lambda xy: xy * scale + shift)
        self.items = [item._replace(shape=s) for item, s in zip(self.items, moved, strict=True)]


def kind_of(label: str) -> str | None:
    """What a layer's name or a feature's type says that it is."""
    words = re.findall(r"[a-z]+", spaced(label).lower())
    words = _QUALIFIER.sub("", _NO_EXIT.sub("door", " ".join(words))).split()
    for kind, pattern in _WORDS.items():
        if any(re.fullmatch(f"(?:{pattern})s?", word) for word in words):
            return kind
    return None


def check_scale(plan: FloorPlan, source: object, *, stated: bool) -> None:
    """Refuse a plan that is not the size of a building.

    Args:
        plan: The plan, in metres.
        source: Its file, for messages.
        stated: Whether the user gave its units, which allows a very large drawing.

    Raises:
        InputError: If it is too large, too small or too detailed.
    """
    if shapely.get_num_coordinates([item.shape for item in plan.items]).sum() > MAX_CORNERS:
        raise InputError(f"{source} has more than {MAX_CORNERS:,} corners. Simplify the plan.")
    west, south, east, north = shapely.total_bounds(plan.shapes("floor", "room", "wall")).tolist()
    size = f"{source} would be {east - west:,.6g} m by {north - south:,.6g} m"
    if plan.traced and not SMALLEST_M <= max(east - west, north - south) <= LARGEST_M:
        raise InputError(f"{size}, which is not the size of a floor. Check its scale.")
    if max(east - west, north - south) > LARGEST_M and not stated:
        raise InputError(
            f"{size}, so it is probably drawn in millimetres. Give units = mm (or cm, in, ft), "
            "or units = m if it really is that large."
        )
    if max(east - west, north - south) < SMALLEST_M:
        raise InputError(f"{size}, which is too small for a floor. Check its units.")


def walkable_area(plan: FloorPlan, passable_m: float) -> Shape:
    """Floors and rooms, less walls and obstacles, plus doors. Parts too small for anybody go.

    Args:
        plan: The plan. What is assumed gets added to its notes.
        passable_m: The narrowest gap that is a way through.

    Returns:
        The area, as a multipolygon.
    """
    if plan.modelled:
        parts = shapely.get_parts(plan.shapes("floor"))
        return shapely.MultiPolygon([part for part in parts if has_room(part, passable_m)])
    rooms, walls, doors = (plan.shapes(kind) for kind in ("room", "wall", "door"))
    floors = [shape for shape in plan.shapes("floor") + rooms if shape.area > 0]
    only_walls = bool(walls) and not any(shape.area for shape in plan.shapes("floor"))
    if doors and not walls:  # then the rooms' outlines are all that says where the walls are
        walls = [room.boundary for room in rooms if room.area > 0]
    solid = _solid(walls + plan.shapes("obstacle"))
    openings = _openings(doors)
    floor = shapely.union_all([*floors, enclosed(solid) if only_walls else openings])
    parts = shapely.get_parts(floor.difference(solid.difference(openings)))
    parts = [part for part in parts if has_room(part, passable_m)]
    if only_walls:
        plan.notes.append("No floor is drawn, so all within the outer walls is taken as floor.")
    if only_walls or plan.traced:
        parts = _without_hollows(plan, parts)
    return shapely.MultiPolygon(parts)


def solid_parts(plan: FloorPlan) -> Shape:
    """The walls that a plan draws, less what its doors open."""
    return _solid(plan.shapes("wall")).difference(_openings(plan.shapes("door")))


def pockets(plan: FloorPlan, walkable: Shape) -> Shape:
    """Floor that is sealed off, and that nobody can be taken to be in.

    Args:
        plan: The plan.
        walkable: Its floor.

    Returns:
        In a scan, all that a walker cannot reach from the main floor. In a model, its shafts and
        roofs. Otherwise nothing.
    """
    if not plan.traced:
        return shapely.MultiPolygon(plan.shapes("pocket"))
    parts = shapely.get_parts(core_of(walkable, WALK.passable_m))
    return shapely.MultiPolygon(sorted(parts, key=shapely.area)[:-1])


def has_room(part: Shape, width_m: float) -> bool:
    """Whether a circle of some width fits in an area."""
    # Shrinking a large, ragged floor is slow, and one roomy point is enough to answer yes.
    roomy = part.area > width_m**2 and shapely.maximum_inscribed_circle(part).length > width_m / 2
    return bool(roomy or not core_of(part, width_m).is_empty)


def _without_hollows(plan: FloorPlan, parts: list[Shape]) -> list[Shape]:
    """Walls drawn in outline, and a scanner's stray beams, enclose scraps that are no floor."""
    marks = shapely.GeometryCollection(plan.shapes("exit", "people", "room", *LINKS))
    largest = max(parts, key=lambda part: part.area, default=None)
    kept = [
        part
        for part in parts
        if part is largest or part.intersects(marks) or has_room(part, HOLLOW_M)
    ]
    if len(kept) < len(parts):
        plan.notes.append(f"Sealed spaces under {HOLLOW_M:g} m wide are taken as solid.")
    return kept


def _solid(shapes: list[Shape]) -> Shape:
    return shapely.union_all([_thickened(shape) for shape in shapes])


def _openings(doors: list[Shape]) -> Shape:
    return shapely.union_all([_opening(door) for door in doors])


def _thickened(shape: Shape) -> Shape:
    if shape.geom_type.endswith("Polygon"):
        return shape
    return shape.buffer(LINE_WALL_M / 2, cap_style="square", join_style="mitre")


def _opening(door: Shape) -> Shape:
    if door.area > 0:
        return door.buffer(LINE_WALL_M / 2 + 1e-4, join_style="mitre")
    return door.buffer(_DOOR_REACH_M, cap_style="flat")


def enclosed(walls: Shape) -> Shape:
    """All that lies within the outer walls, taking their doorways as shut."""
    reach = WIDEST_OPENING_M / 2
    filled = walls
    for step in (0.04, 0.16, 0.8):  # Each step drops detail, over which one long step would crawl.
        grown = shapely.buffer(shapely.get_parts(filled), step * reach, join_style="mitre")
        rings = shapely.get_exterior_ring(shapely.get_parts(shapely.union_all(grown)))
        filled = shapely.union_all(shapely.polygons(rings)).simplify(LINE_WALL_M / 2)
    # A little more comes off than was put on, so that no sliver of floor runs round the outside.
    return filled.buffer(-reach - LINE_WALL_M / 4, join_style="mitre")
