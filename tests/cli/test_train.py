import json

import networkx as nx
import pytest

import routeq
from routeq.cli import main


@pytest.fixture
def train(samples, capsys):
    def run(*arguments, trip=("a-to-g.edges.csv", "A", "G")):
        status = main(["train", str(samples / trip[0]), *trip[1:], *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


def test_it_prints_the_policy_and_why_it_stopped(train):
    status, out, _ = train("--seed", 1)
    assert status == 0
    assert "\nA C\nC D\nD G\nConverged after" in out
    assert "Stopped on its budget of episodes" in train("--no-stop-early", "--episodes", 9)[1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jam.toml", "[[changes]]\r\nroad = ['c', 'd']\r\nclosed = true\r\nfrom_step = 90\r\n"),
        ("jam.py", "cost = lambda a, b, m, t: float('inf') if a + b == 'CD' and t > 90 else m"),
    ],
)
def test_worlds_from_files(train, tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    result = json.loads(train("--world", tmp_path / name, "--seed", 1, "--json")[1])
    assert (result["nodes"], result["length_m"]) == (["A", "B", "D", "G"], 4100)
    assert result["converged"]
    assert (result["alarms"][0]["street"], result["alarms"][0]["recent_mean"]) == ("C to D", None)


def test_the_report_shows_q_with_and_without_the_fire(train, tmp_path):
    (tmp_path / "fire.wkt").write_text("POLYGON ((11 4, 12 4, 12 5, 11 5, 11 4))")
    given = "--avoid", tmp_path / "fire.wkt", "--report", tmp_path / "page.html"
    assert train(*given, trip=("office.txt", "Boardroom", "Canteen"))[0] == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for heading in ("Steps per episode", "Epsilon", "with the fire", "without the fire"):
        assert f"{heading}</h2>" in page
    assert page.count("routeq.embed({") == 3


def test_a_failed_run_prints_no_route_but_keeps_its_report(train, tmp_path):
    given = "--planning", "none", "--episodes", 1, "--seed", 1, "--report", tmp_path / "page.html"
    status, out, err = train(*given, trip=("office.txt", "Boardroom", "Canteen"))
    assert (status, out) == (1, "")
    assert "loops" in err
    assert "loops" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_names_stay_text_in_a_report_with_no_coordinates():
    name = "<img src=x>{{7*7}}"
    router = routeq.Router(nx.Graph([("a", name, {"length": 5}), (name, "c", {"length": 5})]))
    world = routeq.World([routeq.Change(road=("a", name), factor=5, from_step=100)])
    page = router.train("a", name, world=world, seed=1).to_report().html()
    assert "<img src=x>" not in page
    assert "a to &lt;img src=x&gt;{{7*7}}" in page
