"""How many stairs and lifts a building has, and how wide they are."""

import pytest
from shapely import LineString, Point, box

import routeq

STAIR = box(17, 1, 18.2, 4)


@pytest.fixture
def widths(write):
    """Those of the flights between two storeys."""

    def widths(kind, shapes, toml=""):
        links = [({"kind": kind, "level": "0;1"}, shape) for shape in shapes]
        write("plan.geojson", [({"level": "0;1"}, box(0, 0, 20, 10)), *links])
        graph = routeq.read(write("house.toml", f'[[storeys]]\nplan = "plan.geojson"\n{toml}'))
        return [edge["width_m"] for *_, edge in graph.edges(data=True) if "kind" in edge]

    return widths


@pytest.mark.parametrize("kind", ["stair", "ramp", "lift"])
def test_a_link_that_is_given_twice_counts_once(widths, kind):
    for again in box(17.02, 1, 18.22, 4), STAIR.reverse(), Point(17.6, 1):
        assert widths(kind, [STAIR, again, again.reverse()]) == [1.2]
    assert widths(kind, [STAIR], f'[[{kind}s]]\nat = "{STAIR}"\nwidth_m = 1.1') == [1.1]
    assert widths(kind, [STAIR], f'[[{kind}s]]\nat = "{STAIR}"\nwidth_m = 2') == [1.2]
    assert widths(kind, [STAIR, box(18.2, 1, 19.4, 4)]) == [1.2, 1.2]


def test_scissor_stairs_are_two(widths):
    stairs = "[[stairs]]\nbottom = [2, 2]\ntop = [7, 2]\n[[stairs]]\nbottom = [7, 2]\ntop = [2, 2]"
    assert widths("stair", [], stairs) == [1.2, 1.2]


@pytest.mark.parametrize(("length_m", "width_m"), [(2, 2), (6, 1.2)])
def test_a_centre_line_gives_no_width(widths, length_m, width_m):
    line = LineString([(5, 2), (5, 2 + length_m)])
    assert widths("stair", [line]) == widths("stair", [], f'[[stairs]]\nat = "{line}"') == [width_m]
