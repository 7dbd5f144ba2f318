import multiprocessing
import os
import signal
from collections import Counter
from datetime import UTC, datetime, timedelta

import networkx as nx
import numpy as np
import pytest
import shapely

import routeq
from routeq.evacuation.live.earlier_way import token_of
from routeq.service import limits
from routeq.service.api.escape import escape
from routeq.service.evacuation.jobs import Jobs, planned
from routeq.service.replica import Replica
from routeq.service.replies import parsed
from tests.serving import Server, eventually


def box(x, y, half=10):
    return shapely.box(x - half, y - half, x + half, y + half)


class Evacuation:
    """A scenario in force in this process, at any time on its clock."""

    def __init__(self, network, folder, /, **keys):
        self.router = routeq.Router(network, state=folder / "state")
        scenario = routeq.Scenario(**keys)
        self.live = planned(self.router.network, folder / "state", scenario, False).live
        self.replica = Replica(self.router)

    def ask(self, x, y, at_s=0, **more):
        self.live.started = datetime.now().timestamp() - at_s
        query = "&".join(f"{key}={value}" for key, value in {"x": x, "y": y, **more}.items())
        way = parsed(self.replica.answer(self.live, escape, query.encode()))
        return way | {"line": way["exit"] and shapely.geometry.shape(way["geometry"])}


@pytest.fixture
def fork(tmp_path):
    """From Home: West is 1 km away, or 1.8 km by a back road, and East is 2 km."""
    graph = nx.Graph()
    places = {"Home": (0, 0), "West": (-1000, 0), "Back": (-500, 750), "East": (2000, 0)}
    for name, (x, y) in places.items():
        graph.add_node(name, x=x, y=y)
    for a, b in ("Home", "West"), ("Home", "Back"), ("Back", "West"), ("Home", "East"):
        length = float(np.hypot(*np.subtract(places[a], places[b])))
        graph.add_edge(a, b, length=length, travel_time=length / 10)
    keys = {
        "people": [{"at": "Home", "count": 100, "delay_s": 0}],
        "exits": [{"at": "West", "capacity": 30}, {"at": "East", "capacity": 70}],
        "people_per_vehicle": 1,
        "margin_s": 0,
    }
    return lambda **more: Evacuation(graph, tmp_path, **keys | more)


def test_callers_are_spread_as_planned_and_can_keep_their_exit(fork):
    town = fork()
    assert Counter(town.ask(0, 0)["exit"] for _ in range(100))["West"] in (29, 30, 31)
    assert Counter(town.ask(40, 3)["exit"] for _ in range(100))["West"] in (29, 30, 31)
    assert {town.ask(0, 0, exit="West")["exit"] for _ in range(10)} == {"West"}
    assert town.ask(1200, 0, exit="East")["length_m"] == pytest.approx(800)


def on_the_back_road(town):
    """The keys of a caller who was sent round by it while the short road was closed."""
    closure = town.router.close(road=("Home", "West"))
    way = town.ask(0, 0, steps="true")["way"]
    town.router.reopen(closure)
    return {"exit": "West", "way": way, "steps": "true"}


def test_a_caller_keeps_their_way_until_they_leave_it_or_it_is_closed(fork):
    town = fork(exits=[{"at": "West"}])
    earlier = on_the_back_road(town)
    assert town.ask(-50, 75, exit="West")["length_m"] == pytest.approx(1090, abs=1)
    for x, y, length_m in (-50, 75, 1713), (30, 0, 1833), (-980, 30, 36):  # the second is astray
        way = town.ask(x, y, **earlier)
        assert (way["way"], round(way["length_m"])) == (earlier["way"], length_m)
    left = town.ask(100, 0, **earlier)
    town.router.close(box(-750, 375))
    cut = town.ask(-50, 75, **earlier)
    assert [round(way["length_m"]) for way in (left, cut)] == [1100, 1090]
    assert earlier["way"] not in (left["way"], cut["way"])
    assert town.ask(-700, 450, **earlier)["way"] != earlier["way"]  # within sight of the end


def test_a_way_is_not_kept_into_a_coming_hazard(fork):
    town = fork(exits=[{"at": "West"}], hazards=[{"area": box(-750, 375).wkt, "from_s": 1000}])
    earlier = on_the_back_road(town)
    ways = [town.ask(-50, 75, at_s, **earlier) for at_s in (800, 900)]
    assert [(round(way["length_m"]), way["urgency"]) for way in ways] == [
        (1713, "ample"),
        (1090, "ample"),
    ]


