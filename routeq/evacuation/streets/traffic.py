"""The street simulator: link queues with capacity, storage and spillback."""

import logging
import time
from collections.abc import Generator
from threading import Event
from typing import cast

import numpy as np

from routeq.evacuation.assignment.policies import groups_on
from routeq.evacuation.problem import Problem
from routeq.evacuation.simulation import Fate, Outcome, Queues, RoadUse, Trips
from routeq.evacuation.streets.changing_roads import ChangingRoads
from routeq.evacuation.streets.guides import Guides
from routeq.evacuation.streets.setting_out import set_out
from routeq.evacuation.streets.vicinity import vicinity_of
from routeq.evacuation.streets.waits import HELD_UP_S, WaitLog
from routeq.kernels.arrays import Counts, Links
from routeq.kernels.traffic.drivers import think_again
from routeq.kernels.traffic.events import BUSY, DONE, OUT_OF_DATE, STALLED, advance
from routeq.kernels.traffic.junctions import Junctions
from routeq.kernels.traffic.queues import (
    NOBODY,
    Traffic,
    held_up,
)
from routeq.network.network import Network

log = logging.getLogger(__name__)

MOST_FRAMES = 60
QUEUES_A_FRAME = 500
STEP_S = 30.0  # between one observation of the queues and the next
GIVE_UP_S = 60.0  # a driver who has stood so long on a locked ring leaves the route
LOCKED_S = 3600.0  # if nobody arrives for so long, people stop looking for ways round
_NOISE = 65_521  # draws, which are then used again
_STEPS_A_CALL = 2_000_000  # Ctrl-C works between calls
_PROGRESS_S = 3.0


def simulate_traffic(problem: Problem, trips: Trips, stop: Event | None = None) -> Outcome:
    """Play trips through link queues and junctions, among the problem's other traffic.

    Args:
        problem: The streets, the people and the hazard.
        trips: Who sets out when, and by which route. Whoever meets a closure or a full shelter
            turns to the nearest open exit.
        stop: If it is set from another thread, the run ends early and its outcome means nothing.

    Returns:
        Everybody's fate, and the queues.
    """
    if (near := vicinity_of(problem)) and (own := near.inward(trips)):
        return near.outward(_played(near.problem, own, set_out(near.problem, own), [], stop), trips)
    return _played(problem, trips, set_out(problem, trips), [], stop)


def as_driven(problem: Problem, trips: Trips) -> Trips:
    """The trips of those who get through, each on the route that it turns out to take.

    A route that comes back to a junction is cut short there, since no order should say to.
    """
    traffic = set_out(problem, trips)._replace(trail=np.empty((_STEPS_A_CALL, 2), np.int32))
    trails: list[Links] = []
    outcome, plan = _played(problem, trips, traffic, trails), trips.plan
    who, edge = np.concatenate(trails).T
    order = np.argsort(who, kind="stable")
    edge, first = edge[order], np.searchsorted(who[order], np.arange(len(trips.group) + 1))
    group, found = trips.group.copy(), dict[tuple[int, ...], int]()
    strays = outcome.turned_back | (trips.improvising & ~trips.guided)
    for index in np.flatnonzero(outcome.is_safe & strays).tolist():
        before = plan.edges[plan.start[group[index]] : traffic.travellers["step"][index]]
        after = edge[first[index] : first[index + 1]]
        route = _without_loops(problem.network, [*before.tolist(), *after.tolist()])
        way = plan.origin.item(group[index]), outcome.exit.item(index), *route
        group[index] = found.setdefault(way, len(plan) + len(found))
    plan = plan.joined(groups_on(problem, list(found)))
    safe = outcome.is_safe
    people = np.bincount(group[safe], trips.people[safe], len(plan)).astype(np.int64)
    return Trips(
        plan.with_people(people),
        (np.cumsum(people > 0) - 1)[group[safe]],
        trips.people[safe],
        trips.person[safe],
        trips.depart_s[safe],
        np.ones(safe.sum(), bool),
    )


def _without_loops(network: Network, edges: list[int]) -> list[int]:
    """A loop stays where its junction has turn restrictions, as it may be the way round one."""
    first_state = network.moves.first_state
    route: list[int] = []
    nodes = [network.tail.item(edge) for edge in edges[:1]]
    for edge in edges:
        node = network.head.item(edge)
        if node in nodes and first_state[node + 1] - first_state[node] == 1:
            step = nodes.index(node)
            del route[step:], nodes[step + 1 :]
        else:
            route.append(edge)
            nodes.append(node)
    return route


def _played(
    problem: Problem, trips: Trips, traffic: Traffic, trails: list[Links], stop: Event | None = None
) -> Outcome:
    run = playing(problem, trips, traffic, trails, stop)
    while True:
        try:
            next(run)
        except StopIteration as end:
            return cast(Outcome, end.value)


