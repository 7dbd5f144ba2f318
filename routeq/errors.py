"""The errors that routeq raises. Each message gives the bad value, its place and the remedy."""


class RouteqError(Exception):
    """The base of every error that routeq raises on purpose."""


class InputError(RouteqError, ValueError):
    """A file, graph or argument that cannot be used as it is."""


class PlaceError(InputError):
    """A place that is unknown, ambiguous or off the map."""


class NoRouteError(RouteqError):
    """The goal cannot be reached."""
