"""Link queues. A traveller leaves an edge once its time is up, the one ahead has had its headway,
and the next edge has room. Each edge is a queue, and so is each kerb where people wait to set out.
"""

from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import FIRST_GOAL, NO_WAY, Counts, Floats, Indices, Links, Moves
from routeq.kernels.heap import pop, push
from routeq.kernels.jit import inline, lean_kernel

MOVING, SAFE, CAUGHT, CUT_OFF = range(4)  # a traveller's fate
DONE, PAUSED, NEEDS_POLICY = range(3)
NOBODY = -1
JUNCTION_S = 30.0  # a ring of edges this short is one junction, such as a roundabout
MOST_TURN_OFFS = 20  # for one traveller, so that nobody circles for ever
LOOK_AGAIN_S = 30.0  # for a way off a locked ring
_LONGEST_RING = 1000  # edges
_IN_TURN_S = 1e-6  # keeps the order of queues that wake together

QUEUE = np.dtype(
    [
        ("time_s", "f8"),
        ("headway_s", "f8"),
        ("unsafe_s", "f8"),
        ("free_s", "f8"),  # when the next may leave
        ("waited_s", "f8"),  # summed over people
        ("room", "i4"),
        ("first", "i4"),
        ("last", "i4"),
        ("first_blocked", "i4"),  # the queues that wait for room on this one
        ("last_blocked", "i4"),
        ("next_blocked", "i4"),
        ("waits_for", "i4"),  # the edge that blocks this queue
        ("locked", "i4"),  # whether it was in gridlock when the hazard reached it
        ("promised", "i4"),  # the edge on which its first traveller has a place already
        ("turn_off", "i4"),  # the move by which its first traveller leaves a locked ring
        ("looking", "i4"),  # whether it waits to look for such a move again
    ],
    align=True,
)
TRAVELLER = np.dtype(
    [
        ("due_s", "f8"),  # at the end of its edge; later, when its fate was settled
        ("pace", "f8"),
        ("slack_s", "f8"),  # the least time by which it was ahead of the hazard
        ("start", "i8"),  # its route runs from here to `stop`
        ("step", "i8"),
        ("stop", "i8"),
        ("behind", "i4"),
        ("people", "i4"),
        ("exit", "i4"),
        ("state", "i4"),  # once it has left its route, and NOBODY until then
        ("node", "i4"),  # where it started; later, where its fate was settled
        ("fate", "i4"),
        ("turn_offs", "i4"),  # how many more it may make
    ],
    align=True,
)
Records = np.ndarray


class Traffic(NamedTuple):
    queues: Records  # the edges, then the kerbs
    travellers: Records
    edges: Indices  # the routes
    head: Indices
    node_unsafe_s: Floats
    room: Floats  # by exit, as is the next
    reach_by_s: Floats
    closing: Counts  # the edges that become unsafe, in that order
    times: Floats  # a heap of the queues whose first traveller may be able to move
    events: Indices
    counters: Counts  # the heap's size, edges closed, queues `looking`, and rows of `trail`
    trail: Links  # if it has rows: a traveller and an edge, for each step off a route
    clock: Floats  # one number
    improvising: bool  # whether travellers turn off a ring that has locked


@inline
def _wake(traffic: Traffic, size: int, edge: int, now: float) -> int:
    """Give the queue that has waited longest for an edge its turn."""
    road = traffic.queues[edge]
    blocked = road["first_blocked"]
    road["first_blocked"] = traffic.queues[blocked]["next_blocked"]
    traffic.queues[blocked]["waits_for"] = NOBODY
    return push(traffic.times, traffic.events, size, now, blocked)


@lean_kernel
def _block(traffic: Traffic, size: int, here: int, onto: int, now: float) -> int:
    """Let a queue wait for an edge. If that locks a junction, its ring moves up by one place.

    Drivers keep a junction clear, which these queues know nothing of. A longer ring is gridlock.
    """
    queues = traffic.queues
    queues[here]["next_blocked"], queues[here]["waits_for"] = NOBODY, onto
    if queues[onto]["first_blocked"] == NOBODY:
        queues[onto]["first_blocked"] = here
    else:
        queues[queues[onto]["last_blocked"]]["next_blocked"] = here
    queues[onto]["last_blocked"] = here

    ahead, ring_s = onto, queues[here]["time_s"]
    while ahead != here and ahead != NOBODY and ring_s <= JUNCTION_S:
        ahead, ring_s = queues[ahead]["waits_for"], ring_s + max(queues[ahead]["time_s"], 0.5)
    if ahead == here and ring_s <= JUNCTION_S:
        while queues[ahead]["waits_for"] != NOBODY:
            edge = queues[ahead]["promised"] = queues[ahead]["waits_for"]
            queues[edge]["room"] -= 1
            while queues[edge]["first_blocked"] != NOBODY:
                size = _wake(traffic, size, edge, now)
            ahead = edge
    return size


