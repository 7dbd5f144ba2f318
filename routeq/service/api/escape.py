"""`GET /escape`: this evacuee's way out, now."""

import math
from typing import Annotated, Any, Literal

import shapely
from pydantic import Field

from routeq.errors import NoRouteError, OffMapError, OutsideZoneError, TooSlowError
from routeq.evacuation.live.earlier_way import LONGEST_TOKEN, token_of
from routeq.evacuation.live.exits import AT_THE_DOOR_M
from routeq.evacuation.live.way_out import WayOut
from routeq.evacuation.live.wayfinder import way_without_plan
from routeq.geo import distance_m
from routeq.network.snapping import PART_OF_LINE_M, SnappedPoint
from routeq.service.api.osrm.objects import line
from routeq.service.api.osrm.requests import Flag, Query, read_query
from routeq.service.api.osrm.services import spot_at
from routeq.service.phone.surroundings import hazards_version
from routeq.service.replica import Replica
from routeq.service.replies import RefusalError, dumped

ARRIVED_ON_FLOORS_M = 1.0

Metres = Annotated[float, Field(gt=-1e9, lt=1e9)]


class Position(Query):
    """Where an evacuee is."""

    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    lon: Annotated[float, Field(ge=-180, le=180)] | None = None
    x: Metres | None = None
    y: Metres | None = None
    level: float | None = None
    accuracy: Annotated[float, Field(ge=0)] | None = Field(
        None, description="In metres, for a phone's position. Only `way` puts that in a tunnel."
    )
    at: str | None = Field(None, description="A place's name, instead of coordinates.")


class EscapeQuery(Position):
    """Where an evacuee is, and the form of the answer."""

    exit: str | None = Field(None, description="From an earlier answer: keep it while it is safe.")
    way: str = Field("", max_length=LONGEST_TOKEN, description="Likewise, for the way to it.")
    steps: Flag = "false"
    geometries: Literal["geojson", "polyline", "polyline6"] = "geojson"


def escape(replica: Replica, query: bytes) -> bytes:
    """This evacuee's way out, now. The code is `NoWayOut`, with status 200, if there is none."""
    options = read_query(EscapeQuery, query)
    if replica.is_quick and (options.at or (options.steps == "true" and replica.network.is_floor)):
        raise TooSlowError
    if replica.wayfinder is None and replica.own_exits is None:
        message = "There is no plan. Serve with --scenario, or PUT an evacuation at /plan."
        raise RefusalError("NoPlan", message, 409)
    wayfinder = replica.wayfinder
    asked = caller_at(replica, options)
    replica.defer_if_enclosed(asked)
    try:
        if wayfinder:
            clock_s = wayfinder.live.clock_s(replica.now)
            way = wayfinder.answer(
                asked, replica.now, clock_s, options.exit, earlier_way=options.way
            )
        else:
            assert replica.own_exits
            way = way_without_plan(replica.own_exits, asked, replica.now)
    except (NoRouteError, OutsideZoneError) as error:
        code = "NoWayOut" if isinstance(error, NoRouteError) else "Outside"
        found: dict[str, Any] = {"code": code, "message": str(error), "exit": None}
        found |= {"location": asked.asked_xy, "level": asked.level}
        found["in_hazard"] = _is_in_hazard(replica, asked)
        if code == "Outside":
            found["zone_edge"] = _zone_edge(replica, asked)
    else:
        found = _as_object(way, options)
    if options.steps == "true":
        found["hazards_version"] = hazards_version(replica)
    return dumped(found)


def caller_at(replica: Replica, position: Position) -> SnappedPoint:
    """Find an evacuee on the map, or at a home that a private road leads from.

    Raises:
        RefusalError: The position is not given in one way.
        PlaceError: It is unknown, or off the map.
    """
    try:
        return _on_the_map(replica, position)
    except OffMapError as error:
        if replica.wayfinder is None:
            raise
        return replica.wayfinder.far_home(error)


def _is_in_hazard(replica: Replica, asked: SnappedPoint) -> bool:
    if replica.router.conditions(replica.now).covers(asked.asked_xy, asked.level):
        return True
    live = replica.wayfinder and replica.wayfinder.live
    if not (live and live.hazards):
        return False
    reached_s = live.hazards.arrival_s(shapely.points([asked.asked_xy])).item()
    return bool(reached_s <= live.clock_s(replica.now))


def _zone_edge(replica: Replica, asked: SnappedPoint) -> list[float]:
    assert replica.wayfinder
    gap = shapely.shortest_line(replica.wayfinder.live.problem.zone, shapely.Point(asked.asked_xy))
    return list(gap.coords[0])


def _has_arrived(way: WayOut) -> bool:
    """Being near the exit is not enough: a river or a wall may lie between."""
    network = way.route.network
    start = way.route.stops[0]
    within_m = ARRIVED_ON_FLOORS_M if network.is_floor else AT_THE_DOOR_M
    if way.is_road or way.urgency != "ample" or way.length_m is None or way.length_m > within_m:
        return False
    if network.is_floor:
        return start.level == way.route.stops[-1].level
    exit_xy = way.exit_xy or way.route.stops[-1].asked_xy
    return bool(distance_m(start.asked_xy, exit_xy, on_earth=network.on_earth) <= within_m)


def _on_the_map(replica: Replica, options: Position) -> SnappedPoint:
    x, y = options.x, options.y
    on_earth = replica.network.on_earth
    if on_earth and x is None and y is None:
        x, y = options.lon, options.lat
    if options.at and x is None and y is None:
        storey = "" if options.level is None else f"@{options.level:g}"
        return replica.router.places.find_one(options.at + storey)
    if x is None or y is None or options.at:
        pair = "lat and lon" if on_earth else "x and y"
        raise RefusalError("InvalidQuery", f"Give either {pair}, or a place's name as at.")
    if options.level is not None:
        return spot_at(replica, (x, y, options.level))
    spot = spot_at(replica, (x, y))
    if spot.edge < 0 or replica.network.text("tunnel", spot.edge) != "yes":
        return spot
    # Whoever crosses over a tunnel must not be led along it. Only a sign may hang inside one.
    within_m = PART_OF_LINE_M if options.accuracy is None else -math.inf
    return replica.router.places.snap(x, y, spot.label, stays_within_m=within_m)


def _as_object(way: WayOut, options: EscapeQuery) -> dict[str, Any]:
    start = way.route.stops[0]
    found: dict[str, Any] = {
        "code": "Ok",
        "exit": way.exit,
        "exit_location": way.exit_xy,
        "location": start.asked_xy,
        "level": start.level,
        "snap_m": start.snap_m,
        "length_m": way.length_m,
        "time_s": way.time_s,
        "geometry": line(way.points, options.geometries),
        "is_road": way.is_road,
        "is_outside": way.is_outside,
        "planned": way.planned,
        "may_be_full": way.may_be_full,
        "depart_from_s": way.depart_from_s,
        "depart_until_s": way.depart_until_s,
        "leave_within_s": math.floor(max(way.spare_s, 0)) if way.spare_s < math.inf else None,
        "late_by_s": math.ceil(max(-way.spare_s, 0)),
        "urgency": way.urgency,
        "message": way.message,
        "arrived": _has_arrived(way),
    }
    if options.steps == "true":
        found["steps"] = way.steps
        if not way.route.network.is_floor:  # No phone knows its position on a floor.
            found["way"] = options.way if way.is_kept else token_of(way.route.edges)
    return found
