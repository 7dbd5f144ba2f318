import json
import random
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import parse_headers
from itertools import count

import pytest
import requests
import shapely

import routeq
from tests.serving import TOKEN, Server, eventually

A, B = (24.9385, 60.1700), (24.9510, 60.1745)
AB = "24.9385,60.17;24.951,60.1745"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
ROAD = {"road": ["A", "C"]}


def line(server, start=A):
    [route] = server.osrm("route", start, B, geometries="geojson", overview="full")["routes"]
    return shapely.geometry.shape(route["geometry"])


def across(route, share=0.5):
    return route.interpolate(share, normalized=True).buffer(1e-4, quad_segs=2)


def trip(number):
    start = 1_700_000_000 + 1000 * number
    return {"nodes": ["A", "C", "D"], "times": [start, start + 300, start + 600]}


def test_a_closure_is_obeyed_listed_and_undone(city):
    before = line(city)
    closure = city.close(area := across(before))
    assert not line(city).intersects(area)
    [feature] = city.get("/closures").json()["features"]
    assert feature["id"] == closure
    assert shapely.geometry.shape(feature["geometry"]).equals(area)
    assert line(city, area.centroid.coords[0]).length > 0  # led out
    assert city.osrm("route", A, area.centroid.coords[0])["code"] == "NoRoute"
    assert city.osrm("table", A, area.centroid.coords[0])["durations"][0][1] is None
    assert city.change("DELETE", f"/closures/{closure}").ok
    assert line(city) == before
    assert city.change("DELETE", f"/closures/{closure}").status_code == 404


def test_closures_expire(city):
    before = line(city)
    feature = {"type": "Feature", "geometry": across(before).__geo_interface__}
    city.close(feature | {"properties": {"duration_s": 1.5}})
    assert line(city) != before
    eventually(lambda: line(city) == before, 10)
    city.close(feature | {"properties": {"until": "2090-01-01T12:00:00+02:00"}})
    [listed] = city.get("/closures").json()["features"]
    assert listed["properties"]["until"] == "2090-01-01T10:00:00+00:00"


@pytest.mark.parametrize("clock", ["18:00:00 01:00", "18:00 0100", "18:00 01", "17:00:00.0 00:00"])
def test_an_end_keeps_an_offset_whose_plus_was_not_escaped(city, clock):
    body = json.dumps(across(line(city)).__geo_interface__)
    closure = city.change("POST", "/closures", data=body, until=f"2090-01-06T{clock}").json()
    city.change("DELETE", f"/closures/{closure['id']}")
    assert closure["until"] == "2090-01-06T17:00:00+00:00"


@pytest.mark.parametrize(
    ("body", "query", "words"),
    [
        ("{", {}, "not JSON"),
        ('{"type": "Polygon"}', {}, "not a geometry"),
        ('{"type": "LineString", "coordinates": [[60.17,24.94],[60.171,24.94]]}', {}, "swapped"),
        ('{"type": "Point", "coordinates": [24.94, 60.17]}', {"until": 5}, "past"),
        ('{"type": "Point", "coordinates": [24.94, 60.17]}', {"untill": 5}, "unknown"),
        ('{"features":' * 1000 + "[]" + "}" * 1000, {}, "nest"),
        ('{"a": [' + "[0,0]," * 200_000 + "0]}", {}, "limit"),
        (" " * 9_000_000, {}, "8 MB"),
    ],
    ids=range(8),
)
def test_a_bad_closure_is_refused(city, body, query, words):
    answer = city.change("POST", "/closures", data=body, **query)
    assert answer.status_code in (400, 413)
    assert words in answer.json()["message"]
    assert city.get("/closures").json()["features"] == []


def test_only_the_token_changes_anything(city):
    changes = (
        "POST /closures",
        "DELETE /closures/1",
        "POST /trips",
        "POST /evacuations",
        "PUT /plan",
    )
    for method, path in map(str.split, changes):
        for header in ("", "Bearer", "Bearer wrong", f"Basic {TOKEN}", "Bearer \xe4"):
            answer = requests.request(method, city.url + path, headers={"Authorization": header})
            assert answer.status_code == 401
    assert TOKEN not in city.log


