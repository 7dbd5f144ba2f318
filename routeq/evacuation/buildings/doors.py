"""Doors that hold smoke back: which they are, and when people have them open."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.buildings.layout import Layout
from routeq.evacuation.buildings.locations import locations_of
from routeq.evacuation.entries import ClosedDoor
from routeq.geo import Shape
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.crowd.state import Records
from routeq.network.places import Places
from routeq.network.storeys import DrawnDoor

OPEN_FOR_S = 3.0  # for each person who passes a self-closing door (C/VM2)
MISS_M = 0.5  # how far from its doorway a door may be given
WIDEST_M = 2.4  # Two leaves of 1.2 m. A wider gap in a room's walls is taken to have no door.
_LONGEST_S = 7200  # Smoke is not followed for longer.
_FRAME_M = 0.1  # beside a leaf: its frame, which plans leave out
_NARROWER = 0.75  # than the floor beside it, for an opening to part two rooms


class Passages(NamedTuple):
    """For each time that somebody went through an opening."""

    opening: Counts
    from_s: Floats  # when they came up to it
    until_s: Floats  # when they were clear of it

    @classmethod
    def of(cls, layout: Layout, runs: Sequence[Records]) -> "Passages":
        """Those in some runs, given the strides of each."""
        found = [cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))]
        for unsorted in runs:
            strides = unsorted[np.argsort(unsorted["person"], kind="stable")]
            side = layout.steps.side[strides["step"]]
            taken = np.flatnonzero(side >= 0)
            around = np.clip([taken - 1, taken + 1], 0, len(strides) - 1)
            is_own = strides["person"][around] == strides["person"][taken]
            from_s, until_s = strides["at_s"][np.where(is_own, around, taken)]
            until_s = np.maximum(until_s, from_s + OPEN_FOR_S)
            found.append(cls(layout.sides.opening[side[taken]], from_s, until_s))
        return cls.joined(found)

    @classmethod
    def joined(cls, parts: Sequence["Passages"]) -> "Passages":
        """Those of several sets together."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def throughout(cls, openings: Counts) -> "Passages":
        """As if some openings were in use from the alarm on."""
        return cls(openings, np.zeros(len(openings)), np.full(len(openings), float(_LONGEST_S)))


class ClosedDoors(NamedTuple):
    """The doors that are shut at the start, in the order of the layout's openings."""

    opening: Counts
    self_closing: Flags
    holds_flames: Flags

    def is_open(self, used: Passages, from_s: float, seconds: int) -> Flags:
        """By second after a time, and by door. One that has no closer is left open."""
        own = np.isin(used.opening, self.opening)
        door = self.opening.searchsorted(used.opening[own])
        until_s = np.where(self.self_closing[door], used.until_s[own], np.inf)
        users = np.zeros((seconds + 1, len(self.opening)), np.int32)
        for times_s, change in ((used.from_s[own], 1), (until_s, -1)):
            second = np.rint(times_s - from_s).clip(0, seconds).astype(np.int64)
            np.add.at(users, (second, door), change)
        return np.asarray(users.cumsum(axis=0, dtype=np.int32)[:-1] > 0)

    def opened_more(self, run: Passages, known: Passages) -> Counts:
        """The openings whose doors a run has open in any second that is not yet known."""
        seconds = int(np.concatenate([run.until_s, known.until_s]).max(initial=0)) + 2
        now, before = (self.is_open(used, 0.0, min(seconds, _LONGEST_S)) for used in (run, known))
        return np.asarray(self.opening[(now & ~before).any(axis=0)])

    def edges_holding_flames(self, layout: Layout) -> Counts:
        """The network's edges through the doors that flames do not pass."""
        through = layout.sides.steps
        opening = layout.sides.opening[layout.steps.side[through]]
        held = through[np.isin(opening, self.opening[self.holds_flames])]
        return np.asarray(layout.steps.edges[held, 0], np.int64)


def widths_m(layout: Layout, part: Counts) -> Floats:
    """By part of the floor, given each node's: the widest circle that fits it."""
    width_m = np.zeros(part.max() + 1)
    np.maximum.at(width_m, part, 2 * layout.clearance_m)
    return width_m


