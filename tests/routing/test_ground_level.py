"""An area may close the ground alone, and leave a viaduct over it open."""

import json

import networkx as nx
import pytest
import shapely

import routeq
from routeq.service.api.closures import Terms, _close

FLOOD = shapely.box(380, -20, 420, 20)


@pytest.fixture(params=[{"bridge": "viaduct"}, {"tunnel": "yes"}])
def router(request):
    return crossing(**request.param)


def crossing(**tags):
    graph = nx.Graph()
    places = {
        "w": (0, 0),
        "up": (300, 0),
        "down": (500, 0),
        "e": (800, 0),
        "s": (400, -300),
        "n": (400, 300),
    }
    graph.add_nodes_from((name, {"x": x, "y": y}) for name, (x, y) in places.items())
    graph.add_edges_from([("w", "up"), ("down", "e")], length=300)
    graph.add_edge("up", "down", length=200, **tags)
    graph.add_edges_from([("w", "s"), ("s", "e"), ("s", "n")], length=600)
    return routeq.Router(graph, weight="length")


def test_by_default_both_close(router):
    assert router.route("w", "e", avoid=FLOOD).length_m == 1200
    elsewhere = routeq.OnLevel(shapely.box(0, 100, 10, 110), 0)
    assert router.route("w", "e", avoid=[FLOOD, elsewhere]).length_m == 1200


def test_level_0_is_the_ground_alone(router):
    assert router.route("w", "e", avoid=routeq.OnLevel(FLOOD, 0)).length_m == 800
    router.close(FLOOD, level=0)
    assert router.route("w", "e").length_m == 800
    assert router.route((410, 0), "e").length_m == pytest.approx(390)
    assert router.route("w", "e").to_map()
    with pytest.raises(routeq.NoRouteError):
        router.route("s", "n")


@pytest.mark.parametrize(
    ("key", "value"),
    [*(("bridge", kind) for kind in ("suspension", "simple_brunnel", True, 1)), ("tunnel", True)],
)
def test_a_raised_bridge_stays_open_however_it_is_tagged(key, value):
    assert crossing(**{key: value}).route("w", "e", avoid=routeq.OnLevel(FLOOD, 0)).length_m == 800


@pytest.mark.parametrize("bridge", ["low_water_crossing", "boardwalk", "pontoon", "no", False])
def test_a_low_bridge_floods_with_the_ground(bridge):
    assert crossing(bridge=bridge).route("w", "e", avoid=routeq.OnLevel(FLOOD, 0)).length_m == 1200


@pytest.mark.parametrize(("level", "length_m"), [(0, 800), ("0", 800), (3, 1200), (None, 1200)])
def test_a_posted_feature_may_lie_on_the_ground_alone(router, level, length_m):
    about = {"level": level}
    feature = {"type": "Feature", "geometry": FLOOD.__geo_interface__, "properties": about}
    for body in feature, {"type": "FeatureCollection", "features": [feature]}:
        closure = _close(router, None, json.dumps(body).encode(), Terms())
        assert router.route("w", "e").length_m == length_m
        with pytest.raises(routeq.NoRouteError):
            router.route("s", "n")
        router.reopen(closure["id"])
