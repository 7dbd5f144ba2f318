"""The built-in fire against hand calculations, and against FDS."""

import json

import numpy as np
import pytest
import shapely
from shapely import box

import routeq
from routeq.evacuation.buildings.conditions import EXTINCTION, RADIANT
from routeq.evacuation.buildings.doors import ClosedDoors, Passages, closed_doors
from routeq.evacuation.run import place
from routeq.render.evacuation.verdict_text import gaps

EXIT = [[0, 0.5], [0, 1.5]]
SOMEBODY = [{"at": [1, 1], "count": 1}]
TWO_ROOMS = box(0, 0, 12, 6) - box(5.9, 0, 6.1, 2.5) - box(5.9, 3.5, 6.1, 6)
SOOT_M2_KJ = 8700 * 0.07 / 20_000


@pytest.fixture
def burning(floor, scenario):
    def tenability(plan, at, people=SOMEBODY, fire=(), **keys):
        asked = scenario(people, [EXIT], fires=[{"at": at, **dict(fire)}], **keys)
        return place(asked, floor(plan)).tenability

    return tenability


@pytest.mark.parametrize(("side_m", "ceiling_m"), [(4, None), (60, None), (20, 8)])
def test_a_room_fills_in_a_time_that_follows_its_volume(burning, side_m, ceiling_m):
    tenability = burning(box(0, 0, side_m, side_m), [3, 3], ceiling_m=ceiling_m)
    kj = 0.3 * side_m**2 * (ceiling_m or 3) / 2 / SOOT_M2_KJ
    assert np.median(tenability.untenable_s) == pytest.approx(
        (3 * kj / 0.0469) ** (1 / 3), rel=0.02
    )


@pytest.mark.parametrize("seed", range(5))
def test_soot_is_neither_made_nor_lost_between_rooms(floor, scenario, seed):
    random = np.random.default_rng(seed)
    plan = box(0, 0, 30, 12) | box(30, 0, 70, 2)
    for x, y, width, height in random.uniform((3, 0, 0.1, 0.1), (24, 10, 3, 9), (7, 4)):
        plan -= box(x, y, x + width, y + height)
    router = floor(plan)
    fires = [{"at": random.choice(router.network.xy).tolist(), "from_s": 10 * n} for n in (0, 1)]
    building = place(scenario(SOMEBODY, [EXIT], fires=fires), router)
    soot_m2 = 1.5 * building.tenability.extinction(200) @ building.layout.area_m2
    assert soot_m2 == pytest.approx(SOOT_M2_KJ * 0.0469 * (200**3 + 190**3) / 3, rel=0.01)


def test_smoke_takes_time_to_go_down_a_corridor(burning):
    tenability = burning(box(0, 0, 80, 2), [1, 1])
    assert np.ptp(tenability.untenable_s) > 60
    assert len(np.unique(tenability.extinction(300))) > 5


def test_door_jambs_do_not_slow_smoke_in_a_corridor(floor, burning):
    plain = box(0, 0, 40, 2)
    recessed = shapely.union_all([plain, *(box(x, 2, x + 1, 2.1) for x in range(3, 38, 3))])
    plain_s, recessed_s = (
        burning(plan, [1, 1]).untenable_s[floor(plan).places.find_one((39, 1)).node]
        for plan in (plain, recessed)
    )
    assert recessed_s < 1.05 * plain_s


def test_radiant_heat_is_that_of_a_point_source_in_sight(floor, scenario):
    router = floor(box(0, 0, 30, 30) - box(9.9, 0, 10.1, 20))
    fires = [{"at": [12.25, 10.25], "heat_release_kw": [[0, 2000]]}]
    air = place(scenario(SOMEBODY, [EXIT], fires=fires), router).tenability.air
    seen, hidden = (router.places.find_one((x, 10.25)).node for x in (16.25, 8.25))
    flux = air.at(10)[RADIANT][air.parcel]
    assert flux[seen] == pytest.approx(0.35 * 2000 / (4 * np.pi * 4**2), rel=0.01)
    assert flux[hidden] == 0


def test_a_door_holds_smoke_while_it_is_shut(floor, burning):
    beyond = floor(TWO_ROOMS).places.find_one((2, 4)).node
    leaver = [{"at": [8, 3], "count": 1}]

    def until_s(people, *doors):
        return burning(TWO_ROOMS, [11, 5], people, doors=list(doors)).untenable_s[beyond]

    open_s = until_s(SOMEBODY)
    shut, closing = {"at": [6, 3]}, {"at": [6, 3], "self_closing": True}
    assert until_s(SOMEBODY, shut) == until_s(SOMEBODY, closing) > 2 * open_s
    assert until_s(leaver, shut) == pytest.approx(open_s, abs=1)  # it is left open
    assert until_s(leaver, closing) > 2 * open_s
    stream = [{"at": [8, 3], "count": 1, "delay_s": delay_s} for delay_s in range(0, 90, 2)]
    assert until_s(stream, closing) == pytest.approx(open_s, abs=1)  # it never gets to close


