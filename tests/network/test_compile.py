import math

import networkx as nx
import osmnx as ox
import pytest

import routeq


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_any_kind_of_graph_and_of_node_id(kind):
    graph = kind()
    ids = [(0, 0), "007", 7, frozenset("x")]
    nx.add_path(graph, ids, weight=2)
    route = routeq.Router(graph).route(ids[0], ids[-1])
    assert (route.nodes, route.length_m) == (ids, 6)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"length": -1, "travel_time": 1}, "from 'b' to 'c' has length -1"),
        ({"length": 1, "travel_time": math.inf}, "has travel_time inf"),
        ({"length": "far", "travel_time": 1}, "has length 'far'"),
        ({"travel_time": 1}, "from 'b' to 'c' has no length"),
        ({"length": 1, "travel_time": math.nan}, "has no travel time"),
        ({"length": 1, "speed_kph": 0}, "speed of 0"),
    ],
)
def test_a_bad_or_missing_weight_names_its_edge(attributes, message):
    graph = nx.DiGraph([("a", "b", {"length": 1, "travel_time": 1}), ("b", "c", attributes)])
    with pytest.raises(routeq.InputError, match=message):
        routeq.Router(graph)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (nx.path_graph(3), {}, "no `length`"),
        (nx.empty_graph(3), {}, "no edges"),
        ("city.osm.pbf", {}, "routeq.open"),
        (nx.Graph([(0, 1, {"time_s": 1})]), {"weight": "length"}, "no lengths"),
        (nx.Graph([(0, 1, {"time_s": 1})]), {"weight": "fuel"}, "Unknown weight"),
        (nx.Graph([(0, 1, {"time_s": 1})]), {"mode": "fly"}, "Unknown mode"),
    ],
)
def test_an_unusable_graph_is_refused(graph, options, message):
    with pytest.raises(routeq.InputError, match=message):
        routeq.Router(graph, **options)


def test_a_projected_osmnx_graph_takes_and_gives_degrees(shared):
    projected = ox.load_graphml(shared / "data/osm/adliswil-utm.graphml")
    degrees = ox.project_graph(projected, to_latlong=True)
    start, *_, goal = sorted(max(nx.strongly_connected_components(degrees), key=len))
    places = [(degrees.nodes[node]["y"], degrees.nodes[node]["x"]) for node in (start, goal)]
    route = routeq.Router(projected).route(*places)
    assert route.time_s == pytest.approx(
        nx.shortest_path_length(projected, start, goal, "travel_time")
    )
    assert route.geometry.coords[0] == pytest.approx(places[0][::-1])


def test_an_osmnx_graph_without_times_takes_speeds_from_its_tags():
    graph = nx.MultiDiGraph()
    graph.add_edge(1, 2, length=1000, highway="residential", maxspeed="10")
    graph.add_edge(1, 2, length=2000, highway=["primary", "trunk"], maxspeed=["80", "80"])
    assert routeq.Router(graph).route(1, 2).length_m == 2000
