"""A small made-up town to learn on, and trips through it."""

from datetime import UTC, datetime
from itertools import pairwise

import networkx as nx
import numpy as np

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
MONDAY = datetime(2025, 1, 6, tzinfo=UTC).timestamp()
MAIN, SIDE = list("ABCZ"), list("ADEZ")


def two_ways(lon=-0.12, lat=51.5):
    """From A to Z, in London unless moved: 180 s along Main Street, or 225 s along Side Street."""
    graph = nx.MultiDiGraph(crs="EPSG:4326")
    spots = {"A": (0, 0), "B": (1, 0), "C": (2, 0), "Z": (3, 0), "D": (1, 0.4), "E": (2, 0.4)}
    for node, (x, y) in spots.items():
        graph.add_node(node, x=lon + x * 0.008, y=lat + y * 0.008)
    for nodes, name, time_s in (MAIN, "Main Street", 60), (SIDE, "Side Street", 75):
        for u, v in [*pairwise(nodes), *pairwise(nodes[::-1])]:
            graph.add_edge(u, v, length=time_s * 10, travel_time=time_s, name=name)
    return graph


def drive(router, at, seconds=60.0, nodes=MAIN):
    """One trip that takes `seconds` on each edge."""
    steps = np.broadcast_to(seconds, len(nodes) - 1)
    return router.observe(nodes, at + np.concatenate([[0], np.cumsum(steps)]))


def drive_many(router, start, count, seconds=60.0, gap=5 * MINUTE, nodes=MAIN):
    trips = (drive(router, start + trip * gap, seconds, nodes) for trip in range(count))
    return [event for events in trips for event in events]


def time_between(router, tail, head, at):
    network = router.network
    [edge] = network.edges_between(network.node_of[tail], network.node_of[head])
    return router.learner.times(at)[edge]
