"""Everyone's way to a goal, and its repair after a closure, beside scipy and edsger."""

import random

import numpy as np
import pandas as pd
import scipy.sparse
import shapely
from edsger.path import Dijkstra
from scipy.sparse.csgraph import dijkstra

import routeq
from benchmarks.measure import DATA, in_turns, median_ms, print_table, seconds
from routeq.geo import widened


def compare(path: str, mode: str, radius_m: float) -> list:
    router, rng = routeq.open(DATA / path, mode=mode), random.Random(1)
    network, ids = router.network, router.network.node_ids.tolist()
    # The peers get the same edges, reversed, in the same memory-friendly order.
    edges = pd.DataFrame({"tail": network.head, "head": network.tail, "weight": network.time_s})
    edges = edges.groupby(["tail", "head"], as_index=False).min()
    ends = edges["tail"].to_numpy(np.int32), edges["head"].to_numpy(np.int32)
    matrix = scipy.sparse.csr_array((edges["weight"], ends), shape=(len(ids), len(ids)))
    edsger = Dijkstra(edges)
    core = np.flatnonzero(network.reaches_core & network.reached_from_core).tolist()
    goals = rng.sample(core, 40)
    times = in_turns(
        {
            "routeq": lambda goal: router.policy([ids[goal]]),
            "scipy": lambda goal: dijkstra(matrix, indices=goal, return_predecessors=True),
            "edsger": lambda goal: edsger.run(goal, path_tracking=True),
        },
        goals,
    )
    policy = router.policy([ids[goals[0]]])
    np.testing.assert_allclose(policy.by_node()[0], dijkstra(matrix, indices=goals[0]))

    repairs = []
    for _ in range(200):
        centre = shapely.Point(network.xy[rng.choice(core)])
        area, start = widened(centre, radius_m, on_earth=network.on_earth), ids[rng.choice(core)]
        repairs.append(seconds(lambda a, s: (router.close(a), policy.cost(s)), area, start))
        router.reopen(router.closures()[0].id)
        policy.cost(start)
    ours, scipy_ms, edsger_ms = map(median_ms, times.values())
    repair = median_ms(repairs)
    ratio = min(scipy_ms, edsger_ms) / ours
    return [path, ours, scipy_ms, edsger_ms, f"{ratio:.1f}x", repair, f"{scipy_ms / repair:.0f}x"]


if __name__ == "__main__":
    print_table(
        ["Network", "policy, ms", "scipy", "edsger", "Gain", "close and cost, ms", "Gain on scipy"],
        [
            compare("osm/porto-portugal.osm.pbf", "walk", 50),
            compare("grids/16room_000.map", "walk", 2),
        ],
    )
