"""Send several commands to PostgreSQL in one round trip, past psycopg's cursors."""

from collections.abc import Sequence
from typing import NamedTuple

import psycopg
from psycopg import generators, pq
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn, PGresult


class Command(NamedTuple):
    text: bytes
    parameters: Sequence[bytes | None] | None = None


def exchange(pgconn: PGconn, commands: Sequence[Command]) -> PQGen[list[PGresult]]:
    """Each command's result. Raises the error of the first that fails; the rest don't run."""
    pgconn.enter_pipeline_mode()
    for command in commands:
        pgconn.send_query_params(*command)
    pgconn.pipeline_sync()
    yield from generators.send(pgconn)
    results: list[PGresult] = []
    for _ in commands:
        results += yield from generators.fetch_many(pgconn)
    # Outside a transaction block, the commit's own error comes before the end of the pipeline.
    while (last := (yield from generators.fetch(pgconn))) is None or last.status != pq.ExecStatus.PIPELINE_SYNC:
        if pgconn.status != pq.ConnStatus.OK:
            raise psycopg.OperationalError("the connection was closed")
        results += filter(None, [last])
    pgconn.exit_pipeline_mode()
    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
    return results
