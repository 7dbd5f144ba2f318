"""Time-dependent searches, on roads whose queues and closures are known.

Nobody overtakes in a queue, so setting out later never arrives sooner. That makes Dijkstra's search
exact, forward for the earliest arrival and backward for the latest departure.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from routeq.kernels.arrays import NO_WAY, Counts, Floats, Indices, Links, Moves
from routeq.kernels.heap import pop, push
from routeq.kernels.jit import inline, kernel, lean_kernel

QUEUED, SEEN, WORK = range(3)  # the counts of a search
_JUST_S = 1e-3
# numba's own `int` keeps a value unsigned or literal, and each such type compiles a callee again.
whole = cast(Callable[[Any], int], np.int64)


class Waits(NamedTuple):
    """The queues of one run. Whoever is due at an edge's end from `due_s` on waits to `leave_s`."""

    first: Counts  # by edge, into the next two
    due_s: Floats  # rising within an edge, as is the next
    leave_s: Floats


class TimedRoads(NamedTuple):
    """Roads as time passes."""

    moves: Moves
    time_s: Floats  # by edge, as is the next
    unsafe_s: Floats
    waits: Waits


class TimedSearch(NamedTuple):
    """What a search has found so far. It can be used again."""

    arrival_s: Floats  # by state, as are the next two
    move: Links  # into it
    seen: Indices  # lists the states that have an arrival
    priorities: Floats  # a heap
    items: Indices
    counts: Counts


def new_search(moves: Moves) -> TimedSearch:
    """Room for one search at a time."""
    states = len(moves.node)
    room = states + len(moves.edge)
    return TimedSearch(
        arrival_s=np.full(states, np.inf),
        move=np.full(states, NO_WAY, np.int32),
        seen=np.zeros(states, np.uint32),
        priorities=np.zeros(room),
        items=np.zeros(room, np.uint32),
        counts=np.zeros(3, np.int64),
    )


