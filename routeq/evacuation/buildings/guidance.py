"""The plan: the sides that each person is told to take, and when to set out."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from routeq.evacuation.assignment.planner import make_plan
from routeq.evacuation.buildings.floor_fields import FloorFields
from routeq.evacuation.buildings.flow_network import OpeningNetwork, flow_bound_s, opening_network
from routeq.evacuation.buildings.problem import Building
from routeq.evacuation.plan import PlanSource
from routeq.kernels.arrays import Counts, Flags, Floats, Indices
from routeq.ragged import ranks

_USUAL_WALK_S = 30.0
_PROMPT_SHARE = 0.8  # of people, who are always in the plan
_BUSY_SHARE = 0.8  # of the time that those need: whoever is ready within it joins their queues


class Guidance(NamedTuple):
    """The plan, by person."""

    routes: list[list[tuple[int, float]]]  # the sides, each with the last moment to reach it
    route: Counts  # by person, or -1 for those whom the plan could not place
    leave_s: Floats | float = 0.0  # by person: not before this
    source: PlanSource = "planner"
    takes_refuge: Flags | bool = False  # by person: one that holds, as readily as a way outside

    @classmethod
    def none(cls, building: Building) -> "Guidance":
        """A plan that has a route for nobody."""
        return cls([], np.full(len(building.ready_s), -1))

    @classmethod
    def nearest(cls, building: Building) -> "Guidance":
        """Everyone knows every exit, and keeps to the nearest until they find it barred."""
        return cls.none(building)._replace(source="nearest_exit")

    def mixed_with(self, other: "Guidance", who: Flags) -> "Guidance":
        """This plan, except that some people have their orders from another."""
        theirs = np.where(other.route < 0, -1, other.route + len(self.routes))
        return Guidance(
            self.routes + other.routes,
            np.where(who, theirs, self.route),
            np.where(who, other.leave_s, self.leave_s),
            takes_refuge=np.where(who, other.takes_refuge, self.takes_refuge),
        )


def network_to_plan(building: Building) -> OpeningNetwork | None:
    """The flow problem of those whom the plan is for, or None if there are none.

    A few very late starters would set the end of any plan, and leave it no reason to hurry the
    rest. They meet no queue, so they are left out of it, to take the quickest way.
    """
    ready_s, tenability = building.ready_s, building.tenability
    people = np.flatnonzero(building.is_planned)
    if not len(people):
        return None
    exits = building.layout.sides.opening[building.layout.sides.exit >= 0]
    queue_s = len(ready_s) / building.opening_per_s[np.unique(exits)].sum()
    most_s = float(np.quantile(ready_s[people], _PROMPT_SHARE, method="higher"))
    weight = tenability.foreseen_weight(most_s + queue_s + _USUAL_WALK_S, building.crowd.pessimism)
    fields = FloorFields(building.layout, tenability.shut_s, weight, 0.0)
    if (building.room == np.inf).all():  # or else the late must be given room too
        early = people[ready_s[people] <= most_s]
        end_s = flow_bound_s(building, early) if len(early) < len(people) else np.inf
        people = people[ready_s[people] <= max(most_s, _BUSY_SHARE * end_s)]
    return opening_network(building, people, fields)


def guide(building: Building, flow: OpeningNetwork | None) -> Guidance:
    """Solve a building's flow problem, and give each person in it a route and a time to leave.

    Only those whom no hazard reaches may be told to wait.
    """
    if flow is None:
        return Guidance.none(building)
    trips = make_plan(flow.problem).trips
    route = np.full(len(building.ready_s), -1)
    route[flow.people[trips.person]] = trips.group
    leave_s = np.zeros(len(route))
    leave_s[flow.people[trips.person]] = trips.depart_s
    leave_s[building.tenability.untenable_s[building.occupants.node] < np.inf] = 0
    routes = [_sides_of(flow, trips.plan.route(group)) for group in range(len(trips.plan))]
    return Guidance(routes, route, leave_s)


def _sides_of(flow: OpeningNetwork, edges: Indices) -> list[tuple[int, float]]:
    sides = []
    latest_s = np.inf
    problem = flow.problem
    for edge in edges[::-1].tolist():
        latest_s = min(latest_s, problem.unsafe_s.item(edge))
        if (side := flow.side.item(edge)) >= 0:
            sides.append((side, latest_s))
        latest_s -= problem.time_s.item(edge)
    return sides[::-1]


def handed_on(guidance: Guidance, made_for: Building, building: Building) -> Guidance:
    """Give other people the orders of the nearest group in their room, in the same proportions.

    Args:
        guidance: The plan.
        made_for: The placement that it was made for.
        building: Another placement on the same floors.

    Returns:
        The same routes, for the people of `building`.
    """
    compartment, xy = building.layout.compartment, building.network.xy
    told = np.flatnonzero(made_for.is_planned)
    route = np.full(len(building.ready_s), -1)
    if not len(told):
        return guidance._replace(route=route, leave_s=0.0, takes_refuge=False)
    before = made_for.occupants.node[told]
    now = building.occupants.node
    group = building.groups_of(before)
    size = np.bincount(group)
    # A third coordinate puts different compartments far apart.
    spots = [np.column_stack([xy[nodes], 1e6 * compartment[nodes]]) for nodes in (before, now)]
    nearest = cKDTree(spots[0]).query(spots[1])[1]
    who = np.flatnonzero((compartment[before[nearest]] == compartment[now]) & building.is_planned)
    who = who[np.lexsort([building.ready_s[who], group[nearest[who]]])]
    told = told[np.lexsort([made_for.ready_s[told], group])]
    own = group[nearest[who]]
    count = np.bincount(own, minlength=len(size))
    # Each copies the one who was as far along the group's order of readiness.
    model = (np.cumsum(size) - size)[own] + (2 * ranks(count) + 1) * size[own] // (2 * count[own])
    leave_s = np.zeros(len(route))
    route[who] = guidance.route[told[model]]
    leave_s[who] = np.broadcast_to(guidance.leave_s, len(guidance.route))[told[model]]
    takes_refuge = np.zeros(len(route), bool)
    takes_refuge[who] = np.broadcast_to(guidance.takes_refuge, len(guidance.route))[told[model]]
    return guidance._replace(route=route, leave_s=leave_s, takes_refuge=takes_refuge)
