"""Random rules, rows, callers and statements give what PostgreSQL's row security gives, and leave the same tables."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from codegen.analysis.tables import check_tables
from codegen.runtime import Conflict, Forbidden, Principal
from codegen.runtime.call import ALL_ROWS
from codegen.runtime.db.database import Database
from codegen.runtime.db.guard import UnscopedStatement
from codegen.runtime.db.policy.conditions import Conditions
from codegen.runtime.db.schema import Catalog
from codegen.spec.loading import load_text

from .test_against_the_oracle import PARAMETERS, Statements

TABLES = ["teams", "members", "sites", "pages"]
COLUMNS = ["id", "name", "n", "author", "ref", "secret"]
CREATE = "CREATE TABLE {} (id integer PRIMARY KEY, name text, n integer, author text, ref integer{}, secret integer)"
USERS = ["ann", "bob", "eve"]
# What a row has as its address while PostgreSQL checks it, before it is stored.
IS_NEW = "ctid = '(4294967295,0)'"
CALLER = {
    ":caller.id": "current_setting('app.id')",
    ":caller.level": "CAST(nullif(current_setting('app.level'), '') AS integer)",
    "NOT IN (:caller.groups)": "<> ALL (CAST(current_setting('app.groups') AS integer[]))",
    "IN (:caller.groups)": "= ANY (CAST(current_setting('app.groups') AS integer[]))",
    "IN (:caller.roles)": "= ANY (CAST(current_setting('app.roles') AS text[]))",
}


class Rules:
    """A rule has `@` before each table of a subquery, and `#` for the bracket and the table of `can_read`."""

    def __init__(self, draw):
        self.draw = draw

    def pick(self, *choices):
        return self.draw.choice(choices)

    def of(self, table):
        earlier = TABLES[: TABLES.index(table)]
        read = self.rule(table, [f"can_read#{each}" for each in earlier] + [f"can_write#{each}" for each in earlier])
        lookups = [f"can_read#{each}" for each in TABLES] + [f"can_write#{each}" for each in earlier]
        if table != TABLES[-1]:  # A later table's `read` may ask whether this one can be written.
            lookups = [f"can_read#{each}" for each in [*earlier, table]] + [f"can_write#{each}" for each in earlier]
        rules = {"read": read, **{each: self.rule(table, lookups) for each in ("insert", "update", "delete")}}
        return rules | {"check": self.pick(rules["update"], self.rule(table, [*lookups, f"can_write#{table}"]))}

    def rule(self, table, lookups):
        a, b, c = (self.atom(table, lookups) for _ in range(3))
        return self.pick("true", a, f"{a} OR {b}", f"{a} OR {b}", f"{a} AND ({b} OR {c})", f"{a} OR NOT ({b})")

    def atom(self, table, lookups):
        other, alias = self.pick(*TABLES, table), self.pick("m", "t1", "w", "teams_", "t100")
        return self.pick(
            "author = :caller.id",
            self.pick("n > 1", "name IS NOT NULL", "secret <> 2", f"{table}.ref < 5"),
            self.pick("'admin' IN (:caller.roles)", "n <= :caller.level"),
            self.pick("ref IN (:caller.groups)", "n NOT IN (:caller.groups)"),
            f"{self.pick('id', 'ref', 'id', 'ref NOT')} IN (SELECT ref FROM @{other} WHERE author = :caller.id)",
            f"EXISTS (SELECT 1 FROM @{other} {alias} WHERE {alias}.ref = {table}.ref AND secret > 0 AND n > 1)",
            f"(SELECT count(*) FROM @{other} AS {alias} WHERE {alias}.author = {table}.author) < 4",
            *(f"{self.pick(*lookups)}{self.pick(', ref)', ', n + 1)')}" for _ in range(2 * bool(lookups))),
        )


def for_toolspec(rule):
    return rule.replace("@", "").replace("#", "(")


def for_postgresql(rule):
    """The views of `everything` belong to the tables' owner, and so show every row."""
    for ours, theirs in CALLER.items():
        rule = rule.replace(ours, theirs)
    for table in TABLES:
        rule = rule.replace(f"#{table}, ", f"_{table}(")
    return f"({rule.replace('@', 'everything.')})"


