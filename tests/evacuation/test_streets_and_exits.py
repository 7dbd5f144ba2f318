"""Pockets, islands and private roads, on made-up maps whose positions are in metres."""

import networkx as nx
import numpy as np
import pytest
import shapely

import routeq
from routeq.evacuation.run import place
from routeq.evacuation.streets.onward import Outside
from tests.made_up import DEGREE_M, area, at, write_osm

STREET = "highway=residential"
ZONE = {"area": area(-1000, -1000, 1000, 1000)}
ONLY_ROAD = ([(0, 0), (1500, 0), (2000, 0)], f"{STREET} name=Only")
HIGHWAY = ([(2000, -1500), (2000, 0), (2000, 1500)], "highway=primary")
HOME = [{"at": at(0, 0), "count": 100, "delay_s": 0}]


@pytest.fixture
def streets(tmp_path):
    def opened(*ways, mode="drive", **more):
        return routeq.open(write_osm(tmp_path / "map.osm", ways, **more), mode=mode)

    return opened


def exits_of(router, **keys):
    problem = place(routeq.Scenario(people=HOME, **{"zone": ZONE} | keys), router)
    return {exit.name.removeprefix("Out by ") for exit in problem.exits if not exit.unused}


def grid(west, south, count, step, tags=STREET):
    xs, ys = (range(start, start + count * step, step) for start in (west, south))
    rows = [([(x, y) for x in xs], tags) for y in ys]
    return rows + [([(x, y) for y in ys], tags) for x in xs]


LANE = f"{STREET} name=Lane"
POCKETS = {
    "cul-de-sac": [([(0, 0), (-1043, 0)], LANE)],
    "long cul-de-sac": [([(0, 0), (-4000, 0)], LANE)],
    "loop": [([(0, 0), (-1100, 0)], LANE), *grid(-1300, 0, 2, 200)],
    "crescent": [([(0, 0), (-1100, 0)], LANE), ([(-1100, 0), (-1100, 300), (0, 0)], LANE)],
    "estate": [([(0, 0), (-1100, 0)], LANE), *grid(-2100, 0, 6, 200)],
    "main road to a ferry": [
        ([(0, 0), (-3000, 0)], "highway=primary name=Lane"),
        ([(-3000, 0), (-5000, 0)], "route=ferry"),
    ],
    "main road with no exit": [([(0, 0), (-3000, 0)], "highway=tertiary noexit=yes name=Lane")],
    "way on through the zone": [
        ([(0, 0), (-1100, 500)], LANE),
        ([(-1100, 500), (1900, 500), (2000, 0)], f"{STREET} oneway=yes name=Only"),
    ],
    "one-way inward": [
        ([(0, 0), (-1100, 0)], LANE),
        ([(-3000, 0), (-1100, 0)], "highway=motorway"),
    ],
}


@pytest.mark.parametrize("pocket", POCKETS)
def test_a_pocket_is_no_exit(streets, run, pocket):
    router = streets(ONLY_ROAD, HIGHWAY, *POCKETS[pocket])
    result = run(router, HOME, zone=ZONE)
    assert [exit["name"] for exit in result.summary["exits"]] == ["Out by Only"]
    assert result.summary["safe"] == 100


@pytest.mark.parametrize(
    ("tags", "absent"),
    [("highway=motorway", []), ("highway=secondary", []), (STREET, [(-1200, 0)])],
)
def test_a_road_off_the_edge_of_the_map_is_an_exit(streets, tags, absent):
    west = ([(0, 0), (-1100, 0), (-1200, 0)], f"{tags} name=West")
    assert exits_of(streets(ONLY_ROAD, HIGHWAY, west, absent=absent)) == {"Only", "West"}


def test_a_main_road_that_ends_among_other_streets_is_no_exit(streets):
    ring = [(2000, 1500), (-3000, 1500), (-3000, -1500), (2000, -1500)]
    around = [
        ([(x, y), (x, y + 50)], STREET) for x in range(-3000, 2000, 500) for y in (-1400, 1400)
    ]
    around += [([(-2900, y), (-2850, y)], STREET) for y in range(-1000, 1001, 500)]
    spur = ([(0, 0), (-1100, 0)], "highway=secondary name=Spur")
    east = ([(2000, 0), (3000, 0)], "highway=primary")
    router = streets(ONLY_ROAD, HIGHWAY, east, spur, (ring, STREET), *around)
    assert exits_of(router) == {"Only"}


