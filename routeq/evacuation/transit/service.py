"""Driving a schedule through the queues of a run, and the run sheets that come of it.

Drivers know when the hazard will reach each place, but not what queues lie ahead. One who is late
takes another road, or leaves out a stop, rather than go where there is no time to get clear.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, cast

import numpy as np

from routeq.evacuation.naming import node_name, node_xy
from routeq.evacuation.problem import OtherTraffic
from routeq.evacuation.run_sheets import Call, RunSheet
from routeq.evacuation.transit.problem import NEEDS, TransitProblem, timed_roads
from routeq.evacuation.transit.stretches import stretch_by_s
from routeq.kernels.arrays import NO_WAY, Counts, Flags, Floats
from routeq.kernels.traffic.drivers import OWN_ROUTE
from routeq.kernels.transit.dispatching import NONE, Records, drive_off, stretch_from_s
from routeq.kernels.transit.timed_roads import (
    TimedRoads,
    Waits,
    drive,
    move_onto,
    moves_to,
    new_search,
    reach,
    set_off_by_s,
)
from routeq.ragged import offsets

MOST_ROADS = 4  # named on the way to a call
_NO_ROUTE = np.zeros(0, np.int64)


class Ride(IntEnum):
    """How a rider's journey ended."""

    NOT_FETCHED = 0  # by any call of the schedule
    SAFE = 1
    MISSED = 2  # The vehicle did not come in time.
    CAUGHT = 3  # aboard, by the hazard
    STUCK = 4  # aboard, in gridlock
    CUT_OFF = 5  # aboard, from every exit
    NO_ROOM = 6
    NOT_LET_IN = 7  # at a slow exit, before the hazard came


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """Every vehicle's calls, each with the way to it."""

    calls: Records  # of `CALL`, in the order in which they were planned
    routes: list[Counts]  # by call, as is the next: moves
    set_off_s: Floats

    def traffic(self, problem: TransitProblem) -> OtherTraffic | None:
        """The vehicles' share of the roads, in cars. None if they do not move."""
        network = problem.roads.network
        moving = [index for index, route in enumerate(self.routes) if len(route)]
        if not moving:
            return None
        edges = network.moves.edge[np.concatenate([self.routes[index] for index in moving])]
        length = np.array([len(self.routes[index]) for index in moving], np.int64)
        start = offsets(length)[:-1]
        by_depot = np.array([depot.road_space for depot in problem.depots])
        cars = by_depot[problem.depot_of[self.calls["vehicle"][moving]]]
        return OtherTraffic(
            routes=(edges, start, length),
            origin=network.tail[edges[start]],
            guide=np.full(len(moving), OWN_ROUTE),
            route=np.repeat(np.arange(len(moving)), cars),
            depart_s=np.repeat(self.set_off_s[moving], cars),
        )


class _Visit(NamedTuple):
    """A call as it was made."""

    trip: int
    pickup: int
    dropoff: int
    riders: list[int]  # who get on or off
    arrive_s: float
    leave_s: float
    latest_s: float  # for leaving by any way
    route: Counts
    set_off_s: float  # on that route


