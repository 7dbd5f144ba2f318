"""GeoJSON that is given in place has its `crs` read, as a file has."""

import json

import pyproj
import pytest
import shapely

import routeq
from routeq.service.api.closures import Terms, _close
from tests.made_up import area, at, write_osm

CUT = shapely.from_wkt(area(490, -10, 510, 10))


@pytest.fixture
def router(tmp_path):
    ways = [([(0, 0), (1000, 0)], "highway=residential")]
    return routeq.open(write_osm(tmp_path / "map.osm", ways))


def collection(code, level=None):
    project = pyproj.Transformer.from_crs(4326, code, always_xy=True).transform
    geometry = shapely.transform(CUT, project, interleaved=False).__geo_interface__
    feature = {"type": "Feature", "geometry": geometry, "properties": {"level": level}}
    crs = {"type": "name", "properties": {"name": f"EPSG:{code}"}}
    return {"type": "FeatureCollection", "features": [feature], "crs": crs}


@pytest.mark.parametrize("level", [None, 0])
@pytest.mark.parametrize("code", [4326, 4230, 3857])
def test_a_posted_area_closes_the_same_ground_in_any_system(router, code, level):
    _close(router, None, json.dumps(collection(code, level)).encode(), Terms())
    [closure] = router.closures()
    assert closure.area.bounds == pytest.approx(CUT.bounds, abs=1e-6)


def test_so_does_a_scenarios(router):
    scenario = routeq.Scenario(
        people=[{"at": at(1000, 0), "count": 10}],
        exits=[{"at": at(0, 0)}],
        closures=[{"area": collection(4230)}],
    )
    assert routeq.evacuate(scenario, router=router).summary["trapped"] == 10


def test_an_unknown_system_is_refused(router):
    with pytest.raises(routeq.InputError, match="nowhere is unknown"):
        router.close(collection(4326) | {"crs": "nowhere"})
