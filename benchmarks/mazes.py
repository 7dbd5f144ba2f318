"""The mazes of the published experiments, as routers. A node is a (row, column)."""

import networkx as nx
import numpy as np
import shapely

import routeq

TEXTBOOK = {"reward": "goal", "stop_early": False, "recheck": False}
DYNA_WALLS = {(1, 2), (2, 2), (3, 2), (4, 5), (0, 7), (1, 7), (2, 7)}
DYNA_TRIP = (2, 0), (0, 8)
DYNA_PLANNING = {
    0: {"planning": "none"},
    5: {"planning": "uniform", "planning_steps": 5},
    50: {"planning": "uniform", "planning_steps": 50},
}
SHORTCUT_TRIP = (5, 3), (0, 8)
SHORTCUT = routeq.World([routeq.Change(area="POINT (8 3)", closed=True, until_step=3000)])
FIRE_TRIP = (2, 0), (2, 6)
FIRE_STUDY = {
    "reward": "goal",
    "planning": "none",
    "discount": 0.92,
    "epsilon": 0.99,
    "decay": "exponential",
    "decay_rate": 0.04,
}


def maze(rows, columns, walls=(), *, bumps=True):
    """Four moves a cell. With `bumps`, a move into a wall is allowed, and stays put."""
    graph = nx.MultiDiGraph(cell_m=1.0, y_down=True)
    cells = [(r, c) for r in range(rows) for c in range(columns) if (r, c) not in walls]
    graph.add_nodes_from(((r, c), {"x": c, "y": r}) for r, c in cells)
    for r, c in cells:
        for after in (r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1):
            if after in graph or bumps:
                graph.add_edge((r, c), after if after in graph else (r, c), length=1.0)
    return routeq.Router(graph, "length")


def dyna_maze():
    return maze(6, 9, DYNA_WALLS)


def shortcut_maze():
    """The wall's last cell is on the map, and the world `SHORTCUT` keeps it shut at first."""
    return maze(6, 9, {(3, column) for column in range(1, 8)})


def fire_maze():
    router = maze(5, 7, bumps=False)
    router.close(shapely.box(2.6, 0.6, 3.4, 1.4))
    return router


def finished(router, trip, **settings):
    """A training, even if its greedy route does not arrive."""
    try:
        return router.train(*trip, **settings)
    except routeq.TrainingError as error:
        return error.training


def dyna_runs(router, planning, seeds):
    given = TEXTBOOK | planning | {"episodes": 50}
    return [finished(router, DYNA_TRIP, seed=seed, **given) for seed in range(seeds)]


def first_short_episode(runs):
    """The first episode, from 1, whose mean over the runs is 25 steps or fewer."""
    return int(np.argmax(np.mean([run.steps for run in runs], axis=0) <= 25)) + 1


def route_steps(router, trip, **settings):
    """How many steps the learned route has, or None if it does not arrive."""
    try:
        return len(router.train(*trip, **settings).route.edges)
    except routeq.TrainingError:
        return None
