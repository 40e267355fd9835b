"""Any result as HTML: a list of objects as a table, an object as its fields, a diff in colour."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any
from uuid import UUID

from markupsafe import Markup

from ..data import ContentBlocks, as_text, fields_of
from .markup import count, join, table, tag
from .media import media_html

MOST_ROWS = 50
MOST_LINES = 500
_MOST_CHARACTERS = 50_000
_MOST_COLUMNS = 40
_MOST_LINES_IN_CELL = 4
_MOST_CHARACTERS_IN_CELL = 200
_DEEPEST = 8
_HUNK = re.compile(r"^@@+ -\d", re.M)
_IDENTIFIER = re.compile(r"[0-9a-f][0-9a-f-]{31,63}")
_CHANGES = {"+": "span.added", "-": "span.removed"}


def value_html(value: object, depth: int = 0) -> Markup:
    if depth > _DEEPEST:
        return tag("span.faint", "…")
    if isinstance(value, ContentBlocks):
        blocks = (media_html(block) or value_html(block.get("text", block), depth + 1) for block in value)
        return join(*(tag("div", block) for block in blocks))
    if (fields := fields_of(value)) is not None:
        return media_html(fields) or _object(fields, depth + 1)
    if isinstance(value, list | tuple):
        return _list(value, depth + 1)
    return _scalar(value)


def _object(fields: Mapping[Any, Any], depth: int) -> Markup:
    if not fields:
        return tag("span.faint", "empty")
    first = islice(fields.items(), MOST_ROWS)
    rows = [tag("tr", tag("th", key), tag("td", value_html(item, depth))) for key, item in first]
    return join(tag("div.scroll", tag("table.fields", tag("tbody", *rows))), _more(len(fields) - MOST_ROWS, "field"))


def _list(items: Sequence[object], depth: int) -> Markup:
    if not items:
        return tag("span.faint", "none")
    first = items[:MOST_ROWS]
    records = [fields for fields in map(fields_of, first) if fields]
    if len(records) == len(first):
        return join(_table(records, depth), _more(len(items) - MOST_ROWS, "row"))
    return join(*(tag("div", value_html(item, depth)) for item in first), _more(len(items) - MOST_ROWS, "item"))


def _table(records: list[Mapping[Any, Any]], depth: int) -> Markup:
    keys = list(dict.fromkeys(key for record in records for key in record))
    columns = keys[:_MOST_COLUMNS]
    rows = []
    for record in records:
        # A patch or a file would crush the other columns, so it goes under its row.
        below = [key for key in keys if _is_long_block(record.get(key))]
        cells = {key: value_html(record[key], depth) for key in columns if key in record and key not in below}
        cells |= dict.fromkeys(below, tag("span.faint", "below"))
        rows.append(tag("tr.continued" if below else "tr", *(tag("td", cells.get(key)) for key in columns)))
        for key in below:
            block = tag("td", tag("div.faint", key), value_html(record[key], depth), colspan=len(columns))
            rows.append(tag("tr", block))
    return join(table(columns, rows), _more(len(keys) - _MOST_COLUMNS, "column"))


def _is_long_block(value: object) -> bool:
    if not isinstance(value, str) or not _is_block(value):
        return False
    return value.count("\n") > _MOST_LINES_IN_CELL or len(value) > _MOST_CHARACTERS_IN_CELL or bool(_HUNK.search(value))


def _is_block(value: object) -> bool:
    return isinstance(value, str) and "\n" in value


def _scalar(value: object) -> Markup:
    if value is None:
        return tag("span.faint", "–")
    if isinstance(value, UUID) or (isinstance(value, str) and _IDENTIFIER.fullmatch(value)):
        # A table shows only its start, and a click selects it all.
        return tag("span.id", value, title=value)
    if isinstance(value, datetime):
        return tag("span.short", f"{value:%Y-%m-%d %H:%M:%S %Z}".strip(), title=value.isoformat())
    whole = as_text(value)
    text, cut = whole[:_MOST_CHARACTERS], _more(len(whole) - _MOST_CHARACTERS, "character")
    if not _is_block(text):
        return join(tag("span.short" if len(text) <= 30 else "span.text", text), cut)
    lines = text.removesuffix("\n").split("\n")
    shown = _diff(lines[:MOST_LINES]) if _HUNK.search(text) else "\n".join(lines[:MOST_LINES])
    return join(tag("pre.block", shown), _more(whole.removesuffix("\n").count("\n") + 1 - MOST_LINES, "line") or cut)


def _diff(lines: list[str]) -> Markup:
    shown, in_hunk = [], False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("@@"):
            kind, in_hunk = "span.hunk", True
        elif not in_hunk or line.startswith("diff ") or (line.startswith("--- ") and following.startswith("+++ ")):
            kind, in_hunk = "span.faint", False
        else:
            kind = _CHANGES.get(line[:1], "span")
        shown.append(tag(kind, line or " "))
    return join(*shown)


def _more(number: int, noun: str) -> Markup | None:
    return tag("div.faint", f"… and {count(number, 'more ' + noun)}") if number > 0 else None
