"""The pipeline: place a scenario, plan, simulate, choose a plan, compare and bound."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from routeq.errors import InputError
from routeq.evacuation.buildings.setting import BuildingSetting
from routeq.evacuation.entries import BY_BUS
from routeq.evacuation.inputs.parties import PartScenario
from routeq.evacuation.mixed.maps import router_beside
from routeq.evacuation.mixed.placing import is_mixed, place_mixed
from routeq.evacuation.mixed.result import MixedResult
from routeq.evacuation.mixed.setting import MixedSetting
from routeq.evacuation.problem import Placement
from routeq.evacuation.result import Result
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.setting import AnySetting, CandidatePlan, Uptake
from routeq.evacuation.simulation import Outcome, objective
from routeq.evacuation.streets.closed_aside import for_public_streets
from routeq.evacuation.streets.road_entries import with_gated_roads
from routeq.evacuation.streets.setting import StreetSetting
from routeq.files import FilePath
from routeq.memory import guarded
from routeq.modes import DRIVE
from routeq.network.network import Network
from routeq.routing.closures import area_closure
from routeq.routing.public import public_router
from routeq.routing.router import Router, open_router

log = logging.getLogger(__name__)


class _SettingKind(NamedTuple):
    setting: Callable[[Any], AnySetting]
    result: type[Result] = Result


_SETTINGS = {
    "streets": _SettingKind(StreetSetting),
    "building": _SettingKind(BuildingSetting.of),
    "mixed": _SettingKind(lambda problem: MixedSetting(problem, Runs), MixedResult),
}


@guarded("The evacuation")
def evacuate(scenario: Scenario | FilePath, *, router: Router | None = None) -> Result:
    """Plan an evacuation of streets or of a building, and simulate it.

    Args:
        scenario: A scenario, or the path of one in a TOML file.
        router: If given, its network, learned times and closures stand in for the scenario's
            `network`. Other modes open the router's map again, and obey its closures too.

    Returns:
        The plan, who is safe under it and when, and the runs that it is compared with.

    Raises:
        InputError: If the scenario, or a file that it names, is wrong or cannot be read.
        PlaceError: If a place that it names is not on the map.

    Examples:
        >>> import routeq
        >>> from routeq.samples import sample
        >>> result = routeq.evacuate(sample("tower-fire.toml"))
        >>> result.summary["people"], result.summary["safe"]
        (290, 290)
    """
    if not isinstance(scenario, Scenario):
        scenario = Scenario.load(scenario)
    result = solve(place(scenario, router and _with_gates(scenario, router)))
    if router is not None:
        scenario = scenario.model_copy(update={"network": None})
    return replace(result, scenario=scenario)


def open_map(scenario: Scenario) -> Router:
    """Open the network that a scenario names, for its mode, or else the one that all people have.

    Raises:
        InputError: If it names none, or the file cannot be read.
    """
    if scenario.network is None:
        raise InputError('The scenario names no map. Add a line such as network = "city.osm.pbf".')
    # Helpers need the stairs, which a wheelchair's network lacks.
    modes = {None if entry.helped else entry.mode for entry in scenario.people}
    mode = scenario.mode or (modes.pop() if len(modes) == 1 and BY_BUS not in modes else None)
    router = open_router(
        scenario.network, mode=mode, encoding=scenario.encoding, **scenario.floor or {}
    )
    return _with_gates(scenario, router)


def _with_gates(scenario: Scenario, router: Router) -> Router:
    """A router whose map has the gated roads that a scenario opens, with the same closures."""
    network = with_gated_roads(scenario.roads, router.places)
    if network is router.network:
        return router
    opened = router_beside(router, network, scenario.start_time(router))
    areas = [hazard.area for hazard in router.hazards if hazard.area]
    opened.hazards += tuple(area_closure(opened.places, area) for area in areas)
    return opened


def place(
    scenario: Scenario, router: Router | None = None, networks: Mapping[str, Network] | None = None
) -> Placement:
    """Read all that a scenario names, and put it on the network.

    Args:
        scenario: What to place.
        router: The map to place it on. By default, the scenario's own is opened.
        networks: By mode: the same map for those who travel in other ways. By default, the
            router's is opened again for them.

    Returns:
        A `Building` for people on foot in a floor plan, a `MixedProblem` for several ways of
        travelling, and otherwise a `Problem`.

    Raises:
        InputError: If the scenario is wrong, or does not fit the map.
    """
    if not scenario.people and not isinstance(scenario, PartScenario):
        raise InputError("The scenario has nobody to evacuate. Add [[people]].")
    whole = router or open_map(scenario)
    router = public_router(whole)
    scenario = for_public_streets(scenario, whole.places, router.places)
    network = router.network
    if network.mode.is_heavy:
        raise InputError(
            f"People do not evacuate {network.mode.phrase} on their own. Open the map for {DRIVE}, "
            "and give the vehicles that fetch them as [[buses]]."
        )
    if scenario.mode not in (None, network.mode.name):
        raise InputError(
            f"The scenario's mode is {scenario.mode}, but the router's is {network.mode}."
        )
    if is_building(network):
        return BuildingSetting.place(scenario, router)
    if is_mixed(scenario, network.mode.name):
        return place_mixed(scenario, router, networks, _play_building)
    return StreetSetting.place(scenario, router)


def is_building(network: Network) -> bool:
    """Whether a network is evacuated as a crowd on floors."""
    return bool(network.cell_m and network.mode.pedestrian)


def _play_building(scenario: Scenario, router: Router) -> Result:
    return solve(place(scenario, router), bound=False)


def setting_of(problem: Placement) -> AnySetting:
    """The setting that plans and simulates a placed scenario."""
    return _SETTINGS[problem.setting_name].setting(problem)


def solve(problem: Placement, *, partial: bool = True, bound: bool = True) -> Result:
    """Plan for a placed scenario, and compare the plan with the nearest exit.

    Args:
        problem: What `place` returned.
        partial: Also compare with runs in which another share of people follows the plan, and
            give the forecast's range.
        bound: Also find the lower bound, which is otherwise given as 0.

    Returns:
        The result.
    """
    return Runs(problem).result(partial=partial, bound=bound)


def is_better(setting: AnySetting, one: Outcome, other: Outcome) -> bool:
    """Whether one run saves more than another; or as many, sooner, and at no more risk."""
    if one.safe != other.safe:
        return one.safe > other.safe
    # The last arrival is often one late riser's, and a few seconds of it are not worth a jam.
    gain_s = other.last_arrival_s - one.last_arrival_s
    return gain_s > max(one.most_out_s - other.most_out_s, 0) and not setting.is_riskier(one, other)


class Runs:
    """The simulations of one placed scenario, each made when it is first asked for.

    There is one plan, which is chosen with everybody following it. Every other share that follows
    a plan follows that one.

    Args:
        problem: What `place` returned.
    """

    def __init__(self, problem: Placement) -> None:
        self.setting = setting_of(problem)
        self._by_share: dict[float | None, Outcome] = {}

    @cached_property
    def nearest(self) -> Outcome:
        """Everybody takes the nearest exit that has room."""
        log.info("Simulating everyone taking the nearest exit")
        outcome: Outcome = self.setting.nearest_exit()
        return outcome

    @cached_property
    def adopted(self) -> CandidatePlan[Any, Outcome]:
        """The planner's plan, or the nearest exit where that does better."""
        best = self.setting.make_plan()
        rivals = self.setting.nearest_exit_plans(self.nearest)
        # Making a rival takes simulations, so none is made once the plan is as good as their run.
        while objective(self.nearest) > objective(best.outcome) and (rival := next(rivals, None)):
            if is_better(self.setting, rival.outcome, best.outcome):
                best = rival
        return best

    @property
    def headline(self) -> Outcome:
        """The run that a result leads with: the scenario's own share follows the plan."""
        return self.with_guided(None)

    def with_guided(self, share: float | None) -> Outcome:
        """The run in which a share of people follows the plan. None is the scenario's own."""
        uptake = self.setting.uptake(share)
        if uptake is Uptake.EVERYBODY:
            return self.adopted.outcome
        if share not in self._by_share:
            plan = None if uptake is Uptake.NOBODY else self.adopted.plan
            self._by_share[share] = self.setting.simulate(plan, share)
        return self._by_share[share]

    def by_name(self, *, partial: bool = True) -> dict[str, Outcome]:
        """The runs that a result compares. The summary, curves and report go by these names."""
        with self.setting.forecasting(with_range=partial) as forecasts:
            runs = {"plan": self.headline, "nearest_exit": self.nearest}
            if partial:
                runs["partial_compliance"] = self.with_guided(self.setting.problem.compliance)
                for name, share in self.setting.other_shares().items():
                    runs[name] = self.with_guided(share)
            return runs | forecasts()

    def result(self, *, partial: bool = True, bound: bool = True) -> Result:
        """Sum the runs up. The arguments are those of `solve`."""
        setting = self.setting
        runs = {
            name: setting.for_result(outcome, with_routes=name == "plan")
            for name, outcome in self.by_name(partial=partial).items()
        }
        log.info("Finding the lower bound")
        return _SETTINGS[setting.problem.setting_name].result(
            setting=setting,
            runs=runs,
            bound_s=setting.lower_bound_s(runs["plan"]) if bound else 0.0,
            plan_source=self.adopted.source,
            details=setting.details(runs, self.adopted.plan),
        )
