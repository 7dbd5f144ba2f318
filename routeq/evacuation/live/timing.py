"""How far a route keeps ahead of the hazard. Times are on the scenario's clock."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from routeq.evacuation.inputs.hazards import Shapes
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.live.way_out import Urgency
from routeq.evacuation.problem import Barrier
from routeq.evacuation.streets.approaches import Approach, off_street_s
from routeq.evacuation.streets.closures import LAST_THROUGH_S, share_before
from routeq.geo import Shape
from routeq.kernels.arrays import Floats, Indices
from routeq.network.snapping import SnappedPoint
from routeq.routing.legs import DirectedPosition
from routeq.routing.route import Route
from routeq.routing.router import Router


class Caller(NamedTuple):
    """Who asks, and when."""

    asked: SnappedPoint  # on the street that the approach leads to
    approach: Approach
    now: float  # in Unix time, for the router's closures and learned times
    clock_s: float
    is_covered: bool  # by a closed area
    earlier_way: str = ""  # its token


class TimedWay(NamedTuple):
    """A route that a caller could take, and how it stands against the hazard."""

    route: Route
    approach: Approach  # to the start of the route
    exit: int
    group: int | None  # the caller's group, if this leads to that group's exit
    time_s: float  # with the walks to the street and from it
    spare_s: float  # how much later the caller could leave, and still stay ahead of the hazard
    urgency: Urgency
    is_kept: bool = False  # whether it is the caller's earlier way


class HazardTiming:
    """When a plan's hazards reach places and routes.

    Attributes:
        spreads: Whether they will reach any edge that is open at the start, or roads change.
        unsafe_s: By edge, when they reach it, as of the last `update`.
    """

    def __init__(self, router: Router, live: LivePlan) -> None:
        self._router = router
        self._network = router.network
        self._live = live
        problem = live.problem
        self.spreads = bool(((problem.unsafe_s > 0) & (problem.unsafe_s < np.inf)).any())
        self.spreads |= problem.road_changes is not None
        self.spreads |= any(barrier.from_s for barrier in problem.barriers)
        self.unsafe_s = self._reached_s = problem.unsafe_s  # The second leaves out what shuts.
        self._coming: list[Barrier] = []
        self._cuts_s = np.unique(np.concatenate([[0], problem.unsafe_s, problem.node_unsafe_s]))

    def update(self, clock_s: float) -> None:
        """Leave out what is closed already: routes keep out of its shape, which is finer.

        A road that is going to shut counts as cut from then on, so that nobody is led up to it.
        """
        problem = self._live.problem
        self.unsafe_s = problem.unsafe_s.copy()
        self._coming = [one for one in problem.barriers if one.from_s > clock_s]
        if changes := problem.road_changes:
            is_coming = (changes.opens_s > 0) & (changes.from_s > clock_s)[:, None]
            shuts_s = np.where(is_coming, changes.from_s[:, None], np.inf).min(axis=0)
            through_s = shuts_s + problem.time_s[changes.edges] - 1e-3
            self.unsafe_s[changes.edges] = np.minimum(self.unsafe_s[changes.edges], through_s)
            # A long road shuts ahead of its area, and no closure says so yet.
            self.unsafe_s[changes.edges[changes.opens_s[changes.stage_at(clock_s)] > 0]] = 0.0
        self._reached_s = np.where(problem.unsafe_s > 0, problem.unsafe_s, np.inf)
        for hazard in self._router.hazards:
            self.unsafe_s[hazard.edges] = self._reached_s[hazard.edges] = np.inf

    def last_cut_s(self, clock_s: float) -> float:
        """The last time, up to this one, at which the hazard reached an edge or a node; or 0."""
        return float(self._cuts_s.item(self._cuts_s.searchsorted(clock_s, "right") - 1))

    def reaches_s(self, place: SnappedPoint) -> float:
        """When the hazard reaches a place. On a floor, that is its nearest cell."""
        if hazards := self._live.hazards:
            if hazards.is_behind_a_front(place.asked_xy):
                return 0.0
            return float(hazards.arrival_s(shapely.points([place.asked_xy])).item())
        node = place.node
        if place.edge >= 0:
            nearer_end = self._network.head if place.fraction > 0.5 else self._network.tail
            node = nearer_end.item(place.edge)
        return float(self._live.problem.node_unsafe_s[node])

    def rest_unsafe_s(self, starts: Sequence[DirectedPosition]) -> Floats:
        """When the hazard reaches the part of an edge that lies ahead of each start."""
        edges = np.array([start.edge for start in starts])
        enter = np.array([start.fraction for start in starts])
        unsafe_s = self._pieces_unsafe_s(edges, enter, np.ones(len(edges)))
        return np.where(edges < 0, np.inf, unsafe_s)

    def tenable_until_s(self, route: Route | None = None) -> Floats:
        """By edge, or by piece of a route: when the hazard cuts it, or smoke makes it untenable."""
        network = self._network
        edges: Indices | slice = slice(None) if route is None else route.edges
        until_s = self.unsafe_s
        if route is not None:
            until_s = self._pieces_unsafe_s(route.edges, route.enter, route.leave)
        if (untenable_s := self._live.untenable_s) is None:
            return until_s
        at_ends_s = np.minimum(untenable_s[network.tail[edges]], untenable_s[network.head[edges]])
        return np.asarray(np.minimum(until_s, at_ends_s))

    def timed(
        self,
        caller: Caller,
        route: Route,
        exit: int,
        group: int | None,
        *,
        leaves_hazard: bool = False,
    ) -> TimedWay | None:
        """Time a route against the hazard.

        Args:
            caller: Who would take it.
            route: From the end of their approach.
            exit: The index of the exit at its end.
            group: The caller's group, if that is its exit.
            leaves_hazard: Whether it was made to lead out of all that the hazard has reached.

        Returns:
            The route with its times, or None if the hazard has cut it.
        """
        live = self._live
        network = self._network
        first_s = caller.approach.time_s(network) if live.hazards else 0.0
        last_s = off_street_s(network, route.stops[-1]) if live.hazards else 0.0
        pieces_s = route.piece_times_s
        time_s = first_s + route.time_s + last_s
        if (slowed := live.problem.slowed) is not None:
            time_s += float(pieces_s @ (slowed[route.edges] - 1))
            pieces_s = pieces_s * slowed[route.edges]
        latest_s = live.shut_s.item(exit) - time_s
        for from_s, _ in live.problem.exits[exit].waits:
            if caller.clock_s < from_s:
                latest_s = min(latest_s, from_s - time_s)
        is_in_hazard = caller.is_covered or leaves_hazard
        if self.spreads or (live.hazards and live.hazards.spreads):
            walk = [caller.approach.shape]
            unsafe_s = self._pieces_unsafe_s(route.edges, route.enter, route.leave, walk)
            if leaves_hazard:
                unsafe_s[unsafe_s <= caller.clock_s] = np.inf
            elif caller.is_covered:
                is_left = np.append(True, route.leave - route.enter < 1)
                unsafe_s[is_left & (unsafe_s <= live.closed_since_s(caller.clock_s))] = np.inf
            if unsafe_s.min() <= caller.clock_s:
                return None
            through_s = np.append(first_s, pieces_s).cumsum()
            latest_s = min(latest_s, float((unsafe_s - through_s).min()))
            if not live.hazards:  # On a floor, no walk to a street shows that the caller is in it.
                is_in_hazard |= self.reaches_s(caller.asked) <= caller.clock_s
        if live.untenable_s is not None:  # Smoke cuts no way, but nobody is to wait for it.
            ends = network.tail.take(route.edges), network.head.take(route.edges)
            in_time_s = live.untenable_s.take(ends) - route.piece_times_s.cumsum()
            here_s = np.inf if len(route.edges) else live.untenable_s[route.stops[-1].node]
            latest_s = min(latest_s, max(in_time_s.min(initial=here_s).item(), caller.clock_s))
        spare_s = latest_s - caller.clock_s
        urgency: Urgency = "ample"
        if is_in_hazard:
            urgency = "in_hazard"
        elif spare_s <= live.problem.margin_s:  # Smoke leaves 0 to spare, and the margin may be 0.
            urgency = "late" if spare_s < 0 else "tight"
        return TimedWay(route, caller.approach, exit, group, time_s, spare_s, urgency)

    def _pieces_unsafe_s(
        self, edges: Indices, enter: Floats, leave: Floats, walks: Sequence[Shape] = ()
    ) -> Floats:
        """When the hazard reaches each of some walks, and then each of some pieces of edges."""
        hazards = self._live.hazards
        unsafe_s = np.append(np.full(len(walks), np.inf), self.unsafe_s.take(edges))
        spreads = hazards is not None and hazards.spreads
        if not spreads and not self._coming:
            return unsafe_s
        parts = np.flatnonzero(leave - enter < 1)
        pieces = [self._network.shape(edges[i], enter[i], leave[i]) for i in parts.tolist()]
        shapes = np.array([*walks, *pieces], object)
        timed = np.append(np.arange(len(walks)), len(walks) + parts)
        if hazards and spreads:
            unsafe_s[timed] = hazards.arrival_s(shapes)
        else:
            unsafe_s[len(walks) + parts] = self._reached_s.take(edges[parts])
        along_s = self._live.problem.time_s.take(edges[parts]) * (leave - enter)[parts]
        time_s = np.append(np.zeros(len(walks)), along_s)  # A walk must be over in time.
        for barrier in self._coming:
            if barrier.area.is_empty:  # Whoever is on a road that shuts may leave it.
                is_entered = barrier.edges[edges[parts]] & (enter[parts] == 0)
                by_s = np.append(np.full(len(walks), np.inf), np.where(is_entered, 0.0, np.inf))
            else:
                by_s = _after_shutting_s(barrier.area, shapes, time_s)
            unsafe_s[timed] = np.minimum(unsafe_s[timed], barrier.from_s + by_s)
        return unsafe_s


def _after_shutting_s(area: Shape, ways: Shapes, time_s: Floats) -> Floats:
    """How long after an area shuts each way may end. Infinite if it need not enter the area."""
    share = share_before(area, ways)
    to_go_s = share * time_s
    return np.where(share > 0, time_s - to_go_s * (to_go_s > LAST_THROUGH_S), np.inf)
