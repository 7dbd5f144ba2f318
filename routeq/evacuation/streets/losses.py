"""Who is not safe, where and why. Together with the safe, they are everybody."""

import numpy as np

from routeq.evacuation.assignment.policies import safest, toward
from routeq.evacuation.naming import node_name, node_xy
from routeq.evacuation.problem import Category, Loss, Placement, Problem, with_deadlines
from routeq.evacuation.simulation import Fate, Outcome, Trips
from routeq.kernels.arrays import Counts, Flags
from routeq.ragged import ranges

NOT_JOINED = "the map shows no open road from there to an exit"
NO_WAY = "closures or the hazard leave no open road to an exit"
NO_EXIT = "the hazard reaches every exit, or they are lost"
NO_ROOM = "no shelter that they can reach has room"
NO_ROOM_IN_DANGER = f"{NO_ROOM}, and the hazard will reach them"
TOO_FAST = "the hazard cuts every way out before they could pass"
NOT_READY = "the hazard cuts every way out before they are ready to leave"
TOO_MANY = "the roads cannot carry them out before the hazard cuts them"
CAUGHT = "the hazard caught them on their way"
CUT_OFF = "they turned back, and found no other way"
SHUT = "their ways out are closed before they can pass"
GRIDLOCK = "they are stuck in gridlock"

# These are `overcome` where the hazard comes to the place, and else `trapped`.
_BY_PLACE = (TOO_FAST, NOT_READY, TOO_MANY, CUT_OFF, SHUT)
REASONS: tuple[tuple[Category, str], ...] = (
    *(("trapped", why) for why in (NOT_JOINED, NO_EXIT, NO_WAY, GRIDLOCK, *_BY_PLACE)),
    *(("overcome", why) for why in (CAUGHT, *_BY_PLACE)),
    ("unsheltered", NO_ROOM),
    ("unsheltered", NO_ROOM_IN_DANGER),
)
STAYS = -1


def losses(problem: Problem, outcome: Outcome) -> list[Loss]:
    """Largest first."""
    network = problem.network
    found = []
    if outcome.safe < len(problem.ready_s):
        reason, node = why_not_safe(problem, outcome)
        keys = (reason * len(network.xy) + node)[reason >= 0]
        for key, people in zip(*np.unique(keys, return_counts=True), strict=True):
            why, at = divmod(int(key), len(network.xy))
            place = node_name(network, at), node_xy(network, at)
            found.append(Loss(*REASONS[why], int(people), *place))
    return sorted([*problem.lost, *found], key=lambda loss: -loss.people)


def travellers_of(problem: Placement, trips: Trips) -> Counts:
    """By person: the traveller that they are in, or `STAYS`."""
    traveller = np.full(len(problem.ready_s), STAYS)
    persons = ranges(trips.person - trips.people + 1, trips.people)
    traveller[persons] = np.repeat(np.arange(len(trips.people)), trips.people)
    return traveller


def why_not_safe(problem: Problem, outcome: Outcome) -> tuple[Counts, Counts]:
    """By person: an index of `REASONS`, or -1 if they are safe; and the node where they end."""
    trips = outcome.trips
    traveller = travellers_of(problem, trips)
    stays = traveller == STAYS
    home = np.repeat(problem.origins.astype(np.int64), problem.people)
    node = np.where(stays, home, np.append(outcome.node, 0)[traveller])
    reason = np.full(len(node), -1)
    if outcome.safe == len(node):
        return reason, node
    fate = np.append(outcome.fate, STAYS)[traveller]
    states = problem.network.moves.first_state[node]
    is_reached = problem.node_unsafe_s[node] < np.inf
    is_reached |= stays & np.isfinite(problem.home_unsafe_s)

    def add(why: str, people: Flags, category: Category | None = None) -> None:
        """The first reason counts. With no category, the hazard's coming to the place decides."""
        people = people & (reason < 0)
        reason[people] = REASONS.index((category or "trapped", why))
        if why == NO_ROOM:
            reason[people & is_reached] = REASONS.index(("unsheltered", NO_ROOM_IN_DANGER))
        elif category is None:
            reason[people & is_reached] = REASONS.index(("overcome", why))

    # A shelter that holds nobody is still one that was reached and had no room.
    standing = np.array([not exit.unused for exit in problem.exits])
    safe = outcome.is_safe
    room = problem.room - np.bincount(outcome.exit[safe], trips.people[safe], len(standing))
    by_hazard_s = latest_s = safest(problem, standing).latest_s[states]
    if problem.road_changes:
        problem = with_deadlines(problem, problem.road_changes)
        latest_s = safest(problem, standing).latest_s[states]
    with_room_s = safest(problem, room >= np.ceil(problem.people_per_vehicle)).latest_s[states]

    no_way = toward(problem, problem.open_time_s(), standing).value[states] == np.inf
    unmapped = toward(problem, problem.time_s, standing).value[states] == np.inf
    add(NOT_JOINED if standing.any() else NO_EXIT, stays & unmapped, "trapped")
    add(NO_WAY, stays & no_way, "trapped")
    leave_by_s = np.minimum(latest_s, problem.node_unsafe_s[node])
    is_full = with_room_s < np.minimum(latest_s, problem.ready_s.max())
    add(SHUT, stays & (latest_s < by_hazard_s) & (~is_full | (problem.ready_s > latest_s)))
    add(TOO_FAST, stays & (leave_by_s < 0))
    add(NOT_READY, stays & (problem.ready_s > leave_by_s))
    add(NO_ROOM, stays & is_full, "unsheltered")
    add(TOO_MANY, stays)

    cut_off = fate == Fate.CUT_OFF
    add(NO_ROOM, cut_off & (latest_s >= np.append(outcome.end_s, 0)[traveller]), "unsheltered")
    add(CUT_OFF, cut_off)
    add(CAUGHT, fate == Fate.CAUGHT, "overcome")
    add(GRIDLOCK, fate == Fate.STUCK, "trapped")
    return reason, node
