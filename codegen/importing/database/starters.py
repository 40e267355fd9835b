"""The tools to start from: for each table, one that pages through its rows and one that fetches a row by its key."""

import re
from collections.abc import Collection, Mapping

from ...json_schema.keywords import JsonObject
from ...naming import snake
from ...runtime.db import engines
from ...sql.parsing import DIALECTS
from ..spec_yaml import OneLine
from .placing import is_readable, shows_all
from .secret_columns import unsettled
from .tables import place_of

IDENTITY = "user_id"

_PAGING = {
    "limit": {"type": "integer", "minimum": 1, "maximum": 200, "default": 50, "description": "The most rows to give."},
    "offset": {"type": "integer", "minimum": 0, "default": 0, "description": "How many rows to skip."},
}
_UNSORTABLE = ("json", "other", "array")


def starter_tools(tables: Mapping[str, JsonObject], dialect: str, by_offset: Collection[str]) -> dict[str, JsonObject]:
    """The lists in `by_offset` are a spec's already, whose callers send `offset` and no `cursor`."""
    tools: dict[str, JsonObject] = {}
    stems: set[str] = set()
    for name, table in tables.items():
        columns, unsure = table.get("columns", {}), unsettled(name, table, dialect)
        secrets = [column for column, each in columns.items() if each.get("hidden") or column in unsure]
        shown = [column for column in columns if column not in secrets]
        if not shown or not is_readable(table):
            continue
        stem = _unused(snake(name, "table").strip("_")[:50].strip("_"), stems)
        starter = _Starter(name, table, shown, secrets, dialect)
        tools[f"list_{stem}"] = starter.listing_by_offset() if f"list_{stem}" in by_offset else starter.listing()
        if starter.key and set(starter.key) <= set(shown):
            tools[f"get_{stem}"] = starter.getting()
    return tools


class _Starter:
    def __init__(self, name: str, table: JsonObject, shown: list[str], secrets: list[str], dialect: str) -> None:
        self._name, self._table, self._shown, self._secrets, self._dialect = name, table, shown, secrets, dialect
        self.key = [column for column, each in table["columns"].items() if each.get("key")]
        self._rows = "the rows" if shows_all(table) else "the caller's rows"

    def listing(self) -> JsonObject:
        order = self._list("ORDER BY", self.key if set(self.key) <= set(self._shown) else [])
        return {
            "description": self._described(f"List {self._rows} of {self._name}."),
            "paged": True,
            "sql": self._query(*order),
        }

    def listing_by_offset(self) -> JsonObject:
        columns = self._table["columns"]
        sortable = [name for name in self._shown if _kind(columns[name], self._dialect) not in _UNSORTABLE]
        is_key_hidden = any(columns[name].get("hidden") for name in self.key)
        order = self._list("ORDER BY", self.key if self.key and not is_key_hidden else sortable)
        return {
            "description": self._described(
                f"List {self._rows} of {self._name}. `truncated` says whether another page follows."
            ),
            "input": {
                "properties": {name: OneLine(each) for name, each in _PAGING.items()},
                "additionalProperties": False,
            },
            "sql": {"query": self._query(*order, "OFFSET :offset"), "max_rows": "$input.limit"},
        }

    def getting(self) -> JsonObject:
        taken = {IDENTITY, "caller"}
        # The owner is the caller, whom the statement needn't ask for.
        asked = [column for column in self.key if column != self._table.get("owner")]
        tests = [f"{self._quoted(name)} = :{_unused(snake(name, 'key').strip('_'), taken)}" for name in asked]
        what = f"one row of {self._name} by its {' and '.join(asked)}" if asked else f"the caller's row of {self._name}"
        return {
            "description": self._described(f"Fetch {what}."),
            "sql": {"query": self._query(*([f"WHERE {' AND '.join(tests)}"] if tests else [])), "rows": "one"},
        }

    def _described(self, first: str) -> str:
        left_out = f"Left out, as likely secrets: {', '.join(self._secrets)}." if self._secrets else None
        return " ".join(filter(None, (first, self._table.get("description"), left_out)))

    def _query(self, *clauses: str) -> str:
        source = ".".join(map(self._quoted, filter(None, place_of(self._name, self._table))))
        return "\n".join([*self._list("SELECT", self._shown), f"FROM {source}", *clauses]) + "\n"

    def _list(self, keyword: str, columns: list[str]) -> list[str]:
        """A clause as lines, which are broken only between two names."""
        lines = [keyword] if columns else []
        for place, name in enumerate(map(self._quoted, columns), 1):
            if len(lines[-1]) + len(name) > 105:
                lines.append(" ")
            lines[-1] += f" {name}{',' if place < len(columns) else ''}"
        return lines

    def _quoted(self, name: str) -> str:
        dialect, syntax = DIALECTS[self._dialect], engines.dialect(self._dialect)
        is_plain = re.fullmatch("[a-z_][a-z0-9_]*", name, re.IGNORECASE | re.ASCII if syntax.ignores_case else 0)
        words = (dialect.tokenizer_class.KEYWORDS, dialect.parser_class.NO_PAREN_FUNCTION_PARSERS)
        is_keyword = name.lower() in syntax.keywords or any(name.upper() in each for each in words)
        mark = syntax.name_quote
        return name if is_plain and not is_keyword else mark + name.replace(mark, mark * 2) + mark


def _kind(column: JsonObject, dialect: str) -> str | None:
    found = engines.dialect(dialect).parse_type(column.get("sql_type", "text"))
    return "string" if "enum" in column else found.kind if found else None


def _unused(name: str, taken: set[str]) -> str:
    chosen, number = name, 1
    while chosen in taken:
        number += 1
        chosen = f"{name}_{number}"
    taken.add(chosen)
    return chosen