@inline
def _leads_back(queues: Records, ahead: int, edge: int) -> bool:
    """Whether the queue `ahead` waits for `edge`, by way of any others."""
    for _ in range(_LONGEST_RING):
        if ahead == NOBODY:
            break
        if ahead == edge:
            return True
        ahead = queues[ahead]["waits_for"]
    return False


@lean_kernel
def _close(traffic: Traffic, size: int, edge: int) -> int:
    road = traffic.queues[edge]
    road["locked"] = road["looking"] or _leads_back(traffic.queues, road["waits_for"], edge)
    while road["first"] != NOBODY:
        caught = traffic.travellers[road["first"]]
        caught["fate"], caught["due_s"] = CAUGHT, road["unsafe_s"]
        caught["node"], road["first"] = traffic.head[edge], caught["behind"]
    while road["first_blocked"] != NOBODY:
        size = _wake(traffic, size, edge, road["unsafe_s"])
    return size


@lean_kernel
def _state_reached(traffic: Traffic, moves: Moves, index: int) -> int:
    traveller = traffic.travellers[index]
    if traveller["state"] != NOBODY:
        return int(traveller["state"])
    state = moves.first_state[traveller["node"]]
    for step in range(traveller["start"], traveller["step"]):
        for out in range(moves.first_out[state], moves.first_out[state + 1]):
            if moves.edge[moves.leaving[out]] == traffic.edges[step]:
                state = moves.target[moves.leaving[out]]
                break
    return int(state)


@lean_kernel
def _turn_off(traffic: Traffic, moves: Moves, to_go_s: Floats, here: int, now: float) -> int:
    """Of those at the junctions of a locked ring, send the one who loses least down a free road.

    Returns that traveller's queue, or NOBODY if there is no free road that leads to an exit.
    """
    queues, least_s, edge = traffic.queues, np.inf, here
    chosen, chosen_state, chosen_move = NOBODY, NOBODY, NOBODY
    while True:
        index = queues[edge]["first"]
        state = _state_reached(traffic, moves, index)
        for out in range(moves.first_out[state], moves.first_out[state + 1]):
            move = int(moves.leaving[out])
            road = queues[moves.edge[move]]
            loss_s = road["time_s"] + to_go_s[moves.target[move]] - to_go_s[state]
            free = road["room"] > 0 and now + road["time_s"] < road["unsafe_s"]
            if free and loss_s < least_s and traffic.travellers[index]["turn_offs"] > 0:
                least_s, chosen, chosen_state, chosen_move = loss_s, edge, state, move
        edge = queues[edge]["waits_for"]
        if edge == here:
            break
    if chosen != NOBODY:
        traveller = traffic.travellers[queues[chosen]["first"]]
        traveller["state"], queues[chosen]["turn_off"] = chosen_state, chosen_move
        traveller["turn_offs"] -= 1
    return chosen


@lean_kernel
def _unlock(
    traffic: Traffic, moves: Moves, to_go_s: Floats, size: int, here: int, now: float
) -> int:
    """Have somebody turn off the ring that `here` has just closed, now or when a road frees."""
    queues = traffic.queues
    chosen = _turn_off(traffic, moves, to_go_s, here, now)
    if chosen != NOBODY:
        edge = queues[chosen]["waits_for"]
        while queues[edge]["first_blocked"] != NOBODY:
            size = _wake(traffic, size, edge, now)
    elif size > traffic.counters[2]:  # others are still moving
        edge = queues[here]["waits_for"]
        queues[here]["looking"] = 1
        traffic.counters[2] += 1
        while queues[edge]["first_blocked"] != NOBODY:
            is_here = queues[edge]["first_blocked"] == here
            size = _wake(traffic, size, edge, now + LOOK_AGAIN_S * is_here)
    return size


@inline
def _is_refused(traffic: Traffic, index: int, now: float) -> bool:
    """Whether a traveller finds the exit full, or the last stretch to it cut off."""
    traveller = traffic.travellers[index]
    exit = traveller["exit"]
    return bool(traffic.room[exit] < traveller["people"] or now > traffic.reach_by_s[exit])


@inline
def _note_step(trail: Links, counters: Counts, index: int, edge: int) -> None:
    if counters[3] < len(trail):
        trail[counters[3], 0], trail[counters[3], 1] = index, edge
        counters[3] += 1


