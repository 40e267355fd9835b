"""The session that a handler gets.

Its guard confines every statement. This module adds what only objects need: a new one gets its owner, and a mistake is
reported before the flush, in the caller's terms, while the transaction is still usable.
"""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event, orm
from sqlmodel import Session

from ..data import as_text, to_data
from ..errors import Forbidden, InvalidInput, NotFound
from ..values.models import as_given
from .column_rules import check_storable
from .columns import as_stored
from .edits import edited, is_own
from .guard import GUARD, Guard, is_made_only, refuse_write, unwritable
from .policy.callers import caller_value, owner_parameter
from .schema import ForeignKey, Operation, Table
from .table_model import by_attribute, renamed_columns

_BATCH = 500


class ScopedSession(Session):
    """A session whose `info` holds the guard of its engine."""

    def __init__(self, bind: sa.Engine, *, guard: Guard, **options: Any) -> None:
        super().__init__(bind, info={GUARD: guard}, **options)
        guard.info = self.info
        self.guard = guard
        self.has_discarded_writes = False
        self.added_again: set[orm.InstanceState[Any]] = set()

    def add(self, instance: object, *, _warn: bool = True) -> None:
        """Adding a stored row also saves what was changed inside its lists and dicts."""
        super().add(instance, _warn=_warn)
        if (state := orm.attributes.instance_state(instance)).persistent:
            self.added_again.add(state)
            orm.attributes.flag_dirty(instance)

    def bulk_insert_mappings(self, mapper: Any, mappings: Iterable[dict[str, Any]], *more: Any, **options: Any) -> None:
        super().bulk_insert_mappings(mapper, _by_attributes(mapper, mappings), *more, **options)

    def bulk_update_mappings(self, mapper: Any, mappings: Iterable[dict[str, Any]]) -> None:
        super().bulk_update_mappings(mapper, _by_attributes(mapper, mappings))

    def flush(self, objects: Any = None) -> None:
        before, self.guard.is_flushing = self.guard.is_flushing, True
        try:
            super().flush(objects)
        finally:
            self.guard.is_flushing = before

    def close(self) -> None:
        """Closing rolls back, which a handler that writes `with call.session:` doesn't expect."""
        if self.guard.has_written or _has_changes(self):
            self.has_discarded_writes = True
        super().close()


def reload(session: Session) -> None:
    """Read the session's objects again, now: one that is only expired would be dumped with no fields."""
    keys: dict[Any, list[object]] = {}
    for kind, key, _ in session.identity_map.keys():  # noqa: SIM118 - it is no dict
        keys.setdefault(kind, []).append(key[0])
    edits = [(row, edited(orm.attributes.instance_state(row))) for row in session.identity_map.values()]
    session.expire_all()
    for row, changed in edits:  # The handler may yet add the row.
        for name, value in changed.items():
            orm.attributes.set_committed_value(row, name, value)
    for kind, values in keys.items():
        column = sa.inspect(kind).primary_key[0]
        for start in range(0, len(values), _BATCH):
            session.scalars(sa.select(kind).where(column.in_(values[start : start + _BATCH]))).all()


def hiding(columns: Mapping[str, str], **mapper_arguments: object) -> Any:
    """A class's `__mapper_args__`. These columns, by attribute, are loaded only when `all_rows` asks for them."""

    def arguments(model: Any) -> dict[str, object]:
        properties: dict[str, Any] = {name: orm.deferred(model.__table__.c[columns[name]]) for name in columns}
        for each in properties.values():
            each._renders_in_subqueries = False  # SQLAlchemy has no public way to keep it out of a subquery.
        return {"properties": properties, **mapper_arguments}

    return orm.declared_attr.directive(arguments)


def _by_attributes(mapper: Any, rows: Iterable[Any]) -> list[Any]:
    """A bulk statement takes its rows by attribute, and would ignore a key that is the column's name."""
    model = sa.inspect(mapper).class_
    renamed = renamed_columns(model).keys()
    return [row if renamed.isdisjoint(row) else by_attribute(model, row) for row in rows]


@event.listens_for(ScopedSession, "do_orm_execute")
def _name_parameters(state: orm.ORMExecuteState) -> None:
    given, mapper = state.parameters, state.bind_mapper
    if given and mapper and (state.is_insert or (state.is_update and state.is_executemany)):
        rows = _by_attributes(mapper, [given] if isinstance(given, Mapping) else given)
        state.parameters = rows[0] if isinstance(given, Mapping) else rows


@event.listens_for(ScopedSession, "before_commit")
def _refuse_lost_transaction(session: ScopedSession) -> None:
    if session.has_discarded_writes:
        raise RuntimeError("call.session was closed, which rolled back its writes; use it without `with` or `close`")
    session.guard.check_transaction()


@event.listens_for(ScopedSession, "after_transaction_end")
def _forget_writes(session: ScopedSession, transaction: orm.SessionTransaction) -> None:
    if transaction.parent is None:
        session.guard.has_written = False


