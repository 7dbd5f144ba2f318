import math
import random
import time
from datetime import UTC, datetime, timedelta

import networkx as nx
import pytest
import shapely

import routeq
from tests.graphs import lattice, streets, without

pytestmark = pytest.mark.kernels

SQUARE = {"a": (0, 0), "b": (100, 0), "c": (100, 100), "d": (0, 100)}
MID_AB = shapely.box(45, -5, 55, 5)


@pytest.fixture
def square():
    return routeq.Router(streets(SQUARE, ["abcda"]))


@pytest.mark.parametrize(
    "area",
    [
        MID_AB,
        MID_AB.wkt,
        MID_AB.__geo_interface__,
        {
            "type": "FeatureCollection",
            "features": [{"type": "Feature", "geometry": MID_AB.__geo_interface__}],
        },
        [MID_AB, shapely.box(300, 300, 310, 310)],
        shapely.LineString([(50, -5), (50, 5)]),
        shapely.Point(50, 3),
        shapely.Polygon([(45, -5), (55, 5), (55, -5), (45, 5)]),  # invalid: a bow tie
    ],
)
def test_an_area_between_two_nodes_is_avoided_for_one_route_only(square, area):
    assert square.route("a", "b", avoid=area).nodes == list("adcb")
    assert square.route("a", "b").nodes == list("ab")


def test_a_closure_is_hard_however_long_the_detour():
    router = routeq.Router(streets(SQUARE | {"z": (50, 1e8)}, ["ab", "azb"]))
    router.close(MID_AB)
    assert router.route("a", "b").nodes == list("azb")


def test_overlapping_closures_reopen_one_by_one(square):
    first, second = square.close(MID_AB), square.close(MID_AB.buffer(1))
    policy = square.policy(["b"])
    square.reopen(first)
    assert policy.cost("a") == 300
    square.reopen(second)
    assert policy.cost("a") == 100
    with pytest.raises(routeq.RouteqError, match="no closure"):
        square.reopen(second)


def test_closures_expire_by_departure_and_by_the_clock(square, monkeypatch):
    end = datetime.now(UTC) + timedelta(hours=1)
    square.close(MID_AB, until=end)
    policy = square.policy(["b"])
    assert policy.cost("a") == square.route("a", "b").time_s == 300
    assert square.route("a", "b", depart=end + timedelta(seconds=1)).time_s == 100
    monkeypatch.setattr(time, "time", lambda: end.timestamp() + 1)
    assert policy.cost("a") == square.route("a", "b").time_s == 100


def test_a_road_closes_on_a_network_without_coordinates():
    graph = nx.cycle_graph(4)
    nx.set_edge_attributes(graph, 1, "length")
    router = routeq.Router(graph)
    router.close(road=(0, 1))
    assert router.route(1, 0).nodes == [1, 2, 3, 0]
    with pytest.raises(routeq.InputError, match="No edge joins"):
        router.close(road=(0, 2))
    with pytest.raises(routeq.InputError, match="needs coordinates"):
        router.close(MID_AB)


def test_the_clear_part_of_a_closed_street_is_used(square):
    square.close(MID_AB)
    assert square.route((30, 0), (10, 0)).length_m == pytest.approx(20)
    assert square.route((30, 0), (70, 0)).length_m == pytest.approx(360)
    assert square.policy([(70.0, 0.0)]).cost((30, 0)) == pytest.approx(360)


def test_a_goal_in_a_hazard_is_refused_and_a_policy_drops_it(square):
    policy = square.policy(["b", "c"])
    closure = square.close(shapely.Point(100, 0).buffer(5))
    with pytest.raises(routeq.NoRouteError, match="b lies in a closed"):
        square.route("a", "b")
    assert policy.route("a").nodes == list("adc")
    assert policy.route("b").goal == "c"
    square.reopen(closure)
    assert policy.route("a").goal == "b"


def test_a_shelter_in_a_hazard_is_not_reached_from_the_dry_street_beside_it(square):
    policy = square.policy([(50.0, 20.0)])
    square.close(shapely.Point(50, 20).buffer(5))
    assert policy.cost("a") == math.inf


def test_a_start_in_a_hazard_leaves_by_the_quickest_way_though_the_goal_is_the_other(square):
    square.close(shapely.box(20, -5, 90, 5))
    for route in square.route((30, 0), "b"), square.policy(["b"]).route((30, 0)):
        assert route.nodes == list("adcb")
        assert route.length_m == pytest.approx(330)


def test_the_way_out_is_never_a_dead_end():
    router = routeq.Router(streets(SQUARE, ["abc"]))
    router.close(shapely.box(20, -5, 90, 5))
    assert router.route((30, 0), "c").length_m == pytest.approx(170)


def test_the_way_out_crosses_no_other_closure(square):
    square.close(shapely.box(20, -5, 90, 5))
    square.close(shapely.box(24, -1, 26, 1))
    assert square.route((30, 0), "d").nodes == list("bcd")


