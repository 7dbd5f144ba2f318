"""A building's exits, each with its true width."""

from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.buildings.layout import Doorway
from routeq.evacuation.buildings.locations import Location, cells_in, drawn_table, locations_of
from routeq.evacuation.buildings.openings import Opening
from routeq.evacuation.entries import Exits
from routeq.evacuation.inputs.exits import (
    IN_HAZARD,
    exit_capacities,
    exit_columns,
    exit_names,
    named_and_lost,
)
from routeq.evacuation.inputs.features import EntryFeatures
from routeq.evacuation.problem import Assumption, Exit
from routeq.evacuation.scenario import Scenario
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats
from routeq.modes import WALK
from routeq.network.folding import fold
from routeq.network.places import Places
from routeq.network.snapping import coordinates_text
from routeq.readers.floors.exit_widths import (
    MISS_M,
    THICKEST_WALL_M,
    clear_width_m,
    joined_leaves,
    share_a_doorway,
    shared_width_m,
)
from routeq.readers.floors.refuges import REFUGE_KEYS, marks_refuge, names_refuge

USUAL_WIDTH_M = 1.0  # of an exit that is given as a point
_LOOSE_M = 1.5  # how far a point may be from the plan's exit that it stands for


class Doors(NamedTuple):
    """A building's exits, where each is passed, and when it shuts."""

    exits: tuple[Exit, ...]
    doorways: list[Doorway]
    shut_s: Floats  # by exit


class _UnplacedExit(NamedTuple):
    """An exit, before it is put on cells."""

    entry: Exits
    name: str
    capacity: float
    parts: list[Location]

    @property
    def is_refuge(self) -> bool:
        return bool(self.capacity < np.inf or self.entry.shelter or names_refuge(self.name))

    @property
    def terms(self) -> tuple[bool, float | None]:
        return self.is_refuge, self.entry.shut_s


def place_doorways(
    scenario: Scenario, places: Places, reached: Flags, assumptions: list[Assumption]
) -> Doors:
    """Find the scenario's exits on the floors, or else the plan's own.

    Args:
        scenario: It lists the exits.
        places: Those of the building.
        reached: By node: whether the hazard ever gets there. A refuge on such a cell is lost.
        assumptions: What is assumed on the way is added to these.

    Returns:
        The exits, with their true widths.

    Raises:
        InputError: If there are none, two overlap, or one touches no floor or is a mere mark.
    """
    found: list[_UnplacedExit] = []
    for entry in scenario.exits:
        columns = exit_columns(entry)
        features, locations = locations_of(entry, places, "An exit", *columns)
        names = exit_names(entry, features)
        room = exit_capacities(entry, features).tolist()
        for row, stated in enumerate(_by_row(entry, features)):
            own = [location for location in locations if location.row == row]
            x, y = own[0].shape.centroid.coords[0]
            name = names[row] or own[0].name or coordinates_text(x, y, on_earth=False)
            parts = _separate_parts(own, places, has_width=bool(stated.width_m))
            found.append(_UnplacedExit(stated, name, room[row], parts))
    if not scenario.exits:
        drawn = [one.name for one in places.network.features if one.kind == "exit"]
        passable = dict.fromkeys(spot.label for spot in places.exits())
        for name in dict.fromkeys([*drawn, *passable]):
            entry = Exits(at=name, shut_s=None if name in passable else 0)
            found.append(
                _UnplacedExit(entry, name, np.inf, _separate_parts(_marked(name, places), places))
            )
    if not found:
        raise InputError(
            'The scenario has no exits. Add [[exits]] with area = "LINESTRING (x y, x y)".'
        )

    exits = []
    doorways = []
    found = [_with_plans_terms(own, places) for own in found]
    found = _once_each(found, places, assumptions, is_listed=bool(scenario.exits))
    for index, (entry, name, capacity, locations) in enumerate(found):
        is_refuge = found[index].is_refuge
        withstands = entry.shelter is False
        for location in locations:
            width_m = _stated_m(found[index], location) or _clear_width_m(location, places)
            if not entry.width_m:
                _refuse_mere_mark(name, location, width_m, places)
            if not width_m:
                width_m = USUAL_WIDTH_M
                value = f"{USUAL_WIDTH_M:g} m, since it is given as a point"
                assumptions.append(Assumption(f"Width of {name}", value, "assumed"))
            nodes = cells_in(places, location.shape, location.level)
            if location.shape.geom_type == "Point":
                nodes = _around(location, width_m / 2, places)
            opening = Opening(
                "exit", name, location.level, location.shape, width_m, is_refuge, withstands
            )
            doorways.append(Doorway(index, opening, nodes))
        nodes = np.concatenate([way.nodes for way in doorways if way.exit == index])
        unused = IN_HAZARD if is_refuge and not withstands and reached[nodes].any() else ""
        xy = locations[0].shape.centroid.coords[0]
        exits.append(Exit(name, nodes.astype(np.uint32), xy, capacity, unused))
    exits = list(named_and_lost(exits, scenario, assumptions))
    doorways = [
        way._replace(opening=way.opening._replace(name=exits[way.exit].name)) for way in doorways
    ]
    shut_s = [np.inf if entry.shut_s is None else entry.shut_s for entry, *_ in found]
    usable = [not exit.unused and exit.capacity >= 1 for exit in exits]
    return Doors(tuple(exits), doorways, np.where(usable, shut_s, 0.0))


