"""Where a step begins on streets: at turns, forks, roundabouts and changes of road."""

import numpy as np

from routeq.kernels.bearings import bearings, other_ways
from routeq.kernels.lines import trace
from routeq.routing.directions.course import (
    SLIGHT_DEGREES,
    STRAIGHT_DEGREES,
    Course,
    Mark,
    angle,
    bend,
)

_FORK_DEGREES = 35


def along_streets(course: Course) -> list[Mark]:
    edges, junctions, names = course.edges, _Junctions(course), _names(course)
    is_round = [kind in ("roundabout", "circular") for kind in course.texts("junction")]
    refs, stands_out = course.texts("ref"), junctions.stand_out()
    marks = [Mark(0, "depart", "straight", names[0], 0, course.after.item(0))]
    named = 0  # the last piece that has a name, or begins a step
    for piece in range(1, len(edges)):
        name, last = names[piece], max(named, marks[-1].piece)
        renamed, named = name not in ("", names[last]), piece if name else named
        if not (renamed or stands_out[piece] or is_round[piece] or is_round[piece - 1]):
            continue
        if course.route.enter[piece] > 0 and edges[piece] == edges[piece - 1]:
            continue  # passing a via point, or the rim of a hazard
        before, after = course.bearings(piece)
        if is_round[piece - 1] and marks[-1].maneuver == "roundabout":
            passed = not is_round[piece] or bool(junctions.other_ways(piece))
            marks[-1] = marks[-1]._replace(name=name, exit=(marks[-1].exit or 0) + passed)
        elif is_round[piece] and not is_round[piece - 1]:
            marks.append(Mark(piece, "roundabout", bend(before, after), name, before, after, 0))
        elif edges[piece] == course.network.twin[edges[piece - 1]]:
            marks.append(Mark(piece, "continue", "uturn", name, before, after))
        elif maneuver := junctions.maneuver(piece, name, renamed=renamed):
            # It is the same road, whatever a bridge on it is called.
            keeps_number = _numbers(refs[piece]) & _numbers(refs[last])
            if not (keeps_number and maneuver[0] == "new name"):
                marks.append(Mark(piece, *maneuver, name, before, after))
    return marks


def _names(course: Course) -> list[str]:
    """By piece: the street's name or number or, in a network of places, the next place."""
    network, own = course.network, zip(course.texts("name"), course.texts("ref"), strict=True)
    names = [name or ref for name, ref in own]
    if "highway" in network.edge_texts:
        return names
    heads = network.head[course.route.edges].tolist()
    return [
        name or f"the way to {network.node_label(head)}"
        for name, head in zip(names, heads, strict=True)
    ]


def _numbers(ref: str) -> set[str]:
    return set(ref.replace(" ", "").split(";")) - {""}


class _Junctions:
    """The ways that a route passes by."""

    def __init__(self, course: Course) -> None:
        self.course, network = course, course.network
        # For each: the piece that is taken instead, its edge, and its bearing.
        self.pieces, self.others = other_ways(
            network.moves, network.tail, network.twin, course.route.edges
        )
        whole = np.zeros(len(self.others)), np.ones(len(self.others))
        points, first = trace(network.lines, self.others, *whole, False)
        starts = first.astype(np.int64)
        self.bearings = bearings(points * course.scale, starts[:-1], starts[1:] - 1)

    def stand_out(self) -> list[bool]:
        """By piece: whether its junction's shape may call for a step. Few do."""
        before, after = self.course.before[self.pieces], self.course.after[self.pieces]
        bends = abs(angle(before, after)) >= STRAIGHT_DEGREES
        found = np.zeros(len(self.course.edges), bool)
        found[self.pieces[bends | (abs(angle(after, self.bearings)) < _FORK_DEGREES)]] = True
        found[self.course.u_turns] = True
        return list(found.tolist())

    def other_ways(self, piece: int) -> list[tuple[int, float]]:
        rows = slice(self.pieces.searchsorted(piece), self.pieces.searchsorted(piece + 1))
        return list(zip(self.others[rows].tolist(), self.bearings[rows].tolist(), strict=True))

    def maneuver(self, piece: int, name: str, *, renamed: bool) -> tuple[str, str] | None:
        """What to say where a piece starts, if anything."""
        network, (before, after) = self.course.network, self.course.bearings(piece)
        modifier = bend(before, after)
        others = self.other_ways(piece) if network.has_coordinates else []
        if others and abs(angle(before, after)) >= SLIGHT_DEGREES:
            return "turn", modifier
        for other, bearing in others:
            obvious = not renamed and name not in ("", network.street(other))
            straighter = abs(angle(before, bearing)) < abs(angle(before, after))
            if abs(angle(after, bearing)) < _FORK_DEGREES and (straighter or not obvious):
                return "fork", "slight right" if angle(bearing, after) > 0 else "slight left"
            if straighter and modifier != "straight":
                return "turn", modifier
        if renamed:
            return "new name" if modifier == "straight" or not others else "turn", modifier
        return None
