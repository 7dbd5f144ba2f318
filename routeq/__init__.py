"""Routing and evacuation on streets and building floors, with one Dyna-Q learner."""

from routeq.errors import InputError, NoRouteError, PlaceError, RouteqError

__all__ = ["InputError", "NoRouteError", "PlaceError", "RouteqError"]
