"""Dyna-Q in a world whose costs are hidden (Sutton and Barto, section 8.2).

Q is by move, and higher is better: minus the cost to go, or with `goal_reward` the discounted
return of +1 at the goal and -1 in fire. `practise` returns whenever it needs its caller, and the
next call carries on from there. That is how a world written in Python uses the same loop.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routeq.kernels.arrays import Flags, Floats, Indices, Moves
from routeq.kernels.drift import FALL, RISE, drifted
from routeq.kernels.heap import pop, push
from routeq.kernels.jit import inline, kernel, lean_kernel

EPSILON_GREEDY, SOFTMAX, UCB = range(3)
CONSTANT, LINEAR, LOG_LINEAR, EXPONENTIAL = range(4)
PAUSED, NEEDS_COST, ALARM, BLOCKED = range(4)  # why `practise` returned

HOPE = 3.0  # standard errors below its mean, so that a few unlucky trips condemn no edge
LEAST_STEP = 1e-3  # of a usual cost: Q would never rise on a circle of edges that cost nothing
DOUBT = 2.0  # a sum of the drift test that one wild cost reaches

PROGRESS = np.dtype(
    [
        *((name, np.int64) for name in ("episode", "step", "updates", "remembered")),
        ("state", np.int64),
        ("move", np.int64),  # chosen but not yet made, or -1
        ("random", np.uint64),
        ("noise", np.float64),  # as the learner has measured it, relative to an edge's mean
        ("alarm_edge", np.int64),
        ("earlier", np.float64),
        ("recent", np.float64),
    ]
)
EPISODE = np.dtype(
    [
        ("steps", np.int64),
        ("cost", np.float64),
        ("largest_update", np.float64),
        ("exploration", np.float64),  # summed over the steps
        ("arrived", np.bool_),
    ],
    align=True,
)


class Task(NamedTuple):
    """What the learner is told. No move leaves a goal."""

    moves: Moves
    start: int
    is_goal: Flags  # by state
    fire: Flags  # by edge
    caution: Floats  # by edge: what pessimism adds to its cost


class Rules(NamedTuple):
    goal_reward: bool
    discount: float
    pessimism: float
    learning_rate: float  # 0: one, until the costs prove noisy
    replays: int  # of remembered moves, after each real step
    exploration: int
    amount: float  # epsilon, the temperature or UCB's weight, before any decay
    decay: int
    decay_rate: float
    usual_q: float  # the unit of the temperature and of UCB's weight
    episode_steps: int


class Truth(NamedTuple):
    """The world, which the learner meets only by taking a step."""

    cost: Floats  # by edge; infinite where it is blocked
    log_noise: float
    asks: bool  # the caller fills in each cost as it is needed


class Memory(NamedTuple):
    q: Floats  # by move
    taken: Floats  # by move: how often, since it was last explored afresh
    known: Flags  # by move: whether it is among the `remembered`
    remembered: Indices  # the moves that uniform planning draws from
    explored_from: Floats  # by state: the episode at which its exploration began to decay
    model: Floats  # by edge: the cost that planning uses
    least: Floats  # by edge: a lower bound on its cost
    sample: Floats  # by edge: count, mean and squared deviations of its costs; the mean starts NaN
    tests: Floats  # by edge: the drift test


@lean_kernel
def practise(
    task: Task,
    rules: Rules,
    truth: Truth,
    memory: Memory,
    progress: NDArray[Any],
    episodes: NDArray[Any],
    until_episode: int,
    until_step: int,
) -> int:
    now, moves, q = progress[0], task.moves, memory.q
    while now.episode < until_episode and now.step < until_step:
        episode = episodes[now.episode]

        # Choose a move.
        if now.move < 0:
            amount = _decayed(rules, now.episode - memory.explored_from[now.state])
            now.move = _choose(moves, rules, q, memory.taken, now, amount)
            episode.exploration += amount
            if truth.asks:
                return NEEDS_COST
        move, edge = now.move, moves.edge[now.move]

        # Make it. A blocked move stays put.
        cost = truth.cost[edge]
        if truth.log_noise > 0:
            cost *= math.exp(truth.log_noise * (_normal(now) - truth.log_noise / 2))
        if cost < np.inf:
            now.state = moves.target[move]
            episode.cost += cost
        memory.taken[move] += 1

        # Update the model.
        barred = cost == np.inf and memory.model[edge] < np.inf
        alarm = _observe(memory, now, edge, cost)
        if not memory.known[move]:
            memory.known[move], memory.remembered[now.remembered] = True, move
            now.remembered += 1

        # Update Q from what happened.
        cost = memory.model[edge] if _in_doubt(memory, edge) else cost
        rate = rules.learning_rate or (10 / (9 + memory.taken[move]) if now.noise > 0 else 1.0)
        largest = _update(q, move, _target(task, rules, q, move, cost), rate)

        # Plan. The model holds averages already, so by default a replay is believed in full.
        rate = rules.learning_rate or 1.0
        for _ in range(rules.replays):
            replay = memory.remembered[_below(now, now.remembered)]
            target = _target(task, rules, q, replay, memory.model[moves.edge[replay]])
            largest = max(largest, _update(q, replay, target, rate))

        now.move, now.step, now.updates = -1, now.step + 1, now.updates + 1 + rules.replays
        episode.steps += 1
        episode.largest_update = max(episode.largest_update, largest)
        burnt = task.fire[edge] and cost < np.inf
        episode.arrived = task.is_goal[now.state] and not burnt
        stuck = _outlook(moves, q, now.state, 0.0) == -np.inf
        if episode.arrived or burnt or stuck or episode.steps >= rules.episode_steps:
            now.episode, now.state = now.episode + 1, task.start
        if alarm or barred:
            return ALARM if alarm else BLOCKED
    return PAUSED


@kernel
def refresh_model(memory: Memory, noise: float) -> None:
    """Bring every tried edge's hopeful cost into line with a new measure of the noise."""
    for edge in range(len(memory.model)):
        if memory.sample[edge, 0] > 0:
            _model(memory, edge, noise)


