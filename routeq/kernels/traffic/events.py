"""The simulator's loop.

A traveller leaves an edge once its time is up, the one ahead has had its headway, and the next edge
has room.
"""

import numpy as np

from routeq.kernels.arrays import FIRST_GOAL, NO_WAY, Counts, Floats, Moves
from routeq.kernels.jit import inline, lean_kernel
from routeq.kernels.prefetch import prefetch
from routeq.kernels.traffic.agenda import NO_EVENT, drop_next, is_empty, next_event, schedule
from routeq.kernels.traffic.drivers import (
    HEARD,
    ONWARD,
    OWN_ROUTE,
    Guide,
    choose,
    leave_route,
    turn_back,
)
from routeq.kernels.traffic.junctions import (
    NO_TURN,
    Junctions,
    count_turn,
    turn_headway_s,
    turn_onto,
)
from routeq.kernels.traffic.queues import (
    CAUGHT,
    CUT_OFF,
    MOVING,
    NOBODY,
    SAFE,
    Traffic,
    block,
    close,
    free_place,
    has_room,
    leave_road,
    place_arrives,
    wake_blocked,
)

DONE, PAUSED, STALLED, BUSY, OUT_OF_DATE = range(5)  # why `advance` returns
BREAKDOWN_S = 10.0  # a car that has been held up for so long starts from a standstill
PATIENCE_S = 120.0  # nobody looks for a way round a road that opens sooner than this


@inline
def _is_refused(traffic: Traffic, index: int, now: float) -> bool:
    """Whether a traveller finds the exit full, or the last stretch to it cut off."""
    traveller = traffic.travellers[index]
    exit = traveller["exit"]
    return bool(traffic.room[exit] < traveller["people"] or now > traffic.reach_by_s[exit])


@inline
def _settle(traffic: Traffic, here: int, fate: int, now: float) -> None:
    """Give the first of a queue its fate."""
    traveller = traffic.travellers[traffic.queues[here]["first"]]
    traveller["fate"] = fate
    traveller["end_s"] = now
    if here < len(traffic.head):
        traveller["node"] = traffic.head[here]
    if fate == SAFE:
        exit, people = traveller["exit"], traveller["people"]
        traffic.room[exit] -= people
        traffic.exit_free_s[exit] = now + people * traffic.person_s[exit]
        traffic.street_free_s[traffic.street[exit]] = now + people * traffic.street_s[exit]
        spare_s = traffic.reach_by_s[exit] - now
        traveller["slack_s"] = min(traveller["slack_s"], spare_s)


@inline
def _depart(traffic: Traffic, junctions: Junctions, here: int, onto: int, now: float) -> None:
    """Take the first out of a queue, and let the next one follow after its headway."""
    queue = traffic.queues[here]
    traveller = traffic.travellers[queue["first"]]
    queue["first"] = traveller["behind"]
    queue["free_s"] = now  # a kerb has no headway
    if here < len(traffic.head):
        wait_s = now - traveller["due_s"]
        approach = junctions.approaches[here]
        headway_s = approach["headway_s"]
        turn = turn_onto(junctions, here, onto)
        if turn != NO_TURN:
            headway_s = turn_headway_s(junctions, here, turn, now)
            count_turn(junctions, here, turn, now)
        if wait_s > BREAKDOWN_S:
            headway_s = max(headway_s, approach["discharge_s"])
            queue["held"] += 1 - queue["was_blocked"]
        queue["free_s"] = now + headway_s
        queue["was_blocked"] = 0
        queue["recent_leavers"] += 1
        queue["recent_wait_s"] += wait_s
        queue["waited_s"] += wait_s * traveller["people"]
        queue["people"] += traveller["people"]
        traveller["slack_s"] = min(traveller["slack_s"], queue["unsafe_s"] - now)
    if queue["first"] != NOBODY:
        schedule(
            traffic.agenda, max(traffic.travellers[queue["first"]]["due_s"], queue["free_s"]), here
        )
    if here < len(traffic.head):
        free_place(traffic, here, now)


