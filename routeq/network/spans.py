"""Parts of edges, as the fractions between which they lie."""

from collections.abc import Iterable

Span = tuple[float, float]

_ROUNDING = 1e-9


def spans_by_edge(parts: Iterable[tuple[int, float, float]]) -> dict[int, list[Span]]:
    """Join the parts of edges that meet.

    Args:
        parts: Each is an edge, and the two fractions between which the part lies.

    Returns:
        By edge: its spans in order. An edge that they cover wholly is left out.
    """
    found: dict[int, list[Span]] = {}
    for edge, first, last in sorted(parts):
        own = found.setdefault(edge, [])
        if own and first <= own[-1][1] + _ROUNDING:
            own[-1] = own[-1][0], max(own[-1][1], last)
        else:
            own.append((first, last))
    return {edge: own for edge, own in found.items() if own[0][1] - own[0][0] < 1 - _ROUNDING}
