"""OSRM's addresses and options. An option that is not here is refused."""

import re
from datetime import tzinfo
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl, unquote

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from routeq.errors import InputError
from routeq.geo import Shape, from_wkt
from routeq.learning.clock import departure
from routeq.network.network import Network
from routeq.network.snapping import Bearing
from routeq.service import limits
from routeq.service.api.times import time_in_query
from routeq.service.replies import RefusalError, first_fault, require_at_most

Position = tuple[float, ...]  # x, y, and perhaps a level

_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_POSITION = rf"{_NUMBER},{_NUMBER}(?:,{_NUMBER})?"
_POSITIONS = re.compile(rf"{_POSITION}(?:;{_POSITION})*")
_ENCODED = re.compile(r"polyline(6?)\(((?:[_-~]{0,12}[?-^]){2,})\)")
_END_OF_POLYLINE = re.compile(rb"(.*?(?:\)|%29)(?:\.json)?)(?:\?(.*))?")
_FARTHEST = 1e9
_LONGEST_KEPT_QUERY = 200
ANNOTATIONS = "duration", "distance", "speed", "weight", "datasources", "nodes"


def _listing(item: str, about: str, between: str = ";") -> Any:
    return Field(None, pattern=f"^(?:{item})(?:{between}(?:{item}))*$", description=about)


_INDEX = "[0-9]{1,6}"
Flag = Literal["true", "false"]


class Query(BaseModel):
    """A query string's options. Unknown ones are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class General(Query):
    """The options that all of OSRM's services take."""

    radiuses: str | None = _listing(
        r"unlimited|[0-9]+(?:\.[0-9]*)?|", "How far each coordinate may be moved, in metres."
    )
    bearings: str | None = _listing(
        "-?[0-9]{1,5},-?[0-9]{1,5}|", "For each coordinate: a heading, and how far off it may be."
    )
    exclude: str | None = _listing("[a-z]+", "Any of ferry, toll and motorway.", ",")
    approaches: str | None = Field(None, description="Each must be empty or unrestricted.")
    hints: str | None = Field(None, description="Needless, and not read.")
    generate_hints: Flag = "true"
    skip_waypoints: Flag = "false"
    snapping: Literal["default", "any"] = "default"


class Avoiding(Query):
    """routeq's own options, which OSRM lacks."""

    avoid: str | None = Field(None, description="An area to keep out of, as WKT.")
    depart: str | None = Field(
        None,
        max_length=80,
        description="Unix seconds, or a date and time: the map's own, unless it has an offset.",
    )

    def when(self, zone: tzinfo | None) -> float | None:
        """The time of departure in Unix seconds, if one is given.

        Args:
            zone: The map's time zone.

        Raises:
            RefusalError: It is no time.
        """
        if self.depart is None:
            return None
        try:
            if re.fullmatch(r"[0-9]{9,}(?:\.[0-9]*)?", self.depart):
                return departure(float(self.depart))
            return departure(time_in_query(self.depart, zone, "depart"))
        except InputError as error:
            raise RefusalError("InvalidValue", str(error)) from None

    def area(self) -> Shape | None:
        """The area to avoid, if any.

        Raises:
            RefusalError: It has too many vertices.
            InputError: It is not WKT.
        """
        if self.avoid is None:
            return None
        require_at_most(self.avoid.count(",") + 1, limits.AVOID_VERTICES, "vertices to avoid")
        return from_wkt(self.avoid)


class Drawn(General):
    """The options of the services that give routes."""

    steps: Flag = "false"
    geometries: Literal["polyline", "polyline6", "geojson"] = "polyline"
    overview: Literal["simplified", "full", "false"] = "simplified"
    annotations: str | None = _listing(
        "|".join(("true", "false", *ANNOTATIONS)), "Figures for each segment.", ","
    )
    waypoints: str | None = _listing(_INDEX, "The coordinates at which legs end.")


class RouteQuery(Drawn, Avoiding):
    """The options of `/route`."""

    alternatives: Annotated[str, Field(pattern="^(?:true|false|[0-9]{1,6})$")] = "false"
    continue_straight: Literal["default", "true", "false"] = "default"
    explore: Flag = Field("false", description="Whether to try a road whose time is in doubt.")


class TripQuery(Drawn, Avoiding):
    """The options of `/trip`."""

    roundtrip: Flag = "true"
    source: Literal["any", "first"] = "any"
    destination: Literal["any", "last"] = "any"


class TableQuery(General, Avoiding):
    """The options of `/table`."""

    sources: str | None = _listing(f"all|{_INDEX}", "The rows.")
    destinations: str | None = _listing(f"all|{_INDEX}", "The columns.")
    annotations: str | None = _listing("duration|distance", "The tables to give.", ",")
    scale_factor: Annotated[float, Field(gt=0, le=1e6)] = 1.0


class NearestQuery(General):
    """The options of `/nearest`."""

    number: Annotated[int, Field(ge=1)] = 1


class MatchQuery(Drawn):
    """The options of `/match`."""

    timestamps: str | None = _listing("[0-9]{1,12}", "Unix seconds.")
    gaps: Literal["split"] = "split"
    tidy: Literal["false"] = "false"


Options = TypeVar("Options", bound=Query)


