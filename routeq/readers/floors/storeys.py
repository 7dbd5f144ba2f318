"""From a building file and its plans to storeys, in metres."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.geo import Floats, metres_per_unit
from routeq.modes import LINKS, STOREY_M
from routeq.readers.floors.exit_symbols import fit_exits
from routeq.readers.floors.plan import METRES_PER_UNIT, FloorPlan, check_scale
from routeq.readers.floors.settings import MAX_STOREYS, NO_DATUM, BuildingFile, PlanSettings
from routeq.readers.floors.sources import (
    IMAGE_SUFFIXES,
    PLAN_SUFFIXES,
    ROS_SUFFIXES,
    VECTOR_SUFFIXES,
    beside,
)

_TRUE_SCALE = 0.01  # A survey's grid in metres is as near as this.
_TALLEST_M = 8.0  # Storeys that would be taller on average are measured from the sea, say.
_DEGREES = 0.05  # no floor is this few metres across, and none is more degrees
_TAKEN_BY: dict[str, tuple[str, ...]] = dict.fromkeys(PlanSettings.model_fields, IMAGE_SUFFIXES)
_TAKEN_BY |= {"units": (*VECTOR_SUFFIXES, ".dxf"), "layers": (".dxf",)}


@dataclass
class DrawnStorey:
    """A storey with its plan, before it is cut into cells."""

    level: float
    name: str
    plan: FloorPlan
    height_m: float | None
    elevation_m: float = 0.0
    is_surveyed: bool = False  # whether its elevation is known


def read_storeys(path: Path, building: BuildingFile) -> list[DrawnStorey]:
    """Read a building's plans. One plan gives several storeys if its features have levels.

    Args:
        path: The building file, beside which the plans are found.
        building: Its content.

    Returns:
        The storeys, from the bottom up.

    Raises:
        InputError: If a plan is bad, or two storeys share a level or are out of order.
    """
    storeys: list[DrawnStorey] = []
    plans = _Plans()
    sharing = defaultdict[Path, list[DrawnStorey]](list)
    shared = building.model_dump(include=set(PlanSettings.model_fields), exclude_none=True)
    _refuse_idle(path, shared, [entry.plan for entry in building.storeys])
    for index, entry in enumerate(building.storeys):
        own = entry.model_dump(include=set(PlanSettings.model_fields), exclude_none=True)
        _refuse_idle(path, own, [entry.plan])
        file = beside(path, entry.plan)
        whole = plans.read(file, PlanSettings(**shared | own))
        drawn = sorted({n for item in whole.items if item.kind not in LINKS for n in item.levels})
        if len(drawn) > MAX_STOREYS:
            raise InputError(f"{file} has {len(drawn):,} levels. The limit is {MAX_STOREYS}.")
        if len(drawn) > 1 and any(i.kind == "exit" and not i.levels for i in whole.items):
            raise InputError(
                f"{file} has several levels, and an exit with none. Give it its level."
            )
        levels = [entry.level] if entry.level is not None else drawn or [float(index)]
        for level in levels:
            items = [i for i in whole.items if len(drawn) < 2 or level in (i.levels or [level])]
            plan = replace(whole, items=items, notes=list(whole.notes))
            if any(entry.shift_m):
                plan.transform(1.0, entry.shift_m)
            fit_exits(plan)
            storey = DrawnStorey(level, entry.name, plan, entry.height_m or building.height_m)
            if level in whole.storeys:
                name, storey.elevation_m = whole.storeys[level]
                storey.name = entry.name or name
                storey.is_surveyed = True
            if entry.elevation_m is not None and storey.is_surveyed:
                raise InputError(
                    f"{path}: {entry.plan} has its own elevations. Remove elevation_m."
                )
            if entry.elevation_m is not None and level == levels[0]:
                storey.elevation_m = entry.elevation_m
                storey.is_surveyed = True
            storeys.append(storey)
            if len(drawn) < 2:
                sharing[file].append(storeys[-1])
    # A plan that several storeys repeat must not put its street doors on each of them.
    ground = min(storeys, key=lambda storey: (abs(storey.level), -storey.level))
    for file, alike in sharing.items():
        for storey in alike:
            if len(alike) > 1 and storey is not ground and storey.plan.shapes("exit"):
                storey.plan.items = [item for item in storey.plan.items if item.kind != "exit"]
                storey.plan.notes.append(
                    f"Several storeys share {file.name}, so its exits count only on level "
                    f"{ground.level:g}. Give any others as [[exits]]."
                )

    storeys.sort(key=lambda storey: storey.level)
    _stack(storeys, ground)
    is_stated = any(entry.elevation_m is not None for entry in building.storeys)
    for below, above in pairwise(storeys):
        if below.level == above.level:
            raise InputError(f"{path} has two storeys at level {below.level:g}. Renumber one.")
        if is_stated and above.elevation_m <= below.elevation_m:
            raise InputError(
                f"{path}: level {above.level:g} is no higher than level {below.level:g}, at "
                f"{below.elevation_m:g} m. Check each elevation_m."
            )
    if len({storey.plan.y_down for storey in storeys}) > 1:
        raise InputError(
            f"{path} mixes text floors, whose y runs down the page, with plans whose y runs up. "
            "Draw all storeys as text, or none."
        )
    return storeys


def _stack(storeys: list[DrawnStorey], ground: DrawnStorey) -> None:
    """Level 0 is at 0, unless the elevations that are given plainly count from something else."""
    given = [storey for storey in storeys if storey.is_surveyed]
    if ground.level == 0 and not ground.is_surveyed:
        tallest_m = max(_TALLEST_M, *(storey.height_m or 0 for storey in storeys))
        rises_m = [storey.elevation_m / storey.level for storey in given if storey.level]
        ground.is_surveyed = all(0 < each_m <= tallest_m for each_m in rises_m)
    if not ground.is_surveyed and (ground.level == 0 or not given):
        ground.plan.notes.append(NO_DATUM)
    datum = next((storey for storey in storeys if storey.is_surveyed), ground)

    def rise_m(below: DrawnStorey, above: DrawnStorey) -> float:
        return below.height_m or STOREY_M * (above.level - below.level)

    for above, below in pairwise(s for s in reversed(storeys) if s.level <= datum.level):
        below.elevation_m = above.elevation_m - rise_m(below, above)
    for below, above in pairwise(s for s in storeys if s.level >= datum.level):
        if not above.is_surveyed:
            above.elevation_m = below.elevation_m + rise_m(below, above)


def _refuse_idle(path: Path, settings: Iterable[str], plans: list[str]) -> None:
    """A scale that no plan takes would leave the building another size than was meant."""
    for key in settings:
        if not any(plan.lower().endswith(_TAKEN_BY[key]) for plan in plans):
            raise InputError(
                f"{path}: {key} does nothing for {plans[0]}. It is for plans that end in "
                f"{', '.join(_TAKEN_BY[key])}."
            )


def _unproject(plan: FloorPlan) -> None:
    """Turn a plan to degrees, if its coordinate system's units are not metres on the ground."""
    if not plan.crs:
        return
    import pyproj

    try:
        to_degrees = pyproj.Transformer.from_crs(plan.crs, 4326, always_xy=True)
    except pyproj.exceptions.ProjError:  # a site's own grid
        return
    if not (to_degrees.source_crs and to_degrees.source_crs.is_projected):
        return

    def in_degrees(xy: Floats) -> Floats:
        return np.column_stack(to_degrees.transform(*xy.T))

    here, *beside = in_degrees(shapely.get_coordinates(plan.items[0].shape)[0] + np.eye(3, 2, -1))
    if not np.isfinite([here, *beside]).all():
        return
    unit_m = np.hypot(*((beside - here) * metres_per_unit(here[1], on_earth=True)).T)
    if np.abs(unit_m - 1).max() > _TRUE_SCALE:
        plan.items = [i._replace(shape=shapely.transform(i.shape, in_degrees)) for i in plan.items]


