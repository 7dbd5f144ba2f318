"""A scenario's fires, smoke, hazards and closures, gathered into one `Tenability`."""

from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from routeq.errors import InputError
from routeq.evacuation.buildings.conditions import Air, Series, Source
from routeq.evacuation.buildings.design_fire import DesignFire, Radiance
from routeq.evacuation.buildings.doors import Passages, closed_doors
from routeq.evacuation.buildings.fire_model import (
    read_arrivals,
    read_smoke,
    refuse_heat_without_smoke,
)
from routeq.evacuation.buildings.layout import Layout, Steps
from routeq.evacuation.buildings.locations import cell_at, flights_on, levels_for
from routeq.evacuation.buildings.tenability import BY_HAZARD, REFLECTING, Tenability, limit_times
from routeq.evacuation.buildings.zone_model import CEILING_M, ZoneModel, drawn_flights
from routeq.evacuation.entries import Crowd, Hazard
from routeq.evacuation.inputs.fronts import Sightings
from routeq.evacuation.inputs.hazards import Hazards, earliest_date_s
from routeq.evacuation.problem import Assumption, Outline
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.closures import edges_of, values_to
from routeq.geo import Shape
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.network.places import Places
from routeq.network.storeys import part_on
from routeq.readers.floors.exit_widths import MISS_M
from routeq.routing.router import Router

# Our assumptions.
WARY_S = 5.0  # nobody steps toward a cell that burns sooner than this
NEAR_M = 2.0
_SHAFT_M = 5.0  # from a lift's car to the floor around its shaft, at most
DETECTION_S = 30.0  # No alarm sounds at ignition, and taking it to would pass designs that fail.