def options_of(kind: type[Options], query: bytes) -> Options:
    """As `read_query`, but short queries are remembered."""
    read: Any = _read_again if len(query) <= _LONGEST_KEPT_QUERY else read_query
    options: Options = read(kind, query)
    return options


def read_query(kind: type[Options], query: bytes) -> Options:
    """Read a query string as options of some kind.

    Raises:
        RefusalError: An option is unknown, wrong or given twice.
    """
    pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    given = dict(pairs)
    if len(given) < len(set(pairs)):  # Dropping one of two areas to avoid would be dangerous.
        raise RefusalError("InvalidQuery", "An option is given twice. Give each once.")
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise RefusalError("InvalidQuery", first_fault(error.errors())) from None


_read_again = lru_cache(256)(read_query)  # a client sends the same options each time


def rejoined(path: str, query: bytes) -> tuple[str, bytes]:
    """Put an address right that was split at a `?` within its polyline, where it stands for 0."""
    if "(" in path and ")" not in path and (rest := _END_OF_POLYLINE.fullmatch(query)):
        return f"{path}?{unquote(rest[1])}", rest[2] or b""
    return path, query


def bearings_of(options: General, count: int) -> list[Bearing | None]:
    """Read `bearings`, with one for each of `count` coordinates.

    Raises:
        RefusalError: There are more or fewer, or one is out of range.
    """
    given = one_each(options.bearings, "bearings", count)
    bearings = [Bearing(*map(int, text.split(","))) if text else None for text in given]
    if not all(0 <= one.degrees <= 360 and 0 <= one.slack <= 180 for one in bearings if one):
        raise RefusalError("InvalidOptions", "A bearing is from 0 to 360, and its range to 180.")
    return bearings


def positions_of(text: str, network: Network) -> list[Position]:
    """Read the coordinates in an address, which are a list or a polyline.

    Raises:
        RefusalError: They are in neither form, or are out of range for the network.
    """
    text = text.removesuffix(".json")
    positions: list[Position]
    on_earth = network.on_earth
    if _POSITIONS.fullmatch(text):
        positions = [tuple(map(float, position.split(","))) for position in text.split(";")]
    elif encoded := _ENCODED.fullmatch(text):
        positions = _decoded(encoded[2], 1e6 if encoded[1] else 1e5)
    else:
        form = "lon,lat;lon,lat" if on_earth else "x,y;x,y"
        raise RefusalError("InvalidQuery", f"Give coordinates as {form} or polyline(...).")
    most_x, most_y = (180, 90) if on_earth else (_FARTHEST, _FARTHEST)
    if network.meridian is not None:  # replies run on past 180, and clients send them back
        most_x = 360
    for position in positions:
        if not (abs(position[0]) <= most_x and abs(position[1]) <= most_y):
            raise RefusalError("InvalidValue", f"{position} is out of range. Longitude is first.")
    return positions


def _decoded(text: str, scale: float) -> list[Position]:
    """Google's polyline: differences, with the sign in the lowest bit, at 5 bits a character."""
    moves = []
    number = shift = 0
    for code in text.encode():
        number |= ((code - 63) & 31) << shift
        shift += 5
        if code < 95:  # the number's last character
            moves.append(float(~(number >> 1) if number & 1 else number >> 1))
            number = shift = 0
    if len(moves) % 2:
        raise RefusalError("InvalidQuery", "The polyline ends in the middle of a point.")
    return [(x, y) for y, x in (np.reshape(moves, (-1, 2)).cumsum(axis=0) / scale).tolist()]


def one_each(text: str | None, name: str, count: int) -> list[str]:
    """Split the option `name` into one element for each of `count` coordinates.

    Raises:
        RefusalError: It has more or fewer.
    """
    elements = text.split(";") if text else [""] * count
    if len(elements) != count:
        message = f"{name} has {len(elements)} elements, but there are {count} coordinates."
        raise RefusalError("InvalidOptions", message)
    return elements


def check_general(options: General, count: int) -> None:
    """Raise `RefusalError` for general options that are unsupported, or not `count` long."""
    if options.hints:
        one_each(options.hints, "hints", count)
    if options.approaches:
        approaches = set(one_each(options.approaches, "approaches", count))
        if approaches - {"", "unrestricted"}:
            raise RefusalError("InvalidOptions", "Of approaches, only unrestricted is supported.")


def indices(text: str | None, name: str, count: int) -> list[int]:
    """Read the option `name` as indices of `count` coordinates. The default is all of them.

    Raises:
        RefusalError: One is out of range.
    """
    if text is None or text == "all":
        return list(range(count))
    if "all" in text or max(chosen := list(map(int, text.split(";")))) >= count:
        raise RefusalError("InvalidOptions", f"{name} must be numbers from 0 to {count - 1}.")
    return chosen


def leg_ends(options: Drawn, count: int) -> list[int]:
    """The indices of the coordinates at which legs begin and end.

    Raises:
        RefusalError: `waypoints` does not rise from the first of `count` to the last.
    """
    ends = indices(options.waypoints, "waypoints", count)
    if options.waypoints and (ends[0] or ends[-1] != count - 1 or ends != sorted(set(ends))):
        raise RefusalError("InvalidValue", "waypoints must rise from the first to the last index.")
    return ends
