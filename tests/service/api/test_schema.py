import os
import subprocess
import sys

from tests.serving import TOKEN, Server


def test_schemathesis_finds_no_server_error(samples, tmp_path):
    """ROUTEQ_FUZZ sets the examples for each operation."""
    with Server(samples / "helsinki.osm.pbf", "--state", tmp_path / "state") as server:
        options = {
            "--checks": "not_a_server_error",
            "--phases": "examples,fuzzing",
            "--mode": "all",
            "--max-examples": os.environ.get("ROUTEQ_FUZZ", "8"),
            "--seed": "1",
            "--header": f"Authorization: Bearer {TOKEN}",
            "--suppress-health-check": "all",
        }
        command = [
            sys.executable,
            "-c",
            "from schemathesis.cli import schemathesis as s; s()",
            "run",
        ]
        command += [f"{server.url}/openapi.json", *(f"{k}={v}" for k, v in options.items())]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr + server.log
        assert "ERROR" not in server.log
