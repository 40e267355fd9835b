"""What is risky in a `sql` body."""

from collections.abc import Iterator

from .. import ir
from . import rules
from .rules import Remark


def sql_remarks(tool: ir.Tool) -> Iterator[Remark]:
    body = tool.body
    if not isinstance(body, ir.Sql):
        return
    last = body.query[-1]
    if last.read_only and body.rows == "many" and not last.is_ordered:
        yield Remark(rules.SQL_UNORDERED, "the query has no ORDER BY, so its rows may come in any order", keys=("sql",))
    if last.selects_all:
        yield Remark(
            rules.SQL_STAR, "`*` will also give each column that is added later; name the columns", keys=("sql",)
        )
    if body.all_rows and any(not table.is_open for table in body.tables):
        yield Remark(rules.SQL_ALL_ROWS, "the statement sees every caller's rows", keys=("all_rows",))
