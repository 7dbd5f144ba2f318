"""Time and memory of a whole evacuation of Porto, each size in a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks import cities
from benchmarks.measure import print_table
from routeq.evacuation.run import solve


def measure(people):
    started = time.process_time()
    summary = solve(cities.porto(people)).summary
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    figures = summary["safe"], summary["clearance_s"], summary["bound_s"]
    return people, *figures, time.process_time() - started, peak_mb


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = list(pool.map(measure, [1_000, 100_000, 1_000_000]))  # the first fills the caches
    print_table(["People", "Safe", "Plan, s", "Bound, s", "CPU s", "Peak MB"], rows[1:])
