"""A text floor as one storey of a building."""

from itertools import groupby
from pathlib import Path

import numpy as np
import shapely

from routeq.readers.floors.plan import Item, Plan
from routeq.readers.grid import cover_of_cells
from routeq.readers.text_floor import read_text_floor


def read_text_plan(path: Path) -> Plan:
    floor = read_text_floor(path)
    about, cell_m = floor.graph, floor.graph["cell_m"]
    centres = np.array([(node["x"], node["y"]) for node in floor.nodes.values()])
    items = [Item("floor", cover_of_cells(centres, cell_m))]
    for (name, kind), places in groupby(about["places"], lambda place: place[:2]):
        xy = np.array([place[2:] for place in places])
        shapes = [cover_of_cells(xy, cell_m)] if kind == "exit" else shapely.points(xy)
        items += [Item(kind, shape, name) for shape in shapes]
    items += [Item("fire", shapely.from_wkt(fire)) for fire in about["hazards"]]
    return Plan(items, about["notes"], y_down=True)
