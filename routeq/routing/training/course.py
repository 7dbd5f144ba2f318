"""One trip as an episodic task, and prioritized planning on a model of it."""

from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import NO_WAY, Flags, Floats, Indices, Links, Moves
from routeq.kernels.dyna import Rules, Task, sweep_rewards
from routeq.kernels.sweep import empty_queue, forget, sweep


class Course(NamedTuple):
    """The network's states and moves, with a start and goals.

    A start or goal in mid-street is one more node, joined on by parts of edges. These come after
    the network's own edges, and `whole` and `share` say what each edge is a part of.
    """

    task: Task
    head: Indices  # by edge
    whole: Indices  # by edge
    share: Floats  # by edge
    map_cost: Floats  # by edge
    span_m: Floats  # by edge: no more than its length
    to_go_m: Floats  # by state: no more than the spans along any way to a goal

    @property
    def usual_cost(self) -> float:
        costs = self.map_cost[:: len(self.map_cost) // 500 + 1]
        return float(np.median(costs[costs > 0])) if costs.any() else 1.0

    def greedy(self, q: Floats, tries: Floats | None = None) -> Links:
        """By state: the move with the highest Q, or -1. Ties go to the edge with most `tries`."""
        moves = self.task.moves
        best = np.full(len(moves.node), -np.inf)
        np.maximum.at(best, moves.source, q)
        chosen = np.flatnonzero((q == best[moves.source]) & (q > -np.inf))
        rank = 0 if tries is None else tries[moves.edge[chosen]].astype(np.int64)
        ranked = np.full(len(best), NO_WAY, np.int64)
        np.maximum.at(ranked, moves.source[chosen], rank << 32 | chosen)
        return ranked.astype(np.int32)  # the low half is the move

    def walk(self, q: Floats, tries: Floats | None = None) -> tuple[Indices, bool]:
        """The greedy moves from the start, and whether they arrive: no loop, dead end or fire."""
        task, choice = self.task, self.greedy(q, tries)
        made: dict[int, int] = {}
        state = task.start
        while state not in made and choice.item(state) >= 0:
            made[state] = choice.item(state)
            state = task.moves.target.item(made[state])
        moves = np.array(list(made.values()), np.uint32)
        return moves, bool(task.is_goal[state] and not task.fire[task.moves.edge[moves]].any())


class Planner:
    """Q that is exact for a model. After a change, it repairs only what the change reaches."""

    def __init__(self, course: Course, rules: Rules) -> None:
        self._course, self._rules, task = course, rules, course.task
        self._width = course.usual_cost
        self._cost = np.full(len(course.head), np.inf)
        self._goals = _goals(task.is_goal)
        self._value = np.full(len(task.is_goal), np.inf)
        self._choice = np.full(len(task.is_goal), NO_WAY, np.int32)
        self._queue = empty_queue(len(task.is_goal))
        self._q = np.full(len(task.moves.edge), -np.inf)
        self._planned = False

    def q(self, model: Floats) -> Floats:
        """The array is replaced, never changed, and is the same one while the model is."""
        task, moves = self._course.task, self._course.task.moves
        if self._rules.goal_reward:
            cost = np.where(model < np.inf, 1.0, np.inf)
        else:  # nothing is quite free, so that a greedy route cannot circle on edges of no length
            cost = np.maximum(model + task.caution, 1e-9 * self._width)
        changed = np.flatnonzero(cost != self._cost).astype(np.uint32)
        if self._planned and not len(changed):
            return self._q
        self._cost, self._planned = cost, True
        if self._rules.goal_reward:
            self._q = np.zeros(len(moves.edge))
            states = len(moves.node)
            heap = np.empty(states), np.empty(states, np.uint32), np.empty(states, bool)
            pending = task.is_goal.astype(float)
            pending[moves.target[task.fire[moves.edge]]] = 1.0
            while pending.any():
                sweep_rewards(task, self._rules, cost, self._q, pending, *heap)
        else:
            head, value, choice, queue = self._course.head, self._value, self._choice, self._queue
            forget(moves, cost, head, changed, *self._goals, value, choice, queue)
            sweep(moves, cost, *self._goals, value, choice, queue, self._width)
            self._q = -(cost.take(moves.edge) + self._value.take(moves.target))
        return self._q


def _goals(is_goal: Flags) -> tuple[Indices, Floats]:
    states = np.flatnonzero(is_goal).astype(np.uint32)
    return states, np.zeros(len(states))


def leads_to_goal(moves: Moves, is_open: Flags, is_goal: Flags) -> Flags:
    """Which states have a way to a goal along open edges."""
    states = len(is_goal)
    value, choice = np.full(states, np.inf), np.empty(states, np.int32)
    cost = np.where(is_open, 1.0, np.inf)
    sweep(moves, cost, *_goals(is_goal), value, choice, empty_queue(states), 1.0)
    return value < np.inf
