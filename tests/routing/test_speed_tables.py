"""Tables of speeds, as vendors and OSRM's users write them. All figures are made up."""

import logging
from datetime import datetime

import pytest

import routeq
from tests.graphs import streets

MONDAY = datetime(2026, 1, 12).timestamp()
OSM = """<osm version="0.6">
<node id="1" lat="0" lon="0"/><node id="2" lat="0" lon="0.001"/><node id="3" lat="0" lon="0.004"/>
<way id="1"><nd ref="1"/><nd ref="2"/><nd ref="3"/><tag k="highway" v="residential"/></way></osm>"""


@pytest.fixture
def table(tmp_path):
    def write(text):
        path = tmp_path / "speeds.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def line(table):
    """A to B to C, each 100 m and 100 s, with a table of speeds."""
    graph = streets({"A": (0, 0), "B": (100, 0), "C": (200, 0)}, two_way=["ABC"])
    return lambda text: routeq.Router(graph, speed_table=table(text))


def at(router, day, hour):
    return router.route("A", "B", depart=MONDAY + (24 * day + hour) * 3600).time_s


@pytest.mark.parametrize(
    "text",
    [
        "A,B,36",
        "A,B,36,10,from probes\nB,C,3.6\n",
        "A,B,36\nB,C,3.6,,slow\n",
        "Speeds for March\n\nFrom;To;Speed (km/h)\nA;B;36,0\n",
        "to,from,speed_mph\nB,A,22.3693629\n",
        "A,B,9\nA,B,36\n",
        "from,to,speed,timestamp,cars_per_hour,period\nA,B,36,2026-01-05 08:00,400,\n",
    ],
)
def test_a_speed_replaces_the_map_s_in_one_direction(line, text):
    router = line(text)
    assert router.route("A", "C").time_s == pytest.approx(110)
    assert router.route("C", "A").time_s == pytest.approx(200)


@pytest.mark.parametrize(
    "text",
    [
        "from,to,speed,hour\nA,B,36,8\n",
        "from,to,speed,hours\nA,B,36,8-9\n",
        "from,to,speed,time\nA,B,36,08:00\n",
        "from,to,speed,hour\nA,B,36,8:00 AM\n",
        "from,to,speed,hour\nA,B,36,08:00-09:00\n",
        "from,to,7,8,9\nA,B,,36,\n",
        "from,to,07:00,08:00\nA,B,3.6,36\n",
        "A,B," + "3.6," * 8 + "36" + ",3.6" * 15,
    ],
)
def test_a_speed_for_an_hour_holds_in_that_hour_of_each_day(line, text):
    router = line(text)
    times = [at(router, 0, 7.5), at(router, 0, 8.5), at(router, 6, 8), at(router, 0, 9)]
    assert times == pytest.approx([100, 10, 10, 100])


def test_the_narrowest_period_wins(line):
    router = line(
        "from,to,speed,day,hour\nA,B,72,Friday,8\nA,B,36,Mo-Fr,7-9\nA,B,18,,\nA,B,9,weekend,22-2\n"
    )
    moments = [(4, 8), (4, 7), (0, 8), (0, 9), (5, 8), (6, 23), (6, 1)]
    assert [at(router, *one) for one in moments] == pytest.approx([5, 10, 10, 20, 20, 40, 40])
    # A night belongs to the day on which it begins.
    assert [at(router, day, 1) for day in (5, 7)] == pytest.approx([20, 40])
    assert at(line("from,to,speed,hour_of_week\nA,B,36,32\n"), 1, 8) == pytest.approx(10)


def test_bad_rows_are_counted_and_named_and_the_rest_is_used(line, caplog):
    rows = ["A,B,36,", "A,C,50,", "X,B,50,", "B,C,-5,", "B,C,900,", "B,C,fast,", "B,C,,", "B,C,0,3"]
    with caplog.at_level(logging.WARNING):
        router = line("\n".join(["from,to,speed,hour", *rows, "B,C,30,25\n"]))
    assert router.route("A", "C").time_s == pytest.approx(110)
    assert router.speed_table.used == 1
    assert [speed.line for speed in router.speed_table.left_out] == list(range(3, 11))
    assert "Unknown road: 2 (A to C on line 3, X to B on line 4)" in caplog.text
    assert "Impossible speed: 5 (B to C on line 5," in caplog.text
    assert "Unreadable day or hour: 1" in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("X,Y,30\n", "0 of 1 speeds used"),
        ("from,to,pace\nA,B,30\n", "no column 'speed_kph'"),
        ("from,to,speed,time_slot\nA,B,30,1\nA,B,10,2\n", "by its column 'time_slot'"),
        ("from,to,speed,period\nA,B,30,night\n", "by its column 'period'"),
        ("from,to,speed,start_hour,end_hour\nA,B,30,22,5\n", "by its column 'start_hour'"),
        ("from,to,speed,Uhrzeit\nA,B,30,22-5\n", "by its column 'Uhrzeit'"),
        ("from,to,speed,hour,weekdays\nA,B,30,8,Sa\n", "by its column 'weekdays'"),
        ("from,to,7,8,day_name\nA,B,30,30,Sa\n", "by its column 'day_name'"),
        ("from,to,1,24\nA,B,30,30\n", "Begin at 0"),
        ("A,B" + ",30" * 96 + "\nB,C" + ",30" * 96 + "\n", "no column 'from'"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(line, text, words):
    with pytest.raises(routeq.InputError, match=words):
        line(text)


def test_a_speed_of_zero_closes_one_direction(line):
    router = line("A,B,0\n")
    with pytest.raises(routeq.NoRouteError):
        router.route("A", "C")
    assert router.route("C", "A").time_s == pytest.approx(200)


def test_osrm_s_rows_name_nodes_between_junctions(tmp_path, table):
    path = tmp_path / "map.osm"
    path.write_text(OSM, encoding="utf-8")
    plain = routeq.open(path).route(3, 1)
    router = routeq.open(path, speed_table=table("1,2,36\n2,3,72\n2,1,3.6\n2,4,50\n"))
    metres = plain.length_m
    assert router.route(1, 3).time_s == pytest.approx(metres / 4 / 10 + metres * 3 / 4 / 20)
    assert router.route(3, 1).time_s == pytest.approx(metres / 4 + plain.time_s * 3 / 4)
    assert router.speed_table.left_out == [(4, "2", "4", "unknown road")]
    router = routeq.open(path, speed_table=table("1,2,#DIV/0!\n2,3,72\n"))
    assert router.speed_table.left_out == [(1, "1", "2", "impossible speed")]


def test_trips_still_reveal_a_jam_on_a_road_with_speeds_by_hour(line):
    router = line("from,to,speed,hour\nA,B,3.6,0-12\n")
    for minute in range(0, 50, 10):
        start = MONDAY + 8 * 3600 + 60 * minute
        router.observe("AB", [start - 86400 * 7, start - 86400 * 7 + 100])
    assert at(router, 0, 8.9) == pytest.approx(100, rel=0.05)
    for minute in range(0, 50, 10):
        start = MONDAY + 8 * 3600 + 60 * minute
        router.observe("AB", [start, start + 500])
    assert at(router, 0, 8.9) > 150