def playing(
    problem: Problem, trips: Trips, traffic: Traffic, trails: list[Links], stop: Event | None
) -> Generator[float, None, Outcome]:
    """Move for a step, observe, repair the values, and let those who are blocked choose again.

    Before each step it yields the time at which that ends, so that other runs can keep pace.
    """
    moves, counters = problem.network.moves, traffic.counters[0]
    junctions = problem.idle_junctions()
    guides = Guides(problem, trips)
    gumbel = np.random.default_rng([problem.seed, 3]).gumbel(size=_NOISE if guides.learns else 0)
    roads = ChangingRoads(problem, traffic, junctions, guides)
    frames = _QueueSamples()
    wait_log = WaitLog() if problem.has_buses else None
    step_s = STEP_S
    observe_s = step_s if guides.learns else np.inf
    steps = 0
    longest_wait_s = 0.0
    while not (stop and stop.is_set()):
        until_s = min(frames.next_s, observe_s, roads.next_s)
        yield until_s
        # Fixed values and no noise lead nobody in circles, so even a run that locks will end.
        has_given_up = min(longest_wait_s, until_s - counters["settled_s"]) > LOCKED_S
        noise = gumbel[:0] if has_given_up else gumbel
        arguments = traffic, junctions, moves, guides.guides, problem.goals[1], noise
        status = advance(*arguments, until_s, _STEPS_A_CALL)
        if len(traffic.trail):
            trails.append(traffic.trail[: counters["trail"]].copy())
            counters["trail"] = 0
        is_idle = counters["steps"] == steps
        if status == DONE or (
            status == STALLED and (not guides.learns or (has_given_up and is_idle))
        ):
            break
        if status == OUT_OF_DATE:
            guides.correct(traffic)
        elif status != BUSY and until_s == roads.next_s:
            roads.change()
        elif status != BUSY and until_s < observe_s:
            frames.take(traffic)
        elif status != BUSY:
            if wait_log:
                wait_log.note(traffic, until_s)
            if not has_given_up:
                longest_wait_s = guides.learn(traffic, until_s)
            # Steps grow while nothing moves, so that idle hours pass quickly.
            step_s = (
                np.clip(_quiet_until_s(traffic) - until_s, STEP_S, 2 * step_s)
                if is_idle
                else STEP_S
            )
            observe_s += step_s
            steps = counters["steps"]
            think_again(traffic, moves, guides.model.delay_s, trips.improvising, GIVE_UP_S, until_s)
    return _outcome(problem, trips, traffic, junctions, tuple(frames.taken), wait_log)


def _quiet_until_s(traffic: Traffic) -> float:
    """A time until which nothing will happen, unless somebody who is blocked chooses again."""
    position = traffic.agenda.position[0]
    if position["on_wheel"]:
        return 0.0
    closing = traffic.closing[traffic.counters[0]["closed"] :][:1]
    coming_s = [
        *traffic.agenda.times[: position["in_heap"]][:1],
        *traffic.queues["unsafe_s"][closing],
    ]
    return float(min(coming_s, default=np.inf)) - 1


class _QueueSamples:
    """Samples of the longest queues, evenly spaced however long the run turns out to be."""

    def __init__(self) -> None:
        self.taken: list[Queues] = []
        self.next_s = self._spacing_s = 15.0
        self._told = time.monotonic()

    def take(self, traffic: Traffic) -> None:
        queued = _held_up(traffic, self.next_s - HELD_UP_S)[0]
        edges = np.flatnonzero(queued)
        edges = edges[np.argsort(-queued[edges], kind="stable")[:QUEUES_A_FRAME]]
        self.taken.append(Queues(self.next_s, edges.astype(np.uint32), queued[edges]))
        if len(self.taken) == MOST_FRAMES:
            self.taken = self.taken[1::2]
            self._spacing_s *= 2
        if time.monotonic() > self._told + _PROGRESS_S:
            self._told = time.monotonic()
            share = np.average(
                traffic.travellers["fate"] == Fate.SAFE, weights=traffic.travellers["people"]
            )
            log.info("Simulated %.0f minutes: %.0f%% are safe", self.next_s / 60, 100 * share)
        self.next_s += self._spacing_s


def _outcome(
    problem: Problem,
    trips: Trips,
    traffic: Traffic,
    junctions: Junctions,
    frames: tuple[Queues, ...],
    wait_log: WaitLog | None,
) -> Outcome:
    roads = traffic.queues[: len(problem.time_s)]
    travellers = traffic.travellers[: len(trips.group)]
    queue_of = _held_up(traffic, np.inf)[1][: len(travellers)]
    is_stuck = travellers["fate"] == Fate.STUCK
    on_road = is_stuck & (queue_of != NOBODY)
    jammed = np.flatnonzero(roads["locked"])
    if is_stuck.any():  # whoever is in their way is stuck too
        jammed = np.union1d(jammed, np.flatnonzero(roads["waits_for"] != NOBODY))
    locked = jammed.astype(np.uint32)
    waits = wait_log.waits(traffic, problem.unsafe_s, locked) if wait_log else None
    travellers["node"][on_road] = problem.network.head[queue_of[on_road]]
    travellers["end_s"][is_stuck] = traffic.counters[0]["now_s"]
    safe = travellers["fate"] == Fate.SAFE
    last_s = problem.last_stretch_s[travellers["exit"][safe]] * travellers["pace"][safe]
    travellers["end_s"][safe] += last_s
    return Outcome(
        trips,
        fate=travellers["fate"].astype(np.int64),
        end_s=travellers["end_s"].copy(),
        node=travellers["node"].astype(np.int64),
        exit=travellers["exit"].astype(np.int64),
        turned_back=travellers["turned_back"] > 0,
        slack_s=travellers["slack_s"].copy(),
        waited_s=roads["waited_s"].copy(),
        queues=frames,
        gridlock=tuple(jammed.tolist()),
        use=RoadUse(
            roads["people"].copy(), roads["held"].copy(), junctions.turns["total"].copy(), waits
        ),
    )


def _held_up(traffic: Traffic, since_s: float) -> tuple[Counts, Links]:
    queued = np.zeros(len(traffic.head), np.int64)
    queue_of = np.full(len(traffic.travellers), NOBODY, np.int32)
    held_up(traffic, since_s, queued, queue_of)
    return queued, queue_of
