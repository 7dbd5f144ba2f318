import numpy as np
import rasterio

from routeq.readers.raster import read_raster


def test_values_packed_as_integers_are_unpacked(tmp_path):
    place = rasterio.Affine(5, 0, 100, 0, -5, 200)
    layout = {"width": 2, "height": 1, "count": 1, "dtype": "int16", "nodata": -1}
    with rasterio.open(tmp_path / "a.tif", "w", transform=place, **layout) as file:
        file.write(np.array([[15, -1]], np.int16), 1)
        file.scales, file.offsets = [0.5], [2]
    raster = read_raster(tmp_path / "a.tif", on_earth=False)
    np.testing.assert_array_equal(raster.values, [[9.5, np.nan]])
