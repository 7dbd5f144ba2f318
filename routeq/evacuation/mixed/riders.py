"""Those who need a bus, and the vehicles that carry them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from routeq.evacuation.inputs.parties import Party
from routeq.evacuation.problem import Problem
from routeq.evacuation.streets.other_traffic import together
from routeq.evacuation.transit.depots import roads_for
from routeq.evacuation.transit.fleet import Fleet
from routeq.evacuation.transit.pickups import place_riders
from routeq.evacuation.transit.problem import NEEDS, Depot


def fleet_for(
    roads: Problem,
    depots: tuple[Depot, ...],
    homes: tuple[Problem, Problem],
    fetched: Sequence[Party],
    walk_m: float,
) -> Fleet:
    """Give riders their pick-up points, and vehicles their draft schedule.

    Args:
        roads: The part whose roads the vehicles take.
        depots: The vehicles, of which there may be none.
        homes: Those who walk to a stop, and those who are fetched at the door.
        fetched: The parties of the latter.
        walk_m: The longest walk to a stop.
    """
    entry_of = homes[1].entry_of
    needs = np.array([NEEDS.index(party.needs or "seat") for party in fetched], np.int64)
    called = [fetched[entry].at for entry in entry_of.tolist()]
    roads, is_barred, notes = roads_for(depots, roads)
    problem = place_riders(roads, depots, *homes, needs[entry_of], called, walk_m, is_barred)
    return Fleet(replace(problem, assumptions=(*problem.assumptions, *notes)))


def with_buses(roads: Problem, fleet: Fleet) -> Problem:
    """A part's problem, with the vehicles among its other traffic."""
    buses = fleet.draft.traffic(fleet.problem)
    return replace(roads, others=together([roads.others, buses]), has_buses=bool(buses))
