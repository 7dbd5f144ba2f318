"""The planner: price routes, schedule them, play the plan, and learn from what happened."""

import logging
from dataclasses import replace

import numpy as np

from routeq.evacuation.plan import Plan
from routeq.evacuation.pricing import Pricing
from routeq.evacuation.problem import Problem
from routeq.evacuation.schedule import with_windows, within_limits
from routeq.evacuation.simulation import Outcome, Simulator, trips_of
from routeq.evacuation.traffic import simulate_traffic

log = logging.getLogger(__name__)

STEEPNESS = (1, 2, 2, 2, *[3] * 6, *[4] * 10, *[5] * 20)  # by round: a price's squarings


def make_plan(problem: Problem, simulate: Simulator = simulate_traffic) -> Outcome:
    """The best plan found, as it played out: `outcome.trips.plan`."""
    pricing = Pricing(problem)
    for done, squarings in enumerate(STEEPNESS):
        pricing.improve(squarings)
        if done % 10 == 0:
            log.info("Pricing routes: round %d of %d", done + 1, len(STEEPNESS))
    plan = within_limits(pricing, np.zeros(len(problem.origins)))
    plan = with_windows(pricing, plan, 1.0, np.zeros(len(problem.time_s)))
    log.info("Simulating the plan")
    return made_safe(problem, simulate(problem, trips_of(problem, plan)), simulate)


def merit(outcome: Outcome) -> tuple[int, float]:
    """Saving more people comes before finishing sooner."""
    return outcome.safe, -outcome.last_arrival_s


def made_safe(problem: Problem, outcome: Outcome, simulate: Simulator) -> Outcome:
    """Take out of a plan whoever it sends into the hazard or a jam, until it sends nobody."""
    while (failed := ~outcome.is_safe | outcome.turned_back).any():
        outcome = simulate(problem, trips_of(problem, _without(outcome, failed)))
    return outcome


def _without(outcome: Outcome, failed: np.ndarray) -> Plan:
    trips, plan = outcome.trips, outcome.trips.plan
    left = plan.people - np.bincount(trips.group, trips.people * failed, len(plan)).astype(int)
    width_s = (
        (plan.until_s - plan.from_s) * np.maximum(left - 1, 0) / np.maximum(plan.people - 1, 1)
    )
    return replace(plan, until_s=plan.from_s + width_s).with_people(left)