def policies(table, rules):
    """Unlike PostgreSQL's, our `update` and `delete` always need `read`, and a new row need not be readable."""
    read, insert, update, delete, check = (for_postgresql(rule) for rule in rules.values())
    for name, condition in (("read", read), ("write", f"{read} AND {update}")):
        yield (
            f"CREATE FUNCTION can_{name}_{table}(wanted integer) RETURNS boolean STABLE SECURITY DEFINER "
            f"RETURN EXISTS (SELECT FROM {table} WHERE id = wanted AND {condition})"
        )
    yield f"CREATE POLICY reading ON {table} FOR SELECT USING ({read} OR {IS_NEW})"
    yield f"CREATE POLICY inserting ON {table} FOR INSERT WITH CHECK {insert}"
    yield f"CREATE POLICY updating ON {table} FOR UPDATE USING ({read} AND {update}) WITH CHECK {check}"
    yield f"CREATE POLICY deleting ON {table} FOR DELETE USING ({read} AND {delete})"


class RandomStatements(Statements):
    """Its aliases and its WITH queries take the names that the rules use."""

    tables = TABLES

    def source(self, depth, taken):
        alias = self.pick("t1", "t2", "m", "m1", "s1", "p1", "n1", *TABLES)
        if alias not in taken and self.random.random() < 0.3:
            return f"{self.table()} AS {alias}", alias
        return super().source(depth, taken)

    def value(self, column):
        numbers = ("1", "2", "3", "4", "6", "NULL", ":two", f"(SELECT max(id) FROM {self.pick(*TABLES)})")
        return self.pick(
            *{"name": ("'a'", ":word", "NULL"), "author": [f"'{each}'" for each in USERS]}.get(column, numbers)
        )

    def assigned(self, name):
        columns = self.random.sample(COLUMNS[1:], self.pick(1, 1, 2))
        values = (self.pick(self.value(c), f"{name}.n + 1") if c in ("n", "ref") else self.value(c) for c in columns)
        return ", ".join(f"{column} = {value}" for column, value in zip(columns, values, strict=True))

    def write(self):
        """One that means the same on both databases."""
        table, other = self.pick(*TABLES), self.pick(*TABLES)
        name = self.pick(table, "w", "t1", "m")
        target, key = table if name == table else f"{table} AS {name}", self.random.randint(1, 8)
        where = self.pick(
            "", f" WHERE id = {key}", f" WHERE {name}.n > 1 OR id = 3", f" WHERE n IN (SELECT id FROM {other})"
        )
        columns = self.random.sample(COLUMNS[1:], self.pick(2, 4, 5))
        rows = [f"({number}, {', '.join(map(self.value, columns))})" for number in (11, 12)[: self.pick(1, 1, 2)]]
        whole = (
            f"INSERT INTO {table} ({', '.join(COLUMNS)}) VALUES ({key + 2}, {', '.join(map(self.value, COLUMNS[1:]))})"
        )
        statement = self.pick(
            f"INSERT INTO {table} (id, {', '.join(columns)}) VALUES {', '.join(rows)}",
            f"INSERT INTO {table} (id, author, ref) SELECT id + 20, author, n FROM {other} WHERE id < 4",
            f"{whole} ON CONFLICT {self.pick('DO NOTHING', f'(id) DO UPDATE SET {self.assigned(table)}')}",
            f"UPDATE {target} SET {self.assigned(name)}{where}",
            f"UPDATE {target} SET {self.assigned(name)}{where}",
            f"UPDATE {table} SET n = o.n FROM {other} AS o WHERE o.id = {table}.ref",
            f"DELETE FROM {target}{where}",
        )
        if name != table or self.pick(True, False):
            return statement
        hiding = self.pick(
            *(each for each in TABLES if each not in (table, other) and f"FROM {each}" not in statement), "x"
        )
        return f"WITH {hiding} AS (SELECT 1 AS id) {statement} RETURNING {table}.id, {table}.name AS label"


class Undo(Exception):
    pass


