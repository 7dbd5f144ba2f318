"""Routes, policies, matrices and batches against networkx, from mid-street and among closures."""

import math
import random
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import shapely
from shapely.ops import substring

import routeq

pytestmark = pytest.mark.kernels

STOPS = (0, 0.2, 0.4, 0.6, 0.8, 1)  # the oracle has a node at each of these shares of a street


def town(rng):
    """Bent streets, loops, one-ways and doubled streets; and the same, cut up for the oracle."""
    graph, cut, points = nx.MultiDiGraph(mode="walk"), nx.MultiDiGraph(), {}
    for node in range(12):
        points[node] = rng.uniform(0, 100), rng.uniform(0, 100)
        graph.add_node(node, x=points[node][0], y=points[node][1])
    ring = list(pairwise([*range(12), 0]))
    for street, (u, v) in enumerate(ring + [rng.choices(range(12), k=2) for _ in range(10)]):
        bends = [
            np.add(points[end], [rng.uniform(-15, 15), rng.uniform(-15, 15)]) for end in (u, v)
        ]
        line = shapely.LineString([points[u], *bends, points[v]])
        along = [u, *((street, share) for share in STOPS[1:-1]), v]
        points |= {at: line.interpolate(at[1], normalized=True).coords[0] for at in along[1:-1]}
        for backward in [False, *rng.choices([False, True, True], k=rng.randint(0, 2))]:
            time_s, step = line.length * rng.uniform(1, 3), -1 if backward else 1
            drawn = line.reverse() if backward else line
            graph.add_edge(*(u, v)[::step], length=line.length, travel_time=time_s, geometry=drawn)
            for ends, shares in zip(pairwise(along), pairwise(STOPS), strict=True):
                piece = substring(line, *shares, normalized=True)
                cut.add_edge(*ends[::step], time_s=time_s / 5, line=piece, edge=graph.size())
    return graph, cut, points


def oracle(cut, areas, start, goal):
    """In mid-street nobody changes from one edge to another, so only the ends may."""
    left = nx.MultiDiGraph()
    left.add_nodes_from([start, goal])
    for u, v, piece in cut.edges(data=True):
        if not shapely.intersects(areas, piece["line"]).any():
            ends = [
                n if n in (start, goal) or type(n) is int else (n, piece["edge"]) for n in (u, v)
            ]
            left.add_edge(*ends, **piece)
    return nx.single_source_dijkstra_path_length(left, start, weight="time_s").get(goal, math.inf)


@pytest.mark.parametrize("seed", range(12))
def test_every_way_of_asking_gives_the_same_times(seed):
    rng = random.Random(seed)
    graph, cut, points = town(rng)
    router, chosen = routeq.Router(graph), rng.sample(list(points), 6)
    places = [at if type(at) is int else points[at] for at in chosen]
    policies = [router.policy([place]) for place in places]
    centres = [points[chosen[0]], *((rng.uniform(0, 100), rng.uniform(0, 100)) for _ in range(2))]
    areas = [shapely.Point(centre).buffer(rng.uniform(2, 12)) for centre in centres]
    for area in areas:
        router.close(area)
    matrix = router.matrix(places)
    for row, column in np.ndindex(matrix.shape):
        start, goal, time_s = places[row], places[column], matrix[row, column]
        [route] = router.routes([(start, goal)])
        assert getattr(route, "time_s", math.inf) == pytest.approx(time_s, abs=1e-6)
        assert policies[column].cost(start) == pytest.approx(time_s, abs=1e-6)
        if not shapely.intersects_xy(areas, *points[chosen[row]]).any():
            expected = oracle(cut, areas, chosen[row], chosen[column])
            assert time_s == pytest.approx(expected, abs=1e-6)
        if time_s < math.inf:
            assert router.route(start, goal).time_s == pytest.approx(time_s, abs=1e-6)
            assert route.geometry.coords[0] == pytest.approx(points[chosen[row]])
            assert route.geometry.coords[-1] == pytest.approx(points[chosen[column]])
