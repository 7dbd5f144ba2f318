"""Times as users give them."""

import math
import time
from datetime import datetime
from numbers import Real

from routeq.errors import InputError

Time = datetime | float


def unix_seconds(when: Time | None, what: str) -> float:
    """None means now. A datetime with no zone is in this computer's."""
    if when is None:
        return time.time()
    if isinstance(when, float | Real) and math.isfinite(when):
        return float(when)
    if isinstance(when, datetime) and when == when:  # pandas' NaT is a datetime too
        return datetime.timestamp(when)
    raise InputError(f"{what} must be a datetime or Unix seconds, not {when!r}.")
