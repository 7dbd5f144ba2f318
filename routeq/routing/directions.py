"""Turn-by-turn steps. Manoeuvres and modifiers use OSRM's words."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
import shapely

from routeq.geo import metres_per_unit
from routeq.kernels.arrays import Counts, Floats, Indices
from routeq.kernels.bearings import bearings, other_ways
from routeq.kernels.lines import trace
from routeq.network.storeys import part_on
from routeq.routing.closures import near_m

if TYPE_CHECKING:
    from routeq.routing.route import Route

_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_ON_A_PLAN = ("up", "up-right", "right", "down-right", "down", "down-left", "left", "up-left")
_BENDS = ((20, "straight"), (50, "slight {}"), (130, "{}"), (172, "sharp {}"), (181, "uturn"))
_FORK_DEGREES = 35
_LANDING_M = 6.0
_LINKS = {"stair": "the stairs", "ramp": "the ramp", "lift": "the lift"}

Degrees = TypeVar("Degrees", float, Floats)


@dataclass(frozen=True)
class Step:
    """A manoeuvre, and the stretch up to the next one."""

    instruction: str
    maneuver: str  # depart, turn, new name, continue, fork, roundabout, arrive; stair, ramp or lift
    modifier: str  # straight, uturn, or left or right, perhaps after slight or sharp
    name: str
    length_m: float | None
    time_s: float
    location: tuple[float, float] | None  # x first
    bearing_before: int
    bearing_after: int
    first_point: int  # in the route's geometry
    exit: int | None = None  # of a roundabout
    level: float | None = None  # where it starts, on a map that has levels

    def __str__(self) -> str:
        return self.instruction


class _Mark(NamedTuple):
    """Where a step begins, as the index of an edge of the route."""

    piece: int
    maneuver: str
    modifier: str
    name: str
    before: float
    after: float
    exit: int | None = None


def directions(route: "Route") -> list[Step]:
    network, (points, first) = route.network, route.outline
    marks, guide = [], _Guide(route)
    if len(route.edges):
        marks = guide.across_storeys() if network.cell_m else guide.along_streets()
        marks = guide.with_links(marks)
    arrival = _Mark(len(route.edges), "arrive", "straight", "", guide.final_bearing(), 0)
    steps = []
    for mark, following in pairwise([*marks, arrival, arrival]):
        pieces = slice(mark.piece, following.piece)
        point = min(int(first[mark.piece]), len(points) - 1)
        length = float(route.piece_lengths_m[pieces].sum())
        level, onward = guide.level(mark.piece), guide.level(following.piece)
        instruction = _instruction(route, mark)
        if mark.maneuver in _LINKS:
            instruction = _link_instruction(route, mark, level, onward)
        elif level is not None and (guide.leaves_the_ground or network.cell_m):
            instruction += f", on {network.level_label(level)}"
        steps.append(
            Step(
                instruction=instruction,
                maneuver=mark.maneuver,
                modifier=mark.modifier,
                name=mark.name,
                length_m=None if math.isnan(length) else length,
                time_s=float(route.piece_times_s[pieces].sum()),
                location=tuple(points[point].tolist()) if network.has_coordinates else None,
                bearing_before=round(mark.before) % 360,
                bearing_after=round(mark.after) % 360,
                first_point=point,
                exit=mark.exit,
                level=level,
            )
        )
    return steps


def _angle(before: Degrees, after: Degrees) -> Degrees:
    """Degrees to the right."""
    return (after - before + 180) % 360 - 180


def _modifier(before: float, after: float) -> str:
    angle = _angle(before, after)
    words = next(words for limit, words in _BENDS if abs(angle) < limit)
    return words.format("right" if angle > 0 else "left")


class _Guide:
    """Decides where a route needs a new step."""

    def __init__(self, route: "Route") -> None:
        self.route, self.network = route, route.network
        points, self.first = route.outline
        self.scale = metres_per_unit(points[0, 1], on_earth=self.network.on_earth)
        self.scale[1] *= -1 if self.network.y_down else 1
        self.points: Floats = points * self.scale
        self.edges: list[int] = route.edges.tolist()
        self.levels: list[float] = []  # where each piece starts, and where the last ends
        if len(self.network.levels) > 1:
            along = map(self.network.level_along, self.edges, route.enter.tolist())
            self.levels = [*along, route.stops[-1].level]
        self.leaves_the_ground = any(self.levels)

    def level(self, piece: int) -> float | None:
        return self.levels[piece] if self.levels else None

    @cached_property
    def links(self) -> list[tuple[str, int, int]]:
        """The kind, first piece and end of each run of stairs, ramps or lifts."""
        if "kind" not in self.network.edge_texts:
            return []

        def link(piece: int) -> tuple[str, str]:
            edge = self.edges[piece]
            kind = self.network.text("kind", edge)
            return (kind, self.network.text("name", edge)) if kind in _LINKS else ("", "")

        runs: list[tuple[str, int, int]] = []
        for (kind, name), pieces in groupby(range(len(self.edges)), link):
            run = list(pieces)
            first, end = run[0], run[-1] + 1
            if (
                kind
                and runs
                and link(runs[-1][1]) == (kind, name)
                and self._is_landing(*runs[-1][1:], first, end)
            ):
                first = runs.pop()[1]
            if kind:
                runs.append((kind, first, end))
        return runs

    def _is_landing(self, first: int, end: int, next_first: int, next_end: int) -> bool:
        """Whether a few paces join two flights that both go up, or both down."""
        a, b, c, d = (self.level(piece) or 0 for piece in (first, end, next_first, next_end))
        between_m = float(self.route.piece_lengths_m[end:next_first].sum())
        return (b - a) * (d - c) > 0 and between_m < _LANDING_M

    def with_links(self, marks: list[_Mark]) -> list[_Mark]:
        """Each run of stairs, ramps or lifts is a step of its own."""
        by_piece = {mark.piece: mark for mark in marks}
        for kind, first, end in self.links:
            for piece in range(first + 1, end):
                by_piece.pop(piece, None)
            for piece, maneuver in ((first, kind), (end, "continue")):
                if piece < len(self.edges) and (piece == first or piece not in by_piece):
                    name, turn = self.network.street(self.edges[piece]), self._bearings(piece)
                    modifier = "straight" if piece == first else _modifier(*turn)
                    by_piece[piece] = _Mark(piece, maneuver, modifier, name, *turn)
        onward = [by_piece[piece] for piece in sorted(by_piece)]
        # Callers count on a first step that departs, even where it has no length.
        return (
            [marks[0], *onward]
            if marks and onward[0].maneuver != "depart" and not self.network.cell_m
            else onward
        )

    def final_bearing(self) -> float:
        last = len(self.points) - 1
        return self._bearing(last, max(last - 19, 0)) + 180

    def across_storeys(self) -> list[_Mark]:
        ends = [0, *(end for _, *run in self.links for end in run), len(self.edges)]
        stretches = zip(ends[::2], ends[1::2], strict=True)
        return [
            mark
            for first, end in stretches
            if first < end
            for mark in self._across_floor(first, end)
        ]

    def _across_floor(self, first: int, end: int) -> list[_Mark]:
        """Straight stretches, with the zigzag of cells smoothed away."""
        points = slice(self.first[first], self.first[end] + 1)
        numbered = shapely.linestrings(np.c_[self.points, np.arange(len(self.points))][points])
        outline = numbered.simplify(0.7 * (self.network.cell_m or 0), preserve_topology=False)
        corners = shapely.get_coordinates(outline, include_z=True)[:, 2].astype(int).tolist()
        corners = self._needed(corners, self.network.level_along(self.edges[first], 0))
        marks: list[_Mark] = []
        for corner, following in pairwise(corners):
            piece = int(self.first.searchsorted(corner))
            after = math.degrees(math.atan2(*self.points[following] - self.points[corner])) % 360
            if not marks:
                marks.append(
                    _Mark(first, "continue" if first else "depart", "straight", "", 0, after)
                )
            elif (modifier := _modifier(marks[-1].after, after)) != "straight":
                marks.append(_Mark(piece, "turn", modifier, "", marks[-1].after, after))
        return marks

    def _needed(self, corners: list[int], level: float) -> list[int]:
        """Drop the corners that the grid alone made: those with open floor across them."""
        points, walkable = self.route.outline[0], self.network.storeys[level].walkable
        shapely.prepare(walkable)
        closed = part_on(np.array([c.area for c in self.route.closures if c.area], object), level)
        kept = corners[:1]
        for corner, following in pairwise(corners[1:]):
            across = shapely.linestrings(points[[kept[-1], following]])
            # Merely touching a wall will not do: two walls may meet at a corner.
            is_open = walkable.contains_properly(across)
            if not is_open or closed.dwithin(across, near_m(self.network)):
                kept.append(corner)
        return [*kept, corners[-1]]

    def along_streets(self) -> list[_Mark]:
        network, edges = self.network, self.edges
        is_round = [kind in ("roundabout", "circular") for kind in self._texts("junction")]
        names, stands_out = self._names, self._forks_and_bends()
        marks = [_Mark(0, "depart", "straight", names[0], 0, self._bearings(0)[1])]
        for piece in range(1, len(edges)):
            is_plain = not (stands_out[piece] or is_round[piece] or is_round[piece - 1])
            if is_plain and names[piece] in ("", marks[-1].name):
                continue
            if self.route.enter[piece] > 0 and edges[piece] == edges[piece - 1]:
                continue  # passing a via point, or the rim of a hazard
            name, (before, after) = self._names[piece], self._bearings(piece)
            modifier = _modifier(before, after)
            if is_round[piece - 1] and marks[-1].maneuver == "roundabout":
                passed = not is_round[piece] or bool(self._other_ways(piece))
                marks[-1] = marks[-1]._replace(name=name, exit=(marks[-1].exit or 0) + passed)
            elif is_round[piece] and not is_round[piece - 1]:
                marks.append(_Mark(piece, "roundabout", modifier, name, before, after, 0))
            elif edges[piece] == network.twin[edges[piece - 1]]:
                marks.append(_Mark(piece, "continue", "uturn", name, before, after))
            elif maneuver := self._maneuver(piece, name != marks[-1].name, before, after):
                marks.append(_Mark(piece, *maneuver, name, before, after))
        return marks

    def _maneuver(
        self, piece: int, renamed: bool, before: float, after: float
    ) -> tuple[str, str] | None:
        """What to say at a node, if anything."""
        network, modifier, name = self.network, _modifier(before, after), self._names[piece]
        others = self._other_ways(piece) if network.has_coordinates else []
        if others and abs(_angle(before, after)) >= _BENDS[1][0]:
            return "turn", modifier
        for other, bearing in others:
            obvious = not renamed and name not in ("", network.street(other))
            straighter = abs(_angle(before, bearing)) < abs(_angle(before, after))
            if abs(_angle(after, bearing)) < _FORK_DEGREES and (straighter or not obvious):
                return "fork", "slight right" if _angle(bearing, after) > 0 else "slight left"
            if straighter and modifier != "straight":
                return "turn", modifier
        if renamed and name:
            return "new name" if modifier == "straight" or not others else "turn", modifier
        return None

    @cached_property
    def _names(self) -> list[str]:
        """By piece: the street's name or, in a network of places, the next place."""
        network, own = self.network, zip(self._texts("name"), self._texts("ref"), strict=True)
        names = [name or ref for name, ref in own]
        if "highway" in network.edge_texts:
            return names
        heads = network.head[self.route.edges].tolist()
        return [
            name or f"the way to {network.node_label(head)}"
            for name, head in zip(names, heads, strict=True)
        ]

    def _bearings(self, piece: int) -> tuple[float, float]:
        before, after = self._bearings_by_piece
        return before.item(piece), after.item(piece)

    @cached_property
    def _bearings_by_piece(self) -> tuple[Floats, Floats]:
        at = self.first[:-1].astype(np.int64)
        first, last = np.maximum(at - 20, 0), np.minimum(at + 19, len(self.points) - 1)
        for turn in at[self._u_turns].tolist():  # Looking past one would give the opposite bearing.
            first[(first < turn) & (turn < at)] = last[(at < turn) & (turn < last)] = turn
        return (bearings(self.points, at, first) + 180) % 360, bearings(self.points, at, last)

    @cached_property
    def _u_turns(self) -> Counts:
        """The pieces on which the route turns back."""
        edges = self.route.edges
        return np.flatnonzero(self.network.twin.take(edges[:-1]) == edges[1:]) + 1

    def _bearing(self, first: int, last: int) -> float:
        return float(bearings(self.points, np.array([first]), np.array([last]))[0])

    @cached_property
    def _junctions(self) -> tuple[Counts, Indices, Floats]:
        """For each way that the route passes by: the piece taken instead, its edge, its bearing."""
        network = self.network
        pieces, others = other_ways(network.moves, network.tail, network.twin, self.route.edges)
        whole = np.zeros(len(others)), np.ones(len(others))
        points, first = trace(network.lines, others, *whole, False)
        starts = first.astype(np.int64)
        return pieces, others, bearings(points * self.scale, starts[:-1], starts[1:] - 1)

    def _other_ways(self, piece: int) -> list[tuple[int, float]]:
        pieces, others, setting_off = self._junctions
        rows = slice(pieces.searchsorted(piece), pieces.searchsorted(piece + 1))
        return list(zip(others[rows].tolist(), setting_off[rows].tolist(), strict=True))

    def _forks_and_bends(self) -> list[bool]:
        """By piece: whether its junction's shape may call for a step. Few do."""
        (pieces, _, setting_off), (before, after) = self._junctions, self._bearings_by_piece
        bends = abs(_angle(before, after))[pieces] >= _BENDS[0][0]
        found = np.zeros(len(self.edges), bool)
        found[pieces[bends | (abs(_angle(after[pieces], setting_off)) < _FORK_DEGREES)]] = True
        found[self._u_turns] = True
        return list(found.tolist())

    def _texts(self, attribute: str) -> list[str]:
        codes, texts = self.network.edge_texts.get(attribute), self.network.texts
        if codes is None:
            return [""] * len(self.edges)
        return [texts[code] for code in codes.take(self.route.edges).tolist()]


