"""Lines for the wire: thinning them, and Google's polyline encoding."""

import numpy as np
from numpy.typing import NDArray

from routeq.kernels.arrays import Floats
from routeq.kernels.jit import kernel


@kernel
def encode(points: Floats, scale: float) -> NDArray[np.uint8]:
    """Rows of x, y as ASCII. Each move, y first, is a zigzag number in groups of five bits."""
    text, size = np.empty(26 * len(points), np.uint8), 0
    last_x = last_y = 0
    for row in range(len(points)):
        x, y = round(points[row, 0] * scale), round(points[row, 1] * scale)
        for move in (y - last_y, x - last_x):
            rest = ~(move << 1) if move < 0 else move << 1
            while rest >= 32:
                text[size], size, rest = 95 + (rest & 31), size + 1, rest >> 5
            text[size], size = 63 + rest, size + 1
        last_x, last_y = x, y
    return text[:size]


@kernel
def thinned(points: Floats, on_earth: bool, share: float) -> Floats:
    """Douglas and Peucker's method: no point strays by more than `share` of the line's extent."""
    count = len(points)
    squeeze = np.cos(np.radians(points[0, 1])) if on_earth else 1.0
    west, south, east, north = np.inf, np.inf, -np.inf, -np.inf
    for row in range(count):
        west, east = min(west, points[row, 0]), max(east, points[row, 0])
        south, north = min(south, points[row, 1]), max(north, points[row, 1])
    tolerance = (share * max((east - west) * squeeze, north - south)) ** 2
    kept, ends = np.empty((count, 2)), np.empty(count, np.int64)
    kept[0, 0], kept[0, 1], ends[0] = points[0, 0], points[0, 1], count - 1
    first, size, waiting = 0, 1, int(count > 1)
    while waiting:
        last = ends[waiting - 1]
        ax, ay = points[first, 0], points[first, 1]
        ux, uy = (points[last, 0] - ax) * squeeze, points[last, 1] - ay
        inverse, worst, farthest = 1 / max(ux * ux + uy * uy, 1e-300), tolerance, 0
        for row in range(np.uint32(first + 1), np.uint32(last)):  # unsigned indices are quicker
            vx, vy = (points[row, 0] - ax) * squeeze, points[row, 1] - ay
            along = (ux * vx + uy * vy) * inverse
            along = 0.0 if along < 0 else 1.0 if along > 1 else along
            gap = (vx - along * ux) ** 2 + (vy - along * uy) ** 2
            if gap > worst:
                worst, farthest = gap, int(np.int64(row))
        if farthest:
            ends[waiting], waiting = farthest, waiting + 1
        else:
            kept[size, 0], kept[size, 1] = points[last, 0], points[last, 1]
            first, size, waiting = last, size + 1, waiting - 1
    return kept[:size]
