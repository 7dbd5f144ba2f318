"""Putting a table of speeds on a network."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.geo import distance_m
from routeq.kernels.arrays import Floats, Indices, Links
from routeq.network.layout import Rows
from routeq.network.network import Network
from routeq.network.spans import Span, spans_by_edge
from routeq.ragged import ranks
from routeq.readers import file_kind
from routeq.readers.speeds import ALWAYS, DAY_H, WEEK_H, GivenSpeeds, read_speeds

SLOWEST_KPH = 0.1
NAMED_ROWS = 5  # for each reason, in the summary

UNKNOWN_ROAD = "unknown road"
IMPOSSIBLE_SPEED = "impossible speed"
UNKNOWN_HOUR = "unreadable day or hour"
GIVEN_AGAIN = "replaced by a later row"

log = logging.getLogger(__name__)


class HourlyTimes(NamedTuple):
    """The times of the edges whose speeds are given by hour."""

    row: Links  # by edge: its row of `times_s`, or -1
    times_s: NDArray[np.float32]  # for each hour of the day or week; NaN where none is given

    def least(self, otherwise: Floats) -> Floats:
        """By edge: its least time, given that for the hours that the table leaves out."""
        edges = np.flatnonzero(self.row >= 0)
        least = otherwise.copy()
        gaps = np.where(np.isnan(self.times_s).any(axis=1), otherwise[edges], np.inf)
        least[edges] = np.minimum(np.fmin.reduce(self.times_s, axis=1), gaps)
        return least


NO_HOURS = HourlyTimes(np.empty(0, np.int32), np.empty((0, DAY_H), np.float32))


class UnusedSpeed(NamedTuple):
    """A speed that was left out: its line in the table, its two nodes, and why."""

    line: int
    start: str
    end: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class SpeedTable:
    """What became of a table of speeds. Printing it gives a summary.

    Attributes:
        source: The table's name.
        used: How many of its speeds are used.
        left_out: Each of the others, with its `line`, `start`, `end` and `reason`.
        closed: The edges that a speed of 0 closes.
        closed_spans: For each of those that it closes only in part: the fractions between which.
        hours: The times that it gives by hour.
    """

    source: str
    used: int
    left_out: list[UnusedSpeed]
    closed: Indices
    closed_spans: dict[int, list[Span]]
    hours: HourlyTimes

    def __repr__(self) -> str:
        by_reason = defaultdict(list)
        for speed in self.left_out:
            by_reason[speed.reason].append(speed)
        parts = [f"{self.source}: {self.used:,} of {self.used + len(self.left_out):,} speeds used."]
        if len(self.closed):
            parts.append(f"Edges closed by a speed of 0: {len(self.closed):,}.")
        for reason, speeds in by_reason.items():
            named = [f"{a:.30} to {b:.30} on line {line}" for line, a, b, _ in speeds[:NAMED_ROWS]]
            more = ["..."] if len(speeds) > NAMED_ROWS else []
            parts.append(f"{reason.capitalize()}: {len(speeds):,} ({', '.join(named + more)}).")
        return " ".join(parts)


def with_speeds(network: Network, source: Any, encoding: str | None = None) -> Network:
    """Give a network the speeds of a table in place of the map's.

    Args:
        network: The map.
        source: A file or a DataFrame, with the columns in docs/time-of-day.md.
        encoding: That of a text file. By default it is detected.

    Returns:
        The network, whose `speed_table` says what was used. What was not is also logged.

    Raises:
        InputError: The table cannot be read or has no usable row, or the network has no lengths.
    """
    import scipy.sparse

    if not network.has_lengths:
        raise InputError("A speed table needs lengths, and this network has only times.")
    given = read_speeds(source, encoding)
    roads: dict[tuple[str, str], int] = {}
    ends = zip(given.tails, given.heads, strict=True)
    road = np.array([roads.setdefault(pair, len(roads)) for pair in ends], np.intp)[given.row]
    on_road, on_edge, before, share = _stretches(network, list(roads))
    faults = _faults(given, road, np.isin(road, on_road), network.mode.fastest_kph)
    steady_kph, hourly_kph = _by_road(given, road, len(roads), faults == "")
    edges, on_edge = np.unique(on_edge, return_inverse=True)
    shares = scipy.sparse.csr_array((share, (on_edge, on_road)), (len(edges), len(roads)))

    def times_at(kph: Floats) -> Floats:
        """The part of an edge that no speed covers keeps its share of the map's time."""
        is_given = kph > 0
        covered = shares @ is_given.astype(float)
        pace = shares @ np.divide(3.6, kph, out=np.zeros(kph.shape), where=is_given)
        rest = network.time_s[edges, None] * np.maximum(1 - covered, 0)
        return np.asarray(rest + network.length_m[edges, None] * pace / np.maximum(covered, 1))

    time_s = network.time_s.copy()
    time_s[edges] = times_at(steady_kph[:, None])[:, 0]
    hours = NO_HOURS
    if not np.isnan(hourly_kph).all():
        has_hour = shares @ (hourly_kph > 0).astype(float) > 0
        times_s = times_at(np.where(hourly_kph > 0, hourly_kph, steady_kph[:, None]))
        timed = has_hour.any(axis=1)
        row = np.full(len(time_s), -1, np.int32)
        row[edges[timed]] = np.arange(timed.sum())
        hours = HourlyTimes(row, np.where(has_hour, times_s, np.nan)[timed].astype(np.float32))

    left_out = [
        UnusedSpeed(given.table.lines[row], given.tails[row], given.heads[row], reason)
        for row, reason in sorted(zip(given.row[faults != ""], faults[faults != ""], strict=True))
    ]
    stands = steady_kph[on_road] == 0
    parts = edges[on_edge[stands]], before[stands], (before + share)[stands]
    closed = np.unique(parts[0]).astype(np.uint32)
    spans = spans_by_edge(zip(*(column.tolist() for column in parts), strict=True))
    used = len(faults) - len(left_out)
    table = SpeedTable(given.table.source, used, left_out, closed, spans, hours)
    if not table.used:
        raise InputError(f"{table} Check that its nodes are this map's.")
    log.log(logging.WARNING if left_out or len(closed) else logging.INFO, "%s", table)
    return replace(network, time_s=time_s, speed_table=table)


