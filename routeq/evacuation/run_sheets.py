"""What each bus, van or ambulance is to do, for its driver to read."""

from typing import Literal, NamedTuple

from routeq.kernels.arrays import Indices
from routeq.network.network import Network


class Call(NamedTuple):
    """One line of a run sheet.

    Attributes:
        trip: From 1. A trip ends when the vehicle is empty.
        action: `pick up` or `set down`.
        place: A street corner, or the name of a home or an exit.
        xy: Where it is, or None on a network with no coordinates.
        people: How many get on or off.
        need: `seat`, `wheelchair` or `stretcher` for those who get on, and otherwise "".
        arrive_s: When the vehicle is there.
        leave_s: When the last has got on or off, and any closure at a home has lifted.
        latest_s: Leaving after this, it would meet the hazard on the rest of its sheet, even on
            empty roads. May be infinite.
        safe: How many of its people end up safe. At a slow exit, some may not be let in in time.
        roads: The main ones on the way there, in order.
        edges: That way, as indices of the network.
    """

    trip: int
    action: Literal["pick up", "set down"]
    place: str
    xy: tuple[float, float] | None
    people: int
    need: str
    arrive_s: float
    leave_s: float
    latest_s: float
    safe: int
    roads: tuple[str, ...]
    edges: Indices


class RunSheet(NamedTuple):
    """What one vehicle does.

    Attributes:
        vehicle: Its name, such as `Bus 3`.
        depot: Where it starts.
        xy: The position of that, or None on a network with no coordinates.
        seats: How many it can carry.
        start_s: When it sets out.
        calls: In order.
        network: The roads that it takes.
    """

    vehicle: str
    depot: str
    xy: tuple[float, float] | None
    seats: int
    start_s: float
    calls: tuple[Call, ...]
    network: Network
