"""GraphML, as osmnx or networkx saves it."""

import ast
import io
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from routeq.errors import InputError
from routeq.geo import from_wkt
from routeq.modes import Mode, Size, mode_named
from routeq.readers.source import MB, check_file, open_bytes

MAX_BYTES = 1000 * MB
MAX_TAGS = 50_000_000
_BAD_VALUE = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, LookupError)

Types = dict[str, Callable[[str], Any]]


def read_graphml(path: Path, mode: Mode | None) -> nx.MultiGraph:
    """Read GraphML. osmnx saves every value as text, so each gets its type back.

    Args:
        path: The file.
        mode: The way of travelling, if the user gave one.

    Returns:
        The graph.

    Raises:
        InputError: If the file is damaged or too large, or was saved for another mode.
    """
    check_file(path, MAX_BYTES)
    with open_bytes(path) as stream:
        content = stream.read()
    if b"<!ENTITY" in content:
        raise InputError(f"{path} declares XML entities, which GraphML does not use.")
    if content.count(b"<") > MAX_TAGS:
        raise InputError(f"{path} has more than {MAX_TAGS:,} XML tags. Cut or simplify the graph.")
    try:
        graph = nx.read_graphml(io.BytesIO(content), force_multigraph=True)
    except (ParseError, nx.NetworkXError, *_BAD_VALUE) as error:
        raise InputError(f"{path} is cut short, or is not GraphML ({error}).") from error
    if not graph:
        raise InputError(f"{path} has no nodes.")
    if all(_is_integer(node) for node in graph):
        graph = nx.relabel_nodes(graph, int)

    _restore_types(path, graph)
    _check_mode_suits(path, graph, mode)
    return graph


def with_types(graph: nx.Graph) -> nx.Graph:
    """The graph, or a typed copy if another library loaded it and left routeq's values as text."""
    if not any(isinstance(graph.graph.get(key), str) for key in _GRAPH_TYPES.keys() - {"mode"}):
        return graph
    typed = graph.copy()
    _restore_types("GraphML", typed)
    return typed


def _restore_types(source: Path | str, graph: nx.Graph) -> None:
    node_default = graph.graph.pop("node_default", {})
    edge_default = graph.graph.pop("edge_default", {})
    _restore(source, "the graph", graph.graph, {}, _GRAPH_TYPES)
    if graph.graph.keys() & {"restrictions", "timed_restrictions"}:
        _relink_restrictions(source, graph)
    for node, values in graph.nodes(data=True):
        _restore(source, f"node {node!r}", values, node_default, _NODE_TYPES)
    for tail, head, values in graph.edges(data=True):
        _restore(source, f"edge {tail!r} to {head!r}", values, edge_default, _EDGE_TYPES)


def _check_mode_suits(path: Path, graph: nx.MultiGraph, mode: Mode | None) -> None:
    """Streets saved for one mode have its access, one-ways and times, which suit no other."""
    if mode is None or "cell_m" in graph.graph:
        return
    if (saved := graph.graph.get("mode", mode.name)) != mode.name:
        raise InputError(
            f"{path} holds the streets for the mode {saved!r}. "
            f"For {mode.name!r}, use the original map."
        )


def _relink_restrictions(source: Path | str, graph: nx.Graph) -> None:
    """Give the nodes in restrictions the same type as the graph's, or they would match nothing."""
    nodes = {str(node): node for node in graph}

    def relinked(edges: Any) -> list[tuple[Any, ...]]:
        return [(nodes.get(str(u), u), nodes.get(str(v), v), key) for u, v, key in edges]

    try:
        graph.graph["restrictions"] = list(map(relinked, graph.graph.get("restrictions", ())))
        if timed := graph.graph.get("timed_restrictions"):
            graph.graph["timed_restrictions"] = [(relinked(edges), when) for edges, when in timed]
    except (TypeError, ValueError) as error:
        raise InputError(f"{source}: each restriction must be a list of (u, v, key).") from error


def _is_integer(node: str) -> bool:
    """True for 7 and -7, but not for 007, which must stay text."""
    return node.removeprefix("-").isdecimal() and len(node) < 20 and str(int(node)) == node


def _restore(
    source: Path | str,
    owner: str,
    values: dict[str, Any],
    defaults: dict[str, Any],
    types: Types,
) -> None:
    for key, value in (defaults | values).items():
        try:
            values[key] = types[key](value) if key in types and isinstance(value, str) else value
        except _BAD_VALUE as error:
            raise InputError(f"{source}: {owner} has {value!r:.80} as its {key}.") from error


def _flag(text: str) -> bool:
    return {"true": True, "yes": True, "false": False, "no": False}[text.lower()]


def _list(text: str) -> list[Any]:
    # numpy's numbers print as np.float64(1.5), which is no literal.
    return list(ast.literal_eval(re.sub(r"\bnp\.(?:float|int)\d+\(([-+.\de]+)\)", r"\1", text)))


def _tag(text: str) -> Any:
    """An OSM tag, or the list of them that osmnx keeps where it merged several ways."""
    if text.startswith("[") and text.endswith("]"):
        with suppress(*_BAD_VALUE):
            return _list(text)
    return text


def _tag_of(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    def converted(text: str) -> Any:
        with suppress(*_BAD_VALUE):
            return convert(text)
        return _tag(text)

    return converted


def _mode(text: str) -> str:
    return mode_named(text).name


_GRAPH_TYPES: Types = {
    **dict.fromkeys(("restrictions", "timed_restrictions", "places", "hazards", "notes"), _list),
    **dict.fromkeys(("storeys", "features", "doors", "properties", "origin"), _list),
    **dict.fromkeys(("y_down", "simplified", "consolidated"), _flag),
    **dict.fromkeys(("cell_m", "passable_m"), float),
    "mode": _mode,
}
_NODE_TYPES: Types = {
    **dict.fromkeys(("x", "y", "lon", "lat", "elevation", "level"), float),
    "street_count": _tag_of(int),
}
_EDGE_TYPES: Types = {
    **dict.fromkeys(("length", "length_m", "weight", "travel_time", "time_s", "speed_kph"), float),
    **dict.fromkeys(("width_m", "capacity_per_h", "grade", "grade_abs", "bearing"), float),
    **dict.fromkeys(("name", "ref", "highway", "junction", "maxspeed", "lanes", "width"), _tag),
    **dict.fromkeys(("access", "service", "bridge", "tunnel"), _tag),
    **dict.fromkeys(("oneway", "reversed"), _tag_of(_flag)),
    **dict.fromkeys(("lanes_ahead", *(f"max_{name}" for name in Size._fields)), float),
    "osmid": _tag_of(int),
    "geometry": from_wkt,
}