def is_doorway(layout: Layout) -> Flags:
    """By opening: whether it parts two rooms. A line across a corridor, from a jamb, does not."""
    sides = layout.sides
    beside_m = np.zeros(len(layout.openings))
    np.maximum.at(beside_m, sides.opening, widths_m(layout, layout.compartment)[sides.compartment])
    return np.asarray([one.width_m for one in layout.openings] < _NARROWER * beside_m)


def fill(leaves: Sequence[DrawnDoor], doorway: Shape, *traits: str) -> bool:
    """Whether those of a doorway's leaves that have some traits reach from jamb to jamb.

    A point is the middle of its leaf. With no width it is taken to reach, if no leaf lacks a trait.
    """
    own = [leaf for leaf in leaves if all(getattr(leaf, trait) for trait in traits)]
    unstated_m = np.inf if len(own) == len(leaves) else 0.0
    spans_m = [(doorway.length, doorway.length)]
    for leaf in own:
        along_m = doorway.project(shapely.points(shapely.get_coordinates(leaf.shape)))
        half_m = 0.0 if leaf.shape.length else (leaf.width_m or unstated_m) / 2
        spans_m.append((along_m.min() - half_m, along_m.max() + half_m))
    from_m, to_m = np.array(sorted(spans_m)).T
    filled_m = np.maximum.accumulate(np.append(0, to_m[:-1]))
    return bool(own and (from_m - filled_m).max() <= _FRAME_M + 1e-6)


def closed_doors(entries: Sequence[ClosedDoor], places: Places, layout: Layout) -> ClosedDoors:
    """Find the doorways that a scenario's `[[doors]]` mean, and the plan's self-closing ones.

    A door with no closer may be left open, so it holds no flames. Nor does one that only the plan
    gives, unless it is fire rated. A plan's leaves shut a doorway only if they fill it.

    Args:
        entries: Each is a point or a line at a doorway, or an area or a room with all its doors.
        places: Those of the building.
        layout: It has the doorways.

    Returns:
        The doors.

    Raises:
        InputError: If an entry is at no doorway.
    """
    shapes = np.array([opening.shape for opening in layout.openings], object)
    levels = np.array([one.level if one.kind == "door" else np.nan for one in layout.openings])
    traits: dict[int, tuple[bool, bool]] = {}  # by opening: it closes itself, and holds flames
    # A room has no door at every neck. Where the plan draws doors, it has just those.
    has_door = is_doorway(layout) & [one.width_m <= WIDEST_M for one in layout.openings]
    has_door &= ~np.isin(levels, [door.level for door in places.network.doors])
    leaves: dict[int, list[DrawnDoor]] = defaultdict(list)  # by opening
    for door in places.network.doors:
        middle = door.shape.centroid
        near = np.flatnonzero((levels == door.level) & shapely.dwithin(shapes, middle, MISS_M))
        if len(near):
            gap_m = shapely.distance(shapely.centroid(shapes[near]), middle)
            leaves[near.item(gap_m.argmin())].append(door)
    for opening, own in leaves.items():
        has_door[opening] = fill(own, shapes[opening])
        if fill(own, shapes[opening], "self_closing"):
            traits[opening] = True, fill(own, shapes[opening], "self_closing", "fire_rated")
    for entry in entries:
        for location in locations_of(entry, places, "A door")[1]:
            gap_m = shapely.distance(shapes, location.shape)
            gap_m[levels != location.level] = np.inf
            if location.shape.area:
                gap_m[~(has_door & shapely.covers(location.shape.buffer(MISS_M), shapes))] = np.inf
            if gap_m.min() > MISS_M:
                x, y = location.shape.centroid.coords[0]
                raise InputError(
                    f"The door at {x:.6g},{y:.6g} on level {location.level:g} is at no doorway "
                    f"between two rooms. Give a point within {MISS_M:g} m of one, or a room "
                    "that has a door."
                )
            reach_m = MISS_M if location.shape.area else gap_m.min() + 1e-6
            found = np.flatnonzero(gap_m <= reach_m).tolist()
            traits |= dict.fromkeys(found, (entry.self_closing, entry.self_closing))
    openings = sorted(traits)
    flags = np.array([traits[opening] for opening in openings], bool).reshape(-1, 2)
    return ClosedDoors(np.array(openings, np.int64), *flags.T)
