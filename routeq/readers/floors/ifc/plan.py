"""From an IFC file to one plan with several levels."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import shapely

from routeq.errors import InputError
from routeq.geo import Shape, compass_side
from routeq.readers.floors.ifc.decks import HEAD_M, STEP_M, Deck, find_decks, shut_doors
from routeq.readers.floors.ifc.doorways import FRAME_AND_LEAF_M, WallGap, find_gaps
from routeq.readers.floors.ifc.elements import BuildingModel, Element, StatedStorey, read_model
from routeq.readers.floors.ifc.solids import Rectangle, grown, joined, mostly_in, parts_of
from routeq.readers.floors.ifc.stairs import Climb, StairFinder
from routeq.readers.floors.plan import WIDEST_OPENING_M, FloorPlan, PlanItem, has_room
from routeq.readers.floors.settings import MAX_STOREYS

_SAME_STOREY_M = 2.0  # a deck this near a storey's height takes its name
_ENTRANCE_STEPS_M = 1.8  # how far a way out may be above or below the ground
_APRON_M = 1.5  # of ground, at the foot of an outside stair
_LIFT_SHAFT = re.compile(r"(?i)^(?!.*(lobby|hall|machine|motor|plant)).*\b(lift|elevator|aufzug)")
_UNOCCUPIED = re.compile(r"(?i)\b(roof|shaft|void|riser|duct|chase|plenum|lift|elevator)\b")


def read_ifc(path: Path) -> FloorPlan:
    """Read the storeys, rooms, doors, stairs, lifts and exits of a building model.

    Args:
        path: An IFC2X3 or IFC4 file.

    Returns:
        The plan, in metres. Its items have levels, and level 0 is the ground.

    Raises:
        InputError: If ifcopenshell is not installed, or the file is damaged, too large or has
            no floor.
    """
    model = read_model(path)
    if model.shapeless["wall"] and not model.all("space"):
        raise InputError(
            f"{path} has no spaces, and walls whose shapes cannot be made, so people would walk "
            f"through them: {_listed(model.shapeless['wall'])}. Export it with its rooms."
        )
    decks = find_decks(model, find_gaps(model))
    if len(decks) > MAX_STOREYS:
        raise InputError(
            f"{path} has floors at {len(decks):,} heights. The limit is {MAX_STOREYS}."
        )
    decks = [deck for deck in decks if deck.spaces or has_room(deck.slab, 1.0)]
    if not decks:
        raise InputError(f"{path} has no spaces or level slabs that a person could stand in.")
    return _ModelPlan(model, decks).plan


class _ModelPlan:
    def __init__(self, model: BuildingModel, decks: list[Deck]) -> None:
        self.model = model
        self.plan = FloorPlan([], modelled=True)
        self.names = Counter[str]()
        self.ground = _ground(model, decks)
        for deck in decks:
            deck.is_ground = -_ENTRANCE_STEPS_M <= deck.z - self.ground.z <= STEP_M
        self.floors = {deck: deck.floor.difference(self._stairwells(deck)) for deck in decks}
        self.exits: dict[Deck, list[tuple[str, Shape]]] = {deck: [] for deck in decks}
        climbs = self._climbs()
        lifts = self._lifts()
        reached = {deck for climb in climbs for deck in (climb.low, climb.high)}
        reached |= {deck for _, _, stops in lifts for deck in stops}
        # Other slabs are foundations, ceilings and roofs.
        used = [d for d in decks if d.spaces or d.gaps or d in reached or d is self.ground]
        self._note(
            "Slabs that no space, door or stair belongs to are left out, at z =",
            [f"{deck.z:.2f} m" for deck in decks if deck not in used],
        )
        used = [d for d in used if d in reached or d is self.ground or has_room(self.floors[d], 1)]
        self.levels = self._number(used)
        for deck in used:
            self._add_doors(deck)
            self._add_floor(deck)
        for climb in climbs:
            self._add_climb(climb)
        for lift, car, stops in lifts:
            levels = tuple(self.levels[deck] for deck in stops)
            name = self._name(
                " ".join(lift.room_names) if lift.role == "space" else lift.name, "Lift"
            )
            self.plan.items.append(PlanItem("lift", car.centroid, name, levels))
        self._note("These doors are taken as shut:", [d.name for d in shut_doors(model, used)])
        for role, names in model.shapeless.items():
            self._note(f"These {role}s have no shape, and are left out:", names)
        if self.plan.shapes("door"):
            self.plan.notes.append(
                f"A door's clear width is taken as {FRAME_AND_LEAF_M:g} m under its overall width."
            )
        if not self.plan.shapes("exit"):
            self.plan.notes.append("No door leads out to the ground. Give the exits as [[exits]].")

    def _note(self, sentence: str, names: Iterable[str]) -> None:
        if listed := _listed(names):
            self.plan.notes.append(f"{sentence} {listed}.")

    def _name(self, given: str, word: str) -> str:
        """One that nothing else has."""
        stem = given or word
        self.names[stem.casefold()] += 1
        count = self.names[stem.casefold()]
        return stem if given and count == 1 else self._name(f"{stem} {count}", word)

    def _number(self, decks: list[Deck]) -> dict[Deck, float]:
        """Whole levels for the model's storeys, and fractions for decks between them."""
        named: dict[Deck, str] = {}
        for deck in sorted(decks, key=lambda d: (d is not self.ground, -self.floors[d].area)):
            storey = _storey_of(self.model, deck)
            others = (_storey_of(self.model, other) for other in named)
            if not any(storey is other is not None for other in others):
                named[deck] = storey.name if storey else ""
        whole = [deck for deck in decks if deck in named]
        levels = {}
        for deck in decks:
            under = sum(other.z <= deck.z for other in whole)
            level = float(under - 1 - whole.index(self.ground))
            if deck not in named:
                peers = [d for d in decks if sum(other.z <= d.z for other in whole) == under]
                peers = [peer for peer in peers if peer not in named]
                level += round((peers.index(deck) + 1) / (len(peers) + 1), 3)
            levels[deck] = level
            self.plan.storeys[level] = named.get(deck, ""), round(deck.z, 3)
        return levels

    def _stairwells(self, deck: Deck) -> Shape:
        """Where a stair leaves no headroom on a deck, or comes up through it."""
        shadows = []
        for element in self.model.all("stair", "ramp", "landing"):
            solid = element.solid
            is_a_step = deck.z - STEP_M <= solid.high <= deck.z + STEP_M and (
                element.role == "landing" or solid.low >= deck.z - 2 * STEP_M
            )
            if is_a_step:
                continue
            if solid.low < deck.z + HEAD_M and solid.high > deck.z + STEP_M:
                shadows.append(solid.shadow(deck.z + 0.02, deck.z + HEAD_M))
            if solid.low < deck.z - STEP_M and solid.high > deck.z - HEAD_M:
                shadows.append(solid.shadow(deck.z - HEAD_M, deck.z - 0.02))
        return joined(shadows)

    def _climbs(self) -> list[Climb]:
        """An outside stair that comes down to the ground has an exit at its foot."""
        elements = self.model.all("stair", "ramp")
        around = joined([grown(element.solid.hull, 2 * _APRON_M) for element in elements])
        outside = around.difference(self.ground.indoors).difference(self._stairwells(self.ground))
        outside = outside.difference(self.ground.nearly_enclosed)
        floors = self.floors | {self.ground: joined([self.floors[self.ground], outside])}
        finder = StairFinder(self.model, floors)
        climbs = list(finder.climbs())
        for climb in climbs:
            for deck, mouth in ((climb.low, climb.bottom), (climb.high, climb.top)):
                if not mostly_in(mouth, self.floors[deck]):
                    self._add_apron(mouth, outside)
        idle = (e for e in elements if e not in finder.used)
        self._note(
            "These stairs or ramps join no two floors, and are not used:",
            [
                e.name or f"#{e.entity.id()}"
                for e in idle
                if e.solid.high - e.solid.low > 2 * STEP_M
            ],
        )
        return climbs

    def _add_apron(self, mouth: Shape, outside: Shape) -> None:
        place = Rectangle.around(mouth)
        side = max((1, -1), key=lambda s: place.strip(0, s * _APRON_M).intersection(outside).area)
        apron = place.strip(-side * 0.01, side * _APRON_M).intersection(outside)
        self.floors[self.ground] = joined([self.floors[self.ground], apron])
        if mostly_in(line := place.line(side * _APRON_M), outside):
            self.exits[self.ground].append((self._name("", "Outside stair"), line))

    def _add_climb(self, climb: Climb) -> None:
        sizes = [("width_m", f"{climb.width_m:.3f}")]
        if climb.length_m:
            sizes.append(("length_m", f"{climb.length_m:.3f}"))
        if climb.via:
            sizes.append(("via", shapely.simplify(shapely.LineString(climb.via), 0.05).wkt))
        self.plan.items.append(
            PlanItem(
                climb.element.role,
                shapely.GeometryCollection([climb.bottom, climb.top]),
                self._name(climb.element.name, climb.element.role.title()),
                (self.levels[climb.low], self.levels[climb.high]),
                tuple(sizes),
            )
        )

    def _lifts(self) -> list[tuple[Element, Shape, list[Deck]]]:
        """Each with its car and its stops. The car becomes floor at those."""
        shafts = [s for s in self.model.all("space") if _LIFT_SHAFT.search(s.room_words)]
        stacks: list[list[Element]] = []
        for lift in self.model.all("lift") + shafts:
            stack = next((s for s in stacks if mostly_in(s[0].solid.hull, lift.solid.hull)), None)
            if stack is None:
                stacks.append(stack := [])
            stack.append(lift)
        lifts = []
        for stack in stacks:
            car = stack[0].solid.hull
            cars = {deck: self._car_at(deck, car, stack) for deck in self.floors}
            stops = [deck for deck, floor in cars.items() if floor is not None]
            if len(stops) < 2:
                self._note("This lift opens on fewer than two floors:", [stack[0].name or "Lift"])
                continue
            lifts.append((stack[0], car, stops))
            for deck in stops:
                self.floors[deck] = joined([self.floors[deck], cars[deck]])
        return lifts

    def _car_at(self, deck: Deck, car: Shape, stack: list[Element]) -> Shape | None:
        """Its floor, if it stops at a deck. Often only the shaft shows how far a lift goes."""
        free = parts_of(grown(car, STEP_M).difference(deck.barriers))
        floor = next((part for part in free if part.intersects(car.centroid)), None)
        if floor is None:
            return None
        is_drawn = any(one.solid.low - STEP_M <= deck.z < one.solid.high + 0.1 for one in stack)
        has_door = any(mostly_in(gap.beside(side), floor) for gap in deck.gaps for side in (1, -1))
        if not is_drawn and (not has_door or deck.support.intersects(car.centroid)):
            return None
        return floor if floor.intersects(self.floors[deck].difference(grown(car, 0.3))) else None

    def _add_doors(self, deck: Deck) -> None:
        level = (self.levels[deck],)
        high_up = []
        for gap in deck.gaps:
            side = deck.outer_side(gap)
            is_exit = bool(side) and self._leads_out(deck, gap, side)
            if not (gap.is_door or is_exit):
                continue
            given = gap.element.name
            if is_exit and not gap.element.is_named:
                given = _exit_name(deck, gap, side)
            name = self._name(given, "Door" if gap.is_door else "Opening")
            face_m = side * gap.wall.depth_m / 2 if is_exit else 0
            if gap.is_door:
                about = (
                    ("self_closing", str(gap.element.says("SelfClosing") is True)),
                    ("fire_rated", str(gap.is_fire_rated)),
                )
                self.plan.items.append(
                    PlanItem("door", gap.overall.line(face_m), name, level, about)
                )
            if is_exit:
                self._add_exit(deck, name, gap.clear.line(face_m))
            elif side or gap.element.says("IsExternal") is True:
                high_up.append(name)
        self._note(
            f"On level {level[0]:g}, these outside doors have no clear way to the ground, and are "
            "no exits:",
            high_up,
        )

    def _add_exit(self, deck: Deck, name: str, line: Shape) -> None:
        """Less any that it overlaps, so that a door that is drawn twice passes people once."""
        others = joined([other.buffer(0.3, cap_style="flat") for _, other in self.exits[deck]])
        if not mostly_in(line, others):
            rest = max(shapely.get_parts(line.difference(others)), key=shapely.length)
            self.exits[deck].append((name, rest))

    def _leads_out(self, deck: Deck, gap: WallGap, side: int) -> bool:
        beyond = gap.beside(side)
        reach_m = gap.wall.depth_m / 2 + 0.3
        if not gap.clear.is_open(-reach_m, reach_m, deck.barriers):
            return False
        if not mostly_in(gap.beside(-side), self.floors[deck]):
            return False
        if not gap.is_door and gap.width_m > WIDEST_OPENING_M:  # Its glazing may be missing.
            return False
        heights = [
            z for t in self.model.all("terrain") for z in t.solid.heights_at(beyond.centroid)
        ]
        if not heights:
            return deck.is_ground
        return bool(abs(deck.z - max(heights)) <= (_ENTRANCE_STEPS_M if deck.is_ground else STEP_M))

    def _add_floor(self, deck: Deck) -> None:
        level = (self.levels[deck],)
        floor = grown(grown(self.floors[deck], -0.015), 0.015).simplify(0.002)
        items = [PlanItem("floor", floor, "", level)]
        items += [PlanItem("exit", line, name, level) for name, line in self.exits[deck]]
        for number, (space, outline) in enumerate(deck.spaces.items(), 1):
            names = space.room_names or [f"Space {number}"]
            parts = tuple(("alias", name) for name in names if len(names) > 1)
            items.append(PlanItem("room", outline.simplify(0.002), " ".join(names), level, parts))
        ways_in = joined([gap.wall.shape for gap in deck.gaps])
        occupied = joined(
            [s for e, s in deck.spaces.items() if not _UNOCCUPIED.search(e.room_words)]
        )
        for part in parts_of(floor) if deck.spaces else ():
            if not part.intersects(ways_in) and part.intersection(occupied).area < 0.1:
                items.append(PlanItem("pocket", part, "", level))
        self.plan.items += items


