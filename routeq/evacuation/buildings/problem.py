"""A building's scenario placed on its floors."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from routeq.evacuation.buildings.layout import Layout
from routeq.evacuation.buildings.mobility import ON_FOOT, ROLLING, tolls_m
from routeq.evacuation.buildings.tenability import Tenability
from routeq.evacuation.entries import Crowd
from routeq.evacuation.problem import Placement
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.kernels.crowd.state import RIDE_M_S

GROUP_M = 4.0  # people who start in one square of this width are given routes together


class Occupants(NamedTuple):
    """By person, in the order of `Building.ready_s`."""

    node: Counts
    speed_m_s: Floats
    stair_speed_m_s: Floats  # 0 where it follows from the other
    exit: Counts  # the one assigned, or -1
    entrances: Counts  # into `Building.entrances`
    guided_share: Floats  # NaN where the crowd's setting holds
    leader: Flags
    mobility: Counts  # ON_FOOT, ROLLING or HELPED
    keeps_delay: Flags  # whatever they see, since the scenario states it


class SignView(NamedTuple):
    """A sign, and the cells from which it can be read in clear air."""

    node: int
    exit: int  # that it points to, or -1 for the nearest
    lit: bool
    nodes: Counts
    distance_m: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Building(Placement):
    """A scenario on floors, whose nodes are cells. Only its openings limit a flow."""

    setting_name: ClassVar[str] = "building"

    layout: Layout
    opening_per_s: Floats
    occupants: Occupants
    entrances: tuple[tuple[int, ...], ...]  # sets of exits that people may have come in by
    tenability: Tenability
    signs: tuple[SignView, ...]
    crowd: Crowd
    shares_refuges: bool = False  # whether one that holds is as good as the outside

    @property
    def usual_m_s(self) -> float:
        """The mode's speed on flat, empty floor."""
        return self.network.mode.speed_m_s

    @property
    def usual_mobility(self) -> int:
        """That of the network's own mode, for which the plan is made."""
        return ROLLING if self.network.mode.step_free else ON_FOOT

    @cached_property
    def is_planned(self) -> Flags:
        """By person: whether the plan gives them a route."""
        occupants = self.occupants
        return np.asarray((occupants.exit < 0) & (occupants.mobility == self.usual_mobility))

    @cached_property
    def is_refuge(self) -> Flags:
        """By exit: whether people stay there, in the building."""
        sides = self.layout.sides
        refuges = np.array([opening.is_refuge for opening in self.layout.openings])
        return np.isin(np.arange(len(self.exits)), sides.exit[refuges[sides.opening]])

    @cached_property
    def fails(self) -> Flags:
        """By exit: whether it is a refuge that is not known to stay tenable."""
        sides = self.layout.sides
        proof = np.array([opening.withstands_fire for opening in self.layout.openings])
        is_proof = np.isin(np.arange(len(self.exits)), sides.exit[proof[sides.opening]])
        until_s = np.array([self.tenability.tenable_until_s[one.nodes].min() for one in self.exits])
        return np.asarray(self.is_refuge & ~is_proof & (until_s < np.inf))

    @cached_property
    def is_last_resort(self) -> Flags:
        """By exit: a refuge. Where they are shared out, or all there is, only one that fails."""
        is_mixed = (self.occupants.mobility != self.usual_mobility).any()
        is_shared = self.shares_refuges or (self.is_refuge.all() and not is_mixed)
        return self.fails if is_shared else self.is_refuge

    @cached_property
    def toll_m(self) -> Floats:
        """By mobility and side: what passing it costs, besides the walk."""
        return tolls_m(self.layout, self.is_last_resort, self.network.passable_m)

    @cached_property
    def sheltering_toll_m(self) -> Floats:
        """The same, for those who are told to take a refuge that holds as they would any exit."""
        return tolls_m(self.layout, self.fails, self.network.passable_m)

    @cached_property
    def crossing_m(self) -> Floats:
        """By side: its shortest step, as a length of flat floor."""
        steps, sides = self.layout.steps, self.layout.sides
        edges = steps.edges[sides.steps, 0]
        length_m = self.time_s[edges] * self.usual_m_s
        length_m = np.where(edges < 0, steps.length_m[sides.steps], length_m)
        return np.minimum.reduceat(length_m, sides.first_step[:-1])

    @cached_property
    def least_pace(self) -> Floats:
        """By person: no walk takes less than its usual time times this."""
        stairs = self.network.edges_of_kind("stair")
        own = self.occupants.stair_speed_m_s
        usual = (self.network.length_m[stairs] / self.time_s[stairs]).min(initial=np.inf)
        return np.minimum(self.pace, np.where(own > 0, usual / np.maximum(own, 1e-9), np.inf))

    @cached_property
    def strides_over(self) -> Counts:
        """By step: a cell that it passes over and that turns untenable before its ends, or -1.

        A stride passes between two cells. If only one is bad, it merely rounds a corner.
        """
        network, steps = self.network, self.layout.steps
        until_s = self.tenability.untenable_s
        over = np.full(len(steps.tail), -1)
        strides = np.flatnonzero(steps.edges[:, 1] >= 0)
        ends = np.array([steps.tail[strides], steps.head[strides]])
        one = network.head[steps.edges[strides, 0]]
        if (is_sooner := until_s[one] < until_s[ends].min(axis=0)).any():
            strides, ends, one = strides[is_sooner], ends[:, is_sooner], one[is_sooner]
            spots = np.column_stack([network.xy, 1e4 * network.level])
            other = cKDTree(spots).query(spots[ends].sum(axis=0) - spots[one])[1]
            over[strides] = np.where(until_s[one] > until_s[other], one, other)
        return over

    def left_s(self, step: Counts, at_s: Floats) -> Floats:
        """When people who begin some steps are clear of the cells that those start from.

        A lift's step holds the wait for it as well as the ride, so its lobby counts throughout.
        """
        steps = self.layout.steps
        by_lift = np.append(self.layout.sides_of_kind("lift"), False)[steps.side[step]]
        return np.where(by_lift, at_s + steps.length_m[step] / RIDE_M_S, at_s)

    def groups_of(self, nodes: Counts, *alike: Floats | Counts, size_m: float = GROUP_M) -> Counts:
        """Number cells by their compartment, the square that they lie in, and any further keys."""
        squares = np.floor(self.network.xy[nodes] / size_m)
        keys = np.column_stack([self.layout.compartment[nodes], squares, *alike])
        return np.unique(keys, axis=0, return_inverse=True)[1]
