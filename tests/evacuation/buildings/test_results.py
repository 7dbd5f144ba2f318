import pickle

import networkx as nx
import numpy as np
import pytest
from shapely import box

import routeq
from routeq.evacuation.buildings.crowd import simulate_crowd
from routeq.evacuation.buildings.guidance import guide, network_to_plan
from routeq.evacuation.buildings.setting import BuildingSetting
from routeq.evacuation.run import Runs, place, solve
from routeq.render.evacuation import text
from routeq.samples import sample


def test_the_sample_fire_saves_everyone_sooner_than_the_nearest_exit():
    summary = routeq.evacuate(sample("tower-fire.toml")).summary
    assert summary["safe"] == summary["people"] == 290
    assert summary["plan_source"] == "planner"
    assert summary["bound_s"] < summary["clearance_s"] < summary["nearest_exit_clearance_s"]


def test_in_a_ten_storey_fire_the_plan_saves_more_than_no_plan(tmp_path, clear):
    toml = (
        sample("tower.toml")
        .read_text()
        .replace('"tower-', f'"{sample("tower.toml").parent.as_posix()}/tower-')
    )
    toml += f'[[storeys]]\nplan = "{sample("tower-upper.geojson").as_posix()}"\n' * 7
    (tmp_path / "ten.toml").write_text(toml)
    delay = {"distribution": "lognormal", "median_s": 25, "sigma": 0.4}
    people = [
        {"area": box(4, 0, 28, 14.4), "level": [*range(1, 10)], "count": 1500, "delay_s": delay}
    ]
    fires = [{"at": [6, 12], "level": 7}]
    result = clear(routeq.open(tmp_path / "ten.toml"), people, fires=fires, compare=True)
    assert 1500 > result.summary["safe"] > result.summary["nearest_exit"]["safe"]
    more = result.summary["safe"] - result.summary["unguided"]["safe"]
    assert f"If nobody is guided, {more} fewer survive." in text.warnings(result)
    assert not result.summary["passes"]
    assert text.comparison(result)[0] == ("Forecast", result.summary["forecast"])


ROOM, DOOR = box(0, 0, 8, 5), [[8, 2], [8, 3]]


def test_a_seed_gives_the_same_run_even_from_a_pickle(floor, scenario):
    asked = scenario([{"area": ROOM, "count": 40, "delay_s": None}], [DOOR])
    building = place(asked, floor(ROOM))
    first, again = (
        Runs(one).headline.crowd for one in (building, pickle.loads(pickle.dumps(building)))
    )
    other = Runs(place(asked.changed(seed=2), floor(ROOM))).headline.crowd
    assert (first.end_s == again.end_s).all()
    assert first.last_arrival_s != other.last_arrival_s


def test_people_in_a_sealed_room_are_trapped(floor, clear, tmp_path):
    router = floor(ROOM | box(10, 0, 14, 5))
    sealed = {"area": box(10, 0, 14, 5), "count": 7}
    summary = clear(router, [{"area": ROOM, "count": 5}, sealed], [DOOR]).summary
    assert (summary["safe"], summary["trapped"]) == (5, 7)
    nobody = clear(router, [sealed], [DOOR], compare=True)
    assert nobody.summary["clearance_s"] is None
    assert "no open way leads to an exit" in nobody.save(tmp_path).read_text()


def test_a_full_refuge_turns_people_away(floor, clear):
    refuge, people = {"at": DOOR, "capacity": 4}, [{"area": ROOM, "count": 10}]
    for guided in ({"guided": 0}, {"guided": 1}):
        summary = clear(floor(ROOM), people, [refuge], crowd=guided).summary
        assert (summary["safe"], summary["unsheltered"]) == (4, 6)


def test_those_inside_a_closed_area_are_led_out(floor, clear):
    result = clear(
        floor(ROOM), [{"at": [1, 1], "count": 2}], [DOOR], hazards=[{"area": box(0, 0, 3, 3)}]
    )
    assert result.summary["safe"] == 2


def test_wheelchairs_upstairs_are_trapped_since_lifts_are_off():
    people = [{"at": "Kitchen", "level": level, "count": 2} for level in (0, 1)]
    asked = routeq.Scenario(network=sample("tower.toml"), mode="wheelchair", people=people)
    result = routeq.evacuate(asked)
    assert (result.summary["safe"], result.summary["trapped"]) == (2, 2)
    assert "stairs and lifts" in result.not_safe[0].reason


def test_a_text_floor_has_its_marked_exits_and_rooms():
    asked = routeq.Scenario(network=sample("office.txt"), people=[{"at": "Kitchen", "count": 20}])
    result = routeq.evacuate(asked)
    assert result.summary["safe"] == 20
    assert result.zones[0].place == "Kitchen"
    graph = routeq.read(sample("office.txt"))
    assert all(nx.is_path(graph, group.nodes) for group in result.groups)


