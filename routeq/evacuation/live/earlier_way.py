"""The way that a caller was last given. Their phone holds it as a token, and the server nothing.

Without it, each step or error of their position could put them on another group's route.
"""

import base64

import numpy as np
import shapely

from routeq.evacuation.streets.approaches import Position
from routeq.geo import metres_per_unit
from routeq.kernels.arrays import Counts, Floats, Indices
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.snapping import ON_ROAD_M, PART_OF_LINE_M, SAME_SPOT_M, SnappedPoint

LONGEST_TOKEN = 4000  # characters, or 750 edges. Proxies refuse an address of twice that.
ON_THE_WAY_M = 40.0  # our assumption: a phone among tall buildings is seldom further out


def token_of(edges: Indices) -> str:
    """Write a way as text for an address. It is empty for one that is too long."""
    token = base64.urlsafe_b64encode(edges.astype("<u4").tobytes()).decode()
    return token if len(token) <= LONGEST_TOKEN else ""


def rest_of(token: str, network: Network, xy: Position) -> Indices | None:
    """What is left of a way, from its edge that is nearest to a caller.

    Args:
        token: From `token_of`, or any other text.
        network: The map that is served now.
        xy: Where the caller is.

    Returns:
        The edges, or None if the caller has left the way or it is none of this map.
    """
    try:
        edges = np.frombuffer(base64.urlsafe_b64decode(token), "<u4").astype(np.uint32)
    except ValueError:
        return None
    if not len(edges) or edges.max() >= len(network.tail):
        return None
    if (network.head[edges[:-1]] != network.tail[edges[1:]]).any():
        return None
    scale = metres_per_unit(xy[1], on_earth=network.on_earth)
    around = shapely.transform(network.shapes(edges), lambda points: (points - xy) * scale)
    away_m = shapely.distance(around, shapely.Point(0, 0))
    away_m[_over_or_under(edges, away_m, network)] = np.inf
    # Where a way passes a place twice, the first pass would send the caller round again.
    last = np.flatnonzero(away_m <= away_m.min() + PART_OF_LINE_M)[-1]
    return edges[last:] if away_m.min() <= ON_THE_WAY_M else None


def _over_or_under(edges: Indices, away_m: Floats, network: Network) -> list[int]:
    """The steps at which a way comes by again at another height, which is still to be reached."""
    near = np.flatnonzero(away_m <= ON_ROAD_M)
    first, *later = np.split(near, np.flatnonzero(np.diff(near) > 1) + 1)

    def height(steps: Counts) -> tuple[float, bool]:
        edge = edges[steps[away_m[steps].argmin()]]
        return network.level[network.tail[edge]], network.off_the_ground[edge]

    return [step for steps in later if height(steps) != height(first) for step in steps.tolist()]


def place_on(token: str, places: Places, asked: SnappedPoint) -> SnappedPoint | None:
    """A caller's place on their way, if that is about as near as any street, or is off the ground.

    A position alone may put them on the next path, or over their tunnel, and so a long way round.

    Args:
        token: From `token_of`, or any other text.
        places: Those of the map that is served now.
        asked: Where their position alone puts them.
    """
    network = places.network
    edges = rest_of(token, network, asked.asked_xy) if token and asked.snapped else None
    if edges is None:
        return None
    edge = edges.item(0)
    spot = places.on_edge(edge, *asked.asked_xy, asked.label)
    if spot.snap_m > ON_ROAD_M:
        return None
    if spot.level or network.off_the_ground[edge]:
        return spot._replace(snapped=False)  # No street on the ground may stand in for it.
    return spot if spot.snap_m <= asked.snap_m + SAME_SPOT_M else None
