"""Finding what a scenario's entries mean on a building's storeys."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError, PlaceError
from routeq.evacuation.entries import Level, Located
from routeq.evacuation.inputs.features import EntryFeatures, read_features, read_shapes
from routeq.geo import Shape, as_shape
from routeq.kernels.arrays import Counts
from routeq.learning.values import Ends, Values
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.storeys import Feature
from routeq.readers.columns import LEVEL, Table
from routeq.readers.raster import RASTER_SUFFIXES
from routeq.readers.spelling import plain


class Location(NamedTuple):
    """A shape on one storey, and the row of the entry's features that it stands for."""

    shape: Shape
    level: float
    row: int
    name: str = ""


def stated_levels(level: Level | list[Level] | None, places: Places) -> list[float] | None:
    """The storeys that an entry names, or None if it names none."""
    if level is None:
        return None
    if level == "all":
        return places.network.levels
    if level == []:
        raise InputError("A list of levels is empty.")
    return [
        places.network.find_level(one) for one in (level if isinstance(level, list) else [level])
    ]


def has_features(entry: Located) -> bool:
    """Whether an entry names a file of shapes or rows, and not a raster."""
    return entry.file is not None and not entry.file.name.lower().endswith(RASTER_SUFFIXES)


def level_column(table: Table | None, entry: Located, places: Places) -> str | None:
    """The column that gives each row's storey, if the building has several."""
    if not table or not (column := table.find(LEVEL)):
        return None
    network = places.network
    cells = set(table.text(column, blank_ok=True)) - {""}
    if len(network.levels) == 1:
        misfit = len(cells) > 1 and "the plan has one storey"
    else:
        own = {level for cell in cells for level in stated_levels(cell, places) or ()}
        stated = stated_levels(entry.level, places) or own
        misfit = not own.issubset(stated) and f"its entry has level = {entry.level!r}"
    if misfit:
        raise InputError(
            f"{table.source} has {column} {', '.join(sorted(cells)):.80}, but {misfit}. "
            f"Choose the rows that are meant, as in where = {{ {column} = ... }}."
        )
    return column if len(network.levels) > 1 else None


def levels_for(entry: Located, places: Places) -> Iterator[tuple[float, dict[str, Any]]]:
    """The storeys of a hazard, each with the `where` that picks its rows. By default, all."""
    network = places.network
    levels = stated_levels(entry.level, places)
    table = read_shapes(entry, network).table if has_features(entry) else None
    if not table or not (column := level_column(table, entry, places)):
        yield from ((level, entry.where) for level in levels or network.levels)
        return
    cells = set(table.text(column, blank_ok=True))
    for level in levels or network.levels:
        if here := [
            cell for cell in cells if level in (stated_levels(cell or level, places) or ())
        ]:
            yield level, {**entry.where, column: here}


def cell_at(places: Places, at: Any, level: Level | None, what: str) -> int:
    """A point, a place, or the middle of one of the plan's areas for people."""
    areas = [
        one
        for one in places.network.features
        if one.kind == "people" and plain(one.name) == plain(str(at))
        if level is None or one.level == places.network.find_level(level)
    ]
    if len(areas) == 1 and len(cells := cells_in(places, areas[0].shape, areas[0].level)):
        gaps = places.network.xy[cells] - areas[0].shape.centroid.coords[0]
        return int(cells[np.hypot(*gaps.T).argmin()])
    try:
        if level is not None and len(places.network.levels) > 1:
            level = places.network.find_level(level)
            at = f"{at}@{level:g}" if isinstance(at, str) else [*np.ravel(at).tolist(), level]
        elif level is not None:
            places.network.find_level(level)
        return places.find_one(at).node
    except PlaceError as error:
        raise PlaceError(f"{what}: {error}") from None


def cells_in(places: Places, shape: Shape, level: float) -> Counts:
    """The cells of one storey that a shape touches."""
    return places.first_node(level) + np.array(places.sight(level).touching(shape), np.int64)


def flights_on(network: Network, level: float) -> tuple[Counts, NDArray[Any]]:
    """A storey's landings, each with the half of a flight that begins there.

    A flight has no cells. Whatever is on it counts on the landing, which all its users pass.
    """
    edges = np.concatenate([network.edges_of_kind(kind) for kind in ("stair", "ramp")])
    edges = edges[network.level[network.tail[edges]] == level]  # Each runs both ways.
    halves = network.shapes(edges, 0.0, 0.5) if len(edges) else np.zeros(0, object)
    return network.tail[edges].astype(np.int64), halves


def locations_of(
    entry: Located, places: Places, what: str, *columns: str | None
) -> tuple[EntryFeatures, list[Location]]:
    """Where people or exits are. A name stands for the whole of the room or door that has it."""
    if (drawn := _drawn(getattr(entry, "at", None))) is not None:
        entry = entry.model_copy(update={"at": None, "area": drawn})
    features = read_features(entry, places.network, *columns, *LEVEL)
    table = features.table
    stated = stated_levels(entry.level, places)
    column = level_column(table, entry, places)
    cells = table.text(column, blank_ok=True) if table and column else [""] * features.size
    locations: list[Location] = []
    for row, cell in enumerate(cells):
        levels = stated_levels(cell, places) if cell else stated
        label = f"{what} ({features.label(row):.60})"
        if features.shapes is None:
            assert features.places is not None
            locations += _named(features.places[row], levels, places, row, label)
        else:
            shape = features.shapes[row]
            locations += [
                Location(shape, level, row) for level in _under(shape, levels, places, label)
            ]
    return features, locations


