"""The roads under a scenario's closures, changes and contraflow, stage by stage.

A stage lasts from one time at which something starts or ends until the next. Most scenarios have
just one.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from routeq.errors import InputError
from routeq.evacuation.entries import RoadsForATime
from routeq.evacuation.inputs.hazards import Hazards
from routeq.evacuation.problem import Assumption, Barrier, RoadChanges
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.capacities import Capacities
from routeq.evacuation.streets.closures import (
    LAST_THROUGH_S,
    Closed,
    area_of,
    closed_by,
    hazard_times,
    share_before,
    shut_edges,
)
from routeq.evacuation.streets.contraflow import reversed_lanes
from routeq.evacuation.streets.junctions import (
    among_everyday_traffic,
    junction_assumption,
    scaled,
    street_junctions,
)
from routeq.evacuation.streets.onward import Outside
from routeq.evacuation.streets.road_entries import (
    ChangedRoad,
    capacities_under,
    changed_roads,
    is_gated,
    shut_under,
    times_under,
)
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.kernels.traffic.junctions import Junctions, plain_junctions
from routeq.network.places import Places
from routeq.osm_terms import GATE

MOST_STAGES = 200
_LEAST_PER_S = 1e-9


class RoadFlows(NamedTuple):
    """By edge: the best that it is in any stage, which no plan can beat. See `Problem`."""

    time_s: Floats
    per_s: Floats
    from_homes_per_s: Floats  # but at its worst: for those who join it between its junctions,
    to_exits_per_s: Floats  # and for those who turn off there
    storage: Floats
    junctions: Junctions | None
    changes: RoadChanges | None
    assumed: int  # how many edges have the capacity of their class


class RoadStages:
    """Works out the roads of each stage.

    Attributes:
        from_s: By stage: when it begins.
        slowest_s: By edge: its longest time in any stage.
        node_unsafe_s: By node: when the hazard reaches it.
        barriers: What is shut at any time, for homes and shelters that lie part-way along it.
        taken_over: Rows of an edge, and one whose lanes contraflow gives it.
        assumptions: What a reader should know of all this.
    """

    def __init__(
        self, scenario: Scenario, places: Places, time_s: Floats, hazards: Hazards, closed: Closed
    ) -> None:
        """Match the scenario's entries to edges.

        Args:
            scenario: It lists them.
            places: The streets.
            time_s: By edge: its usual time.
            hazards: The scenario's.
            closed: What is closed throughout.

        Raises:
            InputError: If an entry matches no road, or there are too many stages.
        """
        self._scenario = scenario
        self._places = places
        self._network = network = places.network
        self._usual_s = time_s
        self._closed = closed
        self._changes = changed_roads(scenario.roads, places)
        timed = [entry for entry in scenario.closures if entry.is_timed]
        self._closures = [(entry, closed_by([entry], places)) for entry in timed]
        times = [t for each in (*timed, *scenario.roads) for t in (each.from_s, each.until_s) if t]
        self.from_s: Floats = np.unique([0.0, *times])
        if len(self.from_s) > MOST_STAGES + 1:
            raise InputError(
                f"Roads and closures change at more than {MOST_STAGES} different times. Round them."
            )
        self._later_s, self.node_unsafe_s = hazard_times(network, hazards)
        self.slowest_s = np.zeros(len(time_s))
        for at_s in self.from_s:
            self.slowest_s = np.maximum(self.slowest_s, self._time_s(at_s))
        self.barriers = tuple(self._barriers())
        coming = (one for one in self.barriers if one.from_s and not one.area.is_empty)
        self._too_late = [one for one in map(self._too_far_ahead, coming) if one.edges.any()]
        self.from_s = np.union1d(self.from_s, [one.from_s for one in self._too_late])
        self.taken_over: Counts = np.zeros((0, 2), np.int64)
        self.assumptions: list[Assumption] = []
        for entry, edges in self._changes:
            keys = entry.model_dump(include=set(entry.CHANGES), exclude_none=True)
            change = ", ".join(f"{key} = {str(value).lower()}" for key, value in keys.items())
            self._note(f"{change} on {len(edges):,} edges", entry.from_s, entry.until_s)
        for closure in timed:
            self._note(f"{closure.street or 'some roads'} closed", closure.from_s, closure.until_s)

    @property
    def slowed(self) -> Floats | None:
        """By edge: the most by which a change multiplies its time. None if none slows any."""
        factor = np.maximum(self.slowest_s / np.maximum(self._usual_s, 1e-9), 1)
        return factor if (factor > 1).any() else None

    @property
    def is_threatened(self) -> Flags:
        """By edge: whether a hazard or a closed area touches it at any time."""
        network = self._network
        is_touched: Flags = self._later_s < np.inf
        if not self._closed.area.is_empty:
            is_touched[network.edges_touching(self._closed.area)] = True
        for barrier in self.barriers:
            is_touched |= barrier.edges & (not barrier.area.is_empty)
        return is_touched

    def _too_far_ahead(self, barrier: Barrier) -> Barrier:
        """The long edges to an area that is going to shut, from when entering them is too late."""
        network = self._network
        edges = np.flatnonzero(barrier.edges & (self.slowest_s > LAST_THROUGH_S)).astype(np.uint32)
        to_go_s = np.zeros(len(network.tail))
        if len(edges):
            share = share_before(barrier.area, network.shapes(edges))
            to_go_s[edges] = share * self.slowest_s[edges]
        from_s = max(barrier.from_s - to_go_s.max(), 0.0)
        return Barrier(to_go_s > LAST_THROUGH_S, barrier.area, from_s, barrier.from_s)

    def _barriers(self) -> list[Barrier]:
        network, nowhere = self._network, shapely.Polygon()
        found = [Barrier(self._closed.roads | self._closed.streets, nowhere)]

        def add(entry: RoadsForATime, edges: Flags) -> None:
            is_area = entry.road is None and entry.street is None
            area = area_of(entry, self._places) if is_area else nowhere
            found.append(Barrier(edges, area, entry.from_s or 0.0, entry.until_s or np.inf))

        for entry, closed in self._closures:
            edges = closed.roads | closed.streets
            if not closed.area.is_empty:
                edges[network.edges_touching(closed.area)] = True
            add(entry, edges)
        gated = is_gated(network) & ~network.tagged("gated", GATE)  # The way up to a gate is open.
        for change in self._changes:
            entry, edges = change.entry, np.isin(np.arange(len(network.tail)), change.edges)
            if entry.open and entry.from_s:
                found.append(Barrier(edges & gated, nowhere, until_s=entry.from_s))
            if entry.open and entry.until_s:
                found.append(Barrier(edges & gated, nowhere, from_s=entry.until_s))
            if entry.open is False or 0 in (entry.lanes, entry.capacity_per_h):
                edges &= shut_under(self._changes_at(entry.from_s or 0.0), network)
                if edges.any():
                    add(entry, edges)
        return found

    def reverse_lanes(self, goals: Indices, origins: Counts) -> None:
        """Put the scenario's contraflow in force, for people at some nodes who head for others."""
        shut = [shut_under(self._changes_at(at_s), self._network) for at_s in self.from_s]
        cost = np.where(self._closed.roads | np.all(shut, axis=0), np.inf, self._usual_s)
        for entry in self._scenario.contraflow:
            pairs, kept = reversed_lanes(entry, self._places, cost, goals, origins)
            pairs = pairs[~np.isin(pairs[:, 1], self.taken_over[:, 0])]
            cost[pairs[:, 1]] = np.inf
            self.taken_over = np.concatenate([self.taken_over, pairs])
            value = f"{len(np.unique(pairs[:, 0])):,} edges take over the opposite lanes"
            if kept:
                value += f"; {kept:,} keep their direction, as they are some people's only way out"
            self.assumptions.append(Assumption("Contraflow", value, "scenario"))

    def shut(self, goals: Indices) -> Flags:
        """By stage and edge: whether nobody may enter it. Those in a closure leave toward goals."""
        return np.array([self._shut_at(at_s, goals) for at_s in self.from_s])

    def unsafe_s(self, shut: Flags) -> Floats:
        """By edge: when the hazard reaches it, or 0 if it is shut in every stage."""
        return np.where(shut.all(axis=0), 0.0, self._later_s)

    def lost_s(self, shut: Flags) -> Floats:
        """By edge: when the hazard reaches it or it shuts for good, whichever comes first."""
        stages_open = len(shut) - np.logical_and.accumulate(shut[::-1]).sum(axis=0)
        return np.asarray(np.minimum(np.append(self.from_s, np.inf)[stages_open], self._later_s))

    def flows(self, shut: Flags, outside: Outside | None, *, on_the_left: bool) -> RoadFlows:
        """Find what each edge passes, with its junction.

        Args:
            shut: By stage and edge.
            outside: The roads outside the zone, if there is one.
            on_the_left: Whether traffic keeps left.

        Returns:
            The best of each edge, and the stages of those that change.
        """
        network, factor = self._network, self._scenario.capacity_factor
        first = self._capacities(0)
        self.assumptions[:0] = first.assumptions
        modelled, is_assumed, least_per_s = first.is_open_road, first.assumed, first.per_s
        for own in map(self._capacities, range(1, len(shut))):
            modelled = modelled | own.is_open_road
            is_assumed = is_assumed & own.assumed
            least_per_s = np.minimum(least_per_s, own.per_s)

        def junctions_of(own: Capacities) -> Junctions:
            if not modelled.any():
                return plain_junctions(own.per_s)
            made = street_junctions(
                network, own.per_s, own.lanes, own.is_open_road, on_the_left=on_the_left
            )
            return among_everyday_traffic(made, outside, own.is_open_road) if outside else made

        junctions = junctions_of(first._replace(is_open_road=modelled))
        per_s = factor * (1 / junctions.approaches["headway_s"] if modelled.any() else first.per_s)
        junctions = scaled(junctions, factor)
        time_s, storage = self._time_s(0.0), first.storage
        changes = self._timetable(shut, junctions, junctions_of)
        if changes:
            edges = changes.edges
            best = changes.approaches["headway_s"].argmin(axis=0)
            junctions.approaches[edges] = changes.approaches[best, np.arange(len(edges))]
            per_s[edges] = 1 / junctions.approaches["headway_s"][edges]
            time_s[edges] = changes.time_s.min(axis=0)
            storage[edges] = changes.storage.max(axis=0)
        if modelled.any():
            self.assumptions.append(junction_assumption(network, junctions))
        # Near a door, a crowd on foot takes the roadway too, unless the way's capacity is known.
        is_free = is_assumed & (not network.mode.motorised)
        least_per_s = factor * least_per_s
        part_way = np.where(is_free, np.inf, [np.minimum(per_s, least_per_s), least_per_s])
        from_homes_per_s, to_exits_per_s = part_way
        kept = junctions if modelled.any() else None
        return RoadFlows(
            time_s,
            per_s,
            from_homes_per_s,
            to_exits_per_s,
            storage,
            kept,
            changes,
            int(first.assumed.sum()),
        )

    def _timetable(
        self, shut: Flags, junctions: Junctions, junctions_of: Callable[[Capacities], Junctions]
    ) -> RoadChanges | None:
        edge, opposite = self.taken_over.T
        is_timed = np.zeros(shut.shape[1], bool)
        for entry, edges in self._changes:
            is_timed[edges] |= entry.is_timed
        for at_s in self.from_s[1:]:
            is_timed |= self._barred(at_s) != self._barred(0.0)
        changing = shut.any(axis=0) | is_timed
        changing[edge[is_timed[opposite]]] = True
        edges = np.flatnonzero(changing & ~shut.all(axis=0)).astype(np.uint32)
        if not len(edges):
            return None
        shape = len(shut), len(edges)
        time_s, storage, opens_s = np.zeros((3, *shape))
        approaches = np.zeros(shape, junctions.approaches.dtype)
        next_opens_s = np.full(len(edges), np.inf)
        for stage in reversed(range(len(shut))):
            own = self._capacities(stage)
            time_s[stage] = self._time_s(self.from_s[stage])[edges]
            storage[stage] = own.storage[edges]
            made = scaled(junctions_of(own), self._scenario.capacity_factor)
            approaches[stage] = made.approaches[edges]
            opens_s[stage] = np.where(shut[stage, edges], next_opens_s, 0.0)
            next_opens_s = np.where(shut[stage, edges], next_opens_s, self.from_s[stage])
        for key in ("first_turn", "stop_turn"):  # All stages share one list of turns.
            approaches[key] = junctions.approaches[key][edges]
        return RoadChanges(edges, self.from_s, opens_s, time_s, storage, approaches)

    def _note(self, what: str, from_s: float | None, until_s: float | None) -> None:
        when = f", from {from_s:g} s" if from_s else ""
        when += f", until {until_s:g} s" if until_s else ""
        self.assumptions.append(Assumption("Roads", what + when, "scenario"))

    def _changes_at(self, at_s: float) -> list[ChangedRoad]:
        return [change for change in self._changes if change.entry.holds_at(at_s)]

    def _closures_at(self, at_s: float) -> list[Closed]:
        return [closed for entry, closed in self._closures if entry.holds_at(at_s)]

    def _time_s(self, at_s: float) -> Floats:
        return times_under(self._changes_at(at_s), self._network, self._usual_s)

    def _barred(self, at_s: float) -> Flags:
        """By edge: whether it is closed to everybody, but for contraflow."""
        barred = self._closed.roads | shut_under(self._changes_at(at_s), self._network)
        for closed in self._closures_at(at_s):
            barred |= closed.roads
        return barred

    def _shut_at(self, at_s: float, goals: Indices) -> Flags:
        network, time_s = self._network, self._time_s(at_s)
        # The map was read with whole ways opened. What no entry opens is still its residents'.
        private = is_gated(network) & (network.numbers("capacity_per_h") != 0)
        for _, edges in self._changes:
            private[edges] = False
        barred = self._barred(at_s) & (~private | self._closed.roads)
        barred[self.taken_over[:, 1]] = True
        lasting = replace(self._closed, roads=barred, streets=self._closed.streets | private)
        shut = shut_edges(network, time_s, self._later_s, lasting, goals)
        if timed := self._closures_at(at_s):
            for closed in timed:  # Whoever may leave one area may still not enter another.
                if not closed.area.is_empty:
                    edges = network.edges_touching(closed.area)
                    starts = network.xy[network.tail[edges]]
                    shut[edges[~shapely.intersects_xy(closed.area, *starts.T)]] = True
            area = shapely.union_all([closed.area for closed in timed])
            streets = np.any([closed.streets for closed in timed], axis=0)
            shut = shut_edges(network, time_s, self._later_s, Closed(area, shut, streets), goals)
        for barrier in self._too_late:
            shut |= barrier.edges & barrier.holds_at(at_s)
        return shut

    def _capacities(self, stage: int) -> Capacities:
        """With the lanes that contraflow adds: those of the narrowest edge that is taken over."""
        at_s = self.from_s[stage]
        own = capacities_under(self._changes_at(at_s), self._network, self._time_s(at_s))
        per_s = np.maximum(own.per_s, _LEAST_PER_S)
        storage = np.ceil(own.storage * max(self._scenario.capacity_factor, 1))
        lanes = own.lanes.copy()
        if len(self.taken_over):
            offered = np.where(self._barred(at_s), 0.0, per_s)
            pairs = self.taken_over[offered[self.taken_over[:, 1]].argsort(kind="stable")]
            edge, opposite = pairs[np.unique(pairs[:, 0], return_index=True)[1]].T
            storage[edge] = np.ceil(storage[edge] * (1 + offered[opposite] / per_s[edge]))
            lanes[edge] += np.where(offered[opposite] > 0, lanes[opposite], 0)
            per_s[edge] += offered[opposite]
        return own._replace(per_s=per_s, storage=storage, lanes=lanes)
