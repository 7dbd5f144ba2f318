"""Real OSRM, in this process, as a peer for benchmarks."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import osmium
import osrm
import platformdirs

PROFILES = {"drive": "car", "walk": "foot", "bike": "bicycle"}
STEPS = {"CH": ["contract"], "MLD": ["partition", "customize"]}


def prepare(path: Path, folder: Path, algorithm: str = "MLD", mode: str = "drive") -> None:
    """Run OSRM's own programs and profile on an OSM file, leaving `folder`/map.osrm.*."""
    profile = Path(osrm.__file__).parent / "share/profiles" / f"{PROFILES[mode]}.lua"
    copy = shutil.copyfile(path, folder / f"map{''.join(path.suffixes)}")
    commands = [["extract", "--profile", profile, copy]]
    commands += [[step, folder / "map.osrm"] for step in STEPS[algorithm]]
    for command in commands:
        subprocess.run(
            [sys.executable, "-m", "osrm", *command], check=True, stdout=subprocess.DEVNULL
        )


def _with_positive_ids(path: Path, copy: Path) -> Path:
    """OSRM refuses the negative ids of things that were drawn in an editor."""

    def positive(ref: int) -> int:
        return ref if ref >= 0 else 2**36 - ref

    with osmium.SimpleWriter(copy) as writer:
        for item in osmium.FileProcessor(path):
            changes = {"id": positive(item.id)}
            if item.is_way():
                changes["nodes"] = [positive(node.ref) for node in item.nodes]
            elif item.is_relation():
                changes["members"] = [(m.type, positive(m.ref), m.role) for m in item.members]
            writer.add(item.replace(**changes))
    return copy


def prepared(path: Path, algorithm: str = "MLD", mode: str = "drive") -> Path:
    """The .osrm path that `osrm-routed` or `engine` takes, built once and then cached."""
    cache = platformdirs.user_cache_path("routeq-benchmarks", ensure_exists=True)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    folder = cache / f"osrm-{version('osrm-bindings')}-{mode}-{algorithm}-{digest}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            prepare(_with_positive_ids(path, Path(scratch, "map.osm.pbf")), draft, algorithm, mode)
            draft.rename(folder)
    return folder / "map.osrm"


def engine(path: Path, algorithm: str = "MLD", mode: str = "drive") -> osrm.OSRM:
    """OSRM on an OSM file, with `algorithm` CH or MLD. Its coordinates are (lon, lat)."""
    base = str(prepared(path, algorithm, mode))
    return osrm.OSRM(storage_config=base, algorithm=algorithm, use_shared_memory=False)
