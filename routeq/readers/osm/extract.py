"""An OSM file's nodes, ways and relations, as far as routing needs them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
from numpy.typing import NDArray
from osmium.filter import EntityFilter, IdFilter, KeyFilter
from osmium.osm import NODE, RELATION, WAY

from routeq.errors import InputError
from routeq.files import scratch_folder
from routeq.geo import Floats
from routeq.readers.osm.size import check_osm_size
from routeq.readers.osm.tags import Tags

Ints = NDArray[np.int64]

FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}  # anything else is XML
PLACE_KEYS = ("name", "addr:housenumber")
NODE_KEYS = (*PLACE_KEYS, "barrier", "entrance", "kerb", "ford", "highway")
WAY_KEYS = (*PLACE_KEYS, "highway", "route", "railway", "man_made")

_ESCAPE = re.compile("%([0-9a-f]+)%")


class Node(NamedTuple):
    id: int
    tags: Tags
    x: float
    y: float


class Way(NamedTuple):
    id: int
    tags: Tags  # one object for all ways with the same tags
    start: int  # its rows among the extract's points
    stop: int


class Relation(NamedTuple):
    tags: Tags
    members: list[tuple[str, int, str]]  # type (n, w or r), id, role


class Extract(NamedTuple):
    nodes: list[Node]  # only those with tags of interest
    ways: dict[int, Way]
    point_ids: Ints  # the nodes of each way in turn
    xy: Floats  # their longitudes and latitudes; NaN for a node that the file lacks
    restrictions: list[Relation]
    areas: list[Relation]

    def nodes_of(self, way_id: int) -> list[int]:
        """Empty for a way that the file lacks."""
        way = self.ways.get(way_id)
        return self.point_ids[way.start : way.stop].tolist() if way else []

    def line_of(self, way: Way) -> Floats:
        xy = self.xy[way.start : way.stop]
        return xy[~np.isnan(xy[:, 0])]


def read_extract(path: Path) -> Extract:
    check_osm_size(path)
    with _reading(path):
        return _scan(_file(path))


def convert(source: Path, target: Path) -> None:
    """Copy an OSM file into the format that the target's name gives."""
    with _reading(source), osmium.SimpleWriter(_file(target), overwrite=True) as writer:
        osmium.apply(_file(source), writer)


def _file(path: Path) -> osmium.io.File:
    # An absolute path, since osmium takes some names for addresses to fetch.
    return osmium.io.File(str(path.absolute()), FORMATS.get(path.suffix.lower(), "osm"))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"{path} is not a whole OpenStreetMap file ({error}). It may be cut short, or hold "
            "something other than its name says: fetch it again."
        ) from error


def _objects(file: osmium.io.File, kinds: Any, *filters: Any) -> Iterator[Any]:
    with osmium.io.Reader(file, kinds) as reader:
        yield from osmium.OsmFileIterator(reader, EntityFilter(kinds), *filters)


def _scan(file: osmium.io.File) -> Extract:
    """Nodes are read before ways, in a pass of their own, so the file may be in any order."""
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    nodes, restrictions, areas = [], [], []
    for item in _objects(file, NODE | RELATION, locations, KeyFilter(*NODE_KEYS, "type")):
        tags = dict(islice(item.tags, len(item.tags)))  # to run off the end costs a C++ exception
        if item.is_node():
            if item.location.valid():
                nodes.append(Node(item.id, tags, item.lon, item.lat))
        elif tags.get("type", "").startswith("restriction"):
            restrictions.append(_relation(item, tags))
        elif tags.get("type") == "multipolygon" and any(key in tags for key in PLACE_KEYS):
            areas.append(_relation(item, tags))

    outlines = [ref for area in areas for kind, ref, _ in area.members if kind == "w" and ref > 0]
    wanted = [KeyFilter(*WAY_KEYS), *([IdFilter(outlines)] if outlines else [])]
    ways, point_ids, xy = _read_ways(file, wanted, locations)
    if len(drawn := np.flatnonzero(point_ids < 0)):
        # Nodes drawn in an editor have negative ids, which osmium's index does not hold.
        at = {n.id: (n.lon, n.lat) for n in _objects(file, NODE) if n.id < 0 and n.location.valid()}
        xy[drawn] = [at.get(node, (np.nan, np.nan)) for node in point_ids[drawn].tolist()]
    return Extract(nodes, ways, point_ids, xy, restrictions, areas)


def _relation(item: Any, tags: Tags) -> Relation:
    return Relation(tags, [(member.type, member.ref, member.role) for member in item.members])


def _read_ways(
    file: osmium.io.File, filters: list[Any], locations: Any
) -> tuple[dict[int, Way], Ints, Floats]:
    """The ways that pass any filter, with the ids and positions of their nodes.

    Having osmium write them as text, and parsing that in bulk, is three times as quick as asking
    it for each tag and node. A line of its OPL reads `w7 Thighway=path Nn1x24.9y60.1,n2xy`.
    """
    ways: dict[int, Way] = {}
    parsed_tags = cache(_parse_tags)
    lists, count = [], 0
    with scratch_folder() as folder:
        text = Path(folder, "ways.opl")
        opl = osmium.io.File(str(text), "opl,add_metadata=false,locations_on_ways=true")
        with osmium.SimpleWriter(opl) as writer:
            for wanted in filters:
                with osmium.io.Reader(file, WAY) as reader:
                    osmium.apply(reader, EntityFilter(WAY), wanted, locations, writer)
        with text.open("rb") as lines:
            for label, tags, points in map(bytes.split, lines):
                if size := points.count(b"n"):
                    way = int(label[1:])
                    ways[way] = Way(way, parsed_tags(tags), count, count + size)
                    lists.append(points)
                    count += size
    if not ways:
        return ways, np.empty(0, np.int64), np.empty((0, 2))
    rows = b",".join(lists).translate(None, b"Nn").replace(b"xy", b"xNaNyNaN")
    rows = rows.translate(bytes.maketrans(b"xy,", b"  \n"))
    table = np.loadtxt(BytesIO(rows), [("id", np.int64), ("xy", np.float64, 2)], ndmin=1)
    return ways, table["id"].copy(), table["xy"].copy()


def _parse_tags(text: bytes) -> Tags:
    def unescaped(part: str) -> str:
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), part) if "%" in part else part

    pairs = (pair.partition("=") for pair in text[1:].decode().split(","))
    return {unescaped(key): unescaped(value) for key, _, value in pairs if key}