def test_until_the_order_to_leave_a_caller_has_the_time_that_they_have_then(fork):
    town = fork(exits=[{"at": "East"}], hazards=[{"area": box(1000, 0).wkt, "from_s": 1000}])
    assert town.ask(0, 0, at_s=-10_800)["leave_within_s"] == 800


def test_a_way_that_is_none_of_this_map_or_exit_is_ignored(fork):
    town = fork()
    east = town.ask(0, 0, exit="East", steps="true")["way"]
    jumbled = (token_of(np.array([a, b])) for a in range(9) for b in range(9))
    for way in "x", "AAAA", "%C3%A4", "=", east, *jumbled:
        line = town.ask(0, 0, exit="West", way=way)["line"]
        assert (line.coords[0], line.coords[-1]) == ((0, 0), (-1000, 0))
        assert round(line.length) in (1000, 1803)


def test_no_way_leads_over_a_road_while_it_is_shut(fork):
    shut = {"road": ["Home", "West"], "from_s": 1000, "until_s": 2000}
    town = fork(
        people=[{"at": "Home", "count": 1, "delay_s": 0}], exits=[{"at": "West"}], closures=[shut]
    )
    lengths = [round(town.ask(0, 0, at_s)["length_m"]) for at_s in (0, 1500, 2500)]
    assert lengths == [1000, 1803, 1000]


def test_callers_outside_the_plan_do_not_overfill_a_shelter(fork):
    town = fork(exits=[{"at": "West", "capacity": 110}, {"at": "East", "capacity": 120}])
    room = dict(zip(("West", "East"), map(int, town.live._spare), strict=True))
    assert {town.ask(-500, 750, exit="West")["exit"] for _ in range(200)} == {"West"}  # one caller
    ways = [town.ask(-500, 750) for _ in range(131)]
    assert Counter(way["exit"] for way in ways[:130]) == room
    assert [way["may_be_full"] for way in ways] == [False] * 130 + [True]
    assert town.ask(0, 0)["planned"]


def test_those_whose_shelter_is_lost_share_the_room_that_is_left(fork):
    shelters = {"West": 100, "Back": 20, "East": 100}
    town = fork(exits=[{"at": name, "capacity": room} for name, room in shelters.items()])
    told = [town.ask(0, 0)["exit"] for _ in range(100)]
    assert told.count("West") > 50
    town.router.close(box(-1000, 0))
    retold = Counter(town.ask(0, 0, exit=exit)["exit"] for exit in told)
    assert retold.keys() == {"Back", "East"}
    assert retold["Back"] in (19, 20, 21)


def test_closures_repair_the_way_until_there_is_none(fork):
    town = fork()
    town.router.close(box(-500, 0))
    assert town.ask(0, 0, exit="West")["length_m"] == pytest.approx(1802.8, abs=0.1)
    town.router.close(box(-1000, 0))
    way = town.ask(0, 0, exit="West")
    assert (way["exit"], way["planned"], way["may_be_full"]) == ("East", False, True)
    last = town.router.close(box(1000, 0))
    assert town.ask(0, 0)["code"] == "NoWayOut"
    assert town.ask(1005, 0)["length_m"] == pytest.approx(995)  # led out
    town.router.reopen(last)
    assert town.ask(0, 0)["exit"] == "East"


def test_a_closure_that_the_plan_went_round_can_be_lifted(fork):
    closure = fork().router.close(box(0, 0, 300).exterior)
    town = fork()
    assert town.ask(0, 0)["code"] == "NoWayOut"
    town.router.reopen(closure)
    assert town.ask(0, 0)["code"] == "Ok"


def test_nobody_is_sent_where_the_hazard_will_be_first(fork):
    hazards = [
        {"area": box(-500, 0).wkt, "from_s": 500},
        {"area": box(-250, 375).wkt, "from_s": 900},
    ]
    town = fork(hazards=hazards, exits=[{"at": "West"}])
    assert town.ask(0, 0, 450)["length_m"] > 1800
    assert town.ask(0, 0, 700)["leave_within_s"] == 109
    assert town.ask(0, 0, 850)["late_by_s"] == 41
    assert town.ask(0, 0, 901)["code"] == "NoWayOut"
    assert town.ask(-600, 0, 2000)["length_m"] == pytest.approx(400)