@inline
def _first_above(values: Floats, low: int, high: int, value: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low


@inline
def _leaves_s(roads: TimedRoads, edge: int, enter_s: float) -> float:
    waits = roads.waits
    due_s = enter_s + roads.time_s[edge]
    first = waits.first[edge]
    after = _first_above(waits.due_s, first, waits.first[edge + 1], due_s)
    return float(due_s if after == first else max(due_s, waits.leave_s[after - 1]))


@inline
def _enter_by_s(roads: TimedRoads, edge: int, leave_s: float) -> float:
    waits = roads.waits
    stop = waits.first[edge + 1]
    # A queue that never clears is too long even for somebody who has all the time there is.
    late = _first_above(waits.leave_s, waits.first[edge], stop, min(leave_s, 1e300))
    due_s = leave_s if late == stop else min(leave_s, waits.due_s[late] - _JUST_S)
    return float(due_s - roads.time_s[edge])


@inline
def _offer(search: TimedSearch, state: int, move: int, arrival_s: float) -> None:
    counts = search.counts
    if search.arrival_s[state] == np.inf:
        search.seen[counts[SEEN]] = state
        counts[SEEN] += 1
    search.arrival_s[state] = arrival_s
    search.move[state] = move
    counts[QUEUED] = push(search.priorities, search.items, counts[QUEUED], arrival_s, state)


@inline
def start_search(search: TimedSearch, state: int, now: float) -> None:
    """Forget the last search, and set out from a state."""
    for index in range(search.counts[SEEN]):
        search.arrival_s[search.seen[index]] = np.inf
    search.counts[SEEN] = 0
    search.counts[QUEUED] = 0
    _offer(search, state, NO_WAY, now)


@inline
def settle_next(roads: TimedRoads, search: TimedSearch) -> int:
    """The next state that can be reached ahead of the hazard, or `NO_WAY` if there is none."""
    moves, counts = roads.moves, search.counts
    while counts[QUEUED]:
        state = whole(search.items[0])
        now = search.priorities[0]
        counts[QUEUED] = pop(search.priorities, search.items, counts[QUEUED])
        if now > search.arrival_s[state]:
            continue
        counts[WORK] += 1
        for out in range(moves.first_out[state], moves.first_out[state + 1]):
            move = whole(moves.leaving[out])
            edge, target = moves.edge[move], whole(moves.target[move])
            then = _leaves_s(roads, edge, now)
            if then < search.arrival_s[target] and then < roads.unsafe_s[edge]:
                _offer(search, target, move, then)
        return int(state)
    return NO_WAY


@lean_kernel
def move_onto(moves: Moves, state: int, edge: int) -> int:
    """The move from a state along an edge, or `NO_WAY` if that turn is barred."""
    for out in range(moves.first_out[state], moves.first_out[state + 1]):
        if moves.edge[moves.leaving[out]] == edge:
            return whole(moves.leaving[out])
    return NO_WAY


@lean_kernel
def pass_along(roads: TimedRoads, state: int, now: float, edge: int) -> tuple[int, float]:
    """The state and time after an edge, if one is given. The time is infinite if it is cut."""
    if edge < 0:
        return state, now
    move = move_onto(roads.moves, state, edge)
    then = _leaves_s(roads, edge, now)
    if move == NO_WAY or then >= roads.unsafe_s[edge]:
        return state, np.inf
    return whole(roads.moves.target[move]), then


@lean_kernel
def reach(
    roads: TimedRoads,
    search: TimedSearch,
    state: int,
    now: float,
    until_s: float,
    node: int,
    edge: int,
) -> int:
    """Search until a time, or to a node from which an edge, if one is given, can be entered.

    Returns:
        The state reached there, or `NO_WAY`.
    """
    start_search(search, state, now)
    while True:
        state = settle_next(roads, search)
        if state == NO_WAY or search.arrival_s[state] > until_s:
            return NO_WAY
        if roads.moves.node[state] == node and (
            edge < 0 or move_onto(roads.moves, state, edge) != NO_WAY
        ):
            return state


@kernel
def moves_to(moves: Moves, search: TimedSearch, state: int) -> Counts:
    """The moves by which the last search reached a state, in order."""
    found = []
    while search.move[state] != NO_WAY:
        found.append(whole(search.move[state]))
        state = whole(moves.source[search.move[state]])
    return np.array(found[::-1], np.int64)


@lean_kernel
def drive(
    roads: TimedRoads, known: TimedRoads, route: Counts, now: float
) -> tuple[int, float, float]:
    """Follow some moves, but enter no edge that the driver knows cannot be passed in time.

    Returns:
        The moves begun, the time after them, and the least time to spare. If that is not above 0,
        a queue held the vehicle on its last edge until the hazard came, or for good.
    """
    slack_s = np.inf
    for step in range(len(route)):
        edge = roads.moves.edge[route[step]]
        if _leaves_s(known, edge, now) >= roads.unsafe_s[edge]:
            return step, now, slack_s
        then = _leaves_s(roads, edge, now)
        if then >= roads.unsafe_s[edge]:
            return step + 1, roads.unsafe_s[edge], 0.0
        now = then
        slack_s = min(slack_s, roads.unsafe_s[edge] - now)
    return len(route), now, slack_s


@lean_kernel
def set_off_by_s(roads: TimedRoads, route: Counts, by_s: float) -> float:
    """The last moment to set off on some moves, and be through them by a time."""
    for step in range(len(route) - 1, -1, -1):
        edge = roads.moves.edge[route[step]]
        by_s = _enter_by_s(roads, edge, min(by_s, roads.unsafe_s[edge]))
    return by_s


@lean_kernel
def back_up_deadlines(roads: TimedRoads, search: TimedSearch, latest_s: Floats) -> None:
    """By state: the last moment to leave it for a goal.

    On entry `latest_s` is each goal's own deadline, and minus infinity elsewhere.
    """
    moves, priorities, items = roads.moves, search.priorities, search.items
    size = 0
    for goal in range(len(latest_s)):
        if latest_s[goal] > -np.inf:
            size = push(priorities, items, size, -latest_s[goal], goal)
    while size:
        state = items[0]
        by_s = -priorities[0]
        size = pop(priorities, items, size)
        if by_s < latest_s[state]:
            continue
        search.counts[WORK] += 1
        for move in range(moves.first_in[state], moves.first_in[state + 1]):
            edge, source = moves.edge[move], moves.source[move]
            enter_s = _enter_by_s(roads, edge, min(by_s, roads.unsafe_s[edge] - _JUST_S))
            if enter_s >= 0 and enter_s > latest_s[source]:
                latest_s[source] = enter_s
                size = push(priorities, items, size, -enter_s, source)
