"""The stretch between a junction and the door or exit at which a vehicle stops."""

import numpy as np

from routeq.evacuation.problem import Problem, Windows
from routeq.kernels.arrays import Flags
from routeq.kernels.transit.dispatching import MOST_WAITS, Records
from routeq.modes import WALK
from routeq.network.snapping import SnappedPoint


def lay_stretch(
    stop: np.void, roads: Problem, is_barred: Flags, spot: SnappedPoint, *, is_door: bool
) -> None:
    """Fit a stop to the street that it lies on.

    Args:
        stop: A pick-up or a drop-off, with the `node` and `door_s` that a car would have.
        roads: The streets.
        is_barred: By edge: whether it bars the vehicles' size.
        spot: Where the stop is.
        is_door: Whether it is a pick-up.
    """
    if spot.edge < 0:
        return
    network, edge = roads.network, spot.edge
    twin = network.twin.item(edge)
    is_at_head = network.head[edge] == stop["node"]
    if network.head[edge] == network.tail[edge]:
        is_at_head = is_door if twin < 0 else spot.fraction > 0.5
    share = 1 - spot.fraction if is_at_head else spot.fraction
    along_s = min(share * roads.time_s.item(edge), float(stop["door_s"]))
    lanes = [lane for lane in (edge, twin) if lane >= 0 and lane not in roads.taken_over[:, 1]]
    if is_barred[lanes].any():
        stop["door_s"] += max(share * network.length_m.item(edge) / WALK.speed_m_s - along_s, 0)
    elif len(lanes) == 1:
        stop["one_way"] = lane = lanes[0]
        stop["node"] = network.tail[lane]
        if is_door:
            stop["door_s"] -= along_s
            ahead = 1 - spot.fraction if lane == edge else spot.fraction
            stop["along_s"] = ahead * roads.time_s.item(lane)


def note_waits(stop: np.void, waits: Windows) -> None:
    """Give a stop the times when closures bar its stretch. The last takes in all that are left."""
    for index, (from_s, until_s) in enumerate(waits):
        if index < MOST_WAITS:
            stop["shuts_s"][index] = from_s
        slot = min(index, MOST_WAITS - 1)
        stop["opens_s"][slot] = max(stop["opens_s"][slot], until_s)


def stretch_by_s(stop: Records, by_s: float) -> float:
    """The last moment to be ready for a stop's stretch, and be on it by a time after any wait."""
    waits = np.column_stack([stop["shuts_s"] - stop["door_s"], stop["opens_s"] + stop["along_s"]])
    for from_s, until_s in waits[stop["opens_s"] > 0][::-1].tolist():
        if from_s < by_s < until_s:
            by_s = from_s
    return by_s
