"""One scan of an OSM file, into plain Python objects."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
from osmium.filter import EntityFilter, IdFilter, KeyFilter
from osmium.osm import NODE, RELATION, WAY

from routeq.errors import InputError

FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}  # anything else is XML
PLACE_KEYS = ("name", "addr:housenumber")
NODE_KEYS = (*PLACE_KEYS, "barrier", "entrance", "kerb", "highway")
WAY_KEYS = (*PLACE_KEYS, "highway", "route", "railway", "man_made")


class Node(NamedTuple):
    id: int
    tags: dict[str, str]
    x: float
    y: float


class Way(NamedTuple):
    id: int
    tags: dict[str, str]
    nodes: list[int]
    xy: bytes  # longitude and latitude of each node as doubles; NaN for one that the file lacks


class Relation(NamedTuple):
    tags: dict[str, str]
    members: list[tuple[str, int, str]]  # type (n, w or r), id, role


@dataclass
class Extract:
    nodes: list[Node] = field(default_factory=list)  # only those with tags of interest
    ways: dict[int, Way] = field(default_factory=dict)
    restrictions: list[Relation] = field(default_factory=list)
    areas: list[Relation] = field(default_factory=list)


def read_extract(path: Path) -> Extract:
    with _reading(path):
        return _Scan(path).run()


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


class _Scan:
    """Nodes are read before ways, in a pass of their own, so the file may be in any order."""

    def __init__(self, path: Path) -> None:
        self.file = _file(path)
        self.locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        self.locations.ignore_errors()
        self.wkb = osmium.geom.WKBFactory()
        self.drawn: dict[int, tuple[float, float]] | None = None

    def run(self) -> Extract:
        extract = Extract()
        wanted = KeyFilter(*NODE_KEYS, "type")
        for item in self._objects(NODE | RELATION, self.locations, wanted):
            tags = dict(item.tags)
            if item.is_node():
                if item.location.valid():
                    extract.nodes.append(Node(item.id, tags, item.lon, item.lat))
            elif tags.get("type", "").startswith("restriction"):
                extract.restrictions.append(_relation(item, tags))
            elif tags.get("type") == "multipolygon" and any(key in tags for key in PLACE_KEYS):
                extract.areas.append(_relation(item, tags))

        self._add_ways(extract, KeyFilter(*WAY_KEYS))
        outlines = {ref for area in extract.areas for kind, ref, _ in area.members if kind == "w"}
        if untagged := [ref for ref in outlines if ref > 0 and ref not in extract.ways]:
            self._add_ways(extract, IdFilter(untagged))
        return extract

    def _objects(self, kinds: Any, *filters: Any) -> Iterator[Any]:
        with osmium.io.Reader(self.file, kinds) as reader:
            yield from osmium.OsmFileIterator(reader, EntityFilter(kinds), *filters)

    def _add_ways(self, extract: Extract, wanted: Any) -> None:
        for way in self._objects(WAY, wanted, self.locations):
            nodes = [node.ref for node in way.nodes]
            extract.ways[way.id] = Way(way.id, dict(way.tags), nodes, self._positions(way))

    def _positions(self, way: Any) -> bytes:
        try:
            # Far quicker than asking each node. The first nine bytes are WKB's header.
            return bytes.fromhex(self.wkb.create_linestring(way, osmium.geom.ALL)[18:])
        except (osmium.InvalidLocationError, RuntimeError):
            return np.array([self._position(node) for node in way.nodes]).tobytes()

    def _position(self, node: Any) -> tuple[float, float]:
        if node.location.valid():
            return node.lon, node.lat
        if node.ref >= 0:
            return nan, nan
        # Nodes drawn in an editor have negative ids, which osmium's index does not hold.
        if self.drawn is None:
            nodes = self._objects(NODE)
            self.drawn = {n.id: (n.lon, n.lat) for n in nodes if n.id < 0 and n.location.valid()}
        return self.drawn.get(node.ref, (nan, nan))


def _relation(item: Any, tags: dict[str, str]) -> Relation:
    return Relation(tags, [(member.type, member.ref, member.role) for member in item.members])
