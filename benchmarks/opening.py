"""From Porto's PBF to a first car route, beside pyrosm: `python -m benchmarks.opening`.

Each run is a fresh process. Its clock starts once the libraries are imported and the kernels
loaded, by a trip on a small map, and the whole process is timed too. Runs alternate, and the
quickest of each kind counts.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import DATA, print_table

PORTO = DATA / "osm/porto-portugal.osm.pbf"
SMALL = Path(__file__).parent.parent / "data/helsinki.osm.pbf"
TRIPS = {PORTO: ((41.1496, -8.6110), (41.2350, -8.6200)), SMALL: ((60.17, 24.94), (60.175, 24.95))}
ROUNDS = 3


def first_route(path):
    import routeq

    router = routeq.open(path, mode="drive")
    return router, router.route(*TRIPS[path])


def routeq_graph(path):
    import routeq

    return routeq.read(path, mode="drive")


def pyrosm_graph(path):
    import pyrosm

    source = pyrosm.OSM(str(path))
    nodes, edges = source.get_network("driving", nodes=True)
    return source.to_graph(nodes, edges, graph_type="networkx")


JOBS = {
    "pyrosm to networkx, no route": pyrosm_graph,
    "routeq to networkx, no route": routeq_graph,
    "routeq to a route, first time": first_route,
    "routeq to a route, again": first_route,
}


def run_here(name):
    JOBS[name](SMALL)
    start = time.perf_counter()
    _kept = JOBS[name](PORTO)  # so that freeing it is not timed
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([seconds, peak / 1e6 * (1 if sys.platform == "darwin" else 1024)]))


def run_apart(name, cache):
    command = [sys.executable, "-m", "benchmarks.opening", name]
    start = time.perf_counter()
    env = {**os.environ, "ROUTEQ_CACHE": cache}
    child = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if child.returncode:
        sys.exit(child.stderr)
    return *json.loads(child.stdout), time.perf_counter() - start


def main():
    runs = {name: [] for name in JOBS}
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as cache:
            for name in JOBS:
                runs[name].append(run_apart(name, cache))

    best = [min(results) for results in runs.values()]
    (peer, *_), _, (first, *_), (again, *_) = best
    print_table(
        ["Porto by car", "Times pyrosm's speed", "Seconds", "Peak memory, MB", "Whole process, s"],
        [(name, peer / run[0], *run) for name, run in zip(JOBS, best, strict=True)],
    )
    print(f"\nOpening again is {first / again:.0f} times as fast as the first time.")


if __name__ == "__main__":
    run_here(sys.argv[1]) if sys.argv[1:] else main()
