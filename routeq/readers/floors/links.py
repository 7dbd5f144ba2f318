"""Stairs, ramps and lifts: which landings they join, how long they are and how long they take."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.geo import Shape
from routeq.modes import LIFT_SPEED_M_S, Mode
from routeq.readers.floors.settings import LiftEntry, LinkEntry

STAIR_SPEED_M_S = 0.92  # along the slope (SFPE)
# The rest are our assumptions.
USUAL_WIDTH_M = 1.2
_STRIP_M = 0.6
_WIDEST_MOUTH_M = 2.4  # A lone line that is longer may run along a flight, and not across it.
_SAME_PLACE_M = 0.3  # The middle of one stair is farther than this from its neighbour.
_USUAL_RUN = {"stair": 0.28 / 0.18, "ramp": 12.0}  # metres forward for each metre up
_LEAST_RUN = {"stair": 1.0, "ramp": 6.0}  # ends that are closer than this have a turn between them


class Landing(NamedTuple):
    """Where a stair, ramp or lift meets a storey."""

    level: float
    shape: Shape


LinkEdges = dict[tuple[Landing, Landing], dict[str, Any]]  # attributes, by lower and upper landing


def link_edges(
    kind: str,
    links: Sequence[LinkEntry],
    elevations: Mapping[float, float],
    mode: Mode,
    notes: list[str],
) -> list[LinkEdges]:
    """Work out the edges of a building's stairs, ramps or lifts.

    A flight that is given twice would pass twice its flow. So the first stands for both, at the
    lesser width and the longer time.

    Args:
        kind: One of `LINKS`.
        links: What the building says of each.
        elevations: The height of each level, in metres.
        mode: The way of travelling.
        notes: What is assumed gets added here.

    Returns:
        The edges of each link.

    Raises:
        InputError: If one has no position, joins fewer than two levels, or is too short for its
            ends.
    """
    found = [dict(_flights(kind, link, elevations, mode, notes)) for link in links]
    for first, second in _in_one_place(links):
        by_levels = {(low.level, high.level): kept for (low, high), kept in found[first].items()}
        for low, high in list(found[second]):
            if kept := by_levels.get((low.level, high.level)):
                again = found[second].pop((low, high))
                for key, worse in (("width_m", min), ("length", max), ("travel_time", max)):
                    kept[key] = worse(kept[key], again[key])
                notes.append(
                    f"{again['name']} is in the place of {kept['name']}, so they count as one "
                    f"{kind}, {kept['width_m']:g} m wide."
                )
    return found


def _in_one_place(links: Sequence[LinkEntry]) -> list[tuple[int, int]]:
    """The pairs of links that share both their ends, in order."""
    near = []
    for ends in np.array(list(map(_ends, links)), object).reshape(-1, 2).T:
        pairs = shapely.STRtree(ends).query(shapely.centroid(ends), "dwithin", _SAME_PLACE_M)
        near.append({(min(pair), max(pair)) for pair in pairs.T.tolist() if pair[0] != pair[1]})
    return sorted(near[0] & near[1])


def _ends(link: LinkEntry) -> tuple[Shape, Shape]:
    bottom, top = link.bottom or link.at, link.top or link.at
    if bottom is None or top is None:
        raise InputError(f"{link.name} needs `at`, or `bottom` and `top`, to say where it is.")
    return bottom, top


def _flights(
    kind: str, link: LinkEntry, elevations: Mapping[float, float], mode: Mode, notes: list[str]
) -> Iterator[tuple[tuple[Landing, Landing], dict[str, Any]]]:
    levels = _levels(link, elevations)
    bottom, top = _ends(link)
    drawn = [end.length for end in (bottom, top) if end.geom_type == "LineString"]
    if bottom is top and bottom.length > _WIDEST_MOUTH_M:
        drawn = []
    width = link.width_m or min(drawn, default=0) or min(map(_room_m, (bottom, top)))
    if kind != "lift" and not (link.width_m or drawn):
        notes.append(f"{link.name} has no width_m, and is taken as {width:g} m wide.")

    # A lift is waited for once, however far it goes, so it joins every pair of its levels.
    for low, high in combinations(levels, 2) if kind == "lift" else pairwise(levels):
        rise = elevations[high] - elevations[low]
        if isinstance(link, LiftEntry):
            stops = levels.index(high) - levels.index(low)
            length = rise
            time = link.wait_s + (link.time_s * stops if link.time_s else rise / LIFT_SPEED_M_S)
        else:
            run = bottom.centroid.distance(top.centroid)
            if link.length_m and link.length_m < 0.99 * run:
                raise InputError(
                    f"{link.name} has length_m = {link.length_m:g}, but its ends are {run:.3g} m "
                    "apart. Give the length along the slope."
                )
            if run < _LEAST_RUN[kind] * rise:
                run = _USUAL_RUN[kind] * rise
            length = link.length_m or math.hypot(run, rise)
            if not link.length_m:
                notes.append(f"{link.name} has no length_m, and is taken as {length:.1f} m long.")
            speed = STAIR_SPEED_M_S if kind == "stair" else mode.speed_m_s
            time = link.time_s or length / speed
        about = {"kind": kind, "name": link.name, "width_m": width}
        yield (
            (Landing(low, bottom), Landing(high, top)),
            about | {"length": length, "travel_time": time},
        )


def _room_m(end: Shape) -> float:
    """The usual width, unless an area is drawn narrower. A mere strip marks only the mouth."""
    across_m = 2 * shapely.maximum_inscribed_circle(end).length if end.area else 0
    return round(across_m, 2) if _STRIP_M < across_m < USUAL_WIDTH_M else USUAL_WIDTH_M


def _levels(link: LinkEntry, known: Mapping[float, float]) -> list[float]:
    levels = sorted(set(link.levels or known))
    listed = ", ".join(f"{level:g}" for level in known)
    if missing := [level for level in levels if level not in known]:
        raise InputError(
            f"{link.name} leads nowhere: there is no level {missing[0]:g}, only {listed}."
        )
    if len(levels) < 2:
        raise InputError(f"{link.name} leads nowhere: it needs two levels, out of {listed}.")
    return levels
