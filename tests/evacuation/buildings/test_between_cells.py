"""What lies between the cells of a floor counts too: on a flight, or under a stride."""

import json

import pytest
import shapely
from shapely import box

import routeq

GROUND, UPSTAIRS = box(0, 0, 10, 2), box(16, 0, 20, 2)
STAIR = "[[stairs]]\nbottom = [[10, 0.4], [10, 1.6]]\ntop = [[16, 0.4], [16, 1.6]]\n"
ON_THE_FLIGHT = box(11, 0, 15, 2).wkt
WEST = [[[0, 0], [0, 2]]]
SLOW = [{"at": [16.5, 1], "level": 1, "count": 1, "stair_speed_m_s": 0.2}]  # 33 s on the flight


@pytest.fixture
def house(floor):
    return floor(GROUND, UPSTAIRS, toml=STAIR)


def test_smoke_on_a_flight_fails_those_who_take_it(house, clear):
    smoke = [{"area": ON_THE_FLIGHT, "extinction_per_m": 1}]
    assert clear(house, SLOW, [{"at": WEST[0], "level": 0}]).summary["passes"]
    summary = clear(house, SLOW, [{"at": WEST[0], "level": 0}], smoke=smoke).summary
    assert (summary["passes"], summary["safe_but_exposed"]) == (False, 1)


def test_a_reading_on_a_flight_counts(house, clear, tmp_path):
    rows = ["time_s,x,y,level,visibility_m", "0,2,1,0,100", "0,9,1,0,100", "0,12,1,0,1"]
    (file := tmp_path / "smoke.csv").write_text("\n".join(rows))
    result = clear(house, SLOW, [{"at": WEST[0], "level": 0}], smoke=[{"file": file}])
    assert not result.summary["passes"]


@pytest.mark.parametrize(("from_s", "safe"), [(10, 0), (60, 1)])
def test_a_hazard_overcomes_whoever_is_on_the_flight(house, clear, from_s, safe):
    hazards = [{"area": ON_THE_FLIGHT, "from_s": from_s}]
    result = clear(house, SLOW, [{"at": WEST[0], "level": 0}], hazards=hazards)
    assert (result.summary["safe"], result.summary["overcome"]) == (safe, 1 - safe)


@pytest.mark.parametrize("column", range(20, 24))
def test_nobody_strides_over_one_row_of_readings(floor, clear, tmp_path, column):
    rows = [
        f"0,{0.25 + x / 2},{0.25 + y / 2},{1 if x == column else 100}"
        for x in range(24)
        for y in range(8)
    ]
    (file := tmp_path / "smoke.csv").write_text("\n".join(["time_s,x,y,visibility_m", *rows]))
    people = [{"at": [7, 0.25], "count": 1}]
    result = clear(floor(box(0, 0, 12, 4)), people, [[[12, 3], [12, 4]]], smoke=[{"file": file}])
    assert not result.summary["forecast"]["passes"]
    with pytest.raises(routeq.InputError, match="takes no co_ppm"):
        clear(floor(box(0, 0, 12, 4)), people, WEST, smoke=[{"file": file, "co_ppm": 10}])


def test_a_width_that_the_plan_states_for_an_exit_is_used(clear, tmp_path):
    shapes = [(box(0, 0, 10, 4), {"kind": "floor"})]
    shapes += [(shapely.LineString([(0, 1), (0, 3)]), {"kind": "exit", "width_m": 0.8})]
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": about}
        for shape, about in shapes
    ]
    file = tmp_path / "hall.geojson"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    result = clear(routeq.open(file), [{"area": box(0, 0, 10, 4), "count": 65}])
    assert result.summary["clearance_s"] == pytest.approx(65 / (1.3 * (0.8 - 0.3)), rel=0.1)


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize(("x", "safe"), [(5.05, 0), (5.15, 1)])
def test_people_stay_on_their_own_side_of_a_thin_closure(floor, clear, x, safe, count):
    closures = [{"area": box(5.09, 0, 5.11, 6)}]
    people = [{"at": [x, 3], "count": count}]
    result = clear(floor(box(0, 0, 12, 6)), people, [[[12, 2], [12, 4]]], closures=closures)
    assert result.summary["safe"] == safe * count


@pytest.mark.parametrize("east_m", [5.11, 5.3])
def test_no_caller_is_led_from_the_far_side_of_a_thin_closure(floor, scenario, east_m):
    router = floor(box(0, 0, 12, 6))
    closure = box(5.09, 0, east_m, 6)
    exits = [{"at": [[x, 2], [x, 4]], "name": name} for x, name in ((0, "West"), (12, "East"))]
    asked = scenario([{"at": [11, 1], "count": 1}], exits, closures=[{"area": closure}])
    wayfinder = routeq.Wayfinder(routeq.evacuate(asked, router=router), router)
    assert [wayfinder.way_out((x, 3), at_s=0).exit for x in (5.05, east_m + 0.01)] == [
        "West",
        "East",
    ]
    assert router.policy([(11, 3)], avoid=closure).cost((5.05, 3)) == float("inf")


@pytest.mark.parametrize("from_s", [0, 5])
@pytest.mark.parametrize(
    "area",
    [box(5.35, 1, 5.45, 5), shapely.LineString([(5.4, 1), (5.4, 5)]), shapely.Point(5.6, 3)],
)
@pytest.mark.parametrize(("x", "safe"), [(0, 0), (12, 4)])
def test_no_group_is_put_across_a_thin_hazard(floor, clear, area, from_s, x, safe):
    hazards = [{"area": box(5.3, 0, 5.32, 6), "from_s": from_s}]
    people = [{"area": area, "count": 4, "delay_s": 10}]
    router = floor(box(0, 0, 12, 6))
    assert clear(router, people, [[[x, 2], [x, 4]]], hazards=hazards).summary["safe"] == safe


def test_a_group_still_stands_where_a_hazard_is_to_come(floor, clear):
    hazards = [{"area": box(0, 0, 5, 6), "from_s": 5}]
    people = [{"at": [5.2, 3], "count": 20, "delay_s": 10}]
    result = clear(floor(box(0, 0, 12, 6)), people, [[[12, 2], [12, 4]]], hazards=hazards)
    assert 5 <= result.summary["overcome"] <= 10


def test_no_group_spreads_into_a_closure_and_leaves_by_its_far_side(floor, clear):
    closures = [{"area": box(5.2, 0, 5.3, 6)}]
    people = [{"at": [5.7, 3], "count": 10}]
    result = clear(floor(box(0, 0, 12, 6)), people, [[[0, 2], [0, 4]]], closures=closures)
    assert result.summary["safe"] == 0
