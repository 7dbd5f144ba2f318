"""`/escape` keeps to closures, limits and forbidden turns on private roads too."""

import pytest

import routeq
from tests.made_up import area, at, write_osm
from tests.service.evacuation.test_escape import Evacuation

STREET = "highway=residential"
DRIVE = "highway=service access=private"
STREETS = [
    ([(0, 0), (1000, 0)], STREET),
    ([(1000, 0), (1500, 0), (2000, 0)], STREET),
    ([(0, 0), (0, -500), (2000, -500), (2000, 0)], STREET),
]
FRONT = [(1000, 0), (1000, 200), (1000, 300), (1000, 700)]  # nodes 2, 7, 8 and 9
BACK = [(1000, 700), (2000, 700), (2000, 0)], DRIVE
KEYS = {"people": [{"at": at(500, 0), "count": 10}], "exits": [{"at": at(0, 0)}]}
HOME = at(1000, 590)[::-1]
BY_FRONT_M = 590 + 1000
BY_BACK_M = 110 + 1700 + 2000


@pytest.fixture
def opened(tmp_path):
    def open_with(*ways, nodes=None, forbidden=(), **options):
        path = write_osm(tmp_path / "map.osm", [*STREETS, *ways], nodes)
        if forbidden:
            members = zip(forbidden, ("from", "via", "to"), strict=True)
            rule = "".join(
                f'<member type="{a}" ref="{b}" role="{role}"/>' for (a, b), role in members
            )
            rule += '<tag k="type" v="restriction"/><tag k="restriction" v="no_right_turn"/>'
            text = path.read_text(encoding="utf-8")
            text = text.replace("</osm>", f'<relation id="1">{rule}</relation></osm>')
            path.write_text(text, encoding="utf-8")
        return routeq.open(path, **options)

    return open_with


@pytest.fixture
def town(opened, tmp_path):
    def served(*ways, keys=None, **options):
        return Evacuation(opened(*ways, **options).network, tmp_path, **KEYS | (keys or {}))

    return served


def length_m(town, place=HOME, **more):
    return round(town.ask(*place, steps="true", **more)["length_m"])


@pytest.mark.parametrize("kind", ["posted", "hazards", "closures"])
@pytest.mark.parametrize("back_gate_x", [2000, 1000])
def test_a_resident_in_a_hazard_leaves_it_by_the_nearer_edge(town, kind, back_gate_x):
    hazard = area(800, 50, 1200, 600)
    back = [(1000, 700), (2000, 700), (2000, 0)]
    if back_gate_x == 1000:
        back = [*back[:2], (2000, 20), (1000, 0)]
    keys = {} if kind == "posted" else {kind: [{"area": hazard}]}
    served = town((FRONT[:3], DRIVE), (FRONT[2:], DRIVE), (back, DRIVE), keys=keys)
    if kind == "posted":
        served.router.close(hazard)
    assert length_m(served) == (BY_BACK_M if back_gate_x == 2000 else BY_BACK_M - 20)
    assert length_m(served, at(1000, 310)[::-1]) == 1310


@pytest.mark.parametrize(
    ("tag", "size"), [("maxheight=2.2", {"height_m": 3}), ("maxweight=3.5", {"weight_t": 7.5})]
)
def test_a_vehicle_keeps_off_a_private_road_that_it_does_not_fit(town, tag, size):
    ways = (FRONT[:2], DRIVE), (FRONT[1:3], f"{DRIVE} {tag}"), (FRONT[2:], DRIVE)
    assert length_m(town(*ways, BACK)) == BY_FRONT_M
    assert length_m(town(*ways, BACK, **size)) == BY_BACK_M
    assert town(*ways, **size).ask(*HOME)["code"] == "NoWayOut"


@pytest.mark.parametrize(("row", "expected_m"), [("8,7,0", BY_BACK_M), ("7,8,0", BY_FRONT_M)])
def test_a_speed_of_zero_closes_a_private_road_one_way(town, tmp_path, row, expected_m):
    (tmp_path / "speeds.csv").write_text(row, encoding="utf-8")
    assert length_m(town((FRONT, DRIVE), BACK, speed_table=tmp_path / "speeds.csv")) == expected_m


def test_no_forbidden_turn_is_made_out_of_a_private_road(town):
    served = town((FRONT, DRIVE), forbidden=[("way", 4), ("node", 2), ("way", 1)])
    assert length_m(served) == 590 + 1000 + 3000


def test_nor_one_that_is_forbidden_farther_on(town):
    side = [(2000, 0), (2000, 100), (0, 100), (0, 0)], STREET
    served = town((FRONT, DRIVE), side, forbidden=[("way", 4), ("way", 2), ("way", 5)])
    served.router.close(area(400, -10, 600, 10))
    assert length_m(served) == 590 + 1000 + 3000


