"""A plan in force, as a wayfinder needs it: its groups, its hazards, its clock and its callers."""

import hashlib
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

import numpy as np
import shapely

from routeq.evacuation.inputs.hazards import Hazards
from routeq.evacuation.live.callers import Callers
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import Placement
from routeq.evacuation.streets.closed_aside import ClosedAside
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.learning.values import Ends, Values
from routeq.network.network import Network
from routeq.network.public import public_part
from routeq.network.snapping import SnappedPoint
from routeq.routing.closures import Closure, is_barred
from routeq.routing.public import on_public_streets

# Its multiples, less their whole parts, cover 0 to 1 evenly however many of them are taken.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(eq=False)
class LivePlan:
    """Plain data that can be pickled, which the wayfinders of all threads share.

    Attributes:
        problem: Without a router's closures, which may be lifted.
        plan: The groups that callers join, sorted by origin.
        shut_s: By exit, when it shuts.
        near_m: A caller this close to where people start counts as one of them.
        stage_s: The times at which what the scenario closes changes.
        stages: What is closed before the first of those times, and after each.
        origin_of: By node, the origin whose groups a caller there joins, or -1.
        hazards: On streets, to time what is not a whole edge.
        has_approaches: Whether callers must first get to a street, on foot or by a private road.
        untenable_s: In a building, by node, when smoke or heat makes it untenable.
        kept_for_others: In a building, the refuges in which callers have no room.
        aside: What the scenario's closures shut besides public streets.
        around: In the service, the ids of the closures that the plan goes round.
        started: In the service, the Unix time of the order to leave.
        callers: Those who were sent to a shelter without joining a group.
    """

    problem: Placement
    plan: Plan
    shut_s: Floats
    near_m: float
    stage_s: list[float]
    stages: list[tuple[Closure, ...]]
    origin_of: Counts
    hazards: Hazards | None = None
    has_approaches: bool = False
    untenable_s: Floats | None = None
    kept_for_others: frozenset[int] = frozenset()
    aside: tuple[ClosedAside, ...] = ()
    around: frozenset[str] = frozenset()
    started: float = 0.0
    callers: Callers = field(default_factory=Callers, init=False)
    _turns: dict[int, int] = field(default_factory=dict, init=False)  # by origin

    @classmethod
    def of(cls, problem: Placement, plan: Plan, shut_s: Floats, near_m: float) -> "LivePlan":
        """Make one from its first four attributes. The groups may be in any order."""
        plan = plan.select(np.argsort(plan.origin, kind="stable"))
        stage_s, stages = _with_barriers(problem, *_with_shut_roads(problem, *_stages(problem)))
        origin_of = _origin_of(problem.network, plan, near_m)
        return cls(problem, plan, shut_s, near_m, stage_s, stages, origin_of)

    def on(self, network: Network) -> "LivePlan":
        """This plan on another copy of its network, so that the service keeps only one."""
        network = public_part(network)
        stages = [tuple(replace(c, network=network) for c in stage) for stage in self.stages]
        return replace(self, problem=replace(self.problem, network=network), stages=stages)

    @cached_property
    def digest(self) -> str:
        """Tells plans apart whose ways, zone or hazards differ, even on the same clock."""
        problem = self.problem
        shapes = [problem.zone, *(outline.shape for outline in problem.outlines)]
        times_s = [problem.unsafe_s, *([] if self.untenable_s is None else [self.untenable_s])]
        digest = hashlib.sha256(repr(self.stage_s).encode())
        for array in self.plan.along(self.plan.people, len(problem.time_s)), *times_s:
            digest.update(array.tobytes())
        for shape in filter(None, shapes):
            digest.update(shape.wkb)
        return digest.hexdigest()

    def clock_s(self, now: float) -> float:
        """A Unix time on the scenario's clock, which stands at 0 until the order to leave.

        Whoever asks early is so promised no more time than the plan has checked.
        """
        return max(now - self.started, 0.0)

    def closed_at(self, clock_s: float) -> tuple[Closure, ...]:
        """What the scenario has closed by a time on its clock."""
        return self.stages[bisect_right(self.stage_s, clock_s)]

    def closed_since_s(self, clock_s: float) -> float:
        """When the stage that `closed_at` gives began."""
        stage = bisect_right(self.stage_s, clock_s)
        return self.stage_s[stage - 1] if stage else 0.0

    def count_callers(self) -> None:
        """Bring `has_room` up to date with the callers whom other processes have sent."""
        if self._has_shelters:
            self.callers.refresh()

    def has_room(self, exit: int) -> bool:
        """Whether an exit can take one more traveller, besides the plan's and the `callers`."""
        return self._fits(exit, self.callers.sent[self.problem.exits[exit].name] + 1)

    def send(self, exit: int) -> bool:
        """Count a caller who is sent to an exit, and return whether it had room for them."""
        if self._spare[exit] == np.inf:
            return self.has_room(exit)
        return self._fits(exit, self.callers.add(self.problem.exits[exit].name))

    def _fits(self, exit: int, travellers: int) -> bool:
        people = travellers * self.problem.people_per_vehicle
        return exit not in self.kept_for_others and self._spare[exit] >= people

    @cached_property
    def _has_shelters(self) -> bool:
        return bool(np.isfinite(self.problem.room).any())

    @cached_property
    def _spare(self) -> list[float]:
        """By exit: the room that the plan leaves."""
        room = self.problem.room
        return list((room - np.bincount(self.plan.exit, self.plan.people, len(room))).tolist())

    @cached_property
    def exit_named(self) -> dict[str, int]:
        """Each exit's index, by its name."""
        return {exit.name: index for index, exit in enumerate(self.problem.exits)}

    def is_hit_by(self, closure: Closure) -> bool:
        """Whether a closure cuts one of the plan's routes, or an exit's last stretch."""
        closure = on_public_streets(closure)
        if self._is_used[closure.edges].any():
            return True
        exits = [self.problem.exits[index] for index in np.unique(self.plan.exit)]
        return any(
            is_barred(spot, closure.parts)
            or spot.edge in closure.edges
            or shapely.intersects(closure.area, _walk_of(spot))
            for exit in exits
            for _, spot in exit.spots
        ) or any(exit.xy and shapely.intersects_xy(closure.area, *exit.xy) for exit in exits)

    @cached_property
    def _is_used(self) -> Flags:
        return self.plan.along(self.plan.people, len(self.problem.time_s)) > 0

    def next_group(self, origin: int, exit: int | None = None) -> int | None:
        """The group for an origin's next caller. They are dealt out in proportion to their sizes.

        Nothing is used up, so that nobody can undo the plan by asking again and again.

        Args:
            origin: A node where people start.
            exit: If given, the answer is the origin's first group that goes there, or else None.
        """
        origins, before, exits = self._by_group
        first = bisect_right(origins, origin - 1)
        stop = bisect_right(origins, origin)
        if exit is not None:
            return next((group for group in range(first, stop) if exits[group] == exit), None)
        # Each origin's count starts elsewhere, so that first callers do not all choose alike.
        turn = self._turns[origin] = self._turns.get(origin, origin) + 1
        person = before[first] + int(turn * _GOLDEN_RATIO % 1 * (before[stop] - before[first]))
        return bisect_right(before, person, first, stop) - 1

    @cached_property
    def _by_group(self) -> tuple[list[int], list[int], list[int]]:
        """Each group's origin, the people in all groups before it, and its exit."""
        plan = self.plan
        return plan.origin.tolist(), [0, *plan.people.cumsum().tolist()], plan.exit.tolist()


