"""Placing people on nodes. Whole people are counted, and every total is kept."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely

from routeq.errors import InputError, OffMapError, PlaceError
from routeq.evacuation.entries import MAX_PEOPLE, People
from routeq.evacuation.inputs.features import EntryFeatures, read_area, require_near
from routeq.evacuation.inputs.parties import Party, leavers_in, travelling
from routeq.evacuation.inputs.people import COUNT_COLUMNS, count_people, whole_numbers
from routeq.evacuation.inputs.population_grids import read_homes
from routeq.evacuation.problem import Assumption, Loss
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.approaches import beyond_reach
from routeq.evacuation.streets.connectors import Connectors
from routeq.evacuation.streets.from_home import SHUT_IN, Homes, Point
from routeq.evacuation.streets.private_roads import homes_along
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.network.network import Network
from routeq.network.snapping import CLOSE_BY_M, SnappedPoint
from routeq.osm_terms import FERRIES
from routeq.ragged import ranks

OFF_MAP = "no street of the map is near"
BEYOND = "they live beyond the edge of the map"
NO_WALK = "they are cut off from the public streets, by water, a motorway, a railway or a dead end"
RUNS_OFF = "their one-way street goes on where the map does not show it"
HEMMED_IN = "the hazard cuts their street on every side"
NO_WAY_IN = "their home is unsafe or closed from the start, so no vehicle may go there"

LONG_STREET_M = 200.0
_PIECE_M = 50.0
_NO_FRONTAGE_M = 1e-6
_NO_HOMES = ("motorway", "motorway_link", "trunk_link")


class StreetDemand:
    """Puts a scenario's people on street nodes, and keeps count of those who cannot be."""

    def __init__(
        self,
        scenario: Scenario,
        connectors: Connectors,
        joined: Flags,
        zone: Shape | None,
        per_vehicle: float,
        is_dividing: Flags | bool = False,
    ) -> None:
        """`joined` marks the nodes with a way to an exit.

        An edge `is_dividing` if those who live on it may fare otherwise than their neighbours.
        """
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
        self.lost: list[Loss] = []
        self.assumptions: list[Assumption] = []
        self._lived_m = _lived_along_m(self.network)
        self._frontage = _frontage(self.network, self._lived_m)
        self._homely = self._frontage > _NO_FRONTAGE_M
        self._is_dividing = np.broadcast_to(is_dividing, len(self._lived_m))
        self._approaches = connectors.of_homes(joined)
        self._private_roads = shapely.get_parts(self.network.surroundings().private_roads)
        self._total = 0.0
        self.are_fetched = any(isinstance(one, Party) and one.is_fetched for one in scenario.people)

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
            if self.are_fetched and features.name(row) != features.label(row):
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
            apart = self._standing_apart(edges, nodes)
            passing = edges[:0] if len(apart) else self._passing(edges, nodes)
            streets = np.append(network.shapes(passing), self._pieces(apart))
            if not network.cell_m:
                nodes = self._lived_at(nodes, shape)
            roads = np.concatenate([self._private_roads, streets])
            along_xy, along_m = homes_along(roads, shape, on_earth=network.on_earth)
            if len(nodes) or (len(along_m) and (len(streets) or not len(edges))):
                frontage = self._frontage[nodes]
                if len(apart):
                    frontage = self._frontage_in(shape, nodes, np.setdiff1d(edges, apart))
                weights = np.append(frontage, along_m)
                shares = self._shares(people, per_vehicle, weights)
                self._spread(homes, nodes, along_xy, shares, label)
                return
            if len(edges := edges[self._homely[network.head[edges]]]):
                shape = shapely.intersection(shape, network.shape(int(edges[0])))
        x, y = shapely.get_coordinates(shape.representative_point())[0].tolist()
        self._at_spot(homes, self._snapped(x, y, label), people, label)

    def _standing_apart(self, edges: Indices, nodes: Counts) -> Indices:
        """Of a divided area with long streets: those, and any others with no junction in it."""
        network = self.network
        if not self._is_dividing[edges].any():
            return edges[:0]
        edges = edges[(self._lived_m[edges] > 0) & ~self.connectors.places.is_fenced[edges]]
        is_long = network.span_m[edges] > LONG_STREET_M
        return edges[is_long | _meet_none(network, edges, nodes)] if is_long.any() else edges[:0]

    def _frontage_in(self, shape: Shape, nodes: Counts, edges: Indices) -> Floats:
        """By node of an area: its share of the parts of some edges that lie in that."""
        network = self.network
        lines = network.shapes(edges)
        lived_m = self._lived_m[edges]
        shapely.prepare(shape)
        cut = ~shapely.covers(shape, lines) & (shapely.length(lines) > 0)
        inside = shapely.intersection(lines[cut], shape)
        lived_m[cut] *= shapely.length(inside) / shapely.length(lines[cut])
        ends = np.array([network.tail[edges], network.head[edges]])
        is_in = np.isin(ends, nodes)
        shares_m = (is_in * lived_m / np.maximum(is_in.sum(axis=0), 1))[is_in]
        frontage_m = np.bincount(nodes.searchsorted(ends[is_in]), shares_m, len(nodes))
        return np.asarray(frontage_m + _NO_FRONTAGE_M)

    def _pieces(self, edges: Indices) -> np.ndarray:
        """Some streets, each cut into lengths for which one home can stand."""
        network = self.network
        edges = edges[network.twin[edges] < edges]
        counts = np.ceil(network.span_m[edges] / _PIECE_M).astype(np.int64)
        step, steps = ranks(counts), np.repeat(counts, counts)
        return network.shapes(np.repeat(edges, counts), step / steps, (step + 1) / steps)

    def _passing(self, edges: Indices, nodes: Counts) -> Indices:
        """An area's streets that have no junction in it, if any of them leads nowhere.

        Its junctions stand for the others well enough, but would give such a street a way out.
        """
        network = self.network
        edges = edges[_meet_none(network, edges, nodes)]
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
        connector = self.connectors.at(spot, self._approaches, is_fetched=self.are_fetched)
        if connector is None:
            if spot.snap_m == np.inf:
                self.lost.append(Loss("unplaced", why_unplaced, people, label, spot.asked_xy))
            else:
                self.lost.append(Loss("trapped", NO_WALK, people, label, spot.asked_xy))
            return
        if self._runs_off[connector.node]:
            self.lost.append(Loss("unplaced", RUNS_OFF, people, label, spot.asked_xy))
            return
        if connector.unsafe_s == 0:
            why = SHUT_IN if connector.is_barred else HEMMED_IN
            self.lost.append(Loss("trapped", why, people, label, spot.asked_xy))
            return
        if self.are_fetched and shapely.intersects_xy(self.connectors.closed, *spot.asked_xy):
            self.lost.append(Loss("trapped", NO_WAY_IN, people, label, spot.asked_xy))
            return
        persons = slice(homes.size, homes.size + people)
        homes.points.append(Point(persons, connector, label, spot.asked_xy))
        homes.add(np.array([connector.node]), np.array([people]))


