import json

import pytest
import shapely

import routeq.readers.download

KITCHEN_DOORS = shapely.box(22.8, 0, 23.2, 4.2) | shapely.box(22.8, 3.8, 30, 4.2)


@pytest.fixture
def result(cli):
    def result(*arguments):
        status, out, err = cli(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return result


@pytest.fixture
def area(tmp_path):
    def area(shape):
        (tmp_path / "area.wkt").write_text(shape.wkt)
        return tmp_path / "area.wkt"

    return area


@pytest.fixture
def south_west(tmp_path):
    nodes = "id,lat,lon\na,-30.03,-51.23\nb,-30.03,-51.22\nc,-30.02,-51.22\n"
    (tmp_path / "town.nodes.csv").write_text(nodes)
    (tmp_path / "town.edges.csv").write_text("from,to,length_m\na,b,1000\nb,c,1200\n")
    return tmp_path / "town.edges.csv"


def test_a_to_g(cli, result, samples):
    arguments = "route", samples / "a-to-g.edges.csv", "A", "G"
    route = result(*arguments)
    assert (route["nodes"], route["length_m"]) == (list("ACDG"), 3900)
    assert result(*arguments, "--via", "B")["length_m"] == 4100
    out = cli(*arguments)[1]
    assert "3.9 km" in out
    assert "A > C > D > G" in out


def test_route_avoids_an_area(cli, result, samples, area):
    arguments = "route", samples / "a-to-g.edges.csv", "A", "G", "--avoid"
    assert result(*arguments, area(shapely.Point(2880, 1540).buffer(50)))["nodes"] == list("ABDG")
    status, out, err = cli(*arguments, area(shapely.Point(1280, 3300).buffer(50)))
    assert (status, out) == (1, "")
    assert "No route" in err


def test_southern_and_western_coordinates(result, south_west):
    a, b, c = "-30.03,-51.23", "-30.03,-51.22", "-30.02,-51.22"
    assert result("route", south_west, a, b, "--via", c)["length_m"] == pytest.approx(3400)
    for places in (["--to", a, c], ["--to", a, "--to", c], [f"--to={c}", a]):
        routes = result("escape", south_west, *places, "--from", b, c)["routes"]
        assert [route["length_m"] for route in routes] == pytest.approx([1000, 0])


def test_a_long_snap_is_reported(cli, south_west):
    assert "is 222 m from the street" in cli("route", south_west, "-30.032,-51.225", "c")[1]
    assert "from the street" not in cli("route", south_west, "-30.03001,-51.225", "c")[1]


def test_a_map_does_not_replace_the_network(cli, south_west):
    before = south_west.read_text()
    assert cli("route", south_west, "a", "c", "--map", south_west)[0] == 1
    assert south_west.read_text() == before


def test_escape_counts_every_place(cli, result, tmp_path, area):
    (tmp_path / "hall.txt").write_text("########\nE......#\n########\n\ncell_m = 1\n")
    arguments = "escape", tmp_path / "hall.txt", "--avoid", area(shapely.box(2.8, 0, 3.2, 2))
    summary = result(*arguments, "--weight", "length")
    counts = [summary[key] for key in ("places", "with_way_out", "in_hazard", "cut_off")]
    assert counts == [7, 3, 1, 3]
    assert summary["highest_cost"] == 2
    assert "Cut off: 3 cells" in cli(*arguments)[1]


def test_a_cut_off_start_does_not_lose_the_others(cli, result, samples, area, tmp_path):
    arguments = "escape", samples / "office.txt", "--avoid", area(KITCHEN_DOORS)
    assert "No way out from Kitchen." in cli(*arguments)[1]
    arguments += "--from", "Kitchen", "Boardroom", "--map", tmp_path / "map.html"
    status, out, err = cli(*arguments, "--json")
    assert (status, err.splitlines()[-1]) == (1, "Error: No way out from Kitchen.")
    kitchen, boardroom = json.loads(out)["routes"]
    assert (kitchen["from"], kitchen["cut_off"]) == ("Kitchen", True)
    assert (boardroom["to"], boardroom["cut_off"]) == ("West exit", False)
    out = cli(*arguments)[1]
    assert "Kitchen is cut off" in out
    assert "West exit" in out
    assert "Start with no way out" in (tmp_path / "map.html").read_text(encoding="utf-8")


def test_starts_and_exits_in_a_hazard_are_named(cli, samples, area):
    fire = area(shapely.box(-1, 4.2, 2, 6.2))
    out = cli("escape", samples / "office.txt", "--avoid", fire, "--from", "1,5")[1]
    assert "1,5 lies in a hazard" in out
    assert "The exit West exit lies in a hazard" in out


def test_a_matrix_takes_a_plan_s_settings(result, tmp_path, area):
    (places := tmp_path / "places.csv").write_text("x,y\n1,1\n11,1\n")
    hall, out = area(shapely.box(0, 0, 12_000, 2000)), tmp_path / "m.csv"
    result("matrix", hall, places, "--weight=length", "--set=units=mm", "--out", out)
    assert float(out.read_text().splitlines()[1].split(",")[-1]) == pytest.approx(10, abs=0.5)


def test_download_passes_on_its_arguments(result, tmp_path, monkeypatch):
    def download(place, path, *, deadline_s):
        path.write_text(f"{place} {deadline_s}")

    monkeypatch.setattr(routeq.readers.download, "download", download)
    assert result("download", "Oz", tmp_path / "oz.osm", "--deadline", "5")["bytes"] == 6
    assert (tmp_path / "oz.osm").read_text() == "Oz 5.0"


def test_every_page_of_the_demo_opens(cli, open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli("demo")
    assert status == 0
    assert "A > C > D > G" in out
    pages = sorted((tmp_path / "routeq-demo").rglob("*.html"))
    assert {"a-to-g", "office-fire", "helsinki"} <= {page.stem for page in pages}
    for page in pages:
        assert open_page(page).title()
