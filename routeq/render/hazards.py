"""What closed areas cover."""

from collections.abc import Sequence

import numpy as np
import shapely

from routeq.kernels.arrays import Flags, Floats
from routeq.routing.closures import Closure


def in_closed_area(xy: Floats, closures: Sequence[Closure]) -> Flags:
    inside = np.zeros(len(xy), bool)
    for closure in closures:
        if closure.area is not None:
            inside |= shapely.intersects_xy(closure.area, xy)
    return inside
