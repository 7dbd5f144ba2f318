"""Distances and shapes, on the Earth (x is longitude) or on a plane in metres."""

import math
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
import shapely.geometry
from numpy.typing import ArrayLike, NDArray
from shapely.affinity import translate

from routeq.errors import InputError

EARTH_RADIUS_M = 6_371_009.0  # the mean radius, which osmnx uses too
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180
MAX_NESTING = 32
MAX_VERTICES = 20_000_000
_JUMP_DEGREES = 300  # a longer step in longitude goes the other way, across the antimeridian

Floats = NDArray[np.float64]
Shape = Any  # a shapely geometry; shapely ships no types


def in_space(xy: ArrayLike, *, on_earth: bool) -> Floats:
    """Points in three dimensions, between which straight lines can be measured.

    Args:
        xy: Rows of x, y.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.

    Returns:
        Rows of three coordinates, in metres.
    """
    x, y = np.moveaxis(np.asarray(xy, dtype=np.float64), -1, 0)
    if not on_earth:
        return np.stack([x, y, np.zeros_like(x)], axis=-1)
    lon, lat = np.radians(x), np.radians(y)
    unit = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return np.asarray(EARTH_RADIUS_M * np.stack(unit, axis=-1))


def distance_m(a: ArrayLike, b: ArrayLike, *, on_earth: bool) -> Floats:
    """The distance between points, along the great circle if they are on the Earth.

    Args:
        a: Rows of x, y.
        b: As many rows, or one.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.

    Returns:
        Metres, by row.
    """
    gap = in_space(a, on_earth=on_earth) - in_space(b, on_earth=on_earth)
    chord: Floats = np.linalg.norm(gap, axis=-1)
    return _arc_m(chord) if on_earth else chord


def steps_m(line: Floats) -> Floats:
    """The great-circle distance from each row of longitude and latitude to the next."""
    gaps = np.diff(in_space(line, on_earth=True), axis=0)
    return _arc_m(np.linalg.norm(gaps, axis=-1))


def _arc_m(chord: Floats) -> Floats:
    return 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS_M), 1))


def compass_side(east: float, north: float) -> str:
    """The nearest of eight points of the compass to a direction, such as "North-east"."""
    sides = "North", "North-east", "East", "South-east", "South", "South-west", "West", "North-west"
    return sides[round(math.atan2(east, north) / (math.pi / 4)) % len(sides)]


def metres_per_unit(y: float, *, on_earth: bool) -> Floats:
    """The local scale of the coordinates.

    Args:
        y: The latitude, or y on a plane.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.

    Returns:
        The metres in one unit of x, and in one of y.
    """
    if not on_earth:
        return np.ones(2)
    return np.array([METRES_PER_DEGREE * max(np.cos(np.radians(y)), 1e-6), METRES_PER_DEGREE])


def beside(xy: Floats, longitude: float) -> Floats:
    """Shift longitudes by whole turns, to within 180 degrees of a given one.

    Args:
        xy: Rows of longitude and latitude.
        longitude: The one to be near.

    Returns:
        The shifted rows.
    """
    return xy + np.outer(np.round((longitude - xy[:, 0]) / 360), (360, 0))


def shape_beside(shape: Shape, meridian: float | None) -> Shape:
    """Make a shape's longitudes run on unbroken around a meridian.

    Args:
        shape: It may be cut at the antimeridian, jump across it, or run on past it.
        meridian: The one to be near, or None to change nothing.

    Returns:
        The shape, which may not be valid.
    """
    xy = shapely.get_coordinates(shape)
    if meridian is None or not len(xy) or (np.abs(xy) > (360, 90)).any():  # those are no degrees
        return shape
    if (np.abs(xy[:, 0] - meridian) < 90).all():
        return shape
    if hasattr(shape, "geoms"):
        return shapely.union_all([repaired(shape_beside(part, meridian)) for part in shape.geoms])
    lon = np.unwrap(xy[:, 0], _JUMP_DEGREES, period=360)
    if np.ptp(lon) > 180 or np.ptp(lon) == 0 < np.ptp(xy[:, 0]):  # much of the way round the Earth
        return shapely.union_all([translate(repaired(shape), turn) for turn in (-360, 0, 360)])
    turns = np.round((lon - xy[:, 0]) / 360) + np.round((meridian - lon[0]) / 360)
    return shapely.transform(shape, lambda points: points + np.outer(turns, (360, 0)))


def for_geojson(shape: Shape, *, on_earth: bool) -> Shape:
    """Prepare a shape as RFC 7946 asks.

    Args:
        shape: A shapely geometry.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.

    Returns:
        The shape, cut at the antimeridian and with its outer rings anticlockwise.
    """
    west, _, east, _ = shape.bounds
    if on_earth and (west < -180 or east > 180):
        shape = _cut_line(shape) if shape.geom_type.endswith("LineString") else _cut(shape)
    return shapely.orient_polygons(shape)


