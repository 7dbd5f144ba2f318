"""Placing exits and shelters."""

import re
from collections.abc import Sequence

import numpy as np
import shapely

from routeq.errors import InputError, PlaceError
from routeq.evacuation.entries import Exits
from routeq.evacuation.inputs.exits import (
    IN_HAZARD,
    LISTED_AS_CLOSED,
    exit_capacities,
    exit_columns,
    exit_names,
    listed_as_closed,
    named_and_lost,
)
from routeq.evacuation.inputs.features import read_features, require_near
from routeq.evacuation.inputs.unread import refuse_unread_keys, refuse_unread_shutting
from routeq.evacuation.naming import distinct, near_street
from routeq.evacuation.problem import Assumption, Exit
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.closures import leading_to
from routeq.evacuation.streets.connectors import Connector, Connectors
from routeq.evacuation.streets.onward import Outside
from routeq.evacuation.streets.private_roads import PrivateRoads
from routeq.geo import Shape
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import CLOSE_BY_M, SnappedPoint, coordinates_text

_NUMBERS_ONLY = re.compile(r"(-?[\d.]+,-?[\d.]+|\d{5,})( \(\d+\))?")  # A short one may be a name.
OFF_MAP = "it is off the map"
IN_ZONE = "it is inside the zone"
NO_WALK = "water, a motorway or a railway lies between it and every street nearby"
SHUT = "the street to it is closed"
NO_WAY_ON = "closures or the hazard cut every road onward from it"


def place_exits(
    scenario: Scenario,
    connectors: Connectors,
    outside: Outside | None,
    assumptions: list[Assumption],
) -> tuple[Exit, ...]:
    """Put the scenario's exits on streets; or else the roads out of its zone, or the map's own.

    Args:
        scenario: It lists the exits.
        connectors: They join each to a node.
        outside: The roads outside the zone, if there is one.
        assumptions: What is assumed on the way is added to these.

    Returns:
        The exits. Those that nobody may be sent to say why.

    Raises:
        InputError: If there are none, or all are inside the zone or off the map.
    """
    zone = outside.zone if outside else None
    exits: list[Exit] = []
    closed: set[int] = set()
    by_default = [] if zone is None else [Exits(leave_zone=True)]
    for entry in scenario.exits or by_default:
        if entry.leave_zone:
            found = _out_of(outside, entry, connectors)
        else:
            listed, is_closed = _listed(entry, connectors, assumptions)
            closed.update((len(exits) + np.flatnonzero(is_closed)).tolist())
            found = [_outside(zone, exit, entry, connectors.network) for exit in listed]
        exits += [exit._replace(flow_per_h=entry.flow_per_h or np.inf) for exit in found]
    # If all are closed, they are yet to be opened.
    if not all(index in closed for index, exit in enumerate(exits) if not exit.leaves_zone):
        for index in closed:
            exits[index] = exits[index]._replace(unused=exits[index].unused or LISTED_AS_CLOSED)
    if not scenario.exits and zone is None:
        marked: dict[str, list[SnappedPoint]] = {}
        for spot in connectors.places.exits():
            marked.setdefault(spot.label, []).append(spot)
        exits = [
            _at_spots(name, spots, np.inf, False, connectors) for name, spots in marked.items()
        ]
    if not exits:
        raise InputError("The scenario has no exits. Add [[exits]], or a [zone] to get out of.")
    if all(exit.unused == IN_ZONE for exit in exits):
        raise InputError(
            "Every exit is inside the zone that people must leave. Add one outside it, or "
            "leave_zone = true. For a way out, or a place that is safe there, give "
            "shelter = false."
        )
    return _findable(named_and_lost(exits, scenario, assumptions), connectors.network)


def _findable(exits: tuple[Exit, ...], network: Network) -> tuple[Exit, ...]:
    """Name those that were given only as a position or an id after what is near them."""

    def name_of(exit: Exit) -> str:
        if not (len(exit.nodes) and _NUMBERS_ONLY.fullmatch(exit.name)):
            return exit.name
        near = near_street(network, exit.nodes.item(0))
        return f"{'Shelter' if exit.capacity < np.inf else 'Exit'} {near}" if near else exit.name

    names = distinct(map(name_of, exits))
    return tuple(
        exit._replace(name=name, given_as=exit.name)
        for exit, name in zip(exits, names, strict=True)
    )


def joined_to(network: Network, exits: Sequence[Exit]) -> Flags:
    """By node: whether the map has a way from there to an exit, be that in use or not."""
    nodes = np.concatenate([exit.nodes for exit in exits if exit.unused != IN_ZONE])
    return leading_to(network, nodes)


