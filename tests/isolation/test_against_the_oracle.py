"""A random statement gives what it gives with the other owners' rows deleted, and leaves those rows alone."""

import itertools
import random

import pytest
import sqlalchemy as sa

from codegen.runtime import Conflict, Forbidden, NotFound
from codegen.runtime.db.guard import Guard

TABLES = ["tags", "projects", "tasks", "steps", '"Shelves"', "books"]
# The columns that decide whose a row is, or which owned row it refers to.
LINKS = {
    "tags": [],
    "projects": ["owner"],
    "tasks": ["project_id", "tag_id"],
    "steps": ["task_id"],
    '"Shelves"': ['"OrgId"', "room"],
    "books": ["shelf", "room", "project_id"],
}
PARAMETERS = {"one": 1, "two": 2, "word": "a"}


class Statements:
    """Every query has the columns `id`, `name` and `n`, as every table has, so that any part fits anywhere."""

    tables = TABLES

    def __init__(self, seed, dialect):
        self.random = random.Random(seed)
        self.on_postgresql = dialect == "postgresql"
        self.numbers = itertools.count(100)

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def table(self):
        name, schema = self.pick(*self.tables), "public" if self.on_postgresql else "main"
        return self.pick(name, name, name, f"{schema}.{name}", name if name[0] == '"' else name.upper())

    def source(self, depth, taken):
        """An item of FROM, and its name."""
        alias = f"t{next(self.numbers)}"
        if depth and self.random.random() < 0.25:
            return f"({self.query(depth - 1)}) AS {alias}", alias
        if depth and self.random.random() < 0.1:
            join = f"{self.pick('JOIN', 'LEFT JOIN')} (SELECT id AS k FROM {self.table()}) AS k{alias}"
            return f"({self.table()} AS {alias} {join} ON k{alias}.k = {alias}.n)", alias
        table = self.table()
        name = table.rpartition(".")[2]
        if name.lower() not in map(str.lower, taken) and self.random.random() < 0.4:
            return table, name
        return f"{table} {self.pick('AS ', '')}{alias}", alias

    def sources(self, depth):
        text, first = self.source(depth, [])
        names = [first]
        for _ in range(self.pick(0, 0, 1, 1, 2)):
            item, name = self.source(depth, names)
            on = f"ON {names[-1]}.{self.pick('id', 'n')} = {name}.{self.pick('id', 'n')}"
            on = self.pick(on, on, f"{on} OR {name}.n = :two", f"{on} AND {name}.name IS NOT NULL")
            if len(names) == 1:
                on = self.pick(on, on, on, "USING (n)")
            join = self.pick("JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN", ",")
            if join == "FULL JOIN":
                on = on.partition(" OR ")[0]
            text += f" {join} {item}" if join in ("CROSS JOIN", ",") else f" {join} {item} {on}"
            names.append(name)
        return text, names

    def number(self, depth, names):
        column = f"{self.pick(*names)}.{self.pick('id', 'n')}"
        if not depth:
            return column
        return self.pick(
            column,
            column,
            lambda: f"(SELECT {self.pick('max(n)', 'count(*)', 'min(id)')} FROM {self.table()})",
            lambda: f"(SELECT count(*) FROM {self.table()} AS c WHERE c.n = {column})",
        )

    def condition(self, depth, names):
        name = self.pick(*names)
        simple = self.pick(f"{name}.id > :one", f"{name}.n IS NULL", f"{name}.name <> :word", f"{name}.id = 2", "1 = 1")
        if not depth:
            return simple
        return self.pick(
            simple,
            lambda: f"{simple} OR {self.condition(depth - 1, names)}",
            lambda: f"{name}.n {self.pick('IN', 'NOT IN')} (SELECT id FROM ({self.query(depth - 1)}) AS q)",
            lambda: f"{self.pick('', 'NOT ')}EXISTS (SELECT 1 FROM {self.table()} e WHERE e.id = {name}.n)",
            lambda: f"{simple} /* WHERE */ AND {self.number(depth, names)} < 4 -- ) OR (\n",
        )

    def where(self, depth, names):
        return self.pick("", lambda: f" WHERE {self.condition(depth, names)}")

    def select(self, depth):
        sources, names = self.sources(depth)
        a, b = self.pick(*names), self.pick(*names)
        rest = f"FROM {sources}{self.where(depth, names)}"
        return self.pick(
            lambda: f"SELECT {self.pick('', 'DISTINCT ')}{a}.id, {b}.name, {self.number(depth, names)} AS n {rest}",
            lambda: f"SELECT {a}.id, {b}.name, {b}.n {rest}",
            f"SELECT count(*) AS id, max({a}.name) AS name, sum({b}.n) AS n {rest}",
            f"SELECT {a}.id, min({b}.name) AS name, count({b}.n) AS n {rest} GROUP BY {a}.id HAVING count(*) > 0",
            f"SELECT {a}.id, {b}.name, rank() OVER w AS n {rest} WINDOW w AS (ORDER BY {b}.id)",
            f"SELECT {a}.id, {b}.name, count(*) OVER (PARTITION BY {b}.n) AS n {rest}",
        )

    def query(self, depth):
        if not depth:
            return self.select(0)
        operator = self.pick("UNION", "UNION ALL", "EXCEPT", "INTERSECT")
        return self.pick(
            lambda: self.select(depth),
            lambda: self.select(depth),
            lambda: f"{self.select(depth - 1)} {operator} {self.select(depth - 1)}",
            lambda: f"{self.select(depth - 1)} ORDER BY 1, 2, 3 LIMIT 3",
            lambda: f"{self.ctes(depth - 1)} {self.select(depth - 1)}",
        )

    def ctes(self, depth):
        """CTEs that hide tables, also those through which another table is owned."""
        names = self.random.sample(self.tables, self.pick(1, 2))
        recursive = self.pick("", "", "", "RECURSIVE ")
        return f"WITH {recursive}" + ", ".join(f"{name} AS ({self.query(depth)})" for name in names)

    def link(self, column):
        """Mostly a value that Ann may use."""
        if column == "owner":
            return self.pick("'ann'", "'ann'", "lower('ANN')", "'bob'")
        if column == '"OrgId"':
            return self.pick("7", "7", "3 + 4", "8")
        if column in ("shelf", "room"):
            return self.pick("1", "1", "1", ":one", "2")
        return self.pick("1", "3", "5", ":one", "2", lambda: f"(SELECT max(id) FROM {self.table()} WHERE id < 6)")

    def insert(self, table):
        links = [column for column in LINKS[table] if column not in ("owner", '"OrgId"') or self.pick(True, False)]
        upsert = self.pick(
            "",
            "",
            " ON CONFLICT DO NOTHING",
            " ON CONFLICT (id) DO NOTHING",
            " ON CONFLICT (id) DO UPDATE SET name = excluded.name",
            lambda: f" ON CONFLICT (id) DO UPDATE SET {self.assignments(table, table)} WHERE {table}.n > 1",
        )
        keys = self.random.sample([1, 2, 3, 5, 11, 12, 13] if upsert else range(11, 20), self.pick(1, 1, 2))
        rows = [", ".join([str(key), self.pick("'new'", ":word"), "9", *map(self.link, links)]) for key in keys]
        selected = ", ".join(["q.id + 20", "max(q.name)", "count(*)", *map(self.link, links)])
        source = self.pick(
            "VALUES " + ", ".join(f"({row})" for row in rows),
            lambda: f"SELECT {selected} FROM ({self.query(1)}) AS q WHERE q.id > 0 GROUP BY q.id",
        )
        return f"INSERT INTO {table} ({', '.join(['id', 'name', 'n', *links])}) {source}{upsert}"

    def assignments(self, table, name):
        column = self.pick("n", *LINKS[table])
        return self.pick(
            lambda: f"n = {self.number(1, [name])}" if table == "tags" else f"name = {name}.name || '!'",
            lambda: f"name = (SELECT max(name) FROM {self.table()} AS m)",
            f"{column} = {self.link(column)}",
            f"(name, {column}) = (:word, {self.link(column)})",
        )

    def write(self):
        table = self.pick(*TABLES)
        name = self.pick(table, "w")
        target = table if name == table else f"{table} AS {name}"
        joined = f"{self.table()} AS o WHERE o.id = {name}.n"
        statement = self.pick(
            lambda: self.insert(table),
            lambda: self.insert(table),
            lambda: f"UPDATE {target} SET {self.assignments(table, name)}{self.where(2, [name])}",
            lambda: f"UPDATE {target} SET name = o.name FROM {joined}",
            lambda: f"DELETE FROM {target}{self.where(2, [name])}",
            lambda: f"DELETE FROM {target} " + (f"USING {joined}" if self.on_postgresql else f"WHERE {name}.id < 3"),
        )
        if "FROM " + joined in statement or "USING " + joined in statement:
            return statement
        return self.pick(
            statement,
            f"{statement} RETURNING *",
            lambda: f"{self.ctes(0)} {statement} RETURNING id, name",
            lambda: (
                f"WITH w1 AS ({statement} RETURNING id) SELECT w1.id, x.name FROM w1, {self.table()} AS x"
                if self.on_postgresql
                else statement
            ),
        )


