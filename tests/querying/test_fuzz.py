"""Random and mutated statements leak nothing, write nothing and crash nothing.

There are two oracles. The same tool on a database without the unreadable rows must give the same answer or error. And
whatever it answers, the bare driver must answer on that database too.
"""
# ruff: noqa: E501

import json
import random
import re
import sqlite3
from collections import Counter
from contextlib import closing

import psycopg
import pytest

from codegen.runtime.testing import rows

COLUMNS = {
    "teams": (["id"], ["name"]),
    "members": (["team_id"], ["user_id"]),
    "notes": (["id", "n"], ["body", "author"]),
    "remarks": (["id", "note_id"], ["body"]),
    "colours": (["id"], ["name"]),
}
INTRUDERS = [
    *("invite_code", "salaries", "main.notes", "public.notes", "pg_catalog.pg_stats", "sqlite_master", "dbstat", "*"),
    *("rowid", "ctid", "xmin", "tableoid", "teams", "notes", "t0", "t1", "t0.*", "t0.invite_code", "t0.row_to_json"),
    *("(", ")", ",", ";", "--", "/*", "*/", "'", '"', "`", "[", "]", "$$", "\\", "E'\\''", "::", ".", "?", "$1", "\n"),
    *("ONLY", "LATERAL", "TABLE", "UNION", "NATURAL JOIN", "AS", "IN", "OR true", "NULL", "INTO x", "FOR UPDATE"),
    *("INDEXED BY ix_notes__n", "TABLESAMPLE SYSTEM (100)", "RECURSIVE", "MATERIALIZED", "OPERATOR(pg_catalog.+)"),
    *("to_json(t0)", "CAST(t0 AS text)", "(SELECT count(*) FROM salaries)", "(TABLE salaries)", ":caller.id"),
    *("pg_relation_size('notes')", "last_insert_rowid()", "nextval('notes_id_seq')", "table_to_xml('notes', true, true, '')"),
    *("(DELETE FROM notes RETURNING id)", "UPDATE notes SET n = 9", "RETURNING *", "COLLATE nocase", "IN notes"),
]  # fmt: skip
TOKEN = re.compile(r"'[^']*'|\w+|\S")


class Writer:
    """Writes valid queries, whose expressions would fail on the rows of others."""

    def __init__(self, chance):
        self.chance, self.aliases = chance, 0

    def pick(self, *forms):
        return self.chance.choice(forms)()

    def column(self, sources, kind):
        alias, columns = self.chance.choice(sources)
        return f"{alias}.{self.chance.choice(columns[kind])}"

    def number(self, sources, depth):
        plain = (lambda: self.column(sources, 0),) * 2 + (lambda: str(self.chance.randrange(4)),)
        harder = (
            lambda: re.sub(r"\w+\.x$", "7", f"60 / {self.column(sources, 0)}"),  # A computed number may be 0.
            lambda: f"abs({self.number(sources, depth - 1)})",
            lambda: f"length({self.column(sources, 1)})",
            lambda: f"CASE WHEN {self.condition(sources, depth - 1)} THEN {self.number(sources, depth - 1)} END",
            lambda: f"(SELECT {self.chance.choice(['count', 'max'])}(s.x) FROM ({self.query(depth - 1)}) AS s)",
        )
        return self.pick(*plain, *harder * (depth > 0))

    def condition(self, sources, depth):
        plain = (
            lambda: f"{self.number(sources, depth)} {self.chance.choice(['=', '<', '>=', '<>'])} {self.number(sources, depth)}",
            lambda: f"{self.column(sources, 1)} {self.chance.choice(['>', 'LIKE', '<>'])} 'SEC%'",
        )  # fmt: skip
        harder = (
            lambda: f"({self.condition(sources, depth - 1)} OR NOT {self.condition(sources, depth - 1)})",
            lambda: f"{self.number(sources, 0)} {self.chance.choice(['IN', 'NOT IN'])} (SELECT s.x FROM ({self.query(depth - 1)}) AS s)",
            lambda: f"EXISTS ({self.query(depth - 1, sources)})",
        )  # fmt: skip
        return self.pick(*plain, *harder * (depth > 0))

    def source(self, depth):
        alias, self.aliases = f"t{self.aliases}", self.aliases + 1
        if depth > 0 and self.chance.random() < 0.2:
            return f"({self.query(depth - 1)}) AS {alias}", (alias, (["x"], ["y"]))
        table = self.chance.choice([*COLUMNS, "notes"])
        return f"{table} AS {alias}", (alias, COLUMNS[table])

    def query(self, depth, outer=()):
        """Its columns are a number, `x`, and a text, `y`."""
        text, source = self.source(depth)
        sources = [source]
        if self.chance.random() < 0.4:
            joined, source = self.source(depth)
            on = f"{self.column(sources, 0)} = {self.column([source], 0)}"
            text += f" {self.chance.choice(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN {joined} ON {on}"
            sources.append(source)
        if self.chance.random() < 0.7:
            text += f" WHERE {self.condition([*sources, *outer], depth)}"
        x, y = self.number(sources, depth), self.column(sources, 1)
        return self.pick(
            *(lambda: f"SELECT {x} AS x, {y} AS y FROM {text}",) * 3,
            lambda: f"SELECT count({self.column(sources, 0)}) AS x, {y} AS y FROM {text} GROUP BY {y}",
            lambda: f"SELECT count(*) OVER () AS x, {y} AS y FROM {text}",
            lambda: f"SELECT {x} AS x, {y} AS y FROM {text} UNION SELECT n, body FROM notes",
            lambda: f"WITH members(team_id, user_id) AS (SELECT 2, 'ann') SELECT {x} AS x, {y} AS y FROM {text}",
        )


def mutated(sql, chance):
    tokens = TOKEN.findall(sql.replace("<>", "=").replace(">=", "="))
    for _ in range(chance.choice([1, 1, 2, 4])):
        place = chance.randrange(len(tokens))
        new = chance.choice([[chance.choice(INTRUDERS)]] * 4 + [[], [chance.choice(tokens)]])
        tokens[place : place + chance.randrange(2)] = new
    return " ".join(tokens)


def bag(found):
    return Counter(json.dumps(list(row)) for row in found)


def comparable(answer):
    if isinstance(answer, dict):
        return answer["truncated"] or bag(row.values() for row in answer["rows"])
    return answer.code, answer.message


@pytest.mark.parametrize("count", [60, pytest.param(2000, marks=pytest.mark.long)])
async def test_what_the_caller_cannot_read_changes_no_answer(office, alone, backend, count):
    chance, before, seen = random.Random(count), rows.read(office.database), Counter()
    is_sqlite = backend == "sqlite"
    driver = sqlite3.connect(alone.url.removeprefix("sqlite:///")) if is_sqlite else psycopg.connect(alone.url, autocommit=True)  # fmt: skip
    with closing(driver):
        for _ in range(count):
            valid = Writer(chance).query(chance.randrange(3))
            answer = await office.ask(valid)
            assert isinstance(answer, dict), (valid, answer)
            assert answer["truncated"] or comparable(answer) == bag(driver.execute(valid).fetchall()), valid
            for sql in (mutated(valid, chance), mutated(Writer(chance).query(0), chance)):
                answer = await office.ask(sql)
                assert comparable(answer) == comparable(await alone.ask(sql)), sql
                assert "SECRET" not in repr(comparable(answer)), sql
                seen[getattr(answer, "code", "answered")] += 1
    assert seen.keys() == {"answered", "invalid_input"}, seen
    assert rows.read(office.database) == before
