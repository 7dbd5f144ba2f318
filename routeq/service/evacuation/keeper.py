"""The plan in force: adopting one, finding it again after a restart, and redoing it."""

import hashlib
import logging
import threading
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from routeq.errors import RouteqError
from routeq.evacuation.scenario import Scenario
from routeq.routing.router import Router
from routeq.service.evacuation.jobs import Jobs
from routeq.service.evacuation.live_plan import LivePlan
from routeq.service.replies import log_fault

CHECK_S = 0.2
RETRY_S = 30.0

log = logging.getLogger(__name__)


class PlanKeeper:
    """The state file notes which scenario is in force, and since when. Each process plans it."""

    def __init__(self, router: Router, own: Scenario | None, *, may_write: bool) -> None:
        assert router.experience.state.path
        self._router, self._own, self._may_write = router, own, may_write
        self._jobs = Jobs(router.network, router.experience.state.path)
        self._stopping = threading.Event()
        self._note: dict[str, Any] | None = None  # that `live` carries out
        self.live: LivePlan | None = None
        self.summary: dict[str, Any] | None = None
        self.is_behind = False  # Another process has put a plan in force, and it is not made yet.

    def start(self) -> None:
        """Returns once the plan is made, if there is to be one."""
        if self._may_write:
            stored = self._stored()
            # A restart on the same file keeps the clock, and any plan that was adopted since.
            if self._own and not (stored and stored["file"] == _digest(self._own)):
                self._carry_out(self._note_of(self._own, posted=False), store=True)
            elif not self._own and stored and not stored["posted"]:
                log.warning("With no --scenario, the last one's plan and hazards have ended.")
                self.drop()
        self._keep_up()
        threading.Thread(target=self._watch, name="plan", daemon=True).start()

    def adopt(self, scenario: Scenario, live: LivePlan, summary: dict[str, Any]) -> None:
        note = self._note_of(scenario, posted=True)
        with self._router.lock:
            self._store(note)
            self._publish(note, live, summary)

    def drop(self) -> None:
        with self._router.lock:
            self._store(None)
            self._withdraw()

    def close(self) -> None:
        self._stopping.set()
        self._jobs.close()

    def to_dict(self) -> dict[str, Any] | None:
        live = self.live
        if live is None:
            return None
        return {
            "name": live.problem.name,
            "started": datetime.fromtimestamp(live.started, UTC),
            "replanning": bool(self._jobs.active),
            "summary": self.summary,
            "exits": [
                {"name": exit.name, "location": exit.xy, "unused": exit.unused}
                for exit in live.problem.exits
            ],
        }

    def _watch(self) -> None:
        while not self._stopping.wait(CHECK_S):
            try:
                self._keep_up()
            except Exception as error:
                if not self._stopping.is_set():
                    log.error("The plan could not be redone. /escape still goes round closures.")
                    log_fault(error)
                self._stopping.wait(RETRY_S)

    def _keep_up(self) -> None:
        """Each answer goes round closures at once, but only a new plan spreads people well."""
        with self._router.lock:
            note, live = self._stored(), self.live
            if note is None:
                self._withdraw()
                return
            self.is_behind = note != self._note
            closures = [c for c in self._router.closures() if c not in self._router.hazards]
            if live and not self.is_behind:
                new = [closure for closure in closures if closure.id not in live.around]
                is_lifted = not live.around <= {closure.id for closure in closures}
                if not is_lifted and not any(map(live.is_hit_by, new)):
                    return
        self._carry_out(note, store=False)

    def _carry_out(self, note: dict[str, Any], *, store: bool) -> None:
        job = self._jobs.start(Scenario(**note["scenario"]), with_files=False)
        job.ended.result()
        del self._jobs.by_id[job.id]
        if job.result is None:
            raise RouteqError(job.error or "Planning was stopped.")
        with self._router.lock:
            if store:
                self._store(note)
            if note == self._stored():  # unless another plan was adopted meanwhile
                self._publish(note, job.result.live, job.result.summary)

    def _publish(self, note: dict[str, Any], live: LivePlan, summary: dict[str, Any]) -> None:
        self._note, self.summary = note, summary
        self.live = replace(live, started=note["started"])
        self.is_behind = False
        since = datetime.fromtimestamp(note["started"]).astimezone().isoformat(" ", "seconds")
        log.info("A plan is in force. Its scenario's times count from %s.", since)

    def _withdraw(self) -> None:
        self._note = self.live = self.summary = None
        self.is_behind = False

    def _note_of(self, scenario: Scenario, *, posted: bool) -> dict[str, Any]:
        return {
            "scenario": scenario.model_dump(mode="json", exclude_unset=True),
            "posted": posted,
            "file": _digest(self._own),
            "started": scenario.start_time(self._router),
        }

    def _stored(self) -> dict[str, Any] | None:
        note: dict[str, Any] | None = self._router.experience.fact("plan")
        return note

    def _store(self, note: dict[str, Any] | None) -> None:
        self._router.experience.note(plan=note)


def _digest(scenario: Scenario | None) -> str | None:
    if scenario is None:
        return None
    return hashlib.sha256(scenario.model_dump_json(exclude_defaults=True).encode()).hexdigest()