@inline
def _enter(traffic: Traffic, index: int, onto: int, now: float) -> None:
    traveller, road, counters = traffic.travellers[index], traffic.queues[onto], traffic.counters[0]
    traveller["due_s"] = now + road["time_s"] * traveller["pace"]
    traveller["behind"] = NOBODY
    road["room"] -= 1
    if road["first"] == NOBODY:
        road["first"] = index
        schedule(traffic.agenda, max(traveller["due_s"], road["free_s"]), onto)
    else:
        traffic.travellers[road["last"]]["behind"] = index
    road["last"] = index
    counters["steps"] += 1
    if not road["is_watched"]:
        road["is_watched"] = 1
        traffic.watched[counters["watched"]] = onto
        counters["watched"] += 1


@inline
def _note_step(traffic: Traffic, index: int, edge: int) -> None:
    row = traffic.counters[0]["trail"]
    if row < len(traffic.trail):
        traffic.trail[row, 0] = index
        traffic.trail[row, 1] = edge
        traffic.counters[0]["trail"] += 1


@inline
def _intention(
    traffic: Traffic,
    moves: Moves,
    guides: tuple[Guide, Guide, Guide],
    goal_exits: Counts,
    gumbel: Floats,
    here: int,
    now: float,
) -> tuple[int, int, int]:
    """What the first of a queue would do next: its edge, its move if it has no route, its fate.

    With no edge it leaves the road. Its fate is `MOVING` if that settles nothing new.
    """
    index = traffic.queues[here]["first"]
    traveller = traffic.travellers[index]
    guide = traveller["guide"]
    if here >= len(traffic.head) and now > traffic.kerb_by_s[index]:
        return NOBODY, NO_WAY, CAUGHT
    if guide == OWN_ROUTE:
        if traveller["step"] < traveller["stop"]:
            return int(traffic.edges[traveller["step"]]), NO_WAY, MOVING
        arrives = traveller["people"] and traveller["fate"] != SAFE
        return NOBODY, NO_WAY, SAFE if arrives else MOVING

    choice, node = guides[guide].choice, moves.node[traveller["state"]]
    if choice[traveller["state"]] == NO_WAY:  # Before a closure, a driver may turn anywhere.
        traveller["state"] = moves.first_state[node]
    move = int(choice[traveller["state"]])
    if move >= 0:
        if len(gumbel):
            move = choose(traffic, moves, guides[guide], gumbel, here, now)
        return int(moves.edge[move]), move, MOVING
    if guide == ONWARD:  # They are safe already, unless they are stranded in the hazard's path.
        is_stranded = move == NO_WAY and traffic.node_unsafe_s[node] < np.inf
        return NOBODY, NO_WAY, CUT_OFF if is_stranded else MOVING
    if move == NO_WAY:
        return NOBODY, NO_WAY, CUT_OFF
    traveller["exit"] = goal_exits[FIRST_GOAL - move]
    return NOBODY, NO_WAY, SAFE


@inline
def _wait_or_go_round(
    traffic: Traffic, moves: Moves, here: int, opens_s: float, until_s: float, now: float
) -> None:
    """The first of a queue finds its way shut until one time, and perhaps busy until a later."""
    index = traffic.queues[here]["first"]
    traveller = traffic.travellers[index]
    guide = traveller["guide"]
    is_told_to_wait = traveller["is_guided"] and traveller["fate"] != SAFE
    is_surprised = guide == HEARD or (guide == OWN_ROUTE and not is_told_to_wait)
    if is_surprised and opens_s - now > PATIENCE_S:
        turn_back(traffic, moves, index)  # Its new guide weighs the wait against a way round.
        traveller["state"] = moves.first_state[moves.node[traveller["state"]]]
        return
    traffic.queues[here]["was_blocked"] = 1
    drop_next(traffic.agenda)
    schedule(traffic.agenda, until_s, here)


