"""Results of the Fire Dynamics Simulator, as readings at points on a building's floors.

fdsreader reads the `.smv` file, which describes the meshes, obstructions and slices. It can only
load a slice for all times at once, so frames are read here, in the layout that the FDS User's
Guide gives under "Slice Files".
"""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import cKDTree

from routeq.errors import InputError
from routeq.geo import Floats
from routeq.readers.fds_input import MAX_BYTES, SootOptics, soot_optics
from routeq.readers.source import check_file, existing_file

QUANTITIES = (
    "extinction_per_m",
    "temperature_c",
    "co_ppm",
    "co2_percent",
    "o2_percent",
    "radiant_kw_m2",
)
HEAD_HEIGHT_M = 2.0
HEIGHT_MISS_M = 0.5  # how far a slice may lie from the height that is asked for
MAX_FRAMES = 100_000

_GAS_REACH_M = 1.0  # FDS moves walls onto its grid, so a point on the floor may be inside one
_ROUNDING = 1e-3  # of the metres and seconds that FDS writes
_HEADER_BYTES = 3 * (30 + 8) + (6 * 4 + 8)  # three labels and six indices, as Fortran records
# FDS's defaults.
_MAXIMUM_VISIBILITY_M = 30.0
_AMBIENT_INTENSITY_KW_M2 = 4 * 5.670e-11 * 293.15**4
_AIR_G_MOL = 28.85
_GASES = {  # the quantity, its parts in the whole, and the gas's molar mass
    "CARBON MONOXIDE": ("co_ppm", 1e6, 28.01),
    "CARBON DIOXIDE": ("co2_percent", 100.0, 44.01),
    "OXYGEN": ("o2_percent", 100.0, 32.0),
}

Conversion = Callable[[Floats], Floats]
Indices = NDArray[np.intp]


class _Plane(NamedTuple):
    """One horizontal layer of a slice, within one mesh."""

    name: str  # FDS's own for what it holds
    quantity: str
    convert: Conversion
    rank: int  # among the ways to get its quantity
    part: Any  # fdsreader's SubSlice
    layer: int
    z: float


class _Probe:
    """Reads one plane's values at some of the points."""

    def __init__(self, folder: Path, plane: _Plane, points: Indices, ij: Indices) -> None:
        self.plane = plane
        self.points = points
        self.file = existing_file(folder / plane.part.filename)
        shape = np.diff(np.reshape(plane.part.bound_indices, (3, 2))).ravel() + 1
        # Along its extent, a cell-centred slice starts with a cell that lies outside it.
        skip = (shape > 1) & plane.part.cell_centered
        self._cells = ij[:, 0] + skip[0] + (ij[:, 1] + skip[1]) * shape[0]
        self._count = int(shape[0] * shape[1])
        self._frame_bytes = 12 + 4 * int(shape.prod()) + 8
        self._start = _HEADER_BYTES + 12 + 4 + 4 * self._count * int(plane.layer + skip[2])
        self.times_s = self._times()

    def _times(self) -> Floats:
        """Those of whole frames, since a run that was stopped ends in the middle of one."""
        count = (self.file.stat().st_size - _HEADER_BYTES) // self._frame_bytes
        if count > MAX_FRAMES:
            raise InputError(
                f"{self.file} has {count:,} frames, and the limit is {MAX_FRAMES:,}. "
                "Run FDS with a larger DT_SLCF."
            )
        heads = bytearray()
        with self.file.open("rb", buffering=0) as stream:
            for frame in range(count):
                stream.seek(_HEADER_BYTES + frame * self._frame_bytes)
                heads += stream.read(16)
        records = np.frombuffer(heads, "<i4,<f4,<i4,<i4")
        times_s = records["f1"].astype(float)
        is_whole = (records["f0"] == 4).all() and (records["f3"] == self._frame_bytes - 20).all()
        if count < 1 or not is_whole or not (np.diff(times_s) >= 0).all():
            raise InputError(
                f"{self.file} is cut short, or is not the slice that the .smv file describes. "
                "Copy the results again."
            )
        return times_s

    def read(self, time_s: float) -> Floats:
        """The first frame that is not before a time."""
        frame = int(self.times_s.searchsorted(time_s - _ROUNDING))
        offset = self._start + frame * self._frame_bytes
        values = np.fromfile(self.file, "<f4", self._count, offset=offset)[self._cells]
        if not np.isfinite(values).all():
            raise InputError(
                f"{self.file} has values that are not numbers at {time_s:g} s. "
                "Check that the run did not become unstable."
            )
        return self.plane.convert(values.astype(float))


