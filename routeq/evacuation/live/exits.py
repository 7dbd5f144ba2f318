"""The exits that people may still be sent to, and the last stretch to each."""

from bisect import bisect_right
from copy import copy
from functools import cached_property

import numpy as np
import shapely

from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.streets.onward import Outside
from routeq.kernels.arrays import Flags
from routeq.network.snapping import SnappedPoint
from routeq.routing.closures import Closure
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Path, Piece, directed_positions
from routeq.routing.route import Route
from routeq.routing.router import Router

AT_THE_DOOR_M = 20.0  # on streets


class OpenExits:
    """A plan's exits, kept up to date with a router's closures and the scenario's clock.

    Attributes:
        open: The indices of those that people may be sent to, as of the last `update`.
        doors: By exit and node, where a way ends. That may be some way along a street.
        some_will_shut: Whether the scenario shuts any of them at some time.
        has_roads_out: Whether getting out of the zone will do.
    """

    def __init__(self, router: Router, live: LivePlan) -> None:
        self._router = router
        self._live = live
        exits = live.problem.exits
        self.doors: list[dict[int, SnappedPoint]] = []
        for exit in exits:
            beyond = {node: s._replace(label=exit.name, snapped=False) for node, s in exit.spots}
            self.doors.append(
                {
                    node: beyond.get(node) or router.places.at_node(node, exit.name)
                    for node in exit.nodes.tolist()
                }
            )
        self.open: list[int] = []
        self.some_will_shut = bool((live.shut_s < np.inf).any()) or any(e.waits for e in exits)
        self.has_roads_out = any(exit.leaves_zone for exit in exits)
        # A copy, since each thread must prepare shapes of its own.
        self._zone = copy(live.problem.zone)
        self._shut_s: list[float] = sorted(live.shut_s.tolist())
        # `open` and `_onward` hold for these closures, while this many exits have shut.
        self._closures: list[Closure] = []
        self._shut_count = -1
        self._onward: Flags | None = None  # by node, once it is needed

    def update(self, conditions: Conditions, clock_s: float) -> bool:
        """Find which are open at a time on the scenario's clock. False if nothing has changed."""
        # The closure of lifts is a new object each time.
        closures = [closure for closure in conditions.closures if not closure.is_of_lifts]
        shut_count = bisect_right(self._shut_s, clock_s)
        if closures == self._closures and shut_count == self._shut_count:
            return False
        self._closures = closures
        self._shut_count = shut_count
        self._onward = None
        self.open = [i for i in range(len(self.doors)) if self._is_open(i, conditions, clock_s)]
        return True

    def is_beyond_zone(self, place: SnappedPoint) -> bool:
        """Whether the scenario has a zone, and a place is out of it."""
        return self._zone is not None and not shapely.intersects_xy(self._zone, *place.asked_xy)

    def is_in_danger(self, index: int) -> bool:
        """Whether an exit lies in the zone or in the hazard's path, as a way through may."""
        problem = self._live.problem
        exit = problem.exits[index]
        is_in_zone = self._zone and exit.xy and shapely.intersects_xy(self._zone, *exit.xy)
        return bool(is_in_zone or (problem.node_unsafe_s[exit.nodes] < np.inf).all())

    def only_skirts_zone(self, route: Route, exit: int) -> bool:
        """Whether a route ends at a road out of the zone, without ever being in it."""
        is_road = self._live.problem.exits[exit].leaves_zone
        return is_road and not shapely.intersects(self._zone, route.geometry)

    def leads_onward(self, node: int, conditions: Conditions) -> bool:
        """Whether open roads lead away from a node outside the zone, and not only back into it."""
        if self._onward is None:
            self._onward = self.outside.leads_onward(conditions.cost < np.inf)
        return bool(self._onward[node])

    def back_at_door(self, start: SnappedPoint, exit: int, conditions: Conditions) -> SnappedPoint:
        """Move somebody who is just past an exit on its one-way street back to its door."""
        network = self._router.network
        edge = start.edge
        if edge < 0 or network.twin[edge] >= 0 or self._live.problem.exits[exit].leaves_zone:
            return start
        for door in self.doors[exit].values():
            if door.edge != edge and door.node != network.tail[edge]:
                continue
            at = door.fraction if door.edge == edge else 0.0
            is_close = 0 < (start.fraction - at) * network.span_m[edge] <= AT_THE_DOOR_M
            if is_close and conditions.piece_cost(edge, at, start.fraction) < np.inf:
                return start._replace(node=door.node, edge=door.edge, fraction=at, xy=door.xy)
        return start

    def route_to_door(
        self, path: Path, start: SnappedPoint, exit: int, node: int, now: float
    ) -> Route | None:
        """End a path to an exit's junction where the exit is: before the junction, or after it.

        Args:
            path: From `start` to `node`.
            start: Where the caller gets onto the network.
            exit: Its index.
            node: One of its nodes.
            now: The Unix time.

        Returns:
            The route, or None if its last stretch is closed.
        """
        router = self._router
        network = router.network
        door = self.doors[exit][node]
        times = router.learner.times(now)
        route = Route(network, path, [start, door], times, self._closures)
        if door.threshold and router.conditions(now, lifts=False).bars(door):
            return None
        if door.edge < 0:
            return route
        at = {position.edge: position.fraction for position in directed_positions(network, door)}
        if len(route.edges) and route.enter[-1] <= at.get(route.edges.item(-1), -1):
            ends = route.enter.item(0), at[route.edges.item(-1)]
            return route.part(slice(None), route.stops, ends)
        edge = next(edge for edge in at if network.tail[edge] == node)
        conditions = router.conditions(now, lifts=False)
        is_turning_back = start.edge in at and len(route.edges) <= 1
        if is_turning_back or conditions.piece_cost(edge, 0.0, at[edge]) == np.inf:
            return None
        longer = (*path, Piece(edge, 0.0, at[edge]))
        return Route(network, longer, route.stops, times, self._closures)

    def _is_open(self, index: int, conditions: Conditions, clock_s: float) -> bool:
        problem = self._live.problem
        exit = problem.exits[index]
        doors = list(self.doors[index].values())
        if not (problem.room[index] and doors and clock_s < self._live.shut_s[index]):
            return False
        if self._closures and exit.leaves_zone and not self.leads_onward(exit.nodes[0], conditions):
            return False
        if any(conditions.cuts_off(door) for door in doors):
            return False
        if all(door.threshold and conditions.bars(door) for door in doors):
            return False
        return len(doors) > 1 or not (exit.xy and conditions.covers(exit.xy, doors[0].level))

    @cached_property
    def outside(self) -> Outside:
        """The roads outside the zone, if getting out of it will do."""
        return Outside(self._router.network, self._zone)
