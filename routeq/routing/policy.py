"""Everyone's best way to the nearest goal, kept current as the router changes."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from routeq.errors import NoRouteError
from routeq.kernels.arrays import Floats, Links
from routeq.learning.values import Ends, Values
from routeq.network.places import Place
from routeq.network.snapping import SnappedPoint
from routeq.routing import legs
from routeq.routing.closures import LIFTS_ARE_OFF, Closure
from routeq.routing.conditions import Conditions
from routeq.routing.departure import Departure
from routeq.routing.legs import DirectedPosition, Onward, directed_positions
from routeq.routing.route import Route, as_route
from routeq.routing.stops import plan_trip
from routeq.routing.stubs import Options, Stubs
from routeq.routing.way_out import inside_at, lead_out

if TYPE_CHECKING:
    import folium

    from routeq.routing.router import Router


class Policy:
    """Everyone's best way to the nearest goal. `Router.policy` makes it.

    It follows its router: each question first repairs the values that changes have reached.

    Args:
        router: Whose closures and learned times it follows.
        goals: Where a way may end.
        avoided: Closures that hold for this policy alone.
        pessimism: How far to keep from closures: 0 for not at all.
        depart: The time of departure in Unix seconds, or None for the moment of each question.
        last_resort: It gives the cost and the route from places that are cut off from the goals.

    Examples:
        >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
        >>> policy = router.policy(["G"])
        >>> policy.cost("A")
        3900.0
        >>> _ = router.close(road=("D", "G"))
        >>> policy.route("A").nodes
        ['A', 'B', 'F', 'G']
    """

    def __init__(
        self,
        router: "Router",
        goals: Sequence[SnappedPoint],
        avoided: tuple[Closure, ...],
        pessimism: float,
        depart: float | None,
        last_resort: "Policy | None" = None,
    ) -> None:
        self._last_resort = last_resort
        self.router = router
        self.network = router.network
        self.goals = goals
        self._avoided = avoided
        self._depart = depart
        self._conditions = Conditions(self.network, router.learner.costs(self._when()), pessimism)
        self._conditions.update(*self._costs_and_closures())
        self.pessimism = pessimism
        self._stubs = Stubs(router.places, self._conditions)
        self._place_goals()
        self._values = Values(self.network.moves, self._conditions.cost, self._ends)

    def __repr__(self) -> str:
        return f"Policy({self.router}, goals: {len({goal.label for goal in self.goals}):,})"

    def cost(self, place: Place) -> float:
        """Find the cost from a place to the nearest goal.

        Args:
            place: A node id, a name or coordinates.

        Returns:
            Seconds or metres, plus what pessimism adds. It is infinite if the place is cut off.

        Raises:
            PlaceError: The place is unknown, ambiguous or off the map.
        """
        with self.router.lock:
            return self._best(place, with_path=False)[0].cost

    def route(self, place: Place) -> Route:
        """Find the way from a place to the nearest goal.

        Args:
            place: A node id, a name or coordinates. From inside a closure, the route first takes
                the quickest way out.

        Returns:
            The route, whose `goal` says which goal it leads to.

        Raises:
            NoRouteError: The place is cut off from every goal.
            PlaceError: The place is unknown, ambiguous or off the map.
        """
        with self.router.lock:
            trip, stops = self._best(place, with_path=True)
            if trip.cost == math.inf:
                lifts_are_off = any(closure.is_of_lifts for closure in self._avoided)
                hint = f" {LIFTS_ARE_OFF}." if lifts_are_off else ""
                raise NoRouteError(
                    f"No route from {stops[0].label}: it is cut off from every goal.{hint}"
                )
            return as_route(self.router.learner, self._conditions, self._when(), trip, stops)

    @property
    def closures(self) -> tuple[Closure, ...]:
        """The closures and avoided areas that this policy obeys."""
        return self._costs_and_closures()[1]

    def by_node(self) -> tuple[Floats, Links]:
        """Each node's cost, and the edge to take or -1. In a closed area the cost is infinite."""
        with self.router.lock:
            self._refresh()
            moves = self.network.moves
            free = moves.first_state[:-1]
            choice = self._values.choice[free]
            edges = np.where(choice >= 0, moves.edge[np.maximum(choice, 0)].astype(np.int32), -1)
            return self._values.value[free], edges

    def to_map(self, **options: Any) -> "folium.Map":
        """Draw the cost to go and the direction to take, everywhere.

        Args:
            **options: As in docs/maps.md: `title`, `subtitle`, `tiles`, `names`, `starts`, `heat`
                and `arrows`.

        Returns:
            A map that opens offline.

        Raises:
            InputError: The network has no coordinates, or a start or the tiles cannot be used.
        """
        from routeq.render.policies import policy_map

        return policy_map(self, **options)

    def _when(self) -> float:
        return time.time() if self._depart is None else self._depart

    def _costs_and_closures(self) -> tuple[Floats, tuple[Closure, ...]]:
        when = self._when()
        closures = self.router.closures(when)  # first, since it takes in other processes' trips too
        return self.router.learner.costs(when), closures + self._avoided

    def _refresh(self) -> None:
        changed = self._conditions.update(*self._costs_and_closures())
        if changed is None:
            return
        states = self._ends.states
        self._place_goals()
        if np.array_equal(states, self._ends.states):
            self._values.repair(self._conditions.cost, changed, self._ends)
        else:  # a closure moved a goal to another street
            self._values = Values(self.network.moves, self._conditions.cost, self._ends)

    def _place_goals(self) -> None:
        """Find how each goal is reached. One that a closure covers stays, at an infinite cost."""
        self._spots: list[SnappedPoint] = []
        self._arrivals: list[Onward] = []
        self._options: list[Options] = []  # of each goal that is open
        for goal in self.goals:
            if options := self._stubs.options(goal, arriving=True):
                self._options.append(options)
            cost = 0.0 if options else math.inf
            for spot in options or [goal]:
                index = len(self._spots)
                self._arrivals += [
                    Onward(s, cost, (), index) for s in directed_positions(self.network, spot)
                ]
                self._spots.append(spot)
        self._ends: Ends = legs.arrivals(self._conditions, self._arrivals)
        self._mid_street = [goal for goal in self._arrivals if goal.position.edge >= 0]
        self._on_stubs = [options for options in self._options if len(options) > 1]
        self._before_stubs: set[int] = set()  # the states that lead to those goals' own spots
        for own, _ in self._on_stubs:
            self._before_stubs |= self._stubs.reach(own, leaving=False)

    @cached_property
    def _departure(self) -> Departure:
        return Departure(self.router.learner, self.pessimism)

    def _best(self, place: Place, *, with_path: bool) -> tuple[Onward, list[SnappedPoint]]:
        """The trip, and its start and goal. With a stated departure, it is a route's."""
        self._refresh()
        learner = self.router.learner
        asked = self.router.places.find_one(place)
        trip, start = self._at_present(asked, with_path=with_path)
        is_stated = self._depart is not None and Departure.is_needed(learner)
        # A part-time road or turn, which the values leave out, may be the only way.
        if is_stated or (trip.cost == math.inf and self.network.has_timed_rules):
            departure = self._departure.set_out(self._when(), self._conditions.closures)
            with suppress(NoRouteError):
                return plan_trip(learner, self.router.places, departure, [[asked], self.goals])
        if trip.cost == math.inf and self._last_resort:
            return self._last_resort._best(asked, with_path=with_path)
        return trip, [start, self._spots[trip.goal]]

    def _at_present(self, asked: SnappedPoint, *, with_path: bool) -> tuple[Onward, SnappedPoint]:
        conditions = self._conditions
        trips = []
        for start, goals in self._pairings(self._stubs.options(asked, leaving=True)).items():
            carry_on: Callable[[Sequence[DirectedPosition]], Onward]
            if goals is None:
                carry_on = partial(self._by_values, with_path=with_path)
            else:
                arrivals = [end for end in self._arrivals if self._spots[end.goal] in goals]
                carry_on = partial(legs.best_leg, self.router.learner, conditions, goals=arrivals)
            if conditions.covers(start.xy, start.level):
                trip = lead_out(self.router.learner, inside_at(conditions, start), start, carry_on)
            else:
                trip = carry_on(directed_positions(self.network, start))
            if trip.cost < math.inf:
                trips.append((trip, start))
        if not trips:
            return Onward(directed_positions(self.network, asked)[0], math.inf), asked
        return min(trips, key=lambda each: each[0].cost)

    def _pairings(self, start: Options) -> dict[SnappedPoint, set[SnappedPoint] | None]:
        """The goals' spots that go with each of a start's, or None where the values hold."""
        if not start:
            return {}
        choose = self._stubs.choose
        if all(
            choose([start, goal]) == [start[-1], goal[-1]] for goal in self._goals_with_stubs(start)
        ):
            return {start[-1]: None}
        pairings: dict[SnappedPoint, set[SnappedPoint]] = {}
        for goal in self._options:
            first, last = choose([start, goal])
            pairings.setdefault(first, set()).add(last)
        return dict(pairings)

    def _goals_with_stubs(self, start: Options) -> list[Options]:
        """The goals for which the start's stub, or their own, may be kept."""
        if len(start) > 1:
            return self._options
        facing = directed_positions(self.network, start[0]) if self._on_stubs else []
        is_near = any({at.before, at.after} & self._before_stubs for at in facing)
        return self._on_stubs if is_near else []

    def _by_values(self, starts: Sequence[DirectedPosition], *, with_path: bool) -> Onward:
        direct = legs.along_one_edge(self._conditions, starts, self._mid_street)
        ends = legs.departures(self._conditions, starts)
        totals = ends.costs + self._values.value.take(ends.states)
        best = int(totals.argmin())
        if direct.cost <= totals[best]:
            return direct
        if not with_path:
            return Onward(starts[best], totals.item(best))
        edges, goal = self._values.way(starts[best].after)
        return legs.joined(starts[best], edges, self._arrivals[goal], totals.item(best))
