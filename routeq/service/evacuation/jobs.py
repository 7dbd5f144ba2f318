"""Evacuation jobs: one at a time, each in a process of its own."""

import logging
import multiprocessing
import secrets
import signal
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from routeq.errors import RouteqError
from routeq.evacuation.scenario import Scenario
from routeq.network.network import Network
from routeq.service import limits
from routeq.service.evacuation.job_process import Planned, plan
from routeq.service.replies import RefusalError, log_fault

_POLL_S = 0.05

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    scenario: Scenario
    with_files: bool
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    progress: str = "Waiting for its turn"
    error: str | None = None
    result: Planned | None = None
    ended: Future[None] = field(default_factory=Future)

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")

    def cancel(self) -> None:
        if self.is_active:
            self.status, self.progress = "cancelled", "Cancelled"

    def to_dict(self) -> dict[str, Any]:
        result = self.result if self.status == "done" else None
        return {
            "id": self.id,
            "status": self.status,
            "progress": self.progress,
            "error": self.error,
            "summary": result and result.summary,
            "files": [f"/evacuations/{self.id}/{name}" for name in result.files] if result else [],
        }


class Jobs:
    def __init__(self, network: Network, state: Path) -> None:
        self.network, self.state = network, state
        self.by_id: dict[str, Job] = {}
        self._thread = ThreadPoolExecutor(1, "jobs")

    @property
    def active(self) -> int:
        return sum(job.is_active for job in list(self.by_id.values()))

    def start(self, scenario: Scenario, *, with_files: bool = True) -> Job:
        if self.active >= limits.JOBS:
            message = f"{limits.JOBS} evacuations are under way. Wait for one, or cancel it."
            raise RefusalError("Busy", message, 429)
        for old in [job for job in self.by_id.values() if not job.is_active][: -limits.KEPT_JOBS]:
            del self.by_id[old.id]
        job = Job(scenario, with_files)
        job.ended = self._thread.submit(self._run, job)
        self.by_id[job.id] = job
        return job

    def find(self, job_id: str) -> Job:
        if job_id not in self.by_id:
            raise RefusalError("NotFound", "There is no such evacuation, or no longer.", 404)
        return self.by_id[job_id]

    def close(self) -> None:
        for job in list(self.by_id.values()):
            job.cancel()
        self._thread.shutdown()

    def _run(self, job: Job) -> None:
        if not job.is_active:
            return
        job.status, job.progress = "running", "Starting"
        context = multiprocessing.get_context("spawn")
        pipe, far_end = context.Pipe()
        process = context.Process(target=plan, args=[far_end], daemon=True)
        try:
            _hold_back_ctrl_c()
            process.start()
            far_end.close()
            while job.is_active and not pipe.poll(_POLL_S):
                pass  # Sending would block until its imports are done, and hold up a stop.
            if job.is_active:
                # The copy leaves out what other threads are caching on the network.
                pipe.send((replace(self.network), self.state, job.scenario, job.with_files))
                self._listen(job, pipe)
        except Exception as error:
            log_fault(error)
            self._fail(job, "The planner stopped without a result. Memory may have run out.")
        finally:
            pipe.close()
            if process.pid:
                process.kill()
                process.join()
        log.info("Evacuation %s: %s", job.id[:8], job.status)

    def _listen(self, job: Job, pipe: Connection) -> None:
        deadline = time.monotonic() + limits.JOB_S
        while job.is_active:
            if time.monotonic() > deadline:
                self._fail(job, f"It took over the limit of {limits.JOB_S:,.0f} s.")
            elif pipe.poll(_POLL_S) and (message := pipe.recv()) and job.is_active:
                if isinstance(message, Planned):
                    job.result = message._replace(live=message.live.on(self.network))
                    job.status, job.progress = "done", "Done"
                elif isinstance(message, RouteqError):
                    self._fail(job, str(message))
                else:
                    job.progress = message

    def _fail(self, job: Job, why: str) -> None:
        if job.is_active:
            job.error, job.progress, job.status = why, "Failed", "failed"


def _hold_back_ctrl_c() -> None:
    """From this thread and so from its processes, which can ignore it only after their imports."""
    if hasattr(signal, "pthread_sigmask"):
        resource_tracker.ensure_running()  # first, since starting it lets the signal through again
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
