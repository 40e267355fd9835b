"""When a press of a form's button, or of Enter, runs the form."""

import math
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from IPython.core.getipython import get_ipython

from ..runtime import evals

S = TypeVar("S")

# A repeated press counts as part of a double click for this long after a run has ended.
_DOUBLE_CLICK_SECONDS = 1.0
# A browser may report a press first, and the text that was typed just after it.
_TEXT_DELAY_SECONDS = 0.2


class Trigger(Generic[S]):
    """Calls `run` with the `state` as it was at each press, in order.

    A press with the state of the one before is a double click, until shortly after that one has run. `run` is also
    told whether the press came before the previous run had ended.
    """

    def __init__(self, run: Callable[[S, bool], None], state: Callable[[], S]) -> None:
        self._run, self._state = run, state
        # JupyterLab can be set to hand a widget's messages to another thread than the one that runs cells.
        self._lock = threading.RLock()
        self._queue: deque[S] = deque()
        self._text_due: float | None = None
        self._last_state: S | None = None
        self._last_end = -math.inf

    def press(self, *, text_follows: bool = False) -> None:
        with self._lock:
            self.take_text()
            if _kernel() is None or not (text_follows or self._is_repeat(self._state())):
                self._submit()
            else:
                self._text_due = time.monotonic() + _TEXT_DELAY_SECONDS
                _kernel().io_loop.add_callback(self._await_text)

    def take_text(self) -> None:
        """Complete a press that was waiting for its text. To be called when a field changes."""
        with self._lock:
            if self._text_due is not None:
                self._text_due = None
                self._submit()

    def _await_text(self) -> None:
        """The kernel hears no text while a run is under way, so that time doesn't count."""
        with self._lock:
            if self._text_due is None:
                return
            if self._queue or time.monotonic() < max(self._text_due, self._last_end + _TEXT_DELAY_SECONDS):
                _kernel().io_loop.call_later(_TEXT_DELAY_SECONDS / 4, self._await_text)
            else:
                self.take_text()

    def _is_repeat(self, state: S) -> bool:
        is_recent = bool(self._queue) or time.monotonic() - self._last_end < _DOUBLE_CLICK_SECONDS
        return is_recent and state == self._last_state

    def _submit(self) -> None:
        if self._is_repeat(state := self._state()):
            return
        self._last_state = state
        self._queue.append(state)
        if len(self._queue) > 1:
            return
        if _kernel() is None:
            self._run_all()
        else:
            _kernel().io_loop.add_callback(self._run_in_kernel)

    def _run_in_kernel(self) -> None:
        """On the main thread, which is the only one that an interrupt reaches."""
        if evals.under_way.locked():  # The call would go to the eval's throwaway database.
            _kernel().io_loop.call_later(_TEXT_DELAY_SECONDS, self._run_in_kernel)
            return
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # An idle kernel ignores SIGINT.
        try:
            self._run_all()
        finally:
            signal.signal(signal.SIGINT, previous)

    def _run_all(self) -> None:
        """A press stays in the queue while it runs, so that a later one lines up behind it."""
        was_behind = False
        try:
            while True:
                self._run(self._queue[0], was_behind)
                with self._lock:
                    self._queue.popleft()
                    self._last_end, was_behind = time.monotonic(), True
                    if not self._queue:
                        return
        except BaseException as error:
            with self._lock:
                self._queue.clear()
            # After an interrupt the form says that it was stopped, and no cell is waiting to hear of it.
            if not isinstance(error, KeyboardInterrupt):
                raise


def _kernel() -> Any:
    return getattr(get_ipython(), "kernel", None)
