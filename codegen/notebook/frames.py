"""Results as pandas DataFrames."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from ..runtime.data import LongFloat, fields_of, lookup
from ..runtime.display.empty_lists import item_schema
from ..runtime.evals.report import Report
from ..runtime.process import background
from .extras import require

_LARGEST_EXACT_FLOAT = 2**53
_Place = tuple[Sequence[Any], tuple[Mapping[str, Any], ...]]
"""A list, and the objects that hold it, outermost first."""


def dataframe(result: object, /, **arguments: object) -> Any:
    """A list as a DataFrame. Given a whole response, it takes the one list inside, or else makes a single row.

    If the response says that it has only some of the rows, so do a warning and the frame's `attrs["truncated"]`.
    Given a client's method for a `paged` tool, it calls that with the `arguments`, and gathers every page.
    """
    pandas = require("pandas")
    if callable(result):
        result = _all_pages(result, arguments)
    elif arguments:
        raise TypeError("Arguments go with a client's method, as in dataframe(client.list_books, kind='novel')")
    result = result.records() if isinstance(result, Report) else result
    places = dict(_lists(result, "result", ()))
    lists = {path: rows for path, (rows, _) in places.items()}
    # An object with a list of tags is still one object, and an empty list beside a full one is not what was meant.
    tables = {path: rows for path, rows in lists.items() if rows and fields_of(rows[0]) is not None}
    tables = tables or {path: rows for path, rows in lists.items() if not rows or rows is result}
    if len(tables) > 1 and any(tables.values()):
        raise ValueError(f"The result holds several lists; pass one of {', '.join(tables)}")
    if tables and not any(tables.values()):
        schemas = [schema for rows in tables.values() if (schema := item_schema(rows)) is not None]
        frame = pandas.DataFrame(columns=max((list(_columns(schema)) for schema in schemas), key=len, default=None))
    else:
        rows = map(_plain, next(iter(tables.values()), [result]))
        records = [dict(_flat(row if isinstance(row, dict) else {"value": row})) for row in rows]
        names = dict.fromkeys(name for record in records for name in record)
        frame = pandas.DataFrame({name: _column(pandas, [each.get(name) for each in records]) for name in names})
    if sign := next((sign for path in tables for sign in _signs_of_more(*places[path])), None):
        frame.attrs["truncated"] = True
        # `warn` would say it only once for each line, and a cell is run again and again.
        warnings.warn_explicit(f"These {len(frame):,} rows are not all: {sign}", UserWarning, "dataframe", 1)
    return frame


def _all_pages(method: Callable[..., Any], arguments: dict[str, object]) -> Sequence[object]:
    gathered: list[object] = []
    while True:
        page = method(**arguments)
        page = background.wait(page) if inspect.iscoroutine(page) else page
        paged = [
            (rows, fields["next_cursor"])
            for _, (rows, holders) in _lists(page, "result", ())
            for holder in holders[-1:]
            for fields in (holder, fields_of(holder.get("pagination")) or {})
            if "next_cursor" in fields
        ]
        if len(paged) != 1:
            raise ValueError("This tool doesn't give one list with a `next_cursor`; pass its result instead")
        rows, cursor = paged[0]
        gathered += rows
        if not cursor:
            return gathered or rows  # An empty list of the client's knows its columns.
        arguments = {**arguments, "cursor": cursor}


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(warnings=False)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _flat(row: Mapping[Any, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each value under its dotted path. Those of a row's nested objects come last."""
    for key in sorted(row, key=lambda key: not prefix and isinstance(row[key], dict)):
        value = row[key]
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _column(pandas: Any, values: list[object]) -> Any:
    """Left to itself, pandas makes floats of the integers in a column that also has a null or a fraction."""
    values = [value.exact if isinstance(value, LongFloat) else value for value in values]
    integers, nulls = [value for value in values if type(value) is int], sum(value is None for value in values)
    if integers and len(integers) + nulls == len(values) and all(-(2**63) <= each < 2**63 for each in integers):
        return pandas.Series(values, dtype="Int64" if nulls else "int64")
    return pandas.Series(values, dtype=object if any(abs(each) > _LARGEST_EXACT_FLOAT for each in integers) else None)


def _signs_of_more(rows: Sequence[object], holders: tuple[Mapping[str, Any], ...]) -> Iterator[str]:
    for holder in holders:
        for fields in (holder, fields_of(holder.get("pagination")) or {}):
            yield from (f"the result's `{key}` is true" for key in ("truncated", "has_more") if fields.get(key) is True)
            if fields.get("next_cursor"):
                yield "the result has a `next_cursor`"
    # The `total` of a thing with an id, such as an order, counts something else.
    total = holders[-1].get("total") if holders and "id" not in holders[-1] else None
    if type(total) is int and total > len(rows):
        yield f"the result's `total` is {total:,}"


def _lists(data: object, path: str, holders: tuple[Mapping[str, Any], ...]) -> Iterator[tuple[str, _Place]]:
    if isinstance(data, list | tuple):
        yield path, (data, holders)
    elif fields := fields_of(data):
        for key, item in fields.items():
            yield from _lists(item, f"{path}.{key}", (*holders, fields))


def _columns(schema: object, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The columns that rows of this schema would have, in the same order."""
    properties = lookup(schema, "properties")
    if not properties:
        yield ".".join(path) or "value"
        return
    for name in sorted(properties, key=lambda name: not path and bool(lookup(properties[name], "properties"))):
        yield from _columns(properties[name], (*path, name))
