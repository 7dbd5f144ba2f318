"""One evacuee's way out: the plan's while that is safe, and otherwise the best that is left."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import NoRouteError
from routeq.evacuation.placing.anchors import off_street_s
from routeq.evacuation.planning.policies import Safest, safest
from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.sweep import follow
from routeq.network.snapping import Spot
from routeq.routing import legs
from routeq.routing.closures import Closure
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Onward, Path, Piece, Stance, stances
from routeq.routing.policy import Policy
from routeq.routing.route import Route
from routeq.routing.router import Router
from routeq.routing.stops import usable
from routeq.routing.way_out import inside_at, lead_out
from routeq.service.evacuation.live_plan import LivePlan, near_m, walk_of


class Way(NamedTuple):
    route: Route
    time_s: float  # with the walks to the street and from it
    exit: int
    group: int | None  # the caller's group, if this leads to that group's exit
    spare_s: float  # how much later the caller could leave, and still stay ahead of the hazard
    is_led_out: bool  # of a closed area
    may_be_full: bool


class Wayfinder:
    def __init__(self, router: Router, live: LivePlan) -> None:
        self.router, self.network, self.live = router, router.network, live
        self.problem = problem = live.problem
        self._spreads = bool(((problem.unsafe_s > 0) & (problem.unsafe_s < np.inf)).any())
        # Getting onto a planned route may take this long. More means that a closure is between.
        pace = self.network.time_s.sum() / max(self.network.span_m.sum(), 1e-9)
        self._longest_join = 4 * near_m(self.network) * float(pace)
        # By exit and node: where the way ends, which may be some way along a street.
        self._doors: list[dict[int, Spot]] = []
        for exit in problem.exits:
            beyond = {node: s._replace(label=exit.name, snapped=False) for node, s in exit.spots}
            self._doors.append(
                {
                    n: beyond.get(n) or router.places.at_node(n, exit.name)
                    for n in exit.nodes.tolist()
                }
            )
        # A copy, since each thread must prepare shapes of its own.
        self._zone = copy(problem.zone) if any(e.leaves_zone for e in problem.exits) else None
        self._policies: dict[bool, tuple[list[int], Policy]] = {}
        self._shut_s: list[float] = sorted(live.shut_s.tolist())
        self._state: object = None  # the closures and shut exits that the next four hold for
        self._closures: list[Closure] = []
        self._open: list[int] = []
        self._unsafe_s: Floats = problem.unsafe_s
        self._safest: Safest | None = None

    def is_out(self, asked: Spot, now: float, exit: int | None) -> bool:
        """Whether getting out of the zone will do, and the caller is out, and safe there."""
        if self._zone is None or shapely.intersects_xy(self._zone, *asked.asked_xy):
            return False
        if exit is not None and not self.problem.exits[exit].leaves_zone:
            return False  # on the way to a shelter
        assert self.live.hazards
        reached_s = self.live.hazards.arrival_s(shapely.points([asked.asked_xy])).item()
        conditions = self.router.conditions(now, lifts=False)
        return reached_s == math.inf and not conditions.covers(asked.asked_xy, asked.level)

    def way(self, asked: Spot, now: float, exit: int | None = None) -> Way | None:
        """A caller's way, by `exit` if that is safe. One that is not the plan's uses up room."""
        way = self._choose(asked, now, exit)
        if way and way.group is None and way.exit != exit:
            self.live.unplanned[way.exit] += 1
        return way

    def _choose(self, asked: Spot, now: float, exit: int | None) -> Way | None:
        """The first way that has the scenario's margin, or else the one that comes closest."""
        conditions, best = self.router.conditions(now, lifts=False), None
        self._follow(conditions, clock_s := self.live.clock_s(now))
        for route, to, group in self._candidates(asked, conditions, now, exit):
            is_led_out = conditions.covers(asked.asked_xy, asked.level)
            time_s, latest_s = self._timed(route, to, is_led_out and self.live.closed_since_s(now))
            may_be_full = group is None and not self.live.has_room(to)
            way = Way(route, time_s, to, group, latest_s - clock_s, is_led_out, may_be_full)
            if way.spare_s >= self.problem.margin_s:
                return way
            if way.spare_s >= 0 and (best is None or way.spare_s > best.spare_s + 1):
                best = way
        return best

    def _follow(self, conditions: Conditions, clock_s: float) -> None:
        # The closure of lifts is a new object each time.
        closures = [closure for closure in conditions.closures if not closure.is_of_lifts]
        state = closures, bisect_right(self._shut_s, clock_s)
        if state == self._state:
            return
        self._state, self._closures, self._safest = state, closures, None
        self._open = [
            index
            for index, (exit, doors) in enumerate(zip(self.problem.exits, self._doors, strict=True))
            if self.problem.room[index] and doors and clock_s < self.live.shut_s[index]
            if not any(conditions.cuts_off(door) for door in doors.values())
            if len(doors) > 1
            or not (exit.xy and conditions.covers(exit.xy, next(iter(doors.values())).level))
        ]
        # What is closed already, routes keep out of by its shape, which is finer than by edge.
        self._unsafe_s = self.problem.unsafe_s.copy()
        for hazard in self.router.hazards:
            self._unsafe_s[hazard.edges] = np.inf

    def _candidates(
        self, asked: Spot, conditions: Conditions, now: float, exit: int | None
    ) -> Iterator[tuple[Route, int, int | None]]:
        live, places = self.live, self.router.places
        start = usable(places, conditions, asked, leaving=True)
        if start is None or not self._open:
            return
        origin = self._origin(start)
        group = live.next_group(origin, exit) if origin >= 0 else None
        exit = exit if group is None else live.plan.exit.item(group)
        if exit is not None and exit in self._open:
            if group is not None and (route := self._as_planned(start, group, conditions, now)):
                yield route, exit, group
            if route := self._best_to(asked, exit, now):
                yield route, exit, group
        for with_room in (True, False):
            if route := self._nearest(asked, with_room=with_room):
                yield route, live.exit_named[route.goal], None
        for index in self._open if self._shut_s[0] < math.inf else ():  # the nearest may shut first
            if route := self._best_to(asked, index, now):
                yield route, index, None
        if self._spreads and (route := self._open_longest(start, now)):
            yield route, live.exit_named[route.goal], None

    def _origin(self, start: Spot) -> int:
        network, origin_of = self.network, self.live.origin_of
        if start.edge < 0:
            return int(origin_of.item(start.node))
        ends = [network.head.item(start.edge)]
        if network.twin.item(start.edge) >= 0:
            ends.insert(start.fraction > 0.5, network.tail.item(start.edge))
        origins = [origin_of.item(end) for end in ends]
        own = [origin for origin, end in zip(origins, ends, strict=True) if origin == end]
        return int(own[0] if own else origins[0] if origins[0] >= 0 else origins[-1])

    def _as_planned(
        self, start: Spot, group: int, conditions: Conditions, now: float
    ) -> Route | None:
        """The group's route, joined near its beginning, if that is open."""
        network, plan = self.network, self.live.plan
        edges, starts = plan.route(group), stances(network, start)
        nodes = [plan.origin.item(group), *network.head.take(edges).tolist()]
        if conditions.covers(start.xy, start.level):
            return None
        if conditions.closures and conditions.cost.take(edges).sum() == math.inf:
            return None
        path = self._straight_onto(starts, nodes, edges, conditions)
        if path is None:
            along_m = np.append(0.0, network.span_m.take(edges).cumsum())
            to_go = np.append(conditions.cost.take(edges)[::-1].cumsum()[::-1], 0.0)
            joins = [
                Onward(Stance(state, state, -1, 0.0), to_go.item(at), (edges[at:],))
                for at in range(along_m.searchsorted(near_m(network), "right"))
                for state in [network.moves.first_state.item(nodes[at])]
            ]
            trip = legs.best_leg(self.router.learner, conditions, starts, joins)
            if trip.cost > to_go[0] + self._longest_join:
                return None
            path = trip.path
        return self._to_door(path, start, plan.exit.item(group), nodes[-1], now)

    def _straight_onto(
        self, starts: Sequence[Stance], nodes: list[int], edges: Indices, conditions: Conditions
    ) -> Path | None:
        """A route from the farthest of its nodes that the caller's own street leads to."""
        moves, path, joins = self.network.moves, None, -1
        for _, state, edge, fraction in starts:
            node = moves.node.item(state)
            if node not in nodes or (at := nodes.index(node)) <= joins:
                continue
            # Either no turn is forbidden after this street, or the route takes it too.
            may_turn = state == moves.first_state.item(node) or (at and edges[at - 1] == edge)
            if may_turn and conditions.piece_cost(edge, fraction, 1.0) < math.inf:
                rest = edges[at:]
                path, joins = (Piece(edge, fraction, 1.0), rest) if edge >= 0 else (rest,), at
        return path

    def _best_to(self, asked: Spot, exit: int, now: float) -> Route | None:
        try:
            return self.router.route_through(
                [[asked], [*self._doors[exit].values()]], now, lifts=False
            )
        except NoRouteError:
            return None

    def _nearest(self, asked: Spot, *, with_room: bool) -> Route | None:
        exits = [index for index in self._open if not with_room or self.live.has_room(index)]
        if not exits:
            return None
        if with_room not in self._policies or self._policies[with_room][0] != exits:
            doors = [door for index in exits for door in self._doors[index].values()]
            self._policies[with_room] = exits, self.router.policy(doors)
        try:
            return self._policies[with_room][1].route(asked)
        except NoRouteError:
            return None

    def _open_longest(self, start: Spot, now: float) -> Route | None:
        network, problem = self.network, self.problem
        conditions = self.router.conditions(now, lifts=False)
        if self._safest is None:
            unsafe_s = np.where(conditions.cost < np.inf, self._unsafe_s, 0.0)
            times = self.router.learner.times(now)
            is_open = np.isin(np.arange(len(problem.exits)), self._open)
            self._safest = safest(replace(problem, unsafe_s=unsafe_s, time_s=times), is_open)
        latest_s, choice = self._safest

        def leave_by_s(stance: Stance) -> float:
            piece_s = conditions.piece_cost(stance.edge, stance.fraction, 1.0)
            edge_s = self._unsafe_s[stance.edge] if stance.edge >= 0 else math.inf
            return (
                -math.inf if piece_s == math.inf else min(latest_s[stance.after], edge_s) - piece_s
            )

        def carry_on(starts: Sequence[Stance]) -> Onward:
            best = max(starts, key=leave_by_s)
            if leave_by_s(best) < self.live.clock_s(now):
                return Onward(best, math.inf)
            edges, goal = follow(network.moves, choice, best.after)
            return legs.joined(best, edges, Onward(Stance(0, 0, -1, 0.0), goal=goal), 0.0)

        if conditions.covers(start.xy, start.level):
            trip = lead_out(self.router.learner, inside_at(conditions, start), start, carry_on)
        else:
            trip = carry_on(stances(network, start))
        if trip.cost == math.inf:
            return None
        state, exit = (column.item(trip.goal) for column in problem.goals)
        return self._to_door(trip.path, start, exit, network.moves.node.item(state), now)

    def _to_door(self, path: Path, start: Spot, exit: int, node: int, now: float) -> Route | None:
        """A path to an exit's junction, ended where the exit is: before that, or after it."""
        network, door, times = self.network, self._doors[exit][node], self.router.learner.times(now)
        route = Route(network, path, [start, door], times, self._closures)
        if door.edge < 0:
            return route
        at = {stance.edge: stance.fraction for stance in stances(network, door)}
        if len(route.edges) and route.enter[-1] <= at.get(route.edges.item(-1), -1):
            ends = route.enter.item(0), at[route.edges.item(-1)]
            return route.part(slice(None), route.stops, ends)
        edge = next(edge for edge in at if network.tail[edge] == node)
        conditions = self.router.conditions(now, lifts=False)
        if start.edge in at or conditions.piece_cost(edge, 0.0, at[edge]) == math.inf:
            return None
        return Route(
            network, (*path, Piece(edge, 0.0, at[edge])), route.stops, times, self._closures
        )

    def _timed(self, route: Route, exit: int, led_out_s: float) -> tuple[float, float]:
        """How long a way takes, and the last time on the scenario's clock to set out on it.

        What the hazard has reached by `led_out_s` is what the caller is being led out of.
        """
        hazards = self.live.hazards
        first_s, last_s = (
            off_street_s(self.network, end) if hazards else 0.0 for end in route.stops
        )
        time_s = first_s + route.time_s + last_s
        latest_s = self.live.shut_s.item(exit) - time_s
        unsafe_s = self._unsafe_s.take(route.edges)
        if hazards and hazards.spreads:
            parts = np.flatnonzero(route.leave - route.enter < 1).tolist()
            pieces = [
                self.network.shape(route.edges[i], route.enter[i], route.leave[i]) for i in parts
            ]
            shapes = np.array([walk_of(route.stops[0]), *pieces])
            reached_s = hazards.arrival_s(shapes)
            reached_s[reached_s <= led_out_s] = np.inf
            unsafe_s[parts], latest_s = reached_s[1:], min(latest_s, reached_s[0] - first_s)
        if len(unsafe_s) and self._spreads:
            latest_s = min(latest_s, (unsafe_s - route.piece_times_s.cumsum()).min() - first_s)
        return time_s, float(latest_s)
