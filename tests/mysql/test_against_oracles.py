"""On MySQL, random statements agree with the oracles of tests/isolation, and random values with the driver."""

import base64
import json
import random
import re
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal

import psycopg
import pytest
import sqlalchemy as sa

from codegen.runtime import Conflict, Forbidden, NotFound
from codegen.runtime.db.guard import UnscopedStatement
from codegen.runtime.errors import ToolError
from codegen.runtime.testing.databases import shared_cluster
from tests.isolation import conftest as owned
from tests.isolation import test_against_row_security as ruled
from tests.isolation.test_against_the_oracle import PARAMETERS, Statements

from .conftest import Direct

pytestmark = pytest.mark.long

# What the generators write, and MySQL has no form of.
FOREIGN = re.compile(r"FULL JOIN|ON CONFLICT|\) = \(|FROM \S+ AS o\b|\|\||^WITH.*\b(INSERT|UPDATE|DELETE)\b", re.DOTALL)


class PlainNames:
    def table(self):
        return self.pick(*self.tables)


class OwnedStatements(PlainNames, Statements):
    pass


class RuledStatements(PlainNames, ruled.RandomStatements):
    pass


def for_driver(url):
    return url.replace("mysql://", "mysql+pymysql://") + "?sql_mode=STRICT_ALL_TABLES&ssl_disabled=true"


def answer(result):
    """MySQL's sum of integers is a decimal."""
    if not result.returns_rows:
        return result.rowcount
    return sorted(repr(tuple(int(each) if isinstance(each, Decimal) else each for each in row)) for row in result)


class World(owned.World):
    """The other owners are Ann's namesakes, which a collation takes for her."""

    def _fill(self, url, metadata, *, only_anns):
        engine = sa.create_engine(for_driver(url))
        metadata.create_all(engine)
        namesakes, rows = {"bob": "ANN", "eve": "ann "}, owned.make_rows()
        for row in rows["projects"]:
            row["owner"] = namesakes.get(row["owner"], "ann")
        with engine.begin() as connection:
            for table in metadata.sorted_tables:
                kept = [row for row in rows[table.name] if row["id"] % 2 or table.name == "tags" or not only_anns]
                connection.execute(table.insert(), kept)
        return engine


def test_a_statement_gives_what_it_would_without_the_other_owners_rows(server):
    verdicts, different = Counter(), []
    with closing(World(server.new_database(), server.new_database())) as world:
        for seed in range(900):
            statements, write = OwnedStatements(seed, "mysql"), seed % 3 > 0
            sql = (statements.write() if write else statements.query(2)).replace('"', "`")
            if FOREIGN.search(sql) or "RECURSIVE" in sql:
                continue
            # MySQL has no RETURNING, so the oracle tells only how many rows there must be.
            plain, returning, _ = sql.partition(" RETURNING")
            try:
                rows, after = world.on_oracle(plain, PARAMETERS, write=write)
            except sa.exc.DBAPIError:
                continue
            try:
                found, left = world.as_ann(sql, PARAMETERS, write=write)
            except (Conflict, Forbidden, NotFound):
                verdicts["refused"] += 1
                assert write, sql
                continue
            verdicts["write" if write else "read"] += 1
            found = len(found[1]) if returning else found if write else found[1]
            if (found, left) != (rows if write else rows[1], after):
                different.append(sql)
    print(dict(verdicts))
    assert different == []
    assert min(verdicts["read"], verdicts["write"]) >= 100 and 0 < verdicts["refused"] < verdicts["write"] * 0.3


class Trial(ruled.Trial):
    """PostgreSQL's row security is the oracle."""

    analyze = "ANALYZE TABLE"

    def __init__(self, seed, oracle, url):
        super().__init__(seed * 2, oracle, url)  # An even seed makes the tables external.

    def expected(self, sql, caller, write):
        rows, tables = super().expected(sql, caller, write)
        is_list = isinstance(rows, list)
        return sorted(re.sub(r"Decimal\('(\d+)'\)", r"\1", row) for row in rows) if is_list else rows, tables

    def found(self, sql, caller, write):
        try:
            with self.database.sync_session(caller, write=write) as session:
                result = answer(session.connection().execute(sa.text(sql), PARAMETERS))
                with session.guard.paused():
                    raise ruled.Undo(result, ruled.snapshot(session.connection().exec_driver_sql) if write else None)
        except ruled.Undo as undo:
            return undo.args
        except (Forbidden, Conflict) as error:
            return error.code, None
        except UnscopedStatement:
            return "refused", None