def _exit_name(deck: Deck, gap: WallGap, side: int) -> str:
    """Such as "North exit from 101 Foyer", since an exporter's number means nothing to evacuees."""
    name = f"{compass_side(*side * gap.clear.across)} exit"
    inside = gap.beside(-side)
    rooms = (space for space, outline in deck.spaces.items() if mostly_in(inside, outline))
    room = next((" ".join(space.room_names) for space in rooms), "")
    return f"{name} from {room}" if room else name


def _storey_of(model: BuildingModel, deck: Deck) -> StatedStorey | None:
    near = [storey for storey in model.storeys if abs(storey.z - deck.z) <= _SAME_STOREY_M]
    return min(near, key=lambda storey: abs(storey.z - deck.z), default=None)


def _ground(model: BuildingModel, decks: list[Deck]) -> Deck:
    """The entrance storey, or else the one at the building's datum, or else the lowest."""
    lived_in = [deck for deck in decks if deck.spaces or deck.gaps]
    lived_in = lived_in or [deck for deck in decks if deck.has_walls] or decks
    storeys = {deck: _storey_of(model, deck) for deck in lived_in}

    def off_m(deck: Deck) -> float:
        storey = storeys[deck]
        return abs(deck.z - storey.z) if storey else 0.0

    stated = [deck for deck, storey in storeys.items() if storey and storey.is_entrance]
    if stated:
        return min(stated, key=lambda deck: (round(off_m(deck)), deck.z))
    above = [deck for deck, storey in storeys.items() if not (storey and storey.is_underground)]
    above = above or lived_in

    def above_datum_m(deck: Deck) -> float:
        storey = storeys[deck]
        return deck.z - storey.z + storey.elevation_m if storey else deck.z

    nearest = min(above, key=lambda deck: abs(above_datum_m(deck)))
    if abs(above_datum_m(nearest)) > _ENTRANCE_STEPS_M:  # The datum is the sea.
        return above[0]
    # A datum on an upper floor must not make exits of its French windows.
    lower = [deck for deck in above if deck.z < nearest.z - _ENTRANCE_STEPS_M]
    with_doors = [d for d in lower if any(map(d.outer_side, d.gaps))]
    return (
        with_doors[-1] if with_doors and not any(map(nearest.outer_side, nearest.gaps)) else nearest
    )


def _listed(names: Iterable[str]) -> str:
    listed = [name or "one with no name" for name in names]
    more = f" and {len(listed) - 8:,} more" if len(listed) > 8 else ""
    return ", ".join(f"{name:.60}" for name in listed[:8]) + more