@pytest.mark.parametrize(
    ("people", "exits", "message"),
    [
        ({"area": ROOM, "count": 300}, [DOOR], "300 people do not fit on the 40.0 m²"),
        ({"at": [1, 1], "count": 300}, [DOOR], "do not fit"),
        ({"area": ROOM, "count": 1e11}, [DOOR], "more than fit"),
        ({"area": box(20, 0, 25, 5), "count": 3}, [DOOR], "people .* touches no floor"),
        ({"area": ROOM, "count": 3}, [[[10, 2], [10, 3]]], "exit .* touches no floor.* 2 m from"),
        ({"area": ROOM, "count": 3}, [DOOR, DOOR], "overlap"),
        ({"area": ROOM, "count": 3}, [], "no exits"),
        ({"area": ROOM, "count": 3, "exit": "Roof"}, [DOOR], "'Roof', which is no exit"),
        ({"area": ROOM, "count": 3, "level": 4}, [DOOR], "no level 4"),
    ],
)
def test_bad_input_is_named(floor, scenario, people, exits, message):
    with pytest.raises(routeq.RouteqError, match=message):
        place(scenario([people], exits), floor(ROOM))


def test_a_level_is_asked_for_and_floor_keys_are_refused_on_streets(scenario, town):
    with pytest.raises(routeq.InputError, match="fits several storeys"):
        place(scenario([{"area": ROOM, "count": 3}], network=sample("tower.toml")))
    asked = scenario([{"at": "a", "count": 1}], [{"at": "b", "shut_s": 5}], detection_s=None)
    with pytest.raises(routeq.InputError, match="shut_s is for people on foot"):
        place(asked, town([("a", "b", 10, 100)]))


@pytest.mark.parametrize(
    ("name", "reading", "exit"),
    [
        ("buw.wkt", {}, None),
        ("aknz-evac.wkt", {"cell_m": 1}, None),
        ("gallery.dxf", {}, None),
        ("iso-office.dxf", {}, None),
        ("hospital-section.png", {"image_width_m": 40}, [39, 11]),
        ("willow-2010-02-18-0.10.yaml", {}, [28, 5]),
    ],
)
def test_real_plans_evacuate(shared, clear, name, reading, exit):
    router = routeq.open(shared / "data/floors" / name, **reading)
    network = router.network
    middle = network.xy[np.abs(network.xy - np.median(network.xy, axis=0)).sum(axis=1).argmin()]
    exit = exit or network.xy[network.xy[:, 0].argmin()].tolist()
    exits = [] if router.places.exits() else [exit]
    people = [{"area": box(*network.bounds), "count": 100}]
    result = clear(router, people, exits)
    goals = [network.node_ids.item(node) for door in result.problem.exits for node in door.nodes]
    joined = np.isfinite(router.policy(goals).by_node()[0])[result.problem.occupants.node]
    assert (result.run.is_safe == joined).all()
    assert joined.sum() > 50
    if len(result.problem.layout.openings) < 400:  # more would take a while
        burning = clear(router, people, exits, fires=[{"at": middle.tolist(), "from_s": 20}])
        assert burning.summary["safe"] > 0


def test_an_area_for_people_can_hold_a_fire_and_names_its_rooms(shared, clear):
    router = routeq.open(shared / "data/floors/gallery.dxf")
    result = clear(router, [{"at": "P3", "count": 5, "delay_s": 900}], fires=[{"at": "p3"}])
    start = router.network.xy[result.problem.tenability.burns_s.argmin()]
    assert start == pytest.approx([-14, -2.5], abs=1)
    assert result.not_safe[0].place == "P3, west"


def test_a_time_that_one_late_starter_sets_is_explained(floor, clear):
    late, crowd = ([{"area": ROOM, "count": n, "delay_s": s}] for n, s in ((1, 600), (60, 10)))
    assert "only after 10 min" in text.bound(clear(floor(ROOM), late + crowd, [DOOR]))
    assert "only after" not in text.bound(clear(floor(ROOM), crowd, [DOOR]))


def test_the_report_has_a_buildings_sections(tmp_path):
    result = routeq.evacuate(sample("tower-fire.toml"))
    page = result.save(tmp_path).read_text()
    for phrase in ("Replay", "simple zone model", "Guided beside unguided", "Cost to go"):
        assert phrase in page
    for phrase in ("Time available less time needed", "Longest queue", "West stair, level 1"):
        assert phrase in page
    assert len(result.replay) <= 101
    assert len(result.replay[0].person) == 290
    assert not len(result.replay[-1].person)
    assert "slider" in str(result.to_map().data())


@pytest.mark.parametrize(
    ("keys", "users"), [({"capacity": 9}, 0), ({"shelter": True}, 0), ({}, 3)], ids=str
)
def test_nobody_is_safe_in_a_refuge_that_the_fire_will_reach(floor, clear, keys, users):
    people, fires = [{"at": [1, 1], "count": 3}], [{"at": [1, 4], "from_s": 300}]
    refuge = {"at": [[0, 0], [0, 2]], **keys}
    summary = clear(floor(ROOM), people, [refuge, DOOR], fires=fires).summary
    assert [exit["people"] for exit in summary["exits"]] == [users, 3 - users]


