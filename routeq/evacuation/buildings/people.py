"""Putting people on the floor, each with a speed and a delay."""

from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.buildings.hazards import Threats
from routeq.evacuation.buildings.layout import Layout
from routeq.evacuation.buildings.locations import (
    Location,
    cells_in,
    drawn_table,
    locations_of,
    whole_storeys,
)
from routeq.evacuation.buildings.mobility import mobility_of, mode_of
from routeq.evacuation.buildings.pockets import find_pockets
from routeq.evacuation.buildings.problem import Occupants
from routeq.evacuation.entries import People
from routeq.evacuation.inputs.delays import ON_FLOORS, delay_assumption, draw_delays
from routeq.evacuation.inputs.exits import exit_called
from routeq.evacuation.inputs.features import EntryFeatures
from routeq.evacuation.inputs.people import COUNT_COLUMNS, count_people, whole_numbers
from routeq.evacuation.inputs.unread import refuse_unread_pace, refuse_unread_travel
from routeq.evacuation.problem import Assumption, Exit
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.closures import values_to
from routeq.kernels.arrays import Counts, Floats
from routeq.modes import WALK, Mode
from routeq.network.places import Places

MOST_PEOPLE = 200_000
MOST_PER_M2 = 7.0
GATHERED_PER_M2 = 2.0  # people who are given at a point stand around it


class Placed(NamedTuple):
    """A building's people, in order of cell and of pre-movement time."""

    occupants: Occupants
    ready_s: Floats
    entrances: tuple[tuple[int, ...], ...]


