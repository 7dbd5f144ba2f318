"""The floors of a model: how high each is, what stands on it, and where it is indoors."""

import re
from functools import cached_property

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.readers.floors.ifc.doorways import LOWEST_M, WallGap
from routeq.readers.floors.ifc.elements import BuildingModel, Element
from routeq.readers.floors.ifc.solids import Solid, bridged, grown, joined, mostly_in, parts_of
from routeq.readers.floors.plan import LINE_WALL_M, WIDEST_OPENING_M, enclosed, has_room

STEP_M = 0.4  # floors that differ by less are one
KNEE_M = 0.25  # what stands between these heights is in the way
HEAD_M = 1.75

_SHUT_M = 0.4  # nobody passes a smaller gap
_CORRIDOR_M = 0.6  # a narrower strip between spaces may be a wall that was not exported
_HALL_M2 = 10.0  # a smaller bay in the outer wall may be a porch
_OUTDOORS = re.compile(r"(?i)balcon|terrac|patio|porch|outside|outdoor|exterior|\broof\b")


def is_outdoors(space: Element) -> bool:
    """Whether a space is open air, by its type, its properties or its name."""
    named = _OUTDOORS.search(space.room_words)
    return bool("EXTERNAL" in space.kind or space.says("IsExternal") is True or named)


def is_room(space: Element) -> bool:
    """Whether a space is tall enough to stand in, or is drawn flat. Others are voids."""
    return not 0.1 < space.solid.high - space.solid.low < LOWEST_M


def top_of(slab: Solid) -> tuple[float, Shape]:
    """The height and the area of a slab's level top. The area is empty if it slopes."""
    is_top = (slab.normals[:, 2] > 0.995) | (slab.high == slab.low)
    if not is_top.any():
        return slab.high, shapely.Polygon()
    corners = slab.corners[is_top]
    faces = shapely.polygons(corners[:, :, :2])
    heights = corners[:, :, 2].mean(axis=1)
    z = float(heights[shapely.area(faces).argmax()])
    return z, joined(faces[(np.abs(heights - z) <= STEP_M) & (shapely.area(faces) > 1e-8)])


