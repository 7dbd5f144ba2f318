"""What a router knows: a network, its learner, and the closures in force."""

import math
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from routeq.errors import InputError
from routeq.files import FilePath
from routeq.learning.learner import Learner
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.storeys import OnLevel
from routeq.routing.closures import Closure, area_closure, lifts_off, road_closure
from routeq.routing.conditions import Conditions
from routeq.routing.experience import Experience
from routeq.routing.observing import DriftEvent
from routeq.routing.times import Time, unix_seconds
from routeq.routing.trip_times import trip_through

if TYPE_CHECKING:
    import networkx as nx


Answer = TypeVar("Answer")


class Situation:
    """The part of a `Router` that changes, and the costs that follow from it."""

    def __init__(
        self,
        graph: "nx.Graph | Network",
        weight: str = "time",
        *,
        mode: str | None = None,
        state: FilePath | None = None,
    ) -> None:
        if not isinstance(graph, Network):
            from routeq.network.compile import compile_network  # brings in scipy
            from routeq.network.graph_columns import graph_columns  # and networkx

            graph = compile_network(graph_columns(graph, mode))
        self.network: Network = graph
        self.places = Places(graph)
        self.learner = Learner(graph, weight)
        self.lock = threading.RLock()
        self.experience = Experience(self.learner.model, state, self.lock)
        self._conditions = Conditions(graph, self.learner.costs(unix_seconds(None, "now")))
        # A floor's own hazards belong to its file, and stay out of the state.
        self.hazards: tuple[Closure, ...] = ()
        if graph.hazards:
            self.hazards = (area_closure(self.places, graph.hazards),)

    def prepare(self) -> None:
        """Make routes fast now. Otherwise that happens, on a large network, at the ninth."""
        with self.lock:
            self.learner.shaping.tighten(self.conditions(unix_seconds(None, "now")).floor)

    def steadily(self, ask: Callable[..., Answer], *arguments: Any) -> Answer:
        """Call `ask`, whose questions all see one state, whatever others write meanwhile."""
        with self.lock:
            experience = self.experience
            experience.refresh()
            was_held, experience.is_held = experience.is_held, True
            try:
                return ask(*arguments)
            finally:
                experience.is_held = was_held

    def close(
        self,
        area: Any = None,
        *,
        road: tuple[Hashable, Hashable] | None = None,
        until: Time | None = None,
        level: float | str | None = None,
    ) -> str:
        """Close an area, on one level or all, or the road between two nodes. Returns its id."""
        if (area is None) == (road is None):
            raise InputError("Give either an area or a road to close.")
        end = math.inf if until is None else unix_seconds(until, "until")
        if road is None:
            closure = area_closure(
                self.places, area if level is None else OnLevel(area, level), end
            )
        else:
            closure = road_closure(self.places, road, end)
        self.experience.close(closure)
        return closure.id

    def reopen(self, closure_id: str) -> None:
        with self.lock:
            if any(closure.id == closure_id for closure in self.hazards):
                self.hazards = ()
            elif not self.experience.reopen(closure_id):
                raise InputError(f"There is no closure with the id {closure_id!r}.")

    def closures(self, at: Time | None = None) -> tuple[Closure, ...]:
        """The closures in force now, or at a time."""
        when = unix_seconds(at, "at")
        with self.lock:
            self.experience.refresh()
            closures = *self.hazards, *self.experience.closures.values()
            return tuple(closure for closure in closures if when < closure.until)

    def observe(self, nodes: Iterable[Hashable], times: Iterable[Time]) -> list[DriftEvent]:
        """Learn from one trip, given a time at each node. Returns the drift that it reveals."""
        with self.lock:
            trip = trip_through(self.places, nodes, times, self.learner.costs)
            return self.experience.observe(trip)

    def conditions(
        self,
        when: float,
        avoid: Any = None,
        pessimism: float = 0.0,
        *,
        explore: bool = False,
        lifts: bool | None = None,
    ) -> Conditions:
        """The costs for one question. They are valid for as long as the caller holds the lock."""
        closures = self.closures(when)  # first, since it takes in other processes' trips too
        costs = self.learner.costs(when, explore=explore)
        conditions = Conditions(self.network, costs, pessimism) if pessimism else self._conditions
        alarm = any(closure.area is not None for closure in closures)
        conditions.update(costs, closures, self._avoided(avoid, lifts, alarm=alarm))
        return conditions

    def _avoided(
        self, avoid: Any, lifts: bool | None = None, *, alarm: bool = False
    ) -> tuple[Closure, ...]:
        nothing = avoid is None or (isinstance(avoid, list | tuple) and not avoid)
        areas = () if nothing else (area_closure(self.places, avoid),)
        if lifts is None:
            lifts = not (self.network.cell_m and (alarm or areas))
        return areas if lifts else areas + lifts_off(self.network)
