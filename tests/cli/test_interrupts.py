import os
import signal
import subprocess
import sys

import pytest

START = """
import signal, sys
from routeq.cli.interrupts import watch_for_interrupts
from routeq.files import replacing, scratch_folder
signal.signal(signal.SIGINT, signal.default_int_handler)
watch_for_interrupts()
"""
# This takes minutes in C, and never looks for signals.
STUCK = "import hashlib; print(flush=True); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)"
SWALLOWED = """
class Slow:
    def __del__(self):
        print(flush=True)
        time.sleep(60)
import time; Slow(); time.sleep(60)
"""


@pytest.mark.parametrize("work", [STUCK, SWALLOWED], ids=["compiled code", "finaliser"])
def test_ctrl_c_ends_what_python_cannot_interrupt_and_keeps_the_old_file(tmp_path, work):
    (old := tmp_path / "plan.csv").write_text("old")
    script = f"""{START}
with replacing(sys.argv[1]) as draft, scratch_folder() as folder:
    draft.write_text("half")
    (folder / "part").touch()
    exec({work!r}, {{}})
"""
    command, env = [sys.executable, "-c", script, old], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 130
        finally:
            child.kill()
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


def test_a_slow_tidying_up_is_not_cut_short():
    script = f"""{START}
import time
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    time.sleep(1.2)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