@lean_kernel
def sweep_rewards(
    task: Task,
    rules: Rules,
    model: Floats,
    q: Floats,
    pending: Floats,
    priorities: Floats,
    items: Indices,
    queued: Flags,
) -> None:
    """One round of prioritized sweeping for `goal_reward`, largest `pending` change first.

    Pessimism ties every value to every other. So a state is backed up at most once a round, and
    its later changes stay pending.
    """
    moves, size = task.moves, 0
    for state in range(len(pending)):
        queued[state] = pending[state] > 0
        if queued[state]:
            size = push(priorities, items, size, -pending[state], state)
    while size > 0:
        state = items[0]
        size, pending[state] = pop(priorities, items, size), 0.0
        into = moves.first_in[state + 1] - moves.first_in[state]
        for index in range(into + moves.first_out[state + 1] - moves.first_out[state]):
            if index < into:
                move = moves.first_in[state] + index
            else:  # a blocked move out leads back here
                move = moves.leaving[moves.first_out[state] + index - into]
                if model[moves.edge[move]] < np.inf:
                    continue
            target = _target(task, rules, q, move, model[moves.edge[move]])
            change, earlier = _update(q, move, target, 1.0), moves.source[move]
            if change > 1e-11 * abs(target) + 1e-300:
                pending[earlier] = max(pending[earlier], change)
                if not queued[earlier]:
                    size, queued[earlier] = push(priorities, items, size, -change, earlier), True


@inline
def _target(task: Task, rules: Rules, q: Floats, move: Any, cost: float) -> float:
    """The reward of a move, plus the value of where it leads."""
    edge, after = task.moves.edge[move], task.moves.target[move]
    if not rules.goal_reward:
        onward = 0.0 if task.is_goal[after] else _outlook(task.moves, q, after, 0.0)
        return float(onward - max(cost, LEAST_STEP * rules.usual_q) - task.caution[edge])
    if cost == np.inf:
        after = task.moves.source[move]
    elif task.fire[edge]:
        return -1.0
    elif task.is_goal[after]:
        return 1.0
    return rules.discount * _outlook(task.moves, q, after, rules.pessimism)


@inline
def _outlook(moves: Moves, q: Floats, state: Any, pessimism: float) -> float:
    """A state's best Q, mixed with its worst."""
    best, worst = -np.inf, np.inf
    for out in range(moves.first_out[state], moves.first_out[np.uint32(state + 1)]):
        value = q[moves.leaving[np.uint32(out)]]
        best, worst = max(best, value), min(worst, value)
    return (best + pessimism * worst) / (1 + pessimism) if pessimism > 0 else best


