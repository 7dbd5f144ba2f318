"""Asking for the way out of a place, at a time on the scenario's clock."""

import math
import time
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from numbers import Real

import numpy as np
import shapely

from routeq.errors import InputError, NoRouteError, OffMapError, OutsideZoneError
from routeq.evacuation.live.choice import WayChooser, better
from routeq.evacuation.live.earlier_way import place_on
from routeq.evacuation.live.plan import LivePlan
from routeq.evacuation.live.private_ways import PrivateWays
from routeq.evacuation.live.timing import Caller, TimedWay
from routeq.evacuation.live.way_on import clear_nodes, plan_beyond
from routeq.evacuation.live.way_out import WayOut
from routeq.evacuation.mixed.result import MixedResult
from routeq.evacuation.result import Result
from routeq.evacuation.run import is_building, open_map, place
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.approaches import Approach, Approaches, beyond_reach
from routeq.evacuation.streets.closed_aside import closed_aside
from routeq.evacuation.streets.exits import joined_to
from routeq.evacuation.streets.private_roads import Foothold
from routeq.geo import length_inside_m
from routeq.kernels.arrays import Flags
from routeq.network.places import Place
from routeq.network.snapping import ON_LINE_M, SnappedPoint, coordinates_text
from routeq.network.storeys import part_on
from routeq.routing.closures import Closure
from routeq.routing.conditions import Conditions
from routeq.routing.legs import directed_positions
from routeq.routing.policy import Policy
from routeq.routing.public import PublicRouter, on_public_streets, on_whole_network, public_router
from routeq.routing.router import Router

PHONE_ERROR_M = 5.0  # our assumption. More could step over both banks of a canal.

_NO_WAY_OUT = (
    "No safe way out is known from here. Call the emergency services, and tell them where you are."
)
_OUTSIDE = "You are outside the zone that must be left. Keep out of it."