def test_an_area_has_no_doors_across_its_corridor_or_its_open_side(burning):
    closers = [{"area": box(-1, -1, 41, 11), "self_closing": True}]
    recessed = shapely.union_all(
        [box(0, 0, 40, 2), *(box(x, 2, x + 1, 2.1) for x in range(3, 38, 3))]
    )
    open_plan = box(0, 0, 20, 10) - box(9.9, 0, 10.1, 6.5)
    for plan, at in (recessed, [39, 1]), (open_plan, [19, 1]):
        with pytest.raises(routeq.InputError, match="at no doorway"):
            burning(plan, at, doors=closers)
    as_listed = burning(TWO_ROOMS, [11, 5], doors=[{"at": [6, 3], "self_closing": True}])
    assert (burning(TWO_ROOMS, [11, 5], doors=closers).untenable_s == as_listed.untenable_s).all()


def test_a_room_of_a_model_has_only_the_doors_that_are_drawn(shared, scenario):
    """The necks around this bathroom once counted as three more doors, and the house passed."""
    router = routeq.open(shared / "data/floors/duplex.ifc")
    closer = {"at": "A104", "self_closing": True}
    asked = scenario([{"at": "A202", "count": 1}], doors=[closer])
    layout = place(asked, router).layout
    [door] = closed_doors(asked.doors, router.places, layout).opening
    assert layout.openings[door].width_m == pytest.approx(0.762 - 0.1, abs=0.01)


def test_a_pass_with_no_fire_says_so(floor, scenario):
    [warning] = gaps(place(scenario(SOMEBODY, [EXIT]), floor(TWO_ROOMS)).assumptions)
    assert "a fire" in warning


def test_only_a_self_closing_door_holds_flames(floor, burning):
    beyond = floor(TWO_ROOMS).places.find_one((5, 3)).node
    for closer in (False, True):
        doors = [{"at": [6, 3], "self_closing": closer}]
        assert (burning(TWO_ROOMS, [7, 3], doors=doors).burns_s[beyond] == np.inf) == closer


@pytest.mark.parametrize("fire_rated", [False, True])
def test_a_plans_self_closing_door_is_as_one_that_is_listed(scenario, tmp_path, fire_rated):
    def tenability(traits, *doors):
        drawn = [
            ({"kind": "room"}, box(0, 0, 6, 6)),
            ({"kind": "room"}, box(6, 0, 12, 6)),
            ({"kind": "door", **traits}, box(5.9, 2.5, 6.1, 3.5)),
        ]
        features = [{"properties": p, "geometry": s.__geo_interface__} for p, s in drawn]
        plan = tmp_path / f"{len(traits)}.geojson"
        plan.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        router = routeq.open(plan)
        people = [{"at": [8, 3], "count": 1, "delay_s": delay_s} for delay_s in range(0, 40, 4)]
        asked = scenario(people, [EXIT], fires=[{"at": [8, 5.5]}], doors=list(doors))
        found = place(asked, router).tenability
        beyond = router.places.find_one((5, 3)).node
        return found.extinction(100)[beyond], found.burns_s[beyond]

    closer = {"self_closing": True, "fire_rated": fire_rated}
    smoke, burns_s = tenability(closer)
    assert smoke == pytest.approx(tenability({}, {"at": [6, 3], "self_closing": True})[0])
    assert smoke < tenability({})[0] / 2
    assert (burns_s == np.inf) == fire_rated
    assert tenability(closer, {"at": [6, 3]}) == tenability({}, {"at": [6, 3]})


def test_a_shut_door_holds_smoke_on_a_wheelchairs_floor_too(floor, scenario):
    router = floor(TWO_ROOMS, mode="wheelchair")
    beyond = router.places.find_one((2, 4)).node
    open_s, shut_s = (
        place(
            scenario(SOMEBODY, [EXIT], fires=[{"at": [11, 5]}], doors=doors), router
        ).tenability.untenable_s[beyond]
        for doors in ([], [{"at": [6, 3]}])
    )
    assert shut_s > 2 * open_s


