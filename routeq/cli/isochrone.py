"""`routeq isochrone`"""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from routeq.cli import describe, options, output
from routeq.cli.state import Depart, StateFile, departure, open_with_state
from routeq.files import write_text
from routeq.render import units


def isochrone(
    network: options.NetworkFile,
    start: options.Start,
    limits: Annotated[
        list[float], Argument(metavar="LIMIT...", help="Seconds, or metres with --weight length.")
    ],
    out: Annotated[
        Path | None, Option("--out", metavar="FILE", help="Write the polygons as GeoJSON.")
    ] = None,
    mode: options.Mode = None,
    weight: options.Weight = "time",
    avoid: options.Avoid = None,
    state: StateFile = None,
    depart: Depart = None,
    page: options.MapFile = None,
    tiles: options.Tiles = False,
    as_json: options.AsJson = False,
) -> None:
    """Outline what can be reached from a place within some times."""
    options.check_page(page)
    options.check_output(out, (".geojson", ".json"), network, *avoid or ())
    with output.progress("Opening the map") as show:
        from routeq.geo import area_m2

        router = open_with_state(network, state, mode=mode, weight=weight)
        areas, when = options.avoided(avoid, router.network), departure(depart, router)
        show("Outlining")
        found = router.isochrone(start, limits, avoid=areas, depart=when)
        spot = router.places.find_one(start)
        if out:
            write_text(out, found.to_json(drop_id=True))
        if page:
            from routeq.render.isochrones import isochrone_map

            with router.lock:
                closures = router.conditions(when or time.time(), areas).closures
            isochrone_map(router.network, found, spot, closures, tiles=tiles).save(page)
    if as_json:
        output.print_json(found.to_geo_dict(drop_id=True))
        return
    words = units.duration if weight == "time" else units.distance
    sizes = (area_m2(shape, on_earth=router.network.on_earth) for shape in found.geometry)
    texts = [f"{size / 1e6:,.2f} km²" if size >= 1e5 else f"{size:,.0f} m²" for size in sizes]
    output.say(f"Within reach of {spot.label} ({router.network.mode})", "bold")
    output.table(["Limit", "Area"], zip(map(words, limits), texts, strict=True), right=2)
    describe.snaps([spot])
    describe.written(out)
    describe.written(page)
