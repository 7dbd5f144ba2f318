"""An exit is as wide as its doorway, however a plan draws it."""

import ezdxf
import pytest
from shapely import LineString, MultiLineString, MultiPoint, MultiPolygon, Point, affinity, box

import routeq

ROOM = box(0, 0, 20, 10)
ONE = [{"at": [10, 5], "count": 1}]
SYMBOLS = {  # lines, and arcs as their hinge, radius and angles
    "line": ([[(5, 0), (5.9, 0)]], []),
    "both faces": ([[(5, 0), (5.9, 0)], [(5, -0.2), (5.9, -0.2)]], []),
    "too long": ([[(4, 0), (7, 0)]], []),
    "leaf and swing": ([[(5, 0), (5, 0.9)]], [((5, 0), 0.9, 0, 90)]),
    "leaf alone": ([[(5.9, 0), (5, 0), (5, 0.9)]], []),
    "swing alone": ([], [((5.9, 0), 0.9, 90, 180)]),
    "outward": ([[(5, -0.2), (5, -1.1)]], [((5, -0.2), 0.9, 270, 360)]),
    "sector": ([[(5.9, 0), (5, 0), (5, 0.9)]], [((5, 0), 0.9, 0, 90)]),
    "thick leaf": ([[(5, 0), (5, 0.9), (5.04, 0.9), (5.04, 0), (5, 0)]], [((5, 0), 0.9, 0, 90)]),
    "two leaves": (
        [[(5, 0), (5, 0.45)], [(5.9, 0), (5.9, 0.45)]],
        [((5, 0), 0.45, 0, 90), ((5.9, 0), 0.45, 90, 180)],
    ),
}


def exit_widths(result):
    return [one.width_m for one in result.problem.layout.openings if one.kind == "exit"]


@pytest.mark.parametrize("has_floor", [False, True])
@pytest.mark.parametrize("symbol", SYMBOLS)
def test_a_doors_symbol_is_its_doorway(clear, tmp_path, symbol, has_floor):
    drawing = ezdxf.new(units=6)
    space = drawing.modelspace()
    inner = [(5, 0), (0, 0), (0, 10), (20, 10), (20, 0), (5.9, 0)]
    outer = [(5.9, -0.2), (20.2, -0.2), (20.2, 10.2), (-0.2, 10.2), (-0.2, -0.2), (5, -0.2)]
    space.add_lwpolyline(inner + outer, close=True, dxfattribs={"layer": "WALLS"})
    if has_floor:
        space.add_lwpolyline(inner, close=True, dxfattribs={"layer": "FLOOR"})
    lines, arcs = SYMBOLS[symbol]
    for line in lines:
        space.add_lwpolyline(line, dxfattribs={"layer": "EXIT DOORS"})
    for arc in arcs:
        space.add_arc(*arc, dxfattribs={"layer": "EXIT DOORS"})
    drawing.saveas(tmp_path / "plan.dxf")
    result = clear(routeq.open(tmp_path / "plan.dxf"), ONE)
    assert exit_widths(result) == pytest.approx([0.9], abs=0.015)


@pytest.mark.parametrize("degrees", [0, 33])
@pytest.mark.parametrize(
    "exit", [LineString([(4, 0), (7, 0)]), LineString([(4, 0.1), (7, 0.1)]), box(4, 0, 7, 1)]
)
def test_an_exit_is_no_wider_than_the_gap_behind_it(floor, clear, exit, degrees):
    plan, exit = (
        affinity.rotate(shape, degrees, (10, 5)) for shape in (ROOM | box(5, -0.2, 5.9, 0), exit)
    )
    assert exit_widths(clear(floor(plan), ONE, [{"area": exit}])) == pytest.approx([0.9])


