"""How far one trip's time may stray from the expected one."""

import math
from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.forecast import UNSEEN_SD

NINTH_DECILE = 1.2816  # of the standard normal distribution


class Spread(NamedTuple):
    sds: Floats | None  # by edge, as a share of its time; None until something is learned
    correlation: float  # between the delays on two edges of one trip

    def along(self, edges: Indices) -> "Spread":
        return self if self.sds is None else Spread(self.sds.take(edges), self.correlation)

    def likely_range(self, times: Floats) -> tuple[float, float]:
        """The first and ninth deciles of the sum of some times, taken to be lognormal."""
        mean = float(times.sum())
        if mean == 0:
            return 0.0, 0.0
        sds = np.full(len(times), UNSEEN_SD) if self.sds is None else self.sds
        parts, together = sds * times / mean, min(max(self.correlation, 0.0), 1.0)
        # The map's errors are alike along a route, however independent the traffic's are.
        unseen = float(parts[sds == UNSEEN_SD].sum())
        variance = (1 - together) * (parts @ parts) + together * parts.sum() ** 2
        variance += max(UNLEARNED.correlation - together, 0.0) * unseen**2
        sd = math.sqrt(math.log1p(variance))
        median = mean * math.exp(-sd * sd / 2)
        return median * math.exp(-NINTH_DECILE * sd), median * math.exp(NINTH_DECILE * sd)


UNLEARNED = Spread(None, 0.3)