def test_other_origins_read_routes_and_nothing_more(city):
    origin = "access-control-allow-origin"
    assert city.get(f"/route/v1/car/{AB}").headers[origin] == "*"
    assert city.get("/route/v1/car/x").headers[origin] == "*"
    assert origin not in city.get("/drift").headers
    assert origin not in city.change("POST", "/closures", {}).headers
    allowed = requests.options(city.url + "/closures").headers
    assert allowed["access-control-allow-methods"] == "GET"
    assert "authorization" not in allowed["access-control-allow-headers"]
    posted = requests.options(city.url + "/table/v1/car").headers
    assert posted["access-control-allow-methods"] == "GET, POST"


def test_metrics_and_logs_hold_no_positions(city):
    city.osrm("route", (24.94123, 60.17123), B)
    city.osrm("route", (24.94123, 61.17123), B)
    city.get("/24.94123")
    metrics = city.get("/metrics").text
    assert 'routeq_request_seconds_count{endpoint="route",status="400"}' in metrics
    assert "24.94123" not in metrics + city.log


def test_an_endless_head_is_cut_off(city):
    with socket.create_connection(("127.0.0.1", int(city.url.rpartition(":")[2])), 30) as peer:
        peer.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"a" * 100_000)
        assert peer.recv(100).startswith(b"HTTP/1.1 400")