@pytest.mark.parametrize(
    ("other", "widths"),
    [
        (LineString([(0.02, 4), (0.02, 5)]), [1]),
        (Point(0, 4.5), [1]),
        (Point(0.5, 4.5), [1]),
        (LineString([(0, 5), (0, 6)]), [1, 1]),
    ],
)
def test_an_exit_that_is_drawn_twice_counts_once(drawn, clear, other, widths):
    door = LineString([(0, 4), (0, 5)])
    router = drawn(("floor", ROOM), ("exit", door), ("exit", other))
    assert exit_widths(clear(router, ONE)) == widths
    if len(widths) == 1:
        with pytest.raises(routeq.InputError, match="List each door once"):
            clear(router, ONE, ["E1", "E2"])


@pytest.mark.parametrize(
    ("plan", "doorstep", "width_m"),
    [
        (ROOM | box(-0.3, 4, 0, 4.9), box(0, 4, 2, 4.9), 0.9),
        (ROOM | box(-0.3, 4, 0, 4.9), box(0, 3.9, 2, 5), 0.9),
        (ROOM | box(-0.5, 4, 0, 6), box(-0.5, 4, 0, 6), 2),
        (box(0, 4, 20, 6), box(0, 4, 1, 6), 2),
        (box(0, 4, 20, 6), box(0, 4, 3, 6), 2),
        (box(0, 4, 20, 6), box(2, 4, 5, 6), 2),
    ],
)
def test_a_doorstep_is_as_wide_as_the_gap_that_it_leads_to(floor, clear, plan, doorstep, width_m):
    assert exit_widths(clear(floor(plan), ONE, [{"area": doorstep}])) == [width_m]


@pytest.mark.parametrize(
    ("doorstep", "width_m"),
    [
        (box(0, 4, 2, 4.9), 0.9),
        (box(0, 4, 1, 6), 2),
        (box(0.1, 4, 2.1, 4.9), 0.9),
        (box(0.1, 4, 1, 6), 2),
        (box(0, 0, 2, 0.9), 0.9),
        (box(0, 0, 2, 0.5), 2),
    ],
)
def test_a_doorstep_is_as_wide_as_its_side_on_the_wall(drawn, clear, doorstep, width_m):
    assert exit_widths(clear(drawn(("floor", ROOM), ("exit", doorstep)), ONE)) == [width_m]


def test_exits_that_face_each_other_are_two(floor, clear):
    exits = [[[1, 4.5], [2, 4.5]], [[1, 5.5], [2, 5.5]]]
    assert exit_widths(clear(floor(box(0, 4.5, 20, 5.5)), ONE, exits)) == [1, 1]


WEST = LineString([(0, 4), (0, 6)])
PARTITION = [("wall", box(10, 0, 10.2, 4)), ("wall", box(10, 6, 10.2, 10))]


LEAVES = [Point(10.2, y).buffer(0.999) & box(10.2, 4, 12, 6) for y in (4, 6)]


@pytest.mark.parametrize(
    "door",
    [
        LineString([(10.1, 4), (10.1, 6)]),
        box(10, 4, 10.2, 6),
        Point(10.1, 4.9),
        Point(10.2, 4).buffer(2) & box(10.2, 4, 13, 6),
        MultiPolygon(LEAVES),
        MultiLineString([[(10.1, 4), (10.1, 5)], [(10.1, 5), (10.1, 6)]]),
    ],
)
def test_a_door_is_as_narrow_as_its_plan_says(drawn, clear, door):
    plan = ("floor", ROOM), *PARTITION, ("exit", WEST), ("door", door, {"width_m": 0.6})
    result = clear(drawn(*plan), [{"area": box(11, 0, 20, 10), "count": 30}])
    assert result.summary["clearance_s"] == pytest.approx(30 / (1.3 * 0.3) + 9, abs=5)
    with pytest.raises(routeq.NoRouteError):
        drawn(*plan, mode="wheelchair").policy().route((15, 5))


