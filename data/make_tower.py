"""Draws the plans of the made-up building in tower.toml. Run it from the project's root."""

import json
from pathlib import Path

from shapely import LineString, Point, box
from shapely.geometry import mapping


def plan(rooms, more):
    """Three rooms on each side of a corridor, which has a stairwell at each end."""
    shapes = [("floor", "", box(0, 6.2, 32, 8.2))]
    for side, (south, north, door) in enumerate([(8.4, 14.4, 8.3), (0, 6, 6.1)]):
        for column, west in enumerate([4, 12, 20]):
            shapes.append(("floor", rooms[3 * side + column], box(west, south, west + 7.8, north)))
            shapes.append(("door", "", box(west + 1, door - 0.1, west + 1.9, door + 0.1)))
    for west in (0, 28):
        shapes.append(("floor", "", box(west, 8.4, west + 3.8, 11.4)))
        shapes.append(("door", "", box(west + 1.4, 8.2, west + 2.4, 8.4)))
    features = (
        json.dumps(
            {
                "type": "Feature",
                "properties": {"kind": kind, "name": name} if name else {"kind": kind},
                "geometry": mapping(shape),
            }
        )
        for kind, name, shape in shapes + more
    )
    return '{"type": "FeatureCollection", "features": [\n' + ",\n".join(features) + "\n]}\n"


ground = plan(
    ["Post room", "Canteen", "Kitchen", "Workshop", "Lobby", "Library"],
    [
        ("door", "", box(14.5, 6, 18.5, 6.2)),
        ("exit", "Main entrance", LineString([(15, 0), (16.8, 0)])),
        ("exit", "East door", LineString([(32, 6.7), (32, 7.7)])),
    ],
)
upper = plan(
    ["Meeting room", "North office", "Kitchen", "West office", "South office", "Studio"],
    [("obstacle", "", Point(24, 3).buffer(0.6, quad_segs=2).envelope)],
)
Path("data/tower-ground.geojson").write_text(ground)
Path("data/tower-upper.geojson").write_text(upper)
