import math

import networkx as nx
import numpy as np
import pytest
import shapely
from shapely import affinity, box

import routeq
from routeq.readers.floors.cutting import core_of, cut


def graph_of(cells):
    graph = nx.empty_graph(len(cells.xy))
    graph.add_edges_from(cells.pairs.tolist())
    return graph


def steps_of(cells):
    ends = cells.xy[cells.pairs]
    middles = np.where(np.isnan(cells.bends), ends.mean(axis=1), cells.bends)
    return shapely.linestrings(np.stack([ends[:, 0], middles, ends[:, 1]], axis=1))


def two_rooms(door_m, wall_m, degrees):
    wall = box(4, 0, 4 + wall_m, 5) - box(3, 2.13, 5, 2.13 + door_m)
    return affinity.rotate(box(0, 0, 8, 5) - wall, degrees, origin=(0, 0))


@pytest.mark.parametrize("cell_m", [0.15, 0.5, 1, 3])
@pytest.mark.parametrize("wall_m", [0.001, 0.3])
def test_a_door_is_open_from_the_passable_width(cell_m, wall_m):
    for degrees in (0, 7, 22.5, 45, 90):
        for door_m, parts in ((0, 2), (0.36, 2), (0.4, 1), (0.9, 1)):
            cells = cut(two_rooms(door_m, wall_m, degrees), cell_m, 0.4)
            assert nx.number_connected_components(graph_of(cells)) == parts


@pytest.mark.parametrize("seed", range(25))
def test_cells_are_joined_just_as_the_floor_is(seed):
    random = np.random.default_rng(seed)
    ends = random.uniform(-1, 13, (14, 2, 2))
    ends = np.round(ends * 2) / 2 if seed % 2 else ends
    walls = shapely.buffer(shapely.linestrings(ends), random.choice([0.002, 0.054, 0.2], 14))
    floor = box(0, 0, 12, 12) - shapely.union_all(walls)
    cells = cut(floor, random.choice([0.25, 0.5, 0.7, 2, 5]), 0.4)
    assert shapely.covers(floor, steps_of(cells)).all()
    rooms = shapely.get_num_geometries(core_of(floor, 0.4))
    assert nx.number_connected_components(graph_of(cells)) == rooms
    assert len(np.unique(np.sort(cells.pairs), axis=0)) == len(cells.pairs)


def test_routes_settle_as_cells_shrink(tmp_path):
    (plan := tmp_path / "bend.wkt").write_text((box(0, 0, 20, 20) - box(0, 2, 18, 20)).wkt)
    taut = 2 * math.hypot(17, 1)
    for cell_m in (1, 0.5, 0.25, 0.125):
        route = routeq.open(plan, cell_m=cell_m).route((1, 1), (19, 19))
        assert route.length_m == pytest.approx(taut, rel=0.05)


@pytest.mark.parametrize("cell_m", [0.5, 2])
def test_every_point_of_a_real_floor_snaps_in_sight(shared, cell_m):
    router = routeq.open(shared / "data/floors/buw.wkt", cell_m=cell_m)
    floor = shapely.from_wkt((shared / "data/floors/buw.wkt").read_text()).geoms[0]
    assert router.network.storeys[0].walkable.symmetric_difference(floor).area < 1e-6
    for point in np.random.default_rng(1).uniform(floor.bounds[:2], floor.bounds[2:], (1500, 2)):
        if floor.covers(shapely.Point(point)):
            spot = router.places.find_one(point)
            if not floor.covers(shapely.LineString([point, spot.xy])):  # in a crooked niche
                assert core_of(floor, 0.4).distance(shapely.Point(point)) > 0.3
                around = shapely.get_parts(floor & shapely.Point(point).buffer(spot.snap_m + 0.6))
                assert shapely.covers(around, shapely.MultiPoint([point, spot.xy])).any()
        else:
            with pytest.raises(routeq.PlaceError, match="in a wall or outside"):
                router.places.find_one(point)
