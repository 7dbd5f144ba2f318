"""`routeq route`"""

from typing import Annotated, Any

from typer import Option

from routeq.cli import describe, options, output
from routeq.cli.state import Depart, StateFile, departure, open_with_state
from routeq.errors import InputError


def route(
    network: options.NetworkFile,
    start: options.Start,
    goal: options.Goal,
    via: Annotated[
        list[str] | None,
        Option("--via", metavar="PLACE", help="A place to pass. Repeat it for more, in order."),
    ] = None,
    alternatives: Annotated[
        int, Option("--alternatives", metavar="N", help="Offer up to N other routes, 3 at most.")
    ] = 0,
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
    """Find the best route between two places."""
    options.check_page(page)
    if via and alternatives:
        raise InputError("--alternatives is for routes with no --via.")
    with output.progress("Opening the map") as show:
        router = open_with_state(network, state, mode=mode, weight=weight, settings=settings)
        areas, when = options.avoided(avoid, router.network), departure(depart, router)
        show("Routing")
        terms: dict[str, Any] = {
            "avoid": areas,
            "depart": when,
            "pessimism": pessimism,
            "lifts": lifts,
        }
        if alternatives:
            found, *others = router.alternatives(start, goal, alternatives, **terms)
        else:
            found, others = router.route(start, goal, via=via, **terms), []
        result = found.to_dict() | {"mode": router.network.mode, "notes": router.network.notes}
        result["alternatives"] = [other.to_dict() for other in others]
        if page:
            show("Drawing the map")
            found.to_map(alternatives=others, tiles=tiles).save(page)
    if as_json:
        output.print_json(result)
        return
    describe.headline(found)
    if len(router.learner.model.edges):
        describe.likely_range(found)
    describe.steps(found)
    for number, other in enumerate(others, 1):
        output.say(f"\nAlternative {number}", "dim")
        describe.headline(other)
        describe.steps(other)
    if alternatives and not others:
        output.say("No other route is both sensible and different enough.", "dim")
    describe.snaps(found.stops)
    describe.experience(router, when)
    describe.notes(router.network)
    describe.written(page)
