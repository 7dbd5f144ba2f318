"""What runs on a Dask worker or scheduler. It is light, since their event loops import it."""

import pickle
import threading
from tempfile import TemporaryDirectory
from typing import Any

from distributed import WorkerPlugin, get_worker

from routeq.errors import ClusterError
from routeq.evacuation.study.workers.digests import versions

PREFIX = "routeq-"

_unpacking = threading.Lock()


class Delivery(WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands this to each worker once, also to one that joins or restarts later."""

    def __init__(self, kit: bytes, wanted: dict[str, str]) -> None:
        self.kit, self.wanted = kit, wanted
        self.runs: Any = None

    def setup(self, worker: Any) -> None:
        self.folder = TemporaryDirectory(prefix=PREFIX, dir=worker.local_directory)

    def teardown(self, worker: Any) -> None:
        self.folder.cleanup()


def perform(delivery: str, job: bytes) -> Any:
    worker = get_worker()
    parcel = worker.plugins[delivery]
    require_same(parcel.wanted, versions(), worker.address)
    with _unpacking:
        from routeq.evacuation.study.workers.worker import Worker

        parcel.runs = parcel.runs or Worker(parcel.kit, parcel.folder.name)
    return parcel.runs.perform(pickle.loads(job))


def require_same(wanted: dict[str, str], found: dict[str, str], worker: str) -> None:
    for name, version in wanted.items():
        if found.get(name) != version:
            raise ClusterError(
                f"The worker at {worker} has another version of {name}: {found.get(name)}, where "
                f"this machine has {version}. Install the same on both, and restart the worker."
            )


def abandoned(dask_scheduler: Any) -> list[str]:
    """The deliveries of clients that were killed."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith(PREFIX)]
    return [name for name in ours if name.removeprefix(PREFIX) not in dask_scheduler.clients]
