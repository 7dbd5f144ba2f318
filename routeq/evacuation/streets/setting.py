"""Streets as a `Setting`: the flow problem is the network itself, and a plan is routes by group."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.assignment.bound import lower_bound_s
from routeq.evacuation.assignment.planner import made_safe
from routeq.evacuation.assignment.safe_bound import most_with_a_way, safe_bound
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.plan import Plan, sums_before
from routeq.evacuation.problem import Loss, Problem
from routeq.evacuation.result import Result
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.setting import AdviceSite, CandidatePlan, Figures, Measure, Uptake
from routeq.evacuation.simulation import (
    Outcome,
    Trips,
    is_riskier,
    objective,
    partly_followed,
    unguided,
)
from routeq.evacuation.streets.details import StreetDetails, contraflow_sites
from routeq.evacuation.streets.forecast import AGENCY_PLAN, NEWS_FACTORS, forecasting
from routeq.evacuation.streets.live import live_plan
from routeq.evacuation.streets.losses import losses
from routeq.evacuation.streets.placing import place_streets
from routeq.evacuation.streets.steady_roads import nearest_trips, planned_for_changes
from routeq.evacuation.streets.traffic import as_driven, simulate_traffic
from routeq.evacuation.streets.vicinity import vicinity_of
from routeq.routing.router import Router

log = logging.getLogger(__name__)

_FLOOR_KEYS = {"crowd", "signs", "smoke", "level", "smoke_speed_m_s", "width_m", "shut_s", "exit"}
_FLOOR_KEYS |= {"speed_sd_m_s", "stair_speed_m_s", "entrance", "guided", "leader", "density_per_m2"}
_FLOOR_KEYS |= {"helped", "evacuation_lifts"}
_FLOOR_KEYS |= {"doors", "detection_s", "ceiling_m", "growth", "peak_kw", "heat_release_kw"}
_FLOOR_KEYS |= {"soot_yield", "co_yield", "heat_of_combustion_mj_kg"}


class StreetSetting:
    """A scenario that is placed on streets. `Setting` describes each method.

    Args:
        problem: The placed scenario.
        played_on: For any run that had other room or other people, its own problem.
    """

    run_names: tuple[str, ...] = (*NEWS_FACTORS, AGENCY_PLAN, "nearest_exit", "partial_compliance")

    def __init__(
        self, problem: Problem, played_on: Mapping[Outcome, Problem] | None = None
    ) -> None:
        self.problem = problem
        self._played_on = played_on or {}
        self._forecasts: Callable[[], dict[str, Outcome]] | None = None  # while they are being made

    @staticmethod
    def place(scenario: Scenario, router: Router) -> Problem:
        _refuse_floor_keys(scenario)
        if scenario.shadow and scenario.shadow.speed_m_s:
            raise InputError("The shadow evacuation has the usual speed, and takes no speed_m_s.")
        return place_streets(scenario, router)

    @contextmanager
    def forecasting(self, *, with_range: bool) -> Iterator[Callable[[], dict[str, Outcome]]]:
        with forecasting(self.problem, with_range=with_range) as forecasts:
            self._forecasts = cache(forecasts)
            try:
                yield self._forecasts
            finally:
                self._forecasts = None

    def make_plan(self) -> CandidatePlan[Plan, Outcome]:
        """Where people with no plan would save more, their own routes become the plan."""
        problem = self.problem
        near = vicinity_of(problem)
        outcome = planned_for_changes(_with_home_deadlines(near.problem if near else problem))
        if near:
            outcome = near.outward(outcome)
        if outcome.safe < most_with_a_way(problem) and outcome.safe < self._forecast().safe:
            log.info("Making a plan of the routes that people find for themselves")
            theirs = simulate_traffic(problem, as_driven(problem, unguided(problem)))
            outcome = max(outcome, made_safe(problem, theirs, simulate_traffic), key=objective)
        return CandidatePlan(outcome.trips.plan, outcome)

    def _forecast(self) -> Outcome:
        return self._forecasts()["forecast"] if self._forecasts else self.simulate(None, 0.0)

    def nearest_exit(self) -> Outcome:
        return simulate_traffic(self.problem, nearest_trips(self.problem))

    def nearest_exit_plans(self, nearest: Outcome) -> Iterator[CandidatePlan[Plan, Outcome]]:
        """First without those who turned back, and then with the routes that they found."""

        def safe_part(run: Outcome) -> CandidatePlan[Plan, Outcome]:
            outcome = made_safe(self.problem, run, simulate_traffic)
            return CandidatePlan(outcome.trips.plan, outcome, "nearest_exit")

        yield safe_part(nearest)
        yield safe_part(simulate_traffic(self.problem, as_driven(self.problem, nearest.trips)))

    def is_riskier(self, one: Outcome, other: Outcome) -> bool:
        return is_riskier(self.problem, one, other)

    def uptake(self, share: float | None) -> Uptake:
        """At any stated share, those for whom the plan has no place try their luck too."""
        if share is None:
            return Uptake.EVERYBODY
        return Uptake.SOME if share else Uptake.NOBODY

    def other_shares(self) -> dict[str, float]:
        return {}

    def simulate(self, plan: Plan | None, share: float | None) -> Outcome:
        if plan is None:
            return simulate_traffic(self.problem, unguided(self.problem))
        share = 1.0 if share is None else share
        log.info("Simulating the plan when %.0f%% follow it", 100 * share)
        return play(self.problem, plan, share)

    def handed_on(self, plan: Plan, made_for: Problem) -> Plan:
        """It is the same plan, since `play` fits its groups to whoever is there."""
        return plan

    def lower_bound_s(self, outcome: Outcome) -> float:
        if (near := vicinity_of(self.problem)) and (trips := near.inward(outcome.trips)):
            return lower_bound_s(near.problem, replace(outcome, trips=trips))
        return lower_bound_s(self.problem, outcome)

    def safe_bound(self, runs: Mapping[str, Outcome]) -> int:
        played_on = {self.problem, *self._played_on.values()}
        return max(safe_bound(problem, runs.values()) for problem in played_on)

    def losses(self, outcome: Outcome) -> list[Loss]:
        return losses(self._played_on.get(outcome, self.problem), outcome)

    def loss_levels(self, outcome: Outcome) -> dict[str, float]:
        return {}

    def figures(self, outcome: Outcome) -> Figures:
        return {}

    def for_result(self, outcome: Outcome, *, with_routes: bool) -> Outcome:
        return outcome

    def details(self, runs: Mapping[str, Outcome], plan: Plan) -> StreetDetails:
        return StreetDetails(self.problem, runs["plan"], runs["forecast"], runs.get("agency_plan"))

    @staticmethod
    def live_plan(result: Result, lasting: Problem, scenario: Scenario, router: Router) -> LivePlan:
        return live_plan(result, lasting, scenario, router)

    def check_advice(self, measures: Sequence[Measure]) -> None:
        if {"signs", "leaders"} & set(measures):
            raise InputError("Advice on signs and leaders is for buildings, and this is none.")

    def advice_sites(self, outcome: Outcome, measure: Measure) -> list[AdviceSite]:
        return contraflow_sites(self.problem, outcome)


def play(problem: Problem, plan: Plan, compliance: float = 1.0) -> Outcome:
    """Simulate a plan on a problem with the same network and exits, such as another seed or fire.

    Args:
        problem: The people and the hazard to try it on.
        plan: The groups, which shrink where fewer people are present than were planned for.
        compliance: The share that follows it. The others find their own way, as do those
            for whom the plan has no place.

    Returns:
        What became of each traveller.

    Raises:
        InputError: If the plan names a node or an exit that the problem does not have.
    """
    return simulate_traffic(problem, trips_under(problem, plan, compliance))


def trips_under(problem: Problem, plan: Plan, compliance: float) -> Trips:
    """Who sets out when, and by which route, in `play`."""
    if len(plan) and (
        plan.exit.max() >= len(problem.exits) or plan.origin.max() >= len(problem.network.xy)
    ):
        raise InputError("This plan was made for another network, or for other exits.")
    present = np.zeros(len(problem.network.xy), np.int64)
    present[problem.origins] = problem.people
    plan = plan.select(np.argsort(plan.origin, kind="stable"))
    planned = np.bincount(plan.origin, plan.people).astype(np.int64)[plan.origin]
    going = np.minimum(present[plan.origin], planned)
    # Rounding the running total, and not each group, keeps every origin's sum.
    before = sums_before(plan.people, plan.origin)
    people = (before + plan.people) * going // planned - before * going // planned
    return partly_followed(problem, plan.with_people(people), compliance)


def _with_home_deadlines(problem: Problem) -> Problem:
    """For the planner, which knows only nodes: each must be left while its homes' queue is safe."""
    if np.isinf(problem.wait_by_s).all():
        return problem
    finite_s = np.where(np.isfinite(problem.wait_by_s), problem.wait_by_s, -np.inf)
    by_s = np.maximum.reduceat(finite_s, problem.first_person[:-1])
    suits_all = by_s >= problem.ready_s[problem.first_person[1:] - 1]
    unsafe_s = problem.node_unsafe_s.copy()
    unsafe_s[problem.origins[suits_all]] = by_s[suits_all]
    return replace(problem, node_unsafe_s=unsafe_s)


def _refuse_floor_keys(scenario: Scenario) -> None:
    """On streets they would be ignored, which nobody who gave them could want."""
    entries = [scenario, *scenario.people, *scenario.exits, *scenario.hazards, *scenario.fires]
    for entry in [*entries, scenario.shadow or ()]:
        for key, value in entry:
            if key in _FLOOR_KEYS and value is not None and value != []:
                raise InputError(f"{key} is for people on foot in a floor plan, and this is none.")
