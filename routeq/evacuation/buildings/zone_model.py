"""The built-in smoke: a design fire fills its room, and passes on through openings.

Each room is one zone, or several if it is a corridor. Smoke mixes evenly in a zone's upper
half, and people are taken to be in that. Two zones trade air through an opening of width W and
height H at `Cd / 3 · W · sqrt(g · H³ · ΔT / T)` cubic metres a second each way (Brown and Solvason
1962). Nothing escapes outdoors, and the fire never lacks oxygen.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from routeq.evacuation.buildings.conditions import QUANTITIES, RADIANT, Series
from routeq.evacuation.buildings.design_fire import AIR_KJ_M3_K, DesignFire
from routeq.evacuation.buildings.doors import ClosedDoors, Passages, is_doorway, widths_m
from routeq.evacuation.buildings.gaps import narrow_gaps
from routeq.evacuation.buildings.layout import Layout, components
from routeq.evacuation.buildings.locations import cells_in
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.smoke import Zones, fill_zones
from routeq.network.network import Network
from routeq.network.places import Places

DISCHARGE = 0.6  # Cd
SURFACE_KW_M2_K = 0.025  # convection to the ceiling and the floor (EN 1991-1-2)
LEAK_M = 0.01  # the gap down the side of a shut door (C/VM2)
LONGEST_ZONE = 5.0  # times its width: beyond this, CFAST's guide takes a room as a corridor
FOLLOWED_S = 3600.0  # after which conditions stay as they are

# Our assumptions.
LAYER_SHARE = 0.5  # of a room's height. Mixed through all of it, smoke came later than in FDS
CEILING_M = 3.0
DOOR_HEIGHT_M = 2.1
WIDEST_DOOR_M = 1.9  # a wider opening reaches the ceiling

_GRAVITY = 9.81
_SHORTEST_ZONE_M = 5.0
_WIDEST_CORRIDOR_M = 3.0
_AGES_S = np.append(np.arange(0, 100, 2.0), np.geomspace(100, FOLLOWED_S, 180))


class Flight(NamedTuple):
    """A stair or ramp between two storeys."""

    low: Counts  # the cells at its foot
    high: Counts
    width_m: float
    rise_m: float


class _Vent(NamedTuple):
    one: int
    other: int
    width_m: float
    height_m: float
    opening: int = -1
    rises: bool = False


def drawn_flights(places: Places) -> list[Flight]:
    """Flights that nobody can take, lowest first. Fire climbs them all the same."""
    network = places.network
    kinds = "stair", "ramp"
    taken = {
        network.street(edge) for kind in kinds for edge in network.edges_of_kind(kind).tolist()
    }
    mouths: dict[str, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
    width_m = {}
    for name, kind, shape, level in network.features:
        if kind in kinds and name not in taken:
            mouths[name][level] += cells_in(places, shape, level).tolist()
            width_m[name] = max(shape.length / 4 if shape.area else shape.length, 1.0)
    flights = []
    for name, own in mouths.items():
        for low, high in pairwise(sorted(level for level in own if own[level])):
            rise_m = network.storeys[high].elevation_m - network.storeys[low].elevation_m
            flights.append(Flight(np.unique(own[low]), np.unique(own[high]), width_m[name], rise_m))
    return sorted(flights, key=lambda flight: network.level[flight.low[0]])


class ZoneModel:
    """A building as zones of air and the vents between them.

    Args:
        places: Those of the building.
        layout: Its compartments and openings.
        doors: Those that are shut at the start.
        ceiling_m: The height of every room. By default 3 m, or that of a lower storey.
    """

    def __init__(
        self, places: Places, layout: Layout, doors: ClosedDoors, ceiling_m: float | None
    ) -> None:
        self.network = places.network
        self.layout = layout
        self.doors = doors
        self._narrows = _narrowings(layout, doors)
        self.zone = _zones(self.network, layout, self._narrows)  # by node
        self.ceiling_m = np.zeros(self.zone.max() + 1)
        self.ceiling_m[self.zone] = ceiling_m or _ceilings_m(self.network)
        floor_m2 = np.asarray(np.bincount(self.zone, layout.area_m2), float)
        self.volume_m3 = floor_m2 * self.ceiling_m * LAYER_SHARE
        self._vents = self._vents_at_openings() + self._vents_along_corridors()
        self._vents += self._vents_at_narrow_gaps()
        for flight in drawn_flights(places):
            low, high = self.zone[[flight.low[0], flight.high[0]]].tolist()
            self._vents.append(_Vent(low, high, flight.width_m, self.ceiling_m[low], rises=True))

    def smoke(self, fires: Sequence[DesignFire], used: Passages) -> Series:
        """Follow the smoke, heat and gases of some fires.

        Args:
            fires: Those that give smoke.
            used: When people hold doors open.

        Returns:
            The conditions in each zone.
        """
        moments_s = np.unique([fire.from_s + _AGES_S for fire in fires])
        ends = np.array([vent[:2] for vent in self._vents], np.int64).reshape(-1, 2)
        width_m = np.array([vent.width_m for vent in self._vents], float)
        height_m = np.array([vent.height_m for vent in self._vents], float)
        per_m = DISCHARGE / 3 * np.sqrt(_GRAVITY * height_m**3)
        door_of = {opening: door for door, opening in enumerate(self.doors.opening.tolist())}
        zones = Zones(
            volume_m3=self.volume_m3,
            cooling_per_s=2 * SURFACE_KW_M2_K / (AIR_KJ_M3_K * self.ceiling_m * LAYER_SHARE),
            ends=ends,
            rises=np.array([vent.rises for vent in self._vents], bool),
            open_m3_s=per_m * width_m,
            shut_m3_s=per_m * LEAK_M,
            door=np.array([door_of.get(vent.opening, -1) for vent in self._vents], np.int64),
        )
        states = np.zeros((len(moments_s), len(self.volume_m3), RADIANT))
        fill_zones(
            zones,
            self.doors.is_open(used, moments_s[0], int(2 * FOLLOWED_S)),
            self.zone[[fire.node for fire in fires]],
            np.array([fire.fuel.products() for fire in fires]),
            np.array([fire.release_kw(moments_s) for fire in fires]),
            moments_s,
            states,
        )
        reached = np.flatnonzero(states.any(axis=(0, 2)))
        nodes = np.flatnonzero(np.isin(self.zone, reached))
        return Series(
            nodes=nodes,
            point=reached.searchsorted(self.zone[nodes]),
            moments_s=moments_s,
            readings=states[:, reached].transpose(0, 2, 1).copy(),
            basis=np.eye(len(QUANTITIES), RADIANT),
            ends_s=np.full(len(reached), np.inf),
        )

    def is_sealed(self, node: int) -> bool:
        """Whether smoke from a cell has no way to any exit's room, as behind a shutter."""
        ends = np.array([vent[:2] for vent in self._vents], np.int64).reshape(-1, 2)
        piece = components(ends[:, 0], ends[:, 1], len(self.volume_m3))[self.zone]
        steps = self.layout.steps
        return piece[node] not in piece[steps.tail[steps.edges[:, 0] < 0]]

    def _vents_at_openings(self) -> list[_Vent]:
        """An opening that joins several pairs of zones shares its width among them."""
        layout = self.layout
        level = self.network.level
        through = layout.sides.steps[layout.sides.exit[layout.steps.side[layout.sides.steps]] < 0]
        nodes = np.column_stack([layout.steps.tail[through], layout.steps.head[through]])
        ends = np.sort(self.zone[nodes], axis=1)
        climbs = level[nodes[:, 0]] != level[nodes[:, 1]]
        upward = np.take_along_axis(nodes, level[nodes].argsort(axis=1), axis=1)
        ends[climbs] = self.zone[upward[climbs]]
        opening = layout.sides.opening[layout.steps.side[through]]
        pairs, steps = np.unique(
            np.column_stack([ends, opening, climbs]), axis=0, return_counts=True
        )
        shares = steps / np.bincount(opening)[pairs[:, 2]]
        vents = []
        for (one, other, index, rises), share in zip(pairs.tolist(), shares.tolist(), strict=True):
            width_m = layout.openings[index].width_m
            height_m = self.ceiling_m.item(one)
            if not rises and self._narrows[index] and width_m <= WIDEST_DOOR_M:
                height_m = min(height_m, DOOR_HEIGHT_M)
            vents.append(_Vent(one, other, share * width_m, height_m, index, bool(rises)))
        return vents

    def _vents_at_narrow_gaps(self) -> list[_Vent]:
        vents = []
        for gap in narrow_gaps(self.network):
            one, other = self.zone[[gap.one, gap.other]].tolist()
            if one != other:
                height_m = min(self.ceiling_m.item(one), DOOR_HEIGHT_M)
                vents.append(_Vent(one, other, LEAK_M if gap.is_shut else gap.width_m, height_m))
        return vents

    def _vents_along_corridors(self) -> list[_Vent]:
        """Two zones of one compartment meet over the width of the cells that touch."""
        steps = self.layout.steps
        inner = np.flatnonzero(steps.is_edge & (steps.side < 0))
        inner = inner[self.zone[steps.tail[inner]] < self.zone[steps.head[inner]]]
        touching = np.unique(
            np.column_stack([steps.tail[inner], self.zone[steps.head[inner]]]), axis=0
        )
        touching[:, 0] = self.zone[touching[:, 0]]
        pairs, cells = np.unique(touching, axis=0, return_counts=True)
        cell_m = self.network.cell_m or 1.0
        return [
            _Vent(one, other, count * cell_m, self.ceiling_m.item(one))
            for (one, other), count in zip(pairs.tolist(), cells.tolist(), strict=True)
        ]


