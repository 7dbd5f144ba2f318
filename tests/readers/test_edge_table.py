import gzip

import networkx as nx
import osmnx as ox
import pytest

import routeq
from routeq.readers import source_files


@pytest.fixture
def read(tmp_path):
    def read(edges, nodes=None):
        (tmp_path / "town.edges.csv").write_text(edges)
        if nodes:
            (tmp_path / "Town.Nodes.csv.gz").write_bytes(gzip.compress(nodes.encode()))
        return routeq.read(tmp_path / "town.edges.csv")

    return read


def test_a_to_g(samples):
    graph = routeq.read(samples / "a-to-g.edges.csv")
    assert nx.single_source_dijkstra(graph, "A", "G", weight="length") == (3900, list("ACDG"))
    assert "crs" not in graph.graph


def test_the_sample_has_the_published_lengths(samples, shared):
    ours, theirs = (routeq.read(at / "a-to-g.edges.csv") for at in (samples, shared / "cases"))
    assert nx.utils.graphs_equal(ours, theirs)


def test_parallel_edges_loops_and_zero_lengths_are_kept(read):
    graph = read("Source,Target,Length (km)\n007,NA,1\nNA,007,2\n7,7,0\n")
    edges = [("007", "NA", {"length": 1000}), ("007", "NA", {"length": 2000})]
    assert list(graph.edges(data=True)) == [*edges, ("7", "7", {"length": 0})]


def test_one_ways_and_units(read):
    graph = read("u,v,time_min,speed_mph,oneway,name\nA,B,2,,yes,High St\nB,C,1,10,,\n")
    both = {"travel_time": 60, "speed_kph": pytest.approx(16.09344)}
    assert list(graph.edges(data=True)) == [
        ("A", "B", {"travel_time": 120, "name": "High St"}),
        ("B", "C", both),
        ("C", "B", both),
    ]


def test_a_speed_fills_a_gap_in_the_lengths_or_the_times(read):
    graph = read("from,to,length_m,time_s,speed_kph\nA,B,1000,100,\nB,C,,50,36\nC,D,100,,36\n")
    route = routeq.Router(graph).route("A", "D")
    assert (route.length_m, route.time_s) == pytest.approx((1600, 160))


@pytest.mark.parametrize(
    ("kph", "mode", "time_s"),
    [(72, "drive", 60), (72, "walk", 1000), (72, "bike", 288), (6, "walk", 720), (24, "bike", 180)],
)
def test_nobody_walks_at_the_speed_limit(read, kph, mode, time_s):
    graph = read(f"from,to,length_m,speed_kph\nA,B,1200,{kph}\n")
    assert routeq.Router(graph, mode=mode).route("A", "B").time_s == pytest.approx(time_s)


def test_nodes(read, tmp_path):
    graph = read("from,to,length_m\nA,B,5\n", "id,lat,lon,name\nA,1,2,Pier\nB,3,4,\nC,5,6,\n")
    assert graph.graph["crs"] == "epsg:4326"
    assert graph.nodes["A"] == {"x": 2, "y": 1, "name": "Pier"}
    assert graph.nodes["C"] == {"x": 6, "y": 5}
    names = [file.name for file in source_files(tmp_path / "town.edges.csv")]
    assert names == ["town.edges.csv", "Town.Nodes.csv.gz"]


def test_excels_unicode_text(tmp_path):
    (tmp_path / "a.edges.txt").write_text("From\tTo\tLength (miles)\nÄ\tB\t1,5\n", "utf-16")
    (tmp_path / "a.nodes.txt").write_text("id\tx\ty\nÄ\t0\t0\nB\u200b\t9\t0\n", "utf-16")
    graph = routeq.read(tmp_path / "a.edges.txt")
    assert list(graph.edges(data="length")) == [("Ä", "B", pytest.approx(2414.016))]
    assert graph.nodes["B"] == {"x": 9, "y": 0}


def test_ids_that_look_alike_are_noted(read):
    graph = read("from,to,length_m\n1,2.0,5\n2,3,5\n")
    assert graph.graph["notes"] == ["Ids are text, so '2.0' and '2' are different nodes."]


@pytest.mark.parametrize("dropped", [[], ["oneway"]])
def test_the_tables_of_osmnx_give_its_graph(tmp_path, dropped):
    theirs = nx.MultiDiGraph(crs="epsg:4326")
    theirs.add_nodes_from((node, {"x": 24 + node / 100, "y": 60.1}) for node in range(3))
    theirs.add_edges_from([(0, 1), (1, 0)], osmid=7, oneway=False, length=550.0)
    theirs.add_edge(1, 2, osmid=8, oneway=True, length=560.0)
    nodes, edges = ox.graph_to_gdfs(theirs)
    nodes.to_csv(tmp_path / "nodes.csv")
    edges.drop(columns=dropped).to_csv(tmp_path / "edges.csv")
    ours = routeq.read(tmp_path / "edges.csv")
    assert sorted(ours.edges()) == [("0", "1"), ("1", "0"), ("1", "2")]
    assert ours.graph["crs"] == "epsg:4326"


def test_a_transport_model_may_have_one_way_links(read):
    graph = read("a_node,b_node,length_m\n1,2,5\n2,1,5\n2,3,5\n")
    assert list(graph.edges()) == [("1", "2"), ("2", "1"), ("2", "3")]


def test_a_transport_model_keeps_one_edge_for_each_link(shared):
    graph = routeq.read(shared / "data/traffic/sioux-falls/links.csv")
    assert (graph.is_directed(), len(graph), graph.number_of_edges()) == (True, 24, 76)
    assert graph.nodes["1"] == {"x": -96.77042, "y": 43.61283}
    assert "free_flow_time" in graph.graph["notes"][0]


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("from,to,length_m\nA,B,1\nB,C,-2\n", None, "line 3, column 'length_m': '-2' is negative"),
        ("from,to,length_m\nA,B,\n", None, "line 2, column 'length_m': the empty cell"),
        ("from,to,length_m,time_s\nA,B,1,\n", None, "line 2, column 'time_s'"),
        ("from,to,length_m\nA,,1\n", None, "line 2, column 'to'"),
        ("from,to,distance\nA,B,1\n", None, "no length or time with a unit.*'distance'"),
        ("from,to,length_m,speed_kph\nA,B,1,0\n", None, "must be above 0"),
        ("from,to,length_m,direction\nA,B,1,-1\n", None, "no column 'oneway'"),
        ("from,to,length_m,One-way street\nA,B,1,x\n", None, "what 'One-way street' means"),
        ("source,target,length_m,reverse_cost\nA,B,1,-1\n", None, "no column 'oneway'"),
        ("from,to,length,unit\nA,B,1,km\n", None, "no unit in the title of 'length'"),
        ("from,to,length_m\n7,1.23457E+11,1\n", None, "column 'to'.* has lost digits"),
        ("from,to,length_m\nA,B,1\n", "id,x,y\nA,0,0\n", "line 2, column 'to': 'B' is not a node"),
        ("from,to,length_m\nA,A,1\n", "id,x,y\nA,0,0\nA,1,1\n", "line 3.* on line 2 too"),
        ("from,to,length_m\nA,A,1\n", "id,lat,lon\nA,120,0\n", "'lat': '120' is above 90"),
    ],
)
def test_bad_tables(read, edges, nodes, message):
    with pytest.raises(routeq.InputError, match=message):
        read(edges, nodes)
