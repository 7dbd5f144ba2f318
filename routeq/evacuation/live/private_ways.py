"""A caller's ways along private roads, under the whole network's closures, limits and turns.

The search is outward from the caller and ends at the first public streets, so it stays small.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import shapely

from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.live.timing import Caller
from routeq.evacuation.streets.approaches import Approach, Position, private_pace
from routeq.evacuation.streets.closures import never_back_in
from routeq.evacuation.streets.private_roads import MOST_GATES, Foothold
from routeq.geo import Shape, length_inside_m, widened
from routeq.kernels.arrays import Flags
from routeq.network.public import public_streets
from routeq.network.snapping import PART_OF_LINE_M, Bearing, SnappedPoint
from routeq.network.storeys import lie_on
from routeq.osm_terms import FERRIES, PRIVATE
from routeq.routing.legs import Piece, directed_positions
from routeq.routing.router import Router

ToGate = tuple[int, tuple[Piece, ...]]  # a gate's node, and the way there

_AS_IT_FACES = Bearing(0.0, 180.0)  # Any bearing keeps a point to the one direction of its edge.


class Toil(NamedTuple):
    """What a way costs, with the gravest first."""

    exposed_m: float = 0.0  # within the closed areas that hold the caller
    late_s: float = 0.0  # by which it misses the scenario's margin
    length_m: float = 0.0


class Reached(NamedTuple):
    """A way as far as a state of the whole network."""

    state: int
    toil: Toil
    pieces: tuple[Piece, ...]


class PrivateWays:
    """Finds callers' approaches by private roads, and by the streets that only those lead out of.

    Args:
        whole: The router on the whole network.
        streets: The one on its public streets.
        live: The plan in force.
        joined: By node of the public streets: whether they lead from there to an exit.
    """

    def __init__(self, whole: Router, streets: Router, live: LivePlan, joined: Flags) -> None:
        self._whole = whole
        self._streets = streets
        self._live = live
        self._network = network = whole.network
        self._joined = joined
        self._stretch = public_streets(network).stretch
        is_public = self._stretch >= 0
        self._leads_on = is_public & joined[streets.network.head[self._stretch]]
        is_private = network.tagged("restricted", PRIVATE) & ~network.tagged("highway", *FERRIES)
        self._is_own = is_private | (is_public & ~self._leads_on)
        paths = [*network.restrictions, *(path for path, _ in network.timed_restrictions)]
        self._ends_at_a_turn = {path[-2] for path in paths}
        # The public streets know no rule that begins off them, so a way goes on up to its turn.
        self._before_turns = {
            step for path in paths if self._is_own[path[0]] for step in pairwise(path[:-1])
        }
        self._arrival_s: dict[int, float] = {}  # the hazard's, by edge
        self._gates: dict[tuple[int, int], set[Position]] = {}  # by a start's node and edge

    def approaches(
        self, caller: Caller, areas: np.ndarray, start: Foothold, drawn: Sequence[Approach]
    ) -> list[Approach]:
        """Find the open ways from a foothold to the public streets, nearest first.

        Args:
            caller: Who asks.
            areas: The closed polygons. The caller may leave those that hold them, and enter none.
            start: Where they get onto the road.
            drawn: The ways that the roads' lines alone allow. Residents have keys to gates and
                roads that the network lacks, so these stand where it has no way at all.

        Returns:
            An approach for each gate or, where a turn is forbidden there, for each other turn.
        """
        home = caller.asked
        is_own = shapely.intersects_xy(areas, *home.asked_xy) & lie_on(areas, home.level)
        own, others = areas[is_own], areas[~is_own]
        spot = self._spot_at(start)
        mapped = self._gates_on_the_map(spot) if spot else set()
        found = [
            one
            for one in drawn
            if one.private[-1] not in mapped and not shapely.intersects(others, one.shape).any()
        ]
        walk = shapely.MultiPoint([home.asked_xy, start.xy]).convex_hull
        if spot and not shapely.intersects(others[lie_on(others, home.level)], walk).any():
            for (node, pieces), onward in self._open_ways(spot, caller, own, others).items():
                found += self._as_approaches(home, start, node, pieces, onward)
        return sorted(found, key=lambda one: one.private_m)

    def _spot_at(self, start: Foothold) -> SnappedPoint | None:
        around = widened(shapely.Point(start.xy), PART_OF_LINE_M, on_earth=True)
        edges = self._network.edges_touching(around)
        edges = edges[self._is_own[edges] & (self._network.length_m[edges] > 0)]
        spots = (self._whole.places.on_edge(edge, *start.xy, "") for edge in edges.tolist())
        return min(spots, key=lambda spot: spot.snap_m, default=None)

    def _gates_on_the_map(self, spot: SnappedPoint) -> set[Position]:
        """Those that the network joins to a spot, if nothing is closed and no turn forbidden."""
        key = spot.node, spot.edge
        if key not in self._gates:
            network = self._network
            moves = network.moves
            waiting = [(at.edge, at.after) for at in directed_positions(network, spot)]
            seen = set()
            gates = set()
            while waiting:
                edge, state = waiting.pop()
                node = moves.node.item(state)
                if edge in self._ends_at_a_turn:
                    state = moves.first_state.item(node)
                if self._is_gate(node):
                    gates.add(tuple(network.xy[node].tolist()))
                elif state not in seen:
                    seen.add(state)
                    waiting += [move for move in self._moves_from(state) if self._is_own[move[0]]]
            self._gates[key] = gates
        return self._gates[key]

    def _open_ways(
        self, spot: SnappedPoint, caller: Caller, own: np.ndarray, others: np.ndarray
    ) -> dict[ToGate, list[int]]:
        """The best ways to the nearest gates, each with the public edges that it may turn onto."""
        network = self._network
        conditions = self._whole.conditions(caller.now, lifts=False)
        order = count()
        queue: list[tuple[Toil, int, Reached]] = []

        def follow(way: Reached, piece: Piece, state: int) -> None:
            exposed_m = 0.0
            if conditions.cost[piece.edge] == np.inf:
                if conditions.bars_road(*piece) or network.meets(others, *piece):
                    return
                exposed_m = self._exposed_m(piece, own)
            length_m = way.toil.length_m + network.length_m.item(piece.edge) * (1 - piece.enter)
            late_s = max(way.toil.late_s, self._late_s(piece, caller.clock_s, length_m))
            toil = Toil(way.toil.exposed_m + exposed_m, late_s, length_m)
            if exposed_m < np.inf:
                heapq.heappush(
                    queue, (toil, next(order), Reached(state, toil, (*way.pieces, piece)))
                )

        for _, state, edge, fraction in directed_positions(network, spot):
            if edge < 0:
                queue.append((Toil(), next(order), Reached(state, Toil(), ())))
            else:
                follow(Reached(state, Toil(), ()), Piece(edge, fraction, 1.0), state)
        settled: set[int] = set()
        taken: set[int] = set()  # the public edges that a better way turns onto
        ways: dict[ToGate, list[int]] = {}
        while queue and len(ways) < MOST_GATES:
            way = heapq.heappop(queue)[-1]
            if way.state in settled:
                continue
            settled.add(way.state)
            node = network.moves.node.item(way.state)
            is_gate = self._is_gate(node)
            last = way.pieces[-1].edge if way.pieces else -1
            if is_gate and not self._streets_from(node):
                ways.setdefault((node, way.pieces), [])  # An exit is all that lies beyond.
            for edge, state in self._moves_from(way.state):
                if (last, edge) in self._before_turns or (self._is_own[edge] and not is_gate):
                    follow(way, Piece(edge, 0.0, 1.0), state)
                elif self._leads_on[edge] and edge not in taken:
                    taken.add(edge)
                    ways.setdefault((node, way.pieces), []).append(edge)
        return ways

    def _exposed_m(self, piece: Piece, own: np.ndarray) -> float:
        """How much of a piece is in the caller's own areas. Infinite if it leads back into them."""
        line = self._network.shape(*piece)
        if not (line.length and self._network.meets(own, *piece)):
            return 0.0
        area: Shape = shapely.union_all(shapely.force_2d(own))
        is_way_out = (
            area.intersects(shapely.get_point(line, 0)) and never_back_in(np.array([line]), area)[0]
        )
        return length_inside_m(line, area, on_earth=True) if is_way_out else np.inf

    def _late_s(self, piece: Piece, clock_s: float, length_m: float) -> float:
        """By how much the end of a piece, this far from the start, is passed within the margin."""
        cut_s = min(self._reached_s(piece), self._shuts_s(piece, clock_s))
        through_s = clock_s + length_m * private_pace(self._network)
        return through_s + self._live.problem.margin_s - cut_s

    def _reached_s(self, piece: Piece) -> float:
        """When the hazard reaches a piece."""
        hazards = self._live.hazards
        if not (hazards and hazards.spreads):
            return np.inf
        arrival_s = None if piece.enter else self._arrival_s.get(piece.edge)
        if arrival_s is None:
            arrival_s = hazards.arrival_s(np.array([self._network.shape(*piece)])).item()
            if not piece.enter:
                self._arrival_s[piece.edge] = arrival_s
        return float(arrival_s)

    def _shuts_s(self, piece: Piece, clock_s: float) -> float:
        """When a closure that is yet to begin bars a piece."""
        shuts_s = np.inf
        for entry, _, area in self._live.aside:
            from_s = entry.from_s or 0.0
            if clock_s < from_s < shuts_s and shapely.intersects(area, self._network.shape(*piece)):
                shuts_s = from_s
        return shuts_s

    def _as_approaches(
        self,
        home: SnappedPoint,
        start: Foothold,
        node: int,
        pieces: tuple[Piece, ...],
        onward: list[int],
    ) -> Iterator[Approach]:
        network = self._network
        places = self._streets.places
        points = [start.xy]
        for piece in pieces:
            points += map(tuple, shapely.get_coordinates(network.shape(*piece))[1:].tolist())
        x, y = network.xy[node].tolist()
        points = [*(a for a, b in pairwise([*points, (x, y)]) if a != b), (x, y)]
        length_m = sum(network.length_m.item(edge) * (1 - enter) for edge, enter, _ in pieces)
        gates = [places.on_edge(self._stretch.item(edge), x, y, home.label) for edge in onward]
        if not gates:
            gates = [
                places.at_node(places.network.node_of[network.node_ids.item(node)], home.label)
            ]
        elif set(onward) >= self._streets_from(node):
            gates = gates[:1]
        else:
            gates = [
                gate._replace(node=-1, edge=self._stretch.item(edge), bearing=_AS_IT_FACES)
                for gate, edge in zip(gates, onward, strict=True)
            ]
        for gate in gates:
            spot = gate._replace(asked_xy=home.asked_xy, snap_m=start.gap_m)
            yield Approach(spot, tuple(points if len(points) > 1 else points * 2), length_m)

    def _moves_from(self, state: int) -> Iterator[tuple[int, int]]:
        """Each edge that may be taken, with the state after it."""
        moves = self._network.moves
        own = moves.leaving[moves.first_out[state] : moves.first_out[state + 1]]
        return zip(moves.edge[own].tolist(), moves.target[own].tolist(), strict=True)

    def _streets_from(self, node: int) -> set[int]:
        """The public edges that lead on from a node, whichever way it was reached."""
        free = self._network.moves.first_state.item(node)
        return {edge for edge, _ in self._moves_from(free) if self._leads_on[edge]}

    def _is_gate(self, node: int) -> bool:
        """Whether the public streets lead on from there. What lies beyond is another's road."""
        public = self._streets.network.node_of.get(self._network.node_ids.item(node))
        return bool(self._streets_from(node) if public is None else self._joined[public])
