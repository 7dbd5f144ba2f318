"""The geometry that directions need at every node of a route."""

import numpy as np

from routeq.kernels.arrays import Counts, Floats, Indices, Links, Moves
from routeq.kernels.jit import kernel

SIGHT_M = 10.0  # bearings are taken over this distance, so that a kink at a kerb is no turn


@kernel
def bearings(points: Floats, firsts: Counts, lasts: Counts) -> Floats:
    """Degrees clockwise from up, in which stretches of a line in metres set off, either way."""
    found = np.empty(len(firsts))
    for index in range(len(firsts)):
        first, last = firsts[index], lasts[index]
        far, dx, dy = first, 0.0, 0.0
        while far != last and dx * dx + dy * dy < SIGHT_M**2:
            far += 1 if last > first else -1
            dx, dy = points[far, 0] - points[first, 0], points[far, 1] - points[first, 1]
        found[index] = np.degrees(np.arctan2(dx, dy)) % 360
    return found


@kernel
def other_ways(moves: Moves, tail: Indices, twin: Links, edges: Indices) -> tuple[Counts, Indices]:
    """What could be taken in place of each edge but the first, short of turning back.

    Returns the indices into `edges`, in order, and the other edges.
    """
    room = 0
    for edge in edges:
        state = moves.first_state[tail[edge]]
        room += int(moves.first_out[state + 1]) - int(moves.first_out[state])
    pieces, others, count = np.empty(room, np.int64), np.empty(room, np.uint32), 0
    for piece in range(1, len(edges)):
        state = moves.first_state[tail[edges[piece]]]
        for out in range(moves.first_out[state], moves.first_out[state + 1]):
            other = moves.edge[moves.leaving[out]]
            if other != edges[piece] and other != twin[edges[piece - 1]]:
                pieces[count], others[count], count = piece, other, count + 1
    return pieces[:count], others[:count]