def _by_row(entry: Exits, features: EntryFeatures) -> list[Exits]:
    """The entry, with what its table says of each row: width, time of shutting and refuge."""
    rows = [entry] * features.size
    table = features.table
    for key, least, most in (("width_m", 0.01, 100.0), ("shut_s", 0.0, np.inf)):
        if table and table.find(key):
            given = table.numbers(key, blank_ok=True, minimum=least, maximum=most)
            for row in np.flatnonzero(~np.isnan(given)).tolist():
                rows[row] = rows[row].model_copy(update={key: given.item(row)})
    for key in REFUGE_KEYS:
        if table and entry.shelter is None and table.find(key):
            for row, cell in enumerate(table.text(key, blank_ok=True)):
                if marks_refuge({key: cell}):
                    rows[row] = rows[row].model_copy(update={"shelter": True})
    return rows


def _with_plans_terms(exit: _UnplacedExit, places: Places) -> _UnplacedExit:
    """What a plan says of its own exit holds, where the scenario is silent."""
    drawn = [one for part in exit.parts for one in _drawn_at(part, exit.name, places)]
    is_refuge = any(
        (one.name, one.level) in places.refuges or names_refuge(one.name) for one in drawn
    )
    if is_refuge and exit.entry.shelter is None:  # whatever the scenario calls it
        exit = exit._replace(entry=exit.entry.model_copy(update={"shelter": True}))
    if not (table := drawn_table(places.network, "exit", drawn)):
        return exit

    def least(key: str) -> float:
        if not table.find(key):
            return np.inf
        return float(np.fmin.reduce(table.numbers(key, blank_ok=True, minimum=0), initial=np.inf))

    if exit.entry.shut_s is None and least("shut_s") < np.inf:
        exit = exit._replace(entry=exit.entry.model_copy(update={"shut_s": least("shut_s")}))
    return exit if exit.capacity < np.inf else exit._replace(capacity=np.floor(least("capacity")))


def _drawn_at(part: Location, name: str, places: Places) -> list[Location]:
    """The plan's own exits that a location names, or else those that it may stand for.

    Those are any in its doorway, and any of its name. Failing a doorway, a point is loosely given.
    """
    network = places.network
    here = [
        Location(one.shape, one.level, 0, one.name)
        for one in network.features
        if one.kind == "exit" and one.level == part.level
    ]
    if not here or any(one.name == part.name for one in here):
        return [part]
    walkable = network.storeys[part.level].walkable
    same = [one for one in here if share_a_doorway(one.shape, part.shape, walkable)]
    near = [
        one
        for one in here
        if not (one.shape.length and part.shape.length)
        and one.shape.dwithin(part.shape, _LOOSE_M)
        and not _are_parted(one.shape, part.shape, walkable)
    ]
    return (same or near) + [one for one in here if fold(one.name) == fold(name)]


def _are_parted(one: Shape, other: Shape, walkable: Shape) -> bool:
    """Whether both are on the floor, with no short way between them. A column parts nothing."""
    pieces = shapely.get_parts(walkable.intersection(one.union(other).buffer(_LOOSE_M)))
    has_one, has_other = (shapely.dwithin(pieces, shape, MISS_M) for shape in (one, other))
    return bool(has_one.any() and has_other.any() and not (has_one & has_other).any())


def _marked(name: str, places: Places) -> list[Location]:
    drawn = [one for one in places.network.features if one.kind == "exit" and one.name == name]
    if drawn:
        return [Location(one.shape, one.level, 0, name) for one in drawn]
    spots = [spot for spot in places.exits() if spot.label == name]
    return [Location(shapely.multipoints([spot.xy for spot in spots]), spots[0].level, 0, name)]


