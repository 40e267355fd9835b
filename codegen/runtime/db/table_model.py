"""The base of generated table classes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm.attributes import instance_state
from sqlmodel import SQLModel

from ..call import ALL_ROWS


class TableModel(SQLModel):
    """Takes a value under its column's name too. SQLModel would drop `unitPrice`, whose attribute is `unit_price`."""

    def __init__(__pydantic_self__, **data: Any) -> None:
        super().__init__(**by_attribute(type(__pydantic_self__), data))
        if data:
            _forget_hidden_defaults(__pydantic_self__)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name if name[0] == "_" else renamed_columns(type(self)).get(name, name), value)

    @property
    def __withheld__(self) -> set[str]:
        """What a result leaves out, even if it was set, or read under `all_rows`."""
        return set(_hidden(type(self)))

    def model_dump(self, **options: Any) -> dict[str, Any]:
        dumped, state = super().model_dump(**options), instance_state(self)
        if state.has_identity and not (state.session and state.session.info.get(ALL_ROWS)):
            for name in _hidden(type(self)):
                dumped.pop(name, None)
        return dumped

    @classmethod
    def model_validate(cls, obj: Any, *, update: dict[str, Any] | None = None, **options: Any) -> Self:
        given = obj if isinstance(obj, TableModel) else by_attribute(cls, obj)
        _forget_hidden_defaults(row := super().model_validate(given, update=by_attribute(cls, update), **options))
        return row

    def sqlmodel_update(self, obj: dict[str, Any] | BaseModel, *, update: dict[str, Any] | None = None) -> Self:
        if isinstance(obj, TableModel):
            absent = _hidden(type(obj)) - obj.__dict__.keys()
            obj = {name: getattr(obj, name) for name in type(obj).model_fields if name not in absent}
        return super().sqlmodel_update(by_attribute(type(self), obj), update=by_attribute(type(self), update))


@lru_cache(maxsize=1024)
def _hidden(model: type) -> frozenset[str]:
    mapper: Any = sa.inspect(model, raiseerr=False)
    return frozenset(each.key for each in (mapper.column_attrs if mapper else ()) if each.deferred)


def _forget_hidden_defaults(row: TableModel) -> None:
    """A copy of a row lacks its hidden columns, and merging it must not reset them. An insert has the same defaults."""
    for name in _hidden(type(row)) - row.model_fields_set:
        row.__dict__.pop(name, None)


@lru_cache(maxsize=1024)
def renamed_columns(model: type) -> dict[str, str]:
    """The attribute of each column whose own name is not fit for Python."""
    mapper: Any = sa.inspect(model, raiseerr=False)
    columns = mapper.columns.items() if mapper else ()
    return {str.__str__(column.name): name for name, column in columns if column.name != name}


def by_attribute(model: type, given: Any) -> Any:
    if not (renamed := renamed_columns(model)):
        return given
    if isinstance(given, BaseModel):
        aliases = {name: field.alias for name, field in type(given).model_fields.items() if field.alias in renamed}
        given = {aliases.get(name, name): value for name, value in given}
    return {renamed.get(key, key): value for key, value in given.items()} if isinstance(given, Mapping) else given
