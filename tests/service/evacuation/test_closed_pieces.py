"""A street that is closed between two drives is left by its open side."""

import pytest

import routeq
from routeq.evacuation.study.workers.bundle import WorkerBundle
from tests.made_up import area, at, write_osm
from tests.service.evacuation.test_escape import Evacuation

STREET = "highway=residential"
DRIVE = "highway=service access=private"
WAYS = [
    ([(x, 0) for x in (0, 500, 1000, 1200, 5000, 5500)], STREET),  # nodes 1 to 6
    ([(500, 0), (500, 900), (5000, 900), (5000, 0)], STREET),
    ([(1000, 0), (1000, -80)], DRIVE),
    ([(1200, 0), (1200, -80)], DRIVE),
]
KEYS = {"people": [{"at": at(1600, 0), "count": 10, "delay_s": 0}], "exits": [{"at": at(0, 0)}]}
ROUND_M = 900 + 4500 + 900 + 500  # from the east end of the stretch


@pytest.fixture
def path(tmp_path):
    return write_osm(tmp_path / "map.osm", WAYS)


@pytest.mark.parametrize(
    ("x", "y", "length_m"),
    [
        (1600, 0, 3400 + ROUND_M),
        (1200, 0, 3800 + ROUND_M),
        (1200, -70, 70 + 3800 + ROUND_M),
        (1000, -70, 1070),
        (1100, 0, 1100),  # Whoever is on it may drive off it.
    ],
)
def test_no_caller_is_led_through_the_closed_piece(path, tmp_path, x, y, length_m):
    town = Evacuation(routeq.open(path).network, tmp_path, **KEYS)
    town.router.close(road=(3, 4))
    assert town.ask(*at(x, y)[::-1])["length_m"] == pytest.approx(length_m, abs=1)


def test_nor_out_of_a_hazard(path, tmp_path):
    town = Evacuation(routeq.open(path).network, tmp_path, **KEYS)
    town.router.close(road=(3, 4))
    town.router.close(area(900, -10, 2000, 10))
    assert town.ask(*at(1300, 0)[::-1])["length_m"] == pytest.approx(3700 + ROUND_M, abs=1)


def test_a_plan_starts_residents_from_the_open_side(path):
    router = routeq.open(path)
    router.close(road=(3, 4))
    problem = routeq.evacuate(routeq.Scenario(**KEYS), router=router).problem
    assert problem.network.node_ids[problem.origins].tolist() == [5]


@pytest.fixture(params=[WAYS, WAYS[:2], WAYS[:3]], ids=["an edge", "mid-edge", "mid-piece"])
def standstill(request, tmp_path):
    """Westward from 1,200 m to 1,000 m, the speed is 0."""
    (tmp_path / "speeds.csv").write_text("4,3,0\n", encoding="utf-8")
    path = write_osm(tmp_path / "map.osm", request.param)
    return routeq.open(path, speed_table=tmp_path / "speeds.csv")


@pytest.mark.parametrize(
    ("start", "goal", "length_m"),
    [
        (1600, 0, 3400 + ROUND_M),
        (1200, 0, 3800 + ROUND_M),
        (1600, 900, 3400 + ROUND_M - 100),
        (5500, 1600, 3900),
        (1100, 0, 1100),
        (0, 1600, 1600),
    ],
)
def test_a_speed_of_zero_closes_its_own_segment(standstill, start, goal, length_m):
    start, goal = at(start, 0), at(goal, 0)
    route = standstill.route(start, goal)
    assert route.length_m == pytest.approx(length_m, abs=1)
    assert standstill.matrix([start], [goal]).item() == pytest.approx(route.time_s)
    assert standstill.policy([goal]).route(start).length_m == pytest.approx(length_m, abs=1)


def test_no_evacuee_passes_a_speed_of_zero(standstill, tmp_path):
    town = Evacuation(standstill.network, tmp_path, **KEYS)
    assert town.ask(*at(1600, 0)[::-1])["length_m"] == pytest.approx(3400 + ROUND_M, abs=1)
    assert town.live.problem.network.node_ids[town.live.problem.origins].tolist() == [5]


def test_nor_in_a_study_s_worker(standstill, tmp_path):
    scenario = routeq.Scenario(**KEYS)
    router = WorkerBundle.pack(scenario, standstill).unpack(tmp_path)
    [group] = routeq.evacuate(scenario, router=router).groups
    [own] = routeq.evacuate(scenario, router=standstill).groups
    assert group.travel_s == own.travel_s >= standstill.route(5, 1).time_s - 1
