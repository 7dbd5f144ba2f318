"""The settings of a training run. docs/training.md explains each."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from routeq.errors import InputError

# The kernel numbers explorations and decays in this order.
CHOICES = {
    "planning": ("prioritized", "uniform", "none"),
    "exploration": ("epsilon-greedy", "softmax", "ucb"),
    "decay": ("constant", "linear", "log-linear", "exponential"),
    "prior": ("nothing", "map"),
    "reward": ("cost", "goal"),
}
_ALIASES = {"epsilon": "epsilon-greedy", "prioritised": "prioritized", "loglinear": "log-linear"}
_WHOLE = {
    "episodes": (1, 10**7),
    "steps": (1, 10**12),
    "min_steps": (0, 10**12),
    "planning_steps": (1, 10**5),
    "seed": (0, 2**64 - 1),
}
_REAL = {
    "epsilon": (0, 1),
    "temperature": (0, 1000),
    "ucb_weight": (0, 1000),
    "decay_rate": (0, 1000),
    "learning_rate": (1e-6, 1),
    "discount": (0.01, 0.9999),
    "pessimism": (0, 1000),
    "tolerance": (0, 1),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None means that the default depends on the reward, the world or the network's size."""

    planning: str = "prioritized"
    planning_steps: int = 20
    exploration: str = "epsilon-greedy"
    epsilon: float = 0.1
    temperature: float = 0.1
    ucb_weight: float = 0.1
    decay: str | None = None
    decay_rate: float = 0.04
    prior: str = "nothing"
    shaping: bool | None = None
    recheck: bool | None = None
    learning_rate: float | None = None
    reward: str = "cost"
    discount: float | None = None
    pessimism: float = 0.0
    episodes: int | None = None
    steps: int | None = None
    min_steps: int | None = None
    tolerance: float = 0.02
    stop_early: bool = True
    seed: int | None = None

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """Checked settings from a user's keywords."""
        for name in given.keys() - set(NAMES):
            raise InputError(f"Training has no setting {name!r}. It has {', '.join(NAMES)}.")
        settings = cls(**{k: _checked(k, value) for k, value in given.items() if value is not None})
        if settings.reward == "cost" and settings.discount is not None:
            raise InputError("Discounted costs make routes loop. discount needs the reward goal.")
        if settings.reward == "goal" and settings.shaping:
            raise InputError("Shaping works on costs. Leave it off with the reward goal.")
        return settings

    @property
    def amount(self) -> float:
        """How much the chosen method explores, before any decay."""
        amounts = {"softmax": self.temperature, "ucb": self.ucb_weight}
        return amounts.get(self.exploration, self.epsilon)

    @property
    def amount_name(self) -> str:
        return {"softmax": "temperature", "ucb": "UCB weight"}.get(self.exploration, "epsilon")


NAMES = tuple(field.name for field in fields(Settings))


def _checked(name: str, value: Any) -> Any:
    if name in CHOICES:
        word = "-".join(str(value).lower().replace("_", " ").split())
        word = _ALIASES.get(word, word)
        if word not in CHOICES[name]:
            raise InputError(f"Unknown {name} {value!r:.40}. Choose {', '.join(CHOICES[name])}.")
        return word
    if name in _WHOLE or name in _REAL:
        return number(name, value, *(_WHOLE | _REAL)[name], whole=name in _WHOLE)
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r:.40}.")
    return bool(value)


def number(name: str, value: Any, low: float, high: float = math.inf, *, whole: bool) -> Any:
    """A user's number, which must be within limits."""
    if whole and isinstance(value, float) and value.is_integer():
        value = int(value)
    fits = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not fits or not low <= value <= high:
        limits = f"of {low:,} or more" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a {'whole ' * whole}number {limits}, not {value!r:.40}.")
    return int(value) if whole else float(value)
