"""The state of the street simulator at second 0."""

from collections.abc import Sequence

import numpy as np

from routeq.evacuation.problem import Exit, Problem
from routeq.evacuation.simulation import Trips
from routeq.kernels.arrays import Counts, Floats, Indices
from routeq.kernels.traffic.agenda import empty_agenda
from routeq.kernels.traffic.drivers import HEARD, OWN_ROUTE
from routeq.kernels.traffic.queues import (
    COUNTERS,
    NOBODY,
    QUEUE,
    TRAVELLER,
    Records,
    Traffic,
    open_kerbs,
)

WAVE_M_S = 5.0  # at which a gap moves back through a queue of cars


def set_out(problem: Problem, trips: Trips) -> Traffic:
    """Line everybody up by time of departure: at their first edge, or else at their node."""
    roads = len(problem.time_s)
    travellers, routes = _travellers(problem, trips)
    kerb = roads + travellers["node"].astype(np.int64)
    has_route = (travellers["guide"] == OWN_ROUTE) & (travellers["stop"] > travellers["start"])
    kerb[has_route] = routes[travellers["start"][has_route]]
    order = np.lexsort([travellers["due_s"], kerb])
    kerb = kerb[order]
    travellers["behind"][order[:-1]] = np.where(kerb[1:] == kerb[:-1], order[1:], NOBODY)
    leaders = order[np.flatnonzero(np.diff(kerb, prepend=-1))]

    queues = np.zeros(roads + len(leaders), QUEUE)
    queues["first"] = queues["first_blocked"] = queues["waits_for"] = queues["promised"] = NOBODY
    queues["first"][roads:] = leaders
    edges = queues[:roads]
    edges["time_s"] = problem.time_s
    edges["unsafe_s"] = problem.unsafe_s
    edges["room"] = np.clip(problem.storage, 1, 1e9)
    edges["wave_s"] = wave_s(
        problem, slice(None), problem.time_s, problem.capacity_per_s, problem.storage
    )
    kerb_by_s = problem.node_unsafe_s[travellers["node"]]
    own_s = kerb_by_s[: len(trips.person)]
    np.minimum(own_s, problem.wait_by_s[trips.person], out=own_s)
    counters = np.zeros(1, COUNTERS)
    counters["on_the_way"] = np.count_nonzero(travellers["people"])
    closing = np.flatnonzero((problem.unsafe_s > 0) & (problem.unsafe_s < np.inf))
    traffic = Traffic(
        queues=queues,
        travellers=travellers,
        counters=counters,
        edges=routes,
        head=problem.network.head,
        twin=problem.network.twin,
        node_unsafe_s=problem.node_unsafe_s,
        kerb_by_s=kerb_by_s,
        room=problem.room.copy(),
        reach_by_s=problem.reach_by_s,
        person_s=np.array([3600 / exit.flow_per_h for exit in problem.exits], float),
        street_s=np.array([3600 / exit.street_per_h for exit in problem.exits], float),
        street=_first_on_each_street(problem.exits),
        street_free_s=np.zeros(len(problem.exits)),
        exit_free_s=np.zeros(len(problem.exits)),
        exit_opens_s=np.zeros(len(problem.exits)),
        is_rim=np.array([exit.leaves_zone and bool(problem.onward) for exit in problem.exits]),
        closing=closing[np.argsort(problem.unsafe_s[closing], kind="stable")],
        watched=np.zeros(roads + 1, np.uint32),
        agenda=empty_agenda(len(queues) + roads, len(travellers)),
        trail=np.empty((0, 2), np.int32),
    )
    open_kerbs(traffic)
    return traffic


def _first_on_each_street(exits: Sequence[Exit]) -> Counts:
    first: dict[tuple[int, ...], int] = {}
    return np.array([first.setdefault(e.lanes, i) for i, e in enumerate(exits)], np.int64)


def wave_s(
    problem: Problem, edges: Indices | slice, time_s: Floats, per_s: Floats, storage: Floats
) -> Floats:
    """How long a gap takes to reach the back of some edges, but never so long as to cut flow."""
    if not problem.network.mode.motorised:
        return np.zeros(len(time_s))
    longest_s = np.maximum((storage - 2) / per_s - time_s, 0)
    return np.minimum(np.nan_to_num(problem.network.length_m[edges]) / WAVE_M_S, longest_s)


def _travellers(problem: Problem, trips: Trips) -> tuple[Records, Indices]:
    """The evacuees and then the other traffic, and the edges of their routes."""
    plan, group = trips.plan, trips.group
    others, routes = problem.others, plan.edges
    travellers = np.zeros(len(group) + (len(others.route) if others else 0), TRAVELLER)
    own, rest = np.split(travellers, [len(group)])
    own["due_s"] = trips.depart_s
    own["pace"] = problem.pace[trips.person]
    own["start"] = plan.start[group]
    own["stop"] = (plan.start + plan.length)[group]
    own["way_on"] = plan.way_on[group]
    own["people"] = trips.people
    own["exit"] = plan.exit[group]
    own["node"] = plan.origin[group]
    own["is_guided"] = trips.guided
    own["guide"] = np.where(trips.improvising & ~trips.guided, HEARD, OWN_ROUTE)
    if others:
        edges, start, length = others.routes
        rest["due_s"] = others.depart_s
        rest["pace"] = 1.0
        rest["start"] = len(routes) + start[others.route]
        rest["stop"] = rest["start"] + length[others.route]
        rest["node"] = others.origin[others.route]
        rest["guide"] = others.guide[others.route]
        routes = np.concatenate([routes, edges])
    travellers["step"] = travellers["start"]
    travellers["state"] = problem.network.moves.first_state[travellers["node"]]
    travellers["slack_s"] = np.inf
    travellers["behind"] = NOBODY
    return travellers, routes
