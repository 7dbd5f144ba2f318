"""A training run: episodes of Dyna-Q, drift alarms, and the test of convergence.

The model is hopeful. An edge that was never tried costs the least that it can (or what the map
says), and a tried one a little less than its mean. So once the greedy route has been tried, and no
way through that model is better, there is nothing left to find.
"""

import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from routeq.kernels import dyna
from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.drift import TEST_WIDTH
from routeq.routing.training.course import Course, Planner, leads_to_goal
from routeq.routing.training.settings import CHOICES, Settings

ALARM_REACH = 3  # moves from an edge, within which an alarm resets exploration
LEAST_TRIES = 3  # of each edge of a route, before its costs are believed
RECHECK_WAIT = 3  # times as long as learning took, so that most steps still use what was learned
FUNCTION_MIN_STEPS = 10_000  # nobody knows when a world written in Python will change
_SLICE_UPDATES = 5_000_000  # kernels ignore Ctrl-C


class Hidden(NamedTuple):
    """A world, by the edges of a course."""

    costs: Callable[[int], Floats]  # the mean costs at a step
    changes: Sequence[int]  # the steps at which they change, in order
    noise: float
    ask: Callable[[int, int], float] | None  # overrules them: an edge's cost at a step
    lowest_cost_per_m: float


class EdgeAlarm(NamedTuple):
    edge: int
    episode: int
    step: int
    earlier: float
    recent: float


