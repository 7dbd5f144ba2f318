"""Grouping edges into streets."""

import numpy as np

from routeq.kernels.arrays import Indices
from routeq.kernels.jit import inline, kernel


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
