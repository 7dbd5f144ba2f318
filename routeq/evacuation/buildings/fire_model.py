"""What a fire model gives in place of ours: arrival times and smoke readings at points."""

import re

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.buildings.conditions import (
    EXTINCTION,
    QUANTITIES,
    WARMING,
    Series,
    excess,
)
from routeq.evacuation.buildings.design_fire import basis_for
from routeq.evacuation.buildings.fds_results import read_results
from routeq.evacuation.buildings.locations import (
    cells_in,
    flights_on,
    has_features,
    level_column,
    levels_for,
    nearest_readings,
    stated_levels,
    ways_on_the_level,
)
from routeq.evacuation.buildings.tenability import REFLECTING
from routeq.evacuation.entries import Hazard, Located, Smoke
from routeq.evacuation.inputs.features import EntryFeatures, read_shapes
from routeq.evacuation.problem import Assumption
from routeq.geo import Shape
from routeq.kernels.arrays import Counts, Floats
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.readers.columns import LEVEL, POSITION, SECONDS_IN, Table, header_key, time_unit

REACH_M = 5.0  # beyond a file's points, floor is covered for this far
LEAST_ON_FLOOR = 0.1  # of a file's points. Of a grid in feet or millimetres, fewer are.
MOST_READINGS = 20_000_000  # points times moments, of each quantity
_ON_A_FLIGHT_M = 0.6  # from its middle line
_TIME = ("time_s", "time", "t")
_ARRIVAL = ("arrival_s", "arrival_min", "arrival_time", "arrival", "from_s", *_TIME, "time_min")
_EXTINCTION = ("extinction_per_m", "extinction", "extinction_coefficient")
_VISIBILITY = ("visibility_m", "visibility")
_HARMLESS = ("z", "z_m", "id", "fid", "objectid", "index", "name", "room")
_NUMBER = re.compile(r"[\s<>~+-]*[.,]?\d")
_NOT_MODELLED = (
    f"They might be what kills. Call each one of {', '.join(QUANTITIES)} or visibility_m if it is "
    "that, in that unit, and otherwise remove it."
)


def read_arrivals(entry: Hazard, places: Places, assumptions: list[Assumption]) -> Floats | None:
    """By node, from points with times. None if the hazard is of another kind."""
    if not has_features(entry):
        return None
    features = read_shapes(entry, places.network, entry.time_column, *_ARRIVAL)
    is_timed = entry.time_column or "from_s" in entry.model_fields_set
    if (found := _as_points(features)) is None:
        if features.table and not is_timed and not features.table.find("from_s"):
            remedy = (
                "If it says when the hazard comes, name it with time_column. If not, give from_s."
            )
            _refuse_unread(features.table, entry, [], remedy)
        return None
    table, xy = found
    if not (column := entry.time_column or table.find(_ARRIVAL)):
        if "from_s" in entry.model_fields_set:
            return None
        raise InputError(
            f"{table.lacks('column arrival_s')} Name the one of times with time_column, or give "
            "from_s to close just these points."
        )
    if not entry.time_column:
        remedy = (
            f"If {column!r} is when all that the file shows turns deadly, say so with time_column."
        )
        _refuse_unread(table, entry, [column], remedy)
    times = table.numbers(column, blank_ok=True, minimum=0)
    times *= SECONDS_IN[entry.time_unit or time_unit(column)]
    point_of_row, nodes, point = _points(table, xy, entry, places, assumptions)
    first_s = np.full(point_of_row.max() + 1, np.inf)
    np.fmin.at(first_s, point_of_row, entry.from_s + times)
    arrives_s = np.full(len(places.network.xy), np.inf)
    arrives_s[nodes] = first_s[point]
    return arrives_s


