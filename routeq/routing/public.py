"""A router's public streets, for evacuations: see `network/public.py`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from routeq.geo import Shape
from routeq.kernels.arrays import Floats, Indices
from routeq.learning.clock import Time
from routeq.learning.learner import Learner
from routeq.learning.travel_times import TravelTimeModel
from routeq.network.network import Network
from routeq.network.public import PublicStreets, is_all_public, public_streets
from routeq.network.snapping import SnappedPoint
from routeq.network.spans import Span, spans_by_edge
from routeq.routing.closures import Closure, cuts_across
from routeq.routing.router import Router

Answer = TypeVar("Answer")


def public_router(router: Router) -> Router:
    """A router on another's public streets, or that one itself if it has no other ways."""
    return router if is_all_public(router.network) else PublicRouter(router)


def on_public_streets(closure: Closure) -> Closure:
    """A closure on its network's public streets. Nobody passes along a partly closed street."""
    whole = closure.network
    if is_all_public(whole):
        return closure
    public = public_streets(whole)
    stretches = np.unique(public.stretch[closure.edges])
    area = closure.area
    if closure.road and stretches.max(initial=-1) < 0 and len(closure.edges):
        area = cuts_across(whole, closure.edges)  # Residents leave by private roads, but not this.
    edges = stretches[stretches >= 0].astype(np.uint32)
    spans = _closed_spans(closure, public, edges) if closure.area is None else {}
    lines = _lines_aside(closure, public) if area is None else None
    return replace(
        closure, network=public.network, edges=edges, area=area, spans=spans, lines_aside=lines
    )


def _lines_aside(closure: Closure, public: PublicStreets) -> Shape | None:
    whole = closure.network
    aside = closure.edges[public.stretch[closure.edges] < 0].tolist()
    parts = [(edge, *span) for edge in aside for span in closure.spans.get(edge, [(0.0, 1.0)])]
    if not (parts and whole.has_coordinates):
        return None
    edges, enter, leave = np.array(parts).T
    return shapely.multilinestrings(whole.shapes(edges.astype(np.uint32), enter, leave))


def _closed_spans(
    closure: Closure, public: PublicStreets, stretches: Indices
) -> dict[int, list[Span]]:
    """Where a closure's pieces lie on their stretches, so that nobody leaves one through them."""
    closed = set(closure.edges.tolist())
    parts = []
    for stretch in stretches.tolist():
        pieces = public.pieces[public.first_piece[stretch] : public.first_piece[stretch + 1]]
        lengths_m = closure.network.length_m[pieces].tolist()
        total_m = sum(lengths_m)
        before_m = 0.0
        for piece, length_m in zip(pieces.tolist(), lengths_m, strict=True):
            if piece in closed and total_m > 0:
                for span in closure.spans.get(piece, [(0.0, 1.0)]):
                    first, last = ((before_m + at * length_m) / total_m for at in span)
                    parts.append((stretch, first, last))
            before_m += length_m
    return spans_by_edge(parts)


def on_whole_network(closure: Closure, whole: Network) -> Closure:
    """A closure of a network's public streets, on all of it. Its area closes other ways too."""
    if is_all_public(whole):
        return replace(closure, network=whole)
    public = public_streets(whole)
    edges = public.pieces_of(closure.edges)[0]
    if closure.area is not None:
        touching = whole.edges_touching(closure.area)
        edges = touching[(public.stretch[touching] < 0) | np.isin(touching, edges)]
    return replace(closure, network=whole, edges=edges)


class PublicRouter(Router):
    """A view of a router's public streets, with its closures and learned times as they change.

    Args:
        whole: The router. Changes are made on that one.
    """

    def __init__(self, whole: Router) -> None:
        self._whole = whole
        self._public = public_streets(whole.network)
        self._followed: WeakKeyDictionary[Closure, Closure] = WeakKeyDictionary()
        self._own_hazards: tuple[Closure, ...] = ()
        super().__init__(self._public.network, whole.learner.weight)
        self._own_hazards = ()  # The map's own are among the whole's.
        self.lock = whole.lock
        self.learner.model = _FollowedTimes(self._public, whole.learner)

    @property
    def hazards(self) -> tuple[Closure, ...]:
        """The whole router's, and any that were set on this one."""
        return self._follow(self._whole.hazards) + self._own_hazards

    @hazards.setter
    def hazards(self, hazards: tuple[Closure, ...]) -> None:
        followed = self._follow(self._whole.hazards)
        self._own_hazards = tuple(hazard for hazard in hazards if hazard not in followed)

    def closures(self, at: Time | None = None) -> tuple[Closure, ...]:
        """List the closures in force, as `Router.closures` does."""
        with self.lock:
            return self._follow(self._whole.closures(at)) + self._own_hazards

    def steadily(self, ask: Callable[..., Answer], *arguments: Any) -> Answer:
        """Ask several questions of one state, as `Router.steadily` does."""
        return self._whole.steadily(ask, *arguments)

    def own_point(self, spot: SnappedPoint) -> SnappedPoint:
        """Move a point of the whole network to the public streets.

        Raises:
            OffMapError: It is on no public street, and none is near.
        """
        whole = self._whole.network
        if spot.snap_m == np.inf:  # It is on no street at all.
            return spot
        if spot.edge >= 0:
            edges = [edge for edge, _ in whole.edges_along(spot.edge)]
        elif (node := self.network.node_of.get(whole.node_ids.item(spot.node))) is not None:
            return spot._replace(node=node, nearer=None)
        else:
            edges = whole.moves.edge[whole.moves_into(spot.node)].tolist()
        stretch = int(self._public.stretch[edges].max(initial=-1))
        if stretch < 0:
            return self.places.snap(*spot.asked_xy, spot.label)
        return self.places.relied_on(self.places.on_edge(stretch, *spot.asked_xy, spot.label))

    def _follow(self, closures: tuple[Closure, ...]) -> tuple[Closure, ...]:
        """Each always gives the same object, so that costs are redone only after a change."""
        for closure in closures:
            if closure not in self._followed:
                self._followed[closure] = on_public_streets(closure)
        return tuple(map(self._followed.__getitem__, closures))


class _FollowedTimes(TravelTimeModel):
    """It learns nothing itself: a street takes what its pieces take for another learner."""

    def __init__(self, public: PublicStreets, followed: Learner) -> None:
        super().__init__(public.network)
        self.zone_name = followed.model.zone_name
        self._public = public
        self._followed = followed
        self._totals: tuple[Floats, Floats] = followed.network.time_s, public.network.time_s

    def expected(self, at: float) -> Floats:
        times = self._followed.times(at)
        if times is not self._totals[0]:
            self._totals = times, self._public.totals(times)
        return self._totals[1]
