import math
from random import Random

import networkx as nx
import pytest
from shapely import LineString, Point, box
from shapely.geometry import mapping
from shapely.ops import substring

import routeq
from routeq import OnLevel
from routeq.samples import sample

EAST_END, WEST_END = box(27, 5, 33, 12), box(-1, 5, 4, 12)


@pytest.fixture
def tower():
    return routeq.open(sample("tower.toml"))


def links(route):
    return {step.name for step in route.steps if step.maneuver in ("stair", "ramp", "lift")}


def test_routes_across_storeys_are_shortest():
    graph = routeq.read(sample("tower.toml"))
    router, nodes = routeq.Router(graph), list(graph)
    times = nx.single_source_dijkstra_path_length(
        graph, nodes[-500], weight=lambda u, v, e: e.get("travel_time", e["length"] / 1.2)
    )
    for node in nodes[::250]:
        assert router.route(nodes[-500], node).time_s == pytest.approx(times[node])


@pytest.mark.parametrize("seed", range(4))
def test_fires_on_single_storeys_close_just_what_networkx_would_lose(seed):
    random, graph = Random(seed), routeq.read(sample("tower.toml"), cell_m=1)
    router, at = routeq.Router(graph), graph.nodes
    fires = [(Point(random.uniform(0, 32), random.uniform(4, 12)).buffer(1.3), n) for n in range(3)]
    policy = router.policy(["East door"], avoid=[OnLevel(*fire) for fire in fires])

    def seconds(u, v, edge):
        line = edge.get("geometry") or LineString([(at[n]["x"], at[n]["y"]) for n in (u, v)])
        for node, half in ((u, (0, 0.5)), (v, (0.5, 1))):
            part = substring(line, *half, normalized=True) if "kind" in edge else line
            if edge.get("kind") == "lift" or fires[int(at[node]["level"])][0].intersects(part):
                return None
        return edge.get("travel_time", edge["length"] / 1.2)

    ids = router.network.node_ids.tolist()
    exits = {ids[spot.node] for spot in policy.goals}
    expected = nx.multi_source_dijkstra_path_length(graph, exits, weight=seconds)
    assert policy.by_node()[0] == pytest.approx([expected.get(node, math.inf) for node in ids])


def test_places_name_a_storey(tower):
    for place in ("5,3,2", "5, 3 @ 2", (5, 3, 2), "West office@2", "west office @ level 2"):
        assert tower.places.find_one(place).level == 2
    assert tower.places.find_one("Kitchen@ground floor").level == 0
    assert tower.places.find_one("Lobby").level == 0
    for place, message in {
        "5,3": "3 storeys",
        "Kitchen": "Kitchen@0",
        "5,3,7": "no level '7'",
        "Lobby@2": "not on level 2",
        "11.9,3,1": "in a wall",
    }.items():
        with pytest.raises(routeq.PlaceError, match=message):
            tower.places.find_one(place)


def test_steps_say_the_level(tower):
    route = tower.route("Studio@2", "Lobby")
    [stairs] = [step for step in route.steps if step.maneuver == "stair"]
    assert str(stairs) == "Take the stairs (East stair) down to level 0 (Ground floor)"
    assert (stairs.level, stairs.length_m) == (2, pytest.approx(2 * 8.5 + 2, abs=0.3))
    assert stairs.time_s == pytest.approx(2 * 8.5 / 0.92 + 2 / 1.2, abs=0.3)
    assert str(route.steps[0]).endswith("on level 2")
    assert sum(step.length_m for step in route.steps) == pytest.approx(route.length_m)


def test_a_fire_on_one_storey_leaves_the_others_open(tower):
    before = [tower.route(f"5,3,{level}", f"26,3,{level}").length_m for level in (0, 2)]
    tower.close(box(10, -1, 14, 15), level=1)
    assert [tower.route(f"5,3,{level}", f"26,3,{level}").length_m for level in (0, 2)] == before
    assert tower.route("13,3,0", "13,12,2").length_m < math.inf
    assert len(links(tower.route("5,3,1", "26,3,1"))) == 2
    with pytest.raises(routeq.NoRouteError, match="lies in a closed"):
        tower.route("5,3,0", "13,3,1")


def test_a_fire_on_a_landing_closes_the_stair_through_it(tower):
    feature = {"type": "Feature", "geometry": mapping(EAST_END), "properties": {"Level": "1"}}
    for avoid in (OnLevel(EAST_END, 1), {"features": [feature]}):
        assert links(tower.route("Studio@2", "East door", avoid=avoid)) == {"West stair"}
    assert tower.policy(avoid=[feature, WEST_END]).cost("Studio@2") == math.inf
    assert tower.policy(avoid=[feature, WEST_END]).route("Library").goal == "Main entrance"


def test_the_way_out_of_a_fire_may_be_down_the_stairs(tower):
    tower.close(box(-1, -1, 33, 15), level=1)
    route = tower.policy().route("Studio@1")
    assert (links(route), route.goal) == ({"East stair"}, "East door")
    assert tower.policy().cost("Studio@2") == math.inf
    assert links(tower.route("West office@1", "Lobby")) == {"West stair"}


def test_pessimism_and_points_keep_to_their_storey(tower):
    plain = tower.policy().cost("Workshop")
    assert tower.policy(avoid=OnLevel(box(6, 5, 14, 9), 1), pessimism=1).cost("Workshop") == plain
    assert tower.policy(avoid=OnLevel(box(6, 7.3, 14, 9), 0), pessimism=1).cost("Workshop") > plain
    closure = tower.closures() if tower.close(Point(9, 7), level=2) else ()
    assert set(tower.network.level[tower.network.tail[closure[0].edges]]) == {2}


def test_wheelchairs_need_the_lift_which_is_off_in_a_fire():
    walked = routeq.Router(routeq.read(sample("tower.toml")), mode="wheelchair")
    for router in (routeq.open(sample("tower.toml"), mode="wheelchair"), walked):
        assert links(router.route("Studio@2", "Lobby")) == {"Lift"}
        with pytest.raises(routeq.NoRouteError, match="Lifts are off"):
            router.policy().route("Studio@2")
        assert links(router.policy(lifts=True).route("Studio@2")) == {"Lift"}
        router.close(box(21, 10, 23, 12), level=1)
        with pytest.raises(routeq.NoRouteError, match="Lifts are off"):
            router.route("Studio@2", "Lobby")
        assert links(router.route("Studio@2", "Lobby", lifts=True)) == {"Lift"}


def test_a_closure_keeps_its_storey_in_the_state_file(tmp_path):
    routeq.open(sample("tower.toml"), state=tmp_path / "s").close(EAST_END, level=1)
    again = routeq.open(sample("tower.toml"), state=tmp_path / "s")
    assert links(again.route("Studio@2", "East door")) == {"West stair"}


def test_an_isochrone_covers_the_storey_of_its_start(tower):
    reached = tower.isochrone("30,10,2", 20, avoid=OnLevel(box(15, 0, 25, 15), 0)).geometry[0]
    assert reached.covers(Point(20, 7.2))
    assert not reached.covers(Point(3, 7.2))


def test_somebody_beside_a_fire_that_covers_their_cell_still_gets_out(tower):
    fire = box(16.2, 2, 18, 4)
    assert fire.covers(Point(tower.places.find_one((16.1, 3.2, 0)).xy))
    assert tower.policy(avoid=fire).route((16.1, 3.2, 0)).geometry.disjoint(fire)
