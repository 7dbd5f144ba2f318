"""The errors that routeq raises. Each message gives the bad value, its place and the remedy."""

from typing import Any


class RouteqError(Exception):
    """The base of every error that routeq raises on purpose."""


class InputError(RouteqError, ValueError):
    """A file, graph or argument that cannot be used as it is."""


class PlaceError(InputError):
    """A place that is unknown, ambiguous or off the map."""


class OffMapError(PlaceError):
    """A position that is too far from the network."""

    def __init__(self, message: str, xy: tuple[float, float] | None = None) -> None:
        super().__init__(message)
        self.xy = xy


class NoRouteError(RouteqError):
    """The goal cannot be reached."""


class TrainingError(RouteqError):
    """Training ended on a greedy route that does not arrive. `training` holds its curves."""

    def __init__(self, message: str, training: Any = None) -> None:
        super().__init__(message)
        self.training = training
