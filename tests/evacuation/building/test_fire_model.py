import pytest
from shapely import box


@pytest.mark.parametrize(
    ("header", "time", "keys"),
    [
        ("x,y,arrival_s", 120, {}),
        ("x_m,y_m,Arrival (min)", 2, {}),
        ("x,y,deadly_min", 2, {"time_column": "deadly_min"}),
    ],
)
def test_arrival_times_have_the_unit_of_their_column(floor, clear, tmp_path, header, time, keys):
    (file := tmp_path / "arrivals.csv").write_text(f"{header}\n3,3,{time}\n")
    people = [{"at": [4, 4], "count": 1, "delay_s": delay_s} for delay_s in (100, 140)]
    hazards = [{"file": file, **keys}]
    summary = clear(floor(box(0, 0, 12, 6)), people, [[[12, 2], [12, 4]]], hazards=hazards).summary
    assert (summary["safe"], summary["overcome"]) == (1, 1)
