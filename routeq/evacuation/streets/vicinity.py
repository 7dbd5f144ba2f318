"""Planning and simulating on just the roads round a zone, however large the map is.

Those who have left a zone are followed only so far (`ways_on.py`). The roads beyond are dropped
only if nobody's safety can depend on them: each person either cannot get there without passing an
exit that would take them, or has a way that nothing threatens. No way is ever added.
"""

from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from routeq.evacuation.assignment.policies import toward
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import Exit, Problem, RoadChanges, RoadsBeyond
from routeq.evacuation.simulation import Outcome, RoadUse, Trips
from routeq.evacuation.streets.exits import NO_WAY_ON
from routeq.kernels.arrays import Flags, Indices
from routeq.kernels.traffic.junctions import Junctions
from routeq.network.network import Network
from routeq.network.parts import Subnetwork, Subset, part_of
from routeq.ragged import offsets, ranges

MOST_SHARE = 0.5  # of the map's nodes. With more, little would be saved.
_DROPPED = -2  # the edge of a turn that leaves the vicinity; -1 is taken to mean none


class Vicinity(NamedTuple):
    """A problem on a part of its network."""

    problem: Problem
    part: Subnetwork
    turns: Subset

    def inward(self, trips: Trips) -> Trips | None:
        """Trips on the whole network as trips here. None if a route goes farther."""
        _, nodes, edges, _ = self.part
        plan = _packed(trips.plan)
        if not (edges.has(plan.edges).all() and nodes.has(plan.origin).all()):
            return None
        own = replace(plan, edges=edges.inward(plan.edges), origin=nodes.inward(plan.origin))
        return replace(trips, plan=own)

    def outward(self, outcome: Outcome, trips: Trips | None = None) -> Outcome:
        """An outcome here as one on the whole network, where its trips may be known already."""
        edges, use = self.part.edges, outcome.use
        assert use is not None
        return replace(
            outcome,
            trips=trips or replace(outcome.trips, plan=self._whole_plan(outcome.trips.plan)),
            node=self.part.nodes.outward(outcome.node),
            waited_s=edges.spread(outcome.waited_s),
            queues=tuple(own._replace(edges=edges.outward(own.edges)) for own in outcome.queues),
            gridlock=tuple(edges.kept[list(outcome.gridlock)].tolist()),
            use=RoadUse(
                edges.spread(use.people), edges.spread(use.held), self.turns.spread(use.turning)
            ),
        )

    def _whole_plan(self, plan: Plan) -> Plan:
        _, nodes, edges, _ = self.part
        plan = _packed(plan)
        return replace(plan, edges=edges.outward(plan.edges), origin=nodes.outward(plan.origin))


_vicinities: "WeakKeyDictionary[Problem, Vicinity | None]" = WeakKeyDictionary()
_last_parts: "WeakKeyDictionary[Network, tuple[Flags, Subnetwork]]" = WeakKeyDictionary()


def vicinity_of(problem: Problem) -> Vicinity | None:
    """The part of a problem that its people can touch. None if that may be most of the map."""
    if problem not in _vicinities:
        _vicinities[problem] = _cut_out(problem)
    return _vicinities[problem]


def _cut_out(problem: Problem) -> Vicinity | None:
    onward = problem.onward
    if not onward or problem.others or problem.has_buses or not len(problem.origins):
        return None
    is_beyond = onward.is_beyond
    if is_beyond.mean() < 1 - MOST_SHARE or is_beyond[problem.origins].any():
        return None
    part = _near_part(problem.network, is_beyond)
    changes = problem.road_changes
    if changes and not part.edges.has(changes.edges).all():
        return None
    junctions, turns = None, Subset(np.zeros(0, np.int64), 0)
    if problem.junctions:
        junctions, turns = _junctions(problem.junctions, part.edges)
    nodes, edges = part.nodes.kept, part.edges.kept
    taken_over = problem.taken_over[part.edges.has(problem.taken_over).all(axis=1)]
    own = replace(
        problem,
        network=part.network,
        time_s=problem.time_s[edges],
        unsafe_s=problem.unsafe_s[edges],
        capacity_per_s=problem.capacity_per_s[edges],
        storage=problem.storage[edges],
        slowed=_at(problem.slowed, edges),
        node_unsafe_s=problem.node_unsafe_s[nodes],
        access_s=_at(problem.access_s, nodes),
        leave_home_by_s=_at(problem.leave_home_by_s, nodes),
        origins=part.nodes.inward(problem.origins),
        exits=tuple(_exit(exit, part.nodes) for exit in problem.exits),
        taken_over=part.edges.inward(taken_over),
        junctions=junctions,
        road_changes=changes and _changes(changes, part.edges, turns),
        onward=_onward(onward, part),
    )
    has_exits = all(exit.unused or not is_beyond[exit.nodes].any() for exit in problem.exits)
    return Vicinity(own, part, turns) if has_exits and _is_enclosed(own) else None


