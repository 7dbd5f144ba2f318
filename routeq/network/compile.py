"""From a networkx graph to a `Network`. docs/graphs.md lists the attributes that are read."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.geo import Shape
from routeq.kernels.arrays import Floats, Indices, Lines
from routeq.modes import check_mode
from routeq.network import layout, turns
from routeq.network.network import Network
from routeq.network.weights import Attributes, as_floats, lengths_and_times

TEXT_ATTRIBUTES = ("name", "ref", "highway", "junction", "kind")
NUMBER_ATTRIBUTES = ("osmid", "lanes_ahead", "width_m", "capacity_per_h")


def compile_network(graph: nx.Graph, mode: str | None = None) -> Network:
    if not isinstance(graph, nx.Graph):
        raise InputError(
            f"Expected a networkx graph, not {type(graph).__name__}. Open files with routeq.open."
        )
    about = graph.graph
    mode = mode or about.get("mode") or ("walk" if about.get("cell_m") else "drive")
    check_mode(mode)
    keys, attributes = _list_edges(graph, without_stairs=mode == "wheelchair")
    present: set[str] = set().union(*attributes)
    length, time = lengths_and_times(
        attributes, present, mode, lambda edge: "The edge from {!r} to {!r}".format(*keys[edge])
    )

    crs = _crs(about.get("crs"))
    ids, xy, level, has_coordinates = _place_nodes(graph, crs)
    node_of = {node_id: node for node, node_id in enumerate(ids)}
    tail = np.array([node_of[key[0]] for key in keys])
    head = np.array([node_of[key[1]] for key in keys])
    counts, bends = np.zeros(len(keys), np.intp), np.empty((0, 2))
    if has_coordinates and "geometry" in present:
        shapes = _in_degrees([edge.get("geometry") for edge in attributes], crs)
        counts, bends = layout.find_bends(shapes, xy[tail], xy[head])

    # `row` says which of the graph's edges each directed edge comes from.
    row, flipped = np.arange(len(keys)), np.zeros(len(keys), bool)
    if graph.is_directed():
        twin = layout.find_twins(tail, head, counts, bends, time)
    else:
        twin = np.concatenate([row + len(row), row]).astype(np.int32)
        row, flipped = np.tile(row, 2), np.concatenate([flipped, ~flipped])
        tail, head = np.concatenate([tail, head]), np.concatenate([head, tail])
    order = np.argsort(head, kind="stable")
    edge_at = np.empty_like(order)
    edge_at[order] = np.arange(len(order))
    twin = np.where(twin < 0, -1, edge_at[twin])[order].astype(np.int32)
    row, flipped = row[order], flipped[order]
    tails, heads = tail[order].astype(np.uint32), head[order].astype(np.uint32)
    bends = bends[layout.runs(layout.offsets(counts)[row], counts[row], flipped)]
    first_bend = layout.offsets(counts[row])
    boxes = layout.tree_of_bounds(xy[tails], xy[heads], first_bend, bends)
    on_earth = crs is not None and has_coordinates

    turns_matter = mode == "drive" and "highway" in present
    forbidden = _restrictions(graph, keys, edge_at)
    if turns_matter:
        forbidden |= turns.forbidden_u_turns(tails, heads, twin, len(ids), forbidden)
    moves = turns.allowed_moves(tails, heads, len(ids), forbidden)
    reaches_core, reached_from_core = turns.joined_to_core(moves)

    codes = {"": 0}
    edge_texts = {
        name: _encode(attributes, name, codes)[row] for name in TEXT_ATTRIBUTES if name in present
    }
    return Network(
        node_ids=_id_array(ids),
        lines=Lines(xy, tails, heads, first_bend, bends, boxes, on_earth),
        moves=moves,
        twin=twin,
        length_m=length[row],
        time_s=time[row],
        edge_numbers={
            name: as_floats([_first(edge.get(name)) for edge in attributes])[row]
            for name in NUMBER_ATTRIBUTES
            if name in present
        },
        edge_texts=edge_texts,
        texts=list(codes),
        reaches_core=reaches_core,
        reached_from_core=reached_from_core,
        places=_places(about.get("places", []), crs),
        place_levels=[place[4] if len(place) > 4 else None for place in about.get("places", [])],
        node_names=[
            (_text(name), node_of[node_id])
            for node_id, name in graph.nodes(data="name")
            if _text(name)
        ],
        hazards=list(about.get("hazards", [])),
        level=level,
        levels=np.unique(level).tolist(),
        drawn_storeys=list(about.get("storeys", [])),
        drawn_features=list(about.get("features", [])),
        mode=mode,
        has_coordinates=has_coordinates,
        turns_matter=turns_matter or bool(forbidden),
        cell_m=about.get("cell_m"),
        y_down=bool(about.get("y_down")),
        credit=about.get("credit") or ("© OpenStreetMap contributors" * ("osmid" in present)),
        notes=list(about.get("notes", [])),
    )


def _list_edges(
    graph: nx.Graph, *, without_stairs: bool
) -> tuple[list[tuple[Hashable, ...]], Attributes]:
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    keys, attributes = [], []
    for edge in edges:
        if without_stairs and edge[-1].get("kind") == "stair":
            continue
        keys.append(edge[:-1])
        attributes.append(edge[-1])
    if not keys:
        raise InputError("The network has no edges.")
    return keys, attributes


def _crs(given: Any) -> pyproj.CRS | None:
    try:
        return None if given is None else pyproj.CRS.from_user_input(given)
    except pyproj.exceptions.CRSError as error:
        raise InputError(f"The graph's crs {given!r} is not a coordinate system.") from error


def _to_degrees(xy: Floats, crs: pyproj.CRS | None) -> Floats:
    if crs is None or crs.equals("EPSG:4326", ignore_axis_order=True):
        return xy
    return np.column_stack(pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*xy.T))


def _in_degrees(shapes: Sequence[Any], crs: pyproj.CRS | None) -> Sequence[Shape]:
    shapes = [None if type(shape) is float else shape for shape in shapes]  # pandas' NaN for none
    if crs is None or crs.equals("EPSG:4326", ignore_axis_order=True):
        return shapes
    return list(shapely.transform(shapes, lambda xy: _to_degrees(xy, crs)))


def _place_nodes(
    graph: nx.Graph, crs: pyproj.CRS | None
) -> tuple[list[Hashable], Floats, Floats, bool]:
    """The node ids in their compiled order, their positions and levels, and if they are placed."""
    ids = list(graph)
    level = np.nan_to_num(as_floats([level for _, level in graph.nodes(data="level", default=0)]))
    xy = np.column_stack([as_floats([at for _, at in graph.nodes(data=axis)]) for axis in "xy"])
    missing = np.asarray(~np.isfinite(xy).all(axis=1))
    if missing.all():
        return ids, np.zeros_like(xy), np.zeros_like(level), False
    if missing.any():
        raise InputError(f"The node {ids[missing.argmax()]!r} has no x and y, though others do.")
    xy = _to_degrees(xy, crs)
    if crs is not None and (astray := (np.abs(xy) > (360, 90)).any(axis=1)).any():
        raise InputError(
            f"The node {ids[astray.argmax()]!r} is not on the Earth. Check the graph's crs, "
            "and that x is the longitude."
        )
    order = layout.hilbert_order(xy)
    if graph.graph.get("cell_m"):  # storey by storey
        order = order[np.argsort(level[order], kind="stable")]
    return [ids[node] for node in order.tolist()], xy[order], level[order], True


def _id_array(ids: list[Any]) -> NDArray[Any]:
    whole = all(kind is not bool and issubclass(kind, Integral) for kind in set(map(type, ids)))
    return np.fromiter(ids, np.int64 if whole and max(map(abs, ids)) < 2**63 else object)


def _restrictions(
    graph: nx.Graph, keys: list[tuple[Hashable, ...]], edge_at: layout.Rows
) -> set[turns.EdgePath]:
    """The forbidden paths. One that names an absent edge cannot be driven anyway."""
    paths = graph.graph.get("restrictions")
    if not paths or not graph.is_directed():
        return set()
    edge_of, width = dict(zip(keys, edge_at.tolist(), strict=True)), len(keys[0])
    found = (tuple(edge_of.get(tuple(key[:width]), -1) for key in path) for path in paths)
    return {path for path in found if len(path) > 1 and -1 not in path}


def _places(
    places: Sequence[Sequence[Any]], crs: pyproj.CRS | None
) -> list[tuple[str, str, float, float]]:
    xy = _to_degrees(np.array([place[2:4] for place in places], float).reshape(-1, 2), crs)
    return [(p[0], p[1], x, y) for p, (x, y) in zip(places, xy.tolist(), strict=True)]


def _first(value: Any) -> Any:
    """osmnx gives a list where it merged several ways into one edge."""
    return (value[0] if value else None) if type(value) is list else value


def _text(value: Any) -> str:
    if type(value) is str:
        return value
    value = _first(value)
    return "" if value is None or value != value else str(value)


def _encode(edges: Attributes, name: str, codes: dict[str, int]) -> Indices:
    texts = (_text(edge.get(name, "")) for edge in edges)
    return np.array([codes.setdefault(text, len(codes)) for text in texts], np.uint32)