class Wayfinder:
    """Gives each evacuee a way out: the plan's while that is safe, or else the best that is left.

    Args:
        result: From `routeq.evacuate`. The files that its scenario names are read again.
        router: On the same map. Each answer obeys the closures that it has at that moment. The
            default is a new one on the scenario's map, which is then `wayfinder.router`. Where
            people travel in several ways, the answers are for the router's mode.
        is_quick: For the service's event loop: raise `TooSlowError` rather than search for long.

    Raises:
        InputError: The router is on another map or goes by length, or the result was planned with
            a router and none is given.

    Examples:
        >>> import routeq
        >>> from routeq.samples import sample
        >>> people = [{"at": "A", "count": 10}]
        >>> scenario = routeq.Scenario(people=people, exits=[{"at": "G"}])
        >>> router = routeq.open(sample("a-to-g.edges.csv"))
        >>> wayfinder = routeq.Wayfinder(routeq.evacuate(scenario, router=router), router)
        >>> way = wayfinder.way_out("A", at_s=60)
        >>> way.exit, way.route.nodes, way.urgency
        ('G', ['A', 'C', 'D', 'G'], 'ample')
        >>> closure = router.close(road=("C", "D"))
        >>> wayfinder.way_out("A", at_s=90, exit=way.exit).route.nodes
        ['A', 'B', 'D', 'G']
    """

    def __init__(
        self, result: Result | LivePlan, router: Router | None = None, *, is_quick: bool = False
    ) -> None:
        if isinstance(result, LivePlan):
            assert router is not None, "The plan has only the public streets."
            self.live = result
            self.router = router
            self.streets = public_router(self.router)  # which the plan's edges belong to
        else:
            scenario = _scenario_of(result)
            router = router or _own_router(scenario)
            self.router = router
            self.streets = public_router(router)
            _require_same_map(_part_for(result, router), self.streets)
            self.live = live_plan(result, scenario, self.router)
        self._is_quick = is_quick
        self._chooser = WayChooser(self.streets, self.live, is_quick=is_quick)
        # The plan's stages say when each gate is open.
        self._map_hazards = tuple(one for one in self.router.hazards if not one.is_of_gates)
        self._aside = [
            (one.entry, one.closure(self.router.network, f"scenario-aside-{number}"))
            for number, one in enumerate(self.live.aside, 1)
            if len(one.edges)
        ]
        # What `hazards_at` last found.
        self._stage: tuple[Closure, ...] = ()
        self._shut_aside: list[Closure] = []
        self._hazards = self._map_hazards

    def __repr__(self) -> str:
        return f"Wayfinder({self.live.plan}, {self.router})"

    def way_out(self, place: Place, *, at_s: float, exit: str | None = None) -> WayOut:
        """One evacuee's way out.

        Each call counts as another evacuee: those near where people start are shared among the
        plan's groups, and the others use up the room that shelters have to spare.

        Args:
            place: Where they are, in any form that `Router.route` takes.
            at_s: The seconds since the order to leave, which say how far the hazard has come.
            exit: From an earlier answer to the same evacuee, to keep it while it is safe. A name
                that the plan lacks is ignored.

        Returns:
            The way. Show its `urgency`: it may be open, but too late at the usual speed.

        Raises:
            NoRouteError: Every way is cut.
            OutsideZoneError: They are out of the scenario's zone already, and safe there.
            PlaceError: The place is unknown or off the map.
            InputError: `at_s` is negative, or is no finite number.
        """
        if not (isinstance(at_s, float | Real) and 0 <= at_s < math.inf):
            raise InputError(f"at_s must be the seconds since the order to leave, not {at_s!r}.")
        router = self.router
        with router.lock:
            try:
                asked = router.places.find_one(place)
            except OffMapError as error:
                asked = self.far_home(error)
            before = router.hazards
            router.hazards = self.hazards_at(at_s)
            try:
                return router.steadily(self.answer, asked, time.time(), float(at_s), exit)
            finally:
                router.hazards = before

    # What follows is for the service, whose other answers obey the scenario's hazards too.

    def hazards_at(self, clock_s: float) -> tuple[Closure, ...]:
        """What the map and the scenario have closed at a time, as the router's `hazards`."""
        stage = self.live.closed_at(clock_s)
        aside = [closure for entry, closure in self._aside if entry.holds_at(clock_s)]
        if stage is not self._stage or aside != self._shut_aside:
            # Copies, since each thread must prepare shapes of its own.
            copies = (replace(closure, area=copy(closure.area)) for closure in stage)
            own = (on_whole_network(closure, self.router.network) for closure in copies)
            self._hazards = (*self._map_hazards, *own, *aside)
            self._stage = stage
            self._shut_aside = aside
        return self._hazards

    def far_home(self, error: OffMapError) -> SnappedPoint:
        """The place that was too far from any street, if a private road leads from there.

        Raises:
            OffMapError: The one that was given, if no such road does.
        """
        if error.xy:
            label = coordinates_text(*error.xy, on_earth=self.streets.network.on_earth)
            home = beyond_reach(label, error.xy)
            if any(self._approaches.of(home)):
                return home
        raise error

    def on_streets(self, asked: SnappedPoint) -> SnappedPoint:
        """Move a point of `router` to `streets`.

        Raises:
            OffMapError: No public street is near, and no private road leads to one.
        """
        try:
            return (
                self.streets.own_point(asked) if isinstance(self.streets, PublicRouter) else asked
            )
        except OffMapError as error:
            return self.far_home(error)

    def answer(
        self,
        asked: SnappedPoint,
        now: float,
        clock_s: float,
        exit: str | None = None,
        *,
        is_counted: bool = True,
        earlier_way: str = "",
    ) -> WayOut:
        """`way_out` at the Unix time `now`, once the router has the `hazards_at` this `clock_s`.

        Somebody who only looks at a way is not counted, and takes no room in a shelter. The
        token of an `earlier_way` to their `exit` keeps them on that way while it is safe.
        """
        live = self.live
        asked = self.on_streets(asked)
        conditions = self.streets.conditions(now, lifts=False)
        on_way = place_on(earlier_way, self.streets.places, asked)
        if on_way and not conditions.cuts_off(on_way):
            asked = on_way
        self._chooser.update(conditions, clock_s)
        live.count_callers()
        is_covered = conditions.covers(asked.asked_xy, asked.level)
        caller = Caller(asked, Approach(asked), now, clock_s, is_covered, earlier_way)
        way, finder = self._choose(caller, conditions, exit)
        if not _is_in_time(way) and (corner := self._corner_behind(asked, conditions)):
            at_corner = caller._replace(asked=corner, approach=Approach(corner))
            other, its_finder = self._choose(at_corner, conditions, exit)
            if way is None or _is_in_time(other):
                way, finder = other, its_finder
        is_outside = not is_covered and self._may_stay(asked)
        if is_outside and (way is None or self._leads_into_danger(way)):
            kept = live.exit_named.get(exit or "")
            if not self._is_shelter(kept) and self._is_out(asked, conditions, kept):
                raise OutsideZoneError(_OUTSIDE)
            way = way if _is_in_time(way) else None
        if way is None:
            raise NoRouteError(_NO_WAY_OUT)
        found = finder._described(way, clock_s)
        if is_outside:  # Most who ask from there live there, and take no room.
            return replace(found, is_outside=True)
        takes_room = is_counted and finder is self and way.group is None and found.exit != exit
        if takes_room and not live.send(way.exit) and not found.may_be_full:
            # Another caller has just filled it.
            return self.answer(asked, now, clock_s, exit, earlier_way=earlier_way)
        return found

    def _choose(
        self, caller: Caller, conditions: Conditions, exit: str | None
    ) -> tuple[TimedWay | None, "Wayfinder"]:
        """The way to one of the plan's exits or onward, and the wayfinder whose exit it has."""
        asked = caller.asked
        kept = self.live.exit_named.get(exit or "")
        has_left = self._has_left(asked, kept)
        goes_on = has_left and self._must_go_on(asked, conditions, has_set_out=bool(exit))
        is_out = has_left and not goes_on and not caller.is_covered
        if is_out and self._is_out(asked, conditions, kept):
            raise OutsideZoneError(_OUTSIDE)
        # The quickest way out of a hazard may cross the zone, and must not turn round at its rim.
        is_wading = caller.is_covered and self._chooser.exits.has_roads_out
        is_led_on = goes_on or (is_wading and kept is None and bool(exit))
        way_on = self._way_on(caller, conditions, exit) if is_led_on else None
        if _is_in_time(way_on):
            return way_on, self._beyond
        way = self._best(caller, conditions, kept)
        if way_on and way and self._chooser.exits.only_skirts_zone(way.route, way.exit):
            way = None  # The way on from there has been tried, and with the present closures.
        way = better(way_on, way)
        if way is None and is_wading and not is_led_on:
            way = way_on = self._way_on(caller, conditions, exit)
        elif not (_is_in_time(way) or is_led_on or has_left) and self._is_threatened_beyond(asked):
            way_on = self._way_on(caller, conditions, exit)  # They may be past a listed exit.
            way = better(way, way_on)
        return way, self._beyond if way and way is way_on else self

    def _way_on(self, caller: Caller, conditions: Conditions, exit: str | None) -> TimedWay | None:
        beyond = self._beyond
        beyond._chooser.update(conditions, caller.clock_s)
        return beyond._best(caller, conditions, beyond.live.exit_named.get(exit or ""))

    def _corner_behind(self, asked: SnappedPoint, conditions: Conditions) -> SnappedPoint | None:
        """The start of the caller's one-way street, if a phone may still be there."""
        network = self.streets.network
        edge = asked.edge
        if edge < 0 or network.twin[edge] >= 0 or not asked.snapped:
            return None
        away_m = asked.snap_m + asked.fraction * network.span_m.item(edge)
        if away_m > PHONE_ERROR_M or conditions.piece_cost(edge, 0.0, asked.fraction) == math.inf:
            return None
        corner = self.streets.places.at_node(network.tail.item(edge), asked.label)
        return corner._replace(asked_xy=asked.asked_xy, snap_m=away_m, snapped=False)

    def _may_stay(self, asked: SnappedPoint) -> bool:
        """Whether a plan that has only shelters leaves alone the people who live at a place."""
        exits = self._chooser.exits
        if exits.has_roads_out or not exits.is_beyond_zone(asked):
            return False
        return self._chooser.timing.reaches_s(asked) == math.inf

    def _is_threatened_beyond(self, asked: SnappedPoint) -> bool:
        """Whether a place is out of the zone, but not out of the hazard's path."""
        is_beyond = self._chooser.exits.is_beyond_zone(asked)
        return is_beyond and self._chooser.timing.reaches_s(asked) < math.inf

    def _leads_into_danger(self, way: TimedWay) -> bool:
        """Whether somebody who is out of the zone and the hazard's path is safer without a way."""
        return not _is_in_time(way) or self._chooser.exits.is_in_danger(way.exit)

    def _has_left(self, asked: SnappedPoint, exit: int | None) -> bool:
        """Whether getting out of the zone will do, and the caller is beyond it with no shelter."""
        exits = self._chooser.exits
        return exits.has_roads_out and not self._is_shelter(exit) and exits.is_beyond_zone(asked)

    def _is_shelter(self, exit: int | None) -> bool:
        """Whether an exit is a place to go to, even for somebody who is out of the zone."""
        if exit is None or self.live.problem.exits[exit].leaves_zone:
            return False
        return not self._chooser.exits.is_in_danger(exit)

    def _must_go_on(self, asked: SnappedPoint, conditions: Conditions, has_set_out: bool) -> bool:
        """Whether the hazard will reach somebody beyond the zone, or cut an evacuee off there."""
        if self._chooser.timing.reaches_s(asked) < math.inf:
            return True
        if not has_set_out or asked.snap_m == math.inf:
            return False
        starts = directed_positions(self.streets.network, asked)
        stays_open = self._chooser.timing.rest_unsafe_s(starts) == np.inf
        is_clear = (stays_open & self._is_clear[self._ahead(asked)]).any()
        return not is_clear and self._leads_onward(asked, conditions)

    @cached_property
    def _is_clear(self) -> Flags:
        return clear_nodes(self.live.problem, self._chooser.exits.outside)

    @cached_property
    def _beyond(self) -> "Wayfinder":
        """For those who have left the zone, but not the hazard's reach."""
        live = plan_beyond(self.live, self._chooser.exits.outside)
        return Wayfinder(live, self.router, is_quick=self._is_quick)

    def _is_out(self, asked: SnappedPoint, conditions: Conditions, exit: int | None) -> bool:
        """Whether somebody beyond the zone need not go through it again."""
        # A way may leave the zone and come back, and whoever follows it is not out yet.
        return exit is None or asked.snap_m == math.inf or self._leads_onward(asked, conditions)

    def _leads_onward(self, asked: SnappedPoint, conditions: Conditions) -> bool:
        exits = self._chooser.exits
        return any(exits.leads_onward(node, conditions) for node in self._ahead(asked))

    def _ahead(self, asked: SnappedPoint) -> list[int]:
        """The first nodes that somebody can go to."""
        network = self.streets.network
        positions = directed_positions(network, asked)
        return [network.moves.node.item(position.after) for position in positions]

    def _best(self, caller: Caller, conditions: Conditions, exit: int | None) -> TimedWay | None:
        """The way by the caller's own street, or by another if they cannot get onto that."""
        if not self.live.problem.exits:
            return None
        if not self.live.has_approaches:
            return self._chooser.best(caller, conditions, exit)
        reroute = partial(self._by_private_roads, caller, conditions)
        for equals in self._approaches.of(caller.asked, reroute):
            passable = [one for one in equals if one.private or not conditions.cuts_off(one.spot)]
            ways = self._ways_by(passable, caller, conditions, exit)
            if caller.is_covered and len(passable) > 1:
                ways = _least_exposed(list(ways), caller.asked, conditions)
            best = None
            for way in ways:
                best = better(best, way)
                if best and best.urgency == "ample":
                    break
            if best or any(self._is_their_street(one, caller.clock_s) for one in passable):
                return best
        return None

    def _ways_by(
        self, approaches: list[Approach], caller: Caller, conditions: Conditions, exit: int | None
    ) -> Iterator[TimedWay]:
        """The best way by each approach that has one. Of a gate's turns, the quickest first."""
        for _, turns in groupby(approaches, lambda one: one.private):
            ways = []
            for approach in turns:
                start = approach.spot._replace(snapped=False)  # No route may move it again.
                on_street = caller._replace(asked=start, approach=approach)
                ways.append(self._chooser.best(on_street, conditions, exit))
            yield from sorted(filter(None, ways), key=lambda way: way.time_s)

    def _by_private_roads(
        self, caller: Caller, conditions: Conditions, start: Foothold, drawn: list[Approach]
    ) -> list[Approach]:
        """The scenario's closures of private roads have areas too, which no router is given."""
        aside = [one.area for one in self.live.aside if one.entry.holds_at(caller.clock_s)]
        areas = np.append(conditions.areas, shapely.get_parts(np.array(aside, object)))
        return self._private_ways.approaches(caller, areas, start, drawn)

    def _is_their_street(self, approach: Approach, clock_s: float) -> bool:
        """Whether no other may stand in for it, even if it has no way out."""
        hazards = self.live.hazards
        is_cut = hazards and hazards.arrival_s(np.array([approach.shape])).item() <= clock_s
        return not is_cut and self._approaches.is_joined(approach.spot)

    @cached_property
    def _approaches(self) -> Approaches:
        joined = joined_to(self.streets.network, self.live.problem.exits)
        lasting = [on_public_streets(closure) for closure in self._map_hazards]
        return Approaches(
            self.streets.places, joined, leaving=True, closures=lasting, unsure_m=PHONE_ERROR_M
        )

    @cached_property
    def _private_ways(self) -> PrivateWays:
        return PrivateWays(self.router, self.streets, self.live, self._approaches.joined)

    def _described(self, way: TimedWay, clock_s: float) -> WayOut:
        live = self.live
        exit = live.problem.exits[way.exit]
        from_s = 0.0
        until_s = None
        if way.group is not None:
            # Nobody is told to wait into the margin, or where the hazard already is.
            most_s = way.spare_s - live.problem.margin_s if way.urgency == "ample" else 0.0
            from_s = max(min(live.plan.from_s.item(way.group) - clock_s, most_s), 0.0)
            until_s = max(min(live.plan.until_s.item(way.group) - clock_s, most_s), 0.0)
        return WayOut(
            exit=way.route.goal,
            exit_xy=exit.xy,
            route=way.route,
            time_s=way.time_s,
            urgency=way.urgency,
            spare_s=way.spare_s,
            planned=way.group is not None,
            may_be_full=way.group is None and not live.has_room(way.exit),
            depart_from_s=from_s,
            depart_until_s=until_s,
            is_road=exit.leaves_zone,
            _private_road=way.approach if way.approach.private else None,
            is_kept=way.is_kept,
        )


