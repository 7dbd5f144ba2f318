"""Dates and times in a query string."""

import re
from datetime import tzinfo

from routeq.readers.dates import typed_time

_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d(?::?\d\d)?$)")


def time_in_query(text: str, zone: tzinfo | None, what: str) -> float:
    """Read a date whose offset may have lost its plus, which is a space unless it is escaped.

    Args:
        text: The date.
        zone: The time zone of dates that name none.
        what: The option's name, to begin a message with.

    Returns:
        Seconds since 1970.

    Raises:
        InputError: If it cannot be read.
    """
    return typed_time(_LOST_PLUS.sub(r"\1+", text), zone, what)
