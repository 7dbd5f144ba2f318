"""How far one trip's time may stray from the expected one."""

import math
from typing import NamedTuple

import numpy as np

from routeq.kernels.arrays import Floats, Indices
from routeq.kernels.readings import UNSEEN_SD

NINTH_DECILE = 1.2816  # of the standard normal distribution


class Spread(NamedTuple):
    sds: Floats | None  # by edge, as a share of its moving time; None until something is learned
    correlation: float  # between the delays on two edges of one trip
    waits: Floats | None = None  # by edge: the mean wait, which is part of its time
    wait_s: float = 0.0  # how long a wait is, when there is one

    def along(self, edges: Indices) -> "Spread":
        if self.sds is None or self.waits is None:
            return self
        return self._replace(sds=self.sds.take(edges), waits=self.waits.take(edges))

    def likely_range(self, times: Floats) -> tuple[float, float]:
        """The first and ninth deciles of the sum of some times, taken to be lognormal."""
        mean = float(times.sum())
        if mean == 0:
            return 0.0, 0.0
        sds = np.full(len(times), UNSEEN_SD) if self.sds is None else self.sds
        waits = np.zeros(len(times)) if self.waits is None else np.minimum(self.waits, times)
        parts, together = sds * (times - waits) / mean, min(max(self.correlation, 0.0), 1.0)
        # The map's errors are alike along a route, however independent the traffic's are.
        unseen = float(parts[sds == UNSEEN_SD].sum())
        variance = (1 - together) * (parts @ parts) + together * parts.sum() ** 2
        variance += max(UNLEARNED.correlation - together, 0.0) * unseen**2
        variance += waits @ np.maximum(self.wait_s - waits, 0) / mean**2  # each is on its own
        sd = math.sqrt(math.log1p(variance))
        median = mean * math.exp(-sd * sd / 2)
        return median * math.exp(-NINTH_DECILE * sd), median * math.exp(NINTH_DECILE * sd)


UNLEARNED = Spread(None, 0.3)
