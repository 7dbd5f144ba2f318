"""A scenario's closures of what is no public street: a private road, a ferry or a part-time street.

A plan is made on the public streets, which lack those ways and the junctions with them.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from routeq.errors import InputError
from routeq.evacuation.entries import RoadsForATime
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.streets.closures import area_of, edges_of
from routeq.geo import Shape
from routeq.kernels.arrays import Indices
from routeq.network.network import Network
from routeq.network.places import Places
from routeq.network.public import is_all_public, public_streets
from routeq.routing.closures import Closure, cuts_across


class ClosedAside(NamedTuple):
    """What one closure shuts, besides public streets."""

    entry: RoadsForATime
    edges: Indices  # of the whole network
    area: Shape | None  # that no resident's private road may enter

    def closure(self, whole: Network, closure_id: str) -> Closure:
        """As a router's. An area stays one, so that whoever is in it is led out."""
        is_area = self.entry.road is None and self.entry.street is None
        # A copy, since each thread must prepare shapes of its own.
        return Closure(whole, self.edges, copy(self.area) if is_area else None, id=closure_id)


def closed_aside(scenario: Scenario, whole: Places) -> tuple[ClosedAside, ...]:
    """What each of a scenario's closures shuts on a whole network, besides public streets."""
    network = whole.network
    found = []
    for entry in scenario.closures:
        edges = _aside(network, _edges_if_any(entry, whole))
        area = None
        if entry.road is None and entry.street is None:
            area = area_of(entry, whole)
        elif len(edges):
            area = cuts_across(network, edges)
        if len(edges) or area:
            found.append(ClosedAside(entry, edges, area))
    return tuple(found)


def for_public_streets(scenario: Scenario, whole: Places, public: Places) -> Scenario:
    """Restate the closures that name what only the whole network has."""
    if whole.network is public.network:
        return scenario
    closures = [own for entry in scenario.closures for own in _restated(entry, whole, public)]
    is_same = closures == scenario.closures
    return scenario if is_same else scenario.model_copy(update={"closures": closures})


def _restated(entry: RoadsForATime, whole: Places, public: Places) -> Iterator[RoadsForATime]:
    is_named = entry.road is not None or entry.street is not None
    if not is_named or not len(edges := _edges_if_any(entry, whole)):
        yield entry  # It may be another mode's. If not, placing says what is wrong with it.
        return
    if len(_edges_if_any(entry, public)):
        yield entry
        edges = _aside(whole.network, edges)  # A street may be public only in part.
    if len(edges) and (area := cuts_across(whole.network, edges)):
        yield entry.model_copy(update={"road": None, "street": None, "area": area})


def _aside(whole: Network, edges: Indices) -> Indices:
    """Those of some edges that are on no public street."""
    return edges[:0] if is_all_public(whole) else edges[public_streets(whole).stretch[edges] < 0]


def _edges_if_any(entry: RoadsForATime, places: Places) -> Indices:
    try:
        return edges_of(entry, places)
    except InputError:
        return np.zeros(0, np.uint32)