def way_without_plan(exits: Policy, asked: SnappedPoint, now: float) -> WayOut:
    """The way to the nearest of a policy's exits, at a Unix time.

    Raises:
        NoRouteError: Every way is cut.
    """
    try:
        route = exits.route(asked)
    except NoRouteError:
        raise NoRouteError(_NO_WAY_OUT) from None
    is_covered = exits.router.conditions(now).covers(asked.asked_xy, asked.level)
    exit_xy = route.stops[-1].asked_xy
    return WayOut(route.goal, exit_xy, route, route.time_s, "in_hazard" if is_covered else "ample")


def live_plan(
    result: Result, scenario: Scenario, router: Router, *, met_closures: bool = True
) -> LivePlan:
    """Make a result ready for callers.

    The router's closures are kept out of it. They may be lifted, so each answer looks them up.

    Args:
        result: Whose plan callers are to follow.
        scenario: The one that it came from.
        router: On the same map.
        met_closures: False if the result was planned with no closures, which saves some work.
    """
    store = router.store
    aside = () if is_building(router.network) else closed_aside(scenario, router.places)
    if isinstance(result, MixedResult):
        result = _part_for(result, router)
        scenario = _scenario_of(result)

    def without_closures() -> LivePlan:
        closures = store.closures
        store.closures = {}
        try:
            lasting = place(scenario, router) if met_closures else result.problem
            live = result.setting.live_plan(result, lasting, scenario, public_router(router))
            return replace(live, aside=aside)
        finally:
            store.closures = closures

    return router.steadily(without_closures)


