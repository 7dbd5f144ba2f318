"""Importing this loads all that a server needs. tests/serving.py forks its servers from there."""

from pathlib import Path
from tempfile import TemporaryDirectory

import routeq.service.server  # noqa: F401
from routeq.network.cache import open_network
from routeq.samples import sample
from routeq.service.runtime import Service

with TemporaryDirectory() as folder:
    service = Service(open_network(sample("a-to-g.edges.csv")), Path(folder, "state"), token="x")
    service.warm_up()
    service.close()