@pytest.mark.parametrize("highway", ["tertiary", "trunk"])
@pytest.mark.parametrize("water", ["coastline", "water"])
def test_a_main_road_that_stops_at_a_shore_is_no_exit(streets, highway, water):
    beach = ([(0, 0), (-1100, 0)], f"highway={highway} name=Beach")
    ahead, beside = [(-1180, -3000), (-1180, 3000)], [(-3000, 40), (-900, 40)]
    for shore, exits in (ahead, {"Only"}), (beside, {"Only", "Beach"}):
        assert exits_of(streets(ONLY_ROAD, HIGHWAY, beach, (shore, f"natural={water}"))) == exits


def test_a_main_road_that_stops_short_of_where_the_file_was_cut_is_no_exit(streets):
    valley = ([(0, 0), (-1043, 0)], "highway=tertiary name=Valley")
    boxed = streets(ONLY_ROAD, HIGHWAY, valley, bounds=(-3000, -1400, 3000, 1400))
    assert exits_of(boxed) == {"Only"}
    beyond = [(2000, -1600), (2000, 1600)]
    longer = ([beyond[0], *HIGHWAY[0], beyond[1]], HIGHWAY[1])
    assert exits_of(streets(ONLY_ROAD, longer, valley, absent=beyond)) == {"Only"}
    # A box that most roads stop short of is not where they were cut.
    loosely = streets(ONLY_ROAD, HIGHWAY, valley, bounds=(-3000, -3000, 3000, 3000))
    assert exits_of(loosely) == {"Only", "Valley"}


def test_a_town_is_the_wider_network_with_no_main_road(streets):
    router = streets(ONLY_ROAD, HIGHWAY, ([(0, 0), (-1100, 0)], LANE), *grid(-3900, 0, 8, 400))
    assert exits_of(router) == {"Only", "Lane"}


def test_a_road_that_leaves_the_zone_and_comes_back_is_still_driven(streets, run):
    out, back = [(0, 0), (0, 1100)], [(0, 1100), (500, 500)]
    router = streets((out, LANE), (back, LANE), ([(500, 500), (2000, 0)], ONLY_ROAD[1]), HIGHWAY)
    result = run(router, HOME, zone=ZONE)
    assert result.summary["safe"] == 100
    assert {len(group.nodes) for group in result.groups} == {4}


def test_a_zone_that_covers_all_but_a_pocket_is_refused(streets):
    router = streets(ONLY_ROAD, HIGHWAY, *POCKETS["cul-de-sac"])
    with pytest.raises(routeq.InputError, match="ends in a pocket"):
        exits_of(router, zone={"area": area(-1000, -2000, 3000, 2000)})


def test_a_closure_beyond_the_rim_makes_a_pocket(streets, run):
    first, on = ([(0, 0), (1100, 0)], ONLY_ROAD[1]), ([(1100, 0), (2000, 0)], STREET)
    router, cut = streets(first, on, HIGHWAY), {"area": area(1400, -50, 1500, 50)}
    for threat in ("closures", "hazards"):
        summary = run(router, HOME, zone=ZONE, **{threat: [cut]}).summary
        assert (summary["safe"], summary["trapped"]) == (0, 100)

    # A hazard that comes later lets out only those who can be past it by then.
    people = [*HOME, {"at": at(0, 0), "count": 7, "delay_s": 3500}]
    later = run(router, people, zone=ZONE, hazards=[cut | {"from_s": 3600}])
    assert later.summary["safe"] == 100


@pytest.mark.parametrize(("half_m", "safe"), [(1700, 100), (5000, 0)])
def test_a_flood_that_crosses_the_rim_later_leaves_a_road_to_dry_ground(streets, run, half_m, safe):
    first, on = ([(0, 0), (1100, 0)], ONLY_ROAD[1]), ([(1100, 0), (2000, 0)], STREET)
    router = streets(first, on, HIGHWAY, ([(1100, 0), (1100, 50)], STREET))
    flood = {"area": area(-half_m, -half_m, half_m, half_m), "from_s": 3600}
    people = [*HOME, {"at": at(0, 0), "count": 7, "delay_s": 3400}]  # They pass only the rim.
    summary = run(router, people, zone=ZONE, hazards=[flood]).summary
    assert summary["safe"] == summary["forecast"]["safe"] == safe


