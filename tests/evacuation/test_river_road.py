"""Plans, sheets and callers' ways on one small map, on which every time is worked out by hand.

River Road runs 2 km from West to East, in 200 s. The School is 500 m on, and a Ring goes round.
"""

import networkx as nx
import pytest
import shapely
from shapely import box

import routeq

BRIDGE = box(950, -30, 1050, 30)
ROADS = [
    ("West", "East", 2000, "River Road"),
    ("East", "School", 500, "School Lane"),
    ("School", "Far", 2500, "High Road"),
    ("West", "North", 2240, "Ring"),
    ("North", "East", 2240, "Ring"),
]
XY = {
    "West": (0, 0),
    "East": (2000, 0),
    "School": (2500, 0),
    "Far": (5000, 0),
    "North": (1000, 2000),
}


def evacuate(one_way=(), **keys):
    graph = nx.DiGraph()
    graph.add_nodes_from((node, {"x": x, "y": y}) for node, (x, y) in XY.items())
    for one, other, metres, name in ROADS:
        for ends in [(one, other), (other, one)][: 1 if name in one_way else 2]:
            graph.add_edge(*ends, length=metres, travel_time=metres / 10, name=name)
    router = routeq.Router(graph)
    usual = {"people": [at("West")], "exits": [{"at": "School"}]}
    result = routeq.evacuate(routeq.Scenario(**usual | keys), router=router)
    return result, routeq.Wayfinder(result, router)


def at(place, **keys):
    return {"at": place, "count": 2, "delay_s": 0} | keys


def flood(west, east, from_s, south=-50, north=50):
    return {"area": box(west, south, east, north).wkt, "from_s": from_s, "spreads": False}


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        ("closures", {}),
        ("closures", {"until_s": 7200}),
        ("closures", {"from_s": 600}),
        ("closures", {"from_s": 1020}),  # The caller would be there at 1,050 s.
        ("roads", {"open": False}),
        ("roads", {"lanes": 0, "from_s": 600, "until_s": 7200}),
    ],
)
@pytest.mark.parametrize("hazards", [[], [flood(900, 1100, 9000, 1900, 2100)]])
def test_nobody_drives_off_a_shut_road_across_the_place_where_it_is_shut(key, entry, hazards):
    _, wayfinder = evacuate(**{key: [{"area": BRIDGE.wkt, **entry}]}, hazards=hazards)
    way = wayfinder.way_out((450, 0), at_s=1000)
    assert not BRIDGE.intersects(way.geometry)
    assert way.time_s == pytest.approx(45 + 448 + 50)
    assert wayfinder.way_out((1500, 0), at_s=1000).time_s == pytest.approx(100)


def test_the_bridge_serves_again_once_it_has_opened():
    _, wayfinder = evacuate(closures=[{"area": BRIDGE.wkt, "from_s": 600, "until_s": 900}])
    assert wayfinder.way_out((450, 0), at_s=1000).time_s == pytest.approx(205)


def test_a_shelter_on_a_shut_road_is_reached_from_its_own_side():
    shut = {"area": BRIDGE.wkt, "from_s": 600}
    result, wayfinder = evacuate(
        people=[at("West", delay_s=700)], exits=[{"at": [1500, 0]}], closures=[shut]
    )
    assert result.summary["clearance_s"] == pytest.approx(700 + 448 + 50, abs=2)
    assert wayfinder.way_out("West", at_s=700).time_s == pytest.approx(448 + 50)


@pytest.mark.parametrize(("place", "at_s", "time_s"), [("West", 550, 518), ((450, 0), 590, 563)])
def test_a_shelter_behind_a_bridge_that_is_about_to_shut_is_reached_round_it(place, at_s, time_s):
    _, wayfinder = evacuate(
        exits=[{"at": [1300, 0]}], closures=[{"area": BRIDGE.wkt, "from_s": 600}]
    )
    way = wayfinder.way_out(place, at_s=at_s)
    assert (way.time_s, way.urgency) == (pytest.approx(time_s), "ample")


