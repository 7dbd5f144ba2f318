"""FDS results as a building's conditions. They stay in their files, but for two frames."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.buildings.conditions import Series, excess
from routeq.evacuation.buildings.design_fire import basis_for
from routeq.evacuation.buildings.locations import nearest_readings, stated_levels
from routeq.evacuation.entries import Smoke
from routeq.evacuation.problem import Assumption
from routeq.kernels.arrays import Counts, Floats
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.readers.fds import HEAD_HEIGHT_M, FdsReadings, read_fds
from routeq.readers.floors.settings import NO_DATUM


class _Reader:
    """Keeps the last two frames that were asked for, since a time lies between two."""

    def __init__(self, readings: FdsReadings) -> None:
        self._readings = readings
        self._kept: dict[int, dict[str, Floats]] = {}

    def frame(self, moment: int) -> dict[str, Floats]:
        if moment not in self._kept:
            one = replace(self._readings, times_s=self._readings.times_s[moment : moment + 1])
            _, frame = next(one.frames())
            self._kept = {at: kept for at, kept in self._kept.items() if abs(at - moment) == 1}
            self._kept[moment] = frame
        return self._kept[moment]


@dataclass(frozen=True)
class _SliceReadings:
    """Those of some points that have the same quantities."""

    reader: _Reader
    quantities: list[str]
    points: Counts

    def __getitem__(self, moment: int) -> Floats:
        frame = self.reader.frame(moment)
        return np.array([excess(key, frame[key][self.points]) for key in self.quantities])


def read_results(
    entry: Smoke, places: Places, from_s: float, assumptions: list[Assumption]
) -> list[Series]:
    """Put the slices of an FDS run on a building's cells.

    Args:
        entry: It names the `.smv` file.
        places: Those of the building, whose coordinates and elevations must be FDS's.
        from_s: When the run starts.
        assumptions: What was read, and what was missing, is added to these.

    Returns:
        A series for each part of the floor that has the same quantities.

    Raises:
        InputError: If the results cannot be read, lie off the floor or have no usable slice, or
            the storeys' elevations are not known.
    """
    assert entry.file is not None
    network = places.network
    if NO_DATUM in network.notes:
        raise InputError(
            "The building has no level 0 of known elevation, so it is not known which slices of "
            f"{entry.file.name} are whose. In a building file, give the ground storey its z in FDS "
            "as elevation_m."
        )
    levels = stated_levels(entry.level, places) or network.levels
    nodes = np.flatnonzero(np.isin(network.level, levels))
    floors_m = np.array([network.storeys[level].elevation_m for level in network.levels])
    floor_m = floors_m[np.searchsorted(network.levels, network.level[nodes])]
    height_m = entry.height_m or HEAD_HEIGHT_M
    ceiling_m = _ceilings_z(network)[nodes]
    readings = read_fds(entry.file, network.xy[nodes], floor_m, height_m, ceiling_m)
    has = np.column_stack(list(readings.covered.values()))
    slices = [
        f"level {level:g} (floor at {z:g} m) reads z = {', '.join(f'{at:g}' for at in read)} m"
        for level, z in zip(network.levels, floors_m.tolist(), strict=True)
        if (read := readings.slices_m.get(z))
    ]
    value = f"{'; '.join(slices)}; until {readings.times_s[-1]:.0f} s"
    assumptions.append(Assumption(entry.file.name, value, "scenario"))
    assumptions += _constants(readings)
    covered = np.flatnonzero(has.any(axis=1))
    nearest = nearest_readings(network, nodes[covered], levels)
    point_of_node = np.where(nearest < 0, -1, covered[nearest])
    gaps = {
        "the nearest floor that has one": (nearest >= 0).sum() - len(covered),
        "clear": (nearest < 0).sum(),
    }
    for taken_as, cells in gaps.items():
        if cells:
            value = f"no slice over {cells / len(nearest):.1%} of the floor: taken as {taken_as}"
            assumptions.append(Assumption(f"Missing from {entry.file.name}", value, "assumed"))

    reader = _Reader(readings)
    moments_s = from_s + readings.times_s
    kinds, kind = np.unique(has, axis=0, return_inverse=True)
    found = []
    for index in np.flatnonzero(kinds.any(axis=1)).tolist():
        points = np.flatnonzero(kind == index)
        served = np.flatnonzero(np.isin(point_of_node, points))
        keys = [key for key, is_read in zip(readings.covered, kinds[index], strict=True) if is_read]
        share = f", on {len(points) / len(network.xy):.1%} of the floor" if len(kinds) > 1 else ""
        found.append(
            Series(
                nodes=served,
                point=points.searchsorted(point_of_node[served]),
                moments_s=moments_s,
                readings=_SliceReadings(reader, keys, points),
                basis=basis_for(keys, entry.file.name + share, assumptions),
                ends_s=np.full(len(points), moments_s[-1]),
            )
        )
    return found


def _constants(readings: FdsReadings) -> list[Assumption]:
    """Those that the slices which are read depend on."""
    factor, soot_m2_kg, file = readings.optics
    origin = f"by {file.name}" if file else "FDS's default: the run's input is not beside it"
    used = {
        "VISIBILITY": ("Visibility factor", f"{factor:g}"),
        "DENSITY": ("Extinction by soot", f"{soot_m2_kg:g} m²/kg"),
    }
    return [
        Assumption(subject, f"{value}, {origin}", "scenario" if file else "assumed")
        for name, (subject, value) in used.items()
        if name in readings.names
    ]


def _ceilings_z(network: Network) -> Floats:
    """By node: the elevation of the next floor that lies over it, if any does."""
    found = np.full(len(network.xy), np.inf)
    for storey in network.storeys.values():
        below = np.flatnonzero((network.level < storey.level) & (found == np.inf))
        found[below[shapely.intersects_xy(storey.walkable, network.xy[below])]] = storey.elevation_m
    return found