def test_far_from_the_zone_is_not_away_where_the_hazard_comes(streets):
    network = streets(*grid(-2100, -2100, 15, 300)).network
    outside = Outside(network, shapely.from_wkt(ZONE["area"]))
    is_wet = network.xy[:, 0] > 0
    unsafe_s = np.where(is_wet[network.tail] | is_wet[network.head], 3600, np.inf)
    assert (outside.away & is_wet).any()
    assert outside.latest_s(network.time_s, unsafe_s)[is_wet].max() < 3600


def test_a_table_with_no_classes_has_pockets_too(town):
    xy = {"home": (0, 0), "lane": (-1043, 0), "t": (2000, 0), "n": (2000, 900), "s": (2000, -900)}
    pairs = [("home", "lane"), ("home", "t"), ("t", "n"), ("t", "s")]
    router = town([(*pair[::way], 60, 900) for pair in pairs for way in (1, -1)], xy)
    zone = {"area": shapely.box(-1000, -1000, 1000, 1000).wkt}
    problem = place(routeq.Scenario(people=[{"at": "home", "count": 5}], zone=zone), router)
    assert [router.network.node_ids[exit.nodes[0]] for exit in problem.exits] == ["t"]


@pytest.mark.parametrize("seed", range(5))
def test_leading_onward_agrees_with_networkx(streets, seed):
    random = np.random.default_rng(seed)
    lattice = nx.grid_2d_graph(range(-2100, 2101, 300), range(-2100, 2101, 300))
    roads = [([a, b], STREET) for a, b in lattice.edges if random.random() < 0.55]
    gone = ([(2100, 0), (2400, 0), (2700, 0)], STREET)
    network = streets(*roads, gone, absent=[(2700, 0)]).network
    outside = Outside(network, shapely.from_wkt(ZONE["area"]))
    is_out = (np.abs(network.xy * DEGREE_M) > 1000).any(axis=1)
    graph = nx.Graph(np.column_stack([network.tail, network.head]).tolist())
    parts = nx.connected_components(graph.subgraph(np.flatnonzero(is_out).tolist()))
    onward = {node for part in parts if outside.away[list(part)].any() for node in part}
    assert set(np.flatnonzero(outside.leads_onward())) == onward
    assert (network.xy[outside.map_edge] * DEGREE_M).round().tolist() == [[2400, 0]]


MAINLAND = grid(-800, -400, 5, 200)
ISLE = [([(120, -150), (120, 0), (120, 150)], STREET), ([(120, 0), (270, 0)], STREET)]
SCHOOL = [{"at": at(-800, 0), "name": "School"}]


@pytest.mark.parametrize("mode", ["drive", "walk"])
@pytest.mark.parametrize("where", [{"at": at(120, 100)}, {"area": area(100, -200, 300, 200)}])
def test_islanders_are_trapped(streets, run, mode, where):
    summary = run(streets(*MAINLAND, *ISLE, mode=mode), [where | {"count": 200}], SCHOOL).summary
    assert (summary["safe"], summary["trapped"]) == (0, 200)


def test_an_island_keeps_its_share_of_an_area(streets, run):
    people = [{"area": area(-900, -500, 300, 500), "count": 8450}]  # one for each metre of street
    result = run(streets(*MAINLAND, *ISLE, mode="walk"), people, SCHOOL)
    assert result.summary["trapped"] == pytest.approx(450, abs=3)


def test_a_shelter_on_an_island_is_out_of_reach(streets, run):
    people = [{"at": at(-800, 0), "count": 10}]
    assert run(streets(*MAINLAND, *ISLE), people, [at(120, 100)]).summary["safe"] == 0


@pytest.mark.parametrize("tags", ["highway=service", f"{STREET} access=private"])
def test_an_island_of_minor_roads_is_as_far_off(streets, run, tags):
    router = streets(*MAINLAND, *((line, tags) for line, _ in ISLE))
    assert run(router, [{"at": at(120, 100), "count": 10}], SCHOOL).summary["safe"] == 0


def test_a_shelter_on_an_island_of_service_roads_is_out_of_reach(streets, run):
    router = streets(*MAINLAND, *((line, "highway=service") for line, _ in ISLE))
    assert run(router, [{"at": at(-800, 0), "count": 10}], [at(120, 100)]).summary["safe"] == 0