def test_an_exit_is_as_narrow_as_its_door(drawn, clear):
    door = "door", LineString([(0, 4.01), (0, 6)]), {"width_m": 0.8}
    assert exit_widths(clear(drawn(("floor", ROOM), ("exit", WEST), door), ONE)) == [0.8]


@pytest.mark.parametrize("exits", [[], ["West"]])
def test_a_plans_exit_has_its_own_room_and_hours(drawn, clear, exits):
    def summary(**properties):
        router = drawn(("floor", ROOM), ("exit", WEST, {"name": "West", **properties}))
        return clear(router, [{"at": [18, 5], "count": 5}], exits).summary

    assert (summary(shut_s=5)["safe"], summary(shut_s=60)["safe"]) == (0, 5)
    full = summary(capacity=2)
    assert (full["safe"], full["in_refuge"], full["passes"]) == (2, 2, False)


@pytest.mark.parametrize(
    "properties",
    [
        *({"name": name} for name in ("L1_Refuge", "StairRefuge", "L2REFUGE", "Rescue_Assistance")),
        {"layer": "EXIT_REFUGE"},
        {"shelter": True},
        {"refuge": True},
    ],
)
def test_a_refuge_is_no_way_outside(drawn, clear, properties):
    router = drawn(("floor", ROOM), ("exit", WEST, properties))
    for exits in [], [{"at": properties.get("name", "E1"), "name": "Lobby"}]:
        summary = clear(router, ONE, exits).summary
        assert (summary["in_refuge"], summary["passes"]) == (1, False)


def test_a_layer_of_refuges_or_of_no_exits_leads_nobody_outside(clear, tmp_path):
    drawing = ezdxf.new(units=6)
    space = drawing.modelspace()
    space.add_lwpolyline(ROOM.exterior.coords, dxfattribs={"layer": "FLOOR"})
    space.add_line(*WEST.coords, dxfattribs={"layer": "A-EXIT_Refuge"})
    space.add_line((20, 4), (20, 6), dxfattribs={"layer": "NO_EXIT"})
    drawing.saveas(tmp_path / "plan.dxf")
    assert clear(routeq.open(tmp_path / "plan.dxf"), ONE).summary["in_refuge"] == 1


EAST = "exit", LineString([(20, 4), (20, 5.2)]), {"name": "Wide"}


@pytest.mark.parametrize(
    "narrow", [("exit", LineString([(0, 4), (0, 4.6)])), ("exit", WEST, {"width_m": 0.6})]
)
def test_no_wheelchair_is_sent_through_a_narrow_exit(drawn, scenario, cli, tmp_path, narrow):
    assert drawn(("floor", ROOM), narrow, EAST).policy().route((2, 5)).goal == "E1"
    router = drawn(("floor", ROOM), narrow, EAST, mode="wheelchair")
    assert router.policy().route((2, 5)).goal == "Wide"
    for exits in [], [{"at": [[0, 4], [0, 6]], "width_m": 0.6}, "Wide"]:
        result = routeq.evacuate(scenario(ONE, exits), router=router)
        assert routeq.Wayfinder(result, router).way_out((2, 5), at_s=0).exit == "Wide"

    router = drawn(("floor", ROOM), narrow, mode="wheelchair")
    result = routeq.evacuate(scenario(ONE), router=router)
    assert result.summary["safe"] == 0
    with pytest.raises(routeq.NoRouteError):
        routeq.Wayfinder(result, router).way_out((2, 5), at_s=0)
    status, _, error = cli("escape", tmp_path / "plan.geojson", "--mode", "wheelchair")
    assert (status, "too narrow" in error) == (1, True)


@pytest.mark.parametrize("kind", ["ramp", "lift"])
def test_no_wheelchair_takes_a_narrow_link(drawn, kind):
    link = kind, Point(5, 5), {"level": "0;1", "width_m": 0.6}
    router = drawn(("floor", ROOM, {"level": "0;1"}), link, mode="wheelchair")
    with pytest.raises(routeq.NoRouteError):
        router.route((1, 1, 1), (1, 1, 0))


