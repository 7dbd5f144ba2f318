"""From a scenario on floors to a `Building`."""

import logging
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.buildings.cues import CUT_SHORT, heeding_cues
from routeq.evacuation.buildings.doors import Passages, closed_doors
from routeq.evacuation.buildings.doors_in_sight import RELUCTANCE_S
from routeq.evacuation.buildings.exits import place_doorways
from routeq.evacuation.buildings.hazards import Threats
from routeq.evacuation.buildings.layout import Doorway, Layout, lay_out
from routeq.evacuation.buildings.locations import cell_at
from routeq.evacuation.buildings.mobility import evacuation_lifts, mobility_assumptions
from routeq.evacuation.buildings.openings import MEASURED_PER_M_S
from routeq.evacuation.buildings.people import PeoplePlacer
from routeq.evacuation.buildings.problem import Building, SignView
from routeq.evacuation.buildings.rehearsals import Rehearsal, settle_doors
from routeq.evacuation.entries import Crowd, Sign
from routeq.evacuation.inputs.exits import exit_called
from routeq.evacuation.inputs.settings import margin_for, shared_assumptions
from routeq.evacuation.problem import Assumption, Exit
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.capacities import ON_STAIRS_PER_M_S, UNUSED_WIDTH_M, WALKERS_PER_M_S
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.routing.router import Router

log = logging.getLogger(__name__)

MOST_SIGNS = 1000
_SETTINGS = {
    "guided": ("Guided", "{:.0%} follow the plan", "assumed"),
    "leaders": ("Leaders", "{:.0%} of people, besides any that are listed", "assumed"),
    "sign_notice": ("Signs", "{:.0%} notice and follow one", "Xie 2012 (quoted)"),
    "herding": ("Herding", "{:.0%} of the unguided follow the crowd", "Zhu 2021 (quoted)"),
}
_LIMITS = {
    "untenable_visibility_m": ("Untenable smoke", "visibility under {:g} m", "Jin (quoted)"),
    "untenable_temperature_c": ("Untenable air", "{:g} °C or more", "PD 7974-6 (not checked)"),
    "untenable_radiant_kw_m2": ("Untenable radiant heat", "{:g} kW/m²", "ISO 13571 (quoted)"),
    "untenable_fed": ("Untenable dose", "a toxic or heat FED of {:g}", "ISO 13571 (quoted)"),
}

# Each network's last layout, so that a study of many runs finds it once.
_layouts: WeakKeyDictionary[Network, tuple[object, Layout]] = WeakKeyDictionary()


def place_building(scenario: Scenario, router: Router, rehearse: Rehearsal) -> Building:
    """Put a scenario on floors.

    Args:
        scenario: What to place.
        router: On the floors, with any closures that are in force.
        rehearse: Makes the runs that will be reported, to find which doors they open.

    Returns:
        The building, with its people, exits, signs and fire.

    Raises:
        InputError: If an entry does not fit the floors, or is meant for streets.
    """
    network = router.network
    places = router.places
    crowd = scenario.crowd or Crowd()
    if scenario.zone or scenario.contraflow or any(exit.leave_zone for exit in scenario.exits):
        raise InputError("zone, leave_zone and contraflow are for streets, and this is a floor.")
    if scenario.zones:
        raise InputError("zones are for streets, and this is a floor.")
    if scenario.roads or any(closure.is_timed for closure in scenario.closures):
        raise InputError("roads, and closures with times, are for streets, and this is a floor.")
    if any(exit.flow_per_h for exit in scenario.exits):
        raise InputError("flow_per_h is for streets. In a building, give the exit's width_m.")
    for key in ("plan_area", "shadow", "background", "buses"):
        if getattr(scenario, key):
            raise InputError(f"{key} is for streets, and this is a floor.")
    if len(scenario.signs) > MOST_SIGNS:
        raise InputError(f"There are {len(scenario.signs):,} signs. The limit is {MOST_SIGNS:,}.")
    log.info("Measuring doors and corridors, and placing people")
    assumptions: list[Assumption] = []
    threats = Threats(scenario, router, scenario.start_time(router))
    exits, doorways, exit_shut_s = place_doorways(scenario, places, threats.reached, assumptions)
    layout = _layout(network, doorways, evacuation_lifts(scenario, network))
    placer = PeoplePlacer(places, layout, threats, scenario.seed)
    occupants, ready_s, entrances = placer.place(scenario, exits, assumptions)
    tenability = threats.tenability(layout, exit_shut_s, crowd)
    occupants, ready_s = heeding_cues(occupants, ready_s, layout, network.xy, tenability)
    if tenability.spreads and not occupants.keeps_delay.all():
        assumptions.append(CUT_SHORT)
    assumptions += threats.assumptions + _settings(scenario, crowd, bool(tenability.air.sources))
    assumptions += shared_assumptions(scenario, network)
    assumptions += [Assumption("Plan", note, "network") for note in network.notes]

    usual_m_s = network.mode.speed_m_s
    flat = network.level[network.tail] == network.level[network.head]
    plain = layout.steps.is_edge
    opening_per_s = np.array(
        [opening.per_s(network.mode, crowd.flows) for opening in layout.openings]
    )
    opening_per_s *= scenario.capacity_factor
    unsafe_s = np.zeros(len(flat))
    unsafe_s[layout.steps.edges[plain, 0]] = tenability.shut_s[plain]
    origins, first_person = np.unique(occupants.node, return_index=True)
    building = Building(
        network=network,
        time_s=np.where(flat, network.length_m / usual_m_s, network.time_s),
        unsafe_s=unsafe_s,
        node_unsafe_s=tenability.deadly_s,
        origins=origins.astype(np.uint32),
        first_person=np.append(first_person, len(ready_s)),
        ready_s=ready_s,
        pace=usual_m_s / occupants.speed_m_s,
        exits=exits,
        margin_s=margin_for(scenario, network),
        compliance=scenario.compliance,
        seed=scenario.seed,
        outlines=tuple(sorted(threats.outlines, key=lambda outline: outline.from_s)),
        assumptions=tuple(dict.fromkeys(assumptions)),
        name=scenario.name,
        layout=layout,
        opening_per_s=opening_per_s,
        occupants=occupants,
        entrances=entrances,
        tenability=tenability,
        signs=tuple(_view(sign, places, exits, crowd.sign_reach_m) for sign in scenario.signs),
        crowd=crowd,
    )
    if not (threats.has_doors and scenario.fires):
        return building

    def with_doors_used(used: Passages) -> Building:
        found = threats.tenability(layout, exit_shut_s, crowd, used)
        return replace(building, tenability=found, node_unsafe_s=found.deadly_s)

    log.info("Finding when the doors are open")
    doors = closed_doors(scenario.doors, places, layout)
    return settle_doors(building, doors, with_doors_used, rehearse)


