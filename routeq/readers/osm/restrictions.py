"""Turn restrictions, from OSM's relations to forbidden paths of edges."""

from collections.abc import Iterator
from itertools import pairwise

import networkx as nx

from routeq.readers.osm.access import MODE_KEYS, at_times
from routeq.readers.osm.extract import Extract, Relation, Way
from routeq.readers.osm.tags import Tags

Edge = tuple[int, int, int]
Walk = tuple[Edge, ...]


def forbidden_paths(
    graph: nx.MultiDiGraph, extract: Extract, mode: str
) -> tuple[list[list[Edge]], int]:
    """Every forbidden path, and how many relations were too broken to give any."""
    forbidden: list[Walk] = []
    unusable = 0
    for relation in extract.restrictions if mode in ("drive", "bike") else []:
        for rule in _rules(relation.tags, mode):
            try:
                forbidden += _paths(graph, extract.ways, relation, rule)
            except _BrokenError:
                unusable += 1
    return [list(path) for path in dict.fromkeys(forbidden)], unusable


class _BrokenError(Exception):
    """A relation whose members are missing or do not join up."""


def _rules(tags: Tags, mode: str) -> list[str]:
    """A relation's rules for a mode, such as `no_left_turn`. Part-time ones always hold."""
    vehicles = MODE_KEYS[mode]
    exempt = {name.strip() for name in tags.get("except", "").replace(",", ";").split(";")}
    if exempt.intersection(vehicles) or tags["type"].partition(":")[2] not in ("", *vehicles):
        return []
    for key in (*(f"restriction:{vehicle}" for vehicle in vehicles), "restriction"):
        rules = [tags[key]] if key in tags else []
        if rules := rules + at_times(tags.get(f"{key}:conditional", "")):
            turns = [rule for rule in rules if rule.startswith(("no_", "only_"))]
            return [rule for rule in turns if not rule.endswith("_on_red")]
    return []


def _paths(
    graph: nx.MultiDiGraph, ways: dict[int, Way], relation: Relation, rule: str
) -> Iterator[Walk]:
    def members(kind: str, role: str) -> list[int]:
        return [ref for k, ref, r in relation.members if (k, r) == (kind, role)]

    sources, targets = members("w", "from"), members("w", "to")
    via_nodes, via_ways = members("n", "via"), members("w", "via")
    if not (sources and targets):
        raise _BrokenError
    if via_ways:
        courses = list(_courses(ways, via_ways))
    elif via_nodes:
        courses = [via_nodes[:1]]
    else:
        shared = _nodes(ways, sources) & _nodes(ways, targets)
        courses = [list(shared)] if len(shared) == 1 else []
    # A target that the extract lacks lies beyond its border, and an `only_*` still holds.
    clipped = not any(target in ways for target in targets)
    starts, ends = _nodes(ways, sources), _nodes(ways, targets)
    courses = [nodes for nodes in courses if nodes[0] in starts and (clipped or nodes[-1] in ends)]
    if not courses:
        raise _BrokenError

    for course in courses:
        if course[0] not in graph:
            continue
        for *first, way in graph.in_edges(course[0], keys=True, data="osmid"):
            if way not in sources:
                continue
            walk, is_whole = _follow(graph, tuple(first), course, via_ways)
            onward = _leaving(graph, walk[-1][1]) if is_whole else {}
            named = [edge for edge, to in onward.items() if to in targets]
            if way in targets and not via_ways and len(named) > 1:
                # One way runs through the junction: the rule says which half of it is meant.
                named = [e for e in named if (e[1] == first[0]) == rule.endswith("u_turn")]
            if rule.startswith("no_"):
                yield from ((*walk, edge) for edge in named)
                continue
            for step, following in enumerate(walk[1:], start=1):
                others = _leaving(graph, following[0]).keys() - {following}
                yield from ((*walk[:step], edge) for edge in sorted(others))
            yield from ((*walk, edge) for edge in onward if edge not in named)


def _nodes(ways: dict[int, Way], refs: list[int]) -> set[int]:
    return {node for ref in refs if ref in ways for node in ways[ref].nodes}


def _courses(ways: dict[int, Way], via: list[int]) -> Iterator[list[int]]:
    """The nodes of the via ways joined end to end, in both directions. Any order will do."""
    if not all(ref in ways and ways[ref].nodes for ref in via):
        return
    course, *rest = (ways[ref].nodes for ref in dict.fromkeys(via))
    while rest:
        tips = {course[0], course[-1]}
        piece = next((nodes for nodes in rest if tips & {nodes[0], nodes[-1]}), None)
        if piece is None:
            return
        rest.remove(piece)
        if course[-1] not in (piece[0], piece[-1]):
            course = course[::-1]
        course = course + (piece if piece[0] == course[-1] else piece[::-1])[1:]
    yield course
    yield course[::-1]


def _follow(
    graph: nx.MultiDiGraph, first: Edge, course: list[int], via: list[int]
) -> tuple[Walk, bool]:
    """`first` and the edges along a course as far as they go, and whether that is to its end."""
    walk = [first]
    for u, v in pairwise(node for node in course if node in graph):
        along = [edge for edge, way in _leaving(graph, u).items() if edge[1] == v and way in via]
        if not along:
            break
        walk.append(along[0])
    return tuple(walk), walk[-1][1] == course[-1]


def _leaving(graph: nx.MultiDiGraph, node: int) -> dict[Edge, int]:
    """The edges out of a node, each with its way."""
    return {(u, v, key): way for u, v, key, way in graph.out_edges(node, keys=True, data="osmid")}