class _Plans:
    """Reads each plan once, and brings those in degrees to one plane."""

    def __init__(self) -> None:
        self._read: dict[tuple[Path, str], FloorPlan] = {}
        self._origin: tuple[float, float] | None = None

    def read(self, file: Path, reading: PlanSettings) -> FloorPlan:
        key = file, reading.model_dump_json()
        if key not in self._read:
            self._read[key] = plan = self._in_metres(file, reading)
            if not any(shape.length for shape in plan.shapes("floor", "room", "wall")):
                raise InputError(f"{file} has no floor: it needs an area to walk on, or walls.")
            check_scale(plan, file, stated=bool(reading.units))
        return self._read[key]

    def _in_metres(self, file: Path, reading: PlanSettings) -> FloorPlan:
        suffix = file.suffix.lower()
        if suffix in VECTOR_SUFFIXES:
            from routeq.readers.floors.vector import read_vector

            plan = read_vector(file)
            if reading.units:
                plan.transform(METRES_PER_UNIT[reading.units], (0, 0))
            elif plan.items:
                _unproject(plan)
                self._flatten(plan)
            return plan
        if suffix == ".dxf":
            from routeq.readers.floors.dxf import read_dxf

            return read_dxf(file, reading.units, reading.layers)
        if suffix == ".ifc":
            from routeq.readers.floors.ifc.plan import read_ifc

            return read_ifc(file)
        if suffix in IMAGE_SUFFIXES + ROS_SUFFIXES:
            from routeq.readers.floors.image import read_image, read_ros_map

            return read_ros_map(file) if suffix in ROS_SUFFIXES else read_image(file, reading)
        if suffix == ".txt":
            from routeq.readers.text_floor import read_text_plan

            return read_text_plan(file)
        raise InputError(f"{file} is not a plan. Give one of {', '.join(PLAN_SUFFIXES)}, .txt.")

    def _flatten(self, plan: FloorPlan) -> None:
        """Longitude and latitude become metres from the first such plan's south-west corner."""
        bounds = shapely.total_bounds([item.shape for item in plan.items])
        if max(bounds[2:] - bounds[:2]) > _DEGREES or (np.abs(bounds) > (180, 90, 180, 90)).any():
            return
        lon, lat = plan.origin = self._origin = self._origin or (float(bounds[0]), float(bounds[1]))
        east, north = metres_per_unit(lat, on_earth=True).tolist()
        plan.transform((east, north), (-lon * east, -lat * north))
        plan.notes.append(
            f"The plan is in {plan.crs or 'degrees'}. "
            f"x and y are metres east and north of {lat:.7f},{lon:.7f}."
        )
