"""Distances and shapes, on the Earth (x is longitude) or on a plane in metres."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
import shapely.geometry
from numpy.typing import ArrayLike, NDArray

from routeq.errors import InputError

EARTH_RADIUS_M = 6_371_009.0  # the mean radius, which osmnx uses too
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180
MAX_NESTING = 32
MAX_VERTICES = 20_000_000

Floats = NDArray[np.float64]
Shape = Any  # a shapely geometry; shapely ships no types


def in_space(xy: ArrayLike, *, on_earth: bool) -> Floats:
    """Rows of x, y as rows of three metres, between which straight lines can be measured."""
    x, y = np.moveaxis(np.asarray(xy, dtype=np.float64), -1, 0)
    if not on_earth:
        return np.stack([x, y, np.zeros_like(x)], axis=-1)
    lon, lat = np.radians(x), np.radians(y)
    unit = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return np.asarray(EARTH_RADIUS_M * np.stack(unit, axis=-1))


def distance_m(a: ArrayLike, b: ArrayLike, *, on_earth: bool) -> Floats:
    """The distance between rows of x, y; along the great circle on the Earth."""
    gap = in_space(a, on_earth=on_earth) - in_space(b, on_earth=on_earth)
    chord: Floats = np.linalg.norm(gap, axis=-1)
    if not on_earth:
        return chord
    return 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS_M), 1))


def metres_per_unit(y: float, *, on_earth: bool) -> Floats:
    """How long one unit of x and one of y are, around the height `y`."""
    if not on_earth:
        return np.ones(2)
    return np.array([METRES_PER_DEGREE * max(np.cos(np.radians(y)), 1e-6), METRES_PER_DEGREE])


def beside(xy: Floats, longitude: float) -> Floats:
    """The same points, with longitudes that are within half a turn of a given one."""
    return xy + np.outer(np.round((longitude - xy[:, 0]) / 360), (360, 0))


def area_m2(shape: Shape, *, on_earth: bool) -> float:
    y = 0.0 if shape.is_empty else shape.centroid.y
    return float(shape.area * metres_per_unit(y, on_earth=on_earth).prod())


def widened(shape: Shape, radius_m: float, *, on_earth: bool) -> Shape:
    """Everything within `radius_m` of a shape."""
    scale = metres_per_unit(shape.centroid.y, on_earth=on_earth)
    in_metres = shapely.transform(shape, lambda xy: xy * scale)
    return shapely.transform(in_metres.buffer(radius_m), lambda xy: xy / scale)


def repaired(shape: Shape) -> Shape:
    """A valid shape that covers all that an invalid one may have meant."""
    if shape.is_valid:
        return shape
    # Each method loses area somewhere: one where parts overlap, the other where rings are astray.
    by_lines = shapely.make_valid(shape)
    whole = shapely.union(by_lines, shapely.make_valid(shape, method="structure"))
    if whole.area > 0 and shape.geom_type.endswith("Polygon"):  # Spikes come back as lines.
        return shapely.union_all([part for part in shapely.get_parts(whole) if part.area > 0])
    return whole


def from_wkt(text: str) -> Shape:
    """The shape that WKT describes, with any open ring closed. It may not be valid."""
    if text.count(",") >= MAX_VERTICES:
        raise InputError(f"{text[:80]!r} has more than {MAX_VERTICES:,} vertices. Simplify it.")
    # GEOS recurses once for each bracket, and a deep enough nest would end the process.
    brackets = np.frombuffer(re.sub(r"[^()]+", "", text).encode(), dtype=np.uint8)
    if np.cumsum(np.where(brackets == ord("("), 1, -1)).max(initial=0) > MAX_NESTING:
        raise InputError(f"{text!r:.80} nests more than {MAX_NESTING} brackets deep.")
    try:
        with np.errstate(all="ignore"):
            shape = shapely.from_wkt(text, on_invalid="fix")
    except NotImplementedError:  # curves
        shape = None
    if shape is None:
        raise InputError(f"{text!r:.80} is not a geometry in WKT, such as POINT (1 2).")
    return shape


def as_shape(source: Any) -> Shape:
    """One valid shapely geometry from shapely, WKT, GeoJSON, a GeoDataFrame or a list of these."""
    if isinstance(source, shapely.Geometry):
        if not np.isfinite(shapely.get_coordinates(source)).all():
            raise InputError("A geometry has coordinates that are not finite numbers.")
        return repaired(shapely.force_2d(source) if source.has_z else source)
    if isinstance(source, list | tuple):
        return shapely.union_all([as_shape(part) for part in source])
    if hasattr(source, "to_crs"):
        return as_shape(list((source.to_crs(4326) if source.crs else source).geometry))
    try:
        if isinstance(source, str):
            return as_shape(from_wkt(source))
        if isinstance(source, Mapping) and "features" in source:
            return as_shape(source["features"])
        return as_shape(shapely.geometry.shape(source))
    except InputError:
        raise
    except (RecursionError, OverflowError):
        raise InputError("A geometry nests too deeply, or has a number out of range.") from None
    except (shapely.errors.ShapelyError, AttributeError, LookupError, TypeError, ValueError) as e:
        raise InputError(
            f"{source!r:.80} is not a geometry ({e}). Give a shapely shape, WKT or GeoJSON."
        ) from e
