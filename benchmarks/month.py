"""A fleet's month of made-up GPS traces on Porto Alegre, through `routeq learn`.

The map is wrong by road class and by way, main roads have rush hours, and drivers wait at lights.
New trips in the week after are then planned by the map and by what was learned.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import routeq
from benchmarks.measure import DATA, print_table
from benchmarks.traces import Simulator, write_csv
from benchmarks.traffic import HOUR, Traffic, best_edges

CITY = DATA / "osm/porto-alegre.osm.pbf"
DAYS, TRIPS_A_DAY = 30, 100
LIGHTS, WAIT_S = 0.08, 22.5  # the simulator's share of edges with a wait, and its mean


def main(folder: str, seed: int = 0) -> None:
    network, rng = routeq.open(CITY).network, np.random.default_rng(seed)
    wrong, rush = (Traffic(network, name, seed) for name in ("wrong by class", "rush hours"))
    simulator, traces, state = Simulator(network, seed), Path(folder, "a.csv"), Path(folder, "a")

    def moving_s(day: int, hour: float) -> np.ndarray:
        rushed = rush.times(rush.start + hour * HOUR) / np.maximum(network.time_s, 1e-9)
        return wrong.times(0) * (rushed if day % 7 < 5 else 1)

    def drives():
        for day in np.repeat(range(DAYS), TRIPS_A_DAY):
            hour = rng.uniform(6, 22)
            simulator.true_time_s = moving_s(day, hour)
            yield simulator.drive(start=rush.start + (24 * day + hour) * HOUR, lights=LIGHTS)

    write_csv(traces, drives())
    command = ["routeq", "learn", CITY, traces, "--state", state]
    subprocess.run([sys.executable, "-m", *command], check=True)

    learner, rows = routeq.open(CITY, state=state).learner, []
    pairs = [pair for n in range(1, 5) for pair in Traffic(network, "no change", seed + n).pairs]
    for name, day, hour in (
        ("Tuesday 8:00", 36, 8),
        ("Tuesday 13:00", 36, 13),
        ("Sunday 8:00", 41, 8),
    ):
        true = moving_s(day, hour) + LIGHTS * WAIT_S
        least = sum(true[best_edges(network, true, pair)].sum() for pair in pairs)
        learned = learner.times(rush.start + (24 * day + hour) * HOUR)
        for source, times in ("map", network.time_s), ("learned", learned):
            ways = [best_edges(network, times, pair) for pair in pairs]
            told, took = np.array([(times[way].sum(), true[way].sum()) for way in ways]).T
            shares = took.sum() / least - 1, np.abs(told / took - 1).mean()
            bias = told.sum() / took.sum() - 1
            rows.append([name, source, *(f"{share:.1%}" for share in shares), f"{bias:+.1%}"])
    print_table(["Departure", "Times", "Route above the best", "Error of its time", "Bias"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