def _cut(shape: Shape) -> Shape:
    world = shapely.box(-180, -90, 180, 90)
    pieces = [repaired(translate(shape, turn)).intersection(world) for turn in (-360, 0, 360)]
    parts = shapely.get_parts(pieces)
    return shapely.union_all(parts[shapely.get_dimensions(parts) == shapely.get_dimensions(shape)])


def _cut_line(line: Shape) -> Shape:
    """An overlay would not keep a route's order, nor a stretch that it passes twice."""
    edge = 180.0 if line.bounds[2] > 180 else -180.0
    pieces = []
    for part in shapely.get_parts(line):
        xy = shapely.get_coordinates(part)
        pieces.append([xy[0]])
        side = np.sign(xy[0, 0] - edge)
        for a, b in pairwise(xy):
            if side * (b[0] - edge) < 0:
                crossing = np.array([edge, a[1] + (b[1] - a[1]) * (edge - a[0]) / (b[0] - a[0])])
                pieces[-1] += [crossing] if a[0] != edge else []
                pieces.append([crossing])
            pieces[-1].append(b)
            side = np.sign(b[0] - edge) or side
    lines = [shapely.linestrings(piece) for piece in pieces]
    lines = [
        translate(each, -2 * edge) if max(map(abs, each.bounds[::2])) > 180 else each
        for each in lines
    ]
    return lines[0] if len(lines) == 1 else shapely.multilinestrings(lines)


def area_m2(shape: Shape, *, on_earth: bool) -> float:
    """A shape's area in square metres, at the scale of its centre."""
    y = 0.0 if shape.is_empty else shape.centroid.y
    return float(shape.area * metres_per_unit(y, on_earth=on_earth).prod())


def widened(shape: Shape, radius_m: float, *, on_earth: bool) -> Shape:
    """A buffer whose radius is in metres, whatever the coordinates.

    Args:
        shape: A shapely geometry.
        radius_m: How far to widen the shape.
        on_earth: Whether positions are longitude and latitude, and not metres on a plane.

    Returns:
        Everything within that distance of it.
    """
    scale = metres_per_unit(shape.centroid.y, on_earth=on_earth)
    in_metres = shapely.transform(shape, lambda xy: xy * scale)
    return shapely.transform(in_metres.buffer(radius_m), lambda xy: xy / scale)


def length_inside_m(line: Shape, area: Shape, *, on_earth: bool) -> float:
    """How many metres of a line lie in an area, which is no larger than a county."""
    scale = metres_per_unit(line.bounds[1], on_earth=on_earth)
    return float(shapely.transform(line.intersection(area), lambda xy: xy * scale).length)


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
    """Read a shape from well-known text, and close any open ring.

    Args:
        text: The WKT.

    Returns:
        The shape, which may not be valid.

    Raises:
        InputError: If the text is no geometry, or is too large or too deeply nested.
    """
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


def as_shape(source: Any, meridian: float | None = None) -> Shape:
    """Turn any form of geometry that users give into one shape.

    Args:
        source: A shapely shape, WKT, GeoJSON, a GeoDataFrame, or a list of these.
        meridian: The central one of a map near the antimeridian, beside which shapes are put.

    Returns:
        A valid shapely geometry in two dimensions.

    Raises:
        InputError: If the source is no geometry, or its coordinates are not finite.
    """
    if isinstance(source, shapely.Geometry):
        if not np.isfinite(shapely.get_coordinates(source)).all():
            raise InputError("A geometry has coordinates that are not finite numbers.")
        return repaired(
            shape_beside(shapely.force_2d(source) if source.has_z else source, meridian)
        )
    if isinstance(source, list | tuple):
        return shapely.union_all([as_shape(part, meridian) for part in source])
    if hasattr(source, "to_crs"):
        return as_shape(list((source.to_crs(4326) if source.crs else source).geometry), meridian)
    try:
        if isinstance(source, str):
            return as_shape(from_wkt(source), meridian)
        if isinstance(source, Mapping) and "features" in source:
            return as_shape(source["features"], meridian)
        return as_shape(shapely.geometry.shape(source), meridian)
    except InputError:
        raise
    except (RecursionError, OverflowError):
        raise InputError("A geometry nests too deeply, or has a number out of range.") from None
    except (shapely.errors.ShapelyError, AttributeError, LookupError, TypeError, ValueError) as e:
        raise InputError(
            f"{source!r:.80} is not a geometry ({e}). Give a shapely shape, WKT or GeoJSON."
        ) from e