def _narrowings(layout: Layout, doors: ClosedDoors) -> Flags:
    """By opening: whether it holds smoke up."""
    width_m = np.array([one.width_m if one.kind == "door" else 0 for one in layout.openings])
    narrows = is_doorway(layout) | (width_m == 0) | (width_m > _WIDEST_CORRIDOR_M)
    narrows[doors.opening] = True
    return np.asarray(narrows)


def _zones(network: Network, layout: Layout, narrows: Flags) -> Counts:
    """By node. Each room is cut into equal parts, none much longer than it is wide."""
    steps = layout.steps
    is_free = np.append(~narrows[layout.sides.opening], True)[steps.side]
    inner = np.flatnonzero(steps.is_edge & is_free)
    room = components(steps.tail[inner], steps.head[inner], len(layout.compartment))
    width_m = widths_m(layout, room)
    count = len(width_m)
    longest_m = np.maximum(LONGEST_ZONE * width_m, _SHORTEST_ZONE_M)
    part = np.zeros((len(room), 2))
    for axis, position in enumerate(network.xy.T):
        low = np.full(count, np.inf)
        high = np.full(count, -np.inf)
        np.minimum.at(low, room, position)
        np.maximum.at(high, room, position)
        extent_m = high - low + 1e-6
        length_m = extent_m / np.ceil(extent_m / longest_m)
        part[:, axis] = (position - low[room]) // length_m[room]
    square = part @ [1, 1j]
    inner = inner[square[steps.tail[inner]] == square[steps.head[inner]]]
    return components(steps.tail[inner], steps.head[inner], len(room))


def _ceilings_m(network: Network) -> Floats:
    """By node: the usual ceiling, or the next storey's floor if that is lower."""
    found = np.full(len(network.level), CEILING_M)
    for low, high in pairwise(network.levels):
        rise_m = network.storeys[high].elevation_m - network.storeys[low].elevation_m
        found[network.level == low] = np.clip(rise_m, DOOR_HEIGHT_M, CEILING_M)
    return found
