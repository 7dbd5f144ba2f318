"""The stages of a building's evacuation."""

import logging
from dataclasses import replace

import numpy as np

from routeq.evacuation.building.crowd.simulation import Run, roles, simulate_crowd, simulate_nearest
from routeq.evacuation.building.planning.bound import bound_s
from routeq.evacuation.building.planning.guidance import Guidance, guide
from routeq.evacuation.building.problem import Building
from routeq.evacuation.building.results.cost_to_go import CostToGo
from routeq.evacuation.building.results.outcome import outcome_of
from routeq.evacuation.building.results.result import BuildingResult
from routeq.evacuation.building.results.walks import Walks
from routeq.kernels.crowd import OVERCOME

log = logging.getLogger(__name__)

_HARDLY = 1.05


def play_building(building: Building) -> Run:
    """One seeded run, with no comparison and no bound. `result.figures_of` sums it up."""
    told = roles(building)[0]
    nobody = Guidance([], np.full(len(told), -1))
    run = planned(building)[1] if told.any() else simulate_crowd(building, nobody)
    return _better(run, simulate_nearest(building)) if told.all() else run


def solve_building(building: Building, *, compare: bool = True) -> BuildingResult:
    """Plan and simulate; and if asked, do so with other shares guided, and by the nearest exit."""
    (guidance, run), others = planned(building), {}
    log.info("Simulating everyone taking the nearest exit")
    others["nearest_exit"] = simulate_nearest(building)
    if run.guided.all():
        run = _better(run, others["nearest_exit"])
    shares = {"partial_compliance": building.compliance}
    shares |= {} if run.guided.all() else {"guided": 1.0}
    shares |= {"unguided": 0.0} if run.guided.any() else {}
    for name, share in shares.items() if compare else ():
        log.info("Simulating the crowd when %.0f%% are guided", 100 * share)
        others[name] = simulate_crowd(building, guidance, share)
    others = {name: replace(one, strides=one.strides[:0].copy()) for name, one in others.items()}

    log.info("Finding the lower bound")
    walks, safe = Walks.of(run), np.flatnonzero(run.is_safe)
    alone_s = CostToGo(building).at(0.0, wary=False).time_s[building.occupants.node]
    alone_s = building.ready_s + alone_s * building.least_pace
    least_s = max(bound_s(building, safe), float(alone_s[safe].max(initial=0.0)))
    nearest, partial = (others.get(name) for name in ("nearest_exit", "partial_compliance"))
    return BuildingResult(
        problem=building,
        outcome=outcome_of(building, run, walks),
        bound_s=least_s,
        nearest=outcome_of(building, nearest) if nearest else None,
        partial=outcome_of(building, partial) if partial else None,
        run=run,
        walks=walks,
        others=others,
    )


def planned(building: Building) -> tuple[Guidance, Run]:
    """Everyone leaves when ready, unless holding some back for the threatened saves more."""
    phased = guide(building)
    log.info("Simulating the crowd")
    run = simulate_crowd(building, at_once := phased._replace(leave_s=0.0))
    caught = (run.state == OVERCOME) & (run.end_s > run.start_s)
    if caught.any() and (phased.leave_s > building.ready_s).any():
        log.info("Simulating the crowd, with those in no danger held back")
        if (held := simulate_crowd(building, phased)).safe > run.safe:
            return phased, held
    return at_once, run


def _better(run: Run, nearest: Run) -> Run:
    return replace(nearest, guided=run.guided) if _beats(nearest, run) else run


def _beats(one: Run, other: Run) -> bool:
    """It saves more; or as many, sooner, with hardly more smoke or time spent inside."""
    if one.safe != other.safe:
        return one.safe > other.safe
    inside_s = [run.end_s[run.is_safe].sum() for run in (one, other)]
    as_good = one.dose.sum() <= _HARDLY * other.dose.sum() and inside_s[0] <= _HARDLY * inside_s[1]
    return bool(as_good and one.last_arrival_s < other.last_arrival_s)
