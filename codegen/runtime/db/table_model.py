"""The base of generated table classes."""

from collections.abc import Container, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, Self

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy import event
from sqlalchemy.orm import InstanceState
from sqlalchemy.orm.attributes import flag_modified
from sqlmodel import SQLModel

from ..data import dumps

# In an object's `info`: the JSON of each list and dict, as the database has it.
_AS_STORED = "toolspec_as_stored"


class TableModel(SQLModel):
    """Takes a value under its column's name too. SQLModel would drop `unitPrice`, whose attribute is `unit_price`."""

    def __init__(__pydantic_self__, **data: Any) -> None:
        super().__init__(**_by_attribute(type(__pydantic_self__), data))

    @classmethod
    def model_validate(cls, obj: Any, *, update: dict[str, Any] | None = None, **options: Any) -> Self:
        return super().model_validate(_by_attribute(cls, obj), update=_by_attribute(cls, update), **options)

    def sqlmodel_update(self, obj: dict[str, Any] | BaseModel, *, update: dict[str, Any] | None = None) -> Self:
        return super().sqlmodel_update(_by_attribute(type(self), obj), update=_by_attribute(type(self), update))


@lru_cache(maxsize=1024)
def renamed_columns(model: type) -> dict[str, str]:
    """The attribute of each column whose own name is not fit for Python."""
    mapper: Any = sa.inspect(model, raiseerr=False)
    columns = mapper.columns.items() if mapper else ()
    return {str.__str__(column.name): name for name, column in columns if column.name != name}


def _by_attribute(model: type, given: Any) -> Any:
    if not (renamed := renamed_columns(model)):
        return given
    if isinstance(given, BaseModel):
        fields = type(given).model_fields
        given = {(name in fields and fields[name].alias) or name: value for name, value in given}
    return {renamed.get(key, key): value for key, value in given.items()} if isinstance(given, Mapping) else given


def flag_edits(state: InstanceState[Any], names: Container[str]) -> None:
    """Mark those of these attributes whose list or dict was changed in place, which SQLAlchemy doesn't notice."""
    for name, text in state.info.get(_AS_STORED, {}).items():
        if name in names and name in state.dict and dumps(state.dict[name]) != text:
            flag_modified(state.object, name)


def _remember(state: InstanceState[Any], names: Iterable[str] | None = None) -> None:
    for name in state.dict if names is None else names:
        if isinstance(value := state.dict.get(name), dict | list):
            state.info.setdefault(_AS_STORED, {})[name] = dumps(value)


_listen = partial(event.listen, TableModel, propagate=True, raw=True)
_listen("load", lambda state, _: _remember(state))
_listen("refresh", lambda state, _, names: _remember(state, names))
_listen("after_insert", lambda _, __, state: _remember(state))
_listen("after_update", lambda _, __, state: _remember(state, state.committed_state))
