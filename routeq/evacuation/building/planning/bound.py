"""The streets' lower bound, on the network of gates."""

import numpy as np

from routeq.evacuation.building.layout.legs import Legs
from routeq.evacuation.building.planning.cost_to_go import CostToGo
from routeq.evacuation.building.planning.gate_network import gate_network
from routeq.evacuation.building.problem import Building
from routeq.evacuation.plan import Plan
from routeq.evacuation.planning.bound import lower_bound_s
from routeq.evacuation.planning.policies import toward
from routeq.evacuation.simulation import Fate, Outcome, Trips
from routeq.kernels.arrays import Counts

_MOST_CUTS = 200  # the first many only find the walks that are too long


def least_time_s(building: Building, people: Counts) -> float:
    """No plan brings these people out sooner: by their queues, or by the longest walk alone."""
    walk_s = CostToGo(building).at(0.0, wary=False).time_s[building.occupants.node]
    alone_s = building.ready_s + walk_s * building.least_pace
    return max(flow_bound_s(building, people), float(alone_s[people].max(initial=0.0)))


def flow_bound_s(building: Building, people: Counts) -> float:
    """For those of some people who have a way out, with every walk at its shortest."""
    if not len(people):
        return 0.0
    legs = Legs(building.layout, building.danger.shut_s, np.ones(len(building.layout.zone)), 0.0)
    problem = gate_network(building, people, legs, least=True).problem
    count, groups = len(people), len(problem.origins)
    to_go_s = toward(problem, problem.open_time_s(), problem.room > 0).value[problem.origins]
    none, zero = np.zeros(groups, np.int64), np.zeros(groups)
    edges = np.zeros(0, np.uint32)
    plan = Plan(edges, none, none, problem.origins, none, problem.people, zero, zero, zero, zero)
    group, one = np.repeat(np.arange(groups), problem.people), np.ones(count, np.int64)
    trips = Trips(plan, group, one, np.arange(count), problem.ready_s, one > 0)
    times, fate = problem.ready_s, np.where(to_go_s[group] < np.inf, Fate.SAFE, Fate.CUT_OFF)
    outcome = Outcome(trips, fate, times, one * 0, one * 0, one < 0, times, times)
    return lower_bound_s(problem, outcome, most_cuts=_MOST_CUTS)
