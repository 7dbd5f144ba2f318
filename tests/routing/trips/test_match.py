import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import routeq
from benchmarks.traces import START, Simulator, overlap
from routeq import InputError, Router, Trace
from routeq.routing.trips.learn import LEAST_CONFIDENCE
from tests.graphs import lattice, streets, tangle

pytestmark = pytest.mark.kernels

BLOCK = {"a": (0, 0), "b": (300, 0), "c": (600, 0), "d": (300, 300), "e": (360, 0), "f": (360, 60)}
BLOCK |= {"g": (300, 60)}


def east(y=0, xs=range(20, 600, 80)):
    return [(x, y, START + 10 * index) for index, x in enumerate(xs)]


@pytest.fixture(scope="module")
def road():
    return Router(streets({n: BLOCK[n] for n in "abc"}, ["abc"]))


@pytest.fixture(scope="module")
def helsinki(samples):
    return routeq.open(samples / "helsinki.osm.pbf")


def share_right(router, drives):
    lines = ([route.geometry for route in router.match(d.trace).routes] for d in drives)
    pairs = zip(drives, lines, strict=True)
    true, recalled, found, sound = sum(overlap(router.network, d.line, ours) for d, ours in pairs)
    return recalled / (true + found - sound)


def test_fixes_are_snapped_and_measured_along_the_route(road):
    match = road.match(east(y=7))
    [route] = match.routes
    assert (route.nodes, route.length_m) == (["b"], pytest.approx(560))
    assert [fix.xy for fix in match.fixes] == [pytest.approx((x, 0)) for x, _, _ in east()]
    assert [fix.gap_m for fix in match.fixes] == pytest.approx([7] * 8)
    assert [fix.along_m for fix in match.fixes] == pytest.approx(range(0, 640, 80))
    assert [fix.piece for fix in match.fixes] == [0] * 4 + [1] * 4
    assert match.confidence > 0.9
    assert json.loads(json.dumps(match.to_dict()))["routes"][0]["nodes"] == ["b"]


def test_a_trace_from_node_to_node_names_both(road):
    assert road.match(east(xs=range(0, 601, 100))).routes[0].nodes == ["a", "b", "c"]


def test_results_follow_the_order_given(road):
    rows = [*east(), (np.nan, 0, START + 5), east()[2], (100, 5000, START + 35)][::-1]
    wild, again, blank, last, *_ = road.match(rows).fixes
    assert (wild, blank) == (None, None)
    assert (again.along_m, last.along_m) == pytest.approx((160, 560))


def test_every_form_of_a_trace_gives_one_answer(road, tmp_path):
    rows = np.array(east(y=3))
    dates = [datetime.fromtimestamp(at, UTC) for at in rows[:, 2]]
    frame = pd.DataFrame({"x": rows[:, 0], "y": rows[:, 1], "time": dates})
    frame.to_csv(file := tmp_path / "trace.csv", index=False)
    forms = rows[:, :2], Trace(rows[:, :2], dates), Trace(rows[:, :2], frame.time), frame, file
    assert all(road.match(form).fixes == road.match(rows).fixes for form in forms)


def test_the_nearer_carriageway_loses_if_it_runs_the_other_way():
    nodes = {"a": (0, 0), "b": (600, 0), "c": (600, 15), "d": (0, 15)}
    match = Router(streets(nodes, one_way=["abcda"])).match(east(y=14))
    assert [fix.xy[1] for fix in match.fixes] == [0] * 8


def test_driving_against_a_one_way_street_is_no_match():
    assert not Router(streets(BLOCK, one_way=["cba"])).match(east()).routes


@pytest.mark.parametrize(("banned", "nodes"), [(False, "bg"), (True, "befg")])
def test_turn_restrictions_are_obeyed(banned, nodes):
    restrictions = [[("a", "b", 0), ("b", "g", 0)]] * banned
    graph = streets(BLOCK, one_way=["abefgd", "bg"], restrictions=restrictions)
    points = [(20, 0), (120, 0), (220, 0), (300, 130), (300, 200), (300, 280)]
    [route] = Router(graph).match(points).routes
    assert route.nodes == list(nodes)


def test_standing_still_adds_no_length(road):
    jitter = np.random.default_rng(1).normal((290, 0), 10, (3000, 2))
    points = [(20, 0), (110, 0), (200, 0), *jitter, (400, 0), (490, 0), (580, 0)]
    times = np.cumsum([10] * 4 + [1] * 2999 + [10] * 3)
    [route] = road.match(Trace(points, times)).routes
    assert route.length_m == pytest.approx(560)