@pytest.mark.parametrize(
    ("bounds", "trapped"),
    [((-10, 20, 600, 180), 500), ((-10, 390, 600, 890), 714)],  # 160 of 320 m, and 500 of 700 m
)
def test_an_island_street_with_no_junction_in_an_area_keeps_its_share(
    streets, run, bounds, trapped
):
    router = streets(*MAINLAND, ([(300, -900), (300, 900)], STREET))
    summary = run(router, [{"area": area(*bounds), "count": 1000}], SCHOOL).summary
    assert summary["trapped"] == pytest.approx(trapped, abs=3)


@pytest.mark.parametrize(
    ("barrier", "safe"), [("barrier=bollard", 10), ("barrier=fence", 0), ("ford=yes", 0)]
)
@pytest.mark.parametrize("where", [{"at": at(130, 0)}, {"area": area(30, -50, 200, 50)}])
def test_a_block_behind_bollards_walks_to_its_cars(streets, run, barrier, safe, where):
    router = streets(*MAINLAND, ([(0, 0), (20, 0), (140, 0)], STREET), nodes={(20, 0): barrier})
    summary = run(router, [where | {"count": 10}], SCHOOL).summary
    assert summary["safe"] == safe


@pytest.mark.parametrize(("end", "fate"), [("", "unplaced"), ("barrier=fence", "trapped")])
def test_a_one_way_street_that_stops_has_left_the_map(streets, run, end, fate):
    one_way = ([(0, 0), (600, 0)], f"{STREET} oneway=yes")
    router = streets(*MAINLAND, one_way, nodes={(600, 0): end})
    people = [{"at": at(500, 0), "count": 10}, {"at": at(-400, 0), "count": 1}]
    summary = run(router, people, SCHOOL).summary
    assert (summary["safe"], summary[fate]) == (1, 10)


def test_the_far_end_of_a_loose_car_park_traps_nobody(streets, run):
    router = streets(*MAINLAND, ([(30, 50), (130, 50)], "highway=service"))
    assert run(router, [{"at": at(130, 50), "count": 10}], SCHOOL).summary["safe"] == 10


def test_a_loose_scrap_of_car_park_traps_nobody(streets, run):
    router = streets(*MAINLAND, ([(30, 50), (30, 90)], "highway=service"))
    assert run(router, [{"at": at(25, 70), "count": 10}], SCHOOL).summary["safe"] == 10


@pytest.mark.parametrize(
    ("tags", "blocks"),
    [
        *((tags, True) for tags in ("waterway=river", "natural=coastline", "natural=water")),
        *((tags, True) for tags in ("railway=rail", "highway=motorway", "waterway=stream")),
        ("railway=rail tunnel=yes", False),
        ("railway=rail bridge=viaduct", False),
        ("highway=motorway bridge=yes", False),
        ("waterway=stream tunnel=culvert", False),
        ("railway=tram", False),
        ("railway=abandoned", False),
    ],
)
@pytest.mark.parametrize("mode", ["drive", "walk"])
def test_no_walk_crosses_an_obstacle(streets, run, mode, tags, blocks):
    router = streets(*MAINLAND, ([(100, -3000), (100, 3000)], tags), mode=mode)
    beyond, in_town = at(400, 0), at(-800, 0)
    for home, shelter in ((beyond, in_town), (in_town, beyond)):
        summary = run(router, [{"at": home, "count": 10}], [shelter]).summary
        assert (summary["safe"], summary["trapped"]) == ((0, 10) if blocks else (10, 0))


@pytest.mark.parametrize("tags", ["tunnel=yes", "bridge=yes"])
def test_nobody_joins_a_road_that_passes_over_or_under_their_bank(streets, run, tags):
    across = ([(0, 0), (3000, 0)], f"highway=primary {tags}")
    router = streets(*MAINLAND, across, ([(50, -900), (50, 900)], "waterway=river"))
    assert run(router, [{"at": at(400, 100), "count": 10}], SCHOOL).summary["trapped"] == 10


def test_a_lake_may_be_a_multipolygon(streets, run):
    shore = ([(50, -900), (200, -900), (200, 900), (50, 900), (50, -900)], "")
    router = streets(shore, *MAINLAND, multipolygons=[(1, "natural=water")])
    assert run(router, [{"at": at(400, 0), "count": 10}], SCHOOL).summary["trapped"] == 10