def _layout(network: Network, doorways: list[Doorway], lifts: tuple[str, ...]) -> Layout:
    key = [(way.exit, way.opening) for way in doorways], lifts
    if network not in _layouts or _layouts[network][0] != key:
        _layouts[network] = key, lay_out(network, doorways, lifts)
    return _layouts[network][1]


def _view(sign: Sign, places: Places, exits: tuple[Exit, ...], reach_m: float) -> SignView:
    network = places.network
    node = cell_at(places, sign.at, sign.level, "A sign")
    distance_m = np.hypot(*(network.xy - network.xy[node]).T)
    nodes = np.flatnonzero((distance_m <= reach_m) & (network.level == network.level[node]))
    sights = np.stack([network.xy[nodes], np.tile(network.xy[node], (len(nodes), 1))], axis=1)
    walkable = places.sight(network.level.item(node)).walkable
    nodes = nodes[shapely.covers(walkable, shapely.linestrings(sights)) | (nodes == node)]
    exit = -1 if sign.exit is None else exit_called(sign.exit, exits, "A sign's exit")
    return SignView(node, exit, sign.lit, nodes, distance_m[nodes])


def _settings(scenario: Scenario, crowd: Crowd, smoky: bool) -> list[Assumption]:
    flow = (
        f"{WALKERS_PER_M_S} people a second on each metre of width, less {UNUSED_WIDTH_M} m; "
        f"{ON_STAIRS_PER_M_S} on stairs"
    )
    doors = f"the unguided leave a queue for one, to save {RELUCTANCE_S:g} s on average"
    found = [
        Assumption("Flow", flow, "SFPE Handbook (quoted)"),
        Assumption("Speed in a crowd", "Weidmann's curve", "Weidmann (quoted)"),
        *mobility_assumptions(scenario),
        Assumption("Doors in sight", doors, "assumed"),
    ]
    if crowd.flows == "measured":
        flow = (
            f"{MEASURED_PER_M_S} people a second on each metre of width, in a crowd that packs "
            "closer to match; design flows on stairs and ramps. A ceiling, and no basis for design"
        )
        found[0] = Assumption("Flow", flow, "Seyfried and others 2009 (quoted)")
    idle = {"sign_notice": not scenario.signs, "leaders": not crowd.leaders}
    idle |= dict.fromkeys(_LIMITS, not smoky)
    for key, (subject, value, source) in (_SETTINGS | _LIMITS).items():
        if not idle.get(key):
            source = "scenario" if key in crowd.model_fields_set else source
            found.append(Assumption(subject, value.format(getattr(crowd, key)), source))
    if smoky:
        law = "falls by 8.07% for each 1/m of extinction"
        found.append(Assumption("Speed in smoke", law, "FDS+Evac (quoted)"))
        dose = "at a toxic or heat FED of 1; cyanide and irritants are left out"
        found.append(Assumption("Overcome", dose, "FDS+Evac and ISO 13571 (quoted)"))
    if crowd.smoke_dose_s_per_m:
        found.append(Assumption("smoke_dose_s_per_m", "not used: FED decides", "scenario"))
    return found