class Threats:
    """Gathers a scenario's hazards, by node and by edge. Times count from the alarm."""

    def __init__(self, scenario: Scenario, router: Router, when: float) -> None:
        self.scenario = scenario
        self.places = router.places
        self.network = router.network
        self.assumptions: list[Assumption] = []
        arrivals = [read_arrivals(one, self.places, self.assumptions) for one in scenario.hazards]
        self.detection_s = _detection_s(scenario, arrivals)
        self._drawn_closers = sum(door.self_closing for door in self.network.doors)
        self.has_doors = bool(scenario.doors or self._drawn_closers)  # that are shut at the start
        # Of mapped hazards. Flames are added once the doors are known.
        self.burns_s, self.near_s = np.full((2, len(self.network.xy)), np.inf)
        self.edge_s = np.full(len(self.network.tail), np.inf)
        self.inside = np.zeros(len(self.burns_s), bool)
        self.outlines: list[Outline] = []
        self.areas: list[tuple[Shape, float, float]] = []  # each with its level and time
        self._sightings: dict[float, list[Sightings]] = defaultdict(list)  # by level
        self.smoke: list[Series] = []
        self._first_date_s = earliest_date_s(scenario, self.network)
        for closure in router.closures(when):
            if closure.area is None:
                self.edge_s[closure.edges] = 0
            for level in self.network.levels if closure.area else ():
                self._add_area(part_on(closure.area, level), level, 0.0)
        for closed in scenario.closures:
            if closed.road is None and closed.street is None:
                keys = closed.model_dump(exclude={"road", "street", "from_s", "until_s"})
                self._add_hazard(Hazard(**keys, from_s=0, spreads=False), scenario)
            else:
                self.edge_s[edges_of(closed, self.places)] = 0
        for hazard, arrives_s in zip(scenario.hazards, arrivals, strict=True):
            if arrives_s is None:
                self._add_hazard(hazard, scenario)
            else:
                self.burns_s = np.minimum(self.burns_s, arrives_s - self.detection_s)
                self.near_s = np.minimum(self.near_s, arrives_s - self.detection_s - WARY_S)
        for level, sightings in self._sightings.items():
            fronts = Hazards(sightings=sightings)
            fronts.add_fronts(self.network)
            self._add_on_level(fronts, level)
        self.fires: list[DesignFire] = []
        for fire in scenario.fires:
            node = cell_at(self.places, fire.at, fire.level, "The fire")
            self.fires.append(DesignFire(fire, node, self.detection_s))
        self._open_m = [_spread_m(self.places, fire.node) for fire in self.fires]  # with no doors
        self.assumptions += self._fire_assumptions()
        for entry in scenario.smoke:
            self.smoke += read_smoke(entry, self.places, self.detection_s, self.assumptions)
        if not scenario.fires:
            refuse_heat_without_smoke(self.smoke, self.network)

    @property
    def reached(self) -> Flags:
        """By node: whether a mapped hazard gets there, or flames that no door may hold back."""
        burns_s = self.burns_s
        if not self.has_doors:
            burns_s = self._with_flames(burns_s, self._open_m)
        return np.asarray(self.inside | (burns_s < np.inf))

    @property
    def burning(self) -> Flags:
        """By node: whether it burns from the moment of ignition."""
        return np.asarray(self._with_flames(self.burns_s, self._open_m) <= -self.detection_s)

    def reaches_s(self, shapes: NDArray[Any], levels: Floats) -> Floats:
        """When a mapped area first touches each of some shapes, on its level."""
        first_s = np.full(len(shapes), np.inf)
        for area, level, from_s in self.areas:
            touched = shapely.intersects(area, shapes) & (levels == level)
            first_s[touched] = np.minimum(first_s[touched], from_s)
        return first_s

    def tenability(
        self, layout: Layout, exit_shut_s: Floats, crowd: Crowd, used: Passages | None = None
    ) -> Tenability:
        """Work out when each cell and step becomes unsafe.

        Args:
            layout: That of the building.
            exit_shut_s: By exit: when it shuts.
            crowd: It has the limits of tenability.
            used: When people hold doors open. By default, never.

        Returns:
            The times, and the air.
        """
        doors = closed_doors(self.scenario.doors, self.places, layout)
        distances_m = self._open_m
        if len(held := doors.edges_holding_flames(layout)):
            distances_m = [_spread_m(self.places, fire.node, held) for fire in self.fires]
        burns_s = self._with_flames(self.burns_s, distances_m)
        sources: list[Source] = [*self.smoke]
        for fire, distance_m in zip(self.fires, distances_m, strict=True):
            sources.append(self._radiance(fire, distance_m, layout, crowd))
        if smoking := [fire for fire in self.fires if fire.entry.smoke_speed_m_s != 0]:
            model = ZoneModel(self.places, layout, doors, self.scenario.ceiling_m)
            sources.append(model.smoke(smoking, used or Passages.of(layout, [])))
            self.assumptions += [self._sealed(one) for one in smoking if model.is_sealed(one.node)]
        air = Air(sources, len(burns_s))
        limits = limit_times(air, crowd)
        hazard_s = np.where(self.inside, -self.detection_s, burns_s)
        air_s = limits.untenable_s[air.parcel]
        return Tenability(
            burns_s=burns_s,
            near_s=self._with_flames(self.near_s, [one - NEAR_M for one in distances_m]),
            untenable_s=np.minimum(hazard_s, air_s),
            cause=np.where(hazard_s < air_s, BY_HAZARD, limits.cause[air.parcel]),
            deadly_s=np.minimum(burns_s, limits.deadly_s[air.parcel]),
            known_until_s=air.known_until_s(),
            inside=self.inside,
            shut_s=self._shut_s(layout, burns_s, exit_shut_s),
            air=air,
            dose_at_alarm=limits.dose_at_alarm,
            untenable_per_m=REFLECTING / crowd.untenable_visibility_m,
        )

    def _sealed(self, fire: DesignFire) -> Assumption:
        x, y = self.network.xy[fire.node]
        value = (
            f"a way for smoke out of the room of the fire at {x:.1f},{y:.1f}. It reaches nobody "
            "elsewhere, which may flatter the result"
        )
        return Assumption("Missing from the plan", value, "assumed")

    def _with_flames(self, times_s: Floats, distances_m: list[Floats]) -> Floats:
        for fire, distance_m in zip(self.fires, distances_m, strict=True):
            times_s = np.minimum(times_s, fire.reaches_s(distance_m))
        return times_s

    def _radiance(
        self, fire: DesignFire, distance_m: Floats, layout: Layout, crowd: Crowd
    ) -> Radiance:
        """Flames are seen from where their seat is in view, and all over a room that they enter."""
        network = self.network
        nodes = np.flatnonzero(distance_m <= fire.radiant_reach_m(crowd.untenable_radiant_kw_m2))
        compartment = layout.compartment[nodes]
        entered_s = np.full(len(layout.compartments), np.inf)
        np.minimum.at(entered_s, compartment, fire.reaches_s(distance_m[nodes]))
        in_sight_s = entered_s[compartment]
        level = network.level.item(fire.node)
        beyond = np.flatnonzero((in_sight_s > fire.from_s) & (network.level[nodes] == level))
        ends = np.column_stack([nodes[beyond], np.full(len(beyond), fire.node)])
        walkable = network.storeys[level].walkable
        shapely.prepare(walkable)
        is_seen = shapely.covers(walkable, shapely.linestrings(network.xy[ends]))
        in_sight_s[beyond[is_seen]] = fire.from_s
        seeing = in_sight_s < np.inf
        return Radiance(fire, nodes[seeing], distance_m[nodes[seeing]], in_sight_s[seeing])

    def _shut_s(self, layout: Layout, burns_s: Floats, exit_shut_s: Floats) -> Floats:
        """By step: when it can no longer be taken."""
        steps = layout.steps
        shut_s = np.append(self.edge_s, np.inf)[steps.edges].min(axis=1)
        if (burns_s < np.inf).any():
            passed = np.where(
                steps.edges[:, 1] < 0, steps.head, self.network.head[steps.edges[:, 0]]
            )
            meets_s = np.minimum(burns_s[steps.head], burns_s[passed])
            shut_s = np.minimum(shut_s, meets_s - WARY_S * (meets_s < burns_s[steps.tail]))
        shut_s = np.minimum(shut_s, self._shafts_cut_s(burns_s)[steps.edges[:, 0]])
        exit_of = np.append(layout.sides.exit, -1)[steps.side]
        shut_s = np.minimum(shut_s, np.append(exit_shut_s, np.inf)[exit_of])
        shut_s[(exit_of >= 0) & self.inside[steps.tail]] = 0
        if self.areas:
            out, thresholds = layout.thresholds(self.network)
            barred_s = self.reaches_s(thresholds, self.network.level[steps.tail[out]])
            shut_s[out] = np.minimum(shut_s[out], barred_s)
            shut_s = np.minimum(shut_s, self._strides_cut_s(steps))
        return np.asarray(shut_s.clip(0))

    def _shafts_cut_s(self, burns_s: Floats) -> Floats:
        """By edge, and for none: the last call of a lift that passes no storey's hazard."""
        network = self.network
        cut_s = np.full(len(network.tail) + 1, np.inf)
        lifts = network.lifts
        ends = network.level[np.array([network.tail[lifts], network.head[lifts]])]
        cars = network.xy[network.head[lifts]]
        for level in network.levels if self.areas or (burns_s < np.inf).any() else ():
            passes = np.flatnonzero((ends.min(axis=0) < level) & (level < ends.max(axis=0)))
            if not len(passes):
                continue
            # Whether or not it stops there, the shaft is as bad as the floor that is next to it.
            nodes = np.flatnonzero(network.level == level)
            gap_m, beside = cKDTree(network.xy[nodes]).query(cars[passes])
            met_s = np.minimum(
                self.reaches_s(shapely.points(cars[passes]), np.full(len(passes), level)),
                np.where(gap_m <= _SHAFT_M, burns_s[nodes[beside]], np.inf),
            )
            edges = lifts[passes]
            cut_s[edges] = np.minimum(cut_s[edges], met_s - network.time_s[edges])
        return cut_s

    def _strides_cut_s(self, steps: Steps) -> Floats:
        """By step: a stride cuts the corner between two edges, so it may meet what they miss."""
        strides = np.flatnonzero((steps.edges[:, 1] >= 0) & (self.near_s[steps.tail] < np.inf))
        ends = np.column_stack([steps.tail[strides], steps.head[strides]])
        lines = shapely.linestrings(self.network.xy[ends])
        cut_s = np.full(len(steps.tail), np.inf)
        cut_s[strides] = self.reaches_s(lines, self.network.level[ends[:, 0]])
        return cut_s

    def _add_hazard(self, entry: Hazard, scenario: Scenario) -> None:
        touched = False
        for level, where in levels_for(entry, self.places):
            hazards = Hazards(first_date_s=self._first_date_s)
            hazards.add(entry.model_copy(update={"where": where}), self.places, scenario.start)
            self._sightings[level] += hazards.sightings
            touched |= self._add_on_level(hazards, level)
        if not touched:
            what = entry.file.name if entry.file else f"The hazard {entry.area!s:.60}"
            raise InputError(f"{what} touches no floor. Check its position, level and units.")

    def _add_on_level(self, hazards: Hazards, level: float) -> bool:
        """Returns whether any of it touches the floor."""
        nodes = np.flatnonzero(self.network.level == level)
        arrives_s = hazards.arrival_s(shapely.points(self.network.xy[nodes])) - self.detection_s
        self.burns_s[nodes] = np.minimum(self.burns_s[nodes], arrives_s)
        self.near_s[nodes] = np.minimum(self.near_s[nodes], arrives_s)
        self.assumptions += hazards.assumptions
        touches = [self._add_area(shape, level, from_s) for from_s, shape in hazards.outlines]
        return any(touches)

    def _add_area(self, area: Shape, level: float, from_s: float) -> bool:
        """Whoever starts in what is closed from the start may leave it, but nobody may enter."""
        if area.is_empty:
            return False
        network = self.network
        nodes = np.flatnonzero(self.network.level == level)
        shapely.prepare(area)
        is_closed = from_s <= 0
        from_s = max(from_s - self.detection_s, 0.0)
        x, y = network.xy[nodes].T
        near = nodes[shapely.intersects_xy(area.buffer(NEAR_M), x, y)]
        self.near_s[near] = np.minimum(self.near_s[near], from_s)
        edges = network.edges_touching(shapely.force_3d(area, level))
        if is_closed:
            within = nodes[shapely.intersects_xy(area, x, y)]
            self.inside[within] = True
            edges = edges[~np.isin(network.tail[edges], within)]
        else:
            landings, flights = flights_on(network, level)
            np.minimum.at(self.burns_s, landings[shapely.intersects(area, flights)], from_s)
        self.edge_s[edges] = np.minimum(self.edge_s[edges], from_s)
        self.outlines.append(Outline(from_s, area))
        self.areas.append((area, level, from_s))
        return bool(len(edges) or area.dwithin(network.storeys[level].walkable, MISS_M))

    def _fire_assumptions(self) -> list[Assumption]:
        scenario = self.scenario
        found = [one for fire in self.fires for one in fire.assumptions()]
        if scenario.fires or scenario.smoke or scenario.hazards:
            value = f"{self.detection_s:g} s from ignition to the alarm"
            is_stated = scenario.detection_s is not None
            found.append(Assumption("Detection", value, "scenario" if is_stated else "assumed"))
        elif not self.areas:
            value = "a fire. A pass says only that everybody can get out"
            found.append(Assumption("Missing from the scenario", value, "scenario"))
        if not scenario.fires:
            value = "not used: it bears on [[fires]] alone, and there are none"
            idle = (key for key in ("doors", "ceiling_m") if getattr(scenario, key))
            found += [Assumption(key, value, "scenario") for key in idle]
        if all(fire.smoke_speed_m_s == 0 for fire in scenario.fires):
            return found
        value = "fills the upper half of each room, and passes through openings and up stairs"
        found.append(Assumption("Smoke", value, "a zone model; flows by Brown and Solvason"))
        if any(fire.smoke_speed_m_s for fire in scenario.fires):
            found.append(Assumption("smoke_speed_m_s", "not used, unless it is 0", "scenario"))
        value = f"{scenario.ceiling_m or CEILING_M:g} m"
        found.append(Assumption("Ceiling", value, "scenario" if scenario.ceiling_m else "assumed"))
        if self._drawn_closers:
            value = f"the plan marks {self._drawn_closers:,}, which are taken to work"
            found.append(Assumption("Self-closing doors", value, "network"))
        if self.has_doors:
            value = "shut ones leak through a 10 mm gap, and are open while people pass"
            return [*found, Assumption("Doors", value, "C/VM2 (quoted)")]
        return [*found, Assumption("Doors", "all stand open", "assumed")]


def _detection_s(scenario: Scenario, arrivals: list[Floats | None]) -> float:
    """A fire and a fire model's results count from ignition. A drawn area counts from the alarm."""
    if scenario.detection_s is not None:
        return scenario.detection_s
    is_modelled = any(one.file for one in scenario.smoke) or any(a is not None for a in arrivals)
    return DETECTION_S if scenario.fires or is_modelled else 0.0


def _spread_m(places: Places, node: int, held: Counts | None = None) -> Floats:
    """By node: the way that flames take from a cell, never downward or along a `held` edge."""
    network = places.network
    upward = network.level[network.tail] >= network.level[network.head]  # values flow against edges
    cost = np.where(upward, network.length_m, np.inf)
    cost[network.lifts] = np.inf
    if held is not None:
        cost[held] = np.inf
    distance_m = values_to(network, cost, np.array([node], np.uint32)).value
    for flight in drawn_flights(places):
        onward_m = values_to(network, cost, flight.high.astype(np.uint32)).value
        distance_m = np.minimum(distance_m, distance_m[flight.low].min() + flight.rise_m + onward_m)
    return distance_m
