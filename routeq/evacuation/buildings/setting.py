"""A building as a `Setting`: the planner works on its openings, and a crowd walks on its cells."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.buildings.advice import advice_sites
from routeq.evacuation.buildings.crowd import CrowdRun, roles, simulate_crowd
from routeq.evacuation.buildings.details import BuildingDetails
from routeq.evacuation.buildings.figures import run_figures
from routeq.evacuation.buildings.flow_network import OpeningNetwork, least_time_s
from routeq.evacuation.buildings.guidance import Guidance, guide, handed_on, network_to_plan
from routeq.evacuation.buildings.live import live_plan
from routeq.evacuation.buildings.outcome import CrowdOutcome, Walks, losses_of, outcome_of
from routeq.evacuation.buildings.place_names import PlaceNames
from routeq.evacuation.buildings.placing import place_building
from routeq.evacuation.buildings.problem import Building
from routeq.evacuation.buildings.verdict import room_margins
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.problem import Loss
from routeq.evacuation.result import Result
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.setting import AdviceSite, CandidatePlan, Figures, Measure, Uptake
from routeq.kernels.arrays import Flags
from routeq.kernels.crowd.state import OVERCOME
from routeq.routing.router import Router

log = logging.getLogger(__name__)

SAME_RISK = 1.05  # Up to this factor more dose, or more time inside, counts as no riskier.
WORTH_A_REFUGE = 2.0  # the factor by which one must cut the dose of those exposed anyway (assumed)
MOST_MENDS = 3

_Candidate = CandidatePlan[Guidance, CrowdOutcome]

# The last building that was rehearsed, until its runs are asked for, so that none is made twice.
_rehearsed: dict[Building, "BuildingSetting"] = {}


def _lives(outcome: CrowdOutcome) -> tuple[int, int]:
    """The first term of the `objective`, and then how few of the safe were harmed on the way."""
    return outcome.safe, -outcome.crowd.safe_but_exposed


def _least_harmful(plans: list[_Candidate]) -> list[_Candidate]:
    """Those that are best for lives, less any in which the exposed take far more dose."""
    most = max(_lives(plan.outcome) for plan in plans)
    runs = {plan: plan.outcome.crowd for plan in plans if _lives(plan.outcome) == most}
    doses = {plan: run.dose[run.is_safe & run.exposed].sum() for plan, run in runs.items()}
    return [plan for plan, dose in doses.items() if dose <= WORTH_A_REFUGE * min(doses.values())]


def _harmed(plan: _Candidate) -> Flags:
    """By person: whether a plan loses them, or leads them through untenable conditions."""
    run = plan.outcome.crowd
    return np.asarray(~run.is_safe | run.exposed)


class BuildingSetting:
    """A scenario that is placed in a building. `Setting` describes each method."""

    run_names: tuple[str, ...] = (
        "forecast",
        "nearest_exit",
        "partial_compliance",
        "guided",
        "unguided",
    )

    def __init__(self, problem: Building) -> None:
        self.problem = problem
        self._names = PlaceNames(problem)
        self._ahead: dict[bytes, CrowdOutcome] = {}  # rehearsed runs, by who is guided

    @classmethod
    def of(cls, problem: Building) -> "BuildingSetting":
        """The setting of a building, with any runs that placing it has already made."""
        return _rehearsed.pop(problem, None) or cls(problem)

    @staticmethod
    def place(scenario: Scenario, router: Router) -> Building:
        return place_building(scenario, router, BuildingSetting._rehearse)

    @classmethod
    def _rehearse(cls, building: Building) -> list[CrowdRun]:
        """Every run that a result reports."""
        setting = cls(building)
        plan = setting.make_plan()
        for share in None, building.compliance, 0.0:
            guided, _ = roles(building, share)
            if not guided.all() and guided.tobytes() not in setting._ahead:
                setting._ahead[guided.tobytes()] = setting.simulate(plan.plan, share)
        _rehearsed.clear()
        _rehearsed[building] = setting
        outcomes = plan.outcome, setting.nearest_exit(), setting._forecast, *setting._ahead.values()
        return [outcome.crowd for outcome in outcomes]

    @cached_property
    def _flow_network(self) -> OpeningNetwork | None:
        return network_to_plan(self.problem)

    def forecasting(
        self, *, with_range: bool
    ) -> AbstractContextManager[Callable[[], dict[str, CrowdOutcome]]]:
        return nullcontext(lambda: {"forecast": self._forecast})

    @cached_property
    def _as_stated(self) -> Building:
        """The building in which nobody is guided, unless the scenario says that they are."""
        crowd = self.problem.crowd
        if "guided" in crowd.model_fields_set:
            return self.problem
        return replace(self.problem, crowd=crowd.model_copy(update={"guided": 0.0}))

    @cached_property
    def _forecast(self) -> CrowdOutcome:
        building = self._as_stated
        guided, _ = roles(building)
        if guided.all():
            return self._best.outcome
        guidance = self._best.plan if guided.any() else Guidance.none(building)
        log.info("Simulating the forecast")
        return outcome_of(self.problem, simulate_crowd(building, guidance))

    def make_plan(self) -> _Candidate:
        return self._best

    @cached_property
    def _best(self) -> _Candidate:
        """The plan that saves most, then exposes fewest, and then leaves fewest in a refuge.

        More smoke harms even those who are exposed anyway, so their dose counts before refuges do.
        """
        outward = self._best_outward()
        plans = [outward, *self._with_refuges(outward)]
        return max(_least_harmful(plans), key=lambda plan: plan.outcome.crowd.is_out.sum())

    def _with_refuges(self, outward: _Candidate) -> Iterator[_Candidate]:
        """If going outside harms anybody: refuges for everybody, and then for the harmed alone."""
        building = self.problem
        harmed = _harmed(outward)
        if not (harmed.any() and (building.is_last_resort & ~building.fails).any()):
            return
        log.info("Planning again, with the refuges that hold")
        shared = BuildingSetting(replace(building, shares_refuges=True)).make_plan().plan
        yield (free := self._followed(shared._replace(takes_refuge=True)))
        if _lives(free.outcome) == _lives(outward.outcome) and outward in _least_harmful(
            [outward, free]
        ):
            return
        for _ in range(MOST_MENDS):
            yield (mixed := self._followed(outward.plan.mixed_with(free.plan, harmed)))
            if not (_harmed(mixed) & ~harmed).any():
                return
            harmed |= _harmed(mixed)

    def _best_outward(self) -> _Candidate:
        """The best plan in which nobody takes a last resort while another way is open."""
        rivals = self._plans()
        best = next(rivals)
        for rival in rivals:
            if _lives(rival.outcome) > _lives(best.outcome):
                best = rival
        nearest = self._nearest.outcome
        is_sooner = nearest.last_arrival_s < best.outcome.last_arrival_s
        if _lives(nearest) > _lives(best.outcome) and not is_sooner:
            best = self._mended(best)
            is_sooner = nearest.last_arrival_s < best.outcome.last_arrival_s
        wins_a_tie = is_sooner and not self.is_riskier(nearest, best.outcome)
        if (_lives(nearest), wins_a_tie) > (_lives(best.outcome), False):
            return self._nearest
        return best

    def _mended(self, plan: _Candidate) -> _Candidate:
        """Let those whom a plan harms, and the nearest exit does not, take the nearest exit.

        Otherwise one person's exposure would cost everybody the plan's quicker ways.
        """
        nearest = self._nearest.outcome
        for _ in range(MOST_MENDS):
            run = plan.outcome.crowd
            fares_worse = run.exposed & ~nearest.crowd.exposed
            fares_worse |= nearest.crowd.is_safe & ~run.is_safe
            fares_worse &= plan.plan.route >= 0
            if _lives(plan.outcome) >= _lives(nearest) or not fares_worse.any():
                break
            log.info("Simulating the crowd, with %d sent by the nearest exit", fares_worse.sum())
            route = np.where(fares_worse, -1, plan.plan.route)
            leave_s = np.where(fares_worse, 0.0, plan.plan.leave_s)
            plan = self._followed(plan.plan._replace(route=route, leave_s=leave_s))
        return plan

    def _plans(self) -> Iterator[_Candidate]:
        """Everyone leaves when ready, by ways that are not deadly. If that harms, try others."""
        building = self.problem
        phased = guide(building, self._flow_network)
        log.info("Simulating the crowd")
        yield (at_once := self._followed(phased._replace(leave_s=0.0)))
        run = at_once.outcome.crowd
        caught = (run.state == OVERCOME) & (run.end_s > run.start_s)
        if caught.any() and (phased.leave_s > building.ready_s).any():
            log.info("Simulating the crowd, with those in no danger held back")
            yield (held := self._followed(phased))
            if held.outcome.safe > at_once.outcome.safe:
                return  # Ways out are so short that lives come before exposure.
        tenability = building.tenability
        in_time = run.start_s < tenability.untenable_s[building.occupants.node]
        if (run.exposed & in_time).any():
            log.info("Planning again, by tenable ways alone")
            closes_s = np.where(tenability.inside, tenability.deadly_s, tenability.untenable_s)
            wary = replace(building, tenability=replace(tenability, deadly_s=closes_s))
            tenable = guide(wary, network_to_plan(wary))
            # Those for whom there is no tenable way keep the one that they had.
            yield self._followed(
                tenable.mixed_with(phased, tenable.route < 0)._replace(leave_s=0.0)
            )

    def _followed(self, guidance: Guidance) -> _Candidate:
        run = simulate_crowd(self.problem, guidance, 1.0)
        return CandidatePlan(guidance, outcome_of(self.problem, run), guidance.source)

    def nearest_exit(self) -> CrowdOutcome:
        return self._nearest.outcome

    @cached_property
    def _nearest(self) -> _Candidate:
        return self._followed(Guidance.nearest(self.problem))

    def nearest_exit_plans(self, nearest: CrowdOutcome) -> Iterator[_Candidate]:
        yield CandidatePlan(Guidance.nearest(self.problem), nearest, "nearest_exit")

    def is_riskier(self, one: CrowdOutcome, other: CrowdOutcome) -> bool:
        """Whether more are exposed, doses are higher in all, or the safe stay longer inside."""
        return bool(
            one.crowd.safe_but_exposed > other.crowd.safe_but_exposed
            or one.crowd.dose.sum() > SAME_RISK * other.crowd.dose.sum()
            or one.end_s.sum() > SAME_RISK * other.end_s.sum()
        )

    def uptake(self, share: float | None) -> Uptake:
        guided, _ = roles(self.problem, share)
        if guided.all():
            return Uptake.EVERYBODY
        return Uptake.SOME if guided.any() else Uptake.NOBODY

    def other_shares(self) -> dict[str, float]:
        """All and none, unless that is the scenario's own share. Leaders are always guided."""
        guided, leaders = roles(self.problem)
        shares = {}
        if not guided.all():
            shares["guided"] = 1.0
        if (guided & ~leaders).any():
            shares["unguided"] = 0.0
        return shares

    def simulate(self, plan: Guidance | None, share: float | None) -> CrowdOutcome:
        building = self.problem
        guided, _ = roles(building, share)
        is_own_plan = plan is None or ("_best" in vars(self) and plan is self._best.plan)
        if is_own_plan and (guided == roles(self._as_stated)[0]).all():
            return self._forecast
        if is_own_plan and guided.tobytes() in self._ahead:
            return self._ahead.pop(guided.tobytes())
        log.info("Simulating the crowd when %.0f%% are guided", 100 * guided.mean())
        guidance = Guidance.none(building) if plan is None else plan
        return outcome_of(building, simulate_crowd(building, guidance, share))

    def handed_on(self, plan: Guidance, made_for: Building) -> Guidance:
        return handed_on(plan, made_for, self.problem)

    def lower_bound_s(self, outcome: CrowdOutcome) -> float:
        return least_time_s(self.problem, outcome.trips.person)

    def safe_bound(self, runs: Mapping[str, CrowdOutcome]) -> int:
        """Only room limits it, since smoke has no one time at which it closes a way."""
        return int(min(len(self.problem.ready_s), self.problem.room.sum()))

    def losses(self, outcome: CrowdOutcome) -> list[Loss]:
        return losses_of(self.problem, outcome.crowd, self._names)

    def loss_levels(self, outcome: CrowdOutcome) -> dict[str, float]:
        cells = np.unique(outcome.crowd.node[~outcome.crowd.is_safe]).tolist()
        return {self._names.place(cell): self.problem.network.level.item(cell) for cell in cells}

    def figures(self, outcome: CrowdOutcome) -> Figures:
        (room,) = room_margins(outcome.crowd, self._names, 1)
        tightest = None if room.margin_s is None else room._asdict()
        return run_figures(self.problem, outcome.crowd, self._names) | {"tightest": tightest}

    def for_result(self, outcome: CrowdOutcome, *, with_routes: bool) -> CrowdOutcome:
        """Steps take most of a run's memory, so only the runs that are drawn keep them."""
        run = outcome.crowd
        if with_routes:
            return outcome_of(self.problem, run, Walks.of(run))
        if outcome is self._forecast:
            return outcome
        return replace(outcome, crowd=replace(run, strides=run.strides[:0].copy()))

    def details(self, runs: Mapping[str, CrowdOutcome], plan: Guidance) -> BuildingDetails:
        return BuildingDetails(self.problem, runs, plan, self._names)

    @staticmethod
    def live_plan(
        result: Result, lasting: Building, scenario: Scenario, router: Router
    ) -> LivePlan:
        return live_plan(result, lasting, scenario, router)

    def check_advice(self, measures: Sequence[Measure]) -> None:
        if {"signs", "leaders"} & set(measures) and self.uptake(None) is Uptake.EVERYBODY:
            raise InputError(
                "Signs and leaders help those who do not follow the plan, and here all do. "
                "Give the share who do, such as guided = 0.2 under [crowd]."
            )

    def advice_sites(self, outcome: CrowdOutcome, measure: Measure) -> list[AdviceSite]:
        return advice_sites(self._names, outcome.crowd, measure)
