import networkx as nx
import numpy as np
import osmnx as ox
import pytest
import shapely

import routeq


def test_a_projected_city_reads_as_osmnx_reads_it(shared):
    path = shared / "data/osm/adliswil-utm.graphml"
    ours, theirs = routeq.read(path), ox.load_graphml(path)
    assert dict(ours.nodes) == dict(theirs.nodes)
    assert dict(ours.edges) == dict(theirs.edges)
    assert (ours.graph["crs"], ours.graph["mode"]) == ("EPSG:32632", "drive")


@pytest.mark.parametrize(("a", "b"), [(1, -2), ("007", "NA")])
def test_our_attributes_survive_osmnx(tmp_path, a, b):
    graph = nx.MultiDiGraph(
        crs="epsg:4326",
        mode="bike",
        restrictions=[[(a, b, 1), (b, a, 0)]],
        places=[("St Mary's", "school", np.float64(1.5), 2.0)],
        notes=["One <b>note</b>."],
        hazards=["POINT (1 2)"],
    )
    graph.add_nodes_from([a, b], x=1.0, y=2.0, name="12")
    line = shapely.LineString([(1, 2), (3, 4)])
    graph.add_edge(a, b, length=5.0, name="[closed]", osmid=[1, 2], oneway=True)
    graph.add_edge(a, b, length=6.0, geometry=line, lanes_ahead=2, highway=["path", "steps"])
    graph.add_edge(b, a, travel_time=1.5, name="42", capacity_per_h=900.0)
    ox.save_graphml(graph, tmp_path / "g.graphml")
    assert nx.utils.graphs_equal(routeq.read(tmp_path / "g.graphml"), graph)
    with pytest.raises(routeq.InputError, match="for the mode 'bike'"):
        routeq.read(tmp_path / "g.graphml", mode="drive")


def test_a_floor_survives_osmnx(samples, tmp_path):
    floor = nx.MultiGraph(routeq.read(samples / "office.txt"))
    ox.save_graphml(floor, tmp_path / "g.graphml")
    assert nx.utils.graphs_equal(routeq.read(tmp_path / "g.graphml"), floor)


def test_plain_networkx_with_a_default(tmp_path):
    graph = nx.Graph([("A", "B", {"weight": 2.0}), ("B", "C")], edge_default={"weight": 7.0})
    nx.write_graphml(graph, tmp_path / "g.graphml")
    read = routeq.read(tmp_path / "g.graphml")
    assert not read.is_directed()
    assert list(read.edges(data="weight")) == [("A", "B", 2), ("B", "C", 7)]


def test_bad_files(tmp_path):
    path = tmp_path / "g.graphml"
    nx.write_graphml(nx.Graph([("A", "B", {"length": "far"})]), path)
    with pytest.raises(routeq.InputError, match="edge 'A' to 'B' has 'far' as its length"):
        routeq.read(path)
    for text in path.read_text()[:-30], "<html/>", "from,to":
        path.write_text(text)
        with pytest.raises(routeq.InputError, match="cut short, or is not GraphML"):
            routeq.read(path)


def test_streets_survive_osmnx(shared, tmp_path):
    streets = routeq.read(shared / "data/osm/singapore-bayfront.osm.pbf")
    ox.save_graphml(streets, tmp_path / "g.graphml")
    again = routeq.read(tmp_path / "g.graphml")
    assert again.graph["restrictions"]
    assert again.graph == streets.graph
    assert dict(again.nodes) == dict(streets.nodes)
    assert dict(again.edges) == dict(streets.edges)
