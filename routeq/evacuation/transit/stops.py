"""Choosing few street corners at which everybody can be picked up, within a walk from home."""

import heapq
from typing import NamedTuple

import numpy as np

from routeq.evacuation.problem import Placement
from routeq.evacuation.transit.problem import has_deadlines, timed_roads
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.transit.timed_roads import QUEUED, SEEN, TimedRoads, new_search, reach
from routeq.modes import WALK
from routeq.network.network import Network
from routeq.ragged import firsts

NO_STOP = -1
FARTHEST_M = 5000.0  # from a home to its nearest road
_WHOLE_WALK = 0.5  # the worth of a stop to somebody who has the longest walk to it
_NAMELESS = 0.5  # and of one that is no corner of two named streets


class Corners(NamedTuple):
    """What the roads offer. Arrays by node of the roads."""

    network: Network
    is_kerb: Flags  # whether people may board there
    leave_by_s: Floats  # when a vehicle must leave; minus infinity if none can be there by then


class StopWalks(NamedTuple):
    """By person."""

    stop: Counts  # a node of the roads, or `NO_STOP`
    time_s: Floats
    length_m: Floats


def choose_stops(walkers: Placement, corners: Corners, walk_m: float) -> StopWalks:
    """Cover everybody with few stops, by the greedy rule for set cover.

    A stop serves a person who can walk to it ahead of the hazard, unless the hazard closes it
    sooner than a nearer one.

    Args:
        walkers: The people, on the footways.
        corners: Where vehicles can stop.
        walk_m: The longest walk, for all whose nearest junction is no farther than that.

    Returns:
        Each person's walk to the nearest of the chosen stops that serve them.
    """
    person, stop, time_s = _options(walkers, corners, walk_m)
    length_m = time_s / walkers.pace[person] * WALK.speed_m_s
    worth = 1 - (1 - _WHOLE_WALK) * np.minimum(length_m / max(walk_m, 1.0), 1.0)
    worth *= np.where(_is_named(corners.network)[stop], 1.0, _NAMELESS)
    is_chosen = _cover(person, stop, worth, len(corners.is_kerb))
    open_to = np.flatnonzero(is_chosen[stop])
    served, first = np.unique(person[open_to], return_index=True)  # The nearest comes first.
    count = len(walkers.ready_s)
    walks = StopWalks(np.full(count, NO_STOP), np.zeros(count), np.zeros(count))
    for by_person, by_option in zip(walks, (stop, time_s, length_m), strict=True):
        by_person[served] = by_option[open_to[first]]
    return walks


def _options(walkers: Placement, corners: Corners, walk_m: float) -> tuple[Counts, Counts, Floats]:
    """Pairs of a person and a stop that could serve them, with the walk, which rises for each."""
    footways = _Footways(walkers, corners)
    home = np.repeat(walkers.origins, walkers.people).tolist()
    access_s = np.broadcast_to(walkers.access_s, len(walkers.network.xy))
    stops, times_s = [np.zeros(0, np.int64)], [np.zeros(0)]
    for node, ready_s, pace in zip(home, walkers.ready_s, walkers.pace, strict=True):
        longest_s = max(walk_m / WALK.speed_m_s * pace - access_s[node], 0.0)
        stop, time_s = footways.kerbs_near(node, ready_s, pace, longest_s)
        leave_by_s = corners.leave_by_s[stop]
        serves = (ready_s + time_s < leave_by_s) & (ready_s <= walkers.node_unsafe_s[node])
        if serves.any():
            serves &= leave_by_s >= leave_by_s[serves][0]
        stops.append(stop[serves])
        times_s.append(time_s[serves])
    person = np.repeat(np.arange(len(home)), np.array([len(own) for own in stops[1:]], np.int64))
    return person, np.concatenate(stops), np.concatenate(times_s)


