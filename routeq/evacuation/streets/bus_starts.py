"""Where and when the vehicles of `[[buses]]` get from their depots onto the streets."""

from collections.abc import Sequence

import numpy as np
import shapely

from routeq.errors import InputError, PlaceError
from routeq.evacuation.entries import Buses
from routeq.evacuation.problem import BusStart
from routeq.evacuation.streets.approaches import Approaches
from routeq.evacuation.streets.connectors import Connectors


def bus_starts(entries: Sequence[Buses], connectors: Connectors) -> tuple[BusStart, ...]:
    """Join each entry's depot to a node.

    Raises:
        InputError: If a depot is not on the map, or no street can be reached from it.
    """
    if not entries:
        return ()
    approaches = connectors.of_homes(connectors.network.joined_nodes[0])
    starts = []
    for number, entry in enumerate(entries, 1):
        try:
            starts.append(_start(entry, connectors, approaches))
        except InputError as error:
            raise type(error)(f"In buses {number}, the depot: {error}") from None
    return tuple(starts)


def _start(entry: Buses, connectors: Connectors, approaches: Approaches) -> BusStart:
    spot = connectors.places.find_one(entry.at)
    # Residents may leave what is closed, but no driver can go in for a vehicle.
    connector = connectors.at(spot, approaches, is_fetched=True)
    if connector is None:
        raise PlaceError("water, a motorway or a railway lies between it and every street nearby.")
    leave_s = entry.ready_s
    for from_s, until_s in connector.waits:
        if leave_s + connector.access_s >= from_s:
            leave_s = max(leave_s, until_s)
    there_s = leave_s + connector.access_s
    is_in_hazard = shapely.intersects_xy(connectors.closed, *spot.asked_xy)
    is_cut = is_in_hazard or there_s >= connector.unsafe_s
    xy = spot.asked_xy if connectors.network.has_coordinates else None
    return BusStart(xy, connector.node, leave_s, np.inf if is_cut else there_s)
