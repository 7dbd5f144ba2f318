import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

import routeq
from routeq.readers.grid import grid_graph

HEADER = "type octile\nheight 2\nwidth 3\nmap\n"


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=6)).filter(np.any))
def test_a_move_is_allowed_when_the_box_around_it_is_free(mask):
    graph = grid_graph(mask, cell_m=0.5)
    cells = {int(r * mask.shape[1] + c): (r, c) for r, c in np.argwhere(mask)}
    assert dict(graph.nodes(data=True)) == {
        node: {"x": c / 2, "y": r / 2} for node, (r, c) in cells.items()
    }
    expected = {
        (a, b): math.dist((r, c), (s, d)) / 2
        for a, (r, c) in cells.items()
        for b, (s, d) in cells.items()
        if a < b and max(abs(r - s), abs(c - d)) == 1 and mask[r, d] and mask[s, c]
    }
    found = {(min(a, b), max(a, b)): length for a, b, length in graph.edges(data="length")}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", ["room-32-32-4", "warehouse-10-20-10-2-1"])
def test_published_lengths(shared, name):
    graph = routeq.read(shared / f"data/grids/{name}.map")
    assert graph.graph == {"cell_m": 1, "y_down": True, "mode": "walk"}
    for line in (shared / f"data/grids/{name}-even-1.scen").read_text().splitlines()[1:25]:
        width, _, x, y, goal_x, goal_y, length = map(float, line.split()[2:])
        found = nx.shortest_path_length(graph, y * width + x, goal_y * width + goal_x, "length")
        assert found == pytest.approx(length)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("...\n...\n", "not a Moving AI grid"),
        (HEADER + "...\n", "1 rows, but its header says 2"),
        (HEADER + "...\n..", "line 6 has 2 cells instead of 3"),
        (HEADER + "...\n.?.\n", r"line 6: '\?'"),
        (HEADER + "@@@\nTOW\n", "0 walkable cells"),
    ],
)
def test_bad_grids(tmp_path, text, message):
    (tmp_path / "bad.map").write_text(text)
    with pytest.raises(routeq.InputError, match=message):
        routeq.read(tmp_path / "bad.map")


def test_too_many_cells_are_refused():
    with pytest.raises(routeq.InputError, match="4,000,000 walkable cells"):
        grid_graph(np.ones((2000, 2000), dtype=bool))
