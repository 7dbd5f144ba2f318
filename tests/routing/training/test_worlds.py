import math

import numpy as np
import pytest

import routeq
from routeq import Change, World
from tests import graphs

JAM = Change(road=("C", "D"), factor=3, from_step=300)
PLANNING = ("prioritized", "uniform", "none")


@pytest.fixture
def router(samples):
    return routeq.open(samples / "a-to-g.edges.csv", weight="length")


def way(training):
    return "".join(training.route.nodes)


@pytest.mark.parametrize("planning", PLANNING)
@pytest.mark.parametrize(
    ("changes", "nodes", "cost"),
    [
        ([JAM], "ABDG", 4100),
        ([Change(road=("C", "D"), factor=3, from_step=300, until_step=900)], "ACDG", 3900),
        ([Change(road=("D", "G"), closed=True, from_step=50)], "ABFG", 4300),
        ([Change(road=("C", "D"), closed=True, until_step=500)], "ACDG", 3900),
        ([Change(road=("F", "G"), factor=0.1, from_step=200)], "ABFG", 3040),
        ([Change(road=("A", road), closed=True, until_step=99) for road in "BCI"], "ACDG", 3900),
    ],
)
def test_it_ends_on_the_best_route_of_the_final_world(router, planning, changes, nodes, cost):
    for seed in range(5):
        training = router.train("A", "G", world=World(changes), planning=planning, seed=seed)
        assert training.converged
        assert way(training) == nodes
        assert training.cost == training.best_cost == pytest.approx(cost)
    assert router.route("A", "G").length_m == 3900  # the router has learned none of it


def test_noise_has_the_stated_mean_and_spread(router):
    given = {"epsilon": 0, "prior": "map", "episodes": 4000, "stop_early": False, "seed": 1}
    costs = router.train("A", "C", world=World(noise=0.2), **given).costs
    assert costs.mean() == pytest.approx(1200, rel=0.01)
    assert costs.std() == pytest.approx(240, rel=0.05)


def test_bad_luck_does_not_hide_the_best_route(router):
    for seed in range(25):
        training = router.train("A", "G", world=World(noise=0.2), seed=seed)
        assert (training.converged, way(training)) == (True, "ACDG")


@pytest.mark.parametrize("exploration", ["epsilon-greedy", "softmax"])
def test_an_alarm_resets_exploration_near_its_edge_only(exploration):
    nodes = {name: (10 * x, 0) for x, name in enumerate("abcdefghijklmnopqrstu")}
    router = routeq.Router(graphs.streets(nodes, one_way=["".join(nodes)]))
    world = World([Change(road=("j", "k"), factor=2, from_step=4000)])
    given = {"recheck": False, "episodes": 300, "exploration": exploration, "seed": 1}
    training = router.train("a", "u", world=world, **given)
    [alarm] = training.alarms
    assert alarm.road == ("j", "k")
    assert (alarm.earlier_mean, alarm.recent_mean) == pytest.approx((10, 20), rel=0.01)
    assert 200 < alarm.episode <= 206
    assert training.epsilon[alarm.episode - 2] < 0.001
    assert training.epsilon[alarm.episode] == pytest.approx(0.1 / 1.04 * 8 / 20, rel=0.02)


@pytest.mark.parametrize(
    ("decay", "formula"),
    [
        ("constant", lambda t: np.ones_like(t)),
        ("linear", lambda t: np.maximum(1 - 0.04 * t, 0)),
        ("log-linear", lambda t: (1 + np.log(1 + t)) / (1 + t)),
        ("exponential", lambda t: 1.04**-t),
    ],
)
def test_decays(router, decay, formula):
    training = router.train("A", "G", epsilon=0.5, decay=decay, episodes=40, stop_early=False)
    assert training.epsilon == pytest.approx(0.5 * formula(np.arange(40.0)))


def test_softmax_draws_in_proportion():
    nodes = {"a": (0, 0), "b": (10, 0)}
    graph = graphs.streets(nodes, one_way=["ab", "ab"])
    graph.edges["a", "b", 1]["travel_time"] = 20.0
    given = {"exploration": "softmax", "temperature": 1, "decay": "constant", "stop_early": False}
    costs = routeq.Router(graph).train("a", "b", episodes=5000, seed=1, **given).costs
    assert np.mean(costs == 10) == pytest.approx(1 / (1 + math.exp(-10 / 15)), abs=0.02)


def test_a_function_runs_the_same_loop_as_a_compiled_world(router):
    def cost(tail, head, map_cost, step):
        return map_cost * (3 if {tail, head} == {"C", "D"} and step >= 300 else 1)

    given = {"seed": 3, "shaping": True, "min_steps": 300, "planning": "uniform"}
    asked, compiled = (router.train("A", "G", world=w, **given) for w in (cost, World([JAM])))
    assert asked.costs.tolist() == compiled.costs.tolist()
    assert asked.alarms == compiled.alarms != []
    assert asked.best_route is None


