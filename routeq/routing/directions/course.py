"""A route as its directions see it: in metres, with a bearing and a level at each of its edges."""

from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from routeq.geo import metres_per_unit
from routeq.kernels.arrays import Floats
from routeq.kernels.bearings import bearings

if TYPE_CHECKING:
    from routeq.routing.route import Route

STRAIGHT_DEGREES, SLIGHT_DEGREES = 20, 50
_BENDS = {
    STRAIGHT_DEGREES: "straight",
    SLIGHT_DEGREES: "slight {}",
    130: "{}",
    172: "sharp {}",
    181: "uturn",
}
_LOOK_POINTS = 20  # enough to span the distance over which a bearing is taken

Degrees = TypeVar("Degrees", float, Floats)


class Mark(NamedTuple):
    """Where a step begins, as the index of an edge of the route."""

    piece: int
    maneuver: str
    modifier: str
    name: str
    before: float
    after: float
    exit: int | None = None


def angle(before: Degrees, after: Degrees) -> Degrees:
    """Degrees to the right."""
    return (after - before + 180) % 360 - 180


def bend(before: float, after: float) -> str:
    """A change of bearing, as one of OSRM's modifiers."""
    degrees = angle(before, after)
    words = next(words for limit, words in _BENDS.items() if abs(degrees) < limit)
    return words.format("right" if degrees > 0 else "left")


class Course:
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

        # The pieces on which the route turns back. Looking past one would reverse a bearing.
        self.u_turns = np.flatnonzero(self.network.twin[route.edges[:-1]] == route.edges[1:]) + 1
        end = len(points) - 1
        at = np.minimum(self.first.astype(np.int64), end)
        behind, ahead = np.maximum(at - _LOOK_POINTS, 0), np.minimum(at + _LOOK_POINTS, end)
        for turn in at[self.u_turns].tolist():
            behind[(behind < turn) & (turn < at)] = ahead[(at < turn) & (turn < ahead)] = turn
        # The bearings into and out of the start of each piece, and of the goal.
        self.before: Floats = (bearings(self.points, at, behind) + 180) % 360
        self.after: Floats = bearings(self.points, at, ahead)

    def level(self, piece: int) -> float | None:
        return self.levels[piece] if self.levels else None

    def bearings(self, piece: int) -> tuple[float, float]:
        return self.before.item(piece), self.after.item(piece)

    def texts(self, attribute: str) -> list[str]:
        """By piece: a text attribute of its edge."""
        codes, texts = self.network.edge_texts.get(attribute), self.network.texts
        if codes is None:
            return [""] * len(self.edges)
        return [texts[code] for code in codes.take(self.route.edges).tolist()]
