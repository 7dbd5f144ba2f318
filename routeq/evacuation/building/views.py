"""A run as plain arrays to draw: maps by node, a replay, and a row for each door."""

from typing import NamedTuple

import numpy as np

from routeq.evacuation.building.accounts import Walks
from routeq.evacuation.building.crowd import Run
from routeq.evacuation.building.graphs import firsts, network_of
from routeq.evacuation.building.names import Names
from routeq.evacuation.building.problem import Building
from routeq.kernels.arrays import Counts, Floats
from routeq.kernels.crowd import OVERCOME, SAFE
from routeq.learning.values import Ends, Values

MOST_FRAMES = 100
MOST_DOTS = 300_000  # in all frames together
STANDING, WALKING, FALLEN = range(3)
_REGULAR_SHARE = 0.95  # frames are evenly spaced until this many are done, and then spread out


class Ways(NamedTuple):
    """By node: the walk to the nearest exit at the usual speed, with no queue."""

    time_s: Floats  # inf where there is none
    toward: Counts  # the next node on it, or the node itself


class Frame(NamedTuple):
    """Those who are inside at one moment."""

    at_s: float
    person: Counts
    xy: Floats
    level: Floats
    doing: Counts  # STANDING, WALKING or FALLEN


class Door(NamedTuple):
    """A door, a neck, a flight or an exit that somebody passed."""

    name: str
    kind: str
    level: float
    xy: tuple[float, float]
    width_m: float
    capacity_per_s: float
    people: int
    flow_per_s: float | None  # between the first to pass and the last
    longest_queue: int
    waited_s: float  # summed over people
    last_s: float
    edge: int  # one that crosses it, or -1


class Floorways:
    """The learner's values over every step of a building."""

    def __init__(self, building: Building) -> None:
        steps, self.building = building.layout.steps, building
        inner = np.flatnonzero(steps.edges[:, 0] >= 0)
        self.inner, self.out = (
            inner[np.argsort(steps.head[inner], kind="stable")],
            np.flatnonzero(steps.edges[:, 0] < 0),
        )
        self.time_s = steps.length_m / building.usual_m_s
        plain = (steps.edges[:, 0] >= 0) & (steps.edges[:, 1] < 0) & (steps.port >= 0)
        self.time_s[plain] = building.time_s[steps.edges[plain, 0]]
        ends = steps.tail[self.inner], steps.head[self.inner]
        self.network = network_of(
            building.network, *ends, self.time_s[self.inner], len(building.layout.zone)
        )

    def clear(self) -> Ways:
        """On a day with no fire, and every exit open."""
        return self._ways(self.time_s)

    def at(self, time_s: float, *, wary: bool = True) -> Ways:
        """Round what is shut by a time. If `wary`, a metre in smoke or near fire counts more."""
        danger, head = self.building.danger, self.building.layout.steps.head
        cost = np.where(danger.shut_s > time_s, self.time_s, np.inf)
        if wary:
            pessimism = self.building.crowd.pessimism
            cost *= danger.weight(time_s, danger.extinction(time_s), pessimism)[head]
        return self._ways(cost)

    def _ways(self, cost: Floats) -> Ways:
        goals = Ends(self.building.layout.steps.tail[self.out].astype(np.uint32), cost[self.out])
        values = Values(self.network, cost[self.inner], goals)
        heads = np.append(self.network.head, 0)[values.choice.clip(0)]
        return Ways(values.value, np.where(values.choice >= 0, heads, np.arange(len(heads))))


