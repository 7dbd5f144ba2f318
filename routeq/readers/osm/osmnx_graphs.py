"""Streets as osmnx gives them: its graphs do not say their mode, and its times are a car's."""

from contextlib import suppress
from statistics import median
from typing import Any

from routeq.errors import InputError
from routeq.modes import DEFAULT_SPEED_KPH
from routeq.readers.osm.access import BUSWAYS, FOOTWAYS, MOTORWAYS, TRAILS

Graph = Any  # a networkx graph; networkx ships no types
Edge = dict[str, Any]

FASTEST_PACE = 1.8  # times a mode's own speed; a graph that is mostly faster has a car's times
_TIMES = ("travel_time", "time_s", "speed_kph")
_ON_FOOT = FOOTWAYS | {"steps"}
# osmnx drops most access tags, so only the class of a way can bar it.
_BARRED = {
    "drive": _ON_FOOT | BUSWAYS | TRAILS - {"track"} | {"bridleway"},
    "bike": MOTORWAYS | {"steps"},
    "walk": MOTORWAYS,
    "wheelchair": MOTORWAYS | {"steps"},
}


def usual_mode(graph: Graph) -> str:
    """A graph's own mode. Floors are walked, and so are untimed footways with no one-way."""
    if mode := graph.graph.get("mode"):
        return str(mode)
    if graph.graph.get("cell_m"):
        return "walk"
    edges = [edge for *_, edge in graph.edges(data=True)] if _is_from_osm(graph) else []
    for_cars = any(edge.get("oneway") is True or edge.keys() & _TIMES for edge in edges)
    return "walk" if not for_cars and any(_classes(edge) & _ON_FOOT for edge in edges) else "drive"


def suited_to(graph: Graph, mode: str) -> Graph:
    """An osmnx graph with a mode's own ways, directions and pace. Any other is left as it is."""
    if not _is_from_osm(graph):
        return graph
    if "credit" in graph.graph:  # routeq's own, which has already lost what its mode cannot use
        if (own := graph.graph.get("mode", mode)) != mode:
            raise InputError(
                f"This graph holds the streets for the mode {own!r}. "
                f"Read the map again with mode={mode!r}."
            )
        return graph
    suited = graph.__class__(**graph.graph)
    suited.add_nodes_from(graph.nodes(data=True))
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    kept = [edge for edge in edges if not _classes(edge[-1]) & _BARRED[mode]]
    if not kept:
        raise InputError(f"This graph has no ways that are open to the mode {mode!r}.")
    if mode != "drive" and _has_car_times([edge[-1] for edge in kept], mode):
        kept = [(*ends, {k: v for k, v in edge.items() if k not in _TIMES}) for *ends, edge in kept]
    suited.add_edges_from(kept)
    if mode in ("walk", "wheelchair") and graph.is_directed():
        suited.add_edges_from(
            (v, u, edge)
            for u, v, *_, edge in kept
            if edge.get("oneway") is True and (graph.is_multigraph() or not graph.has_edge(v, u))
        )
    return suited


def _is_from_osm(graph: Graph) -> bool:
    edges = (edge for *_, edge in graph.edges(data=True))
    return {"osmid", "highway"} <= next(edges, {}).keys()


def _classes(edge: Edge) -> set[Any]:
    highway = edge.get("highway")
    return set(highway) if isinstance(highway, list) else {highway}


def _has_car_times(edges: list[Edge], mode: str) -> bool:
    speeds = []
    for edge in edges:
        time_s = edge.get("travel_time") or edge.get("time_s")
        with suppress(KeyError, TypeError, ValueError):  # Bad weights are reported later.
            speeds.append(3.6 * edge["length"] / time_s if time_s else float(edge["speed_kph"]))
    return bool(speeds) and median(speeds) > FASTEST_PACE * DEFAULT_SPEED_KPH[mode]
