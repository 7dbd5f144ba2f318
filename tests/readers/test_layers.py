import json
import shutil

import geopandas as gpd
import numpy as np
import pytest
import shapely

from routeq import InputError
from routeq.readers.layers import read_layer

BLOCK = shapely.box(24.94, 60.16, 24.95, 60.17)
POINT = {"type": "Point", "coordinates": [1, 2]}


@pytest.fixture
def projected():
    return gpd.GeoDataFrame({"id": ["007"], "Count": [12]}, geometry=[BLOCK], crs=4326).to_crs(3067)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.zip", "a.csv"])
def test_each_format_comes_back_in_degrees(tmp_path, projected, name):
    path, crs = tmp_path / name, None
    if name == "a.zip":
        (tmp_path / "all/inner").mkdir(parents=True)
        projected.to_file(tmp_path / "all/inner/a.shp")
        shutil.make_archive(tmp_path / "a", "zip", tmp_path / "all")
    elif name == "a.csv":
        projected.to_csv(path, sep=";")
        crs = "EPSG:3067"
    else:
        projected.to_file(path)
    layer = read_layer(path, crs=crs)
    assert layer.shapes[0].normalize().equals_exact(BLOCK.normalize(), 1e-7)
    assert layer.table.text("id") == ["007"]
    assert layer.table.numbers("count") == [12]
    assert read_layer(path, on_earth=False).area().area == pytest.approx(projected.area[0])


