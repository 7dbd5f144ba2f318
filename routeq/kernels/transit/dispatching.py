"""A dispatching rule: the vehicle that is free first makes the trip that fetches people fastest.

A trip calls at some stops, and at the exits that take its riders. Every leg comes from a
time-dependent search, so whatever the rule does can be driven. A `DispatchRule` and the whims only
change which trips it makes.
"""

from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import NO_WAY, Counts, Floats
from routeq.kernels.jit import inline, lean_kernel
from routeq.kernels.transit.timed_roads import (
    WORK,
    TimedRoads,
    TimedSearch,
    back_up_deadlines,
    pass_along,
    settle_next,
    start_search,
    whole,
)

NEEDS = 3  # The first is a plain seat.
NONE = -1
CALL_S = 120.0  # what a call counts as, so that run sheets stay short
_NEAR_PICKUPS = 24  # a vehicle with riders aboard looks no farther
# Shares of the whims at an exit. Some riders stay aboard, which leaves room for others,
_STAYING_ABOARD = 0.25
_GOING_BACK = 0.1  # or lets the vehicle turn back for those who have no time to lose.
_SOON_S = 300.0
_NOT_ASSIGNED_S = 1e9  # the cost of an exit other than the riders' own
_NOT_URGENT_S = 6 * 3600.0

VEHICLE = np.dtype(
    [
        ("free_s", "f8"),  # infinite once it has nothing more to do
        ("layover_s", "f8"),
        ("boarding_s", "f8", NEEDS),  # by need, as is the next; infinite if it cannot meet one
        ("alighting_s", "f8", NEEDS),
        ("state", "i8"),
        ("seats", "i8"),
        ("spaces", "i8"),  # of those, the ones for more than a plain seat
        ("trips", "i8"),  # begun so far
        ("choices", "i8"),  # made on the last
    ]
)
MOST_WAITS = 4
_STOP = [
    ("door_s", "f8"),  # from the node, or from a one-way street, to where riders get on or off
    ("along_s", "f8"),  # from a pick-up to that street's end, where the call is taken to be made
    ("unsafe_s", "f8"),  # when a vehicle must be done there
    ("shuts_s", "f8", MOST_WAITS),  # from when closures bar that stretch, in order,
    ("opens_s", "f8", MOST_WAITS),  # and until when
    ("node", "i8"),
    ("one_way", "i8"),  # an edge from the node, which a vehicle must drive all along, or `NONE`
]
PICKUP = np.dtype(  # those at one node or door who have the same need
    [
        *_STOP,
        ("out_s", "f8"),  # to the nearest exit, with no queue
        ("need", "i8"),
        ("exit", "i8"),  # to which its riders are to go, or `NONE` for any
        ("next", "i8"),  # its riders who still wait run from here to `stop`
        ("stop", "i8"),
    ]
)
DROPOFF = np.dtype(  # one node of an exit
    [
        *_STOP,
        ("reach_by_s", "f8"),
        ("back_s", "f8"),  # to the nearest pick-up, with no queue
        ("dislike_s", "f8"),
        ("exit", "i8"),
    ]
)
CALL = np.dtype([("vehicle", "i8"), ("pickup", "i8"), ("dropoff", "i8"), ("people", "i8")])
Records = np.ndarray


class DispatchRule(NamedTuple):
    """What the rule prefers."""

    horizon_s: float = np.inf  # No load is taken that would be set down later.
    urgency: float = 1.0  # the power by which a near deadline counts
    remoteness: float = 0.0  # and a long way out
    thrift: float = 0.5  # A further call must keep this share of the trip's riders a second.
    patience: float = 0.0  # 1 to wait at a stop for as many as fit
    helping: float = 1e-3  # the weight of a plain rider, to a vehicle that could carry others
    foresight: float = 1.0  # the weight of the way back from an exit
    splitting_s: float = 600.0  # the cost of an exit that cannot take the whole load


