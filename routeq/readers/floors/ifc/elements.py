"""The elements of an IFC file that bear on walking, each with its mesh."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from routeq.errors import InputError
from routeq.geo import MAX_NESTING, Floats
from routeq.readers.floors.ifc.solids import Solid
from routeq.readers.floors.plan import LARGEST_M, SMALLEST_M
from routeq.readers.source import MB, check_file
from routeq.readers.spelling import words_of

MAX_BYTES = 500 * MB
MAX_ELEMENTS = 200_000
MAX_TRIANGLES = 20_000_000

_CHORD_M = 0.005  # how far a curve's chords may stray from it
_LAST_WORDS = b"END-ISO-10303-21"
_LIFT = re.compile(r"(?i)\b(lift|elevator|aufzug|ascenseur|ascensor)")
_BASEMENT = re.compile(r"basement|cellar|keller|untergeschoss|sous sol|\bug\b")
# The first class that fits counts.
_ROLES = {
    "IfcSpace": "space",
    "IfcSlab": "slab",
    "IfcRoof": "roof",
    "IfcDoor": "door",
    "IfcWindow": "window",
    "IfcOpeningElement": "opening",
    "IfcStair": "stair",
    "IfcStairFlight": "stair",
    "IfcRamp": "ramp",
    "IfcRampFlight": "ramp",
    "IfcWall": "wall",
    "IfcCurtainWall": "wall",
    "IfcPlate": "wall",
    "IfcBuildingElementPart": "wall",
    "IfcMember": "obstacle",
    "IfcColumn": "obstacle",
    "IfcRailing": "obstacle",
    "IfcChimney": "obstacle",
    "IfcTransportElement": "obstacle",
    "IfcBuildingElementProxy": "proxy",
    "IfcSite": "terrain",
    "IfcGeographicElement": "terrain",
}
_EXPORTED_NAME = re.compile(r".*:.*:(\d+)")


@dataclass(eq=False)
class Element:
    """A part of the building. `role` is one of the values of `_ROLES`, `landing` or `lift`."""

    entity: Any
    role: str
    solid: Solid
    metres: float  # in the file's unit of length

    @cached_property
    def _properties(self) -> dict[str, Any]:
        return _properties(self.entity)

    def says(self, name: str) -> Any:
        """A property of its own or of its type, or None."""
        return self._properties.get(name)

    def length_m(self, attribute: str) -> float:
        """An attribute that is a length, or 0."""
        return float(getattr(self.entity, attribute, None) or 0) * self.metres

    @cached_property
    def kind(self) -> str:
        """Its predefined type and how it operates, in capitals."""
        return _kind(self.entity)

    @property
    def name(self) -> str:
        """A flight has its stair's. Some exporters give `family:type:id`, which is cut short."""
        exported = _EXPORTED_NAME.fullmatch(self._given_name)
        return f"{self.role.title()} {exported[1]}" if exported else self._given_name

    @property
    def is_named(self) -> bool:
        """Whether a person gave it its name, and not an exporter."""
        return bool(self._given_name) and not _EXPORTED_NAME.fullmatch(self._given_name)

    @property
    def _given_name(self) -> str:
        is_flight = self.role in ("stair", "ramp")
        return _tidy(((is_flight and _parent(self.entity)) or self.entity).Name)

    @property
    def room_names(self) -> list[str]:
        """Those of a space, which are usually its number and its use."""
        return list(dict.fromkeys(filter(None, (self.name, _tidy(self.entity.LongName)))))

    @property
    def room_words(self) -> str:
        """The words in those names, however they are joined."""
        return words_of(" ".join(self.room_names))

    @property
    def whole(self) -> int:
        """The id of the assembly that it is a part of, or else its own."""
        return int((_parent(self.entity) or self.entity).id())

    @property
    def hosts(self) -> list[int]:
        """The ids of the elements that an opening is cut in."""
        return [void.RelatingBuildingElement.id() for void in self.entity.VoidsElements]

    @property
    def fillings(self) -> list[int]:
        """The ids of the doors and windows in an opening."""
        return [fill.RelatedBuildingElement.id() for fill in self.entity.HasFillings]


@dataclass
class StatedStorey:
    """A storey as the model names it."""

    name: str
    z: float
    elevation_m: float  # above the building's own datum
    is_entrance: bool
    is_underground: bool