def _near_part(network: Network, is_beyond: Flags) -> Subnetwork:
    """With the first nodes beyond, where people are let go. A problem's variants share it."""
    last = _last_parts.get(network)
    if last is None or not np.array_equal(last[0], is_beyond):
        is_kept = ~is_beyond
        is_kept[network.head[is_kept[network.tail]]] = True
        last = _last_parts[network] = is_beyond, part_of(network, is_kept)
    return last[1]


def _is_enclosed(problem: Problem) -> bool:
    """Whether those in doubt can get to what lies beyond only by an exit that would take them."""
    assert problem.onward is not None
    if not len(origins := _in_doubt(problem)):
        return True
    network = problem.network
    nodes = len(network.xy)
    # A road out is shut only once nothing leads from it to beyond, at the times that were placed.
    keeps_to_times = not problem.road_changes and problem.pace.min() >= 1
    is_an_end = np.zeros(nodes, bool)
    for exit in problem.exits:
        takes_all = exit.capacity == exit.flow_per_h == np.inf
        takes_all &= not (exit.last_stretch_s or exit.waits)
        lasts = not exit.unused and exit.cut_off_s == np.inf
        shuts_with_the_way_on = exit.leaves_zone and exit.unused in ("", NO_WAY_ON)
        is_an_end[exit.nodes] |= takes_all and (lasts or (keeps_to_times and shuts_with_the_way_on))
    leads_on = (problem.unsafe_s > 0) & ~is_an_end[network.tail]
    ends = network.tail[leads_on], network.head[leads_on]
    links = scipy.sparse.csr_array((np.ones(leads_on.sum()), ends), shape=(nodes, nodes))
    steps = dijkstra(links, indices=origins, min_only=True)
    return bool(np.isinf(steps[problem.onward.is_beyond]).all())


def _in_doubt(problem: Problem) -> Indices:
    """The origins that may need a long way round: all, unless time and room are no object."""
    deadlines = problem.unsafe_s[problem.unsafe_s > 0], problem.node_unsafe_s, problem.reach_by_s
    limits = np.concatenate([*deadlines, problem.room[problem.room > 0]])
    if problem.road_changes or problem.exit_waits or np.isfinite(limits[limits > 0]).any():
        return problem.origins
    to_go_s = toward(problem, problem.open_time_s(), problem.room > 0).value
    return np.asarray(problem.origins[np.isinf(to_go_s[problem.start_states])])


def _packed(plan: Plan) -> Plan:
    """The same plan with nothing between its routes, where the planner leaves any numbers."""
    counts = plan.length + plan.way_on
    return replace(plan, edges=plan.edges[ranges(plan.start, counts)], start=offsets(counts)[:-1])


def _at(values: Any, indices: np.ndarray) -> Any:
    """Some of an array. One value for all, or None, stays as it is."""
    return values[indices] if np.ndim(values) else values


def _exit(exit: Exit, nodes: Subset) -> Exit:
    return exit._replace(nodes=nodes.inward(exit.nodes[nodes.has(exit.nodes)]), spots=())


def _onward(onward: RoadsBeyond, part: Subnetwork) -> RoadsBeyond:
    edges, start, length = onward.usual_routes
    return RoadsBeyond(
        onward.roads[part.edges.kept],
        onward.goals._replace(states=part.states.inward(onward.goals.states)),
        onward.is_beyond[part.nodes.kept],
        (part.edges.inward(edges), start, length),
    )


def _junctions(junctions: Junctions, edges: Subset) -> tuple[Junctions, Subset]:
    approaches = junctions.approaches[edges.kept]
    first, stop = approaches["first_turn"], approaches["stop_turn"]
    kept = Subset(ranges(first, stop - first), len(junctions.turns))
    turns = junctions.turns[kept.kept]
    turns["edge"] = np.where(edges.has(turns["edge"]), edges.inward(turns["edge"]), _DROPPED)
    return Junctions(_renumbered(approaches, edges, kept), turns), kept


def _changes(changes: RoadChanges, edges: Subset, turns: Subset) -> RoadChanges:
    approaches = _renumbered(changes.approaches.copy(), edges, turns)
    return changes._replace(edges=edges.inward(changes.edges), approaches=approaches)


def _renumbered(approaches: np.ndarray, edges: Subset, turns: Subset) -> np.ndarray:
    for end in "first", "stop":
        approaches[f"{end}_turn"] = turns.inward(approaches[f"{end}_turn"])
        approaches[f"{end}_rival"] = edges.inward(approaches[f"{end}_rival"])
    return approaches
