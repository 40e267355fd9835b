"""Print the description of the tables that the runtime reads."""

import dataclasses
from typing import Any

from .. import ir
from ..runtime.db import schema
from ..runtime.db.policy.review import HEADINGS, review_rows
from .quoting import Code, literal
from .tables import checks


def described(table: ir.Table) -> str:
    """The table as a `schema.Table`, without what only the generator needs."""
    columns = ", ".join(_call(schema.Column, column) for column in table.columns.values())
    messages = {check.name: check.message for check in checks(table)} if not table.is_external else {}
    return _call(schema.Table, table, columns=Code(f"by_name({columns})"), checks=messages)


def security_call(security: schema.RowSecurity) -> str:
    return _call(schema.RowSecurity, security)


def _call(kind: Any, node: object, **replaced: object) -> str:
    """A call of a dataclass. Its required fields go by position, and those that have their defaults are left out."""
    arguments = []
    for place, field in enumerate(dataclasses.fields(kind)):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        value = replaced.get(field.name, getattr(node, field.name))
        if value != default or type(value) is not type(default):
            is_positional = place == 0 if kind is schema.Table else default is dataclasses.MISSING
            arguments.append(("" if is_positional else f"{field.name}=") + literal(_printed(value)))
    return f"{kind.__name__}({', '.join(arguments)})"


def _printed(value: object) -> object:
    if value is schema.EVERY_ROW:
        return Code("EVERY_ROW")
    if dataclasses.is_dataclass(value):
        return Code(_call(type(value), value))
    if isinstance(value, dict):
        return {key: _printed(each) for key, each in value.items()}
    return tuple(map(_printed, value)) if isinstance(value, tuple) else value


def access_table(package: ir.Package) -> list[tuple[str, ...]]:
    """The headings, and a row for each table."""
    return [HEADINGS, *review_rows(package.tables.values())]


def with_all_rows(package: ir.Package) -> list[str]:
    entries = (each.tool for each in (*package.resources, *package.prompts))
    tools = (*package.tools, *package.internal_tools, *entries)
    return [tool.name for tool in tools if getattr(tool.body, "all_rows", False)]


FILTERS = (described, security_call, access_table, with_all_rows)
