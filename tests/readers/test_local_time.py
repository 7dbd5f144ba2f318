"""Helsinki's clocks skipped 03:00 to 04:00 on 30 March 2025, and repeated it on 26 October."""

import json
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import shapely

import routeq
from routeq.readers.dates import typed_time
from routeq.readers.trips import Calendar
from routeq.routing.trips.traces import rows_in

HELSINKI = ZoneInfo("Europe/Helsinki")
TWICE = datetime(2025, 10, 26, 3, 30)
NEVER = datetime(2025, 3, 30, 3, 30)
UNCLEAR = pytest.mark.parametrize(
    ("moment", "message"),
    [(TWICE, r"twice.*03:30:00\+03:00 or .*03:30:00\+02:00"), (NEVER, "does not exist")],
)


@pytest.fixture(scope="module")
def router(samples):
    return routeq.open(samples / "helsinki.osm.pbf")


def scenario(start, **keys):
    people = [{"at": "Kauppatori", "count": 2}]
    return routeq.Scenario(start=start, people=people, exits=[{"at": (60.172, 24.94)}], **keys)


@UNCLEAR
def test_a_typed_time_and_a_scenario_s_start_must_be_one_instant(router, moment, message):
    with pytest.raises(routeq.InputError, match=message):
        typed_time(str(moment), HELSINKI, "--depart")
    with pytest.raises(routeq.InputError, match=f"start .*{message}"):
        routeq.evacuate(scenario(moment), router=router)


@UNCLEAR
def test_a_datetime_in_this_computer_s_zone(router, moment, message):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "Europe/Helsinki")
            time.tzset()
            with pytest.raises(routeq.InputError, match=f"at .*{message}"):
                router.closures(moment)
            assert router.closures(TWICE.replace(fold=1)) == ()
    finally:
        time.tzset()


def test_an_offset_says_which_hour():
    later = datetime(2025, 10, 26, 1, 30, tzinfo=UTC).timestamp()
    assert typed_time("2025-10-26T03:30:00+02:00", HELSINKI, "until") == later


def test_fixes_at_unclear_times_have_no_time(tmp_path, caplog):
    moments = [datetime(2025, 10, 26, 2, 59), TWICE, NEVER, datetime(2025, 10, 26, 4, 0)]
    (file := tmp_path / "t.csv").write_text("lat,lon,time" + "".join(f"\n1,2,{m}" for m in moments))
    for source in file, [(1, 2, moment) for moment in moments]:
        [rows] = rows_in(source, Calendar(HELSINKI), on_earth=True)
        assert rows.times - rows.times[0] == pytest.approx([0, np.nan, np.nan, 7260], nan_ok=True)
    assert "occurs twice" in caplog.text


def test_hazards_and_orders_follow_the_clocks_as_they_change(router, tmp_path):
    area = shapely.geometry.mapping(shapely.box(24.95, 60.16, 24.96, 60.17))
    feature = {"type": "Feature", "geometry": area, "properties": {"at": "2025-03-30 04:30"}}
    (file := tmp_path / "flood.geojson").write_text(json.dumps(feature))
    flood = scenario(datetime(2025, 3, 30, 2, 30), hazards=[{"file": file, "time_column": "at"}])
    problem = routeq.evacuate(flood, router=router).problem
    assert problem.unsafe_s.min() == 3600
    assert f"{problem.clock(3600):%H:%M}" == "04:30"


@pytest.mark.parametrize(
    "clock", ["T18:00:00 01:00", " 18:00 0100", "T18 01:00", " 18:00 UTC 01:00", " 18:00 GMT 1"]
)
def test_a_date_with_two_times_of_day_is_refused(clock):
    with pytest.raises(routeq.InputError, match="not a full date"):
        typed_time(f"2027-01-06{clock}", HELSINKI, "until")


@pytest.mark.parametrize(
    "text", ["Wed Jan 6 17:00:00 UTC 2027", "6 Jan 2027 18:00 +01:00", "19:00 6 Jan 2027"]
)
def test_a_year_or_an_offset_may_follow_the_time(text):
    assert typed_time(text, HELSINKI, "until") == 1_799_254_800
