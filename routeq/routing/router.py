"""The router: every question that users ask of a network."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from routeq.errors import InputError, RouteqError
from routeq.files import FilePath
from routeq.kernels.arrays import Floats
from routeq.learning.clock import UNDATED_S, Time, departure, timestamp
from routeq.learning.learner import Learner, check_weight
from routeq.memory import guarded
from routeq.network.cache import open_network
from routeq.network.network import Network
from routeq.network.places import Place, Places
from routeq.network.sizes import sized
from routeq.network.snapping import SnappedPoint
from routeq.network.speed_table import SpeedTable, with_speeds
from routeq.network.storeys import OnLevel
from routeq.routing.alternatives import MOST_ALTERNATIVES, alternatives
from routeq.routing.batch import plan_trips
from routeq.routing.closures import (
    Closure,
    area_closure,
    gates_shut,
    lifts_off,
    road_closure,
    standstills,
    too_small_roads,
)
from routeq.routing.conditions import Conditions
from routeq.routing.departure import Departure
from routeq.routing.exclusions import Exclude, Exclusions
from routeq.routing.legs import Onward
from routeq.routing.matrix import matrix
from routeq.routing.plain import PlainRoutes
from routeq.routing.policy import Policy
from routeq.routing.route import Route, as_route
from routeq.routing.state.store import StateStore
from routeq.routing.stops import Stops, plan_trip
from routeq.routing.tours import ENDS, Tour, Window, best_tour
from routeq.routing.training.settings import NAMES, Settings
from routeq.routing.trip_times import as_driven
from routeq.routing.trips.passages import trip_through
from routeq.routing.trips.report import DriftEvent

if TYPE_CHECKING:
    import folium
    import networkx as nx
    from geopandas import GeoDataFrame
    from pandas import DataFrame

    from routeq.routing.training.result import Training
    from routeq.routing.training.world import AnyWorld
    from routeq.routing.trips.match import Match
    from routeq.routing.trips.matcher import Matcher
    from routeq.routing.trips.report import TripReport

MAX_VIA = 10_000

Answer = TypeVar("Answer")

log = logging.getLogger(__name__)


class Router:
    """Answers questions about routes on one network. Threads may share it.

    `routeq.open` makes one from a file.

    Args:
        graph: Any networkx graph, with the attributes in docs/graphs.md.
        weight: What routes keep least: time or length.
        mode: Sets the speeds where the graph has none. The default is the graph's own, or drive.
        state: A file that keeps learned times and closures, which processes may share.
        speed_table: A file or a DataFrame of speeds to use in place of the map's, for all hours or
            by hour: see docs/time-of-day.md.
        height_m: The motor vehicle's height. By default this and the next three are the mode's.
        weight_t: Its weight in tonnes, as loaded.
        width_m: Its width.
        length_m: Its length.

    Raises:
        InputError: The graph, the weight, the mode or the state file cannot be used.

    Examples:
        >>> import networkx as nx
        >>> graph = nx.Graph()
        >>> graph.add_edge("home", "square", length=300)
        >>> graph.add_edge("square", "school", length=450)
        >>> routeq.Router(graph, weight="length").route("home", "school").length_m
        750.0
    """

    def __init__(
        self,
        graph: "nx.Graph | Network",
        weight: str = "time",
        *,
        mode: str | None = None,
        state: FilePath | None = None,
        speed_table: Any = None,
        height_m: float | None = None,
        weight_t: float | None = None,
        width_m: float | None = None,
        length_m: float | None = None,
    ) -> None:
        if not isinstance(graph, Network):
            from routeq.network.compile import compile_network  # brings in scipy
            from routeq.network.graph_columns import graph_columns  # and networkx

            graph = compile_network(graph_columns(graph, mode, weight))
        graph = sized(
            graph, height_m=height_m, weight_t=weight_t, width_m=width_m, length_m=length_m
        )
        if speed_table is not None:
            graph = with_speeds(graph, speed_table)
        self.network: Network = graph
        self.speed_table: SpeedTable | None = graph.speed_table
        self.places = Places(graph)
        self.learner = Learner.for_trips(graph, weight)
        self.lock = threading.RLock()
        self.store = StateStore(self.learner, state, self.lock)
        self._conditions = Conditions(graph, self.learner.costs(time.time()))
        self._exclusions = Exclusions(graph)
        # A floor's own hazards belong to its file, and stay out of the state.
        self.hazards: tuple[Closure, ...] = (
            gates_shut(graph) + standstills(graph) + too_small_roads(graph)
        )
        if graph.hazards:
            self.hazards += (area_closure(self.places, graph.hazards),)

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
        exclude: Exclude = None,
    ) -> Route:
        """Find the best route between two places.

        A place is a node id, a name, or coordinates: lat, lon on the Earth and x, y on a plane.

        Args:
            start: Where the route begins. From inside a closure, it first takes the quickest way
                out.
            goal: Where it ends.
            via: Places to pass, in order.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure, as a datetime or Unix seconds. The default is now.
            pessimism: How far to keep from closures: 0 for not at all.
            explore: Whether it may try a road whose time is in doubt, for the sake of later trips.
                It never does while an area is closed or avoided.
            lifts: Whether a building's lifts run. By default they are off while any area is closed
                or avoided.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            The route.

        Raises:
            NoRouteError: The map or the closures leave no way.
            PlaceError: A place is unknown, ambiguous or off the map.
            InputError: Another argument cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> router.route("A", "G").nodes
            ['A', 'C', 'D', 'G']
            >>> router.route("A", "G", via=["F"]).length_m
            4300.0
        """
        passed = [start] if via is None else [start, *_listed(via)]
        if len(passed) - 1 > MAX_VIA:
            raise InputError(f"A route may pass {MAX_VIA:,} places, not {len(passed) - 1:,}.")
        stops = [*([self.places.find_one(place)] for place in passed), self.places.find(goal)]
        when = departure(depart)
        return self.route_through(
            stops, when, avoid, pessimism, explore=explore, lifts=lifts, exclude=exclude
        )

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
        exclude: Exclude = None,
    ) -> list[Route]:
        """Find the best route, and others that are sensible and differ from it.

        Args:
            start: Where the routes begin.
            goal: Where they end.
            count: The most routes to give beside the best, up to 3.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure, as a datetime or Unix seconds. The default is now.
            pessimism: How far to keep from closures: 0 for not at all.
            lifts: Whether a building's lifts run. By default they are off while any area is closed
                or avoided.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            The best route, and then the others by rising cost. There may be fewer than `count`.

        Raises:
            NoRouteError: The map or the closures leave no way.
            PlaceError: A place is unknown, ambiguous or off the map.
            InputError: Another argument cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> [route.length_m for route in router.alternatives("A", "G", 1)]
            [3900.0, 4100.0]
        """
        if count not in range(MOST_ALTERNATIVES + 1):
            raise InputError(f"Ask for 0 to {MOST_ALTERNATIVES} alternatives, not {count!r}.")
        stops = [self.places.find_one(start)], self.places.find(goal)
        when = departure(depart)
        with self.lock:
            conditions = self.conditions(
                when, avoid, pessimism, lifts=lifts, exclude=exclude, ahead=True
            )
            best, spots = plan_trip(self.learner, self.places, conditions, stops)
            trips = best, *alternatives(self.network, conditions, best, spots[0], spots[1], count)
            return [self._as_driven(conditions, when, trip, spots) for trip in trips]

    def routes(
        self,
        pairs: Iterable[tuple[Place, Place]],
        *,
        avoid: Any = None,
        depart: Time | None = None,
        exclude: Exclude = None,
    ) -> list[Route | RouteqError]:
        """Find the best route for each of many trips. One that fails does not stop the rest.

        Args:
            pairs: Each trip's start and goal.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure, as a datetime or Unix seconds. The default is now.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            For each pair its route, or the error that `route` would raise.

        Raises:
            InputError: `avoid` or `depart` cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> found, failed = router.routes([("A", "G"), ("A", "Atlantis")])
            >>> found.length_m, isinstance(failed, routeq.PlaceError)
            (3900.0, True)
        """
        when = departure(depart)
        with self.lock:
            conditions = self.conditions(when, avoid, exclude=exclude, ahead=True)
            return [
                got if isinstance(got, RouteqError) else self._as_driven(conditions, when, *got)
                for got in plan_trips(self.learner, self.places, conditions, list(pairs))
            ]

    def tour(
        self,
        places: Iterable[Place],
        *,
        end: str = "first",
        windows: Sequence[Window] | None = None,
        stay_s: float | Sequence[float] = 0.0,
        avoid: Any = None,
        depart: Time | None = None,
        exclude: Exclude = None,
    ) -> Tour:
        """Find the best order in which to visit some places, starting from the first.

        Args:
            places: From 2 to 1,000 places. The order of up to 12 is proved best.
            end: Where the tour ends: back at the `first` place, at the `last`, or at `any`.
            windows: For each place, None or the earliest and the latest time to arrive. Each is
                None, a datetime, or seconds from the departure. Whoever is early waits. The first
                place's window is for leaving it and for coming back.
            stay_s: The time spent at each stop after the start, or a time for each place.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure, as a datetime or Unix seconds. The default is now.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            A route, with the places' indices in `order` and the times in `arrivals_s`.

        Raises:
            NoRouteError: No order joins the places, or none was found that keeps the windows.
            PlaceError: A place is unknown, ambiguous or off the map.
            InputError: Another argument cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> tour = router.tour(["A", "G", "C", "D"], end="any")
            >>> tour.order, tour.length_m
            ([0, 2, 3, 1], 3900.0)
        """
        if end not in ENDS:
            raise InputError(f"A tour's end is one of {', '.join(ENDS)}, not {end!r:.80}.")
        spots = [self.places.find_one(place) for place in _listed(places)]
        terms = {"avoid": avoid, "exclude": exclude}
        find = partial(
            best_tour, self, spots, departure(depart), terms, windows=windows, stay_s=stay_s
        )
        return self.steadily(partial(find, roundtrip=end == "first", to_last=end == "last"))

    def matrix(
        self,
        origins: Iterable[Place],
        destinations: Iterable[Place] | None = None,
        *,
        measure: str | None = None,
        avoid: Any = None,
        depart: Time | None = None,
        look_ahead: bool | None = None,
        exclude: Exclude = None,
    ) -> Floats:
        """Find the time or length of the best route between many places.

        Args:
            origins: A place for each row.
            destinations: A place for each column. The default is the origins.
            measure: What to total along the best routes: time or length. The default is the weight.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure, as a datetime or Unix seconds. The default is now.
            look_ahead: Whether each cell is what `route` gives where times or rules change along
                a trip, which takes a sweep for each row. It is the default when `depart` is given.
                Otherwise cells keep to the times of the departure and, where those have a way, to
                roads and turns that are always open.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            Seconds or metres, and infinity where there is no route.

        Raises:
            BatchError: Some places are bad. Its `result` holds the rest of the matrix.
            InputError: The matrix would be too large, or another argument cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> router.matrix(["A", "B"], ["D", "G"]).tolist()
            [[2900.0, 3900.0], [1800.0, 2800.0]]
        """
        rows = _listed(origins)
        columns = rows if destinations is None else _listed(destinations)
        when = departure(depart)
        with self.lock:
            conditions = self.conditions(when, avoid, exclude=exclude, ahead=True)
            is_exact = depart is not None if look_ahead is None else look_ahead
            measure = measure or self.learner.weight
            check_weight(self.network, measure)
            return matrix(
                self.learner,
                self.places,
                conditions,
                rows,
                columns,
                measure,
                when,
                self.store.fleet.habits,
                is_exact=is_exact,
            )

    def isochrone(
        self,
        place: Place,
        limits: float | Iterable[float],
        *,
        avoid: Any = None,
        depart: Time | None = None,
        exclude: Exclude = None,
    ) -> "GeoDataFrame":
        """Outline what can be reached from a place.

        Args:
            place: Where the trips begin.
            limits: One limit, or up to 20: seconds, or metres if the weight is length.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure, as a datetime or Unix seconds. The default is now.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            A row for each limit, with its polygon.

        Raises:
            PlaceError: The place is unknown, ambiguous or off the map.
            InputError: The network has no coordinates, or another argument cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> near, far = router.isochrone("A", [1000, 2000]).geometry
            >>> near.area < far.area
            True
        """
        from routeq.routing.isochrones import isochrones  # brings in geopandas and scipy

        start = self.places.find_one(place)
        when = departure(depart)
        with self.lock:
            conditions = self.conditions(when, avoid, exclude=exclude, ahead=True)
            habits = self.store.fleet.habits
            factor = habits.factor if habits and self.learner.weight == "time" else 1.0
            return isochrones(self.learner, self.places, conditions, start, limits, factor)

    def policy(
        self,
        goals: Iterable[Place] | None = None,
        *,
        avoid: Any = None,
        depart: Time | None = None,
        pessimism: float = 0.0,
        lifts: bool | None = None,
        exclude: Exclude = None,
    ) -> Policy:
        """Find everyone's best way to the nearest of some goals.

        Args:
            goals: Exits or shelters. The default is a floor's own exits, with its refuges for
                those who can reach no other.
            avoid: Areas that this policy keeps out of: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            depart: The time of departure. By default each question is answered for its own moment.
            pessimism: How far to keep from closures: 0 for not at all.
            lifts: Whether a building's lifts run. By default they are off.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.

        Returns:
            A policy that follows the router's later closures and learned times.

        Raises:
            PlaceError: A goal is unknown, ambiguous or off the map.
            InputError: There is no goal, or another argument cannot be used.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> router.policy(["G", "K"]).route("A").goal
            'K'
        """
        refuges = []
        if goals is None:
            spots = self.places.exits()
            if outside := [s for s in spots if (s.label, s.level) not in self.places.refuges]:
                refuges = [s for s in spots if (s.label, s.level) in self.places.refuges]
                spots = outside
        else:
            spots = [spot for goal in _listed(goals) for spot in self.places.find(goal)]
        if not spots:
            raise InputError("There is nowhere to go. Give at least one exit or goal.")
        when = None if depart is None else departure(depart)
        with self.lock:
            avoided = self._avoided(avoid, lifts, alarm=True, exclude=exclude)
            last_resort = Policy(self, refuges, avoided, pessimism, when) if refuges else None
            return Policy(self, spots, avoided, pessimism, when, last_resort)

    def close(
        self,
        area: Any = None,
        *,
        road: tuple[Hashable, Hashable] | None = None,
        until: Time | None = None,
        level: float | str | None = None,
    ) -> str:
        """Close an area or a road to all routes.

        Args:
            area: Shapely geometry, WKT, GeoJSON, a GeoDataFrame or a list of these, x first.
            road: In place of an area: two neighbouring nodes, between which both directions close.
            until: When the closure ends, as a datetime or Unix seconds. By default it never does.
            level: The one storey that an area lies on. The default is all.

        Returns:
            The closure's id, for `reopen`.

        Raises:
            InputError: The area is empty or in the wrong coordinates, no edge joins the nodes, or
                the state file cannot be written.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
            >>> closure_id = router.close(road=("C", "D"))
            >>> router.route("A", "G").nodes
            ['A', 'B', 'D', 'G']
            >>> router.reopen(closure_id)
            >>> router.closures()
            ()
        """
        if (area is None) == (road is None):
            raise InputError("Give either an area or a road to close.")
        end = math.inf if until is None else timestamp(until, "until")
        if road is None:
            closure = area_closure(
                self.places, area if level is None else OnLevel(area, level), end
            )
        else:
            closure = road_closure(self.places, road, end)
        if end < UNDATED_S:
            log.warning("until=%r is a moment in 1970, so this closure has already ended.", until)
        self.store.close(closure)
        return closure.id

    def reopen(self, closure_id: str) -> None:
        """Lift a closure.

        Args:
            closure_id: What `close` returned.

        Raises:
            InputError: No closure has that id, or the state file cannot be written.
        """
        with self.lock:
            if any(one.id == closure_id and not one.barred_by for one in self.hazards):
                self.hazards = tuple(closure for closure in self.hazards if closure.barred_by)
            elif not self.store.reopen(closure_id):
                raise InputError(f"There is no closure with the id {closure_id!r}.")

    def closures(self, at: Time | None = None) -> tuple[Closure, ...]:
        """List the closures in force, with a floor's own hazards and a vehicle's limits.

        Args:
            at: A datetime or Unix seconds. The default is now.

        Returns:
            The closures. Each has an `id`, an `area` or a `road`, and `until`.

        Raises:
            InputError: `at` is not a time.
        """
        when = timestamp(at, "at")
        with self.lock:
            return self.hazards + self.store.closures_at(when)

    def train(
        self,
        start: Place,
        goal: Place,
        *,
        world: "AnyWorld" = None,
        avoid: Any = None,
        planning: str = Settings.planning,
        planning_steps: int = Settings.planning_steps,
        exploration: str = Settings.exploration,
        epsilon: float = Settings.epsilon,
        temperature: float = Settings.temperature,
        ucb_weight: float = Settings.ucb_weight,
        decay: str | None = None,
        decay_rate: float = Settings.decay_rate,
        prior: str = Settings.prior,
        shaping: bool | None = None,
        recheck: bool | None = None,
        learning_rate: float | None = None,
        reward: str = Settings.reward,
        discount: float | None = None,
        pessimism: float = Settings.pessimism,
        episodes: int | None = None,
        steps: int | None = None,
        min_steps: int | None = None,
        tolerance: float = Settings.tolerance,
        stop_early: bool = Settings.stop_early,
        seed: int | None = None,
        **unknown: Any,
    ) -> "Training":
        """Learn a route by trial in a made-up world. The router changes only on `Training.apply`.

        A default of None depends on the reward, the world or the network: see docs/training.md.

        Args:
            start: Where each episode starts.
            goal: Where it ends.
            world: A `World`, a function `cost(from_node, to_node, map_cost, step)`, or the path of
                either. By default it has the router's own costs.
            avoid: Areas that the learner is told to keep out of.
            planning: prioritized, uniform (textbook Dyna-Q) or none (Q-learning).
            planning_steps: How many moves uniform planning replays after each step.
            exploration: epsilon-greedy, softmax or ucb.
            epsilon: The share of random moves, before any decay.
            temperature: Of softmax, in median edge costs.
            ucb_weight: Of UCB's bonus, in median edge costs.
            decay: Of exploration: constant, linear, log-linear or exponential.
            decay_rate: For each episode.
            prior: nothing, or map to believe the map's cost until an edge is tried.
            shaping: Whether to bound costs by straight lines.
            recheck: Whether to learn the trip afresh now and then, and so find a cleared jam.
            learning_rate: Of each Q update. By default it is 1 until costs prove noisy.
            reward: cost, or goal for the textbook's +1 at the goal and -1 in fire.
            discount: With the reward goal.
            pessimism: How far to keep from hazards.
            episodes: The most episodes.
            steps: The most steps in all.
            min_steps: Only learning that began after this step can converge.
            tolerance: How far above the best a route may be, under noise.
            stop_early: Whether to stop on convergence.
            seed: Repeats a run exactly.
            **unknown: Any other keyword is refused, with a list of the settings.

        Returns:
            The learned route, the curves and the drift alarms.

        Raises:
            InputError: A place, the world or a setting cannot be used.
            NoRouteError: No way leads to the goal, on the map or in the world.
            TrainingError: The greedy route does not arrive. Its `training` holds the curves.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv")
            >>> router.train("A", "G", seed=1).summary
            'Converged after 3 episodes, 9 steps, 30 Q updates.'
        """
        settings = {name: value for name, value in locals().items() if name in NAMES} | unknown
        from routeq.routing.training.run import train

        return train(self, start, goal, world, self._avoided(avoid), settings)

    def observe(self, nodes: Iterable[Hashable], times: Iterable[Time]) -> list[DriftEvent]:
        """Learn the roads' times from one trip, given a time at each node.

        Args:
            nodes: Every node that it passed, in order.
            times: A datetime or Unix time for each.

        Returns:
            The drift that it reveals.

        Raises:
            InputError: A node is unknown, no edge joins two, the times run backwards, or the
                speed is impossible.

        Examples:
            >>> import time
            >>> router = routeq.open("data/a-to-g.edges.csv")
            >>> for start in range(-900, -400, 100):
            ...     events = router.observe("CD", [time.time() + start, time.time() + start + 400])
            >>> router.route("A", "G").nodes
            ['A', 'B', 'D', 'G']
        """
        with self.lock:
            trip = trip_through(self.places, nodes, times, self.learner.costs_of)
            return self.store.observe(trip)

    def learn(
        self,
        trips: Any,
        *,
        noise_m: float | None = None,
        stop_s: float | None = None,
        zone: str | None = None,
        day_first: bool | None = None,
        encoding: str | None = None,
    ) -> "TripReport":
        """Learn road times and a fleet's habits from whole trips. docs/trips.md has the formats.

        Args:
            trips: A file, a DataFrame, a `Trace` or rows of fixes, or any iterable of those.
            noise_m: The standard deviation of a fix on each axis. By default it is measured.
            stop_s: Standing for this long is parking, not traffic. The default is 120.
            zone: For times that name none, such as Asia/Tokyo. The default is the network's own.
            day_first: How to read dates such as 01/02/2026, where a file does not show the order.
            encoding: The code page of tables. By default it is detected.

        Returns:
            What was used and what was left out, with the drift that the trips revealed.

        Raises:
            InputError: A source cannot be read, in which case nothing is learned, or the state file
                cannot be written.

        Examples:
            >>> import pandas as pd
            >>> router = routeq.open("data/a-to-g.edges.csv")
            >>> times = ["2026-01-15 08:00", "2026-01-15 08:02", "2026-01-15 08:05"]
            >>> router.learn(pd.DataFrame({"node": ["A", "C", "D"], "time": times}))
            TripReport(1 of 1 trips used, 0 duplicates, 0 left out)
        """
        from routeq.routing.trips.learn import learn_trips

        return learn_trips(self, trips, noise_m, stop_s, zone, day_first, encoding)

    def match(self, trace: Any, *, noise_m: float | None = None) -> "Match":
        """Find the way that one trace took. It learns nothing, and ignores closures.

        Args:
            trace: A file, a DataFrame, a `Trace` or rows of fixes, with or without times.
            noise_m: The standard deviation of a fix on each axis. By default it is measured.

        Returns:
            A route for each unbroken part, and where each fix lies on them.

        Raises:
            InputError: It is not one trace of positions, or the network has no coordinates.

        Examples:
            >>> router = routeq.open("data/a-to-g.edges.csv")
            >>> fixes = [(3390, 2230), (3050, 1770), (2690, 1885), (2300, 2575)]
            >>> router.match(fixes).routes[0].nodes
            ['C']
        """
        from routeq.routing.trips.match import match_trace

        return match_trace(self, trace, noise_m)

    def speeds(self, at: Time | None = None) -> "DataFrame":
        """Compare the learned times of the observed edges with the map's.

        Args:
            at: A datetime or Unix seconds. The default is the whole day.

        Returns:
            A row for each observed edge, with the columns in docs/learning.md.

        Raises:
            InputError: `at` is not a time.
        """
        from pandas import DataFrame

        network = self.network
        columns = self.store.speeds(at)._asdict()
        edges = columns.pop("edges")
        tails, heads = (network.node_ids[end[edges]] for end in (network.tail, network.head))
        streets = [network.street(edge) for edge in edges.tolist()]
        return DataFrame({"from": tails, "to": heads, "street": streets, **columns})

    def drift_events(self) -> list[DriftEvent]:
        """List the latest 10,000 changes in edges' travel times, oldest first."""
        return self.store.events()

    def speed_map(self, at: Time | None = None, **options: Any) -> "folium.Map":
        """Draw where learned speeds differ from the map's.

        Args:
            at: A datetime or Unix seconds. The default is the whole day.
            **options: As in docs/maps.md: `title`, `subtitle`, `tiles` and `names`.

        Returns:
            A map that opens offline.

        Raises:
            InputError: The network has no coordinates, or `at` is not a time.
        """
        from routeq.render.speeds import speed_map

        return speed_map(self, at, **options)

    @guarded("Preparing for fast routes")
    def prepare(self, *, all_week: bool = True) -> None:
        """Build a large network's contraction hierarchy now, not before the ninth route.

        Args:
            all_week: Where times vary, whether to fit it to each part of the week too. That takes
                up to 200 MB, and is otherwise done for the hours that are much asked about.
        """
        with self.lock:
            self.learner.shaping.tighten(self.conditions(time.time()).lasting_cost())
            if isinstance(leaving := self.conditions(time.time(), ahead=True), Departure):
                self.learner.ahead.prepare(
                    leaving.outlook, leaving.lasting_cost(), all_week=all_week
                )

    def steadily(self, ask: Callable[..., Answer], *arguments: Any) -> Answer:
        """Ask several questions of one state, whatever others change meanwhile.

        Args:
            ask: A function whose questions all see the same closures and learned times.
            *arguments: Passed on to `ask`.

        Returns:
            What `ask` returns.
        """
        with self.lock:
            store = self.store
            store.refresh()
            was_held = store.is_held
            store.is_held = True
            try:
                return ask(*arguments)
            finally:
                store.is_held = was_held

    # What follows is for routeq's other packages.

    def route_through(
        self,
        stops: Stops,
        when: float,
        avoid: Any = None,
        pessimism: float = 0.0,
        *,
        explore: bool = False,
        lifts: bool | None = None,
        exclude: Exclude = None,
        begun: float | None = None,
        roads_only: bool = False,
    ) -> Route:
        """Do as `route` does, for places that have been snapped to the network.

        Args:
            stops: The points of the start, of each via point and of the goal.
            when: The time of departure, in Unix seconds.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            pessimism: How far to keep from closures: 0 for not at all.
            explore: Whether it may try a road whose time is in doubt, for the sake of later trips.
                It never does while an area is closed or avoided.
            lifts: Whether a building's lifts run. By default they are off while any area is closed
                or avoided.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.
            begun: When the trip began, if this is a later leg. The closures of that time hold.
            roads_only: Whether to give road times, without the habits of the fleet.

        Returns:
            The route.

        Raises:
            NoRouteError: The map or the closures leave no way.
        """
        with self.lock:
            asks_more = explore or pessimism != 0 or exclude or avoid is not None or lifts is False
            if not asks_more and self._is_plain(stops, when if begun is None else begun):
                route = self._plain.between(stops[0][0], stops[1][0])
                if route:
                    return route if roads_only else as_driven(route, self.store.fleet.habits)
            explore = explore and not self._has_hazards(when, avoid)
            conditions = self.conditions(
                when,
                avoid,
                pessimism,
                explore=explore,
                lifts=lifts,
                exclude=exclude,
                begun=begun,
                ahead=True,
            )
            trip, spots = plan_trip(self.learner, self.places, conditions, stops)
            if roads_only:
                return as_route(self.learner, conditions, when, trip, spots)
            return self._as_driven(conditions, when, trip, spots)

    def _is_plain(self, stops: Stops, when: float) -> bool:
        """Whether a trip has two points, and nothing has been closed or learned."""
        return (
            len(stops) == 2
            and len(stops[0]) == len(stops[1]) == 1
            and not self.closures(when)  # first, since it takes in other processes' trips too
            and not self.learner.ahead.times_vary
            and self.learner.model.expected(when) is self.network.time_s
        )

    @cached_property
    def _plain(self) -> PlainRoutes:
        return PlainRoutes(self.learner, self.places)

    def _as_driven(
        self, conditions: Conditions, when: float, trip: Onward, stops: Sequence[SnappedPoint]
    ) -> Route:
        route = as_route(self.learner, conditions, when, trip, stops)
        return as_driven(route, self.store.fleet.habits)

    @cached_property
    def matcher(self) -> "Matcher":
        """The map matcher for this network, built on first use."""
        from routeq.routing.trips.matcher import Matcher

        return Matcher(self.network)

    def conditions(
        self,
        when: float,
        avoid: Any = None,
        pessimism: float = 0.0,
        *,
        explore: bool = False,
        lifts: bool | None = None,
        exclude: Exclude = None,
        ahead: bool = False,
        begun: float | None = None,
    ) -> Conditions:
        """Bring the costs up to date for one question.

        Args:
            when: The time of departure, in Unix seconds.
            avoid: Areas to keep out of, for this question only: shapely geometry, WKT, GeoJSON or a
                GeoDataFrame.
            pessimism: How far to keep from closures: 0 for not at all.
            explore: Whether roads that are worth a look seem cheap.
            lifts: Whether a building's lifts run. By default they are off while any area is closed
                or avoided.
            exclude: Kinds of road to keep off: any of ferry, toll and motorway.
            ahead: Whether to give a `Departure` if times or rules may change along a trip.
            begun: When the trip began, if this is a later leg. The closures of that time hold.

        Returns:
            The costs, which hold only for as long as the caller holds the lock.

        Raises:
            InputError: `avoid` or `pessimism` cannot be used.
        """
        # First, since it takes in other processes' trips too. Closures only end as time goes on.
        closures = self.closures(when if begun is None else begun)
        alarm = any(closure.area is not None for closure in closures)
        avoided = self._avoided(avoid, lifts, alarm=alarm, exclude=exclude)
        if ahead and Departure.is_needed(self.learner, explore=explore):
            leaving = Departure(self.learner, pessimism) if pessimism else self._departure
            return leaving.set_out(when, closures, avoided, explore=explore)
        costs = self.learner.costs(when, explore=explore)
        conditions = Conditions(self.network, costs, pessimism) if pessimism else self._conditions
        conditions.update(costs, closures, avoided)
        return conditions

    def _has_hazards(self, when: float, avoid: Any) -> bool:
        """Any area may be a fire, and whoever asks for a route then may be fleeing it."""
        areas = (closure.area for closure in self.closures(when))
        return not _is_nothing(avoid) or any(area is not None for area in areas)

    @cached_property
    def _departure(self) -> Departure:
        return Departure(self.learner)

    def _avoided(
        self, avoid: Any, lifts: bool | None = None, *, alarm: bool = False, exclude: Exclude = None
    ) -> tuple[Closure, ...]:
        areas = () if _is_nothing(avoid) else (area_closure(self.places, avoid),)
        if lifts is None:
            lifts = not (self.network.cell_m and (alarm or areas))
        closures = areas + self._exclusions.of(exclude)
        return closures if lifts else closures + lifts_off(self.network)


