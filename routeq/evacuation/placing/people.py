"""Placing people on nodes. Whole people are counted, and every total is kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError, OffMapError, PlaceError
from routeq.evacuation.placing.anchors import Anchor, Anchors
from routeq.evacuation.placing.features import Features, read_area, read_features, require_near
from routeq.evacuation.problem import Assumption, Loss
from routeq.evacuation.scenario import MAX_PEOPLE, People, Scenario
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.network.network import Network
from routeq.network.snapping import CLOSE_BY_M, Spot

OFF_MAP = "no street of the map is near"
BEYOND = "they live beyond the edge of the map"
HEMMED_IN = "the hazard cuts their street on every side"
TOO_LATE = "the hazard reaches their home or street before they are away"

COUNT_COLUMNS = ("count", "people", "population", "pop", "persons", "occupants")
_NO_FRONTAGE_M = 1e-6
_NO_HOMES = ("motorway", "motorway_link", "trunk_link")


class Point(NamedTuple):
    """A home with a way of its own to its node."""

    persons: slice  # of its entry's people
    anchor: Anchor
    label: str
    xy: tuple[float, float]


@dataclass
class Homes:
    """One entry's people, in runs that share a node."""

    nodes: list[Counts] = field(default_factory=list)
    people: list[Counts] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    size: int = 0

    def add(self, nodes: Counts, people: Counts) -> None:
        self.nodes.append(nodes)
        self.people.append(people)
        self.size += int(people.sum())

    def by_person(self) -> Counts:
        none = np.zeros(0, np.int64)
        return np.repeat(np.concatenate([none, *self.nodes]), np.concatenate([none, *self.people]))


