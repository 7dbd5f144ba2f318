"""From jobs to records: off the disk if they ran before, or else from the workers."""

import logging
import pickle
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from routeq.errors import InputError
from routeq.evacuation.study.jobs import Failure, Job, Record
from routeq.evacuation.study.workers.digests import digest
from routeq.evacuation.study.workers.kit import Kit
from routeq.evacuation.study.workers.local import Cores, Pool, ThisProcess
from routeq.evacuation.study.workers.store import Store

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, store: Store, pool: Pool) -> None:
        self._store, self._pool = store, pool
        self.made = self.reused = 0

    def run(self, jobs: Sequence[Job], doing: str) -> Iterator[tuple[int, Record | Failure]]:
        """Each job's index and result, in any order. Failures are not saved, so are tried again."""
        missing = []
        for index, job in enumerate(jobs):
            if saved := self._store.get(digest(job)):
                self.reused += 1
                yield index, Record.loads(saved)
            else:
                missing.append(index)
        done = len(jobs) - len(missing)
        log.info("%s: %s of %s runs done", doing, f"{done:,}", f"{len(jobs):,}")
        for index, answer in self._pool.perform((index, jobs[index]) for index in missing):
            if isinstance(answer, str):
                self._store.put(digest(jobs[index]), answer)
            done, self.made = done + 1, self.made + 1
            log.info("%s: %s of %s runs done", doing, f"{done:,}", f"{len(jobs):,}")
            yield index, Record.loads(answer) if isinstance(answer, str) else answer


@contextmanager
def runner_for(kit: Kit, scheduler: str | None, workers: int) -> Iterator[Runner]:
    with (
        closing(Store(kit.key())) as store,
        closing(_pool(pickle.dumps(kit), scheduler, workers)) as pool,
    ):
        yield Runner(store, pool)


def _pool(kit: bytes, scheduler: str | None, workers: int) -> Pool:
    if scheduler is None:
        return ThisProcess(kit) if workers == 1 else Cores(kit, workers)
    try:
        from routeq.evacuation.study.workers.cluster import Cluster
    except ImportError as error:
        raise InputError("A study on a cluster needs Dask: install routeq[dask].") from error
    log.info("Connecting to %s", scheduler)
    return Cluster(kit, scheduler)