def test_a_table_of_exits_gives_their_widths_and_when_they_shut(floor, clear, tmp_path):
    (file := tmp_path / "doors.csv").write_text("name,x,y,Width (m),shut_s\nA,0,2,,5\nB,8,2,0.8,\n")
    people = [{"at": [1, 2], "count": 2, "delay_s": 10}]
    doors = clear(floor(ROOM), people, [{"file": file}]).doors
    assert [(door.name, door.width_m) for door in doors] == [("B", 0.8)]


def test_rows_of_other_storeys_are_not_taken_for_this_one(floor, clear, tmp_path):
    (file := tmp_path / "staff.csv").write_text("x,y,floor,count\n2,2,0,4\n2,2,1,5\n")
    exits = [{"at": DOOR, "level": 0}]
    with pytest.raises(routeq.InputError, match="floor 0, 1, but the plan has one storey"):
        clear(floor(ROOM), [{"file": file}], exits)
    with pytest.raises(routeq.InputError, match="but its entry has level"):
        clear(floor(ROOM, ROOM), [{"file": file, "level": 0}], exits)
    assert clear(floor(ROOM), [{"file": file, "where": {"floor": 0}}], exits).summary["safe"] == 4


def test_the_plans_figures_are_those_of_its_own_run():
    fires = [{"at": [24.75, 2.25], "level": 0, "speed_m_s": 0.1}]
    asked = routeq.Scenario.load(sample("tower-fire.toml")).changed(seed=4, fires=fires)
    result = routeq.evacuate(asked)
    summary, again = result.summary, simulate_crowd(result.problem, result.guidance, 1.0)
    assert (again.end_s == result.run.end_s).all()
    assert summary["safe"] == summary["guided"]["safe"] == again.safe
    summary["partial_compliance"]["safe"] = summary["safe"] + 3
    told = "Fewer guided would do better: if only 70% follow the plan, 3 more survive"
    assert any(warning.startswith(told) for warning in text.warnings(result))


@pytest.mark.parametrize("guided", [0, 0.5, 1])
def test_the_nearest_exit_once_adopted_is_the_plan_of_every_run(
    floor, scenario, monkeypatch, tmp_path, guided
):
    """The planner is made to hold everybody until the room has burnt."""

    def misleading(setting):
        guidance = guide(setting.problem, network_to_plan(setting.problem))
        return setting._followed(guidance._replace(leave_s=600.0))

    asked = scenario([{"area": ROOM, "count": 20}], [DOOR], crowd={"guided": guided})
    building = place(asked.changed(hazards=[{"area": ROOM, "from_s": 300}]), floor(ROOM))
    monkeypatch.setattr(BuildingSetting, "make_plan", misleading)
    result = solve(building)
    assert result.summary["plan_source"] == "nearest_exit"
    assert {figures["safe"] for _, figures in text.comparison(result)} == {20}
    assert text.comparison(result)[1][0].startswith("This plan") == (guided == 1)
    assert text.comparison(result)[1][0] in result.save(tmp_path).read_text()


def test_the_last_safe_departure_is_before_smoke_makes_the_way_untenable(floor, clear):
    def leaving(delay_s):
        people = [{"at": [20, 5], "count": 5, "delay_s": delay_s}]
        return clear(floor(box(0, 0, 30, 10)), people, [[[30, 4], [30, 5]]], fires=[{"at": [2, 5]}])

    latest_s = min(group.latest_s for group in leaving(0).groups)
    assert 30 < latest_s < 60
    assert leaving(latest_s - 1).summary["safe_but_exposed"] == 0
    assert leaving(latest_s + 3).summary["safe_but_exposed"] > 0


def test_one_person_s_exposure_does_not_cost_everybody_the_quicker_plan(samples):
    """With this seed the first plan exposes 28, and the nearest exit 27 in 15 s more."""
    floor = "POLYGON ((4 0.5, 27 0.5, 27 11, 10 11, 4 0.5))"
    delay = {"distribution": "uniform", "max_s": 90}
    scenario = routeq.Scenario(
        network=samples / "tower.toml",
        people=[{"area": floor, "level": 1, "count": 150, "delay_s": delay}],
        fires=[{"at": [26, 12], "level": 1}],
        exits=[{"at": "Main entrance"}, {"at": [18, 0.3], "level": 0, "name": "New"}],
        detection_s=0,
        seed=1,
    )
    runs = routeq.evacuate(scenario).runs
    assert runs["plan"].safe == 150
    assert runs["plan"].crowd.safe_but_exposed <= runs["nearest_exit"].crowd.safe_but_exposed
    assert runs["plan"].last_arrival_s < runs["forecast"].last_arrival_s