class Trial:
    """One set of rules and rows: in the oracle, and in a database that only Toolspec confines."""

    analyze = "ANALYZE"

    def __init__(self, seed, oracle, url):
        self.draw, self.oracle = random.Random(seed), oracle
        self.dialect, is_external = url.partition(":")[0], seed % 2 == 0
        rules = {table: Rules(self.draw).of(table) for table in TABLES}
        self.rules = {table: {key: for_toolspec(rule) for key, rule in each.items()} for table, each in rules.items()}
        script = []
        for table in TABLES:
            script += [f"DROP TABLE IF EXISTS {table}", CREATE.format(table, " DEFAULT 2" * is_external)]
            script += [f"INSERT INTO {table} VALUES ({key}, {self.row()})" for key in range(1, 9)]
        oracle.execute(
            "DROP SCHEMA IF EXISTS public, everything CASCADE; CREATE SCHEMA public; CREATE SCHEMA everything"
        )
        script += [f"ANALYZE {table}" for table in TABLES]
        oracle.execute(";".join(script))
        for table in TABLES:
            oracle.execute(
                f"CREATE VIEW everything.{table} AS TABLE {table}; ALTER TABLE {table} ENABLE ROW LEVEL SECURITY"
            )
        made = [statement for table in TABLES for statement in policies(table, rules[table])]
        oracle.execute(";".join(sorted(made, key=lambda statement: "POLICY" in statement)))
        oracle.execute("GRANT ALL ON SCHEMA public, everything TO PUBLIC")
        oracle.execute("GRANT ALL ON ALL TABLES IN SCHEMA public, everything TO PUBLIC")
        oracle.commit()
        metadata = sa.MetaData(info={"catalog": self.catalog(is_external)})
        if self.dialect == "sqlite":
            sqlite3.connect(url.removeprefix("sqlite:///")).close()
        self.database = Database(url, "trial", metadata, external=True)
        with self.database.engine.begin() as connection:
            for statement in script:
                connection.exec_driver_sql(statement.replace("ANALYZE", self.analyze))

    def row(self):
        numbers = [self.draw.choice(["NULL", *map(str, range(most))]) for most in (5, 9, 4)]
        name, author = self.draw.choice(["'a'", "'b'", "NULL"]), self.draw.choice([*map(repr, USERS), "NULL"])
        return f"{name}, {numbers[0]}, {author}, {numbers[1]}, {numbers[2]}"

    def catalog(self, is_external):
        columns = {
            name: {"type": "string" if name in ("name", "author") else "integer", "nullable": True} for name in COLUMNS
        }
        columns["id"] = {"type": "integer", "key": True}
        columns["ref"] |= {"has_default": True} if is_external else {}
        tables = {}
        for table, rules in self.rules.items():
            access = {key: rules[key] for key in ("read", "insert", "delete")}
            access["update"] = {"using": rules["update"], "check": rules["check"]}
            secret = {"secret": columns["secret"] | {"hidden": table in TABLES[:2]}}
            tables[table] = {"access": access, "columns": columns | secret}
        spec = {"spec": 1, "name": "trial", "caller": {"level": "level", "groups": "groups"}, "tables": tables}
        spec |= {"database": {"dialect": self.dialect, "external": True}} if is_external else {}
        source = load_text(json.dumps(spec, indent=1), "trial.yaml")
        checked = check_tables(source)
        assert source.problems.found == []
        return Catalog(checked.values())

    def new_caller(self):
        claims = {
            "roles": self.draw.choice([[], ["admin"], ["agent"]]),
            "groups": self.draw.sample(range(6), self.draw.randint(0, 3)),
        }
        claims |= {"level": self.draw.randint(1, 3)} if self.draw.random() < 0.8 else {}
        return Principal(self.draw.choice(USERS), claims, claim_names={"level": "level", "groups": "groups"})

    def expected(self, sql, caller, write):
        """A query for SQLite runs there, on the rows that PostgreSQL shows to the caller."""
        oracle, claims = self.oracle, caller.claims
        lists = {name: "{" + ",".join(map(str, claims[name])) + "}" for name in ("roles", "groups")}
        try:
            for name, value in {"id": caller.subject, "level": str(claims.get("level", "")), **lists}.items():
                oracle.execute("SELECT set_config(%s, %s, true)", [f"app.{name}", value])
            oracle.execute("SET LOCAL ROLE pg_monitor")
            if self.dialect == "sqlite" and not write:
                with closing(sqlite3.connect(":memory:")) as visible:
                    visible.set_progress_handler(lambda: True, 3_000_000)  # A WITH query may recur without end.
                    for table in TABLES:
                        visible.execute(CREATE.format(table, ""))
                        visible.executemany(
                            f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?)", oracle.execute(f"TABLE {table}")
                        )
                    return outcome(visible.execute(sql, PARAMETERS)), None
            for name, value in PARAMETERS.items():
                sql = sql.replace(f":{name}", repr(value))
            result = outcome(oracle.execute(sql), write and "RETURNING" not in sql)
            oracle.execute("RESET ROLE")
            return result, snapshot(oracle.execute) if write else None
        except psycopg.errors.InsufficientPrivilege:
            return "forbidden", None
        except psycopg.errors.UniqueViolation:
            return "conflict", None
        finally:
            oracle.rollback()

    def found(self, sql, caller, write):
        try:
            with self.database.sync_session(caller, write=write) as session:
                with session.guard.paused():  # Compiling a plan takes far longer than running it on eight rows.
                    session.exec(sa.text("SELECT 1" if self.dialect == "sqlite" else "SET LOCAL jit = off"))
                result = outcome(
                    session.connection().execute(sa.text(sql), PARAMETERS), write and "RETURNING" not in sql
                )
                session.info[ALL_ROWS] = True
                raise Undo(result, snapshot(session.connection().exec_driver_sql) if write else None)
        except Undo as undo:
            return undo.args
        except (Forbidden, Conflict) as error:
            return error.code, None
        except UnscopedStatement:
            return "refused", None