def test_nor_one_between_two_private_roads(town):
    ways = (FRONT[2:], DRIVE), (FRONT[:3], DRIVE), ([FRONT[2], (1500, 300), (1500, 0)], DRIVE)
    served = town(*ways, forbidden=[("way", 4), ("node", 7), ("way", 5)])
    assert length_m(served) == 290 + 500 + 300 + 1500


@pytest.mark.parametrize("from_s", [None, 10])
def test_the_other_arm_of_a_private_loop_is_taken(town, from_s):
    cut = area(980, 240, 1020, 260)
    arm = [FRONT[1], (1200, 200), (1200, 300), FRONT[2]], DRIVE
    keys = {"hazards": [{"area": cut, "from_s": from_s}]} if from_s else {}
    served = town((FRONT, DRIVE), arm, keys=keys)
    if from_s is None:
        assert length_m(served) == BY_FRONT_M
        served.router.close(cut)
    assert length_m(served) == BY_FRONT_M + 400
    assert served.ask(*HOME)["urgency"] == "ample"


@pytest.mark.parametrize(
    ("tags", "gate"),
    [
        (DRIVE, "barrier=gate access=private"),
        (DRIVE, "barrier=gate access=private locked=yes"),
        ("highway=service access=employees", ""),
    ],
)
def test_residents_have_the_keys_to_their_own_road(town, tags, gate):
    served = town((FRONT, tags), BACK, nodes={FRONT[1]: gate})
    assert length_m(served) == BY_FRONT_M
    served.router.close(area(980, 90, 1020, 110))
    assert length_m(served) == BY_BACK_M


@pytest.mark.parametrize("gate", ["", "barrier=gate access=private locked=yes"])
@pytest.mark.parametrize(
    ("row", "height_m", "safe"), [("7,8,0", 2, 10), ("8,7,0", 2, 0), ("7,8,0", 3, 0)]
)
def test_a_plan_calls_nobody_safe_whose_only_road_is_shut_to_them(
    opened, tmp_path, gate, row, height_m, safe
):
    (tmp_path / "speeds.csv").write_text(row, encoding="utf-8")
    router = opened(
        ([FRONT[0], FRONT[1]], DRIVE),
        (FRONT[1:3], f"{DRIVE} maxheight=2.2"),
        ([FRONT[2], (1000, 400), FRONT[3]], DRIVE),
        nodes={(1000, 400): gate},
        speed_table=tmp_path / "speeds.csv",
        height_m=height_m,
    )
    keys = KEYS | {"people": [{"at": at(1000, 590), "count": 10}]}
    summary = routeq.evacuate(routeq.Scenario(**keys), router=router).summary
    assert (summary["safe"], summary["trapped"]) == (safe, 10 - safe)
    code = Evacuation(router.network, tmp_path, **KEYS).ask(*HOME)["code"]
    assert code == ("Ok" if safe else "NoWayOut")


@pytest.mark.parametrize("where", [{"area": area(980, 240, 1020, 260)}, {"street": "Front"}])
@pytest.mark.parametrize(("from_s", "detour_m"), [(10, 400), (9000, 0)])
def test_a_private_road_that_will_shut_too_soon_is_avoided(town, where, from_s, detour_m):
    front = (FRONT[:2], DRIVE), (FRONT[1:3], f"{DRIVE} name=Front"), (FRONT[2:], DRIVE)
    arm = [FRONT[1], (1200, 200), (1200, 300), FRONT[2]], DRIVE
    way = town(*front, arm, keys={"closures": [where | {"from_s": from_s}]}).ask(*HOME)
    assert (round(way["length_m"]), way["urgency"]) == (BY_FRONT_M + detour_m, "ample")


@pytest.mark.parametrize(("y", "safe"), [(300, 10), (400, 0)])
def test_plan_and_escape_both_cut_a_named_private_road_at_its_middle(opened, tmp_path, y, safe):
    router = opened((FRONT, f"{DRIVE} name=Front"))
    keys = KEYS | {"closures": [{"street": "Front"}]}
    scenario = routeq.Scenario(**keys | {"people": [{"at": at(1000, y), "count": 10}]})
    assert routeq.evacuate(scenario, router=router).summary["safe"] == safe
    code = Evacuation(router.network, tmp_path, **keys).ask(*at(1000, y)[::-1])["code"]
    assert code == ("Ok" if safe else "NoWayOut")


def test_the_private_part_of_a_public_street_shuts_with_it(opened, town):
    public = [(2000, 0), (2500, 0)], f"{STREET} name=Front"
    ways = (FRONT[:2], f"{DRIVE} name=Front"), (FRONT[1:], DRIVE), public
    keys = {"closures": [{"street": "Front", "from_s": 10}]}
    assert town(*ways, keys=keys).ask(*HOME)["urgency"] == "late"
    assert length_m(town(*ways, BACK, keys=keys)) == BY_BACK_M
    keys = {"closures": [{"street": "Front"}], "people": [{"at": at(1000, 590), "count": 10}]}
    result = routeq.evacuate(routeq.Scenario(**KEYS | keys), router=opened(*ways))
    assert result.summary["trapped"] == 10