class PeoplePlacer:
    """Puts people on cells, and keeps count so that no floor holds more than fit."""

    def __init__(self, places: Places, layout: Layout, threats: Threats, seed: int) -> None:
        """People who are spread over an area keep off the cells that burn at the start."""
        self.places = places
        self.layout = layout
        self.threats = threats
        self.burning = burning = threats.burning
        self.random = np.random.default_rng(seed)
        self.expected = np.zeros(len(burning))  # by node
        self.in_pocket = np.zeros(len(burning), bool)
        self.left_empty = np.zeros(len(burning), bool)  # pockets that people were spread around
        self.total = 0

    def place(
        self, scenario: Scenario, exits: tuple[Exit, ...], assumptions: list[Assumption]
    ) -> Placed:
        """Place all of a scenario's people, and draw their speeds and pre-movement times.

        Args:
            scenario: It lists the people.
            exits: Those that an entry may name as its exit or entrance.
            assumptions: What is assumed on the way is added to these.

        Returns:
            Everybody.

        Raises:
            InputError: If there is nobody, or a group is off the floor or does not fit on it.
        """
        self.in_pocket = find_pockets(self.places, self.layout, exits)
        parts = []
        entrances = []
        for entry in scenario.people:
            mode = mode_of(entry, self.places.network)
            nodes = self._nodes(entry, scenario.population_factor)
            delay = ON_FLOORS if entry.delay_s is None else entry.delay_s
            assumptions.append(delay_assumption(delay))
            names = [entry.entrance] if isinstance(entry.entrance, str) else entry.entrance or []
            entrances.append(tuple(exit_called(name, exits, "entrance") for name in names))
            alike = (
                float(entry.stair_speed_m_s or 0),
                -1 if entry.exit is None else exit_called(entry.exit, exits, "exit"),
                len(entrances) - 1,
                np.nan if entry.guided is None else float(entry.guided),
                bool(entry.leader),
                mobility_of(entry, mode),
                entry.delay_s is not None,
            )
            drawn = draw_delays(delay, len(nodes), self.random), nodes
            speeds = self._speeds(entry, mode, len(nodes), assumptions)
            parts.append((*drawn, speeds, *(np.full(len(nodes), value) for value in alike)))
        if empty_m2 := self.layout.area_m2[self.left_empty].sum():
            value = f"nobody is put on {empty_m2:,.1f} m² of pockets that have no way in or out"
            assumptions.append(Assumption("Sealed floor", value, "assumed"))
        ready_s, *columns = map(np.concatenate, zip(*parts, strict=True))
        if not len(ready_s):
            raise InputError("Every count is 0.")
        order = np.lexsort([ready_s, columns[0]])
        return Placed(Occupants(*(c[order] for c in columns)), ready_s[order], tuple(entrances))

    def _speeds(
        self, entry: People, mode: Mode, count: int, assumptions: list[Assumption]
    ) -> Floats:
        mean = entry.speed_m_s or mode.speed_m_s
        spread = entry.speed_sd_m_s or 0.0
        value = f"{mean:.3g} m/s"
        if spread:
            value += f", standard deviation {spread:g}"
        usual = "SFPE Handbook (quoted)" if mode == WALK else "assumed"
        subject = "Speed" if mode == self.places.network.mode else f"Speed {mode.phrase}"
        assumptions.append(Assumption(subject, value, "scenario" if entry.speed_m_s else usual))
        drawn = mean + spread * self.random.standard_normal(count).clip(-3, 3)
        return np.asarray(np.maximum(drawn, mean / 4))

    def _nodes(self, entry: People, factor: float) -> Counts:
        if entry.is_everywhere:
            features, locations = whole_storeys(entry, self.places)
        else:
            features, locations = locations_of(
                entry, self.places, "A group of people", entry.count_column, *COUNT_COLUMNS
            )
        cells = [self._cells(location, is_meant=not entry.is_everywhere) for location in locations]
        sizes = np.array([self.layout.area_m2[nodes].sum() for nodes in cells])
        sizes[[not location.shape.length for location in locations]] = 1.0
        rows = np.array([location.row for location in locations])
        drawn = drawn_table(self.places.network, "people", locations)
        for own in features, EntryFeatures(drawn.source if drawn else "", table=drawn):
            refuse_unread_pace(entry, own)
            refuse_unread_travel(entry, own)
        if entry.density_per_m2 is None:
            counts = count_people(entry, features, rows, sizes)
        else:
            counts = entry.density_per_m2 * self._floor_m2(locations, cells, features)
        if self.total + counts.sum() * factor > 1e3 * MOST_PEOPLE:
            self._admit(round(counts.sum() * factor))
        whole = whole_numbers(counts * factor).tolist()
        found = [
            self._spread(location, nodes, count, features.label(location.row))
            for location, nodes, count in zip(locations, cells, whole, strict=True)
            if count
        ]
        return np.concatenate([np.zeros(0, np.int64), *found])

    def _cells(self, location: Location, *, is_meant: bool) -> Counts:
        """Without pockets, unless the user chose the place and they are most of it."""
        nodes = cells_in(self.places, location.shape, location.level)
        # A point, a line or a strip takes cells that lie beside it.
        xy = self.places.network.xy[nodes]
        if self.threats.areas and not shapely.intersects_xy(location.shape, *xy.T).all():
            nodes = np.unique([self._on_own_side(location, node) for node in nodes.tolist()])
        is_sealed = self.in_pocket[nodes]
        if is_meant and 2 * is_sealed.sum() >= len(nodes):
            return nodes
        self.left_empty[nodes[is_sealed]] = True
        return np.asarray(nodes[~is_sealed])

    def _on_own_side(self, location: Location, nearest: int) -> int:
        """The nearest cell may lie beyond a thin closure, or one that is still to come."""
        cell = shapely.Point(self.places.network.xy[nearest])
        x, y = shapely.shortest_line(location.shape, cell).coords[0]
        spot = self.places.at_node(nearest, "")._replace(asked_xy=(x, y))
        spots = [spot, *self.places.close_by(spot)]
        lines = shapely.linestrings([(one.asked_xy, one.xy) for one in spots])
        met_s = self.threats.reaches_s(lines, np.full(len(lines), location.level))
        return spots[met_s.argmax()].node

    def _floor_m2(
        self, locations: list[Location], cells: list[Counts], features: EntryFeatures
    ) -> Floats:
        """By location: the area of its true floor, less that of the pockets left out."""
        found = []
        for (shape, level, row, _), nodes in zip(locations, cells, strict=True):
            if not shape.area:
                raise InputError(
                    f"{features.label(row)} is a point or a line, so it has no area for a density. "
                    "Give a count, or an area."
                )
            whole = cells_in(self.places, shape, level)
            share = self.layout.area_m2[nodes].sum() / self.layout.area_m2[whole].sum()
            found.append(
                share * self.places.network.storeys[level].walkable.intersection(shape).area
            )
        return np.array(found)

    def _admit(self, count: int) -> None:
        self.total += count
        if self.total > MOST_PEOPLE:
            raise InputError(
                f"{self.total:,} people are more than fit: the limit for a building is "
                f"{MOST_PEOPLE:,}. Check the counts."
            )

    def _spread(self, location: Location, nodes: Counts, count: int, label: str) -> Counts:
        """Evenly, by systematic sampling: patch after patch, each takes its share."""
        if not len(nodes):
            raise InputError(f"{label} is on no floor that people can stand on.")
        area_m2 = self.layout.area_m2
        if not location.shape.area:
            nodes = self._gathered(nodes, count)
        elif not self.burning[nodes].all():
            nodes = nodes[~self.burning[nodes]]
        floor_m2 = area_m2[nodes].sum()
        if location.shape.area:
            walkable = self.places.network.storeys[location.level].walkable
            floor_m2 = max(floor_m2, shapely.intersection(walkable, location.shape).area)
        others = self.expected[nodes].sum()
        if count + others > max(MOST_PER_M2 * floor_m2, 1 + others * (count == 1)):
            x, y = location.shape.centroid.coords[0]
            raise InputError(
                f"{count + round(others):,} people do not fit on the {floor_m2:,.1f} m² of {label} "
                f"at {x:.6g},{y:.6g}: that is over {MOST_PER_M2:g} on a square metre. "
                "Check the count, the area and the plan's units."
            )
        self._admit(count)
        nodes = self.random.permutation(nodes)
        nodes = nodes[np.argsort(self.layout.patches.of_node[nodes], kind="stable")]
        share = area_m2[nodes] / area_m2[nodes].sum()
        self.expected[nodes] += count * share
        marks = (np.arange(count) + self.random.random()) / count
        if count < floor_m2:  # so sparse a crowd would stand in stripes
            marks = (np.arange(count) + self.random.random(count)) / count
        return np.asarray(nodes[np.cumsum(share).searchsorted(marks).clip(0, len(nodes) - 1)])

    def _gathered(self, nodes: Counts, count: int) -> Counts:
        """The nearest floor that holds a group, in the room where it is."""
        if count <= len(nodes):
            return nodes
        network, compartment = self.places.network, self.layout.compartment
        flat = network.level[network.tail] == network.level[network.head]
        cost = np.where(flat, network.length_m, np.inf)
        cost += 1e3 * (compartment[network.tail] != compartment[network.head])
        if not self.threats.inside[nodes].any():  # Nor does a group stand across a closure.
            cost[(self.threats.edge_s <= 0) | self.threats.inside[network.tail]] = np.inf
            # It may stand where a hazard is to come, but not beyond. Values flow against edges.
            burns_s = self.threats.burns_s
            cost += 1e3 * (
                self.threats.edge_s < burns_s[network.tail].clip(max=burns_s[nodes].max())
            )
        distance_m = values_to(network, cost, nodes.astype(np.uint32)).value
        order = np.argsort(distance_m, kind="stable")[: (distance_m < np.inf).sum()]
        area_m2 = np.cumsum(self.layout.area_m2[order])
        room_m2 = area_m2[(distance_m < 1e3).sum() - 1]
        wanted_m2 = min(count / GATHERED_PER_M2, max(room_m2, count / (2 * GATHERED_PER_M2)))
        return order[: max(area_m2.searchsorted(wanted_m2 - 1e-9) + 1, len(nodes))]
