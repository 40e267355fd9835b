"""Run a write in steps: find and lock its rows, change them by their keys, and read them back.

Whatever reads the written table is evaluated first, so it sees the table as it was. Values are copied from one step to
the next as the server's own text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ....errors import Unavailable
from .dialect import DIALECT
from .plans import Literals, Steps, Value, filled
from .tables import Shape
from .wire import Answer, Wire

_quote = lru_cache(maxsize=1024)(DIALECT.quote)
Row = Sequence[str]
"""Values as literals."""


def refusal(steps: Steps, shape: Shape) -> str | None:
    if shape.key:
        return None
    return f"{steps.table} has no key, without which the rows that a write changes can't be returned or checked"


def statements(steps: Steps) -> list[str]:
    """Statements that between them have every part of the write, for the server to check."""
    rows = [[value.sql for value in row if not value.is_default] for row in steps.rows]
    selected = ", ".join(value for row in rows for value in row) or "1"
    columns = list(map(_quote, steps.columns))
    if steps.verb == "insert":
        write = f"INSERT INTO {steps.table} ({', '.join(columns)}) VALUES ({', '.join(['NULL'] * len(columns))})"
        found = [steps.query or f"SELECT {selected}", write]
    else:
        changes = ", ".join(f"{column} = NULL" for column in columns)
        write = f"UPDATE {steps.table} SET {changes}" if columns else f"DELETE FROM {steps.table}"
        found = [f"{steps.prefix}SELECT {selected} FROM {steps.aliased} {steps.selection}", write]
    return [*found, f"{steps.prefix}SELECT {steps.returning or 1} FROM {steps.aliased}"]


@dataclass
class Stepper:
    wire: Wire
    steps: Steps
    shape: Shape
    literals: Literals
    as_objects: bool
    """How the rows that the write returns are wanted."""
    has_written: bool = False

    def run(self) -> Answer:
        return {"insert": self._insert, "update": self._update, "delete": self._delete}[self.steps.verb]()

    def _delete(self) -> Answer:
        keys = self._lock([])
        returned = self._returned(keys)
        if keys:
            self._write(f"DELETE FROM {self.steps.table} WHERE {self._among(keys)}")
        return returned

    def _update(self) -> Answer:
        steps, key = self.steps, self.shape.key
        values = dict(zip(steps.columns, steps.rows[0], strict=True))
        first = [name for name, value in values.items() if value.reads_table or name in key]
        if self.wire.takes_several and not first and steps.pinned.keys() >= set(key):
            return self._update_by_key(values)
        keys_by_values: dict[tuple[str, ...], list[Row]] = {}
        for row in self._lock([values[name].sql for name in first]):
            keys_by_values.setdefault(tuple(row[len(key) :]), []).append(row[: len(key)])
        updates, new_keys = [], list[Row]()
        for literals, keys in keys_by_values.items():
            known = dict(zip(first, literals, strict=True))
            changes = (f"{_quote(name)} = {known.get(name) or self._sql(each.sql)}" for name, each in values.items())
            update = f"UPDATE {steps.aliased} SET {', '.join(changes)} WHERE {self._among(keys)}"
            updates.append(f"{self._sql(steps.prefix)}{update} {self._sql(steps.order)}")
            new_keys += ([known.get(name, old) for name, old in zip(key, each, strict=True)] for each in keys)
        found = None
        for update, keys in zip(updates, keys_by_values.values(), strict=True):
            done, found = self._write(update, then_read=self._among(new_keys) if update is updates[-1] else None)
            self._expect(done.affected, len(keys))
        return self._returned(new_keys, found)

    def _update_by_key(self, values: dict[str, Value]) -> Answer:
        """The statement names its row, so that need not be found first. It is read only if the statement reached it."""
        steps = self.steps
        changes = ", ".join(f"{_quote(name)} = {each.sql}" for name, each in values.items())
        update = self._sql(f"{steps.prefix}UPDATE {steps.aliased} SET {changes} {steps.selection}")
        key = [self._sql(steps.pinned[name]) for name in self.shape.key]
        done, found = self._write(update, then_read=f"ROW_COUNT() > 0 AND {self._among([key])}")
        return self._returned([key] * done.affected, found)

    def _insert(self) -> Answer:
        steps, shape = self.steps, self.shape
        if steps.query:
            rows = [dict(zip(steps.columns, row, strict=False)) for row in self._literals(self._sql(steps.query))]
        else:
            rows = [dict(zip(steps.columns, row, strict=True)) for row in steps.rows]  # type: ignore[arg-type]
        keys, first_id, found = [], 0, None
        for row in [self._settled(row) for row in rows]:
            # A trigger may give the row another key, and the key that was asked for may then be another row's.
            may_mislead = shape.numbered not in shape.key and self._count([[row[name] for name in shape.key]])
            columns = ", ".join(map(_quote, row))
            insert, numbered = f"INSERT INTO {steps.table} ({columns}) VALUES ({', '.join(row.values())})", None
            is_plain = len(rows) == 1 and "last_insert_id" not in insert.lower()  # That function can also set it.
            if self.wire.takes_several and shape.key == (shape.numbered,) and is_plain:
                # A number that the statement or a trigger gives leaves LAST_INSERT_ID() at some other row's.
                self.wire.deferred = [*self.wire.deferred, "SET @toolspec_id = LAST_INSERT_ID()"]
                numbered = self._among([["nullif(LAST_INSERT_ID(), @toolspec_id)"]])
            done, found = self._write(insert, then_read=numbered)
            self._expect(may_mislead, 0)
            keys.append([str(done.insert_id) if name == shape.numbered else row[name] for name in shape.key])
            first_id = first_id or done.insert_id
        returned = self._returned(keys, found if found and found.rows else None)
        returned.insert_id = first_id
        return returned

    def _settled(self, row: dict[str, Value] | dict[str, str]) -> dict[str, str]:
        """A row as SQL in which the key, and whatever reads the table, is a literal."""
        wanted = [name for name in self.shape.key if name != self.shape.numbered]
        settled = {name: each for name, each in row.items() if isinstance(each, str)}
        given = {name: each for name, each in row.items() if isinstance(each, Value) and not each.is_default}
        settled |= {name: self._sql(each.sql) for name, each in given.items()}
        first = {
            name: settled[name]
            for name, each in given.items()
            if each.reads_table or (name in wanted and not each.is_constant)
        }
        first |= {name: self.shape.defaults.get(name) or "NULL" for name in wanted if name not in settled}
        if first:
            settled |= zip(first, self._literals(f"SELECT {', '.join(first.values())}")[0], strict=True)
        return settled

    def _lock(self, more: list[str]) -> list[Row]:
        steps = self.steps
        columns = ", ".join([*(f"{steps.alias}.{_quote(name)}" for name in self.shape.key), *more])
        query = f"{steps.prefix}SELECT {columns} FROM {steps.aliased} {steps.selection} FOR UPDATE"
        return self._literals(self._sql(query))

    def _returned(self, keys: Sequence[Row], found: Answer | None = None) -> Answer:
        if not self.steps.returning:
            return Answer(affected=len(keys))
        found = found or self.wire.send(self._reading(self._among(keys)), as_objects=self.as_objects)
        self._expect(len(found.rows), len(keys))
        found.affected = len(keys)
        return found

    def _count(self, keys: list[Row]) -> int:
        return len(self.wire.send(f"SELECT 1 FROM {self.steps.table} WHERE {self._among(keys)}").rows)

    def _among(self, keys: Sequence[Row]) -> str:
        names = list(map(_quote, self.shape.key))
        if len(names) == 1 and keys:
            return f"{names[0]} IN ({', '.join(key[0] for key in keys)})"
        rows = (" AND ".join(f"{name} = {value}" for name, value in zip(names, key, strict=True)) for key in keys)
        return " OR ".join(rows) or "FALSE"

    def _literals(self, query: str) -> list[Row]:
        return self.wire.literals(self.wire.send(query))

    def _reading(self, condition: str) -> str:
        steps = self.steps
        return f"{self._sql(f'{steps.prefix}SELECT {steps.returning} FROM {steps.aliased}')} WHERE {condition}"

    def _write(self, statement: str, then_read: str | None = None) -> tuple[Answer, Answer | None]:
        """Its answer and, from the same round trip, the rows to return, if the condition that finds them is given."""
        reading = [self._reading(then_read)] if then_read and self.steps.returning else []
        answers = []
        for answer in self.wire.send_each([statement, *reading], as_objects=self.as_objects):
            self.has_written = True
            answers.append(answer)
        return answers[0], answers[1] if reading else None

    def _sql(self, text: str) -> str:
        return filled(text, self.literals)

    def _expect(self, found: int, wanted: int) -> None:
        if found != wanted:
            table = self.steps.table
            message = f"A row of {table} got another key than it was given, so it can't be found; nothing was changed"
            raise Unavailable(message, retryable=False)