@pytest.mark.parametrize(("delay_s", "trip_s"), [(400, 250), (500, 498)])
def test_nobody_sets_out_for_a_far_bridge_that_will_have_shut(delay_s, trip_s):
    """It is 190 s from West, and shuts at 600 s."""
    shut = {"area": box(1900, -30, 1950, 30).wkt, "from_s": 600}
    result, wayfinder = evacuate(people=[at("West", delay_s=delay_s)], closures=[shut])
    for run in (result.summary, result.summary["forecast"]):
        assert run["clearance_s"] == pytest.approx(delay_s + trip_s, abs=2)
    assert not shapely.from_wkt(shut["area"]).intersects(
        wayfinder.way_out("West", at_s=500).geometry
    )


@pytest.mark.parametrize(("until_s", "safe"), [(1000, 2), (7200, 0)])
def test_a_closure_across_the_way_from_home_is_waited_for(until_s, safe):
    """The home is 300 m from River Road, which takes 250 s on foot, and floods at 3,000 s."""
    shut = {"area": box(1100, -200, 1300, -100).wkt, "until_s": until_s}
    result, wayfinder = evacuate(
        people=[at([1200, -300])], closures=[shut], hazards=[flood(1100, 1300, 3000, -400, -250)]
    )
    assert result.summary["safe"] == result.summary["forecast"]["safe"] == safe
    assert result.summary["clearance_s"] == (
        pytest.approx(1000 + 250 + 130, abs=2) if safe else None
    )
    assert any(f"home, until {until_s} s" in one.value for one in result.problem.assumptions)
    with pytest.raises(routeq.NoRouteError):
        wayfinder.way_out((1200, -300), at_s=500)


def test_leaving_a_closed_district_is_no_leave_to_cross_its_shut_bridge():
    shapes = box(2150, -50, 2250, 50), box(1900, -300, 2600, 300)
    result, _ = evacuate(
        people=[at("School")],
        exits=[{"at": "West"}],
        closures=[{"area": shape.wkt, "until_s": 7200} for shape in shapes],
        hazards=[flood(2450, 2550, 3000)],
    )
    assert result.summary["safe"] == result.summary["forecast"]["safe"] == 0


def test_residents_may_leave_a_closed_area_but_no_van_may_enter_it():
    keys = {"closures": [{"area": box(50, -50, 1100, 50).wkt, "until_s": 7200}]}
    keys |= {"hazards": [flood(900, 1000, 3000)], "exits": [{"at": "West"}]}
    assert evacuate(people=[at([950, 0])], **keys)[0].summary["safe"] == 2
    vans = [{"at": "West", "carries": "wheelchair"}]
    result, _ = evacuate(people=[at([950, 0], needs="wheelchair")], buses=vans, **keys)
    assert result.summary["safe"] == 0


@pytest.mark.parametrize("times", [{"until_s": 60}, {"from_s": 100, "until_s": 160}])
def test_a_closure_that_has_lifted_holds_nobody_up(times):
    shut = {"area": box(1935, -50, 1985, 50).wkt, **times}
    result, _ = evacuate(people=[at([1900, 0], delay_s=1000)], closures=[shut])
    assert result.summary["clearance_s"] == pytest.approx(1060, abs=1)


def test_a_caller_is_told_of_a_closure_that_will_bar_the_way_to_their_street():
    shut = {"area": box(1100, -200, 1300, -100).wkt, "from_s": 620}
    _, wayfinder = evacuate(closures=[shut])
    assert wayfinder.way_out((1200, -300), at_s=600).urgency == "late"


def test_of_two_ways_to_a_shelter_the_one_that_stays_open_is_taken():
    shut = {"area": box(1475, -50, 1525, 50).wkt, "from_s": 60}
    _, wayfinder = evacuate(people=[at("North")], exits=[{"at": [1000, 0]}], closures=[shut])
    way = wayfinder.way_out("North", at_s=0)
    assert (way.urgency, way.geometry.coords[1]) == ("ample", XY["West"])


