"""Reading and opening a made-up office of ten different storeys and about 250,000 cells."""

import os
import tempfile
from pathlib import Path

import shapely
from shapely import affinity, box

import routeq
from benchmarks.measure import print_table, seconds

STOREYS, WIDTH_M, DEPTH_M = 10, 120, 48


def storey(level: int, degrees: float) -> shapely.Polygon:
    """Rooms on both sides of three corridors, a little wider on each storey."""
    walls, room_m = [], 5 + 0.13 * level
    for south in range(0, DEPTH_M, 16):
        for column in range(int(WIDTH_M / room_m)):
            x = column * room_m
            for y, front in ((south, south + 6.9), (south + 9, south + 9)):
                walls += [box(x, y, x + 0.1, y + 7), box(x, front, x + room_m - 0.9, front + 0.1)]
        walls.append(box(0, south, WIDTH_M - 2, south + 0.1))
    floor = box(0, 0, WIDTH_M + 3, DEPTH_M) - shapely.union_all(walls)
    return affinity.rotate(floor, degrees, origin=(WIDTH_M + 1.5, 8))


def building(folder: Path, degrees: float) -> Path:
    lines = [f"[[stairs]]\nat = [{WIDTH_M + 1.5}, 8]"]
    for level in range(STOREYS):
        (folder / f"{level}.wkt").write_text(storey(level, degrees).wkt)
        lines.append(f"[[storeys]]\nplan = '{level}.wkt'")
    (file := folder / "office.toml").write_text("\n".join(lines))
    return file


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ROUTEQ_CACHE"] = folder
        for degrees in (0, 22.5):
            file = building(Path(folder), degrees)
            times = [seconds(job, file) for job in (routeq.read, routeq.open, routeq.open)]
            rows.append([f"{degrees}°", f"{len(routeq.open(file).network.xy):,}", *times])
    print_table(["Turned by", "Cells", "Read (s)", "First open (s)", "Cached open (s)"], rows)


if __name__ == "__main__":
    main()