class _Footways:
    """Searches from homes to the junctions that the footways share with the roads."""

    def __init__(self, walkers: Placement, corners: Corners) -> None:
        network = walkers.network
        self._walkers = walkers
        self._search = new_search(network.moves)
        self._by_pace: dict[float, TimedRoads] = {}
        self._is_threatened = has_deadlines(walkers)
        self._last: tuple[tuple[float, ...], tuple[Counts, Floats]] | None = None
        self._kerb = np.full(len(network.xy), NO_STOP)
        kerbs = np.flatnonzero(corners.is_kerb)
        for kerb, node_id in zip(kerbs, corners.network.node_ids[kerbs].tolist(), strict=True):
            if (node := network.node_of.get(node_id)) is not None:
                self._kerb[node] = kerb

    def kerbs_near(
        self, node: int, ready_s: float, pace: float, longest_s: float
    ) -> tuple[Counts, Floats]:
        """Those within a walk, or else the nearest, and the time to each, which rises."""
        start_s = float(ready_s) if self._is_threatened else 0.0
        key = node, start_s, pace
        if self._last is None or self._last[0] != key:  # Neighbours come one after another.
            kerb, time_s = self._within(node, start_s, pace, longest_s)
            until_s = max(longest_s, 60.0)
            while not len(kerb) and until_s < FARTHEST_M / WALK.speed_m_s * pace:
                until_s *= 2
                kerb, time_s = self._within(node, start_s, pace, until_s)
                kerb = kerb[:1]
                time_s = time_s[:1]
                if not self._search.counts[QUEUED] and self._seen_s().max() <= start_s + until_s:
                    break
            self._last = key, (kerb, time_s)
        return self._last[1]

    def _seen_s(self) -> Floats:
        search = self._search
        return search.arrival_s[search.seen[: search.counts[SEEN]]]

    def _within(
        self, node: int, start_s: float, pace: float, longest_s: float
    ) -> tuple[Counts, Floats]:
        walkers, search = self._walkers, self._search
        moves = walkers.network.moves
        if pace not in self._by_pace:
            self._by_pace[pace] = timed_roads(walkers, pace=pace)
        state = int(moves.first_state[node])
        reach(self._by_pace[pace], search, state, start_s, start_s + longest_s, NO_STOP, NO_STOP)
        kerb = self._kerb[moves.node[search.seen[: search.counts[SEEN]]]]
        time_s = self._seen_s() - start_s
        near = np.flatnonzero((kerb != NO_STOP) & (time_s <= longest_s))
        near = near[np.argsort(time_s[near], kind="stable")]
        return kerb[near], time_s[near]


def _is_named(network: Network) -> Flags:
    """By node: whether streets of two names meet there."""
    if "name" not in network.edge_texts:
        return np.zeros(len(network.xy), bool)
    name = np.tile(network.edge_texts["name"].astype(np.int64), 2)
    node = np.append(network.tail, network.head).astype(np.int64)
    pairs = np.unique((node * len(network.texts) + name)[name > 0])
    return np.asarray(np.bincount(pairs // len(network.texts), minlength=len(network.xy)) > 1)


def _cover(person: Counts, stop: Counts, worth: Floats, nodes: int) -> Flags:
    """By node: whether it is chosen. Each choice is worth most to those who have no stop yet."""
    order = np.argsort(stop, kind="stable")
    first = firsts(stop, nodes)
    is_waiting = np.ones(person.max(initial=0) + 1, bool)
    is_chosen = np.zeros(nodes, bool)
    total = np.bincount(stop, worth, nodes)
    heap = sorted((-float(total[node]), int(node)) for node in np.flatnonzero(total))
    while heap:  # A stop's worth only falls, so it is worked out again only when it leads.
        _, node = heapq.heappop(heap)
        own = order[first[node] : first[node + 1]]
        now = float(worth[own][is_waiting[person[own]]].sum())
        if now and heap and now < -heap[0][0]:
            heapq.heappush(heap, (-now, node))
        elif now:
            is_chosen[node] = True
            is_waiting[person[own]] = False
    return is_chosen
