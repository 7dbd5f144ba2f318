import json

import numpy as np
import pytest
from shapely import box

import routeq
from routeq.errors import InputError
from routeq.render.evacuation import text, verdict_text

ROOM = box(0, 0, 20, 10)
LINKS = """
[[stairs]]
at = [[20, 0], [20, 1.2]]
length_m = 6.2
[[lifts]]
name = "Car"
at = [[20, 8], [20, 9.2]]
"""
DOOR = {"name": "Door", "at": [[0, 4], [0, 6]], "level": 0}
REFUGE = {"name": "Refuge", "at": [[0, 4], [0, 6]], "level": 1, "capacity": 2}
WALKERS = {"area": ROOM, "level": 1, "count": 30}
USERS = {"at": [10, 5], "level": 1, "count": 3, "mode": "wheelchair"}
SHARES = pytest.mark.parametrize("crowd", [{"guided": 1}, {"guided": 0, "leaders": 0.2}])


@pytest.fixture
def two(floor):
    return floor(ROOM, ROOM, toml=LINKS)


def safe_by_mode(figures):
    return {mode: (run["safe"], run["people"]) for mode, run in figures["by_mode"].items()}


def users_of(result, kind):
    return sum(door.people for door in result.doors if door.kind == kind)


@SHARES
def test_with_stairs_and_an_ordinary_lift_wheelchair_users_are_not_safe(two, clear, crowd):
    result = clear(two, [WALKERS, USERS], [DOOR], crowd=crowd)
    for figures in result.summary, result.summary["nearest_exit"]:
        assert safe_by_mode(figures) == {"walk": (30, 30), "wheelchair": (0, 3)}
        assert [run["passes"] for run in figures["by_mode"].values()] == [True, False]
        assert not figures["passes"]
    assert "free of stairs" in result.not_safe[0].reason


def test_a_helped_user_takes_the_transfer_and_the_stair_at_its_speed(two, clear):
    def clearance_s(**keys):
        user = {"at": [18, 1], "level": 1, "count": 1, "speed_m_s": 1} | keys
        return clear(two, [user], [DOOR]).summary["clearance_s"]

    extra_s = clearance_s(mode="wheelchair", helped=True) - clearance_s(stair_speed_m_s=1)
    assert extra_s == pytest.approx(60 + 6.2 / 0.31 - 6.2, abs=0.3)


@SHARES
def test_an_evacuation_lift_takes_wheelchair_users_one_at_a_time(two, clear, crowd):
    people = [WALKERS, USERS | {"helped": True}]
    result = clear(two, people, [DOOR], evacuation_lifts=["Car"], crowd=crowd)
    assert safe_by_mode(result.summary) == {"walk": (30, 30), "wheelchair": (3, 3)}
    assert (users_of(result, "lift"), users_of(result, "stair")) == (3, 30)
    out_s = np.sort(result.run.end_s[result.problem.occupants.mobility > 0])
    assert np.diff(out_s) == pytest.approx(2 * (30 + 3), abs=1)


@SHARES
def test_a_refuge_is_kept_for_those_with_no_other_way(two, clear, crowd):
    result = clear(two, [WALKERS, USERS], [DOOR, REFUGE], crowd=crowd)
    summary = result.summary
    assert any("2 are left in a refuge" in warning for warning in text.warnings(result))
    assert safe_by_mode(summary) == {"walk": (30, 30), "wheelchair": (2, 3)}
    assert (summary["in_refuge"], summary["unsheltered"]) == (2, 1)
    assert summary["by_mode"]["walk"]["in_refuge"] == 0


@pytest.mark.parametrize("keys", [{}, {"shelter": False}, {"capacity": None}])
def test_somebody_left_in_a_refuge_is_safe_but_fails_the_run(two, clear, keys):
    people = [WALKERS, USERS | {"count": 2}]
    result = clear(two, people, [DOOR, REFUGE | keys])
    assert not result.run.passes
    for run in result.summary, result.summary["forecast"]:
        assert (run["safe"], run["in_refuge"], run["passes"]) == (32, 2, False)
        assert [own["passes"] for own in run["by_mode"].values()] == [True, False]
        assert "Left in a refuge: 2 people" in verdict_text.headline(run)


def test_the_wait_for_a_lift_is_spent_in_its_lobby(two, clear):
    user = {"at": [19.7, 8.6], "level": 1, "count": 1, "mode": "wheelchair"}
    smoke = [{"area": ROOM, "level": 1, "extinction_per_m": 1, "co_ppm": 3000, "from_s": 10}]
    summary = clear(two, [user], [DOOR], evacuation_lifts=["Car"], smoke=smoke).summary
    assert (summary["safe"], summary["passes"]) == (1, False)
    assert summary["aset_margin_s"] == pytest.approx(10 - 33, abs=1.5)
    assert summary["max_fed"] == pytest.approx(2.764e-5 * 3000**1.036 * 23 / 60, rel=0.15)


