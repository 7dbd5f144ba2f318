"""Stored areas on a newer map, which has moved their streets."""

import sqlite3
from contextlib import closing

import pytest
import shapely

import routeq
from tests.made_up import area, at, write_osm

STREET = "highway=residential"


@pytest.fixture
def opened(tmp_path):
    """Main is 800 m from node 1 to node 4, and its detour makes that 1,800 m."""

    def open_with(north_m=0.0):
        main = [(x, north_m) for x in (0, 200, 600, 800)]
        ways = [(main, STREET), ([main[1], (200, 500), (600, 500), main[2]], STREET)]
        ways.append(([(200, 500), (300, 600)], f"{STREET} bridge=yes"))
        path = write_osm(tmp_path / f"{north_m}.osm", ways)
        return routeq.open(path, weight="length", state=tmp_path / "state")

    return open_with


def point(x, y):
    return shapely.Point(at(x, y)[::-1])


@pytest.mark.parametrize("level", [None, 0])
@pytest.mark.parametrize(
    "shape", [point(350, 3), shapely.LineString([point(300, 0), point(400, 0)])]
)
@pytest.mark.parametrize(("north_m", "warns"), [(0, False), (0.3, False), (-2, False), (8, True)])
def test_a_point_or_a_line_still_closes_its_street(opened, caplog, shape, level, north_m, warns):
    closure_id = opened().close(shape, level=level)
    router = opened(north_m)
    assert router.route(1, 4).length_m == pytest.approx(1800 - 2 * north_m, abs=1)
    assert router.route(at(450, 0), 1).length_m == pytest.approx(1750 - 2 * north_m, abs=1)
    assert (closure_id in caplog.text) == warns


@pytest.mark.parametrize("north_m", [0.3, -0.3])
def test_a_closed_junction_keeps_every_arm_closed(opened, north_m):
    opened().close(point(200, 0))
    router = opened(north_m)
    for goal in 4, 5:
        with pytest.raises(routeq.NoRouteError):
            router.route(1, goal)


@pytest.mark.parametrize("north_m", [0, 0.3])
def test_a_point_that_was_stored_with_no_footprint_follows_too(opened, tmp_path, caplog, north_m):
    opened().close(point(350, 3))
    with closing(sqlite3.connect(tmp_path / "state")) as database, database:
        database.execute("UPDATE closures SET head = NULL")
    assert opened(north_m).route(1, 4).length_m == pytest.approx(1800, abs=1)
    assert "no longer matches" not in caplog.text


def test_only_an_area_that_has_lost_its_streets_is_reported(opened, caplog):
    router = opened()
    lost = [router.close(shape) for shape in (area(300, -5, 400, 5), point(350, 0))]
    router.close(area(300, 200, 400, 300))
    assert [key for (key,) in opened(40).store.unmatched] == lost
    assert "no longer matches this map in 2 places" in caplog.text
