"""Forms are locked while the kernel is busy.

A browser sends a busy kernel every press, but only the first and the last edit of a field. The kernel could not tell
which values each submission had, so it would lose one, or make a call that nobody asked for.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from IPython.core.getipython import get_ipython

from .workspace import open_forms

# Locking takes the keyboard's focus from a form, so a call that is too quick to overtake doesn't lock.
_SECONDS_BEFORE_LOCK = 0.5
_causes: set[str] = set()


@cache
def lock_during_cells() -> None:
    if (shell := get_ipython()) is not None:
        shell.events.register("pre_run_cell", lambda _: _note("cell", is_busy=True))
        shell.events.register("post_run_cell", lambda _: _note("cell", is_busy=False))


@contextmanager
def locked_if_slow() -> Iterator[None]:
    """For a form's own call, which keeps the kernel as busy as a cell does."""
    timer = threading.Timer(_SECONDS_BEFORE_LOCK, _note, ["call"], {"is_busy": True})
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        _note("call", is_busy=False)


def _note(cause: str, *, is_busy: bool) -> None:
    (_causes.add if is_busy else _causes.discard)(cause)
    for form in list(open_forms):
        form.set_locked(bool(_causes))
