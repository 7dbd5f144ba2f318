"""Placing people on nodes. Whole people are counted, and every total is kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError, OffMapError, PlaceError
from routeq.evacuation.entries import MAX_PEOPLE, People
from routeq.evacuation.inputs.features import AN_AREA, EntryFeatures, read_area, require_near
from routeq.evacuation.inputs.parties import Party, leavers_in, travelling
from routeq.evacuation.inputs.people import COUNT_COLUMNS, count_people, whole_numbers
from routeq.evacuation.inputs.population_grids import read_homes
from routeq.evacuation.naming import node_name
from routeq.evacuation.problem import Assumption, Doorstep, Loss
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.approaches import beyond_reach
from routeq.evacuation.streets.connectors import Connector, Connectors
from routeq.evacuation.streets.home_queues import HomeQueues
from routeq.evacuation.streets.private_roads import homes_along
from routeq.evacuation.streets.road_stages import RoadFlows
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.network.network import Network
from routeq.network.snapping import CLOSE_BY_M, SnappedPoint
from routeq.osm_terms import FERRIES

OFF_MAP = "no street of the map is near"
BEYOND = "they live beyond the edge of the map"
NO_WALK = "they are cut off from the public streets, by water, a motorway, a railway or a dead end"
RUNS_OFF = "their one-way street goes on where the map does not show it"
HEMMED_IN = "the hazard cuts their street on every side"
SHUT_IN = "their street is closed on every side before they are away"
NO_WAY_IN = "their home is unsafe or closed from the start, so no vehicle may go there"
TOO_LATE = "the hazard reaches their home or street before they are away"

_NO_FRONTAGE_M = 1e-6
_NO_HOMES = ("motorway", "motorway_link", "trunk_link")


class Point(NamedTuple):
    """A home with a way of its own to its node."""

    persons: slice  # of its entry's people
    connector: Connector
    label: str
    xy: tuple[float, float]


@dataclass
class Homes:
    """One entry's people, in runs that share a node."""

    nodes: list[Counts] = field(default_factory=list)
    people: list[Counts] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    size: int = 0
    names: set[str] = field(default_factory=set)  # the labels of points that a column gives
    sharing: list[Floats] = field(default_factory=list)  # if rows count their cars: by person

    def add(self, nodes: Counts, people: Counts) -> None:
        """Add so many people at each of some nodes."""
        self.nodes.append(nodes)
        self.people.append(people)
        self.size += int(people.sum())

    def by_person(self) -> Counts:
        """Each person's node."""
        none = np.zeros(0, np.int64)
        return np.repeat(np.concatenate([none, *self.nodes]), np.concatenate([none, *self.people]))