def test_the_way_ends_at_the_shelter_and_not_at_its_junction(fork):
    town = fork(exits=[{"at": [1200, 100], "name": "School"}])  # 800 m short of East
    walk_s = town.live.problem.exits[0].last_stretch_s - 80
    for x in 0, 1100, 1500, 2000:
        way = town.ask(x, 0)
        assert way["line"].coords[-1] == (1200, 0)
        assert way["length_m"] == pytest.approx(abs(1200 - x))
        assert way["time_s"] == pytest.approx(abs(1200 - x) / 10 + walk_s)
    assert walk_s > 60


def test_a_closure_between_a_junction_and_its_shelter_is_obeyed(fork):
    keys = {"exits": [{"at": [-700, 0], "name": "School"}, {"at": [1900, 100], "name": "Hall"}]}
    town = fork(**keys)
    town.router.close(street := box(-850, 0))
    assert town.ask(-1000, 0)["length_m"] == pytest.approx(2502.8, abs=0.1)  # by Back and Home
    assert not town.ask(0, 0)["line"].intersects(street)
    town.router.close(box(1900, 50))
    assert town.ask(2000, 0)["exit"] == "School"
    assert fork(**keys).ask(0, 0)["line"].coords[:] == [(0, 0), (-700, 0)]  # as planned again


def test_the_walk_to_the_street_must_be_ahead_of_the_hazard(fork):
    town = fork(hazards=[{"area": box(0, -100).wkt, "from_s": 1000}])
    assert town.ask(0, 0, exit="East")["leave_within_s"] is None
    assert 800 < town.ask(0, -200, exit="East")["leave_within_s"] < 950
    assert town.ask(0, -200, 990)["urgency"] == "late"
    assert town.ask(0, -200, 1001)["code"] == "NoWayOut"


def test_a_street_that_the_hazard_has_touched_is_timed_by_the_part_that_is_used(fork):
    hazards = [{"area": box(x, 0).wkt, "from_s": at_s} for x, at_s in ((1900, 100), (500, 600))]
    town = fork(hazards=hazards, exits=[{"at": "West"}])
    assert town.ask(1000, 0, 200)["leave_within_s"] == 299
    assert town.ask(1000, 0, 590)["urgency"] == "late"
    assert town.ask(1000, 0, 601)["code"] == "NoWayOut"
    assert town.ask(400, 0, 590)["leave_within_s"] is None


def test_the_window_is_for_leaving_home_as_in_the_orders(fork):
    keys = {"people": [{"at": [0, -300], "count": 100, "delay_s": 900}], "exits": [{"at": "West"}]}
    town = fork(**keys)
    scenario = routeq.Scenario(people_per_vehicle=1, margin_s=0, **keys)
    [zone] = routeq.evacuate(scenario, router=town.router).zones
    from_s, until_s = (
        min(o.depart_from_s for o in zone.orders),
        max(o.depart_until_s for o in zone.orders),
    )
    ways = [town.ask(0, -300) for _ in range(30)]
    assert min(way["depart_from_s"] for way in ways) == pytest.approx(from_s, abs=1)
    assert max(way["depart_until_s"] for way in ways) == pytest.approx(until_s, abs=1)


def test_nobody_who_is_out_of_the_zone_is_sent_back_to_it(fork):
    town = fork(
        zone={"area": box(0, 0, 300).wkt},
        exits=[{"leave_zone": True}, {"at": [1500, 50], "name": "Hall"}],
        hazards=[{"area": box(-800, 0).wkt, "from_s": 500}],
    )
    assert town.ask(0, 0)["code"] == "Ok"
    assert town.ask(1000, 0)["code"] == town.ask(-500, 800)["code"] == "Outside"
    assert town.ask(1000, 0, exit="Hall")["exit"] == "Hall"
    assert town.ask(-800, 0)["code"] == "Ok"


def test_who_lives_beyond_the_zone_need_not_go_to_its_shelters_and_takes_no_room(fork):
    town = fork(
        zone={"area": box(0, 0, 300).wkt},
        exits=[{"at": "East", "capacity": 101}],
        hazards=[{"area": box(-800, 0).wkt, "from_s": 500}],
    )
    ways = [town.ask(1000, 0) for _ in range(3)]
    assert {(way["is_outside"], way["may_be_full"]) for way in ways} == {(True, False)}
    assert not town.ask(0, 0)["is_outside"]
    assert not town.ask(-800, 0)["is_outside"]  # which the hazard will reach
    town.router.close(road=("Home", "East"))
    assert town.ask(-500, 750)["code"] == "Outside"
    assert town.ask(-500, 750, exit="East")["code"] == "NoWayOut"


