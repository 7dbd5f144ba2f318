"""Routes, policies and closures as layers, and the two ready-made maps of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import shapely

from routeq.errors import NoRouteError
from routeq.geo import Floats
from routeq.kernels.arrays import Links
from routeq.network.network import Network
from routeq.network.places import Place
from routeq.network.snapping import Spot
from routeq.render import base, layers, storeys, style, units
from routeq.render.hazards import in_closed_area
from routeq.render.layers import Layer
from routeq.render.map import Map
from routeq.routing.closures import Closure
from routeq.routing.policy import Policy
from routeq.routing.route import Route

MOST_ARROWS = 40_000


def route_map(route: Route, *, alternatives: Sequence[Route] = (), **options: Any) -> Map:
    network, (start, *via, goal) = route.network, route.stops
    summary = units.length_and_time(route.length_m, route.time_s)
    options.setdefault("title", f"{start.label} to {goal.label}")
    options.setdefault("subtitle", f"{summary} ({network.mode})")
    return Map(network, **options).draw(
        *hazards(route.closures),
        *route_lines(alternatives, color=style.SERIES[1], label="Alternative"),
        *route_lines([route], label="Route"),
        turns(route),
        spots([start], color=style.INK, label="Start", on=network),
        spots(via, color=style.ROUTE, label="Via", on=network),
        spots([goal], color=style.EXIT, label="Goal", on=network),
    )


def policy_map(
    policy: Policy,
    *,
    starts: Sequence[Place] = (),
    heat: bool = True,
    arrows: bool = True,
    **options: Any,
) -> Map:
    network, router = policy.network, policy.router
    options.setdefault("title", "The way to the nearest exit")
    page = Map(network, **options)
    routes, cut_off = [], []
    with router.lock:  # so that every layer shows the same moment
        (costs, edges), closures = policy.by_node(), policy.closures
        for start in starts:
            try:
                routes.append(policy.route(start))
            except NoRouteError:
                cut_off.append(router.places.find_one(start))
    if heat:
        by_time, pessimism = router.learner.weight == "time", policy.pessimism
        page.draw(*cost_to_go(network, costs, closures, by_time=by_time, pessimism=pessimism))
    page.draw(*hazards(closures))
    if arrows:
        page.draw(policy_arrows(network, edges))
    shut = in_closed_area(
        [goal.xy for goal in policy.goals], closures, [goal.level for goal in policy.goals]
    )
    return page.draw(
        *route_lines(routes, label="Way out"),
        spots([route.stops[0] for route in routes], color=style.INK, label="Start", on=network),
        spots(cut_off, color=style.CUT_OFF, label="Start with no way out", on=network),
        spots(list(compress(policy.goals, ~shut)), color=style.EXIT, label="Exit", on=network),
        spots(
            list(compress(policy.goals, shut)),
            color=style.HAZARD,
            label="Exit in a hazard",
            on=network,
        ),
    )


def route_lines(
    routes: Sequence[Route], *, color: layers.Colors = style.ROUTE, label: str = ""
) -> list[Layer]:
    """Routes, and dashes from each place as it was given to the streets, and between storeys."""
    stops = [stop for route in routes if not route.network.cell_m for stop in route.stops]
    gaps = [shapely.LineString([stop.asked_xy, stop.xy]) for stop in stops if stop.snap_m]
    tooltips = [
        f"{route.stops[0].label} to {route.goal}\n"
        + units.length_and_time(route.length_m, route.time_s)
        for route in routes
    ]
    shapes = list(map(line_of, routes))
    for route in routes:
        if storeys.are_apart(route.network):
            gaps += storeys.changes(route.network, route.edges)
    return [
        layers.lines(gaps, color=style.MUTED, width=2, dashed=True),
        layers.lines(shapes, color=color, width=4.5, cased=True, label=label, tooltips=tooltips),
    ]


def line_of(route: Route) -> Any:
    """A route as it is drawn: in a building, in a part for each storey."""
    if storeys.are_apart(route.network):
        return storeys.placed_edges(route.network, route.edges)
    return route.geometry


def turns(route: Route) -> Layer:
    """A small dot at each turn on streets, with its instruction as a tooltip."""
    steps = [] if route.network.cell_m else route.steps[1:-1]
    xy = route.outline[0][[step.first_point for step in steps]]
    tooltips = [step.instruction for step in steps]
    return layers.points(xy, color=style.ROUTE, radius=2.8, tooltips=tooltips)


def spots(
    places: Sequence[Spot], *, color: str, label: str = "", on: Network | None = None
) -> Layer:
    """Named dots. The cells of one door share a name, which is written once.

    Give the network as `on` wherever it may be a building.
    """
    names = [spot.label for spot in places]
    last = {name: index for index, name in enumerate(names)}
    written = [name if last[name] == index else "" for index, name in enumerate(names)]
    xy: Any = [spot.asked_xy for spot in places]
    if on:
        xy = storeys.placed(on, xy, [spot.level for spot in places])
    return layers.points(xy, names=written, color=color, label=label, tooltips=names)


def hazards(closures: Sequence[Closure]) -> list[Layer]:
    """Closed areas and roads. They do not widen the first view: a flood can span a county."""
    shapes = [area for c in closures if c.area for area in storeys.placed_areas(c.network, c.area)]
    roads = [road for c in closures if c.road for road in _closed_lines(c)]
    drawn = (
        layers.areas(shapes, opacity=0.45, label="Hazard or closed area"),
        layers.lines(roads, color=style.HAZARD, width=4, dashed=True, label="Closed road"),
    )
    return [replace(layer, bounds=None) for layer in drawn]


def _closed_lines(closure: Closure) -> Any:
    network, edges = closure.network, closure.edges
    if storeys.are_apart(network):
        return [storeys.placed_edges(network, edges), *storeys.changes(network, edges)]
    return network.shapes(edges)


def cost_to_go(
    network: Network,
    costs: Floats,
    closures: Sequence[Closure] = (),
    *,
    by_time: bool = True,
    pessimism: float = 0.0,
) -> list[Layer]:
    """A heat map of each node's cost, with what is cut off in a colour of its own."""
    reached = np.isfinite(costs)
    key = layers.bands(
        float(costs[reached].max(initial=0)),
        units.duration if by_time else units.distance,
        ramp=style.PALE_RAMP if network.cell_m else style.RAMP,
        seconds=by_time,
    )
    label = "Time to go" if by_time else "Distance to go"
    if pessimism and closures:
        label += ", plus a penalty near hazards"
    if network.cell_m:
        codes = np.where(reached, key.index(costs) + 1, 0)
        drawn = [base.cells(network, codes, key.colors, label=label, key=key)]
        if (lost := ~reached & ~in_closed_area(network.xy, closures, network.level)).any():
            drawn.append(base.cells(network, lost, [style.PALE_CUT_OFF], label="Cut off"))
        return drawn

    edges = base.one_way_each(network)
    for closure in closures:
        edges = edges[~np.isin(edges, closure.edges)]
    edges = base.thinned(network, edges, network.bounds)
    at_tail, at_head = costs[network.tail[edges]], costs[network.head[edges]]
    # A one-way street is left only at its head.
    left_by = np.where(network.twin[edges] < 0, at_head, np.minimum(at_tail, at_head))
    middle = np.where(np.isfinite(at_tail + at_head), (at_tail + at_head) / 2, left_by)
    shapes, lost = base.streets(network, edges), np.isinf(middle)
    width = 1.3 if len(edges) > base.MANY_STREETS else 1.8 if len(edges) > 2000 else 3
    look: dict[str, Any] = {"width": width, "steps": layers.COARSE}
    return [
        layers.lines(shapes[~lost], color=key.of(middle[~lost]), label=label, key=key, **look),
        layers.lines(shapes[lost], color=style.CUT_OFF, label="Cut off", **look),
    ]


def policy_arrows(network: Network, edge_by_node: Links) -> Layer:
    """Which way to go: from each cell of a floor, or along each street that is taken."""
    edges = edge_by_node[edge_by_node >= 0].astype(np.uint32)
    edges = edges[:: len(edges) // MOST_ARROWS + 1]
    if network.cell_m:
        edges = edges[network.level[network.tail[edges]] == network.level[network.head[edges]]]
        ends = network.tail[edges], network.head[edges]
        tails, heads = (
            storeys.placed(network, network.xy[end], network.level[end]) for end in ends
        )
    else:
        middles = network.shapes(edges, 0.45, 0.7)
        tails, heads = (shapely.get_coordinates(shapely.get_point(middles, i)) for i in (0, -1))
    return layers.arrows(tails, heads, color=style.WALL, label="Direction")
