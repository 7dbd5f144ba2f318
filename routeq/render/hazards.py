"""What closed areas cover."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from routeq.kernels.arrays import Flags
from routeq.network.storeys import levels_of
from routeq.routing.closures import Closure


def in_closed_area(xy: ArrayLike, closures: Sequence[Closure], level: ArrayLike = 0.0) -> Flags:
    """By row of x, y and its level: whether any closure's area covers it."""
    inside = np.zeros(np.shape(xy)[0], bool)
    for closure in closures:
        if closure.area is not None and closure.area.has_z:
            for part, own in zip(closure.parts, levels_of(closure.parts), strict=True):
                inside |= shapely.intersects_xy(part, xy) & np.equal(level, own)
        elif closure.area is not None:
            inside |= shapely.intersects_xy(closure.area, xy)
    return inside
