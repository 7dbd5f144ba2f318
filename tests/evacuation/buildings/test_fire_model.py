import json

import pytest
from shapely import box

import routeq
from routeq.evacuation.run import place
from routeq.render.evacuation.verdict_text import gaps
from routeq.samples import sample
from tests.fds_results import Slice, write_results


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


@pytest.mark.parametrize("title", ["temperature_f", "hcn_ppm", "FED", "Wärme", "q7"])
@pytest.mark.parametrize(
    ("key", "text", "keys"),
    [
        ("smoke", "time_s,x,y,extinction_per_m,{}\n0,3,3,0.1,200", {}),
        ("smoke", f'wkt,{{}}\n"{ROOM.wkt}",200 °C', {"extinction_per_m": 0.1}),
        ("hazards", "x,y,arrival_s,{}\n3,3,900,200", {}),
        ("hazards", f'wkt,{{}}\n"{box(0, 0, 5, 5).wkt}",30', {}),
    ],
)
def test_numbers_that_would_not_be_read_are_refused(floor, clear, tmp_path, title, key, text, keys):
    (file := tmp_path / "model.csv").write_text(text.format(title) + "\n", "utf-8")
    with pytest.raises(routeq.InputError, match=f"would not be read, in '{title}'"):
        clear(floor(ROOM), LATE, [DOOR], **{key: [{"file": file, **keys}]})


def test_labels_are_harmless_and_the_worse_measure_of_smoke_counts(floor, clear, tmp_path):
    text = "id,device,t,x,y,z,extinction,visibility\n1,P1,0,3,3,1.8,0,0.3\n"
    (file := tmp_path / "smoke.csv").write_text(text)
    assert clear(floor(ROOM), LATE, [DOOR], smoke=[{"file": file}]).summary["overcome"] == 1


@pytest.mark.parametrize(
    ("rows", "safe"),
    [
        ("0,3,3,0\n30,3,3,0", 1),
        ("0,3,3,0\n63,3,3,0", 1),  # while the late one is on the way
        ("0,3,3,0\n30,3,3,0\n0,11,3,0\n600,11,3,0", 1),  # one point's end early
        ("0,3,3,0\n80,3,3,0", 2),
    ],
)
def test_nobody_is_safe_who_is_inside_when_the_readings_end(floor, clear, tmp_path, rows, safe):
    (file := tmp_path / "smoke.csv").write_text(f"time_s,x,y,extinction_per_m\n{rows}\n")
    people = [*LATE, {"at": [4, 2], "count": 1}]
    result = clear(floor(ROOM), people, [DOOR], smoke=[{"file": file}], compare=True)
    assert {run.safe for run in (result.run, *result.others.values())} == {safe}
    assert ("readings ended" in result.save(tmp_path / "out").read_text()) == (safe < 2)
    assert max(group.latest_s for group in result.groups) < 80


def test_a_coarse_grid_of_readings_has_no_clear_holes(floor, clear, tmp_path):
    rows = "".join(f"0,{x},{y},9\n" for x in (1, 19) for y in (1, 19))
    (file := tmp_path / "smoke.csv").write_text(f"time_s,x,y,extinction_per_m\n{rows}")
    people = [{"at": [10, 10], "count": 1, "delay_s": 60}]
    result = clear(floor(box(0, 0, 20, 20)), people, [[[20, 9], [20, 11]]], smoke=[{"file": file}])
    assert result.summary["overcome"] == 1


@pytest.mark.parametrize("title", ["T", "%", ""])
def test_no_title_passes_for_that_of_a_column_that_is_read(floor, clear, tmp_path, title):
    file, people = tmp_path / "smoke.csv", [{"at": [2, 2], "count": 5}]
    keys = {"exits": [[[10, 4], [10, 5]]], "smoke": [{"file": file}]}
    file.write_text(",x,y,t,visibility\n0,5,5,0,30\n1,5,5,600,30\n")
    assert clear(floor(box(0, 0, 10, 10)), people, **keys).summary["safe"] == 5
    file.write_text(f",x,y,t,visibility,{title}\n0,5,5,0,30,200\n1,5,5,600,30,200\n")
    with pytest.raises(routeq.InputError, match="would not be read"):
        clear(floor(box(0, 0, 10, 10)), people, **keys)


def test_dates_in_separate_files_count_from_the_first_of_all(floor, clear, tmp_path):
    hazards = []
    for east, seen in (2, "2030-01-01T18:00"), (22, "2030-01-01T18:10"):
        file = tmp_path / f"{east}.csv"
        file.write_text(f'wkt,seen\n"{box(-1, -1, east, 11).wkt}",{seen}\n')
        hazards.append({"file": file, "time_column": "seen"})
    router, people = floor(box(0, 0, 30, 10)), [{"at": [20, 5], "count": 1}]
    building = clear(router, people, [[[30, 4], [30, 5]]], hazards=hazards).problem
    x = router.network.xy[:, 0]
    between = (x > 2) & (x < 22)
    assert building.tenability.burns_s[between] == pytest.approx(
        30 * (x[between] - 2), rel=0.02, abs=1
    )


