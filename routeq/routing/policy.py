"""Everyone's best way to the nearest goal, kept current as the router changes."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from routeq.errors import NoRouteError
from routeq.kernels.arrays import Floats, Links
from routeq.learning.values import Ends, Values
from routeq.network.places import Place
from routeq.network.snapping import Spot
from routeq.routing import legs
from routeq.routing.closures import LIFTS_ARE_OFF, Closure
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Onward, Stance, stances
from routeq.routing.route import Route, as_route
from routeq.routing.stops import joined_on_stub, usable
from routeq.routing.way_out import inside_at, lead_out

if TYPE_CHECKING:
    from routeq.render.map import Map
    from routeq.routing.router import Router


class Policy:
    """Made by `Router.policy`. Each question first repairs what has changed since the last."""

    def __init__(
        self,
        router: "Router",
        goals: Sequence[Spot],
        avoided: tuple[Closure, ...],
        pessimism: float,
        depart: float | None,
    ) -> None:
        self.router, self.network, self.goals = router, router.network, goals
        self._avoided, self._depart = avoided, depart
        self._conditions = Conditions(self.network, router.learner.costs(self._when()), pessimism)
        self._conditions.update(*self._present())
        self.pessimism = pessimism
        self._place_goals()
        self._values = Values(self.network, self._conditions.cost, self._ends)

    def __repr__(self) -> str:
        return f"Policy({self.router}, goals: {len({goal.label for goal in self.goals}):,})"

    def cost(self, place: Place) -> float:
        """Seconds or metres to the nearest goal, plus what pessimism adds; infinite if cut off."""
        with self.router.lock:
            return self._best(place, with_path=False)[0].cost

    def route(self, place: Place) -> Route:
        with self.router.lock:
            trip, start = self._best(place, with_path=True)
            if trip.cost == math.inf:
                hint = f" {LIFTS_ARE_OFF}." * any(off.is_of_lifts for off in self._avoided)
                raise NoRouteError(
                    f"No route from {start.label}: it is cut off from every goal.{hint}"
                )
            stops = [start, self._spots[trip.goal]]
            return as_route(self.router.learner, self._conditions, self._when(), trip, stops)

    @property
    def closures(self) -> tuple[Closure, ...]:
        """The closures and avoided areas that this policy obeys."""
        return self._present()[1]

    def by_node(self) -> tuple[Floats, Links]:
        """Each node's cost, and the edge to take or -1. In a closed area the cost is infinite."""
        with self.router.lock:
            self._refresh()
            moves = self.network.moves
            free = moves.first_state[:-1]
            choice = self._values.choice[free]
            edges = np.where(choice >= 0, moves.edge[np.maximum(choice, 0)].astype(np.int32), -1)
            return self._values.value[free], edges

    def to_map(self, **options: Any) -> "Map":
        """A folium map of the costs and directions, offline. docs/maps.md lists the options."""
        from routeq.render.policies import policy_map

        return policy_map(self, **options)

    def _when(self) -> float:
        return time.time() if self._depart is None else self._depart

    def _present(self) -> tuple[Floats, tuple[Closure, ...]]:
        when = self._when()
        closures = self.router.closures(when)  # first, since it takes in other processes' trips too
        return self.router.learner.costs(when), closures + self._avoided

    def _refresh(self) -> None:
        changed = self._conditions.update(*self._present())
        if changed is None:
            return
        states = self._ends.states
        self._place_goals()
        if np.array_equal(states, self._ends.states):
            self._values.repair(self._conditions.cost, changed, self._ends)
        else:  # a closure moved a goal to another street
            self._values = Values(self.network, self._conditions.cost, self._ends)

    def _place_goals(self) -> None:
        """Find how each goal is reached. One that a closure covers stays, at an infinite cost."""
        places, conditions = self.router.places, self._conditions
        self._spots: list[Spot] = []
        self._arrivals: list[Onward] = []
        self._stands_in: dict[int, Spot] = {}  # for which goal on a stub, by index of the spots
        for goal in self.goals:
            nearest = usable(places, conditions, goal, leaving=False)
            spots = [nearest or goal]
            if nearest and nearest.snapped and places.is_stub(nearest, leaving=False):
                joined_up = usable(places, conditions, goal, leaving=False, avoid_stubs=True)
                if joined_up:
                    spots.append(joined_up)
                    self._stands_in[len(self._spots) + 1] = nearest
            for spot in spots:
                cost, index = 0.0 if nearest else math.inf, len(self._spots)
                self._arrivals += [Onward(s, cost, (), index) for s in stances(self.network, spot)]
                self._spots.append(spot)
        self._ends: Ends = legs.arrivals(conditions, self._arrivals)
        self._mid_street = [goal for goal in self._arrivals if goal.stance.edge >= 0]

    def _goals_on_own_stub(self, start: Spot) -> list[Onward]:
        """The arrivals less needless stand-ins, if the map leads from here to a goal on a stub."""
        places = self.router.places
        if not self._stands_in or not places.is_stub(start, leaving=False):
            return []
        needless = {
            index
            for index, goal in self._stands_in.items()
            if any(joined_on_stub(places, goal, [start], leaving=False))
        }
        return [end for end in self._arrivals if end.goal not in needless] if needless else []

    def _best(self, place: Place, *, with_path: bool) -> tuple[Onward, Spot]:
        self._refresh()
        places, conditions = self.router.places, self._conditions
        asked = places.find_one(place)
        start: Spot | None

        def carry_on(starts: Sequence[Stance]) -> Onward:
            if start and (goals := self._goals_on_own_stub(start)):
                return legs.best_leg(self.router.learner, conditions, starts, goals)
            direct = legs.along_one_edge(conditions, starts, self._mid_street)
            ends = legs.departures(conditions, starts)
            totals = ends.costs + self._values.value.take(ends.states)
            best = int(totals.argmin())
            if direct.cost <= totals[best]:
                return direct
            if not with_path:
                return Onward(starts[best], totals.item(best))
            edges, goal = self._values.way(starts[best].after)
            return legs.joined(starts[best], edges, self._arrivals[goal], totals.item(best))

        tried = None
        for avoid_stubs in (False, True):
            start = usable(places, conditions, asked, leaving=True, avoid_stubs=avoid_stubs)
            if start is None or start == tried:
                break
            if conditions.covers(start.xy, start.level):
                trip = lead_out(self.router.learner, inside_at(conditions, start), start, carry_on)
            else:
                trip = carry_on(stances(self.network, start))
            if trip.cost < math.inf:
                return trip, start
            if conditions.closures and all(joined_on_stub(places, start, self.goals, leaving=True)):
                break
            tried = start
        return Onward(stances(self.network, asked)[0], math.inf), asked
