"""A text floor as one storey of a building."""

from itertools import groupby
from pathlib import Path

import numpy as np
import shapely

from routeq.readers.floors.plan import Item, Plan
from routeq.readers.grid import area_of, cover_of_cells
from routeq.readers.text_floor import parse_text_floor


def read_text_plan(path: Path) -> Plan:
    floor = parse_text_floor(path)
    items = [Item("floor", area_of(floor.walkable, floor.cell_m))]
    for (name, kind), places in groupby(floor.places, lambda place: place[:2]):
        xy = np.array([place[2:] for place in places])
        shapes = [cover_of_cells(xy, floor.cell_m)] if kind == "exit" else shapely.points(xy)
        items += [Item(kind, shape, name) for shape in shapes]
    items += [Item("fire", fire) for fire in floor.fires]
    return Plan(items, floor.notes, y_down=True)
