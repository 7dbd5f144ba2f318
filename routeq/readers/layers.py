"""Points, lines and areas with their attributes, from the files that agencies publish."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.files import FilePath
from routeq.geo import MAX_VERTICES, Shape, as_shape, from_wkt, repaired, shape_beside
from routeq.readers.columns import POSITION, WKT, Table
from routeq.readers.gis_formats import GIS_SUFFIXES, named_crs, read_features
from routeq.readers.source import TABLE_SUFFIXES, existing_file, text_encoding
from routeq.readers.spelling import cell_text
from routeq.readers.table import read_table


class GisLayer(NamedTuple):
    """A valid shape for each row of a table: in lon, lat on the Earth, as given on a plane."""

    shapes: NDArray[Any]
    table: Table

    def area(self) -> Shape:
        """All its shapes as one."""
        return shapely.union_all(self.shapes)

    def features(self) -> list[dict[str, Any]]:
        """As GeoJSON, with the cells that are filled as properties."""
        columns = list(zip(self.table.header, self.table.columns, strict=True))
        return [
            {
                "type": "Feature",
                "geometry": shape.__geo_interface__,
                "properties": {title: cells[row] for title, cells in columns if cells[row].strip()},
            }
            for row, shape in enumerate(self.shapes)
        ]


def read_layer(
    path: FilePath,
    *,
    on_earth: bool = True,
    crs: Any = None,
    layer: str | None = None,
    encoding: str | None = None,
    meridian: float | None = None,
) -> GisLayer:
    """Read shapes and their attributes from a GIS file or a table.

    Args:
        path: The file.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.
        crs: The coordinate system of a file that names none.
        layer: Which layer to read, where the file holds several.
        encoding: That of a text file. By default it is detected.
        meridian: The central one of a map near the antimeridian, beside which shapes are put.

    Returns:
        The layer, in the map's coordinates.

    Raises:
        InputError: If the file is missing, damaged or of an unknown kind, or a shape is bad.
    """
    file = existing_file(path)
    if file.name.lower().endswith(TABLE_SUFFIXES):
        table = read_table(file, expect=POSITION, encoding=encoding)
        return table_layer(table, on_earth=on_earth, crs=crs, meridian=meridian)
    if not file.name.lower().endswith(GIS_SUFFIXES):
        known = ", ".join(GIS_SUFFIXES + TABLE_SUFFIXES)
        raise InputError(f"{path} is not a kind of layer that routeq reads. Give one of {known}.")
    shapes, columns, own_crs, _ = read_features(file, layer, encoding)
    if not len(shapes):
        raise InputError(f"{file} has no features.")
    cells = [list(map(cell_text, values)) for values in columns.values()]
    table = Table(str(file), list(columns), cells, range(1, len(shapes) + 1), "", "feature")
    return _located(shapes, table, own_crs or crs, meridian, on_earth=on_earth)


def encoding_notes(path: Path, encoding: str | None, layer: str | None = None) -> list[str]:
    """Names the code page that a table or Shapefile is read in, since a wrong one garbles names."""
    name = path.name.lower()
    used = "utf-8"
    if name.endswith((".shp", ".zip")):
        used = read_features(path, layer, encoding).encoding
    elif name.endswith(TABLE_SUFFIXES) and not name.endswith(".xlsx"):
        used = text_encoding(path, encoding)
    if used.startswith("utf"):
        return []
    remedy = "" if encoding else " If its names look wrong, give its encoding."
    return [f"{path.name} is read as {used}.{remedy}"]


def table_layer(
    table: Table, *, on_earth: bool = True, crs: Any = None, meridian: float | None = None
) -> GisLayer:
    """Take the shapes from a table that is already read.

    Args:
        table: It has a column of WKT, or of each coordinate.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.
        crs: The coordinate system of a file that names none.
        meridian: The central one of a map near the antimeridian, beside which shapes are put.

    Returns:
        The layer, in the map's coordinates.

    Raises:
        InputError: If it has no such columns, or a shape is bad.
    """
    if table.find(WKT):
        shapes = np.empty(len(table), dtype=object)
        for row, text in enumerate(table.text(WKT)):
            try:
                shapes[row] = from_wkt(text)
            except InputError as error:
                raise table.error(row, WKT, "is not WKT, such as POINT (1 2).") from error
    elif positions := table.coordinates():
        xy, in_degrees = positions
        if in_degrees and not on_earth:
            raise InputError(f"{table.source} has lat and lon, but the map needs x, y in metres.")
        shapes = shapely.points(xy)
        crs = None if in_degrees else crs
    else:
        raise table.lacks("positions (lat and lon, x and y, or wkt)")
    return _located(shapes, table, crs, meridian, on_earth=on_earth)


def given_shape(given: Any, *, on_earth: bool, meridian: float | None) -> Shape:
    """Read a geometry that is given in place, with any `crs` of its GeoJSON as in a file.

    Args:
        given: Anything that `as_shape` takes.
        on_earth: Whether the map is. On a plane, coordinates are taken as they are.
        meridian: The central one of a map near the antimeridian.

    Returns:
        A valid shape in the map's coordinates.

    Raises:
        InputError: If it is no geometry, or its coordinate system is unknown.
    """
    if isinstance(given, list | tuple):
        given = [given_shape(part, on_earth=on_earth, meridian=meridian) for part in given]
    elif on_earth and isinstance(given, Mapping) and (crs := named_crs(given, "The GeoJSON")):
        given = _in_degrees(np.array([as_shape(given)]), crs, "The GeoJSON")[0]
    return as_shape(given, meridian)


def _located(
    shapes: NDArray[Any], table: Table, crs: Any, meridian: float | None, *, on_earth: bool
) -> GisLayer:
    def refuse(rows: NDArray[np.intp], problem: str) -> None:
        if len(rows):
            raise InputError(f"{table.where(rows[0])} {problem}")

    if shapely.get_num_coordinates(shapes).sum() > MAX_VERTICES:
        raise InputError(
            f"{table.source} has more than {MAX_VERTICES:,} vertices. Cut or simplify it."
        )
    blank = shapely.is_missing(shapes) | shapely.is_empty(shapes)
    refuse(np.flatnonzero(blank), "has no geometry. Give it one, or remove it.")
    shapes = shapely.force_2d(shapes)
    if on_earth and crs:
        shapes = _in_degrees(shapes, crs, table.source)
    xy, rows = shapely.get_coordinates(shapes, return_index=True)
    refuse(rows[~np.isfinite(xy).all(axis=1)], "has coordinates that are not finite numbers.")
    if on_earth:
        refuse(
            rows[(np.abs(xy) > (180.001 if meridian is None else 360, 90)).any(axis=1)],
            "is not in longitude, latitude (in that order). "
            "Save the file in EPSG:4326, or in a format that names its coordinate system.",
        )
    if meridian is not None:  # before any repair, which would mangle a shape that jumps across
        shapes[:] = [shape_beside(shape, meridian) for shape in shapes]
    for row in np.flatnonzero(~shapely.is_valid(shapes)):
        shapes[row] = repaired(shapes[row])
    return GisLayer(shapes, table)


def _in_degrees(shapes: NDArray[Any], crs: Any, source: str) -> Any:
    import pyproj

    try:
        to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(
            f"{source}: the coordinate system {crs!s:.80} is unknown, or is not on the Earth."
        ) from error
    return shapely.transform(shapes, lambda xy: np.column_stack(to_degrees.transform(*xy.T)))