def _walk_of(spot: SnappedPoint) -> shapely.Geometry:
    """The straight line between a place and its street."""
    if spot.asked_xy == spot.xy:
        return shapely.points(spot.xy)
    return shapely.linestrings([spot.asked_xy, spot.xy])


def _stages(problem: Placement) -> tuple[list[float], list[tuple[Closure, ...]]]:
    """The times at which the hazard's outline grows, and what is closed before and after each."""
    network = problem.network
    times = []
    stages: list[tuple[Closure, ...]] = [()]
    roads = problem.unsafe_s == 0
    covered: dict[float | None, shapely.Geometry] = {}
    outlines = sorted(problem.outlines, key=lambda outline: outline.from_s)
    for from_s, same_time in groupby(outlines, lambda outline: outline.from_s):
        added: dict[float | None, list[shapely.Geometry]] = {}
        for part in shapely.get_parts(shapely.get_parts([outline.shape for outline in same_time])):
            if part.area:
                level = part.exterior.coords[0][2] if part.has_z else None
                added.setdefault(level, []).append(shapely.force_2d(part))
        for level, parts in added.items():
            covered[level] = shapely.union_all([covered.get(level), shapely.union_all(parts)])
        # As one area, so that whoever is deep inside is led out through all of it.
        areas = [a if level is None else shapely.force_3d(a, level) for level, a in covered.items()]
        times.append(from_s)
        stages.append(
            tuple(
                Closure(network, network.edges_touching(area), area, id=f"scenario-{number}")
                for number, area in enumerate(areas, 1)
            )
        )
        for closure in stages[-1] if from_s <= 0 else ():
            roads[closure.edges] = False
    if roads.any():
        shut = Closure(network, np.flatnonzero(roads).astype(np.uint32), id="scenario-roads")
        stages = [(*stage, shut) for stage in stages]
    return times, stages


