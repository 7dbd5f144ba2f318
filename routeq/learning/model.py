"""The travel-time model: each edge's expected time, starting from the map and moved by trips."""

import time
from datetime import tzinfo
from functools import cached_property
from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.evidence import absorb
from routeq.kernels.forecast import Kin, forecast
from routeq.kernels.jams import Roads
from routeq.kernels.readings import READING, take_readings
from routeq.kernels.records import RECORD, Priors, Records
from routeq.kernels.waits import mean_waits, paces
from routeq.learning.clock import UNDATED_S, offset_s, on_the_clock, zone_name, zone_of
from routeq.learning.kin import find_kin
from routeq.learning.spread import UNLEARNED, Spread
from routeq.network.network import Network

SLOT_S = 60  # times are worked out for the middle of each minute
KEPT_SLOTS = 4
WAIT_DOUBT = 2.0  # passages
SAME_PASSAGE_S = 5.0  # two matches of one trace may time it a little differently
USUAL_TRIPS, TRIP_MEMORY = 5, 2000


class Forecast(NamedTuple):
    """Its arrays are never changed."""

    times: Floats  # by edge
    spread: Spread = UNLEARNED


class Alarm(NamedTuple):
    edge: int
    at: float
    earlier_s: float
    recent_s: float


class Speeds(NamedTuple):
    """The observed edges. Speeds are NaN on a network without lengths."""

    edges: Indices
    passages: Floats
    map_s: Floats
    learned_s: Floats
    map_kph: Floats
    learned_kph: Floats


