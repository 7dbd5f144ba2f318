import geopandas as gpd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import MultiPolygon, Polygon, box

from routeq import InputError
from routeq.geo import as_shape, repaired


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        (Polygon([(0, 0), (2, 2), (2, 0), (0, 2)]), 2),
        (MultiPolygon([box(0, 0, 2, 2), box(1, 1, 3, 3)]), 7),
        (Polygon(box(0, 0, 1, 1).exterior, [box(5, 5, 8, 8).exterior]), 10),
        (Polygon([(0, 0), (2, 0), (9, 0), (2, 0), (2, 2), (0, 2)]), 4),
    ],
    ids=["bow tie", "overlap", "ring astray", "spike"],
)
def test_repair_keeps_the_area(shape, area):
    fixed = repaired(shape)
    assert (fixed.is_valid, fixed.area) == (True, area)
    assert fixed.geom_type.endswith("Polygon")


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 2, *[st.integers(1, 4)] * 2), min_size=1))
def test_overlapping_parts_become_their_union(boxes):
    parts = [box(x, y, x + width, y + height) for x, y, width, height in boxes]
    assert repaired(MultiPolygon(parts)).equals(shapely.union_all(parts))


def test_every_way_to_give_a_shape():
    square = box(1, 1, 2, 2)
    frame = gpd.GeoDataFrame(geometry=[square], crs=4326)
    feature = {"type": "Feature", "geometry": square.__geo_interface__}
    for source in square.wkt, [square], feature, frame.__geo_interface__, frame.to_crs(3857):
        assert as_shape(source).symmetric_difference(square).area < 1e-9


@pytest.mark.parametrize(
    "source",
    ["Main Street", 5, {"type": "Feature"}, "POINT (1 inf)", "GEOMETRYCOLLECTION (" * 100_000],
    ids=lambda source: str(source)[:20],
)
def test_what_is_no_shape(source):
    with pytest.raises(InputError):
        as_shape(source)