def drawn_table(network: Network, kind: str, locations: list[Location]) -> Table | None:
    """The properties of the plan's exits or people at some locations, if they have any."""
    named = {(location.name, location.level) for location in locations}
    rows = [
        about
        for name, own, level, about in network.properties
        if own == kind and (name, level) in named
    ]
    if not rows:
        return None
    titles = list(dict.fromkeys(title for row in rows for title in row))
    columns = [[row.get(title, "") for row in rows] for title in titles]
    source = f"The plan's {kind} {locations[0].name}"
    return Table(source, titles, columns, range(1, len(rows) + 1), "", "feature")


def whole_storeys(entry: Located, places: Places) -> tuple[EntryFeatures, list[Location]]:
    """All the floor of the storeys that an entry names, or of every storey."""
    storeys = places.network.storeys
    levels = stated_levels(entry.level, places) or places.network.levels
    locations = [Location(storeys[level].walkable, level, 0) for level in levels]
    return EntryFeatures("the storey"), locations


def _drawn(at: Any) -> Shape | None:
    """A line or an area that is given in place of a point."""
    if isinstance(at, str) and at.lstrip().upper().startswith(("LINESTRING", "POLYGON", "POINT ")):
        return as_shape(at)
    if isinstance(at, list | tuple) and at and isinstance(at[0], list | tuple):
        return as_shape({"type": "LineString", "coordinates": at})
    return None


def _under(shape: Shape, levels: list[float] | None, places: Places, what: str) -> list[float]:
    network = places.network
    tried = levels or network.levels
    found = [level for level in tried if len(cells_in(places, shape, level))]
    if missed := [level for level in tried if level not in found and (levels or not found)]:
        gap_m = min(network.storeys[level].walkable.distance(shape) for level in missed)
        x, y = shape.centroid.coords[0]
        problem = f"is {gap_m:.3g} m from the nearest" if gap_m else "is in too narrow a gap"
        where = f" of level {missed[0]:g}" if levels else ""
        raise InputError(
            f"{what} touches no floor{where}: at {x:.6g},{y:.6g} it {problem}. "
            "Move it onto the floor or its edge, in metres."
        )
    if not levels and len(found) > 1:
        listed = ", ".join(f"{level:g}" for level in found)
        raise InputError(f"{what} fits several storeys. Give its level: one or more of {listed}.")
    return found


def _features_called(name: str, network: Network) -> list[Feature]:
    """A model's room goes by its number and by its use too, which are places at its own point."""
    if drawn := [one for one in network.features if plain(one.name) == plain(name)]:
        return drawn
    rooms = [
        (plain(label), (x, y, level))
        for (label, kind, x, y), level in zip(network.places, network.place_levels, strict=True)
        if kind == "room"
    ]
    points = {point for label, point in rooms if label == plain(name)}
    meant = {
        (label, point[2]) for label, point in rooms if point in points and plain(name) in label
    }
    return [one for one in network.features if (plain(one.name), one.level) in meant]


def _named(
    place: Any, levels: list[float] | None, places: Places, row: int, what: str
) -> Iterator[Location]:
    network = places.network
    name, _, storey = place.partition("@") if isinstance(place, str) else ("", "", "")
    drawn = _features_called(name, network) if name else []
    if drawn and storey:
        levels = [network.find_level(storey)]
    here = [one for one in drawn if not levels or one.level in levels]
    if here and {one.level for one in here} == set(levels or [here[0].level]):
        yield from (Location(one.shape, one.level, row, one.name) for one in here)
        return
    if here and not levels:
        raise PlaceError(f"{what} is on several storeys. Give its level.")
    tried: list[float | None] = [*levels] if levels else [None]
    for level in tried:
        if len(network.levels) == 1:
            spots = places.find(place)
            shape = shapely.multipoints([spot.asked_xy for spot in spots])
            yield Location(
                shape if len(spots) > 1 else shape.centroid, spots[0].level, row, spots[0].label
            )
        else:
            node = cell_at(places, place, level, what)
            yield Location(shapely.Point(network.xy[node]), network.level.item(node), row, name)


def ways_on_the_level(network: Network, cells: Counts) -> Values:
    """Each cell's walk to the nearest of some cells of its own storey, in metres."""
    is_level = network.level[network.tail] == network.level[network.head]
    return Values(network.moves, np.where(is_level, network.length_m, np.inf), Ends.free(cells))


def nearest_readings(network: Network, cells: Counts, levels: list[float]) -> Counts:
    """Smoke does not stop where a fire model's readings do, and it climbs stairs.

    Args:
        network: The building.
        cells: Those that have a reading.
        levels: The storeys that the readings are meant for.

    Returns:
        By node: the nearest of `cells` on foot, as an index. That is one of its own storey, or
        else one below. It is -1 where there is neither.
    """
    down_m = np.where(
        network.level[network.tail] >= network.level[network.head], network.length_m, np.inf
    )
    down_m[network.lifts] = np.inf
    below = Values(network.moves, down_m, Ends.free(cells)).goals_reached()
    beside = ways_on_the_level(network, cells).goals_reached()
    below[~np.isin(network.level, levels)] = -1
    return np.asarray(np.where(beside >= 0, beside, below))