def test_a_sealed_fire_and_idle_doors_are_told(floor, scenario):
    def subjects(plan, **keys):
        placed = place(scenario(SOMEBODY, [EXIT], **keys), floor(plan))
        return {one.subject for one in placed.assumptions}

    fires = [{"at": [11, 5]}]
    assert "Missing from the plan" in subjects(TWO_ROOMS - box(5.9, 0, 6.1, 6), fires=fires)
    assert "Missing from the plan" not in subjects(TWO_ROOMS, fires=fires)
    assert {"doors", "ceiling_m"} <= subjects(TWO_ROOMS, doors=[{"at": [6, 3]}], ceiling_m=4)


@pytest.fixture
def t_junction(shared, scenario):
    folder = shared / "data/fire/t-junction"
    router = routeq.open(folder / "geometry.wkt")
    exits = [[[x, 10], [x, 13]] for x in (0, 30)]

    def placed(**keys):
        keys = keys or {"smoke": [{"file": folder / "t_junction.smv"}]}
        return place(scenario([{"at": [20, 2], "count": 1}], exits, **keys), router)

    return placed


def test_fds_results_are_read_and_what_they_lack_is_said(t_junction):
    building = t_junction()
    (node,) = building.occupants.node
    assert building.tenability.untenable_s[node] == pytest.approx(42, abs=1)
    assert building.tenability.known_until_s == pytest.approx(300)
    assert building.tenability.air.at(0)[EXTINCTION].max() == 0
    (told,) = [one.value for one in building.assumptions if one.subject.startswith("Missing")]
    assert told.startswith("no temperature, carbon monoxide, carbon dioxide, oxygen: put at")


def test_the_built_in_fire_is_cautious_beside_fds_but_not_absurd(t_junction):
    fire = {
        "at": [25, 11],
        "heat_release_kw": [[0, 0], [20, 100], [40, 800], [60, 1600], [90, 2000]],
        "soot_yield": 0.172,
        "co_yield": 0.063,
        "heat_of_combustion_mj_kg": 10.3,
    }
    fds_s = t_junction().tenability.untenable_s
    own_s = t_junction(fires=[fire]).tenability.untenable_s
    assert np.mean(own_s <= fds_s) >= 0.8
    assert 0.5 <= np.median(own_s) / np.median(fds_s) <= 2


CLOSER = {"self_closing": True, "fire_rated": True}
LEAF = {"width_m": 1}


@pytest.mark.parametrize(
    ("leaves", "holds_smoke", "holds_flames"),
    [
        ([(2, 3, CLOSER)], False, False),
        ([(2, 3, CLOSER), (2, 3, CLOSER)], False, False),
        ([(2, 3, CLOSER), (3, 4, {})], False, False),
        ([(2, 3, CLOSER), (3, 4, {"self_closing": True})], True, False),
        ([(2, 3, CLOSER), (3, 4, CLOSER)], True, True),
        ([(2.05, 3.95, CLOSER)], True, True),
        ([(2.5, 2.5, CLOSER | LEAF)], False, False),
        ([(2.5, 2.5, CLOSER | LEAF), (3.5, 3.5, LEAF)], False, False),
        ([(2.5, 2.5, CLOSER | LEAF), (3.5, 3.5, CLOSER | LEAF)], True, True),
        ([(2.5, 2.5, CLOSER), (3.5, 3.5, {})], False, False),
        ([(2.5, 2.5, CLOSER), (3.5, 3.5, {"self_closing": True})], True, False),
        ([(3, 3, CLOSER)], True, True),
        ([(3, 3, CLOSER | {"width_m": 2})], True, True),
    ],
)
def test_a_doorway_is_shut_only_if_its_closers_fill_it(
    drawn, scenario, leaves, holds_smoke, holds_flames
):
    plan = box(0, 0, 12, 6) - box(5.9, 0, 6.1, 2) - box(5.9, 4, 6.1, 6)
    doors = [
        ("door", shapely.MultiPoint([(6, a), (6, b)]).convex_hull, about) for a, b, about in leaves
    ]
    router = drawn(("floor", plan), *doors)
    found = place(scenario(SOMEBODY, [EXIT], fires=[{"at": [8, 3]}]), router).tenability
    far, beyond = (router.places.find_one(at).node for at in ((1, 5), (5, 3)))
    assert (found.untenable_s[far] > 80) == holds_smoke
    assert (found.burns_s[beyond] == np.inf) == holds_flames


def smoke_beyond(scenario, router, at=(2, 4), level=0):
    exits = [{"at": EXIT, "level": 0}]
    asked = scenario([SOMEBODY[0] | {"level": 0}], exits, fires=[{"at": [11, 5], "level": 0}])
    node = router.places.find_one((*at, level)).node
    return place(asked, router).tenability.extinction(60)[node]


