"""Each storey reads its own slice of an FDS run, with that run's constants."""

import pytest
from shapely import box

import routeq
from routeq.evacuation.run import place
from routeq.evacuation.study.workers.bundle import WorkerBundle
from tests.fds_results import Slice, write_results

SMOKE = "EXTINCTION COEFFICIENT"
MESH = [(0, 10, 0, 6, -3, 9)]


@pytest.fixture
def placed(scenario, tmp_path):
    """Storeys are given by their level, with any other keys."""

    def placed(storeys, results, **keys):
        (tmp_path / "room.wkt").write_text(box(0, 0, 10, 6).wkt)
        text = "".join(f'[[storeys]]\nplan = "room.wkt"\nlevel = {own}\n' for own in storeys)
        (tmp_path / "house.toml").write_text(text)
        router = routeq.open(tmp_path / "house.toml")
        at = {"at": [1, 1], "level": router.network.levels[0]}
        return place(scenario([at | {"count": 1}], [at], smoke=[{"file": results, **keys}]), router)

    return placed


@pytest.mark.parametrize(
    ("storeys", "expected"),
    [
        ([0, 1], [2, 3]),
        ([-1, 0, 1], [1, 2, 3]),
        (["1\nelevation_m = 0", 2], [2, 3]),
        ([1, "2\nelevation_m = 3"], [2, 3]),
        (["-1\nelevation_m = -2.5", 0, 1], [1, 2, 3]),
    ],
)
def test_a_basement_moves_no_other_storey(placed, tmp_path, storeys, expected):
    slices = [Slice(SMOKE, z, value) for z, value in ((-1, 1), (2, 2), (5, 3), (8, 4))]
    building = placed(storeys, write_results(tmp_path, slices, MESH))
    smoke = building.tenability.extinction(10)
    network = building.network
    assert [smoke[network.level == n].mean() for n in network.levels] == pytest.approx(expected)
    assert any("(floor at 3 m) reads z = 5 m" in one.value for one in building.assumptions)


@pytest.mark.parametrize(
    ("storeys", "slabs", "keys", "message"),
    [
        ([1, 2], [], {}, "no level 0"),
        ([0, "1\nelevation_m = 103"], [], {}, "no level 0 of known elevation"),
        (["-1\nelevation_m = 0", 0], [], {}, "no level 0 of known elevation"),
        ([0, 1], [], {"height_m": 4}, "under its ceiling"),
        ([0, 1], [(0, 10, 0, 6, 3.5, 4)], {}, "has a floor at z = 4 m"),
        (["0\nelevation_m = 3", "1\nelevation_m = 0"], [], {}, "no higher"),
    ],
)
def test_a_slice_that_may_be_another_storeys_is_refused(
    placed, tmp_path, storeys, slabs, keys, message
):
    results = write_results(tmp_path, [Slice(SMOKE, None, 1)], MESH, slabs)
    with pytest.raises(routeq.InputError, match=message):
        placed(storeys, results, **keys)


@pytest.mark.parametrize(
    ("named", "file", "factor"),
    [
        ("office.fds", "office.fds", 8),
        (r"C:\runs\office.in", "office.in", 8),
        ("office.fds", "renamed.fds", 8),
        ("office.fds", "notes.txt", 3),
    ],
)
def test_the_visibility_factor_is_that_of_the_runs_input(
    placed, floor, scenario, tmp_path, named, file, factor
):
    results = write_results(tmp_path, [Slice("SOOT VISIBILITY", 2, 16)])
    results.write_text(f"INPF\n {named}\n\n{results.read_text()}")
    (tmp_path / file).write_text("&HEAD CHID='case' /\n&MISC VISIBILITY_FACTOR=.8E1 /")
    asked = scenario([{"at": [1, 1], "count": 1}], smoke=[{"file": results}])
    bundle = WorkerBundle.pack(asked, floor(box(0, 0, 10, 6)))
    (worker := tmp_path / "worker").mkdir()
    bundle.unpack(worker)
    for path in results, worker / bundle.scenario.smoke[0].file:
        building = placed([0], path)
        assert building.tenability.extinction(10) == pytest.approx(factor / 16)
        [said] = [one for one in building.assumptions if one.subject == "Visibility factor"]
        assert said.value.startswith(f"{factor}, ")


def test_soot_is_as_dark_as_the_input_says(placed, tmp_path):
    results = write_results(tmp_path, [Slice("SOOT DENSITY", 2, 1e-4)])
    results.with_suffix(".fds").write_text("&SPEC MASS_EXTINCTION_COEFFICIENT=10000 /")
    assert placed([0], results).tenability.extinction(10) == pytest.approx(1)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({-1: -4}, [-4, 0, 3]),
        ({1: 4.5}, [-3, 0, 4.5]),
        ({0: 50}, [47, 50, 53]),
        ({1: 103}, [97, 100, 103]),
    ],
)
def test_level_0_is_at_0_unless_that_cannot_be(tmp_path, given, expected):
    (tmp_path / "room.wkt").write_text(box(0, 0, 4, 4).wkt)
    text = ""
    for level in -1, 0, 1:
        text += f'[[storeys]]\nplan = "room.wkt"\nlevel = {level}\n'
        text += f"elevation_m = {given[level]}\n" if level in given else ""
    (tmp_path / "house.toml").write_text(text)
    storeys = routeq.open(tmp_path / "house.toml").network.storeys
    assert [storey.elevation_m for storey in storeys.values()] == expected