class Dispatching(NamedTuple):
    """The state of a pass."""

    vehicles: Records
    pickups: Records  # in order of node, as are the next
    dropoffs: Records
    first_pickup: Counts  # by node, as is the next
    first_dropoff: Counts
    ready_s: Floats  # by rider, rising within a pick-up
    room: Floats  # by exit
    whims: Counts  # by vehicle, trip and choice: 0 to keep to the rule, or a place in `draws`
    draws: Floats  # from 0 to 1
    calls: Records
    latest_s: Floats  # by state: the last moment to leave it for an exit with room
    aboard: Counts  # the needs of a trip's riders, in the order of boarding


@inline
def _next_whim(work: Dispatching, vehicle: int) -> int:
    own = work.vehicles[vehicle]
    own["choices"] += 1
    _, trips, choices = work.whims.shape
    return int(work.whims[vehicle, (own["trips"] - 1) % trips, (own["choices"] - 1) % choices])


@inline
def _draw(work: Dispatching, whim: int, index: int) -> float:
    return float(work.draws[(whim + index) % len(work.draws)])


@inline
def _noise(work: Dispatching, whim: int, index: int) -> float:
    """A factor of at least 1."""
    return float(np.exp(4 * _draw(work, whim, 0) * _draw(work, whim, 3 + index))) if whim else 1.0


@lean_kernel
def stretch_from_s(stop: Records, now: float) -> float:
    """When a vehicle can set off between a stop and its node, and meet no closure."""
    for wait in range(MOST_WAITS):
        if stop["opens_s"][wait] and now + stop["door_s"] >= stop["shuts_s"][wait]:
            now = max(now, float(stop["opens_s"][wait] + stop["along_s"]))
    return now


@lean_kernel
def _note_deadlines(roads: TimedRoads, search: TimedSearch, work: Dispatching) -> None:
    first_state = roads.moves.first_state
    for state in range(len(work.latest_s)):
        work.latest_s[state] = -np.inf
    for dropoff in work.dropoffs:
        if work.room[dropoff["exit"]] >= 1:
            for state in range(first_state[dropoff["node"]], first_state[dropoff["node"] + 1]):
                work.latest_s[state] = max(work.latest_s[state], dropoff["reach_by_s"])
    back_up_deadlines(roads, search, work.latest_s)


@lean_kernel
def _best_pickup(
    roads: TimedRoads,
    search: TimedSearch,
    work: Dispatching,
    rule: DispatchRule,
    vehicle: int,
    state: int,
    now: float,
    seats: int,
    spaces: int,
    last: int,
    barred: int,
    unloading_s: float,
    least_rate: float,
) -> tuple[int, int, int, float]:
    """The next call after `last`: its pick-up, its people, and the state and time after it.

    It is not at `barred`, where the vehicle has just been.
    """
    own = work.vehicles[vehicle]
    whim = _next_whim(work, vehicle)
    best = NONE, 0, state, now
    if whim and _draw(work, whim, 1) < (0.1 if last == NONE else 0.3):
        return best
    is_choosy = whim and _draw(work, whim, 2) < 0.4
    ends_s = now if last == NONE else now + work.pickups[last]["out_s"]
    best_score, tried = 0.0, 0
    start_search(search, state, now)
    while last == NONE or tried < _NEAR_PICKUPS:
        state = settle_next(roads, search)
        if state == NO_WAY:
            break
        node = roads.moves.node[state]
        for index in range(work.first_pickup[node], work.first_pickup[node + 1]):
            pickup = work.pickups[index]
            need = pickup["need"]
            most = min(pickup["stop"] - pickup["next"], min(seats, spaces) if need else seats)
            if index == barred or not most or own["boarding_s"][need] == np.inf:
                continue
            if last != NONE and pickup["exit"] != work.pickups[last]["exit"]:
                continue
            if is_choosy:
                most = 1 + int(most * _draw(work, whim, 101 + index))
            tried += 1
            there, there_s = pass_along(roads, state, search.arrival_s[state], pickup["one_way"])
            by_s = min(pickup["unsafe_s"], work.latest_s[there] - pickup["door_s"])
            clock_s = stretch_from_s(pickup, there_s) + pickup["door_s"]
            people, rate, leave_s = 0, 0.0, 0.0
            for count in range(1, most + 1):
                clock_s = max(clock_s, work.ready_s[pickup["next"] + count - 1])
                clock_s += own["boarding_s"][need]
                away_s = stretch_from_s(pickup, clock_s)
                done_s = away_s + pickup["door_s"] + pickup["out_s"]
                done_s += count * own["alighting_s"][need]
                if away_s >= by_s or done_s + unloading_s > rule.horizon_s:
                    break
                own_rate = count / (max(done_s - ends_s, 0.0) + CALL_S)
                if own_rate >= rate or rule.patience or is_choosy:
                    people, rate, leave_s = count, own_rate, away_s + pickup["door_s"]
            search.counts[WORK] += 1 + most // 8
            if not people or (rate < least_rate and not whim):
                continue
            score = rate * _noise(work, whim, index)
            if last == NONE:
                score /= (min(by_s - now, _NOT_URGENT_S) + _SOON_S) ** rule.urgency
                score *= (pickup["out_s"] + _SOON_S) ** rule.remoteness
            if own["spaces"] and not need:
                score *= rule.helping
            if score > best_score:
                best_score = score
                best = index, people, there, leave_s
    return best