def test_a_trace_that_leaves_the_map_and_returns_gives_two_routes():
    router = Router(lattice(12, spacing=200))
    ys = [0] * 6 + [-150, -300, -400, -400, -300, -150] + [0] * 6
    match = router.match([(50 + 120 * i, y, 10 * i) for i, y in enumerate(ys)])
    assert [fix and fix.route for fix in match.fixes] == [0] * 6 + [None] * 6 + [1] * 6


@pytest.mark.parametrize("trace", [Trace([]), [(20, 0)], east(y=900), [(np.inf, 0), (1e300, 0)]])
def test_nothing_to_match(road, trace):
    match = road.match(trace)
    assert (match.routes, match.confidence, any(match.fixes)) == ([], 0, False)


@pytest.mark.parametrize(
    ("trace", "options", "message"),
    [
        (7, {}, "not a trace"),
        ([(1, 2, 3, 4)], {}, "4 values"),
        ([(1, 2, "noon")], {}, "not a trace"),
        (Trace([(0, 0), (1, 1)], [0]), {}, "2 points but 1 times"),
        (east(), {"noise_m": 0}, "noise"),
        (np.zeros((200_001, 2)), {}, "in parts"),
    ],
)
def test_bad_traces_are_refused(road, trace, options, message):
    with pytest.raises(InputError, match=message):
        road.match(trace, **options)


def test_a_network_without_coordinates_is_refused():
    with pytest.raises(InputError, match="needs coordinates"):
        Router(nx.Graph([(1, 2, {"length": 5})])).match(east())


@pytest.mark.parametrize("seed", range(12))
def test_any_match_is_a_way_through_the_graph(seed):
    random, router = np.random.default_rng(seed), Router(tangle(seed))
    points = 50 + random.normal(0, 12, (80, 2)).cumsum(axis=0) % 50
    match = router.match(Trace(points, np.arange(80.0)), noise_m=[1, 4, 30][seed // 4])
    network = router.network
    assert match.routes
    for number, route in enumerate(match.routes):
        assert (network.head[route.edges[:-1]] == network.tail[route.edges[1:]]).all()
        along = [fix.along_m for fix in match.fixes if fix and fix.route == number]
        assert all(a <= b + 1e-6 for a, b in pairwise(along))
        assert along[-1] == pytest.approx(route.length_m, abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "least"),
    [({}, 0.95), ({"every_s": 1}, 0.95), ({"wild": 0.05, "parked_s": 600}, 0.93)],
)
def test_most_of_the_length_is_right_on_real_streets(helsinki, settings, least):
    simulator = Simulator(helsinki.network, seed=3)
    drives = [simulator.drive(simulator.route(800), **settings) for _ in range(25)]
    assert share_right(helsinki, drives) > least


def test_confidence_tells_a_true_trace_from_a_displaced_one(helsinki):
    simulator = Simulator(helsinki.network, seed=4)
    traces = [simulator.drive(simulator.route(800)).trace for _ in range(20)]
    displaced = [Trace(trace.points + np.array([0.0013, 0.002]), trace.times) for trace in traces]
    assert min(helsinki.match(trace).confidence for trace in traces) > LEAST_CONFIDENCE
    assert max(helsinki.match(trace).confidence for trace in displaced) < LEAST_CONFIDENCE


def test_a_walk_on_a_floor_keeps_to_the_doors(samples):
    router = routeq.open(samples / "office.txt")
    walked = router.route("Boardroom", "Canteen")
    drive = Simulator(router.network).drive(walked.edges, every_s=2, noise_m=0.7, lights=0)
    [route] = router.match(drive.trace).routes
    assert route.geometry.hausdorff_distance(drive.line) < 3  # which ends at the last fix
    assert route.length_m == pytest.approx(drive.line.length, rel=0.12)


def test_threads_share_a_router(helsinki):
    simulator = Simulator(helsinki.network, seed=5)
    traces = [simulator.drive(simulator.route(800), every_s=2).trace for _ in range(6)] * 5
    with ThreadPoolExecutor(4) as pool:
        together = [match.fixes for match in pool.map(helsinki.match, traces)]
    assert together == [helsinki.match(trace).fixes for trace in traces]
