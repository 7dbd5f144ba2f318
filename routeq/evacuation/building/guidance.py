"""The building as the planner and the bound see it: a small network of gates and groups of people.

Port p is an edge from node 2p to node 2p + 1, with its gate's flow. Passages join ports, and the
people in each few metres of a zone share an origin, which is joined to that zone's ports.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from routeq.evacuation.bound import lower_bound_s
from routeq.evacuation.building.graphs import firsts, network_of, runs
from routeq.evacuation.building.legs import Legs
from routeq.evacuation.building.problem import Building
from routeq.evacuation.plan import Plan
from routeq.evacuation.planner import make_plan
from routeq.evacuation.problem import Problem
from routeq.evacuation.simulation import Fate, Outcome, Trips
from routeq.kernels.arrays import Counts, Floats
from routeq.kernels.routes import latest_departures

ORIGIN_M = 4.0
_UNLIMITED = 1e6


class Guidance(NamedTuple):
    """The plan, by person."""

    routes: list[list[tuple[int, float]]]  # the ports, each with the last moment to reach it
    route: Counts  # by person, or -1 for those whom the plan could not place


class Gated(NamedTuple):
    problem: Problem
    people: Counts  # the building's, in this problem's order


def crossing_m(building: Building) -> Floats:
    """By port: its shortest step, as a length of flat floor."""
    steps, ports = building.layout.steps, building.layout.ports
    edges = steps.edges[ports.steps, 0]
    length_m = building.time_s[edges] * building.usual_m_s
    length_m = np.where(edges < 0, steps.length_m[ports.steps], length_m)
    return np.minimum.reduceat(length_m, ports.first_step[:-1])


def guide(building: Building) -> Guidance:
    """Plan for all who have no exit assigned. Nobody is told to wait: a queue keeps its order."""
    people = np.flatnonzero(building.occupants.exit < 0)
    route, danger = np.full(len(building.ready_s), -1), building.danger
    if not len(people):
        return Guidance([], route)
    exits = building.layout.ports.gate[building.layout.ports.exit >= 0]
    queue_s = len(building.ready_s) / building.gate_per_s[np.unique(exits)].sum()
    about_s = float(np.quantile(building.ready_s, 0.9)) + queue_s + 30
    weight = danger.foreseen_weight(about_s, building.crowd.pessimism)
    problem, people = _gated(building, people, Legs(building.layout, danger.shut_s, weight, 0.0))
    trips = make_plan(problem).trips
    route[people[trips.person]] = trips.group
    return Guidance([_ports_of(problem, trips.plan, g) for g in range(len(trips.plan))], route)


def bound_s(building: Building, safe: Counts) -> float:
    """For those who were safe, with every walk at its shortest and only sure closures."""
    if not len(safe):
        return 0.0
    legs = Legs(building.layout, building.danger.shut_s, np.ones(len(building.layout.zone)), 0.0)
    problem, _ = _gated(building, safe, legs, least=True)
    count, groups = len(safe), len(problem.origins)
    none, zero = np.zeros(groups, np.int64), np.zeros(groups)
    edges = np.zeros(0, np.uint32)
    plan = Plan(edges, none, none, problem.origins, none, problem.people, zero, zero, zero, zero)
    group, one = np.repeat(np.arange(groups), problem.people), np.ones(count, np.int64)
    trips = Trips(plan, group, one, np.arange(count), problem.ready_s, one > 0)
    times = problem.ready_s
    outcome = Outcome(trips, one * Fate.SAFE, times, one * 0, one * 0, one < 0, times, times)
    return lower_bound_s(problem, outcome)


def least_pace(building: Building) -> Floats:
    """By person: no walk takes less than its usual time times this."""
    stairs, own = building.network.edges_of_kind("stair"), building.occupants.stair_speed_m_s
    usual = (building.network.length_m[stairs] / building.time_s[stairs]).min(initial=np.inf)
    return np.minimum(building.pace, np.where(own > 0, usual / np.maximum(own, 1e-9), np.inf))


def _gated(building: Building, people: Counts, legs: Legs, *, least: bool = False) -> Gated:
    layout, ports, passages = building.layout, building.layout.ports, building.layout.passages
    nodes, count = building.occupants.node[people], len(ports.zone)
    tile = np.floor(building.network.xy[nodes] / ORIGIN_M)
    options, person = runs(layout.first_port, layout.zone[nodes])
    walk_m = legs.at(options, nodes[person])
    # A hazard may cut a zone in two, so those who share an origin must reach the same ports.
    reach = np.bincount(person, np.sqrt(options + 2.0) * (walk_m < np.inf), len(nodes))
    keys = np.column_stack([layout.zone[nodes], tile, reach])
    _, first, origin = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    pairs, pair = np.unique(origin[person] * count + options, return_inverse=True)
    from_origin, to_port = np.divmod(pairs, count)
    out_m = np.bincount(pair, walk_m) / np.bincount(pair)
    if least:
        np.minimum.at(out_m, pair, walk_m)

    every = np.arange(count)
    tail = np.concatenate([2 * every, 2 * passages.first + 1, 2 * count + from_origin])
    head = np.concatenate([2 * every + 1, 2 * passages.second, 2 * to_port])
    time_s = np.concatenate([crossing_m(building), legs.across(least=least), out_m])
    time_s /= building.usual_m_s
    per_s = np.append(building.gate_per_s[ports.gate], np.full(len(tail) - count, _UNLIMITED))
    shut_s = np.maximum.reduceat(building.danger.shut_s[ports.steps], ports.first_step[:-1])
    # A gate that shuts still lets through whoever has set foot in it.
    unsafe_s = np.where(shut_s > 0, shut_s + time_s[:count] * building.pace.max(), 0.0)
    unsafe_s = np.append(unsafe_s, np.full(len(tail) - count, np.inf))
    node_unsafe_s = np.full(2 * count + len(first), np.inf)
    if not least and (building.danger.spreads or (shut_s < np.inf).any()):
        latest = _latest(building)
        entries, passage = runs(ports.first_step, passages.first)
        across_s, leave_s = np.full(len(passages.first), -np.inf), np.full(len(pairs), -np.inf)
        starts = layout.steps.head[ports.steps[entries]]
        at = legs.records["start"]
        np.maximum.at(
            across_s, passage, latest[at[passages.second[passage]] + layout.local[starts]]
        )
        np.maximum.at(leave_s, pair, latest[at[options] + layout.local[nodes[person]]])
        closes_s = np.append(across_s, leave_s)
        unsafe_s[count:] = np.where(closes_s > 0, closes_s.clip(0) + time_s[count:], 0.0)
        node_unsafe_s[2 * count :] = 0
        np.maximum.at(node_unsafe_s, 2 * count + origin, building.danger.deadly_s[nodes])

    kept = np.flatnonzero(time_s < np.inf)
    kept = kept[np.argsort(head[kept], kind="stable")]
    time_s = time_s[kept].clip(0 if least else 1e-3)
    order = np.lexsort([building.ready_s[people], origin])
    doors = [(2 * np.flatnonzero(ports.exit == i) + 1) for i in range(len(building.exits))]
    problem = Problem(
        network=network_of(building.network, tail[kept], head[kept], time_s, len(node_unsafe_s)),
        time_s=time_s,
        capacity_per_s=per_s[kept],
        storage=np.full(len(kept), _UNLIMITED),
        unsafe_s=unsafe_s[kept],
        node_unsafe_s=node_unsafe_s,
        origins=(2 * count + np.arange(len(first))).astype(np.uint32),
        first_person=firsts(origin, len(first)),
        ready_s=building.ready_s[people[order]],
        pace=(least_pace(building) if least else building.pace)[people[order]],
        exits=tuple(
            exit._replace(nodes=own.astype(np.uint32))
            for exit, own in zip(building.exits, doors, strict=True)
        ),
    )
    return Gated(replace(problem, margin_s=building.margin_s, seed=building.seed), people[order])


def _latest(building: Building) -> Floats:
    """Laid out as the ports' own legs are: the last moment to set out from a cell for a port."""
    layout, danger = building.layout, building.danger
    steps, ports = layout.steps, layout.ports
    unsafe_s = np.minimum(danger.shut_s, danger.deadly_s[steps.head])
    unsafe_s[unsafe_s <= 0] = -np.inf
    found = []
    for index, (moves, inner) in enumerate(layout.zones):
        time_s, inner_s = steps.length_m[inner] / building.usual_m_s, unsafe_s[inner]
        for port in range(layout.first_port[index], layout.first_port[index + 1]):
            through = ports.steps[ports.first_step[port] : ports.first_step[port + 1]]
            latest = np.full(len(moves.node), -np.inf)
            latest[layout.local[steps.tail[through[unsafe_s[through] > 0]]]] = np.inf
            closes_s = unsafe_s[through].max()
            if closes_s == inner_s.min(initial=np.inf) == np.inf:
                latest[:] = np.inf
            else:
                limit_s, choice = np.minimum(inner_s, closes_s), np.empty(len(latest), np.int32)
                latest_departures(moves, time_s, limit_s, latest, choice)
                latest = np.minimum(latest, closes_s)
            found.append(latest)
    return np.concatenate(found)


def _ports_of(problem: Problem, plan: Plan, group: int) -> list[tuple[int, float]]:
    ports, latest_s, head = [], np.inf, problem.network.head
    for edge in plan.route(group)[::-1].tolist():
        if head.item(edge) % 2 == 0:
            ports.append((head.item(edge) // 2, min(latest_s, problem.unsafe_s.item(edge))))
        latest_s = min(latest_s, problem.unsafe_s.item(edge)) - problem.time_s.item(edge)
    return ports[::-1]
