import pytest

from routeq import Scenario
from routeq.errors import InputError
from routeq.readers.documents import read_toml

CLEAN = 'mode = "walk"\nname = "São João"\n'


@pytest.mark.parametrize(
    "text",
    [
        "\N{BYTE ORDER MARK}" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("walk", "Walk"),
    ],
)
def test_a_scenario_as_users_type_it(tmp_path, text):
    (path := tmp_path / "a.toml").write_bytes(text.encode())
    assert Scenario.load(path) == Scenario(mode="walk", name="São João")


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        (r'file = "C:\Users\a.csv"', "paths with /"),
        ("name = \u201cFlood\u201d", "straight quotation"),
        ("count = 1,200", "1234.5"),
        ("mode = walk", "in quotation marks"),
    ],
)
def test_a_slip_in_toml_gets_its_remedy(tmp_path, line, remedy):
    (path := tmp_path / "a.toml").write_bytes(f"seed = 1\n{line}\n".encode())
    with pytest.raises(InputError, match=f"line 2.*{remedy}"):
        read_toml(path)