@dataclass
class BuildingModel:
    """What an IFC file holds."""

    file: Any  # its entities last only as long as it does
    by_id: dict[int, Element]
    storeys: list[StatedStorey]
    shapeless: dict[str, list[str]]  # by role: the names of elements that have no mesh

    def all(self, *roles: str) -> list[Element]:
        """The elements with these roles."""
        return [element for element in self.by_id.values() if element.role in roles]


def read_model(path: Path) -> BuildingModel:
    """Read an IFC file, and make the meshes of its elements.

    Args:
        path: The file.

    Returns:
        The model, in metres and in its world's coordinates.

    Raises:
        InputError: If ifcopenshell is not installed, or the file is damaged or too large.
    """
    try:
        import ifcopenshell
    except ImportError:
        raise InputError(f"Reading {path} needs ifcopenshell: pip install 'routeq[ifc]'.") from None
    check_file(path, MAX_BYTES)
    with path.open("rb") as stream:  # ifcopenshell reads half a file without complaint
        stream.seek(max(stream.seek(0, os.SEEK_END) - 10_000, 0))
        if _LAST_WORDS not in stream.read():
            raise InputError(f"{path} is cut short, or is not IFC. Export it again as .ifc.")
    try:
        ifcopenshell.get_log()  # which empties it
        file = ifcopenshell.open(path, ".ifc")
        # It skips what it cannot parse, and that may be a wall.
        if lost := re.search(r"(Entity|Instance reference) .* not found", ifcopenshell.get_log()):
            raise ValueError(lost[0])
        return _model(path, file)
    except InputError:
        raise
    except Exception as error:  # ifcopenshell lets through whatever bad values cause
        raise InputError(
            f"{path} is damaged ({error!s:.200}). Export it again as IFC2X3 or IFC4."
        ) from error


def _model(path: Path, file: Any) -> BuildingModel:
    from ifcopenshell.util.unit import calculate_unit_scale

    metres = calculate_unit_scale(file) if file.by_type("IfcUnitAssignment") else 1.0
    roles = {entity: role for entity in file.by_type("IfcProduct") if (role := _role(entity))}
    if len(roles) > MAX_ELEMENTS:
        raise InputError(
            f"{path} has {len(roles):,} walls, doors and the like, and the limit is "
            f"{MAX_ELEMENTS:,}. Export the architecture of one building."
        )
    for entity in roles:
        _check_placement(path, entity)
    meshes = _meshes(path, file, [entity for entity in roles if entity.Representation])
    model = BuildingModel(file, {}, [], defaultdict(list))
    for entity, role in roles.items():
        corners = meshes.get(entity.id())
        if corners is None and role == "door":
            corners = _door_from_sizes(entity, meshes, metres)
        if corners is not None:
            model.by_id[entity.id()] = Element(entity, role, Solid(corners), metres)
        elif not entity.IsDecomposedBy and role not in ("terrain", "proxy", "opening", "roof"):
            model.shapeless[role].append(_tidy(entity.Name) or f"#{entity.id()}")
    model.storeys = [_storey(entity, metres) for entity in file.by_type("IfcBuildingStorey")]
    _check_size(path, model)
    return model


def _role(entity: Any) -> str | None:
    role = next((role for name, role in _ROLES.items() if entity.is_a(name)), None)
    if role is None:
        return None
    kind = _kind(entity)
    parent = _parent(entity)
    whole = parent.is_a() if parent else ""
    if entity.is_a("IfcTransportElement") or role == "proxy":
        is_lift = "ELEVATOR" in kind or _LIFT.match(words_of(entity.Name or ""))
        if is_lift and not re.search("(?i)door|lobby|button|sign", entity.Name or ""):
            return "lift"
    if entity.is_a("IfcBuildingElementPart") and whole.startswith(("IfcSlab", "IfcRoof")):
        role = "slab"
    if role == "slab" and ("ROOF" in kind or whole == "IfcRoof"):
        return "roof"
    if role == "slab" and ("LANDING" in kind or whole in ("IfcStair", "IfcRamp")):
        return "landing"
    if role == "opening":
        is_in_wall = any(_role(v.RelatingBuildingElement) == "wall" for v in entity.VoidsElements)
        return role if is_in_wall else None
    if entity.is_a("IfcGeographicElement") and "TERRAIN" not in kind:
        return None
    return None if re.search("GFA|PROVISIONFOR", kind) else role


def _parent(entity: Any) -> Any:
    wholes = (relation.RelatingObject for relation in entity.Decomposes)
    return next((whole for whole in wholes if whole.is_a("IfcElement")), None)


