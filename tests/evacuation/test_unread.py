"""Columns that were meant are refused whatever their title, and agencies' harmless ones are not."""

import pytest
from shapely import box

import routeq
from routeq.evacuation.entries import Hazard
from routeq.evacuation.inputs.features import EntryFeatures
from routeq.evacuation.inputs.unread import refuse_unread_times
from routeq.readers.layers import read_layer

ROAD = [("A", "B", 100, 1800)]
XY = {"A": (0, 0), "B": (1000, 0)}


@pytest.fixture
def evacuate(town, tmp_path):
    def with_file(key, text, **keys):
        (file := tmp_path / "given.csv").write_text(text + "\n", "utf-8")
        given = {"people": [{"at": "A", "count": 5}], "exits": [{"at": "B"}]}
        scenario = routeq.Scenario(**given | {key: [{"file": file, **keys}]})
        return routeq.evacuate(scenario, router=town(ROAD, XY)).summary

    return with_file


def areas(header, *rows):
    lines = (f'"{box(west, 200, east, 300)}",{cells}' for west, east, cells in rows)
    return "\n".join([f"wkt,{header}", *lines])


@pytest.mark.parametrize("cells", [("30", "90"), ("2030-05-01 14:00", "2030-05-01 15:00")])
def test_shapes_that_grow_are_stages_whatever_their_times_are_called(evacuate, cells):
    text = areas("OBJECTID,Zeit", (0, 100, f"1,{cells[0]}"), (0, 400, f"2,{cells[1]}"))
    with pytest.raises(routeq.InputError, match=r"'Zeit'.*time_column"):
        evacuate("hazards", text)
    assert evacuate("hazards", text, from_s=0)["safe"] == 5


def test_a_lone_column_of_counts_may_be_a_shelters_room(evacuate):
    text = "at,id,zip,phone,street,Fassungsvermögen\nB,1,20001,555 0100,1 High St,3"
    with pytest.raises(routeq.InputError, match=r"'Fassungsvermögen'.*capacity_column"):
        evacuate("exits", text)
    assert evacuate("exits", text, capacity_column="Fassungsvermögen")["safe"] == 3


@pytest.mark.parametrize(
    ("title", "key"),
    [
        ("Reaktion (s)", "delay_s"),
        ("premovement", "delay_s"),
        ("ready_min", "delay_s"),
        ("Tempo (m/s)", "speed_m_s"),
        ("walking_speed", "speed_m_s"),
    ],
)
def test_a_delay_or_a_speed_is_known_by_its_unit(evacuate, title, key):
    with pytest.raises(routeq.InputError, match=f"Rows have no {key}"):
        evacuate("people", f"at,count,{title}\nA,5,1")
    assert evacuate("people", f"at,count,{title}\nA,5,1", **{key: 1})["safe"] == 5


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("hazards", areas("acres,depth_m", (0, 100, "2.5,1"), (100, 400, "7.4,2"))),
        ("exits", "at,OBJECTID,zip\nB,1,20001"),
        ("exits", "at,ward,year_built,sqft\nB,6,1962,40000"),
        ("people", "at,count,households,age_min,B01003_001M\nA,5,2,18,40"),
    ],
)
def test_harmless_columns_are_let_be(evacuate, key, text):
    assert evacuate(key, text)["safe"] == 5


def test_a_real_fires_perimeters_are_stages_and_a_citys_flood_areas_are_not(shared):
    def check(name):
        (file,) = (shared / "data").rglob(name)
        shapes, table = read_layer(file, on_earth=True)[:2]
        refuse_unread_times(Hazard(file=file), EntryFeatures(name, shapes, table=table))

    check("dc-flood-hazard-areas.geojson")
    with pytest.raises(routeq.InputError, match="time_column"):
        check("palisades-fire-2025-perimeters.geojson")


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("Needs", ("", "Stretcher")),
        ("needs", ("none", "bedridden")),
        ("mode", ("walk", "walk")),
        ("mode", ("bus", "bus")),
        ("wheelchair", ("no", "yes")),
        ("mode", ("drive", "walk")),
        ("without_car", ("0", "0.4")),
        ("Has car", ("yes", "No")),
        ("transport", ("Car", "Bus")),
        ("How they leave", ("on foot", "")),
        ("Type", ("car", "Wheelchair")),
    ],
)
def test_people_whom_a_column_gives_no_car_do_not_drive(evacuate, title, cells):
    text = "\n".join([f"at,count,{title}", *(f"A,5,{cell}" for cell in cells)])
    with pytest.raises(routeq.InputError, match=repr(title)):
        evacuate("people", text)
    for harmless in ("none", "0.00", "nein"):
        assert evacuate("people", f"at,count,{title}\nA,5,{harmless}")["safe"] == 5


def test_a_flow_or_a_time_in_a_column_is_not_ignored(evacuate):
    with pytest.raises(routeq.InputError, match="'flow_per_h'"):
        evacuate("exits", "at,capacity,flow_per_h\nB,9,100")
    with pytest.raises(routeq.InputError, match="'until_s'"):
        evacuate("roads", f'wkt,until_s\n"{box(0, -9, 99, 9)}",60', capacity_per_h=9000)
    with pytest.raises(routeq.InputError, match="'from_s'"):
        evacuate("closures", f'wkt,from_s\n"{box(0, -9, 99, 9)}",60')
    with pytest.raises(routeq.InputError, match="'shut_s'"):
        evacuate("exits", "at,capacity,shut_s\nB,9,100")


@pytest.mark.parametrize(
    ("title", "keys"),
    [
        ("order_min", {}),
        ("Order, minutes after alarm", {"order_column": "Order, minutes after alarm"}),
    ],
)
def test_a_zones_own_order_only_fills_the_empty_cells(evacuate, title, keys):
    text = f'wkt,"{title}"\n"{box(-9, -9, 9, 9)}",60\n"{box(20, -9, 90, 9)}",'
    assert evacuate("zones", text, order_s=0, **keys)["clearance_s"] > 3600


def test_a_file_may_count_each_kind_in_a_column_of_its_own(evacuate):
    text = "at,walking,wheelchair\nA,5,2"
    assert evacuate("people", text, count_column="walking", mode="walk")["safe"] == 5
    with pytest.raises(routeq.InputError, match="'stretcher'"):
        evacuate("people", "at,all,stretcher\nA,5,1\nA,5,0", count_column="all", mode="walk")


@pytest.mark.parametrize(("other", "safe"), [("Open", 3), ("Not open", 5)])
def test_a_closed_shelter_is_not_used_unless_all_are_yet_to_be_opened(evacuate, other, safe):
    text = f"at,capacity,Shelter status\nB,3,{other}\nA,9,CLOSED - flooded"
    assert evacuate("exits", text)["safe"] == safe
    assert evacuate("exits", text.replace("Shelter", "ADA"))["safe"] == 5


@pytest.mark.parametrize(
    ("title", "cell", "safe"),
    [
        ("SHELTERSTATUS", "Temporarily closed", 3),
        ("evacuation_status", "At capacity", 3),
        ("status", "FULL", 3),
        ("status", "Full service", 5),
    ],
)
def test_a_status_is_known_however_it_is_worded(evacuate, title, cell, safe):
    assert evacuate("exits", f"at,capacity,{title}\nB,3,Open\nA,9,{cell}")["safe"] == safe
