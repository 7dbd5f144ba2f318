"""From the records of the observed edges to every edge's expected time.

A time is the map's, times three factors: a level, a pattern for the time of day, and what the
latest passages add. Edges share each with their street, and streets share the first two with their
road class, as in a hierarchical normal model.
"""

import math
from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.evidence import (
    DAY_S,
    USUAL_SD,
    Records,
    Settings,
    around,
    fading,
    gain,
    scatter,
    trust,
    usual_shape,
)
from routeq.kernels.jit import inline, kernel

UNSEEN_SD = 0.35
STALE_S = 7 * DAY_S
FRESH_S = 600.0
CLASS_STEP = 0.01  # a class moves in steps, so that one trip does not change every edge


class Kin(NamedTuple):
    """Which edges share evidence."""

    street: Indices  # by edge
    road_class: Indices  # by street


@kernel
def forecast(
    records: Records,
    edges: Indices,
    map_s: Floats,
    scale_s: Floats,
    kin: Kin,
    at: float,
    clock: float,
    settings: Settings,
) -> tuple[Floats, Floats]:
    """Each edge's expected time, and the standard deviation of one passage as a share of it."""
    count, streets = len(edges), kin.street[edges]
    weight, ratio = np.empty(count), np.empty(count)
    for row in range(count):
        record = records[row]
        age = abs(at - record["last"])
        unconfirmed = age / (age + STALE_S) * 4 / (record["count"] ** 2 + 4)
        weight[row] = record["level_weight"] * (1 - unconfirmed)
        ratio[row] = record["level"] / scale_s[edges[row]]
    sds = settings.class_sd, settings.street_sd, settings.edge_sd
    shared, own = _pool(weight, ratio, streets, kin, sds, settings)

    for row in range(count):
        record = records[row]
        near, time = around(record, clock, settings, True)
        weight[row] *= near / record["level_weight"]
        ratio[row] = time / (own[row] * scale_s[edges[row]])
    sds = settings.class_pattern_sd, settings.street_pattern_sd, settings.edge_pattern_sd
    shared_pattern, own_pattern = _pool(weight, ratio, streets, kin, sds, settings)

    seen, change = np.zeros(len(shared)), np.zeros(len(shared))
    for row in range(count):
        record = records[row]
        own[row] *= own_pattern[row]
        kept = fading(record, at, settings)
        weight[row] = ratio[row] = 0.0
        if kept > 0.01:
            live = record["live"] * usual_shape(record, clock, settings) / record["live_shape"]
            kept *= trust(record)
            weight[row] = max(kept, math.exp(-abs(at - record["last"]) / FRESH_S))
            ratio[row] = kept * (live / (own[row] * scale_s[edges[row]]) - 1)
            seen[streets[row]] += weight[row]
            change[streets[row]] += weight[row] * min(ratio[row], 4.0)
    for street in range(len(shared)):
        change[street] *= settings.live_sharing / (seen[street] + 1)
        shared[street] *= shared_pattern[street] * (1 + change[street])

    times, spreads = np.empty(len(map_s)), np.full(len(map_s), UNSEEN_SD)
    for edge in range(len(map_s)):
        times[edge] = map_s[edge] * shared[kin.street[edge]]
    for row in range(count):
        edge, record = edges[row], records[row]
        factor = own[row] * (1 + ratio[row] + (1 - weight[row]) * change[streets[row]])
        times[edge] = max(map_s[edge] + (factor - 1) * scale_s[edge], 0.01 * map_s[edge])
        noise, lasting = scatter(record)
        unsure = (UNSEEN_SD**2 - USUAL_SD**2) / (1 + record["count"])
        spreads[edge] = math.sqrt(noise + lasting + unsure)
    return times, spreads


@kernel
def _pool(
    weight: Floats,
    ratio: Floats,
    streets: Indices,
    kin: Kin,
    sds: tuple[float, float, float],
    settings: Settings,
) -> tuple[Floats, Floats]:
    """The factor of each street, and of each observed edge, given ratios and their precisions."""
    class_variance, street_variance, edge_variance = sds[0] ** 2, sds[1] ** 2, sds[2] ** 2
    count = len(kin.road_class)
    street_weight, street_ratio = np.zeros(count), np.zeros(count)
    for row in range(len(streets)):
        # One trip drives many edges of a street, so they tell less than independent ones would.
        share = weight[row] / (1 + weight[row] * edge_variance)
        street_weight[streets[row]] += share
        street_ratio[streets[row]] += share * min(ratio[row], 5.0)
    observed = np.flatnonzero(street_weight)
    for street in observed:
        street_ratio[street] /= street_weight[street]

    classes = kin.road_class.max() + 1
    by_class = np.ones(classes)
    for _ in range(4):  # reweighted, so that a few odd streets do not speak for their class
        pull, total, members = np.zeros(classes), np.zeros(classes), np.zeros(classes)
        for street in observed:
            kind, found = kin.road_class[street], street_ratio[street]
            gap = 2 * (found - by_class[kind]) / (found + by_class[kind])
            share = 1 / (street_variance + 1 / street_weight[street] + gap * gap / 3)
            pull[kind] += share
            total[kind] += share * (min(found, 3 * by_class[kind]) - 1)
            members[kind] += 1
        for kind in range(classes):
            if members[kind] >= 3:
                variance = class_variance * max(by_class[kind], 1.0) ** 2
                by_class[kind] = 1 + total[kind] * variance / (1 + pull[kind] * variance)
    for kind in range(classes):
        by_class[kind] = max(round(by_class[kind] / CLASS_STEP), 1) * CLASS_STEP

    shared = by_class[kin.road_class]
    for street in observed:
        shared[street] = _towards(
            shared[street], street_ratio[street], street_weight[street], street_variance, settings
        )
    own = np.empty(len(streets))
    for row in range(len(streets)):
        own[row] = _towards(shared[streets[row]], ratio[row], weight[row], edge_variance, settings)
    return shared, own


@inline
def _towards(
    prior: float, found: float, weight: float, variance: float, settings: Settings
) -> float:
    return prior + gain(weight, found / prior, variance, settings) * (found - prior)


@kernel
def join_streets(tail: Indices, head: Indices, label: Indices, most: int) -> Indices:
    """Join edges that follow each other and have the same label, other than 0, into streets.

    A street runs one way and has at most `most` edges. Returns each edge's street's first edge.
    """
    parent, size = np.arange(len(tail)).astype(np.uint32), np.ones(len(tail))
    first_in = np.zeros(max(tail.max(), head.max()) + 2, np.int64)
    for edge in range(len(tail)):
        first_in[head[edge] + 1] += 1
    for node in range(1, len(first_in)):
        first_in[node] += first_in[node - 1]
    for edge in range(len(tail)):
        for before in range(first_in[tail[edge]], first_in[tail[edge] + 1]):
            if label[edge] and label[before] == label[edge] and tail[before] != head[edge]:
                a, b = _root(parent, edge), _root(parent, before)
                if a != b and size[a] + size[b] <= most:
                    parent[max(a, b)], size[min(a, b)] = min(a, b), size[a] + size[b]
    for edge in range(len(tail)):
        parent[edge] = parent[parent[edge]]
    return parent


@inline
def _root(parent: Indices, edge: int) -> int:
    while parent[edge] != edge:
        edge = int(parent[edge])
    return edge
