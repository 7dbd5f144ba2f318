"""What closed areas cover."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from routeq.kernels.arrays import Flags
from routeq.routing.closures import Closure


def in_closed_area(xy: ArrayLike, closures: Sequence[Closure]) -> Flags:
    """By row of x, y: whether any closure's area covers it."""
    inside = np.zeros(np.shape(xy)[0], bool)
    for closure in closures:
        if closure.area is not None:
            inside |= shapely.intersects_xy(closure.area, xy)
    return inside
