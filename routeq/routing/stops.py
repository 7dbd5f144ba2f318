"""Planning a trip through places: which spots to use, and the legs between them."""

import math
from collections.abc import Sequence
from itertools import pairwise

from routeq.errors import NoRouteError
from routeq.learning.learner import Learner
from routeq.learning.values import Ends, Values
from routeq.network.places import Places
from routeq.network.snapping import Spot
from routeq.routing.closures import LIFTS_ARE_OFF
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Onward, Stance, best_leg, stances
from routeq.routing.way_out import inside_at, lead_out

Stops = Sequence[Sequence[Spot]]  # the start, any via points and the goal, which may have several


def usable(
    places: Places,
    conditions: Conditions,
    spot: Spot,
    *,
    leaving: bool,
    avoid_stubs: bool = False,
    passing: bool = False,
) -> Spot | None:
    """The spot, or one close by if a closure is in the way or it is on a cut-off stub."""
    ways = (False, True) if passing else (leaving,)

    def will_do(other: Spot) -> bool:
        is_stub = avoid_stubs and any(places.is_stub(other, leaving=way) for way in ways)
        return not is_stub and not conditions.cuts_off(other)

    if not leaving and conditions.covers(spot.asked_xy, spot.level):
        return None
    if not spot.snapped or will_do(spot):
        return spot
    return next(filter(will_do, places.close_by(spot)), None)


def joined_on_stub(
    places: Places, spot: Spot, others: Sequence[Spot], *, leaving: bool
) -> list[bool]:
    """For a spot on a stub: whether the map itself leads from it to each other one, or to it.

    Then only a closure can part the two, and no street may stand in to get round that.
    """
    network = places.network
    if not places.is_stub(spot, leaving=leaving):
        return [False] * len(others)
    own = stances(network, spot)
    ends = Ends.of([at.after if leaving else at.before for at in own], [0.0] * len(own))
    reached = Values(network, network.time_s, ends, outward=leaving).value < math.inf

    def joins(start: Stance, goal: Stance) -> bool:
        ahead = start.edge == goal.edge >= 0 and start.fraction <= goal.fraction
        return ahead or bool(reached[goal.before if leaving else start.after])

    return [
        any(joins(a, b) if leaving else joins(b, a) for b in stances(network, other) for a in own)
        for other in others
    ]


def plan_trip(
    learner: Learner, places: Places, conditions: Conditions, stops: Stops
) -> tuple[Onward, list[Spot]]:
    """The best trip through one spot of each stop, and those spots."""
    tried, last = None, len(stops) - 1
    # Streets stand in for stubs only as needed: for none, for all but the start's, then for all.
    for first_moved in (last + 1, 1, 0):
        chosen = stops
        if conditions.closures or first_moved <= last:
            chosen = [
                _usable_of(places, conditions, stops, at, first_moved) for at in range(last + 1)
            ]
        if all(chosen) and chosen != tried:
            trip = _through(learner, conditions, chosen)
            if trip.cost < math.inf:
                return trip, [stop[0] for stop in chosen[:-1]] + [chosen[-1][trip.goal]]
            if first_moved > last and conditions.closures and _share_a_stub(places, chosen):
                break
        tried = chosen
    raise NoRouteError(_why_not(conditions, stops))


def _usable_of(
    places: Places, conditions: Conditions, stops: Stops, at: int, first_moved: int
) -> list[Spot]:
    how = {"leaving": at == 0, "passing": 0 < at < len(stops) - 1, "avoid_stubs": at >= first_moved}
    return [found for spot in stops[at] if (found := usable(places, conditions, spot, **how))]


def _share_a_stub(places: Places, stops: Stops) -> bool:
    return any(
        any(joined_on_stub(places, start, goals, leaving=True))
        or any(any(joined_on_stub(places, goal, [start], leaving=False)) for goal in goals)
        for (start, *_), goals in pairwise(stops)
    )


def _through(learner: Learner, conditions: Conditions, stops: Stops) -> Onward:
    """Plan backward from the last stop, as the learner does within a leg."""
    network, start = learner.network, stops[0][0]
    goals = [
        Onward(stance, goal=index)
        for index, spot in enumerate(stops[-1])
        for stance in stances(network, spot)
    ]

    def carry_on(starts: Sequence[Stance]) -> Onward:
        return best_leg(learner, conditions, starts, goals)

    for stop in stops[-2:0:-1]:
        passing = stances(network, stop[0])
        if network.turns_matter:  # a car leaves a via point as it came, under the same restrictions
            goals = [carry_on([stance]) for stance in passing]
        else:
            rest = carry_on(passing)
            goals = [rest._replace(stance=stance) for stance in passing]
    if conditions.covers(start.xy, start.level):
        return lead_out(learner, inside_at(conditions, start), start, carry_on)
    return carry_on(stances(network, start))


def _why_not(conditions: Conditions, stops: Stops) -> str:
    labels = [stop[0].label for stop in stops]
    via = f" via {', '.join(labels[1:-1])}" if len(labels) > 2 else ""
    reason = "the map does not join them in this direction"
    if not all(closure.is_of_lifts for closure in conditions.closures):
        reason = f"closed or avoided areas cut every way, or {reason}"
    if any(closure.is_of_lifts for closure in conditions.closures):
        reason += f". {LIFTS_ARE_OFF}"
    for stop in stops[1:]:
        if all(conditions.covers(spot.asked_xy, spot.level) for spot in stop):
            reason = f"{stop[0].label} lies in a closed or avoided area"
    return f"No route from {labels[0]} to {labels[-1]}{via}: {reason}."