class Settler:
    def __init__(
        self,
        scenario: Scenario,
        anchors: Anchors,
        joined: Flags,
        zone: Shape | None,
        per_vehicle: float,
    ) -> None:
        """`joined` marks the nodes that are no cut-off stubs."""
        self.anchors, self.network, self.joined = anchors, anchors.network, joined
        self.zone, self.per_vehicle, self.factor = zone, per_vehicle, scenario.population_factor
        self.planned = zone  # the part of it that this plan is for
        if scenario.plan_area:
            area = read_area(scenario.plan_area, self.network, "plan_area")
            self.planned = area if zone is None else shapely.intersection(zone, area)
        self.left_out = 0  # people of the zone who live outside that part
        self.access_s = np.zeros(len(joined))  # these two are as in `Problem`
        self.leave_home_by_s = np.full(len(joined), np.inf)
        self.lost: list[Loss] = []
        self.assumptions: list[Assumption] = []
        self._frontage = _frontage(self.network)
        self._homely = joined & (self._frontage > _NO_FRONTAGE_M)
        self._total = 0.0

    def settle(self, entry: People) -> Homes:
        features = read_features(entry, self.network, entry.count_column, *COUNT_COLUMNS)
        counts = self._counts(entry, features) * self.factor
        homes, first_loss = Homes(), len(self.lost)
        if features.shapes is None:
            spots = list(self._spots(features))
            shares = [_holds(area, spots) for area in (self.zone, self.planned)]
            for row, people in self._whole(counts, features, *shares):
                self._at_spot(homes, spots[row], people, features.name(row))
            return homes
        shapes, planned = _cut(features.shapes, self.planned)
        in_zone = planned if self.planned is self.zone else _cut(features.shapes, self.zone)[1]
        for row, people in self._whole(counts, features, in_zone, planned):
            label = features.name(row)
            if features.size > 1:
                people -= self._beyond_the_map(shapes[row], people, label)
            if people:
                self._in_shape(homes, shapes[row], people, label)
        if features.table and not homes.nodes and len(self.lost) > first_loss:
            require_near(features.shapes, features.source, self.network)
        return homes

    def reach_nodes(
        self, homes: Homes, delay_s: Floats, pace: float, unsafe_s: Floats
    ) -> tuple[Floats, Floats]:
        """By person: when they are at their node, and how long before the hazard cuts their way.

        Those for whom that is below 0 are lost. `unsafe_s` is by node. One home's fate says
        nothing of the others at its node.
        """
        ready_s, slack_s = delay_s.copy(), np.full(len(delay_s), np.inf)
        for persons, (node, _, access_s, cut_s, _), label, xy in homes.points:
            access_s *= pace
            ready_s[persons] += access_s
            if cut_s < unsafe_s[node]:
                slack_s[persons] = cut_s - ready_s[persons]
                late = slack_s[persons] < 0
                if late.any():
                    self.lost.append(Loss("overcome", TOO_LATE, int(late.sum()), label, xy))
                if late.all():
                    continue
                self.leave_home_by_s[node] = min(self.leave_home_by_s[node], cut_s - access_s)
            self.access_s[node] = max(self.access_s[node], access_s)
        return ready_s, slack_s

    def _counts(self, entry: People, features: Features) -> Floats:
        refuse_unread_columns(entry, features)
        if entry.count is None:
            assert features.table is not None
            return features.table.numbers(entry.count_column or COUNT_COLUMNS, minimum=0)
        sizes = np.ones(features.size)
        if features.shapes is not None and shapely.area(features.shapes).all():
            sizes = shapely.area(features.shapes)
        return np.asarray(entry.count * sizes / sizes.sum())

    def _whole(
        self, counts: Floats, features: Features, in_zone: Floats, planned: Floats
    ) -> list[tuple[int, int]]:
        """The rows that have people to plan for, and how many, given each row's two shares."""
        self._total += (counts * planned).sum()
        if self._total > MAX_PEOPLE:
            raise InputError(f"The scenario has more than {MAX_PEOPLE:,} people. Check the counts.")
        people, leaving = whole_numbers(counts * planned), int((counts * in_zone).sum() + 0.5)
        self.left_out += max(leaving - int(people.sum()), 0) * (self.planned is not self.zone)
        if outside := int(counts.sum() + 0.5) - leaving:
            value = f"{outside:,} people of {features.source} are outside it, and stay"
            self.assumptions.append(Assumption("Zone", value, "scenario"))
        return [(row, count) for row, count in enumerate(people.tolist()) if count]

    def _spots(self, features: Features) -> Iterator[Spot | OffMapError]:
        for row, place in enumerate(features.places or ()):
            with features.blamed(row):
                try:
                    yield self.anchors.places.find_one(place)
                except OffMapError as error:
                    yield error

    @cached_property
    def _mapped(self) -> Shape:
        """What the map's joined-up streets cover."""
        hull = shapely.convex_hull(shapely.multipoints(self.network.xy[self.joined]))
        return widened(hull, CLOSE_BY_M, on_earth=self.network.on_earth)

    def _beyond_the_map(self, tract: Shape, people: int, label: str) -> int:
        """Count as unplaced the share of a tract that an OSM extract does not cover.

        They would otherwise all crowd onto the few streets, often cut off, at the extract's edge.
        """
        if "highway" not in self.network.edge_texts or not tract.area or not self.joined.any():
            return 0
        beyond = shapely.difference(tract, self._mapped)
        count: int = round(people * beyond.area / tract.area)
        if count:
            x, y = beyond.representative_point().coords[0]
            self.lost.append(Loss("unplaced", BEYOND, count, label, (x, y)))
        return count

    def _in_shape(self, homes: Homes, shape: Shape, people: int, label: str) -> None:
        network = self.network
        if shapely.get_dimensions(shape) > 0:
            edges = network.edges_touching(shape)
            nodes = np.union1d(network.tail[edges], network.head[edges]).astype(np.int64)
            nodes = nodes[shapely.intersects_xy(shape, *network.xy[nodes].T)]
            if not network.cell_m:
                nodes = self._lived_at(nodes, shape)
            if len(nodes):
                # Whole households go to each node, so that thin areas do not get a car a person.
                weights = self._frontage[nodes] / self._frontage[nodes].sum()
                households = whole_numbers(weights * max(round(people / self.per_vehicle), 1))
                homes.add(nodes, whole_numbers(households * people / households.sum()))
                return
            if len(edges):
                shape = shapely.intersection(shape, network.shape(int(edges[0])))
        x, y = shapely.get_coordinates(shape.representative_point())[0].tolist()
        try:
            self._at_spot(homes, self.anchors.places.snap(x, y, label), people, label)
        except PlaceError:
            self.lost.append(Loss("unplaced", OFF_MAP, people, label, (x, y)))

    def _lived_at(self, nodes: Counts, shape: Shape) -> Counts:
        """An area's nodes, but for stubs and motorways if it has better ones in it or close by."""
        network, homely = self.network, self._homely
        if homely[nodes].any():
            return np.asarray(nodes[homely[nodes]])
        if "highway" in network.edge_texts:
            around = widened(shape, CLOSE_BY_M, on_earth=network.on_earth)
            near = np.unique(network.tail[network.edges_touching(around)]).astype(np.int64)
            if len(nodes) and homely[near].any():
                # Near a hazard they count as a point, whose way to the street is checked.
                return nodes[:0] if self.anchors.is_ever_hit(around) else near[homely[near]]
        return np.asarray(nodes[self.joined[nodes]]) if self.joined[nodes].any() else nodes

    def _at_spot(self, homes: Homes, spot: Spot | OffMapError, people: int, label: str) -> None:
        if isinstance(spot, OffMapError):
            why = OFF_MAP if self.lost else str(spot)  # one example of the distance is enough
            self.lost.append(Loss("unplaced", why, people, label, spot.xy))
            return
        anchor = self.anchors.at(spot, self.joined, leaving=True)
        if anchor.unsafe_s == 0:
            self.lost.append(Loss("trapped", HEMMED_IN, people, label, spot.asked_xy))
            return
        persons = slice(homes.size, homes.size + people)
        homes.points.append(Point(persons, anchor, label, spot.asked_xy))
        homes.add(np.array([anchor.node]), np.array([people]))


