"""From a graph's columns to a `Network`."""

import logging
from dataclasses import replace

import numpy as np
import shapely

from routeq.geo import Floats, beside
from routeq.kernels.arrays import Flags, Indices, Lines, Links, Moves
from routeq.modes import mode_named
from routeq.network import layout, local, part_time, turns
from routeq.network.columns import Columns
from routeq.network.network import Network
from routeq.osm_terms import CREDIT, DESTINATION, FERRIES, PRIVATE
from routeq.ragged import Whole, offsets, stable_order
from routeq.readers.osm.surroundings import Surroundings

_SAME_DEGREES = 5e-6  # half a metre
# These stand in until the moves are listed, for which the network's own methods are handy.
_NO_MOVES = Moves(*np.empty((len(Moves._fields), 0), np.uint32))
_NO_FLAGS = np.empty(0, bool)

log = logging.getLogger(__name__)


def compile_network(given: Columns) -> Network:
    """Order nodes and edges for speed, pair each street's two directions, and list the turns.

    Args:
        given: The graph, as columns. Its tags are taken out, so that they are never held twice.

    Returns:
        The network.
    """
    log.info("Laying out %s nodes", f"{len(given.node_ids):,}")
    network = _laid_out(_across_antimeridian(given))
    del given
    log.info("Listing the turns")
    return _with_moves(network)


def _laid_out(given: Columns) -> Network:
    """The network, but for its moves and what follows from them."""
    about = given.about
    tags = given.tags
    nodes = len(given.node_ids)
    by_place = np.arange(nodes)
    xy = np.zeros((nodes, 2))
    if given.xy is not None:
        by_place = layout.hilbert_order(given.xy)
        if about.get("cell_m"):  # storey by storey
            by_place = by_place[np.argsort(given.level[by_place], kind="stable")]
        xy = given.xy[by_place]
    node_at = _inverse(by_place)
    row, flipped, edge_at, twin = _edge_order(given, node_at)
    tails = node_at[np.where(flipped, given.head[row], given.tail[row])].astype(np.uint32)
    heads = node_at[np.where(flipped, given.tail[row], given.head[row])].astype(np.uint32)
    counts = given.bend_counts[row]
    bends = given.bends.take(layout.runs(offsets(given.bend_counts)[row], counts, flipped), axis=0)
    first_bend = offsets(counts).astype(np.uint32)
    del counts
    boxes = layout.tree_of_bounds(xy, tails, heads, first_bend, bends)

    mode = mode_named(about["mode"])
    car_on_streets = mode.motorised and "highway" in tags.coded
    restrictions = sorted({tuple(edge_at[list(path)].tolist()) for path in given.restrictions})
    has_timed_turns = given.timed_restrictions and not mode.pedestrian  # a walker's are gates

    places = about.get("places", [])
    credit = about.get("credit") or (CREDIT if "osmid" in tags.numbers else "")
    return Network(
        node_ids=given.node_ids[by_place],
        lines=Lines(xy, tails, heads, first_bend, bends, boxes, given.on_earth),
        moves=_NO_MOVES,
        restrictions=[list(path) for path in restrictions],
        timed_restrictions=[
            (edge_at[list(path)].tolist(), when) for path, when in given.timed_restrictions
        ],
        is_local=_NO_FLAGS,
        stop_state=_NO_MOVES.node,
        twin=twin,
        doubles=layout.find_doubles(tails, heads, first_bend, bends, twin),
        length_m=given.length_m[row],
        time_s=given.time_s[row],
        edge_numbers={name: tags.numbers.pop(name)[row] for name in list(tags.numbers)},
        edge_texts={name: tags.coded.pop(name)[row] for name in list(tags.coded)},
        texts=tags.texts,
        reaches_core=_NO_FLAGS,
        reached_from_core=_NO_FLAGS,
        places=[tuple(place[:4]) for place in places],
        place_levels=[place[4] if len(place) > 4 else None for place in places],
        node_names=[(name, node_at.item(node)) for name, node in given.node_names],
        hazards=list(about.get("hazards", [])),
        level=given.level[by_place],
        levels=np.unique(given.level).tolist(),
        drawn_storeys=list(about.get("storeys", [])),
        drawn_features=list(about.get("features", [])),
        drawn_doors=list(about.get("doors", [])),
        properties=list(about.get("properties", [])),
        drawn_passable_m=about.get("passable_m"),
        origin=about.get("origin"),
        packed_surroundings=about.get("surroundings", ""),
        packed_labels=about.get("labels", ""),
        mode=mode,
        size=mode.size,
        has_coordinates=given.xy is not None,
        turns_matter=car_on_streets or bool(restrictions or has_timed_turns),
        cell_m=about.get("cell_m"),
        y_down=bool(about.get("y_down")),
        credit=credit,
        notes=list(about.get("notes", [])),
    )