def read_smoke(
    entry: Smoke, places: Places, detection_s: float, assumptions: list[Assumption]
) -> list[Series]:
    """Read one `[[smoke]]` entry.

    Args:
        entry: An area with steady conditions, or a file of a fire model's readings.
        places: Those of the building.
        detection_s: From ignition, at which the entry's times start, to the alarm.
        assumptions: What is assumed on the way is added to these.

    Returns:
        Its conditions, as series in time from the alarm.

    Raises:
        InputError: If the file cannot be read, or does not fit the floors.
    """
    from_s = entry.from_s - detection_s
    if entry.is_fds:
        return read_results(entry, places, from_s, assumptions)
    known = *_TIME, *_EXTINCTION, *_VISIBILITY, *QUANTITIES
    if found := _as_points(read_shapes(entry, places.network, *known)):
        if not entry.stated:
            return [_read_at_points(*found, entry, places, from_s, assumptions)]
        if found[0].find(_TIME):
            raise InputError(
                f"{found[0].source} has readings through time, so its entry takes no "
                f"{', '.join(entry.stated)}. Make that a column, or an entry with an area."
            )
    return [_painted(entry, places, from_s, assumptions)]


def refuse_heat_without_smoke(smoke: list[Series], network: Network) -> None:
    """Smoke ends ASET long before heat does, so a fire model's heat alone would pass anything.

    Raises:
        InputError: If some floor has readings of temperature through time, and none of smoke.
    """
    lacks_smoke = np.zeros(len(network.xy), bool)
    for one in smoke:
        lacks_smoke[one.nodes] |= one.basis[WARMING].any() and len(one.moments_s) > 1
    for one in smoke:
        lacks_smoke[one.nodes] &= not one.basis[EXTINCTION].any()
    if lacks_smoke.any():
        x, y = network.xy[node := lacks_smoke.argmax()]
        raise InputError(
            f"The fire model's results give heat but no smoke at {x:.6g},{y:.6g} on level "
            f"{network.level[node]:g}, and smoke is usually what ends ASET. Give a table the "
            "column extinction_per_m or visibility_m, or run FDS with a slice of "
            "'EXTINCTION COEFFICIENT' there."
        )


def _read_columns(table: Table) -> tuple[dict[str, Floats], list[str | None]]:
    """Each of `QUANTITIES` that a table has, as its excess by row; and the titles read."""
    titles = {key: table.find(key) for key in QUANTITIES}
    titles["extinction_per_m"] = table.find(_EXTINCTION)
    found = {}
    for key, title in titles.items():
        if title:
            least = -100 if key == "temperature_c" else 0
            most = 100 if key.endswith("percent") else 1e6
            found[key] = excess(key, table.numbers(title, minimum=least, maximum=most))
    if visibility := table.find(_VISIBILITY):
        thickness = REFLECTING / np.maximum(table.numbers(visibility, minimum=0), 0.01)
        found["extinction_per_m"] = np.maximum(found.get("extinction_per_m", 0), thickness)
    return found, [*titles.values(), visibility]


def _read_at_points(
    table: Table,
    xy: Floats,
    entry: Smoke,
    places: Places,
    from_s: float,
    assumptions: list[Assumption],
) -> Series:
    columns, titles = _read_columns(table)
    if not columns:
        raise table.lacks("smoke (a column such as extinction_per_m or visibility_m)")
    _refuse_unread(table, entry, [table.require(_TIME), *titles], _NOT_MODELLED)
    moments_s, moment = np.unique(table.numbers(_TIME, minimum=0), return_inverse=True)
    point_of_row, nodes, point = _points(table, xy, entry, places, assumptions)
    if len(moments_s) * (points := point_of_row.max() + 1) > MOST_READINGS:
        raise InputError(
            f"{table.source} has {points:,} points at {len(moments_s):,} moments. The limit is "
            f"{MOST_READINGS:,} in all: read every point at the same moments, or fewer of them."
        )
    readings = np.full((len(moments_s), len(columns), points), np.nan, np.float32)
    for row, values in enumerate(columns.values()):
        np.fmax.at(readings[:, row], (moment, point_of_row), values)
    ends_s = np.full(points, np.inf)  # a single moment describes steady smoke
    if len(moments_s) > 1:
        ends_s = from_s + moments_s[::-1][np.isfinite(readings[::-1, 0]).argmax(axis=0)]
    # The air is known to be clean only at ignition, and not up to a point's first reading.
    if moments_s[0] > 0:
        moments_s = np.append(0, moments_s)
        readings = np.concatenate([np.zeros_like(readings[:1]), readings])
    readings[0] = np.nan_to_num(readings[0])
    is_read = np.isfinite(readings[:, 0])
    for gappy in np.flatnonzero(~is_read.all(axis=0)).tolist():
        known = is_read[:, gappy]
        for values in readings[:, :, gappy].T:
            values[:] = np.interp(moments_s, moments_s[known], values[known])
    basis = basis_for(list(columns), table.source, assumptions)
    return Series(nodes, point, from_s + moments_s, readings, basis, ends_s)