def _separate_parts(
    locations: list[Location], places: Places, *, has_width: bool = False
) -> list[Location]:
    """Each separate part. The exit cells of a text floor become the squares that they cover."""
    network = places.network
    parts = []
    for location in locations:
        shape = location.shape
        if not network.drawn_storeys and shapely.get_dimensions(shape) == 0:
            marked = shapely.multipoints(np.reshape([spot.xy for spot in places.exits()], (-1, 2)))
            if marked.covers(shape):
                shape = shape.buffer((network.cell_m or 1.0) / 2 + 1e-9, cap_style="square")
        elif shape.geom_type == "MultiLineString" or (
            has_width and shape.geom_type == "MultiPolygon"
        ):
            shape = shapely.GeometryCollection(joined_leaves(list(shapely.get_parts(shape))))
        parts += [location._replace(shape=part) for part in shapely.get_parts(shape)]
    return [part for part in parts if len(cells_in(places, part.shape, part.level))]


def _stated_m(exit: _UnplacedExit, part: Location) -> float | None:
    """The scenario's width for a part of an exit. The parts on one storey share it."""
    if not exit.entry.width_m:
        return None
    shapes = [one.shape for one in exit.parts if one.level == part.level]
    return round(shared_width_m(exit.entry.width_m, part.shape, shapes), 6)


def _clear_width_m(location: Location, places: Places) -> float:
    network = places.network
    doors = [(door.shape, door.width_m) for door in network.doors if door.level == location.level]
    return clear_width_m(location.shape, network.storeys[location.level].walkable, doors)


def _refuse_mere_mark(name: str, part: Location, width_m: float, places: Places) -> None:
    """An exit that is only drawn too narrow may be a slot, or a tick that stands for a door."""
    doors = (door for door in places.network.doors if door.level == part.level)
    least_m = min(WALK.passable_m, places.network.passable_m)  # A wider one is a narrow door.
    if 0 < width_m < least_m and not any(
        door.shape.dwithin(part.shape, THICKEST_WALL_M) and round(door.width_m, 4) == width_m
        for door in doors
    ):
        raise InputError(
            f"The exit {name} is drawn {width_m:g} m wide, and nobody passes under "
            f"{least_m:g} m. Draw it across its doorway, or give its width_m."
        )


def _around(location: Location, radius_m: float, places: Places) -> np.ndarray:
    sight = places.sight(location.level)
    (x, y) = location.shape.coords[0]
    near = np.flatnonzero(np.hypot(*(sight.xy - (x, y)).T) <= radius_m).tolist()
    seen = places.first_node(location.level) + np.array(
        [c for c in near if sight.sees(x, y, c)], int
    )
    return np.union1d(seen, cells_in(places, location.shape, location.level))


def _once_each(
    found: list[_UnplacedExit], places: Places, assumptions: list[Assumption], *, is_listed: bool
) -> list[_UnplacedExit]:
    """A doorway that is drawn twice would pass twice its flow. The narrower drawing stays."""
    storeys = places.network.storeys
    drawn = [(own, part) for own in found for part in own.parts]
    shapes = np.array([part.shape for _, part in drawn], object)

    def rank(index: int) -> tuple[float, float, int]:
        part = drawn[index][1]
        width_m = _clear_width_m(part, places) or USUAL_WIDTH_M
        inside_m = storeys[part.level].walkable.boundary.distance(part.shape.centroid)
        return round(width_m, 2), round(inside_m, 2), index

    dropped: set[int] = set()
    for pair in shapely.STRtree(shapes).query(shapes, "dwithin", THICKEST_WALL_M).T.tolist():
        (one, first), (other, second) = (drawn[index] for index in pair)
        if pair[0] >= pair[1] or first.level != second.level or dropped.intersection(pair):
            continue
        if not share_a_doorway(first.shape, second.shape, storeys[first.level].walkable):
            continue
        # Which of two is meant cannot be guessed, if they differ in more than their names.
        if one is not other and (is_listed or one.terms != other.terms):
            raise InputError(f"The exits {one.name} and {other.name} overlap. List each door once.")
        kept, again = sorted(pair, key=rank)
        dropped.add(again)
        value = f"{drawn[again][0].name} is in the doorway of {drawn[kept][0].name}: counted once"
        assumptions.append(Assumption("Exit drawn twice", value, "assumed"))
    left = [pair for index, pair in enumerate(drawn) if index not in dropped]
    found = [own._replace(parts=[part for of, part in left if of is own]) for own in found]
    return [own for own in found if own.parts]