@inline
def _update(q: Floats, move: Any, target: float, rate: float) -> float:
    """Move Q toward a target, and return how far. A way that shuts or opens is believed at once."""
    change = rate * (target - q[move])
    if abs(change) < np.inf:
        q[move] += change
        return float(abs(change))
    q[move] = target
    return 0.0


@inline
def _observe(memory: Memory, now: Any, edge: Any, cost: float) -> bool:
    """Add a cost to an edge's sample. A drift alarm drops the stale sample first."""
    sample, tests, mean = memory.sample, memory.tests, memory.sample[edge, 1]
    alarm, earlier, recent = False, mean, cost
    if cost == np.inf or mean == np.inf:
        alarm, sample[edge, 0] = cost != mean and not math.isnan(mean), 0.0
    else:
        alarm, earlier, recent = drifted(tests, edge, cost)
    if alarm:
        now.alarm_edge, now.earlier, now.recent = edge, earlier, recent
    if alarm or sample[edge, 0] == 0:
        sample[edge, 0], sample[edge, 1], sample[edge, 2] = 1.0, cost, 0.0
    else:
        sample[edge, 0] += 1
        sample[edge, 1] += (cost - mean) / sample[edge, 0]
        sample[edge, 2] += (cost - mean) * (cost - sample[edge, 1])
    _model(memory, edge, now.noise)
    return alarm


@inline
def _model(memory: Memory, edge: Any, noise: float) -> None:
    count, mean = memory.sample[edge, 0], memory.sample[edge, 1]
    if not _in_doubt(memory, edge):
        hoped = mean * math.exp(-HOPE * noise / math.sqrt(count))
        memory.model[edge] = max(hoped, min(memory.least[edge], mean))


@inline
def _in_doubt(memory: Memory, edge: Any) -> bool:
    """Such an edge keeps its cost, and so its traffic, until the drift test has decided."""
    is_open = max(memory.sample[edge, 1], memory.model[edge]) < np.inf
    return bool(is_open and max(memory.tests[edge, RISE], memory.tests[edge, FALL]) > DOUBT)


@inline
def _decayed(rules: Rules, episodes: float) -> float:
    if rules.decay == LINEAR:
        return rules.amount * max(1 - rules.decay_rate * episodes, 0.0)
    if rules.decay == LOG_LINEAR:
        return rules.amount * (1 + math.log1p(episodes)) / (1 + episodes)
    if rules.decay == EXPONENTIAL:
        return rules.amount * math.exp(-episodes * math.log1p(rules.decay_rate))
    return rules.amount


@inline
def _choose(moves: Moves, rules: Rules, q: Floats, taken: Floats, now: Any, amount: float) -> int:
    """The move with the highest score, with ties broken at random."""
    first, stop = moves.first_out[now.state], moves.first_out[now.state + 1]
    at_random = rules.exploration == EPSILON_GREEDY and _uniform(now) < amount
    visits = 1.0
    for out in range(first, stop):
        visits += taken[moves.leaving[out]]
    best, ties, chosen = -np.inf, 0, 0
    for out in range(first, stop):
        move = moves.leaving[out]
        score = 0.0 if at_random else q[move]
        if rules.exploration == SOFTMAX:  # the best score with Gumbel noise is a softmax draw
            score -= amount * rules.usual_q * math.log(-math.log(_uniform(now)))
        elif rules.exploration == UCB:
            score += amount * rules.usual_q * math.sqrt(math.log(visits) / (1 + taken[move]))
        if score > best:
            best, ties, chosen = score, 1, move
        elif score == best:
            ties += 1
            chosen = move if _below(now, ties) == 0 else chosen
    return chosen


@inline
def _bits(now: Any) -> Any:
    """The next 32 bits of SplitMix64 (Steele, Lea and Flood 2014)."""
    now.random += np.uint64(0x9E3779B97F4A7C15)
    mixed = (now.random ^ (now.random >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed >> np.uint64(32)


@inline
def _below(now: Any, count: int) -> Any:
    return (_bits(now) * np.uint64(count)) >> np.uint64(32)


@inline
def _uniform(now: Any) -> float:
    """Between 0 and 1, and never either."""
    return float((_bits(now) + 0.5) / 2.0**32)


@inline
def _normal(now: Any) -> float:
    return math.sqrt(-2 * math.log(_uniform(now))) * math.cos(2 * math.pi * _uniform(now))