def test_starting_in_one_part_of_a_closure_is_no_leave_to_cross_another():
    parts = box(400, -50, 500, 50) | box(1500, -50, 1600, 50)
    keys = {"people": [at([450, 0])], "closures": [{"area": parts.wkt, "from_s": 100}]}
    result, wayfinder = evacuate(**keys)
    for run in (result.summary, result.summary["forecast"]):
        assert run["clearance_s"] == pytest.approx(45 + 448 + 50, abs=2)
    assert wayfinder.way_out((450, 0), at_s=10).time_s == pytest.approx(45 + 448 + 50)


@pytest.mark.parametrize(("until_s", "arrive_s"), [(50, 100 + 20 + 224), (1000, 1000 + 20 + 224)])
def test_a_van_waits_at_its_depot_for_a_closure(until_s, arrive_s):
    result, _ = evacuate(
        people=[at("North", needs="wheelchair")],
        exits=[{"at": "West"}],
        buses=[{"at": [2200, 0], "carries": "wheelchair", "ready_s": 100}],
        closures=[{"area": box(2075, -50, 2125, 50).wkt, "until_s": until_s}],
    )
    assert result.run_sheets[0].calls[0].arrive_s >= arrive_s - 1
    assert result.run_sheets[0].calls[0].arrive_s <= arrive_s + 60


def test_an_order_allows_for_a_closure_that_only_the_early_get_past():
    people = [at([1200, -300], count=40, delay_s={"distribution": "uniform", "max_s": 900})]
    shut = {"area": box(1100, -200, 1300, -100).wkt, "from_s": 600, "until_s": 7200}
    result, _ = evacuate(
        people=people, closures=[shut], hazards=[flood(1100, 1300, 5000, -400, -250)]
    )
    assert 0 < result.summary["safe"] < 40
    assert result.zones[0].orders[0].latest_s == pytest.approx(600 - 330)


@pytest.mark.parametrize(("from_s", "safe"), [(0, 0), (200, 0), (9000, 2)])
def test_no_van_leaves_its_depot_through_a_hazard(from_s, safe):
    """The depot is 300 m from River Road, which takes 250 s."""
    result, _ = evacuate(
        people=[at("North", needs="wheelchair")],
        buses=[{"at": [1200, -300], "carries": "wheelchair"}],
        hazards=[flood(1100, 1300, from_s, -200, -100)],
    )
    assert result.summary["safe"] == safe


@pytest.mark.parametrize("until_s", [None, 7200])
def test_a_closure_bars_a_shelter_to_those_who_start_at_its_junction_too(until_s):
    shut = {"area": box(4850, -50, 4900, 50).wkt, "from_s": 600, "until_s": until_s}
    keys = {"exits": [{"at": [4870, 0]}], "closures": [shut]}
    keys |= {"hazards": [{"area": box(4990, -50, 5010, 50).wkt, "from_s": 3000}]}
    keys["exits"][0]["shelter"] = False
    assert evacuate(people=[at("Far")], **keys)[0].zones[0].orders[0].latest_s < 600
    assert evacuate(people=[at("Far", delay_s=700)], **keys)[0].summary["safe"] == 0


def test_somebody_on_the_road_out_is_led_on_once_the_way_through_has_flooded():
    keys = {"zone": {"area": box(-100, -100, 600, 100).wkt}}
    keys |= {"exits": [{"at": [500, 0], "shelter": False}]}
    _, wayfinder = evacuate(**keys, hazards=[flood(-100, 1500, 3000)])
    for at_s in (2999, 3001):
        assert wayfinder.way_out((1400, 0), at_s=at_s).time_s == pytest.approx(60)


def test_a_home_does_not_leave_against_contraflow():
    keys = {"people": [at([700, 0])], "contraflow": [{"road": ["West", "East"]}]}
    assert evacuate(**keys)[0].summary["clearance_s"] == pytest.approx(180, abs=2)
    result, _ = evacuate(**keys, hazards=[flood(1450, 1550, 30)])
    assert result.summary["safe"] == result.summary["forecast"]["safe"] == 0


