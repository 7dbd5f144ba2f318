"""Queues on the way from homes to their nodes: at a private gate, and along their own street."""

from collections.abc import Hashable

import numpy as np

from routeq.evacuation.problem import Assumption, Windows
from routeq.evacuation.streets.private_roads import PRIVATE_KPH, PRIVATE_PER_H
from routeq.kernels.arrays import Counts, Floats
from routeq.modes import Mode


class HomeQueues:
    """Gives people turns. Those of one home come after those of the homes before it.

    Attributes:
        gate_assumption: What is assumed of private roads.
    """

    def __init__(self, mode: Mode, per_vehicle: float) -> None:
        value = "residents leave by their own, and nobody else uses them"
        self._gate_s = 0.0  # for each person
        if mode.motorised:
            value += f"; {PRIVATE_KPH:g} km/h, and {PRIVATE_PER_H} vehicles an hour at each gate"
            self._gate_s = 3600 / PRIVATE_PER_H / per_vehicle
        self.gate_assumption = Assumption("Private roads", value, "assumed")
        self._taken: dict[Hashable, dict[int, int]] = {}  # by place and turn: a later one to try

    def through_gate_s(self, gate: tuple[float, float], arrival_s: Floats) -> Floats:
        """By person: when they are through a gate, given when they would be with no queue."""
        return self._passed_s(gate, arrival_s, self._gate_s) if self._gate_s else arrival_s

    def along_street_s(
        self, edge: int, per_s: float, arrival_s: Floats, household: Counts, waits: Windows
    ) -> Floats:
        """The same for the end of an edge.

        Args:
            edge: The street.
            per_s: The vehicles that it passes.
            arrival_s: By person: when they would be at its end with no queue.
            household: By person, rising. Those who share a vehicle pass together.
            waits: When a closure lets nobody get there.
        """
        vehicle = household - household[0]
        vehicles_s = np.zeros(vehicle[-1] + 1)
        np.maximum.at(vehicles_s, vehicle, arrival_s)
        is_shut = per_s * 3600 < 1  # Such a road is still its residents', like a private one.
        turn_s = 3600 / PRIVATE_PER_H if is_shut else 1 / per_s
        return np.asarray(self._passed_s(edge, vehicles_s, turn_s, waits)[vehicle])

    def _passed_s(
        self, place: Hashable, arrival_s: Floats, turn_s: float, waits: Windows = ()
    ) -> Floats:
        taken = self._taken.setdefault(place, {})

        def first_free(from_s: float) -> tuple[int, float]:
            tried = [int(from_s / turn_s)]
            while tried[-1] in taken:
                tried.append(taken[tried[-1]])
            taken.update(dict.fromkeys(tried[:-1], tried[-1]))
            return tried[-1], max(from_s, tried[-1] * turn_s)

        passed_s = arrival_s.copy()
        for index in arrival_s.argsort(kind="stable").tolist():
            turn, at_s = first_free(arrival_s.item(index))
            for from_s, until_s in waits:
                if from_s < at_s < until_s:
                    turn, at_s = first_free(until_s)
            taken[turn] = turn + 1
            passed_s[index] = at_s
        return passed_s