def test_a_function_may_be_far_cheaper_than_the_map(router):
    quick = {("A", "I"), ("I", "J"), ("J", "F"), ("F", "G")}
    training = router.train("A", "G", world=lambda a, b, cost, _: 1 if (a, b) in quick else cost)
    assert (way(training), training.cost) == ("AIJFG", 4)


def test_a_seed_repeats_a_run(router):
    world = World([JAM], noise=0.1)
    first = router.train("A", "G", world=world)
    again = router.train("A", "G", world=world, seed=first.settings.seed)
    other = router.train("A", "G", world=world, seed=first.settings.seed + 1)
    assert first.to_dict() == again.to_dict()
    assert first.costs.tolist() == again.costs.tolist() != other.costs.tolist()


def test_it_says_which_budget_ran_out(router):
    training = router.train("A", "G", world=World([JAM]), episodes=20, seed=1)
    assert (training.converged, training.stopped, training.episodes) == (False, "episodes", 20)
    assert "budget of episodes" in training.summary
    training = router.train("A", "G", world=World([JAM]), steps=100, seed=1)
    assert (training.stopped, training.steps.sum()) == ("steps", 100)


@pytest.mark.parametrize("planning", PLANNING)
def test_a_budget_never_ends_on_a_blocked_road(router, planning):
    world, ways = World([Change(road=("D", "G"), closed=True, from_step=30)]), set()
    for steps in range(31, 150):
        try:
            ways.add(
                way(router.train("A", "G", world=world, steps=steps, planning=planning, seed=1))
            )
        except routeq.TrainingError:
            continue
    assert "ABFG" in ways
    assert not any("DG" in nodes for nodes in ways)


@pytest.mark.parametrize("planning", PLANNING)
@pytest.mark.parametrize("reward", ["cost", "goal"])
def test_a_world_with_no_way(router, planning, reward):
    world = World([Change(road=(road, "G"), closed=True) for road in "DFH"])
    with pytest.raises(routeq.NoRouteError, match="blocks every way"):
        router.train("A", "G", world=world, planning=planning, reward=reward, seed=1)


def test_a_street_by_name(samples):
    router, trip = routeq.open(samples / "helsinki.osm.pbf"), ("60.166,24.938", "60.177,24.95")
    street = max(router.route(*trip).steps[1:-2], key=lambda step: step.length_m).name
    world = World([Change(street=street.upper(), factor=50, from_step=2000)])
    training = router.train(*trip, world=world, seed=1)
    assert training.cost == pytest.approx(training.best_cost)
    assert training.route.time_s > router.route(*trip).time_s
    assert street in {alarm.street for alarm in training.alarms}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"planing": "none"}, "no setting 'planing'"),
        ({"planning": "best"}, "Choose prioritized, uniform, none"),
        ({"episodes": 0}, "episodes must be a whole number from 1"),
        ({"episodes": 10**12}, "episodes must be"),
        ({"epsilon": math.nan}, "epsilon must be"),
        ({"shaping": "no"}, "True or False"),
        ({"discount": 0.99}, "Discounted costs make routes loop"),
        ({"reward": "goal", "shaping": True}, "Shaping works on costs"),
        ({"world": 3}, "A world is"),
        ({"world": lambda *_: math.nan}, "at step 0. Its cost must be a number of 0 or more"),
        ({"world": lambda *_: -1}, "not -1"),
        ({"world": lambda a, b: 1}, r"function\(from_node.*TypeError"),
        ({"world": World([Change(road=("A", "G"), factor=2)])}, "No edge joins"),
        ({"world": World([Change(street="Nowhere", factor=2)])}, "touches no edge"),
        ({"avoid": "POLYGON ((3500 2400, 3600 2400, 3600 2500, 3500 2500, 3500 2400))"}, "closed"),
    ],
)
def test_bad_settings(router, given, message):
    with pytest.raises(routeq.InputError, match=message):
        router.train("A", "G", **given)


def test_nothing_to_learn(router):
    with pytest.raises(routeq.InputError, match="goal already"):
        router.train("A", "A")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nois = 1", "'nois' is none of changes, noise"),
        ("noise = 20", "noise must be"),
        ("noise = ", "not valid TOML"),
        ("changes = [1]", r"\[\[changes\]\]"),
        ("[[changes]]\nfactor = 2", "one of road, street and area"),
        ("[[changes]]\nroad = ['A', 'B']", "factor or closed"),
        ("[[changes]]\nroad = ['A', 'B']\nfactor = 2\nfrom_step = 9\nuntil_step = 3", "until_step"),
    ],
)
def test_bad_world_files(router, tmp_path, text, message):
    (tmp_path / "world.toml").write_text(text)
    with pytest.raises(routeq.InputError, match=rf"world\.toml.*{message}"):
        router.train("A", "G", world=tmp_path / "world.toml")
