"""What an uploaded file holds, for the control room to draw before anything is run."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from routeq.errors import PlaceError
from routeq.evacuation.entries import Exits, Located
from routeq.evacuation.inputs.features import EntryFeatures, read_features, require_near
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.readers.columns import LEVEL
from routeq.readers.layers import given_shape
from routeq.readers.raster import RASTER_SUFFIXES, read_raster

MOST_SHAPES = 1500
MOST_NAMED = 100  # of places that are given by name, since each is a search
_DETAIL = 500  # steps across all the shapes


def preview(file: Path, places: Places, entry: Located | None = None) -> dict[str, Any]:
    """Read a file as a scenario would.

    Args:
        file: Of shapes, of named places, or a raster.
        places: Those of the server's map.
        entry: One that names the file, and says how to read it.

    Returns:
        How many `rows` it has, its `columns`, and some `shapes`, each as GeoJSON with a `level`.

    Raises:
        InputError: It cannot be read, or lies off the map.
    """
    network = places.network
    if file.name.lower().endswith(RASTER_SUFFIXES):
        crs = entry.crs if entry else None
        raster = read_raster(file, on_earth=network.on_earth, crs=crs, meridian=network.meridian)
        extent = raster.extent
        require_near([extent], file.name, network)
        return {"rows": None, "columns": [], "shapes": [_drawn(extent, None)]}
    features = read_features(entry or Exits(file=file), network)
    columns = features.table.header if features.table else []
    if features.shapes is None:
        shapes = _named(features, places)
    else:
        require_near(features.shapes, file.name, network)
        west, south, east, north = shapely.total_bounds(features.shapes)
        rows = np.arange(0, features.size, features.size // MOST_SHAPES + 1)
        simple = shapely.simplify(features.shapes[rows], max(east - west, north - south) / _DETAIL)
        levels = _levels(features, places)
        shapes = [_drawn(s, levels[row]) for s, row in zip(simple, rows.tolist(), strict=True)]
    return {"rows": features.size, "columns": columns, "shapes": shapes}


def preview_of_area(area: Any, network: Network) -> dict[str, Any]:
    """The same for an area that a scenario gives in place. Raises `InputError` if it is none."""
    shape = given_shape(area, on_earth=network.on_earth, meridian=network.meridian)
    return {"rows": None, "columns": [], "shapes": [_drawn(shape, None)]}


def _named(features: EntryFeatures, places: Places) -> list[dict[str, Any]]:
    shapes = []
    for place in (features.places or [])[:MOST_NAMED]:
        with suppress(PlaceError):  # The run says which row that is, or finds it on its storey.
            spot = places.find(place)[0]
            shapes.append(_drawn(shapely.Point(spot.asked_xy), spot.level))
    return shapes


def _levels(features: EntryFeatures, places: Places) -> list[float | None]:
    table = features.table
    if not (places.network.is_floor and table and table.find(LEVEL)):
        return [None] * features.size
    cells = table.text(LEVEL, blank_ok=True)
    known = {}
    for cell in set(cells):
        with suppress(PlaceError):
            known[cell] = places.network.find_level(cell)
    return [known.get(cell) for cell in cells]


def _drawn(shape: shapely.Geometry, level: float | None) -> dict[str, Any]:
    rounded = shapely.transform(shape, lambda xy: xy.round(6))
    return {"geometry": rounded.__geo_interface__, "level": level}
