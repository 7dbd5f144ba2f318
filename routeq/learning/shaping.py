"""Shaping: a reward of -cost + h(s) - h(s') focuses planning, and keeps the best route the best."""

import numpy as np

from routeq.kernels.arrays import Floats
from routeq.network.network import Network


def lowest_cost_per_m(network: Network, cost: Floats) -> float:
    """The factor that turns a straight line into the potential h.

    It comes from the costs themselves, so that no lift, tunnel or learned speed makes h too large.
    """
    apart = network.span_m > 0
    lowest = float(np.min(cost[apart] / network.span_m[apart], initial=np.inf))
    return lowest if lowest < np.inf else 0.0
