"""Local time on a network, since rush hours and weekends follow the clock on the wall."""

from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from routeq.kernels.arrays import Floats
from routeq.network.network import Network

FIRST_S, LAST_S = -86400.0, 7258118400.0  # 1970 to 2200
_STEP_S = 900  # clocks change only on a quarter of an hour


def zone_name(network: Network) -> str:
    """The time zone in the middle of a network. Off the Earth it is "", for this computer's."""
    if not network.on_earth:
        return ""
    from tzfpy import get_tz

    x, y = np.median(network.xy, axis=0).tolist()
    return get_tz((x + 180) % 360 - 180, y) or "UTC"


def zone_of(name: str) -> tzinfo | None:
    return ZoneInfo(name) if name else None


def local_datetime(at: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(at, zone or ZoneInfo("UTC")).astimezone(zone)


def offset_s(at: float, zone: tzinfo | None) -> float:
    offset = local_datetime(min(max(at, 0), LAST_S), zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def on_the_clock(at: Floats, zone: tzinfo | None) -> Floats:
    """Unix times that never fall, shifted so that whole days start at local midnight."""
    steps = at // _STEP_S
    starts = np.concatenate([[True], steps[1:] != steps[:-1]])
    offsets = np.array([offset_s(when, zone) for when in at[starts].tolist()])
    return np.asarray(at + offsets[starts.cumsum() - 1])
