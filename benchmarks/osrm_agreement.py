"""How car routes in Portland compare with OSRM's: `python -m benchmarks.osrm_agreement`.

The two assume different speeds and only OSRM charges for turns, so quickest routes differ by
taste. The first two rows tell taste from error: the shortest legal route can be no longer than
any route that OSRM finds, and OSRM should be able to follow each of ours.
"""

import os
import random
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import osrm
import shapely

import routeq
from benchmarks.osrm_peer import engine

PORTLAND = (
    Path(os.environ.get("ROUTEQ_TEST_DATA", "../shared")) / "data/osm/portland-central.osm.pbf"
)
TRIPS = 500
SLACK = 1.01  # OSRM measures on an ellipsoid, and routeq on a sphere
SLACK_M = 5


def random_trips(graph):
    """Pairs of (lon, lat) in mid-street, on the main network."""
    core = max(nx.strongly_connected_components(graph), key=len)
    lines = [line for u, v, line in graph.edges(data="geometry") if u in core and v in core]
    chosen = random.Random(1).sample(lines, 2 * TRIPS)
    middles = shapely.line_interpolate_point(chosen, 0.5, normalized=True)
    return shapely.get_coordinates(middles).reshape(-1, 2, 2).tolist()


def peer_route(peer, points):
    """OSRM's metres and seconds through the points in turn."""
    asked = osrm.RouteParameters(coordinates=list(map(tuple, points)), overview="false")
    route = peer.Route(asked)["routes"][0]
    return route["distance"], route["duration"]


def marks_along(route):
    """A point in the middle of every edge that a route takes, between its two ends."""
    xy, starts = route.outline
    lines = [xy[a : b + 1] for a, b in pairwise(starts[: len(route.edges)].tolist())]
    middles = [shapely.LineString(line).interpolate(0.5, normalized=True) for line in lines[1:]]
    return [xy[0], *shapely.get_coordinates(middles), xy[-1]]


def main():
    graph, peer = routeq.read(PORTLAND, mode="drive"), engine(PORTLAND)
    by_time, by_length = routeq.Router(graph), routeq.Router(graph, weight="length")
    trips, rows = random_trips(graph), []
    for trip in trips:
        ends = list(map(shapely.Point, trip))
        ours, shortest = by_time.route(*ends), by_length.route(*ends)
        followed_m, followed_s = peer_route(peer, marks_along(ours))
        theirs = peer_route(peer, trip)
        rows.append(
            (ours.length_m, ours.time_s, shortest.length_m, followed_m, followed_s, *theirs)
        )
    our_m, our_s, shortest_m, followed_m, followed_s, their_m, their_s = np.array(rows).T

    too_long = shortest_m > their_m * SLACK + SLACK_M
    not_followed = followed_m > our_m * SLACK + SLACK_M
    print(f"| Of {TRIPS} trips | Result |\n|---|---|")
    print(f"| routeq's shortest route is longer than OSRM's route | {too_long.sum()} |")
    print(f"| OSRM needs a detour to follow routeq's route | {not_followed.sum()} |")
    print(f"| Lengths within 10% | {(abs(our_m / their_m - 1) < 0.1).sum()} |")
    for label, ratios in (
        ("Length, routeq / OSRM", our_m / their_m),
        ("Time, routeq / OSRM", our_s / their_s),
        ("OSRM's time on routeq's route / on its own", (followed_s / their_s)[~not_followed]),
    ):
        low, median, high = np.percentile(ratios, [5, 50, 95])
        print(
            f"| {label}: median (5th to 95th percentile) | {median:.2f} ({low:.2f} to {high:.2f}) |"
        )

    print("\n| From | To | routeq, m | Shortest, m | OSRM, m | OSRM following, m |\n|" + "---|" * 6)
    largest = np.argsort(-abs(np.log(our_m / their_m)))[:5]
    for index in dict.fromkeys([*largest, *np.flatnonzero(too_long | not_followed)[:10]]):
        cells = [f"{lat:.6f},{lon:.6f}" for lon, lat in trips[index]]
        cells += [f"{column[index]:,.0f}" for column in (our_m, shortest_m, their_m, followed_m)]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
