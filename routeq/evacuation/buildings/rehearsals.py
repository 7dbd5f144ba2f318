"""Smoke passes the doors that people open, and people choose their doors by the smoke."""

from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from routeq.evacuation.buildings.crowd import CrowdRun, simulate_crowd
from routeq.evacuation.buildings.doors import ClosedDoors, Passages
from routeq.evacuation.buildings.guidance import Guidance
from routeq.evacuation.buildings.problem import Building

MOST_ROUNDS = 4  # after which a door that has not settled is taken to stand open

Rehearsal = Callable[[Building], Iterable[CrowdRun]]


def settle_doors(
    building: Building,
    doors: ClosedDoors,
    with_doors_used: Callable[[Passages], Building],
    rehearse: Rehearsal,
) -> Building:
    """Rehearse until no run has a door open at a time when it is shut for the smoke.

    A door stays opened even if the smoke then turns people from it, or the two might never agree.

    Args:
        building: With all its doors shut.
        doors: Those doors.
        with_doors_used: Gives the building's smoke when people hold doors open.
        rehearse: Makes the runs that will be reported.

    Returns:
        The building that was rehearsed last.
    """
    layout = building.layout
    # Runs with no plan are cheap, and usually find every door.
    trials = [simulate_crowd(building, Guidance.none(building), share) for share in (0, 1)]
    known = Passages.of(layout, [run.strides for run in trials])
    rounds = count(1)
    while True:
        building = with_doors_used(known)
        runs = [Passages.of(layout, [run.strides]) for run in rehearse(building)]
        missed = np.concatenate([doors.opened_more(run, known) for run in runs])
        if not len(missed):
            return building
        more = runs if next(rounds) < MOST_ROUNDS else [Passages.throughout(missed)]
        known = Passages.joined([known, *more])
