"""What confining a handler's statements costs: ratios of medians, interleaved in one process.

First, each statement runs in a handler's session, and in a plain SQLModel session with the same limit written by hand.
One that finds its row by key also runs beside a plain session with no limit at all, where the database has less to do.
Then each runs in a handler's session among few rows of other users, and among a million. Exits 1 if a ratio is over its
limit.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field, Session, SQLModel, col, func, insert, select, update

from codegen.runtime.db import columns
from codegen.runtime.db.database import Database
from codegen.runtime.db.orm import WRITES
from codegen.runtime.testing.postgres import throwaway_cluster

USER = "me"
OWN_ROWS = 200
TURNS = 1000


class Project(SQLModel, table=True):
    __tablename__ = "projects"
    __table_args__ = (sa.Index("projects_by_owner", "owner", "id"), {"info": {"label": "Project", "owner": "owner"}})

    id: int = Field(sa_column=sa.Column(columns.Integer, primary_key=True))
    owner: str = Field(sa_column=sa.Column(columns.Text(), nullable=False))
    name: str = Field(sa_column=sa.Column(columns.Text(100), nullable=False))


class Task(SQLModel, table=True):
    __tablename__ = "tasks"
    __table_args__ = (sa.Index("tasks_by_project", "project", "id"), {"info": {"label": "Task", "parent": "project"}})

    id: int = Field(sa_column=sa.Column(columns.Integer, primary_key=True))
    project: int = Field(sa_column=sa.Column(columns.Integer, sa.ForeignKey("projects.id"), nullable=False))


FILL = """
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {total})
INSERT INTO projects (id, owner, name)
SELECT n, CASE WHEN n % {every} = 1 THEN '{user}' ELSE 'user-' || (n % 1000) END, 'Project ' || n FROM numbers
"""
_new_keys = itertools.count(10**7)


def mine(by_hand: bool) -> list[Any]:
    return [Project.owner == USER] if by_hand else []


def get_one(session: Session, by_hand: bool) -> None:
    session.exec(select(Project).where(Project.id == 1, *mine(by_hand))).one()


def list_page(session: Session, by_hand: bool) -> None:
    assert len(session.exec(select(Project).where(*mine(by_hand)).order_by(col(Project.id)).limit(50)).all()) == 50


def count_children(session: Session, by_hand: bool) -> None:
    limit = [col(Task.project).in_(select(Project.id).where(*mine(by_hand)))] if by_hand else []
    assert session.exec(select(func.count()).select_from(Task).where(*limit)).one() == OWN_ROWS


def update_one(session: Session, by_hand: bool) -> None:
    assert session.exec(update(Project).where(col(Project.id) == 1, *mine(by_hand)).values(name="New")).rowcount == 1


def insert_one(session: Session, by_hand: bool) -> None:
    session.exec(insert(Project).values(id=next(_new_keys), name="New", **({"owner": USER} if by_hand else {})))


WORK = {
    "get a row": get_one,
    "list 50": list_page,
    "count through a parent": count_children,
    "update a row": update_one,
    "insert a row": insert_one,
}
BY_KEY = ("get a row", "update a row")
Side = tuple[Session, bool]


def filled(url: str, others: int) -> Database:
    database = Database(f"{url}?timeout=3600", "isolation_cost", SQLModel.metadata)
    database.prepare()
    total = OWN_ROWS + others
    steps = [
        FILL.format(total=total, every=total // OWN_ROWS, user=USER),
        "INSERT INTO tasks SELECT id, id FROM projects",
    ]
    steps += ["VACUUM ANALYZE", "CHECKPOINT"] if database.engine.name == "postgresql" else []
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        for step in steps:
            connection.connection.cursor().execute(step)
    return database


def compare(label: str, first: Side, second: Side, most: float, names: Iterable[str] = WORK) -> Iterator[bool]:
    """Each write is taken back, outside the timing, so that two sessions can share a database."""
    for name in names:
        samples: dict[Side, list[float]] = {first: [], second: []}
        for turn in range(TURNS):
            for session, by_hand in (first, second)[:: 1 if turn % 2 else -1]:
                session.connection()
                started = time.perf_counter()
                WORK[name](session, by_hand)
                samples[session, by_hand].append((time.perf_counter() - started) * 1000)
                session.rollback()
        before, after = (statistics.median(samples[side][20:]) for side in (first, second))
        verdict = "met" if after / before <= most else "SHORT"
        print(
            f"{label + ': ' + name:<70} {before:6.3f} {after:6.3f} ms {after / before:5.2f}  at most {most}: {verdict}"
        )
        yield verdict == "met"


def measure(backend: str, new_database: Callable[[], str]) -> list[bool]:
    with (
        closing(filled(new_database(), 10_000)) as small,
        closing(filled(new_database(), 1_000_000)) as large,
        small.sync_session(USER, write=True) as confined,
        large.sync_session(USER, write=True) as among_many,
        Session(small.engine.execution_options(**{WRITES: True})) as plain,
    ):
        return [
            *compare(f"{backend}, by hand and confined", (plain, True), (confined, False), 1.1),
            *compare(f"{backend}, with no limit and confined", (plain, False), (confined, False), 1.25, BY_KEY),
            *compare(f"{backend}, among 10,000 and 1,000,000", (confined, False), (among_many, False), 1.5),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    only, met = parser.parse_args().only, []
    if only != "postgresql":
        with tempfile.TemporaryDirectory() as folder:
            files = (f"sqlite:///{Path(folder) / str(number)}.db" for number in itertools.count())
            met += measure("SQLite", files.__next__)
    if only != "sqlite":
        with throwaway_cluster() as cluster:
            met += measure("PostgreSQL", cluster.new_database)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