def parted(gap_m, wall_m=0.2):
    """Two rooms, whose size does not depend on the wall between them."""
    wall = box(6, 0, 6 + wall_m, 2.5) | box(6, 2.5 + gap_m, 6 + wall_m, 6)
    return box(0, 0, 11.8 + wall_m, 6) - wall


@pytest.mark.parametrize("wall_m", [0.02, 0.2, 2])
@pytest.mark.parametrize("strict", [{"passable_m": 0.75}, {"mode": "wheelchair"}])
def test_smoke_passes_a_gap_whether_or_not_people_do(floor, scenario, wall_m, strict):
    plan = parted(0.7, wall_m)
    walked, barred = (smoke_beyond(scenario, floor(plan, **keys)) for keys in ({}, strict))
    assert barred > 0.8 * walked
    # A long slot is one vent, which passes as much as a doorway of its width.
    assert barred == pytest.approx(smoke_beyond(scenario, floor(parted(0.7))), rel=0.1)


def test_a_gap_passes_smoke_by_its_width_and_a_sliver_passes_none(floor, scenario):
    sliver, *smoke = (smoke_beyond(scenario, floor(parted(m))) for m in (0.03, 0.1, 0.2, 0.35))
    assert sliver == 0
    assert np.array(smoke) / smoke[0] == pytest.approx([1, 2, 3.5], rel=0.2)


def test_a_closer_holds_smoke_in_a_door_that_nobody_fits(drawn, scenario):
    def smoke(y, about):
        door = "door", shapely.LineString([(6.1, y), (6.1, y + 0.7)]), about
        return smoke_beyond(scenario, drawn(("floor", parted(0.7)), door, mode="wheelchair"))

    assert 0 < smoke(2.5, CLOSER) < smoke(2.5, {}) / 20


def test_smoke_climbs_a_stair_that_is_too_narrow_beside_one_that_is_not(floor, scenario):
    stairs = "[[stairs]]\nat = [1, 5]\n[[stairs]]\nat = [9, 1]\nwidth_m = 0.6\n"
    router = floor(parted(0), parted(0), toml=stairs, passable_m=0.75)
    assert smoke_beyond(scenario, router, (9, 3), 1) > 0
    assert smoke_beyond(scenario, router, (2, 4), 1) == 0


@pytest.mark.parametrize("most_rounds", [1, 4])
@pytest.mark.parametrize(("count", "passes"), [(40, False), (2, True)])
def test_a_door_that_only_the_plan_opens_passes_smoke(
    floor, clear, monkeypatch, count, passes, most_rounds
):
    """A crowd is sent through the workshop to spare the narrow exit, and one person starts late."""
    monkeypatch.setattr("routeq.evacuation.buildings.rehearsals.MOST_ROUNDS", most_rounds)
    plan = box(0, 0, 50, 10) - box(29.9, 0, 30.1, 8) - box(29.9, 9.2, 30.1, 10)
    exits = [{"name": "A", "at": [[0, 4], [0, 4.7]]}, [[40, 10], [42, 10]]]
    plan = plan - box(5.9, 0, 6.1, 4) - box(5.9, 6.4, 6.1, 10)
    people = [{"area": box(7, 1, 12, 9), "count": count, "entrance": "A"}]
    people += [{"at": [15, 5], "count": 1, "delay_s": 340, "entrance": "A"}]
    fire = {"fires": [{"at": [48, 2], "growth": "medium"}], "doors": [{"at": [30, 8.6]}]}
    result = clear(floor(plan), people, exits, crowd={"guided": 1}, **fire)
    assert result.summary["forecast"]["passes"] == passes


def test_a_hollow_wall_passes_no_more_smoke_than_its_mouths_do(floor, scenario):
    slots = shapely.union_all([box(5, y, 7, y + 0.1) for y in (1, 2, 3, 4)])
    hollow = parted(0, 0.6) | slots | box(6.2, 0.5, 6.4, 5.5)
    plain = smoke_beyond(scenario, floor(parted(0, 0.6) | slots))
    assert smoke_beyond(scenario, floor(hollow)) == pytest.approx(plain, rel=0.35)


@pytest.mark.parametrize(("from_s", "missed"), [(5, [7]), (10, []), (35, []), (150, [7])])
def test_an_early_opening_of_a_door_does_not_stand_for_a_later_one(from_s, missed):
    doors = ClosedDoors(np.array([7, 8]), np.array([True, False]), np.array([True, False]))
    known = Passages(doors.opening, np.array([10.0, 0]), np.array([40.0, 3]))
    run = Passages(doors.opening, np.full(2, from_s), np.full(2, from_s + 5))
    assert doors.opened_more(run, known).tolist() == missed
