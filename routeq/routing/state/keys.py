"""Naming edges and closures by node ids, so that a state outlives one extract of its map."""

import json
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.geo import Shape, widened
from routeq.kernels.arrays import Counts, Floats, Indices, Links
from routeq.network.network import Network
from routeq.network.public import public_streets
from routeq.routing.closures import Closure, edges_joining
from routeq.routing.state.areas import ALONG_M, Footprint, cut_again

EdgeKey = tuple[str, str, int, float]  # tail, head, rank among parallel edges, length

FINGERPRINT_EDGES = 200
LENGTH_TOLERANCE = 0.15
SAME_M = 1e-4  # Lengths this close were measured on the same line.
SAME_LINE_M = 0.01


class Matches(NamedTuple):
    """A row for each edge that a key stands for, or stands for among others."""

    key: Counts
    edge: Indices
    whole_s: Floats  # the map's time for all of that key's edges


class StableKeys:
    """Translates between a network's edges and closures, and their rows in the state file.

    Args:
        network: The network, which may be a newer extract than the file was written for.
    """

    def __init__(self, network: Network) -> None:
        self.network = network

    def of(self, edges: Indices) -> list[EdgeKey]:
        """Give each of some edges its key."""
        network = self.network
        ends = (network.node_ids[end[edges]].tolist() for end in (network.tail, network.head))
        tails, heads = (map(str, ids) for ids in ends)
        ranks = self._ranks[edges].tolist()
        lengths = np.nan_to_num(network.length_m[edges])
        return list(zip(tails, heads, ranks, lengths.tolist(), strict=True))

    def edges(self, keys: Sequence[Sequence[Any]]) -> Links:
        """The edge of each key, or -1 where it is gone or its length is no longer the same."""
        node = self._node.get
        pairs, order = self._sorted
        found = [(node(key[0], -1), node(key[1], -1), key[2], key[3]) for key in keys]
        tail, head, rank, length = np.array(found, np.float64).reshape(-1, 4).T
        wanted = np.where(np.minimum(tail, head) < 0, -1, head * len(self._node) + tail)
        at = np.minimum(pairs.searchsorted(wanted) + rank.astype(np.intp), len(pairs) - 1)
        change = np.abs(np.nan_to_num(self.network.length_m[order[at]]) - length)
        same = (pairs[at] == wanted) & (change <= LENGTH_TOLERANCE * length + 1)
        return np.where(same, order[at], -1).astype(np.int32)

    def matches(self, keys: Sequence[Sequence[Any]]) -> "Matches":
        """Find the edges of some keys, which may be older than the drives that cut their streets.

        Args:
            keys: Rows that begin as an `EdgeKey` does.

        Returns:
            One edge for most keys, several for some, and none for those that are gone.
        """
        network = self.network
        lengths = np.array([key[3] for key in keys], np.float64)
        edges = self.edges(keys)
        miss = self._miss_m(edges, lengths)
        doubtful = np.flatnonzero(miss > SAME_M)
        if not len(doubtful) or "osmid" not in network.edge_numbers:
            rows = np.flatnonzero(edges >= 0)
            return Matches(rows, edges[rows].astype(np.uint32), network.time_s[edges[rows]])

        public = public_streets(network, with_squares=False)
        older = StableKeys(public.network)
        stretches = older.edges([keys[row] for row in doubtful.tolist()])
        for at in np.flatnonzero(older._miss_m(stretches, lengths[doubtful]) > SAME_M).tolist():
            stretches[at] = older._renumbered(keys[doubtful[at]], otherwise=stretches[at])
        is_better = older._miss_m(stretches, lengths[doubtful]) < miss[doubtful]
        stretches, doubtful = stretches[is_better], doubtful[is_better]
        edges[doubtful] = -1
        rows = np.flatnonzero(edges >= 0)
        pieces, owner = public.pieces_of(stretches.astype(np.uint32))
        found = Matches(
            np.append(rows, doubtful[owner]),
            np.append(edges[rows], pieces).astype(np.uint32),
            np.append(network.time_s[edges[rows]], public.network.time_s[stretches][owner]),
        )

        for row in np.setdiff1d(range(len(keys)), found.key).tolist():
            if run := self._run_of(keys[row]):
                found = Matches(
                    np.append(found.key, [row] * len(run)),
                    np.append(found.edge, run),
                    np.append(found.whole_s, [network.time_s[run].sum()] * len(run)),
                )
        return found._replace(edge=found.edge.astype(np.uint32))

    def _run_of(self, key: Sequence[Any]) -> list[int]:
        """The edges of one way that end at a key's head and have its length, past any junction."""
        network = self.network
        tail, head = self._node.get(key[0]), self._node.get(key[1])
        if tail is None or head is None:
            return []
        way = network.numbers("osmid")
        waiting: list[tuple[list[int], int, float]] = [([], head, key[3])]
        while waiting:
            run, node, left_m = waiting.pop()
            if run and abs(left_m) < SAME_M and node == tail:
                return [edge for edge in run if network.length_m[edge] > 0]
            first, stop = network.head.searchsorted(np.array([node, node + 1], np.uint32))
            passed = [network.head[edge] for edge in run]
            for edge in range(first, stop if left_m > 0 else first):
                is_gate = bool(run) and network.text("highway", edge) == "gate"
                # Only the edge's own street runs on: a square's lines would branch for ever.
                is_street = network.length_m[edge] > 0 and not network.text("across", edge)
                runs_on = is_gate or (is_street and (not run or way[edge] == way[run[0]]))
                if runs_on and network.tail[edge] not in passed:
                    rest_m = left_m - network.length_m[edge]
                    waiting.append(([*run, edge], network.tail.item(edge), rest_m))
        return []

    def _miss_m(self, edges: Links, lengths: Floats) -> Floats:
        """How far some edges' lengths are from those that were stored. For -1 it is infinite."""
        return np.where(
            edges < 0, np.inf, abs(np.nan_to_num(self.network.length_m[edges]) - lengths)
        )

    def _renumbered(self, key: Sequence[Any], otherwise: int) -> int:
        """The sides of barriers have made-up ids, which shift. Their edges keep their lengths."""
        network = self.network
        by_length, lengths = self._by_length
        first, stop = lengths.searchsorted([key[3] - SAME_M, key[3] + SAME_M])

        def may_be(text: str, node: int) -> bool:
            known = self._node.get(text)
            return text.startswith("-") or (
                known is not None and (network.xy[known] == network.xy[node]).all()
            )

        found = [
            edge
            for edge in by_length[first:stop].tolist()
            if may_be(key[0], network.tail[edge]) and may_be(key[1], network.head[edge])
        ]
        if len(found) > 1 and (key[0].startswith("-") or key[1].startswith("-")):
            ids = network.node_ids  # which keep their order
            rises = int(key[0]) < int(key[1])
            found = [e for e in found if (ids[network.tail[e]] < ids[network.head[e]]) == rises]
        return int(found[0]) if len(found) == 1 else otherwise

    def node_id(self, text: str) -> Hashable:
        """Find the node id that is stored as a text. One that the map lacks stays text."""
        node = self._node.get(text)
        return text if node is None else self.network.node_ids.item(node)

    def fingerprint(self) -> dict[str, Any]:
        """Describe the network for `is_same_place`: its mode, bounds and a sample of edges."""
        network = self.network
        count = len(self.network.tail)
        sample = np.unique(np.linspace(0, count - 1, FINGERPRINT_EDGES).astype(np.uint32))
        bounds = network.bounds if network.on_earth else None
        return {
            "mode": network.mode.name,
            "bounds": bounds,
            "edges": count,
            "sample": self.of(sample),
        }

    def is_same_place(self, fingerprint: dict[str, Any]) -> bool:
        """Whether two maps overlap on the Earth, or else have half the smaller one in common."""
        network = self.network
        bounds = fingerprint["bounds"]
        count = fingerprint["edges"]
        if bounds and network.on_earth:
            return bool(shapely.box(*bounds).envelope.distance(shapely.box(*network.bounds)) < 1e-6)
        common = float(np.mean(self.edges(fingerprint["sample"]) >= 0)) * count
        return bool(2 * common >= min(count, len(network.tail)))

    def closure_row(self, closure: Closure) -> tuple[Any, ...]:
        """Turn a closure into a row of the table `closures`."""
        if closure.road is None:
            footprint = json.dumps(Footprint.of(closure))
            return closure.id, closure.until, None, footprint, shapely.to_wkb(closure.area)
        shape = None
        if self.network.has_coordinates:
            shape = shapely.to_wkb(shapely.multilinestrings(self.network.shapes(closure.edges)))
        return closure.id, closure.until, *map(str, closure.road), shape

    def closure(self, row: Sequence[Any]) -> tuple[Closure, bool]:
        """Turn a row of the table `closures` into a closure on this network.

        Args:
            row: From `closure_row`, perhaps on an older map.

        Returns:
            The closure, and whether this map still has what it closed.
        """
        network = self.network
        closure_id, until, tail, head, wkb = row
        shape = shapely.from_wkb(wkb)
        if tail is not None:
            edges = self._road_edges(tail, head, shape)
            road = self.node_id(tail), self.node_id(head)
            return Closure(network, edges, None, road, until, closure_id), len(edges) > 0
        footprint = Footprint.read(head, network, shape)
        area, is_in_doubt = cut_again(network, shape, footprint)
        edges = network.edges_touching(area)
        is_lost = is_in_doubt or (footprint.had_edges and not len(edges))
        return Closure(network, edges, area, None, until, closure_id), not is_lost

    def _road_edges(self, tail: str, head: str, shape: Shape | None) -> Indices:
        """A closed road that a new junction has split stays closed along its old line."""
        network = self.network
        edges = self._joining([self._node.get(tail)], [self._node.get(head)])
        if shape is None or not network.has_coordinates:
            return edges
        is_made_up = "osmid" in network.edge_numbers and "-" in tail + head
        if is_made_up and len(self._uncovered(shape, edges, SAME_LINE_M)):
            edges = self._joining(self._may_be(tail, shape), self._may_be(head, shape))
        # The shape has a line for each edge. Of two parallel roads, only one may have been split.
        if len(edges) < shapely.get_num_geometries(shape):
            edges = np.union1d(edges, self._along(shape))
        elif len(lines := self._uncovered(shape, edges, ALONG_M)):
            edges = np.union1d(edges, self._along(shapely.multilinestrings(lines)))
        return edges

    def _joining(self, tails: Sequence[int | None], heads: Sequence[int | None]) -> Indices:
        pairs = [(a, b) for a in tails for b in heads if a is not None and b is not None]
        found = [edges_joining(self.network, a, b) for a, b in pairs]
        return np.unique(np.concatenate([np.empty(0, np.uint32), *found]))

    def _may_be(self, text: str, road: Shape) -> list[int | None]:
        """A barrier's sides and a lift's stops have made-up ids, which shift. Their places stay."""
        if not text.startswith("-"):
            return [self._node.get(text)]
        network = self.network
        made_up = np.flatnonzero(network.node_ids < 0)
        points = shapely.multipoints(shapely.get_coordinates(road))
        return list(made_up[shapely.intersects_xy(points, network.xy[made_up])].tolist())

    def _uncovered(self, road: Shape, edges: Indices, within_m: float) -> NDArray[Any]:
        """The lines of a stored road that some edges do not follow."""
        lines: NDArray[Any] = shapely.get_parts(road)
        if not len(edges):
            return lines
        found = shapely.multilinestrings(self.network.shapes(edges))
        strip = widened(found, within_m, on_earth=self.network.on_earth)
        points, line = shapely.get_coordinates(lines, return_index=True)
        return np.asarray(lines[np.unique(line[~shapely.intersects_xy(strip, points)])])

    def _along(self, line: Shape) -> Indices:
        network = self.network
        strip = widened(line, (network.cell_m or 0) / 10 or ALONG_M, on_earth=network.on_earth)
        edges = network.edges_touching(strip)
        shapes = network.shapes(edges)
        inside = shapely.length(shapely.intersection(shapes, strip))
        along: Indices = edges[2 * inside > np.minimum(shapely.length(shapes), line.length)]
        return along

    @cached_property
    def _node(self) -> dict[str, int]:
        return {str(node_id): node for node, node_id in enumerate(self.network.node_ids.tolist())}

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's pair of nodes as one number, in order, and the edges in that order."""
        network = self.network
        pairs = network.head * float(len(network.node_ids)) + network.tail
        order = np.lexsort((np.nan_to_num(network.length_m), pairs))
        return pairs[order], order

    @cached_property
    def _by_length(self) -> tuple[np.ndarray, Floats]:
        order = self.network.length_m.argsort()
        return order, self.network.length_m[order]

    @cached_property
    def _ranks(self) -> np.ndarray:
        pairs, order = self._sorted
        ranks = np.empty(len(order), np.intp)
        ranks[order] = np.arange(len(order)) - pairs.searchsorted(pairs)
        return ranks
