"""Prioritized sweeping for one trip: shaping keeps the backups to states that can be on its route.

Values spread backward from the goal, so the potential is a lower bound on the cost from the start,
and states are backed up in order of value plus potential. That is the order of their shaped values.
"""

from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import FIRST_GOAL, Flags, Floats, Indices, Links, Moves
from routeq.kernels.heap import pop, push
from routeq.kernels.jit import inline, kernel


class Scratch(NamedTuple):
    """One thread's working memory. `focus` cleans what it touched, so a trip costs no more."""

    value: Floats  # by state; infinite between calls
    choice: Links
    settled: Flags
    touched: Indices
    priorities: Floats  # the heap: room for every move and goal
    items: Indices


@inline
def _straight_line(space: Floats, node: int, start_nodes: Indices) -> float:
    nearest = np.inf
    for start in start_nodes:
        square = 0.0
        for axis in range(3):
            square += (space[node, axis] - space[start, axis]) ** 2
        nearest = min(nearest, square)
    return float(np.sqrt(nearest))


@kernel
def focus(
    moves: Moves,
    cost: Floats,
    space: Floats,
    cost_per_m: float,
    start_states: Indices,
    start_costs: Floats,
    goal_states: Indices,
    goal_values: Floats,
    scratch: Scratch,
) -> tuple[float, int]:
    """The least total cost and the start that has it. `scratch.choice` holds the way."""
    value, choice, settled, touched, priorities, items = scratch
    start_nodes = moves.node[start_states]
    size = count = 0
    for goal in range(len(goal_states)):
        state = goal_states[goal]
        if goal_values[goal] < value[state]:
            if value[state] == np.inf:
                touched[count], count = state, count + 1
            value[state], choice[state] = goal_values[goal], FIRST_GOAL - goal
    for state in touched[:count]:
        potential = cost_per_m * _straight_line(space, moves.node[state], start_nodes)
        size = push(priorities, items, size, value[state] + potential, state)

    best, best_start = np.inf, -1
    while size > 0 and priorities[0] < best:
        state = items[0]
        size = pop(priorities, items, size)
        if settled[state]:
            continue
        settled[state] = True
        for start in range(len(start_states)):
            if start_states[start] == state and start_costs[start] + value[state] < best:
                best, best_start = start_costs[start] + value[state], start
        for move in range(moves.first_in[state], moves.first_in[state + 1]):
            q, earlier = cost[moves.edge[move]] + value[state], moves.source[move]
            if q < value[earlier] and not settled[earlier]:
                if value[earlier] == np.inf:
                    touched[count], count = earlier, count + 1
                value[earlier], choice[earlier] = q, move
                potential = cost_per_m * _straight_line(space, moves.node[earlier], start_nodes)
                size = push(priorities, items, size, q + potential, earlier)

    for state in touched[:count]:
        value[state], settled[state] = np.inf, False
    return best, best_start
