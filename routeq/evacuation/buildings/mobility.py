"""How people get about a building: on foot, or in a wheelchair with or without helpers.

Each way has a *toll* on each side of an opening, in metres. It is infinite where one cannot pass,
and otherwise ranks the ways out: level ways and evacuation lifts, then stairs with helpers, and
last a refuge.
"""

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.buildings.layout import Layout
from routeq.evacuation.entries import People
from routeq.evacuation.problem import Assumption
from routeq.evacuation.scenario import Scenario
from routeq.kernels.arrays import Flags, Floats
from routeq.modes import MODES, WHEELCHAIR, Mode
from routeq.network.network import Network

ON_FOOT, ROLLING, HELPED = range(3)

HELPED_ON_STAIRS_M_S = 0.31  # the mean of NIST's drills in homes for the old (Kuligowski 2015)
# Our assumptions.
HELPERS = 2
TRANSFER_S = 60.0  # into an evacuation chair
_STAIR_TOLL_M = 300.0
_REFUGE_TOLL_M = 1e5


def mode_of(entry: People, network: Network) -> Mode:
    """The way in which an entry's people move in a building.

    Raises:
        InputError: If it is none for a building, or they need stairs that the network lacks.
    """
    if entry.needs or entry.building or entry.counts_cars:
        raise InputError(
            "needs, without_car and building are for streets, and this is a floor plan. "
            'For wheelchair users, give mode = "wheelchair".'
        )
    mode = MODES.get(entry.mode or network.mode.name)
    if mode is None or not mode.pedestrian:
        raise InputError(
            f'People in a building have mode = "walk" or "wheelchair", not "{entry.mode}".'
        )
    if entry.helped and not mode.step_free:
        raise InputError('helped is for wheelchair users. Give them mode = "wheelchair".')
    if network.mode.step_free and (entry.helped or not mode.step_free):
        raise InputError(
            "Walkers and helpers take stairs, but the building was opened for wheelchairs. Give "
            'mode = "wheelchair" to the people who use one, and not to the whole scenario.'
        )
    return mode


def mobility_of(entry: People, mode: Mode) -> int:
    """ON_FOOT, ROLLING or HELPED."""
    if not mode.step_free:
        return ON_FOOT
    return HELPED if entry.helped else ROLLING


def tolls_m(layout: Layout, is_last_resort: Flags, passable_m: float) -> Floats:
    """By mobility and side, given by exit whether it is taken only for want of another."""
    width_m = np.array([opening.width_m for opening in layout.openings])[layout.sides.opening]
    stairs = layout.sides_of_kind("stair")
    toll_m = np.zeros((3, len(stairs)))
    toll_m[:, np.append(is_last_resort, False)[layout.sides.exit]] = _REFUGE_TOLL_M
    toll_m[ON_FOOT, layout.sides_of_kind("lift")] = np.inf
    toll_m[ROLLING, stairs] = np.inf
    toll_m[HELPED, stairs] = _STAIR_TOLL_M
    toll_m[:, (layout.sides.exit >= 0) & (width_m < passable_m - 1e-6)] = np.inf
    toll_m[ROLLING:, width_m < WHEELCHAIR.passable_m - 1e-6] = np.inf
    return toll_m


def evacuation_lifts(scenario: Scenario, network: Network) -> tuple[str, ...]:
    """The names of the lifts that may be used.

    Raises:
        InputError: If the building has no lift of one of those names.
    """
    names = dict.fromkeys(map(network.street, network.lifts.tolist()))
    for name in scenario.evacuation_lifts:
        if name not in names:
            known = f"Its lifts are {', '.join(names)}." if names else "It has no lifts."
            raise InputError(f"evacuation_lifts names {name!r}, which the building lacks. {known}")
    return tuple(dict.fromkeys(scenario.evacuation_lifts))


def mobility_assumptions(scenario: Scenario) -> list[Assumption]:
    """Those on lifts and helpers."""
    lifts = "not used"
    if scenario.evacuation_lifts:
        lifts = (
            f"{', '.join(scenario.evacuation_lifts)}: wheelchair users only, one at a time, to a "
            "storey with an exit; the way back takes as long as the wait and the ride"
        )
    found = [Assumption("Lifts", lifts, "assumed")]
    helped = [entry for entry in scenario.people if entry.helped]
    if helped:
        value = (
            f"{HELPERS} stay with each helped wheelchair user, and are not counted; "
            f"{TRANSFER_S:g} s to move into an evacuation chair at the first stair"
        )
        found.append(Assumption("Helpers", value, "assumed"))
    if any(not entry.stair_speed_m_s for entry in helped):
        value = f"{HELPED_ON_STAIRS_M_S:g} m/s"
        found.append(Assumption("Speed on stairs, helped", value, "Kuligowski 2015 (abstract)"))
    return found
