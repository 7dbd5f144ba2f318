import json

import pytest
from shapely import box

import routeq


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


ROOM, DOOR, LATE = box(0, 0, 12, 6), [[12, 2], [12, 4]], [{"at": [4, 4], "count": 1, "delay_s": 60}]


def test_points_with_no_known_time_are_not_taken_as_closed_spots(floor, clear, tmp_path):
    (file := tmp_path / "arrivals.csv").write_text("x,y,ASET\n3,3,30\n")
    with pytest.raises(routeq.InputError, match=r"'ASET'.*time_column"):
        clear(floor(ROOM), LATE, [DOOR], hazards=[{"file": file}])
    assert clear(floor(ROOM), LATE, [DOOR], hazards=[{"file": file, "from_s": 0}]).summary["safe"]


def test_arrival_times_are_the_same_in_geojson(floor, clear, tmp_path):
    point = {"type": "Point", "coordinates": [3, 3]}
    feature = {"type": "Feature", "properties": {"arrival_s": 30}, "geometry": point}
    (file := tmp_path / "arrivals.geojson").write_text(json.dumps(feature))
    assert clear(floor(ROOM), LATE, [DOOR], hazards=[{"file": file}]).summary["overcome"] == 1


def test_where_chooses_among_smoke_readings(floor, clear, tmp_path):
    (file := tmp_path / "smoke.csv").write_text("t,x,y,extinction,case\n0,3,3,0,A\n0,3,3,9,B\n")
    for case, safe in (("A", 1), ("B", 0)):
        smoke = [{"file": file, "where": {"case": case}}]
        assert clear(floor(ROOM), LATE, [DOOR], smoke=smoke).summary["safe"] == safe


def test_even_smoke_does_not_pass_over_its_own_times(floor, clear, tmp_path):
    (file := tmp_path / "smoke.csv").write_text(f'wkt,from_s\n"{ROOM.wkt}",600\n')
    with pytest.raises(routeq.InputError, match="column 'from_s'"):
        clear(floor(ROOM), LATE, [DOOR], smoke=[{"file": file, "extinction_per_m": 9}])