@lean_kernel
def advance(
    traffic: Traffic,
    moves: Moves,
    choice: Links,
    to_go_s: Floats,
    goal_exits: Counts,
    until_s: float,
    budget: int,
) -> int:
    """Run until a time, or until the policy for those who have turned back is out of date."""
    queues, travellers, edges = traffic.queues, traffic.travellers, traffic.edges
    times, events, closing = traffic.times, traffic.events, traffic.closing
    size, closed, roads = traffic.counters[0], traffic.counters[1], len(traffic.head)
    now, status = traffic.clock[0], PAUSED
    for _ in range(budget):
        closes = queues[closing[closed]]["unsafe_s"] if closed < len(closing) else np.inf
        if size == 0 and closes == np.inf:
            status = DONE
            break
        if size == 0 or closes < times[0]:
            size, closed = _close(traffic, size, closing[closed]), closed + 1
            continue
        if times[0] > until_s:
            break
        now, here = times[0], events[0]
        queue = queues[here]
        index = queue["first"]
        if queue["looking"]:
            queue["looking"], traffic.counters[2] = 0, traffic.counters[2] - 1
        if index == NOBODY:  # the hazard took them
            size = pop(times, events, size)
            continue

        traveller = travellers[index]
        onto, move, fate = NOBODY, NO_WAY, MOVING
        if here >= roads and now > traffic.node_unsafe_s[traveller["node"]]:
            fate = CAUGHT
        elif traveller["state"] == NOBODY:
            if traveller["step"] < traveller["stop"]:
                onto = int(edges[traveller["step"]])
                turns_back = now >= queues[onto]["unsafe_s"]
            else:
                fate, turns_back = SAFE, _is_refused(traffic, index, now)
            if turns_back:
                traveller["state"] = _state_reached(traffic, moves, index)
                continue
        else:
            move = choice[traveller["state"]]
            if queue["turn_off"] != NOBODY:
                move, queue["turn_off"] = queue["turn_off"], NOBODY
            if move == NO_WAY:  # before a closure, a driver may turn where that is forbidden
                move = choice[moves.first_state[moves.node[traveller["state"]]]]
            if move == NO_WAY:
                fate = CUT_OFF
            elif move >= 0:
                onto = int(moves.edge[move])
                if now >= queues[onto]["unsafe_s"]:
                    status = NEEDS_POLICY
                    break
            else:
                fate, traveller["exit"] = SAFE, goal_exits[FIRST_GOAL - move]
                if _is_refused(traffic, index, now):
                    status = NEEDS_POLICY
                    break

        size = pop(times, events, size)
        promised = queue["promised"]
        if promised != NOBODY:
            queues[promised]["room"], queue["promised"] = queues[promised]["room"] + 1, NOBODY
        if onto != NOBODY and queues[onto]["room"] <= 0 and onto != promised:
            size = _block(traffic, size, here, onto, now)
            if traffic.improvising and _leads_back(queues, queue["waits_for"], here):
                size = _unlock(traffic, moves, to_go_s, size, here, now)
            continue

        queue["first"], queue["free_s"] = traveller["behind"], now + queue["headway_s"]
        queue["waited_s"] += (now - traveller["due_s"]) * traveller["people"]
        queue["room"] += 1
        traveller["slack_s"] = min(traveller["slack_s"], queue["unsafe_s"] - now)
        if queue["first"] != NOBODY:
            ready = max(travellers[queue["first"]]["due_s"], queue["free_s"])
            size = push(times, events, size, ready, here)
        turn = now
        while queue["first_blocked"] != NOBODY:  # all wake, as the first may have turned back
            size, turn = _wake(traffic, size, here, turn), turn + _IN_TURN_S

        if onto == NOBODY:
            traveller["fate"], traveller["due_s"] = fate, now
            if here < roads:
                traveller["node"] = traffic.head[here]
            if fate == SAFE:
                traffic.room[traveller["exit"]] -= traveller["people"]
                spare_s = traffic.reach_by_s[traveller["exit"]] - now
                traveller["slack_s"] = min(traveller["slack_s"], spare_s)
            continue
        road = queues[onto]
        if move >= 0:
            traveller["state"] = moves.target[move]
            _note_step(traffic.trail, traffic.counters, index, onto)
        else:
            traveller["step"] += 1
        traveller["due_s"], traveller["behind"] = now + road["time_s"] * traveller["pace"], NOBODY
        road["room"] -= 1
        if road["first"] == NOBODY:
            road["first"] = index
            size = push(times, events, size, max(traveller["due_s"], road["free_s"]), onto)
        else:
            travellers[road["last"]]["behind"] = index
        road["last"] = index
    traffic.counters[0], traffic.counters[1], traffic.clock[0] = size, closed, now
    return status


@lean_kernel
def held_up(traffic: Traffic, since_s: float, queued: Counts, queue_of: Links) -> None:
    """Count by queue the people who were due by a time, and note the queue that each is in."""
    for here in range(len(traffic.queues)):
        index = traffic.queues[here]["first"]
        while index != NOBODY and traffic.travellers[index]["due_s"] <= since_s:
            queued[here] += traffic.travellers[index]["people"]
            queue_of[index], index = here, traffic.travellers[index]["behind"]
