"""The Capacity Constrained Route Planner (Lu, George and Shekhar 2005), compiled, as a baseline.

It finds the earliest arrival from any source that still has people, sends as many as that route's
capacity allows, reserves it, and repeats. Here travel times stay exact and capacity is reserved in
steps. Waiting on the way, which no plan can order, is moved to the origin when the plan is played.
"""

import numba
import numpy as np

from routeq.evacuation.plan import Plan
from routeq.kernels.heap import pop, push


def ccrp(problem, step_s):
    """A plan for a problem with no delays, hazards or shelter limits, and one person a vehicle."""
    moves = problem.network.moves
    exit_at = np.full(len(moves.node), -1)
    exit_at[problem.goals[0]] = problem.goals[1]
    out = moves.first_out, moves.target[moves.leaving], moves.edge[moves.leaving]
    steps = 256
    while True:
        found = _reserve(
            *out,
            problem.open_time_s(),
            problem.capacity_per_s * step_s,
            problem.start_states,
            problem.people.copy(),
            exit_at,
            float(step_s),
            steps := 8 * steps,
        )
        if found[0]:
            break
    edges, table = np.array(found[1], np.uint32), np.array(found[2])
    origin, exit, people, length = table[:, :4].T.astype(np.int64)
    time_s, leave_s = table[:, 4].copy(), table[:, 5].copy()
    until_s = leave_s + step_s * (people - 1) / people
    return Plan(
        edges,
        np.cumsum(length) - length,
        length.copy(),
        problem.origins[origin],
        exit.copy(),
        people.copy(),
        time_s,
        np.full(len(people), np.inf),
        leave_s,
        until_s,
    )


@numba.njit(error_model="numpy")
def _reserve(
    first_out, target, edge_of, time_s, per_step, sources, waiting, exit_at, step_s, steps
):
    states = len(exit_at)
    taken = np.zeros((len(time_s), steps), np.int32)
    skip = np.zeros((len(time_s), steps), np.int32)  # how far on to look for a step with room
    arrival, entered = np.empty(states), np.empty(states, np.int64)
    via, before = np.empty(states, np.int64), np.empty(states, np.int64)
    times, items = np.empty(states + len(target)), np.empty(states + len(target), np.uint32)
    origin_at = np.full(states, -1)
    origin_at[sources] = np.arange(len(sources))
    edges, groups = [0][:0], [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)][:0]
    while True:
        arrival[:], size, goal = np.inf, 0, -1
        for origin in range(len(sources)):
            if waiting[origin] > 0:
                arrival[sources[origin]], via[sources[origin]] = 0.0, -1
                size = push(times, items, size, 0.0, sources[origin])
        while size > 0 and goal < 0:
            now, state = times[0], np.int64(items[0])
            size = pop(times, items, size)
            if now > arrival[state]:
                continue
            if exit_at[state] >= 0:
                goal = state
            for move in range(first_out[state], first_out[state + 1]):
                edge, onward = edge_of[move], target[move]
                if now + time_s[edge] >= arrival[onward]:
                    continue
                first = step = int(now / step_s)
                while step < steps and skip[edge, step] > 0:
                    step += skip[edge, step]
                if step >= steps - 1:
                    return False, edges, groups
                if step > first:
                    skip[edge, first] = step - first
                reached = max(now, step * step_s) + time_s[edge]
                if reached < arrival[onward]:
                    arrival[onward], via[onward], before[onward] = reached, edge, state
                    entered[onward] = step
                    size = push(times, items, size, reached, onward)
        if goal < 0:
            return True, edges, groups

        path, state = [0][:0], goal
        while via[state] >= 0:
            path.append(state)
            state = before[state]
        origin, trip_s = origin_at[state], 0.0
        flow = waiting[origin]
        for state in path:
            edge, step = via[state], entered[state]
            flow = min(flow, _room(per_step[edge], step) - taken[edge, step])
        for state in path[::-1]:
            edge, step = via[state], entered[state]
            taken[edge, step] += flow
            if taken[edge, step] >= _room(per_step[edge], step):
                skip[edge, step] = 1
            trip_s += time_s[edge]
            if flow > 0:
                edges.append(edge)
        if flow > 0:
            waiting[origin] -= flow
            counts = float(origin), float(exit_at[goal]), float(flow), float(len(path))
            groups.append((*counts, trip_s, max(arrival[goal] - trip_s, 0.0)))


@numba.njit
def _room(per_step, step):
    """Whole vehicles in each step, which add up to the edge's capacity."""
    return int(np.ceil(per_step * (step + 1))) - int(np.ceil(per_step * step))
