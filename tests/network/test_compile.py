import math

import networkx as nx
import osmnx as ox
import pytest
import shapely

import routeq
from tests.graphs import streets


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


def test_nodes_with_only_lat_and_lon_are_on_the_earth():
    graph = nx.Graph([("a", "b", {"length": 1000})])
    nx.set_node_attributes(graph, {"a": {"lat": 60, "lon": 24}, "b": {"lat": 60, "lon": 24.02}})
    assert routeq.Router(graph).route("a", (60, 24.005)).length_m == pytest.approx(250)


def test_a_map_may_lie_across_the_antimeridian():
    graph = nx.Graph(crs="EPSG:4326", places=[("Wharf", "pier", -179.995, -16.8)])
    corners = [(179.99, -16.8), (-179.99, -16.8), (-179.99, -16.81), (179.99, -16.81)]
    graph.add_nodes_from((node, {"x": x, "y": y}) for node, (x, y) in enumerate(corners))
    nx.add_cycle(graph, range(4), length=2000)
    router = routeq.Router(graph)
    route = router.route((-16.8, 179.995), (-16.8, -179.995))
    assert (route.length_m, route.geometry.length) == pytest.approx((1000, 0.01))
    assert route.goal == "-16.800000,-179.995000"
    assert router.route(0, "Wharf").length_m == pytest.approx(1500)
    assert router.route(0, 1, avoid=shapely.box(-180, -16.801, -179.999, -16)).nodes == [0, 3, 2, 1]
    with pytest.raises(routeq.PlaceError, match="off this map"):
        router.route(0, (-16.8, 20))


def test_an_isolated_node_is_reached_only_from_itself():
    router = routeq.Router(streets({"a": (0, 0), "b": (100, 0), "z": (50, 9)}, ["ab"]))
    assert router.matrix(["a", "z"]).tolist() == [[0, math.inf], [math.inf, 0]]
    assert router.route("z", "z").nodes == router.policy(["z"]).route("z").nodes == ["z"]
