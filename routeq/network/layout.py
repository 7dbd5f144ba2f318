"""Laying a network out in space: the order of nodes, the bends of edges, and a tree of bounds."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from routeq.errors import InputError
from routeq.geo import Shape
from routeq.kernels.arrays import Flags, Floats, Indices, Links
from routeq.kernels.lines import LEAF_EDGES

Rows = NDArray[np.intp]


def offsets(counts: NDArray[np.integer]) -> Indices:
    """Where each run starts, and where the last ends, when runs of these lengths are joined."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.uint32)


def runs(first: NDArray[np.integer], counts: Rows, backward: Flags) -> Rows:
    """The indices of runs, one after another, some of them reversed."""
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    flipped = np.repeat(counts - 1, counts) - within
    return np.repeat(first, counts) + np.where(np.repeat(backward, counts), flipped, within)


def hilbert_order(xy: Floats) -> Rows:
    """An order that keeps neighbours together, in memory and in the tree of bounds."""
    low, side = xy.min(axis=0), 1 << 16
    x, y = ((xy - low) / (np.ptp(xy, axis=0).max() or 1) * (side - 1)).astype(np.int64).T
    position = np.zeros(len(xy), np.int64)
    while side := side >> 1:
        right, up = (x & side) > 0, (y & side) > 0
        position += side * side * ((3 * right) ^ up)
        mirror = (right & ~up) * (side - 1)
        x, y = np.where(up, x, y ^ mirror), np.where(up, y, x ^ mirror)
    return np.argsort(position, kind="stable")


def find_bends(geometries: Sequence[Shape], tails: Floats, heads: Floats) -> tuple[Rows, Floats]:
    """How many points each edge has between its nodes, and those points, from tail to head."""
    try:
        points, owner = shapely.get_coordinates(geometries, return_index=True)
    except TypeError as error:
        raise InputError("An edge's `geometry` is not a shapely line.") from error
    counts = np.bincount(owner, minlength=len(tails))
    first, drawn = np.cumsum(counts) - counts, counts > 1
    starts, ends = points[first[drawn]], points[(first + counts - 1)[drawn]]

    def gap(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.abs(a - b[drawn]).sum(axis=1))

    along = gap(starts, tails), gap(ends, heads)
    against = gap(starts, heads), gap(ends, tails)
    backward = np.zeros(len(tails), bool)
    backward[drawn] = against[0] + against[1] < along[0] + along[1]
    at_start, at_end = np.where(backward[drawn], against, along) < 1e-9
    first[drawn] += at_start
    counts[drawn] -= at_start.astype(int) + at_end
    counts[~drawn] = 0
    return counts, points[runs(first, counts, backward)]


def find_twins(tail: Rows, head: Rows, counts: Rows, bends: Floats, time_s: Floats) -> Links:
    """Pair the edges that follow one line in opposite directions."""
    outer = np.zeros((2, len(tail)), complex)
    first, bent = np.cumsum(counts) - counts, counts > 0
    points = bends[:, 0] + 1j * bends[:, 1]
    outer[:, bent] = points[first[bent]], points[(first + counts - 1)[bent]]
    middle = outer[0] + outer[1]  # the same from either end
    forward = np.where(tail == head, outer[0] < outer[1], tail < head)
    line = np.stack([middle.real, middle.imag, counts, tail + head, np.minimum(tail, head)])
    order = np.lexsort([time_s, forward, *line])
    group = np.concatenate([[0], np.cumsum(np.diff(line[:, order]).any(axis=0))])
    # In a group the backward edges come first, and each pairs with the forward one of its rank.
    partner = np.arange(len(order)) + np.bincount(group, ~forward[order]).astype(int)[group]
    paired = ~forward[order] & (partner < np.cumsum(np.bincount(group))[group])
    twin = np.full(len(tail), -1, np.int32)
    twin[order[paired]], twin[order[partner[paired]]] = order[partner[paired]], order[paired]
    return twin


def tree_of_bounds(tails: Floats, heads: Floats, first_bend: Indices, bends: Floats) -> Floats:
    """Rows of west, south, east, north. Row r covers rows 2r and 2r + 1; leaves cover edges."""
    bent = first_bend[1:] > first_bend[:-1]
    starts = np.arange(0, len(tails), LEAF_EDGES)
    leaves = 1 << (len(starts) - 1).bit_length()
    boxes = np.tile([np.inf, np.inf, -np.inf, -np.inf], (2 * leaves, 1))
    for extreme, sides in ((np.minimum, boxes[:, :2]), (np.maximum, boxes[:, 2:])):
        reach = extreme(tails, heads)
        reach[bent] = extreme(reach[bent], extreme.reduceat(bends, first_bend[:-1][bent]))
        sides[leaves : leaves + len(starts)] = extreme.reduceat(reach, starts)
        level = leaves
        while level := level // 2:
            children = sides[2 * level : 4 * level]
            sides[level : 2 * level] = extreme(children[::2], children[1::2])
    return boxes