def test_the_way_out_does_not_cut_back_through_the_hazard():
    router = routeq.Router(streets(SQUARE, ["ab"]))
    router.close(shapely.box(10, -5, 90, 20).difference(shapely.box(40, -6, 60, 10)))
    with pytest.raises(routeq.NoRouteError):
        router.route((30, 0), "b")


@pytest.mark.parametrize("seed", range(10))
def test_routes_from_inside_meet_the_hazard_in_one_first_stretch(seed):
    rng, graph = random.Random(seed), lattice(12, seed)
    router = routeq.Router(graph, weight="length")
    area = shapely.union_all(
        [shapely.Point(rng.uniform(45, 65), rng.uniform(45, 65)).buffer(19) for _ in range(3)]
    )
    router.close(area)
    policy = router.policy([0])
    for node in nx.isolates(without(graph, [area])):
        start = shapely.Point(graph.nodes[node]["x"], graph.nodes[node]["y"])
        if area.contains(start):
            route = router.route(node, 0)
            assert policy.route(node).length_m == pytest.approx(policy.cost(node))
            within = shapely.line_merge(route.geometry.intersection(area))
            assert within.geom_type == "LineString"
            assert within.distance(start) < 1e-9


def test_pessimism_keeps_clear_of_a_fire_and_changes_nothing_far_from_it(tmp_path):
    rows = [".........", "....F....", ".........", ".........", *["." * 9] * 5]
    (tmp_path / "floor.txt").write_text("cell_m = 1\n" + "\n".join(rows))
    router, fire = routeq.open(tmp_path / "floor.txt"), shapely.Point(4, 1)
    assert router.route((0, 2), (8, 2)).geometry.distance(fire) == 1
    for pessimism in (0.1, 1, 100):
        assert router.route((0, 2), (8, 2), pessimism=pessimism).geometry.distance(fire) > 1.5
        assert router.route((0, 7), (8, 7), pessimism=pessimism).length_m == 8


def test_pessimism_never_closes_the_only_way():
    router = routeq.Router(streets(SQUARE, ["ab"]))
    router.close(shapely.box(45, 5, 55, 10))
    assert router.route("a", "b", pessimism=1e6).time_s == 100
    with pytest.raises(routeq.InputError, match="pessimism"):
        router.route("a", "b", pessimism=-1)


@pytest.mark.parametrize(
    ("area", "message"),
    [
        (shapely.box(60.168, 24.94, 60.17, 24.945), "swapped"),
        (shapely.box(385000, 6672000, 386000, 6673000), "EPSG:4326"),
        (shapely.Polygon(), "empty"),
        ("flood", "not a geometry"),
    ],
)
def test_an_area_that_would_silently_close_nothing_is_refused(samples, area, message):
    with pytest.raises(routeq.InputError, match=message):
        routeq.open(samples / "helsinki.osm.pbf").close(area)


def test_pessimism_reaches_through_a_door_and_not_through_a_wall(tmp_path):
    rows = ["....F....", "#########", "E........", "........."]
    for wall, is_felt in ("#########", False), ("####.####", True):
        (tmp_path / "floor.txt").write_text("\n".join(["cell_m = 0.5", rows[0], wall, *rows[2:]]))
        router = routeq.open(tmp_path / "floor.txt")
        calm, wary = (router.policy(pessimism=p).cost((2.0, 1.0)) for p in (0, 1))
        assert (wary > calm) == is_felt


@pytest.mark.parametrize("joined", [(), (0,), (1, 2), (17, 40, 41), (63,)])
def test_of_many_ways_out_the_nearest_that_leads_on_is_found_in_few_plans(joined, monkeypatch):
    """Spoke n leaves the hazard after 10 + n seconds. Only some go on to the goal."""
    graph = nx.DiGraph()
    graph.add_nodes_from([("hub", {"x": 0, "y": 0}), ("goal", {"x": 0, "y": 900})])
    for spoke in range(64):
        graph.add_node(spoke, x=100, y=spoke)
        graph.add_edge("hub", spoke, length=100, travel_time=2 * (10 + spoke))
    graph.add_edges_from(
        (spoke, "goal", {"length": 900, "travel_time": 900 - 9 * spoke}) for spoke in joined
    )
    router, plans = routeq.Router(graph), []
    best_way = router.learner.best_way
    monkeypatch.setattr(router.learner, "best_way", lambda *a: plans.append(1) or best_way(*a))
    router.close(shapely.box(-50, -50, 50, 50))
    expected = 920 - 7 * joined[0] if joined else math.inf
    assert router.matrix(["hub"], ["goal"]).item() == pytest.approx(expected)
    assert len(plans) <= 12
    assert router.policy(["goal"]).cost("hub") == pytest.approx(expected)
