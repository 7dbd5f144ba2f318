"""Where riders get on and off: from their homes and the exits to a `TransitProblem`."""

from collections.abc import Sequence

import numpy as np

from routeq.evacuation.assignment.beyond_the_rim import BeyondTheRim
from routeq.evacuation.naming import node_name, node_xy
from routeq.evacuation.problem import Assumption, Doorstep, Placement, Problem
from routeq.evacuation.streets.closures import values_to
from routeq.evacuation.transit.problem import (
    CARS_A_BUS,
    NEEDS,
    Depot,
    TransitProblem,
    deadlines,
    next_nodes,
    timed_roads,
)
from routeq.evacuation.transit.stops import NO_STOP, Corners, choose_stops
from routeq.evacuation.transit.stretches import lay_stretch, note_waits
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.transit.dispatching import DROPOFF, NONE, PICKUP, Records
from routeq.kernels.transit.timed_roads import new_search, reach
from routeq.modes import WALK
from routeq.network.network import Network
from routeq.osm_terms import MOTORWAYS
from routeq.ragged import firsts

_LAST_RESORT_S = 3600.0  # what an exit on a motorway, or one with no way back, counts as


def place_name(at: object, network: Network, node: int) -> str:
    """What a scenario calls a place, with its street corner. Coordinates and ids are left out."""
    corner = node_name(network, node)
    return f"{at} ({corner})" if _is_a_name(at) and at != corner else corner


def _is_a_name(at: object) -> bool:
    return isinstance(at, str) and any(letter.isalpha() for letter in at)


def place_riders(
    roads: Problem,
    depots: tuple[Depot, ...],
    walkers: Placement,
    at_door: Placement,
    needs: Counts,
    called: Sequence[object],
    walk_m: float,
    is_barred: Flags,
) -> TransitProblem:
    """Give everybody a pick-up.

    Args:
        roads: The streets that the vehicles take.
        depots: The vehicles.
        walkers: Those who walk to a stop, on the footways of the same map.
        at_door: Those who are fetched from home, on the network of `roads`.
        needs: By person of those: an index of `NEEDS`.
        called: By person of those: what the scenario calls their home, if anything.
        walk_m: The longest walk to a stop.
        is_barred: By edge: whether it bars the vehicles' size.

    Returns:
        The problem, with what it assumes.
    """
    network = roads.network
    dropoffs = _dropoffs(roads, is_barred)
    walks = choose_stops(walkers, _corners(roads, depots, dropoffs), walk_m)
    fetched_at = np.repeat(at_door.origins, at_door.people).astype(np.int64)
    junction = np.append(walks.stop, fetched_at)
    door = np.full(len(junction), NONE)
    door[len(walks.stop) :] = at_door.door_of
    need = np.append(np.zeros_like(walks.stop), needs)
    is_fetched = np.arange(len(junction)) >= len(walks.stop)
    ready_s = np.append(walkers.ready_s + walks.time_s, at_door.ready_s)

    key = ((junction * len(NEEDS) + need) * 2 + is_fetched) * (len(at_door.doors) + 1) + door + 1
    waiting = np.flatnonzero(junction != NO_STOP)
    _, first, pickup_of = np.unique(key[waiting], return_index=True, return_inverse=True)
    leader = waiting[first]
    doors = [None if index == NONE else at_door.doors[index] for index in door[leader].tolist()]
    pickups = _pickups(roads, is_barred, junction[leader], doors)
    pickups["need"] = need[leader]
    order = np.argsort(pickups["node"], kind="stable")  # A one-way street is entered at its start.
    pickups, leader, pickup_of = pickups[order], leader[order], np.argsort(order)[pickup_of]
    person = waiting[np.lexsort([ready_s[waiting], pickup_of])]
    first = firsts(pickup_of, len(pickups))
    pickups["next"], pickups["stop"] = first[:-1], first[1:]
    pickups["out_s"] = _time_to(roads, dropoffs["node"], next_nodes(roads, pickups))
    back_s = _time_to(roads, pickups["node"], next_nodes(roads, dropoffs))
    dropoffs["back_s"] = back_s.clip(max=_LAST_RESORT_S)

    names, positions = [], []
    for pickup, corner, index in zip(pickups, junction[leader].tolist(), order, strict=True):
        own = person[pickup["next"] : pickup["stop"]] - len(walks.stop)
        homes = dict.fromkeys(
            str(called[one]) for one in own if one >= 0 and _is_a_name(called[one])
        )
        own_door = doors[index]
        name = " and ".join(homes) or (own_door and own_door.spot.label)
        names.append(place_name(name, network, corner))
        positions.append(own_door.spot.asked_xy if own_door else node_xy(network, corner))
    xy = np.array([position or (0.0, 0.0) for position in positions]).reshape(-1, 2)
    walked_m = np.append(walks.length_m, np.zeros(len(fetched_at)))[person]
    return TransitProblem(
        roads=roads,
        depots=depots,
        pickups=pickups,
        dropoffs=dropoffs,
        places=tuple(zip(_told_apart(names, xy), positions, strict=True)),
        ready_s=ready_s[person],
        walk_m=walked_m,
        person=person,
        homes=(walkers, at_door),
        assumptions=_assumptions(
            roads, depots, dropoffs, walked_m, walk_m if len(walks.stop) else None
        ),
    )


