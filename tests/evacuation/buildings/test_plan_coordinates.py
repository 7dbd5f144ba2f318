"""Plans that are drawn on the Earth."""

import pyproj
import pytest
import shapely
from shapely import LineString, box

import routeq

SITE = "+proj=aeqd +lon_0=-74 +lat_0=40.7"
ROOM, DOOR = box(0, 0, 20, 10), LineString([(0, 4), (0, 5)])


def moved(shape, crs, site=SITE):
    transform = pyproj.Transformer.from_crs(site, crs, always_xy=True).transform
    return shapely.transform(shape, transform, interleaved=False)


@pytest.mark.parametrize("crs", ["EPSG:2263", "EPSG:3857", "EPSG:32618", "EPSG:4326"])
def test_a_plan_has_its_true_size_in_any_coordinate_system(drawn, crs):
    router = drawn(("floor", moved(ROOM, crs)), ("exit", moved(DOOR, crs)), crs=crs)
    assert router.network.storeys[0].walkable.area == pytest.approx(200, rel=0.005)
    other = moved(box(2, 0, 3, 10), "EPSG:2263")
    with pytest.raises(routeq.InputError, match="far off the floor"):
        router.close(other)


def test_an_area_in_degrees_is_refused_though_it_would_lie_on_the_floor(
    drawn, clear, cli, tmp_path
):
    site = "+proj=aeqd +lon_0=8.6 +lat_0=5"
    room, door, fire = (moved(shape, 4326, site) for shape in (ROOM, DOOR, box(2, 0, 3, 10)))
    router = drawn(("floor", room), ("exit", door))
    (file := tmp_path / "fire.wkt").write_text(fire.wkt)
    status, _, error = cli("escape", tmp_path / "plan.geojson", "--from", "15,5", "--avoid", file)
    assert (status, "is in degrees" in error) == (1, True)
    for hazard in {"file": file}, {"area": fire}:
        with pytest.raises(routeq.InputError, match="is in degrees"):
            clear(router, [{"at": [15, 5], "count": 1}], hazards=[hazard])
    assert router.policy(avoid=box(2, 0, 3, 11)).cost((15, 5)) == float("inf")
