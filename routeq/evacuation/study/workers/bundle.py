"""What a study sends to its workers, and how they make runs from it, wherever they are."""

import hashlib
import logging
import pickle
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from routeq.errors import InputError, RouteqError
from routeq.evacuation.mixed.buildings import with_buildings_read
from routeq.evacuation.mixed.placing import other_networks
from routeq.evacuation.problem import Placement
from routeq.evacuation.run import place
from routeq.evacuation.scenario import Scenario
from routeq.evacuation.study import records
from routeq.evacuation.study.jobs import FailedRun, Job, RunRecord
from routeq.evacuation.study.workers.digests import digest, versions
from routeq.network.network import Network
from routeq.readers.fds_input import input_file
from routeq.readers.source import MB, existing_file
from routeq.routing.closures import Closure
from routeq.routing.public import public_router
from routeq.routing.router import Router

log = logging.getLogger(__name__)

MOST_BYTES = 500 * MB
# GIS readers also open these, beside a file of the same stem.
_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg", ".tfw", ".wld", ".aux.xml", ".msk", "-wal")
_FDS_SLICES = (".sf", ".sf.bnd")


@dataclass(frozen=True, eq=False)
class WorkerBundle:
    """All that a worker needs, in one piece: the compiled network, the scenario and its files."""

    network: Network  # with a router's learned times
    closures: list[tuple[Any, ...]]  # a router's: edges, area, road, spans and lines aside
    scenario: Scenario  # whose paths are keys of `files`
    files: dict[Path, bytes]  # each in a folder that is named after its content
    others: dict[str, Network]  # by mode: the same map, for those who travel in other ways

    @classmethod
    def pack(cls, scenario: Scenario, router: Router) -> "WorkerBundle":
        """Gather a scenario's files, and a router's learned times and closures at its start.

        Raises:
            InputError: A file is missing, or together they are too large.
        """
        when = scenario.start_time(router)
        with router.lock:
            public = public_router(router)
            network = replace(public.network, time_s=np.array(public.learner.times(when)))
            # The public streets alone show no speed of 0, and no limit on a private road.
            added = [
                one
                for one in public.closures(when)
                if one.id in router.store.closures or not (one.area or one.is_of_gates)
            ]
        others = other_networks(scenario, network)
        # Workers cannot open this machine's files, and where a map lies decides no run.
        network = replace(network, opened_from=None)
        others = {mode: replace(other, opened_from=None) for mode, other in others.items()}
        scenario = with_buildings_read(scenario).changed(network=None)
        files, moved = _gathered(scenario.files())
        closures = [(one.edges, one.area, one.road, one.spans, one.lines_aside) for one in added]
        return cls(network, closures, scenario.with_paths(moved.__getitem__), files, others)

    def key(self) -> str:
        """A digest of what all runs share.

        Seeds, cases and advice are in each job, so a study that adds some reuses the other runs.
        """
        shared = self.scenario.changed(name="", seed=0, variations=None, advice=None)
        return digest(versions(), self.network, self.others, self.closures, shared)

    def unpack(self, folder: Path) -> Router:
        """Write the files into a folder, and make a router with the closures."""
        for path, content in self.files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(content)
        router = Router(self.network)
        for *closure, spans, lines in self.closures:
            router.store.close(
                replace(Closure(self.network, *closure), spans=spans, lines_aside=lines)
            )
        return router


def _gathered(paths: list[Path]) -> tuple[dict[Path, bytes], dict[Path, Path]]:
    """The files' content by their new paths, and each one's new path."""
    groups = {path: [existing_file(path), *_companions(path)] for path in paths}
    if sum(file.stat().st_size for group in groups.values() for file in group) > MOST_BYTES:
        raise InputError(
            f"The scenario's files hold more than {MOST_BYTES // MB} MB besides the map, the most "
            "that a study sends to its workers. Cut them to the part that you need."
        )
    files: dict[Path, bytes] = {}
    moved: dict[Path, Path] = {}
    for path, group in groups.items():
        content = {file.name: file.read_bytes() for file in group}
        folder = Path(digest({name: hashlib.sha256(b).digest() for name, b in content.items()}))
        files |= {folder / name: data for name, data in content.items()}
        moved[path] = folder / path.name
    return files, moved


def _companions(path: Path) -> list[Path]:
    if path.suffix.lower() == ".smv":
        own = (file for file in path.parent.iterdir() if file.name.startswith(path.stem))
        slices = [file for file in own if file.name.lower().endswith(_FDS_SLICES)]
        return [*slices, *filter(None, [input_file(path)])]
    names = {(start + end).lower() for start in (path.stem, path.name) for end in _COMPANIONS}
    return [file for file in path.parent.iterdir() if file.name.lower() in names]


class Worker:
    """Makes runs. Each thread unpacks the bundle for itself, at its first job.

    Args:
        bundle: Pickled.
        folder: Under which to unpack it. The caller deletes that.
    """

    def __init__(self, bundle: bytes, folder: str) -> None:
        self._bundle = bundle
        self._folder = folder
        self._own = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Worker, (self._bundle, self._folder)  # without what its threads have unpacked

    def perform(self, job: Job) -> str | FailedRun:
        """Make a run, and give its record as JSON. An error is returned, so the study goes on."""
        try:
            if not hasattr(self._own, "unpacked"):
                self._own.unpacked = _OpenedBundle(pickle.loads(self._bundle), self._folder)
            record: RunRecord = self._own.unpacked.run(job)
            return record.dumps()
        except RouteqError as error:
            return FailedRun(str(error))
        except Exception as error:
            log.debug("Seed %d failed", job.seed, exc_info=True)
            return FailedRun(f"{type(error).__name__}: {error}")


class _OpenedBundle:
    def __init__(self, bundle: WorkerBundle, under: str) -> None:
        self.scenario = bundle.scenario
        self.others = bundle.others
        self.folder = Path(mkdtemp(dir=under))
        self.router = bundle.unpack(self.folder)
        self.plans: dict[int, records.KeptPlan] = {}

    def run(self, job: Job) -> RunRecord:
        problem = self._place(**job.changes, seed=job.seed)
        kept = None
        if job.plan_seed is not None:
            if job.plan_seed not in self.plans:
                self.plans[job.plan_seed] = records.plan_for(self._place(seed=job.plan_seed))
            kept = self.plans[job.plan_seed]
        return records.run(problem, job, kept)

    def _place(self, **changes: Any) -> Placement:
        scenario = self.scenario.changed(**changes).relative_to(self.folder)
        return place(scenario, self.router, self.others)