@dataclass(frozen=True, eq=False)
class FdsReadings:
    """What FDS results say at some points. Only `frames` reads the values.

    Attributes:
        times_s: The time of each frame, up to the end of the shortest slice.
        covered: For each of `QUANTITIES` that is there, which points have it.
        modelled: Which points lie in the gas of a mesh, whether or not a slice passes them.
        slices_m: By the z of a floor: that of each slice that is read for it.
        optics: The constants by which a slice may give extinction.
    """

    times_s: Floats
    covered: dict[str, NDArray[np.bool_]]
    modelled: NDArray[np.bool_]
    slices_m: dict[float, list[float]]
    optics: SootOptics
    _probes: list[_Probe]

    @property
    def names(self) -> set[str]:
        """FDS's names for the quantities that are read, without the word SOOT."""
        return {probe.plane.name for probe in self._probes}

    def frames(self) -> Iterator[tuple[float, dict[str, Floats]]]:
        """Read the values, holding one frame of one mesh at a time.

        Yields:
            Each of `times_s`, with each quantity by point. A point that lacks it has NaN.

        Raises:
            InputError: If a frame is damaged.
        """
        for time_s in self.times_s.tolist():
            frame = {name: np.full(len(self.modelled), np.nan) for name in self.covered}
            for probe in self._probes:
                frame[probe.plane.quantity][probe.points] = probe.read(time_s)
            yield time_s, frame


def read_fds(
    path: Path,
    xy: ArrayLike,
    floor_m: ArrayLike = 0.0,
    height_m: float = HEAD_HEIGHT_M,
    ceiling_m: ArrayLike = math.inf,
) -> FdsReadings:
    """Find the slices that pass over points on a building's floors.

    Each point reads the nearest gas on the horizontal or 3D slice that is nearest to its height.

    Args:
        path: The `.smv` file, with the slice files beside it.
        xy: The points, in FDS's coordinates.
        floor_m: The z of the floor under them, or under each.
        height_m: How far above the floor to read.
        ceiling_m: The z of the next floor over them, or over each. No slice beyond it is read.

    Returns:
        The readings.

    Raises:
        InputError: If fdsreader is not installed, the results are damaged or lie off the floor,
            or a storey within them has no usable slice or has its floor at another height.
    """
    simulation = _opened(path)
    points = np.asarray(xy, float).reshape(-1, 2)
    floors = np.broadcast_to(np.asarray(floor_m, float), len(points))
    ceilings = np.broadcast_to(np.asarray(ceiling_m, float), len(points))
    optics = soot_optics(path)
    planes = list(_planes(simulation, optics))
    modelled = np.zeros(len(points), bool)
    covered = {quantity: np.zeros(len(points), bool) for quantity in QUANTITIES}
    probes: list[_Probe] = []
    slices_m: dict[float, set[float]] = {}
    for floor in np.unique(floors).tolist():
        z = floor + height_m
        here = np.flatnonzero(floors == floor)
        for mesh in simulation.meshes:
            modelled[here] |= _in_gas(mesh, points[here], z)
        near = [p for p in planes if p.z > floor and abs(p.z - z) <= HEIGHT_MISS_M + _ROUNDING]
        # Of two that are as near, the higher has more smoke.
        for plane in sorted(near, key=lambda p: (round(abs(p.z - z), 3), -p.z, p.rank)):
            left = here[~covered[plane.quantity][here] & (plane.z < ceilings[here] - _ROUNDING)]
            found, ij = _nearest_gas(plane, points[left])
            if len(found):
                probes.append(_Probe(path.parent, plane, left[found], ij))
                covered[plane.quantity][left[found]] = True
                slices_m.setdefault(floor, set()).add(round(plane.z, 2))
        if floor in slices_m:
            over = points[here[modelled[here]]]
            _refuse_slab_between(path, simulation, over, floor, max(slices_m[floor]))
        if modelled[here].any() and not any(has[here].any() for has in covered.values()):
            raise _no_slice(path, planes, floor, height_m)
    if not probes:
        raise _off_the_floor(path, simulation, points, floors + height_m)
    end_s = min(probe.times_s[-1] for probe in probes)
    times_s = max((p.times_s[p.times_s <= end_s + _ROUNDING / 2] for p in probes), key=len)
    return FdsReadings(
        times_s=np.unique(times_s),
        covered={quantity: has for quantity, has in covered.items() if has.any()},
        modelled=modelled,
        slices_m={floor: sorted(read) for floor, read in slices_m.items()},
        optics=optics,
        _probes=probes,
    )


