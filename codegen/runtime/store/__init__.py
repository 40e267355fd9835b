"""What Toolspec itself stores for a spec: the audit trail, rates, approvals and keys. Replicas share nothing else.

A method that takes a connection is a piece of work for `Store.run`, or for a call's own transaction.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..auth.principal import Principal
from ..db.connection import Connection
from ..db.database import Database
from ..process import background
from .approvals import Approvals
from .audit import AuditTrail
from .keys import Keys
from .rates import Rates
from .statements import execute, run_alone

T = TypeVar("T")


class Store:
    """One spec's part of Toolspec's own tables. Several specs may share them."""

    def __init__(self, url: str, spec: str, beside: Database | None = None, tenants: Sequence[str] = ()) -> None:
        """`beside` is the spec's own database, if the store is in it."""
        self.database = Database(url, "toolspec:store", f"{__name__}.tables", tenants=tenants)
        self.is_beside_tables = beside is not None
        if beside is not None and beside.has_one_writer:
            self.database.pool = beside.pool  # In two queues, one's writers would poll for the lock, and starve.
        self.approvals = Approvals(spec)
        self.audit = AuditTrail(self.database, spec)
        self.keys = Keys(spec)
        self.rates = Rates(spec)
        self._spec = spec
        self._is_ready = False

    async def run(self, work: Callable[[Connection], T], *, write: bool, caller: Principal | None = None) -> T:
        """Run work in a transaction of its own, within the caller's share of the connections."""
        await self.ready()
        return await run_alone(self.database, work, write=write, caller=caller)

    async def ready(self) -> None:
        """Create or migrate the tables, once."""
        if not self._is_ready:
            await self.audit.protect()
            self._is_ready = True

    def prepare(self) -> None:
        """`ready`, for blocking code."""
        background.wait(self.ready())

    async def reset(self) -> None:
        """Forget this spec's counts and keys, so that a test starts afresh."""

        def forget(connection: Connection) -> None:
            for table in ("toolspec_rates", "toolspec_keys"):
                execute(connection, f"DELETE FROM {table} WHERE spec = :spec", spec=self._spec)

        await self.run(forget, write=True)
