"""The plan for people to read: origins grouped into zones, and each zone's orders.

A zone is the agency's own, or one connected piece of the network. Every origin lies in one. Its
orders sum up its groups by exit. No order's window runs past the time when any of its groups must
be gone. One window for a whole zone makes other queues than the plan's, so orders are simulated as
they are given. Where that loses somebody, zones leave in waves, each of some street corners.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from routeq.evacuation.assignment.beyond_the_rim import BeyondTheRim
from routeq.evacuation.assignment.districts import districts, how_many
from routeq.evacuation.naming import distinct, node_name
from routeq.evacuation.plan import LEAST_WINDOW_S, Plan
from routeq.evacuation.problem import Placement, Problem, with_deadlines
from routeq.evacuation.simulation import Outcome
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.ragged import ranges

FEW_ORIGINS = 20  # up to this many, each is a zone
MOST_ROADS = 3
MOST_ROADS_ON = 2  # beyond the rim of the area to leave
# How finely a group is told when to leave: with its zone, with all whose windows are the same to
# the nearest five minutes, or exactly as planned.
_WITH_ZONE, _IN_WAVES, _AS_PLANNED = range(3)
_ROUNDING_S = 1e-6


class Order(NamedTuple):
    """What is asked of those in a zone who share an exit."""

    exit: str
    exit_index: int
    people: int
    vehicles: int
    roads: tuple[str, ...]  # those that most of them take, in order, and on from a road out
    depart_from_s: float
    depart_until_s: float  # on streets, five minutes later or more; the same means at once
    travel_s: float  # the mean from home, with queues; NaN if nobody arrives
    latest_s: float  # leaving after this, some would meet the hazard; inf if nobody can
    first_from: tuple[str, ...] = ()  # if only for those who must go before the rest: their streets
    wave: int = 0  # counted from 1, if each of the zone's street corners has its own window
    corners: tuple[str, ...] = ()  # of its wave, if the zone has several


class _Tier(NamedTuple):
    """Groups of one zone that are given one window for leaving home."""

    members: Counts
    from_s: float
    until_s: float
    goes_first: bool = False
    wave: int = 0


@dataclass(frozen=True, eq=False)
class Zone:
    """A part of the map, or a room, whose people are given their orders together."""

    name: str
    place: str  # a street corner or a name near its middle
    origins: Indices  # nodes
    middle: int  # one of them
    orders: tuple[Order, ...]  # by wave, the largest first, and last those with `first_from`
    mode: str = ""  # of those whom the orders are for, where a result has several

    @property
    def people(self) -> int:
        """How many its orders are for."""
        return sum(order.people for order in self.orders)

    @property
    def main_order(self) -> Order:
        """Its largest order, or for a zone in waves the sum of those to its main destination."""
        return by_destination(self.orders)[0] if self.orders[-1].wave > 1 else self.orders[0]


def by_destination(orders: Iterable[Order]) -> list[Order]:
    """For each exit, its largest order with the people of all of them. The fullest is first."""
    people = Counter[int]()
    largest: dict[int, Order] = {}
    for order in sorted(orders, key=lambda order: order.people):
        people[order.exit_index] += order.people
        largest[order.exit_index] = order
    return [largest[exit]._replace(people=count) for exit, count in people.most_common()]


def zones_of(
    problem: Placement, outcome: Outcome, endangers: Callable[[Plan], Flags]
) -> list[Zone]:
    """Draw the zones, and give each the simplest orders that save all whom the plan saves.

    Args:
        problem: The placed scenario.
        outcome: The run of its plan.
        endangers: Simulates the plan with other windows, and flags each group that costs a life.

    Returns:
        The agency's zones, by their own names; and then zones that are drawn for everybody else.
    """
    groups = _Groups(problem, outcome)
    network = problem.network
    named, unnamed = groups.by_zone()
    groups.refine([*named, *unnamed], endangers)
    found = []
    for members in named:
        nodes = np.unique(groups.plan.origin[members])
        middle = _middle(network.xy, nodes)
        name = problem.zones[groups.zone[members[0]]].name
        found.append(Zone(name, node_name(network, middle), nodes, middle, groups.orders(members)))
    drawn = _drawn_zones(groups, unnamed)
    taken = [zone.name for zone in problem.zones]
    names = list(distinct(taken + [zone.name for zone in drawn]))[len(taken) :]
    return found + [replace(zone, name=name) for zone, name in zip(drawn, names, strict=True)]


def _drawn_zones(groups: "_Groups", parts: list[Counts]) -> list[Zone]:
    """Numbered as a page is read: in rows from the top of the map."""
    network = groups.problem.network
    if not parts:
        return []
    origins = [np.unique(groups.plan.origin[part]) for part in parts]
    middles = [_middle(network.xy, nodes) for nodes in origins]
    x, y = network.xy[middles].T
    down = (y - y.min() if network.y_down else y.max() - y) / (np.ptp(y) or 1)
    rows = np.rint(down * (np.sqrt(len(parts)) - 1))
    return [
        Zone(
            f"Z{number}",
            node_name(network, middles[index]),
            origins[index],
            middles[index],
            groups.orders(parts[index]),
        )
        for number, index in enumerate(np.lexsort([x, rows]).tolist(), 1)
    ]


def as_ordered(problem: Placement, outcome: Outcome) -> Plan:
    """The plan, with the windows for leaving home that its orders sum up."""
    groups = _Groups(problem, outcome)
    return replace(groups.plan, from_s=groups.from_s, until_s=groups.until_s)


def leave_by_s(problem: Placement, plan: Plan) -> Floats:
    """By group: its `latest_s`, or sooner if the hazard would come while its way is shut."""
    pace = problem.slowest_pace[problem.origin_at(plan.origin)]
    reach_by_s = problem.reach_by_s[plan.exit]
    latest_s = plan.latest_s
    if problem.exit_waits:
        shuts_s = _exit_shuts_s(problem, plan)
        reach_by_s = np.minimum(reach_by_s, shuts_s)
        to_node_s = plan.time_s - pace * problem.last_stretch_s[plan.exit]
        latest_s = np.minimum(latest_s, shuts_s - to_node_s)
    if not (changes := problem.road_changes):
        return latest_s
    column = np.full(len(problem.time_s), -1)
    column[changes.edges] = np.arange(len(changes.edges))
    time_s = problem.time_s.copy()
    time_s[changes.edges] = changes.time_s.max(axis=0)
    # By stage and edge: since when it has been shut, or inf while it is open.
    since_s = np.where(changes.opens_s > 0, changes.from_s[:, None], np.inf)
    for stage in range(1, len(since_s)):
        is_shut = since_s[stage] < np.inf
        since_s[stage, is_shut] = since_s[stage - 1 : stage + 1, is_shut].min(axis=0)

    to_exit = plan.length
    if isinstance(problem, Problem) and problem.onward:
        plan = BeyondTheRim(with_deadlines(problem, changes)).driven_on(plan)
    by_s = np.full(len(plan), np.inf)
    for step in reversed(range(plan.length.max(initial=0))):
        by_s = np.where(to_exit == step + 1, np.minimum(by_s, reach_by_s), by_s)
        groups = np.flatnonzero(plan.length > step)
        edges = plan.edges[plan.start[groups] + step]
        enter_s = np.minimum(by_s[groups], problem.unsafe_s[edges]) - time_s[edges] * pace[groups]
        if step:  # They wait on the edge before, or else at their origin.
            enter_s = np.minimum(
                enter_s, problem.unsafe_s[plan.edges[plan.start[groups] + step - 1]]
            )
        else:
            enter_s = np.minimum(enter_s, problem.node_unsafe_s[plan.origin[groups]])
        shut_s = since_s[changes.stage_at(enter_s.clip(0)), column[edges]]
        by_s[groups] = np.where(column[edges] >= 0, np.minimum(enter_s, shut_s), enter_s)
    return np.asarray(np.minimum(latest_s, by_s))


def _exit_shuts_s(problem: Placement, plan: Plan) -> Floats:
    """By group: when a closure of its exit begins that it could not wait out in safety, or inf."""
    queue_s = problem.node_unsafe_s[plan.origin]
    moves = plan.length > 0
    queue_s[moves] = problem.unsafe_s[plan.edges[(plan.start + plan.length - 1)[moves]]]
    by_s = np.minimum(queue_s, problem.reach_by_s[plan.exit])
    shuts_s = np.full(len(plan), np.inf)
    for exit, from_s, until_s in reversed(problem.exit_waits):
        is_met = (plan.exit == exit) & (from_s <= by_s) & (by_s < until_s)
        by_s[is_met] = shuts_s[is_met] = from_s
    return shuts_s


def _middle(xy: Floats, nodes: Indices) -> int:
    return nodes.item(np.abs(xy[nodes] - np.median(xy[nodes], axis=0)).sum(axis=1).argmin())


class _Groups:
    """The plan's groups as they were simulated. `members` are indices of groups."""

    def __init__(self, problem: Placement, outcome: Outcome) -> None:
        trips = outcome.trips
        self.problem = problem
        self.plan: Plan = trips.plan
        count = len(self.plan)
        self.vehicles, first_s, last_s = trips.by_group()
        self.used = np.flatnonzero(self.vehicles)
        # Nobody is told to wait just because the simulated people were slow to get ready.
        held = self.plan.from_s > problem.ready_s.min(initial=np.inf)
        # The plan's times are at a junction, but people take an order to mean leaving home.
        access_s, home_by_s = (
            np.broadcast_to(by_node, len(problem.network.xy))[self.plan.origin]
            for by_node in (problem.access_s, problem.leave_home_by_s)
        )
        self.access_s = access_s
        self.latest_s = np.clip(leave_by_s(problem, self.plan) - access_s, 0, home_by_s)
        # A window holds even if its last vehicle happens to leave early in it.
        last_s = np.maximum(last_s, self.plan.until_s * (not problem.network.cell_m))
        self.until_s = np.minimum(last_s - access_s, home_by_s - problem.margin_s).clip(0)
        held &= self.until_s >= last_s - access_s
        self.from_s = held * (np.minimum(first_s, self.plan.from_s) - access_s).clip(0)
        origin = problem.origin_at(self.plan.origin)
        self.zone = problem.main_zone[origin]
        self.order_s = np.minimum(problem.order_s[origin], self.until_s)
        self.from_s = np.maximum(self.from_s, self.order_s)
        self.gone_by_s = np.maximum(self.until_s, self.latest_s - problem.margin_s)
        if not problem.network.cell_m:  # Those told to go at a zone's time get a window from then.
            least_s = np.minimum(self.from_s + LEAST_WINDOW_S, self.gone_by_s)
            self.until_s = np.maximum(self.until_s, np.where(self.from_s > 0, least_s, 0))
        self.planned_until_s = np.maximum(
            np.minimum(self.plan.until_s - access_s, self.until_s), self.from_s
        )
        self.detail = np.where(self.vehicles, _WITH_ZONE, _AS_PLANNED)
        arrived = trips.people * outcome.is_safe
        travel_s = np.where(
            outcome.is_safe, outcome.end_s - trips.depart_s + access_s[trips.group], 0
        )
        self.arrived = np.bincount(trips.group, arrived, count)
        self.travelled_s = np.bincount(trips.group, arrived * travel_s, count)

        network = problem.network
        none = np.zeros(len(network.tail), np.int64)
        name, ref = (network.edge_texts.get(key, none) for key in ("name", "ref"))
        # On foot, a bare number is more often a platform's than a road's.
        self.street = np.where(name, name, ref if network.mode.motorised else none).astype(np.int64)

    def by_zone(self) -> tuple[list[Counts], list[Counts]]:
        """The members of each of the agency's zones, and of each that is drawn for the rest."""
        is_named = self.zone[self.used] < len(self.problem.zones)
        named = self.used[is_named]
        return _by_key(named, self.zone[named]), self._partition(self.used[~is_named])

    def _partition(self, used: Counts) -> list[Counts]:
        plan = self.plan.select(used)
        if len(np.unique(plan.origin)) <= FEW_ORIGINS:
            return _by_key(used, plan.origin.astype(np.int64))
        count = how_many(plan.origin, plan.exit)
        urgency = 3 * np.minimum(self.gone_by_s[used] / max(self.until_s.max(), 1), 1)
        network = self.problem.network
        return _by_key(
            used, districts(network, plan.origin, plan.people, plan.exit, urgency, count)
        )

    def refine(self, zones: list[Counts], endangers: Callable[[Plan], Flags]) -> None:
        """Tell groups in more detail until nobody is lost: first where some are, then everywhere.

        The last step needs no trial, as it gives the very windows with which the plan was played.
        """
        for detail in (_IN_WAVES, _AS_PLANNED):
            for is_everywhere in (False, True):
                if (self.detail >= detail).all():
                    continue
                if not (is_lost := endangers(self._as_told(zones))).any():
                    return
                for members in zones:
                    if is_everywhere or is_lost[members].any():
                        self.detail[members] = detail

    def _as_told(self, zones: list[Counts]) -> Plan:
        """The plan if people heed nothing but their orders' windows."""
        from_s, until_s = self.plan.from_s.copy(), self.plan.until_s.copy()
        for zone in zones:
            if self.detail[zone[0]] == _AS_PLANNED:
                continue
            for tier in self.tiers(zone):
                is_now = tier.from_s == tier.until_s
                access_s = self.access_s[tier.members]
                from_s[tier.members] = 0.0 if is_now or not tier.from_s else tier.from_s + access_s
                until_s[tier.members] = 0.0 if is_now else tier.until_s + access_s
        return replace(self.plan, from_s=from_s, until_s=until_s)

    def orders(self, members: Counts) -> tuple[Order, ...]:
        key = self.plan.exit.copy()
        if len(np.unique(self.plan.origin[members])) == 1:  # there is room to tell its routes apart
            routes = [self.plan.whole_route(group).tobytes() for group in members.tolist()]
            key[members] += len(self.problem.exits) * np.array([routes.index(r) for r in routes])
        orders = []
        tiers = self.tiers(members)
        for tier in tiers:
            found = [
                self._order(alike, tier, has_others=len(tiers) > 1)
                for alike in _by_key(tier.members, key[tier.members])
            ]
            orders += sorted(found, key=lambda order: -order.people)
        return tuple(orders)

    def tiers(self, members: Counts) -> list[_Tier]:
        """A minority whom the hazard leaves less time than the rest are told apart to go first."""
        if self.detail[members[0]] != _WITH_ZONE:
            return self._waves(members)
        origin = self.plan.origin[members]
        people = self.plan.people[members]
        pressed = np.isin(origin, origin[self.gone_by_s[members] < self.until_s[members].max()])
        pressed &= 2 * people[pressed].sum() < people.sum()
        both = (members[~pressed], False), (members[pressed], True)
        return [_Tier(own, *self._window_s(own), first) for own, first in both if len(own)]

    def _waves(self, members: Counts) -> list[_Tier]:
        """In order of time. Each has the window of the member who must be gone first."""
        windows = np.column_stack([self.from_s[members], self.planned_until_s[members]])
        if self.detail[members[0]] == _IN_WAVES:
            windows = np.ceil(windows / LEAST_WINDOW_S)
        key = np.unique(windows, axis=0, return_inverse=True)[1].ravel()
        waves = []
        for number, own in enumerate(_by_key(members, key), 1):
            first = own[self.planned_until_s[own].argmin()]
            window_s = self.from_s.item(first), self.planned_until_s.item(first)
            waves.append(_Tier(own, *self._orderable_s(own, *window_s), wave=number))
        return waves

    def _window_s(self, members: Counts) -> tuple[float, float]:
        """One window for them all, which ends while it is safe for each."""
        until_s = min(self.until_s[members].max(), self.gone_by_s[members].min())
        return self._orderable_s(members, float(self.from_s[members].min()), float(until_s))

    def _orderable_s(self, members: Counts, from_s: float, until_s: float) -> tuple[float, float]:
        """A window too short to keep to starts sooner, or else they leave on their zone's order."""
        if self.problem.network.cell_m:
            return from_s, until_s
        from_s = min(from_s, until_s - LEAST_WINDOW_S)
        order_s = float(self.order_s[members].min())
        return (
            (order_s, order_s)
            if from_s < order_s - _ROUNDING_S
            else (max(from_s, order_s), until_s)
        )

    def _corners(self, members: Counts) -> tuple[str, ...]:
        origins = np.unique(self.plan.origin[members]).tolist()
        return tuple(sorted({node_name(self.problem.network, node) for node in origins}))

    def _streets(self, members: Counts) -> tuple[str, ...]:
        """Where they start, the most peopled first."""
        people = Counter[str]()
        for group in members.tolist():
            corner = node_name(self.problem.network, self.plan.origin.item(group))
            for street in corner.removeprefix("near ").split(" / "):
                people[street] += self.plan.people.item(group)
        return tuple(street for street, _ in people.most_common())

    def _order(self, members: Counts, tier: _Tier, *, has_others: bool) -> Order:
        plan = self.plan
        arrived = self.arrived[members].sum()
        exit = plan.exit.item(members[0])
        return Order(
            exit=self.problem.exits[exit].name,
            exit_index=exit,
            people=int(plan.people[members].sum()),
            vehicles=int(self.vehicles[members].sum()),
            roads=self._roads(plan.select(members)),
            depart_from_s=tier.from_s,
            depart_until_s=tier.until_s,
            travel_s=float(self.travelled_s[members].sum() / arrived) if arrived else np.nan,
            latest_s=float(self.latest_s[members].min()),
            first_from=self._streets(members) if tier.goes_first else (),
            wave=tier.wave,
            corners=self._corners(members) if tier.wave and has_others else (),
        )

    def _roads(self, plan: Plan) -> tuple[str, ...]:
        beyond = replace(plan, start=plan.start + plan.length, length=plan.way_on)
        roads = self._main_roads(plan, MOST_ROADS)
        return roads + tuple(r for r in self._main_roads(beyond, MOST_ROADS_ON) if r not in roads)

    def _main_roads(self, plan: Plan, most: int) -> tuple[str, ...]:
        """The longest stretches of the one route that has most in common with the others.

        Being one route's, they join up. Where roads have no names, its nodes stand in.
        """
        network = self.problem.network
        owner = np.repeat(np.arange(len(plan)), plan.length)
        edges = plan.edges[ranges(plan.start, plan.length)]
        if not len(edges) or network.cell_m:
            return ()
        share = np.bincount(edges, plan.people[owner]) / plan.people.sum()
        time_s: Floats = self.problem.time_s
        typical = np.bincount(owner, (share[edges] - 0.25) * time_s[edges], len(plan))
        named = self.street[edges] > 0
        typical[np.bincount(owner, named | ~named.any(), len(plan)) == 0] = -np.inf
        route = plan.route(int(typical.argmax()))
        streets, first, street_of = np.unique(
            self.street[route], return_index=True, return_inverse=True
        )
        if streets.any():
            weight = np.bincount(street_of, share[route] * time_s[route]) * (streets > 0)
            main = np.argsort(-weight, kind="stable")[: min(most, np.count_nonzero(streets))]
            return tuple(network.texts[street] for street in streets[main[first[main].argsort()]])
        if "highway" in network.edge_texts:  # OSM's node ids mean nothing to people
            return ()
        nodes = network.head[route[:-1]]
        picks = np.unique(np.linspace(0, len(nodes) - 1, min(most, len(nodes))).round())
        return tuple(
            dict.fromkeys(node_name(network, n) for n in nodes[picks.astype(int)].tolist())
        )


def _by_key(members: Counts, keys: Counts) -> list[Counts]:
    if not len(members):
        return []
    order = np.argsort(keys, kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(keys[order])) + 1)
