"""Planning on roads that change with time, and toward exits that pass only so many.

The planner needs roads that stay as they are. It is given steady ones that stand for the real
ones, and each of its trials is played on the real ones.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from routeq.evacuation.assignment.planner import make_plan
from routeq.evacuation.assignment.policies import nearest_exit
from routeq.evacuation.assignment.windows import orderable
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import Exit, Problem, RoadChanges, with_deadlines
from routeq.evacuation.simulation import Outcome, Trips, objective, trips_of
from routeq.evacuation.streets.traffic import simulate_traffic
from routeq.kernels.arrays import Counts, Floats
from routeq.ragged import ranges

MOST_ROUNDS = 3  # Each takes the length of the evacuation from the last.
SETTLED = 0.05  # a length that moves by a smaller share needs no further round
_SAMPLES = (np.arange(64) + 0.5) / 64
_LONG_BUSY_S = 300.0
_BUSY_SHARE = 0.7  # of the time from an exit's first arrival to its last
_LEAST_SHARE = 0.02  # of an edge's or an exit's flow


def nearest_trips(problem: Problem, *, mind_room: bool = True) -> Trips:
    """All take the nearest exit, as the roads are at the start. They may go round a closure."""
    plan = nearest_exit(at_the_start(problem), mind_room=mind_room)
    return trips_of(problem, plan, guided=not _changes_with_time(problem))


def _changes_with_time(problem: Problem) -> bool:
    return bool(problem.road_changes or problem.exit_waits)


def at_the_start(problem: Problem) -> Problem:
    """The same problem, in which a road takes its time at second 0 and any wait until it opens."""
    if not (changes := problem.road_changes):
        return problem
    time_s = problem.time_s.copy()
    time_s[changes.edges] = changes.trip_s(0.0, 0.0)
    return replace(problem, time_s=time_s)


def planned_for_changes(problem: Problem) -> Outcome:
    """Make a plan that allows for timed road changes and for the flows of exits.

    Args:
        problem: The placed scenario.

    Returns:
        The best plan found, as it played out.
    """
    changes = problem.road_changes
    has_flows = any(exit.flow_per_h < np.inf for exit in problem.exits)
    tried = []
    if not len(problem.origins) or not (has_flows or _changes_with_time(problem)):
        tried.append(make_plan(problem))
        if not _is_held_at_an_exit(problem, tried[0]):
            return tried[0]
    has_flows |= bool(tried)
    # A road or an exit that shuts for a while can be waited for, or else be used only until then.
    outlooks = [changes]
    if changes and (never := _never_reopening(changes)):
        outlooks.append(never)
    exits = [problem.exits]
    if problem.exit_waits:
        exits.append(tuple(map(_lost_when_shut, problem.exits)))
    first = simulate_traffic(problem, nearest_trips(problem))
    for outlook, own_exits in product(outlooks, exits):
        end_s = first.last_arrival_s
        last = None
        for _ in range(MOST_ROUNDS):
            steady = _steady(replace(problem, exits=own_exits), outlook, end_s, last)
            last = make_plan(steady, partial(_played, problem))
            tried.append(_with_true_times(problem, steady, last))
            is_settled = abs(last.last_arrival_s - end_s) <= SETTLED * end_s
            end_s = last.last_arrival_s
            if is_settled and (len(tried) > 1 or not has_flows):
                break
    return max(tried, key=objective)


def _is_held_at_an_exit(problem: Problem, outcome: Outcome) -> bool:
    """Whether the street to some exit is so busy that a plan should allow for it."""
    safe = outcome.is_safe
    arrived = np.bincount(outcome.exit[safe], outcome.trips.people[safe], len(problem.exits))
    busy_s = arrived * problem.exit_person_s
    for exit in np.flatnonzero(busy_s > _LONG_BUSY_S).tolist():
        if busy_s[exit] > _BUSY_SHARE * np.ptp(outcome.end_s[safe & (outcome.exit == exit)]):
            return True
    return False


def _never_reopening(changes: RoadChanges) -> RoadChanges | None:
    """The changes if a road that shuts after being open stayed shut. None if that is so anyway."""
    is_shut = changes.opens_s > 0
    is_lost = np.logical_or.accumulate(is_shut & np.logical_or.accumulate(~is_shut))
    opens_s = np.where(is_lost, np.inf, changes.opens_s)
    return None if np.array_equal(opens_s, changes.opens_s) else changes._replace(opens_s=opens_s)


def _lost_when_shut(exit: Exit) -> Exit:
    return exit._replace(cut_off_s=min(exit.cut_off_s, exit.waits[0][0])) if exit.waits else exit


def _steady(
    problem: Problem, changes: RoadChanges | None, end_s: float, last: Outcome | None
) -> Problem:
    """Each road takes its mean time and wait, and passes its mean flow from then until `end_s`."""
    time_s = problem.time_s.copy()
    per_s = problem.capacity_per_s.copy()
    storage = problem.storage.copy()
    if changes:
        edges, each = changes.edges, np.arange(len(changes.edges))
        ready_s = np.quantile(problem.ready_s, _SAMPLES)[:, None]
        opens_s = changes.opens_s[changes.stage_at(ready_s), each]
        wait_s = np.where(opens_s < np.inf, np.maximum(opens_s - ready_s, 0), 0).mean(axis=0)
        from_s = ready_s.min() + wait_s
        until_s = np.minimum(np.maximum(end_s, from_s), changes.shuts_for_good_s - 1e-3)
        from_s = np.minimum(from_s, until_s)
        stages = changes.stage_at(from_s + _SAMPLES[:, None] * (until_s - from_s))
        flows = (changes.opens_s == 0) / changes.approaches["headway_s"]
        per_s[edges] = np.maximum(flows[stages, each].mean(axis=0), _LEAST_SHARE * per_s[edges])
        time_s[edges] = changes.time_s[stages, each].mean(axis=0) + wait_s
        storage[edges] = changes.storage[stages, each].min(axis=0)
    per_s = np.minimum(per_s, _into_exits_per_s(problem, last))
    junctions = problem.junctions and problem.idle_junctions()
    for key in ("open_s", "headway_s", "discharge_s") if junctions else ():
        assert junctions is not None
        junctions.approaches[key] *= problem.capacity_per_s / per_s
    steady = replace(problem, time_s=time_s, capacity_per_s=per_s, storage=storage)
    return with_deadlines(replace(steady, junctions=junctions, road_changes=None), changes)


def _into_exits_per_s(problem: Problem, last: Outcome | None) -> Floats:
    """By edge: its share of the flow of the exit that it leads to, as a plan used them."""
    network = problem.network
    per_s = np.full(len(problem.time_s), np.inf)
    load = np.zeros(len(per_s))
    if last:
        load = last.trips.plan.along(last.trips.plan.people, len(per_s))
    for exit in np.flatnonzero(problem.exit_person_s * problem.room.clip(max=1)).tolist():
        edges = np.flatnonzero(np.isin(network.head, problem.exits[exit].nodes))
        arrived = last.trips.people[last.is_safe & (last.exit == exit)].sum() if last else 0
        share = np.maximum(load[edges] / arrived, _LEAST_SHARE) if arrived else 1.0
        per_s[edges] = share / (problem.exit_person_s[exit] * problem.people_per_vehicle)
    return per_s


def _steps(plan: Plan) -> tuple[Counts, Counts]:
    """Every edge of every route, after its group."""
    group = np.repeat(np.arange(len(plan)), plan.length)
    return group, plan.edges[ranges(plan.start, plan.length)].astype(np.int64)


def _played(problem: Problem, steady: Problem, trips: Trips) -> Outcome:
    """Play a trial. Those who would stand at a shut road, in others' way, wait at home instead."""
    if not (changes := problem.road_changes):
        return simulate_traffic(problem, trips)
    plan = trips.plan
    group, edges = _steps(plan)
    before_s = np.cumsum(problem.time_s[edges]) - problem.time_s[edges]
    before_s -= before_s[np.searchsorted(group, group)]
    column = np.minimum(changes.edges.searchsorted(edges), len(changes.edges) - 1)
    changing = changes.edges[column] == edges
    group, edges, column = group[changing], edges[changing], column[changing]

    first_s = np.nan_to_num(trips.by_group()[1], posinf=0.0)
    pace = problem.slowest_pace[problem.origin_at(plan.origin)]
    there_s = first_s[group] + before_s[changing] * pace[group]
    opens_s = changes.opens_s[changes.stage_at(there_s), column]
    wait_s = np.zeros(len(plan))
    np.maximum.at(wait_s, group, np.where(opens_s < np.inf, opens_s - there_s, 0))
    gone_by_s = plan.latest_s - problem.margin_s
    wait_s = np.minimum(wait_s, gone_by_s - first_s)
    waits = wait_s > 1
    allowed_s = np.bincount(group, (steady.time_s - problem.time_s)[edges], len(plan))
    from_s = np.where(waits, first_s + wait_s, plan.from_s)
    later_s = np.minimum(plan.until_s + np.minimum(wait_s, allowed_s), gone_by_s)
    until_s = np.maximum(plan.until_s, np.where(waits, np.maximum(later_s, from_s), 0))
    held = orderable(problem, replace(plan, from_s=from_s, until_s=until_s), patient=True)
    return simulate_traffic(problem, trips_of(steady, held) if waits.any() else trips)


def _with_true_times(problem: Problem, steady: Problem, outcome: Outcome) -> Outcome:
    """A group's time with no queue has no wait for a road in it either."""
    plan = outcome.trips.plan
    group, edges = _steps(plan)
    added_s = np.bincount(group, (steady.time_s - problem.time_s)[edges], len(plan))
    time_s = plan.time_s - added_s * problem.slowest_pace[problem.origin_at(plan.origin)]
    return replace(outcome, trips=replace(outcome.trips, plan=replace(plan, time_s=time_s)))