def _cells_under(places: Places, area: Shape, level: float) -> Counts:
    """Those in an area, and on both sides of any part so thin that a stride could pass over it."""
    network = places.network
    landings, flights = flights_on(network, level)
    cells = np.union1d(cells_in(places, area, level), landings[shapely.intersects(area, flights)])
    half_m = 0.999 * (network.cell_m or 0.0)  # of a stride, which spans two cells
    core = area.buffer(-half_m, join_style="mitre")
    thin = area.difference(core.buffer(1.01 * half_m, join_style="mitre"))
    if thin.is_empty:
        return cells
    edges = network.edges_touching(thin)
    ends = np.column_stack([network.tail[edges], network.head[edges]])
    return np.union1d(cells, ends[(network.level[ends] == level).all(axis=1)])


def _painted(entry: Smoke, places: Places, from_s: float, assumptions: list[Assumption]) -> Series:
    """Steady conditions in some areas. The worst counts, of a key, a column and areas that meet."""
    stated = {key: excess(key, np.array(value)) for key, value in entry.stated.items()}
    worst: dict[str, Floats] = {}  # by key and node
    is_covered = np.zeros(len(places.network.xy), bool)
    for level, where in levels_for(entry, places):
        areas = read_shapes(entry.model_copy(update={"where": where}), places.network, *QUANTITIES)
        columns: dict[str, Floats] = {}
        if areas.table:
            column = areas.table.find(_ARRIVAL)
            if column and "from_s" not in entry.model_fields_set:
                raise InputError(
                    f"{areas.source} has a column {column!r}, but even smoke has one start. "
                    "Give from_s, with `where` to choose its rows."
                )
            columns, titles = _read_columns(areas.table)
            _refuse_unread(areas.table, entry, [column, *titles], _NOT_MODELLED)
        if not stated and not columns:
            raise InputError(f"{entry.file} has areas, but no readings. Give extinction_per_m.")
        assert areas.shapes is not None
        for row, shape in enumerate(areas.shapes):
            cells = _cells_under(places, shape, level)
            is_covered[cells] = True
            for key, value in [*stated.items(), *((k, own[row]) for k, own in columns.items())]:
                np.maximum.at(worst.setdefault(key, np.zeros(len(is_covered))), cells, value)
    if not len(nodes := np.flatnonzero(is_covered)):
        raise InputError("The smoke touches no floor. Check its position, level and units.")
    by_node = np.column_stack([values[nodes] for values in worst.values()])
    readings, point = np.unique(by_node, axis=0, return_inverse=True)
    basis = basis_for(list(worst), entry.file.name if entry.file else "[[smoke]]", assumptions)
    steady_s = np.full(len(readings), np.inf)
    return Series(nodes, point, np.array([from_s]), readings.T[None], basis, steady_s)