def completed(settings: Settings, course: Course, world: Hidden) -> Settings:
    """The settings, with the defaults that depend on the task filled in."""
    textbook, asks = settings.reward == "goal", world.ask is not None
    last_change = max(world.changes, default=0)
    episodes = 200_000
    if settings.planning == "prioritized":  # each episode may need a sweep of the whole network
        episodes = min(max(10**10 // len(course.head), 1000), episodes)
    defaults = {
        "decay": "constant" if textbook else "exponential",
        "shaping": not textbook and not asks,
        "recheck": asks or last_change > 0,
        "learning_rate": 0.1 if textbook else None,
        "discount": 0.95 if textbook else None,
        "episodes": min(episodes + 2 * last_change, 10**7),
        "steps": (1 if asks else 10) * 10**6 + 10 * last_change,
        "min_steps": max(last_change, FUNCTION_MIN_STEPS * asks),
        "seed": secrets.randbelow(10**9),
    }
    absent = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return replace(settings, **absent)  # type: ignore[arg-type]


class Trainer:
    def __init__(self, course: Course, world: Hidden, settings: Settings) -> None:
        self.course, self.world = course, world
        self.settings = settings = completed(settings, course, world)
        self.rules = _rules(settings, course)
        self.alarms: list[EdgeAlarm] = []
        self.rechecks: list[int] = []  # the episodes at which they began
        self.cut_off = False
        self._planner = Planner(course, self.rules)
        self._episodes = np.zeros(settings.episodes or 0, dyna.EPISODE)
        self._progress = np.zeros(1, dyna.PROGRESS)
        self.now = self._progress[0]
        self.now["state"], self.now["move"] = course.task.start, -1
        self.now["random"] = np.random.SeedSequence(settings.seed).generate_state(1, np.uint64)[0]

        moves, edges = course.task.moves, len(course.head)
        self._per_m = world.lowest_cost_per_m if settings.shaping else 0.0
        self.memory = dyna.Memory(
            q=np.empty(len(moves.edge)),
            taken=np.empty(len(moves.edge)),
            known=np.empty(len(moves.edge), bool),
            remembered=np.empty(len(moves.edge), np.uint32),
            explored_from=np.empty(len(moves.node)),
            model=np.empty(edges),
            least=self._per_m * course.span_m,
            sample=np.full((edges, 3), np.nan),
            tests=np.zeros((edges, TEST_WIDTH)),
        )
        self._settled_q: Floats | None = None  # what was learned before the recheck under way
        self._start_learning()

    @property
    def episodes(self) -> np.ndarray:
        """A row for each episode begun."""
        begun = self._episodes[: self.now["episode"] + 1]
        return begun[begun["steps"] > 0]

    @property
    def means(self) -> Floats:
        """By edge: the mean of its latest sample, or NaN if it was never tried."""
        return self.memory.sample[:, 1]

    @property
    def tries(self) -> Floats:
        return self.memory.sample[:, 0]

    def greedy_route(self) -> tuple[Indices, bool]:
        return self.course.walk(self.memory.q, self.tries)

    def run(self) -> str:
        """Train, and return why it stopped: converged, episodes or steps."""
        settings, now = self.settings, self.now
        watching = settings.stop_early or settings.recheck
        while True:
            # Sweeps and tests take time, so they are spaced out as the episodes mount up.
            done = int(now["episode"]) - self._began_episode
            spacing = 100 if watching or settings.planning == "prioritized" else 1
            self._practise(1 + done // spacing)
            self._measure_noise()
            if settings.planning == "prioritized":
                self._replan()
            settled = watching and self._is_settled()
            if settled:
                self._settled_q = None
                self._schedule_recheck()
            if settled and settings.stop_early and self._began_step >= (settings.min_steps or 0):
                return "converged"
            if now["episode"] == settings.episodes or now["step"] == settings.steps:
                self._give_up_hope()
                return "episodes" if now["episode"] == settings.episodes else "steps"
            if now["step"] >= self._recheck_at:
                self._settled_q = self.memory.q.copy() if settled else self._settled_q
                self.rechecks.append(int(now["episode"]))
                self._start_learning()

    def _start_learning(self) -> None:
        """Doubt all that was learned. A road that is no longer taken is heard of no other way."""
        course, memory, moves = self.course, self.memory, self.course.task.moves
        self._began_episode, self._began_step = int(self.now["episode"]), int(self.now["step"])
        self._recheck_at = math.inf
        memory.taken[:] = memory.known[:] = memory.sample[:, 0] = self.now["remembered"] = 0
        memory.explored_from[:] = self._began_episode
        memory.model[:] = course.map_cost if self.settings.prior == "map" else memory.least
        if self.settings.prior == "map" or self.settings.planning == "prioritized":
            memory.q[:] = self._planner.q(memory.model)
        else:  # shaping the rewards by a potential is the same as starting Q from it
            memory.q[:] = -memory.least[moves.edge] - self._per_m * course.to_go_m[moves.target]

    def _practise(self, episodes: int) -> None:
        """Play some episodes, answering the kernel whenever it stops to ask."""
        task, world, now = self.course.task, self.world, self.now
        until_episode = min(int(now["episode"]) + episodes, len(self._episodes))
        last_step = self.settings.steps or 0
        log_noise = math.sqrt(math.log1p(world.noise**2))
        while now["episode"] < until_episode and (step := int(now["step"])) < last_step:
            truth = dyna.Truth(world.costs(step), log_noise, world.ask is not None)
            stops = last_step, step + 1 + _SLICE_UPDATES // (1 + self.rules.replays)
            until_step = min(*stops, *(change for change in world.changes if change > step))
            state = self.memory, self._progress, self._episodes
            event = dyna.practise(task, self.rules, truth, *state, until_episode, until_step)
            if event == dyna.NEEDS_COST and world.ask:
                edge = task.moves.edge.item(now["move"])
                truth.cost[edge] = world.ask(edge, int(now["step"]))
            elif event == dyna.ALARM:
                self._react()
            # No use pressing on with a plan that a blocked edge or an alarm has just overturned.
            if event == dyna.BLOCKED or event == dyna.ALARM:
                self._replan()

    def _react(self) -> None:
        """Note an alarm, and explore afresh around its edge."""
        now, moves = self.now, self.course.task.moves
        edge, step = int(now["alarm_edge"]), int(now["step"]) - 1
        episode = int(now["episode"])
        if episode == len(self._episodes) or not self._episodes["steps"][episode]:
            episode -= 1  # the step that raised it was its episode's last
        self.alarms.append(
            EdgeAlarm(edge, episode, step, now["earlier"].item(), now["recent"].item())
        )
        near, touched = np.zeros(len(moves.node), bool), moves.edge == edge
        for _ in range(ALARM_REACH + 1):
            near[moves.source[touched]] = near[moves.target[touched]] = True
            touched = near[moves.source] | near[moves.target]
        self.memory.explored_from[near] = now["episode"]
        self.memory.taken[near[moves.source]] = 0
        self._schedule_recheck()

    def _schedule_recheck(self) -> None:
        if self.settings.recheck and self._recheck_at == math.inf:
            step = int(self.now["step"])
            self._recheck_at = step + RECHECK_WAIT * (step - self._began_step)

    def _measure_noise(self) -> None:
        """Pool the edges' relative spreads, since most edges are seldom tried."""
        sample = self.memory.sample
        count, mean, squares = sample[(sample[:, 0] > 1) & (sample[:, 1] > 0)].T
        freedom = max((count - 1).sum(), 1)
        # A little high while it is uncertain.
        noise = math.sqrt((squares / mean**2).sum() / freedom) * (1 + 2 / math.sqrt(freedom))
        if abs(noise - self.now["noise"]) > 0.1 * noise:
            self.now["noise"] = noise
            dyna.refresh_model(self.memory, noise)

    def _replan(self) -> None:
        if self.settings.planning != "prioritized":
            return
        q, planned = self.memory.q, self._planner.q(self.memory.model)
        moved = np.flatnonzero(q != planned)
        sizes = np.abs(q[moved] - planned[moved])
        largest, latest = self._episodes["largest_update"], max(self.now["episode"] - 1, 0)
        largest[latest] = sizes.max(initial=largest[latest], where=sizes < np.inf)
        self.now["updates"] += len(moved)
        q[:] = planned

    def _is_settled(self) -> bool:
        """Whether the greedy route is well tried and the hopeful model has none better, or none."""
        course, memory, task = self.course, self.memory, self.course.task
        planned = self._planner.q(memory.model)
        first, stop = task.moves.first_out[task.start : task.start + 2]
        best = planned[task.moves.leaving[first:stop]].max()
        self.cut_off = best == -np.inf
        if self.rules.goal_reward:
            is_open = (memory.model < np.inf) & ~task.fire
            self.cut_off = not leads_to_goal(task.moves, is_open, task.is_goal)[task.start]
        if self.cut_off:
            return True
        route, arrives = self.greedy_route()
        edges = task.moves.edge[route]
        if not arrives or self.tries[edges].min() < LEAST_TRIES:
            return False
        if self.rules.goal_reward:
            highest = planned[course.greedy(planned)[task.moves.source[route]]]
            return bool(np.allclose(planned[route], highest, rtol=1e-9, atol=0))
        means, noise = self.means[edges], self.now["noise"]
        error = noise * math.sqrt((means**2 / self.tries[edges]).sum())
        at_worst = means.sum() + dyna.HOPE * error + task.caution[edges].sum()
        return bool(at_worst <= -best * (1 + 1e-9 + self.settings.tolerance * (noise > 0)))

    def _give_up_hope(self) -> None:
        """Out of budget: leave Q on what was seen to work, not on what was to be tried next."""
        memory = self.memory
        if self.settings.planning == "prioritized":
            on_trust = self.settings.prior == "map" or self.rules.goal_reward
            assumed = self.course.map_cost if on_trust else np.inf
            memory.q[:] = self._planner.q(np.where(np.isnan(self.means), assumed, self.means))
        elif self._settled_q is not None:
            memory.q[:] = min(memory.q, self._settled_q, key=self._seen_cost)

    def _seen_cost(self, q: Floats) -> float:
        route, arrives = self.course.walk(q, self.tries)
        cost = self.cost_of(route, self.means)
        return cost if arrives and not math.isnan(cost) else math.inf

    def cost_of(self, route: Indices, costs: Floats) -> float:
        return float(costs[self.course.task.moves.edge[route]].sum())


def _rules(settings: Settings, course: Course) -> dyna.Rules:
    textbook = settings.reward == "goal"
    return dyna.Rules(
        goal_reward=textbook,
        discount=settings.discount or 1.0,
        pessimism=settings.pessimism * textbook,
        learning_rate=settings.learning_rate or 0.0,
        replays=settings.planning_steps * (settings.planning == "uniform"),
        exploration=CHOICES["exploration"].index(settings.exploration),
        amount=settings.amount,
        decay=CHOICES["decay"].index(settings.decay or ""),
        decay_rate=settings.decay_rate,
        usual_q=1 - (settings.discount or 0) if textbook else course.usual_cost,
        episode_steps=max(10_000, 20 * len(course.task.is_goal)),
    )