@inline
def _try_to_go(
    traffic: Traffic,
    junctions: Junctions,
    moves: Moves,
    here: int,
    onto: int,
    move: int,
    now: float,
) -> None:
    """Move the first of a queue onto an edge or off the road, or have it wait for room."""
    queues, index = traffic.queues, traffic.queues[here]["first"]
    promised = queues[here]["promised"]
    if promised != NOBODY:
        queues[promised]["room"] += 1
        queues[here]["promised"] = NOBODY
        if onto != promised:
            wake_blocked(traffic, promised, now)
    if onto != NOBODY and not has_room(queues, onto, now) and onto != promised:
        block(traffic, here, onto, now)
        return
    _depart(traffic, junctions, here, onto, now)
    if onto == NOBODY:
        leave_road(traffic, index, now)
        return
    traveller = traffic.travellers[index]
    if move == NO_WAY:
        traveller["step"] += 1
    else:
        traveller["state"] = moves.target[move]
        if traveller["guide"] != ONWARD:
            _note_step(traffic, index, onto)
    _enter(traffic, index, onto, now)


@lean_kernel
def advance(
    traffic: Traffic,
    junctions: Junctions,
    moves: Moves,
    guides: tuple[Guide, Guide, Guide],
    goal_exits: Counts,
    gumbel: Floats,
    until_s: float,
    most_steps: int,
) -> int:
    """Run until a time, or until a traveller finds its guide out of date, and say which it was.

    With no `gumbel` noise to draw from, everybody keeps to the guide's best choice.
    """
    queues, counters = traffic.queues, traffic.counters[0]
    agenda, closing = traffic.agenda, traffic.closing
    last_step = counters["steps"] + most_steps
    while counters["on_the_way"] and counters["steps"] < last_step:
        closes_s = np.inf
        if counters["closed"] < len(closing):
            closes_s = queues[closing[counters["closed"]]]["unsafe_s"]
        here = next_event(agenda, min(closes_s, until_s))
        if here == NO_EVENT:
            if closes_s > until_s:
                return STALLED if is_empty(agenda) and closes_s == np.inf else PAUSED
            close(traffic, closing[counters["closed"]])
            counters["closed"] += 1
            continue
        now = counters["now_s"] = agenda.at_s[here]
        if here >= len(queues):
            drop_next(agenda)
            place_arrives(traffic, here - len(queues), now)
            continue
        index = queues[here]["first"]
        if index == NOBODY:  # the hazard took them
            drop_next(agenda)
            continue

        traveller = traffic.travellers[index]
        prefetch(traffic.travellers, traveller["behind"])
        onto, move, fate = _intention(traffic, moves, guides, goal_exits, gumbel, here, now)
        opens_s = free_s = 0.0
        is_closed = False
        if onto != NOBODY:
            opens_s = queues[onto]["opens_s"]
            is_closed = now >= queues[onto]["unsafe_s"] or opens_s == np.inf
        elif fate == SAFE:
            exit = traveller["exit"]
            free_s = max(traffic.exit_free_s[exit], traffic.street_free_s[traffic.street[exit]])
            opens_s = traffic.exit_opens_s[exit]
        if is_closed or (fate == SAFE and _is_refused(traffic, index, now)):
            if traveller["guide"] != OWN_ROUTE and traveller["guide"] != HEARD:
                counters["here"] = here
                return OUT_OF_DATE
            turn_back(traffic, moves, index)
            continue
        if now < max(opens_s, free_s):
            _wait_or_go_round(traffic, moves, here, opens_s, max(opens_s, free_s), now)
            continue
        if fate != MOVING:
            _settle(traffic, here, fate, now)
        if fate == SAFE and traffic.is_rim[traveller["exit"]]:
            if traveller["guide"] == OWN_ROUTE and traveller["way_on"]:
                traveller["stop"] += traveller["way_on"]
            else:
                leave_route(traffic, moves, index, ONWARD)
            continue
        drop_next(agenda)
        _try_to_go(traffic, junctions, moves, here, onto, move, now)
    return BUSY if counters["on_the_way"] else DONE
