import shapely

import routeq
from routeq.render import routes, storeys
from routeq.samples import sample


def test_each_part_of_a_route_is_drawn_on_its_own_storey():
    route = routeq.open(sample("tower.toml")).route("Studio@2", "Library")
    network = route.network
    floors = [storeys.placed_shape(network, s.walkable, s.level) for s in network.storeys.values()]
    assert shapely.MultiPolygon([floor.envelope for floor in floors]).is_valid  # none overlap
    parts = shapely.get_parts(routes.line_of(route))
    assert [shapely.covers(floor.buffer(1e-6), parts).sum() for floor in floors] == [1, 1, 1]
    assert "Level 0 (Ground floor)" in route.to_map().get_root().render()
