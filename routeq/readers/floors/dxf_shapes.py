"""The entities of one DXF layer as shapes, in metres."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.geo import Shape, repaired
from routeq.readers.floors.plan import Item

_CHORD_M = 0.005  # how far a curve's chords may stray from it
_JOIN_M = 0.001  # loose lines whose ends are this close meet
_THICKEST_WALL_M = 1.0  # a closed outline on a wall layer is solid up to this, and a room beyond
_CURVES = ("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE")
_FILLED = ("HATCH", "MPOLYGON")
_NO_SHAPE = ("TEXT", "MTEXT", "ATTDEF", "DIMENSION", "LEADER", "MULTILEADER", "POINT", "IMAGE")
Entity = Any


def items_of(path: Path, kind: str, entities: list[Entity], scale: float) -> list[Item]:
    if kind == "room":
        return [
            Item(kind, shapely.Point(np.array(_anchor(text))[:2] * scale), " ".join(words))
            for text in entities
            if text.dxftype() in ("TEXT", "MTEXT") and (words := text.plain_text().split())
        ]
    filled, outlines, lines = [], [], []
    for entity in entities:
        if entity.dxftype() in _FILLED:
            filled.append(_with_holes(_polygons(_traced(entity, scale))))
        elif entity.dxftype() in _CURVES:
            traced = _traced(entity, scale)
            outlines += _polygons(line for line in traced if line.is_closed)
            lines += [line for line in traced if not line.is_closed]
            if kind in ("wall", "obstacle") and (width := _width(entity) * scale):
                filled += [line.buffer(width / 2, cap_style="flat") for line in traced]
        elif entity.dxftype() not in _NO_SHAPE and kind in ("wall", "obstacle"):
            raise InputError(
                f"{path} has a {entity.dxftype()} among its {kind}s, which routeq cannot trace. "
                "Explode it to lines, or move it to another layer."
            )
    if kind == "wall":
        thin = [shape.buffer(-_THICKEST_WALL_M / 2).is_empty for shape in outlines]
        shapes = [s if solid else s.boundary for s, solid in zip(outlines, thin, strict=True)]
        return [Item(kind, shape) for shape in filled + shapes + lines if not shape.is_empty]
    joined = shapely.union_all(lines, grid_size=_JOIN_M)
    faces = list(shapely.get_parts(shapely.polygonize([joined])))
    if kind == "floor":
        shapes = [*filled, _with_holes(outlines + _polygons(face.exterior for face in faces))]
    else:
        rest = shapely.line_merge(joined.difference(shapely.union_all(faces)))
        shapes = (
            filled + outlines + faces + list(shapely.get_parts(rest) if kind != "people" else [])
        )
    return [Item(kind, shape) for shape in shapes if not shape.is_empty]


def lines_of(entities: Iterable[Entity], scale: float) -> Iterator[Shape]:
    for entity in entities:
        if entity.dxftype() in _CURVES + _FILLED:
            yield from _traced(entity, scale)


def _anchor(text: Entity) -> Any:
    return (
        text.dxf.insert if text.dxftype() == "MTEXT" else text.ocs().to_wcs(text.get_placement()[1])
    )


def _width(entity: Entity) -> float:
    if entity.dxftype() != "LWPOLYLINE":
        return 0.0
    return float(max([entity.dxf.const_width, *(max(ends) for ends in entity.get_points("se"))]))


def _traced(entity: Entity, scale: float) -> list[Shape]:
    """An entity's lines in metres, with curves as chords."""
    from ezdxf import path

    if entity.dxftype() in _FILLED:
        paths = list(path.from_hatch(entity))
    else:
        paths = [path.make_path(entity)]
    lines = []
    for part in (part for whole in paths for part in whole.sub_paths() if len(part)):
        corners = np.array(part.control_vertices())
        if not np.isfinite(corners).all():
            raise ValueError("coordinates that are not numbers")
        # A drawing in the wrong units must not be cut into millions of chords.
        stray = max(_CHORD_M / scale, float(np.ptp(corners, axis=0).max()) * 1e-5)
        xy = np.array(list(part.flattening(stray)))[:, :2] * scale
        if len(xy) > 3 and np.hypot(*(xy[-1] - xy[0])) < _JOIN_M:
            xy[-1] = xy[0]
        if np.ptp(xy, axis=0).max() > _JOIN_M:  # drawings collect stray dots
            lines.append(shapely.LineString(xy))
    return lines


def _polygons(rings: Iterable[Shape]) -> list[Shape]:
    """A ring that encloses nothing stays a line."""
    return [
        repaired(shapely.Polygon(ring.coords)) if len(ring.coords) > 3 else ring for ring in rings
    ]


def _with_holes(outlines: list[Shape]) -> Shape:
    """An outline within another is a hole, and one within that is an island."""
    areas = np.array([shape for shape in outlines if shape.area > 0], object)
    areas = np.array(list(dict.fromkeys(shapely.normalize(areas))), object)
    depths = np.bincount(shapely.STRtree(areas).query(areas, "within")[0], minlength=len(areas))
    whole = shapely.Polygon()
    for depth in np.unique(depths):
        ring = shapely.union_all(areas[depths == depth])
        whole = whole.union(ring) if depth % 2 else whole.difference(ring)
    return whole
