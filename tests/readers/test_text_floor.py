import contextlib

import networkx as nx
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import routeq

FLOOR = "#####\n#K.FE\n#..FE\n#E###\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("floor") / "floor.txt"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return routeq.read(path)

    return read


def test_places_exits_and_fire(read):
    graph = read(FLOOR + "\nK = Küche\nE2: Back door\nCell_m = 0,5 m\n", "utf-8-sig")
    assert sorted(graph) == [6, 7, 8, 9, 11, 12, 13, 14, 16]
    assert graph.nodes[6] == {"x": 0.5, "y": 0.5, "name": "K"}
    assert graph.graph["places"] == [
        ("E1", "exit", 2, 0.5),
        ("E1", "exit", 2, 1),
        ("Back door", "exit", 0.5, 1.5),
        ("Küche", "room", 0.5, 0.5),
    ]
    (fire,) = graph.graph["hazards"]
    assert shapely.from_wkt(fire).equals(shapely.box(1.25, 0.25, 1.75, 1.25))


@pytest.mark.parametrize(
    "text",
    [
        "FIRE ESCAPE PLAN\n\n" + FLOOR + "\nDrawn in May.\n",
        FLOOR.replace("\n", "  \r\n"),
        FLOOR.replace("\n", "\n\n"),
        FLOOR.replace(".", " "),
        "\n".join("  " + " ".join(row) for row in FLOOR.split()),
    ],
)
def test_as_users_type_it(read, text):
    assert nx.utils.graphs_equal(read(text), read(FLOOR))


def test_nobody_walks_on_what_is_not_drawn(read):
    graph = read("#####\n#. .#\n#.\n#####\n")
    assert sorted(graph) == [6, 8, 11]
    assert sorted(read("  ###\n  # #\n### E\n#####\n")) == [8, 13, 14]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Just some notes\n", "no drawing"),
        ("###\n###\n", "no floor"),
        ("#.#\n#|#\n", r"line 2, column 2: '\|'"),
        ("#.\t.#\n", "line 1, column 3"),
        ("#.OFFICE.#\n", "each letter of 'OFFICE'"),
        ("#.f.E\n", "'f' would be a place"),
        ("XXXXX\nX...E\nXXXXX\n", "'X' would be a place"),
        ("#.X.E\nX = wall\n", "Draw walls as #"),
        (FLOOR + "E = Elevator\n", "E is always an exit"),
        (FLOOR + "E3 = Roof\n", "has 2 exits"),
        (FLOOR + "cell size = 2\n", "line 5: 'cell size = 2' is not a line of the legend"),
        (FLOOR + "cell_m = 0\n", "cell_m is '0'"),
        (FLOOR + "K = a\nK = b\n", "line 6"),
        (FLOOR + "\n" + FLOOR, "line 5 breaks the drawing"),
        ("...1\n", "same name as cell number 1"),
        ("." * 6000 + "\n." * 6000, "The limit is"),
    ],
    ids=lambda value: value[:20],
)
def test_what_could_mislead_is_refused(read, text, message):
    with pytest.raises(routeq.InputError, match=message):
        read(text)


@given(st.text("##...  EFKk1=:\n\n\té", max_size=40))
def test_any_text_is_refused_or_has_its_places_on_the_floor(read, text):
    with contextlib.suppress(routeq.InputError):
        graph = read(text)
        centres = {(at["x"], at["y"]) for at in graph.nodes.values()}
        assert {(x, y) for _, _, x, y in graph.graph["places"]} <= centres


def test_the_office(samples):
    graph = routeq.read(samples / "office.txt")
    exits = {name for name, kind, _, _ in graph.graph["places"] if kind == "exit"}
    assert exits == {"North exit", "West exit", "Main entrance"}
    assert nx.is_connected(graph)
    assert graph.graph["hazards"] == graph.graph["notes"] == []
