"""The building file, and the options with which a plan is read."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import shapely
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from routeq.errors import InputError
from routeq.geo import Shape, as_shape
from routeq.modes import LIFT_WAIT_S

MAX_STOREYS = 300
NO_DATUM = "The building has no level 0 of known elevation, so its storeys' elevations are assumed."


def _shape(given: Any) -> Shape:
    """WKT, a point as [x, y], or a line as [[x, y], [x, y]]."""
    if isinstance(given, list):
        try:
            given = (shapely.LineString if isinstance(given[0], list) else shapely.Point)(given)
        except (IndexError, TypeError, ValueError, shapely.errors.ShapelyError):
            raise ValueError("give [x, y], [[x, y], [x, y]] or WKT") from None
    if (shape := as_shape(given)).is_empty:
        raise ValueError("the shape is empty")
    return shape


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Drawn = Annotated[Any, BeforeValidator(_shape)]
Positive = Annotated[float, Field(gt=0, le=1e5)]
LayerKind = Literal["floor", "wall", "obstacle", "door", "exit", "people", "room"]
Units = Annotated[
    Literal["m", "dm", "cm", "mm", "yd", "ft", "us-ft", "in"],
    BeforeValidator(lambda text: str(text).strip().lower()),
]


class _SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class PlanSettings(_SettingsTable):
    """How to read a plan. A storey's own settings count before the building's."""

    units: Units | None = None
    layers: dict[LayerKind, Annotated[list[str], BeforeValidator(_as_list)]] | None = None
    pixel_m: Positive | None = None
    image_width_m: Positive | None = None
    wall_below: Annotated[float, Field(gt=0, le=1)] | None = None


class StoreyEntry(PlanSettings):
    """One of a building file's `[[storeys]]`."""

    plan: str
    level: float | None = None
    name: str = ""
    height_m: Positive | None = None  # up to the next storey
    elevation_m: float | None = None  # of its lowest floor
    shift_m: tuple[float, float] = (0.0, 0.0)


class MarkEntry(_SettingsTable):
    """An exit or a named place."""

    at: Drawn
    name: str = ""
    level: float | None = None


class LinkEntry(_SettingsTable):
    """A stair, ramp or lift. Lengths and times are from one of its levels to the next."""

    levels: Annotated[list[float], Field(min_length=2, max_length=MAX_STOREYS)] | None = None
    name: str = ""
    at: Drawn = None
    bottom: Drawn = None
    top: Drawn = None
    via: Drawn = None  # from the bottom up, where a flight turns
    width_m: Positive | None = None
    length_m: Positive | None = None
    time_s: Positive | None = None


class LiftEntry(LinkEntry):
    """A lift, which is waited for before each ride."""

    wait_s: Annotated[float, Field(ge=0, le=1e5)] = LIFT_WAIT_S


class BuildingFile(PlanSettings):
    """A whole building file. docs/floors.md describes every key."""

    storeys: Annotated[list[StoreyEntry], Field(min_length=1, max_length=MAX_STOREYS)]
    cell_m: Annotated[float, Field(ge=0.02, le=20)] = 0.5
    passable_m: Annotated[float, Field(ge=0.05, le=5)] | None = None
    height_m: Positive | None = None
    credit: str = ""
    exits: list[MarkEntry] = []
    places: list[MarkEntry] = []
    stairs: list[LinkEntry] = []
    ramps: list[LinkEntry] = []
    lifts: list[LiftEntry] = []


Model = TypeVar("Model", bound=BaseModel)


def checked(model: type[Model], settings: Any, source: Path | str) -> Model:
    """Check settings against their model.

    Args:
        model: The kind of table that they should be.
        settings: As they were read.
        source: Where they come from, for messages.

    Returns:
        The settings, as that model.

    Raises:
        InputError: If one is unknown, missing or bad. The message names the first.
    """
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(f"no. {key + 1}," if isinstance(key, int) else key for key in fault["loc"])
        problem = {
            "extra_forbidden": "is not a setting. Check its spelling and the table that it is in",
            "missing": "is missing",
        }.get(fault["type"], f"is {fault['input']!r:.60}: {fault['msg'].rstrip('.')}")
        raise InputError(f"{source}: {where or 'the file'} {problem}.") from None
