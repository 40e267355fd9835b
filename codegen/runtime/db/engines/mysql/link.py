"""A connection to MySQL, as the pool and a call's transaction use it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

import pymysql
from pymysql.constants import SERVER_STATUS

from ....errors import Unavailable
from ...failures import transaction_lost
from ...policy.refusal import Refused
from ...statement import Result
from ..base.connections import Begin, Query, Status
from ..base.rows import Meter, as_result, with_own_columns
from . import loading, stepping
from .errors import DEADLOCK, DUPLICATE, NO_ANSWER, OUTCOME_UNKNOWN
from .plans import Literals, Plan, filled, plan
from .respelling import AS_COLLATED, CAP
from .tables import Shape, read_shape
from .values import as_collated, is_exact
from .wire import Answer, Wire

# How much longer than the server's own timeout the client waits, in case the server is frozen.
_GRACE_SECONDS = 1
_TIMED_OUT = 3024
_PERCENT = re.compile(r"%%|%(?:\(([^)]+)\))?s")
_LEAVES_SESSION_ALONE = re.compile(r"[\s(]*(select|with|insert|update|delete|savepoint|release|rollback)\b", re.I)
_ROLLS_BACK = re.compile(r"\s*rollback\b", re.IGNORECASE)


class Link(Wire):
    """A session is left as its last statement needed it, since a change takes time."""

    stop_statement: Callable[[], None]
    """Ends this connection's work on the server, from another connection."""

    def __init__(self, **options: Any) -> None:
        self._shapes: dict[tuple[str | None, str], Shape] = {}
        self._is_read_only = self._has_failed = self._is_altered = False
        self._timeout = 0.0
        super().__init__(**options)

    @property
    def status(self) -> Status:
        if not self.open:
            return Status.BROKEN
        if not self.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS:
            return Status.IDLE
        return Status.FAILED if self._has_failed else Status.IN_TRANSACTION

    def run(self, query: Query, begin: Begin | None) -> Result:
        values = {str(number): value for number, value in enumerate(query.values, 1)}
        planned = plan(query.text, _exact(values), capped=query.max_rows is not None)
        if query.max_rows is not None:
            own = values[planned.limit] if isinstance(planned.limit, str) else planned.limit
            values[CAP] = query.max_rows + 1 if own is None else min(own, query.max_rows + 1)
        if query.alone and not self._is_read_only:
            self.send("SET SESSION TRANSACTION READ ONLY")
            self._is_read_only = True
        self.take_several(query.value_bytes is None)
        self._defer_opening(None if query.alone else begin, query.timeout or 0)
        try:
            answer = self._execute_within_limits(query, planned, values)
        except BaseException:
            self._timeout = math.nan  # Setting it may be what failed.
            if self.open:
                self._send_deferred()
            raise
        if query.value_bytes is not None:
            query = with_own_columns(query, (field.name for field in answer.fields))
        rows = loading.as_data(answer.rows[: query.max_rows], answer.fields, query.columns.values())
        return as_result(query, rows, len(answer.fields), len(answer.rows), answer.affected if planned.written else 0)

    def expect(self, statement: str, begin: Begin | None) -> None:
        self._defer_opening(begin, 0)
        self._send_deferred()
        # Whatever may change a setting, such as the `sql_mode` that the policy relies on, must not reach another call.
        self._is_altered |= not _LEAVES_SESSION_ALONE.match(statement)

    def cursor(self, *_: object) -> "Cursor":  # type: ignore[override]
        return Cursor(self)

    def execute(self, statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None) -> Answer:
        """A statement with the driver's placeholders. One that can't be read, as `SELECT @@x`, is sent as it is."""
        self.take_several(False)
        named, values = _with_names(statement, parameters)
        try:
            planned = plan(named, _exact(values))
        except Refused:
            planned = Plan(pymysql.cursors.Cursor(self).mogrify(statement, parameters), is_filled=True)
        return self._execute(planned, values, as_objects=True)

    def refusal(self, planned: Plan) -> str | None:
        """Why a write can't be made safely."""
        if planned.written is None:
            return None
        if engine := self._shape(planned.written).lasting_engine:
            return f"{planned.written[1]} is stored by {engine}, which can't roll back, so it is only read"
        return stepping.refusal(planned.steps, self._shape(planned.written)) if planned.steps else None

    def commit(self) -> None:
        try:
            self._end("COMMIT")
        except pymysql.Error as error:
            if error.args[0] == DEADLOCK:  # The server has rolled back.
                raise
            raise pymysql.OperationalError(OUTCOME_UNKNOWN, f"during a commit: {error}") from None

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def close(self) -> None:
        if self.open:
            self.patience = 0
            super().close()
        elif self.is_abandoned:
            self.is_abandoned = False
            with suppress(pymysql.Error):
                self.stop_statement()

    def _end(self, command: str) -> None:
        if self.status is not Status.IDLE:
            self.send(command)
        self._has_failed = False
        if self._is_altered:
            self.close()

    def _defer_opening(self, begin: Begin | None, seconds: float) -> None:
        self.deferred = commands = []
        if (tenths := math.ceil(seconds * 10)) != self._timeout:
            setting = f"max_statement_time = {tenths / 10}" if self.is_mariadb else f"max_execution_time = {tenths}00"
            commands.append(f"SET SESSION {setting}")
            self._timeout = tenths
        if begin is not None:
            if begin.repeatable_read:
                # At REPEATABLE READ, InnoDB overwrites what another transaction has changed since this one read it.
                commands.append("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
            commands.append(f"START TRANSACTION {'READ WRITE' if begin.write else 'READ ONLY'}")
            self._has_failed = False

    def _send_deferred(self) -> None:
        list(self.send_each([]))

    def _execute_within_limits(self, query: Query, planned: Plan, values: Mapping[str, Any]) -> Answer:
        """MySQL's own timeout holds for queries only."""
        usual = self.patience
        if query.timeout is not None:
            self.patience = query.timeout + (0 if planned.written and not self.is_mariadb else _GRACE_SECONDS)
        self.meter = None if planned.written else Meter(query, on_wire=True)
        try:
            return self._execute(planned, values, as_objects=False)
        except pymysql.OperationalError as error:
            if error.args[0] == NO_ANSWER and query.timeout is not None and not self.is_interrupted:
                raise pymysql.OperationalError(_TIMED_OUT, error.args[1]) from None
            raise
        finally:
            self.patience, self.meter = usual, None

    def _execute(self, planned: Plan, values: Mapping[str, Any], *, as_objects: bool) -> Answer:
        if self.status is Status.FAILED and not _ROLLS_BACK.match(planned.text):
            raise transaction_lost()
        self._has_failed = False
        if reason := self.refusal(planned):
            raise Unavailable(f"The table {reason}", retryable=False)
        literals, stepper = self._literals(values), None
        try:
            if planned.steps is None or planned.written is None:
                text = planned.text if planned.is_filled else filled(planned.text, literals)
                return self.send(text, as_objects=as_objects)
            stepper = stepping.Stepper(self, planned.steps, self._shape(planned.written), literals, as_objects)
            return stepper.run()
        except Exception as error:
            # Half a statement must never be committed.
            self._has_failed = stepper is not None and stepper.has_written
            if isinstance(error, pymysql.Error):
                self._note(error, planned)
            raise

    def _note(self, error: Any, planned: Plan) -> None:
        if self.status in (Status.IN_TRANSACTION, Status.FAILED):
            with suppress(pymysql.Error):
                self.ping(False)  # An error doesn't say whether the transaction has survived it, and this does.
        elif self.open and error.args[0] in (1053, 1927, 4031):  # The server is closing the connection.
            self.close()
        if error.args[0] == DUPLICATE and planned.written:
            table, index = planned.written[1], error.args[1].rpartition(" for key '")[2].removesuffix("'")
            error.table, error.columns = table, self._shape(planned.written).unique.get(index.rpartition(".")[2], ())

    def _literals(self, values: Mapping[str, Any]) -> Literals:
        def literal(name: str) -> str:
            return self.escape(as_collated(values[name[:-1]]) if name.endswith(AS_COLLATED) else values[name])

        return literal

    def _shape(self, table: tuple[str | None, str]) -> Shape:
        if table not in self._shapes:
            self._shapes[table] = read_shape(self, *table)
        return self._shapes[table]


class Cursor:
    """The DB-API's cursor, whose statements are respelled as any other."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._rows: Iterator[Any] = iter(())
        self.description: Any = None
        self.rowcount, self.lastrowid = -1, 0

    def execute(self, statement: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> None:
        answer = self._link.execute(statement, parameters)
        self._rows, self.description = iter(answer.rows), answer.description
        self.rowcount, self.lastrowid = answer.affected, answer.insert_id

    def executemany(self, statement: str, rows: Sequence[Any]) -> None:
        self.rowcount = sum(self._link.execute(statement, parameters).affected for parameters in rows)

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchmany(self, size: int = 1) -> list[Any]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def close(self) -> None:
        self._rows = iter(())


def _exact(values: Mapping[str, object]) -> frozenset[str]:
    return frozenset([name for name, value in values.items() if is_exact(value)])


def _with_names(statement: str, parameters: Any) -> tuple[str, dict[str, Any]]:
    """The statement with `:1` for its first placeholder, and the values by those names."""
    values: dict[str, Any] = {}
    places = count()

    def numbered(placeholder: re.Match[str]) -> str:
        if placeholder[0] == "%%":
            return "%"
        values[name := str(len(values) + 1)] = parameters[placeholder[1] or next(places)]
        return f" :{name} "

    return (statement if parameters is None else _PERCENT.sub(numbered, statement)), values