class Model:
    """Holds one record for each observed edge. The caller keeps threads apart."""

    def __init__(self, network: Network, priors: Priors | None = None) -> None:
        self.network, self.priors = network, priors or Priors()
        self.edges: Indices = np.empty(0, np.uint32)  # the observed ones, by record
        self.correlation, self.correlated_trips = UNLEARNED.correlation, 0
        self._records: Records = np.zeros(0, RECORD)
        self.changed = self.edges  # the edges whose records the latest `learn` changed
        self._readings: Records = np.zeros(0, READING)  # for one slot, by record
        self._read_slot, self._unread = np.nan, np.zeros(0, bool)
        self._forecasts: dict[float, Forecast] = {}
        self._latest = Forecast(network.time_s)

    @property
    def records(self) -> Records:
        return self._records[: len(self.edges)]

    @cached_property
    def zone_name(self) -> str:
        return zone_name(self.network)

    @property
    def zone(self) -> tzinfo | None:
        return zone_of(self.zone_name)

    @cached_property
    def kin(self) -> Kin:
        return find_kin(self.network)

    @cached_property
    def scale_s(self) -> Floats:
        """By edge: the map's time, raised where it is too near zero to be multiplied."""
        times = self.network.time_s
        usual = float(np.median(times[times > 0])) if times.any() else 10.0
        return np.maximum(times, usual / 10)

    @cached_property
    def _row(self) -> np.ndarray:
        return np.full(len(self.network.tail), -1, np.int32)

    def forecast(self, at: float) -> Forecast:
        """The times are the same array for as long as they are the same numbers."""
        if not len(self.edges):
            return self._latest
        slot = (at // SLOT_S + 0.5) * SLOT_S
        found = self._forecasts.pop(slot, None)
        if found is None:
            readings, edges, map_s = self._read(slot), self.edges, self.network.time_s
            times, sds = forecast(readings, edges, self._roads(), map_s, self.kin, self.priors)
            waits, wait_s = mean_waits(readings, edges, *self.kin, WAIT_DOUBT)
            waits *= map_s / self.scale_s  # so a link that takes no time still takes none
            times += waits
            if np.array_equal(times, self._latest.times):
                times = self._latest.times
            found = self._latest = Forecast(times, Spread(sds, self.correlation, waits, wait_s))
            if len(self._forecasts) >= KEPT_SLOTS:
                del self._forecasts[next(iter(self._forecasts))]
        self._forecasts[slot] = found
        return found

    def learn(
        self, edges: Indices, at: Floats, times: Floats, trips: Indices, begun: float | None = None
    ) -> tuple[list[Alarm], Flags]:
        """Learn passages over whole edges, in any order. `trips` numbers the trip of each.

        Records tell trips apart by when they began: `begun`, or else at their first passage.
        Returns the alarms, and which passages were held back as wild.
        """
        order = np.argsort(at, kind="stable")
        edges, at, scale = edges[order], at[order], self.scale_s[edges[order]]
        padding = scale - self.network.time_s[edges]
        times = np.maximum(times[order] + padding, scale / 50)
        trips, firsts = trips[order], np.full(trips.max() + 1, np.inf)
        np.minimum.at(firsts, trips, at if begun is None else begun)
        if begun is None and at[0] < UNDATED_S:  # undated trips may all begin at 0
            firsts += (firsts < UNDATED_S) * np.random.default_rng().random(len(firsts))
        clock, pace = on_the_clock(at, self.zone), self._paces(edges, times / scale, trips)
        passages = np.column_stack([firsts[trips], at, clock, times, pace])
        self._rows(edges)
        roads, tests = self._roads(), self.records["test"]
        scores, means = absorb(roads, tests, edges, passages, time.time(), self.priors)
        roads.changed[edges] = True
        self.changed = np.flatnonzero(roads.changed).astype(np.uint32)
        self._outdate(self.changed)
        self._correlate(scores, trips)
        alarms = [
            Alarm(int(edges[i]), float(at[i]), *np.maximum(means[i] - padding[i], 0).tolist())
            for i in np.flatnonzero(means[:, 0] > 0)
        ]
        wild = np.empty(len(order), bool)
        wild[order] = scores == np.inf
        return alarms, wild

    def trip_begun(self, edges: Indices, at: Floats) -> float | None:
        """When the trip that made these passages began, if one is still its edge's latest."""
        records = self.records_of(edges)
        gaps = np.abs(records["score_at"] - at)
        return float(records["score_trip"][gaps.argmin()]) if gaps.min() < SAME_PASSAGE_S else None

    def speeds(self, at: float | None) -> Speeds:
        """At a time or, with None, each edge's own level over the whole day, with its mean wait."""
        edges, records, map_s = self.edges, self.records, self.network.time_s[self.edges]
        if at is None:
            learned_s = np.maximum(records["level"] - (self.scale_s[edges] - map_s), 0)
            learned_s += mean_waits(records, edges, *self.kin, 0.0)[0][edges]
        else:
            learned_s = self.forecast(at).times[edges]
        with np.errstate(divide="ignore", invalid="ignore"):
            map_kph, learned_kph = self.network.length_m[edges] * 3.6 / np.array([map_s, learned_s])
        return Speeds(edges, records["count"].copy(), map_s, learned_s, map_kph, learned_kph)

    def records_of(self, edges: Indices) -> Records:
        """A copy of some edges' records, with blank ones for edges never observed."""
        rows, found = self._row[edges], np.zeros(len(edges), RECORD)
        found[rows >= 0] = self._records[rows[rows >= 0]]
        return found

    def restore(self, edges: Indices, records: Records) -> None:
        """Replace some edges' records. A blank one forgets its edge."""
        rows = self._rows(edges)
        self._records[rows] = records
        self._outdate(edges)
        if not records["count"].all():
            kept = self.records["count"] > 0
            self._row[self.edges] = np.where(kept, kept.cumsum() - 1, -1)
            self._records, self.edges = self.records[kept], self.edges[kept]
            self._latest, self._read_slot = Forecast(self.network.time_s), np.nan

    def _outdate(self, edges: Indices) -> None:
        rows = self._row[edges]
        self._unread[rows[rows < len(self._unread)]] = True
        self._forecasts.clear()

    def _read(self, slot: float) -> Records:
        """The readings for a slot, of which only those that are out of date are taken."""
        count, clock = len(self.edges), slot + offset_s(slot, self.zone)
        if len(self._readings) < count:
            self._readings, self._read_slot = np.empty(len(self._records), READING), np.nan
        if slot != self._read_slot:
            self._read_slot, self._unread = slot, np.ones(len(self._readings), bool)
        rows = np.flatnonzero(self._unread[:count]).astype(np.uint32)
        take_readings(self.records, rows, slot, clock, self.priors, self._readings)
        self._unread[rows] = False
        return self._readings[:count]

    def _roads(self) -> Roads:
        network, changed = self.network, np.zeros(len(self._row), bool)
        return Roads(self.records, self._row, network.tail, network.head, self.scale_s, changed)

    def _paces(self, edges: Indices, ratios: Floats, trips: Indices) -> Floats:
        order, found = np.argsort(trips, kind="stable"), np.empty(len(edges))
        edges, trips, follows = edges[order], trips[order], np.zeros(len(edges), bool)
        follows[1:] = self.network.tail[edges[1:]] == self.network.head[edges[:-1]]
        follows[1:] &= trips[1:] == trips[:-1]
        found[order] = paces(ratios[order], follows)
        return found

    def _rows(self, edges: Indices) -> Indices:
        new = edges[self._row[edges] < 0]
        if len(new):
            new = np.unique(new)
            count = len(self.edges) + len(new)
            if count > len(self._records):
                grown = np.zeros(min(count + count // 2, len(self._row)), RECORD)
                grown.view(np.uint8)[: self.records.nbytes] = self.records.view(np.uint8)
                self._records = grown
            self._row[new] = np.arange(len(self.edges), count)
            self.edges = np.concatenate([self.edges, new])
        return self._row[edges].astype(np.uint32)

    def _correlate(self, scores: Floats, trips: Indices) -> None:
        """Follow how much a trip that is slow on one edge is slow on the others."""
        known = np.isfinite(scores)
        scores, trips = scores[known].clip(-3, 3), trips[known]
        counts = np.bincount(trips)
        several = counts > 1
        if count := int(several.sum()):
            products = np.bincount(trips, scores) ** 2 - np.bincount(trips, scores**2)
            found = float(np.mean(products[several] / (counts * (counts - 1))[several]))
            self.correlated_trips = min(self.correlated_trips, TRIP_MEMORY) + count
            rate = count / (self.correlated_trips + USUAL_TRIPS)
            self.correlation += rate * (found - self.correlation)
