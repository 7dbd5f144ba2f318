"""All that a router has been told, trips and closures, kept in step with its state file."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError, StateError
from routeq.files import FilePath
from routeq.kernels.arrays import Flags, Floats, Indices
from routeq.kernels.travel_time.pooling import ClassFactors
from routeq.kernels.travel_time.stop_delays import PASSAGES
from routeq.learning.adoption import adopted_records, shared_out
from routeq.learning.clock import Time, local_datetime, timestamp, zone_of
from routeq.learning.habits import KEPT_OUTCOMES, ROAD_S, FleetOutcomes
from routeq.learning.learner import Learner
from routeq.learning.model import DriftAlarm
from routeq.learning.travel_times import Speeds
from routeq.network.snapping import coordinates_text
from routeq.routing.closures import Closure
from routeq.routing.state import formats, recent
from routeq.routing.state.database import FORMAT, StateDatabase
from routeq.routing.state.keys import StableKeys
from routeq.routing.state.repeats import remember
from routeq.routing.trips.passages import PassageTable, TimedTrip, checked
from routeq.routing.trips.report import BatchOutcome, DriftEvent, SetAside

KEPT_EVENTS = 10_000
STREAM_TRIPS = 20  # after so many single trips, the file turns to write-ahead logging
# Trips are predicted and then learned so many at a time: few at first, while each teaches much.
LEAST_CHUNK, MOST_CHUNK, PASSAGES_A_TRIP_MORE = 10, 100, 300
REPEATED = "learned before, from another part of the trip"
HELD_BACK = "unusual for the edge: held back until another trip confirms it"

Predict = Callable[[TimedTrip], list[float] | None]

log = logging.getLogger(__name__)


class _InForce(NamedTuple):
    """Which of some closures hold, from one time until another."""

    among: dict[str, Closure]
    since: float
    until: float
    closures: tuple[Closure, ...]


class StateStore:
    """A router's learned times and closures, kept in step with its state file.

    Each change is one transaction, which first takes in what other processes have written.

    Args:
        learner: The router's learner.
        path: The state file, or None to keep everything in memory.
        lock: The router's.

    Raises:
        InputError: The file is damaged, or belongs to another network or mode.
    """

    def __init__(self, learner: Learner, path: FilePath | None, lock: threading.RLock) -> None:
        self.learner = learner
        self.model = learner.model
        self.network = learner.network
        self.fleet = FleetOutcomes(self.network)
        self.state = StateDatabase(path)
        self.closures: dict[str, Closure] = {}  # with ended ones. It is replaced, never changed
        self._in_force = _InForce({}, 0.0, 0.0, ())
        self.unmatched: dict[tuple[Any, ...], str] = {}  # in the file, but not on this map
        self._keys = StableKeys(self.network)
        self._lock = lock
        self._revision = 0
        self._unwritten: list[Indices] = []  # for each trip in the table `recent`: what it changed
        self._latest: recent.RecentTrip | None = None  # those that were learned last
        self._appended = 0
        self._saved_classes: ClassFactors | None = None
        self.is_held = False  # while set, `refresh` takes in nothing
        self.refresh()
        if self.unmatched:
            first = "; ".join(list(self.unmatched.values())[:3])
            message = "%s no longer matches this map in %d places, such as %s."
            log.warning(message, path, len(self.unmatched), first)

    def refresh(self) -> None:
        """Take in what other processes have written, unless `is_held` is set."""
        with self._lock:
            if not self.is_held and self.state.has_news():
                with self.state.transaction(write=False):
                    self._read()

    def learn(self, trips: Iterable[TimedTrip], predict: Predict | None = None) -> BatchOutcome:
        """Learn a batch of trips. A bad one is set aside, and spoils nothing.

        Args:
            trips: In any order.
            predict: Gives the outcome of a whole trip before it is learned, from which a fleet's
                habits follow. Without it, the trips teach only the roads.

        Returns:
            What became of each.

        Raises:
            StateError: The file cannot be written. Nothing is then learned.
        """
        learned = BatchOutcome()
        sound = {}
        for index, trip in enumerate(trips):
            try:
                sound[index] = checked(self.network, trip)
            except InputError as error:
                learned.set_aside.append(SetAside(index, trip.name, str(error)))
        if not sound:
            return learned
        edges = np.unique(np.concatenate([trip.edges for trip in sound.values()]))
        with self._lock:
            with self._undone_on_failure(edges), self._writing():
                new = remember(self.state, self.network, sound)
                learned.used = list(new)
                learned.duplicates = sorted(sound.keys() - new)
                whole = {index: sound[index] for index in new if new[index].all()}
                changed, outcomes = self._learn_whole(whole, learned, predict)
                for index in sorted(new.keys() - whole):
                    changed.append(self._learn_rest(index, sound[index], new[index], learned))
                if self.state.path and any(map(len, changed)):
                    self._save(changed, is_one_trip=len(new) == len(whole) == 1)
                self.state.put("outcomes", outcomes, keep=KEPT_OUTCOMES)
            if outcomes:
                self.fleet.add(np.array(outcomes), self.fleet.count + len(outcomes))
            if self._appended == STREAM_TRIPS:
                self._appended += 1
                with suppress(StateError):  # the trip is saved, and later ones can be without it
                    self.state.log_ahead()
        learned.set_aside.sort(key=lambda entry: entry.trip)
        return learned

    def observe(self, trip: TimedTrip) -> list[DriftEvent]:
        """Learn one trip.

        Args:
            trip: The trip.

        Returns:
            The drift that it reveals.

        Raises:
            InputError: The trip as a whole cannot be used, or the file cannot be written.
        """
        learned = self.learn([trip])
        for _, name, reason, edges in learned.set_aside:
            if edges is None:
                raise InputError(f"{name} cannot be used: {reason}.")
            log.info("%s: %d edges set aside: %s.", name, edges, reason)
        return learned.events

    def adopt(self, edges: Indices, times: Floats, at: float) -> None:
        """Take in the times that a training found.

        Args:
            edges: The edges that it tried.
            times: What each took, in seconds.
            at: When they count as observed, in Unix seconds.

        Raises:
            StateError: The file cannot be written. Nothing is then changed.
        """
        with self._lock, ExitStack() as around_the_commit, self._writing():
            changed, records = adopted_records(self.model, edges, times, at)
            if len(changed):
                around_the_commit.enter_context(self._undone_on_failure(changed))
                self.model.restore(changed, records)
                self.model.refit()
                if self.state.path:
                    self._write(changed)

    def events(self) -> list[DriftEvent]:
        """The latest drift events, oldest first."""
        with self._lock:
            if self.state.path and not self.state.path.exists():
                return []
            with self.state.transaction(write=False):
                self._read()
                rows = self.state.rows("SELECT * FROM events ORDER BY time, rowid")
            return [self._event(*row) for row in rows]

    def speeds(self, at: Time | None = None) -> Speeds:
        """The observed edges' learned speeds beside the map's: at a time, or over the whole day."""
        with self._lock:
            self.refresh()
            return self.model.speeds(None if at is None else timestamp(at, "at"))

    def close(self, closure: Closure) -> None:
        """Put a closure in force, once it is in the file."""
        with self._lock:
            if self.state.path:
                with self._writing():
                    self.state.put("closures", [self._keys.closure_row(closure)])
            self.closures = self.closures | {closure.id: closure}

    def closures_at(self, when: float) -> tuple[Closure, ...]:
        """The closures that have not ended by a time. Ended ones cost a question nothing."""
        with self._lock:
            self.refresh()
            known = self._in_force
            if known.among is not self.closures or not known.since <= when < known.until:
                closures = self.closures.values()
                held = tuple(closure for closure in closures if when < closure.until)
                since = max((c.until for c in closures if c.until <= when), default=-math.inf)
                until = min((closure.until for closure in held), default=math.inf)
                self._in_force = _InForce(self.closures, since, until, held)
            return self._in_force.closures

    def reopen(self, closure_id: str) -> bool:
        """Lift the closure with an id, and return whether there was one."""
        with self._lock:
            self.refresh()
            if self.state.path and closure_id in self.closures:
                with self._writing():
                    self.state.rows("DELETE FROM closures WHERE id = ?", closure_id)
            was_closed = closure_id in self.closures
            self._drop({closure_id})
            return was_closed

    def forget_closures(self, *, ended_by: float, keep: int) -> None:
        """Drop closures that have ended.

        Args:
            ended_by: A time in Unix seconds.
            keep: How many of those that ended last stay. The clock may be ahead, and they hold
                again once it is put right.
        """
        with self._lock:
            self.refresh()
            ended = sorted((c.until, c.id) for c in self.closures.values() if c.until <= ended_by)
            if ids := {closure_id for _, closure_id in ended[: max(len(ended) - keep, 0)]}:
                with self._writing():
                    for closure_id in ids:
                        self.state.rows("DELETE FROM closures WHERE id = ?", closure_id)
                self._drop(ids)

    def note(self, **facts: Any) -> None:
        """Keep a caller's own facts in the state file, as JSON."""
        with self._lock, self._writing():
            self.state.note(**facts)

    def fact(self, name: str) -> Any:
        """Read a fact that `note` kept under a name, or None."""
        with self._lock, self.state.transaction(write=False):
            self._read()
            return self.state.about().get(name)

    def _drop(self, ids: set[str]) -> None:
        self.closures = {key: closure for key, closure in self.closures.items() if key not in ids}

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.state.transaction(write=True):
            self._read()
            if self.state.path and self.state.is_new:
                self.state.note(network=self._keys.fingerprint())
            if self.state.format < FORMAT:
                self._upgrade()
            yield

    def _upgrade(self) -> None:
        """Rewrite a file of format 1, with the edges that this map lacks too."""
        state = self.state
        if rows := state.rows("SELECT * FROM edges"):
            records = formats.records_from([row[-1] for row in rows], state.format, self.model.zone)
            pairs = zip(rows, records, strict=True)
            state.put_edges((*row[:-1], record.tobytes()) for row, record in pairs)
            state.note(tally=formats.tally_of(records))
        state.mark_upgraded()

    @contextmanager
    def _undone_on_failure(self, edges: Indices) -> Iterator[None]:
        """If the file cannot be written, memory goes back too, so that a retry counts once."""
        model = self.model
        before = model.records_of(edges), model.overall
        try:
            yield
        except BaseException:
            records, model.overall = before
            model.restore(edges, records)
            self._revision = 0  # the file gives back the edges beside these too
            self.state.read_again()
            raise

    def _learn_whole(
        self, trips: dict[int, TimedTrip], learned: BatchOutcome, predict: Predict | None
    ) -> tuple[list[Indices], list[list[float]]]:
        """Returns the edges that changed, and the outcomes of the trips that were predicted."""
        if predict is None:
            return [self._learn(trips, learned)] if trips else [], []
        changed = []
        outcomes: list[list[float]] = []
        waiting = sorted(trips, key=lambda index: trips[index].entered[0])
        was_held = self.is_held
        self.is_held = True  # a prediction must not read the file within this transaction
        try:
            while waiting:
                grown = int(self.model.overall.tally[PASSAGES]) // PASSAGES_A_TRIP_MORE
                size = min(LEAST_CHUNK + grown, MOST_CHUNK)
                chunk = {index: trips[index] for index in waiting[:size]}
                del waiting[:size]
                if len(self.model.edges):
                    outcomes += filter(None, map(predict, chunk.values()))
                changed.append(self._learn(chunk, learned))
        finally:
            self.is_held = was_held
        return changed, outcomes

    def _learn_rest(
        self, index: int, trip: TimedTrip, new: Flags, learned: BatchOutcome
    ) -> Indices:
        """Learn a trip's new passages as part of that trip, or it would confirm its own delays."""
        begun = self.model.trip_begun(trip.edges[~new], trip.entered[~new])
        changed = self._learn({index: trip.only(new)}, learned, begun)
        learned.set_aside.append(SetAside(index, trip.name, REPEATED, int((~new).sum())))
        return changed

    def _learn(
        self, trips: dict[int, TimedTrip], learned: BatchOutcome, begun: float | None = None
    ) -> Indices:
        """Returns the edges whose records changed."""
        changed = np.empty(0, np.uint32)
        passages = PassageTable.of(trips)
        faults = passages.faults(self.network)
        usable = ~np.any(list(faults.values()), axis=0)
        faults[HELD_BACK] = np.zeros(len(usable), bool)
        if usable.any():
            kept = PassageTable._make(column[usable] for column in passages)
            edges, at, durations, shares, owners = kept
            self._latest = recent.RecentTrip(edges, at, durations / shares, owners)
            alarms, held_back = self.learner.observe(*self._latest, begun)
            faults[HELD_BACK][usable] = held_back
            learned.passages += int(usable.sum() - faults[HELD_BACK].sum())
            self._record(alarms, learned)
            changed = self.model.changed
        for reason, faulty in faults.items():
            counts = np.bincount(passages.trips[faulty])
            for index in np.flatnonzero(counts).tolist():
                entry = SetAside(index, trips[index].name, reason, int(counts[index]))
                learned.set_aside.append(entry)
        return changed

    def _record(self, alarms: Sequence[DriftAlarm], learned: BatchOutcome) -> None:
        network = self.network
        rows = []
        for edge, at, earlier_s, recent_s in alarms:
            ends = int(network.tail[edge]), int(network.head[edge])
            street = network.edge_label(edge)
            tail, head = (str(network.node_ids.item(node)) for node in ends)
            rows.append((at, street, tail, head, earlier_s, recent_s))
        self.state.put("events", rows, keep=KEPT_EVENTS)
        learned.events += [self._event(*row) for row in rows]

    def _event(self, at: float, street: str, tail: str, head: str, *means: float) -> DriftEvent:
        nodes = self._keys.node_id(tail), self._keys.node_id(head)
        return DriftEvent(street, local_datetime(at, self.model.zone), means[0], means[1], nodes)

    def _save(self, changed: list[Indices], *, is_one_trip: bool) -> None:
        """Save a single trip as its passages, and anything more as the records that it changed."""
        has_room = len(self._unwritten) < recent.MOST_TRIPS
        is_same_fit = self.model.overall.classes is self._saved_classes is not None
        latest = self._latest
        if is_one_trip and has_room and is_same_fit and latest and latest.can_be_replayed():
            self._revision += 1
            recent.append(self.state, self._keys, self._revision, latest)
            self._unwritten += changed
            self._appended += 1
        else:
            self._write(np.concatenate(changed))

    def _write(self, changed: Indices) -> None:
        model = self.model
        edges = np.unique(np.concatenate([changed, *self._unwritten]))
        revision = self._revision + 1
        rows = zip(self._keys.of(edges), model.records_of(edges), strict=True)
        self.state.put_edges((*key, revision, record.tobytes()) for key, record in rows)
        self.state.note(revision=revision, zone=model.zone_name)
        self.state.note(**formats.overall_facts(model.overall))
        if model.overall.classes is not self._saved_classes:
            self.state.note(classes=formats.class_facts(model), fitted=revision)
            self._saved_classes = model.overall.classes
        self.state.rows("DELETE FROM recent")
        self._unwritten = []
        self._revision = revision

    def _read(self) -> None:
        """Take in what is new in the file."""
        if not self.state.path or self.state.is_new or not self.state.is_unread:
            return
        try:
            about = self.state.about()
            self._check_network(about["network"])
            self._read_closures()
            if self._revision == 0 and len(self.model.edges):  # after a write that failed
                self.model.restore(self.model.edges.copy(), np.zeros_like(self.model.records))
            if about.get("revision", 0) > self._revision:
                self._read_edges(about)
                self._unwritten = []
            if self.state.format == FORMAT:
                self._read_recent()
                self._read_outcomes()
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, shapely.errors.ShapelyError) as error:
            raise self.state.damaged(error) from error

    def _check_network(self, fingerprint: dict[str, Any]) -> None:
        path = self.state.path
        mode = fingerprint["mode"]
        if mode != self.network.mode.name:
            raise InputError(
                f"{path} is the state for the mode {mode}, and this network is for "
                f"{self.network.mode}. Give each mode a state file of its own."
            )
        if not self._keys.is_same_place(fingerprint):
            raise InputError(
                f"{path} is the state of another city or network, which has too little in common "
                "with this one. Name another state file, or move this one away."
            )

    def _read_closures(self) -> None:
        rows = self.state.rows("SELECT * FROM closures ORDER BY rowid")
        self.closures = {row[0]: self.closures.get(row[0]) or self._closure(row) for row in rows}

    def _closure(self, row: Sequence[Any]) -> Closure:
        closure, is_matched = self._keys.closure(row)
        if not is_matched:
            if closure.road:
                what = "the road from {} to {}".format(*closure.road)
            else:
                x, y = shapely.get_coordinates(closure.area)[0].tolist()
                what = f"the area at {coordinates_text(x, y, on_earth=self.network.on_earth)}"
            self.unmatched[closure.id,] = f"the closure {closure.id} of {what}"
        return closure

    def _read_recent(self) -> None:
        for revision, passages in recent.since(self.state, self._keys, self._revision):
            if len(passages.edges):
                self.learner.observe(*passages)
                self._unwritten.append(self.model.changed)
            self._revision = revision

    def _read_outcomes(self) -> None:
        query = "SELECT rowid, * FROM outcomes WHERE rowid > ? ORDER BY rowid"
        if rows := self.state.rows(query, self.fleet.count):
            outcomes = np.array(rows, np.float64)[:, 1:]
            if not (outcomes[:, ROAD_S:] > 0).all():
                raise ValueError("a trip's time is zero or not a number")
            self.fleet.add(outcomes, rows[-1][0])

    def _read_edges(self, about: dict[str, Any]) -> None:
        model = self.model
        rows = self.state.rows("SELECT * FROM edges WHERE revision > ?", self._revision)
        row, edges, whole_s = self._keys.matches(rows)
        for tail, head, rank, *_ in (rows[lost] for lost in np.setdiff1d(range(len(rows)), row)):
            self.unmatched[tail, head, rank] = f"the times learned from {tail} to {head}"
        blobs = [own[-1] for own in rows]
        records = formats.records_from(blobs, self.state.format, zone_of(about["zone"]))
        if self.state.format < FORMAT:
            every = [blob for (blob,) in self.state.rows("SELECT record FROM edges")]
            about["tally"] = formats.tally_of(
                np.frombuffer(b"".join(every), formats.FORMAT_1_RECORD)
            )
        classes = model.overall.classes
        if about.get("fitted", math.inf) > self._revision:
            classes = self._saved_classes = formats.classes_from(model, about.get("classes"))
        model.zone_name = about["zone"]
        model.overall = formats.overall_from(about, classes)
        # What a piece of a street has learned since replaces its share of the whole street's.
        newest_first = np.argsort([-rows[own][4] for own in row.tolist()], kind="stable")
        kept = np.sort(newest_first[np.unique(edges[newest_first], return_index=True)[1]])
        model.restore(
            edges[kept], shared_out(model, records[row[kept]], edges[kept], whole_s[kept])
        )
        self._revision = about["revision"]
