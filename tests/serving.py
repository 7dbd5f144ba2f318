"""`routeq serve` in a process of its own, on loopback."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

TOKEN = "a-token-for-tests"
ROOT = Path(__file__).parent.parent


def eventually(probe, seconds=240):
    """The first truthy result. The wait allows for a first run, which compiles."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.03)
    return found


class Server:
    def __init__(self, *arguments, token=TOKEN, wait=True):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - `stop` closes it
        self.process = subprocess.Popen(
            [sys.executable, "-m", "routeq", "serve", *map(str, arguments), "--port", "0"],
            env=os.environ | {"ROUTEQ_TOKEN": token},
            stdout=self._log,
            stderr=subprocess.STDOUT,
            cwd=ROOT,
        )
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
            assert self.process.poll() is None, self.log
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
            return self.process.wait(60)
        finally:
            self.process.kill()
            self.session.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._log.close()