def _instruction(route: "Route", mark: _Mark) -> str:
    network, onto = route.network, f" onto {mark.name}" if mark.name else ""
    if mark.maneuver == "arrive":
        return f"Arrive at {route.goal}"
    if not network.has_coordinates:
        return f"Take {mark.name}"
    if mark.maneuver == "depart" or (mark.maneuver == "continue" and network.cell_m):
        heading = (_COMPASS if network.on_earth else _ON_A_PLAN)[round(mark.after / 45) % 8]
        plan = "" if network.on_earth else " on the plan"
        return f"Head {heading}{plan}" + (f" along {mark.name}" if mark.name else "")
    if mark.maneuver == "roundabout":
        leaving = f", and take exit {mark.exit}{onto}" if mark.exit else ""
        return f"Enter the roundabout{leaving}"
    if mark.modifier == "uturn":
        return f"Make a U-turn{onto}"
    if mark.maneuver == "fork":
        return f"Keep {mark.modifier.removeprefix('slight ')}{onto}"
    if mark.maneuver == "new name" or (mark.maneuver, mark.modifier) == ("continue", "straight"):
        return f"Continue{onto}"
    return f"Turn {mark.modifier}{onto}"


def _link_instruction(
    route: "Route", mark: _Mark, level: float | None, onward: float | None
) -> str:
    way = f"Take {_LINKS[mark.maneuver]}" + (f" ({mark.name})" if mark.name else "")
    if level is None or onward is None or level == onward:
        return way
    return f"{way} {'up' if onward > level else 'down'} to {route.network.level_label(onward)}"
