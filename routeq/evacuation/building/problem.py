"""A building's scenario placed on its floors."""

from dataclasses import dataclass
from typing import NamedTuple

from routeq.evacuation.building.fire import Danger
from routeq.evacuation.building.layout import Layout
from routeq.evacuation.problem import Problem
from routeq.evacuation.scenario import Crowd
from routeq.kernels.arrays import Counts, Flags, Floats
from routeq.modes import DEFAULT_SPEED_KPH


class Occupants(NamedTuple):
    """By person, in the order of `Problem.ready_s`."""

    node: Counts
    speed_m_s: Floats
    stair_speed_m_s: Floats  # 0 where it follows from the other
    exit: Counts  # the one assigned, or -1
    entrances: Counts  # into `Building.entrances`
    guided_share: Floats  # NaN where the crowd's setting holds
    leader: Flags


class SignView(NamedTuple):
    """A sign, and the cells from which it can be read in clear air."""

    node: int
    exit: int  # that it points to, or -1 for the nearest
    lit: bool
    nodes: Counts
    distance_m: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Building(Problem):
    layout: Layout
    gate_per_s: Floats
    occupants: Occupants
    entrances: tuple[tuple[int, ...], ...]  # sets of exits that people may have come in by
    danger: Danger
    signs: tuple[SignView, ...]
    crowd: Crowd

    @property
    def usual_m_s(self) -> float:
        return DEFAULT_SPEED_KPH[self.network.mode] / 3.6
