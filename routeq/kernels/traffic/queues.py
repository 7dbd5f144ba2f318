"""Link queues. Each edge is a queue, and so is each kerb where people wait to set out.

A place that a traveller leaves takes `wave_s` to reach the back of the edge, as in the link
transmission model. Places on their way back are taken as evenly spaced, which needs no list.
"""

from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import Counts, Floats, Indices, Links
from routeq.kernels.jit import inline, lean_kernel
from routeq.kernels.traffic.agenda import Agenda, schedule

MOVING, SAFE, CAUGHT, CUT_OFF = range(4)  # a traveller's fate
NOBODY = -1
JUNCTION_S = 30.0  # a ring of edges this short is one junction, such as a roundabout
_LONGEST_RING = 1000  # edges

QUEUE = np.dtype(
    [
        ("time_s", "f8"),
        ("unsafe_s", "f8"),
        ("opens_s", "f8"),  # nobody enters before this; inf once it is shut for good
        ("free_s", "f8"),  # when the next may leave
        ("wave_s", "f8"),
        ("next_place_s", "f8"),  # when the first and the last of `freeing` reach the back
        ("last_place_s", "f8"),
        ("room", "i4"),
        ("freeing", "i4"),  # places that have been left, but cannot be entered yet
        ("first", "i4"),
        ("last", "i4"),
        ("first_blocked", "i4"),  # the queues that wait for room on this one
        ("last_blocked", "i4"),
        ("next_blocked", "i4"),
        ("waits_for", "i4"),  # the edge that blocks this queue
        ("promised", "i4"),  # the edge on which its first traveller has a place already
        ("place_is_due", "i4"),  # whether the agenda holds the arrival of its next place
        ("is_watched", "i4"),
        ("locked", "i4"),  # whether it was in gridlock when the hazard reached it
        ("was_blocked", "i4"),  # whether its first traveller has had to wait for room
        ("recent_leavers", "i4"),  # since it was last observed
        ("recent_wait_s", "f8"),  # their sum
        ("waited_s", "f8"),  # summed over people
        ("people", "f8"),  # who have passed
        ("held", "f8"),  # travellers whom its junction held up, although the way on was free
    ],
    align=True,
)
TRAVELLER = np.dtype(
    [
        ("due_s", "f8"),  # at the end of its edge, or ready at its kerb
        ("end_s", "f8"),  # when its fate was settled
        ("pace", "f8"),
        ("slack_s", "f8"),  # the least time by which it was ahead of the hazard
        ("start", "i8"),  # its route runs from here to `stop`
        ("step", "i8"),
        ("stop", "i8"),
        ("way_on", "i4"),  # the edges by which its route goes on, once it is out of the zone
        ("behind", "i4"),
        ("people", "i4"),  # 0 for other traffic
        ("exit", "i4"),
        ("guide", "i4"),  # what it steers by: its route, or one of the learner's values
        ("state", "i4"),  # where its route starts, until it leaves that
        ("node", "i4"),  # where it started; later, where its fate was settled
        ("fate", "i4"),
        ("turned_back", "i2"),
        ("is_guided", "i2"),  # whether it waits for a shut road on its route, however long
    ],
    align=True,
)
COUNTERS = np.dtype(
    [
        ("now_s", "f8"),
        ("settled_s", "f8"),  # when somebody last left the road
        ("here", "i8"),  # the queue whose turn it is
        ("closed", "i8"),
        ("watched", "i8"),
        ("on_the_way", "i8"),  # evacuees who have not yet left the road
        ("steps", "i8"),  # from one edge to the next, by anybody
        ("trail", "i8"),
        ("draws", "i8"),
    ],
    align=True,
)
Records = np.ndarray


class Traffic(NamedTuple):
    """The state of a run."""

    queues: Records  # the edges, then the kerbs
    travellers: Records
    counters: Records  # one
    edges: Indices  # the routes
    head: Indices
    twin: Links
    node_unsafe_s: Floats
    kerb_by_s: Floats  # by traveller: when it must have set out
    room: Floats  # by exit, as are the next eight
    reach_by_s: Floats
    person_s: Floats  # how long it takes to let one in
    exit_free_s: Floats  # when it lets the next in
    street_s: Floats  # how long the street to it takes to pass one
    street: Counts  # the first exit on that street, which keeps the next for them all
    street_free_s: Floats
    exit_opens_s: Floats  # until when a closure bars its last stretch
    is_rim: np.ndarray  # whether cars drive on from it
    closing: Counts  # the edges that become unsafe, in that order
    watched: Indices  # the edges that are in use, or whose queue is still remembered
    # An event below the number of queues: its first traveller may be able to move.
    # Any other, less that number: a place reaches the back of that edge.
    agenda: Agenda
    trail: Links  # if it has rows: a traveller and an edge, for each step off a route


@inline
def has_room(queues: Records, edge: int, now: float) -> bool:
    """Whether one more fits on an edge, with the places that have reached its back by now."""
    road = queues[edge]
    while road["freeing"] and road["next_place_s"] <= now:
        road["freeing"] -= 1
        road["room"] += 1
        if road["freeing"]:
            road["next_place_s"] += (road["last_place_s"] - road["next_place_s"]) / road["freeing"]
    return bool(road["room"] > 0)