class StreetDemand:
    """Puts a scenario's people on street nodes, and keeps count of those who cannot be."""

    def __init__(
        self,
        scenario: Scenario,
        connectors: Connectors,
        joined: Flags,
        zone: Shape | None,
        per_vehicle: float,
        flows: RoadFlows | None = None,
    ) -> None:
        """`joined` marks the nodes with a way to an exit. With no `flows`, no home has a queue."""
        self.connectors = connectors
        self.network = connectors.network
        self.joined = joined
        self.zone = zone
        self.per_vehicle = per_vehicle
        self.factor = scenario.population_factor
        self.planned = zone  # the part of it that this plan is for
        if scenario.plan_area:
            area = read_area(scenario.plan_area, self.network, "plan_area")
            self.planned = area if zone is None else shapely.intersection(zone, area)
        self.left_out = 0  # people of the zone who live outside that part
        self.access_s = np.zeros(len(joined))  # these two are as in `Problem`
        self.leave_home_by_s = np.full(len(joined), np.inf)
        self.doors: dict[Doorstep, int] = {}  # numbered in order
        self.lost: list[Loss] = []
        self.assumptions: list[Assumption] = []
        self._frontage = _frontage(self.network)
        self._homely = self._frontage > _NO_FRONTAGE_M
        self._approaches = connectors.of_homes(joined)
        self._private_roads = shapely.get_parts(self.network.surroundings().private_roads)
        self._flows = flows
        self._queues = HomeQueues(self.network.mode, per_vehicle)
        self._total = 0.0
        self._are_fetched = any(
            isinstance(one, Party) and one.is_fetched for one in scenario.people
        )

    def settle(self, entry: People) -> Homes:
        """Find the nodes of one entry's people. Those who get none are added to `lost`."""
        named = entry.count_column, entry.without_car_column, entry.vehicles_column
        features, notes = read_homes(entry, self.network, *named, *COUNT_COLUMNS)
        self.assumptions += notes
        homes = Homes()
        first_loss = len(self.lost)
        if features.shapes is None:
            spots = list(self._spots(features))
            shares = [_holds(area, spots) for area in (self.zone, self.planned)]
            for row, people, _ in self._rows(entry, features, homes, *shares):
                if leavers := leavers_in(entry):
                    spot = spots[row]
                    xy = spot.asked_xy if isinstance(spot, SnappedPoint) else spot.xy
                    self.lost += [loss._replace(xy=xy) for loss in leavers.lost]
                    people = len(leavers.out_s)
                if people:
                    self._at_spot(homes, spots[row], people, features.name(row))
            return homes
        shapes, planned = _cut(features.shapes, self.planned)
        in_zone = planned if self.planned is self.zone else _cut(features.shapes, self.zone)[1]
        for row, people, per_vehicle in self._rows(entry, features, homes, in_zone, planned):
            label = features.name(row)
            if features.size > 1:
                people -= self._beyond_the_map(shapes[row], people, label)
            if people:
                self._in_shape(homes, shapes[row], people, per_vehicle, label)
        if features.table and not homes.nodes and len(self.lost) > first_loss:
            require_near(features.shapes, features.source, self.network)
        return homes

    def reach_nodes(
        self, homes: Homes, household: Counts, delay_s: Floats, pace: float, unsafe_s: Floats
    ) -> tuple[Floats, Floats]:
        """By person: when they are at their node, and how long before the hazard cuts their way.

        Those for whom that is below 0 are lost. `household` numbers their vehicles, and `unsafe_s`
        is by node. One home's fate says nothing of the others at its node.
        """
        ready_s = delay_s.copy()
        slack_s = np.full(len(delay_s), np.inf)
        for persons, connector, label, xy in homes.points:
            node, cut_s = connector.node, connector.unsafe_s
            access_s = connector.access_s * pace
            if self._are_fetched:  # Their vehicle meets the closures and the queues.
                ready_s[persons] += access_s
            else:
                at_node = self._at_node_s(connector, ready_s[persons], household[persons], access_s)
                ready_s[persons], cut_s = at_node
            if cut_s < unsafe_s[node]:
                slack_s[persons] = cut_s - ready_s[persons]
                late = slack_s[persons] < 0
                place = node_name(self.network, node) if label == AN_AREA and late.any() else label
                if late.any() and connector.is_barred and unsafe_s[node] == np.inf:
                    self.lost.append(Loss("trapped", SHUT_IN, int(late.sum()), place, xy))
                elif late.any():
                    self.lost.append(Loss("overcome", TOO_LATE, int(late.sum()), place, xy))
                if late.all():
                    continue
                self.leave_home_by_s[node] = min(self.leave_home_by_s[node], cut_s - access_s)
            self.access_s[node] = max(self.access_s[node], access_s)
        return ready_s, slack_s

    def _at_node_s(
        self, connector: Connector, ready_s: Floats, household: Counts, access_s: float
    ) -> tuple[Floats, float]:
        """When a home's people are at its node, and by when they must be."""
        node, lane, cut_s = connector.node, connector.lane, connector.unsafe_s
        waits = tuple((from_s, until_s + access_s) for from_s, until_s in connector.waits)
        there_s = unheld_s = ready_s + access_s
        if connector.is_gated:
            there_s = self._queues.through_gate_s(connector.spot.xy, there_s)
        for from_s, until_s in waits:
            there_s = np.where(there_s > from_s, np.maximum(there_s, until_s), there_s)
        if lane >= 0 and self._flows and (per_s := self._flows.from_homes_per_s[lane]) < np.inf:
            there_s = self._queues.along_street_s(lane, per_s, there_s, household, waits)
        for from_s, until_s in connector.waits:
            is_after = there_s > from_s
            if not is_after.any():
                cut_s = min(cut_s, from_s)
            elif not is_after.all():  # For the early, too, waiting for it may be fatal.
                self.leave_home_by_s[node] = min(self.leave_home_by_s[node], from_s - access_s)
            if (is_after & (unheld_s - access_s < until_s)).any():
                value = f"some wait at one on the way from their home, until {until_s:g} s"
                self.assumptions.append(Assumption("Closures", value, "scenario"))
        return there_s, cut_s

    def home_unsafe_s(self, homes: Homes, unsafe_s: Floats) -> Floats:
        """By person: when their way from home is cut, if their node lasts longer."""
        cut_s = np.full(homes.size, np.inf)
        if not self._are_fetched:
            for persons, connector, _, _ in homes.points:
                if connector.access_s and connector.unsafe_s < unsafe_s[connector.node]:
                    cut_s[persons] = connector.unsafe_s
        return cut_s

    def door_of(self, homes: Homes) -> Counts | int:
        """By person: their number among the `doors`, or -1 if no vehicle need leave their node."""
        if not self._are_fetched:
            return -1
        door_of = np.full(homes.size, -1)
        for persons, connector, label, _ in homes.points:
            if connector.access_s:
                spot = connector.spot._replace(label=label if label in homes.names else "")
                door = Doorstep(spot, connector.access_s, connector.unsafe_s, connector.waits)
                door_of[persons] = self.doors.setdefault(door, len(self.doors))
        return door_of

    def _counts(self, entry: People, features: EntryFeatures) -> Floats:
        sizes = np.ones(features.size)
        if features.shapes is not None and shapely.area(features.shapes).all():
            sizes = shapely.area(features.shapes)
        return count_people(entry, features, np.arange(features.size), sizes)

    def _rows(
        self, entry: People, features: EntryFeatures, homes: Homes, in_zone: Floats, planned: Floats
    ) -> Iterator[tuple[int, int, float]]:
        """The rows that have people to plan for, how many, and how many of them share a vehicle.

        Each row's are to be added to `homes` before the next is asked for.
        """
        factor = 1.0 if leavers_in(entry) else self.factor  # A building has taken it already.
        counts = self._counts(entry, features) * factor
        self._total += (counts * planned).sum()
        if self._total > MAX_PEOPLE:
            raise InputError(f"The scenario has more than {MAX_PEOPLE:,} people. Check the counts.")
        people = whole_numbers(counts * planned)
        if not (isinstance(entry, Party) and entry.is_carless):  # The drivers count them all.
            self._note_the_rest(counts, in_zone, int(people.sum()), features)
        people, sharing = travelling(entry, features, people, planned * factor, self.per_vehicle)
        for row in np.flatnonzero(people).tolist():
            before = homes.size
            if self._are_fetched and features.name(row) != features.label(row):
                homes.names.add(features.name(row))
            yield row, people.item(row), sharing.item(row)
            if entry.vehicles_column:
                homes.sharing.append(np.full(homes.size - before, sharing[row]))

    def _note_the_rest(
        self, counts: Floats, in_zone: Floats, planned: int, features: EntryFeatures
    ) -> None:
        """Count those outside the plan's area, and those outside the zone."""
        leaving = int((counts * in_zone).sum() + 0.5)
        if self.planned is not self.zone:
            self.left_out += max(leaving - planned, 0)
        if outside := int(counts.sum() + 0.5) - leaving:
            value = f"{outside:,} people of {features.source} are outside it, and stay"
            self.assumptions.append(Assumption("Zone", value, "scenario"))

    def _spots(self, features: EntryFeatures) -> Iterator[SnappedPoint | OffMapError]:
        for row, place in enumerate(features.places or ()):
            with features.blamed(row):
                try:
                    yield self.connectors.places.find_one(place)
                except OffMapError as error:
                    yield error

    @cached_property
    def _mapped(self) -> Shape:
        """What the map covers: all between its joined-up streets, and the land beside others."""
        network = self.network
        is_core = self.network.joined_nodes[0] | self.joined
        hull = shapely.convex_hull(shapely.multipoints(network.xy[is_core]))
        stubs = network.shapes(np.flatnonzero(~is_core[network.head]).astype(np.uint32))
        others = np.concatenate([stubs, self._private_roads])
        parts = shapely.GeometryCollection([hull, *others[~shapely.covers(hull, others)]])
        return widened(parts, CLOSE_BY_M, on_earth=network.on_earth)

    @cached_property
    def _runs_off(self) -> Flags:
        """By node: whether one-way streets only lead into it. Those go on, or meet a barrier."""
        network = self.network
        is_last: Flags = np.bincount(network.tail, minlength=len(self.joined)) == 0
        if not network.packed_surroundings:
            return np.zeros_like(is_last)
        return is_last & ~self.joined & ~network.nodes_at(network.surroundings().barriers)

    def _beyond_the_map(self, tract: Shape, people: int, label: str) -> int:
        """Count as unplaced the share of a tract that an OSM extract does not cover.

        They would otherwise all crowd onto the few streets, often cut off, at the extract's edge.
        """
        if "highway" not in self.network.edge_texts or not tract.area:
            return 0
        beyond = shapely.difference(tract, self._mapped)
        count: int = round(people * beyond.area / tract.area)
        if count:
            x, y = beyond.representative_point().coords[0]
            self.lost.append(Loss("unplaced", BEYOND, count, label, (x, y)))
        return count

    def _in_shape(
        self, homes: Homes, shape: Shape, people: int, per_vehicle: float, label: str
    ) -> None:
        network = self.network
        if shapely.get_dimensions(shape) > 0:
            edges = network.edges_touching(shape)
            nodes = np.union1d(network.tail[edges], network.head[edges]).astype(np.int64)
            nodes = nodes[shapely.intersects_xy(shape, *network.xy[nodes].T)]
            passing = self._passing(edges, nodes)
            if not network.cell_m:
                nodes = self._lived_at(nodes, shape)
            roads = np.concatenate([self._private_roads, network.shapes(passing)])
            along_xy, along_m = homes_along(roads, shape, on_earth=network.on_earth)
            if len(nodes) or (len(along_m) and (len(passing) or not len(edges))):
                weights = np.append(self._frontage[nodes], along_m)
                shares = self._shares(people, per_vehicle, weights)
                self._spread(homes, nodes, along_xy, shares, label)
                return
            if len(edges := edges[self._homely[network.head[edges]]]):
                shape = shapely.intersection(shape, network.shape(int(edges[0])))
        x, y = shapely.get_coordinates(shape.representative_point())[0].tolist()
        self._at_spot(homes, self._snapped(x, y, label), people, label)

    def _passing(self, edges: Indices, nodes: Counts) -> Indices:
        """An area's streets that have no junction in it, if any of them leads nowhere.

        Its junctions stand for the others well enough, but would give such a street a way out.
        """
        network = self.network
        edges = edges[~np.isin(network.tail[edges], nodes) & ~np.isin(network.head[edges], nodes)]
        edges = edges[~self.connectors.places.is_fenced[edges] & self._homely[network.head[edges]]]
        return edges[:0] if network.cell_m or self.joined[network.head[edges]].all() else edges

    def _shares(self, people: int, per_vehicle: float, weights: Floats) -> Counts:
        """In whole households, so that thin areas do not get a car a person."""
        households = whole_numbers(weights / weights.sum() * max(round(people / per_vehicle), 1))
        return whole_numbers(households * people / households.sum())

    def _spread(
        self, homes: Homes, nodes: Counts, along_xy: Floats, people: Counts, label: str
    ) -> None:
        """Put an area's people at its nodes, and then along its other roads."""
        at_nodes, along = np.split(people, [len(nodes)])
        is_joined = self.joined[nodes]
        homes.add(nodes[is_joined], at_nodes[is_joined])
        for node, count in zip(nodes[~is_joined], at_nodes[~is_joined].tolist(), strict=True):
            if count:  # They may have a private way out, or live next door to a scrap of path.
                spot = self.connectors.places.at_node(int(node), label)._replace(snapped=True)
                self._at_spot(homes, spot, count, label)
        for (x, y), count in zip(along_xy.tolist(), along.tolist(), strict=True):
            if count:
                self._at_spot(homes, self._snapped(x, y, label), count, label)

    def _snapped(self, x: float, y: float, label: str) -> SnappedPoint:
        try:
            return self.connectors.places.snap(x, y, label)
        except PlaceError:
            return beyond_reach(label, (x, y))

    def _lived_at(self, nodes: Counts, shape: Shape) -> Counts:
        """An area's nodes, but for motorways if it has better ones in it or close by."""
        network, homely = self.network, self._homely
        if homely[nodes].any():
            return np.asarray(nodes[homely[nodes]])
        around = widened(shape, CLOSE_BY_M, on_earth=network.on_earth)
        # With none, the area counts as a point, whose walk to the street is checked.
        return nodes[:0] if homely[network.tail[network.edges_touching(around)]].any() else nodes

    def _at_spot(
        self, homes: Homes, spot: SnappedPoint | OffMapError, people: int, label: str
    ) -> None:
        why_unplaced = OFF_MAP
        if isinstance(spot, OffMapError):
            why_unplaced = OFF_MAP if self.lost else str(spot)  # one example is enough
            if spot.xy is None:
                self.lost.append(Loss("unplaced", why_unplaced, people, label, None))
                return
            spot = beyond_reach(label, spot.xy)
        connector = self.connectors.at(spot, self._approaches, is_fetched=self._are_fetched)
        if connector is None:
            if spot.snap_m == np.inf:
                self.lost.append(Loss("unplaced", why_unplaced, people, label, spot.asked_xy))
            else:
                self.lost.append(Loss("trapped", NO_WALK, people, label, spot.asked_xy))
            return
        if self._runs_off[connector.node]:
            self.lost.append(Loss("unplaced", RUNS_OFF, people, label, spot.asked_xy))
            return
        if connector.is_gated:
            self.assumptions.append(self._queues.gate_assumption)
        if connector.unsafe_s == 0:
            why = SHUT_IN if connector.is_barred else HEMMED_IN
            self.lost.append(Loss("trapped", why, people, label, spot.asked_xy))
            return
        if self._are_fetched and shapely.intersects_xy(self.connectors.closed, *spot.asked_xy):
            self.lost.append(Loss("trapped", NO_WAY_IN, people, label, spot.asked_xy))
            return
        persons = slice(homes.size, homes.size + people)
        homes.points.append(Point(persons, connector, label, spot.asked_xy))
        homes.add(np.array([connector.node]), np.array([people]))