def long_road(folder, flood):
    """One road, which leaves the zone at x = 500. A flood comes after 3,000 s."""
    graph = nx.path_graph(7)
    for node in graph:
        graph.add_node(node, x=1000 * node, y=0)
    for a, b in graph.edges:
        graph.add_edge(a, b, length=1000, travel_time=100, name="Long Road")
    return Evacuation(
        graph,
        folder,
        people=[{"at": [0, 0], "count": 10, "delay_s": 0}],
        zone={"area": box(0, 0, 500).wkt},
        hazards=[{"area": flood.wkt, "from_s": 3000}],
    )


def test_an_evacuee_is_not_left_on_dry_ground_that_will_be_cut_off(tmp_path):
    town = long_road(tmp_path, box(2500, 0, 100))
    way = town.ask(1200, 0, exit="Out by Long Road")
    assert way["exit_location"] == [3000, 0]
    assert town.ask(2100, 0, exit=way["exit"])["code"] == "Ok"
    assert town.ask(3100, 0, exit=way["exit"])["code"] == "Outside"
    assert town.ask(1200, 0)["code"] == "Outside"  # who lives there, and was never told to leave


@pytest.mark.parametrize("exit", ["", "Out by Long Road"])
def test_whoever_is_out_of_the_zone_but_not_of_the_hazard_s_reach_is_led_on(tmp_path, exit):
    town = long_road(tmp_path, box(0, 0, 2500))
    assert town.ask(0, 0)["exit"] == "Out by Long Road"
    for x in (600, 1000, 1400, 2490):
        way = town.ask(x, 0, exit=exit)
        assert (way["exit_location"], way["length_m"]) == ([3000, 0], pytest.approx(3000 - x))
        assert (way["urgency"], way["is_road"], way["arrived"]) == ("ample", True, False)
    assert town.ask(1000, 0, at_s=2900, exit=exit)["late_by_s"] == pytest.approx(100, abs=2)
    assert town.ask(2510, 0, exit=way["exit"])["code"] == "Outside"


def test_a_detour_beyond_the_rim_that_is_too_long_is_called_late(tmp_path):
    graph = nx.path_graph(7)
    for node in graph:
        graph.add_node(node, x=1000 * node, y=0)
    graph.add_node("Bend", x=1500, y=900)
    nx.set_edge_attributes(graph, 100, "travel_time")
    graph.add_edges_from([(1, "Bend"), ("Bend", 2)], travel_time=500)
    keys = {"people": [{"at": [0, 0], "count": 10}], "zone": {"area": box(0, 0, 500).wkt}}
    flood = {"area": box(0, 0, 2500).wkt, "from_s": 3000}
    town = Evacuation(graph, tmp_path, hazards=[flood], **keys)
    town.router.close(road=(1, 2))
    way = town.ask(900, 0, at_s=2200)
    assert (way["urgency"], way["exit_location"]) == ("late", [3000, 0])


def test_whoever_wades_is_led_on_after_the_road_out_has_shut(tmp_path):
    town = long_road(tmp_path, box(0, 0, 2500))
    for exit in "", "Out by Long Road", "Away by Long Road":
        way = town.ask(100, 0, at_s=3100, exit=exit)
        assert (way["urgency"], way["exit_location"]) == ("in_hazard", [3000, 0])


def test_a_position_just_into_a_one_way_trap_is_still_at_its_junction(tmp_path):
    graph = nx.DiGraph()
    for name, (x, y) in {"Home": (0, 0), "Trap": (0, 500), "Hill": (1000, 0)}.items():
        graph.add_node(name, x=x, y=y)
    for a, b in ("Home", "Trap"), ("Trap", "Hill"), ("Home", "Hill"), ("Hill", "Home"):
        graph.add_edge(a, b, travel_time=100)
    keys = {"people": [{"at": "Home", "count": 5}], "exits": [{"at": "Hill"}]}
    town = Evacuation(graph, tmp_path, hazards=[{"area": box(0, 500, 50).wkt}], **keys)
    assert town.ask(0, 3)["exit"] == "Hill"
    assert town.ask(0, 300)["code"] == "NoWayOut"