def test_people_walk_to_a_farther_street_on_their_own_bank(streets, run):
    own_bank = ([(0, 400), (600, 400), (600, 0)], STREET)
    router = streets(*MAINLAND, own_bank, ([(50, -900), (50, 900)], "waterway=river"))
    problem = run(router, [{"at": at(100, 0), "count": 1, "delay_s": 0}], SCHOOL).problem
    assert problem.ready_s[0] > 400 / 1.5  # where the street across the river is 100 m away


def test_a_graph_keeps_the_obstacles_of_its_file(tmp_path, run):
    path = write_osm(tmp_path / "map.osm", [*MAINLAND, ([(99, -3000), (99, 3000)], "railway=rail")])
    router = routeq.Router(routeq.read(path))
    assert run(router, [{"at": at(400, 0), "count": 10}], SCHOOL).summary["trapped"] == 10


PRIVATE = f"{STREET} access=private"
DRIVE = [(0, 0), (-1250, 0), (-2500, 0)]
COUNTY_ROAD = ([(-2500, -500), (-2500, 0), (-2500, 890)], "highway=tertiary")
EAST = [{"at": at(3000, 890), "name": "East"}]


def with_county_road(north_m=890):
    ends = [(-2500, 890), (-2400, north_m), (3000, north_m), (3000, 890)]
    return COUNTY_ROAD, (list(dict.fromkeys(ends)), "highway=primary")


@pytest.mark.parametrize("north_m", [890, 3000])  # The second is too far to walk.
@pytest.mark.parametrize("where", [{"at": at(0, 0)}, {"area": area(-20, -20, 20, 20)}])
def test_residents_drive_out_by_their_own_road(streets, run, north_m, where):
    router = streets((DRIVE, PRIVATE), *with_county_road(north_m))
    result = run(router, [where | {"count": 1, "delay_s": 0}], EAST)
    assert result.summary["safe"] == 1
    [origin] = result.problem.network.xy[result.problem.origins] * DEGREE_M
    assert origin == pytest.approx([-2500, 890], abs=1)  # The nearer end is a dead one.
    assert result.problem.ready_s[0] == pytest.approx(2500 / (20 / 3.6) + 890 / (40 / 3.6), abs=2)


@pytest.mark.parametrize(("barrier", "safe"), [("gate access=private", 100), ("bollard", 0)])
@pytest.mark.parametrize("tags", [STREET, PRIVATE])
def test_residents_pass_their_own_gate_but_no_bollard(streets, run, tags, barrier, safe):
    router = streets((DRIVE, tags), *with_county_road(), nodes={(-1250, 0): f"barrier={barrier}"})
    assert run(router, HOME, EAST).summary["safe"] == safe


def test_a_hazard_cuts_a_private_road(streets, run):
    router, cut = streets((DRIVE, PRIVATE), *with_county_road()), area(-900, -50, -800, 50)
    assert run(router, HOME, EAST, hazards=[{"area": cut}]).summary["trapped"] == 100
    assert run(router, HOME, EAST, hazards=[{"area": cut, "from_s": 60}]).summary["safe"] == 0


def test_a_private_road_passes_one_lane_of_cars(streets, run):
    router = streets((DRIVE, PRIVATE), *with_county_road())
    ready_s = run(router, HOME * 5, EAST, people_per_vehicle=1).problem.ready_s
    assert np.ptp(ready_s) == pytest.approx(3600, abs=15)


def test_nobody_else_goes_through_a_private_road(streets, run):
    short_cut = ([(-2500, 0), (0, 0), (3000, 890)], PRIVATE)
    router = streets(short_cut, *with_county_road())
    people, closed = [{"at": at(-2500, -400), "count": 10}], [{"area": area(0, 850, 50, 950)}]
    assert run(router, people, EAST, closures=closed).summary["trapped"] == 10
    assert router.route(at(-2500, 0), at(3000, 890)).length_m == pytest.approx(6390, abs=2)


def test_a_private_road_leads_out_of_a_zone(streets, run):
    router = streets((DRIVE, PRIVATE), *with_county_road(3000))
    assert run(router, HOME, zone=ZONE).summary["safe"] == 100


@pytest.mark.parametrize(("fault", "safe"), [("dead-end", 4000), ("island", 0), ("gated", 500)])
def test_the_known_faults(shared, fault, safe):
    result = routeq.evacuate(shared / "faults" / fault / "scenario.toml")
    assert result.summary["safe"] == safe
    assert not any("Dead End" in exit.name for exit in result.problem.exits)
