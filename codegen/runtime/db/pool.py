"""A database's connections. Any thread and any event loop may use them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ..process.fair_queue import FairQueue, Share
from ..process.waiting import is_on_loop, result
from .engines.base.connections import Engine, Link, Status
from .failures import busy, no_connection

T = TypeVar("T")

# A thread is started only when all the others are busy, and the queues limit how many are.
_MOST_THREADS = 2000


class _Lane:
    def __init__(self, places: int) -> None:
        self.queue = FairQueue(places)
        self.idle: list[Link] = []


class Pool:
    """A call takes a place in the queue, and with it an idle connection or a new one."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._readers = _Lane(engine.pool_size)
        # A queue is fair and prompt, where SQLite's own wait for its write lock polls.
        self._writers = _Lane(1) if engine.has_one_writer else self._readers
        self._lanes = {False: self._readers, True: self._writers}
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "toolspec-database")
        self._lock = threading.Lock()
        self._is_closed = False

    def take_place(self, share: Share, *, write: bool) -> None:
        """Raises Unavailable if none comes free in time."""
        lane = self._lanes[write]
        if not lane.queue.take(share, self.engine.url.timeout):
            raise no_connection() if lane is self._readers else busy()

    def link(self, *, write: bool) -> Link:
        """A connection, for one who has a place."""
        with self._lock:
            if idle := self._lanes[write].idle:
                return idle.pop()
        if not is_on_loop():
            return self.engine.connect()
        connecting = self.in_thread(self.engine.connect)
        try:
            return result(connecting)
        except BaseException:
            connecting.add_done_callback(lambda done: None if done.exception() else done.result().close())
            raise

    def give_back(self, share: Share, link: Link | None, *, write: bool) -> None:
        """This doesn't block: a connection that isn't idle is rolled back, or closed, in the background."""
        lane = self._lanes[write]
        if link is None or link.status is Status.IDLE:
            self._keep(lane, share, link)
        else:
            self.in_thread(partial(self._roll_back, lane, share, link))

    def drop_idle(self) -> None:
        """For when one connection is found dead, since the others then are too."""
        with self._lock:
            links = [*{*self._readers.idle, *self._writers.idle}]
            self._readers.idle, self._writers.idle = [], []
        for link in links:
            link.close()

    def in_thread(self, work: Callable[[], T]) -> Future[T]:
        try:
            return self._threads.submit(work)
        except RuntimeError:  # The pool, or the interpreter, is closing. A call that is under way still ends.
            future: Future[T] = Future()
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            return future

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown()
        self.drop_idle()

    def _roll_back(self, lane: _Lane, share: Share, link: Link) -> None:
        link.is_interrupted, link.patience = False, self.engine.url.timeout
        if link.status in (Status.IN_TRANSACTION, Status.FAILED):
            with suppress(Exception):  # Closing the connection rolls back too.
                link.rollback()
        if link.status is Status.IDLE:
            return self._keep(lane, share, link)
        link.close()
        return self._keep(lane, share, None)

    def _keep(self, lane: _Lane, share: Share, idle: Link | None) -> None:
        if idle is not None:
            idle.is_interrupted, idle.patience = False, self.engine.url.timeout
            with self._lock:
                if is_kept := not self._is_closed:
                    lane.idle.append(idle)
            if not is_kept:
                idle.close()
        lane.queue.give_back(share)
