"""From a scenario on streets to a `Problem`."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.entries import People
from routeq.evacuation.inputs.delays import (
    ON_FLOORS,
    ON_STREETS,
    UNASKED,
    delay_assumption,
    draw_delays,
)
from routeq.evacuation.inputs.exits import is_for_others, not_used
from routeq.evacuation.inputs.features import read_area, surroundings
from routeq.evacuation.inputs.hazards import Hazards
from routeq.evacuation.inputs.parties import PartScenario, leavers_in
from routeq.evacuation.inputs.settings import margin_for, shared_assumptions
from routeq.evacuation.inputs.zones import read_zones, zone_assumptions
from routeq.evacuation.plan import vehicles_for
from routeq.evacuation.problem import (
    AgencyZone,
    Assumption,
    Exit,
    OtherTraffic,
    Placement,
    Problem,
    usable_nodes,
)
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.bus_starts import bus_starts
from routeq.evacuation.streets.closures import Closed, closed_by
from routeq.evacuation.streets.connectors import Connectors
from routeq.evacuation.streets.dead_ends import DeadEnds
from routeq.evacuation.streets.exits import (
    NO_WAY_ON,
    joined_to,
    place_exits,
    with_street_flows,
    with_ways_on,
)
from routeq.evacuation.streets.from_home import WaysFromHome
from routeq.evacuation.streets.onward import Outside
from routeq.evacuation.streets.other_traffic import background_traffic, shadow_traffic, together
from routeq.evacuation.streets.people import StreetDemand
from routeq.evacuation.streets.road_stages import RoadStages
from routeq.evacuation.streets.ways_on import ways_on
from routeq.evacuation.streets.zones import zones_of_homes
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Counts, Floats, Indices
from routeq.learning.queue_model import NEWS_S
from routeq.memory import require
from routeq.modes import WALK
from routeq.network.driving_side import drives_on_the_left
from routeq.network.network import Network
from routeq.network.snapping import ON_ROAD_M
from routeq.ragged import ranks
from routeq.routing.router import Router

# By car, an evacuation takes over 400 bytes for each edge of the map, and 240 to 310 a person.
LEAST_BYTES_AN_EDGE = 150
LEAST_BYTES_A_PERSON = 150

log = logging.getLogger(__name__)


def place_streets(scenario: Scenario, router: Router) -> Problem:
    """Put a scenario on streets.

    Args:
        scenario: What to place.
        router: On the streets, with their learned times and any closures.

    Returns:
        The flow problem.

    Raises:
        InputError: If an entry is wrong, or does not fit the map.
    """
    network, places = router.network, router.places
    log.info("Placing hazards, exits and people")
    require(LEAST_BYTES_AN_EDGE * len(network.tail), f"Evacuating {len(network.xy):,} junctions")
    when = scenario.start_time(router)
    usual_s = np.array(router.learner.times(when))
    hazards, closed = _threats(scenario, router, when)
    roads = RoadStages(scenario, places, usual_s, hazards, closed)
    node_unsafe_s = roads.node_unsafe_s
    assumptions: list[Assumption] = []

    zones = read_zones(scenario.zones, network)
    zone = _area_to_leave(scenario, zones, network)
    connectors = Connectors(
        places, roads.slowest_s, hazards, closed.area, roads.barriers, router.closures(when)
    )
    outside = None if zone is None else Outside(network, zone)
    exits = place_exits(scenario, connectors, outside, assumptions)
    per_vehicle = (
        (scenario.people_per_vehicle or network.mode.occupancy) if network.mode.motorised else 1.0
    )
    joined = joined_to(network, exits)
    if scenario.contraflow:  # It must leave every home a way out, and then says which way that is.
        unturned = StreetDemand(scenario, connectors, joined, zone, per_vehicle)
        ways = WaysFromHome(network, node_unsafe_s, per_vehicle)
        nodes = np.unique(_persons(scenario, unturned, ways, zones, []).node)
        roads.reverse_lanes(_heading_for(exits, outside), nodes)
        connectors.is_oncoming[roads.taken_over[:, 1]] = True
        if any(exit.spots for exit in exits):
            exits = place_exits(scenario, connectors, outside, assumptions)
            joined = joined_to(network, exits)

    shut = roads.shut(usable_nodes(exits))
    if outside:
        exits = with_ways_on(exits, outside, roads.slowest_s, roads.lost_s(shut))
    if cut_off := [exit for exit in exits if exit.unused == NO_WAY_ON]:
        # Whoever starts in a closed area is led out of it toward an exit that is left.
        shut = roads.shut(usable_nodes(exits))
    unsafe_s = roads.unsafe_s(shut)
    on_the_left = drives_on_the_left(router.learner.model.zone_name)
    flows = roads.flows(shut, outside, on_the_left=on_the_left)
    time_s, per_s = flows.time_s, flows.per_s
    lost_s = roads.lost_s(shut)
    connectors.dead_ends = DeadEnds(network, shut, usable_nodes(exits), time_s, lost_s)
    is_dividing = roads.is_threatened
    for one in zones:
        is_dividing[network.edges_touching(one.shape.boundary)] = True
    demand = StreetDemand(scenario, connectors, joined, zone, per_vehicle, is_dividing)
    ways = WaysFromHome(network, node_unsafe_s, per_vehicle, flows, are_fetched=demand.are_fetched)
    persons = _persons(scenario, demand, ways, zones, assumptions)
    origins, first_person = np.unique(persons.node, return_index=True)
    assumptions += not_used(cut_off)
    assumptions[:0] = roads.assumptions

    zones = tuple(
        z._replace(exit="") if is_for_others(z.exit, exits, scenario) else z for z in zones
    )
    if zones:
        assumptions += zone_assumptions(zones, persons.zone_of, exits)

    open_s = np.where(unsafe_s > 0, time_s, np.inf)
    onward = None
    if outside and (scenario.shadow or any(exit.leaves_zone for exit in exits)):
        onward = ways_on(outside, exits, open_s, lost_s)
    others: list[OtherTraffic | None] = []
    if scenario.background:
        others.append(background_traffic(scenario.background, places, open_s, per_s, assumptions))
    if scenario.shadow:
        homes = _shadow_homes(scenario, connectors, zone, per_vehicle, node_unsafe_s)
        others.append(shadow_traffic(network, open_s, *homes, onward, exits, assumptions))

    first_person = np.append(first_person, len(persons.node))
    occupancy = None
    if len(origins) and any(entry.vehicles_column for entry in scenario.people):
        occupancy = np.diff(first_person) / np.add.reduceat(persons.vehicles, first_person[:-1])
        per_vehicle = float(1 / persons.vehicles.mean())

    assumptions += hazards.assumptions + demand.assumptions + ways.assumptions
    assumptions += shared_assumptions(scenario, network) + _settings(scenario, network, per_vehicle)
    problem = Problem(
        network=network,
        time_s=time_s,
        capacity_per_s=per_s,
        storage=flows.storage,
        unsafe_s=unsafe_s,
        node_unsafe_s=node_unsafe_s,
        origins=origins.astype(np.uint32),
        first_person=first_person,
        ready_s=persons.ready_s,
        pace=persons.pace,
        exits=with_street_flows(exits, flows.to_exits_per_s * per_vehicle * 3600),
        people_per_vehicle=per_vehicle,
        margin_s=margin_for(scenario, network),
        compliance=scenario.compliance,
        seed=scenario.seed,
        lost=(*demand.lost, *ways.lost),
        access_s=ways.access_s,
        leave_home_by_s=ways.leave_home_by_s,
        home_slack_s=persons.home_slack_s,
        home_unsafe_s=persons.home_unsafe_s,
        left_out=demand.left_out,
        outlines=tuple(sorted(hazards.outlines, key=lambda outline: outline.from_s)),
        zone=zone,
        zones=zones,
        zone_of=persons.zone_of,
        entry_of=persons.entry_of,
        doors=tuple(ways.doors),
        door_of=persons.door_of if ways.doors else -1,
        occupancy=occupancy,
        assumptions=tuple(dict.fromkeys(assumptions)),
        assumed_capacities=flows.assumed,
        name=scenario.name,
        road_changes=flows.changes,
        barriers=roads.barriers,
        taken_over=roads.taken_over,
        slowed=roads.slowed,
        junctions=flows.junctions,
        onward=onward,
        others=together(others),
        bus_starts=bus_starts(scenario.buses, connectors),
        news_s=scenario.news_s,
        start=scenario.dated_start(router),
    )
    if not isinstance(scenario, PartScenario):
        require_somebody(problem)
    return problem


def _area_to_leave(
    scenario: Scenario, zones: tuple[AgencyZone, ...], network: Network
) -> Shape | None:
    """The `[zone]`. The agency's zones stand in for it where the scenario cannot do without one."""
    if scenario.zone:
        return read_area(scenario.zone, network, "zone", scenario.zone.buffer_m)
    leaves = not scenario.exits or any(entry.leave_zone for entry in scenario.exits)
    if not zones or not (leaves or scenario.shadow):
        return None
    # Streets between zones that end at the kerb must not count as ways out.
    shapes = shapely.union_all([zone.shape for zone in zones])
    wider = widened(shapes, ON_ROAD_M, on_earth=network.on_earth)
    return shapely.union(shapes, widened(wider, -ON_ROAD_M, on_earth=network.on_earth))


