"""Every feature, on a small and a large input, through Python and the command line.

Python's times leave out opening the network, and a first call. The command line's are of a whole
process, with the network cached.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import routeq
from benchmarks.measure import DATA, SHARED, print_table, seconds
from benchmarks.traces import Simulator, write_csv
from routeq.files import write_table
from routeq.samples import sample

PORTO = DATA / "osm/porto-portugal.osm.pbf"
HELSINKI = sample("helsinki.osm.pbf")
FORMATS = {
    "OSM PBF": (HELSINKI, PORTO),
    "OSM XML": (DATA / "osm/west-oakland.osm.bz2", DATA / "osm/monaco.osm.gz"),
    "GraphML": (DATA / "osm/adliswil-utm.graphml",),
    "edge table": (sample("a-to-g.edges.csv"), DATA / "roads/afro-eurasia-highways.edges.csv.gz"),
    "text or grid": (sample("office.txt"), DATA / "grids/16room_000.map"),
    "WKT": (DATA / "floors/buw.wkt", DATA / "floors/aknz-evac.wkt"),
    "DXF": (DATA / "floors/iso-office.dxf", DATA / "floors/gallery.dxf"),
    "ROS map": (DATA / "floors/willow-2010-02-18-0.10.yaml",),
}
CITIES = {
    HELSINKI: (("Kiasma", "Kauppatori"), ("60.166,24.938", "60.177,24.951")),
    PORTO: (("Rua de Cedofeita", "Avenida da Boavista"), ("41.1496,-8.6110", "41.2350,-8.6200")),
}
SCENARIOS = {
    "city": (sample("helsinki-flood.toml"), SHARED / "cases/washington.toml"),
    "building": (sample("tower-fire.toml"),),
}


def command(*arguments, **env):
    words = [sys.executable, "-m", "routeq", *map(str, arguments)]
    return seconds(
        lambda: subprocess.run(words, env=os.environ | env, check=True, capture_output=True)
    )


def warm_ms(job):
    job()
    return 1000 * seconds(job)


def reading():
    for name, paths in FORMATS.items():
        routeq.read(paths[0])
        for path in paths:
            with tempfile.TemporaryDirectory() as cache:
                place = str(routeq.open(path).network.node_ids[0])
                first = command("route", path, place, place, ROUTEQ_CACHE=cache)
            yield f"read {name}", path.name, 1000 * seconds(routeq.read, path), first


def routing(path, out):
    router, (names, (start, goal)) = routeq.open(path), CITIES[path]
    router.prepare()
    places = [(lat, lon) for lon, lat in router.network.xy[:: len(router.network.xy) // 100][:100]]
    pairs = [(a, b) for a in places[:10] for b in places]
    write_table(out / "places.csv", ["lat", "lon"], places)
    write_table(
        out / "pairs.csv", ["from_lat", "from_lon", "to_lat", "to_lon"], (a + b for a, b in pairs)
    )
    simulator = Simulator(router.network)
    write_csv(out / "trips.csv", (simulator.drive() for _ in range(200)))
    page = out / "map.html"
    jobs = {
        "snap": (lambda: router.places.find(start), None),
        "route by name": (lambda: router.route(*names).steps, ["route", *names]),
        "route": (lambda: router.route(start, goal).steps, ["route", start, goal]),
        "alternatives": (
            lambda: router.alternatives(start, goal),
            ["route", start, goal, "--alternatives", 3],
        ),
        "1,000 routes": (
            lambda: router.routes(pairs),
            ["routes", out / "pairs.csv", "--out", out / "r.csv"],
        ),
        "100 by 100 matrix": (
            lambda: router.matrix(places),
            ["matrix", out / "places.csv", "--out", out / "m.csv"],
        ),
        "isochrones": (lambda: router.isochrone(start, [300, 600]), ["isochrone", start, 300, 600]),
        "policy": (
            lambda: router.policy([goal]).cost(start),
            ["escape", "--to", goal, "--from", start],
        ),
        "route map": (
            lambda: router.route(start, goal).to_map().save(page),
            ["route", start, goal, "--map", page],
        ),
        "policy map": (
            lambda: router.policy([goal]).to_map().save(page),
            ["escape", "--to", goal, "--map", page],
        ),
        "train": (lambda: router.train(start, goal, seed=1), ["train", start, goal, "--seed", 1]),
        "match and learn 200 trips": (
            lambda: routeq.Router(router.network).learn([out / "trips.csv"]),
            ["learn", out / "trips.csv", "--state", out / f"{path.name}.state"],
        ),
    }
    for name, (job, words) in jobs.items():
        yield name, path.name, warm_ms(job), command(words[0], path, *words[1:]) if words else ""


def evacuating(kind, path, out):
    result = routeq.evacuate(path)
    planning = 1000 * seconds(routeq.evacuate, path)
    yield (
        f"evacuate a {kind}",
        path.name,
        planning,
        command("evacuate", path, "--json", "--out", out),
    )
    yield "its report and files", path.name, warm_ms(lambda: result.save(out)), ""


def rows(out):
    fresh = {"ROUTEQ_CACHE": f"{out}/networks", "NUMBA_CACHE_DIR": f"{out}/kernels"}
    for run in ("first run, compiling", "second run"):
        yield "demo", run, "", command("demo", "--out", out / "demo", **fresh)
    yield from reading()
    for path in CITIES:
        yield from routing(path, out)
    for kind, paths in SCENARIOS.items():
        for path in paths:
            yield from evacuating(kind, path, out / path.stem)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Feature", "Input", "Python, ms", "Command line, s"], rows(Path(folder)))
