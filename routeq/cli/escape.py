"""`routeq escape`"""

import math
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

import routeq
from routeq.cli import describe, options, output
from routeq.cli.state import Depart, StateFile, departure, open_with_state
from routeq.render import units

if TYPE_CHECKING:
    from routeq import Policy, Route

MOST_NAMES = 20


class Way(NamedTuple):
    start: str
    route: "Route | None"  # None if the start is cut off
    in_hazard: bool


def escape(
    network: options.NetworkFile,
    exits: Annotated[
        list[str] | None,
        Option("--to", metavar="PLACE...", help="Exits or shelters. A floor has its own."),
    ] = None,
    starts: Annotated[
        list[str] | None,
        Option("--from", metavar="PLACE...", help="Where people are. Without it, a summary."),
    ] = None,
    mode: options.Mode = None,
    weight: options.Weight = "time",
    avoid: options.Avoid = None,
    pessimism: options.Pessimism = 0.0,
    lifts: options.Lifts = None,
    settings: options.Settings = None,
    state: StateFile = None,
    depart: Depart = None,
    page: options.MapFile = None,
    tiles: options.Tiles = False,
    as_json: options.AsJson = False,
) -> None:
    """Find everyone's way to the nearest exit, around any hazard."""
    from routeq.routing.closures import LIFTS_ARE_OFF

    options.check_page(page)
    with output.progress("Opening the map") as show:
        router = open_with_state(network, state, mode=mode, weight=weight, settings=settings)
        if not exits and not router.places.exits():
            raise routeq.InputError(f"{network} marks no exits. Name at least one with --to.")
        areas, when = options.avoided(avoid, router.network), departure(depart, router)
        show("Finding the ways out")
        policy = router.policy(
            exits or None, avoid=areas, depart=when, pessimism=pessimism, lifts=bool(lifts)
        )
        ways, summary = ways_out(policy, starts or []), summarise(policy)
        if page:
            show("Drawing the map")
            policy.to_map(starts=starts or [], tiles=tiles).save(page)
    if as_json:
        routes = [
            (way.route.to_dict() if way.route else {"from": way.start})
            | {"cut_off": way.route is None, "in_hazard": way.in_hazard}
            for way in ways
        ]
        output.print_json(summary | {"routes": routes, "notes": router.network.notes})
        return
    if ways:
        show_ways(ways)
    else:
        show_summary(summary, "cell" if router.network.cell_m else "node")
        if pessimism and policy.closures:
            output.say("These figures include pessimism's penalty near hazards.", "dim")
    if len(router.network.lifts) and not lifts:
        output.say(f"{LIFTS_ARE_OFF}.", "dim")
    for name in summary["exits_closed"]:
        output.warn(f"The exit {name} lies in a hazard.")
    describe.snaps([*policy.goals, *(way.route.stops[0] for way in ways if way.route)])
    describe.experience(router, when)
    describe.notes(router.network)
    describe.written(page)


def ways_out(policy: "Policy", starts: list[str]) -> list[Way]:
    spots = [policy.router.places.find_one(start) for start in starts]
    return [
        Way(
            spot.label,
            policy.route(spot) if policy.cost(spot) < math.inf else None,
            bool(_in_hazard(policy, [spot.asked_xy, spot.xy], spot.level).any()),
        )
        for spot in spots
    ]


def summarise(policy: "Policy") -> dict[str, Any]:
    """Every node is counted once: it has a way out, lies in a hazard, or is cut off."""
    import numpy as np

    network, (costs, _) = policy.network, policy.by_node()
    reached = np.isfinite(costs)
    inside = ~reached & _in_hazard(policy, network.xy, network.level)
    covered = _in_hazard(
        policy, [goal.xy for goal in policy.goals], [goal.level for goal in policy.goals]
    )
    exits = dict.fromkeys(goal.label for goal in policy.goals)
    usable = {goal.label for goal, shut in zip(policy.goals, covered, strict=True) if not shut}
    return {
        "exits": list(exits),
        "exits_closed": [name for name in exits if name not in usable],
        "places": len(costs),
        "with_way_out": int(reached.sum()),
        "in_hazard": int(inside.sum()),
        "cut_off": int((~reached & ~inside).sum()),
        "cut_off_names": _cut_off_names(policy),
        "weight": policy.router.learner.weight,
        "median_cost": float(np.median(costs[reached])) if reached.any() else None,
        "highest_cost": float(costs[reached].max()) if reached.any() else None,
    }


def show_ways(ways: list[Way]) -> None:
    found = [way.route for way in ways if way.route]
    if len(ways) == len(found) == 1:
        describe.headline(found[0])
        describe.steps(found[0])
    elif found:
        rows = [
            (r.stops[0].label, r.goal, units.distance(r.length_m), units.duration(r.time_s))
            for r in found
        ]
        output.table(["From", "Exit", "Length", "Time"], rows, right=2)
    for way in ways:
        if way.in_hazard:
            output.warn(f"{way.start} lies in a hazard.")
        if way.route is None:
            output.warn(f"{way.start} is cut off: it has no way to any exit.")


def show_summary(summary: dict[str, Any], noun: str) -> None:
    words = units.duration if summary["weight"] == "time" else units.distance
    total, exits = units.counted(summary["places"], noun), len(summary["exits"])
    output.say(
        f"{summary['with_way_out']:,} of {total} have a way out ({units.counted(exits, 'exit')}).",
        "bold",
    )
    if summary["with_way_out"]:
        median, highest = words(summary["median_cost"]), words(summary["highest_cost"])
        output.say(f"Half are within {median} of an exit, and all within {highest}.")
    if summary["in_hazard"]:
        output.warn(f"In a hazard: {units.counted(summary['in_hazard'], noun)}.")
    line = f"Cut off: {units.counted(summary['cut_off'], noun)}."
    (output.warn if summary["cut_off"] else output.say)(line)
    if names := summary["cut_off_names"]:
        more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
        output.warn(f"No way out from {', '.join(names[:MOST_NAMES])}{more}.")


def _in_hazard(policy: "Policy", xy: Any, level: Any) -> Any:
    from routeq.routing.closures import in_closed_area

    return in_closed_area(xy, policy.closures, level)


def _cut_off_names(policy: "Policy") -> list[str]:
    """The named nodes and a floor's rooms that have no way out."""
    network, places = policy.network, policy.router.places
    costs, _ = policy.by_node()
    spots = [places.at_node(n, name) for name, n in network.node_names if costs[n] == math.inf]
    if network.cell_m:
        for (name, kind, x, y), level in zip(network.places, network.place_levels, strict=True):
            storey = f"@{level:g}" if level is not None and len(network.levels) > 1 else ""
            spots += [places.snap(x, y, name + storey, level)] if kind != "exit" else []
    by_node = {spot.node: spot for spot in spots}  # a room's name replaces its letter
    return sorted({spot.label for spot in by_node.values() if policy.cost(spot) == math.inf})