def _refuse_unread(table: Table, entry: Located, read: list[str | None], remedy: str) -> None:
    """Any column of numbers may be what kills, whatever it is called, unless it is known not to."""
    keys = set(map(header_key, (*_HARMLESS, *POSITION, *LEVEL, *entry.where)))
    # By title and not by key, since `T` beside `t` is a temperature.
    titles = {table.find(title) for title in read if title}
    # pandas and R write their rows' numbers under a blank title.
    is_indexed = bool(table.header) and not table.header[0].strip()
    columns = list(zip(table.header, table.columns, strict=True))[is_indexed:]
    unread = [
        f"{title!r:.60}"
        for title, cells in columns
        if title not in titles and header_key(title) not in keys and any(map(_NUMBER.match, cells))
    ]
    if unread:
        listed = ", ".join(unread[:10])
        raise InputError(
            f"{table.source} has numbers that would not be read, in {listed}. {remedy}"
        )


def _as_points(features: EntryFeatures) -> tuple[Table, Floats] | None:
    """The table and positions of a file that holds points alone."""
    if features.table is None or (shapely.get_type_id(features.shapes) != 0).any():
        return None
    return features.table, shapely.get_coordinates(features.shapes)


def _points(
    table: Table, xy: Floats, entry: Located, places: Places, assumptions: list[Assumption]
) -> tuple[Counts, Counts, Counts]:
    """Each row's point; the nodes that points stand for; and each of those nodes' point."""
    network = places.network
    levels = stated_levels(entry.level, places) or places.network.levels
    if column := level_column(table, entry, places):
        cells = table.text(column)
        meant = {cell: network.find_level(cell) for cell in set(cells)}
        level = np.array([meant[cell] for cell in cells])
    elif len(levels) == 1:
        level = np.full(len(table), levels[0])
    else:
        raise InputError(f"Give {table.source} a single level, or a column with each row's level.")
    spots, spot_of_row = np.unique(np.column_stack([xy, level]), axis=0, return_inverse=True)
    cell = np.full(len(spots), -1)
    for index, (x, y, storey) in enumerate(spots.tolist()):
        if (found := places.sight(storey).nearest(x, y)) is not None:
            cell[index] = places.first_node(storey) + found
    for storey in np.unique(spots[:, 2]).tolist():
        landings, flights = flights_on(network, storey)
        off_floor = np.flatnonzero((cell < 0) & (spots[:, 2] == storey))
        near, flight = shapely.STRtree(flights).query_nearest(
            shapely.points(spots[off_floor, :2]), _ON_A_FLIGHT_M
        )
        cell[off_floor[near]] = landings[flight]
    if (cell >= 0).mean() < LEAST_ON_FLOOR:
        raise InputError(
            f"Only {(cell >= 0).sum():,} of the {len(cell):,} points of {table.source} are on the "
            "floor. Check its units and origin, or remove the others."
        )
    # Points that share a cell become one, and those in walls one more that no node uses.
    starts, point_of_spot = np.unique(cell, return_inverse=True)
    on_floor = np.flatnonzero(starts >= 0)
    values = ways_on_the_level(network, starts[on_floor])
    is_joined = values.value < np.inf
    is_covered = values.value <= REACH_M
    for storey in np.unique(spots[:, 2]).tolist():  # However coarse a grid is, it has no holes.
        extent = shapely.multipoints(spots[spots[:, 2] == storey, :2]).convex_hull
        is_among = shapely.intersects_xy(extent, *network.xy.T) & (network.level == storey)
        is_covered |= is_among & is_joined
    nearest = nearest_readings(network, starts[on_floor], levels)
    is_served = nearest >= 0 if isinstance(entry, Smoke) else is_covered
    value = f"{(cell >= 0).sum():,} of its {len(cell):,} points are on the floor"
    assumptions.append(Assumption(table.source, value, "scenario"))
    is_meant = np.isin(network.level, levels)
    gaps = {"the nearest floor that has one": is_served & ~is_covered, "clear": ~is_served}
    for taken_as, is_gap in gaps.items():
        if share := is_gap[is_meant].mean():
            value = f"no reading over {share:.1%} of the floor: taken as {taken_as}"
            assumptions.append(Assumption(f"Missing from {table.source}", value, "assumed"))
    nodes = np.flatnonzero(is_served)
    return point_of_spot[spot_of_row], nodes, on_floor[nearest[nodes]]
