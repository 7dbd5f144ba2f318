"""Training: the published experiments, real networks, and Q updates a second."""

import random
import time

import routeq
from benchmarks import mazes
from benchmarks.measure import DATA, print_table
from routeq.samples import sample

PLANNING = ("prioritized", "uniform", "none")
EXPLORATION = {
    **{decay: {"decay": decay} for decay in ("constant", "linear", "log-linear", "exponential")},
    **{method: {"exploration": method} for method in ("softmax", "ucb")},
}


def plain_dyna_q(episodes, replays):
    """The textbook's algorithm on the Dyna maze, in lists. Returns the number of Q updates."""
    rng, (start, goal) = random.Random(1), (9 * row + column for row, column in mazes.DYNA_TRIP)
    after = [[state] * 4 for state in range(54)]
    for state in range(54):
        for action, (down, right) in enumerate(((-1, 0), (1, 0), (0, -1), (0, 1))):
            row, column = state // 9 + down, state % 9 + right
            if 0 <= row < 6 and 0 <= column < 9 and (row, column) not in mazes.DYNA_WALLS:
                after[state][action] = 9 * row + column
    q, seen, model, updates = [[0.0] * 4 for _ in after], set(), [], 0
    for _ in range(episodes):
        state = start
        while state != goal:
            best, explores = max(q[state]), rng.random() < 0.1
            action = rng.choice([a for a in range(4) if explores or q[state][a] == best])
            step = state, action, after[state][action], float(after[state][action] == goal)
            if step not in seen:
                seen.add(step)
                model.append(step)
            for s, a, following, reward in (step, *rng.choices(model, k=replays)):
                q[s][a] += 0.1 * (reward + 0.95 * max(q[following]) - q[s][a])
            state, updates = step[2], updates + 1 + replays
    return updates


def speed():
    router = mazes.dyna_maze()

    def ours(episodes, planning):
        given = mazes.TEXTBOOK | planning | {"episodes": episodes, "seed": 1}
        return mazes.finished(router, mazes.DYNA_TRIP, **given).updates

    def millions_a_second(job, *arguments):
        started = time.process_time()
        return job(*arguments) / (time.process_time() - started) / 1e6

    ours(1, {})
    for replays, planning in mazes.DYNA_PLANNING.items():
        rate = max(millions_a_second(ours, 50_000, planning) for _ in range(3))
        plain = max(millions_a_second(plain_dyna_q, 1000, replays) for _ in range(3))
        yield replays, rate, plain, rate / plain


def a_to_g():
    router = routeq.open(sample("a-to-g.edges.csv"))
    for planning in PLANNING:
        runs = (
            [router.train("A", "G", planning=planning, seed=seed, **way) for seed in range(100)]
            for way in EXPLORATION.values()
        )
        yield planning, *(sum(t.route.nodes == list("ACDG") for t in seeds) for seeds in runs)


def dyna_maze():
    for replays, planning in mazes.DYNA_PLANNING.items():
        runs = mazes.dyna_runs(mazes.dyna_maze(), planning, seeds=300)
        best = sum(not run.fault and len(run.route.edges) == 14 for run in runs)
        yield replays, mazes.first_short_episode(runs), f"{best / 300:.0%}"


def shortcut():
    router, plain = mazes.shortcut_maze(), mazes.TEXTBOOK | {"planning": "uniform"}
    for name, given in {
        "Defaults": {},
        "Defaults, 6,000 steps": {"steps": 6000},
        "Planning uniform": {"planning": "uniform"},
        "Planning none": {"planning": "none"},
        "Plain Dyna-Q, 6,000 steps": plain | {"steps": 6000},
    }.items():
        given = given | {"world": mazes.SHORTCUT}
        runs = (mazes.route_steps(router, mazes.SHORTCUT_TRIP, seed=s, **given) for s in range(200))
        yield name, sum(steps == 10 for steps in runs)


def fire():
    for pessimism in (0, 0.1, 0.5, 1, 1.2):
        given = {"reward": "goal", "discount": 0.92, "episodes": 100, "pessimism": pessimism}
        training = mazes.finished(mazes.fire_maze(), mazes.FIRE_TRIP, seed=1, **given)
        if training.fault:
            yield str(pessimism), "loops" if "loops" in training.fault else training.fault, ""
        else:
            yield str(pessimism), len(training.route.edges), (2, 3) in training.route.nodes


def real_networks():
    for path, *trip in (
        (sample("office.txt"), "Boardroom", "Canteen"),
        (sample("helsinki.osm.pbf"), "60.166,24.938", "60.177,24.950"),
        (DATA / "osm/portland-central.osm.pbf", "45.50,-122.68", "45.54,-122.60"),
    ):
        router = routeq.open(path)
        for planning in PLANNING:
            started = time.process_time()
            training = mazes.finished(router, trip, planning=planning, seed=1)
            ms = 1000 * (time.process_time() - started)
            best = router.route(*trip).time_s
            above = "no route" if training.fault else f"{abs(training.cost / best - 1):.2%}"
            yield path.name, planning, training.stopped, training.episodes, above, ms


if __name__ == "__main__":
    print_table(["Replays", "routeq, M updates/s", "Plain Python", "Ratio"], speed())
    print_table(["A-C-D-G in 100 seeds", *EXPLORATION], a_to_g())
    print_table(["Replays", "First episode of 25 steps", "Ends on 14 steps"], dyna_maze())
    print_table(["Shortcut maze", "Found in 200 seeds"], shortcut())
    print_table(["Pessimism", "Steps", "Beside the fire"], fire())
    header = ["Network", "Planning", "Stopped", "Episodes", "Above the best", "CPU ms"]
    print_table(header, real_networks())
