"""Plans in WKT and GeoJSON."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.geo import Shape, repaired
from routeq.readers.columns import LEVEL
from routeq.readers.floors.door_widths import sharing_width
from routeq.readers.floors.plan import KINDS, FloorPlan, PlanItem, kind_of
from routeq.readers.floors.refuges import REFUGE, marks_refuge, names_refuge
from routeq.readers.gis_formats import read_features

_KIND_PROPERTIES = ("kind", "type", "indoor", "layer", "category")
_LINK_SIZES = ("width_m", "length_m", "time_s")
_DOOR_TRAITS = ("self_closing", "fire_rated", "width_m")
_UNLABELLED = {2: "floor", 1: "wall", 0: "room"}  # by dimension


def read_vector(path: Path) -> FloorPlan:
    """Read a floor plan from WKT or GeoJSON.

    Args:
        path: The file.

    Returns:
        The plan, in the file's own units.

    Raises:
        InputError: If the file or one of its features is bad.
    """
    shapes, columns, crs, _ = read_features(path, None)
    columns = {str(title).strip().lower(): values for title, values in columns.items()}
    plan = FloorPlan([], crs=crs)
    unknown = set()
    level = next((title for title in LEVEL if title in columns), "level")
    for row, shape in enumerate(shapes):
        where = f"{path}, feature {row + 1}"
        if shape is None or shape.is_empty or not np.isfinite(shapely.get_coordinates(shape)).all():
            raise InputError(f"{where} has no usable geometry. Give it one, or remove it.")
        about = {title: _text(values[row]) for title, values in columns.items()}
        labels = [about[title] for title in _KIND_PROPERTIES if about.get(title)]
        kind = next(filter(None, map(kind_of, labels)), None)
        name = about.get("name", "")
        levels = _levels(about.get(level, ""), where)
        keys = {"door": _DOOR_TRAITS, "exit": about, "people": about}.get(kind or "", _LINK_SIZES)
        stated = tuple((key, about[key]) for key in keys if about.get(key))
        if kind == "exit" and (marks_refuge(about) or any(map(names_refuge, labels))):
            stated += REFUGE
        if labels and not kind:
            if shapely.get_dimensions(shape) > 0:  # It may be a floor, or stand on one.
                raise InputError(
                    f"{where} is a {labels[0]!r:.60}, which could be floor or could block it. "
                    f"Set its kind to one of {', '.join(KINDS)}."
                )
            unknown.add(labels[0])
        items = []
        for part in _parts(shapely.force_2d(shape)):
            dimension = int(shapely.get_dimensions(part))
            own = kind or _UNLABELLED[dimension]
            if own == "floor" and dimension < 2:
                part = shapely.build_area(part)  # an outline
            elif dimension == 2 and not part.is_valid:
                # A wall drawn as a slit of no width would not survive the repair.
                slits = part.boundary.difference(repaired(part).boundary.buffer(1e-6))
                plan.items += [] if slits.is_empty else [PlanItem("wall", slits, "", levels)]
                part = _repaired_floor(part) if own in ("floor", "room") else repaired(part)
            items.append(PlanItem(own, part, name, levels, stated))
        plan.items += sharing_width(items) if len(items) > 1 else items
    if unknown:
        plan.notes.append(f"Points of these kinds are taken as places: {sorted(unknown)!s:.200}.")
    return plan


def _repaired_floor(polygon: Shape) -> Shape:
    """Where holes overlap, each is still a hole."""
    holes = [repaired(shapely.Polygon(ring)) for ring in polygon.interiors]
    return repaired(shapely.Polygon(polygon.exterior)).difference(shapely.union_all(holes))


def _parts(shape: Shape) -> list[Shape]:
    if not hasattr(shape, "geoms"):
        return [] if shape.is_empty else [shape]
    return [part for member in shape.geoms for part in _parts(member)]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ";".join(map(str, value))
    return "" if value is None else str(value).strip()


def _levels(text: str, where: str) -> tuple[float, ...]:
    parts = re.split(r"\s*;\s*", text) if text else []
    if not all(re.fullmatch(r"[-+]?\d{1,4}(\.\d+)?", part) for part in parts):
        raise InputError(f"{where} has the level {text!r:.40}. Give a number, or several as 0;1.")
    return tuple(sorted({float(part) for part in parts}))
