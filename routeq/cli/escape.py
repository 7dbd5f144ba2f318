"""`routeq escape`, which finds ways out."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

import routeq
from routeq.cli import describe, options, output
from routeq.cli.opening import RouterOptions
from routeq.osm_terms import DESTINATION
from routeq.render import units

if TYPE_CHECKING:
    from collections.abc import Sequence

    from routeq import Policy, Route
    from routeq.network.snapping import SnappedPoint

MOST_NAMES = 20


class EscapeAnswer(NamedTuple):
    """What the command found for one place in `--from`."""

    start: str
    route: "Route | None"  # None if the start is cut off
    in_hazard: bool
    spot: "SnappedPoint"

    def ends_in_refuge(self, policy: "Policy") -> bool:
        """Whether the way stops short of the outside."""
        goal = self.route.stops[-1] if self.route else None
        return goal is not None and (goal.label, goal.level) in policy.router.places.refuges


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
    pessimism: options.Pessimism = 0.0,
    lifts: options.Lifts = None,
    *,
    using: RouterOptions,
    drawing: options.MapOptions,
    as_json: options.AsJson = False,
) -> None:
    """Find everyone's way to the nearest exit, around any hazard.

    The exit status is 1 if a place in --from is cut off. The others still get their ways.
    """
    from routeq.routing.closures import LIFTS_ARE_OFF
    from routeq.routing.coverage import coverage

    with output.progress("Opening the map") as show:
        router, when = using.open(network)
        if not exits and not router.places.exits():
            if any(one.kind == "exit" for one in router.network.features):
                raise routeq.NoRouteError(
                    f"No way out: every exit of {network} is shut or too narrow."
                )
            raise routeq.InputError(f"{network} marks no exits. Name at least one with --to.")
        show("Finding the ways out")
        # In an emergency, nobody can count on a ferry.
        terms: dict[str, Any] = {"pessimism": pessimism, "lifts": bool(lifts), "exclude": "ferry"}
        policy = router.policy(exits or None, depart=when, **terms)
        ways = _by_local_streets(policy, ways_out(policy, starts or []), when, terms)
        summary = coverage(policy)
        if drawing.page:
            show("Drawing the map")
            policy.to_map(starts=starts or [], tiles=drawing.tiles).save(drawing.page)
    if as_json:
        routes = [
            (way.route.to_dict() if way.route else {"from": way.start})
            | {"cut_off": way.route is None, "in_hazard": way.in_hazard}
            | ({"in_refuge": True} if way.ends_in_refuge(policy) else {})
            for way in ways
        ]
        output.print_json(summary | {"routes": routes, "notes": router.network.notes})
    else:
        _show(policy, ways, summary)
        if len(router.network.lifts) and not lifts:
            output.say(f"{LIFTS_ARE_OFF}.", "dim")
        describe.state_in_use(router, when)
        describe.notes(router.network.notes)
        describe.written(drawing.page)
    if cut_off := [way.start for way in ways if way.route is None]:
        raise routeq.NoRouteError(_no_way_out(cut_off))


def _by_local_streets(
    policy: "Policy", ways: list[EscapeAnswer], when: float | None, terms: dict[str, Any]
) -> list[EscapeAnswer]:
    """Nobody is cut off who can leave through a street for local traffic, as evacuees do."""
    from routeq.routing.public import PublicRouter

    router = policy.router
    if all(way.route for way in ways) or not router.network.tagged("restricted", DESTINATION).any():
        return ways
    streets = PublicRouter(router)

    def on_them(spots: "Sequence[SnappedPoint]") -> list["SnappedPoint"]:
        """Those of some points that are on public streets. No other may skip its own road."""
        found = []
        for spot in spots:
            with suppress(routeq.PlaceError):
                own = streets.own_point(spot)
                found += [own] if math.dist(own.xy, spot.xy) * router.network.unit_m < 1 else []
        return found

    if not (goals := on_them(policy.goals)):
        return ways
    through = streets.policy(goals, depart=when, **terms)
    for index, way in enumerate(ways):
        for start in on_them([way.spot]) if way.route is None else ():
            with suppress(routeq.NoRouteError):
                ways[index] = way._replace(route=through.route(start))
    return ways


def _show(policy: "Policy", ways: list[EscapeAnswer], summary: dict[str, Any]) -> None:
    if ways:
        show_ways(ways)
    else:
        _show_summary(summary, "cell" if policy.network.cell_m else "node")
        if policy.pessimism and policy.closures:
            output.say("These figures include pessimism's penalty near hazards.", "dim")
    for way in ways:
        if way.ends_in_refuge(policy):
            output.warn(f"The way from {way.start} ends in a refuge, inside the building.")
    for name in summary["exits_closed"]:
        output.warn(f"The exit {name} lies in a hazard.")
    describe.snaps([*policy.goals, *(way.route.stops[0] for way in ways if way.route)])


def ways_out(policy: "Policy", starts: list[str]) -> list[EscapeAnswer]:
    """Find the way out from each of some places.

    Args:
        policy: Leads to the exits.
        starts: The places, as typed.

    Returns:
        An answer for each, even if it is cut off.

    Raises:
        PlaceError: A place is unknown, ambiguous or off the map.
    """
    from routeq.routing.closures import in_closed_area

    spots = [policy.router.places.find_one(start) for start in starts]
    return [
        EscapeAnswer(
            spot.label,
            policy.route(spot) if policy.cost(spot) < math.inf else None,
            bool(in_closed_area([spot.asked_xy, spot.xy], policy.closures, spot.level).any()),
            spot,
        )
        for spot in spots
    ]


def show_ways(ways: list[EscapeAnswer]) -> None:
    """Print one way's directions or a table of several, and warn of those in danger."""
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


def _show_summary(summary: dict[str, Any], noun: str) -> None:
    words = units.duration if summary["weight"] == "time" else units.distance
    total = units.counted(summary["places"], noun)
    exits = len(summary["exits"])
    output.say(
        f"{summary['with_way_out']:,} of {total} have a way out ({units.counted(exits, 'exit')}).",
        "bold",
    )
    if summary["with_way_out"]:
        median = words(summary["median_cost"])
        highest = words(summary["highest_cost"])
        output.say(f"Half are within {median} of an exit, and all within {highest}.")
    if summary["in_hazard"]:
        output.warn(f"In a hazard: {units.counted(summary['in_hazard'], noun)}.")
    line = f"Cut off: {units.counted(summary['cut_off'], noun)}."
    if summary["cut_off"]:
        output.warn(line)
    else:
        output.say(line)
    if names := summary["cut_off_names"]:
        output.warn(_no_way_out(names))


def _no_way_out(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return f"No way out from {', '.join(names[:MOST_NAMES])}{more}."
