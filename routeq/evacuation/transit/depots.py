"""Putting the vehicles of `[[buses]]` on the roads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from routeq.evacuation.entries import Buses
from routeq.evacuation.problem import Assumption, Problem
from routeq.evacuation.transit.pickups import place_name
from routeq.evacuation.transit.problem import MOST_VAN_SEATS, NEEDS, Depot
from routeq.kernels.arrays import Flags
from routeq.modes import BUS, VAN, Size
from routeq.network.sizes import too_small

# By need, for each person. From Berkeley's evacuation study, whose school bus loads in 15 minutes.
BOARDING_S = (15.0, 300.0, 1800.0)
# Where an entry gives neither seats nor spaces. Thirty seats are not thirty stretchers.
USUAL_SPACES = 2


def place_depots(entries: Sequence[Buses], roads: Problem) -> tuple[Depot, ...]:
    """The vehicles of the entries that some roads were placed with."""
    depots = []
    for entry, start in zip(entries, roads.bus_starts, strict=True):
        carries = entry.carries
        boarding_s = [
            np.inf if need not in ("seat", *carries) else _given(entry.boarding_s, usual_s)
            for need, usual_s in zip(NEEDS, BOARDING_S, strict=True)
        ]
        kind = "Bus" if entry.seats > MOST_VAN_SEATS else "Van"
        if kind == "Van" and "stretcher" in carries:
            kind = "Ambulance"
        depots.append(
            Depot(
                name=place_name(entry.at, roads.network, start.node),
                node=start.node,
                vehicles=entry.count,
                seats=entry.seats,
                spaces=_spaces(entry),
                ready_s=start.there_s,
                boarding_s=tuple(boarding_s),
                alighting_s=tuple(_given(entry.alighting_s, own_s) for own_s in boarding_s),
                layover_s=entry.layover_s,
                kind=entry.name or kind,
                size=_size(entry),
                xy=start.xy,
                access_s=start.there_s - start.leave_s,
            )
        )
    return tuple(depot for depot in depots if depot.vehicles)


def roads_for(depots: Sequence[Depot], roads: Problem) -> tuple[Problem, Flags, list[Assumption]]:
    """Close the roads that the largest of some vehicles does not fit, or that bar buses.

    Returns:
        The roads, those that were closed by edge, and a note of them if there are any.
    """
    network = roads.network
    if not depots:
        return roads, np.zeros(len(network.tail), bool), []
    size = Size(*np.max([depot.size for depot in depots], axis=0).tolist())
    has_buses = any(depot.seats > MOST_VAN_SEATS for depot in depots)
    is_barred = np.any(
        [network.tagged("buses", "no") & has_buses, *too_small(network, size).values()], axis=0
    )
    if not is_barred.any():
        return roads, is_barred, []
    value = (
        f"all keep off {is_barred.sum():,} edges that bar the largest: {size.height_m:g} m high, "
        f"{size.width_m:g} m wide, {size.length_m:g} m long and {size.weight_t:g} t. "
        "They may leave a depot by one, and riders go along one to a door or an exit on foot"
    )
    note = Assumption("Size of the vehicles", value, "assumed, unless [[buses]] gives it")
    return replace(roads, unsafe_s=np.where(is_barred, 0.0, roads.unsafe_s)), is_barred, [note]


def _size(entry: Buses) -> Size:
    usual = BUS.size if entry.seats > MOST_VAN_SEATS else VAN
    return usual._replace(**entry.model_dump(include=set(Size._fields), exclude_none=True))


def _spaces(entry: Buses) -> int:
    if not entry.carries:
        return 0
    return entry.spaces or (entry.seats if "seats" in entry.model_fields_set else USUAL_SPACES)


def _given(seconds: float | None, usual_s: float) -> float:
    return usual_s if seconds is None else seconds
