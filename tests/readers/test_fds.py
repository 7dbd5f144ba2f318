import pickle
import sys
import tracemalloc
from pathlib import Path

import fdsreader
import numpy as np
import pytest

from routeq.errors import InputError
from routeq.readers.fds import read_fds
from tests.fds_results import Slice, write_results

SMOKE = "SOOT EXTINCTION COEFFICIENT"
TWO_STOREYS = [(0, 5, 0, 6, 0, 3), (5, 10, 0, 6, 0, 3), (0, 10, 0, 6, 3, 6)]


def series(readings, quantity="extinction_per_m"):
    return np.array([frame[quantity] for _, frame in readings.frames()])


def everywhere_different(t, x, y, z):
    return 1000 * t + 100 * z + 10 * y + x / 10


def test_the_t_junction(shared, caplog):
    path = shared / "data/fire/t-junction/t_junction.smv"
    readings = read_fds(path, [(20, 2), (3, 11.5), (40, 2), (5, 5)])
    smoke = series(readings)
    assert readings.times_s[(smoke[:, 0] > 0.3).argmax()] == pytest.approx(42, abs=0.5)
    assert readings.covered["extinction_per_m"].tolist() == [True, True, False, False]
    assert readings.modelled.tolist() == [True, True, False, False]
    assert list(readings.covered) == ["extinction_per_m"]
    assert not caplog.records
    whole = fdsreader.Simulation(str(path)).slices[0]
    assert smoke[:, 0] == pytest.approx(whole[2].data[:, 20, 8].clip(0))
    assert smoke[:, 1] == pytest.approx(whole[0].data[:, 12, 46].clip(0))


@pytest.mark.parametrize("cell_centred", [False, True])
@pytest.mark.parametrize("heights", [(1, 2, 5), (None,)])
def test_meshes_storeys_and_heights(tmp_path, heights, cell_centred):
    slices = [Slice(SMOKE, z, everywhere_different, cell_centred) for z in heights]
    path = write_results(tmp_path, slices, TWO_STOREYS)
    off = 0.25 if cell_centred else 0
    xy = np.array([(1, 2), (8, 5), (8, 5)]) - off
    floors = np.array([0, 0, 3])
    readings = read_fds(path, xy, floors, 2 - off)
    assert readings.slices_m == {0: [2 - off], 3: [5 - off]}
    for t, frame in readings.frames():
        expected = everywhere_different(t, *xy.T, floors + 2 - off)
        assert frame["extinction_per_m"] == pytest.approx(expected)
    low = series(read_fds(path, xy[0], height_m=1 - off))
    assert low[0] == pytest.approx(everywhere_different(0, *xy[0], 1 - off))


@pytest.mark.parametrize(
    ("name", "value", "quantity", "expected"),
    [
        ("SOOT VISIBILITY", 6, "extinction_per_m", 0.5),
        ("SOOT VISIBILITY", 30, "extinction_per_m", 0),
        ("SOOT DENSITY", 1e-4, "extinction_per_m", 0.87),
        ("SOOT OPTICAL DENSITY", 0.1, "extinction_per_m", 0.2303),
        ("TEMPERATURE", -5, "temperature_c", -5),
        ("CARBON MONOXIDE VOLUME FRACTION", 0.001, "co_ppm", 1000),
        ("CARBON DIOXIDE VOLUME FRACTION", 0.02, "co2_percent", 2),
        ("OXYGEN MASS FRACTION", 0.232, "o2_percent", 20.9),
        ("INTEGRATED INTENSITY", 4.175, "radiant_kw_m2", 2.5),
    ],
)
def test_units(tmp_path, name, value, quantity, expected):
    readings = read_fds(write_results(tmp_path, [Slice(name, 2, value)]), [(1, 1)])
    assert series(readings, quantity)[0] == pytest.approx(expected, rel=0.002)
    assert list(readings.covered) == [quantity]


def test_visibility_of_lit_signs(tmp_path):
    path = write_results(tmp_path, [Slice("SOOT VISIBILITY", 2, 16)])
    path.with_suffix(".fds").write_text("&MISC VISIBILITY_FACTOR = 8. /")
    assert series(read_fds(path, [(1, 1)]))[0] == pytest.approx(0.5)


