"""An agency's zones on the streets: who lives in each, its own plan as a run, and their figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from routeq.evacuation.assignment.policies import following, toward
from routeq.evacuation.inputs.zones import assigned_exit, zones_at
from routeq.evacuation.problem import CATEGORIES, NO_ZONE, AgencyZone, Placement, Problem
from routeq.evacuation.result import tally
from routeq.evacuation.setting import Figures
from routeq.evacuation.simulation import Fate, Outcome, Trips
from routeq.evacuation.streets.from_home import Homes
from routeq.evacuation.streets.losses import REASONS, travellers_of, why_not_safe
from routeq.evacuation.streets.steady_roads import at_the_start, nearest_trips
from routeq.kernels.arrays import Counts
from routeq.network.network import Network
from routeq.ragged import firsts

NO_EXIT = -1


def zones_of_homes(zones: Sequence[AgencyZone], homes: Homes, network: Network) -> Counts:
    """By person of an entry: the zone of their home, which may not be that of its node."""
    if not zones:
        return np.zeros(homes.size, np.int64)
    nodes, which = np.unique(homes.by_person(), return_inverse=True)
    found = zones_at(zones, network.xy[nodes], network)[which]
    xy = np.array([point.xy for point in homes.points]).reshape(-1, 2)
    for point, zone in zip(homes.points, zones_at(zones, xy, network).tolist(), strict=True):
        found[point.persons] = zone
    return np.asarray(found)


def as_assigned(problem: Problem) -> Trips:
    """The agency's plan: all leave when ready, by the quickest way to their zone's exit.

    Those who have none, or no open road to it, take the nearest.
    """
    trips = nearest_trips(problem, mind_room=False)
    problem = at_the_start(problem)
    plan, group = trips.plan, trips.group.copy()
    exits = [assigned_exit(zone, problem.exits) if zone.exit else NO_EXIT for zone in problem.zones]
    assigned = np.array([*exits, NO_EXIT])[problem.zone_of[trips.person]]
    origin = problem.origin_at(plan.origin[group])
    cost = problem.open_time_s()
    for exit in np.unique(assigned[assigned != NO_EXIT]).tolist():
        is_open = (np.arange(len(problem.exits)) == exit) & (problem.room > 0)
        values = toward(problem, cost, is_open)
        going = (assigned == exit) & (values.value[problem.start_states[origin]] < np.inf)
        origins, which = np.unique(origin[going], return_inverse=True)
        group[going] = len(plan) + which
        plan = plan.joined(following(problem, values.choice, origins, problem.people[origins]))
    people = np.bincount(group, trips.people, len(plan)).astype(np.int64)
    return replace(trips, plan=plan.with_people(people), group=(np.cumsum(people > 0) - 1)[group])


def by_zone(problem: Problem, outcome: Outcome) -> dict[str, Figures]:
    """A run's counts and times for each zone, by its name. Together they are everybody."""
    return tally_zones(problem, outcome, categories(problem, outcome)) if problem.zones else {}


def categories(problem: Problem, outcome: Outcome) -> Counts:
    """By person: an index of `CATEGORIES`, or -1 if they are safe."""
    kinds = [CATEGORIES.index(category) for category, _ in REASONS]
    return np.asarray(np.array([*kinds, -1])[why_not_safe(problem, outcome)[0]])


def tally_zones(problem: Placement, outcome: Outcome, category: Counts) -> dict[str, Figures]:
    """`by_zone`, given each person's `categories`."""
    names = [*(zone.name for zone in problem.zones), NO_ZONE]
    traveller = travellers_of(problem, outcome.trips)
    is_safe = category < 0
    lost = np.zeros((len(names), len(CATEGORIES)), np.int64)
    np.add.at(lost, (problem.zone_of[~is_safe], category[~is_safe]), 1)
    xy = np.array([loss.xy or (np.inf, np.inf) for loss in problem.lost]).reshape(-1, 2)
    at = np.full(len(xy), len(problem.zones))
    is_known = np.isfinite(xy[:, 0])
    at[is_known] = zones_at(problem.zones, xy[is_known], problem.network)
    for loss, zone in zip(problem.lost, at.tolist(), strict=True):
        lost[zone, CATEGORIES.index(loss.category)] += loss.people

    is_stuck = np.append(outcome.fate == Fate.STUCK, False)[traveller]
    stuck = np.bincount(problem.zone_of[is_stuck], minlength=len(names))
    zone_of, end_s = problem.zone_of[is_safe], outcome.end_s[traveller[is_safe]]
    order = np.argsort(zone_of, kind="stable")
    arrivals_s = np.split(end_s[order], firsts(zone_of[order], len(names))[1:-1])
    found = {}
    for zone, (name, safe_s) in enumerate(zip(names, arrivals_s, strict=True)):
        counts = dict(zip(CATEGORIES, lost[zone].tolist(), strict=True))
        each = np.ones(len(safe_s), np.int64)
        found[name] = tally(safe_s, each, counts, gridlock=bool(stuck[zone]))
    if not found[NO_ZONE]["people"]:
        del found[NO_ZONE]
    return found
