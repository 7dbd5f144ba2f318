"""Where riders get on and off: from their homes and the exits to a `TransitProblem`."""

from collections.abc import Sequence

import numpy as np

from routeq.evacuation.assignment.beyond_the_rim import BeyondTheRim
from routeq.evacuation.naming import node_name, node_xy
from routeq.evacuation.problem import Assumption, Door, Placement, Problem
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
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.transit.dispatching import DROPOFF, NONE, PICKUP, Records
from routeq.kernels.transit.timed_roads import new_search, reach
from routeq.modes import WALK
from routeq.network.network import Network
from routeq.osm_terms import MOTORWAYS

_LAST_RESORT_S = 3600.0  # what an exit on a motorway, or one with no way back, counts as
_AT_THE_NODE = Door((np.nan, np.nan), 0.0, np.inf, NONE, 0.0)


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

    Returns:
        The problem, with what it assumes.
    """
    network = roads.network
    dropoffs = _dropoffs(roads)
    walks = choose_stops(walkers, _corners(roads, depots, dropoffs), walk_m)
    fetched_at = np.repeat(at_door.origins, at_door.people).astype(np.int64)
    junction = np.append(walks.stop, fetched_at)
    door = np.full(len(junction), NONE)
    door[len(walks.stop) :] = at_door.door_of
    doors = (*at_door.doors, _AT_THE_NODE)
    one_way = np.array([one.one_way for one in doors])[door]
    node = np.where(one_way == NONE, junction, network.tail[one_way])
    need = np.append(np.zeros_like(walks.stop), needs)
    is_fetched = np.arange(len(node)) >= len(walks.stop)
    ready_s = np.append(walkers.ready_s + walks.time_s, at_door.ready_s)

    key = ((node * len(NEEDS) + need) * 2 + is_fetched) * len(doors) + door + 1
    person = np.lexsort([ready_s, key])
    person = person[node[person] != NO_STOP]
    _, first, count = np.unique(key[person], return_index=True, return_counts=True)
    leader = person[first]
    pickups = np.zeros(len(first), PICKUP)
    at = pickups["node"] = node[leader]
    pickups["one_way"] = one_way[leader]
    pickups["need"] = need[leader]
    pickups["exit"] = NONE
    pickups["next"] = first
    pickups["stop"] = first + count
    own_doors = [doors[index] for index in door[leader]]
    pickups["door_s"] = [one.access_s for one in own_doors]
    pickups["along_s"] = [one.along_s for one in own_doors]
    cut_s = np.minimum(roads.node_unsafe_s[junction[leader]], [one.unsafe_s for one in own_doors])
    pickups["unsafe_s"] = cut_s - pickups["door_s"]
    pickups["out_s"] = _time_to(roads, dropoffs["node"], junction[leader])
    dropoffs["back_s"] = _time_to(roads, at, next_nodes(roads, dropoffs)).clip(max=_LAST_RESORT_S)

    names, positions = [], []
    for pickup, corner, own_door in zip(pickups, junction[leader].tolist(), own_doors, strict=True):
        own = person[pickup["next"] : pickup["stop"]] - len(walks.stop)
        homes = dict.fromkeys(
            str(called[one]) for one in own if one >= 0 and _is_a_name(called[one])
        )
        names.append(place_name(" and ".join(homes), network, corner))
        positions.append(node_xy(network, corner) if own_door is _AT_THE_NODE else own_door.xy)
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


def _dropoffs(roads: Problem) -> Records:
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
    dropoffs["one_way"] = [_one_way(roads, *pair) for pair in pairs]
    for key in "shuts_s", "opens_s":
        dropoffs[key] = [getattr(roads.exits[index], key) for index in exit]
    dropoffs["reach_by_s"] = np.minimum(cut_off_s - door_s, roads.node_unsafe_s[node])
    dropoffs["unsafe_s"] = np.where(door_s > 0, np.inf, dropoffs["reach_by_s"])
    # Riders have no car to go on in, so a roadside that the hazard will reach is no place for them.
    is_roadside = np.array([one.leaves_zone for one in roads.exits], bool)[exit]
    is_unfit = is_roadside & (dropoffs["reach_by_s"] < np.inf)
    if is_unfit.any():
        dropoffs = np.append(dropoffs[~is_unfit], _farther_on(roads, exit[is_unfit]))
    dropoffs["dislike_s"] = np.where(_is_kerb(roads.network)[dropoffs["node"]], 0, _LAST_RESORT_S)
    return np.asarray(dropoffs[np.argsort(dropoffs["node"], kind="stable")])


def _one_way(roads: Problem, node: int, exit: int) -> int:
    """The edge from a node on which an exit lies, if no vehicle may turn back along it."""
    network = roads.network
    spot = dict(roads.exits[exit].spots).get(node)
    if spot is None or spot.edge < 0:
        return NONE
    ahead, back = spot.edge, network.twin.item(spot.edge)
    if network.tail[ahead] != node:
        ahead, back = back, ahead
    return ahead if back < 0 or back in roads.taken_over[:, 1] else NONE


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