def _pickups(
    roads: Problem, is_barred: Flags, nodes: Counts, doors: list[Doorstep | None]
) -> Records:
    """One at each of some nodes, or at a door that belongs to it."""
    pickups = np.zeros(len(nodes), PICKUP)
    pickups["node"] = nodes
    pickups["one_way"] = pickups["exit"] = NONE
    pickups["unsafe_s"] = roads.node_unsafe_s[nodes]
    for pickup, door in zip(pickups, doors, strict=True):
        if door:
            pickup["door_s"] = door.access_s
            lay_stretch(pickup, roads, is_barred, door.spot, is_door=True)
            note_waits(pickup, door.waits)
            pickup["unsafe_s"] = min(pickup["unsafe_s"], door.unsafe_s) - pickup["door_s"]
    return pickups


def _told_apart(names: list[str], xy: Floats) -> tuple[str, ...]:
    """Two streets may meet twice, so places that share a name get a point of the compass."""
    _, name = np.unique(names, return_inverse=True)
    middle = np.column_stack([np.bincount(name, own) / np.bincount(name) for own in xy.T])
    told = []
    for own, (east, north) in zip(names, (xy - middle[name]).tolist(), strict=True):
        side = "eastern" if east > 0 else "western"
        if abs(north) > abs(east):
            side = "northern" if north > 0 else "southern"
        told.append(f"{own}, the {side} one" if abs(east) + abs(north) > 1e-6 else own)
    return tuple(told)


def _dropoffs(roads: Problem, is_barred: Flags) -> Records:
    """The nodes at which riders can get off for each exit that is in use, in order."""
    pairs = sorted(
        (node, index)
        for index, exit in enumerate(roads.exits)
        if not exit.unused
        for node in exit.nodes.tolist()
    )
    dropoffs = np.zeros(len(pairs), DROPOFF)
    node, exit = np.array(pairs, np.int64).reshape(-1, 2).T
    door_s = roads.last_stretch_s[exit]
    cut_off_s = np.array([one.cut_off_s for one in roads.exits], float)[exit]
    dropoffs["node"] = node
    dropoffs["exit"] = exit
    dropoffs["door_s"] = door_s
    dropoffs["one_way"] = NONE
    for dropoff in dropoffs:
        own = roads.exits[dropoff["exit"]]
        note_waits(dropoff, own.waits)
        if spot := dict(own.spots).get(dropoff["node"]):
            lay_stretch(dropoff, roads, is_barred, spot, is_door=False)
    dropoffs["reach_by_s"] = np.minimum(cut_off_s - dropoffs["door_s"], roads.node_unsafe_s[node])
    reached_s = np.array([one.reached_s for one in roads.exits], float)[exit]
    dropoffs["unsafe_s"] = np.where(door_s > 0, reached_s, dropoffs["reach_by_s"])
    # Riders have no car to go on in, so a roadside that the hazard will reach is no place for them.
    is_roadside = np.array([one.leaves_zone for one in roads.exits], bool)[exit]
    is_unfit = is_roadside & (dropoffs["reach_by_s"] < np.inf)
    if is_unfit.any():
        dropoffs = np.append(dropoffs[~is_unfit], _farther_on(roads, exit[is_unfit]))
    dropoffs["dislike_s"] = np.where(_is_kerb(roads.network)[dropoffs["node"]], 0, _LAST_RESORT_S)
    return np.asarray(dropoffs[np.argsort(dropoffs["node"], kind="stable")])


