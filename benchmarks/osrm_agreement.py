"""How car routes compare with OSRM's: `python -m benchmarks.osrm_agreement [CITY]`.

The two assume different speeds and only OSRM charges for turns, so quickest routes differ by
taste. The first two rows tell taste from error: the shortest legal route can be no longer than
any route that OSRM finds, and OSRM should be able to follow each of ours.
"""

import random
import sys
from itertools import pairwise

import networkx as nx
import numpy as np
import osrm
import shapely

import routeq
from benchmarks.measure import DATA, print_table
from benchmarks.osrm_peer import engine

TRIPS = 500
SLACK = 1.01  # OSRM measures on an ellipsoid, and routeq on a sphere
SLACK_M = 5
BEARING_SLACK = 20  # degrees


def random_trips(graph):
    """Pairs of (lon, lat) in mid-street, on the main network."""
    core = max(nx.strongly_connected_components(graph), key=len)
    lines = [line for u, v, line in graph.edges(data="geometry") if u in core and v in core]
    chosen = random.Random(1).sample(lines, 2 * TRIPS)
    middles = shapely.line_interpolate_point(chosen, 0.5, normalized=True)
    return shapely.get_coordinates(middles).reshape(-1, 2, 2).tolist()


def peer_route(peer, points, bearings=()):
    """OSRM's metres and seconds through the points in turn."""
    asked = osrm.RouteParameters(
        coordinates=list(map(tuple, points)), bearings=bearings, overview="false"
    )
    try:
        route = peer.Route(asked)["routes"][0]
    except RuntimeError:  # no route
        return np.inf, np.inf
    return route["distance"], route["duration"]


def marks_along(route):
    """A point in the middle of every edge that a route takes, between its two ends, and bearings.

    Without its bearing, OSRM would take the middle of a bridge for the road beneath.
    """
    xy, starts = route.outline
    lines = [xy[a : b + 1] for a, b in pairwise(starts[: len(route.edges)].tolist())]
    middles, bearings = [], []
    for line in map(shapely.LineString, lines[1:]):
        at, ahead = shapely.get_coordinates(line.interpolate([0.5, 0.5001], normalized=True))
        east, north = (ahead - at) * (np.cos(np.radians(at[1])), 1)
        middles.append(at)
        bearings.append((round(np.degrees(np.arctan2(east, north))) % 360, BEARING_SLACK))
    return [xy[0], *middles, xy[-1]], [None, *bearings, None]


def compare(by_time, by_length, peer, trip):
    ends = list(map(shapely.Point, trip))
    ours, shortest = by_time.route(*ends), by_length.route(*ends)
    turns_round = (ours.network.twin[ours.edges[:-1]] == ours.edges[1:]).any()
    followed, theirs = peer_route(peer, *marks_along(ours)), peer_route(peer, trip)
    return ours.length_m, ours.time_s, shortest.length_m, turns_round, *followed, *theirs


def spread(ratios):
    return "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.percentile(ratios, [5, 50, 95]))


def main(city="portland-central"):
    path = DATA / f"osm/{city}.osm.pbf"
    graph, peer = routeq.read(path, mode="drive"), engine(path)
    routers = routeq.Router(graph), routeq.Router(graph, weight="length")
    trips = random_trips(graph)
    columns = np.array([compare(*routers, peer, trip) for trip in trips]).T
    our_m, our_s, shortest_m, u_turns, followed_m, followed_s, their_m, their_s = columns

    too_long = shortest_m > their_m * SLACK + SLACK_M
    followed = followed_m <= our_m * SLACK + SLACK_M
    unexplained = ~followed & (u_turns == 0)
    print_table(
        [f"{TRIPS} trips; ratios are the median (5th to 95th percentile)", "Result"],
        [
            ("routeq's shortest route is longer than OSRM's route", too_long.sum()),
            ("OSRM cannot follow routeq's route, U-turns apart", unexplained.sum()),
            ("routeq's route has a U-turn", int(u_turns.sum())),
            ("Lengths agree within 10%", (abs(our_m / their_m - 1) < 0.1).sum()),
            ("Length, routeq / OSRM", spread(our_m / their_m)),
            ("Time, routeq / OSRM", spread(our_s / their_s)),
            (
                "OSRM's time on routeq's route / on its own",
                spread((followed_s / their_s)[followed]),
            ),
        ],
    )
    largest = np.argsort(-abs(np.log(our_m / their_m)))[:5]
    print_table(
        ["From", "To", "routeq, m", "Its shortest, m", "OSRM, m", "OSRM following routeq, m"],
        [
            [f"{lat:.6f},{lon:.6f}" for lon, lat in trips[index]]
            + [column.item(index) for column in (our_m, shortest_m, their_m, followed_m)]
            for index in dict.fromkeys([*largest, *np.flatnonzero(too_long | unexplained)[:10]])
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
