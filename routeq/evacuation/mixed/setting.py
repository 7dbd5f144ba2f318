"""Several ways of travelling as one `Setting`, which is made of a street setting for each.

The parts meet only at the exits. A plan divides the room beforehand, as `room.py` says. Where
people find their own way, all parts are simulated in step, and room goes to whoever comes first.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from threading import Event
from typing import Any, Protocol, cast

import numpy as np

from routeq.evacuation.assignment.safe_bound import safe_bound
from routeq.evacuation.entries import BY_BUS
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.mixed.details import details_of
from routeq.evacuation.mixed.giving_way import giving_way
from routeq.evacuation.mixed.in_step import simulate_in_step
from routeq.evacuation.mixed.problem import MixedOutcome, MixedProblem, combined, people_of
from routeq.evacuation.mixed.room import Claim, reserved
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import Loss, Problem
from routeq.evacuation.result import Result
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.setting import AdviceSite, CandidatePlan, Figures, Measure, Uptake
from routeq.evacuation.simulation import Outcome, Trips, is_riskier, objective, unguided
from routeq.evacuation.streets.details import StreetDetails
from routeq.evacuation.streets.forecast import AGENCY_PLAN, in_background, run_named, run_names
from routeq.evacuation.streets.losses import losses
from routeq.evacuation.streets.setting import StreetSetting, trips_under
from routeq.evacuation.streets.zones import categories, tally_zones
from routeq.evacuation.transit.fleet import BusOutcome
from routeq.evacuation.transit.service import Schedule
from routeq.kernels.arrays import Floats
from routeq.modes import MODES
from routeq.routing.router import Router

Plans = Mapping[str, CandidatePlan[Plan, Outcome]]  # by mode


class PartRuns(Protocol):
    """What the pipeline makes of one part on its own."""

    @property
    def nearest(self) -> Outcome:
        """Everybody takes the nearest exit that has room."""

    @property
    def adopted(self) -> CandidatePlan[Plan, Outcome]:
        """The better of the planner's plan and the nearest exit."""


