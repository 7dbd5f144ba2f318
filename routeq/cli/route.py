"""`routeq route`"""

from typing import Annotated

from typer import Option

from routeq.cli import describe, options, output
from routeq.cli.state import Depart, StateFile, departure, open_with_state


def route(
    network: options.NetworkFile,
    start: options.Start,
    goal: options.Goal,
    via: Annotated[
        list[str] | None,
        Option("--via", metavar="PLACE", help="A place to pass. Repeat it for more, in order."),
    ] = None,
    mode: options.Mode = None,
    weight: options.Weight = "time",
    avoid: options.Avoid = None,
    pessimism: options.Pessimism = 0.0,
    state: StateFile = None,
    depart: Depart = None,
    page: options.MapFile = None,
    tiles: options.Tiles = False,
    as_json: options.AsJson = False,
) -> None:
    """Find the best route between two places."""
    options.check_page(page)
    with output.progress("Opening the map") as show:
        router = open_with_state(network, state, mode=mode, weight=weight)
        areas, when = options.avoided(avoid, router.network), departure(depart, router)
        show("Routing")
        found = router.route(start, goal, via=via, avoid=areas, depart=when, pessimism=pessimism)
        result = found.to_dict() | {"mode": router.network.mode, "notes": router.network.notes}
        if page:
            show("Drawing the map")
            found.to_map(tiles=tiles).save(page)
    if as_json:
        output.print_json(result)
        return
    describe.headline(found)
    if len(router.learner.model.edges):
        describe.likely_range(found)
    describe.steps(found)
    describe.snaps(found.stops)
    describe.experience(router, when)
    describe.notes(router.network)
    describe.written(page)