def test_pipelined_requests_are_answered_in_order(city):
    paths = [
        "/nearest/v1/car/24.94,60.17",
        f"/table/v1/car/{AB}",
        f"/route/v1/car/{AB}",
        "/nothing",
    ]
    with socket.create_connection(("127.0.0.1", int(city.url.rpartition(":")[2])), 30) as peer:
        heads = (f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n" for path in paths * 2)
        peer.sendall("".join(heads).encode())
        stream = peer.makefile("rb")
        for path in paths * 2:
            stream.readline()
            size = int(parse_headers(stream)["content-length"])
            assert stream.read(size) == city.get(path).content


def test_overload_is_refused_while_health_and_routes_answer(city):
    slow = f"{city.url}/isochrone/v1/car/24.9385,60.17?limits=600"
    port = int(city.url.rpartition(":")[2])
    peers = [socket.create_connection(("127.0.0.1", port), 120) for _ in range(45)]
    for peer in peers:
        peer.sendall(f"GET {slow.removeprefix(city.url)} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
    assert requests.head(city.url + "/healthz").ok
    assert city.osrm("route", A, B)["code"] == "Ok"
    assert 'routeq_waiting{queue="surveys"} 0.0' not in city.get("/metrics").text
    statuses = [peer.recv(12)[9:] for peer in peers]
    for peer in peers:
        peer.close()
    assert b"429" in statuses
    assert set(statuses) <= {b"200", b"429", b"503"}


def test_no_route_crosses_an_acknowledged_closure(city, samples):
    """The second server shares only the state file."""
    reader = Server(samples / "helsinki.osm.pbf", "--state", city.state, "--read-only")
    usual, in_force, done = line(city), {}, threading.Event()

    def read(url):
        checked = 0
        with requests.Session() as session:
            while not done.is_set():
                before = dict(in_force)
                found = session.get(f"{url}&geometries=geojson&overview=full").json()
                for key in before.keys() & dict(in_force).keys():
                    for route in found.get("routes", []):
                        assert not before[key].intersects(shapely.geometry.shape(route["geometry"]))
                        checked += 1
        return checked

    asked = [
        f"{s.url}/route/v1/car/{AB}?steps={v}" for s in (city, reader) for v in ("true", "false")
    ]
    with reader, ThreadPoolExecutor(4) as pool:
        assert reader.change("POST", "/closures", {}).status_code == 403
        readers = [pool.submit(read, url) for url in asked]
        try:
            for turn in range(40):
                area = across(usual, 0.25 + turn % 10 / 20)
                in_force[closure := city.close(area)] = area
                for server in (reader, city):
                    assert closure in server.get("/closures").text
                time.sleep(0.02)
                del in_force[closure]
                city.change("DELETE", f"/closures/{closure}")
        finally:
            done.set()
        assert all(reading.result() for reading in readers)


@pytest.fixture
def small(samples, tmp_path):
    return samples / "a-to-g.edges.csv", "--state", tmp_path / "state"


def test_trips_are_learned_from_json_and_files(small):
    with Server(*small) as server:
        ends = [server.get("/places", q=name).json()["places"][0]["location"] for name in "AG"]
        before = server.osrm("route", *ends)["routes"][0]
        now = time.time() - 4000
        rows = [
            f"{n};{node};{now + 100 * n + step * (100 if n < 20 else 900) + step * n % 3:.0f}"
            for n in range(30)
            for step, node in enumerate("AC")
        ]
        upload = "\n".join(["Trip;Node;Time", *rows])
        report = server.change("POST", "/trips", data=upload).json()
        assert (report["used"], report["drift_events"]) == (30, 1)
        assert server.change("POST", "/trips", data=upload).json()["duplicates"] == 30
        assert server.osrm("route", *ends)["routes"][0]["distance"] > before["distance"]
        assert server.get("/drift").json()["events"][0]["nodes"] == ["A", "C"]
        assert server.change("POST", "/trips", trip(1)).json()["used"] == 1
        unknown = server.change("POST", "/trips", [trip(1) | {"nodes": list("XYZ")}])
        assert (unknown.status_code, unknown.json()["code"]) == (422, "NoTrips")
        assert (
            server.change("POST", "/trips", data="a,b\n1,2").json()["message"].startswith("upload")
        )
        assert server.stop() == 0


def test_a_body_saved_by_windows_reads_as_the_file_would(small):
    sent = trip(1)
    fixes = "".join(
        f"1,{node},{at}\n" for node, at in zip(sent["nodes"], sent["times"], strict=True)
    )
    scenario = 'name = "Töölö"\n[[people]]\nat = "A"\ncount = 5\n[[exits]]\nat = "G"\n'
    with Server(*small) as server:
        for encoding in "utf-8", "utf-16-le", "utf-16-be":
            for path, text, status in (
                ("/trips", json.dumps(sent, indent=1), 200),
                ("/trips", "trip,node,time\n" + fixes, 200),
                ("/closures", json.dumps(ROAD, indent=1), 201),
                ("/evacuations", scenario, 202),
            ):
                body = ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)
                answer = server.change("POST", path, data=body)
                assert answer.status_code == status, answer.text
        refusal = server.change("POST", "/evacuations", data=scenario.encode("cp1252")).json()
        assert "Save it as UTF-8" in refusal["message"]


def test_nothing_acknowledged_is_lost_to_kill_9(small):
    closures, trips, numbers = [], [], count()

    def write(url, path):
        with suppress(requests.RequestException), requests.Session() as session:
            for number in numbers:
                body = trip(number) if path == "/trips" else ROAD
                answer = session.post(url + path, json=body, headers=SIGNED, timeout=60)
                assert answer.ok
                trips.append(body) if path == "/trips" else closures.append(answer.json()["id"])

    rounds = 20
    for turn in range(rounds + 1):
        with Server(*small) as server, ThreadPoolExecutor(3) as pool:
            assert set(closures) <= {f["id"] for f in server.get("/closures").json()["features"]}
            if trips:
                assert server.change("POST", "/trips", trips).json()["duplicates"] == len(trips)
            if turn == rounds:
                break
            paths, had = ("/trips", "/closures", "/trips"), (len(trips), len(closures))
            writers = [pool.submit(write, server.url, path) for path in paths]
            eventually(lambda had=had: len(trips) > had[0] and len(closures) > had[1], 60)
            time.sleep(random.Random(turn).random() / 10)
            server.process.kill()
            for writer in writers:
                writer.result()


def test_a_full_disk_gives_an_error_and_no_damage(small):
    """The limit on file size makes writes fail as a full disk does."""
    with Server(*small) as server:
        pid, kept = server.process.pid, [server.close(ROAD)]
        _, most = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (150_000, most))
        while (answer := server.change("POST", "/closures", ROAD)).ok:
            kept.append(answer.json()["id"])
        assert (answer.status_code, answer.json()["code"]) == (507, "StateError")
        assert server.change("POST", "/trips", trip(1)).status_code == 507
        assert [f["id"] for f in server.get("/closures").json()["features"]] == kept
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (most, most))
        assert server.change("POST", "/trips", trip(1)).json()["used"] == 1
    assert [closure.id for closure in routeq.open(small[0], state=small[2]).closures()] == kept


def test_with_no_arguments_it_keeps_a_state_and_makes_a_token(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with Server(token="") as server:
        assert server.url.startswith("http://127.0.0.1:")
        signed = {"Authorization": "Bearer " + server.logged(r"Token: (\S{32})")[1]}
        area = shapely.Point(A).__geo_interface__
        assert requests.post(server.url + "/closures", json=area, headers=signed).ok
    [state] = tmp_path.rglob("*.state")
    assert state.stat().st_size


def test_a_busy_port_is_explained(city, cli):
    status, _, error = cli("serve", "--port", city.url.rpartition(":")[2])
    assert status == 1
    assert "Cannot listen" in error
