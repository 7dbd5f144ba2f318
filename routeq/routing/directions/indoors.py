"""Where a step begins on stairs, ramps and lifts, and across a building's open floors."""

import math
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import shapely

from routeq.modes import LINKS
from routeq.network.storeys import part_on
from routeq.routing.closures import near_m
from routeq.routing.directions.course import Course, Mark, bend

_LANDING_M = 6.0


class Link(NamedTuple):
    """A run of pieces on one stair, ramp or lift."""

    kind: str
    name: str
    first: int
    end: int


def links_of(course: Course) -> list[Link]:
    kinds = course.network.edge_texts.get("kind")
    if kinds is None or not kinds.take(course.route.edges).any():
        return []
    links: list[Link] = []
    end = 0
    for (kind, name), run in groupby(zip(course.texts("kind"), course.texts("name"), strict=True)):
        link = Link(kind, name, end, end := end + len(list(run)))
        if kind in LINKS:
            if links and links[-1][:2] == link[:2] and _is_landing(course, links[-1], link):
                link = link._replace(first=links.pop().first)
            links.append(link)
    return links


def _is_landing(course: Course, one: Link, other: Link) -> bool:
    """Whether a few paces join two flights that both go up, or both down."""
    a, b, c, d = (course.level(at) or 0 for at in (one.first, one.end, other.first, other.end))
    between_m = float(course.route.piece_lengths_m[one.end : other.first].sum())
    return (b - a) * (d - c) > 0 and between_m < _LANDING_M


def with_links(course: Course, marks: list[Mark], links: list[Link]) -> list[Mark]:
    """Each link is a step of its own."""
    by_piece = {mark.piece: mark for mark in marks}

    def mark_at(piece: int, maneuver: str, modifier: str) -> Mark:
        name = course.network.street(course.edges[piece])
        return Mark(piece, maneuver, modifier, name, *course.bearings(piece))

    for kind, _, first, end in links:
        for piece in range(first + 1, end):
            by_piece.pop(piece, None)
        by_piece[first] = mark_at(first, kind, "straight")
        if end < len(course.edges):
            by_piece.setdefault(end, mark_at(end, "continue", bend(*course.bearings(end))))
    onward = [by_piece[piece] for piece in sorted(by_piece)]
    # On streets, callers count on a first step that departs, even where it has no length.
    if not course.network.cell_m and onward[0].maneuver != "depart":
        return [marks[0], *onward]
    return onward


def across_storeys(course: Course, links: list[Link]) -> list[Mark]:
    ends = [0, *(at for link in links for at in (link.first, link.end)), len(course.edges)]
    stretches = zip(ends[::2], ends[1::2], strict=True)
    return [mark for a, b in stretches if a < b for mark in _across_floor(course, a, b)]


def _across_floor(course: Course, first: int, end: int) -> list[Mark]:
    """Straight stretches, with the zigzag of cells smoothed away."""
    network, points = course.network, course.route.outline[0] * course.scale
    numbered = np.c_[points, np.arange(len(points))][course.first[first] : course.first[end] + 1]
    tolerance_m = 0.7 * (network.cell_m or 0)
    outline = shapely.linestrings(numbered).simplify(tolerance_m, preserve_topology=False)
    corners = shapely.get_coordinates(outline, include_z=True)[:, 2].astype(int).tolist()
    corners = _needed(course, corners, network.level_along(course.edges[first], 0))
    marks: list[Mark] = []
    for corner, following in pairwise(corners):
        piece = int(course.first.searchsorted(corner))
        after = math.degrees(math.atan2(*points[following] - points[corner])) % 360
        if not marks:
            marks.append(Mark(first, "continue" if first else "depart", "straight", "", 0, after))
        elif (modifier := bend(marks[-1].after, after)) != "straight":
            marks.append(Mark(piece, "turn", modifier, "", marks[-1].after, after))
    return marks


def _needed(course: Course, corners: list[int], level: float) -> list[int]:
    """Drop the corners that the grid alone made: those with open floor across them."""
    route, walkable = course.route, course.network.storeys[level].walkable
    shapely.prepare(walkable)
    closed = part_on(np.array([c.area for c in route.closures if c.area], object), level)
    kept = corners[:1]
    for corner, following in pairwise(corners[1:]):
        across = shapely.linestrings(route.outline[0][[kept[-1], following]])
        # Merely touching a wall will not do: two walls may meet at a corner.
        if not walkable.contains_properly(across) or closed.dwithin(across, near_m(course.network)):
            kept.append(corner)
    return [*kept, corners[-1]]