def test_the_clean_air_inside_an_obstruction_is_not_read(tmp_path):
    slices = [Slice(SMOKE, 2, lambda t, x, y, z: np.where(x > 5, 0, 2))]
    path = write_results(tmp_path, slices, obstructions=[(5, 10, 0, 6, 0, 3)])
    assert series(read_fds(path, [(5.4, 1), (9, 1)]))[0] == pytest.approx([2, np.nan], nan_ok=True)


def test_slices_of_other_times_end_with_the_shortest(tmp_path):
    smoke = Slice(SMOKE, 2, 1, times=(0, 5, 10, 15, 20, 25))
    path = write_results(tmp_path, [smoke, Slice("TEMPERATURE", None, lambda t, *_: t)])
    assert series(read_fds(path, [(1, 1)]), "temperature_c").ravel().tolist() == [0, 10, 10, 20, 20]
    stopped = tmp_path / "case_1_2.sf"
    stopped.write_bytes(stopped.read_bytes()[:-9])
    assert read_fds(path, [(1, 1)]).times_s.tolist() == [0, 5, 10]


def test_one_frame_is_held_at_a_time(tmp_path):
    path = write_results(tmp_path, [Slice(SMOKE, 2, 1, times=range(150))], [(0, 60, 0, 60, 0, 3)])
    tracemalloc.start()
    frames = sum(1 for _ in read_fds(path, [(1, 1)]).frames())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 150
    assert peak < (tmp_path / "case_1_1.sf").stat().st_size / 4


class Telltale:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_neither_read_nor_written_nor_deleted(tmp_path, monkeypatch):
    path = write_results(tmp_path, [Slice(SMOKE, 2, 1)])
    for has_pickle in (False, True):
        monkeypatch.setattr(fdsreader.settings, "ENABLE_CACHING", True)
        if has_pickle:
            (tmp_path / "case.pickle").write_bytes(pickle.dumps(Telltale(tmp_path / "loaded")))
        before = {file: file.read_bytes() for file in tmp_path.iterdir()}
        assert series(read_fds(path, [(1, 1)]))[0] == 1
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_results_that_do_not_fit_the_floor(tmp_path):
    path = write_results(tmp_path, [Slice(SMOKE, 2, 1)], TWO_STOREYS)
    with pytest.raises(InputError, match=r"does not overlap.*x 0 to 10.*x 50 to 60"):
        read_fds(path, [(50, 1), (60, 1)])
    with pytest.raises(InputError, match=r"no usable slice 1 m above.*z = 2 m.*height_m"):
        read_fds(path, [(1, 1)], height_m=1)
    with pytest.raises(InputError, match="floor at z = 3 m"):
        read_fds(path, [(1, 1), (1, 1)], [0, 3])
    assert read_fds(path, [(1, 1), (1, 1)], [0, 6]).modelled.tolist() == [True, False]
    path = write_results(tmp_path, [Slice("VELOCITY", 2, 1), Slice("DENSITY", 2, 1.2)])
    with pytest.raises(InputError, match=r"no usable slice.*&SLCF PBZ=2"):
        read_fds(path, [(1, 1)])


def test_damaged_results(tmp_path):
    path = write_results(tmp_path, [Slice(SMOKE, 2, np.nan)])
    with pytest.raises(InputError, match="not numbers at 0 s"):
        series(read_fds(path, [(1, 1)]))
    (tmp_path / "case_1_1.sf").write_bytes(b"x" * 9000)
    with pytest.raises(InputError, match="is not the slice"):
        read_fds(path, [(1, 1)])
    (tmp_path / "case_1_1.sf").unlink()
    with pytest.raises(InputError, match=r"case_1_1\.sf does not exist"):
        read_fds(path, [(1, 1)])
    for text in (path.read_text()[:200], "CHID\n case\n", "&HEAD CHID='case' /"):
        path.write_text(text)
        with pytest.raises(InputError, match="cut short"):
            read_fds(path, [(1, 1)])


def test_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fdsreader", None)
    with pytest.raises(InputError, match=r"routeq\[fds\]"):
        read_fds(tmp_path / "case.smv", [(1, 1)])