@pytest.mark.parametrize("exit", [None, "East"])
@pytest.mark.parametrize("at_s", [400, 1790, 2000])
def test_nobody_is_led_back_to_a_way_through_that_they_are_past(exit, at_s):
    keys = {"zone": {"area": box(-100, -100, 2100, 2100).wkt}}
    keys |= {"exits": [{"at": "East", "shelter": False}]}
    _, wayfinder = evacuate(**keys, hazards=[flood(-100, 2100, 1800)])
    with pytest.raises(routeq.OutsideZoneError):
        wayfinder.way_out("School", at_s=at_s, exit=exit)


def test_somebody_past_a_flooded_way_through_is_led_on_if_the_flood_follows():
    keys = {"zone": {"area": box(-100, -100, 2100, 2100).wkt}}
    keys |= {"exits": [{"at": "East", "shelter": False}]}
    _, wayfinder = evacuate(**keys, hazards=[flood(-100, 2100, 1800), flood(2400, 2600, 5000)])
    way = wayfinder.way_out("School", at_s=2000, exit="East")
    assert (way.route.nodes, way.urgency) == (["School", "Far"], "ample")


def test_a_run_sheets_last_safe_departure_is_for_its_own_roads():
    """By the Ring there is always a way. The sheet's road floods at 3,000 s, and takes 200 s."""
    result, _ = evacuate(
        people=[at("West", count=20, mode="bus")],
        buses=[{"at": "School", "seats": 10, "boarding_s": 10}],
        hazards=[flood(950, 1050, 3000)],
    )
    (sheet,) = result.run_sheets
    assert {road for call in sheet.calls for road in call.roads} == {"River Road", "School Lane"}
    # Each leg takes 250 s, and each call 100 s.
    assert [call.latest_s for call in sheet.calls] == pytest.approx(
        [2800 - 700, 2800 - 350, 2800, float("inf")], abs=1
    )


def test_a_groups_last_safe_departure_allows_for_the_way_from_home():
    result, _ = evacuate(people=[at([1200, -300])], hazards=[flood(1100, 1300, 600, -400, -200)])
    (group,), (order,) = result.groups, result.zones[0].orders
    assert group.latest_s == pytest.approx(600)
    assert group.latest_s - group.depart_from_s == pytest.approx(order.latest_s)


AT_THE_DOOR = {"area": box(2250, -50, 2350, 50).wkt, "from_s": 600, "until_s": 3000}
VAN = {"carries": "wheelchair", "boarding_s": 10}


@pytest.mark.parametrize(("delay_s", "safe_s"), [(0, 270), (700, 3000 + 70), (3500, 3500 + 270)])
def test_a_shelter_that_is_closed_for_a_while_serves_before_and_after(delay_s, safe_s):
    """Runs reach it from its nearer junction, the School, which is 20 s beyond it."""
    keys = {"exits": [{"at": [2300, 0]}], "closures": [AT_THE_DOOR]}
    result, wayfinder = evacuate(people=[at("West", delay_s=delay_s)], **keys)
    for run in (result.summary, result.summary["forecast"]):
        assert run["clearance_s"] == pytest.approx(safe_s, abs=1)
    assert wayfinder.way_out("East", at_s=3100).urgency == "ample"
    assert wayfinder.way_out("East", at_s=0).spare_s == pytest.approx(600 - 30, abs=10)
    with pytest.raises(routeq.NoRouteError):
        wayfinder.way_out("East", at_s=700)


@pytest.mark.parametrize("from_s", [None, 600])
@pytest.mark.parametrize("needs", [None, "wheelchair"])
def test_nobody_waits_long_at_a_closed_shelter_while_another_is_open(from_s, needs):
    shut = {"area": box(1950, -350, 2050, -250).wkt, "from_s": from_s, "until_s": 7200}
    result, _ = evacuate(
        people=[at("West", delay_s=700, needs=needs)],
        exits=[{"at": [2000, -300]}, {"at": "Far"}],
        buses=[{"at": "West", **VAN}] if needs else [],
        closures=[shut],
    )
    for run in (result.summary, result.summary["forecast"]):
        assert run["clearance_s"] == pytest.approx(700 + 500 + (40 if needs else 0), abs=2)


