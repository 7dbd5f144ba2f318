"""OpenStreetMap files to street graphs. The rules are set out in docs/streets.md."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx as nx


def read_osm(path: Path, mode: str) -> "nx.MultiDiGraph":
    """The streets that `mode` may use, from PBF or XML, in osmnx's conventions."""
    # Imported here so that the tag rules can be used without osmium and networkx.
    from routeq.readers.osm.graph import street_graph
    from routeq.readers.osm.streets import read_streets

    return street_graph(read_streets(path, mode))
