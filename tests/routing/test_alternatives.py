import random
from itertools import combinations

import numpy as np
import pytest
import shapely

import routeq


def test_a_to_g_offers_the_next_best_road(samples):
    router = routeq.open(samples / "a-to-g.edges.csv")
    found = ["".join(route.nodes) for route in router.alternatives("A", "G")]
    assert found[:2] == ["ACDG", "ABDG"]
    assert len(router.alternatives("A", "G", 0)) == len(router.alternatives("A", "A")) == 1
    with pytest.raises(routeq.InputError, match="0 to 3"):
        router.alternatives("A", "G", 4)


def test_alternatives_in_portland_are_legal_distinct_and_not_much_longer(shared):
    router, rng = routeq.open(shared / "data/osm/portland-central.osm.pbf"), random.Random(0)
    area, offered = shapely.Point(-122.655, 45.52).buffer(0.004), 0
    for _ in range(30):
        start, goal = ((rng.uniform(45.5, 45.54), lon) for lon in (-122.69, -122.62))
        routes = router.alternatives(start, goal, avoid=area)
        offered += len(routes) > 1
        assert routes[0].time_s == pytest.approx(router.route(start, goal, avoid=area).time_s)
        for route in routes[1:]:
            assert routes[0].time_s <= route.time_s <= 1.3 * routes[0].time_s
            assert not route.geometry.intersects(area)
            assert len(set(route.nodes)) == len(route.nodes)
            # Through all its nodes, it would take longer if it broke a restriction.
            assert router.route(start, goal, via=route.nodes).time_s <= route.time_s + 1e-6
        for one, other in combinations(routes, 2):
            shared_s = one.piece_times_s[np.isin(one.edges, other.edges)].sum()
            assert shared_s <= 0.7 * routes[0].time_s
    assert offered >= 27
