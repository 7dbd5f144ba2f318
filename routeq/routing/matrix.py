"""Costs from many origins to many destinations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress

import numpy as np

from routeq.errors import BatchError, InputError, PlaceError
from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.hierarchy import Hierarchy
from routeq.kernels.table import leave_notes, read_notes
from routeq.learning.learner import Learner
from routeq.learning.values import Ends, Values
from routeq.network.places import Place, Places
from routeq.network.snapping import Spot
from routeq.routing import legs
from routeq.routing.batch import cores
from routeq.routing.conditions import Conditions
from routeq.routing.legs import Onward, stances
from routeq.routing.stops import joined_on_stub, usable
from routeq.routing.way_out import inside_at, lead_out
from routeq.runs import offsets

MOST_CELLS = 250_000_000  # 2 GB
_CELLS_A_CALL = 250_000  # so that Ctrl-C is heard
_NUDGE = 1e-7

Spots = Sequence[Spot | None]  # None: nothing leads from or to it


def matrix(
    learner: Learner,
    places: Places,
    conditions: Conditions,
    origins: Sequence[Place],
    destinations: Sequence[Place],
    measure: Floats | None,
) -> Floats:
    """The best routes' costs or, given another `measure` of each edge, their totals of that."""
    if (cells := len(origins) * len(destinations)) > MOST_CELLS:
        raise InputError(
            f"A matrix of {len(origins):,} by {len(destinations):,} would take {cells * 8e-9:,.1f} "
            f"GB. The limit is {MOST_CELLS:,} cells: ask for it in parts."
        )
    starts, _, bad_rows = _find(lambda place: [places.find_one(place)], origins)
    goals, first_goal, bad_columns = _find(places.find, destinations)

    def costs_under(conditions: Conditions) -> Floats:
        table = _as_routes_would(learner, places, conditions, starts, goals)
        if len(goals) > len(destinations):  # A door is reached at its nearest cell.
            return np.minimum.reduceat(table, first_goal, axis=1)
        return table

    table = costs_under(conditions)
    if measure is not None:
        # A trace of the measure in each cost changes no route, and adds a trace of its total.
        nudged = Conditions(learner.network, conditions.open_cost + _NUDGE * measure)
        nudged.update(nudged.open_cost, conditions.closures)
        gain = costs_under(nudged)
        reached = np.isfinite(table)
        table[reached] = ((gain[reached] - table[reached]) / _NUDGE).round(2)
    if bad_rows or bad_columns:
        table[list(bad_rows)] = table[:, list(bad_columns)] = np.nan
        raise BatchError(table, bad_rows, bad_columns)
    return table


def _find(
    find: Callable[[Place], list[Spot]], given: Sequence[Place]
) -> tuple[Spots, list[int], dict[int, str]]:
    """The spots of all the places, each place's first, and what is wrong with any."""
    spots: list[Spot | None] = []
    first, problems = [], {}
    for index, place in enumerate(given):
        first.append(len(spots))
        try:
            spots += find(place)
        except PlaceError as error:
            spots.append(None)
            problems[index] = str(error)
    return spots, first, problems


def _as_routes_would(
    learner: Learner, places: Places, conditions: Conditions, starts: Spots, goals: Spots
) -> Floats:
    """Like a single route, try the nearest streets first, and then those that are not stubs."""

    def chosen(spots: Spots, *, leaving: bool, avoid_stubs: bool) -> Spots:
        pick = partial(usable, places, conditions, leaving=leaving, avoid_stubs=avoid_stubs)
        return [spot and pick(spot) for spot in spots]

    first_starts = chosen(starts, leaving=True, avoid_stubs=False)
    first_goals = chosen(goals, leaving=False, avoid_stubs=False)
    table = _between(learner, conditions, first_starts, first_goals)
    if not np.isinf(table).any():
        return table
    starts = chosen(starts, leaving=True, avoid_stubs=True)
    goals = chosen(goals, leaving=False, avoid_stubs=True)
    moved_rows = [row for row, spot in enumerate(starts) if spot != first_starts[row]]
    moved_columns = [column for column, spot in enumerate(goals) if spot != first_goals[column]]
    open_to_stand_ins = np.isinf(table)
    for row in moved_rows if conditions.closures else ():
        open_to_stand_ins[row, _joined(places, first_starts[row], first_goals, leaving=True)] = 0
    for at in moved_columns if conditions.closures else ():
        open_to_stand_ins[_joined(places, first_goals[at], first_starts, leaving=False), at] = 0
    attempts = (
        (first_starts, range(len(starts)), moved_columns),
        (starts, moved_rows, range(len(goals))),
    )
    for origins, rows, columns in attempts:
        if rows and columns:
            again = _between(
                learner, conditions, [origins[r] for r in rows], [goals[c] for c in columns]
            )
            block = np.ix_(rows, columns)
            wanted = open_to_stand_ins[block] & np.isinf(table[block])
            table[block] = np.where(wanted, again, table[block])
    return table


