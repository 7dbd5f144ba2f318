"""The shapes and columns of a scenario's entry, whether it names a place, an area or a file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError, PlaceError
from routeq.evacuation.entries import Located
from routeq.geo import Shape, widened
from routeq.network.network import Network
from routeq.network.snapping import LEAST_REACH_M
from routeq.readers.columns import PLACE, POSITION, Table
from routeq.readers.layers import given_shape, read_layer, table_layer
from routeq.readers.source import TABLE_SUFFIXES
from routeq.readers.spelling import BLANKS, plain
from routeq.readers.table import read_table

_NAMES = ("namelsad", "name", "名称", "tract", "geoid", "geoid20", "geoid10", "code")
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "合計")

AN_AREA = "the area"  # what messages call one that a scenario gives in place


class EntryFeatures(NamedTuple):
    """By feature: a shape, or else a place as the user wrote it."""

    source: str
    shapes: NDArray[Any] | None = None
    places: list[Any] | None = None
    table: Table | None = None

    @property
    def size(self) -> int:
        """How many features there are."""
        return len(self.places or ()) if self.shapes is None else len(self.shapes)

    def label(self, row: int) -> str:
        """Where a feature is written, for messages."""
        if self.table is None:
            return self.source
        return f"{self.source}, {self.table.row_word} {self.table.lines[row]}"

    def name(self, row: int) -> str:
        """What a reader knows a feature by, if a column says, and else its label."""
        if table := self.table:
            for title, column in zip(table.header, table.columns, strict=True):
                if title.lower() in _NAMES and (cell := column[row].strip()):
                    return cell if any(map(str.isalpha, cell)) else f"{title} {cell}"
        return self.label(row)

    @contextmanager
    def blamed(self, row: int) -> Iterator[None]:
        """Name the row of a table whose place cannot be found."""
        try:
            yield
        except PlaceError as error:
            if self.table is None:
                raise
            raise PlaceError(f"{self.label(row)}: {error}") from None


def read_features(entry: Located, network: Network, *columns: str | None) -> EntryFeatures:
    """Read an entry's place, area or file.

    Args:
        entry: From the scenario.
        network: Shapes are returned in its coordinates.
        *columns: Those that a table may have, which tell its header from a title above it.

    Returns:
        The features that its `where` keeps.

    Raises:
        InputError: If the file cannot be read, or has no places.
    """
    if (at := getattr(entry, "at", None)) is not None:
        return EntryFeatures(str(at), places=[at])
    if entry.file is None:
        network.require_coordinates("An area")
        shape = given_shape(entry.area, on_earth=network.on_earth, meridian=network.meridian)
        if shape.is_empty:
            raise InputError("The area is empty.")
        network.require_metres(shape, "The area")
        return EntryFeatures(AN_AREA, shapes=np.array([shape], object))

    table = None
    if entry.file.name.lower().endswith(TABLE_SUFFIXES):
        table = read_table(
            entry.file, expect=[*PLACE, *POSITION, *filter(None, columns)], encoding=entry.encoding
        )
        table = _without_totals(table)
        table = table.take(_chosen(table, entry))
        if hasattr(entry, "at") and (table.find("at") or not table.find(POSITION)):
            if not table.find(PLACE):
                raise table.lacks("places (a column `at`, lat and lon, x and y, or wkt)")
            return EntryFeatures(entry.file.name, places=table.text(PLACE), table=table)

    network.require_coordinates(str(entry.file))
    options: dict[str, Any] = {
        "on_earth": network.on_earth,
        "crs": entry.crs,
        "meridian": network.meridian,
    }
    if table is not None:
        shapes = table_layer(table, **options).shapes
    else:
        shapes, table = read_layer(
            entry.file, layer=entry.layer, encoding=entry.encoding, **options
        )
        rows = _chosen(table, entry)
        shapes = shapes[rows]
        table = table.take(rows)
    network.require_metres(shapes, entry.file.name)
    return EntryFeatures(entry.file.name, shapes, table=table)


def read_shapes(entry: Located, network: Network, *columns: str | None) -> EntryFeatures:
    """Features that must lie on or beside the map: astray, a hazard would close nothing."""
    features = read_features(entry, network, *columns)
    require_near(features.shapes, features.source, network)
    return features


def read_area(entry: Located, network: Network, key: str, buffer_m: float = 0.0) -> Shape:
    """Join an entry's shapes into one area.

    Args:
        entry: From the scenario.
        network: The area must lie on or beside it.
        key: The entry's name, for messages.
        buffer_m: How far to widen the shapes.

    Returns:
        The area, prepared for tests.

    Raises:
        InputError: If it is off the map, or is only points and lines.
    """
    area = shapely.union_all(read_shapes(entry, network).shapes)
    if buffer_m:
        area = widened(area, buffer_m, on_earth=network.on_earth)
    if not area.area:
        remedy = " For a point or a line, give buffer_m." if hasattr(entry, "buffer_m") else ""
        raise InputError(f"The {key} must be an area.{remedy}")
    shapely.prepare(area)
    return area


def require_near(shapes: Any, source: str, network: Network) -> None:
    """Raise an `InputError` that names `source`, unless some shape is on or beside the map."""
    extent = surroundings(network)
    if shapely.intersects(extent, shapes).any():
        return
    swapped = shapely.transform(shapes, lambda xy: xy[:, ::-1])
    remedy = "Check that it is for this place, and its coordinate system."
    if shapely.intersects(extent, swapped).any():
        remedy = "With its coordinates swapped it would fit: geometry is longitude, or x, first."
    spans = (
        ", ".join(f"{v:.6g}" for v in b) for b in (shapely.total_bounds(shapes), network.bounds)
    )
    raise InputError(
        "{} lies off the map: it spans {}, and the network {}. {}".format(
            source.replace(AN_AREA, AN_AREA.capitalize()), *spans, remedy
        )
    )


def surroundings(network: Network) -> Shape:
    """The network's extent, and a margin around it."""
    extent = shapely.envelope(shapely.multipoints(np.reshape(network.bounds, (2, 2))))
    return widened(extent, LEAST_REACH_M, on_earth=network.on_earth)


def _without_totals(table: Table) -> Table:
    """A last row of totals would count everybody twice. But a place may be called Total too."""
    last = {
        title: plain(cells[-1]) for title, cells in zip(table.header, table.columns, strict=True)
    }
    if len(table) < 2 or set(_TOTALS).isdisjoint(last.values()):
        return table
    where = last.get(table.find(("at", *POSITION, *PLACE)) or "", "")
    if where in BLANKS or (where in _TOTALS and any(_adds_up(table, title) for title in last)):
        return table.take(range(len(table) - 1))
    return table


def _adds_up(table: Table, column: str) -> bool:
    with suppress(InputError):
        values = table.numbers(column, blank_ok=True)
        return bool(abs(np.nansum(values[:-1]) - values[-1]) < 1)
    return False


def _chosen(table: Table, entry: Located) -> list[int]:
    """The rows that `where` keeps."""
    keep = np.ones(len(table), bool)
    for column, wanted in entry.where.items():
        values = {_canonical(v) for v in (wanted if isinstance(wanted, list) else [wanted])}
        cells = table.text(column, blank_ok=True)
        keep &= [_canonical(cell) in values for cell in cells]
        if not keep.any():
            seen = ", ".join(f"{cell!r:.40}" for cell in list(dict.fromkeys(cells))[:10])
            raise InputError(
                f"{table.source} has no row with {column} = {wanted!r}. It has {seen}."
            )
    return np.flatnonzero(keep).tolist()


def _canonical(value: object) -> str:
    return plain(str(value)).removesuffix(".0")
