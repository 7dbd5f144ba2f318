"""Small made-up graphs."""

import math
import random
from itertools import pairwise

import networkx as nx
import shapely


def streets(nodes, two_way=(), one_way=(), **about):
    """Streets on a plane, driven at 1 m/s. A street is a string of one-letter nodes."""
    graph = nx.MultiDiGraph(**about)
    for node, (x, y) in nodes.items():
        graph.add_node(node, x=x, y=y)
    for street in [*one_way, *two_way, *(street[::-1] for street in two_way)]:
        for u, v in pairwise(street):
            length = math.dist(nodes[u], nodes[v])
            graph.add_edge(u, v, length=length, travel_time=length, highway="residential")
    return graph


def tangle(seed, nodes=30, edges=70):
    """Loops, parallel edges, zero and very uneven costs, one-ways and cut-off parts."""
    rng, graph = random.Random(seed), nx.MultiDiGraph()
    for node in range(nodes):
        graph.add_node(node, x=rng.uniform(0, 100), y=rng.uniform(0, 100))
    scales = [[1], [0, 1, 1], [0, 1e-4, 1, 1e7]][seed % 3]
    for _ in range(edges):
        u, v = rng.randrange(nodes), rng.randrange(nodes)
        for ends in [(u, v), (v, u), (u, v)][: rng.randint(1, 3)]:
            length = rng.uniform(1, 100) * rng.choice(scales)
            graph.add_edge(*ends, length=length, travel_time=length * rng.uniform(0.5, 2))
    return graph


def lattice(side, seed=0, spacing=10.0):
    """A square of two-way streets whose times vary."""
    rng, graph = random.Random(seed), nx.MultiDiGraph()
    for u, v in nx.grid_2d_graph(side, side).to_directed().edges:
        ids = [row * side + column for column, row in (u, v)]
        graph.add_node(ids[0], x=u[0] * spacing, y=u[1] * spacing)
        graph.add_edge(*ids, length=spacing, travel_time=spacing * rng.uniform(1, 3))
    return graph


def without(graph, areas):
    """The graph less every edge that touches an area."""
    left = graph.copy()
    for u, v, key in graph.edges(keys=True):
        line = shapely.LineString([(graph.nodes[n]["x"], graph.nodes[n]["y"]) for n in (u, v)])
        if any(area.intersects(line) for area in areas):
            left.remove_edge(u, v, key)
    return left
