"""Prioritized sweeping over the whole network: back up states in order of value until none changes.

The order need only be rough, because a state that improves is queued again. So the queue is a
window of buckets, which beats a heap by more than the repeated work costs. States beyond the window
wait in one more list, and the window moves on to them when it runs dry.
"""

import numpy as np

from routeq.kernels.arrays import FIRST_GOAL, NO_WAY, Floats, Index, Indices, Links, Moves
from routeq.kernels.jit import inline, kernel

BUCKETS = 1024  # the list after the last bucket holds the states beyond the window


@inline
def _unlink(ring: Indices, state: Index) -> None:
    before, after = ring[state, 0], ring[state, 1]
    ring[before, 1] = after
    ring[after, 0] = before
    ring[state, 0] = ring[state, 1] = state


@inline
def _append(ring: Indices, anchor: Index, state: Index) -> None:
    """Move a state to the end of a list. A state in no list is a ring of one."""
    _unlink(ring, state)
    last = ring[anchor, 0]
    ring[last, 1] = ring[anchor, 0] = state
    ring[state, 0], ring[state, 1] = last, anchor


@kernel
def empty_queue(states: int) -> Indices:
    """Doubly linked rings: a row for each state, then an anchor for each list."""
    ring = np.empty((states + BUCKETS + 1, 2), np.uint32)
    for row in range(len(ring)):
        ring[row, 0] = ring[row, 1] = row
    return ring


@kernel
def sweep(
    moves: Moves,
    cost: Floats,
    goal_states: Indices,
    goal_values: Floats,
    value: Floats,
    choice: Links,
    ring: Indices,
    usual_width: float,
) -> None:
    """Spread the goals' values, and those of any states already queued. Leaves the queue empty."""
    first_in, source, edge = moves.first_in, moves.source, moves.edge
    states = len(value)
    beyond = states + BUCKETS
    for goal in range(len(goal_states)):
        state = goal_states[goal]
        if goal_values[goal] < value[state]:
            value[state], choice[state] = goal_values[goal], FIRST_GOAL - goal
            _append(ring, beyond, state)

    width = usual_width
    while ring[beyond, 1] != beyond:
        lowest, waiting, state = np.inf, 0, ring[beyond, 1]
        while state != beyond:
            lowest, waiting, state = min(lowest, value[state]), waiting + 1, ring[state, 1]
        per_cost, state = 1 / width, ring[beyond, 1]
        while state != beyond:
            following, bucket = ring[state, 1], (value[state] - lowest) * per_cost
            if bucket < BUCKETS:
                _append(ring, np.uint32(states + int(bucket)), state)
            state = following

        backups = 0
        for anchor in range(states, beyond):
            while ring[anchor, 1] != anchor:
                state = ring[anchor, 1]
                _unlink(ring, state)
                backups += 1
                onward = value[state]
                for move in range(first_in[state], first_in[np.uint32(state + 1)]):
                    q, earlier = cost[edge[move]] + onward, source[move]
                    if q < value[earlier]:
                        value[earlier], choice[earlier] = q, move
                        bucket = min((q - lowest) * per_cost, BUCKETS)
                        _append(ring, np.uint32(states + int(bucket)), earlier)
        # Very uneven costs would have the waiting list scanned again and again for little work.
        width = width * 4 if backups * 8 < waiting else max(usual_width, width / 4)


@kernel
def forget(
    moves: Moves,
    cost: Floats,
    head: Indices,
    changed: Indices,
    goal_states: Indices,
    goal_values: Floats,
    value: Floats,
    choice: Links,
    ring: Indices,
) -> None:
    """Drop the values that rested on changed edges or goals, and queue what `sweep` must redo."""
    first_in, source = moves.first_in, moves.source
    lost = np.empty(len(value), np.uint32)
    count = 0
    for goal in range(len(goal_states)):
        state = goal_states[goal]
        if choice[state] == FIRST_GOAL - goal and value[state] < goal_values[goal]:
            choice[state], lost[count], count = NO_WAY, state, count + 1
    for edge in changed:
        states = moves.first_state[head[edge]], moves.first_state[head[edge] + 1]
        for move in range(first_in[states[0]], first_in[states[1]]):
            state, q = source[move], cost[edge] + value[moves.target[move]]
            if moves.edge[move] == edge and choice[state] == move and value[state] < q:
                choice[state], lost[count], count = NO_WAY, state, count + 1

    done = 0
    while done < count:
        state, done = lost[done], done + 1
        value[state] = np.inf
        for move in range(first_in[state], first_in[state + 1]):
            if choice[source[move]] == move:
                choice[source[move]], lost[count], count = NO_WAY, source[move], count + 1

    beyond = len(value) + BUCKETS
    for index in range(count):
        state = lost[index]
        for out in range(moves.first_out[state], moves.first_out[state + 1]):
            target = moves.target[moves.leaving[out]]
            if value[target] < np.inf:
                _append(ring, beyond, target)
    for edge in changed:
        for target in range(moves.first_state[head[edge]], moves.first_state[head[edge] + 1]):
            if value[target] < np.inf:
                _append(ring, beyond, np.uint32(target))


@kernel
def follow(moves: Moves, choice: Links, state: int) -> tuple[Indices, int]:
    """The edges that the choices lead along from a state with a way, and the goal they reach."""
    steps, at = 0, state
    while choice[at] >= 0:
        steps, at = steps + 1, moves.target[choice[at]]
    edges = np.empty(steps, np.uint32)
    for step in range(steps):
        edges[step], state = moves.edge[choice[state]], moves.target[choice[state]]
    return edges, FIRST_GOAL - choice[at]
