import numpy as np

from routeq import Router
from routeq.learning.values import Ends, Values
from tests.graphs import lattice


def test_every_state_knows_where_its_way_ends():
    network, rng = Router(lattice(12)).network, np.random.default_rng(1)
    cost = np.where(rng.random(len(network.tail)) < 0.4, np.inf, rng.random(len(network.tail)))
    goals = Ends.of([3, 70, 140], [0, 0, 0])
    values = Values(network, cost, goals)
    expected = [values.way(s)[1] if v < np.inf else -1 for s, v in enumerate(values.value)]
    assert set(expected) == {-1, 0, 1, 2}
    assert values.goals_reached().tolist() == expected
    ends = [goals.states[goal] if goal >= 0 else state for state, goal in enumerate(expected)]
    assert values.last_states().tolist() == ends
