"""The compiled network. Nodes and edges are dense indices; `node_ids` holds the user's labels."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError, PlaceError
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats, Indices, Links, Moves
from routeq.kernels.search.plain_trip import Junctures
from routeq.modes import Mode, Size
from routeq.network.drawing import Drawing
from routeq.network.layout import Rows
from routeq.network.moves import moves_of
from routeq.network.nearby import street_near
from routeq.network.stored import derived
from routeq.network.storeys import DrawnDoor, Feature, Storey
from routeq.osm_terms import RAISED_BRIDGES, YES
from routeq.ragged import firsts
from routeq.readers.osm.labels import Labels
from routeq.readers.osm.surroundings import Surroundings

if TYPE_CHECKING:
    from routeq.network.speed_table import SpeedTable

_PLAN_DEGREES = 0.05  # No site is wider, and nothing on a floor is drawn within so few metres.


@dataclass(frozen=True, eq=False, repr=False)
class Network(Drawing):
    """Edges are directed and sorted by head. Nodes that lie close together have close indices."""

    node_ids: NDArray[Any]
    moves: Moves
    restrictions: list[list[int]]  # the paths of edges that the map forbids
    is_local: Flags  # by edge: whether it may only begin or end a trip, as `local.py` explains
    stop_state: Indices  # by node: the end of its states in which a trip may start or stop
    twin: Links  # by edge: the same street the other way, or -1
    doubles: Rows  # edges that are drawn on top of each other; read them with `edges_along`
    length_m: Floats  # by edge; all NaN where the graph gives only times
    time_s: Floats  # by edge: the map's own
    edge_numbers: dict[str, Floats]  # by attribute; read them with `numbers`
    edge_texts: dict[str, Indices]  # by attribute, into `texts`; read them with `text`
    texts: list[str]  # the first is ""
    reaches_core: Flags  # by state: has a way to a large connected part of the network
    reached_from_core: Flags
    places: list[tuple[str, str, float, float]]  # name, kind, x, y
    place_levels: list[float | None]
    node_names: list[tuple[str, int]]
    hazards: list[Any]  # WKT, or GeoJSON features with a level
    drawn_storeys: list[Any]  # as on the graph; read them with `storeys`
    drawn_features: list[Any]  # and these with `features`
    drawn_doors: list[Any]  # and these with `doors`
    packed_surroundings: str  # "" unless read from an OSM file; read them with `surroundings`
    packed_labels: str  # likewise; read them with `labels`
    mode: Mode
    size: Size  # of the vehicle
    turns_matter: bool  # a car on streets, which cannot turn round in mid-street
    cell_m: float | None  # set on floors
    y_down: bool
    credit: str
    notes: list[str]
    # The map's file and its reader's settings, by which it can be opened for another mode.
    opened_from: tuple[Path, dict[str, Any]] | None = None
    # What a plan says of its exits and areas for people: name, kind, level and properties.
    properties: list[Any] = field(default_factory=list)
    origin: list[float] | None = None  # the longitude and latitude of a floor's 0,0, if known
    drawn_passable_m: float | None = None  # as on the graph; read it with `passable_m`
    timed_restrictions: list[tuple[list[int], str]] = field(default_factory=list)  # on schedules
    # The moves that are allowed only at some times, and so are not in `moves`: rows of source,
    # target, edge, and the index in `texts` of the schedule on which the turn is forbidden.
    part_time_moves: Indices = field(default_factory=lambda: np.empty((0, 4), np.uint32))
    speed_table: "SpeedTable | None" = None  # its speeds for all hours are in `time_s`

    def __repr__(self) -> str:
        return f"Network({len(self.node_ids):,} nodes, {len(self.tail):,} edges, {self.mode})"

    @property
    def is_floor(self) -> bool:
        """Whether its nodes are the cells of a floor plan, and not the junctions of streets."""
        return bool(self.cell_m)

    @property
    def passable_m(self) -> float:
        """The narrowest gap of a floor that is a way through."""
        return self.drawn_passable_m or self.mode.passable_m

    @cached_property
    def has_lengths(self) -> bool:
        """False where the graph gave only times."""
        return not np.isnan(self.length_m[0])

    @cached_property
    def joined_nodes(self) -> tuple[Flags, Flags]:
        """By node: whether it has a way to a large part of the network, and one from it."""
        first = self.moves.first_state[:-1]
        return self.reaches_core[first], np.logical_or.reduceat(self.reached_from_core, first)

    @property
    def has_timed_rules(self) -> bool:
        """Whether any edge or turn is allowed only at some times."""
        return len(self.part_time_moves) > 0

    @property
    def at_any_hour(self) -> "Network":
        """The network with its part-time moves among the others. It has the same states."""
        return self._with_part_time_moves if self.has_timed_rules else self

    @cached_property
    def _with_part_time_moves(self) -> "Network":
        moves = self.moves
        always = np.column_stack([moves.source, moves.target, moves.edge])
        source, target, edge = np.vstack([always, self.part_time_moves[:, :3]]).T
        together = moves_of(source, target, edge, moves.node)
        return replace(self, moves=together, part_time_moves=self.part_time_moves[:0])

    @cached_property
    def moves_turned_round(self) -> Moves:
        """The moves with each one's ends swapped, for searching the other way."""
        moves = self.moves
        order = self.moves.leaving
        return moves._replace(
            first_in=moves.first_out,
            first_out=moves.first_in,
            leaving=np.argsort(order).astype(np.uint32),
            source=moves.target[order],
            target=moves.source[order],
            edge=moves.edge[order],
        )

    @cached_property
    def node_of(self) -> dict[Hashable, int]:
        """The index of each node id."""
        return dict(zip(self.node_ids.tolist(), range(len(self.node_ids)), strict=True))

    @cached_property
    def _node_name(self) -> dict[int, str]:
        return {node: name for name, node in self.node_names}

    @cached_property
    def storeys(self) -> dict[float, Storey]:
        """A building's storeys by level, each with its true walkable area. Streets have none."""
        if self.cell_m and not self.drawn_storeys:
            from routeq.readers.grid import cover_of_cells  # brings in networkx

            return {
                level: Storey(
                    level, "", 0.0, cover_of_cells(self.xy[self.level == level], self.cell_m)
                )
                for level in self.levels
            }
        return {
            level: Storey(level, name, elevation_m, shapely.from_wkt(outline))
            for level, name, elevation_m, outline in self.drawn_storeys
        }

    @cached_property
    def features(self) -> list[Feature]:
        """What is drawn on a building's storeys. Streets have none."""
        return [
            Feature(name, kind, shapely.from_wkt(shape), level)
            for name, kind, shape, level in self.drawn_features
        ]

    @cached_property
    def doors(self) -> list[DrawnDoor]:
        """The doors that a building's plans mark, those that are exits among them."""
        return [
            DrawnDoor(name, shapely.from_wkt(shape), *rest)
            for name, shape, *rest in self.drawn_doors
        ]

    def require_metres(self, shapes: Any, what: str) -> None:
        """Refuse shapes in degrees on a floor, where they would be a speck that closes nothing.

        Args:
            shapes: One, or an array.
            what: What they are, to begin the message with.

        Raises:
            InputError: If the plan was made from degrees, and a shape is in those too.
        """
        if self.origin is None:
            return
        off = np.abs(shapely.bounds(shapes) - np.tile(self.origin, 2))
        if (off.max(axis=-1) < _PLAN_DEGREES).any() and np.abs(self.origin).max() > _PLAN_DEGREES:
            lon, lat = self.origin
            raise InputError(
                f"{what} is in degrees. Give it in metres east and north of {lat:.7f},{lon:.7f}, "
                "which is the floor's 0,0."
            )

    def surroundings(self) -> Surroundings:
        """What the map shows besides the streets, in shapes that no other thread shares."""
        return Surroundings(*shapely.transform(np.array(self._surroundings), self.wrapped))

    @cached_property
    def _surroundings(self) -> Surroundings:
        return Surroundings.unpacked(self.packed_surroundings)

    @cached_property
    def labels(self) -> Labels:
        """Other names, and what else directions need. Only a map from an OSM file has any."""
        return Labels.unpacked(self.packed_labels)

    def nodes_at(self, points: Shape) -> Flags:
        """By node: whether it lies exactly at one of some points."""
        # Each x, y becomes one complex number, so that `isin` can compare whole points.
        return np.isin(self.xy @ (1, 1j), shapely.get_coordinates(points) @ (1, 1j))

    @cached_property
    def off_the_ground(self) -> Flags:
        """By edge: whether it is in a tunnel, or on a bridge that a flood can pass under."""
        return self.tagged("bridge", *RAISED_BRIDGES) | self.tagged("tunnel", *YES)

    @cached_property
    def lifts(self) -> Indices:
        """The edges that are rides in a lift."""
        return self.edges_of_kind("lift")

    def edges_of_kind(self, kind: str) -> Indices:
        """The edges that are a `stair`, `ramp` or `lift`."""
        return np.flatnonzero(self.tagged("kind", kind)).astype(np.uint32)

    def tagged(self, attribute: str, *values: str) -> Flags:
        """By edge: whether a text attribute has one of these values."""
        if attribute not in self.edge_texts:
            return np.zeros(len(self.tail), bool)
        codes = [self.texts.index(value) for value in values if value in self.texts]
        return np.isin(self.edge_texts[attribute], codes)

    def find_level(self, given: float | str) -> float:
        """Find the level that a user means.

        Args:
            given: A number, or a storey's name.

        Returns:
            The level.

        Raises:
            PlaceError: If the map has no such level.
        """
        text = str(given).strip().casefold()
        for level, name, *_ in self.drawn_storeys:
            if name and name.casefold() == text:
                return float(level)
        with suppress(ValueError):
            if (level := float(text.removeprefix("level"))) in self.levels:
                return level
        known = ", ".join(map(self.level_label, self.levels))
        raise PlaceError(f"There is no level {given!r:.60} on this map. It has {known}.")

    def level_label(self, level: float) -> str:
        """A level as messages name it, such as `level 2 (Offices)`."""
        name = next((storey[1] for storey in self.drawn_storeys if storey[0] == level), "")
        return f"level {level:g}" + (f" ({name})" if name else "")

    def node_label(self, node: int) -> str:
        """A node's name, or else its id."""
        return self._node_name.get(node) or str(self.node_ids[node])

    def edge_label(self, edge: int) -> str:
        """The street's name. One with none goes by what is near it, or else by its two ends."""
        if street := self.street(edge):
            return street
        if "highway" in self.edge_texts and (near := street_near(self, self.head.item(edge))):
            return f"Unnamed {self.mode.way_noun} near {near}"  # OSM's ids mean nothing to people
        ends = self.tail.item(edge), self.head.item(edge)
        return " to ".join(map(self.node_label, ends))

    def numbers(self, attribute: str) -> Floats:
        """An attribute of every edge, with NaN where it is absent."""
        found = self.edge_numbers.get(attribute)
        return np.full(len(self.tail), np.nan) if found is None else found

    def text(self, attribute: str, edge: int) -> str:
        """A text attribute of one edge, or "" where it is absent."""
        codes = self.edge_texts.get(attribute)
        return "" if codes is None else self.texts[codes[edge]]

    def street(self, edge: int) -> str:
        """What people call an edge, or "" if nothing."""
        return self.text("name", edge) or self.text("ref", edge)

    @cached_property
    def _by_edge(self) -> tuple[Indices, Indices]:
        moves = self.moves

        def ends() -> Indices:
            order = np.argsort(moves.edge, kind="stable")
            return np.column_stack([moves.source, moves.target])[order]

        first = derived(
            "first_along",
            [moves.edge, self.tail],
            lambda: firsts(moves.edge, len(self.tail)).astype(np.uint32),
        )
        return first, derived("ends_along", [moves.edge, moves.source, moves.target], ends)

    @cached_property
    def junctures(self) -> Junctures:
        """Where points join the states, for kernels."""
        return Junctures(*self._by_edge, self.twin, self.moves.first_state, self.stop_state)

    def moves_along(self, edge: int) -> list[list[int]]:
        """The states before and after each move that follows an edge."""
        first, states = self._by_edge
        found: list[list[int]] = states[first.item(edge) : first.item(edge + 1)].tolist()
        return found

    @cached_property
    def is_doubled(self) -> Flags:
        """By edge: whether another edge than its twin is drawn on top of it."""
        is_doubled = np.zeros(len(self.tail), bool)
        is_doubled[self.doubles[:, 1]] = True
        return is_doubled

    @cached_property
    def _doubles(self) -> dict[int, list[tuple[int, bool]]]:
        found = {}
        for _, rows in groupby(self.doubles.tolist(), itemgetter(0)):
            ways = {edge: forward for _, edge, forward in rows}
            for edge, own in ways.items():
                found[edge] = [(other, forward != own) for other, forward in ways.items()]
        return found

    def edges_along(self, edge: int) -> list[tuple[int, bool]]:
        """Every edge on this one's line, itself included, and whether it runs the other way."""
        if self.is_doubled[edge]:
            return self._doubles[edge]
        twin = self.twin.item(edge)
        return [(edge, False)] if twin < 0 else [(edge, False), (twin, True)]

    def moves_into(self, node: int) -> range:
        """The moves that end in any state of a node."""
        first_in = self.moves.first_in.item
        first_state = self.moves.first_state.item
        return range(first_in(first_state(node)), first_in(first_state(node + 1)))

    def edges_between(self, tail: int, head: int) -> Indices:
        """The edges that lead straight from one node to another."""
        first, stop = self.head.searchsorted(np.array([head, head + 1], np.uint32))
        return np.asarray(first + np.flatnonzero(self.tail[first:stop] == tail), np.uint32)
