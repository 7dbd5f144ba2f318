"""Costs against networkx, brute force and published answers."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import shapely

import routeq
from tests.graphs import lattice, tangle, without


def cost_or_inf(router, *places, **options):
    try:
        return router.route(*places, **options).time_s
    except routeq.NoRouteError:
        return math.inf


def test_a_to_g(samples):
    route = routeq.open(samples / "a-to-g.edges.csv").route("A", "G")
    assert route.nodes == list("ACDG")
    assert route.length_m == pytest.approx(3900)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(18))
def test_routes_and_policies_cost_what_networkx_says(seed):
    graph = tangle(seed, edges=20 + 4 * seed)
    by_time, by_length = routeq.Router(graph), routeq.Router(graph, weight="length")
    times = dict(nx.all_pairs_dijkstra_path_length(graph, weight="travel_time"))
    lengths = nx.multi_source_dijkstra_path_length(graph.reverse(), {0, 1, 2}, weight="length")
    policy = by_length.policy([0, 1, 2])
    for start in graph:
        assert policy.cost(start) == pytest.approx(lengths.get(start, math.inf))
        if start in lengths:
            route = policy.route(start)
            assert route.length_m == pytest.approx(lengths[start])
            assert nx.is_path(graph, route.nodes)
            assert route.nodes[0] == start
            assert route.nodes[-1] in (0, 1, 2)
        for goal in range(0, 30, 5):
            expected = times[start].get(goal, math.inf)
            assert cost_or_inf(by_time, start, goal) == pytest.approx(expected)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(12))
def test_a_repaired_policy_equals_a_fresh_one_and_networkx(seed):
    rng, graph = random.Random(seed), tangle(seed) if seed % 2 else lattice(11, seed)
    router, areas = routeq.Router(graph), {}
    goals = [0, 17, (rng.uniform(0, 100), rng.uniform(0, 100))]
    live, wary, on_nodes = (
        router.policy(goals),
        router.policy(goals, pessimism=1),
        router.policy([0]),
    )
    for _ in range(15):
        for _ in range(rng.randint(1, 2)):
            if areas and rng.random() < 0.45:
                closure = rng.choice(list(areas))
                router.reopen(closure)
                del areas[closure]
            else:
                centre = shapely.Point(rng.uniform(0, 100), rng.uniform(0, 100))
                area = centre.buffer(rng.uniform(1, 12))
                areas[router.close(area)] = area
        np.testing.assert_allclose(live.by_node()[0], router.policy(goals).by_node()[0])
        fresh = router.policy(goals, pessimism=1)
        np.testing.assert_allclose(wary.by_node()[0], fresh.by_node()[0])
        left = without(graph, areas.values()).reverse()
        expected = nx.single_source_dijkstra_path_length(left, 0, weight="travel_time")
        for node, at in graph.nodes(data=True):
            if not any(shapely.intersects_xy(a, at["x"], at["y"]) for a in areas.values()):
                assert on_nodes.cost(node) == pytest.approx(expected.get(node, math.inf))


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(15))
def test_forbidden_paths_of_any_length_against_a_graph_of_histories(seed):
    rng, graph = random.Random(seed), tangle(seed, nodes=9, edges=11)
    forbidden = set()
    for _ in range(25):
        path = [rng.choice(list(graph.edges))]
        while len(path) < rng.randint(2, 4) and graph.out_degree(path[-1][1]):
            path.append(rng.choice(list(graph.out_edges(path[-1][1], keys=True))))
        forbidden |= {tuple(path)} if len(path) > 1 else set()
    graph.graph["restrictions"] = list(forbidden)

    # A state is a node, the last three edges, and whether the via point has been passed.
    start, via, histories = 0, 3, nx.DiGraph()
    waiting = [(start, (), False)]
    histories.add_node(waiting[0])
    for state in waiting:
        node, last, passed = state
        for *edge, time in graph.out_edges(node, keys=True, data="travel_time"):
            path = (*last, tuple(edge))
            if not any(path[index:] in forbidden for index in range(len(path))):
                following = (edge[1], path[-3:], passed or edge[1] == via)
                waiting += [] if following in histories else [following]
                histories.add_edge(state, following, weight=time)
    costs = nx.single_source_dijkstra_path_length(histories, waiting[0])

    router = routeq.Router(graph)
    for goal in graph:
        ends = [(cost, state[2]) for state, cost in costs.items() if state[0] == goal]
        plain = min((cost for cost, _ in ends), default=math.inf)
        through = min((cost for cost, passed in ends if passed), default=math.inf)
        assert cost_or_inf(router, start, goal) == pytest.approx(plain)
        assert router.policy([goal]).cost(start) == pytest.approx(plain)
        assert cost_or_inf(router, start, goal, via=[via]) == pytest.approx(through)


def test_costs_that_double_along_a_long_chain():
    graph = nx.Graph()
    for index, ends in enumerate(pairwise(range(3000))):
        graph.add_edge(*ends, length=2.0 ** (index % 45))
    policy = routeq.Router(graph, weight="length").policy(range(0, 3000, 400))
    expected = nx.multi_source_dijkstra_path_length(graph, range(0, 3000, 400), weight="length")
    assert [policy.cost(node) for node in graph] == pytest.approx([expected[n] for n in graph])


def test_threads_share_a_router():
    graph = lattice(20)
    router = routeq.Router(graph)
    expected = nx.single_source_dijkstra_path_length(graph, 0, weight="travel_time")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda goal: router.route(0, goal).time_s, expected))
    assert found == pytest.approx(list(expected.values()))


@pytest.mark.parametrize(
    "name",
    ["room-32-32-4", "warehouse-10-20-10-2-1", "maze-128-128-2", "Berlin_0_256", "16room_000"],
)
def test_moving_ai_problems_get_their_published_lengths(shared, name):
    folder = shared / "data/grids"
    router = routeq.open(folder / f"{name}.map", weight="length")
    [scenario] = folder.glob(f"{name}*.scen")
    problems = [line.split()[4:] for line in scenario.read_text().splitlines()[1:] if line.strip()]
    assert len(problems) >= 130
    for x, y, goal_x, goal_y, published in problems:
        route = router.route((int(x), int(y)), (int(goal_x), int(goal_y)))
        assert route.length_m == pytest.approx(float(published), rel=1e-5)  # six digits are given