@pytest.mark.parametrize(
    ("properties", "safe", "in_refuge"),
    [
        ({"shelter": True}, 5, 5),
        ({"name": "Refuge"}, 5, 5),
        ({"capacity": 2}, 2, 2),
        ({"shut_s": 0}, 0, 0),
    ],
)
def test_what_a_plan_says_of_an_exit_holds_however_it_is_listed(
    drawn, clear, tmp_path, properties, safe, in_refuge
):
    router = drawn(("floor", ROOM), ("exit", WEST, properties))
    people = [{"at": [18, 5], "count": 5}]
    by_file = {"file": tmp_path / "plan.geojson", "where": {"kind": "exit"}}
    for exit in by_file, [[0, 4], [0, 6]], [0, 4.2], {"area": box(0, 4, 1, 6)}:
        summary = clear(router, people, [exit]).summary
        assert (summary["safe"], summary["in_refuge"]) == (safe, in_refuge)
    assert clear(router, people, [[[0, 6], [0, 8]]]).summary["passes"]


@pytest.mark.parametrize("key", ["shelter", "refuge"])
@pytest.mark.parametrize(("cell", "in_refuge"), [("true", 1), ("false", 0), ("", 0)])
def test_a_table_of_exits_marks_its_refuges(floor, clear, tmp_path, key, cell, in_refuge):
    (file := tmp_path / "exits.csv").write_text(f"x,y,{key}\n0,5,{cell}\n")
    assert clear(floor(ROOM), ONE, [{"file": file}]).summary["in_refuge"] == in_refuge


@pytest.mark.parametrize("exit", [box(0, 4, 0.8, 6), box(0.1, 4, 1, 6), Point(0.4, 5)])
def test_an_exit_just_inside_a_door_is_as_narrow_as_it(drawn, clear, exit):
    router = drawn(("floor", ROOM), ("exit", exit), ("door", WEST, {"width_m": 0.7}))
    assert exit_widths(clear(router, ONE)) == [0.7]


def test_an_exit_has_all_the_doors_in_it_and_none_beside_it(drawn, clear):
    doors = [("door", LineString([(0, y), (0, y + 1)]), {"width_m": 0.8}) for y in (4, 5, 6)]
    assert exit_widths(clear(drawn(("floor", ROOM), ("exit", WEST), *doors), ONE)) == [1.6]


@pytest.mark.parametrize(("second", "widths"), [(5, [1.2]), (8, [0.6, 0.6])])
@pytest.mark.parametrize("as_areas", [False, True])
def test_the_parts_of_an_exit_share_its_width(drawn, floor, clear, second, widths, as_areas):
    exit = MultiLineString([[(0, y), (0, y + 1)] for y in (4, second)])
    if as_areas:
        exit = MultiPolygon([box(0, y, 0.3, y + 0.95) for y in (4, second)])
    router = drawn(("floor", ROOM), ("exit", exit, {"width_m": 1.2}))
    assert exit_widths(clear(router, ONE)) == widths
    assert exit_widths(clear(floor(ROOM), ONE, [{"area": exit, "width_m": 1.2}])) == widths


@pytest.mark.parametrize(
    ("properties", "goal"),
    [({"shut_s": 0}, "Wide"), ({"shut_s": 0.0}, "Wide"), ({"shut_s": 600}, "E1")],
)
def test_no_route_leads_out_by_a_shut_exit(drawn, cli, tmp_path, properties, goal):
    router = drawn(("floor", ROOM), ("exit", WEST, properties), EAST)
    assert router.policy().route((2, 5)).goal == goal
    assert router.route((2, 5), "E1").length_m < 3
    drawn(("floor", ROOM), ("exit", WEST, properties))
    status, _, error = cli("escape", tmp_path / "plan.geojson", "--from", "2,5")
    assert (status, "is shut" in error) == ((1, True) if goal == "Wide" else (0, False))


