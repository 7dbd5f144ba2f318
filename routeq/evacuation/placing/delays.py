"""How long people take to start moving."""

import numpy as np

from routeq.evacuation.problem import Assumption
from routeq.evacuation.scenario import MAX_TIME_S, Delay
from routeq.kernels.arrays import Floats

ON_STREETS = Delay(distribution="curve", step_s=900, percent=[4, 12, 18, 22, 20, 14, 7, 2, 1])
ON_FLOORS = Delay(distribution="lognormal", median_s=98.1, sigma=0.967)
_SOURCES = {
    id(ON_STREETS): "Berkeley evacuation study (quoted)",
    id(ON_FLOORS): "Lovreglio and others 2019, offices (quoted)",
}


def draw_delays(delay: float | Delay, count: int, random: np.random.Generator) -> Floats:
    if not isinstance(delay, Delay):
        return np.full(count, float(delay))
    match delay.distribution:
        case "uniform":
            drawn = random.uniform(delay.min_s, delay.max_s or 0, count)
        case "normal":
            drawn = random.normal(delay.mean_s or 0, delay.sd_s or 0, count)
        case "lognormal":
            drawn = (delay.median_s or 0) * random.lognormal(0, delay.sigma or 0, count)
        case "curve":
            shares = np.array(delay.percent) / np.sum(delay.percent or 0)
            steps = random.choice(len(shares), count, p=shares) + random.random(count)
            drawn = delay.min_s + steps * (delay.step_s or 0)
    return np.clip(drawn, delay.min_s, MAX_TIME_S if delay.max_s is None else delay.max_s)


def delay_assumption(delay: float | Delay) -> Assumption:
    if not isinstance(delay, Delay):
        value = f"{delay:g} s"
    elif delay.percent:
        shares = ", ".join(f"{share:g}" for share in delay.percent)
        value = f"{shares} percent start in each {delay.step_s:g} s"
    else:
        keys = delay.model_dump(exclude_defaults=True, exclude={"distribution"})
        value = ", ".join([delay.distribution, *(f"{k} {v:g}" for k, v in keys.items())])
    return Assumption("Delay before moving", value, _SOURCES.get(id(delay), "scenario"))
