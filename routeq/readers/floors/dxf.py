"""Plans in DXF. A layer's name says what is on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.geo import MAX_NESTING, Shape, repaired
from routeq.readers.floors.cad_layers import (
    layer_kind,
    names_doors,
    names_only_doors,
    without_swings,
)
from routeq.readers.floors.exit_widths import THICKEST_WALL_M
from routeq.readers.floors.plan import METRES_PER_UNIT, FloorPlan, PlanItem
from routeq.readers.floors.refuges import REFUGE, names_refuge
from routeq.readers.source import MB, check_file

MAX_BYTES = 200 * MB
MAX_ENTITIES = 1_000_000  # with blocks unpacked

_EDGE_M = 0.5  # what lies only this near the floor's edge cannot divide it

_SURVEY_FOOT_M = METRES_PER_UNIT["us-ft"]
# By $INSUNITS. No plan is drawn in the rest, which are those of atoms and of stars.
_UNITS = {1: "in", 2: "ft", 3: "mi", 4: "mm", 5: "cm", 6: "m", 7: "km", 9: "mil", 10: "yd"}
_UNITS |= {13: "µm", 14: "dm", 15: "dam", 16: "hm", 21: "us-ft", 22: "us-in", 23: "us-yd"}
_UNITS |= {24: "us-mi"}
_METRES = METRES_PER_UNIT | {
    "µm": 1e-6,
    "dam": 10.0,
    "hm": 100.0,
    "km": 1000.0,
    "mil": 2.54e-5,
    "mi": 1609.344,
    "us-in": _SURVEY_FOOT_M / 12,
    "us-yd": _SURVEY_FOOT_M * 3,
    "us-mi": _SURVEY_FOOT_M * 5280,
}

_CHORD_M = 0.005  # how far a curve's chords may stray from it
_JOIN_M = 0.001  # loose lines whose ends are this close meet
_CURVES = ("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE")
_FILLED = ("HATCH", "MPOLYGON")
_NO_SHAPE = ("TEXT", "MTEXT", "ATTDEF", "DIMENSION", "LEADER", "MULTILEADER", "POINT", "IMAGE")
Entity = Any


def read_dxf(path: Path, units: str | None, chosen: Mapping[Any, list[str]] | None) -> FloorPlan:
    """Read a floor plan from a CAD drawing.

    Args:
        path: The file.
        units: Its units, such as `mm`. By default, those that the file states.
        chosen: The layers of each kind of thing. By default they are told by their names.

    Returns:
        The plan, in metres.

    Raises:
        InputError: If the file is damaged or too large, or its layers cannot be told.
    """
    drawing = _load(path)
    plan = FloorPlan([], layered=True)
    units = units or _UNITS.get(drawing.units)
    scale = _METRES[units or "m"]
    by_layer: dict[str, list[Entity]] = defaultdict(list)
    try:
        _check_blocks(path, drawing)
        for layer, entity in _unpacked(drawing.modelspace()):
            by_layer[layer].append(entity)
        kinds = _kinds(path, drawing, by_layer, chosen or {})
        for kind in dict.fromkeys(kinds.values()):
            layers = [layer for layer in kinds if kinds[layer] == kind]
            mixed = [layer for layer in layers if kind == "wall" and names_doors(layer)]
            refuges = [layer for layer in layers if kind == "exit" and names_refuge(layer)]
            usual = [layer for layer in layers if layer not in mixed + refuges]
            for own, about in (usual, ()), (refuges, REFUGE):
                items = _items_of(path, kind, [e for layer in own for e in by_layer[layer]], scale)
                plan.items += [item._replace(about=about) for item in items]
            plan.items += _glazing(path, [e for layer in mixed for e in by_layer[layer]], scale)
        if "floor" not in (chosen or {}) and not plan.shapes("wall"):
            floor = shapely.union_all(plan.shapes("floor"))
            _refuse_unknown_walls(path, drawing, by_layer, kinds, floor, scale)
    except InputError:
        raise
    except Exception as error:  # ezdxf parses lazily, and lets through whatever bad values cause
        raise InputError(f"{path} is damaged ({error!r:.200}). Save it again as DXF.") from error
    if not any(shape.length for shape in plan.shapes("floor", "wall")):
        raise InputError(
            f"{path} has no layer with a closed floor outline or with walls. {_listed(by_layer)} "
            "Say which is which, as in --set layers.wall=NAME or layers = {wall = 'NAME'}."
        )
    west, south, east, north = shapely.total_bounds(plan.shapes("floor", "wall")).tolist()
    size = f"{east - west:,.1f} by {north - south:,.1f}"
    # Feet taken as metres would make every door three times as wide. Millimetres are too large
    # to pass for metres, so a metric drawing is safe to guess at.
    if not units and (drawing.units or not drawing.header.get("$MEASUREMENT")):
        raise InputError(
            f"{path} is {size}, but does not say in which of {', '.join(METRES_PER_UNIT)}. "
            "Give its units, as in --set units=m or units = 'm'."
        )
    used = ", ".join(f"{layer} as {kind}" for layer, kind in kinds.items())
    unused = ", ".join(sorted(set(by_layer) - set(kinds))) or "none"
    plan.notes.append(
        f"With units = {units or 'm'}, {path.name} is {size} m. "
        f"Layers: {used:.600}. Left out: {unused:.600}."
    )
    return plan


def _load(path: Path) -> Any:
    try:
        import ezdxf
    except ImportError:
        raise InputError(f"Reading {path} needs ezdxf: pip install 'routeq[dxf]'.") from None
    check_file(path, MAX_BYTES)
    try:
        drawing = ezdxf.readfile(path)
    except Exception as error:  # A repaired drawing may have lost walls, so none is repaired.
        raise InputError(
            f"{path} is cut short, or is not DXF ({error!s:.200}). A DWG must be saved as DXF."
        ) from error
    # For a file with no header ezdxf makes one up, in metres, with keys that R12 never had.
    if drawing.dxfversion == ezdxf.const.DXF12 and "$LASTSAVEDBY" in drawing.header:
        drawing.header["$INSUNITS"] = drawing.header["$MEASUREMENT"] = 0
    return drawing


def _check_blocks(path: Path, drawing: Any) -> None:
    """Count what blocks would unpack to before unpacking any."""
    sizes: dict[str, int] = {}

    def size(entities: Iterable[Entity], depth: int) -> int:
        if depth > MAX_NESTING:
            raise InputError(f"{path} nests blocks more than {MAX_NESTING} deep, or in a circle.")
        total = 0
        for entity in entities:
            total += 1
            if entity.dxftype() == "INSERT":
                name = entity.dxf.name
                block = entity.block()
                if block is None or block.block.is_xref:
                    raise InputError(f"{path} lacks its block {name!r}. Bind it, and save again.")
                if name not in sizes:
                    sizes[name] = size(block, depth + 1)
                total += entity.mcount * (sizes[name] + 1)
        return total

    if size(drawing.modelspace(), 0) > MAX_ENTITIES:
        raise InputError(f"{path} has more than {MAX_ENTITIES:,} entities. Purge what is not plan.")


def _unpacked(entities: Iterable[Entity], outer: str = "0") -> Iterator[tuple[str, Entity]]:
    """Each entity in its place, with its layer. Layer 0 in a block is the layer it is put on."""
    for entity in entities:
        layer = entity.dxf.layer if entity.dxf.is_supported("layer") else "0"
        layer = outer if layer == "0" else layer
        if entity.dxftype() == "INSERT":
            if (
                names_doors(layer)
                and layer_kind(layer) == "wall"
                and names_only_doors(entity.dxf.name)
            ):
                continue
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _unpacked(copy.virtual_entities(), layer)
        elif entity.dxftype() == "MLINE":
            yield from ((layer, line) for line in entity.virtual_entities())
        else:
            yield layer, entity


def _kinds(
    path: Path, drawing: Any, by_layer: Mapping[str, list[Entity]], chosen: Mapping[Any, list[str]]
) -> dict[str, str]:
    """What each layer is. A kind that the user gives layers for is not looked for elsewhere."""
    hidden = _hidden(drawing)
    told = {layer: layer_kind(layer) for layer in by_layer if layer.casefold() not in hidden}
    if "wall" not in told.values():  # a plan of a basement
        told = {layer: "wall" if kind == "foundation" else kind for layer, kind in told.items()}
    unused = (None, "other", "foundation", *chosen)
    kinds = {layer: kind for layer, kind in told.items() if kind and kind not in unused}
    for kind, names in chosen.items():
        for name in names:
            found = [layer for layer in by_layer if layer.casefold() == name.strip().casefold()]
            if not found:
                raise InputError(f"{path} has nothing on a layer {name!r}. {_listed(by_layer)}")
            kinds |= dict.fromkeys(found, kind)
    return kinds


def _hidden(drawing: Any) -> set[str]:
    return {la.dxf.name.casefold() for la in drawing.layers if la.is_off() or la.is_frozen()}


def _refuse_unknown_walls(
    path: Path,
    drawing: Any,
    by_layer: Mapping[str, list[Entity]],
    kinds: Mapping[str, str],
    floor: Shape,
    scale: float,
) -> None:
    """Where no layer is known as walls, lines on the floor may be walls by another name."""
    hidden = _hidden(drawing)
    inner = floor.buffer(-_EDGE_M)
    for layer, entities in by_layer.items():
        if layer in kinds or layer_kind(layer) or layer.casefold() in hidden:
            continue
        if any(map(inner.intersects, _lines_of(entities, scale))):
            raise InputError(
                f"{path} has no layer of walls, but its layer {layer!r} lies on the floor. If that "
                "is walls, say so, as in --set layers.wall=NAME. If there are none, name the "
                f"floor's layer, as in --set layers.floor=NAME. {_listed(by_layer)}"
            )


def _listed(by_layer: Mapping[str, list[Entity]]) -> str:
    counts = Counter({layer: len(entities) for layer, entities in by_layer.items()})
    listed = ", ".join(f"{layer!r} ({count:,})" for layer, count in counts.most_common(60))
    return f"Its layers, with their numbers of entities, are: {listed or 'none'}."


def _items_of(path: Path, kind: str, entities: list[Entity], scale: float) -> list[PlanItem]:
    if kind == "room":
        return [
            PlanItem(kind, shapely.Point(np.array(_anchor(text))[:2] * scale), " ".join(words))
            for text in entities
            if text.dxftype() in ("TEXT", "MTEXT") and (words := text.plain_text().split())
        ]
    filled = []
    outlines = []
    lines = []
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
        # A closed outline that is thicker than any wall is a room.
        thin = [shape.buffer(-THICKEST_WALL_M / 2).is_empty for shape in outlines]
        shapes = [s if solid else s.boundary for s, solid in zip(outlines, thin, strict=True)]
        return [PlanItem(kind, shape) for shape in filled + shapes + lines if not shape.is_empty]
    joined = shapely.union_all(lines, grid_size=_JOIN_M)
    faces = list(shapely.get_parts(shapely.polygonize([joined])))
    if kind == "floor":
        shapes = [*filled, _with_holes(outlines + _polygons(face.exterior for face in faces))]
    else:
        rest = shapely.line_merge(joined.difference(shapely.union_all(faces)))
        shapes = (
            filled + outlines + faces + list(shapely.get_parts(rest) if kind != "people" else [])
        )
    return [PlanItem(kind, shape) for shape in shapes if not shape.is_empty]


def _glazing(path: Path, entities: list[Entity], scale: float) -> list[PlanItem]:
    """The walls on layers that hold doors too."""
    curves = []
    others = []
    for entity in entities:
        if entity.dxftype() in ("LWPOLYLINE", "POLYLINE") and entity.has_arc:
            curves += entity.virtual_entities()  # a leaf and its swing may be one polyline
        elif entity.dxftype() in _CURVES and not _width(entity):
            curves.append(entity)
        else:
            others.append(entity)
    lines = without_swings(list(_lines_of(curves, scale)))
    return [PlanItem("wall", line) for line in lines] + _items_of(path, "wall", others, scale)


def _lines_of(entities: Iterable[Entity], scale: float) -> Iterator[Shape]:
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