TICK = LineString([(0, 4), (0, 4.2)])


@pytest.mark.parametrize(
    ("exit", "width_m", "safe"), [(WEST, 0.2, 0), (WEST, 0.4, 1), (TICK, 0.9, 1)]
)
def test_nobody_leaves_by_an_exit_that_is_too_narrow(drawn, floor, clear, exit, width_m, safe):
    router = drawn(("floor", ROOM), ("exit", exit, {"width_m": width_m}))
    assert bool(router.places.exits()) == bool(safe)
    assert clear(router, ONE).summary["safe"] == safe
    summary = clear(floor(ROOM), ONE, [{"area": exit, "width_m": width_m}]).summary
    assert summary["safe"] == summary["forecast"]["safe"] == safe


def test_an_exit_that_is_only_drawn_too_narrow_needs_its_width(drawn, clear):
    router = drawn(("floor", ROOM), ("exit", TICK), EAST)
    assert router.policy().route((2, 5)).goal == "Wide"
    assert "give its width_m" in " ".join(router.network.notes)
    with pytest.raises(routeq.InputError, match=r"E1 is drawn 0\.2 m wide"):
        clear(router, ONE)
    assert clear(router, ONE, [{"at": "E1", "width_m": 1}]).summary["passes"]


@pytest.mark.parametrize("kind", ["stair", "ramp"])
@pytest.mark.parametrize(("width_m", "safe"), [(0.2, 0), (0.4, 1)])
def test_nobody_takes_a_flight_that_is_too_narrow(drawn, clear, kind, width_m, safe):
    link = kind, Point(5, 5), {"level": "0;1", "width_m": width_m}
    router = drawn(("floor", ROOM, {"level": "0;1"}), ("exit", WEST, {"level": 0}), link)
    assert clear(router, [ONE[0] | {"level": 1}]).summary["safe"] == safe


SHAFT = [(0.4, 5), (2.4, 5)]
OUTLINED = [(1, 5), (1.5, 5.5), (1.5, 5.1), (3, 5.1), (3, 4.9), (1.5, 4.9), (1.5, 4.5), (1, 5)]


@pytest.mark.parametrize(
    ("marks", "exits", "has_signs"),
    [
        ([WEST.coords, SHAFT, [(0.7, 4.7), (0.4, 5), (0.7, 5.3)]], 1, True),
        ([WEST.coords, [(0.1, 5), (2, 5)]], 1, True),
        ([WEST.coords, [(1, 5), (2, 4.5), (2, 5.5), (1, 5)]], 1, True),
        ([WEST.coords, OUTLINED], 1, True),
        ([WEST.coords, box(8, 4, 10, 6).exterior.coords], 2, False),
        ([WEST.coords, [(15, 0), (15, 10)]], 2, False),
        ([SHAFT], 1, False),
    ],
)
def test_an_arrow_on_the_layer_of_exits_is_no_exit(tmp_path, marks, exits, has_signs):
    drawing = ezdxf.new(units=6)
    space = drawing.modelspace()
    space.add_lwpolyline(ROOM.exterior.coords, dxfattribs={"layer": "FLOOR"})
    for mark in marks:
        space.add_lwpolyline(mark, dxfattribs={"layer": "EXIT"})
    drawing.saveas(tmp_path / "plan.dxf")
    network = routeq.open(tmp_path / "plan.dxf").network
    assert sum(one.kind == "exit" for one in network.features) == exits
    assert ("taken as signs" in " ".join(network.notes)) == has_signs


@pytest.mark.parametrize(
    ("passable_m", "width_m", "safe"), [(0.75, 0.5, 0), (0.75, 0.75, 1), (0.3, 0.35, 1)]
)
def test_a_listed_exit_is_judged_by_the_floors_passable_width(
    floor, clear, passable_m, width_m, safe
):
    router = floor(ROOM, passable_m=passable_m)
    summary = clear(router, ONE, [[[0, 4], [0, 4 + width_m]]]).summary
    assert summary["safe"] == summary["forecast"]["safe"] == safe