class Deck:
    """All the floor at one height."""

    def __init__(self, model: BuildingModel, z: float) -> None:
        self.model = model
        self.z = z
        self.spaces: dict[Element, Shape] = {}
        self.slabs: dict[Element, Shape] = {}
        self.gaps: list[WallGap] = []
        self.below: Shape = shapely.Polygon()  # what all lower decks cover
        self.is_ground = False

    @cached_property
    def rooms(self) -> Shape:
        """All its spaces."""
        return joined(list(self.spaces.values()))

    @cached_property
    def slab(self) -> Shape:
        """All its slabs."""
        return bridged(joined(list(self.slabs.values())), 0.1)

    def shadows(self, *roles: str, above_m: float = KNEE_M) -> list[Shape]:
        """What the elements with these roles cover, between knee and head."""
        low = self.z + above_m
        high = self.z + HEAD_M
        solids = (element.solid for element in self.model.all(*roles))
        return [s.shadow(low, high) for s in solids if s.low < high and s.high > low]

    @cached_property
    def _built(self) -> Shape:
        """Walls and obstacles. A window, or a door that cannot be passed, is solid all over."""
        is_open = {gap.element for gap in self.gaps}
        panes = [
            grown(element.solid.hull, LINE_WALL_M / 2)
            for element in self.model.all("window", "door")
            if element.solid.low < self.z + HEAD_M and element.solid.high > self.z + 2 * STEP_M
            if element not in is_open
        ]
        unknown = (parts_of(shadow) for shadow in self.shadows("proxy"))
        # A proxy as large as a room is a zone or a mass, and not a thing.
        things = [p for parts in unknown for p in parts if not has_room(p, WIDEST_OPENING_M)]
        return joined([*self.shadows("wall", "obstacle"), *panes, *things])

    @cached_property
    def has_walls(self) -> bool:
        """Whether any stand on it."""
        solids = (wall.solid for wall in self.model.all("wall"))
        return any(solid.low < self.z + 1 < solid.high for solid in solids)

    @cached_property
    def barriers(self) -> Shape:
        """All that is in the way, with the doors open. Without walls, spaces' outlines are."""
        solid = [self._built, *self.shadows("slab", above_m=STEP_M + 0.05)]
        if not self.has_walls:
            solid += [grown(room.boundary, LINE_WALL_M / 2) for room in self.spaces.values()]
        doors = [gap for gap in self.gaps if gap.is_door]
        solid += [door.wall.shape for door in doors]
        # Just past its faces, so that a wall behind a door stays whole.
        ways = [door.clear._replace(depth_m=door.wall.depth_m + 0.1).shape for door in doors]
        if not self.has_walls:
            ways = [door.clear._replace(depth_m=door.wall.depth_m + 0.6).shape for door in doors]
        return joined(solid).difference(joined(ways))

    @cached_property
    def _shell(self) -> Shape:
        """Walls with their gaps shut, and the indoor spaces that reach this height."""
        spaces = [
            space.solid.footprint
            for space in self.model.all("space")
            if space in self.spaces or space.solid.low < self.z + 1 < space.solid.high
            if not is_outdoors(space)
        ]
        return joined([self._built, *spaces, *(gap.wall.shape for gap in self.gaps)])

    @cached_property
    def nearly_enclosed(self) -> Shape:
        """What the outer walls hold if gaps as wide as a doorway are shut."""
        return enclosed(self._shell) if self._shell.area else self._shell

    @cached_property
    def indoors(self) -> Shape:
        """What the outer walls hold, courtyards included."""
        outlines = shapely.get_exterior_ring(parts_of(bridged(self._shell, _SHUT_M)))
        inside = joined(shapely.polygons(outlines) if len(outlines) else [])
        bays = self.nearly_enclosed.intersection(self.slab).difference(inside)
        halls = [bay for bay in parts_of(bays) if bay.area > _HALL_M2 and has_room(bay, 2.0)]
        inside = joined([inside, *halls])
        entrances = [gap for gap in self.gaps if gap.element.says("IsExternal") is True]
        for slab in parts_of(self.slab) if not self.spaces else ():
            # The outer walls are missing, unless their doors show that this is paving.
            if not mostly_in(slab, inside) and not any(
                mostly_in(gap.beside(side), slab) and not mostly_in(gap.beside(side), inside)
                for gap in entrances
                for side in (1, -1)
            ):
                inside = joined([inside, slab])
        return inside

    def outer_side(self, gap: WallGap) -> int:
        """Which side of a gap is open air: 1 or -1, or 0 if that is neither, both or in doubt."""
        sides = [side for side in (1, -1) if not mostly_in(gap.beside(side), self.indoors)]
        if len(sides) != 1:
            return 0
        beyond = gap.beside(sides[0])
        said = gap.element.says("IsExternal")
        if said is True:
            return sides[0]
        if mostly_in(beyond, self.nearly_enclosed):
            return 0
        if said is False and mostly_in(beyond, self.slab):
            return 0
        return 0 if self._may_lack_a_facade(gap, beyond) else sides[0]

    def _may_lack_a_facade(self, gap: WallGap, beyond: Shape) -> bool:
        """Whether the floor runs on past a door, and between walls or under a roof."""
        tops = self.slabs.values()
        if not any(all(mostly_in(gap.beside(side), top) for side in (1, -1)) for top in tops):
            return False
        roofs = (one.solid for one in self.model.all("slab", "roof"))
        return mostly_in(beyond, self._shell.convex_hull.buffer(-STEP_M)) or any(
            roof.low > self.z + HEAD_M and len(roof.heights_at(beyond.centroid)) for roof in roofs
        )

    @cached_property
    def support(self) -> Shape:
        """Where there is something to stand on, indoors or out."""
        if not self.slab.intersection(self.rooms).area > self.rooms.area / 2:
            # Its floors were not exported as slabs, but any that were still show their wells.
            wells = [shapely.Polygon(r) for part in parts_of(self.slab) for r in part.interiors]
            rooms = bridged(self.rooms, _CORRIDOR_M) if self.has_walls else self.rooms
            return joined([rooms, self.slab]).difference(joined(wells))
        return joined([self.slab, self.rooms.difference(self.below)])

    @cached_property
    def floor(self) -> Shape:
        """The spaces, the floor between them and the doorways, less all that is in the way."""
        in_rooms = self.support.intersection(self.rooms)
        if self.is_ground:  # Whoever reaches the open air there is out.
            in_rooms = in_rooms.intersection(self.indoors)
        outdoors = self.support.difference(self.indoors)
        between = self.support.intersection(self.indoors).difference(self.rooms)
        between = grown(grown(between.difference(self.barriers), -0.005), 0.005)
        pieces = [in_rooms, *filter(self._is_way, parts_of(between))]
        if not self.is_ground:
            doorsteps = shapely.MultiLineString(
                [gap.beside(side) for gap in self.gaps for side in (1, -1)]
            )
            outdoors = parts_of(outdoors.difference(self.barriers))
            pieces += [balcony for balcony in outdoors if balcony.intersects(doorsteps)]
        floor = bridged(joined(pieces), 0.03)
        shapely.prepare(floor)
        ways = [self._way_through(gap, floor) for gap in self.gaps]
        return joined([floor, *ways]).difference(self.barriers)

    def _is_way(self, piece: Shape) -> bool:
        """Whether floor that is in no space is a corridor, or a gap between two walls."""
        if has_room(piece, _CORRIDOR_M):
            return True
        is_short = shapely.minimum_bounding_radius(piece) <= WIDEST_OPENING_M / 2
        return bool(is_short and self.has_walls and not self.model.shapeless["wall"])

    @staticmethod
    def _way_through(gap: WallGap, floor: Shape) -> Shape:
        """A doorway's own floor, up to any that stops short of the wall."""
        half_m = gap.wall.depth_m / 2
        back, ahead = (half_m + 0.35 * mostly_in(gap.beside(side), floor) for side in (-1, 1))
        return gap.clear.strip(-back, ahead)