def _farther_on(roads: Problem, exits: Counts) -> Records:
    """For some roads out: the first place on the way on that the hazard leaves in peace."""
    ways, is_kerb = BeyondTheRim(roads).safest, _is_kerb(roads.network)
    exit_at: dict[int, int] = {}
    for goal in np.flatnonzero(np.isin(roads.goals[1], exits)).tolist():
        edges = ways.edges[ways.start[goal] :][: ways.length[goal]]
        nodes = roads.network.head[edges]
        nodes = nodes[np.flatnonzero(roads.unsafe_s[edges] < np.inf).max(initial=0) :]
        nodes = nodes[roads.node_unsafe_s[nodes] == np.inf]
        if len(nodes):
            exit_at.setdefault(nodes.item(is_kerb[nodes].argmax()), roads.goals[1].item(goal))
    dropoffs = np.zeros(len(exit_at), DROPOFF)
    dropoffs["node"], dropoffs["exit"] = list(exit_at), list(exit_at.values())
    dropoffs["reach_by_s"] = dropoffs["unsafe_s"] = np.inf
    dropoffs["one_way"] = NONE
    return dropoffs


def _is_kerb(network: Network) -> Flags:
    """By node: whether a street meets it that is no motorway, and in no tunnel."""
    streets = ~network.tagged("highway", *MOTORWAYS) & ~network.tagged("tunnel", "yes")
    ends = np.append(network.tail[streets], network.head[streets])
    return np.asarray(np.bincount(ends, minlength=len(network.xy)) > 0)


def _corners(roads: Problem, depots: tuple[Depot, ...], dropoffs: Records) -> Corners:
    moves = roads.network.moves
    empty, search = timed_roads(roads), new_search(moves)
    soonest_s = np.full(len(moves.node), np.inf)
    for depot in depots:
        reach(empty, search, int(moves.first_state[depot.node]), depot.ready_s, np.inf, NONE, NONE)
        soonest_s = np.minimum(soonest_s, search.arrival_s)
    by_s = np.minimum(deadlines(roads, dropoffs), roads.node_unsafe_s[moves.node])
    by_s = np.maximum.reduceat(np.where(soonest_s < by_s, by_s, -np.inf), moves.first_state[:-1])
    return Corners(roads.network, _is_kerb(roads.network), by_s)


def _time_to(roads: Problem, goals: Counts, nodes: Counts) -> Floats:
    """From each of some nodes to the nearest goal, by the roads that are open at the start."""
    values = values_to(roads.network, roads.open_time_s(), goals.astype(np.uint32))
    return np.asarray(values.value[roads.network.moves.first_state[nodes]])


def _assumptions(
    roads: Problem,
    depots: tuple[Depot, ...],
    dropoffs: Records,
    walked_m: Floats,
    walk_m: float | None,
) -> tuple[Assumption, ...]:
    if not depots:
        return ()
    found = []
    for depot in depots:
        times = ", ".join(
            f"{on_s:g} s on and {off_s:g} s off for a {need}"
            for need, on_s, off_s in zip(NEEDS, depot.boarding_s, depot.alighting_s, strict=True)
            if on_s < np.inf
        )
        value = f"{depot.vehicles:,} of {depot.seats:,} seats at {depot.name}; {times}"
        if depot.spaces:
            value += f"; {depot.spaces:,} of the seats can meet such a need"
        if depot.ready_s >= roads.node_unsafe_s[depot.node]:
            value += "; none is used, as the depot is unsafe or closed before they are ready"
        found.append(Assumption(f"Vehicles ({depot.kind})", value, "scenario, or its defaults"))
    value = f"a bus counts as {CARS_A_BUS} cars, and may take any road that a car may"
    found.append(Assumption("Buses on the roads", value, "assumed"))
    if walk_m is not None:
        value = f"up to {walk_m:g} m, at {WALK.speed_m_s:g} m/s unless an entry gives a speed"
        if farther := np.count_nonzero(walked_m > walk_m + 1):
            value += f"; {farther:,} have no junction so near, and walk at most"
            value += f" {walked_m.max():,.0f} m"
        found.append(Assumption("Walk to a stop", value, "scenario, or its default"))
    if any(exit.leaves_zone for exit in roads.exits):
        value = "on a road out, at the first junction beyond both the zone and the hazard's reach"
        if not len(dropoffs):
            value += "; the map has no such place, so give one that reaches farther"
        found.append(Assumption("Riders are set down", value, "assumed"))
    return tuple(found)
