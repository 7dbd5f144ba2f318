"""What one more trip costs on Porto: learning it, fresh times, and the next route."""

import tempfile
import time
from pathlib import Path

import numpy as np

import routeq
from benchmarks.measure import DATA, median_ms, print_table, seconds
from routeq.routing.trips.passages import TimedTrip

PORTO = DATA / "osm/porto-portugal.osm.pbf"


def some_routes(count: int) -> list[routeq.Route]:
    router, rng = routeq.open(PORTO), np.random.default_rng(1)
    network = router.network
    in_core = (network.reaches_core & network.reached_from_core)[network.moves.first_state[:-1]]
    return [router.route(*ends) for ends in rng.choice(network.node_ids[in_core], (count, 2))]


def measure(routes: list[routeq.Route], earlier: int, state: Path | None) -> list[object]:
    router, rng, now = routeq.open(PORTO, state=state), np.random.default_rng(2), time.time()

    def timed(route: routeq.Route, at: float) -> np.ndarray:
        durations = route.piece_times_s * rng.lognormal(0.2, 0.2, len(route.edges))
        return at + np.concatenate([[0], durations.cumsum()])

    past = [(route, timed(route, now - rng.uniform(0, 7 * 86400))) for route in routes[:earlier]]
    trips = [TimedTrip(route.edges, times[:-1], np.diff(times)) for route, times in past]
    batch_s = seconds(router.experience.learn, trips)
    spans = [
        (
            seconds(router.observe, route.nodes, timed(route, now - route.time_s)),
            seconds(router.learner.times, now),
            seconds(lambda a, b: router.route(a, b, depart=now), route.nodes[0], route.nodes[-1]),
        )
        for route in routes[-40:]
    ]
    edges = f"{len(router.learner.model.edges):,}"
    reopen_s = seconds(lambda: routeq.open(PORTO, state=state))
    medians = map(median_ms, zip(*spans, strict=True))
    return [earlier, edges, "file" if state else "memory", *medians, batch_s, reopen_s]


def main() -> None:
    routes = some_routes(2040)
    measure(routes, 1, None)  # loads the kernels
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            measure(routes, earlier, state)
            for earlier in (10, 2000)
            for state in (None, Path(folder, f"{earlier}.state"))
        ]
    header = ["Earlier trips", "edges", "state", "observe ms", "times ms", "route ms"]
    print_table([*header, "batch s", "open s"], rows)


if __name__ == "__main__":
    main()