def _opened(path: Path) -> Any:
    try:
        import fdsreader
    except ImportError:
        raise InputError(f"Reading {path} needs fdsreader: pip install 'routeq[fds]'.") from None
    check_file(existing_file(path), MAX_BYTES)
    # Results come from other people, and loading a pickle runs the code in it.
    fdsreader.settings.ENABLE_CACHING = False
    fdsreader.settings.IGNORE_ERRORS = False  # which would silence every warning of the process
    # With its cache off, Simulation.__new__ deletes the pickle that it finds, so it is not called.
    simulation = object.__new__(fdsreader.Simulation)
    try:
        with _without_tracebacks():
            fdsreader.Simulation.__init__(simulation, str(path))
        for module, error in simulation.load_errors:
            if module in ("slcf", "obst"):
                raise error
    except Exception as error:  # fdsreader lets through whatever bad lines cause
        raise InputError(
            f"{path} is cut short, or is not the .smv file of an FDS run ({error!r:.200})."
        ) from error
    return simulation


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Hide what fdsreader logs for each absent output that is of no use here."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return "fdsreader" not in Path(record.pathname).parts

    logging.root.addFilter(is_wanted)
    try:
        yield
    finally:
        logging.root.removeFilter(is_wanted)


def _planes(simulation: Any, optics: SootOptics) -> Iterator[_Plane]:
    sources = _sources(optics)
    ranks = {name: rank for rank, name in enumerate(sources)}
    for whole in simulation.slices:
        name = whole.quantity.name.upper().removeprefix("SOOT "), whole.quantity.unit
        if name not in sources:
            continue
        # The density of the gas itself has the same name but for the word.
        if name[0] == "DENSITY" and not whole.quantity.name.upper().startswith("SOOT"):
            continue
        for part in whole.subslices:
            i1, i2, j1, j2, *_ = part.bound_indices
            if i1 < i2 and j1 < j2:
                for layer, z in enumerate(part.get_coordinates()["z"].tolist()):
                    yield _Plane(name[0], *sources[name], ranks[name], part, layer, z)


def _sources(optics: SootOptics) -> dict[tuple[str, str], tuple[str, Conversion]]:
    """What each of FDS's quantities gives, by its name and unit. The more direct come first."""

    def times(factor: float) -> Conversion:
        return lambda values: factor * values.clip(0)

    def from_visibility(metres: Floats) -> Floats:
        is_clear = metres >= _MAXIMUM_VISIBILITY_M
        return np.where(is_clear, 0.0, optics.visibility_factor / metres.clip(0.01))

    def from_intensity(intensity: Floats) -> Floats:
        """No surface gets more than comes from all directions together, however it faces."""
        return (intensity - _AMBIENT_INTENSITY_KW_M2).clip(0)

    sources = {
        ("EXTINCTION COEFFICIENT", "1/m"): ("extinction_per_m", times(1.0)),
        ("OPTICAL DENSITY", "1/m"): ("extinction_per_m", times(math.log(10))),
        ("DENSITY", "kg/m3"): ("extinction_per_m", times(optics.soot_m2_kg)),
        ("VISIBILITY", "m"): ("extinction_per_m", from_visibility),
        ("TEMPERATURE", "C"): ("temperature_c", lambda values: values),
        ("INTEGRATED INTENSITY", "kW/m2"): ("radiant_kw_m2", from_intensity),
    }
    for gas, (quantity, parts, g_mol) in _GASES.items():
        sources[f"{gas} VOLUME FRACTION", "mol/mol"] = quantity, times(parts)
        sources[f"{gas} MASS FRACTION", "kg/kg"] = quantity, times(parts * _AIR_G_MOL / g_mol)
    return sources


def _within(extent: Any, points: Floats) -> NDArray[np.bool_]:
    low, high = np.transpose([extent["x"], extent["y"]])
    return np.asarray(((points >= low - _ROUNDING) & (points <= high + _ROUNDING)).all(axis=1))


