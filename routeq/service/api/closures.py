"""`/closures`: closing areas and roads, listing them, and undoing that."""

import logging
import math
import time
from datetime import UTC, datetime
from typing import Annotated, Any

import shapely
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from routeq.evacuation.live.plan import LivePlan
from routeq.geo import for_geojson
from routeq.network.snapping import SnappedPoint
from routeq.network.storeys import OnLevel, levels_of, part_on
from routeq.routing.closures import Closure, is_barred
from routeq.routing.router import Router
from routeq.service import limits
from routeq.service.api.dependencies import Served, body_of, changing
from routeq.service.api.times import time_in_query
from routeq.service.replica import Replica
from routeq.service.replies import RefusalError, parsed, reply, require_at_most

LONGEST_S = 100 * 365 * 86400

log = logging.getLogger(__name__)
api = APIRouter(tags=["Closures"])


class Terms(BaseModel):
    """How long a closure lasts, and on which storey."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    until: float | str | None = Field(None, description="Unix seconds, or a date and time.")
    duration_s: Annotated[float, Field(gt=0, le=LONGEST_S)] | None = None
    level: float | str | None = Field(None, description="One storey. The default is all.")


_BODY = {
    "type": "object",
    "description": 'A GeoJSON geometry, feature or collection, or {"road": [NODE, NODE]}.',
}


@api.post("/closures", status_code=201, openapi_extra=changing({"application/json": _BODY}))
async def close(service: Served, request: Request, terms: Annotated[Terms, Query()]) -> Response:
    """Close an area or a road. `until` and `duration_s` may also be a feature's properties."""
    service.queues["changes"].require_room()
    body = await body_of(request, limits.CLOSURE_BYTES)
    live = service.active_plan.live
    about = await service.queues["changes"].run(_close, service.writer, live, body, terms)
    return reply(about, 201)


@api.get("/closures")
async def closures(service: Served) -> Response:
    """All that is closed now, as a FeatureCollection."""
    return await service.queued("routes", _listed)


@api.delete("/closures/{closure_id}", openapi_extra=changing())
async def reopen(service: Served, closure_id: str) -> Response:
    """Undo a closure."""
    if not await service.queues["changes"].run(service.writer.store.reopen, closure_id):
        message = "No closure has that id, or it belongs to the map or the scenario."
        raise RefusalError("NotFound", message, 404)
    log.info("Reopened %s", closure_id)
    return reply({"id": closure_id})


def _close(router: Router, live: LivePlan | None, body: bytes, terms: Terms) -> dict[str, Any]:
    given = parsed(body)
    now = time.time()
    if not isinstance(given, dict):
        raise RefusalError("InvalidBody", "Give a GeoJSON geometry or feature.")
    require_at_most(body.count(b"["), limits.CLOSURE_VERTICES, "vertices")
    until = _until(router, given, terms, now)
    router.store.forget_closures(ended_by=now, keep=limits.CLOSURES)
    if len(router.store.closures_at(now)) >= limits.CLOSURES:
        message = f"{limits.CLOSURES:,} closures are in force. Remove some, or join them."
        raise RefusalError("TooMany", message, 429)
    if "road" in given and "type" not in given:
        closure_id = router.close(road=given["road"], until=until)
    else:
        level = given.get("level") if terms.level is None else terms.level
        area = given if level is not None or router.network.is_floor else _on_streets(given)
        closure_id = router.close(area, until=until, level=level)
    closure = router.store.closures[closure_id]
    about = _about(closure, _exit_cells(router, live))
    log.info("Closed %s: %d edges", closure_id, about["edges"])
    return about


def _on_streets(given: dict[str, Any]) -> Any:
    """Features of level 0 lie on the ground. Any other may be a flood's, so it closes all."""

    def placed(feature: Any) -> Any:
        about = feature.get("properties") if isinstance(feature, dict) else None
        is_on_ground = isinstance(about, dict) and str(about.get("level")) in ("0", "0.0")
        if isinstance(feature, dict) and "crs" in given:
            feature = feature | {"crs": given["crs"]}
        return OnLevel(feature, 0) if is_on_ground else feature

    parts = [placed(feature) for feature in _features(given)]
    return parts if any(isinstance(part, OnLevel) for part in parts) else given


def _features(given: dict[str, Any]) -> list[Any]:
    features = given.get("features")
    return features if isinstance(features, list) and features else [given]


def _until(router: Router, given: dict[str, Any], terms: Terms, now: float) -> float | None:
    """One closure has one end. Where its features differ, none may reopen early."""

    def end(*sources: Any) -> float | None:
        for source in sources:
            if isinstance(source, dict):
                stated = Terms.model_validate({k: source.get(k) for k in ("until", "duration_s")})
                if stated.until is not None and stated.duration_s is not None:
                    raise RefusalError("InvalidValue", "Give until or duration_s, not both.")
                if stated.duration_s is not None:
                    return now + stated.duration_s
                if stated.until is not None:
                    return _moment(router, stated.until, now)
        return None

    ends = {
        end(dict(terms), given, isinstance(feature, dict) and feature.get("properties"))
        for feature in _features(given)
    }
    if len(ends) > 1:
        raise RefusalError("InvalidValue", "The features end at different times. Post each alone.")
    return ends.pop()


def _moment(router: Router, until: float | str, now: float) -> float:
    try:
        seconds = float(until)
    except ValueError:
        seconds = time_in_query(str(until), router.learner.model.zone, "until")
    if not now < seconds < now + LONGEST_S:
        message = f"until {until!r:.80} is past, or too far off. Give Unix seconds or a date."
        raise RefusalError("InvalidValue", message)
    return seconds


def _exit_cells(router: Router, live: LivePlan | None) -> list[SnappedPoint]:
    """The exits' cells and last stretches: the plan's, or else the floor's own."""
    if live is None:
        return router.places.exits()
    return [spot for exit in live.problem.exits for _, spot in exit.spots]


def _about(closure: Closure, exit_cells: list[SnappedPoint]) -> dict[str, Any]:
    """What a reply says of a closure. A step out through an exit counts as an edge."""
    barred = [spot.label for spot in exit_cells if is_barred(spot, closure.parts)]
    until = datetime.fromtimestamp(closure.until, UTC) if closure.until < math.inf else None
    return {
        "id": closure.id,
        "until": until,
        "edges": len(closure.edges) + len(barred),
        "exits": list(dict.fromkeys(barred)),
    }


def _listed(replica: Replica) -> Response:
    features = []
    exit_cells = _exit_cells(replica.router, replica.wayfinder.live if replica.wayfinder else None)
    for closure in replica.router.closures(replica.now):
        about = _about(closure, exit_cells) | {"removable": closure not in replica.router.hazards}
        shapes: dict[float | None, Any] = {None: closure.area}
        if closure.area is None:
            shapes = {None: shapely.multilinestrings(replica.network.shapes(closure.edges))}
            about["road"] = closure.road
        elif closure.area.has_z:
            levels = sorted(set(levels_of(closure.parts).tolist()))
            shapes = {level: part_on(closure.area, level) for level in levels}
        for level, shape in shapes.items():
            feature = {"type": "Feature", "id": closure.id, "properties": about | {"level": level}}
            drawn = (
                shape and for_geojson(shape, on_earth=replica.network.on_earth).__geo_interface__
            )
            features.append(feature | {"geometry": drawn})
    return reply({"type": "FeatureCollection", "features": features})