def test_a_van_does_not_leave_a_shelter_through_its_closure():
    result, _ = evacuate(
        people=[at("East", needs="wheelchair")],
        exits=[{"at": [2000, -120]}],
        buses=[{"at": "East", "seats": 1, **VAN}],
        closures=[{"area": box(1950, -70, 2050, -50).wkt, "from_s": 150, "until_s": 1000}],
    )
    arrivals_s = [call.arrive_s for call in result.run_sheets[0].calls]
    assert arrivals_s == pytest.approx([0, 110, 1100, 1210], abs=1)


@pytest.mark.parametrize(
    "keys",
    [
        {"roads": [{"street": "High Road", "open": False}]},
        {"roads": [{"street": "High Road", "open": False, "until_s": 7200}]},
        {"closures": [{"road": ["School", "Far"]}]},
    ],
)
def test_a_home_on_a_shut_street_leaves_by_the_end_that_leads_out(keys):
    result, wayfinder = evacuate(people=[at([4500, 0])], **keys)
    assert result.summary["clearance_s"] == pytest.approx(200, abs=1)
    assert wayfinder.way_out((4500, 0), at_s=0).time_s == pytest.approx(200)


def test_a_van_comes_to_a_door_on_a_one_way_street_from_its_start():
    keys = {"people": [at([1900, 0], needs="wheelchair")], "buses": [{"at": "East", **VAN}]}
    assert evacuate(**keys)[0].run_sheets[0].calls[0].arrive_s == pytest.approx(10)
    result, _ = evacuate(one_way=["River Road"], **keys)
    call = result.run_sheets[0].calls[0]
    assert (call.roads, call.xy) == (("Ring", "River Road"), (1900, 0))
    assert call.arrive_s == pytest.approx(448 + 190)
    assert result.summary["clearance_s"] == pytest.approx(448 + 200 + 20 + 50 + 20)
    result, _ = evacuate(one_way=["River Road"], hazards=[flood(900, 1100, 300)], **keys)
    assert result.summary["safe"] == 0


def test_a_van_goes_on_from_a_shelter_on_a_one_way_street():
    result, _ = evacuate(
        one_way=["River Road"],
        people=[at("West", needs="wheelchair")],
        exits=[{"at": [100, 0]}],
        buses=[{"at": "West", "seats": 1, **VAN}],
    )
    _, first, second, _ = result.run_sheets[0].calls
    assert second.arrive_s - first.leave_s == pytest.approx(190 + 448, abs=21)


def test_homes_on_either_side_of_a_junction_are_two_calls():
    homes = [at([x, 0], needs="wheelchair", count=1) for x in (1400, 2200)]
    result, _ = evacuate(people=homes, buses=[{"at": "East", **VAN}])
    calls = result.run_sheets[0].calls
    assert {call.xy for call in calls[:-1]} == {(1400, 0), (2200, 0)}
    assert result.summary["clearance_s"] >= 120 + 20 + 50 + 20


def test_no_van_leaves_its_depot_against_contraflow():
    result, _ = evacuate(
        people=[at("West", needs="wheelchair")],
        buses=[{"at": [100, 0], **VAN}],
        contraflow=[{"road": ["West", "East"]}],
    )
    assert result.run_sheets[0].calls[0].arrive_s == pytest.approx(190 + 448, abs=1)


def test_nobody_backs_out_of_a_one_way_street_that_is_closed_ahead():
    keys = {"people": [at([450, 0])], "closures": [{"area": BRIDGE.wkt, "until_s": 7200}]}
    result, _ = evacuate(one_way=["River Road"], **keys)
    assert result.summary["clearance_s"] == pytest.approx(7200 + 155 + 50, abs=1)


@pytest.mark.parametrize(("from_s", "safe"), [(2500, 0), (4000, 1)])
def test_a_rider_must_be_off_the_vehicle_before_the_hazard_reaches_the_exit(from_s, safe):
    """A stretcher takes 1,800 s on and as long off, and the drive takes 300 s."""
    result, _ = evacuate(
        people=[at("West", needs="stretcher", count=1)],
        exits=[{"at": [2000, -120], "shelter": False}],
        buses=[{"at": "West", "carries": "stretcher"}],
        hazards=[flood(1950, 2050, from_s, -200, -100)],
    )
    assert result.summary["safe"] == safe