def _gas(mesh: Any, region: tuple[slice, ...], *, cell_centred: bool) -> NDArray[np.bool_]:
    """By x and y. Inside an obstruction FDS writes clean air, which must not be read."""
    ever = [0.0, 1e9]  # an obstruction may come or go
    mask = mesh.get_obstruction_mask(ever, cell_centred, region, mode="placeholders")
    return np.asarray(mask.all(axis=0)[:, :, 0])


def _in_gas(mesh: Any, points: Floats, z: float) -> NDArray[np.bool_]:
    low, high = mesh.extent["z"]
    inside = _within(mesh.extent, points) & (low <= z <= high)
    if inside.any():
        i, j, k = (
            mesh.coordinates[axis][1:-1].searchsorted(at)
            for axis, at in zip("xyz", (*points[inside].T, z), strict=True)
        )
        region = slice(None), slice(None), slice(k, k + 1)
        inside[inside] = _gas(mesh, region, cell_centred=True)[i, j]
    return np.asarray(inside)


def _nearest_gas(plane: _Plane, points: Floats) -> tuple[Indices, Indices]:
    """The points that a plane passes over, and the column and row that each reads."""
    part = plane.part
    inside = np.flatnonzero(_within(part.extent, points))
    if not len(inside):
        return inside, np.zeros((0, 2), np.intp)
    ranges = part.index_ranges()
    k = ranges["z"].start + plane.layer
    region = ranges["x"], ranges["y"], slice(k, k + 1)
    ij = np.argwhere(_gas(part.mesh, region, cell_centred=part.cell_centered))
    axes = part.get_coordinates()
    gas_xy = np.column_stack([axes["x"][ij[:, 0]], axes["y"][ij[:, 1]]])
    widest_m = max(np.diff(part.mesh.coordinates[axis]).max() for axis in "xy")
    gap_m, nearest = cKDTree(gas_xy).query(points[inside])
    is_near = gap_m <= max(_GAS_REACH_M, widest_m)
    return inside[is_near], ij[nearest[is_near]]


def _refuse_slab_between(
    path: Path, simulation: Any, points: Floats, floor_m: float, slice_m: float
) -> None:
    """Furniture covers a little of a floor. What covers most of it is the model's own floor."""
    top_m = np.full(len(points), -np.inf)
    for obstruction in simulation.obstructions:
        extent = obstruction.bounding_box
        if floor_m + HEIGHT_MISS_M < extent["z"][1] <= slice_m + _ROUNDING:
            over = _within(extent, points)
            top_m[over] = np.maximum(top_m[over], extent["z"][1])
    if 2 * np.isfinite(top_m).sum() > len(points):
        raise InputError(
            f"{path} has a floor at z = {np.median(top_m):g} m, between the plan's at "
            f"{floor_m:g} m and its slice at {slice_m:g} m. Give each storey the model's "
            "elevation_m."
        )


def _no_slice(path: Path, planes: list[_Plane], floor_m: float, height_m: float) -> InputError:
    wanted = f"{path} has no usable slice {height_m:g} m above the floor at z = {floor_m:g} m"
    add = f"&SLCF PBZ={floor_m + height_m:g}, QUANTITY='EXTINCTION COEFFICIENT' /"
    if not planes:
        return InputError(
            f"{wanted}: none is horizontal and of smoke, temperature, CO, CO2, O2 or integrated "
            f"intensity. Run FDS with {add}"
        )
    heights = ", ".join(f"{z:g}" for z in sorted({round(plane.z, 2) for plane in planes}))
    return InputError(
        f"{wanted}. Its slices are at z = {heights:.200} m. Check the storey's elevation_m, "
        "choose a slice under its ceiling with height_m, leave it out with level, or run FDS "
        f"with {add}"
    )


def _off_the_floor(path: Path, simulation: Any, points: Floats, z: Floats) -> InputError:
    def spans(corners: Floats) -> str:
        ends = zip("xyz", corners.min(axis=0), corners.max(axis=0), strict=True)
        return ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in ends)

    if not len(simulation.meshes):
        return InputError(f"{path} is cut short: it has no meshes. Copy the results again.")
    corners = [np.transpose([mesh.extent[axis] for axis in "xyz"]) for mesh in simulation.meshes]
    return InputError(
        f"{path} does not overlap the floor. Its meshes span {spans(np.concatenate(corners))} m, "
        f"and the floor is read at {spans(np.column_stack([points, z]))} m. Give the plan the "
        "origin and units of the FDS model."
    )
