"""Tables of speeds by road, as traffic data is sold: for all hours, or hour by hour."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.geo import Floats
from routeq.readers.columns import Table, header_key
from routeq.readers.spelling import BLANKS, cell_text, decimal_marks, plain
from routeq.readers.table import read_table

DAY_H, WEEK_H = 24, 168
ALWAYS = tuple(range(WEEK_H))

_ENDS = ("{}", "{}_node", "{}_id", "{}_node_id", "{}_osm_id", "osm_{}_node_id")
_FROM = (*(end.format(word) for end in _ENDS for word in ("from", "start", "source")), "u")
_TO = (*(end.format(word) for end in _ENDS for word in ("to", "end", "target")), "v")
_KPH = ("speed_kph", "speed_kmh", "speed_kph_mean", "edge_speed_in_km_h", "kph", "kmh", "speed")
_MPH = ("speed_mph", "speed_mph_mean", "mph")
_HOUR = ("hour", "hours", "hour_of_day", "time", "time_of_day")
_HOUR_OF_WEEK = "hour_of_week"
_DAY = ("day", "days", "weekday", "day_of_week", "day_type")
_KPH_PER_MPH = 1.609344
_OSRM_COLUMNS = 5  # from, to, speed, rate and a comment
_OF_PERIOD = re.compile(r"(?<!per)hour|day|week|period|slot")
_OF_MOMENT = re.compile(r"minute|time|date|month")  # perhaps only when the speed was measured
_TIMES_OF_DAY = re.compile(r"\d\d?(?::\d\d){1,2}|\d\d?(?::\d\d)? ?[-\N{EN DASH}] ?\d\d?(?::\d\d)?")

_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_KINDS = {"weekday": range(5), "workday": range(5), "weekend": range(5, 7), "all": range(7)}
_CLOCK = r"(\d{1,3})(?:[:.,]00?(?::00)?)?(?: ?([ap])m| ?h)?"
_HOURS = re.compile(rf"{_CLOCK}(?: ?[-\N{{EN DASH}}] ?{_CLOCK})?")
_HOUR_TITLE = re.compile(r"(?:h|hour|speed|kph|speed[ _]kph)?[ _]?(\d{1,3})(?::00(?::00)?|h)?")


class GivenSpeeds(NamedTuple):
    """A table's roads by row, and then its speeds, of which a row may have several."""

    table: Table
    tails: list[str]
    heads: list[str]
    row: NDArray[np.intp]
    kph: Floats  # NaN where the cell is no number
    period: NDArray[np.intp]  # into `periods`
    periods: list[tuple[int, ...]]  # hours from Monday's midnight. None at all if unreadable


def read_speeds(source: Any, encoding: str | None = None) -> GivenSpeeds:
    """Read a table of speeds. A bad cell is kept as such, so that it spoils no other.

    Args:
        source: A file or a DataFrame, with the columns in docs/time-of-day.md.
        encoding: That of a text file. By default it is detected.

    Returns:
        What it gives.

    Raises:
        InputError: It cannot be read, or lacks a column.
    """
    table = _table(source, encoding)
    tails, heads = (table.text(end, blank_ok=True) for end in (_FROM, _TO))
    rows = np.arange(len(table))
    days = table.text(_DAY, blank_ok=True) if table.find(_DAY) else [""] * len(table)
    hourly = {t: found[1] for t in table.header if (found := _HOUR_TITLE.fullmatch(plain(t)))}
    if table.find(_KPH + _MPH) and len(hourly) < 2:
        title = table.require(_KPH + _MPH)
        kph = _numbers(table, title) * (_KPH_PER_MPH if title == table.find(_MPH) else 1)
        hour_title = table.find((*_HOUR, _HOUR_OF_WEEK))
        hours = table.text(hour_title, blank_ok=True) if hour_title else [""] * len(table)
        span = WEEK_H if hour_title and hour_title == table.find(_HOUR_OF_WEEK) else DAY_H
        moments = list(zip(days, hours, strict=True))
        _refuse_other_times(table, [hour_title] if hour_title else [])
    elif hourly:
        _refuse_other_times(table, list(hourly))
        numbered = sorted(map(int, hourly.values()))
        if numbered[0] and numbered[-1] in (DAY_H, WEEK_H):
            raise InputError(f"{table.source} numbers its hours up to {numbered[-1]}. Begin at 0.")
        span = DAY_H if numbered[-1] < DAY_H else WEEK_H
        cells = np.concatenate([table.text(title, blank_ok=True) for title in hourly])
        is_filled = ~np.isin(np.char.lower(cells), list(BLANKS))
        kph = np.concatenate([_numbers(table, title) for title in hourly])[is_filled]
        rows = np.tile(rows, len(hourly))[is_filled]
        hours = np.repeat(list(hourly.values()), len(table))[is_filled].tolist()
        moments = [(days[row], hour) for row, hour in zip(rows.tolist(), hours, strict=True)]
    else:
        raise table.lacks("column 'speed_kph' or 'speed_mph', or one for each hour")
    codes: dict[tuple[str, str], int] = {}
    period = np.array([codes.setdefault(moment, len(codes)) for moment in moments], np.intp)
    periods = [_period(day, hour, span) for day, hour in codes]
    return GivenSpeeds(table, tails, heads, rows, kph, period, periods)


