"""On generated tables, each ordinary form gives what a plain session gives once the other owners' rows are deleted."""

import importlib
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from sqlmodel import Session

from codegen.runtime import InvalidInput, NotFound
from codegen.runtime.db.database import Database
from codegen.runtime.db.guard import Guard
from codegen.runtime.testing import rows
from codegen.runtime.testing.databases import BACKENDS
from tests.isolation import orm_forms
from tests.isolation.orm_forms import key


def given():
    """Odd numbers are Ann's."""
    found = {name: [] for name in ("boards", "cards", "notes")}
    for n in range(1, 7):
        user, board = "ann" if n % 2 else "bob", n if n < 5 else n - 4
        settings = {"limit": n, "deep": {"x": user}}
        found["boards"] += [{"id": n, "user": user, "title": f"board {n}", "budget": n, "settings": settings}]
        card = {"id": key(n), "board": board, "label": f"l{n}" if n < 5 else None, "title": f"card {n}", "order": n}
        times = {"due": f"2031-0{n}-01", "at": f"2031-03-{n + 6:02}T12:00:00Z"}
        found["cards"] += [{**card, **times, "done": n in (3, 4), "tags": [user, str(n)]}]
        links = {"card": key(n) if n < 5 else None, "reply_to": n - 2 if n in (3, 4) else None}
        found["notes"] += [{"id": n, "author": user, "text": f"note {n}", **links}]
    return {**found, "labels": [{"code": code} for code in ("l1", "l2", "l3", "l4", "unused")]}


@pytest.fixture(scope="module")
def tables(make_project):
    make_project("planner", Path(__file__).with_name("planner.yaml").read_text(), "planner_generated")
    return importlib.import_module("planner_generated.planner.tables")


@pytest.fixture(scope="module", params=BACKENDS)
def databases(request, tables, tmp_path_factory):
    """The real database, and the oracle."""

    def filled():
        if request.param == "sqlite":
            url = f"sqlite:///{tmp_path_factory.mktemp('forms') / 'planner.db'}"
        else:
            url = request.getfixturevalue("postgres_cluster").new_database()
        database = Database(url, "planner", tables.metadata)
        rows.insert(database, given())
        return closing(database)

    with filled() as real, filled() as oracle:
        with oracle.engine.begin() as connection:
            for table, owner in (("notes", "author"), ("boards", '"user"'), ("users", "id")):
                connection.exec_driver_sql(f"DELETE FROM {table} WHERE {owner} <> 'ann'")
        yield real, oracle


def outcome(session, form):
    result = session.exec(form) if isinstance(form, sa.Executable) else form(session)
    if isinstance(result, sa.CursorResult) and not result.returns_rows:
        result = result.rowcount
    elif isinstance(result, sa.Result | sa.ScalarResult):
        result = result.all()
    session.flush()
    return sorted(map(shown, result)) if isinstance(result, list) else shown(result)


def shown(value):
    if isinstance(value, sa.Row):
        return repr([shown(each) for each in value])
    return repr(sorted(value.model_dump().items()) if hasattr(value, "model_dump") else value)


def snapshot(connection, tables):
    return {
        (name, repr(row))
        for name, table in tables.metadata.tables.items()
        for row in connection.execute(table.select())
    }


def differences(databases, tables, forms, *, write):
    """Each form whose result, or whose effect on the rows, is not the oracle's."""
    real, oracle = databases
    with real.engine.connect() as everyones, oracle.engine.connect() as anns:
        others = snapshot(everyones, tables) - snapshot(anns, tables)
    for form in forms:
        with Session(oracle.engine.execution_options(preserve_rowcount=True)) as plain:
            expected = outcome(plain, form), write and snapshot(plain.connection(), tables) | others
        with real.sync_session("ann", write=write) as session:
            result = outcome(session, form)
            with session.guard.paused():
                connection = session.connection()
                found = result, write and snapshot(connection, tables)
            session.rollback()
        if found != expected:
            yield str(form), found, expected


def test_every_form_of_read_agrees_with_the_oracle(databases, tables):
    own = orm_forms.sqlite_reads if databases[0].engine.name == "sqlite" else orm_forms.postgresql_reads
    assert list(differences(databases, tables, [*orm_forms.reads(tables), *own(tables)], write=False)) == []


def test_every_form_of_write_agrees_with_the_oracle(databases, tables):
    assert list(differences(databases, tables, orm_forms.writes(tables, databases[0].engine.name), write=True)) == []


def test_the_rows_tell_a_confined_read_from_one_that_is_not(databases, tables, monkeypatch):
    monkeypatch.setattr(Guard, "execute", lambda *_, **__: False)
    assert len(list(differences(databases, tables, orm_forms.reads(tables)[:20], write=False))) >= 18


def test_every_form_of_write_is_held_to_the_rules_of_text_with_no_length(databases, tables):
    """SQLAlchemy gives such a parameter a collation on PostgreSQL."""
    note = tables.Note
    in_order = sa.insert(note).returning(note.id, sort_by_parameter_order=True)
    for values, error in [({"mood": "glad"}, InvalidInput), ({"reviewer": "bob"}, NotFound)]:
        rows = [{"text": "a", "mood": "calm", "reviewer": "ann"} | each for each in ({}, values)]
        for statement, parameters in [
            (sa.update(note).values(values), None),
            (sa.update(note), [{"id": 1, **values}]),
            (sa.insert(note).values(rows), None),
            (sa.insert(note), rows),
            (in_order, rows),
        ]:
            with pytest.raises(error), databases[0].sync_session("ann", write=True) as session:
                session.exec(statement, params=parameters)


def test_a_row_cannot_refer_to_another_of_the_same_insert(databases, tables):
    both = [{"id": 21, "text": "a", "reply_to": None}, {"id": 22, "text": "b", "reply_to": 21}]
    with pytest.raises(NotFound), databases[0].sync_session("ann", write=True) as session:
        session.exec(sa.insert(tables.Note).values(both))