def test_random_rules_agree_with_postgresqls_row_security(server, pytestconfig, monkeypatch):
    monkeypatch.setattr(ruled, "USERS", ["ann", "ANN", "ánn"])
    verdicts, different, url = Counter(), [], server.new_database()
    options = "-c jit=off -c statement_timeout=2s"
    with psycopg.connect(shared_cluster(pytestconfig).new_database(), options=options) as oracle:
        for seed in range(20):
            with closing((trial := Trial(seed, oracle, url)).database):
                exact(trial)
                for number in range(50):
                    statements, write = RuledStatements(seed * 1000 + number, "mysql"), number % 5 > 1
                    sql, caller = statements.write() if write else statements.query(1), trial.new_caller()
                    sql = re.sub(r"^WITH \w+ AS \(SELECT 1 AS id\) ", "", sql)
                    # The two sort nulls differently.
                    if FOREIGN.search(sql) or re.search("RECURSIVE|ORDER BY", sql):
                        continue
                    try:
                        expected = trial.expected(sql, caller, write)
                    except psycopg.Error:
                        continue
                    found = trial.found(sql, caller, write)
                    verdicts[found[0] if isinstance(found[0], str) else "written" if write else "read"] += 1
                    if found != expected and not (write and found[0] == "refused"):
                        different.append((seed, sql, caller.subject, caller.claims, trial.rules, found[0], expected[0]))
    print(dict(verdicts))
    assert not different, ruled.report(different)
    assert min(verdicts[each] for each in ("read", "written", "forbidden")) >= 50 > verdicts["refused"]


def exact(trial):
    """A rule that compares two columns does so by their collation, which here must be the oracle's."""
    with trial.database.engine.begin() as connection:
        for table in ruled.TABLES:
            connection.exec_driver_sql(f"ALTER TABLE {table} MODIFY author varchar(9) COLLATE utf8mb4_bin")


def _text(draw):
    return "".join(draw.choices("aA é😀'\"\\%_\n\t:?`-#", k=draw.randint(0, 8)))


def _moment(draw):
    return datetime(1971, 1, 1) + timedelta(seconds=draw.randrange(2**31 - 10**8), microseconds=draw.randrange(10**6))


def _decimal(draw, digits, scale):
    return Decimal(f"{draw.randrange(-(10**digits) + 1, 10**digits) // 10 ** draw.randrange(digits)}e-{scale}")


def _clock(draw):
    return f"{draw.choice(['', '-'])}{draw.randint(1, 838):02}:{draw.randrange(60):02}:{draw.randrange(59):02}"


# For each type: a value as a tool is given it. Some don't fit, and must be refused.
VALUES = {
    "tinyint(1)": lambda draw: draw.random() < 0.5,
    "bit(1)": lambda draw: draw.random() < 0.5,
    "bit(12)": lambda draw: draw.choice([49, 12337, draw.randrange(5000)]),
    "tinyint": lambda draw: draw.randint(-140, 140),
    "bigint": lambda draw: draw.choice([-(2**63), 2**63 - 1, 2**63 - 2, 2**53 + 1, 2**53, 2**63]),
    "bigint unsigned": lambda draw: draw.choice([-1, 0, 2**64 - 1, 2**64 - 2, 2**63]),
    "year": lambda draw: draw.choice([24, 1900, draw.randint(1901, 2155), draw.randint(1901, 2155)]),
    "decimal(65,30)": lambda draw: _decimal(draw, 65, 30),
    "decimal(6,2)": lambda draw: _decimal(draw, 6, draw.choice([2, 2, 3])),
    "float": lambda draw: float(_decimal(draw, draw.choice([5, 6, 8]), 3)),
    "double": lambda draw: draw.choice([draw.random(), draw.random() * 1e300, draw.random() / 1e300, 0.1]),
    "char(6)": _text,
    "varchar(6) COLLATE utf8mb4_bin": _text,
    "varchar(9) CHARACTER SET latin1": _text,
    "text": _text,
    "enum('a','it''s','2','1')": lambda draw: draw.choice(["a", "it's", "1", "2", "A"]),
    "varbinary(4)": lambda draw: base64.b64encode(draw.randbytes(draw.randint(0, 5))).decode(),
    "binary(2)": lambda draw: base64.b64encode(draw.randbytes(draw.choice([1, 2, 2]))).decode(),
    "date": lambda draw: draw.choice(["0001-01-01", "9999-12-31", _moment(draw).date().isoformat()]),
    "datetime": lambda draw: _moment(draw).isoformat(timespec=draw.choice(["seconds", "seconds", "microseconds"])),
    "datetime(6)": lambda draw: _moment(draw).isoformat(),
    "timestamp(6) NULL": lambda draw: _moment(draw).isoformat(),
    "time": lambda draw: draw.choice([_clock(draw), _clock(draw), "10:00:00.5", "1000"]),
    "json": lambda draw: draw.choice([{"a": [1, 0.1, _text(draw)]}, [2**60], _text(draw), 1.5, True]),
}
COLUMNS = {f"c{place}": sql_type for place, sql_type in enumerate(VALUES)}
HANDLER = """
from PACKAGE.tables import Sample

def copy(args, call):
    row = call.session.get(Sample, args.id)
    call.session.add(Sample(**{name: getattr(row, name) for name in Sample.model_fields} | {"id": -args.id}))
    return {}
"""