def _edge_order(given: Columns, node_at: layout.Rows) -> tuple[layout.Rows, Flags, Indices, Links]:
    """Sort the directed edges by head.

    Returns:
        By edge the given one that it comes from, and whether it runs against that; by given edge
        its new place; and by edge its twin.
    """
    tail, head = node_at[given.tail], node_at[given.head]
    count = len(tail)
    if given.is_directed:
        twin = layout.find_twins(tail, head, given.bend_counts, given.bends, given.time_s)
    else:
        twin = np.roll(np.arange(2 * count, dtype=np.int32), count)
        head = np.concatenate([head, tail])
    order = stable_order(head)
    edge_at = _inverse(order).astype(np.uint32)
    twin = np.where(twin < 0, -1, edge_at.astype(np.int32)[twin])[order]
    return order % count, order >= count, edge_at, twin


def turn_moves(network: Network) -> Moves:
    """The moves that obey the lasting turn restrictions, with local and part-time edges open."""
    tail, head, nodes = network.tail, network.head, len(network.node_ids)
    forbidden = set(map(tuple, network.restrictions))
    timed = {tuple(path) for path, _ in network.timed_restrictions}
    u_turns: Whole = np.empty((0, 2), np.int64)
    if network.mode.motorised and "highway" in network.edge_texts:
        is_through = ~network.tagged("restricted", DESTINATION, PRIVATE)
        is_through &= ~network.tagged("highway", *FERRIES) & ~part_time.has_schedule(network)
        u_turns = turns.forbidden_u_turns(
            tail, head, network.twin, nodes, forbidden | timed, is_through
        )
    return turns.allowed_moves(tail, head, nodes, forbidden, timed, u_turns)


def _with_moves(network: Network) -> Network:
    moves = turn_moves(network)
    is_local = network.tagged("restricted", DESTINATION, PRIVATE)
    stop_state = moves.first_state[1:]
    if is_local.any():
        is_street = ~is_local & ~network.tagged("pushed", "yes") & ~part_time.has_schedule(network)
        is_local = local.with_pockets(moves, is_local, is_street)
        moves, stop_state = local.with_local_states(moves, is_local, is_street)
    moves, part_time_moves, texts = part_time.set_aside(network, moves)
    reaches_core, reached_from_core = turns.joined_to_core(moves)
    return replace(
        network,
        moves=moves,
        part_time_moves=part_time_moves,
        texts=texts,
        is_local=is_local,
        stop_state=stop_state,
        reaches_core=reaches_core,
        reached_from_core=reached_from_core,
    )


def _inverse(order: layout.Rows) -> layout.Rows:
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    return position


def _across_antimeridian(given: Columns) -> Columns:
    """Give a map across the antimeridian longitudes past 180, or its edges circle the Earth."""
    if given.xy is None or not given.on_earth or np.ptp(given.xy[:, 0]) <= 180:
        return given
    xy, bends = (beside(points, 180.0) for points in (given.xy, given.bends))
    if "osmid" in given.tags.numbers:
        given = _joined_at_antimeridian(given, given.xy)
    if np.ptp(xy[:, 0]) > 180:  # it does go round
        return given
    places = [(*place[:2], place[2] % 360, *place[3:]) for place in given.about.get("places", [])]
    return given._replace(xy=xy, bends=bends, about=given.about | {"places": places})


def _joined_at_antimeridian(given: Columns, xy: Floats) -> Columns:
    """No way in OpenStreetMap crosses the line: it ends at 180, and another starts at -180."""
    lon, lat = xy.T
    barriers = Surroundings.unpacked(given.about.get("surroundings", "")).barriers
    is_open = ~np.isin(xy @ (1, 1j), shapely.get_coordinates(barriers) @ (1, 1j))
    east = np.flatnonzero(is_open & (np.abs(lon - 180) < _SAME_DEGREES))
    same = np.arange(len(lon))
    for west in np.flatnonzero(is_open & (np.abs(lon + 180) < _SAME_DEGREES)).tolist():
        gaps = np.abs(lat[east] - lat[west]) + (given.level[east] != given.level[west])
        if gaps.min(initial=np.inf) < _SAME_DEGREES:
            same[west] = east[gaps.argmin()]
    return given._replace(tail=same[given.tail], head=same[given.head])