def _heading_for(exits: tuple[Exit, ...], outside: Outside | None) -> Indices:
    """The nodes that contraflow leads toward. It must not turn round at the rim of a zone."""
    if not outside or not any(exit.leaves_zone for exit in exits):
        return usable_nodes(exits)
    places = [exit.nodes for exit in exits if not exit.unused and not exit.leaves_zone]
    return np.concatenate([np.flatnonzero(outside.away), *places]).astype(np.uint32)


def _threats(scenario: Scenario, router: Router, when: float) -> tuple[Hazards, Closed]:
    hazards, places = Hazards.of(scenario, router.places), router.places
    closed = closed_by([entry for entry in scenario.closures if not entry.is_timed], places)
    areas = [] if closed.area.is_empty else [closed.area]
    for closure in router.closures(when):
        if closure.area is not None:
            areas.append(closure.area)
        elif not closure.is_of_gates:
            closed.roads[closure.edges] = True
    hazards.add_areas(np.array(areas, object), np.zeros(len(areas)))
    return hazards, replace(closed, area=shapely.union_all(hazards.present))


class _Persons(NamedTuple):
    """Arrays by person, as in `Problem`."""

    node: Counts
    ready_s: Floats
    pace: Floats
    home_slack_s: Floats
    home_unsafe_s: Floats
    zone_of: Counts
    entry_of: Counts
    door_of: Counts
    vehicles: Floats  # the share of one that each stands for