def _table(source: Any, encoding: str | None) -> Table:
    if hasattr(source, "itertuples"):
        columns = [list(map(cell_text, column)) for _, column in source.items()]
        header = list(map(str, source.columns))
        return Table("The speed table", header, columns, range(len(source)), "", "row")
    expect = (*_FROM, *_TO, *_KPH, *_MPH)
    return read_table(source, expect=expect, encoding=encoding, untitled=_titles)


def _titles(width: int) -> list[str] | None:
    """The columns of a file with no header: OSRM's, or a speed for each hour of a day or week."""
    if 3 <= width <= _OSRM_COLUMNS:
        return ["from", "to", "speed", "rate", "comment"]
    return ["from", "to", *map(str, range(width - 2))] if width - 2 in (DAY_H, WEEK_H) else None


def _refuse_other_times(table: Table, hour_titles: list[str]) -> None:
    """Passing over a column of times would make one hour's speed hold all day."""
    known = {
        *hour_titles,
        *map(table.find, (_FROM, _TO, _DAY, _KPH, _MPH, _HOUR_OF_WEEK, "comment")),
    }
    for title, cells in zip(table.header, table.columns, strict=False):
        key = header_key(title)
        if (
            title in known
            or "travel" in key
            or not (filled := set(map(plain, set(cells))) - {*BLANKS})
        ):
            continue
        may_be_hours = not hour_titles and (
            all(map(_TIMES_OF_DAY.fullmatch, filled))
            or (_OF_MOMENT.search(key) and _repeats_roads(table))
        )
        if may_be_hours or _OF_PERIOD.search(key):
            raise InputError(
                f"{table.source} may limit its speeds to certain times, by its column {title!r}. "
                "Name the column of hours 'hour' and that of days 'day', or remove this one."
            )


def _repeats_roads(table: Table) -> bool:
    keys = [_FROM, _TO, _DAY] if table.find(_DAY) else [_FROM, _TO]
    roads = set(zip(*(table.text(key, blank_ok=True) for key in keys), strict=True))
    return len(roads) < len(table)


def _numbers(table: Table, title: str) -> Floats:
    cells = table.columns[table.header.index(title)]
    bad = {cell for cell in set(cells) if not decimal_marks([plain(cell)])}
    cleaned = table.with_cells(title, ["" if cell in bad else cell for cell in cells])
    return cleaned.numbers(title, blank_ok=True)


def _period(day: str, hour: str, span: int) -> tuple[int, ...]:
    """The hours of the week that two cells mean, or none if either cannot be read."""
    hours = _hours(plain(hour), span)
    days = [0] if span == WEEK_H else _days(plain(day))
    return tuple(sorted({(DAY_H * one + at) % WEEK_H for one in days for at in hours}))


def _hours(text: str, span: int) -> Sequence[int]:
    """A range that passes midnight runs on into the next day, as in opening hours."""
    if text in BLANKS:
        return range(span)
    found = _HOURS.fullmatch(text)
    if not found:
        return ()
    first = _hour(found[1], found[2])
    stop = _hour(found[3], found[4]) if found[3] else first + 1
    if first >= span or stop > span:
        return ()
    return range(first, stop if stop > first else stop + span)


def _hour(digits: str, half: str | None) -> int:
    return int(digits) % 12 + (12 if half == "p" else 0) if half else int(digits)


def _days(text: str) -> Sequence[int]:
    """Days are named, since numbers begin with Sunday or Monday, and at 0 or 1."""
    if text in BLANKS:
        return range(7)
    days: list[int] = []
    for part in re.split(r"\s*[,;]\s*", text):
        ends = [
            next((n for n, name in enumerate(_DAY_NAMES) if end[1:] and name.startswith(end)), None)
            for end in re.split(r"\.?\s*[-\N{EN DASH}]\s*", part.removesuffix("."), maxsplit=1)
        ]
        first, last = ends[0], ends[-1]
        if part.removesuffix("s") in _DAY_KINDS:
            days += _DAY_KINDS[part.removesuffix("s")]
        elif first is None or last is None:
            return ()
        else:
            days += [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return days