def _outside(zone: Shape | None, exit: Exit, entry: Exits, network: Network) -> Exit:
    """Nobody is sent to stay in the area that is being emptied."""
    if zone is None or exit.unused or entry.shelter is False or exit.xy is None:
        return exit
    if len(exit.nodes) > 1:  # an area, of which a part may do
        nodes = exit.nodes[~shapely.contains_xy(zone, *network.xy[exit.nodes].T)]
        return exit._replace(nodes=nodes) if len(nodes) else exit._replace(unused=IN_ZONE)
    return exit._replace(unused=IN_ZONE) if shapely.contains_xy(zone, *exit.xy) else exit


def _listed(
    entry: Exits, connectors: Connectors, assumptions: list[Assumption]
) -> tuple[list[Exit], Flags]:
    """An entry's exits, and which of them its file lists as closed."""
    network, places = connectors.network, connectors.places
    columns = exit_columns(entry)
    features = read_features(entry, network, *columns)
    refuse_unread_keys(entry, features, "flow_per_h")
    refuse_unread_shutting(features)
    names = exit_names(entry, features)
    room = exit_capacities(entry, features)
    if (unknown := np.isinf(room).sum()) and features.table:
        value = f"unlimited at {unknown} of the {len(room)} in {features.source}"
        assumptions.append(Assumption("Room at exits", value, "no capacity was given"))
    exits = []
    far = []
    for row, (name, capacity) in enumerate(zip(names, room.tolist(), strict=True)):
        shelter = capacity < np.inf or None if entry.shelter is None else entry.shelter
        if features.shapes is None:
            with features.blamed(row):
                spots = places.find((features.places or [])[row])
            exit = _at_spots(name or spots[0].label, spots, capacity, shelter, connectors)
        else:
            shape = features.shapes[row]
            x, y = shapely.get_coordinates(shape.representative_point())[0].tolist()
            name = name or coordinates_text(x, y, on_earth=network.on_earth)
            try:
                spots = [places.at_node(node, name) for node in _nodes_of(shape, network).tolist()]
                spots = spots or [places.snap(x, y, name)]
                exit = _at_spots(name, spots, capacity, shelter, connectors)._replace(xy=(x, y))
            except PlaceError:
                if features.size == 1:
                    raise
                exit = Exit(name, np.empty(0, np.uint32), (x, y), capacity, OFF_MAP)
        exits.append(exit)
        walk_m = max((spot.snap_m for _, spot in exit.spots), default=0.0)
        if not exit.unused and walk_m > CLOSE_BY_M:
            far.append(f"{exit.name} ({walk_m:,.0f} m)")
    if far:
        value = f"people walk in a straight line from the nearest street to {'; '.join(far)}"
        assumptions.append(Assumption("Off the streets", value, "assumed"))
    if all(exit.unused == OFF_MAP for exit in exits):
        require_near(features.shapes, features.source, network)
        raise InputError(f"Every exit in {features.source} is off the map.")
    return exits, listed_as_closed(entry, features)


def _nodes_of(shape: Shape, network: Network) -> Indices:
    """The nodes in an area, or those next to where a line crosses the network."""
    if shapely.get_dimensions(shape) == 0:
        return np.empty(0, np.uint32)
    edges = network.edges_touching(shape)
    ends = np.stack([network.tail[edges], network.head[edges]])
    gaps = shapely.distance(shape, shapely.points(network.xy[ends]))
    if shapely.get_dimensions(shape) == 2:
        return np.unique(ends[gaps == 0])
    return np.unique(np.where(gaps[0] <= gaps[1], *ends))