def _kind(entity: Any) -> str:
    from ifcopenshell.util.element import get_type

    said = (
        getattr(source, attribute, None)
        for source in (entity, get_type(entity))
        for attribute in ("PredefinedType", "OperationType", "InteriorOrExteriorSpace")
    )
    return " ".join(filter(None, said))


def _properties(entity: Any) -> dict[str, Any]:
    from ifcopenshell.util.element import get_psets

    sets = get_psets(entity, psets_only=True)
    common = (values for name, values in sets.items() if name.startswith("Pset_"))
    return {key: value for values in common for key, value in values.items()}


def _tidy(text: str | None) -> str:
    return " ".join((text or "").split())


def _check_placement(path: Path, entity: Any) -> None:
    placement = entity.ObjectPlacement
    for _ in range(MAX_NESTING):
        if (placement := getattr(placement, "PlacementRelTo", None)) is None:
            return
    raise InputError(f"{path} nests placements more than {MAX_NESTING} deep, or in a circle.")


def _meshes(path: Path, file: Any, entities: list[Any]) -> dict[int, Floats]:
    from ifcopenshell import geom

    settings = geom.settings()
    settings.set("use-world-coords", True)
    settings.set("mesher-linear-deflection", _CHORD_M)
    meshes = {}
    count = 0
    for shape in geom.iterate(settings, file, include=entities) if entities else ():
        faces = np.frombuffer(shape.geometry.faces_buffer, np.int32).reshape(-1, 3)
        corners = np.frombuffer(shape.geometry.verts_buffer).reshape(-1, 3)[faces]
        if (count := count + len(faces)) > MAX_TRIANGLES:
            raise InputError(
                f"{path} has more than {MAX_TRIANGLES:,} triangles. Export it in less detail."
            )
        if len(faces) and np.isfinite(corners).all():
            meshes[shape.id] = corners
    return meshes


def _placed(entity: Any, metres: float) -> Floats:
    """The matrix from an element's own coordinates to the world's."""
    from ifcopenshell.util.placement import get_local_placement

    matrix = np.array(get_local_placement(entity.ObjectPlacement), float)
    matrix[:3, 3] *= metres
    return matrix


def _door_from_sizes(door: Any, meshes: dict[int, Floats], metres: float) -> Floats | None:
    """A door with no shape has that of its opening, or else runs along its own x axis."""
    for fill in door.FillsVoids:
        if (corners := meshes.get(fill.RelatingOpeningElement.id())) is not None:
            return corners
    if not (door.ObjectPlacement and door.OverallWidth and door.OverallHeight):
        return None
    leaf = np.array([[(0, 0, 0), (1, 0, 0), (1, 0, 1)], [(0, 0, 0), (1, 0, 1), (0, 0, 1)]], float)
    leaf *= np.array([door.OverallWidth, 0, door.OverallHeight]) * metres
    matrix = _placed(door, metres)
    return np.asarray(leaf @ matrix[:3, :3].T + matrix[:3, 3])


def _storey(entity: Any, metres: float) -> StatedStorey:
    z = _placed(entity, metres)[2, 3] or (entity.Elevation or 0) * metres
    name = _tidy(entity.Name or entity.LongName)
    says = _properties(entity)
    is_basement = re.match(r"(?i)B\d", name) or _BASEMENT.search(words_of(name))
    return StatedStorey(
        name=name,
        z=float(z),
        elevation_m=float(z if entity.Elevation is None else entity.Elevation * metres),
        is_entrance=says.get("EntranceLevel") is True,
        is_underground=says.get("AboveGround") is False or bool(is_basement),
    )


def _check_size(path: Path, model: BuildingModel) -> None:
    floors = model.all("space", "slab")
    if not floors:
        raise InputError(
            f"{path} has no spaces or slabs with a shape, so it has no floor. Export the "
            "architectural model, with its rooms as IfcSpace or its floors as IfcSlab."
        )
    corners = np.concatenate([floor.solid.corners.reshape(-1, 3) for floor in floors])
    width, depth, _ = np.ptp(corners, axis=0).tolist()
    if not SMALLEST_M <= max(width, depth) <= LARGEST_M:
        raise InputError(
            f"{path} would be {width:,.6g} m by {depth:,.6g} m, which is not the size of a "
            "building. Check the model's unit of length, and export one building."
        )
