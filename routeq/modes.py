"""The ways to travel."""

from routeq.errors import InputError

# The speed on an edge that says nothing of its own. Walking is SFPE's design speed of 1.2 m/s;
# the others are our assumptions.
DEFAULT_SPEED_KPH = {"drive": 50.0, "walk": 4.32, "bike": 15.0, "wheelchair": 3.6}
FASTEST_PACE = 1.8  # times a mode's own speed

LINKS = ("stair", "ramp", "lift")  # the ways from one level to another
# Our assumptions, where a map does not say.
STOREY_M = 3.0  # from floor to floor
LIFT_WAIT_S = 30.0
LIFT_SPEED_M_S = 1.0


def is_a_cars_speed(median_kph: float, mode: str) -> bool:
    """Whether a network's speeds are too high to be meant for a mode other than driving."""
    return mode != "drive" and median_kph > FASTEST_PACE * DEFAULT_SPEED_KPH[mode]


def check_mode(mode: str) -> None:
    if mode not in DEFAULT_SPEED_KPH:
        raise InputError(f"Unknown mode {mode!r}. Choose from {', '.join(DEFAULT_SPEED_KPH)}.")
