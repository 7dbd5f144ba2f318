"""What holds for every command."""

import json
import logging
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import routeq
from routeq.cli import output
from routeq.cli.parsing import as_parser_expects


@pytest.fixture(autouse=True)
def _no_progress(monkeypatch):
    monkeypatch.setattr(output, "QUIET_S", 600)


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("n --to A B --json", ["n", "--to", "A", "--to", "B", "--json"]),
        ("n --to=A B --from C", ["n", "--to=A", "--to", "B", "--from", "C"]),
        ("--to -1,-2 -.5,3", ["--to", " -1,-2", "--to", " -.5,3"]),
        ("--via A B C", ["--via", "A", "B", "C"]),
        ("-- --to A B", ["--", "--to", "A", "B"]),
    ],
)
def test_spelling_of_arguments(typed, parsed):
    assert as_parser_expects(typed.split()) == parsed


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["route", "absent.osm.pbf", "A", "G"], 1, "absent.osm.pbf"),
        (["route", "a-to-g.edges.csv", "A", "Nowhere"], 1, "Nowhere"),
        (["route", "a-to-g.edges.csv", "A", "G", "--mode", "boat"], 1, "boat"),
        (["route", "a-to-g.edges.csv", "A", "G", "--avoid", "absent.wkt"], 1, "absent.wkt"),
        (["route", "a-to-g.edges.csv", "A", "G", "--pessimism", "-1"], 1, "pessimism"),
        (["route", "a-to-g.edges.csv", "A"], 2, "TO"),
        (["escape", "a-to-g.edges.csv"], 1, "--to"),
        (["download", "Adliswil", "town.txt"], 1, ".osm.pbf"),
        (["route", "a-to-g.edges.csv", "A", "G", "--map", "map.png"], 1, ".html"),
        (["route", "a-to-g.edges.csv", "A", "G", "--tiles"], 1, "--map"),
        (["evacuate", "helsinki.osm.pbf"], 1, "is a map"),
        (["rout"], 2, "'routes'? See"),
        (["fly"], 2, "fly"),
    ],
)
def test_an_error_is_one_message(cli, samples, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(samples)
    found, out, err = cli(*arguments, "--json")
    assert (found, out, err.count("\n")) == (status, "", 1)
    assert cause in err


def test_the_version(cli):
    assert cli("--version") == (0, f"routeq {routeq.__version__}\n", "")


def test_ctrl_c_is_quiet(cli, samples, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(routeq.Router, "route", interrupted)
    status, out, err = cli("route", samples / "a-to-g.edges.csv", "A", "G")
    assert (status, out, err.strip()) == (130, "", "")


def test_a_closed_pipe_is_quiet(samples):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "routeq", "route", samples / "a-to-g.edges.csv", "A", "G"]
    run = subprocess.run([*command, "--json"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert run.returncode != 0
    assert [line for line in run.stderr.splitlines() if not line.endswith("...")] == []


def imported_by(*arguments):
    script = "import sys; from routeq.cli import main; main(); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert "Error" not in run.stderr
    return set(run.stdout.splitlines()[-1].split())


def test_help_and_a_cached_route_import_little(cli, samples):
    heavy = {"networkx", "pandas", "geopandas", "osmnx", "osmium", "folium", "matplotlib"}
    assert not imported_by("--help") & (heavy | {"numpy", "numba", "shapely"})
    arguments = "route", samples / "helsinki.osm.pbf", "Kiasma", "Kauppatori"
    assert cli(*arguments)[0] == 0
    assert not imported_by(*arguments) & heavy


def test_text_is_neither_markup_nor_escapes(capsys):
    output.say("[bold]:smile: \x1b[2J\x9b\u202e\r")
    output.table(["[red]"], [["\x1b]0;title\x07"]])
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines == [r"[bold]:smile: \x1b[2J\x9b\u202e\r", "[red]", r"\x1b]0;title\x07"]


def test_json_takes_numpy_and_has_no_infinity(capsys):
    output.print_json({"costs": np.array([1.5, np.inf]), "count": np.int64(2)})
    assert json.loads(capsys.readouterr().out) == {"costs": [1.5, None], "count": 2}


def test_long_work_shows_what_the_library_logs(capsys, monkeypatch):
    monkeypatch.setattr(output, "QUIET_S", 0.01)
    with output.progress("Starting"):
        logging.getLogger("routeq.network").info("Reading %s", "[city]")
        time.sleep(0.5)
    out, err = capsys.readouterr()
    assert (out, err.count("Reading [city]...\n")) == ("", 1)
