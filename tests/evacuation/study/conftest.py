import pytest

EDGES = """from,to,time_s,capacity_per_h,name
Home,Mill,60,600,Mill Lane
Mill,North,60,3000,North Road
Home,Ford,90,300,Ford Lane
Ford,South,90,3000,South Road
Farm,Home,30,3000,Farm Track
"""
NODES = """id,x,y
Home,0,0
Mill,0,600
North,0,1200
Ford,0,-900
South,0,-1800
Farm,300,0
"""
SCENARIO = """network = "village.edges.csv"
people_per_vehicle = 1
margin_s = 0

[[people]]
file = "people.csv"
delay_s = { distribution = "lognormal", median_s = 60, sigma = 0.5 }

[[exits]]
at = "North"

[[exits]]
at = "South"
"""


@pytest.fixture(autouse=True)
def _no_saved_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTEQ_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def village(tmp_path):
    """Writes a scenario, with more TOML at its end: 150 cars, on roads that pass 900 an hour."""
    (tmp_path / "village.edges.csv").write_text(EDGES)
    (tmp_path / "village.nodes.csv").write_text(NODES)
    (tmp_path / "people.csv").write_text("at,count\nHome,100\nFarm,50\n")

    def write(more=""):
        (tmp_path / "village.toml").write_text(SCENARIO + more, encoding="utf-8")
        return tmp_path / "village.toml"

    return write
