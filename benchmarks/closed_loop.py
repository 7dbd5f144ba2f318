"""A fleet routes on what its own trips have taught it: the cost above an all-knowing oracle.

python -m benchmarks.closed_loop          routeq beside four baselines
python -m benchmarks.closed_loop parts    routeq with each of its parts switched off
python -m benchmarks.closed_loop tune     the baselines' rates, on other networks and seeds
"""

import heapq
import math
import sys
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.fleets import Fading, LastTen, Routeq, Shaped, Static, Unplanned
from benchmarks.measure import DATA, print_table
from benchmarks.traffic import DAYS, HOUR, NOISE, SCENARIOS, Traffic, best_edges
from routeq.network.cache import open_network
from routeq.network.network import Network

REPORTED = ("osm/helsinki.osm.pbf", "osm/washington-dc.osm.pbf", "grids/room-32-32-4.map")
OFFICE = Path(__file__).resolve().parent.parent / "data/office.txt"
TUNED_ON = ("osm/adliswil-utm.graphml", "osm/monaco.osm.gz", OFFICE)
SEEDS = {60: 1, 600: 4}  # by the seconds between trips
BASELINES = {  # the best that `tune` finds
    60: {"fading": (4, 0.02), "Thompson": (4, 0.1, 0.1)},
    600: {"fading": (16, 0.4), "Thompson": (16, 0.1, 0.1)},
}
UNSHARED = ("class_sd", "street_sd", "class_pattern_sd", "street_pattern_sd")
PARTS = {
    "all parts": Routeq,
    "with shaping": Shaped,
    "no planning": Unplanned,
    "no reset": partial(Routeq, resets=False),
    "no fading": partial(Routeq, fade_s=math.inf),
    "no sharing": partial(
        Routeq,
        **dict.fromkeys([*UNSHARED, "street_sharing", "junction_sharing"], 0.0),
        edge_sd=0.2,
        edge_pattern_sd=0.25,
    ),
    "no time of day": partial(
        Routeq, class_pattern_sd=0.0, street_pattern_sd=0.0, edge_pattern_sd=0.0
    ),
}


@cache
def network_of(file: str) -> Network:
    return open_network(DATA / file)


def run(file: str, scenario: str, gap_s: float, seed: int, fleets: dict) -> dict[str, float]:
    """Each fleet's cost above the oracle's, in percent. All meet the same trips and noise."""
    network = network_of(file)
    traffic, rng = Traffic(network, scenario, seed), np.random.default_rng([seed, 1])
    running = {name: (make(network), []) for name, make in fleets.items()}
    spent, least = dict.fromkeys(fleets, 0.0), 0.0
    for at in traffic.start + np.arange(0, DAYS * 24 * HOUR, gap_s):
        pair, true = traffic.pairs[rng.integers(len(traffic.pairs))], traffic.times(at)
        met = true * rng.lognormal(-(NOISE**2) / 2, NOISE, len(true))
        least += true[best_edges(network, true, pair)].sum()
        for name, (fleet, under_way) in running.items():
            while under_way and under_way[0][0] <= at:
                fleet.hear(*heapq.heappop(under_way)[2:])
            edges = fleet.plan(at, pair)
            spent[name] += true[edges].sum()
            left = at + met[edges].cumsum()
            heapq.heappush(under_way, (left[-1], at, edges, left - met[edges], met[edges]))
    return {name: 100 * (total / least - 1) for name, total in spent.items()}


def compare(files, gap_s: int, first_seed: int, fleets: dict) -> np.ndarray:
    """Print and return each fleet's mean over networks, scenarios and seeds."""
    costs = np.zeros((len(files), len(SCENARIOS), len(fleets)))
    for (row, file), (column, scenario) in product(enumerate(files), enumerate(SCENARIOS)):
        seeds = range(first_seed + 10 * row, first_seed + 10 * row + SEEDS[gap_s])
        runs = [list(run(file, scenario, gap_s, seed, fleets).values()) for seed in seeds]
        costs[row, column] = np.mean(runs, axis=0)
    means = costs.mean(axis=(0, 1))
    table = np.column_stack([costs.mean(axis=0).T, costs.mean(axis=1).T, means])
    names = [Path(file).name.partition(".")[0] for file in files]
    header = [f"A trip every {gap_s} s", *SCENARIOS, *names, "mean"]
    rows = zip(fleets, table, strict=True)
    print_table(header, ([name, *(f"{cell:.2f}" for cell in row)] for name, row in rows))
    return means


def fading(*rates: float):
    return lambda network: Fading(network, *rates)


def main(job: str = "compare") -> None:
    if job == "parts":
        compare(REPORTED[::2], 600, 0, PARTS)
        return
    for gap_s, tuned in BASELINES.items():
        if job == "tune":
            grid = [
                *product((2, 4, 8, 16), (0.02, 0.1, 0.4)),
                *product((4, 8, 16), (0.1,), (0.1, 0.3)),
            ]
            compare(TUNED_ON, gap_s, 100, {str(rates): fading(*rates) for rates in grid})
        else:
            fleets = {"static": Static, "last ten": LastTen}
            fleets |= {name: fading(*rates) for name, rates in tuned.items()}
            fleets |= {"routeq": Routeq, "routeq, exploring": partial(Routeq, explore=True)}
            means = compare(REPORTED, gap_s, 0, fleets)
            print(f"\nrouteq costs {means[4] / means[:4].min():.2f} of the best baseline.")


if __name__ == "__main__":
    main(*sys.argv[1:])