def test_smoke_passes_a_door_that_no_wheelchair_does(scenario, tmp_path):
    (plan := tmp_path / "plan.wkt").write_text(
        (box(0, 0, 8, 10) | box(8, 4, 8.2, 4.7) | box(8.2, 0, 12, 10)).wkt
    )
    user = {"at": [6, 5], "count": 1, "mode": "wheelchair", "delay_s": 120}
    asked = scenario([user], [DOOR], network=plan, fires=[{"at": [11, 9]}])
    assert routeq.evacuate(asked).summary["tightest"]["limit"] == "visibility"


@pytest.mark.parametrize("air", [{"extinction_per_m": 0.4}, {"co_ppm": 5000}])
def test_nobody_is_safe_in_a_refuge_that_turns_untenable(two, clear, air):
    smoke = [{"area": ROOM, "level": 1, "from_s": 900} | air]
    result = clear(two, [WALKERS, USERS | {"count": 2}], [DOOR, REFUGE], smoke=smoke)
    assert safe_by_mode(result.summary) == {"walk": (30, 30), "wheelchair": (0, 2)}
    assert not result.summary["passes"]
    assert "left in a refuge" in result.not_safe[0].reason


def test_walkers_pass_a_refuge_that_will_fail(two, clear):
    smoke = [{"area": ROOM, "level": 1, "extinction_per_m": 1, "from_s": 900}]
    summary = clear(two, [WALKERS], [DOOR, REFUGE], smoke=smoke).summary
    assert (summary["safe"], summary["nearest_exit"]["safe"], summary["in_refuge"]) == (30, 30, 0)


@pytest.mark.parametrize(("width_m", "safe"), [(0.6, 0), (0.9, 3)])
def test_a_wheelchair_needs_a_wide_enough_door(floor, clear, width_m, safe):
    plan = box(0, 0, 8, 10) | box(8, 4, 8.2, 4 + width_m) | box(8.2, 0, 20, 10)
    people = [WALKERS | {"level": 0}, USERS | {"level": 0, "helped": True}]
    summary = clear(floor(plan), people, [DOOR]).summary
    assert safe_by_mode(summary) == {"walk": (30, 30), "wheelchair": (safe, 3)}


def test_a_wheelchair_takes_the_turn_of_several_at_a_door(floor, clear):
    people = [{"area": ROOM, "count": 60, "mode": "wheelchair"}]
    result = clear(floor(ROOM), people, [[[0, 4], [0, 5]]])
    assert result.doors[0].flow_per_s == pytest.approx(0.91 / 2.5, rel=0.02)


def test_helpers_find_the_stairs_when_all_are_in_wheelchairs(two, scenario, tmp_path):
    (tmp_path / "room.wkt").write_text(ROOM.wkt)
    (tmp_path / "two.toml").write_text('[[storeys]]\nplan = "room.wkt"\n' * 2 + LINKS)
    asked = scenario([USERS | {"helped": True}], [DOOR], network=tmp_path / "two.toml")
    assert routeq.evacuate(asked).summary["safe"] == 3


@pytest.mark.parametrize(
    ("entry", "keys", "message"),
    [
        ({"mode": "drive"}, {}, "walk"),
        ({"helped": True}, {}, "for wheelchair users"),
        ({}, {"evacuation_lifts": ["Goods"]}, "Its lifts are Car"),
    ],
)
def test_what_cannot_be_is_refused(two, clear, entry, keys, message):
    with pytest.raises(InputError, match=message):
        clear(two, [WALKERS | entry], [DOOR], **keys)


@pytest.mark.parametrize("seed", range(4))
def test_in_any_fire_nobody_takes_a_way_that_is_not_theirs(two, clear, seed):
    random = np.random.default_rng(seed)
    fire = {"at": random.uniform((2, 1), (18, 9)).tolist(), "level": seed % 2, "speed_m_s": 0.1}
    people = [WALKERS, USERS, USERS | {"helped": True}]
    keys = {"fires": [fire], "evacuation_lifts": ["Car"], "seed": seed}
    result = clear(two, people, [DOOR, REFUGE], crowd={"guided": seed / 3, "leaders": 0.1}, **keys)
    layout, walks = result.problem.layout, result.walks
    side = layout.steps.side[walks.step]
    mobility = result.problem.occupants.mobility[walks.person[side >= 0]]
    assert not layout.sides_of_kind("stair")[side[side >= 0][mobility == 1]].any()
    assert not layout.sides_of_kind("lift")[side[side >= 0][mobility == 0]].any()


