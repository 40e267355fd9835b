"""A database with every kind of table, and an oracle: the same database without the other owners' rows."""

import random

import pytest
import sqlalchemy as sa

from codegen.runtime import Principal
from codegen.runtime.db import schema
from codegen.runtime.db.database import Database
from codegen.runtime.testing.databases import BACKENDS

ANN = Principal("ann", {"org_id": 7}, claim_names={"org": "org_id"})


def make_tables(*, for_oracle=False):
    """Each table has `id`, `name` and `n`. The oracle fills in an owner by a default."""
    metadata = sa.MetaData()

    def table(name, *more, **info):
        key = sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)
        return sa.Table(
            name, metadata, key, sa.Column("name", sa.String(20)), sa.Column("n", sa.Integer), *more, info=info
        )

    def owner(name, kind, value):
        return sa.Column(name, kind, nullable=False, server_default=value if for_oracle else None)

    def reference(name, target, **options):
        return sa.Column(name, sa.Integer, sa.ForeignKey(target, ondelete=options.pop("ondelete", None)), **options)

    table("tags")
    table("projects", owner("owner", sa.String(20), "ann"), owner="owner", label="Project")
    table(
        "tasks",
        reference("project_id", "projects.id", nullable=False, ondelete="CASCADE"),
        reference("tag_id", "tags.id", ondelete="SET NULL"),
        parent="project_id",
    )
    table("steps", reference("task_id", "tasks.id", nullable=False, ondelete="CASCADE"), parent="task_id")
    table(
        "Shelves",
        owner("OrgId", sa.Integer, "7"),
        sa.Column("room", sa.Integer),
        sa.UniqueConstraint("id", "room"),
        owner="OrgId",
        owner_value="org",
    )
    table(
        "books",
        sa.Column("shelf", sa.Integer, nullable=False),
        sa.Column("room", sa.Integer, nullable=False),
        reference("project_id", "projects.id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["shelf", "room"], ["Shelves.id", "Shelves.room"], ondelete="CASCADE"),
        parent=("shelf", "room"),
    )
    metadata.info["catalog"] = schema.Catalog(map(described, metadata.tables.values()))
    return metadata


def described(table):
    actions = {None: "restrict", "CASCADE": "cascade", "SET NULL": "set_null"}
    keys = {
        tuple(key.column_keys): schema.ForeignKey(
            tuple(key.column_keys),
            key.referred_table.name,
            tuple(each.column.name for each in key.elements),
            actions[key.ondelete],
        )
        for key in table.foreign_key_constraints
    }
    columns = (
        schema.Column(each.name, "string", {"maxLength": 20}, each.nullable)
        if isinstance(each.type, sa.String)
        else schema.Column(each.name, "integer", nullable=each.nullable)
        for each in table.columns
    )
    parent = table.info.get("parent")
    return schema.Table(
        table.name,
        table.name,
        table.info.get("label", "Row"),
        schema.by_name(*columns),
        key=("id",),
        foreign_keys=tuple(keys[each] for each in sorted(keys)),
        owner=table.info.get("owner"),
        owner_value=table.info.get("owner_value", "id"),
        parent=keys.get(parent if isinstance(parent, tuple) else (parent,)),
    )


def make_rows():
    """Rows with odd ids are Ann's. The others' names start with `secret`."""
    draw = random.Random(1)
    rows = {name: [] for name in make_tables().tables}
    for key in range(1, 7):
        is_anns = key % 2 == 1
        project, task, shelf = (draw.choice(range(2 - is_anns, 7, 2)) for _ in range(3))
        for name, more in {
            "tags": {"name": f"tag{key % 3}"},
            "projects": {"owner": "ann" if is_anns else draw.choice(["bob", "eve"])},
            "tasks": {"project_id": project, "tag_id": draw.choice([None, 1, 2, 3])},
            "steps": {"task_id": task},
            "Shelves": {"OrgId": 7 if is_anns else 8, "room": key % 3},
            "books": {"shelf": shelf, "room": shelf % 3, "project_id": draw.choice([None, project])},
        }.items():
            text = draw.choice(["a", "b", None]) if is_anns else f"secret{key}"
            rows[name].append({"id": key, "name": text, "n": draw.choice([None, 1, 2, 3, 4]), **more})
    return rows


class Undo(Exception):
    pass


class World:
    """Runs a statement as Ann, or on the oracle, and then takes its changes back."""

    def __init__(self, url, oracle_url):
        self.metadata = make_tables()
        self.oracle = self._fill(oracle_url, make_tables(for_oracle=True), only_anns=True)
        self._fill(url, self.metadata, only_anns=False).dispose()
        self.database = Database(url, "world", self.metadata, external=True)
        self.dialect = self.oracle.dialect.name
        with self.oracle.connect() as anns, self.database.engine.connect() as everyones:
            self.others = self.snapshot(everyones) - self.snapshot(anns)

    def _fill(self, url, metadata, *, only_anns):
        engine = sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"))
        if engine.dialect.name == "sqlite":
            sa.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA foreign_keys=ON"))
            sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        metadata.create_all(engine)
        rows = make_rows()
        with engine.begin() as connection:
            for table in metadata.sorted_tables:
                kept = [row for row in rows[table.name] if row["id"] % 2 or table.name == "tags" or not only_anns]
                connection.execute(table.insert(), kept)
        return engine

    def snapshot(self, connection):
        tables = self.metadata.tables.values()
        return {(table.name, *row) for table in tables for row in connection.execute(table.select())}

    def as_ann(self, sql, parameters=None, *, write=True):
        """What the statement gives, and every row of the database afterwards."""
        try:
            with self.database.sync_session(ANN, write=write) as session:
                result = _outcome(session.connection().execute(sa.text(sql), parameters))
                with session.guard.paused():
                    raise Undo(result, self.snapshot(session.connection()) if write else None)
        except Undo as undo:
            return undo.args

    def on_oracle(self, sql, parameters=None, *, write=True):
        with self.oracle.connect() as connection:
            result = _outcome(connection.execute(sa.text(sql), parameters))
            return result, self.snapshot(connection) | self.others if write else None

    def close(self):
        self.database.close()
        self.oracle.dispose()


def _outcome(result):
    return (list(result.keys()), sorted(map(repr, result))) if result.returns_rows else result.rowcount


@pytest.fixture(scope="session", params=BACKENDS)
def world(request, tmp_path_factory):
    if request.param == "sqlite":
        urls = [f"sqlite:///{tmp_path_factory.mktemp('world') / 'world.db'}" for _ in range(2)]
    else:
        urls = [request.getfixturevalue("postgres_cluster").new_database() for _ in range(2)]
    world = World(*urls)
    yield world
    world.close()
