"""Vehicles, riders and the places where they meet, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from routeq.evacuation.problem import Assumption, Placement, Problem
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.transit.dispatching import VEHICLE, Records
from routeq.kernels.transit.timed_roads import TimedRoads, Waits, back_up_deadlines, new_search
from routeq.modes import BUS, SPECIAL_NEEDS, Size
from routeq.ragged import firsts

NEEDS = ("seat", *SPECIAL_NEEDS)  # Arrays that are by need have this order.
MOST_VAN_SEATS = 8  # With more, a vehicle is a bus.
CARS_A_BUS = 2


class Depot(NamedTuple):
    """Vehicles of one kind that start from one place."""

    name: str
    node: int
    vehicles: int
    seats: int
    spaces: int  # of those, the ones that take a wheelchair or a stretcher
    ready_s: float  # at that node
    boarding_s: tuple[float, ...]  # by need, as is the next; infinite for one that it cannot meet
    alighting_s: tuple[float, ...]
    layover_s: float = 0.0
    kind: str = "Bus"  # what each is called, before its number
    size: Size = BUS.size
    xy: tuple[float, float] | None = None
    access_s: float = 0.0  # from there to the node

    @property
    def road_space(self) -> int:
        """The cars that one counts as."""
        return CARS_A_BUS if self.seats > MOST_VAN_SEATS else 1


@dataclass(frozen=True, eq=False, repr=False)
class TransitProblem:
    """Who waits where, and what can fetch them. Riders are in order of pick-up and time."""

    roads: Problem  # the streets, the exits and the hazard; its own people play no part
    depots: tuple[Depot, ...]
    pickups: Records  # of `PICKUP`
    dropoffs: Records  # of `DROPOFF`
    places: tuple[tuple[str, tuple[float, float] | None], ...]  # by pick-up: its name and position
    ready_s: Floats  # by rider, as are the next two: when they can board
    walk_m: Floats  # to their stop
    person: Counts  # among the people of `homes`. Whoever is no rider cannot get to a stop.
    homes: tuple[Placement, Placement]  # of those who walk to a stop, and then of the others
    assumptions: tuple[Assumption, ...] = ()

    @property
    def people(self) -> int:
        """How many need a vehicle, and have a home on the map."""
        return sum(len(homes.ready_s) for homes in self.homes)

    @cached_property
    def depot_of(self) -> Counts:
        """By vehicle."""
        counts = np.array([depot.vehicles for depot in self.depots], np.int64)
        return np.repeat(np.arange(len(self.depots)), counts)

    @cached_property
    def pickup_of(self) -> Counts:
        """By rider."""
        return np.repeat(np.arange(len(self.pickups)), self.pickups["stop"] - self.pickups["next"])

    @cached_property
    def next_nodes(self) -> Counts:
        """By pick-up: the node from which a vehicle goes on."""
        return next_nodes(self.roads, self.pickups)

    def deadlines(self, is_open: Flags) -> Floats:
        """By state: the last moment to leave it for one of some exits, with no queue."""
        return deadlines(self.roads, self.dropoffs[is_open[self.dropoffs["exit"]]])

    @cached_property
    def vehicle_names(self) -> list[str]:
        """By vehicle, such as "Bus 3". Each kind is numbered from 1."""
        numbers = dict.fromkeys((depot.kind for depot in self.depots), 0)
        names = []
        for index in self.depot_of.tolist():
            kind = self.depots[index].kind
            numbers[kind] += 1
            names.append(f"{kind} {numbers[kind]}")
        return names

    def vehicles(self, depot_of: Counts) -> Records:
        """A vehicle from each of some depots, before it sets out."""
        kinds = np.zeros(len(self.depots), VEHICLE)
        for kind, depot in zip(kinds, self.depots, strict=True):
            is_in_time = depot.ready_s < self.roads.node_unsafe_s[depot.node]
            kind["free_s"] = depot.ready_s if is_in_time else np.inf
            kind["state"] = self.roads.network.moves.first_state[depot.node]
            for key in ("layover_s", "boarding_s", "alighting_s", "seats", "spaces"):
                kind[key] = getattr(depot, key)
        return np.asarray(kinds[depot_of])


def next_nodes(roads: Placement, stops: Records) -> Counts:
    """By pick-up or drop-off: its node, or the far end of its one-way street."""
    one_way = stops["one_way"]
    return np.where(one_way < 0, stops["node"], roads.network.head[one_way])


def timed_roads(
    roads: Placement, waits: Waits | None = None, *, margin_s: float = 0.0, pace: float = 1.0
) -> TimedRoads:
    """Roads as the searches need them. One that changes with time is taken at its slowest.

    Args:
        roads: The network, its closures and the hazard.
        waits: The queues of a run, if any.
        margin_s: How much sooner the hazard is taken to come.
        pace: The factor on every edge's time.
    """
    time_s = roads.time_s * pace
    if waits is None:
        waits = Waits(np.zeros(len(time_s) + 1, np.int64), np.zeros(0), np.zeros(0))
    if changes := roads.road_changes:
        time_s[changes.edges] = changes.time_s.max(axis=0) * pace
        # A road that is shut is like a queue that lasts until it opens.
        stage, column = np.nonzero(changes.opens_s)
        edges = changes.edges[column].astype(np.int64)
        times_s = changes.from_s[stage], changes.opens_s[stage, column]
        waits = _with_more(waits, edges, *(own_s + time_s[edges] for own_s in times_s))
    return TimedRoads(roads.network.moves, time_s, roads.unsafe_s - margin_s, waits)


def _with_more(waits: Waits, edges: Counts, due_s: Floats, leave_s: Floats) -> Waits:
    count = len(waits.first) - 1
    edges = np.append(np.repeat(np.arange(count), np.diff(waits.first)), edges)
    due_s = np.append(waits.due_s, due_s)
    order = np.lexsort([due_s, edges])
    # Nobody overtakes, so an edge's times of leaving must not fall. Ranks keep the edges apart.
    times_s, rank = np.unique(np.append(waits.leave_s, leave_s)[order], return_inverse=True)
    before = edges[order] * len(times_s)
    return Waits(
        firsts(edges, count), due_s[order], times_s[np.maximum.accumulate(before + rank) - before]
    )


def has_deadlines(roads: Placement) -> bool:
    """Whether it can matter how late somebody comes to a place."""
    times_s = np.concatenate([roads.unsafe_s, roads.node_unsafe_s, roads.reach_by_s])
    return bool(roads.road_changes or ((times_s > 0) & (times_s < np.inf)).any())


def deadlines(roads: Problem, dropoffs: Records) -> Floats:
    """By state: the last moment to leave it for one of some drop-offs, with no queue."""
    moves = roads.network.moves
    by_node_s = np.full(len(roads.network.xy), -np.inf)
    np.maximum.at(by_node_s, dropoffs["node"], dropoffs["reach_by_s"])
    latest_s = by_node_s[moves.node]
    back_up_deadlines(timed_roads(roads), new_search(moves), latest_s)
    return latest_s