def test_people_in_a_refuge_do_not_reach_the_street(scenario, tmp_path):
    (tmp_path / "room.wkt").write_text(ROOM.wkt)
    (tmp_path / "two.toml").write_text('[[storeys]]\nplan = "room.wkt"\n' * 2 + LINKS)
    (hall := tmp_path / "hall.toml").write_text(
        """network = "two.toml"
        people = [
          { at = [10, 5], level = 1, count = 5 },
          { at = [5, 5], level = 1, count = 2, mode = "wheelchair" },
        ]
        exits = [
          { at = [[0, 4], [0, 6]], level = 0 },
          { at = [[0, 4], [0, 6]], level = 1, name = "Refuge", capacity = 2 },
        ]"""
    )
    (town := tmp_path / "town.edges.csv").write_text("from,to,time_s\na,b,60\n")
    people = [{"at": "a", "building": hall}]
    result = routeq.evacuate(scenario(people, ["b"], network=town, mode="walk", detection_s=None))
    assert (result.summary["safe"], result.summary["trapped"]) == (5, 2)
    assert result.not_safe[0].place == "hall: Refuge"


@pytest.mark.parametrize(
    ("people", "smoke", "exit"),
    [
        ([WALKERS], [], "Door"),
        ([WALKERS, USERS], [], "Door"),
        ([WALKERS], [{"area": ROOM, "level": 1, "extinction_per_m": 1, "from_s": 900}], "Door"),
    ],
)
def test_no_caller_on_foot_is_sent_to_a_refuge_while_the_stair_is_open(
    two, scenario, people, smoke, exit
):
    people = [entry | {"at": [18, 5], "area": None, "count": 2} for entry in people]
    asked = scenario(people, [DOOR, REFUGE | {"capacity": 9}], smoke=smoke)
    wayfinder = routeq.Wayfinder(routeq.evacuate(asked, router=two), two)
    assert wayfinder.way_out((2, 5, 1), at_s=0).exit == exit


@SHARES
def test_walkers_take_a_refuge_only_when_the_stair_is_cut(two, clear, crowd):
    exits = [DOOR, REFUGE | {"capacity": None}]
    for closures, in_refuge in ([], 0), ([{"area": box(19, 0, 20, 2), "level": 0}], 30):
        summary = clear(two, [WALKERS], exits, closures=closures, crowd=crowd).summary
        for run in summary, summary["forecast"], summary["nearest_exit"]:
            assert (run["safe"], run["in_refuge"]) == (30, in_refuge)


@pytest.mark.parametrize(("mode", "goal"), [("walk", "Door"), ("wheelchair", "Refuge")])
def test_a_route_ends_in_a_refuge_only_for_want_of_a_way_out(cli, scenario, tmp_path, mode, goal):
    (tmp_path / "room.wkt").write_text(ROOM.wkt)
    text = '[[storeys]]\nplan = "room.wkt"\n' * 2 + LINKS
    for level, name in enumerate(["Door", "Refuge"]):
        text += f'[[exits]]\nname = "{name}"\nat = [[0, 4], [0, 6]]\nlevel = {level}\n'
    (plan := tmp_path / "two.toml").write_text(text)
    _, out, _ = cli("escape", plan, "--from", "2,5,1", "--mode", mode, "--json")
    [route] = json.loads(out)["routes"]
    assert (route["to"], "in_refuge" in route) == (goal, goal == "Refuge")
    result = routeq.evacuate(scenario([WALKERS | {"count": 2}], network=plan, mode=mode))
    assert result.summary["safe"] == 2
    assert routeq.Wayfinder(result).way_out((2, 5, 1), at_s=0).exit == goal


@pytest.mark.parametrize("stops", ["", "levels = [0, 2]"])
@pytest.mark.parametrize(
    ("area", "from_s", "safe"),
    [(ROOM, 0, 0), (ROOM, 30, 0), (ROOM, 90, 1), (box(0, 0, 9, 9), 0, 1)],
)
def test_no_lift_passes_through_a_hazard(floor, clear, stops, area, from_s, safe):
    three = floor(ROOM, ROOM, ROOM, toml=LINKS + stops)
    hazards = [{"area": area, "level": 1, "from_s": from_s}]
    user = USERS | {"level": 2, "count": 1}
    result = clear(three, [user], [DOOR], evacuation_lifts=["Car"], hazards=hazards)
    assert result.summary["safe"] == safe


@pytest.mark.parametrize("kind", ["arrivals", "fire"])
@pytest.mark.parametrize(("is_by_shaft", "safe"), [(True, 0), (False, 1)])
def test_no_express_lift_passes_a_burning_storey(floor, clear, tmp_path, kind, is_by_shaft, safe):
    three = floor(ROOM, ROOM, ROOM, toml=LINKS + "levels = [0, 2]\n")
    seat = 20 if is_by_shaft else 0
    rows = [f"{x},{y},{0 if x == seat else 9000}" for x in range(0, 21, 2) for y in range(0, 11, 2)]
    (file := tmp_path / "arrivals.csv").write_text("\n".join(["x,y,arrival_s", *rows]))
    keys = {"hazards": [{"file": file, "level": 1}]}
    if kind == "fire":
        keys = {"fires": [{"at": [seat, 8.6], "level": 1, "smoke_speed_m_s": 0}]}
    user = USERS | {"level": 2, "count": 1, "delay_s": 30}
    assert clear(three, [user], [DOOR], evacuation_lifts=["Car"], **keys).summary["safe"] == safe