def as_given(value, sql_type):
    """The driver's value, in the form in which a tool takes it."""
    if sql_type == "json":
        return json.loads(value)
    if isinstance(value, bytes):
        return int.from_bytes(value) if sql_type.startswith("bit") else base64.b64encode(value).decode()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(int(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return value.isoformat() if hasattr(value, "isoformat") else value


def same(first, second):
    are_numbers = all(isinstance(each, float | Decimal) for each in (first, second))
    return Decimal(str(first)) == Decimal(str(second)) if are_numbers else first == second


def test_a_value_is_stored_and_found_as_it_was_given_or_is_refused(server, new_store):
    columns = ", ".join(f"{name} {sql_type}" for name, sql_type in COLUMNS.items())
    direct = Direct(server, f"CREATE TABLE samples (id int AUTO_INCREMENT PRIMARY KEY, {columns})")
    store = new_store(direct.url)
    tools = {"copy": {"input": {"properties": {"id": "samples.id"}, "required": ["id"]}, "output": {"type": "object"}}}
    tools["copy"]["handler"] = "sample_handlers:copy"
    for name in COLUMNS:
        given = {"properties": {"value": f"samples.{name}"}, "required": ["value"]}
        tools[f"create_{name}"] = {"input": given, "create": {"table": "samples", "set": {name: "$input.value"}}}
        tools[f"set_{name}"] = {"sql": f"UPDATE samples SET {name} = :value WHERE id = :id RETURNING {name}"}
        tools[f"find_{name}"] = {
            "sql": f"SELECT id, {name}, coalesce({name}) AS again FROM samples WHERE {name} = :value"
        }
    store.write(
        "mine.yaml", json.dumps({"tools": {k: {"description": "A tool.", **v} for k, v in tools.items()}}, indent=1)
    )
    (store.folder / "sample_handlers.py").write_text(HANDLER.replace("PACKAGE", f"{store.out}.store"))
    assert store.imported("--force").verify().exit_code == 0
    draw, kept, wrong = random.Random(1), Counter(), []
    for name, sql_type in [*COLUMNS.items()] * 12:
        value, other = VALUES[sql_type](draw), VALUES[sql_type](draw)

        def held(key, name=name, sql_type=sql_type):
            return as_given(direct.run(f"SELECT {name} FROM samples WHERE id = {key}")[0][0], sql_type)

        if isinstance(row := store.call(f"create_{name}", value=value), ToolError):
            assert row.code == "invalid_input", (sql_type, value, row)
            continue
        kept[sql_type] += 1
        assert store.call("copy", id=row["id"]) == {}, (sql_type, value)
        seen = [row[name], held(row["id"]), held(-row["id"])]
        # Text is compared by its column's collation, and JSON differently by each server.
        if "char" not in sql_type and sql_type not in ("text", "json"):
            found = store.rows(f"find_{name}", value=value)
            seen += [each for _, *values in found for each in values] + ["not found"] * (len(found) < 2)
        changed = store.call(f"set_{name}", id=row["id"], value=other)
        wanted = value if isinstance(changed, ToolError) else other
        if not all(same(each, value) for each in seen) or not same(held(row["id"]), wanted):
            wrong.append((sql_type, value, seen, other, changed))
    assert wrong == []
    assert min(kept[each] for each in VALUES) >= 2