def _faults(given: GivenSpeeds, road: Rows, is_known: NDArray[np.bool_], most_kph: float) -> Any:
    """By speed: why it cannot be used, or ""."""
    hours = np.array(list(map(len, given.periods)), np.intp)[given.period]
    closes = (given.kph == 0) & (hours == WEEK_H)  # as in OSRM. By hour, 0 mostly means no data
    faults = np.full(len(road), "", object)
    faults[~(closes | ((given.kph >= SLOWEST_KPH) & (given.kph <= most_kph)))] = IMPOSSIBLE_SPEED
    faults[hours == 0] = UNKNOWN_HOUR
    faults[~is_known] = UNKNOWN_ROAD
    alike = np.array([given.periods.index(period) for period in given.periods], np.intp)
    sound = np.flatnonzero(faults == "")[::-1]
    keys = road[sound] * len(alike) + alike[given.period[sound]]
    faults[np.delete(sound, np.unique(keys, return_index=True)[1])] = GIVEN_AGAIN
    return faults


def _by_road(
    given: GivenSpeeds, road: Rows, roads: int, is_sound: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Each road's speed for all hours, and for each hour, with NaN where none is given."""
    is_daily = all(
        {(hour + DAY_H) % WEEK_H for hour in period} == set(period) for period in given.periods
    )
    span = DAY_H if is_daily else WEEK_H
    steady = np.full(roads, np.nan)
    hourly = np.full((roads, span if set(given.periods) - {ALWAYS, ()} else 0), np.nan)
    # Longer periods go first, so that a row for Friday overrides one for weekdays.
    for code, period in sorted(enumerate(given.periods), key=lambda each: -len(each[1])):
        own = np.flatnonzero(is_sound & (given.period == code))
        if period == ALWAYS:
            steady[road[own]] = given.kph[own]
        elif period:
            hours = np.array([at for at in period if at < span])
            hourly[road[own, None], hours] = given.kph[own, None]
    return steady, hourly


def _stretches(
    network: Network, roads: Sequence[tuple[str, str]]
) -> tuple[Rows, Rows, Floats, Floats]:
    """Each road with each edge that it lies on, and the shares of that edge before it and in it."""
    from pandas import DataFrame

    # A spreadsheet may have turned the id 7 into 7.0.
    node_of = {str(node_id): node for node, node_id in enumerate(network.node_ids.tolist())}
    asked = DataFrame(
        [[node_of.get(end, node_of.get(end.removesuffix(".0"), -1)) for end in r] for r in roads],
        columns=["tail", "head"],
    ).reset_index(names="road")
    edges = DataFrame({"tail": network.tail, "head": network.head}).reset_index(names="edge")
    whole = asked.merge(edges)
    on_road, on_edge, before, share = _osm_segments(network, roads)
    whole = whole[~whole["road"].isin(on_road)]
    return (
        np.concatenate([on_road, whole["road"]]),
        np.concatenate([on_edge, whole["edge"]]),
        np.concatenate([before, np.zeros(len(whole))]),
        np.concatenate([share, np.ones(len(whole))]),
    )


def _osm_segments(
    network: Network, roads: Sequence[tuple[str, str]]
) -> tuple[Rows, Rows, Floats, Floats]:
    """The same for OSRM's rows, which join two consecutive nodes of a way.

    A network keeps the ids of junctions only, so the others are found by their places in its file.
    """
    from pandas import DataFrame, to_numeric

    from routeq.readers.osm.extract import read_extract

    path = network.opened_from[0] if network.opened_from else Path()
    if not (path.is_file() and file_kind(path) == "osm"):
        return np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0)
    extract = read_extract(path)
    ids, first = np.unique(extract.point_ids, return_index=True)
    wanted = to_numeric(np.array(roads, object).ravel(), errors="coerce")
    at = np.minimum(ids.searchsorted(wanted), len(ids) - 1)
    xy = np.where((ids[at] == wanted)[:, None], network.wrapped(extract.xy[first[at]]), np.nan)

    lines = network.lines
    counts = np.diff(lines.first_bend).astype(np.intp) + 1
    edge = np.repeat(np.arange(len(counts)), counts)
    is_first = ranks(counts) == 0
    is_last = np.roll(is_first, -1)
    starts, ends = lines.xy[lines.tail[edge]], lines.xy[lines.head[edge]]
    starts[~is_first] = ends[~is_last] = lines.bends
    metres = distance_m(starts, ends, on_earth=True)
    share = metres / np.maximum(np.bincount(edge, metres), 1e-9)[edge]
    drawn = DataFrame(np.hstack([starts, ends])).assign(edge=edge, share=share)
    drawn["before"] = drawn.groupby("edge")["share"].cumsum() - share
    found = DataFrame(xy.reshape(-1, 4)).reset_index(names="road").merge(drawn)
    road, edge, before, share = (
        found[key].to_numpy() for key in ("road", "edge", "before", "share")
    )
    return road, edge, before, share
