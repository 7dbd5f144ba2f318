import subprocess
import sys

import pytest

import routeq


@pytest.fixture
def edges(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTEQ_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "town.edges.csv"
    path.write_text("from,to,length_m\n007,NA,5\n")
    return path


def length(path):
    return routeq.open(path).route("007", "NA").length_m


def test_opening_again_needs_neither_networkx_nor_the_readers(edges):
    assert length(edges) == 5
    program = (
        "import routeq, sys; print(routeq.open(sys.argv[1]).route('007', 'NA').nodes,"
        "{'networkx', 'pandas', 'osmium', 'folium'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, edges], text=True)
    assert printed.strip() == "['007', 'NA'] set()"


def test_a_changed_file_or_nodes_table_is_read_again(edges):
    assert length(edges) == 5
    edges.write_text("from,to,length_m\n007,NA,6\n")
    assert length(edges) == 6
    edges.with_name("town.nodes.csv").write_text("id,x,y\n007,0,0\nNA,3,4\n")
    assert routeq.open(edges).route("007", "NA").geometry.length == 5


def test_a_damaged_cache_is_rebuilt(edges):
    length(edges)
    [stored] = edges.with_name("cache").iterdir()
    whole = stored.read_bytes()
    flips = [
        whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 97)
    ]
    for damaged in [b"", whole[: len(whole) // 2], *flips]:
        stored.write_bytes(damaged)
        assert length(edges) == 5


def test_it_works_where_nothing_can_be_cached(edges, monkeypatch):
    monkeypatch.setenv("ROUTEQ_CACHE", str(edges / "not a folder"))
    assert length(edges) == 5
