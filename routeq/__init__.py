"""Routing and evacuation on streets and building floors, with one Dyna-Q learner."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from routeq.errors import InputError, NoRouteError, PlaceError, RouteqError
from routeq.readers import read

if TYPE_CHECKING:
    from routeq.routing.policy import Policy
    from routeq.routing.route import Route
    from routeq.routing.router import Router
    from routeq.routing.router import open_router as open

__all__ = [
    "InputError",
    "NoRouteError",
    "PlaceError",
    "Policy",
    "Route",
    "RouteqError",
    "Router",
    "open",
    "read",
]

# Imported on first use, so that `routeq --help` does not wait for numba.
_HOMES = {
    "Policy": "routing.policy.Policy",
    "Route": "routing.route.Route",
    "Router": "routing.router.Router",
    "open": "routing.router.open_router",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'routeq' has no attribute {name!r}")
    module, _, member = _HOMES[name].rpartition(".")
    return getattr(import_module(f"routeq.{module}"), member)


def __dir__() -> list[str]:
    return __all__
