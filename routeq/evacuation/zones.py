"""The plan for people to read: origins grouped into zones, and each zone's orders.

Every origin lies in one zone. Origins start out together if most of their people share an exit.
A zone is then split where one window would outlast some origin's last safe departure, and the
largest are split along their roads while the table has room.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from routeq.evacuation.losses import node_name
from routeq.evacuation.plan import Plan, ranks
from routeq.evacuation.problem import Problem
from routeq.evacuation.simulation import Outcome
from routeq.kernels.arrays import Counts, Flags, Floats, Indices

ZONES = 40  # more only where exits or deadlines need them
FEW_ORIGINS = 20  # up to this many, each is a zone
MOST_ROADS = 4


class Order(NamedTuple):
    """What is asked of those in a zone who share an exit."""

    exit: str
    exit_index: int
    people: int
    vehicles: int
    roads: tuple[str, ...]  # those that most of them take, in the order driven or walked
    depart_from_s: float
    depart_until_s: float
    travel_s: float  # the mean, with queues; NaN if nobody arrives
    latest_s: float  # leaving after this, some would meet the hazard; inf if nobody can


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    place: str  # a street corner or a name near its middle
    origins: Indices  # nodes
    middle: int  # one of them
    orders: tuple[Order, ...]  # the largest first

    @property
    def people(self) -> int:
        return sum(order.people for order in self.orders)


def zones_of(problem: Problem, outcome: Outcome) -> list[Zone]:
    """Numbered so that those with the same main exit follow each other."""
    groups = _Groups(problem, outcome)
    if not len(groups.used):
        return []
    zones = []
    for number, members in enumerate(groups.partition(), 1):
        origins, exits = np.unique(groups.plan.origin[members]), groups.plan.exit[members]
        orders = [groups.order(members[exits == exit]) for exit in np.unique(exits)]
        orders.sort(key=lambda order: -order.people)
        xy = problem.network.xy[origins]
        middle = origins.item(np.abs(xy - np.median(xy, axis=0)).sum(axis=1).argmin())
        place = node_name(problem.network, middle)
        zones.append(Zone(f"Z{number}", place, origins, middle, tuple(orders)))
    return zones


class _Groups:
    """The plan's groups as they were simulated. `members` are indices of groups."""

    def __init__(self, problem: Problem, outcome: Outcome) -> None:
        trips, self.problem = outcome.trips, problem
        self.plan: Plan = trips.plan
        count = len(self.plan)
        self.vehicles = np.bincount(trips.group, minlength=count)
        self.used = np.flatnonzero(self.vehicles)
        self.from_s, self.until_s = np.full(count, np.inf), np.zeros(count)
        np.minimum.at(self.from_s, trips.group, trips.depart_s)
        np.maximum.at(self.until_s, trips.group, trips.depart_s)
        arrived = trips.people * outcome.is_safe
        travel_s = np.where(outcome.is_safe, outcome.end_s - trips.depart_s, 0)
        self.arrived = np.bincount(trips.group, arrived, count)
        self.travelled_s = np.bincount(trips.group, arrived * travel_s, count)

        network = problem.network
        none = np.zeros(len(network.tail), np.int64)
        name, ref = (network.edge_texts.get(key, none) for key in ("name", "ref"))
        self.street = np.where(name, name, ref).astype(np.int64)

    def partition(self) -> list[Counts]:
        plan, used = self.plan, self.used
        origins, origin_of = np.unique(plan.origin[used], return_inverse=True)
        if len(origins) <= FEW_ORIGINS:
            return _by_key(used, origin_of)
        width = len(self.problem.exits)
        pairs, pair_of = np.unique(origin_of * width + plan.exit[used], return_inverse=True)
        pairs = pairs[np.argsort(np.bincount(pair_of, plan.people[used]), kind="stable")]
        main_exit = np.zeros(len(self.problem.network.xy), np.int64)
        main_exit[origins[pairs // width]] = pairs % width  # the last, and largest, stays

        zones = _by_key(used, main_exit[plan.origin[used]])
        zones = self._split_largest([part for zone in zones for part in self._by_deadline(zone)])
        return sorted(zones, key=lambda z: (main_exit[plan.origin[z[0]]], self.from_s[z].min()))

    def _by_deadline(self, members: Counts) -> list[Counts]:
        """Parts in which nobody is told to leave after another origin's last safe moment."""
        parts = []
        while len(members):
            origin, latest_s = self.plan.origin[members], self.plan.latest_s[members]
            late = np.isin(origin, origin[self.until_s[members] > latest_s.min()])
            urgent = origin == origin[latest_s.argmin()]
            if late[urgent].any():  # its own routes close at different times
                late = ~np.isin(origin, origin[latest_s < self.until_s[members][urgent].max()])
            late &= ~urgent
            parts.append(members[~late])
            members = members[late]
        return parts

    def _split_largest(self, zones: list[Counts]) -> list[Counts]:
        people = self.plan.people
        least = 1.5 * people.sum() / ZONES
        heap = [(-people[zone].sum(), zone[0], zone) for zone in zones]
        heapq.heapify(heap)
        whole: list[Counts] = []
        while heap and len(heap) + len(whole) < ZONES and -heap[0][0] > least:
            zone = heapq.heappop(heap)[2]
            side = self._upstream_half(zone)
            if side.all() or not side.any():
                whole.append(zone)
                continue
            for part in (zone[side], zone[~side]):
                heapq.heappush(heap, (-people[part].sum(), part[0], part))
        return whole + [zone for *_, zone in heap]

    def _upstream_half(self, members: Counts) -> Flags:
        """The origins that mostly use the edge which carries nearest to half of the people."""
        people, (owner, edges) = self.plan.people[members], self._steps(members)
        load = np.bincount(edges, people[owner], 1)
        uses = np.zeros(len(members), bool)
        uses[owner[edges == np.abs(load - people.sum() / 2).argmin()]] = True
        origin_of = np.unique(self.plan.origin[members], return_inverse=True)[1]
        return np.asarray(np.bincount(origin_of, np.where(uses, people, -people))[origin_of] > 0)

    def _steps(self, members: Counts) -> tuple[Counts, Indices]:
        """Every edge of their routes, and which of the members takes it."""
        length = self.plan.length[members]
        owner = np.repeat(np.arange(len(members)), length)
        return owner, self.plan.edges[self.plan.start[members][owner] + ranks(length)]

    def order(self, members: Counts) -> Order:
        plan, arrived = self.plan, self.arrived[members].sum()
        exit = plan.exit.item(members[0])
        return Order(
            exit=self.problem.exits[exit].name,
            exit_index=exit,
            people=int(plan.people[members].sum()),
            vehicles=int(self.vehicles[members].sum()),
            roads=self._main_roads(members),
            depart_from_s=float(self.from_s[members].min()),
            depart_until_s=float(self.until_s[members].max()),
            travel_s=float(self.travelled_s[members].sum() / arrived) if arrived else np.nan,
            latest_s=float(plan.latest_s[members].min()),
        )

    def _main_roads(self, members: Counts) -> tuple[str, ...]:
        """The longest stretches of the one route that has most in common with the others.

        Being one route's, they join up. Where roads have no names, its nodes stand in.
        """
        network, people = self.problem.network, self.plan.people[members]
        owner, edges = self._steps(members)
        if not len(edges) or network.cell_m:
            return ()
        share = np.bincount(edges, people[owner]) / people.sum()
        time_s: Floats = self.problem.time_s
        typical = np.bincount(owner, (share[edges] - 0.25) * time_s[edges], len(members))
        typical[self.plan.length[members] == 0] = -np.inf
        route = self.plan.route(members[typical.argmax()])
        streets, first, street_of = np.unique(
            self.street[route], return_index=True, return_inverse=True
        )
        if streets.any():
            weight = np.bincount(street_of, (share[route] * time_s[route])) * (streets > 0)
            main = np.argsort(-weight, kind="stable")[: min(MOST_ROADS, np.count_nonzero(streets))]
            return tuple(network.texts[street] for street in streets[main[first[main].argsort()]])
        if "highway" in network.edge_texts:  # OSM's node ids mean nothing to people
            return ()
        nodes = network.head[route[:-1]]
        picks = np.unique(np.linspace(0, len(nodes) - 1, min(MOST_ROADS, len(nodes))).round())
        return tuple(network.node_label(node) for node in nodes[picks.astype(int)].tolist())


def _by_key(members: Counts, keys: Counts) -> list[Counts]:
    order = np.argsort(keys, kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(keys[order])) + 1)
