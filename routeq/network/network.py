"""The compiled network. Nodes and edges are dense indices; `node_ids` holds the user's labels."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from routeq.errors import InputError
from routeq.geo import METRES_PER_DEGREE, Shape, in_space
from routeq.kernels.arrays import Flags, Floats, Indices, Lines, Links, Moves
from routeq.kernels.lines import edges_in_box, trace


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Edges are directed and sorted by head. Nodes that lie close together have close indices."""

    node_ids: NDArray[Any]
    lines: Lines  # all zero if not `has_coordinates`
    moves: Moves
    twin: Links  # by edge: the same street the other way, or -1
    length_m: Floats  # by edge; all NaN where the graph gives only times
    time_s: Floats  # by edge: the map's own
    edge_numbers: dict[str, Floats]  # by attribute; read them with `numbers`
    edge_texts: dict[str, Indices]  # by attribute, into `texts`; read them with `text`
    texts: list[str]  # the first is ""
    reaches_core: Flags  # by state: has a way to a large connected part of the network
    reached_from_core: Flags
    places: list[tuple[str, str, float, float]]  # name, kind, x, y
    node_names: list[tuple[str, int]]
    hazards: list[str]
    mode: str
    has_coordinates: bool
    turns_matter: bool  # a car on streets, which cannot turn round in mid-street
    cell_m: float | None  # set on floors
    y_down: bool
    credit: str
    notes: list[str]

    def __repr__(self) -> str:
        return f"Network({len(self.node_ids):,} nodes, {len(self.tail):,} edges, {self.mode})"

    @property
    def tail(self) -> Indices:
        return self.lines.tail

    @property
    def head(self) -> Indices:
        return self.lines.head

    @property
    def xy(self) -> Floats:
        return self.lines.xy

    @property
    def on_earth(self) -> bool:
        return self.lines.on_earth

    @property
    def unit_m(self) -> float:
        """The length of one unit of y."""
        return METRES_PER_DEGREE if self.on_earth else 1.0

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        west, south, east, north = self.lines.boxes[1].tolist()
        return west, south, east, north

    @cached_property
    def space(self) -> Floats:
        """The nodes in three dimensions, for straight-line distances."""
        return in_space(self.xy, on_earth=self.on_earth)

    @cached_property
    def span_m(self) -> Floats:
        """By edge: the straight line from its tail to its head."""
        return np.asarray(np.linalg.norm(self.space[self.tail] - self.space[self.head], axis=1))

    @cached_property
    def joined_nodes(self) -> tuple[Flags, Flags]:
        """By node: whether it has a way to a large part of the network, and one from it."""
        first = self.moves.first_state[:-1]
        return self.reaches_core[first], np.logical_or.reduceat(self.reached_from_core, first)

    @cached_property
    def moves_turned_round(self) -> Moves:
        moves, order = self.moves, self.moves.leaving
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
        return dict(zip(self.node_ids.tolist(), range(len(self.node_ids)), strict=True))

    @cached_property
    def _node_name(self) -> dict[int, str]:
        return {node: name for name, node in self.node_names}

    def node_label(self, node: int) -> str:
        return self._node_name.get(node) or str(self.node_ids[node])

    def numbers(self, attribute: str) -> Floats:
        """An attribute of every edge, with NaN where it is absent."""
        found = self.edge_numbers.get(attribute)
        return np.full(len(self.tail), np.nan) if found is None else found

    def text(self, attribute: str, edge: int) -> str:
        codes = self.edge_texts.get(attribute)
        return "" if codes is None else self.texts[codes[edge]]

    def street(self, edge: int) -> str:
        """What people call an edge, or "" if nothing."""
        return self.text("name", edge) or self.text("ref", edge)

    def moves_into(self, node: int) -> range:
        first_in, first_state = self.moves.first_in.item, self.moves.first_state.item
        return range(first_in(first_state(node)), first_in(first_state(node + 1)))

    def edges_between(self, tail: int, head: int) -> Indices:
        first, stop = self.head.searchsorted(np.array([head, head + 1], np.uint32))
        return np.asarray(first + np.flatnonzero(self.tail[first:stop] == tail), np.uint32)

    def shapes(self, edges: Indices, enter: ArrayLike = 0, leave: ArrayLike = 1) -> NDArray[Any]:
        """Shapely lines for edges, cut to two fractions: the same for all, or each edge's own."""
        count = len(edges)
        ends = np.full(count, enter, np.float64), np.full(count, leave, np.float64)
        points, first = trace(self.lines, np.array(edges, np.uint32), *ends, False)
        owners = np.repeat(np.arange(count), first[1:] - first[:-1])
        return np.asarray(shapely.linestrings(points, indices=owners))

    def shape(self, edge: int, enter: float = 0.0, leave: float = 1.0) -> Shape:
        return self.shapes(np.array([edge], np.uint32), enter, leave)[0]

    def edges_touching(self, area: Shape) -> Indices:
        """The edges that meet an area anywhere along their length."""
        self.require_coordinates("An area")
        shapely.prepare(area)
        nearby = edges_in_box(self.lines, *shapely.bounds(area).tolist())
        touching: Indices = nearby[shapely.intersects(area, self.shapes(nearby))]
        return touching

    def require_coordinates(self, what: str) -> None:
        if not self.has_coordinates:
            raise InputError(
                f"{what} needs coordinates, and this network's nodes have none. "
                "Give them x and y, or lat and lon in a nodes table."
            )