@guarded("Opening the map")
def open_router(
    path: FilePath,
    *,
    mode: str | None = None,
    weight: str = "time",
    state: FilePath | None = None,
    speed_table: Any = None,
    height_m: float | None = None,
    weight_t: float | None = None,
    width_m: float | None = None,
    length_m: float | None = None,
    **reading: Any,
) -> Router:
    """Open a router on a file. Its network is compiled once, and then cached.

    Args:
        path: OSM data, GraphML, an edge table, a floor plan or a building: see docs/files.md.
        mode: How people travel, such as drive or walk. Streets are driven and floors walked by
            default.
        weight: What routes keep least: time or length.
        state: A file that keeps learned times and closures, which processes may share.
        speed_table: A file or a DataFrame of speeds to use in place of the map's, for all hours or
            by hour: see docs/time-of-day.md.
        height_m: The motor vehicle's height. By default this and the next three are the mode's.
        weight_t: Its weight in tonnes, as loaded.
        width_m: Its width.
        length_m: Its length.
        **reading: Settings for the file's reader, such as `encoding` or `cell_m`.

    Returns:
        The router.

    Raises:
        InputError: The file, a setting or the state file cannot be used.

    Examples:
        >>> router = routeq.open("data/a-to-g.edges.csv", weight="length")
        >>> router.route("A", "G").length_m
        3900.0
    """
    network = open_network(path, mode, weight, **reading)
    network = sized(
        network, height_m=height_m, weight_t=weight_t, width_m=width_m, length_m=length_m
    )
    return Router(network, weight, state=state, speed_table=speed_table)


def _is_nothing(avoid: Any) -> bool:
    return avoid is None or (isinstance(avoid, list | tuple) and not avoid)


def _listed(places: Any) -> list[Place]:
    """Several places, or one given without a list: a name, an id, or coordinates as floats."""
    if isinstance(places, str) or not isinstance(places, Iterable):
        return [places]
    listed = list(places)
    return [places] if len(listed) in (2, 3) and isinstance(listed[0], float) else listed
