"""Turn-by-turn steps. Manoeuvres and modifiers use OSRM's words."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from routeq.routing.directions.course import Course, Mark
from routeq.routing.directions.indoors import across_storeys, links_of, with_links
from routeq.routing.directions.streets import along_streets

if TYPE_CHECKING:
    from routeq.routing.route import Route

_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_ON_A_PLAN = ("up", "up-right", "right", "down-right", "down", "down-left", "left", "up-left")
_LINKS = {"stair": "the stairs", "ramp": "the ramp", "lift": "the lift"}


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


def directions(route: "Route") -> list[Step]:
    network, (points, first), course = route.network, route.outline, Course(route)
    marks, end = [], len(route.edges)
    if end:
        links = links_of(course)
        marks = across_storeys(course, links) if network.cell_m else along_streets(course)
        marks = with_links(course, marks, links)
    marks.append(Mark(end, "arrive", "straight", "", course.before.item(-1), 0))
    says_level = any(course.levels) or network.cell_m
    steps = []
    for at, (mark, following) in enumerate(pairwise([*marks, marks[-1]])):
        pieces = slice(mark.piece, following.piece)
        point = min(int(first[mark.piece]), len(points) - 1)
        length = float(route.piece_lengths_m[pieces].sum())
        level = course.level(mark.piece)
        if mark.maneuver in _LINKS:
            instruction = _link_instruction(route, mark, level, course.level(following.piece))
        else:
            instruction = _instruction(route, mark, _onto(course, marks, at))
            if level is not None and says_level:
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


def _onto(course: Course, marks: list[Mark], at: int) -> str:
    """The words after a manoeuvre that say where it leads."""
    piece, maneuver, _, name, *_ = marks[at]
    if name:
        stays = at and maneuver in ("turn", "fork") and name == marks[at - 1].name
        return f" to stay on {name}" if stays else f" onto {name}"
    if maneuver != "arrive" and course.network.text("highway", course.edges[piece]).endswith(
        "_link"
    ):
        return next((f" toward {later.name}" for later in marks[at:] if later.name), "")
    return ""


def _instruction(route: "Route", mark: Mark, onto: str) -> str:
    network = route.network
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


def _link_instruction(route: "Route", mark: Mark, level: float | None, onward: float | None) -> str:
    way = f"Take {_LINKS[mark.maneuver]}" + (f" ({mark.name})" if mark.name else "")
    if level is None or onward is None or level == onward:
        return way
    return f"{way} {'up' if onward > level else 'down'} to {route.network.level_label(onward)}"
