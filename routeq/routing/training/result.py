"""What a training run learned, and how it went."""

import math
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from routeq.errors import NoRouteError, TrainingError
from routeq.kernels.arrays import Floats, Indices, Links
from routeq.routing.closures import Closure
from routeq.routing.route import Route
from routeq.routing.training.arrows import arrows
from routeq.routing.training.course import Planner
from routeq.routing.training.layout import Layout
from routeq.routing.training.trainer import EdgeAlarm, Trainer

if TYPE_CHECKING:
    from routeq.render.report import Report


@dataclass(frozen=True)
class Alarm:
    """An edge's costs have changed. A mean is infinite while the edge is blocked."""

    street: str
    road: tuple[Hashable, Hashable]
    episode: int  # from 1
    step: int
    earlier_mean: float
    recent_mean: float

    def means_in(self, words: Callable[[float], str]) -> list[str]:
        means = self.earlier_mean, self.recent_mean
        return ["blocked" if mean == math.inf else words(mean) for mean in means]


class Training:
    """Made by `Router.train`. Costs are in the router's weight, and curves are by episode."""

    def __init__(
        self,
        layout: Layout,
        trainer: Trainer,
        stopped: str,
        *,
        weight: str,
        times: Floats,
        closures: tuple[Closure, ...],
        knows_truth: bool,
        rerun_without_fire: "Callable[[], Training] | None",
    ) -> None:
        self.network, self.settings, self.weight = layout.network, trainer.settings, weight
        self.stopped = stopped  # converged, or the budget that ran out: episodes or steps
        self.start, self.goals, self.closures = layout.start, layout.goals, closures
        self._layout, self._trainer, self._times = layout, trainer, times
        self._knows_truth, self._rerun_without_fire = knows_truth, rerun_without_fire

        episodes = trainer.episodes
        self.episodes = len(episodes)
        self.steps: NDArray[np.int64] = episodes["steps"]
        self.costs: Floats = episodes["cost"]
        self.arrived: NDArray[np.bool_] = episodes["arrived"]
        self.update_sizes: Floats = episodes["largest_update"]
        self.epsilon: Floats = episodes["exploration"] / self.steps  # or the temperature
        self.updates = int(trainer.now["updates"])
        self.rechecks = [episode + 1 for episode in trainer.rechecks]
        self.alarms = [self._alarm(alarm) for alarm in trainer.alarms]

    def __repr__(self) -> str:
        return f"Training({self.summary})"

    @property
    def converged(self) -> bool:
        return self.stopped == "converged"

    @property
    def summary(self) -> str:
        """Why it stopped."""
        counts = {"episode": self.episodes, "step": self.steps.sum(), "Q update": self.updates}
        work = ", ".join(
            f"{count:,} {name}{'s' * int(count != 1)}" for name, count in counts.items()
        )
        if self.converged:
            return f"Converged after {work}."
        return f"Stopped on its budget of {self.stopped} after {work}. A better route may exist."

    @cached_property
    def route(self) -> Route:
        """The greedy route. Raises `TrainingError` if it does not arrive."""
        return self._route(self._greedy)

    @property
    def fault(self) -> str:
        """Why there is no route, or "" if there is one."""
        try:
            _ = self._greedy
        except (NoRouteError, TrainingError) as error:
            return str(error)
        return ""

    @property
    def cost(self) -> float:
        """The route's mean cost: in the world as it ended, or as measured if that is a function."""
        trainer = self._trainer
        measured = np.where(np.isnan(trainer.means), trainer.course.map_cost, trainer.means)
        return trainer.cost_of(self._greedy, self._truth if self._knows_truth else measured)

    @property
    def best_route(self) -> Route | None:
        """The cheapest in the world as it ended. None if there is none, or that is a function."""
        return None if self._best is None else self._route(self._best)

    @property
    def best_cost(self) -> float | None:
        return None if self._best is None else self._trainer.cost_of(self._best, self._truth)

    @cached_property
    def without_fire(self) -> "Training | None":
        """The same training again with no closed areas, if there were any."""
        return self._rerun_without_fire and self._rerun_without_fire()

    @property
    def policy(self) -> list[tuple[Hashable, Hashable]]:
        """Each node of the route, and the node to go to. Places in mid-street go by their label."""
        start, goal = ([spot.label] if spot.node < 0 else [] for spot in self.route.stops)
        return list(pairwise([*start, *self.route.nodes, *goal]))

    def policy_lines(self) -> list[str]:
        """Arrows on a small floor, and otherwise one `state action` pair a line."""
        drawn = arrows(self.route, self.goals, self.by_node()[1])
        return drawn or [f"{node} {following}" for node, following in self.policy]

    def by_node(self) -> tuple[Floats, Links]:
        """Each node's best Q and the edge with it: NaN and -1 where the learner has no idea."""
        course, memory = self._trainer.course, self._trainer.memory
        moves, nodes = course.task.moves, len(self.network.node_ids)
        choice = course.greedy(memory.q, self._trainer.tries)
        if self.settings.planning != "prioritized" and self.settings.prior != "map":
            tried = ~np.isnan(self._trainer.means[moves.edge])
            choice[~np.isin(np.arange(len(choice)), moves.source[tried])] = -1
        states = np.flatnonzero((choice >= 0) & (moves.node < nodes))
        states = states[np.argsort(memory.q[choice[states]], kind="stable")]
        _, last = np.unique(moves.node[states[::-1]], return_index=True)
        states = states[::-1][last]  # a node's best state
        value, edge = np.full(nodes, np.nan), np.full(nodes, -1, np.int32)
        value[moves.node[states]] = memory.q[choice[states]]
        edge[moves.node[states]] = course.whole[moves.edge[choice[states]]]
        return value, edge

    def to_report(self) -> "Report":
        """One offline page, to `save` or to show in a notebook."""
        from routeq.render.training import training_report

        return training_report(self)

    def to_dict(self) -> dict[str, Any]:
        """The route and the outcome as plain data, ready for JSON. A blocked mean is None."""
        return self.route.to_dict() | {
            "converged": self.converged,
            "stopped": self.stopped,
            "episodes": self.episodes,
            "total_steps": int(self.steps.sum()),
            "updates": self.updates,
            "weight": self.weight,
            "cost": self.cost,
            "best_cost": self.best_cost,
            "policy": self.policy,
            "alarms": [
                {key: None if value == math.inf else value for key, value in asdict(alarm).items()}
                for alarm in self.alarms
            ],
            "settings": asdict(self.settings),
        }

    @cached_property
    def _truth(self) -> Floats:
        return self._trainer.world.costs(int(self._trainer.now["step"]) - 1)

    @cached_property
    def _best(self) -> Indices | None:
        if not self._knows_truth:
            return None
        course = self._trainer.course
        planner = Planner(course, self._trainer.rules._replace(goal_reward=False))
        route, arrives = course.walk(planner.q(np.where(course.task.fire, np.inf, self._truth)))
        return route if arrives else None

    @cached_property
    def _greedy(self) -> Indices:
        trainer, layout = self._trainer, self._layout
        trip = f"from {layout.start.label} to {layout.goals[0].label}"
        if trainer.cut_off and self.converged:
            raise NoRouteError(f"No route {trip}: this world blocks every way.")
        route, arrives = trainer.greedy_route()
        task = trainer.course.task
        edges = task.moves.edge[route]
        if np.isinf(trainer.means[edges]).any() or np.isinf(self._truth[edges]).any():
            fault = "takes an edge that is blocked"
        elif arrives:
            return route
        elif task.fire[edges].any():
            fault = "runs into the fire"
        elif len(route) and task.moves.target[route[-1]] in task.moves.source[route]:
            fault = f"loops at {self.network.node_label(trainer.course.head[edges[-1]])}"
        else:
            fault = "does not arrive"
        remedy = "Allow more episodes or steps"
        if trainer.rules.pessimism:
            remedy = "Lower the pessimism, or allow more episodes"
        raise TrainingError(
            f"The greedy route {trip} {fault} after {self.episodes:,} episodes. {remedy}.", self
        )

    def _route(self, moves: Indices) -> Route:
        return Route(self.network, *self._layout.path(moves), self._times, self.closures)

    def _alarm(self, alarm: EdgeAlarm) -> Alarm:
        network, edge = self.network, self._trainer.course.whole.item(alarm.edge)
        ends = network.tail.item(edge), network.head.item(edge)
        street = network.edge_label(edge)
        road = network.node_ids.item(ends[0]), network.node_ids.item(ends[1])
        return Alarm(street, road, alarm.episode + 1, *alarm[2:])
