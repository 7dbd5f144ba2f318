"""OpenStreetMap files to street graphs. The rules are set out in docs/streets.md."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

from routeq.modes import check_mode

if TYPE_CHECKING:
    import networkx as nx


def read_osm(path: Path, mode: str) -> "nx.MultiDiGraph":
    """The streets that `mode` may use, from PBF or XML, in osmnx's conventions."""
    check_mode(mode)
    # The collector would walk a million new objects again and again, and free none.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        # Imported here so that the tag rules can be used without osmium and networkx.
        from routeq.readers.osm.graph import street_graph

        return street_graph(Path(path), mode)
    finally:
        if was_collecting:
            gc.enable()
