"""From a scenario with several ways of travelling to a `MixedProblem`."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.entries import BY_BUS, People
from routeq.evacuation.inputs.exits import exit_called
from routeq.evacuation.inputs.parties import PartScenario, Party, leavers_among, ways_of
from routeq.evacuation.inputs.zones import assigned_exit, read_zones
from routeq.evacuation.mixed.buildings import BuildingEntry, Play, leavers_of, with_buildings_read
from routeq.evacuation.mixed.maps import network_for, roads_by_mode, router_beside
from routeq.evacuation.mixed.problem import BusPart, MixedProblem, Part, people_of
from routeq.evacuation.mixed.riders import fleet_for, with_buses
from routeq.evacuation.mixed.room import Claim, flow_shares
from routeq.evacuation.naming import distinct
from routeq.evacuation.problem import Assumption, Exit, Placement, Problem
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.placing import require_somebody
from routeq.evacuation.streets.setting import StreetSetting
from routeq.evacuation.transit.depots import place_depots
from routeq.kernels.arrays import Counts, Floats
from routeq.modes import DRIVE, MODES, WALK
from routeq.network.network import Network
from routeq.routing.router import Router

log = logging.getLogger(__name__)

_NO_RIDERS = 'not used, since no [[people]] have mode = "bus", needs, or a share with no car'
_FOR_CARS: dict[str, Any] = {"background": [], "contraflow": []}
_Parties = dict[str, list[Party]]


def is_mixed(scenario: Scenario, usual: str) -> bool:
    """Whether anybody travels otherwise than in the usual mode, or comes out of a building.

    A scenario with buses is taken so too, even if nobody needs them, so that they are checked.

    Raises:
        InputError: If an entry speaks of cars, but its people do not drive.
    """
    if isinstance(scenario, PartScenario):
        return False
    has_building = any(
        entry.building or isinstance(entry, BuildingEntry) for entry in scenario.people
    )
    return _modes(scenario, usual) != [usual] or has_building or bool(scenario.buses)


def other_networks(scenario: Scenario, network: Network) -> dict[str, Network]:
    """By mode: the networks that a scenario needs besides one, opened from the same map.

    Raises:
        InputError: If the map cannot be opened for one of them.
    """
    if network.is_floor:  # Walkers and wheelchair users share its cells.
        return {}
    usual = network.mode.name
    modes = _modes(scenario, usual)
    if BY_BUS in modes and scenario.buses:
        modes += [DRIVE.name, WALK.name] if _walks_to_stops(scenario, network) else [DRIVE.name]
    others = (mode for mode in dict.fromkeys(modes) if mode not in (usual, BY_BUS))
    return {mode: network_for(mode, network) for mode in others}


def place_mixed(
    scenario: Scenario, router: Router, networks: Mapping[str, Network] | None, play: Play
) -> MixedProblem:
    """Put each way of travelling on its own network.

    Args:
        scenario: What to place.
        router: For the scenario's own mode. Its closures hold for all modes.
        networks: What `other_networks` gives, if they have been opened already.
        play: Evacuates a building.

    Raises:
        InputError: If the scenario is wrong, or does not fit one of the networks.
    """
    usual = router.network.mode.name
    if router.network.is_floor:
        raise InputError(
            f"On a floor plan all vehicles have the scenario's mode, which is {usual}. An entry's "
            "own mode, needs, without_car and building are for streets, as are buses."
        )
    networks = other_networks(scenario, router.network) if networks is None else networks
    when = scenario.start_time(router)
    routers = {usual: router} | {m: router_beside(router, n, when) for m, n in networks.items()}
    own_roads = roads_by_mode(scenario, routers)
    notes: list[Assumption] = []
    both = _parties(with_buildings_read(scenario), usual, play, notes)
    planned = both[0]
    # The usual mode has a part even if nobody takes it, for those who ask a wayfinder the way.
    modes = [mode for mode in routers if mode == usual or mode in planned]
    roads = DRIVE.name if BY_BUS in planned and scenario.buses else usual
    modes = sorted(dict.fromkeys([*modes, roads]), key=lambda mode: mode not in planned)
    has_cars = any(MODES[mode].motorised for mode in modes)

    def part_scenario(mode: str, on: str, parties: list[Party]) -> PartScenario:
        keys = dict(scenario) | {"mode": on, "people": parties} | own_roads[on]
        if mode != usual:
            keys["shadow"] = None
        if mode != roads:
            keys["buses"] = []
        if mode == BY_BUS:
            keys |= _FOR_CARS | {"people_per_vehicle": 1.0}
        elif has_cars and not MODES[mode].motorised:
            keys |= _FOR_CARS
        return PartScenario.model_construct(scenario.model_fields_set, **keys)

    def placed(mode: str, on: str, parties: Sequence[list[Party]]) -> tuple[Problem, Problem]:
        """Under the plan and in the forecast, which have the first and the last of the parties."""
        try:
            problem = StreetSetting.place(part_scenario(mode, on, parties[0]), routers[on])
            if not any(party.leavers for party in parties[0]):
                return problem, problem
            return problem, StreetSetting.place(part_scenario(mode, on, parties[-1]), routers[on])
        except InputError as error:
            if on == usual:
                raise
            raise InputError(f"For those who go {MODES[on].phrase}: {error}") from None

    problems = {mode: placed(mode, mode, [own.get(mode, []) for own in both]) for mode in modes}
    exits, indices = _all_exits(scenario, [problem for problem, _ in problems.values()])
    # A part passes over the names of exits that it lacks, so they are checked here.
    named = [exit for problem, _ in problems.values() for exit in problem.exits]
    for lost in scenario.lost_exits:
        exit_called(str(lost), named, "lost_exits")
    zones = read_zones(scenario.zones, router.network)
    for zone in zones:
        if zone.exit:
            assigned_exit(zone, named)
    parts = {
        mode: Part(part_scenario(mode, mode, planned.get(mode, [])), *problems[mode], index)
        for mode, index in zip(modes, indices, strict=True)
    }
    if len(parts) > 1 and any(exit.flow_per_h < np.inf for exit in exits):
        parts = _sharing_flows(parts, len(exits))
    everybody = {mode: part.problem for mode, part in parts.items()}
    buses = None
    if BY_BUS in planned:
        depots = place_depots(scenario.buses, parts[roads].problem)
        has_footways = WALK.name in routers and router.network.has_lengths
        on_foot = WALK.name if depots and has_footways else roads
        walking, fetched = zip(
            *(_riders(own[BY_BUS], on_foot != roads) for own in both), strict=True
        )
        if depots:
            fetched = tuple(
                [party.model_copy(update={"is_fetched": True}) for party in own] for own in fetched
            )
        homes = list(
            zip(placed(BY_BUS, on_foot, walking), placed(BY_BUS, roads, fetched), strict=True)
        )
        fleets = {
            own: fleet_for(parts[roads].problem, depots, own, fetched[0], scenario.bus_walk_m)
            for own in dict.fromkeys(homes)
        }
        fleet, unplanned_fleet = (fleets[own] for own in homes)
        parts[roads] = replace(
            parts[roads],
            problem=with_buses(parts[roads].problem, fleet),
            unplanned=with_buses(parts[roads].unplanned, unplanned_fleet),
        )
        riders = [_together(*own) for own in homes]
        on_roads = None
        if depots and any(exit.capacity < np.inf for exit in exits):
            on_roads = placed(BY_BUS, roads, [_riders(planned[BY_BUS], False)[1]])[0]
        buses = BusPart(riders[0], riders[1], fleet, unplanned_fleet, roads, on_roads)
        everybody[BY_BUS] = riders[0]

    first = everybody[modes[0]]
    whole = {field.name: getattr(first, field.name) for field in fields(Placement)}
    whole |= people_of(list(everybody.values()))
    whole |= {"exits": exits, "zones": zones, "assumptions": _assumptions(everybody)}
    whole["assumptions"] += buses.fleet.problem.assumptions if buses else ()
    if scenario.buses and not buses:
        notes.append(Assumption("Buses", _NO_RIDERS, "scenario"))
    for note in notes:
        log.warning("%s: %s.", note.subject, note.value)
    whole["assumptions"] += tuple(notes)
    whole["assumed_capacities"] = sum(part.problem.assumed_capacities for part in parts.values())
    problem = MixedProblem(**whole, parts=parts, buses=buses)
    require_somebody(problem)
    return problem


def _sharing_flows(parts: Mapping[str, Part], exits: int) -> dict[str, Part]:
    """Each part with its own share of what the exits let in, so that together they keep to it."""

    def within(problem: Problem, shares: Floats) -> Problem:
        pairs = zip(problem.exits, shares.tolist(), strict=True)
        own = tuple(exit._replace(flow_per_h=exit.flow_per_h * share) for exit, share in pairs)
        return replace(problem, exits=own)

    shares = flow_shares([Claim(part.problem, part.exits) for part in parts.values()], exits)
    return {
        mode: replace(
            part,
            problem=within(part.problem, own[part.exits]),
            unplanned=within(part.unplanned, own[part.exits]),
        )
        for (mode, part), own in zip(parts.items(), shares, strict=True)
    }


def _walks_to_stops(scenario: Scenario, network: Network) -> bool:
    """Whether any riders walk. None do on a graph or on times alone, which show no footways."""
    has_walkers = any(
        mode == BY_BUS and not entry.needs
        for entry in scenario.people
        for mode, _ in ways_of(entry, network.mode.name)
    )
    has_footways = network.opened_from is not None or network.mode.name == WALK.name
    return has_walkers and has_footways and network.has_lengths


def _riders(parties: list[Party], may_walk: bool) -> tuple[list[Party], list[Party]]:
    """Those who walk to a stop, and those who are fetched at the door."""
    walking = [party for party in parties if may_walk and not party.needs]
    fetched = [party for party in parties if party.needs or not may_walk]
    return walking, [party.model_copy(update={"speed_m_s": None}) for party in fetched]


def _together(walking: Problem, fetched: Problem) -> Problem:
    assumptions = tuple(dict.fromkeys(walking.assumptions + fetched.assumptions))
    return replace(walking, **people_of([walking, fetched]), assumptions=assumptions)


def _modes(scenario: Scenario, usual: str) -> list[str]:
    """The usual mode, and then each other that somebody has."""
    ways = (mode for entry in scenario.people for mode, _ in ways_of(entry, usual))
    return list(dict.fromkeys([usual, *ways]))


def _parties(
    scenario: Scenario, usual: str, play: Play, notes: list[Assumption]
) -> tuple[_Parties, _Parties]:
    """By mode: its parties under the plan, and in the forecast. Unsafe buildings get `notes`."""
    both: tuple[_Parties, _Parties] = defaultdict(list), defaultdict(list)
    for entry in scenario.people:
        runs = None
        if isinstance(entry, BuildingEntry):
            runs = guided, alone = leavers_of(entry, scenario, play)
            if guided.exposed or alone.exposed:
                value = (
                    f"it does not pass: {guided.exposed:,} under its plan and {alone.exposed:,} in "
                    "its forecast get out through untenable conditions, and are taken to go on"
                )
                subject = f"Building ({entry.inside.name})"
                notes.append(Assumption(subject, value, "its scenario"))
        for mode, is_carless in ways_of(entry, usual):
            keys = {key: getattr(entry, key) for key in People.model_fields}
            keys["is_carless"] = is_carless
            if entry.counts_cars and not is_carless:
                keys["speed_m_s"] = None  # It is the speed of those who have no car.
            for index, parties in enumerate(both):
                if runs:
                    own = leavers_among(runs[index], entry.without_car or 0, is_carless=is_carless)
                    keys |= {"leavers": own, "count": own.people}
                    keys |= {"without_car": None, "is_carless": False}
                parties[mode].append(Party.model_construct(entry.model_fields_set, **keys))
    return dict(both[0]), dict(both[1])


def _all_exits(
    scenario: Scenario, problems: list[Problem]
) -> tuple[tuple[Exit, ...], list[Counts]]:
    """Every exit of some problems once, and by problem, where its own are among them.

    Each has the listed exits, in the same order. The roads out of a zone differ by mode.
    """
    exits: dict[Hashable, Exit] = {}
    keys: list[list[str | int]] = []
    for problem in problems:
        listed = iter(range(len(problem.exits)))
        own = [
            e.name if e.leaves_zone or not scenario.exits else next(listed) for e in problem.exits
        ]
        for key, exit in zip(own, problem.exits, strict=True):
            known = exits.setdefault(key, exit if not keys else exit._replace(nodes=exit.nodes[:0]))
            if not exit.unused:
                exits[key] = known._replace(unused="")
        keys.append(own)
    index = {key: number for number, key in enumerate(exits)}
    names = distinct(exit.name for exit in exits.values())
    whole = tuple(e._replace(name=name) for e, name in zip(exits.values(), names, strict=True))
    return whole, [np.array([index[key] for key in own]) for own in keys]


def _assumptions(problems: Mapping[str, Problem]) -> tuple[Assumption, ...]:
    """Those that not all modes share say which they are for. Riders take no road themselves."""
    modes: dict[Assumption, list[str]] = defaultdict(list)
    for mode, problem in problems.items():
        for one in problem.assumptions:
            if mode != BY_BUS or one.subject in ("Delay before moving", "Zone"):
                modes[one].append(mode)
    moving = problems.keys() - {BY_BUS}
    return tuple(
        one if moving <= set(own) else one._replace(subject=f"{one.subject} ({', '.join(own)})")
        for one, own in modes.items()
    )
