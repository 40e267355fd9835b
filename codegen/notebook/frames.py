"""Results as pandas DataFrames."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from .extras import require


def dataframe(result: object) -> Any:
    """A list as a DataFrame. Given a whole response, it takes the one list inside, or else makes a single row."""
    pandas = require("pandas")
    data = _plain(result)
    lists = dict(_lists(data, "result"))
    # An object with a list of tags is still one object, and an empty list beside a full one is not what was meant.
    tables = {path: rows for path, rows in lists.items() if rows and isinstance(rows[0], dict)}
    tables = tables or {path: rows for path, rows in lists.items() if not rows or rows is data}
    if len(tables) > 1 and any(tables.values()):
        raise ValueError(f"The result holds several lists; pass one of {', '.join(tables)}")
    rows = next(iter(tables.values()), [data])
    return pandas.json_normalize([row if isinstance(row, dict) else {"value": row} for row in rows])


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(warnings=False)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _lists(data: object, path: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(data, list):
        yield path, data
    elif isinstance(data, dict):
        for key, item in data.items():
            yield from _lists(item, f"{path}.{key}")
