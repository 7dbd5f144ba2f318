"""Cutting ways into the stretches between junctions, for all ways at once."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.geo import Floats, distance_m
from routeq.readers.osm.extract import Way

Ints = NDArray[np.int64]


class Segments(NamedTuple):
    """One row for each stretch, in its way's order of nodes."""

    way: Ints  # an index into the ways that were cut
    ends: Ints  # the first and last node's ids
    ends_xy: Floats
    length_m: Floats
    lines: NDArray[np.object_]


def cut(ways: Sequence[Way], barriers: Collection[int], via_nodes: Collection[int]) -> Segments:
    """Cut at shared nodes, barriers and via nodes, and on both sides of a node that is absent."""
    ids = np.fromiter(chain.from_iterable(way.nodes for way in ways), np.int64)
    xy = np.frombuffer(b"".join(way.xy for way in ways)).reshape(-1, 2)
    way = np.repeat(np.arange(len(ways)), [len(way.nodes) for way in ways])

    stutters = np.zeros(len(ids), bool)
    stutters[1:] = (ids[1:] == ids[:-1]) & (way[1:] == way[:-1])
    ids, xy, way = ids[~stutters], xy[~stutters], way[~stutters]

    # A link joins a point to the next one.
    present = ~np.isnan(xy[:, 0])
    links = np.flatnonzero((way[1:] == way[:-1]) & present[1:] & present[:-1])
    is_cut = np.ones(len(ids), bool)
    is_cut[np.intersect1d(links, links + 1, assume_unique=True)] = False
    _, node, uses = np.unique(ids, return_inverse=True, return_counts=True)
    is_cut |= (uses[node] > 1) | np.isin(ids, [*barriers, *via_nodes])

    first, last = links[is_cut[links]], links[is_cut[links + 1]] + 1
    link_m = distance_m(xy[links], xy[links + 1], on_earth=True)
    length_m = np.bincount(np.cumsum(is_cut[links]) - 1, link_m)
    sizes = last - first + 1
    segment = np.repeat(np.arange(len(first)), sizes)
    points = np.arange(len(segment)) + (first - (np.cumsum(sizes) - sizes))[segment]
    lines = shapely.linestrings(xy[points], indices=segment)

    tips = np.column_stack([first, last])
    ends = _parted(ids[tips], barriers, free_id=int(ids.min(initial=0)) - 1)
    return Segments(way[first], ends, xy[tips], length_m.astype(np.float64), lines)


def _parted(ends: Ints, barriers: Collection[int], free_id: int) -> Ints:
    """Give each side of a barrier a node of its own: one keeps OSM's id, the rest count down."""
    flat = ends.ravel()
    at_barrier = np.flatnonzero(np.isin(flat, list(barriers)))
    further_sides = np.delete(at_barrier, np.unique(flat[at_barrier], return_index=True)[1])
    flat[further_sides] = free_id - np.arange(len(further_sides))
    return flat.reshape(-1, 2)