@lean_kernel
def _best_dropoff(
    roads: TimedRoads,
    search: TimedSearch,
    work: Dispatching,
    rule: DispatchRule,
    vehicle: int,
    state: int,
    now: float,
    first: int,
    load: int,
    assigned: int,
    whim: int,
) -> tuple[int, int, float]:
    """Where riders from `first` to `load` go: the drop-off, who get off, and when they have."""
    own = work.vehicles[vehicle]
    best = NONE, 0, now
    least_s = np.inf
    if whim and _draw(work, whim, 2) < _STAYING_ABOARD:
        load = first + 1 + int((load - first) * _draw(work, whim, 1))
    start_search(search, state, now)
    while True:
        state = settle_next(roads, search)
        if state == NO_WAY or search.arrival_s[state] - now >= least_s:
            return best
        node = roads.moves.node[state]
        for index in range(work.first_dropoff[node], work.first_dropoff[node + 1]):
            dropoff = work.dropoffs[index]
            clock_s = stretch_from_s(dropoff, search.arrival_s[state])
            if clock_s > dropoff["reach_by_s"]:
                continue
            clock_s += dropoff["door_s"]
            cost_s = clock_s - now + dropoff["dislike_s"] + rule.foresight * dropoff["back_s"]
            if assigned != NONE and dropoff["exit"] != assigned:
                cost_s += _NOT_ASSIGNED_S
            people = 0
            while first + people < load and people + 1 <= work.room[dropoff["exit"]]:
                alighting_s = own["alighting_s"][work.aboard[first + people]]
                if clock_s + alighting_s >= dropoff["unsafe_s"]:
                    break
                clock_s += alighting_s
                people += 1
            if first + people < load and not whim:
                cost_s += rule.splitting_s
            cost_s *= _noise(work, whim, index)
            if people and cost_s < least_s:
                least_s = cost_s
                best = index, people, clock_s


@lean_kernel
def drive_off(roads: TimedRoads, dropoff: Records, now: float) -> tuple[int, float]:
    """A vehicle's state and time at the next junction. The time is infinite if the way is cut."""
    state = whole(roads.moves.first_state[dropoff["node"]])
    now = stretch_from_s(dropoff, now) + dropoff["door_s"]
    if now > dropoff["reach_by_s"]:
        return state, np.inf
    return pass_along(roads, state, now, whole(dropoff["one_way"]))


@inline
def _note_call(call: Records, vehicle: int, pickup: int, dropoff: int, people: int) -> None:
    call["vehicle"] = vehicle
    call["pickup"] = pickup
    call["dropoff"] = dropoff
    call["people"] = people


@inline
def _count_in(work: Dispatching, call: Records, sign: int) -> None:
    """Take a call's people from their stop, or their room from its exit; or else undo that."""
    if call["pickup"] != NONE:
        work.pickups[call["pickup"]]["next"] += sign * call["people"]
    else:
        work.room[work.dropoffs[call["dropoff"]]["exit"]] -= sign * call["people"]