def _persons(
    scenario: Scenario,
    demand: StreetDemand,
    ways: WaysFromHome,
    zones: tuple[AgencyZone, ...],
    assumptions: list[Assumption],
) -> _Persons:
    """In order of node and time."""
    order_s = np.array([*(zone.order_s for zone in zones), 0.0])
    network = demand.network
    random = np.random.default_rng(scenario.seed)
    none = np.zeros(0, np.int64)
    parts: list[list[Any]] = [[none, *[0.0 * none] * 4, none, none, none, 0.0 * none]]
    for index, entry in enumerate(scenario.people):
        homes = demand.settle(entry)
        nodes = homes.by_person()
        require(LEAST_BYTES_A_PERSON * len(nodes), f"Evacuating {len(nodes):,} people")
        sharing = np.full(len(nodes), demand.per_vehicle)
        if homes.sharing:
            sharing = np.concatenate(homes.sharing)
        leavers = leavers_in(entry)
        usual = 0.0 if leavers else ON_FLOORS if network.cell_m else ON_STREETS
        delay = usual if entry.delay_s is None else entry.delay_s
        if not leavers or entry.delay_s is not None:
            assumptions.append(delay_assumption(delay))
        pace = _pace(entry, network)
        household = _households(nodes, sharing)
        delay_s = draw_delays(delay, int(household.max(initial=-1)) + 1, random)[household]
        if leavers and len(nodes):
            delay_s += leavers.out_s
        zone_of = zones_of_homes(zones, homes, network)
        delay_s += order_s[zone_of]
        ready_s, slack_s = ways.reach_nodes(homes, household, delay_s, pace)
        times_s = ready_s, pace, slack_s, ways.home_unsafe_s(homes)
        by_person = np.broadcast_arrays(
            nodes, *times_s, zone_of, index, ways.door_of(homes), 1 / sharing
        )
        parts.append([each[slack_s >= 0] for each in by_person])
    persons = _Persons(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort([persons.zone_of, persons.ready_s, persons.node])
    return _Persons._make(each[order] for each in persons)


def require_somebody(problem: Placement) -> None:
    """Raise an `InputError` that says why, if a scenario has put nobody on its map."""
    if len(problem.ready_s) or any(loss.category != "unplaced" for loss in problem.lost):
        return
    why = "Every count is 0"
    if problem.zone is not None:
        why += ", or lies outside the zone"
    why = "Nobody who must leave is in the plan_area" if problem.left_out else why
    if problem.lost:
        why = f"Nobody is on the map. {problem.lost[0].place}: {problem.lost[0].reason}"
    raise InputError(f"{why.rstrip('.')}.")


def _shadow_homes(
    scenario: Scenario,
    connectors: Connectors,
    zone: Shape | None,
    per_vehicle: float,
    unsafe_s: Floats,
) -> tuple[Counts, Floats]:
    """By vehicle of the shadow evacuation: its node, and when it sets out from there."""
    entry, network = scenario.shadow, connectors.network
    assert entry is not None
    factor = scenario.population_factor * entry.share
    shadow = scenario.model_copy(update={"plan_area": None, "population_factor": factor})
    around = zone and shapely.difference(surroundings(network), zone)
    demand = StreetDemand(shadow, connectors, np.ones(len(network.xy), bool), around, per_vehicle)
    homes = demand.settle(entry)
    nodes = homes.by_person()
    if not len(nodes) and entry.share:
        raise InputError(
            "Nobody of the shadow evacuation lives on the map's streets outside the zone. "
            "Check its counts, or use a larger map."
        )
    household = _households(nodes, np.full(len(nodes), per_vehicle))
    delay = UNASKED if entry.delay_s is None else entry.delay_s
    random = np.random.default_rng([scenario.seed, 4])
    delay_s = draw_delays(delay, int(household.max(initial=-1)) + 1, random)[household]
    ways = WaysFromHome(network, unsafe_s, per_vehicle)
    ready_s, _ = ways.reach_nodes(homes, household, delay_s, 1.0)
    driver = np.unique(household, return_index=True)[1]
    return nodes[driver], ready_s[driver]


def _households(nodes: Counts, sharing: Floats) -> Counts:
    """By person: which vehicle they share, and so which delay. `sharing` is how many fit in it."""
    people = np.diff(np.flatnonzero(np.diff(nodes, prepend=-1, append=-1)))
    vehicles = vehicles_for(people, sharing[np.cumsum(people) - 1])
    first, count, size = (np.repeat(a, people) for a in (np.cumsum(vehicles), vehicles, people))
    return np.asarray(first - count + ((ranks(people) + 1) * count - 1) // size)


def _pace(entry: People, network: Network) -> float:
    if entry.speed_m_s is None:
        return 1.0
    if network.mode.motorised:
        raise InputError(
            f'speed_m_s is not for cars, which take each road\'s. Set mode = "{WALK}".'
        )
    moving = network.length_m > 0
    usual = network.mode.speed_m_s
    if moving.any():
        usual = float(
            np.median(network.length_m[moving] / np.maximum(network.time_s[moving], 1e-9))
        )
    return usual / entry.speed_m_s


def _settings(scenario: Scenario, network: Network, per_vehicle: float) -> list[Assumption]:
    source = "assumed" if scenario.compliance == Scenario().compliance else "scenario"
    news = (
        f"the queue on the road ahead at once, and other queues, closed roads and full shelters "
        f"after about {scenario.news_s:g} s; nothing of where the hazard will go"
    )
    news_source = "assumed" if scenario.news_s == NEWS_S else "scenario"
    other = "only as listed" if scenario.shadow or scenario.background else "none"
    found = [
        Assumption("Partial compliance", f"{scenario.compliance:.0%} follow the plan", source),
        Assumption("What people know", news, news_source),
        Assumption("Other traffic", f"{other}, and no crashes or breakdowns", "assumed"),
    ]
    if network.mode.motorised:
        is_given = scenario.people_per_vehicle or any(e.vehicles_column for e in scenario.people)
        source = "scenario" if is_given else "Berkeley evacuation study (quoted)"
        found.insert(0, Assumption("People in a vehicle", f"{per_vehicle:g}", source))
    return found + [Assumption("Map", note, "network") for note in network.notes]