@dataclass(frozen=True, eq=False, repr=False)
class ServiceRun:
    """What became of each rider in one run, and what each vehicle did."""

    problem: TransitProblem
    ride: Counts  # by rider, as are the next four
    end_s: Floats
    node: Counts  # where the ride ended
    exit: Counts  # of those who are safe
    slack_s: Floats  # the least time by which they were ahead of the hazard
    visits: list[list[_Visit]]  # by vehicle
    room: Floats  # by exit: what is left

    @property
    def is_safe(self) -> Flags:
        """By rider."""
        return np.asarray(self.ride == Ride.SAFE)

    @property
    def objective(self) -> tuple[int, float]:
        """First the people who are safe, and then how soon they are. Higher is better."""
        return int(self.is_safe.sum()), -float(self.end_s[self.is_safe].max(initial=0.0))

    def run_sheets(self) -> list[RunSheet]:
        """One for each vehicle that makes a call."""
        problem = self.problem
        network = problem.roads.network
        roads = timed_roads(problem.roads)
        sheets = []
        for vehicle, visits in enumerate(self.visits):
            if visits:
                depot = problem.depots[problem.depot_of[vehicle]]
                calls = tuple(map(self._call, visits, self._latest_s(visits, roads)))
                name = problem.vehicle_names[vehicle]
                start = depot.name, depot.xy, depot.seats, depot.ready_s - depot.access_s
                sheets.append(RunSheet(name, *start, calls, network))
        return sheets

    def _latest_s(self, visits: list[_Visit], roads: TimedRoads) -> list[float]:
        """By visit: the last moment to leave it, and still make the rest by their own roads."""
        latest_s = [visit.latest_s for visit in visits]
        for index in reversed(range(len(visits) - 1)):
            here, then = visits[index : index + 2]
            there_s = then.arrive_s - float(self._stop(then)["door_s"])
            by_s = min(there_s + latest_s[index + 1] - then.leave_s, self._node_s(then))
            by_s = set_off_by_s(roads, then.route, stretch_by_s(self._stop(then), by_s))
            spare_s = max(min(by_s, self._away_by_s(here)) - then.set_off_s, 0.0)
            by_s = min(latest_s[index], here.leave_s + spare_s)
            latest_s[index] = max(stretch_by_s(self._stop(here), by_s), here.leave_s)
        return latest_s

    def _stop(self, visit: _Visit) -> Records:
        stops = self.problem.pickups if visit.dropoff == NONE else self.problem.dropoffs
        return cast(Records, stops[visit.pickup if visit.dropoff == NONE else visit.dropoff])

    def _node_s(self, visit: _Visit) -> float:
        """Until when the stretch between a drop-off and its node can be driven."""
        is_pickup = visit.dropoff == NONE
        return np.inf if is_pickup else float(self.problem.dropoffs[visit.dropoff]["reach_by_s"])

    def _away_by_s(self, visit: _Visit) -> float:
        """When a vehicle must be at the first junction after a drop-off."""
        edge = NONE if visit.dropoff == NONE else self.problem.dropoffs[visit.dropoff]["one_way"]
        street_s = np.inf if edge == NONE else self.problem.roads.unsafe_s.item(edge)
        return min(self._node_s(visit), street_s)

    def _call(self, visit: _Visit, latest_s: float) -> Call:
        problem = self.problem
        network = problem.roads.network
        edges = network.moves.edge[visit.route]
        action: Literal["pick up", "set down"] = "pick up"
        if visit.pickup != NONE:
            pickup = problem.pickups[visit.pickup]
            place, xy = problem.places[visit.pickup]
            need = NEEDS[pickup["need"]]
            along_s = float(pickup["along_s"])
        else:
            action = "set down"
            dropoff = problem.dropoffs[visit.dropoff]
            exit = problem.roads.exits[dropoff["exit"]]
            node = int(dropoff["node"])
            place = exit.name if node in exit.nodes else node_name(network, node)
            xy = exit.xy if exit.nodes.tolist() == [node] else node_xy(network, node)
            need = ""
            along_s = 0.0
        spent_s: dict[str, float] = {}
        for edge in edges.tolist():
            if street := network.street(edge):
                spent_s[street] = spent_s.get(street, 0.0) + problem.roads.time_s.item(edge)
        longest = sorted(spent_s, key=lambda street: -spent_s[street])[:MOST_ROADS]
        roads = tuple(street for street in spent_s if street in longest)
        times = visit.arrive_s - along_s, visit.leave_s - along_s, latest_s - along_s
        safe = int(np.count_nonzero(self.ride[visit.riders] == Ride.SAFE))
        people = len(visit.riders)
        return Call(visit.trip, action, place, xy, people, need, *times, safe, roads, edges)