@pytest.mark.parametrize("door_x", [500, 1000])
def test_a_driver_just_past_a_shelter_is_not_sent_round_the_block(tmp_path, door_x):
    graph = nx.cycle_graph(4, nx.DiGraph)
    for node, (x, y) in enumerate([(0, 0), (1000, 0), (2000, 0), (1000, 900)]):
        graph.add_node(node, x=x, y=y)
    nx.set_edge_attributes(graph, 100, "travel_time")
    nx.set_edge_attributes(graph, 1000, "length")
    hall = {"at": [door_x, 0], "name": "Hall"}
    town = Evacuation(graph, tmp_path, people=[{"at": [0, 0], "count": 5}], exits=[hall])
    way = town.ask(0, 0, steps="true")["way"]
    assert town.ask(door_x + 10, 0, exit="Hall", way=way, steps="true")["arrived"]
    assert town.ask(door_x + 100, 0, exit="Hall")["length_m"] == pytest.approx(3900)


def test_in_a_flooded_city_ways_are_whole_and_dry(samples, tmp_path):
    scenario = routeq.Scenario.load(samples / "helsinki-flood.toml")
    network = routeq.open(scenario.network, mode="walk").network
    city, random = Evacuation(network, tmp_path, **dict(scenario)), np.random.default_rng(0)
    hazard = shapely.Point(24.944, 60.170).buffer(6e-4)
    city.router.close(hazard)
    codes = Counter()
    for at_s in (0, 1500, 4000):
        floods = [shapely.from_wkt(h.area) for h in scenario.hazards if h.from_s <= at_s]
        for x, y in random.uniform((24.943, 60.165), (24.952, 60.175), (60, 2)).tolist():
            way = city.ask(x, y, at_s)
            codes[way["code"]] += 1
            if line := way["line"]:
                drawn_m = shapely.transform(line, lambda xy: xy * (55_310, 111_195)).length
                assert drawn_m == pytest.approx(way["length_m"], rel=0.02, abs=15)  # so, no jump
                for area in (hazard, shapely.union_all(floods).buffer(-2e-6)):
                    if not area.buffer(1e-5).intersects(shapely.Point(line.coords[0])):
                        assert not line.intersects(area)
    assert codes["Ok"] > 165


def test_in_a_burning_tower_ways_keep_off_the_fire_and_the_lift(samples, tmp_path):
    scenario = routeq.Scenario.load(samples / "tower-fire.toml")
    tower = Evacuation(routeq.open(scenario.network).network, tmp_path, **dict(scenario))
    ways = [tower.ask(x, 3, level=level, steps="true") for x in (6, 14, 22) for level in (1, 2)]
    assert all(way["planned"] and way["depart_from_s"] == 0 for way in ways)
    assert not any(step["maneuver"] == "lift" for way in ways for step in way["steps"])
    burning = tower.replica.router.conditions(0)
    assert (burning.covers((26, 12), 1), burning.covers((26, 12), 0)) == (True, False)
    assert tower.ask(26, 12, level=1)["code"] == "Ok"


def test_a_floor_needs_no_plan_and_a_city_does(tower, city):
    assert city.get("/escape", lat=60.17, lon=24.94).json()["code"] == "NoPlan"
    assert tower.get("/escape", x=5, y=3).status_code == 400
    assert tower.get("/escape", x=5, y=3, level=2).json()["code"] == "Ok"
    tower.close(box(5, 3, 0.9).exterior, level=2)
    assert tower.get("/escape", x=5, y=3, level=2).json()["code"] == "NoWayOut"
    assert tower.get("/escape", x=5, y=3, level=1).json()["code"] == "Ok"


SMALL = {
    "people": [{"at": "A", "count": 90, "delay_s": 0}],
    "exits": [
        {"at": "G", "capacity": 60},
        {"at": "C", "capacity": 30},
        {"at": "B", "capacity": 30},
    ],
}


@pytest.mark.parametrize(
    "keys",
    [{"network": "x.osm"}, {"hazards": [{"file": "x.geojson"}]}, {"zone": {"file": "x.wkt"}}],
)
def test_a_posted_scenario_names_no_file(city, keys):
    answer = city.change("POST", "/evacuations", SMALL | keys)
    assert answer.status_code == 400
    assert "cannot name a file" in answer.json()["message"]


