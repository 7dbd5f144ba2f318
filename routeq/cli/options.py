"""The arguments and options that commands share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from routeq.errors import InputError
from routeq.modes import DEFAULT_SPEED_KPH

if TYPE_CHECKING:
    from routeq.geo import Shape
    from routeq.network.network import Network

PLACE = (
    "A node id, a name, or coordinates: lat,lon on the Earth and x,y on a plane. "
    "Add a storey as x,y,2 or Kitchen@2."
)

NetworkFile = Annotated[
    Path, Argument(metavar="NETWORK", help="OSM data, GraphML, an edge table or a floor plan.")
]
Start = Annotated[str, Argument(metavar="FROM", help=PLACE)]
Goal = Annotated[str, Argument(metavar="TO", help="Another place.")]
Mode = Annotated[
    str | None,
    Option(
        "--mode",
        metavar="MODE",
        help=f"One of {', '.join(DEFAULT_SPEED_KPH)}. Streets are driven and floors walked.",
    ),
]
Weight = Annotated[
    str, Option("--weight", metavar="WEIGHT", help="What to keep least: time or length.")
]
Avoid = Annotated[
    list[Path] | None,
    Option("--avoid", metavar="FILE", help="Areas to keep out of: GeoJSON, WKT or a GIS file."),
]
Pessimism = Annotated[
    float,
    Option("--pessimism", metavar="P", help="How much to shun a hazard's edge: 0 for not at all."),
]
MapFile = Annotated[
    Path | None, Option("--map", metavar="FILE", help="Write an HTML map that opens offline.")
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="How to read a floor plan, such as cell_m=0.25, units=mm, pixel_m=0.05 or "
        "layers.wall=WALLS. Repeat it for more.",
    ),
]
Lifts = Annotated[
    bool | None,
    Option(
        "--lifts/--no-lifts",
        help="Whether lifts run. They are off for an escape, and in a building with a hazard.",
        show_default=False,
    ),
]
Tiles = Annotated[bool, Option("--tiles", help="Draw the map on online tiles.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]

_TAKE_SEVERAL = ("--to", "--from")
_NEGATIVE = re.compile(r"-\.?\d")


def as_parser_expects(arguments: Sequence[str]) -> list[str]:
    """Spell `--to A B` as `--to A --to B`, and keep -30.03,-51.23 from looking like an option."""
    spelled: list[str] = []
    listing = None
    for index, argument in enumerate(arguments):
        if argument == "--":
            return [*spelled, *arguments[index:]]
        if _NEGATIVE.match(argument):
            argument = " " + argument  # places and numbers ignore the space
        if argument.startswith("-"):
            name = argument.partition("=")[0]
            listing = name if name in _TAKE_SEVERAL else None
        elif listing and spelled[-1] != listing:
            spelled.append(listing)
        spelled.append(argument)
    return spelled


def avoided(files: Sequence[Path] | None, network: "Network") -> list["Shape"]:
    """The areas in the files of `--avoid`."""
    if not files:
        return []
    from routeq.readers.layers import read_layer

    network.require_coordinates("An area")
    if network.cell_m and len(network.levels) > 1:  # each feature may name its level
        return [read_layer(file, on_earth=network.on_earth).features() for file in files]
    return [read_layer(file, on_earth=network.on_earth).area() for file in files]


def reading(settings: Sequence[str] | None) -> dict[str, Any]:
    """The settings of `--set`, as `routeq.read` takes them."""
    found: dict[str, Any] = {}
    layers: dict[str, list[str]] = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not value or name in ("path", "mode", "weight", "state"):
            raise InputError(f"--set {setting!r} is not a plan's setting, such as cell_m=0.25.")
        if name.startswith("layers."):
            layers.setdefault(name.removeprefix("layers."), []).append(value)
        else:
            found[name] = value
    return found | {"layers": layers} if layers else found


def check_page(page: Path | None) -> None:
    """Before any work: `--map city.osm.pbf`, typed in haste, must not replace the city."""
    if page and page.is_file() and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page} exists and is not a web page. Give a name that ends in .html.")


def check_output(out: Path | None, suffixes: Sequence[str], *inputs: Path | None) -> None:
    """Before any work: a result must not replace a file that it is made from."""
    if out and out.suffix.lower() not in suffixes:
        raise InputError(f"Give --out a name that ends in {' or '.join(suffixes)}, not {out}.")
    if out and any(given and given.resolve() == out.resolve() for given in inputs):
        raise InputError(f"{out} is an input too. Give --out another name.")


def check_folder(folder: Path | None, names: Sequence[str], inputs: Sequence[Path]) -> None:
    """Before any work. A layer of the user's may well be called routes.geojson."""
    if folder is None:
        return
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    read = {path.resolve() for path in inputs}
    for name in names:
        if (folder / name).resolve() in read:
            raise InputError(f"The scenario reads {folder / name}. Give --out another folder.")
