"""A scenario's vehicles in each run of an evacuation."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np

from routeq.evacuation.inputs.zones import assigned_exit
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import CATEGORIES, Loss
from routeq.evacuation.simulation import Fate, Outcome, Trips
from routeq.evacuation.transit.dispatch import dispatch
from routeq.evacuation.transit.problem import TransitProblem
from routeq.evacuation.transit.service import Ride, Schedule, ServiceRun, run_service
from routeq.evacuation.transit.shortfall import Shortfall, shortfall
from routeq.kernels.arrays import Counts, Floats
from routeq.kernels.transit.dispatching import NONE
from routeq.kernels.transit.timed_roads import Waits

LATE = 1.02  # a draft that ends later than planned by this factor is planned again
_FATES = {
    Ride.SAFE: Fate.SAFE,
    Ride.CAUGHT: Fate.CAUGHT,
    Ride.STUCK: Fate.STUCK,
    Ride.CUT_OFF: Fate.CUT_OFF,
    Ride.NO_ROOM: Fate.CUT_OFF,
    Ride.NOT_LET_IN: Fate.CAUGHT,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class BusOutcome(Outcome):
    """A run of the vehicles. Its travellers are those who boarded, one by one."""

    schedule: Schedule
    service: ServiceRun
    met: Waits | None  # the queues of the run

    @cached_property
    def shortfall(self) -> Shortfall:
        """Who is not safe, and what would save them."""
        return shortfall(self.service, self.met)

    def is_worse_among(self, waits: Waits | None) -> bool:
        """Whether the same run sheets would lose somebody among other queues."""
        service = self.service
        taken = np.bincount(service.exit[service.exit >= 0], minlength=len(service.room))
        other = run_service(service.problem, self.schedule, service.room + taken, waits)
        return bool((service.is_safe & ~other.is_safe).any())

    def losses(self) -> list[Loss]:
        """All who are not safe, with those who could not be placed."""
        unplaced = (loss for homes in self.service.problem.homes for loss in homes.lost)
        return [*unplaced, *self.shortfall.losses()]

    def figures(self) -> dict[str, Any]:
        """Plain values for a summary."""
        service, more = self.service, self.shortfall.more
        used = [visits for visits in service.visits if visits]
        pickups = [visit.pickup for visits in used for visit in visits if visit.pickup != NONE]
        return {
            "vehicles": len(service.visits),
            "vehicles_used": len(used),
            "trips": sum(visits[-1].trip for visits in used),
            "pick_up_points": len({service.problem.places[pickup] for pickup in pickups}),
            "longest_walk_m": round(float(service.problem.walk_m.max(initial=0.0))),
            "more_vehicles": sum(own.vehicles for own in more),
            "more_would_save": sum(own.people for own in more),
            "more": [own._asdict() for own in more],
        }

    def categories(self) -> Counts:
        """By person: an index of `CATEGORIES`, or -1 if they are safe."""
        category = np.full(self.service.problem.people, -1)
        for person, loss in self.shortfall.lost.items():
            category[person] = CATEGORIES.index(loss.category)
        return category


class Fleet:
    """The vehicles of one placed scenario.

    The cars' queues depend on the buses, and the buses' times on those queues. So a draft is made
    for empty roads, and takes its share of the road in every run.

    Args:
        problem: The vehicles and their riders.

    Attributes:
        draft: The schedule for empty roads, and for all the room at the exits.
    """

    def __init__(self, problem: TransitProblem) -> None:
        self.problem = problem
        self.draft = dispatch(problem, problem.roads.room)
        self._hoped = run_service(problem, self.draft, problem.roads.room)

    @property
    def hoped_safe(self) -> int:
        """How many the draft saves on empty roads."""
        return self._hoped.objective[0]

    @property
    def hoped_s(self) -> float:
        """When the last of them is safe."""
        return -self._hoped.objective[1]

    @cached_property
    def as_assigned(self) -> Schedule:
        """The agency's schedule: each pick-up's riders go to the exit of most of their zones."""
        problem = self.problem
        roads = problem.roads
        if not (len(problem.ready_s) and any(zone.exit for zone in roads.zones)):
            return self.draft
        exits = [assigned_exit(zone, roads.exits) if zone.exit else NONE for zone in roads.zones]
        zone_of = np.concatenate([homes.zone_of for homes in problem.homes])[problem.person]
        assigned = np.array([*exits, NONE])[zone_of]
        pickups = problem.pickups.copy()
        pickups["exit"] = [mode(own.tolist()) for own in np.split(assigned, pickups["next"][1:])]
        return dispatch(replace(problem, pickups=pickups), roads.room)

    def play(self, schedule: Schedule, room: Floats, waits: Waits | None) -> BusOutcome:
        """Drive a schedule through a run's queues, with so much room by exit."""
        service = run_service(self.problem, schedule, room, waits)
        boarded = np.flatnonzero(np.isin(service.ride, list(_FATES)))
        fate = np.zeros(len(Ride), np.int64)
        fate[list(_FATES)] = list(_FATES.values())
        none = np.zeros(0, np.int64)
        never = np.zeros(0)
        edges = none.astype(np.uint32)
        trips = Trips(
            Plan(edges, none, none, edges, none, none, never, never, never, never),
            group=np.full(len(boarded), -1),
            people=np.ones(len(boarded), np.int64),
            person=self.problem.person[boarded],
            depart_s=self.problem.ready_s[boarded],
            guided=np.ones(len(boarded), bool),
        )
        return BusOutcome(
            trips,
            fate=fate[service.ride[boarded]],
            end_s=service.end_s[boarded],
            node=service.node[boarded],
            exit=service.exit[boarded],
            turned_back=np.zeros(len(boarded), bool),
            slack_s=service.slack_s[boarded],
            waited_s=never,
            schedule=schedule,
            service=service,
            met=waits,
        )

    def plan(self, room: Floats, waits: Waits | None) -> BusOutcome:
        """Keep the draft if it holds among a plan's queues, and otherwise schedule for those."""
        drafted = self.play(self.draft, room, waits)
        safe, sooner = drafted.service.objective
        margin_s = self._hoped.slack_s.min(initial=self.problem.roads.margin_s)
        holds = safe == self.hoped_safe and drafted.slack_s.min(initial=np.inf) >= margin_s - 1
        if holds and -sooner <= LATE * self.hoped_s:
            return drafted
        again = self.play(dispatch(self.problem, room, waits), room, waits)
        return drafted if holds and again.service.objective < (safe, sooner) else again
