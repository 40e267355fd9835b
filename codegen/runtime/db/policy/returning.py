"""The RETURNING clause of a write: the one place where a check sees a row as it was stored."""

from ..schema import Table
from .statement import Span, Statement


class Returning:
    def __init__(self, statement: Statement, table: Table, alias: str, body: int) -> None:
        """`body` is the write's first token after its table and alias."""
        self._statement = statement
        self._table = table
        self._body = body
        self._keyword = statement.until(body, lambda index: statement[index].key == "returning").stop
        is_there = statement[self._keyword].key == "returning"
        self.items = statement.split(statement.until(self._keyword + 1, statement.starts_clause)) if is_there else []
        self.row = alias if statement.syntax.returning_sees_alias else statement.syntax.quote(table.sql_name)
        """How the clause names the stored row."""
        self._own = [item for item in self.items if len(item) == 1 or statement.text(item[:-1]) == f"{self.row}."]
        self.stars = [item for item in self._own if statement[item[-1]].key == "*"]

    def columns(self) -> frozenset[str]:
        """The columns that it gives under their own names."""
        named = (self._statement.name(item[-1]) for item in self._own if self._statement[item[-1]].is_name)
        return frozenset((*named, *(self._shown() if self.stars else ())))

    def finish(self, check: str | None, end: int) -> None:
        """Leave hidden columns out, and add the check. `end` is the token before which a new clause would stand."""
        statement, quote = self._statement, self._statement.syntax.quote
        if not self.items:
            if check:
                statement.append(end - 1, f" RETURNING {check}")
            return
        for star in self.stars if check or len(self._shown()) < len(self._table.columns) else ():
            if len(star) == 1 and self._has_other_tables():
                raise statement.refuse("Name the columns to return, in place of *", star.start)
            columns = [f"{self.row}.{quote(name)}" for name in self._shown()]
            if check:
                columns[0], check = f"CASE WHEN {check} THEN {columns[0]} END AS {quote(self._shown()[0])}", None
            statement.replace(star, ", ".join(columns))
        if check:
            item = next((item for item in self.items if self._label(item) is not None), self.items[0])
            label = self._label(item)
            value = item[:-2] if statement[item.stop - 2].key == "as" and len(item) > 2 else item
            name = f" AS {statement[label].text}" if label is not None and value == item else ""
            statement.replace(value, f"CASE WHEN {check} THEN {statement.text(value)} END{name}")

    def _shown(self) -> list[str]:
        return [name for name, column in self._table.columns.items() if not column.hidden]

    def _label(self, item: Span) -> int | None:
        """The token that names an item, if it is a column or has AS."""
        before = self._statement[item.stop - 2].key
        is_named = len(item) == 1 or before == "as" or (len(item) == 3 and before == ".")
        return item[-1] if is_named and self._statement[item[-1]].is_name else None

    def _has_other_tables(self) -> bool:
        statement = self._statement
        indexes = list(statement.top_level(Span(self._body, self._keyword)))
        is_insert = statement[self._body].key == "("
        return not is_insert and any(statement.starts_from(i) or statement[i].key == "using" for i in indexes)
