import routeq
from routeq.samples import sample


def test_the_sample_fire_saves_everyone_sooner_than_the_nearest_exit():
    summary = routeq.evacuate(sample("tower-fire.toml")).summary
    assert summary["safe"] == summary["people"] == 290
    assert summary["bound_s"] < summary["clearance_s"] < summary["nearest_exit_clearance_s"]
