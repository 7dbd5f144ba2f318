"""The ways that stay open longest, by the streets that the hazard has not cut yet."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from routeq.evacuation.assignment.policies import safest
from routeq.evacuation.problem import Placement
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.search.sweep import trace_path
from routeq.learning.values import Ends, Values
from routeq.routing import legs
from routeq.routing.conditions import Conditions
from routeq.routing.legs import DirectedPosition, Onward


class LongestOpen:
    """Everyone's way, for one state of the closures and the hazard.

    Where no way is in time at the usual speed, it is the one that misses by least.

    Args:
        problem: With the edges' times as they are now, and 0 as `unsafe_s` where they are closed.
        open_exits: By exit, whether people may be sent there.
        cut_by_s: What the hazard reaches by this time on the scenario's clock is cut.
    """

    def __init__(self, problem: Placement, open_exits: Flags, cut_by_s: float) -> None:
        self._problem = problem
        self._cut_by_s = cut_by_s
        unsafe_s = np.where(problem.unsafe_s > cut_by_s, problem.unsafe_s, 0.0)
        self._safest = safest(replace(problem, unsafe_s=unsafe_s), open_exits)

    def trip(
        self,
        starts: Sequence[DirectedPosition],
        conditions: Conditions,
        unsafe_s_of: Callable[[Sequence[DirectedPosition]], Floats],
        *,
        clock_s: float,
        leaving_s: float,
        is_reached: bool,
    ) -> Onward:
        """The best trip from any of some positions.

        Args:
            starts: Where the caller may set out.
            conditions: What is closed.
            unsafe_s_of: When the hazard reaches the rest of each position's edge.
            clock_s: The time on the scenario's clock.
            leaving_s: The way must be in time for somebody who sets out then.
            is_reached: Whether the hazard has reached the caller, who then leaves it soonest.

        Returns:
            A trip whose goal is an index of `Placement.goals`. With no way, its cost is infinite.
        """
        ranked = []
        for position, unsafe_s in zip(starts, unsafe_s_of(starts).tolist(), strict=True):
            piece_s = conditions.piece_cost(position.edge, position.fraction, 1.0)
            if piece_s == math.inf:
                continue
            leave_by_s = min(self._safest.latest_s[position.after], unsafe_s) - piece_s
            is_cut = unsafe_s <= clock_s
            exposed_s = 0.0
            if is_reached:
                exposed_s = self._through_hazard.value[position.after] + piece_s * is_cut
            if exposed_s < math.inf and (is_reached or (not is_cut and leave_by_s > leaving_s)):
                edges, goal = self._way_from(position.after, is_reached)
                # Of ways that never close the quicker wins: the other may only turn and come back.
                time_s = piece_s + self._problem.time_s.take(edges).sum()
                ranked.append(((exposed_s, -leave_by_s, time_s), position, edges, goal))
        if not ranked:
            return Onward(starts[0], math.inf)
        _, best, edges, goal = min(ranked, key=lambda one: one[0])
        return legs.joined(best, edges, Onward(DirectedPosition(0, 0, -1, 0.0), goal=goal), 0.0)

    def _way_from(self, state: int, is_reached: bool) -> tuple[Indices, int]:
        """The edges from a state, and their goal."""
        first = np.empty(0, np.uint32)
        if is_reached:
            first, index = self._through_hazard.way(state)
            state = self._clear.states.item(index)
        rest, goal = trace_path(self._problem.network.moves, self._safest.choice, state)
        return np.concatenate([first, rest]), goal

    @cached_property
    def _clear(self) -> Ends:
        """The states with a way that nothing has cut."""
        states = np.flatnonzero(self._safest.latest_s > -np.inf).astype(np.uint32)
        return Ends(states, np.zeros(len(states)))

    @cached_property
    def _through_hazard(self) -> Values:
        """The quickest ways to those states from within the hazard. None goes back into it."""
        problem = self._problem
        is_within = problem.node_unsafe_s[problem.network.tail] <= self._cut_by_s
        cost = np.where(is_within & (problem.unsafe_s > 0), problem.time_s, np.inf)
        return Values(problem.network.moves, cost, self._clear)
