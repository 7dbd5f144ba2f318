import json

import numpy as np
import pytest
import shapely

import routeq
from routeq.evacuation.run import place, solve

FATES = ("safe", "trapped", "overcome", "unsheltered", "unplaced")


@pytest.fixture(scope="session")
def floor(tmp_path_factory):
    """A router on a walkable area; or on several storeys, with the rest of a building file."""
    opened = {}

    def open_floor(*storeys, cell_m=0.5, toml="", mode=None, passable_m=None):
        key = storeys, cell_m, toml, mode, passable_m
        if key not in opened:
            folder = tmp_path_factory.mktemp("floor")
            text = f"cell_m = {cell_m}\n" + (f"passable_m = {passable_m}\n" if passable_m else "")
            for level, shape in enumerate(storeys):
                (folder / f"{level}.wkt").write_text(shape.wkt)
                text += f"[[storeys]]\nplan = {json.dumps(f'{level}.wkt')}\n"
            (folder / "building.toml").write_text(text + toml)
            opened[key] = routeq.open(folder / "building.toml", mode=mode)
        return opened[key]

    return open_floor


def _scenario(people, exits=(), **keys):
    """The alarm and people start at once, unless told otherwise. An exit may be its two ends."""
    keys.setdefault("detection_s", 0)
    people = [{"delay_s": 0} | entry for entry in people]
    exits = [exit if isinstance(exit, dict) else {"at": exit} for exit in exits]
    return routeq.Scenario(people=people, exits=exits, **keys)


@pytest.fixture(scope="session")
def scenario():
    return _scenario


@pytest.fixture(scope="session")
def clear():
    """Evacuate, and check what must hold of every run."""

    def evacuate(router, people, exits=(), *, compare=False, **keys):
        result = solve(place(_scenario(people, exits, **keys), router), partial=compare)
        _check(result)
        return result

    return evacuate


def _check(result):
    summary, building, walks = result.summary, result.problem, result.walks
    for figures in filter(None, (summary, summary["nearest_exit"], summary["unguided"])):
        assert figures["people"] == sum(figures[fate] for fate in FATES)
        assert not figures["gridlock"]
    assert sum(exit["people"] for exit in summary["exits"]) == summary["safe"]
    assert sum(group.people for group in result.groups) == summary["safe"]
    assert summary["bound_s"] <= (summary["clearance_s"] or 0)
    json.dumps(summary, allow_nan=False)

    network, steps = building.network, building.layout.steps
    tail, head = steps.tail[walks.step], steps.head[walks.step]
    same = walks.person[1:] == walks.person[:-1]
    assert (tail[1:] == head[:-1])[same].all()
    assert (walks.at_s < building.tenability.burns_s[head]).all()
    taken = np.unique(walks.step)
    taken = taken[steps.edges[taken, 0] >= 0]
    ends = np.column_stack([steps.tail[taken], steps.head[taken]])
    lines = shapely.linestrings(network.xy[ends])
    plain = steps.edges[taken, 1] < 0
    lines[plain] = network.shapes(steps.edges[taken[plain], 0])
    for level, storey in network.storeys.items():
        shapely.prepare(walkable := storey.walkable.buffer(1e-5))
        assert shapely.covers(walkable, lines[(network.level[ends] == level).all(axis=1)]).all()


@pytest.fixture
def drawn(tmp_path):
    """A router on a GeoJSON plan of (kind, shape, other properties)."""

    def open_plan(*items, mode=None, **top):
        features = [
            {"geometry": shape.__geo_interface__, "properties": dict(*more, kind=kind)}
            for kind, shape, *more in items
        ]
        (tmp_path / "plan.geojson").write_text(json.dumps({"features": features, **top}))
        return routeq.open(tmp_path / "plan.geojson", mode=mode)

    return open_plan