@inline
def is_barred(queues: Records, edge: int, now: float) -> bool:
    """Whether the hazard has reached an edge, or it is shut."""
    return bool(now >= queues[edge]["unsafe_s"] or now < queues[edge]["opens_s"])


@inline
def wake_blocked(traffic: Traffic, edge: int, now: float) -> None:
    """Give the queues that wait for an edge their turns, the one that has waited longest first."""
    queues = traffic.queues
    blocked = queues[edge]["first_blocked"]
    queues[edge]["first_blocked"] = NOBODY
    while blocked != NOBODY:
        queues[blocked]["waits_for"] = NOBODY
        schedule(traffic.agenda, now, blocked)
        blocked = queues[blocked]["next_blocked"]


@inline
def await_place(traffic: Traffic, edge: int) -> None:
    """See that those who wait for an edge wake when its next place arrives."""
    road = traffic.queues[edge]
    if road["freeing"] and road["first_blocked"] != NOBODY and not road["place_is_due"]:
        road["place_is_due"] = 1
        schedule(traffic.agenda, road["next_place_s"], len(traffic.queues) + edge)


@inline
def place_arrives(traffic: Traffic, edge: int, now: float) -> None:
    """Offer the place that has reached the back of an edge to those who wait."""
    traffic.queues[edge]["place_is_due"] = 0
    has_room(traffic.queues, edge, now)
    wake_blocked(traffic, edge, now)


@inline
def free_place(traffic: Traffic, edge: int, now: float) -> None:
    """Send the place that a traveller has left on its way to the back of the edge."""
    road = traffic.queues[edge]
    if road["wave_s"] == 0:
        road["room"] += 1
        wake_blocked(traffic, edge, now)
        return
    has_room(traffic.queues, edge, now)
    road["last_place_s"] = now + road["wave_s"]
    if not road["freeing"]:
        road["next_place_s"] = road["last_place_s"]
    road["freeing"] += 1
    await_place(traffic, edge)


@inline
def block(traffic: Traffic, here: int, onto: int, now: float) -> None:
    """Let a queue wait for an edge. If that locks a junction, its ring moves up by one place.

    Drivers keep a junction clear, which these queues know nothing of. A longer ring is gridlock.
    """
    queues = traffic.queues
    queues[here]["next_blocked"] = NOBODY
    queues[here]["waits_for"] = onto
    queues[here]["was_blocked"] = 1
    if queues[onto]["first_blocked"] == NOBODY:
        queues[onto]["first_blocked"] = here
    else:
        queues[queues[onto]["last_blocked"]]["next_blocked"] = here
    queues[onto]["last_blocked"] = here
    await_place(traffic, onto)

    ahead, ring_s = onto, queues[here]["time_s"]
    while ahead != NOBODY and ring_s <= JUNCTION_S and not queues[ahead]["freeing"]:
        if ahead == here:
            while queues[ahead]["waits_for"] != NOBODY:
                edge = queues[ahead]["promised"] = queues[ahead]["waits_for"]
                queues[edge]["room"] -= 1
                wake_blocked(traffic, edge, now)
                ahead = edge
            return
        ring_s += max(queues[ahead]["time_s"], 0.5)
        ahead = queues[ahead]["waits_for"]


@inline
def is_locked(queues: Records, edge: int) -> bool:
    """Whether an edge's queue waits for itself, round a ring on which no place is freeing."""
    ahead = queues[edge]["waits_for"]
    for _ in range(_LONGEST_RING):
        if ahead == NOBODY or queues[ahead]["freeing"]:
            break
        if ahead == edge:
            return True
        ahead = queues[ahead]["waits_for"]
    return False


@inline
def leave_road(traffic: Traffic, index: int, now: float) -> None:
    """Note that a traveller takes no more part."""
    if traffic.travellers[index]["people"]:
        traffic.counters[0]["on_the_way"] -= 1
        traffic.counters[0]["settled_s"] = now


@lean_kernel
def close(traffic: Traffic, edge: int) -> None:
    """The hazard reaches an edge, and catches those on it, even beyond the zone's rim."""
    road = traffic.queues[edge]
    road["locked"] = is_locked(traffic.queues, edge)
    while road["first"] != NOBODY:
        caught = traffic.travellers[road["first"]]
        caught["fate"] = CAUGHT
        caught["end_s"] = road["unsafe_s"]
        caught["node"] = traffic.head[edge]
        leave_road(traffic, road["first"], road["unsafe_s"])
        road["first"] = caught["behind"]
    wake_blocked(traffic, edge, road["unsafe_s"])


@lean_kernel
def held_up(traffic: Traffic, since_s: float, queued: Counts, queue_of: Links) -> None:
    """Count by edge the people who were due by a time, and note the edge that each is on."""
    for here in range(len(traffic.head)):
        index = traffic.queues[here]["first"]
        while index != NOBODY and traffic.travellers[index]["due_s"] <= since_s:
            queued[here] += traffic.travellers[index]["people"]
            queue_of[index] = here
            index = traffic.travellers[index]["behind"]


@lean_kernel
def open_kerbs(traffic: Traffic) -> None:
    """Have the first at each kerb set out when ready."""
    for kerb in range(len(traffic.head), len(traffic.queues)):
        schedule(traffic.agenda, traffic.travellers[traffic.queues[kerb]["first"]]["due_s"], kerb)
