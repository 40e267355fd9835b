"""Notice what a handler changes inside a row's lists and dicts."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from sqlalchemy import event
from sqlalchemy.orm import InstanceState

from ..data import dumps
from .table_model import TableModel

# In an object's `info`: each list and dict, with the JSON that the database has for it.
_AS_STORED = "toolspec_as_stored"


def edited(state: InstanceState[Any]) -> dict[str, Any]:
    """The attributes whose list or dict was changed in place, which SQLAlchemy doesn't notice."""
    known = state.info.get(_AS_STORED, {})
    return {name: value for name, (value, text) in known.items() if is_own(state, name) and dumps(value) != text}


def is_own(state: InstanceState[Any], name: str) -> bool:
    """Whether an attribute still holds the list or dict that was loaded, or stored, for this row."""
    known = state.info.get(_AS_STORED, {})
    return name in known and known[name][0] is state.dict.get(name)


def _remember(state: InstanceState[Any], names: Iterable[str] | None = None) -> None:
    for name in state.dict if names is None else names:
        if isinstance(value := state.dict.get(name), dict | list):
            state.info.setdefault(_AS_STORED, {})[name] = value, dumps(value)


_listen = partial(event.listen, TableModel, propagate=True, raw=True)
_listen("load", lambda state, _: _remember(state))
_listen("refresh", lambda state, _, names: _remember(state, names))
_listen("after_insert", lambda _, __, state: _remember(state))
_listen("after_update", lambda _, __, state: _remember(state, state.committed_state))
