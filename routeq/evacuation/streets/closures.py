"""Which roads are open, and until when: hazards and closures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.entries import Roads, RoadsForATime
from routeq.evacuation.inputs.features import read_shapes
from routeq.evacuation.inputs.hazards import Hazards, Shapes
from routeq.evacuation.inputs.unread import refuse_unread_keys
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.assignment.routes import latest_departures
from routeq.learning.values import Ends, Values
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.readers.osm.tags import road_names
from routeq.readers.spelling import plain
from routeq.routing.closures import road_closure, with_width

LAST_THROUGH_S = 60.0  # Whoever is this near an area when it shuts gets through. We assume it.


@dataclass
class Closed:
    """What nobody may enter."""

    area: Shape
    roads: Flags  # by edge: strictly closed
    streets: Flags  # by edge: closed to all but those who start on it


def edges_of(entry: Roads, places: Places) -> Indices:
    """The edges that an entry names."""
    network = places.network
    if entry.road is not None:
        return road_closure(places, entry.road).edges
    if entry.street is None:
        return network.edges_touching(area_of(entry, places))
    called = np.array([plain(entry.street) in road_names(text) for text in network.texts])
    named = [
        called[network.edge_texts[key]] for key in ("name", "ref") if key in network.edge_texts
    ]
    if not entry.street.strip() or not np.any(named):
        import difflib

        names = [network.edge_texts[key] for key in network.edge_texts.keys() & {"name", "ref"}]
        known = [network.texts[text] for text in np.unique(names).tolist() if text]
        close = difflib.get_close_matches(entry.street, known, 3)
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise InputError(f"No street is called {entry.street!r}.{hint}")
    return np.flatnonzero(np.any(named, axis=0)).astype(np.uint32)


def shape_of(entry: Roads, network: Network) -> Shape:
    """All of an entry's shapes in one.

    Raises:
        InputError: If its file has times of its own, which would go unread.
    """
    features = read_shapes(entry, network)
    if isinstance(entry, RoadsForATime):
        refuse_unread_keys(entry, features, "from_s", "until_s")
    return shapely.union_all(features.shapes)


def area_of(entry: Roads, places: Places) -> Shape:
    """The area that an entry's shapes close. Lines and points are given some width."""
    return with_width(places, shape_of(entry, places.network))


def closed_by(entries: Sequence[Roads], places: Places) -> Closed:
    """What some of a scenario's closures close."""
    roads, streets = np.zeros((2, len(places.network.tail)), bool)
    areas = []
    for entry in entries:
        if entry.road is None and entry.street is None:
            areas.append(area_of(entry, places))
        else:
            (streets if entry.road is None else roads)[edges_of(entry, places)] = True
    return Closed(shapely.union_all(areas), roads, streets)


def hazard_times(network: Network, hazards: Hazards) -> tuple[Floats, Floats]:
    """By edge and by node: when a hazard that is not there from the start reaches it."""
    if not hazards.spreads:
        return np.full(len(network.tail), np.inf), np.full(len(network.xy), np.inf)
    edges = network.shapes(np.arange(len(network.tail), dtype=np.uint32))
    return hazards.arrival_s(edges), hazards.arrival_s(shapely.points(network.xy))


def shut_edges(
    network: Network, time_s: Floats, later_s: Floats, closed: Closed, exits: Indices
) -> Flags:
    """By edge: whether nobody may enter it. In what is closed, only the ways out stay open."""
    shut = closed.streets.copy()
    inside = np.bincount(network.tail, ~shut, len(network.xy)) == 0
    inside &= np.bincount(network.tail, shut, len(network.xy)) > 0
    leads_out = shut & inside[network.tail]
    if not closed.area.is_empty:
        touching = network.edges_touching(closed.area)
        covered = shapely.intersects_xy(closed.area, *network.xy.T)
        shut[touching] = True
        leads_out[touching] = False
        from_inside = touching[covered[network.tail[touching]]]
        leads_out[from_inside[never_back_in(network.shapes(from_inside), closed.area)]] = True
        inside |= covered
    shut |= closed.roads
    if inside.any():
        cost = np.where(leads_out & ~closed.roads, time_s, np.inf)
        outside_cost = np.where(~shut & (later_s > 0), time_s, np.inf)
        shut[_ways_out(network, cost, outside_cost, inside, exits)] = False
    return shut


def values_to(network: Network, cost: Floats, nodes: Indices) -> Values:
    """Sweep backward from some nodes, with a cost for each edge."""
    return Values(network.moves, cost, Ends.at_nodes(network.moves, nodes))


def leading_to(network: Network, nodes: Indices, is_open: Flags | bool = True) -> Flags:
    """By node: whether open edges lead from there to one of some nodes."""
    to_go_s = values_to(network, np.where(is_open, network.time_s, np.inf), nodes).value
    return np.asarray(to_go_s[network.moves.first_state[:-1]] < np.inf)


def last_departures_s(network: Network, is_goal: Flags, time_s: Floats, until_s: Floats) -> Floats:
    """By node: the last moment to leave it for a goal, and be off each edge by its `until_s`.

    That is inf where a way stays open, and below 0 where there is none.
    """
    moves = network.moves
    latest_s = np.where(is_goal[moves.node], np.inf, -np.inf)
    choice = np.full(len(latest_s), -1, np.int32)
    open_until_s = np.where(until_s > 0, until_s, -np.inf)
    latest_departures(moves, np.array(time_s), open_until_s, latest_s, choice)
    return np.asarray(latest_s[moves.first_state[:-1]])


def never_back_in(lines: Shapes, area: Shape) -> Flags:
    """Of lines that start in an area, those that do not enter it a second time."""
    once = shapely.covers(area, lines)
    outside = shapely.line_merge(shapely.difference(lines[~once], area))
    ends_outside = ~shapely.intersects(area, shapely.get_point(lines[~once], -1))
    once[~once] = (shapely.get_num_geometries(outside) == 1) & ends_outside
    return np.asarray(once)


def share_before(area: Shape, ways: Shapes) -> Floats:
    """How far along each way it last enters an area, or 0 if it does not. It may start in it."""
    share = np.zeros(len(ways))
    lines = np.flatnonzero(shapely.intersects(area, ways) & (shapely.length(ways) > 0))
    within = shapely.line_merge(shapely.intersection(area, ways[lines]))
    parts, line = shapely.get_parts(within, return_index=True)
    ends = np.array([shapely.get_point(parts, end) for end in (0, -1)])
    along = shapely.line_locate_point(ways[lines[line]], ends, normalized=True).min(axis=0)
    np.fmax.at(share, lines[line], along * (along > 1e-9))
    return share


def _ways_out(
    network: Network, cost: Floats, outside_cost: Floats, inside: Flags, exits: Indices
) -> Indices:
    """The edges of the quickest ways from inside to a place that has a way to an exit."""
    moves = network.moves
    onward = values_to(network, outside_cost, exits).value
    rim = np.flatnonzero((onward < np.inf) & ~inside[moves.node]).astype(np.uint32)
    # The onward trip only breaks ties.
    choice = Values(network.moves, cost, Ends.of(rim, onward[rim] * 1e-6)).choice
    return np.unique(moves.edge[choice[choice >= 0]])