def find_decks(model: BuildingModel, gaps: list[WallGap]) -> list[Deck]:
    """Group a model's spaces, slabs and doorways by their height.

    Args:
        model: The building.
        gaps: The ways through its walls.

    Returns:
        The decks, from the bottom up.
    """
    decks: list[Deck] = []

    def deck_at(z: float, within_m: float = STEP_M) -> Deck | None:
        near = [deck for deck in decks if abs(deck.z - z) <= within_m]
        return min(near, key=lambda deck: abs(deck.z - z), default=None)

    def deck_for(z: float) -> Deck:
        if (deck := deck_at(z)) is None:
            decks.append(deck := Deck(model, z))
        return deck

    spaces = {space: space.solid.footprint for space in filter(is_room, model.all("space"))}
    for space in sorted(spaces, key=lambda space: -spaces[space].area):
        low = space.solid.low
        deck_for(low).spaces[space] = space.solid.shadow(low - 1, low + 1)
    tops = {slab: top_of(slab.solid) for slab in model.all("slab", "landing")}
    for slab in sorted(tops, key=lambda slab: (slab.role == "landing", -tops[slab][1].area)):
        z, top = tops[slab]
        has_door = any(abs(g.sill - z) <= STEP_M and top.dwithin(g.wall.shape, 0.3) for g in gaps)
        if top.area and (slab.role == "slab" or deck_at(z) or has_door):
            deck_for(z).slabs[slab] = top
    for gap in gaps:
        # An empty opening may be drawn down through the floor, but one with a sill is a window.
        deck = deck_at(gap.sill) if gap.is_door else deck_at(gap.sill + KNEE_M, 2 * KNEE_M)
        if deck:
            deck.gaps.append(gap)
    decks.sort(key=lambda deck: deck.z)
    below = shapely.Polygon()
    for deck in decks:
        deck.below = below
        below = joined([below, deck.rooms])
    return decks


def shut_doors(model: BuildingModel, decks: list[Deck]) -> list[Element]:
    """The doors that cannot be passed, or that stand on no floor."""
    placed = {gap.element for deck in decks for gap in deck.gaps}
    return [door for door in model.all("door") if door not in placed]
