"""The areas to leave, and the places to go to."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from routeq.evacuation.entries.common import Count, Located, Metres, Seconds
from routeq.evacuation.keys import described


class EvacuationZone(Located):
    """The area that is evacuated."""

    buffer_m: Annotated[float, Field(ge=0, le=100_000)] = described(
        "Widens the area by this distance.", default=0.0
    )


class ZoneEntry(Located):
    """One `[[zones]]` entry: an agency's own zones, with any order times and assigned exits."""

    name: str | None = described(
        "The zone's name. Features with one name are one zone, and those with none are numbered."
    )
    name_column: str | None = described(
        "The column of names. By default it is `name`, `zone`, `zone_name` or `zone_id`."
    )
    order_s: Seconds | None = described(
        "When the zone is ordered out. Beside a column, it fills the empty cells."
    )
    order_column: str | None = described(
        "The column of order times, in the unit that its name gives, or else in seconds. By "
        "default it is `order_s`, `order_min` or `order_h`."
    )
    exit: str | None = described(
        "The name of the exit that the agency gives the zone. Beside a column, it fills the "
        "empty cells."
    )
    exit_column: str | None = described("The column of those exits. By default it is `exit`.")


class Exits(Located):
    """One `[[exits]]` entry: ways out, or shelters with room for so many."""

    WHERE = ("at", "area", "file", "leave_zone")

    at: Any = described(
        "A node id, a name, or `[lat, lon]` (`[x, y]` on a plane). In a building, `[[x, y], [x, "
        "y]]` is a line."
    )
    leave_zone: bool = described(
        "`true` takes every road that leads out of the `[zone]`, in place of `at`, `area` or "
        "`file`.",
        default=False,
    )
    name: str | None = described("The exit's name.")
    name_column: str | None = described("The column of names. By default it is `name`.")
    capacity: Count | None = described(
        "The people that it has room for. With no capacity, room is unlimited. It also fills a "
        "column's empty cells, which need it. In a building, it makes the exit a refuge, as does "
        "the word `refuge` in its name."
    )
    capacity_column: str | None = described(
        "The column of capacities. By default it is `capacity`."
    )
    capacity_label: str | None = described(
        'For a column of free text, the word before the number: `"indoor"` reads 191 from '
        "`indoor 191, outdoor 40`."
    )
    flow_per_h: Annotated[float, Field(ge=1, le=1e9)] | None = described(
        "The people that each exit lets in, as at a ferry terminal. The rest queue on the road."
    )
    shelter: bool | None = described(
        "`true` means that people stay there, which in a building is a refuge. `false` means a "
        "way through, which is usable until the hazard arrives. For a refuge that withstands "
        "any fire and smoke, give `capacity` with `shelter = false`."
    )
    width_m: Metres | None = described(
        "In a building: the exit's width, which a file may have as a column. By default a line "
        "is as wide as the part of it that lies along the floor, and an area as its side on a "
        "wall, or else its longer one. A point is 1 m wide, and the report says so."
    )
    shut_s: Seconds | None = described(
        "In a building: when the exit shuts. A file may have it as a column."
    )

    @model_validator(mode="after")
    def _roads_have_no_room(self) -> Self:
        if self.leave_zone and self.capacity is not None:
            raise ValueError("leave_zone takes no capacity. List shelters apart.")
        return self
