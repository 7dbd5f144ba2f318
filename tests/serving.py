"""`routeq serve` in a process of its own, on loopback."""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import requests

from routeq.cli import main

TOKEN = "a-token-for-tests"


def eventually(probe, seconds=240):
    """The first truthy result. The wait allows for a first run, which compiles."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.03)
    return found


def _serve(arguments, environment, log):
    os.environ.update(environment)
    with Path(log).open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.exit(main(["serve", *arguments, "--port", "0"]))


class Server:
    """Forked from a process that has the libraries and kernels loaded, which saves seconds."""

    def __init__(self, *arguments, token=TOKEN, wait=True):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - `__exit__` closes it
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.warmed"])
        given = list(map(str, arguments)), os.environ | {"ROUTEQ_TOKEN": token}, self._log.name
        self.process = context.Process(target=_serve, args=given)
        self.process.start()
        self.session = requests.Session()
        self.session.trust_env = False
        try:
            self.url = self.logged(r"Listening at (\S+)/")[1]
            if wait:
                self.logged("Ready")
        except BaseException:
            self.process.kill()
            raise

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def logged(self, pattern):
        def found():
            assert self.process.is_alive(), self.log
            return re.search(pattern, self.log)

        return eventually(found)

    def get(self, path, **query):
        return self.session.get(self.url + path, params=query, timeout=60)

    def change(self, method, path, json=None, data=None, **query):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return self.session.request(
            method, self.url + path, json=json, data=data, params=query, headers=headers, timeout=60
        )

    def close(self, shape, **query):
        answer = self.change(
            "POST", "/closures", getattr(shape, "__geo_interface__", shape), **query
        )
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def reopen_all(self):
        for feature in self.get("/closures").json()["features"]:
            self.change("DELETE", f"/closures/{feature['id']}")

    def osrm(self, service, *points, **query):
        where = ";".join(",".join(map(str, point)) for point in points)
        return self.get(f"/{service}/v1/driving/{where}", **query).json()

    def stop(self):
        self.process.terminate()
        try:
            self.process.join(60)
            return self.process.exitcode
        finally:
            self.process.kill()
            self.session.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._log.close()
