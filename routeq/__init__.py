"""Routing and evacuation on streets and building floors, with one Dyna-Q learner."""

from routeq.errors import InputError, NoRouteError, PlaceError, RouteqError
from routeq.readers import read

__all__ = ["InputError", "NoRouteError", "PlaceError", "RouteqError", "read"]
