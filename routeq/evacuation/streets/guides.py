"""What people on the streets know: the learner's values, repaired as queues and closures come.

The simulator's waits are the observations, `QueueModel` is the model, and `Values.repair` plans.
"""

from copy import deepcopy

import numpy as np

from routeq.evacuation.assignment.policies import exit_costs, goes_own_way_on
from routeq.evacuation.problem import Problem
from routeq.evacuation.simulation import Trips
from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.traffic.drivers import HEARD, MET, ONWARD, Guide, observe
from routeq.kernels.traffic.junctions import OPEN
from routeq.kernels.traffic.queues import Traffic
from routeq.learning.queue_model import QueueModel
from routeq.learning.values import Ends, Values
from routeq.readers.osm.surroundings import MAIN_ROADS

SIDE_STREET_S = 120.0  # what it counts to leave a junction by one that is not the usual way
THREATENED = 100.0  # under a plan, the factor on a road beyond the rim that the hazard will reach


class _Destination:
    """Values toward one set of goals, on the roads that are believed to be open."""

    def __init__(self, problem: Problem, time_s: Floats, goals: Ends, *, wary: bool) -> None:
        """Drivers who are `wary` avoid the side streets that are nobody's usual way."""
        network = problem.network
        self._unsafe_s = problem.unsafe_s
        self._usual_s = np.where(problem.unsafe_s > 0, time_s, np.inf)
        self._closing = np.flatnonzero((self._usual_s < np.inf) & (problem.unsafe_s < np.inf))
        self._values = Values(network.moves, self._usual_s, goals)
        if wary and problem.junctions:
            is_controlled = problem.junctions.approaches["control"] != OPEN
            is_strange = np.bincount(network.head, is_controlled, len(network.xy))[network.tail] > 0
            is_strange &= ~network.tagged("highway", *MAIN_ROADS)
            is_strange[network.moves.edge[self._values.choice[self._values.choice >= 0]]] = False
            self._usual_s[is_strange] += SIDE_STREET_S  # No value rests on these, so none changes.
        self._cost = self._usual_s.copy()
        self._best_s = self._usual_s.copy() if problem.road_changes else self._usual_s
        self.goals = goals
        values = self._values
        self.guide = Guide(self._cost, values.value, values.value.copy(), values.choice)

    def close(self, by_s: float, goals: Ends) -> None:
        """Take in the roads that have closed by a time, and goals of which some may be lost."""
        is_closed = self._unsafe_s[self._closing] <= by_s
        if is_closed.any() or (goals.costs != self.goals.costs).any():
            edges = self._closing[is_closed].astype(np.uint32)
            self._closing = self._closing[~is_closed]
            self._best_s[edges] = self._usual_s[edges] = self._cost[edges] = np.inf
            self.goals = goals
            self._values.repair(self._cost, edges, goals)

    def slow(self, edges: Indices, extra_s: Floats) -> None:
        """Take in how much longer some edges take than at their best, until they change again."""
        usual_s = self._best_s[edges] + extra_s
        differs = usual_s != self._usual_s[edges]
        self._usual_s[edges] = usual_s
        self.expect(edges[differs], np.zeros(differs.sum()))

    def expect(self, edges: Indices, delay_s: Floats) -> None:
        """Take in the delays on some edges."""
        cost = self._usual_s.take(edges) + delay_s
        differs = np.flatnonzero(cost != self._cost.take(edges))
        if len(differs):
            edges = edges[differs]
            self._cost[edges] = cost[differs]
            self._values.repair(self._cost, edges, self.goals)


class Guides:
    """The three sets of values that people with no route steer by.

    `HEARD` leads to the exits, and knows of a closure or a full shelter only after `news_s`. `MET`
    is for those who have come upon one, and knows of all so far. `ONWARD` leads on from the rim.
    """

    def __init__(self, problem: Problem, trips: Trips) -> None:
        self._problem = problem
        self._improvising = improvising = trips.improvising
        self.model = QueueModel(len(problem.time_s), problem.news_s)
        self._refusing_s = np.where(problem.room > 0, np.inf, -np.inf)  # by exit: since when
        time_s, exits = problem.time_s, self._exits(0.0, 0.0)
        heard = onward = met = _Destination(problem, time_s, exits, wary=improvising)
        if improvising:
            moves = problem.network.moves
            heard = deepcopy(met, {id(moves): moves})  # They start alike, and share the network.
        if problem.onward:
            time_s = np.where(problem.onward.roads, time_s, np.inf)
            if trips.guided.any():
                time_s[problem.unsafe_s < np.inf] *= THREATENED
            onward = _Destination(problem, time_s, problem.onward.goals, wary=True)
        self._by_guide = {HEARD: heard, MET: met, ONWARD: onward}
        self._learning = [heard] if improvising else []
        if problem.onward and (
            improvising or problem.others or goes_own_way_on(problem, trips.plan).any()
        ):
            self._learning.append(onward)
        self.guides = heard.guide, met.guide, onward.guide

    @property
    def learns(self) -> bool:
        """Whether anybody may heed the queues."""
        return bool(self._learning or self._problem.others or self._problem.has_buses)

    def learn(self, traffic: Traffic, now: float) -> float:
        """Observe the roads in use, and repair the values. Returns the longest wait seen."""
        edges = traffic.watched[: traffic.counters[0]["watched"]]
        observed_s = np.empty(len(edges))
        observe(traffic, observed_s, now)
        delay_s = self.model.learn(edges, observed_s, now)
        if self._improvising:
            heard_s = now - self._problem.news_s
            self._by_guide[HEARD].close(heard_s, self._exits(heard_s, now))
        for destination in self._learning:
            destination.expect(edges, delay_s)
        return float(observed_s.max(initial=0.0))

    def follow_roads(self, now: float) -> None:
        """Take in the timed changes. A shut road or exit costs what is left of the wait for it."""
        problem = self._problem
        for destination in dict.fromkeys(self._by_guide.values()):
            is_late = self._improvising and destination is self._by_guide[HEARD]
            known_s = max(now - problem.news_s, 0.0) if is_late else now
            if changes := problem.road_changes:
                extra_s = changes.trip_s(known_s, now) - problem.time_s[changes.edges]
                destination.slow(changes.edges, extra_s)
            leads_to_exits = destination in (self._by_guide[HEARD], self._by_guide[MET])
            if leads_to_exits and problem.exit_waits:
                destination.close(-np.inf, self._exits(known_s, now))

    def correct(self, traffic: Traffic) -> None:
        """Bring up to date the guide of the traveller who has just found a road or exit barred."""
        now = traffic.counters[0]["now_s"]
        traveller = traffic.travellers[traffic.queues[traffic.counters[0]["here"]]["first"]]
        destination = self._by_guide[traveller["guide"]]
        if traveller["guide"] == ONWARD:
            destination.close(now, destination.goals)
            return
        if destination.guide.choice[traveller["state"]] < 0:
            self._refusing_s[traveller["exit"]] = now
        destination.close(now, self._exits(now, now))
        if self._improvising and destination not in self._learning:
            self._learning.append(destination)

    def _exits(self, known_s: float, now: float) -> Ends:
        wait_s = np.maximum(self._problem.exit_opens_s(max(known_s, 0.0)) - now, 0)
        return exit_costs(self._problem, np.where(self._refusing_s > known_s, wait_s, np.inf))
