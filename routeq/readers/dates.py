"""Dates and times as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo

from dateutil import parser

from routeq.errors import InputError
from routeq.readers.local_time import ClockChangeError, instant

_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)(?!\d)日?,?")
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_TIME_OF_DAY = re.compile(
    r"(?<=[ T])(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?(?![\d.:])(?: ?([AP])\.?M\b\.?)?"
)
# Another clock, or a bare number once the year and the time are given: an offset without its sign.
_SECOND_TIME = re.compile(r"\d:\d\d.*\s\d\d?:\d\d|\d{4}.*(?:\dT\d|\d:\d\d).*\s\d")
_PACKED = re.compile(r"((?:19|20)\d\d(?:0\d|1[012])[0-3]\d)(\d{4}|\d{6})?")


def is_packed(text: str) -> bool:
    """Whether digits such as 20250107 are a date: as Unix time they would be in the 1970s."""
    return bool(_PACKED.fullmatch(text))


def clock_seconds(text: str) -> float | None:
    """The seconds in hours:minutes or hours:minutes:seconds."""
    clock = _CLOCK.fullmatch(text)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3] or 0) if clock else None


def shows_day_first(texts: Iterable[str]) -> bool | None:
    """Whether the day comes before the month, by the first date that can be read only one way."""
    for date in filter(None, map(_YEAR_LAST.match, texts)):
        if int(date[3]) > 12:
            return False
        if int(date[1]) > 12 or date[2] == ".":
            return True
    return None


def unix_seconds(text: str, *, day_first: bool | None, zone: tzinfo | None) -> float:
    """Read a date, with or without a time.

    Args:
        text: The date.
        day_first: Whether 01/02 is the first of February, or None if that is not known.
        zone: The time zone of dates that name none. None means this computer's.

    Returns:
        Seconds since 1970.

    Raises:
        ValueError: If it cannot be read. The message is worded to follow the text.
    """
    if date := _YEAR_LAST.match(text):
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        if day_first is None and int(day) != int(month):
            raise ValueError("may have the day or the month first. Write it as 2025-01-31.")
        year = date[4] if len(date[4]) == 4 else f"20{date[4]}"
        text = f"{year}-{month:0>2}-{day:0>2}{text[date.end() :]}"
    elif date := _YEAR_FIRST.match(text):
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{text[date.end() :]}"
    elif date := _PACKED.fullmatch(text):
        text = f"{date[1]}T{date[2] or '00'}"
    try:
        moment = _moment(_TIME_OF_DAY.sub(_as_iso, text.upper(), count=1))
        return instant(moment, zone)
    except ClockChangeError:
        raise
    except (ValueError, ArithmeticError, OSError):
        raise ValueError(
            "is not a full date, or has an unknown time zone. "
            "Write it as 2025-01-31 14:30 or 2025-01-31T14:30-08:00."
        ) from None


def _as_iso(time: re.Match[str]) -> str:
    """Python reads 14.30 as a fraction of a second, and leaves 2:30 PM to the slow dateutil."""
    hour = int(time[1])
    half = time[4]
    if half and hour <= 12:
        hour = hour % 12 + (12 if half == "P" else 0)
    return f"{hour:02}:{time[2]}:{time[3] or '00'}"


def typed_time(text: str, zone: tzinfo | None, what: str) -> float:
    """Read one date as somebody typed it.

    Args:
        text: The date.
        zone: The time zone of dates that name none. None means this computer's.
        what: What it is for, to begin a message with.

    Returns:
        Seconds since 1970.

    Raises:
        InputError: If it cannot be read.
    """
    text = text.strip()
    try:
        return unix_seconds(text, day_first=shows_day_first([text]), zone=zone)
    except ValueError as error:
        raise InputError(f"{what} {text!r:.80} {error}") from None


def _moment(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if len(text) > 80 or not re.search("[A-Z]{3}|^\\d{4}-", text):
        raise ValueError(text)  # Only a month's name or ISO's order keeps dateutil from guessing.
    if _SECOND_TIME.search(text):
        raise ValueError(text)  # dateutil would keep the last.
    text = re.sub(r"(?:GMT|UTC)(?=[-+])", "", text)  # dateutil would reverse this offset's sign.
    # dateutil fills in what is missing from a default, so two defaults must agree.
    one: datetime = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_offset)
    if one != parser.parse(text, default=datetime(2004, 3, 3), tzinfos=_offset):
        raise ValueError(text)
    return one


def _offset(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError(name)  # CST and IST each stand for several zones.
    return offset_s
