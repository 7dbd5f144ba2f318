import gzip

import networkx as nx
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


def test_nodes(read, tmp_path):
    graph = read("from,to,length_m\nA,B,5\n", "id,lat,lon,name\nA,1,2,Pier\nB,3,4,\nC,5,6,\n")
    assert graph.graph["crs"] == "epsg:4326"
    assert graph.nodes["A"] == {"x": 2, "y": 1, "name": "Pier"}
    assert graph.nodes["C"] == {"x": 6, "y": 5}
    names = [file.name for file in source_files(tmp_path / "town.edges.csv")]
    assert names == ["town.edges.csv", "Town.Nodes.csv.gz"]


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
        ("from,to,length_m\nA,B,1\n", "id,x,y\nA,0,0\n", "line 2, column 'to': 'B' is not a node"),
        ("from,to,length_m\nA,A,1\n", "id,x,y\nA,0,0\nA,1,1\n", "line 3.* on line 2 too"),
        ("from,to,length_m\nA,A,1\n", "id,lat,lon\nA,120,0\n", "'lat': '120' is above 90"),
    ],
)
def test_bad_tables(read, edges, nodes, message):
    with pytest.raises(routeq.InputError, match=message):
        read(edges, nodes)