def test_jobs_are_bounded_and_can_be_cancelled(city):
    jobs = [city.change("POST", "/evacuations", SMALL) for _ in range(limits.JOBS + 1)]
    assert [job.status_code for job in jobs] == [202] * limits.JOBS + [429]
    for job in jobs[-2::-1]:
        assert city.change("DELETE", job.headers["location"]).json()["status"] == "cancelled"


def test_a_job_that_is_starting_leaves_ctrl_c_to_the_server(samples, tmp_path):
    jobs = Jobs(routeq.open(samples / "a-to-g.edges.csv").network, tmp_path / "state")
    others = set(multiprocessing.active_children())
    job = jobs.start(routeq.Scenario(**SMALL), with_files=False)
    [process] = eventually(lambda: set(multiprocessing.active_children()) - others)
    os.kill(process.pid, signal.SIGINT)
    eventually(lambda: job.progress != "Starting")
    assert job.status != "failed"
    jobs.close()


def test_a_job_becomes_the_plan_which_is_redone_and_outlives_a_restart(samples, tmp_path):
    arguments = samples / "a-to-g.edges.csv", "--state", tmp_path / "state"
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)

    def exits():
        return Counter(server.get("/escape", at="A").json()["exit"] for _ in range(30))

    with Server(*arguments) as server:
        upload = server.change("POST", "/evacuations/files", data="at,count\nA,90", name="a.csv")
        keys = {
            "start": start.isoformat(),
            "people": [{"file": upload.json()["file"], "delay_s": 0}],
        }
        job = server.change("POST", "/evacuations", SMALL | keys).json()
        adopt = {"evacuation": job["id"]}
        assert server.change("PUT", "/plan", adopt).status_code == 409
        eventually(
            lambda: server.get(f"/evacuations/{job['id']}").json()["progress"] in ("Done", "Failed")
        )
        job = server.get(f"/evacuations/{job['id']}").json()
        assert job["summary"]["safe"] == 90
        assert [server.get(file).ok for file in job["files"]] == [True] * 5
        with Server(*arguments, "--read-only") as reader:
            assert server.change("PUT", "/plan", adopt).ok
            eventually(lambda: reader.get("/healthz").status_code == 503, 30)  # It is planning.
            eventually(lambda: reader.get("/escape", at="A").ok)
        assert exits()["B"] > 0
        [place] = server.get("/places", q="B", limit=1).json()["places"]
        server.close(shapely.Point(place["location"]))
        assert exits()["B"] == 0
        eventually(lambda: not server.get("/plan").json()["plan"]["summary"]["exits"][2]["people"])
        assert exits()["C"] in (9, 10, 11)
    with Server(*arguments, wait=False) as server:
        assert server.get("/healthz").status_code == 503
        eventually(lambda: server.get("/healthz").ok)
        assert server.get("/plan").json()["plan"]["started"] == start.isoformat()
        assert server.change("DELETE", "/plan").json() == {"plan": None}
        assert server.get("/escape", at="A").status_code == 409


def test_a_start_with_no_zone_is_on_the_map_s_clock(samples, tmp_path):
    (scenario := tmp_path / "flood.toml").write_text(
        'start = 2025-01-31T08:00:00\n[[people]]\nat = "Ateneum"\ncount = 5\n'
        '[[exits]]\nat = "Kiasma"\n'
    )
    arguments = samples / "helsinki.osm.pbf", "--state", tmp_path / "state"
    with Server(*arguments, "--scenario", scenario) as server:
        assert server.get("/plan").json()["plan"]["started"] == "2025-01-31T06:00:00+00:00"
    with Server(*arguments) as server:
        assert "have ended" in server.log
        assert server.get("/plan").json() == {"plan": None}


def test_a_key_that_is_given_its_default_still_counts_as_given(samples, tmp_path):
    """Without `from_s`, a hazard's column of times that is not read would be refused."""
    (tmp_path / "flood.csv").write_text('wkt,arrival_min\n"POINT (24.9440 60.1700)",30\n')
    (tmp_path / "flood.toml").write_text(
        '[[people]]\nat = "Kiasma"\ncount = 5\n[[exits]]\nat = "Senaatintori"\n'
        '[[hazards]]\nfile = "flood.csv"\nfrom_s = 0\n'
    )
    files = "--scenario", tmp_path / "flood.toml", "--state", tmp_path / "state"
    with Server(samples / "helsinki.osm.pbf", "--mode", "walk", *files) as server:
        assert server.get("/escape", at="Kiasma").json()["exit"] == "Senaatintori"