@dataclass
class _Driver:
    """One vehicle, part of the way through its calls."""

    kind: np.void  # a `VEHICLE`
    state: int
    now: float  # infinite once it can go no farther
    trip: int = 1
    planned_load: int = 0  # who would be aboard, had all gone to plan
    aboard: list[int] = field(default_factory=list)
    driven: Counts = field(default_factory=lambda: _NO_ROUTE)  # since its last call
    set_off_s: float = 0.0  # on those moves
    visits: list[_Visit] = field(default_factory=list)


class _Operation:
    """Plays calls on the roads that vehicles meet, with routes from those that drivers know."""

    def __init__(
        self, problem: TransitProblem, room: Floats, meets: TimedRoads, knows: TimedRoads
    ) -> None:
        self.problem = problem
        self.room = room.copy()
        self.meets = meets
        self.knows = knows
        self.moves = meets.moves
        self.search = new_search(self.moves)
        self.latest_s = problem.deadlines(room > 0)
        self.next_rider = problem.pickups["next"].copy()
        pickup_of = problem.pickup_of
        self.need = problem.pickups["need"][pickup_of]
        self.drivers = [
            _Driver(kind, int(kind["state"]), float(kind["free_s"]))
            for kind in problem.vehicles(problem.depot_of)
        ]
        self.service = ServiceRun(
            problem,
            ride=np.full(len(pickup_of), Ride.NOT_FETCHED, np.int64),
            end_s=problem.ready_s.copy(),
            node=problem.pickups["node"][pickup_of],
            exit=np.full(len(pickup_of), -1),
            slack_s=np.full(len(pickup_of), np.inf),
            visits=[driver.visits for driver in self.drivers],
            room=self.room,
        )

    def make(self, calls: Records, index: int, route: Counts | None) -> None:
        """Make one call, by its planned route if it has one."""
        vehicle, pickup, dropoff, people = calls[index].item()
        driver = self.drivers[vehicle]
        driver.planned_load += people if pickup != NONE else -people
        if pickup != NONE:
            self._pick_up(driver, pickup, people, route)
            return
        self._set_down(driver, dropoff, people, route)
        if not driver.planned_load:
            self._empty(driver)

    def _pick_up(self, driver: _Driver, index: int, people: int, route: Counts | None) -> None:
        service, pickup = self.service, self.problem.pickups[index]
        riders = range(self.next_rider[index], self.next_rider[index] + people)
        self.next_rider[index] += people
        service.ride[riders] = Ride.MISSED
        door_s, boarding_s = pickup["door_s"], driver.kind["boarding_s"][pickup["need"]]
        node, one_way = int(pickup["node"]), int(pickup["one_way"])
        free_state = self.moves.first_state[self.problem.next_nodes[index]]
        by_s = min(pickup["unsafe_s"], self.latest_s[free_state] - door_s)
        if not self._go(driver, node, by_s - door_s - boarding_s, route, one_way):
            return
        by_s = min(by_s, self.latest_s[driver.state] - door_s)
        clock_s = arrive_s = stretch_from_s(pickup, driver.now) + door_s
        boarded = []
        # Riders whom an exit turned away still have their seats.
        for rider in riders[: driver.kind["seats"] - len(driver.aboard)]:
            aboard_s = max(clock_s, self.problem.ready_s[rider]) + boarding_s
            if stretch_from_s(pickup, aboard_s) >= by_s:
                break
            clock_s = aboard_s
            boarded.append(rider)
        if boarded:
            clock_s = stretch_from_s(pickup, clock_s)
            driver.aboard += boarded
            service.slack_s[driver.aboard] = np.minimum(
                service.slack_s[driver.aboard], pickup["unsafe_s"] - clock_s
            )
            self._visit(driver, index, NONE, boarded, arrive_s, clock_s, by_s)
            driver.now = clock_s + door_s

    def _set_down(self, driver: _Driver, index: int, most: int, route: Counts | None) -> None:
        service, dropoff = self.service, self.problem.dropoffs[index]
        exit, node = dropoff["exit"], int(dropoff["node"])
        if not driver.aboard or not self._go(driver, node, dropoff["reach_by_s"], route):
            return
        through_s = stretch_from_s(dropoff, driver.now)
        if through_s > dropoff["reach_by_s"]:
            return
        driver.now = through_s
        clock_s = arrive_s = driver.now + dropoff["door_s"]
        people = 0
        for rider in driver.aboard[: int(min(most, self.room[exit]))]:
            off_s = clock_s + driver.kind["alighting_s"][self.need[rider]]
            if off_s >= dropoff["unsafe_s"]:
                break
            clock_s = off_s
            people += 1
            spare_s = min(dropoff["unsafe_s"] - off_s, dropoff["reach_by_s"] - driver.now)
            service.slack_s[rider] = min(service.slack_s[rider], spare_s)
            service.ride[rider] = Ride.SAFE
            service.end_s[rider] = off_s
            service.exit[rider] = exit
            service.node[rider] = node
        if people:
            alighted = driver.aboard[:people]
            del driver.aboard[:people]
            self.room[exit] -= people
            self._visit(driver, NONE, index, alighted, arrive_s, clock_s, dropoff["unsafe_s"])
            driver.state, driver.now = drive_off(self.meets, dropoff, clock_s)
            if driver.now == np.inf:
                self._lose(driver, Ride.CUT_OFF)

    def _empty(self, driver: _Driver) -> None:
        """End a trip. Whoever is still aboard is taken to the nearest exits that have room."""
        dropoffs = self.problem.dropoffs
        is_untried = np.ones(len(dropoffs), bool)
        while driver.aboard:
            reach(self.knows, self.search, driver.state, driver.now, np.inf, NONE, NONE)
            by_node_s = np.minimum.reduceat(self.search.arrival_s, self.moves.first_state[:-1])
            arrive_s = by_node_s[dropoffs["node"]]
            is_open = (arrive_s < np.inf) & (arrive_s <= dropoffs["reach_by_s"])
            is_full = self.room[dropoffs["exit"]] < 1
            arrive_s[~is_open | is_full | ~is_untried] = np.inf
            nearest = int(np.argmin(arrive_s + dropoffs["door_s"]))
            if arrive_s[nearest] == np.inf:
                self._lose(driver, Ride.NO_ROOM if (is_open & is_full).any() else Ride.CUT_OFF)
            else:
                is_untried[nearest] = False
                self._set_down(driver, nearest, len(driver.aboard), None)
        if driver.visits and driver.visits[-1].trip == driver.trip:
            driver.trip += 1
            driver.now += driver.kind["layover_s"]

    def _go(
        self, driver: _Driver, node: int, by_s: float, route: Counts | None, edge: int = NONE
    ) -> bool:
        """Drive to a node and along any edge, while there is hope of being there by a time."""
        moves = self.moves
        if not len(driver.driven):
            driver.set_off_s = driver.now
        while driver.now < np.inf:
            if route is None or not self._will_do(driver, route, by_s):
                route = self._route(driver, node, edge, by_s)
                if route is None:
                    return False
            steps, now, slack_s = drive(self.meets, self.knows, route, driver.now)
            if steps:
                driver.state = int(moves.target[route[steps - 1]])
                driver.driven = np.append(driver.driven, route[:steps])
            driver.now = now
            slack = self.service.slack_s
            slack[driver.aboard] = np.minimum(slack[driver.aboard], slack_s)
            if slack_s <= 0:
                self._lose(driver, Ride.CAUGHT if now < np.inf else Ride.STUCK)
            elif steps == len(route):
                return True
            route = None
        return False

    def _route(self, driver: _Driver, node: int, edge: int, by_s: float) -> Counts | None:
        """The quickest moves for `_go`, or None if none are in time."""
        state = reach(self.knows, self.search, driver.state, driver.now, by_s, node, edge)
        if state == NO_WAY:
            return None
        route = moves_to(self.moves, self.search, state)
        if edge == NONE:
            return route
        route = np.append(route, move_onto(self.moves, state, edge))
        return route if self._will_do(driver, route, by_s) else None

    def _will_do(self, driver: _Driver, route: Counts, by_s: float) -> bool:
        """Whether a planned route starts where the driver is, and still seems to be in time."""
        if not len(route):
            return False
        steps, now, _ = drive(self.knows, self.knows, route, driver.now)
        is_open = steps == len(route) and now <= by_s
        return bool(is_open and self.moves.source[route[0]] == driver.state)

    def _lose(self, driver: _Driver, ride: Ride) -> None:
        """Take a vehicle out of service, with all who are aboard."""
        service = self.service
        service.ride[driver.aboard] = ride
        service.node[driver.aboard] = self.moves.node[driver.state]
        if driver.now < np.inf:
            service.end_s[driver.aboard] = driver.now
        driver.aboard.clear()
        driver.now = np.inf

    def _visit(
        self, driver: _Driver, pickup: int, dropoff: int, riders: list[int], *times: float
    ) -> None:
        arrive_s, leave_s, latest_s = map(float, times)
        call = driver.trip, pickup, dropoff, riders, arrive_s, leave_s, latest_s
        driver.visits.append(_Visit(*call, driver.driven, driver.set_off_s))
        driver.driven = _NO_ROUTE


