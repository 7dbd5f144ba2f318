"""Playing a scenario's timed changes to roads and exits in one run of the simulator."""

import numpy as np

from routeq.evacuation.problem import Problem
from routeq.evacuation.streets.guides import Guides
from routeq.evacuation.streets.setting_out import wave_s
from routeq.kernels.traffic.junctions import Junctions
from routeq.kernels.traffic.queues import Traffic

# While a road is shut, what is left of the wait is worked out again after this share of it,
_WAIT_SHARE = 0.1
_LEAST_STEP_S = 30.0  # but no sooner than this.


class ChangingRoads:
    """Keeps a run's roads, and what people know of them, in step with the clock.

    Attributes:
        next_s: The run must pause then, and call `change`. It is inf if nothing more will change.
    """

    def __init__(
        self, problem: Problem, traffic: Traffic, junctions: Junctions, guides: Guides
    ) -> None:
        self._problem = problem
        self._traffic = traffic
        self._junctions = junctions
        self._guides = guides
        self._stage = -1
        self._due_s = self.next_s = np.inf
        self._times_s = np.array([at_s for _, *window in problem.exit_waits for at_s in window])
        if changes := problem.road_changes:
            self._storage = problem.storage[changes.edges]
            self._times_s = np.append(self._times_s, changes.from_s)
        if len(self._times_s):
            self._due_s = 0.0
            self.change()

    def change(self) -> None:
        """Do what is due just after `next_s`."""
        now = self._due_s
        self._traffic.exit_opens_s[:] = self._problem.exit_opens_s(now)
        wait_s = self._traffic.exit_opens_s - now
        if changes := self._problem.road_changes:
            if (stage := int(changes.stage_at(now))) != self._stage:
                self._begin(stage)
            wait_s = np.append(wait_s, changes.opens_s[stage] - now)
        self._guides.follow_roads(now)
        coming_s = np.append(self._times_s, self._times_s + self._problem.news_s)
        self._due_s = coming_s[coming_s > now].min(initial=np.inf)
        step_s = max(_WAIT_SHARE * wait_s[wait_s > 0].min(initial=np.inf), _LEAST_STEP_S)
        self._due_s = min(self._due_s, now + step_s)
        # Whoever comes at the very moment of a change meets the new state.
        self.next_s = np.nextafter(self._due_s, 0) if self._due_s < np.inf else np.inf

    def _begin(self, stage: int) -> None:
        problem, queues = self._problem, self._traffic.queues
        changes = problem.road_changes
        assert changes is not None
        edges, storage = changes.edges, changes.storage[stage]
        queues["opens_s"][edges] = changes.opens_s[stage]
        queues["time_s"][edges] = changes.time_s[stage]
        before, after = (
            np.clip(each, 1, 1e9).astype(np.int32) for each in (self._storage, storage)
        )
        queues["room"][edges] += after - before
        approaches = changes.approaches[stage].copy()
        approaches["counted_s"] = self._junctions.approaches["counted_s"][edges]
        self._junctions.approaches[edges] = approaches
        per_s = 1 / approaches["headway_s"]
        queues["wave_s"][edges] = wave_s(problem, edges, changes.time_s[stage], per_s, storage)
        self._stage = stage
        self._storage = storage