def _with_shut_roads(
    problem: Placement, times: list[float], stages: list[tuple[Closure, ...]]
) -> tuple[list[float], list[tuple[Closure, ...]]]:
    """The same, with the lanes that contraflow reverses, and the roads that shut at set times."""
    network = problem.network
    if len(problem.taken_over):
        edges = np.unique(problem.taken_over[:, 1]).astype(np.uint32)
        oncoming = Closure(network, edges, id="scenario-contraflow", is_oncoming=True)
        stages = [(*stage, oncoming) for stage in stages]
    if not (changes := problem.road_changes):
        return times, stages
    shut = [
        Closure(network, changes.edges[opens_s > 0], id="scenario-shut-roads")
        for opens_s in changes.opens_s
    ]
    both = sorted({*times, *changes.from_s[1:].tolist()})
    return both, [
        (*stages[bisect_right(times, at_s)], shut[changes.stage_at(at_s)]) for at_s in (0.0, *both)
    ]


def _with_barriers(
    problem: Placement, times: list[float], stages: list[tuple[Closure, ...]]
) -> tuple[list[float], list[tuple[Closure, ...]]]:
    """The same, with the areas in which roads are shut, such as a bridge half-way along one.

    Somebody on a shut road may drive off it, and without its area might do so across the bridge.
    """
    network = problem.network
    located = []
    for number, one in enumerate(problem.barriers):
        if not one.area.is_empty:
            edges = np.flatnonzero(one.edges).astype(np.uint32)
            located.append((one, Closure(network, edges, one.area, id=f"scenario-shut-{number}")))
    if not located:
        return times, stages

    def stage_at(at_s: float) -> tuple[Closure, ...]:
        # Such a road is open as far as its area, as to a shelter, unless it is shut for all that.
        is_open_up_to = np.zeros(len(network.tail), bool)
        for one, closure in located:
            if at_s < one.until_s:
                starts = network.xy[network.tail[closure.edges]]
                is_open_up_to[closure.edges[~shapely.intersects_xy(one.area, *starts.T)]] = True
        areas = [closure for one, closure in located if one.holds_at(at_s)]
        for one in problem.barriers:
            if one.area.is_empty and one.holds_at(at_s):
                is_open_up_to &= ~one.edges
        rest = (
            c if c.area or c.is_oncoming else replace(c, edges=c.edges[~is_open_up_to[c.edges]])
            for c in stages[bisect_right(times, at_s)]
        )
        return (*rest, *areas)

    ends_s = (at_s for one, _ in located for at_s in (one.from_s, one.until_s))
    both = sorted({*times, *(at_s for at_s in ends_s if 0 < at_s < np.inf)})
    return both, [stage_at(at_s) for at_s in (0.0, *both)]


def _origin_of(network: Network, plan: Plan, near_m: float) -> Counts:
    """By node: the nearest origin on the same level, if it is within `near_m`, or -1."""
    moves = network.moves
    is_flat = network.level[network.tail] == network.level[network.head]
    cost = np.where(is_flat, network.span_m + 1e-9, np.inf)
    values = Values(moves, cost, Ends.at_nodes(moves, plan.origin))
    end = values.last_states()
    free = moves.first_state[:-1]
    return np.where(values.value[free] <= near_m, moves.node[end[free]].astype(np.int64), -1)
