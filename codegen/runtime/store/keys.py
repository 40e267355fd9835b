"""The idempotency keys of `once` tools, each with the answer that its first call got."""

import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ..data import JsonObject, dumps, loads
from ..db.connection import Connection
from ..errors import Conflict
from .statements import execute

LIFETIME = timedelta(hours=24)
_SECONDS_BETWEEN_EXPIRIES = 60

_CLAIM = """INSERT INTO toolspec_keys (spec, digest, arguments, expires_at)
VALUES (:spec, :key, :arguments, :expires_at)
ON CONFLICT (spec, digest) DO UPDATE SET arguments = excluded.arguments, expires_at = excluded.expires_at, reply = NULL
WHERE toolspec_keys.expires_at <= :now RETURNING spec"""
_FIND = "SELECT arguments, reply FROM toolspec_keys WHERE spec = :spec AND digest = :key AND expires_at > :now"
# A reply that is there was committed with its write, whatever the call was told of that commit.
_UNSETTLED = "WHERE spec = :spec AND digest = :key AND reply IS NULL"


class Earlier(NamedTuple):
    arguments: str
    """Their digest."""
    reply: JsonObject | None
    """None until the call has ended."""


class Keys:
    def __init__(self, spec: str) -> None:
        self._spec = spec
        self._next_expiry = 0.0

    def find(self, key: str, connection: Connection) -> Earlier | None:
        columns = {"arguments": "string", "reply": "string"}
        rows = execute(connection, _FIND, columns, spec=self._spec, key=key, now=datetime.now(UTC))
        return Earlier(rows[0]["arguments"], rows[0]["reply"] and loads(rows[0]["reply"])) if rows else None

    def claim(self, key: str, arguments: str, connection: Connection) -> None:
        """Of any number of calls that claim a key at once, all but one get Conflict, once that one has committed."""
        now = datetime.now(UTC)
        values = {"spec": self._spec, "key": key, "arguments": arguments, "expires_at": now + LIFETIME, "now": now}
        if not execute(connection, _CLAIM, {"spec": "string"}, **values):
            raise Conflict("Another call has just used this idempotency key; try again for its answer", retryable=True)

    def settle(self, key: str, reply: JsonObject, connection: Connection) -> bool:
        """Store the answer. Returns whether the key was claimed, and still without one."""
        sql = f"UPDATE toolspec_keys SET reply = :reply {_UNSETTLED} RETURNING spec"
        return bool(execute(connection, sql, {"spec": "string"}, spec=self._spec, key=key, reply=dumps(reply)))

    def release(self, key: str, connection: Connection) -> None:
        """Free the key of a call that is known to have changed nothing."""
        execute(connection, f"DELETE FROM toolspec_keys {_UNSETTLED}", spec=self._spec, key=key)

    def is_due_to_expire(self) -> bool:
        """True at most once a minute."""
        if is_due := time.monotonic() >= self._next_expiry:
            self._next_expiry = time.monotonic() + _SECONDS_BETWEEN_EXPIRIES
        return is_due

    def expire(self, connection: Connection) -> None:
        execute(connection, "DELETE FROM toolspec_keys WHERE expires_at <= :now", now=datetime.now(UTC))
