"""Making Ctrl-C work where Python cannot act on it: in compiled code, and in its callbacks."""

import os
import signal
import socket
import sys
import threading
from typing import Any

from routeq.files import discard_unfinished

INTERRUPTED = 130  # as shells report the signal
PATIENCE_S = 0.7
_SHOW_CURSOR = b"\x1b[?25h\n"


def watch_for_interrupts() -> None:
    """End the process if a Ctrl-C has not become a `KeyboardInterrupt` in a moment."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    raised = threading.Event()
    signals, sender = socket.socketpair()
    report = sys.unraisablehook

    def interrupt(*_: object) -> None:
        raised.set()
        raise KeyboardInterrupt

    def swallowed(unraisable: Any) -> None:
        if unraisable.exc_type is KeyboardInterrupt:  # in a finaliser, or a callback from LLVM
            _stop()
        report(unraisable)

    def watch() -> None:
        with signals, sender:
            while number := signals.recv(1):
                # A server puts in its own handler, to finish the requests that it has.
                ours = number[0] == signal.SIGINT and signal.getsignal(signal.SIGINT) is interrupt
                if ours and not raised.wait(PATIENCE_S):
                    _stop()

    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = swallowed
    threading.Thread(target=watch, daemon=True).start()


def _stop() -> None:
    from multiprocessing import active_children

    for worker in active_children():
        worker.terminate()
    discard_unfinished()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)  # the spinner hid it
    os._exit(INTERRUPTED)
