"""A building's evacuation in the terms that the wayfinder shares with streets."""

import time
from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np
import shapely

from routeq.evacuation.buildings.crowd import simulate_crowd
from routeq.evacuation.buildings.exits import place_doorways
from routeq.evacuation.buildings.hazards import Threats
from routeq.evacuation.buildings.outcome import Walks, outcome_of
from routeq.evacuation.buildings.problem import Building
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import Outline, Placement
from routeq.evacuation.result import Result
from routeq.evacuation.scenario import Scenario
from routeq.geo import Shape
from routeq.kernels.arrays import Floats
from routeq.network.network import Network
from routeq.routing.router import Router

NEAR_M = 6.0  # A caller this close to where people start counts as one of them.
STAGES = 60  # in which a spreading fire is closed off


def live_plan(result: Result, lasting: Building, scenario: Scenario, router: Router) -> LivePlan:
    """Make a building's result ready for callers.

    Args:
        result: Whose plan they are to follow.
        lasting: Its building, placed with none of the router's closures.
        scenario: The one that both came from.
        router: On the same floors, with its closures taken away.
    """
    problem, shut_s = _as_problem(lasting, scenario, router)
    live = LivePlan.of(problem, _as_advice(result), shut_s, NEAR_M)
    kept = frozenset(np.flatnonzero(lasting.is_last_resort).tolist())
    return replace(live, untenable_s=lasting.tenability.tenable_until_s, kept_for_others=kept)


def _as_problem(building: Building, scenario: Scenario, router: Router) -> tuple[Placement, Floats]:
    """A plain placement, with times for every edge, and when each exit shuts."""
    network = building.network
    tenability = building.tenability
    threats = Threats(scenario, router, time.time())
    deadly_s = np.where(tenability.inside, np.inf, tenability.deadly_s)[network.head]
    plain = Placement(**{field.name: getattr(building, field.name) for field in fields(Placement)})
    outlines = _outlines(threats, np.where(tenability.inside, 0.0, tenability.burns_s))
    layout = building.layout
    exits = []
    out, shapes = layout.thresholds(network)
    fits = building.toll_m[building.usual_mobility, layout.steps.side[out]] < np.inf
    out, shapes = out[fits], shapes[fits]
    cells = layout.steps.tail[out]
    exit_of = layout.sides.exit[layout.steps.side[out]]
    for index, exit in enumerate(building.exits):
        own = zip(cells[exit_of == index].tolist(), shapes[exit_of == index], strict=True)
        spots = [(n, router.places.at_node(n, exit.name)._replace(threshold=s)) for n, s in own]
        nodes = exit.nodes[np.isin(exit.nodes, cells[exit_of == index])] if spots else exit.nodes
        exits.append(exit._replace(nodes=nodes, spots=tuple(spots)))
    barred_s = np.zeros(len(exits))  # which shuts one that is too narrow, and so has no cells
    np.maximum.at(barred_s, exit_of, threats.reaches_s(shapes, network.level[cells]))
    shut_s = place_doorways(scenario, router.places, threats.reached, []).shut_s
    shut_s[building.fails] = 0  # No route shows that a refuge will not stay tenable.
    unsafe_s = np.minimum(threats.edge_s, deadly_s)
    problem = replace(plain, unsafe_s=unsafe_s, outlines=outlines, exits=tuple(exits))
    return problem, np.minimum(shut_s, barred_s)


def _outlines(threats: Threats, burns_s: Floats) -> tuple[Outline, ...]:
    """With their level as z. A mapped area keeps its shape, so that callers keep their side."""
    network = threats.network
    cells = np.flatnonzero(burns_s < np.inf)
    mapped_s = threats.reaches_s(shapely.points(network.xy[cells]), network.level[cells])
    burns_s = burns_s.copy()
    burns_s[cells[mapped_s <= burns_s[cells].clip(0)]] = np.inf
    return tuple(
        Outline(from_s, shapely.force_3d(area, level) if len(network.levels) > 1 else area)
        for area, level, from_s in [*threats.areas, *_burning(network, burns_s)]
    )


def _burning(network: Network, burns_s: Floats) -> Iterator[tuple[Shape, float, float]]:
    """The cells that each stage adds, with their level and time."""
    times = np.unique(burns_s[burns_s < np.inf])
    times = np.unique(times[np.linspace(0, len(times) - 1, min(STAGES, len(times))).astype(int)])
    stage = times.searchsorted(burns_s)
    half_m = 0.51 * (network.cell_m or 0)  # a little over, so that neighbours merge
    for index, from_s in enumerate(times.tolist()):
        for level in np.unique(network.level[stage == index]).tolist():
            xy = network.xy[(stage == index) & (network.level == level)]
            area = shapely.union_all(shapely.box(*(xy - half_m).T, *(xy + half_m).T))
            yield area, level, from_s


def _as_advice(result: Result) -> Plan:
    """The walks of people who follow the plan. Nobody is to copy their delays or their loops."""
    building = result.building
    network = building.network
    plan = result.plan
    is_usual = building.occupants.mobility == building.usual_mobility
    if not (result.run.guided & is_usual).all():  # callers are guided, and have the network's mode
        run = simulate_crowd(building, result.guidance, 1.0)
        plan = outcome_of(building, run, Walks.of(run), is_usual).trips.plan
    routes = []
    for group in range(len(plan)):
        kept: list[int] = []
        visited = {plan.origin.item(group): 0}  # by node: the edges that lead there
        for edge in plan.route(group).tolist():
            kept.append(edge)
            first = visited.setdefault(network.head.item(edge), len(kept))
            while len(kept) > first:
                kept.pop()
            while len(visited) > first + 1:
                visited.popitem()
        routes.append(kept)
    length = np.array(list(map(len, routes)), np.int64)
    now = np.zeros(len(plan))
    edges = np.array([edge for route in routes for edge in route], np.uint32)
    start = length.cumsum() - length
    return replace(plan, edges=edges, start=start, length=length, from_s=now, until_s=now)