class MixedSetting:
    """A scenario on streets with a part for each mode. `Setting` describes each method.

    Args:
        problem: The placed scenario.
        runs_of: Puts one part through the pipeline.
    """

    run_names = StreetSetting.run_names

    def __init__(self, problem: MixedProblem, runs_of: Callable[[Problem], PartRuns]) -> None:
        self.problem = problem
        self.parts = {mode: StreetSetting(part.problem) for mode, part in problem.parts.items()}
        self._first = next(iter(self.parts))
        self._runs_of = runs_of
        self._schedule: Schedule | None = None  # the buses', once there is a plan
        self._runs: dict[tuple[str, bytes], PartRuns] = {}

    def forecasting(
        self, *, with_range: bool
    ) -> AbstractContextManager[Callable[[], dict[str, MixedOutcome]]]:
        problems = {mode: part.unplanned for mode, part in self.problem.parts.items()}
        trips = {mode: unguided(problem) for mode, problem in problems.items()}

        def run(name: str, stop: Event) -> MixedOutcome:
            runs = {mode: run_named(name, one, trips[mode]) for mode, one in problems.items()}
            return self._in_step(runs, stop, planned=False, as_assigned=name == AGENCY_PLAN)

        return in_background(run, run_names(self.problem, with_range=with_range))

    def make_plan(self) -> CandidatePlan[Plans, MixedOutcome]:
        runs, outcome = self._in_turn(lambda part: part.adopted.outcome, is_plan=True)
        plans = {mode: part.adopted for mode, part in runs.items()}
        if buses := self.problem.buses:
            if held := self._with_cars_held(outcome):
                outcome = held
                cars = held.parts[buses.roads]
                plans[buses.roads] = CandidatePlan(cars.trips.plan, cars)
            self._schedule = cast(BusOutcome, outcome.parts[BY_BUS]).schedule
        sources = {plan.source for plan in plans.values() if len(plan.plan)}
        return CandidatePlan(plans, outcome, sources.pop() if len(sources) == 1 else "planner")

    def nearest_exit(self) -> MixedOutcome:
        return self._in_turn(lambda part: part.nearest)[1]

    def nearest_exit_plans(
        self, nearest: MixedOutcome
    ) -> Iterator[CandidatePlan[Plans, MixedOutcome]]:
        """None: each part's plan has been weighed against its own."""
        return iter(())

    def is_riskier(self, one: MixedOutcome, other: MixedOutcome) -> bool:
        return any(
            is_riskier(part.problem, one.parts[mode], other.parts[mode])
            for mode, part in self.parts.items()
        )

    def uptake(self, share: float | None) -> Uptake:
        return self.parts[self._first].uptake(share)

    def other_shares(self) -> dict[str, float]:
        return {}

    def simulate(self, plan: Plans | None, share: float | None) -> MixedOutcome:
        runs = {
            mode: (part.unplanned, unguided(part.unplanned))
            if plan is None
            else (
                part.problem,
                trips_under(part.problem, plan[mode].plan, 1 if share is None else share),
            )
            for mode, part in self.problem.parts.items()
        }
        return self._in_step(runs, None, planned=plan is not None)

    def handed_on(self, plan: Plans, made_for: MixedProblem) -> Plans:
        return plan

    def lower_bound_s(self, outcome: MixedOutcome) -> float:
        """Each part's bound is for all the room. Riders are safe no sooner than they are ready."""
        ready_s = self.problem.ready_s[outcome.trips.person[outcome.is_safe]]
        bounds_s = [part.lower_bound_s(outcome.parts[mode]) for mode, part in self.parts.items()]
        return max(float(ready_s.max(initial=0.0)), *bounds_s)

    def safe_bound(self, runs: Mapping[str, MixedOutcome]) -> int:
        """Each part's bound is for all the room and the roads to itself. All riders count."""
        whole = self.problem
        most = len(whole.buses.problem.ready_s) if whole.buses else 0
        for mode, part in whole.parts.items():
            own = [run.parts[mode] for run in runs.values()]
            most += max(safe_bound(problem, own) for problem in {part.problem, part.unplanned})
        return int(min(most, whole.room.sum()))

    def losses(self, outcome: MixedOutcome) -> list[Loss]:
        found = [loss for mode in outcome.parts for loss in self.losses_of(mode, outcome)]
        return sorted(found, key=lambda loss: -loss.people)

    def losses_of(self, mode: str, outcome: MixedOutcome) -> list[Loss]:
        """Who is not safe in a run, of those who travel in one way."""
        if mode == BY_BUS:
            return cast(BusOutcome, outcome.parts[mode]).losses()
        return losses(outcome.problems[mode], outcome.parts[mode])

    def loss_levels(self, outcome: MixedOutcome) -> dict[str, float]:
        return {}

    def figures(self, outcome: MixedOutcome) -> Figures:
        found: Figures = {"gridlock": any(part.gridlock for part in outcome.parts.values())}
        if (buses := self.problem.buses) and buses.fleet.problem.depots:
            found["buses"] = cast(BusOutcome, outcome.parts[BY_BUS]).figures()
        return found

    def for_result(self, outcome: MixedOutcome, *, with_routes: bool) -> MixedOutcome:
        return outcome

    def details(self, runs: Mapping[str, MixedOutcome], plan: Plans) -> StreetDetails:
        """The first part's, but for the jams and the figures by zone, which are everybody's."""
        return details_of(list(self.parts), runs, self._by_zone)

    @staticmethod
    def live_plan(result: Result, lasting: Any, scenario: Scenario, router: Router) -> LivePlan:
        """That of the part for the router's mode, which `lasting` must be too."""
        part = result.parts[router.network.mode.name]
        return StreetSetting.live_plan(part, lasting, scenario, router)

    def check_advice(self, measures: Sequence[Measure]) -> None:
        self.parts[self._first].check_advice(measures)

    def advice_sites(self, outcome: MixedOutcome, measure: Measure) -> list[AdviceSite]:
        return [
            site
            for mode, part in self.parts.items()
            if MODES[mode].motorised
            for site in part.advice_sites(outcome.parts[mode], measure)
        ]

    def _by_zone(self, outcome: MixedOutcome) -> dict[str, Figures]:
        if not self.problem.zones:
            return {}
        kinds = [
            cast(BusOutcome, part).categories()
            if mode == BY_BUS
            else categories(outcome.problems[mode], part)
            for mode, part in outcome.parts.items()
        ]
        everybody = replace(self.problem, **people_of(list(outcome.problems.values())))
        return tally_zones(everybody, outcome, np.concatenate(kinds))

    @cached_property
    def _reserved(self) -> dict[str, Floats]:
        """By mode and exit: the room that a plan keeps for it."""
        problem = self.problem
        claims = {mode: Claim(part.problem, part.exits) for mode, part in problem.parts.items()}
        if problem.buses and problem.buses.on_roads:
            claims[BY_BUS] = Claim(problem.buses.on_roads, problem.exits_of(BY_BUS))
        return dict(zip(claims, reserved(list(claims.values()), problem.room), strict=True))

    def _in_turn(
        self, outcome_of: Callable[[PartRuns], Outcome], *, is_plan: bool = False
    ) -> tuple[dict[str, PartRuns], MixedOutcome]:
        """Each part may use all the room that no other has taken, or has had kept for it."""
        problem = self.problem
        held = dict(self._reserved)
        runs: dict[str, PartRuns] = {}
        outcomes: dict[str, Outcome] = {}

        def room_for(mode: str) -> Floats:
            return problem.room - sum(own for other, own in held.items() if other != mode)

        # Room that was kept for a later part may turn out to be spare, so there is a second turn.
        for _ in range(2):
            cars = problem.buses and outcomes.get(problem.buses.roads)
            for mode, part in problem.parts.items():
                if mode in outcomes and outcomes[mode].safe == len(part.problem.ready_s):
                    continue
                tried = self._part_runs(mode, room_for(mode))
                if mode not in runs or objective(outcome_of(tried)) > objective(outcomes[mode]):
                    runs[mode] = tried
                    outcomes[mode] = outcome_of(tried)
                    held[mode] = problem.arrivals(mode, outcomes[mode])
            if problem.buses and cars is not outcomes[problem.buses.roads]:
                outcomes[BY_BUS] = self._carried(
                    outcomes, room_for(BY_BUS), planned=True, anew=is_plan
                )
                held[BY_BUS] = problem.arrivals(BY_BUS, outcomes[BY_BUS])
        return runs, combined(problem, outcomes, planned=True)

    def _with_cars_held(self, outcome: MixedOutcome) -> MixedOutcome | None:
        """The run that saves most if cars wait for the buses. None unless that saves more."""
        whole, best = self.problem, outcome
        buses = whole.buses
        assert buses is not None
        own = {mode: outcome.parts[mode] for mode in whole.parts}
        room = whole.room - sum(whole.arrivals(mode, run) for mode, run in own.items())
        cars = own[buses.roads].trips.plan
        rivals = giving_way(outcome.problems[buses.roads], cars, buses.fleet)
        savable = min(buses.fleet.hoped_safe, room.sum())
        while best.parts[BY_BUS].safe < savable and (held := next(rivals, None)):
            parts = own | {buses.roads: held}
            parts[BY_BUS] = self._carried(parts, room, planned=True, anew=True)
            best = max(best, combined(whole, parts, planned=True), key=lambda run: run.safe)
        return None if best is outcome else best

    def _part_runs(self, mode: str, room: Floats) -> PartRuns:
        own = self.problem.within(self.parts[mode].problem, mode, room)
        key = mode, np.minimum(own.room, len(own.ready_s)).tobytes()
        if key not in self._runs:
            self._runs[key] = self._runs_of(own)
        return self._runs[key]

    def _in_step(
        self,
        runs: Mapping[str, tuple[Problem, Trips]],
        stop: Event | None,
        *,
        planned: bool,
        as_assigned: bool = False,
    ) -> MixedOutcome:
        """Riders get the room that the others leave, since their buses depend on the cars."""
        whole = self.problem
        parts = [(*run, whole.exits_of(mode)) for mode, run in runs.items()]
        outcomes = dict(zip(runs, simulate_in_step(parts, whole.room, stop), strict=True))
        if whole.buses:
            room = whole.room - sum(whole.arrivals(mode, run) for mode, run in outcomes.items())
            outcomes[BY_BUS] = self._carried(
                outcomes, room, planned=planned, as_assigned=as_assigned
            )
        return combined(whole, outcomes, planned=planned)

    def _carried(
        self,
        outcomes: Mapping[str, Outcome],
        room: Floats,
        *,
        planned: bool,
        anew: bool = False,
        as_assigned: bool = False,
    ) -> Outcome:
        """The vehicles keep to the plan's run sheets, unless those are made `anew` for this run."""
        buses = self.problem.buses
        assert buses is not None
        room = np.minimum(room[self.problem.exits_of(BY_BUS)], buses.fleet.problem.roads.room)
        use = outcomes[buses.roads].use
        waits = use.waits if use else None
        if anew or (planned and not self._schedule):  # A kept plan has none for these riders.
            return buses.fleet.plan(room, waits)
        fleet = buses.fleet if planned else buses.unplanned_fleet
        schedule = self._schedule if planned and self._schedule else fleet.draft
        return fleet.play(fleet.as_assigned if as_assigned else schedule, room, waits)
