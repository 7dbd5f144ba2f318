import pickle

import pytest

import routeq


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 2", "Unknown key 'sead'. Did you mean 'seed'"),
        ("[[shelters]]\nat = 1", "Did you mean 'exits'"),
        ("[[people]]\nat = 1\ncount = 1\ndelay = 5", "people 1: unknown key 'delay'.*'delay_s'"),
        ("[[people]]\nat = 1\ncount = -1", "people 1, count: .*not -1"),
        ("[[people]]\nat = 1", "how many people"),
        ("[[people]]\ncount = 1", "exactly one of at, area, file"),
        ("[people]\nat = 1", r"write \[\[people\]\]"),
        ("[[people]]\nat = 1\ncount = 1\ndelay_s = {distribution = 'normal'}", "mean_s and sd_s"),
        ("[[people]]\nat = 1\ncount = nan", "finite"),
        ("mode = 'fly'", "'drive'.*not 'fly'"),
        ("start = 0001-01-01T00:00:00", "start: .* is out of range"),
        ("network = ", "not valid TOML"),
        ("network = 'x.edges.csv'", "nobody to evacuate"),
    ],
)
def test_a_faulty_scenario_is_explained(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(routeq.InputError, match=message):
        routeq.evacuate(tmp_path / "s.toml")


def test_paths_are_relative_to_the_file_and_can_be_listed(tmp_path):
    (tmp_path / "s.toml").write_text("network = 'a.pbf'\n[zone]\nfile = 'z/b.gpkg'")
    scenario = pickle.loads(pickle.dumps(routeq.Scenario.load(tmp_path / "s.toml")))
    assert scenario.changed(seed=4).files() == [tmp_path / "a.pbf", tmp_path / "z/b.gpkg"]


def test_loading_does_not_turn_defaults_into_given_keys(tmp_path):
    """A varied fire takes what it leaves unsaid from the scenario's own."""
    (tmp_path / "s.toml").write_text("[variations]\nfires = ['Kitchen']")
    assert routeq.Scenario.load(tmp_path / "s.toml").variations.fires[0].model_fields_set == {"at"}


def test_a_start_with_no_zone_is_local_time_on_the_map(samples):
    router = routeq.open(samples / "helsinki.osm.pbf", mode="walk")
    scenario = routeq.Scenario.load(samples / "helsinki-flood.toml")
    four_in_greenwich = 1_893_470_400
    for start in ("2030-01-01T06:00", "2030-01-01T01:00-03:00"):
        assert scenario.changed(start=start).start_time(router) == four_in_greenwich