def outcome(result, is_counted=False):
    return result.rowcount if is_counted else sorted(repr(tuple(row)) for row in result)


def snapshot(execute):
    return {(table, *row) for table in TABLES for row in execute(f"SELECT * FROM {table}")}


def compare(trial, seed, reads, writes):
    """How each statement went, and the statements that differ."""
    verdicts, different = Counter(), []
    for number in range(reads + writes):
        statements, write = RandomStatements(seed * 1000 + number, trial.dialect), number >= reads
        sql, caller = statements.write() if write else statements.query(2), trial.new_caller()
        try:
            expected = trial.expected(sql, caller, write)
        except (psycopg.Error, sqlite3.Error):
            continue
        found = trial.found(sql, caller, write)
        if found[0] == "refused" and trial.dialect == "sqlite" and "INSERT" in sql:
            verdicts["refused"] += (
                1  # A rule that reads its own table can't be checked on the defaults of several rows.
            )
            continue
        # An upsert that meets a row that the caller can't read doesn't say that the rules have refused it.
        if found != expected and not ("DO UPDATE" in sql and (found[0], expected[0]) == ("conflict", "forbidden")):
            different.append((seed, sql, caller.subject, caller.claims, trial.rules, found[0], expected[0]))
        verdicts[
            expected[0] if isinstance(expected[0], str) else ("written" if write else "read") if expected[0] else "none"
        ] += 1
        verdicts["writes" if write else "reads"] += 1
    return verdicts, different


def report(different):
    return "\n".join(map(str, different[:3]))


@pytest.fixture
def run(postgres_cluster, database_url):
    def run(seeds, reads, writes):
        verdicts, different = Counter(), []
        for seed in seeds:
            trial = Trial(seed, oracle, database_url)
            with closing(trial.database):
                counted, differences = compare(trial, seed, reads, writes)
            verdicts += counted
            different += differences
        return verdicts, different

    with psycopg.connect(postgres_cluster.new_database(), options="-c jit=off -c statement_timeout=2s") as oracle:
        yield run


def test_a_few_statements_agree(run):
    verdicts, different = run(range(4), 6, 12)
    assert not different, report(different)
    assert min(verdicts[each] for each in ("read", "written", "forbidden")) >= 5


@pytest.mark.long
def test_thousands_of_statements_agree(run):
    verdicts, different = run(range(4, 104), 24, 14)
    print(dict(verdicts))
    assert not different, report(different)
    assert verdicts["refused"] < 50
    assert verdicts["reads"] >= 2000 and verdicts["writes"] >= 1000
    assert min(verdicts[each] for each in ("read", "written", "forbidden")) >= 200


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("dropped", ["read", "insert", "update", "check", "delete"])
@pytest.mark.long
def test_the_oracle_notices_a_dropped_rule(run, monkeypatch, dropped):
    holds = Conditions.holds
    monkeypatch.setattr(
        Conditions,
        "holds",
        lambda self, *args, **options: "TRUE" if args[1] == dropped else holds(self, *args, **options),
    )
    assert run(range(8), 4, 20)[1]
