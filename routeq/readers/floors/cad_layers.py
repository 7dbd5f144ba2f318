"""What a CAD layer's name says is on it, and telling doors from glass where one layer has both."""

import re

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.readers.floors.plan import kind_of
from routeq.readers.spelling import words_of

_XREF = re.compile(r".*(\||\$\d+\$)")  # a bound drawing's own name comes first
_ANNOTATION = re.compile(
    r"\b(anno|dim|iden|label|light(?! ?weight)|note|sign|symb|tag|te?xt"
    r"|arrow|journey|parameter|path|route|travel|waypoint|defpoints|grid)"
)
# What is drawn about exits, all over a floor. Whoever reached it would count as out.
_ABOUT_EXITS = re.compile(
    r"\b(lite|lum|lamp|fixt|alrm|alarm|trvl|dist|capacit|width|load|calc|legend|schild|leuchte)"
)
# These may be run together with other words, as in `extwall` and `doorswindows`.
_WALL = re.compile(
    r"wall(?!paper)|window|glaz|glass|partition|storefront|railing|handrail|guardrail|balustrade"
    r"|w(a|ä|ae)nde?\b|mauer|fenster|cloison|tabique|\bhral\b"
)
_DOOR = re.compile(r"(?<!in)(?<!out)door|opening|\bt(ü|ue)r|\bporte|\bpuerta")
_UNDERFOOT = re.compile(r"foundation|stem ?wall|foot(ing|er)|fundament|\b(stem|fndn?|fdn|ftn?g)\b")
_ELSEWHERE = re.compile(
    r"overhead|ceiling|soffit|lintel|demoli|\b(above|below|beyond|ovhd|head(ers?)?|clng|rcp|roof"
    r"|demo|removed?|future|cntr|cent(er|re) ?lines?|elevations?)\b"
)
# The US National CAD Standard's building services, and its marks for demolished and future work.
_NOT_BUILT = re.compile(r"[EMPFT]-[A-Z]{4}-(WALL|FLOR)\b.*|[A-Z]{1,2}-[A-Z]{4}(-\w{4})*-[DF]")

_LEAF_M = (0.3, 1.6)
_BESIDE_LEAF_M = 0.12


def _words(layer: str) -> str:
    return words_of(_XREF.sub("", layer))


def layer_kind(layer: str) -> str | None:
    """Tell what a layer holds.

    Args:
        layer: Its name.

    Returns:
        The kind of a plan's item. Or `foundation`, or `other` for what is known to be in nobody's
        way, or None where the name says nothing.
    """
    words = _words(layer)
    kind = kind_of(words)
    if kind not in ("exit", "obstacle") and _WALL.search(words):
        kind = "wall"
    if kind == "room":
        return kind
    if _ANNOTATION.search(words) or (kind == "exit" and _ABOUT_EXITS.search(words)):
        return "other"
    if kind in ("wall", "obstacle") and not re.search("void|shaft|hole", words):
        if _ELSEWHERE.search(words) or _NOT_BUILT.fullmatch(_XREF.sub("", layer).upper()):
            return "other"
        if _UNDERFOOT.search(words):
            return "foundation" if kind == "wall" else "other"
    if kind == "floor" and not re.search("walkable|floor", words):
        return "other"  # areas and corridors are parts of a floor, without the doorways between
    # A door layer holds leaves and swings, which neither open a wall nor are one.
    return kind if kind in (None, "floor", "wall", "obstacle", "exit", "people") else "other"


def names_doors(name: str) -> bool:
    """Whether a layer's or a block's name speaks of doors."""
    return bool(_DOOR.search(_words(name)))


def names_only_doors(block: str) -> bool:
    """Whether a block is a door, with no window or wall beside it."""
    return "door" in _words(block) and not re.search("window|wall|side ?l", _words(block))


def without_swings(lines: list[Shape]) -> list[Shape]:
    """Take the hinged doors out of a layer that has windows too.

    A door is an arc with a leaf along one of its radii. Whatever lies along either radius goes
    with it. All else may be glass, and stays.

    Args:
        lines: Those of the layer, in metres.

    Returns:
        The rest.
    """
    tree = shapely.STRtree(lines)
    doors = set()
    for index, line in enumerate(lines):
        if radii := swing_radii(line):
            beside = (radius.buffer(_BESIDE_LEAF_M, cap_style="square") for radius in radii)
            along = [other for area in beside for other in tree.query(area, "contains").tolist()]
            if any(lines[other].length > radii[0].length / 2 for other in along):
                doors.update([index, *along])
    return [line for index, line in enumerate(lines) if index not in doors]


def swing_radii(line: Shape) -> list[Shape]:
    """From the hinge to each end, if a line is an arc that a door could sweep."""
    xy = shapely.get_coordinates(line)
    if len(xy) < 4 or line.is_closed:
        return []
    offsets = xy[1:] - xy[0]
    centre = xy[0] + np.linalg.lstsq(2 * offsets, (offsets**2).sum(axis=1))[0]
    distances = np.hypot(*(np.vstack([xy, (xy[1:] + xy[:-1]) / 2]) - centre).T)
    if np.ptp(distances) > 0.03 or not _LEAF_M[0] <= distances[0] <= _LEAF_M[1]:
        return []
    return [shapely.LineString([centre, end]) for end in (xy[0], xy[-1])]