def _joined(places: Places, spot: Spot | None, others: Spots, *, leaving: bool) -> list[int]:
    found = {index: other for index, other in enumerate(others) if other}
    joined = joined_on_stub(places, spot, list(found.values()), leaving=leaving) if spot else []
    return list(compress(found, joined))


def _between(learner: Learner, conditions: Conditions, starts: Spots, goals: Spots) -> Floats:
    network = learner.network
    leaving = [stances(network, spot) if spot else [] for spot in starts]
    reaching = [[Onward(s) for s in stances(network, spot)] if spot else [] for spot in goals]
    departures = [legs.departures(conditions, start) for start in leaving]
    arrivals = [legs.arrivals(conditions, goal) for goal in reaching]
    table = np.full((len(starts), len(goals)), np.inf)
    if not table.size:
        return table
    if hierarchy := learner.shaping.tighten(conditions.cost_now()):
        _fill_from_hierarchy(learner, hierarchy, departures, arrivals, table)
    elif len(starts) < len(goals):
        _fill_by_sweeps(learner, conditions.cost, departures, arrivals, table, outward=True)
    else:
        _fill_by_sweeps(learner, conditions.cost, arrivals, departures, table.T, outward=False)

    columns_on = defaultdict(list)
    for column, goal in enumerate(reaching):
        for edge in {end.stance.edge for end in goal} - {-1}:
            columns_on[edge].append(column)
    for row, (spot, start) in enumerate(zip(starts, leaving, strict=True)):
        if spot and conditions.covers(spot.xy, spot.level):
            inside = inside_at(conditions, spot)
            for column, goal in enumerate(reaching):
                carry_on = partial(legs.best_leg, learner, conditions, goals=goal)
                table[row, column] = (
                    lead_out(learner, inside, spot, carry_on).cost if goal else np.inf
                )
        elif spot:
            for column in columns_on.get(spot.edge, ()):
                direct = legs.along_one_edge(conditions, start, reaching[column])
                table[row, column] = min(table[row, column], direct.cost)
    return table


def _fill_from_hierarchy(
    learner: Learner, hierarchy: Hierarchy, starts: list[Ends], goals: list[Ends], table: Floats
) -> None:
    """Where the potential is exact, it is the value, and nothing is left to back up."""
    notes = leave_notes(hierarchy, learner.memory()[1], *_end_to_end(goals))
    step = _CELLS_A_CALL // len(goals) + 1

    def fill(first: int) -> None:
        rows = slice(first, first + step)
        read_notes(hierarchy, learner.memory()[1], *_end_to_end(starts[rows]), notes, table[rows])

    if len(starts) <= step:
        return fill(0)
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(fill, range(0, len(starts), step)))
    return None


def _fill_by_sweeps(
    learner: Learner,
    cost: Floats,
    few: list[Ends],
    many: list[Ends],
    rows: Floats,
    *,
    outward: bool,
) -> None:
    first, states, costs = _end_to_end(many)
    owner = np.repeat(np.arange(len(many)), np.diff(first))
    for ends, row in zip(few, rows, strict=True):
        values = Values(learner.network, cost, ends, outward=outward)
        np.minimum.at(row, owner, values.value[states] + costs)


def _end_to_end(ends: list[Ends]) -> tuple[Indices, Indices, Floats]:
    states, costs = zip(*ends, strict=True)
    first = offsets(np.array(list(map(len, states)))).astype(np.uint32)
    return first, np.concatenate(states), np.concatenate(costs)
