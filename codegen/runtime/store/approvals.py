"""Questions that have been put to a person and not yet answered."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ..db.connection import Connection
from .statements import execute

_OFFER = """INSERT INTO toolspec_approvals (spec, binding, expires_at) VALUES (:spec, :binding, :expires_at)
ON CONFLICT DO NOTHING"""
_TAKE = """DELETE FROM toolspec_approvals WHERE spec = :spec AND binding = :binding AND expires_at > :now
RETURNING spec"""


@dataclass(frozen=True)
class Approvals:
    """Each is known by its binding: a digest of its token, caller, tool and arguments."""

    spec: str

    def offer(self, binding: str, seconds: float, connection: Connection) -> None:
        """Let this approval be taken within the time. Those whose time has passed are deleted."""
        now = datetime.now(UTC)
        execute(connection, "DELETE FROM toolspec_approvals WHERE expires_at <= :now", now=now)
        execute(connection, _OFFER, spec=self.spec, binding=binding, expires_at=now + timedelta(seconds=seconds))

    def take(self, binding: str, connection: Connection) -> bool:
        """Whether the approval was on offer. Of any number of replicas that take it at once, one gets True."""
        return bool(
            execute(connection, _TAKE, {"spec": "string"}, spec=self.spec, binding=binding, now=datetime.now(UTC))
        )
