"""A run in the terms that streets share: groups with routes, and those who are not safe."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from routeq.evacuation.building.crowd import Run
from routeq.evacuation.building.graphs import components, firsts, runs
from routeq.evacuation.building.guidance import ORIGIN_M
from routeq.evacuation.building.names import Names
from routeq.evacuation.building.problem import Building
from routeq.evacuation.plan import Plan
from routeq.evacuation.problem import Category, Loss
from routeq.evacuation.simulation import Fate, Outcome, Trips
from routeq.kernels.arrays import Counts, Floats
from routeq.kernels.crowd import OVERCOME, STRANDED, WALKING

NO_WAY = "no open way leads to an exit"
CUT_OFF = "every way out was shut before they could pass"
NO_ROOM = "no exit that they can reach has room"
NOT_READY = "fire or smoke reached them before they set out"
CAUGHT = "fire or smoke caught them on their way, or cut it"
GRIDLOCK = "they are stuck in the crowd"


class Walks(NamedTuple):
    """Everybody's steps, one person after another."""

    first: Counts  # by person
    person: Counts  # by step taken, as are the next two
    step: Counts
    at_s: Floats  # when it was begun

    @classmethod
    def of(cls, run: Run) -> "Walks":
        taken = run.strides[np.argsort(run.strides["person"], kind="stable")]
        person, step = (taken[key].astype(np.int64) for key in ("person", "step"))
        return cls(firsts(person, len(run.state)), person, step, taken["at_s"].copy())

    def safe_but_exposed(self, building: Building, run: Run) -> int:
        """How many of the safe passed a place after it had become untenable."""
        late = self.at_s >= building.danger.untenable_s[building.layout.steps.tail[self.step]]
        return int(run.is_safe[np.unique(self.person[late])].sum())


def losses_of(building: Building, run: Run, names: Names) -> list[Loss]:
    """Largest first. Those in one room are counted together."""
    who = np.flatnonzero(~run.is_safe)
    state, node = run.state[who], run.node[who]
    used = np.bincount(run.exit[run.is_safe], minlength=len(building.exits))
    standing = np.array([not exit.unused for exit in building.exits])
    filled = np.flatnonzero(standing & (building.room - used < 1))
    kinds: list[tuple[Category, str]] = [
        ("overcome", NOT_READY),
        ("overcome", CAUGHT),
        ("trapped", GRIDLOCK),
        ("unsheltered", NO_ROOM),
        ("trapped", NO_WAY),
        ("trapped", CUT_OFF),
    ]
    cases = [
        (state == OVERCOME) & (run.end_s[who] <= run.start_s[who]),
        state == OVERCOME,
        state == WALKING,
        (state == STRANDED) & _joined(building, node, filled),
        node == building.occupants.node[who],
    ]
    counts, at = Counter[tuple[int, str]](), dict[tuple[int, str], int]()
    for kind, cell in zip(np.select(cases, range(5), 5).tolist(), node.tolist(), strict=True):
        counts[key := (kind, names.place(cell))] += 1
        at[key] = cell
    return [
        Loss(*kinds[kind], people, place, tuple(building.network.xy[at[kind, place]].tolist()))
        for (kind, place), people in counts.most_common()
    ]


def _joined(building: Building, nodes: Counts, exits: Counts) -> np.ndarray:
    """Whether each node is in one piece with any of some exits."""
    ports = building.layout.ports
    inner = ports.beyond >= 0
    piece = components(ports.zone[inner], ports.beyond[inner], len(building.layout.zones))
    return np.isin(
        piece[building.layout.zone[nodes]], piece[ports.zone[np.isin(ports.exit, exits)]]
    )


def outcome_of(building: Building, run: Run, walks: Walks | None = None) -> Outcome:
    """Of the safe. With `walks`, they are in groups, each shown by its shortest true walk."""
    who = np.flatnonzero(run.is_safe)
    none, never = np.zeros(0, np.int64), np.zeros(0)
    edges, group = none.astype(np.uint32), np.zeros(len(who), np.int64)
    plan = Plan(edges, none, none, edges, none, none, never, never, never, never)
    slack_s = np.full(len(run.state), np.inf)
    if walks is not None and len(who):
        heads = building.layout.steps.head[walks.step]
        np.minimum.at(slack_s, walks.person, building.danger.deadly_s[heads] - walks.at_s)
        plan, group = _groups(building, run, walks, who)
    one = np.ones(len(who), np.int64)
    trips = Trips(plan, group, one, who, run.start_s[who], run.guided[who])
    by_person = run.end_s[who], run.node[who], run.exit[who], run.changes[who] > 0, slack_s[who]
    stuck = tuple(np.unique(run.node[run.state == WALKING]).tolist())
    waited_s = np.broadcast_to(0.0, len(building.time_s))
    return Outcome(trips, one * Fate.SAFE, *by_person, waited_s, gridlock=stuck)


def _groups(building: Building, run: Run, walks: Walks, who: Counts) -> tuple[Plan, Counts]:
    """A group starts within a few metres in one zone, and passes the same gates."""
    layout, start, count = building.layout, building.occupants.node[who], len(run.state)
    marks = np.append(np.random.default_rng(0).integers(1, 2**36, len(layout.ports.zone)), 0)
    gates = np.bincount(walks.person, marks[layout.steps.port[walks.step]], count)[who]
    tile = np.floor(building.network.xy[start] / ORIGIN_M)
    keys = np.column_stack([layout.zone[start], tile, gates])
    group = np.unique(keys, axis=0, return_inverse=True)[1]
    walked_m = np.bincount(walks.person, layout.steps.length_m[walks.step], count)[who]
    order, first = np.lexsort([walked_m, group]), firsts(group, 0)
    shown = who[order[first[:-1]]]

    taken, owner = runs(walks.first, shown)
    steps = walks.step[taken]
    parts = layout.steps.edges[steps]
    length = np.bincount(owner, (parts >= 0).sum(axis=1)).astype(np.int64)
    flat = (parts[:, 0] < 0) | (parts[:, 1] >= 0)
    step_s = np.where(
        flat, layout.steps.length_m[steps] / building.usual_m_s, building.time_s[parts[:, 0]]
    )
    step_s *= building.pace[shown][owner]
    clock_s = np.cumsum(step_s)
    starts = owner.searchsorted(np.arange(len(shown)))
    clock_s -= (clock_s - step_s)[starts][owner]
    danger = building.danger
    closes_s = np.minimum(danger.shut_s[steps], danger.deadly_s[layout.steps.head[steps]])
    start_s = run.start_s[who[order]]
    plan = Plan(
        edges=parts[parts >= 0].astype(np.uint32),
        start=np.cumsum(length) - length,
        length=length,
        origin=building.occupants.node[shown].astype(np.uint32),
        exit=run.exit[shown],
        people=np.diff(first),
        time_s=np.add.reduceat(step_s, starts),
        latest_s=np.minimum.reduceat(closes_s - clock_s + step_s, starts).clip(0),
        from_s=np.minimum.reduceat(start_s, first[:-1]),
        until_s=np.maximum.reduceat(start_s, first[:-1]),
    )
    return plan, group
