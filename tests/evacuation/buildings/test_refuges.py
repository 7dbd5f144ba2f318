"""People go outside where that is tenable and in time, and otherwise to a refuge that holds."""

from dataclasses import replace

import numpy as np
import pytest
from shapely import box

import routeq
from routeq.evacuation.run import Runs, place

ROOM, HALL = box(0, 0, 20, 10), box(0, 0, 40, 4)
STAIR = "[[stairs]]\nat = [[20, 0], [20, 1.2]]\n"
FRONT = {"name": "Front", "at": [[0, 4], [0, 7]], "level": 0}
REFUGE = {"name": "Refuge", "at": [15, 8], "level": 1}
ENDS = [{"name": "West", "at": [[0, 1], [0, 1.8]]}, {"name": "Refuge", "at": [38, 2], "width_m": 2}]
HEAT = {"area": ROOM, "level": 0, "extinction_per_m": 3, "temperature_c": 250}


def fates(summary):
    return summary["safe"], summary["safe_but_exposed"], summary["in_refuge"]


@pytest.mark.parametrize(
    ("smoke", "exit"),
    [
        (HEAT, "Refuge"),
        (HEAT | {"temperature_c": 20}, "Refuge"),
        (HEAT | {"from_s": 600}, "Front"),
    ],
)
def test_the_plan_and_callers_take_a_refuge_if_the_way_out_is_untenable(
    floor, scenario, smoke, exit
):
    router = floor(ROOM, ROOM, toml=STAIR)
    people = [{"at": [5, 5], "level": 1, "count": 10, "delay_s": 60}]
    asked = scenario(people, [FRONT, REFUGE], smoke=[smoke], crowd={"guided": 1})
    result = routeq.evacuate(asked, router=router)
    for run in result.summary, result.summary["forecast"]:
        assert fates(run) == (10, 0, 10 * (exit == "Refuge"))
    assert routeq.Wayfinder(result, router).way_out((5, 5, 1), at_s=60).exit == exit


@pytest.mark.parametrize("late", [{}, {"mode": "wheelchair", "helped": True}])
def test_only_those_who_are_too_late_for_the_way_out_take_the_refuge(floor, clear, late):
    people = [{"at": [14, 7], "level": 1, "count": 10}]
    people += [{"at": [5, 5], "level": 1, "count": 1, "delay_s": 300} | late]
    smoke = [HEAT | {"from_s": 200}]
    result = clear(floor(ROOM, ROOM, toml=STAIR), people, [FRONT, REFUGE], smoke=smoke)
    assert fates(result.summary) == (11, 0, 1)


def test_a_queue_that_would_be_overrun_is_split_with_a_refuge(floor, clear):
    hazards = [{"area": box(0, 0, 14, 4), "from_s": 50}]
    summary = clear(floor(HALL), [{"at": [12, 2], "count": 60}], ENDS, hazards=hazards).summary
    assert summary["safe"] == 60
    assert 31 <= summary["in_refuge"] <= 45  # The door has time for 29.


@pytest.mark.parametrize("seed", range(8))
def test_no_plan_loses_more_than_one_that_is_free_to_use_the_refuge(floor, scenario, seed):
    draw = np.random.default_rng(seed).uniform
    people = [
        {"at": [draw(4, 30), 2], "count": int(draw(3, 25)), "delay_s": draw(0, 40)}
        for _ in range(2)
    ]
    threat = {"area": box(0, 0, draw(3, 20), 4), "from_s": draw(10, 60)}
    keys = {"hazards": [threat]} if seed % 2 else {"smoke": [HEAT | threat]}
    exits = [ENDS[0], ENDS[1] | {"capacity": int(draw(5, 40))}]
    building = place(scenario(people, exits, **keys), floor(HALL))
    plan, free = (Runs(replace(building, shares_refuges=one)).adopted for one in (False, True))
    assert plan.outcome.safe >= free.outcome.safe


LOBBY = ROOM - box(7.9, 0, 8.1, 4) - box(7.9, 5, 8.1, 10)


def beside_a_lobby(floor, scenario, peak_kw, **door):
    """Ten people upstairs, between a stair down to a fire and the shut door of a refuge."""
    router = floor(ROOM, LOBBY, toml="[[stairs]]\nat = [[17, 6], [18.2, 6]]\n")
    release_kw = [[0, 0], [60, peak_kw], [200, peak_kw], [260, 0]]
    asked = scenario(
        [{"at": [11, 5], "level": 1, "count": 10, "delay_s": 60}],
        [FRONT, REFUGE | {"at": [2, 8]}],
        fires=[{"at": [10, 1], "level": 0, "heat_release_kw": release_kw}],
        doors=[{"at": [8, 4.5], "level": 1, **door}],
        detection_s=30,
    )
    result = routeq.evacuate(asked, router=router)
    return result.summary, routeq.Wayfinder(result, router).way_out((11, 5, 1), at_s=60).exit


@pytest.mark.parametrize(("self_closing", "exit"), [(False, "Front"), (True, "Refuge")])
def test_smoke_follows_the_plan_through_a_refuges_door(floor, scenario, self_closing, exit):
    summary, told = beside_a_lobby(floor, scenario, 300, self_closing=self_closing)
    assert (summary["safe"], summary["in_refuge"], told) == (10, 10 * self_closing, exit)


def test_those_who_start_in_smoke_are_not_led_through_more_if_a_refuge_holds(floor, scenario):
    summary, _ = beside_a_lobby(floor, scenario, 450, self_closing=True)
    assert fates(summary) == (10, 10, 10)