@pytest.mark.parametrize(
    ("listed", "in_refuge"),
    [
        ({"at": [15.4, 8]}, 1),
        ({"at": [[16, 7], [16, 9]]}, 1),
        ({"at": [18, 8], "name": "Safe room"}, 1),
        ({"at": [18, 8], "name": "safe ROOM"}, 1),
        ({"at": [18, 8], "name": "Side door"}, 0),
        ({"at": [18, 8]}, 0),
        ({"at": [[0, 4], [0, 6]]}, 0),
    ],
)
def test_a_plans_refuge_is_one_though_it_is_listed_loosely(drawn, clear, listed, in_refuge):
    refuge = "exit", Point(15, 8), {"name": "Safe room", "refuge": True}
    router = drawn(("floor", ROOM), ("exit", WEST), refuge)
    assert clear(router, ONE, [listed]).summary["in_refuge"] == in_refuge


CORRIDOR = ROOM | box(20, 4, 30, 5.2)


@pytest.mark.parametrize(
    ("plan", "doorstep", "width_m"),
    [
        (ROOM - box(2.2, 4, 2.7, 4.9), box(0, 4, 2, 4.9), 0.9),
        (ROOM - box(2, 4, 2.7, 4.9), box(0, 4, 2, 4.9), 0.9),
        (ROOM - box(2.1, 0, 2.7, 0.9), box(0, 0, 2, 0.9), 0.9),
        (ROOM - box(1.2, 4, 1.7, 6), box(0, 4, 1, 6), 2),
        (CORRIDOR, box(25, 4, 25.8, 5), 0.8),
        (CORRIDOR, box(25, 4, 25.8, 5.2), 0.8),
        (CORRIDOR, box(25, 4, 25.5, 5.2), 1.2),
        (CORRIDOR, box(25, 4, 28, 5.1), 1.1),
        (ROOM, box(4, 4, 6, 5), 2),
    ],
)
def test_a_doorstep_between_walls_has_the_side_that_touches_or_else_the_narrower(
    floor, clear, plan, doorstep, width_m
):
    assert exit_widths(clear(floor(plan), ONE, [{"area": doorstep}])) == [width_m]


@pytest.mark.parametrize(
    ("between", "in_refuge"), [(box(0, 4.95, 6, 5.05), 0), (box(0.3, 4.8, 0.7, 5.2), 1)]
)
def test_a_wall_parts_an_exit_from_a_refuge_and_a_column_does_not(drawn, clear, between, in_refuge):
    router = drawn(("floor", ROOM - between), ("exit", Point(1, 5.6), {"refuge": True}))
    summary = clear(router, ONE, [{"at": [0, 4.5], "name": "New door"}]).summary
    assert (summary["safe"], summary["in_refuge"]) == (1, in_refuge)


@pytest.mark.parametrize(("ys", "widths"), [([2], [1.6]), ([2, 8], [0.8, 0.8])])
def test_the_points_of_an_exit_share_its_width(drawn, floor, clear, ys, widths):
    exit = MultiPoint([(0, y) for y in ys])
    assert (
        exit_widths(clear(drawn(("floor", ROOM), ("exit", exit, {"width_m": 1.6})), ONE)) == widths
    )
    assert exit_widths(clear(floor(ROOM), ONE, [{"area": exit, "width_m": 1.6}])) == widths


def test_two_points_of_one_door_do_not_halve_its_doorway(drawn, clear):
    door = "door", MultiPoint([(10.1, 4.5), (10.1, 5.5)]), {"width_m": 2}
    layout = clear(drawn(("floor", ROOM), *PARTITION, ("exit", WEST), door), ONE).problem.layout
    assert [one.width_m for one in layout.openings if one.kind == "door"] == pytest.approx([2])
