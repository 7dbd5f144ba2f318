"""The named things and addresses of a map. The names of usable streets are on the edges instead."""

from collections.abc import Iterator

import numpy as np
import shapely

from routeq.geo import Floats
from routeq.readers.osm.access import USUAL_CLASSES
from routeq.readers.osm.extract import PLACE_KEYS, Extract, Way
from routeq.readers.osm.tags import Tags

Place = tuple[str, str, float, float]

NAME_KEYS = ("name", "name:en", "int_name", "alt_name", "official_name", "short_name", "loc_name")
# The first of these keys that a thing has gives its kind: `amenity=school` is a school.
KIND_KEYS = (
    *("amenity", "railway", "aeroway", "place", "tourism", "leisure", "historic", "healthcare"),
    *("emergency", "shop", "office", "highway", "public_transport", "natural", "man_made"),
    *("building", "landuse"),
)
# Keys whose values mean little alone: a `shop=books` is a shop.
KINDS_BY_KEY = {"shop", "office", "building"}


def named_places(extract: Extract, usable: list[Way]) -> list[Place]:
    places = [
        (name, kind, node.x, node.y) for node in extract.nodes for name, kind in _names(node.tags)
    ]
    outlined = [(way.tags, [way]) for way in extract.ways.values() if _is_named_area(way)]
    for area in extract.areas:
        outer = [ref for kind, ref, role in area.members if kind == "w" and role != "inner"]
        outlined.append((area.tags, [extract.ways[ref] for ref in outer if ref in extract.ways]))
    for tags, outline in outlined:
        if point := _point_within(outline):
            places += [(name, kind, *point) for name, kind in _names(tags)]
    return list(dict.fromkeys([*places, *_other_streets(extract, usable)]))


def _other_streets(extract: Extract, usable: list[Way]) -> Iterator[Place]:
    """Streets closed to the mode: a driver may still ask for the way to a pedestrian street."""
    on_edges = {way.tags.get("name") for way in usable} | {None}
    for way in extract.ways.values():
        is_street = way.tags.get("highway") in USUAL_CLASSES["walk"] and not _is_named_area(way)
        if is_street and way.tags.get("name") not in on_edges and len(xy := _points(way)):
            x, y = xy[len(xy) // 2].tolist()
            yield way.tags["name"], "street", x, y


def _is_named_area(way: Way) -> bool:
    if len(way.nodes) < 4 or way.nodes[0] != way.nodes[-1]:
        return False
    is_street = "highway" in way.tags and way.tags.get("area") != "yes"
    return not is_street and any(key in way.tags for key in PLACE_KEYS)


def _names(tags: Tags) -> Iterator[tuple[str, str]]:
    if "name" in tags:
        for key in NAME_KEYS:
            for name in tags.get(key, "").split(";"):
                if name.strip():
                    yield name.strip(), _kind(tags)
    street = tags.get("addr:street") or tags.get("addr:place")
    if street and "addr:housenumber" in tags:
        for number in tags["addr:housenumber"].split(";"):
            yield f"{street} {number.strip()}", "address"


def _kind(tags: Tags) -> str:
    key = next((key for key in KIND_KEYS if key in tags), None)
    if key is None:
        return "place"
    # The kind `exit` is kept for a floor's exits.
    plain = key in KINDS_BY_KEY or tags[key] in ("yes", "exit")
    return (key if plain else tags[key]).replace("_", " ")


def _points(way: Way) -> Floats:
    xy = np.frombuffer(way.xy).reshape(-1, 2)
    return xy[~np.isnan(xy[:, 0])]


def _point_within(outline: list[Way]) -> tuple[float, float] | None:
    shapes = [shapely.linestrings(xy) for xy in map(_points, outline) if len(xy) > 1]
    if not shapes:
        return None
    area = shapely.polygonize(shapes)
    # An outline that the extract's border cuts encloses nothing.
    whole = shapely.multilinestrings(shapes) if area.is_empty else area
    x, y = shapely.get_coordinates(shapely.point_on_surface(whole))[0].tolist()
    return round(x, 7), round(y, 7)