@lean_kernel
def _make_trip(
    roads: TimedRoads,
    search: TimedSearch,
    work: Dispatching,
    rule: DispatchRule,
    vehicle: int,
    most: int,
    calls: int,
) -> tuple[int, int, int, float]:
    """Add a trip's calls. Returns their new number, who boarded, who got off, and when.

    A trip ends with the vehicle empty, and carries `most` riders at most.
    """
    own = work.vehicles[vehicle]
    state, now, spaces = own["state"], own["free_s"], own["spaces"]
    own["choices"] = 0
    load = unloaded = whole(0)
    last = barred = whole(NONE)
    unloading_s = least_rate = 0.0
    done_s = now
    is_fetching = True
    while True:
        seats = min(most - load, own["seats"] - load + unloaded)
        if is_fetching and seats > 0:
            pickup, people, state, now = _best_pickup(
                roads, search, work, rule, vehicle, state, now,
                seats, spaces, last, barred, unloading_s, least_rate,
            )  # fmt: skip
            if pickup == NONE:
                is_fetching = False
                continue
            last = barred = pickup
            _note_call(work.calls[calls], vehicle, pickup, NONE, people)
            _count_in(work, work.calls[calls], 1)
            calls += 1
            need = work.pickups[pickup]["need"]
            for seat in range(load, load + people):
                work.aboard[seat] = need
            load += people
            spaces -= people if need else 0
            unloading_s += people * own["alighting_s"][need]
            trip_s = now + work.pickups[pickup]["out_s"] + unloading_s - own["free_s"]
            least_rate = rule.thrift * load / (trip_s + CALL_S)
            continue
        if unloaded == load:
            break
        whim = _next_whim(work, vehicle)
        is_fetching = whim != 0 and _draw(work, whim, 2) < _GOING_BACK
        barred = whole(NONE)
        least_rate = 0.0
        assigned = work.pickups[last]["exit"]
        index, people, done_s = _best_dropoff(
            roads, search, work, rule, vehicle, state, now, unloaded, load, assigned, whim
        )
        if index == NONE:
            break
        _note_call(work.calls[calls], vehicle, NONE, index, people)
        _count_in(work, work.calls[calls], 1)
        calls += 1
        unloaded += people
        is_fetching = is_fetching and unloaded < load
        dropoff = work.dropoffs[index]
        state, now = drive_off(roads, dropoff, done_s)
        if now == np.inf:
            break
    if unloaded == load:
        own["state"] = state
        own["free_s"] = now + own["layover_s"] if load else np.inf
    return calls, load, unloaded, done_s


@lean_kernel
def dispatch_all(
    roads: TimedRoads, search: TimedSearch, work: Dispatching, rule: DispatchRule
) -> tuple[int, int, float, float]:
    """Make trips until no vehicle can.

    Returns:
        The number of calls, the people who are safe, when the last is, and the sum of their times.
    """
    vehicles = work.vehicles
    calls = saved = waiting = whole(0)
    last_s = total_s = 0.0
    for pickup in work.pickups:
        waiting += pickup["stop"] - pickup["next"]
    _note_deadlines(roads, search, work)
    while saved < waiting:
        vehicle = whole(0)
        for other in range(len(vehicles)):
            if vehicles[other]["free_s"] < vehicles[vehicle]["free_s"]:
                vehicle = other
        if vehicles[vehicle]["free_s"] == np.inf:
            break
        most = waiting - saved
        vehicles[vehicle]["trips"] += 1
        while True:
            after, load, unloaded, done_s = _make_trip(
                roads, search, work, rule, vehicle, most, calls
            )
            if unloaded == load:
                break
            # Some found no room in time, so the trip is made again with fewer.
            for index in range(calls, after):
                _count_in(work, work.calls[index], -1)
            most = unloaded if unloaded else load // 2
        has_filled = False
        for call in work.calls[calls:after]:
            if call["dropoff"] != NONE:
                has_filled |= work.room[work.dropoffs[call["dropoff"]]["exit"]] < 1
        if has_filled:
            _note_deadlines(roads, search, work)
        calls = after
        saved += load
        total_s += load * done_s
        last_s = max(last_s, done_s if load else 0.0)
    return calls, saved, last_s, total_s