def _has_changes(session: Session) -> bool:
    return bool(session.new or session.deleted or any(map(session.is_modified, session.dirty)))


@event.listens_for(ScopedSession, "before_flush")
def _check_objects(session: ScopedSession, *_: object) -> None:
    """Table models don't validate, so this holds them to their columns' rules, and to the caller."""
    guard, new, deleted = session.guard, session.new, session.deleted
    for changed in map(orm.attributes.instance_state, session.dirty):
        for name in edited(changed):
            if changed in session.added_again or name in changed.committed_state:
                orm.attributes.flag_modified(changed.object, name)
    session.added_again.clear()
    if guard.read_only and _has_changes(session):
        raise refuse_write()
    new_keys = {(state.mapper.local_table, *_key(state)) for state in map(orm.attributes.instance_state, new)}
    for instance in [*new, *filter(session.is_modified, session.dirty), *deleted]:
        state: Any = sa.inspect(instance)
        mapped: sa.Table = state.mapper.local_table
        if (table := guard.catalog.find(mapped.name, mapped.schema)) is None:
            continue
        if instance not in new and guard.is_confining:
            _check_reach(session, state, table, "delete" if instance in deleted else "update")
        values = {
            column.name: _checked(guard, instance, attribute, column, table)
            for attribute, column in state.mapper.columns.items()
            if column.name in table.columns and (instance in new or state.attrs[attribute].history.added)
        }
        for key in table.foreign_keys if guard.is_confining else ():
            _check_reference(session, table, key, values, new_keys)


def _key(state: orm.InstanceState[Any]) -> tuple[object, ...]:
    return tuple(state.mapper.primary_key_from_instance(state.object))


def _check_reach(session: ScopedSession, state: Any, table: Table, operation: Operation) -> None:
    """SQLAlchemy would take a row that the operation doesn't reach for one that has gone, or overlook it."""
    if table.owner is not None:
        attribute = state.mapper.get_property_by_column(state.mapper.local_table.c[table.owner]).key
        if _owner(session.guard, table) in state.attrs[attribute].history.unchanged:
            return  # If the object is wrong about that, the guard's condition matches no row.
    if table.scope or table.access:
        key = dict(zip(state.mapper.primary_key, state.identity, strict=True))
        with session.guard.reading(operation):
            if not _has_row(session, key):
                raise Forbidden(f"{table.label} is not the caller's to change")


def _checked(guard: Guard, instance: Any, attribute: str, mapped: sa.Column[Any], table: Table) -> Any:
    """Validate an attribute. Returns its value, or None if the database works it out."""
    value, column = getattr(instance, attribute), table.columns[mapped.name]
    if guard.is_confining and is_made_only(column, table):
        is_given = attribute in getattr(instance, "model_fields_set", ()) and value is not None
        if is_given or sa.inspect(instance).has_identity:
            raise unwritable(column, table)
        return value
    if isinstance(value, sa.ClauseElement):
        return None
    if column.name == table.owner and (guard.is_confining or value is None):
        mine = _owner(guard, table)
        if value is not None and type(mine)(str(value)) != mine:
            raise Forbidden(f"{column.name} names another user")
        value = mine
    elif value is None and column.needs_value and column.name not in table.key:
        raise InvalidInput(f"{column.name} is required")
    stored = as_stored(mapped, value, column.name)
    # The handler may hold the row's list or dict, and go on changing it. One of its own is copied.
    value = value if is_own(sa.inspect(instance), attribute) and stored == value else stored
    # The guard checks these, in the form in which they are sent.
    if not any(isinstance(each, bytes | date) for each in (value if isinstance(value, list) else [value])):
        check_storable(column, to_data(as_given(value)), column.name, guard.catalog.dialect)
    setattr(instance, attribute, value)
    return value


def _owner(guard: Guard, table: Table) -> Any:
    value = caller_value(owner_parameter(table), guard.caller)
    return str(value) if table.columns[str(table.owner)].kind == "string" else value


def _check_reference(
    session: ScopedSession, table: Table, key: ForeignKey, values: Mapping[str, Any], new_keys: set[tuple[object, ...]]
) -> None:
    """The guard checks this too, but can't say which value is wrong. A row of this same flush has its own turn."""
    target = session.guard.catalog.tables[key.table]
    given = {other: values.get(own) for own, other in zip(key.columns, key.targets, strict=True)}
    if None in given.values() or key.columns == (table.owner,) or not table.may_look_up(key, target):
        return
    mapped = session.guard.metadata.tables[target.full_name]
    is_new = (mapped, *map(given.get, target.key)) in new_keys
    if not is_new and not _has_row(session, {mapped.c[name]: value for name, value in given.items()}):
        named = (values[name] for name in key.columns if name != table.owner)
        raise NotFound(f"{target.label} {', '.join(map(as_text, named))} not found")


def _has_row(session: Session, values: Mapping[sa.Column[Any], object]) -> bool:
    query = sa.select(sa.text("1")).where(*(column == value for column, value in values.items()))
    return session.connection().scalar(query.limit(1)) is not None