def trials(world, kind, seeds):
    """Each statement that the oracle can run, with how it went for Ann: `same`, `refused` or `different`."""
    for seed in seeds:
        statements = Statements(seed, world.dialect)
        sql = statements.write() if kind == "write" else statements.query(2)
        try:
            expected = world.on_oracle(sql, PARAMETERS, write=kind == "write")
        except sa.exc.DBAPIError:
            continue
        try:
            yield sql, "same" if world.as_ann(sql, PARAMETERS, write=kind == "write") == expected else "different"
        except (Conflict, Forbidden, NotFound) as error:
            assert "secret" not in str(error)
            yield f"{sql}\n{error!r}", "refused"


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 500), marks=pytest.mark.long)], ids=len)
@pytest.mark.parametrize(("kind", "most_refused"), [("read", 0), ("write", 0.2)])
def test_a_statement_agrees_with_the_oracle_or_is_refused(world, kind, most_refused, seeds):
    """Some of the writes name another's row on purpose, and must be refused."""
    results = list(trials(world, kind, seeds))
    refused = [sql for sql, verdict in results if verdict == "refused"]
    assert [sql for sql, verdict in results if verdict == "different"] == []
    assert len(results) > len(seeds) * 0.8
    assert len(refused) <= len(results) * most_refused, refused


@pytest.mark.parametrize("kind", ["read", "write"])
def test_the_oracle_notices_when_nothing_is_confined(world, kind, monkeypatch):
    monkeypatch.setattr(Guard, "execute", lambda *_, **__: False)
    assert [verdict for _, verdict in trials(world, kind, range(20))].count("different") >= 5
