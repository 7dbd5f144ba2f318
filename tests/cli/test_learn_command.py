import json
import shutil
from datetime import UTC, datetime

import pytest

import routeq
from benchmarks.traces import START, Simulator, write_csv


@pytest.fixture
def roads(tmp_path):
    (tmp_path / "r.nodes.csv").write_text("id,x,y\nA,0,0\nB,500,0\nC,1000,0\nD,500,300\n")
    edges = "A,B,500,50,<b>High</b>\nB,C,500,50,Low\nA,D,600,60,Hill\nD,C,600,60,Hill\n"
    (file := tmp_path / "r.edges.csv").write_text("from,to,length_m,time_s,name\n" + edges)
    return file


@pytest.fixture
def jam(tmp_path):
    """A trip a minute until now. A to B takes 50 s at first, and 200 s in the end."""
    now, rows = datetime.now(UTC).timestamp(), ["trip,node,time", "lost,Z,0", "lost,A,9"]
    for trip in range(50):
        start, slow = now - 60 * (55 - trip), (50 if trip < 30 else 200) + trip % 3
        rows += [f"{trip},A,{start}", f"{trip},B,{start + slow}", f"{trip},C,{start + slow + 50}"]
    (file := tmp_path / "trips.csv").write_text("\n".join(rows))
    return file


def test_what_is_learned_is_saved_where_route_finds_it(cli, roads, jam):
    def way():
        return "".join(json.loads(cli("route", roads, "A", "C", "--json")[1])["nodes"])

    assert way() == "ABC"
    status, out, _ = cli("learn", roads, jam)
    assert (status, way()) == (0, "ADC")
    for words in ("Used 50 of 51 trips", "trip lost: an unknown node", "<b>High</b> went from"):
        assert words in out

    again = json.loads(cli("learn", roads, jam, "--json")[1])
    assert (again["used"], again["duplicates"], again["edges_observed"]) == (0, 50, 2)
    assert again["state"] == f"{roads}.drive.state"


def test_the_map_shows_speeds_and_drift(cli, roads, jam, tmp_path, open_page):
    cli("learn", roads, jam, "--state", state := tmp_path / "s")
    page = tmp_path / "m.html"
    assert cli("learn", roads, "--state", state, "--map", page)[0] == 0
    text = open_page(page).inner_text("body")
    assert "Of 2 edges with 3 or more passages" in text
    assert "Drift event" in text


def test_a_trip_is_the_same_as_gpx_and_as_csv(cli, samples, tmp_path):
    city = shutil.copy(samples / "helsinki.osm.pbf", tmp_path)
    simulator = Simulator(routeq.open(city).network)
    drive = simulator.drive(simulator.route(800), start=START)
    write_csv(table := tmp_path / "t.csv", [drive])
    rows = (row.split(",") for row in table.read_text().split()[1:])
    points = (f'<trkpt lat="{y}" lon="{x}"><time>{at}</time></trkpt>' for _, at, y, x in rows)
    (gpx := tmp_path / "t.gpx").write_text(
        f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>"
    )
    report = json.loads(cli("learn", city, table, gpx, "--json")[1])
    assert (report["trips"], report["used"], report["duplicates"]) == (2, 1, 1)


def test_a_missing_file_saves_nothing(cli, roads, jam, tmp_path):
    status, out, err = cli("learn", roads, jam, tmp_path / "absent.gpx", "--json")
    assert (status, out) == (1, "")
    assert "absent.gpx does not exist" in err
    assert not list(tmp_path.glob("*.state"))
