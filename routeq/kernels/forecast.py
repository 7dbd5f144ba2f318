"""From the readings of the observed edges to every edge's expected time.

A time is the map's, times three factors: a level, a pattern for the time of day, and what the
latest passages add. Edges share each with their street, and streets share the first two with their
road class, as in a hierarchical normal model. Waits are not in it.
"""

from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.jams import Roads
from routeq.kernels.jit import inline, kernel
from routeq.kernels.readings import UNSEEN_SD
from routeq.kernels.records import Priors, Records, gain, gap

CLASS_STEP = 0.01  # a class moves in steps, so that one trip does not change every edge
LEAST_STREETS = 3  # that may speak for their class
WITNESSES = 25.0
MOST_SHARED = 5.0  # the largest factor that an edge passes on to others


class Kin(NamedTuple):
    """Which edges share evidence."""

    street: Indices  # by edge
    road_class: Indices  # by street


class Found(NamedTuple):
    """By record: a ratio to what was expected, its precision, and how well it is confirmed."""

    ratio: Floats
    weight: Floats
    confirmed: Floats
    street: Indices


@kernel
def forecast(
    readings: Records, edges: Indices, roads: Roads, map_s: Floats, kin: Kin, priors: Priors
) -> tuple[Floats, Floats]:
    """Each edge's expected time, and the standard deviation of one passage as a share of it.

    `edges` has the edge of each reading. `map_s` may be zero, and `roads.map_s` never is.
    """
    shared, own = _usual(readings, edges, roads.map_s, kin, priors)
    # What the latest passages add: by record, by street and by node.
    extra = np.zeros(len(edges))
    along, seen = np.zeros(len(shared)), np.zeros(len(shared))
    queue = np.zeros(max(roads.tail.max(), roads.head[-1]) + 1)
    for row, edge in enumerate(edges):
        reading, street = readings[row], kin.street[edge]
        if reading["live"] > 0:
            extra[row] = reading["kept"] * (reading["live"] / (own[row] * roads.map_s[edge]) - 1)
            passed_on = min(extra[row], MOST_SHARED - 1)
            seen[street] += reading["fresh"]
            along[street] += reading["fresh"] * passed_on
            if reading["is_sudden"]:
                for node in (roads.tail[edge], roads.head[edge]):
                    queue[node] = max(queue[node], priors.junction_sharing / 2 * passed_on)
    for street in range(len(shared)):
        along[street] *= priors.street_sharing / (seen[street] + 1)

    times, sds = np.empty(len(map_s)), np.full(len(map_s), UNSEEN_SD)
    for edge in range(len(map_s)):
        street = kin.street[edge]
        nearby = along[street] + queue[roads.tail[edge]] + queue[roads.head[edge]]
        times[edge] = map_s[edge] * shared[street] * (1 + nearby)
    for row, edge in enumerate(edges):
        nearby = along[kin.street[edge]] + queue[roads.tail[edge]] + queue[roads.head[edge]]
        factor = own[row] * (1 + extra[row] + (1 - readings[row]["fresh"]) * nearby)
        times[edge] = max(map_s[edge] + (factor - 1) * roads.map_s[edge], 0.01 * map_s[edge])
        sds[edge] = readings[row]["sd"]
    return times, sds


@inline
def _usual(
    readings: Records, edges: Indices, map_s: Floats, kin: Kin, priors: Priors
) -> tuple[Floats, Floats]:
    """The level times the pattern: by street, and by record."""
    count, witnessed = len(edges), np.zeros(kin.road_class.max() + 1)
    found = Found(np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.uint32))
    for row, edge in enumerate(edges):
        reading, street = readings[row], kin.street[edge]
        found.confirmed[row], found.street[row] = reading["confirmed"], street
        found.weight[row] = reading["level_weight"] * reading["unfaded"]
        found.ratio[row] = reading["level"] / map_s[edge]
        witnessed[kin.road_class[street]] += reading["is_witness"]
    sds = priors.class_sd, priors.street_sd, priors.edge_sd
    shared, own = _pool(found, kin.road_class, sds, priors.level_tail)

    # Once a class has been seen at this time on this kind of day, its edges need no hint.
    hints = 1 / (1 + (witnessed / WITNESSES) ** 2)
    for row, edge in enumerate(edges):
        reading, hinted = readings[row], hints[kin.road_class[found.street[row]]]
        weight = reading["weight"] + hinted * reading["hint_weight"]
        total = reading["total"] + hinted * reading["hint_total"]
        found.weight[row] = weight * reading["unfaded"]
        found.ratio[row] = total / (weight * own[row] * map_s[edge]) if weight > 0 else 1.0
    sds = priors.class_pattern_sd, priors.street_pattern_sd, priors.edge_pattern_sd
    shared_pattern, own_pattern = _pool(found, kin.road_class, sds, priors.pattern_tail)
    return shared * shared_pattern, own * own_pattern


@kernel
def _pool(
    found: Found, road_class: Indices, sds: tuple[float, float, float], tail: float
) -> tuple[Floats, Floats]:
    """The factor of each street, and of each observed edge."""
    count = len(road_class)
    streets = Found(np.zeros(count), np.zeros(count), np.zeros(count), found.street)
    for row, street in enumerate(found.street):
        share = found.weight[row] / (1 + found.weight[row] * sds[2] ** 2)
        if share > 0:
            streets.weight[street] += share
            step = min(found.ratio[row], MOST_SHARED) - streets.ratio[street]
            streets.ratio[street] += step * share / streets.weight[street]
            streets.confirmed[street] = max(streets.confirmed[street], found.confirmed[row])
    by_class = _classes(streets, road_class, sds[0], sds[1])
    shared, own = np.empty(count), np.empty(len(found.street))
    for street in range(count):
        shared[street] = _towards(by_class[road_class[street]], streets, street, sds[1], tail)
    for row, street in enumerate(found.street):
        own[row] = _towards(shared[street], found, row, sds[2], tail)
    return shared, own


@inline
def _classes(streets: Found, road_class: Indices, class_sd: float, street_sd: float) -> Floats:
    count, observed = road_class.max() + 1, np.flatnonzero(streets.weight)
    factor, members = np.ones(count), np.zeros(count)
    for _ in range(4):  # reweighted, so that a few odd streets do not speak for their class
        pull, total, members = np.zeros(count), np.zeros(count), np.zeros(count)
        for street in observed:
            kind, ratio = road_class[street], streets.ratio[street]
            odd = gap(ratio / factor[kind]) ** 2 / 3
            share = 1 / (street_sd**2 + 1 / streets.weight[street] + odd)
            pull[kind] += share
            total[kind] += share * (min(ratio, 3 * factor[kind]) - 1)
            members[kind] += 1
        for kind in range(count):
            if members[kind] >= LEAST_STREETS:
                variance = (class_sd * max(factor[kind], 1.0)) ** 2
                factor[kind] = 1 + total[kind] * variance / (1 + pull[kind] * variance)
    for kind in range(count):
        # The streets of one slow route are no fair sample: a large claim needs many witnesses.
        believed = members[kind] / (members[kind] + WITNESSES * gap(factor[kind]) ** 2 + 1e-9)
        factor[kind] = max(round((1 + believed * (factor[kind] - 1)) / CLASS_STEP), 1) * CLASS_STEP
    return factor


@inline
def _towards(prior: float, found: Found, index: int, sd: float, tail: float) -> float:
    if found.weight[index] == 0:
        return prior
    ratio: float = found.ratio[index]
    step = gain(found.weight[index], ratio / prior, sd * sd, tail * found.confirmed[index])
    return prior + step * (ratio - prior)