SLOW_ROAD = {"roads": [{"street": "High Road", "capacity_per_h": 100}], "people_per_vehicle": 2}


def test_a_campsite_empties_no_faster_than_its_own_road_allows():
    """Its cars need 120 s and then 36 s each, so 47 are away by 1,800 s."""
    keys = {"people": [at([3700, 0], count=400)], "hazards": [flood(3000, 5100, 1800)]}
    result, _ = evacuate(**keys, **SLOW_ROAD)
    for run in (result.summary, result.summary["forecast"]):
        assert run["safe"] == pytest.approx(2 * 47, abs=2)


@pytest.mark.parametrize(("x", "y", "rows"), [(2800, 0, 1), (2800, 0, 10), (2500, -100, 1)])
def test_only_a_few_can_wait_at_their_junction_while_their_homes_flood(x, y, rows):
    """School Lane takes a car every 36 s and holds 68. The junction holds 20 more."""
    result, _ = evacuate(
        people=[at([x, y], count=300 // rows)] * rows,
        people_per_vehicle=1,
        exits=[{"at": "East"}],
        roads=[{"street": "School Lane", "capacity_per_h": 100}],
        hazards=[flood(x - 20, x + 20, 3000, y - 20, y + 20)],
    )
    for run in (result.summary, result.summary["forecast"]):
        assert run["safe"] == pytest.approx(2900 / 36 + 68 + 20, abs=5)
        assert run["overcome"] == 300 - run["safe"]


def test_a_shelter_fills_no_faster_than_its_own_road_allows():
    keys = {"people": [at("West", count=400)], **SLOW_ROAD}
    result, _ = evacuate(exits=[{"at": [3700, 0]}], **keys)
    assert result.summary["clearance_s"] == pytest.approx(370 + 199 * 36, rel=0.01)
    result, _ = evacuate(exits=[{"at": [2700, 0]}, {"at": [1000, 4000 / 2]}], **keys)
    assert result.summary["clearance_s"] < 2000


CONTRAFLOW = {"contraflow": [{"road": ["West", "East"]}]}


def test_no_van_drives_to_a_door_against_contraflow():
    people = [at("West"), at([1500, 0], needs="wheelchair")]
    result, _ = evacuate(people=people, buses=[{"at": "East", **VAN}], **CONTRAFLOW)
    assert result.run_sheets[0].calls[0].arrive_s == pytest.approx(448 + 150, abs=1)


def test_nobody_drives_to_a_shelter_against_contraflow():
    keys = {"people": [at("West", count=20), at("School")], "exits": [{"at": [1500, 0]}]}
    result, _ = evacuate(**keys, **CONTRAFLOW)
    assert result.summary["clearance_s"] == pytest.approx(50 + 448 + 150, abs=2)


def test_a_depot_on_a_junction_is_lost_to_a_closure_over_it():
    result, _ = evacuate(
        people=[at("North", needs="wheelchair")],
        exits=[{"at": "West"}],
        buses=[{"at": "Far", "ready_s": 500, **VAN}],
        closures=[{"area": box(4900, -50, 5100, 50).wkt, "from_s": 100}],
    )
    assert result.summary["safe"] == 0


@pytest.mark.parametrize(
    ("times", "arrive_s", "leave_s"),
    [((7200, 9000), 100, 120), ((0, 3000), 3100, 3120), ((150, 3000), 100, 3000)],
)
def test_a_van_waits_only_for_a_closure_at_a_door_that_it_meets(times, arrive_s, leave_s):
    shut = {"area": box(1950, -70, 2050, -50).wkt, "from_s": times[0], "until_s": times[1]}
    result, _ = evacuate(
        people=[at([2000, -120], needs="wheelchair")],
        buses=[{"at": "East", **VAN}],
        closures=[shut],
        hazards=[flood(1950, 2050, 8000, -200, -100)],
    )
    call = result.run_sheets[0].calls[0]
    assert (call.arrive_s, call.leave_s) == pytest.approx((arrive_s, leave_s))
    assert call.latest_s == pytest.approx(7100 if times[0] == 7200 else 7900)


def test_a_closed_shelter_is_waited_for_unless_the_queue_itself_would_be_caught():
    shut = {"area": box(1950, -70, 2050, -50).wkt, "from_s": 600, "until_s": 3000}
    keys = {"exits": [{"at": [2000, -120]}], "closures": [shut]}
    far = [flood(900, 1100, 1000, 1900, 2100)]
    result, _ = evacuate(people=[at("West", delay_s=700)], hazards=far, **keys)
    assert result.summary["clearance_s"] == pytest.approx(3100)
    result, _ = evacuate(hazards=[*far, flood(900, 1100, 2000)], **keys)
    assert result.zones[0].orders[0].latest_s == pytest.approx(600 - 100 - 200)


@pytest.mark.parametrize("needs", [None, "wheelchair"])
def test_a_shelter_serves_between_two_closures(needs):
    area = box(1950, -70, 2050, -50).wkt
    result, _ = evacuate(
        people=[at("West", delay_s=1000, needs=needs)],
        exits=[{"at": [2000, -120]}],
        buses=[{"at": "West", **VAN}] if needs else [],
        closures=[{"area": area, "until_s": 300}, {"area": area, "from_s": 2e4, "until_s": 3e4}],
    )
    assert result.summary["clearance_s"] == pytest.approx(1340 if needs else 1300)


def test_sheets_and_orders_begin_at_the_depot_and_at_home():
    result, _ = evacuate(
        one_way=["River Road"],
        people=[at([700, 0]), at("School", needs="wheelchair")],
        buses=[{"at": [500, 0], "ready_s": 600, **VAN}],
    )
    assert (result.run_sheets[0].xy, result.run_sheets[0].start_s) == ((500, 0), 600)
    assert result.zones[0].orders[0].travel_s == pytest.approx(180)


def test_no_order_leads_to_a_full_shelter_and_back():
    result, _ = evacuate(
        people=[at("West", count=20, delay_s=700)],
        exits=[{"at": [2000, -120], "capacity": 10}, {"at": "Far", "capacity": 10}],
        closures=[{"area": box(1950, -70, 2050, -50).wkt, "from_s": 600, "until_s": 3000}],
    )
    assert result.summary["safe"] == 20
    assert all(len(set(group.nodes)) == len(group.nodes) for group in result.groups)


def test_a_campsites_flood_does_not_catch_those_who_live_at_its_junction():
    people = [at([3700, 0], count=1000), at("School", delay_s=5000)]
    result, _ = evacuate(people=people, exits=[{"at": "East"}], hazards=[flood(3600, 3800, 3600)])
    assert result.summary["safe"] == 1002


@pytest.mark.parametrize(("hazards", "safe"), [([], 400), ([flood(1400, 1600, 3000)], 59)])
def test_a_homes_queue_stops_for_a_closure(hazards, safe):
    """The street passes 850 cars an hour, and the first is through at 50 s."""
    result, _ = evacuate(
        one_way=["River Road"],
        people=[at([1500, 0], count=400)],
        people_per_vehicle=1,
        closures=[{"area": box(1700, -50, 1800, 50).wkt, "from_s": 300, "until_s": 5000}],
        hazards=hazards,
    )
    assert (
        result.summary["safe"] == result.summary["forecast"]["safe"] == pytest.approx(safe, abs=1)
    )


@pytest.mark.parametrize("home", [[3700, 0], "School"])
def test_a_narrowing_that_ends_later_still_holds_for_a_home_or_a_shelter(home):
    roads = [{"street": "High Road", "capacity_per_h": 100, "until_s": 20_000}]
    exits = [{"at": [3700, 0] if home == "School" else "School"}]
    result, _ = evacuate(
        people=[at(home, count=100)], exits=exits, roads=roads, people_per_vehicle=1
    )
    assert result.summary["clearance_s"] == pytest.approx(120 + 99 * 36, rel=0.01)


def test_shelters_on_one_street_share_its_flow():
    exits = [{"at": [x, 0], "capacity": 100} for x in (3000, 3100, 3200)]
    result, _ = evacuate(people=[at("West", count=300)], exits=exits, **SLOW_ROAD)
    assert result.summary["clearance_s"] >= 147 * 36


def test_nobody_goes_to_a_dead_end_and_back_past_the_hazard():
    result, _ = evacuate(people=[at([2800, 0])], hazards=[flood(2600, 2700, 400)])
    assert result.summary["clearance_s"] == pytest.approx(30)


def test_a_sheet_calls_a_home_what_its_file_does(tmp_path):
    (file := tmp_path / "homes.csv").write_text("name,x,y,count\nRose House,1900,20,1\n")
    people = [{"file": file, "needs": "wheelchair", "delay_s": 0}]
    result, _ = evacuate(people=people, buses=[{"at": "East", **VAN}])
    assert result.run_sheets[0].calls[0].place.startswith("Rose House (")


def along(west, east):
    return {"area": box(west, -40, east, 40).wkt, "count": 400, "delay_s": 1500}


@pytest.mark.parametrize(
    ("people", "hazard", "safe"),
    [
        (along(2490, 3500), flood(2550, 5100, 1000), 400 * 60 / 1010),
        (along(500, 1500), flood(500, 900, 1000), 400 * 0.6),
        (along(500, 1500), flood(1100, 1500, 1000), 400 * 0.6),
    ],
)
def test_an_areas_people_live_along_a_long_street_that_floods(people, hazard, safe):
    result, _ = evacuate(people=[people], hazards=[hazard], exits=[{"at": "North"}])
    assert result.summary["safe"] == pytest.approx(safe, abs=22)


def test_an_areas_people_along_a_long_street_heed_their_own_zones_order():
    zones = [
        {"area": box(2400, -50, 2700, 50).wkt, "name": "A"},
        {"area": box(2700, -50, 5100, 50).wkt, "name": "B", "order_s": 3600},
    ]
    result, _ = evacuate(people=[along(2600, 3600)], zones=zones)
    assert result.summary["by_zone"]["B"]["people"] == pytest.approx(360, abs=3)


def test_an_unused_shelter_takes_nothing_of_its_streets_flow():
    small, large = {"at": [3000, 0], "capacity": 300}, {"at": [3070, 0], "capacity": 3000}
    alone, both = (
        evacuate(people=[at("West", count=300)], exits=exits)[0].summary["clearance_s"]
        for exits in ([small], [small, large])
    )
    assert both == pytest.approx(alone, abs=10)


@pytest.mark.parametrize("until_s", [None, 5000])
def test_nobody_avoids_a_coming_closure_by_way_of_a_dead_end(until_s):
    shut = {"area": box(2600, -50, 2700, 50).wkt, "from_s": 600, "until_s": until_s}
    result, _ = evacuate(people=[at([2800, 0], delay_s=300)], closures=[shut])
    assert result.summary["clearance_s"] == pytest.approx(330)


def test_a_home_near_a_dead_end_does_not_drive_there_first():
    assert evacuate(people=[at([4500, 0])])[0].summary["clearance_s"] == pytest.approx(200)


def test_a_damaged_shelter_does_not_stand_in_for_a_flooded_one(tmp_path):
    (file := tmp_path / "shelters.csv").write_text("at,status\nSchool,Open\nNorth,Damaged\n")
    result, _ = evacuate(exits=[{"file": file}], hazards=[flood(2450, 2550, 3000)])
    assert result.summary["safe"] == 0


def test_an_area_across_two_streets_has_people_on_the_one_that_floods_throughout():
    """It holds 200 m of River Road, and 447 m of the Ring."""
    people = {"area": box(400, -50, 600, 1300).wkt, "count": 400, "delay_s": 1500}
    result, _ = evacuate(people=[people], exits=[{"at": "North"}], hazards=[flood(-50, 2050, 1000)])
    assert result.summary["safe"] == pytest.approx(400 * 447 / 647, abs=5)


def test_a_home_takes_its_farther_junction_if_the_nearer_is_too_late():
    hazards = [flood(900, 1100, 100, 1900, 2100), flood(2200, 2300, 200)]
    result, _ = evacuate(people=[at([900, 0])], hazards=hazards, margin_s=0)
    assert result.summary["clearance_s"] == pytest.approx(160)
