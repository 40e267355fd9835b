"""Progress for a person at a terminal. In a pipe it prints nothing."""

import itertools
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 0.7


@contextmanager
def working(label: str) -> Iterator[None]:
    """Shows a line with the time taken, once the block has run long enough to wonder, and clears it after."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def show() -> None:
        started = time.monotonic()
        if done.wait(_PATIENCE_SECONDS):
            return
        for mark in itertools.cycle("|/-\\"):
            line = f"{mark} {label} ({time.monotonic() - started:.0f} s)"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            if done.wait(0.15):
                print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
                return

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
