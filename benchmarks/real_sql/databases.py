"""Load a folder's dumps into throwaway databases."""

import hashlib
import json
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psycopg
import sqlalchemy as sa

from codegen.naming import snake
from codegen.runtime.testing.postgres import Cluster, find_programs


@dataclass(frozen=True)
class Database:
    name: str
    url: str
    queries: list[str]

    @property
    def is_sqlite(self) -> bool:
        return self.url.startswith("sqlite")

    def engine(self) -> sa.Engine:
        return sa.create_engine(self.url, poolclass=sa.NullPool)

    def fingerprint(self) -> str:
        """A digest of its whole dump, or of its file."""
        if self.is_sqlite:
            return hashlib.sha256(Path(self.url.removeprefix("sqlite:///")).read_bytes()).hexdigest()
        dump = _client("pg_dump", self.url)
        # A newer pg_dump puts a random key in a line that starts with a backslash.
        return hashlib.sha256(b"\n".join(line for line in dump.split(b"\n") if not line.startswith(b"\\"))).hexdigest()

    def owners(self) -> list[tuple[str, str]]:
        """Tables and their owner column: the column whose name most tables have, or most foreign keys lead to."""
        inspector = sa.inspect(self.engine())
        holders: dict[str, list[str]] = {}
        reach: Counter[str] = Counter()
        for schema in set(inspector.get_schema_names()) - {"information_schema"}:
            for table in inspector.get_table_names(schema):
                keys = inspector.get_foreign_keys(table, schema)
                reach.update(key["referred_columns"][0] for key in keys)
                for column in inspector.get_columns(table, schema):
                    is_reference = any(column["name"] in key["constrained_columns"] for key in keys)
                    if isinstance(column["type"], sa.Integer | sa.String) and not is_reference:
                        holders.setdefault(column["name"], []).append(table if self.is_sqlite else f"{schema}.{table}")
        best = max(sorted(holders), key=lambda name: len(holders[name]) + 2 * reach[name])
        return [(table, best) for table in sorted(holders[best])]


def load(folder: Path, only: list[str], cluster: Cluster, scratch: Path) -> Iterator[Database]:
    """`NAME.sql` is for PostgreSQL unless it is `NAME.sqlite.sql`. `NAME.queries.json` lists its queries."""
    with psycopg.connect(cluster.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE ROLE postgres")  # Most dumps give their tables to it.
    for path in sorted(folder.glob("*.sql")):
        stem = path.name.partition(".")[0]
        if only and stem not in only:
            continue
        if path.name.endswith(".sqlite.sql"):
            url = f"sqlite:///{scratch / stem}.db"
            with closing(sqlite3.connect(f"{scratch / stem}.db")) as file:
                file.executescript("PRAGMA synchronous = OFF;" + path.read_text("utf-8-sig"))
        else:
            url = cluster.new_database()
            _client("psql", "--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={path}", url)
        queries = folder / f"{stem}.queries.json"
        yield Database(snake(stem, "db"), url, json.loads(queries.read_text("utf-8")) if queries.exists() else [])


def _client(program: str, *arguments: str) -> bytes:
    folder = find_programs()
    assert folder is not None
    done = subprocess.run([folder / program, *arguments], capture_output=True)
    if done.returncode:
        raise SystemExit(f"{program} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout
