"""Bus schedules for small random towns, against the optimum by dynamic programming.

    python -m benchmarks.buses [FIRST_SEED [TOWNS]]

Seeds below 1000 were used while the search was written. The manual reports those from 1000.
"""

import heapq
import itertools
import sys
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

import routeq
from routeq.evacuation.run import place
from routeq.evacuation.transit.dispatch import dispatch
from routeq.evacuation.transit.pickups import place_riders
from routeq.evacuation.transit.problem import Depot
from routeq.evacuation.transit.service import run_service

NEVER = np.inf


class Town(NamedTuple):
    """Places are numbered: the stops, then the shelters, and then each vehicle's depot."""

    time_s: np.ndarray  # from place to place
    people: list[int]  # by stop, as are the next two
    ready_s: list[float]
    unsafe_s: list[float]
    room: list[float]  # by shelter
    seats: list[int]  # by vehicle, as is the next
    start_s: list[float]
    boarding_s: float  # and alighting


def random_town(seed):
    random = np.random.default_rng(seed)
    stops, shelters, vehicles = random.integers([2, 1, 2], [5, 3, 4]).tolist()
    xy = random.uniform(0, 600, (stops + shelters + vehicles, 2))
    time_s = np.rint(np.linalg.norm(xy[:, None] - xy, axis=2)) + 30
    np.fill_diagonal(time_s, 0)
    seats = random.integers(2, 7, vehicles)
    everybody = int(random.integers(8, 21))
    people = 1 + random.multinomial(everybody - stops, random.dirichlet([2] * stops))
    is_threatened = (random.random(stops) < 0.7) & (seed % 2 == 1)
    room = [NEVER] * shelters
    if shelters > 1:
        room[0] = float(random.integers(2, everybody))
    return Town(
        time_s,
        people.tolist(),
        random.choice([0.0, 0.0, 500.0], stops).tolist(),
        np.where(is_threatened, random.integers(550, 1400, stops) + 0.5, NEVER).tolist(),
        room,
        seats.tolist(),
        random.choice([0.0, 0.0, 300.0], vehicles).tolist(),
        float(random.choice([0, 20, 60])),
    )


def by_routeq(town):
    """The people who are safe, and when the last is."""
    graph = nx.DiGraph(mode="drive")
    for one, other in itertools.permutations(range(len(town.time_s)), 2):
        graph.add_edge(one, other, travel_time=town.time_s[one, other], capacity_per_h=1800)
    stops = len(town.people)
    scenario = routeq.Scenario(
        people=[
            {"at": stop, "count": town.people[stop], "delay_s": town.ready_s[stop]}
            for stop in range(stops)
        ],
        exits=[
            {"at": stops + shelter} | ({} if room == NEVER else {"capacity": room})
            for shelter, room in enumerate(town.room)
        ],
        margin_s=0,
    )
    roads = place(scenario, routeq.Router(graph))
    node_of = roads.network.node_of
    unsafe_s = roads.node_unsafe_s.copy()
    unsafe_s[[node_of[stop] for stop in range(stops)]] = town.unsafe_s
    roads = replace(roads, node_unsafe_s=unsafe_s)
    each_s = town.boarding_s, NEVER, NEVER
    first = stops + len(town.room)
    depots = tuple(
        Depot("", node_of[first + index], 1, seats, 0, town.start_s[index], each_s, each_s)
        for index, seats in enumerate(town.seats)
    )
    nobody = replace(
        roads,
        origins=roads.origins[:0],
        first_person=roads.first_person[:1],
        ready_s=roads.ready_s[:0],
        pace=roads.pace[:0],
    )
    needs = np.zeros(len(roads.ready_s), int)
    is_barred = np.zeros(len(roads.time_s), bool)
    problem = place_riders(
        roads,
        depots,
        nobody,
        roads,
        needs,
        [""] * len(needs),
        0.0,
        is_barred,
    )
    service = run_service(problem, dispatch(problem, roads.room), roads.room)
    safe, sooner = service.objective
    return safe, -sooner


def soonest_alone(town, bus):
    """When one vehicle can be done, by the people fetched from each stop and the room used.

    This is Dijkstra's search over all its states. A step drives, or moves one person on or off.
    Only the first shelter has limited room.
    """
    stops = len(town.people)
    shelters = range(stops, stops + len(town.room))
    room = 0 if town.room[0] == NEVER else int(town.room[0])
    done_s = np.full([*(people + 1 for people in town.people), room + 1], NEVER)
    nobody = (0,) * (stops + 1)
    done_s[nobody] = 0.0
    time_s = town.time_s.tolist()
    heap = [(town.start_s[bus], shelters.stop + bus, 0, nobody)]
    settled = set()

    def step(then, at, load, counts, more=None):
        if more is not None:
            counts = (*counts[:more], counts[more] + 1, *counts[more + 1 :])
        if (at, load, counts) not in settled:
            heapq.heappush(heap, (then, at, load, counts))

    while heap:
        now, at, load, counts = heapq.heappop(heap)
        if (at, load, counts) in settled:
            continue
        settled.add((at, load, counts))
        if not load:
            done_s[counts] = min(done_s[counts], now)
        for stop in range(stops if load < town.seats[bus] else 0):
            aboard_s = max(now + time_s[at][stop], town.ready_s[stop]) + town.boarding_s
            if counts[stop] < town.people[stop] and aboard_s < town.unsafe_s[stop]:
                step(aboard_s, stop, load + 1, counts, stop)
        for shelter, most in zip(shelters if load else (), town.room, strict=False):
            off_s = now + time_s[at][shelter] + town.boarding_s
            if most == NEVER:
                step(off_s, shelter, load - 1, counts)
            elif counts[stops] < most:
                step(off_s, shelter, load - 1, counts, stops)
    return done_s


def optimum(town):
    """The most who can be safe, and the soonest that so many are, over all ways to share them."""
    done_s = soonest_alone(town, 0)
    for bus in range(1, len(town.seats)):
        own_s = soonest_alone(town, bus)
        both_s = np.full(done_s.shape, NEVER)
        for own in np.argwhere(own_s < NEVER):
            together = tuple(slice(count, None) for count in own)
            others = tuple(map(slice, done_s.shape - own))
            later_s = np.maximum(done_s[others], own_s[tuple(own)])
            both_s[together] = np.minimum(both_s[together], later_s)
        done_s = both_s
    safe = np.indices(done_s.shape)[:-1].sum(axis=0)
    most = safe[done_s < NEVER].max()
    return int(most), float(done_s[safe == most].min())


def main(first=1000, towns=40):
    fewer, later = [], []
    for seed in range(first, first + towns):
        town = random_town(seed)
        safe, last_s = by_routeq(town)
        most, least_s = optimum(town)
        if safe != most or last_s != least_s:
            print(f"{seed}: {safe} safe in {last_s:.0f} s; at best {most} in {least_s:.0f} s")
        fewer.append(1 - safe / most if most else 0.0)
        later.append(last_s / least_s - 1 if most else 0.0)
    print(f"Fewer safe in {np.count_nonzero(fewer)} of {towns} towns, by up to {max(fewer):.1%}")
    print(f"Later by {np.mean(later):.2%} on average, and by up to {max(later):.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
