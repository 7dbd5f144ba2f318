"""Points, lines and areas with their attributes, from the files that agencies publish."""

from collections import Counter
from typing import Any

import geopandas as gpd
import numpy as np
import pyproj
import shapely

from routeq.errors import InputError
from routeq.files import FilePath
from routeq.geo import MAX_VERTICES, Shape, from_wkt, repaired
from routeq.readers.columns import POSITION, WKT, Table
from routeq.readers.gis_formats import GIS_SUFFIXES, read_features
from routeq.readers.source import TABLE_SUFFIXES, existing_file
from routeq.readers.table import read_table


def read_layer(
    path: FilePath, *, on_earth: bool = True, crs: Any = None, layer: str | None = None
) -> gpd.GeoDataFrame:
    """A file's features, each with a valid shape: in lon, lat on the Earth, as given on a plane.

    `crs` is for a file that names none, and `layer` for one that holds several. The index is each
    feature's number, or its line in a table. Read the other columns through `attributes`.
    """
    file = existing_file(path)
    if file.name.lower().endswith(TABLE_SUFFIXES):
        return table_layer(read_table(file, expect=POSITION), on_earth=on_earth, crs=crs)
    if not file.name.lower().endswith(GIS_SUFFIXES):
        known = ", ".join(GIS_SUFFIXES + TABLE_SUFFIXES)
        raise InputError(f"{path} is not a kind of layer that routeq reads. Give one of {known}.")
    shapes, columns, own_crs = read_features(file, layer)
    frame = gpd.GeoDataFrame(columns, index=range(1, len(shapes) + 1))
    frame.attrs.update(source=str(file), separator=",", row_word="feature")
    return _located(frame, shapes, own_crs or crs, on_earth=on_earth)


def table_layer(table: Table, *, on_earth: bool = True, crs: Any = None) -> gpd.GeoDataFrame:
    """`read_layer` for a table that is already read."""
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
        shapes, crs = shapely.points(xy), 4326 if in_degrees else crs
    else:
        raise table.lacks("positions (lat and lon, x and y, or wkt)")
    uses = Counter(table.header)
    frame = gpd.GeoDataFrame(
        # A title used twice is left out, so that asking for it gives an error and not a guess.
        {t: cells for t, cells in zip(table.header, table.columns, strict=True) if uses[t] == 1},
        index=table.lines,
    )
    frame.attrs.update(source=table.source, separator=table.separator, row_word=table.row_word)
    return _located(frame, shapes, crs, on_earth=on_earth)


def attributes(layer: gpd.GeoDataFrame) -> Table:
    """A layer's other columns, to be read as text, numbers, flags or times."""
    names = [name for name in layer.columns if name != layer.geometry.name]
    columns = [
        [
            "" if blank else _text(value)
            for value, blank in zip(layer[name].tolist(), layer[name].isna(), strict=True)
        ]
        for name in names
    ]
    origin = {"source": "The layer", "separator": ",", "row_word": "feature"} | layer.attrs
    return Table(
        origin["source"],
        list(map(str, names)),
        columns,
        layer.index.tolist(),
        origin["separator"],
        origin["row_word"],
    )


def read_area(path: FilePath, *, on_earth: bool) -> Shape:
    """Everything in a file, as one shape."""
    return shapely.union_all(read_layer(path, on_earth=on_earth).geometry.to_numpy())


def _text(value: object) -> str:
    # A column of whole numbers with a gap comes as floats, and an id must not turn into 7.0.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _located(frame: gpd.GeoDataFrame, shapes: Any, crs: Any, *, on_earth: bool) -> gpd.GeoDataFrame:
    source = frame.attrs["source"]

    def refuse(bad: Any, problem: str) -> None:
        if len(bad):
            where = f"{frame.attrs['row_word']} {frame.index[bad[0]]}"
            raise InputError(f"{source}, {where} {problem}")

    if not len(shapes):
        raise InputError(f"{source} has no features.")
    if shapely.get_num_coordinates(shapes).sum() > MAX_VERTICES:
        raise InputError(f"{source} has more than {MAX_VERTICES:,} vertices. Cut or simplify it.")
    blank = shapely.is_missing(shapes) | shapely.is_empty(shapes)
    refuse(np.flatnonzero(blank), "has no geometry. Give it one, or remove it.")
    shapes = shapely.force_2d(shapes)
    if on_earth and crs:
        try:
            shapes = gpd.GeoSeries(shapes, crs=crs).to_crs(4326).to_numpy()
        except pyproj.exceptions.ProjError as error:
            raise InputError(
                f"{source}: the coordinate system {crs!s:.80} is unknown, or is not on the Earth."
            ) from error
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    refuse(owners[~np.isfinite(xy).all(axis=1)], "has coordinates that are not finite numbers.")
    if on_earth:
        refuse(
            owners[(np.abs(xy) > (180.001, 90)).any(axis=1)],
            "is not in longitude, latitude (in that order). "
            "Save the file in EPSG:4326, or in a format that names its coordinate system.",
        )
    shapes = np.array(shapes)
    for index in np.flatnonzero(~shapely.is_valid(shapes)):
        shapes[index] = repaired(shapes[index])
    located = frame.set_geometry(
        gpd.GeoSeries(shapes, index=frame.index, crs=4326 if on_earth else None)
    )
    located.attrs.update(frame.attrs)
    return located