def _at_spots(
    name: str,
    spots: list[SnappedPoint],
    capacity: float,
    shelter: bool | None,
    connectors: Connectors,
) -> Exit:
    """A shelter is lost to any hazard that will reach it, and a way through only once it has.

    An exit that is neither is lost to mapped hazards, but serves until a fire arrives.
    """
    network = connectors.network
    shelter = False if shelter is None and network.cell_m else shelter
    found = [
        connector for spot in spots if (connector := connectors.at(spot, connectors.of_shelters))
    ]
    if shelter is False:
        usable = [connector for connector in found if connector.unsafe_s > connector.access_s]
    else:
        usable = [connector for connector in found if connector.mapped_s == np.inf]
    if shelter and any(connectors.is_ever_hit(shapely.Point(spot.asked_xy)) for spot in spots):
        usable = [connector for connector in usable if connector.unsafe_s == np.inf]
    usable = [one for one in usable if not one.is_barred or one.unsafe_s > one.access_s]
    xy = spots[len(spots) // 2].asked_xy if network.has_coordinates else None
    nodes = np.array([connector.node for connector in usable or found], np.uint32)
    if not usable:
        why = SHUT if all(connector.is_barred for connector in found) else IN_HAZARD
        return Exit(name, nodes, xy, capacity, why if found else NO_WALK)
    stretch_s = max(connector.access_s for connector in usable)
    cut_off_s = min(connector.unsafe_s if connector.access_s else np.inf for connector in usable)
    beyond = tuple((connector.node, connector.spot) for connector in usable if connector.access_s)
    waits = tuple(sorted({wait for connector in usable for wait in connector.waits}))
    reached_s = np.inf
    if stretch_s and cut_off_s < np.inf:
        places = shapely.points([connector.spot.asked_xy for connector in usable])
        reached_s = connectors.hazards.arrival_s(places).min().item()
    exit = Exit(name, nodes, xy, capacity, "", stretch_s, cut_off_s, beyond)
    return exit._replace(waits=waits, reached_s=reached_s, lanes=_lanes(usable))


def _lanes(connectors: list[Connector]) -> tuple[int, ...]:
    lanes = tuple(sorted({connector.lane for connector in connectors}))
    return () if -1 in lanes else lanes


def with_street_flows(exits: tuple[Exit, ...], per_h: Floats) -> tuple[Exit, ...]:
    """Let no exit take people faster than the streets to it pass them, which is given by edge."""
    return tuple(
        exit._replace(street_per_h=per_h[list(exit.lanes)].sum().item()) if exit.lanes else exit
        for exit in exits
    )


def _out_of(outside: Outside | None, entry: Exits, connectors: Connectors) -> list[Exit]:
    """An exit at the first node outside the zone, on each road that leaves it and leads onward."""
    if outside is None:
        raise InputError("An exit has leave_zone, but the scenario has no [zone].")
    network = connectors.network
    is_out = ~shapely.intersects_xy(outside.zone, *network.xy.T)
    leaving = np.flatnonzero(~outside.roads & is_out[network.head])
    leaving = np.append(leaving, _from_gates(outside.zone, connectors.places))
    leaving = leaving[is_out[network.head[leaving]]]
    if not len(leaving):
        raise InputError("No road leaves the zone. Use a larger map, or name the [[exits]].")
    leaving = leaving[outside.leads_onward()[network.head[leaving]]]
    if not len(leaving):
        raise InputError(
            "Every road that leaves the zone ends in a pocket, as far as the map shows. "
            "Use a larger map, or name the [[exits]]."
        )
    nodes, first = np.unique(network.head[leaving], return_index=True)
    is_through = _lead_clear(nodes, outside, connectors) & (entry.shelter is None)
    return [
        _at_spots(
            f"Out by {network.street(edge) or _unnamed(network, node)}",
            [connectors.places.at_node(node, "")],
            np.inf,
            False if goes_on else entry.shelter,
            connectors,
        )._replace(leaves_zone=True)
        for node, edge, goes_on in zip(
            nodes.tolist(), leaving[first].tolist(), is_through.tolist(), strict=True
        )
    ]


def _lead_clear(nodes: Indices, outside: Outside, connectors: Connectors) -> Flags:
    """Which nodes a mapped hazard reaches only later, with roads on to ground that it never does.

    Those are ways through. Where it covers all that they lead to, nobody is safe for passing them.
    """

    def arrival_s(at: Indices | Flags) -> Floats:
        return connectors.hazards.arrival_s(shapely.points(outside.network.xy[at]), fires=False)

    reached_s = arrival_s(nodes)
    is_later: Flags = (reached_s > 0) & (reached_s < np.inf)
    if not is_later.any():
        return is_later
    is_clear = outside.away.copy()
    is_clear[outside.away] = arrival_s(outside.away) == np.inf
    return np.asarray(is_later & outside.leads_onward(ends=is_clear)[nodes])


def _from_gates(zone: Shape, places: Places) -> Counts:
    """The edges to the first public nodes that the zone's private roads lead to."""
    network = places.network
    edges = []
    for gate in PrivateRoads(places, network.joined_nodes[0]).gates_of(zone):
        if gate.edge < 0:
            edges += np.flatnonzero(network.head == gate.node).tolist()
        else:
            edges += [edge for edge, _ in network.edges_along(gate.edge)]
    return np.array(edges, np.int64)


def with_ways_on(
    exits: tuple[Exit, ...], outside: Outside, time_s: Floats, unsafe_s: Floats
) -> tuple[Exit, ...]:
    """Shut each road out of the zone once closures or hazards make a pocket of what lies beyond.

    Args:
        exits: All the exits.
        outside: The roads outside the zone.
        time_s: By edge: how long it takes.
        unsafe_s: By edge: when everyone must be off it.

    Returns:
        The same exits, some of them unused or with an earlier `cut_off_s`.
    """
    latest_s = outside.latest_s(time_s, unsafe_s)

    def judged(exit: Exit) -> Exit:
        if exit.unused or not exit.leaves_zone:
            return exit
        by_s = latest_s[exit.nodes].min().item()
        if by_s < 0:
            return exit._replace(unused=NO_WAY_ON)
        return exit._replace(cut_off_s=min(exit.cut_off_s, by_s))

    return tuple(map(judged, exits))


def _unnamed(network: Network, node: int) -> str:
    near = near_street(network, node)
    return f"a road {near}" if near else network.node_label(node)