@pytest.mark.parametrize(("heat_from_s", "passes"), [(0, False), (30, True)])
def test_readings_end_with_the_shortest_file_unless_another_follows_on(
    floor, clear, tmp_path, heat_from_s, passes
):
    (smoke := tmp_path / "smoke.csv").write_text("time_s,x,y,extinction_per_m\n0,3,3,0\n30,3,3,0")
    (heat := tmp_path / "heat.csv").write_text("time_s,x,y,temperature_c\n0,3,3,20\n600,3,3,20")
    files = [{"file": smoke}, {"file": heat, "from_s": heat_from_s}]
    people = [{"at": [3, 3], "count": 1, "delay_s": 60}]
    result = clear(floor(box(0, 0, 6, 6)), people, [[[0, 2], [0, 4]]], smoke=files)
    assert result.summary["passes"] == passes


def test_smoke_does_not_stop_where_a_table_of_readings_does(floor, clear, tmp_path):
    (file := tmp_path / "smoke.csv").write_text("time_s,x,y,extinction_per_m\n0,3,3,1\n")
    people, exits = [{"at": [25, 3], "count": 1}], [[[30, 2], [30, 4]]]
    result = clear(floor(box(0, 0, 30, 6)), people, exits, smoke=[{"file": file}])
    assert not result.summary["passes"]
    assert any("no reading over" in warning for warning in gaps(result.assumptions))


@pytest.mark.parametrize("others", ["", "0,11,5,0\n90,11,5,0\n600,11,5,0\n"])
def test_smoke_builds_up_before_its_first_reading(floor, clear, tmp_path, others):
    rows = f"{others}100,4,4,1\n600,4,4,1\n"
    (file := tmp_path / "smoke.csv").write_text(f"time_s,x,y,extinction_per_m\n{rows}")
    summary = clear(floor(ROOM), LATE, [DOOR], smoke=[{"file": file}]).summary
    assert not summary["passes"]
    assert summary["tightest"]["aset_s"] == pytest.approx(30, abs=0.1)  # 0.3 of the way to 1/m


def test_a_grid_in_centimetres_is_not_judged_by_its_one_clear_corner(floor, clear, tmp_path):
    spots = [(x, y) for x in range(1, 1200, 200) for y in range(1, 600, 200)]
    rows = "".join(f"0,{x},{y},{9 * (x > 1)}\n" for x, y in spots)
    (file := tmp_path / "smoke.csv").write_text(f"time_s,x,y,extinction_per_m\n{rows}")
    with pytest.raises(routeq.InputError, match="Only 1 of the 18 points"):
        clear(floor(ROOM), LATE, [DOOR], smoke=[{"file": file}])


def test_heat_alone_passes_no_design(floor, clear, tmp_path):
    (table := tmp_path / "heat.csv").write_text("time_s,x,y,temperature_c\n0,3,3,20\n600,3,3,90")
    for file in table, write_results(tmp_path, [Slice("TEMPERATURE", 2, 50.0)]):
        with pytest.raises(routeq.InputError, match="heat but no smoke"):
            clear(floor(ROOM), LATE, [DOOR], smoke=[{"file": file}])


@pytest.mark.parametrize(
    ("read_on", "level", "smoky"), [(1, None, {1, 2}), (0, None, {0, 1, 2}), (1, 1, {1})]
)
def test_smoke_climbs_to_storeys_with_no_readings(scenario, tmp_path, read_on, level, smoky):
    (table := tmp_path / "smoke.csv").write_text(f"t,x,y,level,extinction\n0,16,7,{read_on},1")
    router = routeq.open(sample("tower.toml"))
    asked = scenario([{"at": "Lobby", "count": 1}], smoke=[{"file": table, "level": level}])
    is_smoky = place(asked, router).tenability.extinction(10) > 0
    assert set(router.network.level[is_smoky]) == smoky


def test_floor_that_no_arrival_time_covers_is_warned_of(floor, clear, tmp_path):
    (file := tmp_path / "arrivals.csv").write_text("x,y,arrival_s\n3,3,30\n")
    [warning] = gaps(clear(floor(ROOM), LATE, [DOOR], hazards=[{"file": file}]).assumptions)
    assert warning.endswith("taken as clear.")


@pytest.mark.parametrize("name", ["area.geojson", "area.wkt"])
def test_an_area_needs_no_properties(floor, clear, tmp_path, name):
    wall = box(8, 0, 9, 6)
    file = tmp_path / name
    file.write_text(wall.wkt if name.endswith("wkt") else json.dumps(wall.__geo_interface__))
    assert clear(floor(ROOM), LATE, [DOOR], hazards=[{"file": file}]).summary["safe"] == 0
    smoke = [{"file": file, "extinction_per_m": 1}]
    assert clear(floor(ROOM), LATE, [DOOR], smoke=smoke).summary["safe_but_exposed"] == 1
