import numpy as np
import pytest
import shapely
from PIL import Image
from shapely import box

import routeq
from routeq.evacuation.run import place
from tests.ifc_models import office

DOOR = [[0, 1], [0, 2]]
ALL = "POLYGON ((-1 -1, 99 -1, 99 99, -1 99, -1 -1))"


def positions(building):
    return building.network.xy[building.occupants.node]


@pytest.fixture
def scan(tmp_path):
    """A room of 6 by 4 m. Beyond a slit, the scanner saw 3 by 4 m more."""
    pixels = np.zeros((42, 104), np.uint8)
    pixels[1:41, :60] = pixels[1:41, 70:100] = pixels[20:22, 60:70] = 254
    Image.fromarray(pixels).save(tmp_path / "scan.pgm")
    (tmp_path / "scan.yaml").write_text("image: scan.pgm\nresolution: 0.1")
    return routeq.open(tmp_path / "scan.yaml")


def test_nobody_is_spread_into_a_scans_pocket(scan, scenario):
    building = place(scenario([{"area": ALL, "count": 40}], [DOOR]), scan)
    assert len(positions(building)) == 40
    assert positions(building)[:, 0].max() < 6.2
    assert any(one.subject == "Sealed floor" for one in building.assumptions)
    assert len(positions(place(scenario([{"density_per_m2": 1}], [DOOR]), scan))) == 24


def test_a_pocket_that_is_meant_or_has_an_exit_holds_people(scan, scenario):
    meant = [{"area": shapely.box(6.5, 0, 10, 5).wkt, "count": 9}]
    assert positions(place(scenario(meant, [DOOR]), scan))[:, 0].min() > 6.5
    both = scenario([{"density_per_m2": 1}], [DOOR, [[10, 1], [10, 2]]])
    assert len(positions(place(both, scan))) == 36


def test_everybody_leaves_a_real_scan(shared, scenario):
    router = routeq.open(shared / "data/floors/willow-2010-02-18-0.10.yaml")
    exit = {"at": [30.75, 17.25], "name": "Out"}
    building = place(scenario([{"area": ALL, "count": 500}], [exit]), router)
    assert len(building.occupants.node) == 500
    time_s = router.policy(exit["at"]).by_node()[0]
    assert np.isinf(time_s).any()
    assert np.isfinite(time_s[building.occupants.node]).all()


def test_a_drawings_sealed_room_traps_people_and_its_scraps_hold_none(floor, clear):
    parts = [shapely.box(0, 0, 6, 4), shapely.box(7, 0, 10, 4), shapely.box(11, 0, 12, 1.5)]
    summary = clear(floor(shapely.union_all(parts)), [{"density_per_m2": 1}], [DOOR]).summary
    assert (summary["safe"], summary["trapped"]) == (24, 12)


def test_densities_by_room_and_by_storey(tmp_path, scenario):
    router = routeq.open(office().save(tmp_path))

    def placed(**entry):
        return place(scenario([entry]), router)

    studio = placed(at="Studio", density_per_m2=2)
    assert len(positions(studio)) == round(2 * 4.8 * 7.8)
    assert positions(studio)[:, 0].min() > 7
    ground = placed(level="Ground", density_per_m2=0.5)
    assert len(positions(ground)) == round(router.network.storeys[0].walkable.area / 2)
    assert not router.network.level[ground.occupants.node].any()
    with pytest.raises(routeq.InputError, match="no area for a density"):
        placed(at=[3, 3, 0], density_per_m2=1)
    with pytest.raises(routeq.InputError, match="count or density_per_m2"):
        placed(at="Studio", count=3, density_per_m2=1)


def test_nobody_is_put_on_the_duplexs_roof(shared, clear):
    router = routeq.open(shared / "data/floors/duplex.ifc")
    summary = clear(router, [{"density_per_m2": 0.1}]).summary
    assert summary["safe"] == summary["people"] == 24


def test_streets_take_no_density(samples):
    people = [{"density_per_m2": 1}]
    given = routeq.Scenario(
        network=samples / "a-to-g.edges.csv", people=people, exits=[{"at": "G"}]
    )
    with pytest.raises(routeq.InputError, match="density_per_m2 is for people on foot"):
        routeq.evacuate(given)


@pytest.mark.parametrize("amount", [{"count": 5}, {"density_per_m2": 0.2}])
@pytest.mark.parametrize("where", ["file", "at"])
@pytest.mark.parametrize("column", ["pre_movement", "premovement_s", "speed", "wheelchair"])
def test_what_would_slow_people_is_not_ignored(drawn, clear, tmp_path, column, where, amount):
    room, ward = box(0, 0, 20, 10), box(5, 0, 10, 5)
    router = drawn(("floor", room), ("people", ward, {"name": "Ward", column: 2}))
    (file := tmp_path / "people.csv").write_text(f'wkt,{column}\n"{ward}",2\n')
    people = {where: file if where == "file" else "Ward", "delay_s": None, **amount}
    with pytest.raises(routeq.InputError, match=f"has a column '{column}'"):
        clear(router, [people], [[[0, 4], [0, 6]]])
