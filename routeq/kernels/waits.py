"""Waits: delays that some trips meet on an edge and others do not, as at a red light.

They belong in the mean, but say nothing about the time of day or the next trip. So they are taken
out of a passage before it is judged, and their mean is added to every forecast. A passage that was
held back as wild, and that no jam came to explain, is counted with them.
"""

import numpy as np

from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.jit import inline, kernel
from routeq.kernels.records import KNOWN_AFTER, MEMORY, Record, Records

LEAST_RATIO, LEAST_S, LONGEST_S = 2.0, 3.0, 120.0  # what looks like a wait
NEARBY = 3  # edges on each side, which show a trip's pace
CHANCE = 0.005  # a run of waits that is less likely than this may be a change
LIGHT_SHARE = 0.25  # of passages that may wait on any edge, in a network where waits are common
LEAST_REPEATS = 3  # waits on edges that had one already, which one trip cannot supply
EDGE_PRIOR, CLASS_PRIOR = 10.0, 100.0  # passages
PASSAGES, WAITS, REPEATS = range(3)  # a network's tally


@kernel
def paces(ratios: Floats, follows: Flags) -> Floats:
    """The median ratio to the map around each passage of some trips, or 0 for one on its own.

    A jam slows a stretch of a trip, and a wait only an edge or two.
    """
    found, near = np.zeros(len(ratios)), np.empty(2 * NEARBY + 1)
    for index in range(len(ratios)):
        first, stop = index, index + 1
        while first > index - NEARBY and follows[first]:
            first -= 1
        while stop <= index + NEARBY and stop < len(ratios) and follows[stop]:
            stop += 1
        for count in range(stop - first):  # an insertion sort
            place = count
            while place and near[place - 1] > ratios[first + count]:
                near[place], place = near[place - 1], place - 1
            near[place] = ratios[first + count]
        if stop - first > 1:
            found[index] = near[(stop - first) // 2]
    return found


@kernel
def tally_of(records: Records) -> Floats:
    tally = np.zeros(3)
    for row in range(len(records)):
        tally[PASSAGES] += records[row]["seen"]
        tally[WAITS] += records[row]["waits"]
        tally[REPEATS] += max(records[row]["waits"] - 1, 0.0)
    return tally


@inline
def without_wait(record: Record, tally: Floats, time: float, moving: float, is_sure: bool) -> float:
    """A passage's time less any wait, given what it would have taken with none.

    With `is_sure`, one that looks like a wait is one, unless the last one did too.
    """
    if record["seen"] >= MEMORY:
        kept = 1 - 1 / MEMORY
        record["waits"] *= kept
        record["waited"] *= kept
        record["longest"] *= kept
        record["second"] *= kept
    else:
        record["seen"] += 1
    tally[PASSAGES] += 1
    if time < LEAST_RATIO * moving or not LEAST_S < time - moving < LONGEST_S:
        if record["run"] and time < record["run_time"] / 1.5:  # it has passed, so it was no change
            tally[WAITS] += record["run"]
            tally[REPEATS] += record["run"] - (record["waits"] == 0)
            record["waits"] += record["run"]
        record["run"] = 0.0
        return time
    record["run"], record["run_time"] = record["run"] + 1, time
    share = max(record["waits"] - 1, 0.0) / (record["seen"] + EDGE_PRIOR)
    chance = max(share, LIGHT_SHARE * _are_common(tally)) ** record["run"]
    if chance < CHANCE and not (is_sure and record["run"] == 1):
        return time
    add_wait(record, time - moving)
    return moving


@inline
def add_wait(record: Record, wait: float) -> None:
    record["waited"] += wait
    record["second"] = max(record["second"], min(wait, record["longest"]))
    record["longest"] = max(record["longest"], wait)


@kernel
def mean_waits(
    records: Records, edges: Indices, street: Indices, road_class: Indices, doubt: float
) -> tuple[Floats, float]:
    """Each edge's mean wait a passage, and the length of a usual one.

    An edge's longest wait counts only as much as its second longest, so one wild trip adds nothing.
    Where waits are common, the rest goes to its class, which keeps the mean over all trips right.
    Where they are not, the mean takes in `doubt` more passages, without a wait.
    """
    tally, waits, total = tally_of(records), np.zeros(len(street)), 0.0
    spare, room = np.zeros(road_class.max() + 1), np.zeros(road_class.max() + 1)
    are_common = _are_common(tally)
    for row, edge in enumerate(edges):
        record, kind = records[row], road_class[street[edge]]
        own = max(record["waited"] - record["longest"] + record["second"], 0.0)
        rest = max(min(record["longest"], LONGEST_S) - record["second"], 0.0)
        if are_common:
            waits[edge] = own / (record["seen"] + EDGE_PRIOR)
        else:
            waits[edge] = (own + rest * (record["count"] < KNOWN_AFTER)) / (record["seen"] + doubt)
        if record["second"] <= LONGEST_S:
            spare[kind] += EDGE_PRIOR * waits[edge] + rest
            room[kind] += EDGE_PRIOR * record["seen"] / (record["seen"] + EDGE_PRIOR)
            total += own + rest
    if are_common:
        overall, shares = spare.sum() / max(room.sum(), 1.0), np.ones(len(street))
        for row, edge in enumerate(edges):
            shares[edge] = EDGE_PRIOR / (records[row]["seen"] + EDGE_PRIOR)
        for edge in range(len(street)):
            kind = road_class[street[edge]]
            shared = (spare[kind] + CLASS_PRIOR * overall) / (room[kind] + CLASS_PRIOR)
            waits[edge] += shares[edge] * shared
    return waits, min(total / max(tally[WAITS], 1.0), LONGEST_S)


@inline
def _are_common(tally: Floats) -> bool:
    return bool(tally[WAITS] > CHANCE * tally[PASSAGES] and tally[REPEATS] >= LEAST_REPEATS)
