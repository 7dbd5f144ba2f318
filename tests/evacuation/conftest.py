import networkx as nx
import pytest

import routeq


def _town(roads, xy=None, mode="walk"):
    """A router on one-way roads of (from, to, seconds, travellers an hour)."""
    graph = nx.MultiDiGraph(mode=mode)
    for tail, head, time_s, per_h in roads:
        graph.add_edge(tail, head, travel_time=time_s, capacity_per_h=per_h)
    for node, (x, y) in (xy or {}).items():
        graph.add_node(node, x=x, y=y)
    return routeq.Router(graph)


@pytest.fixture(scope="session")
def town():
    return _town


@pytest.fixture(scope="session")
def run():
    """Evacuate on a router. `people` may be {place: count}, and `exits` a list of places."""

    def evacuate(router, people, exits=(), **keys):
        if isinstance(people, dict):
            people = [{"at": at, "count": count, "delay_s": 0} for at, count in people.items()]
        exits = [exit if isinstance(exit, dict) else {"at": exit} for exit in exits]
        result = routeq.evacuate(routeq.Scenario(people=people, exits=exits, **keys), router=router)
        for figures in (result.summary, *map(result.summary.get, _OTHERS)):
            assert figures["people"] == sum(figures[kind] for kind in _FATES)
        return result

    return evacuate


_FATES = ("safe", "trapped", "overcome", "unsheltered", "unplaced")
_OTHERS = ("nearest_exit", "partial_compliance")
