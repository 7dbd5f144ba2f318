"""Choosing a caller's way: the plan's while that is safe, and otherwise the best that is left."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from routeq.errors import NoRouteError, TooSlowError
from routeq.evacuation.live.earlier_way import rest_of
from routeq.evacuation.live.exits import OpenExits
from routeq.evacuation.live.joining import PlannedRoutes
from routeq.evacuation.live.longest_open import LongestOpen
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.live.timing import Caller, HazardTiming, TimedWay
from routeq.kernels.arrays import Indices
from routeq.network.snapping import SnappedPoint
from routeq.routing.conditions import Conditions
from routeq.routing.legs import directed_positions
from routeq.routing.policy import Policy
from routeq.routing.route import Route
from routeq.routing.router import Router
from routeq.routing.stubs import usable
from routeq.routing.way_out import inside_at, lead_out

_CLEARLY_MORE_S = 1.0


class WayChooser:
    """Tries routes in order of preference, and keeps what it can for the next caller.

    Args:
        router: Gives the routes. Its `hazards` must be those of the time that is asked about.
        live: The plan.
        is_quick: Whether to raise `TooSlowError` rather than start a long search.
    """

    def __init__(self, router: Router, live: LivePlan, *, is_quick: bool) -> None:
        self._router = router
        self._live = live
        self._is_quick = is_quick
        self.exits = OpenExits(router, live)
        self.timing = HazardTiming(router, live)
        self._planned = PlannedRoutes(router, live)
        self._policies: dict[bool, tuple[list[int], Policy]] = {}  # by whether room is needed
        self._longest_open: dict[float, LongestOpen] = {}  # by the time up to which all is cut

    def update(self, conditions: Conditions, clock_s: float) -> None:
        """Catch up with what is closed, before a question."""
        if self.exits.update(conditions, clock_s):
            self.timing.update(clock_s)
            self._longest_open = {}

    def best(self, caller: Caller, conditions: Conditions, exit: int | None) -> TimedWay | None:
        """The first way that has the scenario's margin, or else the open one that comes closest.

        Args:
            caller: Who asks.
            conditions: What is closed, as given to `update`.
            exit: The index of an exit to try first.

        Returns:
            None if every way is cut.
        """
        start = self._with_the_flow(caller.asked)
        if exit is not None:
            start = self.exits.back_at_door(start, exit, conditions)
        caller = caller._replace(asked=start)
        best = self._kept(caller, conditions, exit)
        if best and best.spare_s >= self._live.problem.margin_s:
            return best
        for route, to, group in self._candidates(caller, conditions, exit):
            way = self.timing.timed(caller, route, to, group)
            if way and way.spare_s >= self._live.problem.margin_s:
                return way
            best = better(best, way)
        if self.timing.spreads and self.exits.open and (best is None or best.spare_s < 0):
            if self._is_quick:  # It may take a sweep of the network for each street that is cut.
                raise TooSlowError
            best = better(best, self._last_resort(caller, conditions))
        return best

    def _with_the_flow(self, start: SnappedPoint) -> SnappedPoint:
        """Whoever is on a reversed carriageway goes the way of the one beside it."""
        network = self._router.network
        ahead, turned = self._live.problem.taken_over.T
        if not len(ahead):
            return start
        own = np.flatnonzero(network.tail == start.node) if start.edge < 0 else [start.edge]
        if not len(own) or not np.isin(own, turned).all() or (network.twin[own] >= 0).any():
            return start
        beside = ahead[np.isin(turned, own)].tolist()
        spots = (self._router.places.on_edge(edge, *start.xy, start.label) for edge in beside)
        spot = min(spots, key=lambda spot: spot.snap_m)
        return spot._replace(asked_xy=start.asked_xy, snap_m=start.snap_m, snapped=False)

    def _kept(self, caller: Caller, conditions: Conditions, exit: int | None) -> TimedWay | None:
        """The caller's earlier way, if they are still on it and it is still open."""
        if not caller.earlier_way or exit is None or exit not in self.exits.open:
            return None
        network = self._router.network
        start = usable(self._router.places, conditions, caller.asked, leaving=True)
        if start is None or (edges := rest_of(caller.earlier_way, network, start.xy)) is None:
            return None
        if network.span_m.take(edges[:-1]).sum() > self._live.near_m:
            route = self._along(edges, start, exit, conditions, caller.now)
        else:  # So close to the end, joining it is taking the shortest way.
            is_open = conditions.cost.take(edges).sum() < math.inf
            route = self._best_to(caller, exit) if is_open else None
        way = route and self.timing.timed(caller, route, exit, self._planned.group_for(start, exit))
        return way._replace(is_kept=True) if way else None

    def _along(
        self, edges: Indices, start: SnappedPoint, exit: int, conditions: Conditions, now: float
    ) -> Route | None:
        """The route that joins an earlier way's edges, if they are open and lead to the exit."""
        network = self._router.network
        doors = self.exits.doors[exit]
        if network.head.item(edges[-1]) not in doors:
            edges = edges[:-1]  # It ends some way along a street, past the exit's junction.
        joined = self._planned.onto(start, network.tail.item(edges[0]), edges, conditions)
        if joined is None or joined[1] not in doors:
            return None
        return self.exits.route_to_door(joined[0], start, exit, joined[1], now)

    def _candidates(
        self, caller: Caller, conditions: Conditions, exit: int | None
    ) -> Iterator[tuple[Route, int, int | None]]:
        """Routes in order of preference, each with its exit and any group that goes there."""
        live = self._live
        start = usable(self._router.places, conditions, caller.asked, leaving=True)
        if start is None or not self.exits.open:
            return
        group = self._planned.group_for(start, exit)
        # Whoever is under way passes other groups, whose routes could lead them in circles.
        is_under_way = exit is not None and not self._router.network.is_floor
        if group is not None:
            exit = live.plan.exit.item(group)
        if exit is not None and exit in self.exits.open:
            finders = [
                partial(self._of_group, start, group, conditions, caller.now),
                partial(self._best_to, caller, exit),
            ]
            for find in reversed(finders) if is_under_way else finders:
                if route := find():
                    yield route, exit, group
        for with_room in (True, False):
            if route := self._nearest(caller.asked, with_room=with_room):
                yield route, live.exit_named[route.goal], None
        if self.exits.some_will_shut:  # The nearest may shut first.
            for index in self.exits.open:
                if route := self._best_to(caller, index):
                    yield route, index, None
        if self.timing.spreads and (route := self._open_longest(caller, start, 0, caller.clock_s)):
            yield route, live.exit_named[route.goal], None

    def _of_group(
        self, start: SnappedPoint, group: int | None, conditions: Conditions, now: float
    ) -> Route | None:
        if group is None or not (joined := self._planned.path(start, group, conditions)):
            return None
        exit = self._live.plan.exit.item(group)
        return self.exits.route_to_door(joined[0], start, exit, joined[1], now)

    def _last_resort(self, caller: Caller, conditions: Conditions) -> TimedWay | None:
        """The open way that misses by least, or the quickest out of a hazard that has come."""
        start = usable(self._router.places, conditions, caller.asked, leaving=True)
        if start is None:
            return None
        is_reached = self.timing.reaches_s(caller.asked) <= caller.clock_s
        cut_by_s = self.timing.last_cut_s(caller.clock_s)
        route = self._open_longest(caller, start, cut_by_s, -math.inf, is_reached=is_reached)
        if route is None:
            return None
        exit = self._live.exit_named[route.goal]
        return self.timing.timed(caller, route, exit, None, leaves_hazard=is_reached)

    def _best_to(self, caller: Caller, exit: int) -> Route | None:
        stops = [[caller.asked], list(self.exits.doors[exit].values())]
        try:
            return self._router.route_through(stops, caller.now, lifts=False, roads_only=True)
        except NoRouteError:
            return None

    def _nearest(self, asked: SnappedPoint, *, with_room: bool) -> Route | None:
        exits = [index for index in self.exits.open if not with_room or self._live.has_room(index)]
        if not exits:
            return None
        if with_room not in self._policies or self._policies[with_room][0] != exits:
            doors = [door for index in exits for door in self.exits.doors[index].values()]
            self._policies[with_room] = exits, self._router.policy(doors)
        try:
            return self._policies[with_room][1].route(asked)
        except NoRouteError:
            return None

    def _open_longest(
        self,
        caller: Caller,
        start: SnappedPoint,
        cut_by_s: float,
        leaving_s: float,
        *,
        is_reached: bool = False,
    ) -> Route | None:
        """The route that stays open longest. `LongestOpen` explains the last three arguments."""
        router = self._router
        conditions = router.conditions(caller.now, lifts=False)
        carry_on = partial(
            self._ways_open_longest(conditions, caller.now, cut_by_s).trip,
            conditions=conditions,
            unsafe_s_of=self.timing.rest_unsafe_s,
            clock_s=caller.clock_s,
            leaving_s=leaving_s,
            is_reached=is_reached,
        )
        if conditions.covers(start.xy, start.level):
            trip = lead_out(router.learner, inside_at(conditions, start), start, carry_on)
        else:
            trip = carry_on(directed_positions(router.network, start))
        if trip.cost == math.inf:
            return None
        states, exits = self._live.problem.goals
        node = router.network.moves.node.item(states.item(trip.goal))
        return self.exits.route_to_door(trip.path, start, exits.item(trip.goal), node, caller.now)

    def _ways_open_longest(
        self, conditions: Conditions, now: float, cut_by_s: float
    ) -> LongestOpen:
        """Only two are kept: the one with nothing cut, and the one that was last asked for."""
        if cut_by_s not in self._longest_open:
            problem = self._live.problem
            shut = zip(problem.exits, self._live.shut_s.tolist(), strict=True)
            as_it_is = replace(
                problem,
                unsafe_s=np.where(conditions.cost < np.inf, self.timing.unsafe_s, 0.0),
                time_s=self._router.learner.times(now),
                exits=tuple(exit._replace(cut_off_s=shut_s) for exit, shut_s in shut),
                pace=np.ones(1),
            )
            is_open = np.isin(np.arange(len(problem.exits)), self.exits.open)
            self._longest_open = {s: ways for s, ways in self._longest_open.items() if s == 0}
            self._longest_open[cut_by_s] = LongestOpen(as_it_is, is_open, cut_by_s)
        return self._longest_open[cut_by_s]


def better(best: TimedWay | None, other: TimedWay | None) -> TimedWay | None:
    """The earlier choice of two, unless the other has clearly more time in hand."""
    if best is None or other is None:
        return best or other
    is_only_one_in_time = best.spare_s < 0 <= other.spare_s
    return other if is_only_one_in_time or other.spare_s > best.spare_s + _CLEARLY_MORE_S else best
