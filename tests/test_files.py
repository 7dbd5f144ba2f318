import csv

import pytest

from routeq.files import write_table


def test_written_cells_are_never_formulas(tmp_path):
    cells = ["=1+1", " @SUM(A1)", "-2+3", "+1", "a;=1", "\t=1", -2.5, "-7", None, "Töölö, A-1"]
    write_table(tmp_path / "out.csv", ["=h"], [cells])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        header, row = csv.reader(stream)
    assert header == ["'=h"]
    assert row[:6] == ["'=1+1", "' @SUM(A1)", "'-2+3", "'+1", "a;'=1", "\t'=1"]
    assert row[6:] == ["-2.5", "-7", "", "Töölö, A-1"]


def test_a_table_that_fails_halfway_leaves_the_old_one(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["n"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