def _is_in_time(way: TimedWay | None) -> bool:
    return way is not None and way.spare_s >= 0


def _scenario_of(result: Result) -> Scenario:
    if not isinstance(result, Result) or result.scenario is None:
        raise InputError(f"A Wayfinder needs the result of routeq.evacuate, not {result!r:.80}.")
    return result.scenario


def _part_for(result: Result, router: Router) -> Result:
    """Of several ways of travelling, the router's."""
    mode = router.network.mode
    if not isinstance(result, MixedResult):
        return result
    if mode.name not in result.parts:
        raise InputError(
            f"Nobody in this result goes {mode.phrase}. Open the router for one of its modes: "
            f"{', '.join(result.parts)}."
        )
    return result.parts[mode.name]


def _own_router(scenario: Scenario) -> Router:
    if scenario.network is None:
        raise InputError(
            "This result was planned with a router. Give that too, so that its closures are obeyed."
        )
    return open_map(scenario)


def _require_same_map(result: Result, router: Router) -> None:
    planned_on = result.problem.network
    for column in ("node_ids", "tail", "head", "time_s"):
        if not np.array_equal(getattr(planned_on, column), getattr(router.network, column)):
            raise InputError(
                "The result was planned on another map, or for another mode, than the router's. "
                "Give the same router to routeq.evacuate."
            )
    if router.learner.weight != "time":
        raise InputError('A way out is chosen by time. Open the router with weight="time".')


def _least_exposed(
    ways: list[TimedWay], asked: SnappedPoint, conditions: Conditions
) -> Iterator[TimedWay]:
    """The ways that are soonest out of the areas that hold a caller, of those that are in time."""
    area = part_on(conditions.areas[conditions.holding(asked.asked_xy, asked.level)], asked.level)
    ways = list(filter(_is_in_time, ways)) or ways
    lines = (shapely.MultiLineString([way.approach.points, way.route.outline[0]]) for way in ways)
    exposed_m = [length_inside_m(line, area, on_earth=True) for line in lines]
    least_m = min(exposed_m, default=0.0)
    return (way for way, own_m in zip(ways, exposed_m, strict=True) if own_m <= least_m + ON_LINE_M)