def refuse_unread_columns(entry: People, features: Features) -> None:
    """Going without a row's own delay or speed would make slow people seem quick."""
    for key, pattern in (("delay_s", r"^delay\b"), ("speed_m_s", "^speed( m s)?$")):
        if getattr(entry, key) is None:
            remedy = f"Rows have no {key} of their own. Give each kind an entry, with `where`."
            features.refuse_unread(pattern, f"{remedy} To ignore the column, give {key}.")


def _holds(area: Shape | None, spots: list[Spot | OffMapError]) -> Floats:
    """By spot: 1 if it is in the area, or if nobody knows where it is, and else 0."""
    positions = (spot.asked_xy if isinstance(spot, Spot) else spot.xy for spot in spots)
    inside = [area is None or not xy or shapely.intersects_xy(area, *xy) for xy in positions]
    return np.array(inside, float)


def _cut(shapes: np.ndarray, area: Shape | None) -> tuple[np.ndarray, Floats]:
    """Each shape's part in an area, and its share of people who are spread evenly over it."""
    if area is None:
        return shapes, np.ones(len(shapes))
    shapely.prepare(area)
    shares, cut = shapely.covers(area, shapes).astype(float), shapes.copy()
    for row in np.flatnonzero(shapely.intersects(area, shapes) & (shares == 0)):
        whole, cut[row] = shapes[row], shapely.intersection(shapes[row], area)
        sizes = (shapely.area, shapely.length, shapely.get_num_coordinates)
        shares[row] = next(size(cut[row]) / size(whole) for size in sizes if size(whole))
    return cut, shares


def whole_numbers(amounts: Floats) -> Counts:
    """With the same total."""
    return np.diff(np.floor(np.cumsum(amounts) + 0.5), prepend=0).astype(np.int64)


def _frontage(network: Network) -> Floats:
    """By node: the length of street that is nearer to it than to another. Cells are all alike."""
    if network.cell_m or not network.has_coordinates:
        return np.ones(len(network.xy))
    length = np.fmax(network.length_m, network.span_m) * np.where(network.twin >= 0, 0.5, 1.0)
    if "highway" in network.edge_texts:
        length *= ~np.isin(network.texts, _NO_HOMES)[network.edge_texts["highway"]]
    if network.mode != "drive":  # A car may be parked underground, but nobody lives there.
        length *= ~network.tagged("tunnel", "yes")
    ends = (np.bincount(end, length, len(network.xy)) for end in (network.tail, network.head))
    return np.asarray(sum(ends) / 2 + _NO_FRONTAGE_M)
