"""Placing people on nodes. Whole people are counted, and every total is kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from routeq.errors import InputError, OffMapError, PlaceError
from routeq.evacuation.placing.anchors import Anchors
from routeq.evacuation.placing.features import Features, read_features, require_near
from routeq.evacuation.problem import Assumption, Loss
from routeq.evacuation.scenario import MAX_PEOPLE, People
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.network.network import Network
from routeq.network.snapping import CLOSE_BY_M, Spot

OFF_MAP = "no street of the map is near"
BEYOND = "they live beyond the edge of the map, so the plan needs a larger one"
HEMMED_IN = "the hazard cuts their street on every side"

_COUNT = ("count", "people", "population", "pop", "persons")
_NO_FRONTAGE_M = 1e-6
_NO_HOMES = ("motorway", "motorway_link", "trunk_link")


@dataclass
class Homes:
    """One entry's people, in runs that share a node."""

    nodes: list[Counts] = field(default_factory=list)
    people: list[Counts] = field(default_factory=list)
    access_s: list[Floats] = field(default_factory=list)

    def add(self, nodes: Counts, people: Counts, access_s: float = 0.0) -> None:
        self.nodes.append(nodes)
        self.people.append(people)
        self.access_s.append(np.full(len(nodes), access_s))

    def by_person(self) -> tuple[Counts, Floats]:
        none = np.zeros(0, np.int64)
        nodes, people, access_s = (
            np.concatenate([none, *runs]) for runs in (self.nodes, self.people, self.access_s)
        )
        return np.repeat(nodes, people), np.repeat(access_s, people).astype(float)


class Settler:
    def __init__(
        self, anchors: Anchors, joined: Flags, zone: Shape | None, per_vehicle: float, factor: float
    ) -> None:
        """`joined` marks the nodes that are no cut-off stubs, and `factor` scales every count."""
        self.anchors, self.network, self.joined = anchors, anchors.network, joined
        self.zone, self.per_vehicle, self.factor = zone, per_vehicle, factor
        self.node_unsafe_s = np.full(len(joined), np.inf)  # as the homes at each node see it
        self.lost: list[Loss] = []
        self.assumptions: list[Assumption] = []
        self._frontage = _frontage(self.network)
        self._homely = joined & (self._frontage > _NO_FRONTAGE_M)
        self._total = 0.0

    def settle(self, entry: People) -> Homes:
        features = read_features(entry, self.network, entry.count_column, *_COUNT)
        counts = self._counts(entry, features) * self.factor
        homes, first_loss = Homes(), len(self.lost)
        if features.shapes is None:
            spots = dict(self._spots(features))
            inside = [self._in_zone(spot) for spot in spots.values()]
            for row, people in self._whole(counts, np.array(inside, float), features):
                self._at_spot(homes, spots[row], people, features.name(row))
        else:
            shapes, shares = self._cut_to_zone(features.shapes)
            for row, people in self._whole(counts, np.array(shares), features):
                label = features.name(row)
                if features.size > 1:
                    people -= self._beyond_the_map(shapes[row], people, label)
                if people:
                    self._in_shape(homes, shapes[row], people, label)
            if features.table and not homes.nodes and len(self.lost) > first_loss:
                require_near(features.shapes, features.source, self.network)
        return homes

    def _counts(self, entry: People, features: Features) -> Floats:
        if entry.count is None:
            assert features.table is not None
            return features.table.numbers(entry.count_column or _COUNT, minimum=0)
        sizes = np.ones(features.size)
        if features.shapes is not None and shapely.area(features.shapes).all():
            sizes = shapely.area(features.shapes)
        return np.asarray(entry.count * sizes / sizes.sum())

    def _whole(self, counts: Floats, shares: Floats, features: Features) -> list[tuple[int, int]]:
        """The rows that have people in the zone, and how many."""
        self._total += (counts * shares).sum()
        if self._total > MAX_PEOPLE:
            raise InputError(f"The scenario has more than {MAX_PEOPLE:,} people. Check the counts.")
        people = _rounded(counts * shares)
        if outside := round(counts.sum()) - people.sum():
            value = f"{outside:,} people of {features.source} are outside it, and stay"
            self.assumptions.append(Assumption("Zone", value, "scenario"))
        return [(row, count) for row, count in enumerate(people.tolist()) if count]

    def _spots(self, features: Features) -> Iterator[tuple[int, Spot | OffMapError]]:
        places = self.anchors.places
        for row, place in enumerate(features.places or ()):
            try:
                yield row, places.find_one(place)
            except OffMapError as error:
                yield row, error
            except PlaceError as error:
                raise (
                    PlaceError(f"{features.label(row)}: {error}") if features.table else error
                ) from None

    def _in_zone(self, spot: Spot | OffMapError) -> bool:
        if self.zone is None or not isinstance(spot, Spot):
            return True
        return bool(shapely.intersects_xy(self.zone, *spot.asked_xy))

    def _cut_to_zone(self, shapes: np.ndarray) -> tuple[np.ndarray, list[float]]:
        """People are taken as spread evenly over an area, or along a line."""
        if self.zone is None:
            return shapes, [1.0] * len(shapes)
        shares, cut = shapely.covers(self.zone, shapes).astype(float), shapes.copy()
        for row in np.flatnonzero(shapely.intersects(self.zone, shapes) & (shares == 0)):
            whole, cut[row] = shapes[row], shapely.intersection(shapes[row], self.zone)
            sizes = (shapely.area, shapely.length, shapely.get_num_coordinates)
            shares[row] = next(size(cut[row]) / size(whole) for size in sizes if size(whole))
        return cut, shares.tolist()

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
                households = _rounded(weights * max(round(people / self.per_vehicle), 1))
                homes.add(nodes, _rounded(households * people / households.sum()))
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
                return np.asarray(near[homely[near]])
        return np.asarray(nodes[self.joined[nodes]]) if self.joined[nodes].any() else nodes

    def _at_spot(self, homes: Homes, spot: Spot | OffMapError, people: int, label: str) -> None:
        if isinstance(spot, OffMapError):
            self.lost.append(Loss("unplaced", str(spot), people, label, spot.xy))
            return
        node, access_s, unsafe_s = self.anchors.at(spot, self.joined, leaving=True)
        if unsafe_s == 0:
            self.lost.append(Loss("trapped", HEMMED_IN, people, label, spot.asked_xy))
            return
        self.node_unsafe_s[node] = min(self.node_unsafe_s[node], unsafe_s)
        homes.add(np.array([node]), np.array([people]), access_s)


def _rounded(amounts: Floats) -> Counts:
    """Whole numbers with the same total."""
    return np.diff(np.floor(np.cumsum(amounts) + 0.5), prepend=0).astype(np.int64)


def _frontage(network: Network) -> Floats:
    """By node: the length of street that is nearer to it than to another. Cells are all alike."""
    if network.cell_m or not network.has_coordinates:
        return np.ones(len(network.xy))
    length = np.fmax(network.length_m, network.span_m) * np.where(network.twin >= 0, 0.5, 1.0)
    if "highway" in network.edge_texts:
        length *= ~np.isin(network.texts, _NO_HOMES)[network.edge_texts["highway"]]
    ends = (np.bincount(end, length, len(network.xy)) for end in (network.tail, network.head))
    return np.asarray(sum(ends) / 2 + _NO_FRONTAGE_M)
