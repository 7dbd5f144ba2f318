"""The router: every question that users ask of a network."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from routeq.errors import InputError, RouteqError
from routeq.files import FilePath
from routeq.kernels.arrays import Floats
from routeq.learning.learner import check_weight
from routeq.network.cache import open_network
from routeq.network.places import Place
from routeq.network.snapping import Spot
from routeq.routing.alternatives import MOST_ALTERNATIVES, alternatives
from routeq.routing.batch import plan_trips
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Onward
from routeq.routing.matrix import matrix
from routeq.routing.policy import Policy
from routeq.routing.route import Route
from routeq.routing.situation import Situation
from routeq.routing.times import Time, unix_seconds
from routeq.routing.trips import Stops, plan_trip

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from routeq.render.map import Map
    from routeq.routing.matching.match import Match
    from routeq.routing.matching.matcher import Matcher
    from routeq.routing.matching.report import TripReport
    from routeq.routing.training.result import Training
    from routeq.routing.training.world import AnyWorld

MAX_VIA = 10_000


class Router(Situation):
    """Routes on a networkx graph, by `weight` time or length. Threads may share one.

    `mode` sets the speeds where the graph has none; the default is the graph's own, or drive.
    `state` is a file that keeps learned times and closures, which processes may share.
    """

    def __repr__(self) -> str:
        return f"Router({self.network}, by {self.learner.weight})"

    def route(
        self,
        start: Place,
        goal: Place,
        *,
        via: Iterable[Place] | None = None,
        avoid: Any = None,
        depart: Time | None = None,
        pessimism: float = 0.0,
        explore: bool = False,
        lifts: bool | None = None,
    ) -> Route:
        """The best route. Raises `NoRouteError` if there is none.

        With `explore`, a few routes try streets that are in doubt, so that a fleet learns more.
        A building's lifts are off while any area is closed or avoided, unless `lifts` says.
        """
        passed = [start] if via is None else [start, *_listed(via)]
        if len(passed) - 1 > MAX_VIA:
            raise InputError(f"A route may pass {MAX_VIA:,} places, not {len(passed) - 1:,}.")
        stops = [*([self.places.find_one(place)] for place in passed), self.places.find(goal)]
        when = unix_seconds(depart, "depart")
        return self.route_through(stops, when, avoid, pessimism, explore=explore, lifts=lifts)

    def route_through(
        self,
        stops: Stops,
        when: float,
        avoid: Any = None,
        pessimism: float = 0.0,
        *,
        explore: bool = False,
        lifts: bool | None = None,
    ) -> Route:
        """`route`, for places that have been found."""
        with self.lock:
            conditions = self.conditions(when, avoid, pessimism, explore=explore, lifts=lifts)
            trip, spots = plan_trip(self.learner, self.places, conditions, stops)
            return self._as_route(trip, spots, conditions, when)

    def alternatives(
        self,
        start: Place,
        goal: Place,
        count: int = MOST_ALTERNATIVES,
        *,
        avoid: Any = None,
        depart: Time | None = None,
        pessimism: float = 0.0,
        lifts: bool | None = None,
    ) -> list[Route]:
        """The best route, and then up to `count` others that are sensible and differ from it."""
        if count not in range(MOST_ALTERNATIVES + 1):
            raise InputError(f"Ask for 0 to {MOST_ALTERNATIVES} alternatives, not {count!r}.")
        stops = [self.places.find_one(start)], self.places.find(goal)
        when = unix_seconds(depart, "depart")
        with self.lock:
            conditions = self.conditions(when, avoid, pessimism, lifts=lifts)
            best, spots = plan_trip(self.learner, self.places, conditions, stops)
            trips = best, *alternatives(self.network, conditions, best, spots[0], spots[1], count)
            return [self._as_route(trip, spots, conditions, when) for trip in trips]

    def routes(
        self, pairs: Iterable[tuple[Place, Place]], *, avoid: Any = None, depart: Time | None = None
    ) -> list[Route | RouteqError]:
        """For each start and goal, the best route, or the error that `route` would raise."""
        when = unix_seconds(depart, "depart")
        with self.lock:
            conditions = self.conditions(when, avoid)
            return [
                got if isinstance(got, RouteqError) else self._as_route(*got, conditions, when)
                for got in plan_trips(self.learner, self.places, conditions, list(pairs))
            ]

    def matrix(
        self,
        origins: Iterable[Place],
        destinations: Iterable[Place] | None = None,
        *,
        measure: str | None = None,
        avoid: Any = None,
        depart: Time | None = None,
    ) -> Floats:
        """The best routes' times or lengths, a row for each origin. Infinite where there is none.

        `measure`, time or length, defaults to the weight. The destinations default to the origins.
        """
        rows = _listed(origins)
        columns = rows if destinations is None else _listed(destinations)
        when = unix_seconds(depart, "depart")
        with self.lock:
            conditions, other = self.conditions(when, avoid), None
            if measure is not None and measure != self.learner.weight:
                check_weight(self.network, measure)
                other = self.learner.times(when) if measure == "time" else self.network.length_m
            return matrix(self.learner, self.places, conditions, rows, columns, other)

    def isochrone(
        self,
        place: Place,
        limits: float | Iterable[float],
        *,
        avoid: Any = None,
        depart: Time | None = None,
    ) -> "GeoDataFrame":
        """What can be reached from a place: a row for each limit, in seconds (or metres)."""
        from routeq.routing.isochrones import isochrones  # brings in geopandas and scipy

        start, when = self.places.find_one(place), unix_seconds(depart, "depart")
        with self.lock:
            conditions = self.conditions(when, avoid)
            return isochrones(self.learner, self.places, conditions, start, limits)

    def policy(
        self,
        goals: Iterable[Place] | None = None,
        *,
        avoid: Any = None,
        depart: Time | None = None,
        pessimism: float = 0.0,
        lifts: bool | None = None,
    ) -> Policy:
        """Everyone's best way to the nearest of the goals, which default to a floor's own exits.

        A building's lifts are off, unless `lifts` says otherwise.
        """
        if goals is None:
            spots = self.places.exits()
        else:
            spots = [spot for goal in _listed(goals) for spot in self.places.find(goal)]
        if not spots:
            raise InputError("There is nowhere to go. Give at least one exit or goal.")
        when = None if depart is None else unix_seconds(depart, "depart")
        with self.lock:
            return Policy(self, spots, self._avoided(avoid, lifts, alarm=True), pessimism, when)

    def train(
        self,
        start: Place,
        goal: Place,
        *,
        world: "AnyWorld" = None,
        avoid: Any = None,
        **settings: Any,
    ) -> "Training":
        """Learn a route by trial in a made-up world. docs/training.md lists the settings."""
        from routeq.routing.training.run import train

        return train(self, start, goal, world, self._avoided(avoid), settings)

    def learn(
        self,
        trips: Any,
        *,
        noise_m: float | None = None,
        stop_s: float | None = None,
        zone: str | None = None,
        day_first: bool | None = None,
    ) -> "TripReport":
        """Learn from files, DataFrames or traces: one, or any number. See docs/trips.md."""
        from routeq.routing.matching.learn import learn_trips

        return learn_trips(self, trips, noise_m, stop_s, zone, day_first)

    def match(self, trace: Any, *, noise_m: float | None = None) -> "Match":
        """The way that one trace took. It learns nothing, and pays no heed to closures."""
        from routeq.routing.matching.match import match_trace

        return match_trace(self, trace, noise_m)

    def speed_map(self, at: Time | None = None, **options: Any) -> "Map":
        """A map of where learned speeds differ from the map's, over the day or at a time."""
        from routeq.render.speeds import speed_map

        return speed_map(self, at, **options)

    @cached_property
    def matcher(self) -> "Matcher":
        from routeq.routing.matching.matcher import Matcher

        return Matcher(self.network)

    def _as_route(
        self, trip: Onward, spots: list[Spot], conditions: Conditions, when: float
    ) -> Route:
        times, spread = self.learner.model.forecast(when)
        return Route(self.network, trip.path, spots, times, conditions.closures, spread)


def open_router(
    path: FilePath,
    *,
    mode: str | None = None,
    weight: str = "time",
    state: FilePath | None = None,
    **reading: Any,
) -> Router:
    """A router on a file's network, which is compiled once and then cached."""
    return Router(open_network(path, mode, **reading), weight, state=state)


def _listed(places: Any) -> list[Place]:
    """Several places, or one given without a list: a name, an id, or coordinates as floats."""
    if isinstance(places, str) or not isinstance(places, Iterable):
        return [places]
    listed = list(places)
    return [places] if len(listed) in (2, 3) and isinstance(listed[0], float) else listed
