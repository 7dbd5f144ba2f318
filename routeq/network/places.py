"""What a user means by a place: a node id, a name or coordinates, tried in that order."""

import math
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from routeq.errors import PlaceError
from routeq.geo import Shape
from routeq.kernels.arrays import Indices
from routeq.network.coordinates import compass_degrees, plain_numbers
from routeq.network.names import NameIndex, NameMatch
from routeq.network.network import Network
from routeq.network.snapping import (
    CLOSE_BY_M,
    ON_LINE_M,
    ON_ROAD_M,
    PART_OF_LINE_M,
    SnappedPoint,
    Snapper,
    coordinates_text,
)
from routeq.network.thresholds import thresholds
from routeq.readers.floors.refuges import YES, names_refuge

Place = Any  # a node id, a name, "lat,lon", a pair of numbers or a shapely point; see `find`

_LONGEST_TEXT = 1000
_FARTHEST = 1e9


class Places(Snapper):
    """Finds the places that users name on one network."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._ids_are_numbers = network.node_ids.dtype != object

    @cached_property
    def names(self) -> NameIndex:
        """The index of names, which is built when it is first needed."""
        return NameIndex(self.network)

    def exits(self) -> list[SnappedPoint]:
        """The exits that a floor itself marks."""
        places = zip(self.network.places, self.network.place_levels, strict=True)
        return [
            self._of(NameMatch(*place, -1, level)) for place, level in places if place[1] == "exit"
        ]

    @cached_property
    def refuges(self) -> set[tuple[str, float]]:
        """The floor's own exits at which people stay in the building, by name and level."""
        named = {(spot.label, spot.level) for spot in self.exits() if names_refuge(spot.label)}
        return named | {
            (name, level)
            for name, kind, level, about in self.network.properties
            if kind == "exit" and ("capacity" in about or about.get("shelter", "").lower() in YES)
        }

    def find(self, place: Place) -> list[SnappedPoint]:
        """Put a place on the network.

        Args:
            place: A node id, a name, coordinates or a shapely point. A storey is a third
                coordinate, or follows an @, as in `3,4,1` or `Kitchen@1`.

        Returns:
            One point, or several where the cells of a floor's exits share a name.

        Raises:
            PlaceError: If the place is unknown, ambiguous or off the map.
        """
        if type(place) is tuple and self._ids_are_numbers:
            return [self._at_coordinates(place)]
        if isinstance(place, SnappedPoint):
            return [place]
        if (node := self.node(place)) is not None:
            return [self._at_id(node)]
        if not isinstance(place, str):
            return [self._at_coordinates(place)]
        if len(place) > _LONGEST_TEXT:
            raise PlaceError(f"{place[:40]!r}... is too long to be a place.")
        level = None
        if "@" in place and len(self.network.levels) > 1 and place not in self.names:
            place, _, storey = place.rpartition("@")
            level = self.network.find_level(storey)
        numbers = plain_numbers(place)
        # Indexing a city's names takes a while, and no name is a pair of decimal numbers.
        if numbers and (place.count(".") >= 2 or not self._is_exactly_a_name(place)):
            return [self._at_coordinates(numbers, level)]
        if self.network.on_earth and place not in self.names and (pair := compass_degrees(place)):
            return [self._at_coordinates(pair, level)]
        if (node := self._node_but_for_case(place)) is not None:
            return [self._at_id(node)]
        spots = [self._of(match, level) for match in self.names.find(place.strip() or place, level)]
        if level is not None:  # so that two people in two kitchens can be told apart
            spots = [spot._replace(label=f"{spot.label}@{level:g}") for spot in spots]
        return spots

    def find_one(self, place: Place) -> SnappedPoint:
        """Put a place on the network, as one point to start from or pass through.

        Args:
            place: As for `find`.

        Returns:
            The point. For an exit, it is the middle of the door.

        Raises:
            PlaceError: As for `find`, and if the name is that of several exits.
        """
        spots = self.find(place)
        if len(spots) > 1:
            door_m = 1.5 * (self.network.cell_m or 0) * (len(spots) - 1)
            apart = max(math.dist(spots[0].xy, spot.xy) for spot in spots) > door_m
            if apart or len({spot.level for spot in spots}) > 1:
                raise PlaceError(f"{place!r} names several exits. Give the coordinates of one.")
        return spots[len(spots) // 2]

    def node(self, place: Place) -> int | None:
        """The node with this id, if there is one."""
        if self._ids_are_numbers:
            if isinstance(place, tuple):
                return None
            if isinstance(place, str):
                if not re.fullmatch(r"-?[0-9]{1,19}", place.strip()):
                    return None
                place = int(place.strip())
        try:
            node = self.network.node_of.get(place)
        except TypeError:  # a list or an array cannot be an id
            return None
        if node is None and isinstance(place, int | str):
            return self.network.node_of.get(str(place).strip())
        return node

    def _is_exactly_a_name(self, place: str) -> bool:
        return any(match.name == place for match in self.names.matches(place))

    def _node_but_for_case(self, place: str) -> int | None:
        if self._ids_are_numbers or place in self.names:
            return None
        return self._node_of_folded_id.get(place.strip().casefold())

    @cached_property
    def _node_of_folded_id(self) -> dict[str, int | None]:
        """None where ids differ only in case."""
        nodes: dict[str, int | None] = {}
        for node_id, node in self.network.node_of.items():
            key = str(node_id).casefold()
            nodes[key] = None if key in nodes else node
        return nodes

    def _of(self, match: NameMatch, level: float | None = None) -> SnappedPoint:
        if match.node >= 0:
            return self.at_node(match.node, match.name)
        level = level if match.level is None else match.level
        spot = self.snap(match.x, match.y, match.name, level, stays_within_m=PART_OF_LINE_M)
        if match.kind == "exit":
            return spot._replace(threshold=self._thresholds.get((match.x, match.y, spot.level)))
        if spot.level == 0 and (street := self.names.street_of(match)):
            return self._by_address(spot, street, is_address=match.kind == "address")
        return spot

    def _by_address(
        self, nearest: SnappedPoint, street: list[int], *, is_address: bool
    ) -> SnappedPoint:
        """A point on the street that an address names, unless the nearest way serves as well.

        A drive or a sidewalk that leads to that street serves. A shop or a station, which may have
        several doors, is served by any way that no water, railway or motorway parts it from.
        """
        names = self.network.edge_texts["name"]
        edges = self._edges_within(nearest, CLOSE_BY_M)
        on_street = edges[np.isin(names[edges], street) & ~self.is_fenced[edges]]
        named = next((spot for spot in self._on_edges(on_street, nearest) if not spot.level), None)
        if named is None or named.snap_m <= nearest.snap_m or nearest.snap_m < ON_LINE_M:
            return nearest
        if self._is_parted(nearest) != self._is_parted(named):
            return named if self._is_parted(nearest) else nearest
        if not is_address or self._leads_to(edges, street, 2 * named.snap_m + ON_ROAD_M):
            return nearest
        return named

    @cached_property
    def _obstacles(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.get_parts(self.network.surroundings().obstacles))

    def _is_parted(self, spot: SnappedPoint) -> bool:
        return (
            len(self._obstacles.query(shapely.linestrings([spot.asked_xy, spot.xy]), "crosses")) > 0
        )

    def _leads_to(self, edges: Indices, street: list[int], within_m: float) -> bool:
        """Whether the first of some edges soon leads to a street, by those that have no name."""
        network = self.network
        names = network.edge_texts["name"][edges]
        ends = np.column_stack([network.tail[edges], network.head[edges]])
        goals = set(ends[np.isin(names, street)].ravel().tolist())
        nameless = list(
            zip(ends[names == 0].tolist(), network.length_m[edges[names == 0]], strict=True)
        )
        waiting = [] if names[0] else [(node, 0.0) for node in ends[0].tolist()]
        least_m = dict(waiting)
        for node, gone_m in waiting:
            for pair, length_m in nameless:
                other = sum(pair) - node
                if node in pair and gone_m + length_m < least_m.get(other, within_m):
                    least_m[other] = gone_m + length_m
                    waiting.append((other, gone_m + length_m))
        return not goals.isdisjoint(least_m)

    @cached_property
    def _thresholds(self) -> dict[tuple[float, float, float | None], shapely.Polygon]:
        """By position and level, for the cells of the exits that are drawn."""
        network = self.network
        doors: dict[tuple[str, float | None], list[Shape]] = defaultdict(list)
        cells = defaultdict(list)
        for feature in network.features:
            if feature.kind == "exit":
                doors[feature.name, feature.level].append(feature.shape)
        for (name, kind, x, y), level in zip(network.places, network.place_levels, strict=True):
            if kind == "exit" and (name, level) in doors:
                cells[name, level].append((x, y, level))
        found: dict[tuple[float, float, float | None], shapely.Polygon] = {}
        for key, own in cells.items():
            shapes = thresholds(shapely.union_all(doors[key]), np.array(own)[:, :2])
            found.update(zip(own, shapes, strict=True))
        return found

    def _at_id(self, node: int) -> SnappedPoint:
        spot = self.at_node(node, self.network.node_label(node))
        return self.snap(*spot.xy, spot.label) if node in self._off_the_streets else spot

    @cached_property
    def _off_the_streets(self) -> set[int]:
        """The nodes of an osmnx graph whose ways are all closed to the mode."""
        network = self.network
        if "osmid" not in network.edge_numbers or not network.on_earth:
            return set()
        uses = np.bincount(np.r_[network.tail, network.head], minlength=len(network.node_ids))
        return set(np.flatnonzero(uses == 0).tolist())

    def _at_coordinates(self, pair: Any, level: float | None = None) -> SnappedPoint:
        on_earth = self.network.on_earth
        try:
            if isinstance(pair, shapely.Point):
                [[x, y]] = shapely.get_coordinates(pair).tolist()
            else:
                x, y, *storey = pair
                x, y = float(x), float(y)
                [level] = storey or [level]
                x, y = (y, x) if on_earth else (x, y)
        except (TypeError, ValueError):
            raise PlaceError(
                f"{pair!r:.200} is not a node of this network, a name or a pair of coordinates."
            ) from None
        label = coordinates_text(x, y, on_earth=on_earth)
        if not self.network.has_coordinates:
            self.network.require_coordinates(f"The place {label}")
        if not (abs(x) < _FARTHEST and abs(y) < _FARTHEST):
            raise PlaceError(f"{label} is not a position.")
        if level is not None:
            level = self.network.find_level(level)
            label += f",{level:g}"
        return self.snap(x, y, label, level)
