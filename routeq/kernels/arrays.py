"""The bundles of arrays that kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Index = int | np.uint32
Indices = NDArray[np.uint32]  # unsigned, so that numba does not test for negative indices
Links = NDArray[np.int32]  # indices where a negative one has a meaning of its own
Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]


class Moves(NamedTuple):
    """What the learner can do: a move follows an edge from one state to another.

    A state is a node, plus how it was reached where that forbids a turn. A node's states are
    consecutive, and the first is free of any such history. Moves are sorted by target.
    """

    first_in: Indices  # by state: the moves into s are first_in[s] to first_in[s + 1]
    first_out: Indices  # by state: the same, into `leaving`
    leaving: Indices  # the moves, sorted by source
    source: Indices  # by move
    target: Indices  # by move
    edge: Indices  # by move
    node: Indices  # by state
    first_state: Indices  # by node


class Lines(NamedTuple):
    """Where the edges lie: each runs from its tail, through its bends, to its head."""

    xy: Floats  # by node
    tail: Indices
    head: Indices
    first_bend: Indices  # by edge, into `bends`
    bends: Floats
    boxes: Floats  # a binary tree of bounds over runs of edges; the root is row 1
    on_earth: bool


# A state's choice is a move, or one of these.
NO_WAY = -1
FIRST_GOAL = -2  # FIRST_GOAL - k: stop here, at goal k
