"""`routeq route`"""

from typing import Annotated

from typer import Option

import routeq
from routeq.cli import describe, options, output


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
    page: options.MapFile = None,
    tiles: options.Tiles = False,
    as_json: options.AsJson = False,
) -> None:
    """Find the best route between two places."""
    options.check_page(page)
    with output.progress("Opening the map") as show:
        router = routeq.open(network, mode=mode, weight=weight)
        areas = options.avoided(avoid, router.network)
        show("Routing")
        found = router.route(start, goal, via=via, avoid=areas, pessimism=pessimism)
        result = found.to_dict() | {"mode": router.network.mode, "notes": router.network.notes}
        if page:
            show("Drawing the map")
            found.to_map(tiles=tiles).save(page)
    if as_json:
        output.print_json(result)
        return
    describe.headline(found)
    describe.steps(found)
    describe.snaps(found.stops)
    describe.notes(router.network)
    describe.written(page)
