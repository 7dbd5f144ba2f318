"""Workers on this machine."""

import logging
import os
import shutil
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any, Protocol, TypeVar

import loky

from routeq.evacuation.study.jobs import Failure, Job
from routeq.evacuation.study.workers.worker import Worker

Tag = TypeVar("Tag")
Answer = str | Failure

CRASHED = Failure("It took its worker down, perhaps for lack of memory.")

_worker: Worker  # in a worker process


class Pool(Protocol):
    def perform(self, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[tuple[Tag, Answer]]:
        """Answers as they come. Only a few jobs are taken ahead, so memory does not grow."""

    def close(self) -> None: ...


class ThisProcess:
    def __init__(self, kit: bytes) -> None:
        self._folder = TemporaryDirectory(prefix="routeq-")
        self._worker = Worker(kit, self._folder.name)

    def perform(self, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[tuple[Tag, Answer]]:
        stages = logging.getLogger("routeq.evacuation")
        for tag, job in jobs:
            level = stages.level
            stages.setLevel(logging.WARNING)  # a run's stages would drown the study's progress
            try:
                answer = self._worker.perform(job)
            finally:
                stages.setLevel(level)
            yield tag, answer

    def close(self) -> None:
        self._folder.cleanup()


class Cores:
    """Processes, started at the first job. loky's need no `__main__` guard in a user's script."""

    def __init__(self, kit: bytes, workers: int) -> None:
        self._kit, self._workers = kit, workers
        self._executor: Any = None
        self._folder = TemporaryDirectory(prefix="routeq-")

    def perform(self, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[tuple[Tag, Answer]]:
        waiting, running = iter(jobs), dict[Future[Answer], tuple[Tag, Job]]()
        while True:
            for tag, job in islice(waiting, 2 * self._workers - len(running)):
                running[self._submit(job)] = tag, job
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            if not any(map(_broken, done)):
                yield from ((running.pop(future)[0], future.result()) for future in done)
                continue
            # One death breaks the whole pool. Alone, only the run that caused it dies again.
            wait(running)
            yield from ((running[f][0], f.result()) for f in running if not _broken(f))
            self._stop()
            yield from ((tag, self._alone(job)) for f, (tag, job) in running.items() if _broken(f))
            running.clear()

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = None

    def _alone(self, job: Job) -> Answer:
        if _broken(future := self._submit(job)):
            self._stop()
            return CRASHED
        return future.result()

    def _submit(self, job: Job) -> Future[Answer]:
        self._executor = self._executor or loky.ProcessPoolExecutor(
            self._workers,
            initializer=_start,
            initargs=(self._kit, self._folder.name, os.getpid()),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )
        future: Future[Answer] = Future()
        try:
            future = self._executor.submit(_perform, job)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future


def _broken(future: Future[Answer]) -> bool:
    return isinstance(future.exception(), BrokenExecutor)


def _start(kit: bytes, folder: str, client: int) -> None:
    global _worker
    _worker = Worker(kit, folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the client, which ends this

    def leave_with_client() -> None:
        while os.getppid() == client:
            time.sleep(1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=leave_with_client, daemon=True).start()


def _perform(job: Job) -> Answer:
    return _worker.perform(job)