def _holds(area: Shape | None, spots: list[SnappedPoint | OffMapError]) -> Floats:
    """By spot: 1 if it is in the area, or if nobody knows where it is, and else 0."""
    positions = (spot.asked_xy if isinstance(spot, SnappedPoint) else spot.xy for spot in spots)
    inside = [area is None or not xy or shapely.intersects_xy(area, *xy) for xy in positions]
    return np.array(inside, float)


def _cut(shapes: np.ndarray, area: Shape | None) -> tuple[np.ndarray, Floats]:
    """Each shape's part in an area, and its share of people who are spread evenly over it."""
    if area is None:
        return shapes, np.ones(len(shapes))
    shapely.prepare(area)
    shares = shapely.covers(area, shapes).astype(float)
    cut = shapes.copy()
    for row in np.flatnonzero(shapely.intersects(area, shapes) & (shares == 0)):
        whole = shapes[row]
        cut[row] = shapely.intersection(shapes[row], area)
        sizes = (shapely.area, shapely.length, shapely.get_num_coordinates)
        shares[row] = next(size(cut[row]) / size(whole) for size in sizes if size(whole))
    return cut, shares


def _frontage(network: Network) -> Floats:
    """By node: the length of street that is nearer to it than to another. Cells are all alike."""
    if network.cell_m or not network.has_coordinates:
        return np.ones(len(network.xy))
    length = np.fmax(network.length_m, network.span_m) * np.where(network.twin >= 0, 0.5, 1.0)
    if "highway" in network.edge_texts:
        length *= ~np.isin(network.texts, _NO_HOMES)[network.edge_texts["highway"]]
    length *= ~(network.tagged("across", "yes") | network.tagged("highway", *FERRIES))
    if not network.mode.motorised:  # A car may be parked underground, but nobody lives there.
        length *= ~network.tagged("tunnel", "yes")
    ends = (np.bincount(end, length, len(network.xy)) for end in (network.tail, network.head))
    return np.asarray(sum(ends) / 2 + _NO_FRONTAGE_M)
