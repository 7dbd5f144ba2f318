import json

from PIL import Image
from shapely import box

from routeq.cli import main
from routeq.samples import sample


def test_show_draws_every_storey(tmp_path, capsys):
    picture = tmp_path / "tower.png"
    typed = [
        "show",
        str(sample("tower.toml")),
        "--out",
        str(picture),
        "--set",
        "cell_m=1",
        "--json",
    ]
    assert main(typed) == 0
    storeys = json.loads(capsys.readouterr().out)["storeys"]
    assert [storey["exits"] for storey in storeys] == [["Main entrance", "East door"], [], []]
    assert [storey["cells_apart"] for storey in storeys] == [0, 0, 0]
    with Image.open(picture) as image:
        assert image.height > image.width

    assert main([*typed, "--mode", "wheelchair", "--level", "2"]) == 0
    top = json.loads(capsys.readouterr().out)["storeys"][2]
    assert top["cells_apart"] == top["cells"]


def test_show_never_draws_over_the_plan(tmp_path, capsys):
    Image.new("L", (9, 9)).save(plan := tmp_path / "plan.png")
    assert main(["show", str(plan), "--out", str(plan)]) == 1
    assert "is the plan itself" in capsys.readouterr().err


def test_escape_heeds_the_storey_of_a_fire(tmp_path, capsys):
    landing = box(26, 5, 33, 12).__geo_interface__
    fire = {"type": "Feature", "geometry": landing, "properties": {"level": 1}}
    (tmp_path / "fire.geojson").write_text(json.dumps(fire))
    typed = ["escape", str(sample("tower.toml")), "--avoid", str(tmp_path / "fire.geojson")]
    typed += ["--from", "Studio@2", "Kitchen@0", "--mode", "wheelchair", "--json"]
    main(typed)
    result = json.loads(capsys.readouterr().out)
    assert [route["cut_off"] for route in result["routes"]] == [True, False]
    assert result["exits_closed"] == []
    assert "Kitchen@2" in result["cut_off_names"]
    main([*typed, "--lifts"])
    assert json.loads(capsys.readouterr().out)["cut_off_names"] == []