def _meet_none(network: Network, edges: Indices, nodes: Counts) -> Flags:
    """By one of some edges: whether neither of its ends is among some nodes."""
    return ~np.isin(network.tail[edges], nodes) & ~np.isin(network.head[edges], nodes)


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


def _lived_along_m(network: Network) -> Floats:
    """By edge: its length of street with homes, which twins share."""
    if network.cell_m or not network.has_coordinates:
        return np.zeros(len(network.tail))
    length = np.fmax(network.length_m, network.span_m) * np.where(network.twin >= 0, 0.5, 1.0)
    if "highway" in network.edge_texts:
        length *= ~np.isin(network.texts, _NO_HOMES)[network.edge_texts["highway"]]
    length *= ~(network.tagged("across", "yes") | network.tagged("highway", *FERRIES))
    if not network.mode.motorised:  # A car may be parked underground, but nobody lives there.
        length *= ~network.tagged("tunnel", "yes")
    return np.asarray(length)


def _frontage(network: Network, lived_m: Floats) -> Floats:
    """By node: the length of street that is nearer to it than to another. Cells are all alike."""
    if network.cell_m or not network.has_coordinates:
        return np.ones(len(network.xy))
    ends = (np.bincount(end, lived_m, len(network.xy)) for end in (network.tail, network.head))
    return np.asarray(sum(ends) / 2 + _NO_FRONTAGE_M)