def routed(problem: TransitProblem, calls: Records, room: Floats, roads: TimedRoads) -> Schedule:
    """Give planned calls the quickest routes on the roads for which they were planned."""
    operation = _Operation(problem, room, roads, roads)
    routes = []
    set_off_s = np.zeros(len(calls))
    for index, vehicle in enumerate(calls["vehicle"].tolist()):
        driver = operation.drivers[vehicle]
        set_off_s[index] = driver.now
        made = len(driver.visits)
        operation.make(calls, index, None)
        routes.append(driver.visits[made].route if len(driver.visits) > made else _NO_ROUTE)
    return Schedule(calls, routes, set_off_s)


def run_service(
    problem: TransitProblem, schedule: Schedule, room: Floats, waits: Waits | None = None
) -> ServiceRun:
    """Drive a schedule through the queues of one run.

    Args:
        problem: The vehicles and the riders.
        schedule: Their calls and routes.
        room: By exit: how many riders it can take in this run.
        waits: The run's queues, or None for empty roads.

    Returns:
        Each rider's fate, and each vehicle's calls as they were made.
    """
    operation = _Operation(
        problem, room, timed_roads(problem.roads, waits), timed_roads(problem.roads)
    )
    for index, route in enumerate(schedule.routes):
        operation.make(schedule.calls, index, route)
    _let_in(operation.service)
    return operation.service


def _let_in(service: ServiceRun) -> None:
    """Have riders take turns at each exit that passes only so many an hour."""
    roads = service.problem.roads
    for exit in np.flatnonzero(roads.exit_person_s).tolist():
        riders = np.flatnonzero(service.exit == exit)
        riders = riders[np.argsort(service.end_s[riders], kind="stable")]
        turn_s = roads.exit_person_s[exit] * np.arange(len(riders))
        end_s = np.maximum.accumulate(service.end_s[riders] - turn_s) + turn_s
        has_waited = end_s > service.end_s[riders] + 1
        service.end_s[riders] = end_s
        by_s = np.minimum(roads.exits[exit].cut_off_s, roads.node_unsafe_s[service.node[riders]])
        service.ride[riders[has_waited & (end_s > by_s)]] = Ride.NOT_LET_IN
