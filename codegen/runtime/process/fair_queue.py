"""The queue in front of whatever calls compete for: connections, SQLite's write lock and handlers' threads."""

import threading
from collections import deque
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from ..auth.principal import Principal
from .waiting import result


class Share(NamedTuple):
    """Whom a place is counted against. A call with neither a user nor a tenant may take any free place."""

    user: Hashable = None
    tenants: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, principal: Principal, tenants: Sequence[str]) -> "Share":
        """`tenants` names the caller's values that stand for a tenant."""
        if not tenants:
            return cls(principal.subject)
        known = principal.known_values()
        return cls(principal.subject, tuple((name, known[name]) for name in tenants if name in known))


ANYONE = Share()


class _Line(deque[Future[None]]):
    """One user's waiting calls."""

    served = 0


class FairQueue:
    """A number of places, for any thread and any event loop.

    A user gets another place only while holding fewer than are free, and a tenant while holding fewer than twice that.
    So one user takes at most half and one tenant two thirds, and each further one that floods leaves room again.
    Waiting tenants take turns, and so do the users of each.
    """

    def __init__(self, places: int, per_user: int | None = None) -> None:
        self._free, self._per_user = places, per_user or places
        self._lock = threading.Lock()
        self._held: dict[Hashable, int] = {}
        self._waiting: dict[Hashable, dict[Share, _Line]] = {}

    def take(self, share: Share, timeout: float | None, *, patient: bool = False) -> bool:
        """Wait for a place, in blocking style. Returns False if none came in time.

        For a `patient` caller, the time starts again for as long as the user's own line moves.
        """
        with self._lock:
            if self._admits(share):  # Nobody who waits is admitted, so this overtakes nobody who could go first.
                self._count(share, 1)
                return True
            line = self._waiting.setdefault(share.tenants or share, {}).setdefault(share, _Line())
            line.append(ticket := Future[None]())
            served = line.served
        try:
            while True:
                try:
                    result(ticket, timeout)
                    return True
                except TimeoutError:
                    with self._lock:
                        if not ticket.done() and (not patient or line.served == served):
                            self._leave(share, ticket)
                            return False
                        served = line.served
        except BaseException:
            with self._lock:
                if not (is_granted := ticket.done()):
                    self._leave(share, ticket)
            if is_granted:
                self.give_back(share)
            raise

    def give_back(self, share: Share) -> None:
        with self._lock:
            self._count(share, -1)
            while self._waiting and (next_up := self._next()) is not None:
                tenant = next_up.tenants or next_up
                lines = self._waiting[tenant] = self._waiting.pop(tenant)  # Each goes to the back of its queue.
                line = lines[next_up] = lines.pop(next_up)
                self._leave(next_up, ticket := line[0])
                self._count(next_up, 1)
                line.served += 1
                ticket.set_result(None)

    def _next(self) -> Share | None:
        waiting = (share for lines in self._waiting.values() for share in lines)
        return next(filter(self._admits, waiting), None) if self._free else None

    def _admits(self, share: Share) -> bool:
        if share.user is not None and self._held.get(share, 0) >= min(self._free, self._per_user):
            return False
        held_by_tenants = max([self._held.get(tenant, 0) for tenant in share.tenants]) if share.tenants else 0
        return held_by_tenants < 2 * self._free

    def _count(self, share: Share, change: int) -> None:
        self._free -= change
        for holder in (share, *share.tenants):
            if held := self._held.pop(holder, 0) + change:
                self._held[holder] = held

    def _leave(self, share: Share, ticket: Future[None]) -> None:
        lines = self._waiting[tenant := share.tenants or share]
        lines[share].remove(ticket)
        if not lines[share]:
            del lines[share]
        if not lines:
            del self._waiting[tenant]