def test_tables_of_points(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Shelters\nLatitude;Longitude;beds\n60,5;24,5;1.200\n\n61;25;many\n")
    layer = read_layer(path)
    assert layer.shapes[0] == shapely.Point(24.5, 60.5)
    assert layer.table.take([0]).numbers("beds") == [1200]
    with pytest.raises(InputError, match=r"a\.csv, line 5, column 'beds': 'many'"):
        layer.table.numbers("beds")
    with pytest.raises(InputError, match="needs x, y in metres"):
        read_layer(path, on_earth=False)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg"])
def test_properties_as_cells(tmp_path, name):
    columns = {"id": [7, None], "depth": [1.234, None], "people": ["1.250", None]}
    gpd.GeoDataFrame(columns, geometry=[BLOCK] * 2, crs=4326).to_file(tmp_path / name)
    layer = read_layer(tmp_path / name)
    assert layer.table.text("id", blank_ok=True) == ["7", ""]
    np.testing.assert_array_equal(layer.table.numbers("depth", blank_ok=True), [1.234, np.nan])
    assert layer.features()[1]["properties"] == {}
    with pytest.raises(InputError, match=r"feature 1, column 'people'.* thousands separator"):
        layer.table.numbers("people", blank_ok=True)


def test_metres_suit_a_floor_but_not_the_earth(tmp_path):
    room = shapely.box(100, 200, 110, 205)
    (tmp_path / "a.geojson").write_text(shapely.to_geojson(room))
    assert read_layer(tmp_path / "a.geojson", on_earth=False).area().equals(room)
    with pytest.raises(InputError, match="feature 1 is not in longitude, latitude"):
        read_layer(tmp_path / "a.geojson", on_earth=True).area()


def test_several_shapes_in_wkt(tmp_path):
    text = "POLYGON ((0 0, 1 0,\n 1 1, 0 1))\r\n\r\npolygon z ((2 0 9, 4 0 9, 4 1 9, 2 0 9))\n"
    (tmp_path / "a.wkt").write_text(text)
    assert read_layer(tmp_path / "a.wkt", on_earth=False).area().area == 2


def test_a_choice_of_layers_is_not_guessed(tmp_path, projected):
    projected.to_file(tmp_path / "a.gpkg", layer="flood")
    projected.assign(Count=5).to_file(tmp_path / "a.gpkg", layer="fire")
    with pytest.raises(InputError, match="has the layers 'flood', 'fire'"):
        read_layer(tmp_path / "a.gpkg")
    assert read_layer(tmp_path / "a.gpkg", layer="fire").table.numbers("Count").tolist() == [5]


@pytest.mark.parametrize("part", ["a.shp", "a.dbf", "a.shx"])
def test_a_shapefile_cut_short(tmp_path, projected, part):
    projected.to_file(tmp_path / "a.shp")
    (tmp_path / part).write_bytes((tmp_path / part).read_bytes()[:-20])
    with pytest.raises(InputError, match=r"damaged|no geometry"):
        read_layer(tmp_path / "a.shp")


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp", ".zip", ".wkt", ".vrt"])
def test_a_file_that_points_elsewhere_is_not_followed(tmp_path, projected, suffix):
    projected.to_file(tmp_path / "real.gpkg")
    path = tmp_path / f"pointer{suffix}"
    path.write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="real"><SrcDataSource>{tmp_path}/real.gpkg'
        "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(InputError, match="is not"):
        read_layer(path)


def test_a_url_is_refused(tmp_path, projected):
    projected.to_file(tmp_path / "a.geojson")
    with pytest.raises(InputError, match="is a URL"):
        read_layer((tmp_path / "a.geojson").as_uri())


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"type": "Feat', "cut short"),
        ("[" * 100_000, "nests more than 32"),
        ({"a": 1}, "not GeoJSON"),
        ({"features": [], "properties": {"exceededTransferLimit": True}}, "only the first"),
        ({"features": [{"attributes": {}, "geometry": {"x": 1, "y": 2}}]}, "Esri's JSON"),
        ({"features": []}, "no features"),
        ({"features": [{"geometry": POINT}, {"geometry": None}]}, "feature 2 has no geometry"),
        ({"features": [{"geometry": {"type": "Blob"}}]}, "feature 1 is not GeoJSON"),
        ({"type": "Point", "coordinates": [1, float("inf")]}, "not finite"),
        (POINT | {"crs": {"type": "link", "properties": {"href": "a.prj"}}}, "not followed"),
        (POINT | {"crs": {"properties": {"name": "EPSG:1"}}}, "EPSG:1 is unknown"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_geojson(tmp_path, document, message):
    path = tmp_path / "a.geojson"
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    with pytest.raises(InputError, match=message):
        read_layer(path)


def test_the_palisades_perimeters_keep_their_published_area(shared):
    layer = read_layer(shared / "data/hazards/palisades-fire-2025-perimeters.geojson")
    table = layer.table
    assert shapely.is_valid(layer.shapes).all()
    acres = gpd.GeoSeries(layer.shapes, crs=4326).to_crs(32611).area.to_numpy() / 4046.86
    assert acres == pytest.approx(table.numbers("poly_GISAcres"), rel=0.03)
    assert (np.diff(table.times("snapshot_utc")) > 0).all()
    assert table.times("poly_PolygonDateTime") == pytest.approx(1.7363e9, rel=1e-3)


def test_the_flood_areas_lose_nothing(shared):
    path = shared / "data/hazards/dc-flood-hazard-areas.geojson"
    layer, raw = read_layer(path), gpd.read_file(path)
    assert shapely.is_valid(layer.shapes).all()
    assert not raw.is_valid.all()
    for ours, published in zip(layer.shapes, raw.geometry, strict=True):
        assert published.buffer(0).difference(ours).area < 1e-15
        assert ours.area < 1.2 * published.area


def test_the_nanao_shelters(shared):
    layer = read_layer(shared / "data/hazards/nanao-shelters.csv")
    table, capacity = layer.table, "想定収容人数"
    assert (len(table), table.text("名称")[1]) == (112, "七尾中学校")
    assert layer.shapes[1] == shapely.Point(136.95849, 37.03803)
    with pytest.raises(InputError, match="is not a number"):
        table.numbers(capacity, blank_ok=True)
    indoor = table.after(capacity, "屋内").numbers(capacity, blank_ok=True)
    outdoor = table.after(capacity, "屋外").numbers(capacity, blank_ok=True)
    assert (indoor[1], outdoor[1], np.isnan(indoor).sum()) == (1371, 5470, 3)
