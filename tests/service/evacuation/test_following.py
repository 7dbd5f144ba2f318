"""A caller who obeys every answer of `/escape`, and asks again as they move, arrives."""

import math
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
import shapely

import routeq
from routeq.evacuation.live.earlier_way import token_of
from tests.service.evacuation.test_escape import Evacuation, box


def streets(*lines, one_way=()):
    """A graph of straight streets at 10 m/s, whose nodes are named by their places."""
    graph = nx.DiGraph()
    for line in *lines, *one_way:
        for a, b in pairwise(line):
            graph.add_nodes_from((str(xy), {"x": xy[0], "y": xy[1]}) for xy in (a, b))
            about = {"length": math.dist(a, b), "travel_time": math.dist(a, b) / 10}
            graph.add_edge(str(a), str(b), **about)
            if line in lines:
                graph.add_edge(str(b), str(a), **about)
    return graph


def served(graph, folder, **keys):
    people = [{"at": "(0, 0)", "count": 1, "delay_s": 0}]
    return Evacuation(graph, folder, people=people, exits=[{"at": "(0, 0)"}], **keys)


@pytest.mark.parametrize("order", [1, -1])
def test_nobody_is_sent_to_a_dead_end_and_back(tmp_path, order):
    front = [(0, 0), (0, 1000), (0, 1200)][::order]
    back = [(0, 1000), (300, 1000), (300, 0), (0, 0)]
    town = served(streets(front, back), tmp_path, hazards=[{"area": box(0, 200).wkt, "from_s": 50}])
    assert town.ask(0, 1050)["length_m"] == pytest.approx(50 + 1600)


def test_a_way_that_passes_a_place_twice_is_not_begun_again(tmp_path):
    street = [(0, 0), (0, 500), (0, 1000)]
    loop = [(0, 1000), (100, 1100), (-100, 1100), (0, 1000)]
    town = served(streets(street, one_way=[loop]), tmp_path)
    nodes = [str(xy) for xy in [(0, 500), *loop, (0, 500), (0, 0)]]
    network = town.router.network
    edge_of = {ends: edge for edge, ends in enumerate(zip(network.tail, network.head, strict=True))}
    way = token_of(np.array([edge_of[ends] for ends in pairwise(map(network.node_of.get, nodes))]))
    for x, y, length_m in (0, 900, 900), (0, 1000, 1000), (0, 1100, 1241):
        answer = town.ask(x, y, exit="(0, 0)", way=way, steps="true")
        assert (answer["way"], round(answer["length_m"])) == (way, length_m)


def test_a_phone_in_the_tunnel_of_its_own_way_is_led_on_through_it(tmp_path):
    graph = streets([(0, 0), (0, 300), (0, 700), (0, 1000)], [(0, 700), (30, 600), (30, 400)])
    for ends in permutations(["(0, 300)", "(0, 700)"]):
        graph.edges[ends]["tunnel"] = "yes"
    town = served(graph, tmp_path)
    earlier = {"exit": "(0, 0)", "way": town.ask(0, 1000, steps="true")["way"], "accuracy": 5}
    by_the_mouth_m = pytest.approx(100 + 104 + 700, abs=1)
    assert town.ask(4, 500, **earlier)["length_m"] == pytest.approx(500)
    assert town.ask(28, 500, **earlier)["length_m"] == by_the_mouth_m
    assert town.ask(4, 500, accuracy=5)["length_m"] == by_the_mouth_m


def test_a_caller_under_a_bridge_that_their_way_crosses_later_is_not_on_it(tmp_path):
    loop = [(500, -500), (500, 500), (900, 500), (900, 0), (550, 0), (450, 0), (0, 0)]
    graph = streets(loop)
    for ends in permutations(["(550, 0)", "(450, 0)"]):
        graph.edges[ends]["bridge"] = "yes"
    town = served(graph, tmp_path)
    earlier = {"exit": "(0, 0)", "way": town.ask(500, -500, steps="true")["way"], "accuracy": 5}
    assert town.ask(502, 0, **earlier)["length_m"] == pytest.approx(500 + 400 + 500 + 900)
    earlier["way"] = town.ask(900, 0, steps="true")["way"]
    assert town.ask(502, 0, **earlier)["length_m"] == pytest.approx(502)


def test_a_phones_error_does_not_move_a_caller_to_the_next_path(tmp_path):
    town = served(streets([(0, 0), (0, 1000), (12, 1000), (12, 100)]), tmp_path)
    earlier = {"exit": "(0, 0)", "way": town.ask(0, 900, steps="true")["way"]}
    assert town.ask(8, 500, **earlier)["length_m"] == pytest.approx(500)
    assert town.ask(12, 500, **earlier)["length_m"] == pytest.approx(1512)


def test_a_caller_who_is_under_way_is_not_put_on_the_route_of_a_group_that_they_pass():
    router = routeq.Router(streets([(0, 0), (0, 400), (300, 400), (300, 0), (0, 0)]))
    closure = router.close(box(0, 200))
    people = [{"at": "(0, 400)", "count": 1}]
    result = routeq.evacuate(
        routeq.Scenario(people=people, exits=[{"at": "(0, 0)"}]), router=router
    )
    router.reopen(closure)
    wayfinder = routeq.Wayfinder(result, router)
    assert wayfinder.way_out("(0, 400)", at_s=0).length_m == 1000
    assert wayfinder.way_out("(0, 400)", at_s=0, exit="(0, 0)").length_m == 400


@pytest.mark.parametrize(("keys", "error_m"), [(["exit"], 0), (["exit", "way"], 3)])
@pytest.mark.parametrize("seed", range(3))
def test_whoever_obeys_every_answer_arrives(tmp_path, seed, keys, error_m):
    rng = np.random.default_rng(seed)
    corners = 200 * np.indices((5, 5)).T + rng.integers(-20, 20, (5, 5, 2))
    corners[0, 0] = 0
    rows = [*corners.tolist(), *corners.swapaxes(0, 1).tolist()]
    graph = streets(*([tuple(xy) for xy in row] for row in rows))
    for *_, about in list(graph.edges(data=True))[::5]:
        about["tunnel"] = "yes"
    hazard = {"area": shapely.box(-50, 250, 450, 330).wkt, "from_s": 30}
    town = served(graph, tmp_path, hazards=[hazard])
    for xy in rng.uniform((0, 400), (800, 800), (6, 2)):
        earlier = {"accuracy": 5} if error_m else {}
        for _ in range(60):
            way = town.ask(*xy + rng.normal(0, error_m, 2), steps="true", **earlier)
            if way["arrived"]:
                break
            earlier |= {key: way[key] for key in keys}
            xy = np.array(way["line"].interpolate(50).coords[0])
        assert way["arrived"]
