"""What people know, as the learner's values over sides. Those who know the same share one table."""

from typing import NamedTuple

import numpy as np

from routeq.evacuation.buildings.floor_fields import FloorFields, doubled
from routeq.evacuation.buildings.mobility import ON_FOOT
from routeq.evacuation.buildings.problem import Building
from routeq.kernels.arrays import Counts, Floats
from routeq.kernels.crowd.choices import Tables
from routeq.kernels.crowd.state import NONE
from routeq.learning.values import Ends, Values
from routeq.network.moves import plain_moves

ALL_EXITS = ()


class CognitiveMap(NamedTuple):
    """What somebody knows of a building: some exits, and the trouble that they have seen."""

    exits: tuple[int, ...] = ALL_EXITS
    seen: tuple[
        tuple[int, int], ...
    ] = ()  # compartments, each with the version in which it was seen
    told: bool = False  # kept up to date on the whole building, as the guided are
    mobility: int = ON_FOOT  # which decides the ways that are open to them
    takes_refuge: bool = False  # one that holds, as readily as a way outside

    def toll_m(self, building: Building) -> Floats:
        """By side: what passing it costs them, besides the walk."""
        toll_m = building.sheltering_toll_m if self.takes_refuge else building.toll_m
        return np.asarray(toll_m[self.mobility])


class CognitiveMaps:
    """A table of the best ways out for each cognitive map that anybody holds."""

    def __init__(self, building: Building, fields: FloorFields) -> None:
        """`fields` must be those of the building as it is on any other day."""
        self.fields = fields
        self.layout = building.layout
        self._inside = building.tenability.inside
        self.crossing_m = building.crossing_m
        self._building = building
        passages = building.layout.passages
        self.usual_m = fields.across(None) + self.crossing_m[passages.second]
        self.present_m = self.usual_m.copy()
        self.version = np.zeros(len(self.layout.compartments), np.int64)
        self.known: list[CognitiveMap] = []
        shape = 4, len(self.crossing_m)
        self.tables = Tables(np.empty(shape, np.float32), *np.empty((2, *shape), np.int32))
        self._sides = plain_moves(*passages[:2], shape[1])
        self._index: dict[CognitiveMap, int] = {}
        self._sights: dict[tuple[int, int], Floats] = {}
        self._chains: list[dict[int, int]] = []

    def table(self, known: CognitiveMap) -> int:
        """The number of a map's table, which is worked out when it is first asked for."""
        if known not in self._index:
            if len(self.known) == len(self.tables.exit):
                self.tables = Tables(*map(doubled, self.tables))
            self._index[known] = len(self.known)
            self.known.append(known)
            self._chains.append({})
            self._learn(self._index[known])
        return self._index[known]

    def taking_refuge(self, table: int, takes_refuge: int) -> int:
        """The table of somebody who knows the same, and is or is not told to take a refuge."""
        return self.table(self.known[table]._replace(takes_refuge=bool(takes_refuge)))

    def having_seen(self, table: int, compartment: int) -> int:
        """The table of somebody who also knows a compartment as it is now."""
        known = self.known[table]
        sight = (compartment, self.version.item(compartment))
        if known.told:
            return table
        self._sights.setdefault(sight, self.present_m[self._across(compartment)].copy())
        return self.table(
            known._replace(seen=tuple(sorted((dict(known.seen) | dict([sight])).items())))
        )

    def with_exits(self, table: int, exits: tuple[int, ...]) -> int:
        """The table of somebody who has seen the same, but knows these exits instead."""
        return self.table(self.known[table]._replace(exits=exits))

    def passed_on(self, table: int, mobility: int) -> int:
        """The table of somebody who knows the same, but gets about in their own way."""
        return self.table(self.known[table]._replace(mobility=mobility))

    def update(self, compartments: Counts) -> None:
        """Some compartments have changed, and their legs with them."""
        self.version[compartments] += 1
        for compartment in compartments.tolist():
            across = self._across(compartment)
            crossing = self.crossing_m[self.layout.passages.second[across]]
            self.present_m[across] = self.fields.across(self._inside, across) + crossing
        for table, known in enumerate(self.known):
            if known.told:
                self._learn(table)

    def leg(self, table: int, side: int) -> int:
        """The way on that a table gives, through a side."""
        chain = self._chains[table]
        sides = []
        while side != NONE and side not in chain:
            sides.append(side)
            side = self.tables.following.item(table, side)
        leg = chain.get(side, NONE)
        for side in reversed(sides):
            leg = chain[side] = self.fields.leg(side, leg)
        return leg

    def _across(self, compartment: int) -> slice:
        return slice(
            *self.layout.passages.first_into[self.layout.first_side[compartment : compartment + 2]]
        )

    def _learn(self, table: int) -> None:
        known = self.known[table]
        exit = self.layout.sides.exit
        cost = self.present_m if known.told else self.usual_m.copy()
        for sight in known.seen:
            cost[self._across(sight[0])] = self._sights[sight]
        toll_m = known.toll_m(self._building)
        cost = cost + toll_m[self.layout.passages.second]
        goals = np.flatnonzero(np.isin(exit, known.exits) if known.exits else exit >= 0)
        values = Values(self._sides, cost, Ends(goals.astype(np.uint32), np.zeros(len(goals))))
        onward = np.append(self.layout.passages.second, NONE)[values.choice.clip(NONE)]
        self.tables.beyond_m[table] = values.value + toll_m
        self.tables.following[table] = onward
        self.tables.exit[table] = np.append(exit[goals], NONE)[values.goals_reached()]
        self._chains[table] = {}
