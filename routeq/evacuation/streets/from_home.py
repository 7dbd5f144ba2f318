"""Timing people from their homes to their nodes, through closures and queues."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from routeq.evacuation.inputs.features import AN_AREA
from routeq.evacuation.naming import node_name
from routeq.evacuation.problem import Assumption, Doorstep, Loss
from routeq.evacuation.streets.connectors import Connector
from routeq.evacuation.streets.home_queues import HomeQueues
from routeq.evacuation.streets.road_stages import RoadFlows
from routeq.kernels.arrays import Counts, Floats
from routeq.network.network import Network

SHUT_IN = "their street is closed on every side before they are away"
TOO_LATE = "the hazard reaches their home or street before they are away"


class Point(NamedTuple):
    """A home with a way of its own to its node."""

    persons: slice  # of its entry's people
    connector: Connector
    label: str
    xy: tuple[float, float]


@dataclass
class Homes:
    """One entry's people, in runs that share a node."""

    nodes: list[Counts] = field(default_factory=list)
    people: list[Counts] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    size: int = 0
    names: set[str] = field(default_factory=set)  # the labels of points that a column gives
    sharing: list[Floats] = field(default_factory=list)  # if rows count their cars: by person

    def add(self, nodes: Counts, people: Counts) -> None:
        """Add so many people at each of some nodes."""
        self.nodes.append(nodes)
        self.people.append(people)
        self.size += int(people.sum())

    def by_person(self) -> Counts:
        """Each person's node."""
        none = np.zeros(0, np.int64)
        return np.repeat(np.concatenate([none, *self.nodes]), np.concatenate([none, *self.people]))


class WaysFromHome:
    """Brings one entry's people after another to their nodes.

    Args:
        network: The streets.
        unsafe_s: By node: when the hazard reaches it.
        per_vehicle: The people who share one.
        flows: What the streets pass. With none, nobody queues on them.
        are_fetched: Whether vehicles come to the people's doors.

    Attributes:
        access_s: As in `Problem`, as is `leave_home_by_s`.
        doors: Those at which vehicles are to call, numbered in order.
        lost: Those who do not get to their node.
        assumptions: What a reader should know of all this.
    """

    def __init__(
        self,
        network: Network,
        unsafe_s: Floats,
        per_vehicle: float,
        flows: RoadFlows | None = None,
        *,
        are_fetched: bool = False,
    ) -> None:
        self._network = network
        self._unsafe_s = unsafe_s
        self._flows = flows
        self._are_fetched = are_fetched
        self._queues = HomeQueues(network.mode, per_vehicle)
        self.access_s = np.zeros(len(unsafe_s))
        self.leave_home_by_s = np.full(len(unsafe_s), np.inf)
        self.doors: dict[Doorstep, int] = {}
        self.lost: list[Loss] = []
        self.assumptions: list[Assumption] = []

    def reach_nodes(
        self, homes: Homes, household: Counts, delay_s: Floats, pace: float
    ) -> tuple[Floats, Floats]:
        """By person: when they are at their node, and how long before the hazard cuts their way.

        Those for whom that is below 0 are lost. `household` numbers their vehicles. One home's
        fate says nothing of the others at its node.
        """
        ready_s = delay_s.copy()
        slack_s = np.full(len(delay_s), np.inf)
        for persons, connector, label, xy in homes.points:
            node, cut_s = connector.node, connector.unsafe_s
            if connector.is_gated:
                self.assumptions.append(self._queues.gate_assumption)
            access_s = connector.access_s * pace
            if self._are_fetched:  # Their vehicle meets the closures and the queues.
                ready_s[persons] += access_s
            else:
                at_node = self._at_node_s(connector, ready_s[persons], household[persons], access_s)
                ready_s[persons], cut_s = at_node
            if cut_s < self._unsafe_s[node]:
                slack_s[persons] = cut_s - ready_s[persons]
                late = slack_s[persons] < 0
                place = node_name(self._network, node) if label == AN_AREA and late.any() else label
                if late.any() and connector.is_barred and self._unsafe_s[node] == np.inf:
                    self.lost.append(Loss("trapped", SHUT_IN, int(late.sum()), place, xy))
                elif late.any():
                    self.lost.append(Loss("overcome", TOO_LATE, int(late.sum()), place, xy))
                if late.all():
                    continue
                self.leave_home_by_s[node] = min(self.leave_home_by_s[node], cut_s - access_s)
            self.access_s[node] = max(self.access_s[node], access_s)
        return ready_s, slack_s

    def _at_node_s(
        self, connector: Connector, ready_s: Floats, household: Counts, access_s: float
    ) -> tuple[Floats, float]:
        """When a home's people are at its node, and by when they must be."""
        node, lane, cut_s = connector.node, connector.lane, connector.unsafe_s
        waits = tuple((from_s, until_s + access_s) for from_s, until_s in connector.waits)
        there_s = unheld_s = ready_s + access_s
        if connector.is_gated:
            there_s = self._queues.through_gate_s(connector.spot.xy, there_s)
        for from_s, until_s in waits:
            there_s = np.where(there_s > from_s, np.maximum(there_s, until_s), there_s)
        if lane >= 0 and self._flows and (per_s := self._flows.from_homes_per_s[lane]) < np.inf:
            there_s = self._queues.along_street_s(lane, per_s, there_s, household, waits)
        for from_s, until_s in connector.waits:
            is_after = there_s > from_s
            if not is_after.any():
                cut_s = min(cut_s, from_s)
            elif not is_after.all():  # For the early, too, waiting for it may be fatal.
                self.leave_home_by_s[node] = min(self.leave_home_by_s[node], from_s - access_s)
            if (is_after & (unheld_s - access_s < until_s)).any():
                value = f"some wait at one on the way from their home, until {until_s:g} s"
                self.assumptions.append(Assumption("Closures", value, "scenario"))
        return there_s, cut_s

    def home_unsafe_s(self, homes: Homes) -> Floats:
        """By person: when their way from home is cut, if their node lasts longer."""
        cut_s = np.full(homes.size, np.inf)
        if not self._are_fetched:
            for persons, connector, _, _ in homes.points:
                if connector.access_s and connector.unsafe_s < self._unsafe_s[connector.node]:
                    cut_s[persons] = connector.unsafe_s
        return cut_s

    def door_of(self, homes: Homes) -> Counts | int:
        """By person: their number among the `doors`, or -1 if no vehicle need leave their node."""
        if not self._are_fetched:
            return -1
        door_of = np.full(homes.size, -1)
        for persons, connector, label, _ in homes.points:
            if connector.access_s:
                spot = connector.spot._replace(label=label if label in homes.names else "")
                door = Doorstep(spot, connector.access_s, connector.unsafe_s, connector.waits)
                door_of[persons] = self.doors.setdefault(door, len(self.doors))
        return door_of