def replay(building: Building, run: Run, walks: Walks) -> list[Frame]:
    """A long tail of late starters gets few frames, and a very large crowd is sampled."""
    ended = np.sort(run.end_s[(run.state == SAFE) | (run.state == OVERCOME)])
    busy_s = max(float(np.quantile(ended, _REGULAR_SHARE)), 1.0) if len(ended) else 1.0
    last_s = max(run.last_arrival_s, busy_s)
    regular = round(MOST_FRAMES * max(busy_s / last_s, 0.85))
    times = np.append(
        np.linspace(0, busy_s, regular), np.linspace(busy_s, last_s, MOST_FRAMES - regular + 1)
    )
    times = np.unique(np.ceil(times) if busy_s > MOST_FRAMES else np.ceil(times * 2) / 2)
    gone_s = np.where(run.is_safe, run.end_s, np.inf)
    every = int(times.searchsorted(gone_s).sum()) // MOST_DOTS + 1
    shown = np.flatnonzero((np.arange(len(gone_s)) % every == 0) | ~run.is_safe)

    network, steps, layout = building.network, building.layout.steps, building.layout
    span_s = times[-1] + walks.at_s.max(initial=0) + 1
    keys, at_s = walks.person * span_s + walks.at_s, np.append(walks.at_s, 0)
    tail, head = (np.append(end[walks.step], 0) for end in (steps.tail, steps.head))
    # Several may share a cell, so each keeps a place of their own within it.
    aside = np.random.default_rng(0).uniform(-0.5, 0.5, (len(gone_s), 2))
    room_m = np.minimum(layout.clearance_m, max(network.cell_m or 0, 0.5))
    frames = []
    for time_s in times.tolist():
        who = shown[gone_s[shown] > time_s]
        taken = keys.searchsorted(who * span_s + time_s, "right") - 1
        moved, is_last = taken >= walks.first[who], taken + 1 == walks.first[who + 1]
        until_s = np.where(is_last, run.end_s[who], at_s[taken + 1])
        share = ((time_s - at_s[taken]) / np.maximum(until_s - at_s[taken], 1e-9)).clip(0, 1)
        start, end = (np.where(moved, e[taken], building.occupants.node[who]) for e in (tail, head))
        xy = network.xy[start] + share[:, None] * (network.xy[end] - network.xy[start])
        xy += aside[who] * np.minimum(room_m[start], room_m[end])[:, None]
        fallen = (run.state[who] == OVERCOME) & (run.end_s[who] <= time_s)
        doing = np.where(fallen, FALLEN, np.where(moved, WALKING, STANDING))
        frames.append(
            Frame(time_s, who, xy, network.level[np.where(share < 0.5, start, end)], doing)
        )
    return frames


def needed_s(building: Building, run: Run, walks: Walks) -> Floats:
    """By node: when the last person left its patch. NaN if nobody was there, inf if one stayed."""
    patch = building.layout.patches.of_node
    last_s = np.full(patch.max() + 1, np.nan)
    np.fmax.at(last_s, patch[building.layout.steps.tail[walks.step]], walks.at_s)
    np.fmax.at(last_s, patch[run.node], np.where(run.is_safe, run.end_s, np.inf))
    return np.asarray(last_s[patch])


def doors(building: Building, run: Run, walks: Walks, names: Names) -> list[Door]:
    """Those at which most time was lost come first."""
    layout, steps = building.layout, building.layout.steps
    taken = np.flatnonzero(steps.port[walks.step] >= 0)
    gate = layout.ports.gate[steps.port[walks.step[taken]]]
    taken, first = taken[np.lexsort([walks.at_s[taken], gate])], firsts(gate, len(layout.gates))
    found = []
    for index in np.unique(gate).tolist():
        passed, about = taken[first[index] : first[index + 1]], layout.gates[index]
        step, (from_s, last_s) = walks.step[passed[0]], walks.at_s[passed[[0, -1]]].tolist()
        found.append(
            Door(
                name=names.gate(index, steps.tail[step], steps.head[step]),
                kind=about.kind,
                level=about.level,
                xy=about.shape.centroid.coords[0],
                width_m=about.width_m,
                capacity_per_s=building.gate_per_s.item(index),
                people=len(passed),
                flow_per_s=(len(passed) - 1) / (last_s - from_s) if last_s > from_s else None,
                longest_queue=int(run.gates["longest_queue"][index]),
                waited_s=float(run.gates["waited_s"][index]),
                last_s=last_s,
                edge=int(steps.edges[step, 0]),
            )
        )
    return sorted(found, key=lambda door: (-door.waited_s, -door.people))
