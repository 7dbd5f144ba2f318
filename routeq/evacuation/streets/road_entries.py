"""A scenario's `[[roads]]`: the edges that each entry changes, and what it makes of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.entries import RoadChange
from routeq.evacuation.streets.capacities import Capacities, capacities
from routeq.evacuation.streets.closures import edges_of, shape_of
from routeq.geo import Shape, widened
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.network.cache import open_network
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import ON_ROAD_M
from routeq.osm_terms import GATE, GATED_ROAD
from routeq.readers import file_kind

_HOW_TO_SHUT = "A private road takes no changes. To shut one, use [[closures]]."
_HOW_TO_OPEN = (
    "A gated road is only on a map that was read with it. A server reads those of the scenario "
    "that it starts with, and routeq.open those that are named in `opened`."
)


class ChangedRoad(NamedTuple):
    """An entry, and its edges."""

    entry: RoadChange
    edges: Indices


def with_gated_roads(entries: Sequence[RoadChange], places: Places) -> Network:
    """The map, read again with the gated roads that some entries open, if it is an OSM file."""
    network = places.network
    opening = [entry for entry in entries if entry.open and entry.road is None]
    if not opening or not network.opened_from or file_kind(network.opened_from[0]) != "osm":
        return network
    path, reading = network.opened_from
    if reading.get("opened"):
        return network
    chosen = [entry.street or _around(entry, places).wkt for entry in opening]
    reading = reading | {"opened": chosen}
    return replace(open_network(path, network.mode.name, **reading), size=network.size)


def changed_roads(entries: Sequence[RoadChange], places: Places) -> list[ChangedRoad]:
    """Find the edges of each entry.

    Raises:
        InputError: If one matches no road, or opens none that is shut.
    """
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append(ChangedRoad(entry, _edges(entry, places)))
        except InputError as error:
            hint = _HOW_TO_OPEN if entry.open else _HOW_TO_SHUT
            hint = f" {hint}" if _lacks_gates(places.network) else ""
            raise type(error)(f"In roads {number}: {error}{hint}") from None
    return found


def is_gated(network: Network) -> Flags:
    """By edge: whether it is shut until a scenario opens it."""
    return np.asarray(
        network.tagged("gated", GATE, GATED_ROAD) | (network.numbers("capacity_per_h") == 0)
    )


def times_under(changes: Sequence[ChangedRoad], network: Network, usual_s: Floats) -> Floats:
    """By edge: its time while some changes hold. A later one overrides an earlier one."""
    time_s = usual_s.copy()
    for entry, edges in changes:
        if entry.speed_kph is not None:
            time_s[edges] = network.length_m[edges] * 3.6 / entry.speed_kph
    # A road's speed is for cars. It can only slow others down.
    return time_s if network.mode.motorised else np.maximum(time_s, usual_s)


def capacities_under(
    changes: Sequence[ChangedRoad], network: Network, time_s: Floats
) -> Capacities:
    """What each edge passes and holds while some changes hold, as if the map said so."""
    if not changes:
        return capacities(network, time_s)
    usual_lanes = capacities(network, time_s).lanes
    lanes = network.numbers("lanes_ahead").copy()
    per_h = network.numbers("capacity_per_h").copy()
    per_h[per_h == 0] = np.nan  # `shut_under` says which are shut.
    for entry, edges in changes:
        if entry.lanes and network.mode.motorised:
            per_h[edges] *= entry.lanes / usual_lanes[edges]
            lanes[edges] = usual_lanes[edges] = entry.lanes
        if entry.capacity_per_h:
            per_h[edges] = entry.capacity_per_h
    numbers = network.edge_numbers | {"lanes_ahead": lanes, "capacity_per_h": per_h}
    return capacities(replace(network, edge_numbers=numbers), time_s)


def shut_under(changes: Sequence[ChangedRoad], network: Network) -> Flags:
    """By edge: whether it is gated and not opened, or has been left no lane or capacity."""
    shut = is_gated(network)
    for entry, edges in changes:
        if entry.capacity_per_h == 0 or (entry.lanes == 0 and network.mode.motorised):
            shut[edges] = True
        elif entry.open is not None:
            shut[edges] = not entry.open
    return shut


def _lacks_gates(network: Network) -> bool:
    is_read = network.opened_from and network.opened_from[1].get("opened")
    return bool(network.packed_surroundings) and not is_read


def _edges(entry: RoadChange, places: Places) -> Indices:
    network = places.network
    if entry.speed_kph is not None and not network.has_lengths:
        raise InputError("speed_kph needs the lengths of roads, and this map gives only times.")
    if entry.open and entry.road is None and entry.street is None:
        edges = network.edges_touching(_around(entry, places))
        edges = edges[is_gated(network)[edges]]
    else:
        edges = edges_of(entry, places)
    if entry.open:
        # Its gate may stand where it meets a street of another name.
        ends = np.union1d(network.tail[edges], network.head[edges])
        gates = np.flatnonzero(network.tagged("gated", GATE) & np.isin(network.head, ends))
        if network.mode.motorised and not is_gated(network)[edges].any() and not len(gates):
            raise InputError("it matches no road that is shut, so there is nothing to open.")
        return np.union1d(edges, gates).astype(np.uint32)
    if not len(edges):
        raise InputError("it matches no road. Check that its area touches one.")
    return edges


def _around(entry: RoadChange, places: Places) -> Shape:
    """A line that was drawn along a road, or a point at a gate, is a little off it."""
    network = places.network
    return widened(shape_of(entry, network), ON_ROAD_M, on_earth=network.on_earth)
