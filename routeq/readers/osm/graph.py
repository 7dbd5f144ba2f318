"""Building one mode's street graph from an extract."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import shapely

from routeq.errors import InputError
from routeq.readers.osm.access import Access, blocks, directions, way_access
from routeq.readers.osm.extract import Extract, Way, read_extract
from routeq.readers.osm.places import named_places
from routeq.readers.osm.restrictions import forbidden_paths
from routeq.readers.osm.segments import Segments, cut
from routeq.readers.osm.tags import Tags, lanes_ahead, limit_kph, maxspeed, speed_kph, width_m

CREDIT = "© OpenStreetMap contributors"
LABEL_KEYS = ("name", "ref")
LOCAL_ACCESS_KPH = 10.0

NOTES = {
    "clipped": "Ways cut where the file lacks their nodes",
    "part_time": "Ways left out because they close or change direction at some times",
    "ferry": "Ferries left out",
    "maxspeed": "Ways given their class's speed because their maxspeed is not understood",
    "barrier": "Barriers that stop this mode",
    "restriction": "Turn restrictions left out because their members are absent or do not join",
}

Attributes = dict[str, Any]


class Profile(NamedTuple):
    """What a set of tags means for a mode."""

    forward: Attributes | None = None
    backward: Attributes | None = None
    note: str | None = None


def street_graph(path: Path, mode: str) -> nx.MultiDiGraph:
    extract = read_extract(path)
    counts: Counter[str | None] = Counter()
    ways, profiles = _usable_ways(extract, mode, counts)
    barriers = {node.id for node in extract.nodes if blocks(node.tags, mode)}
    via = {ref for r in extract.restrictions for kind, ref, _ in r.members if kind == "n"}
    segments = cut(ways, barriers, via)
    if not len(segments.way):
        raise InputError(
            f"{path} holds no streets for the mode {mode!r}. It may be cut short, or lack the "
            "nodes of its ways. Try another mode or another extract."
        )

    graph = nx.MultiDiGraph(crs="epsg:4326", simplified=True, mode=mode, credit=CREDIT)
    _add_nodes(graph, segments)
    _add_edges(graph, segments, ways, profiles)
    graph.graph["places"] = named_places(extract, ways)
    graph.graph["restrictions"], counts["restriction"] = forbidden_paths(graph, extract, mode)
    counts["barrier"] = sum(node in graph for node in barriers)
    counts["clipped"] = _count_clipped(ways)
    graph.graph["notes"] = [
        f"{text}: {counts[key]:,}." for key, text in NOTES.items() if counts[key]
    ]
    return graph


def _usable_ways(
    extract: Extract, mode: str, counts: Counter[str | None]
) -> tuple[list[Way], list[Profile]]:
    ways, profiles = [], []
    # Names apart, a city's ways share few sets of tags, so each set is judged once.
    known: dict[tuple[tuple[str, str], ...], Profile] = {}
    for way in extract.ways.values():
        rules = tuple([tag for tag in way.tags.items() if tag[0] not in LABEL_KEYS])
        profile = known.get(rules)
        if profile is None:
            profile = known[rules] = _profile(way.tags, mode)
        counts[profile.note] += 1
        if profile.forward or profile.backward:
            ways.append(way)
            profiles.append(profile)
    return ways, profiles


def _profile(tags: Tags, mode: str) -> Profile:
    if tags.get("route") == "ferry":
        return Profile(note="ferry")
    if "highway" not in tags:
        if tags.get("railway") != "platform" and tags.get("man_made") != "pier":
            return Profile()
        tags = {**tags, "highway": "footway"}
    access = way_access(tags, mode)
    if access is Access.CLOSED:
        return Profile()
    forward, backward = directions(tags, mode)
    if access is Access.PART_TIME or not (forward or backward):
        return Profile(note="part_time")

    def attributes(direction: str) -> Attributes:
        oneway = forward != backward
        is_local = access is Access.LOCAL and mode == "drive"
        speed = speed_kph(tags, mode, direction)
        found = {
            "highway": tags["highway"],
            "junction": tags.get("junction"),
            "oneway": oneway,
            "reversed": direction == "backward",
            "access": "destination" if is_local else None,
            "speed_kph": min(speed, LOCAL_ACCESS_KPH) if is_local else speed,
            "lanes_ahead": lanes_ahead(tags, direction, oneway=oneway) if mode == "drive" else None,
            "width_m": width_m(tags),
        }
        return {key: value for key, value in found.items() if value is not None}

    limits = {maxspeed(tags, "forward"), maxspeed(tags, "backward")} - {""}
    return Profile(
        attributes("forward") if forward else None,
        attributes("backward") if backward else None,
        "maxspeed" if mode == "drive" and not all(map(limit_kph, limits)) else None,
    )


def _add_nodes(graph: nx.MultiDiGraph, segments: Segments) -> None:
    ids, first, streets = np.unique(segments.ends, return_index=True, return_counts=True)
    xs, ys = segments.ends_xy.reshape(-1, 2)[first].T.tolist()
    for node, x, y, count in zip(ids.tolist(), xs, ys, streets.tolist(), strict=True):
        graph.add_node(node, x=x, y=y, street_count=count)


def _add_edges(
    graph: nx.MultiDiGraph, segments: Segments, ways: list[Way], profiles: list[Profile]
) -> None:
    labels: list[Attributes] = [
        {"osmid": way.id, **{key: way.tags[key] for key in LABEL_KEYS if key in way.tags}}
        for way in ways
    ]
    for side, by_way in enumerate(([p.forward for p in profiles], [p.backward for p in profiles])):
        shared = [label | own if own else {} for label, own in zip(labels, by_way, strict=True)]
        rows = np.array([bool(own) for own in shared])[segments.way]
        lines = segments.lines[rows]
        for way, u, v, length, line in zip(
            segments.way[rows].tolist(),
            segments.ends[rows, side].tolist(),
            segments.ends[rows, 1 - side].tolist(),
            segments.length_m[rows].tolist(),
            shapely.reverse(lines) if side else lines,
            strict=True,
        ):
            own = shared[way]
            time_s = length * 3.6 / own["speed_kph"]
            graph.add_edge(u, v, length=length, travel_time=time_s, geometry=line, **own)


def _count_clipped(ways: list[Way]) -> int:
    absent = np.float64(np.nan).tobytes() * 2
    return sum(absent in way.xy for way in ways)
