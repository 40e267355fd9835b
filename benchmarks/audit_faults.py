"""Two replicas serve ten tenants with `audit` on, through the faults of `benchmarks.faults`.

Exits with 1 if an acknowledged write lacks its one record, a record of success lacks its write, a call that timed out
or was refused left a row, or a row is in the wrong tenant. Each kind of body commits in its own way, so all are used.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa

import codegen
from benchmarks.fault_clients import Client, Tally
from benchmarks.faults import USERS, drive, token, two_replicas

TENANTS = 10
SPEC = """
spec: 1
name: logbook
caller: {org: org_id}
allow: {roles: [writer]}
audit: true
tables:
  entries:
    owner: {org: $caller.org}
    columns:
      id: {type: integer, key: true}
      org: {type: string}
      text: {type: string, index: true}
common: {properties: {text: entries.text}, required: [text]}
tools:
  declared: &declared {description: Write., create: {table: entries, set: {text: $input.text}}}
  hurried: {<<: *declared, timeout: 0.05, after: "logbook_logic:dawdle"}
  limited: {<<: *declared, rate: 3/hour}
  restricted: {<<: *declared, allow: {roles: [admin]}}
  statement: {description: Write., sql: "INSERT INTO entries (text) VALUES (:text)"}
  plain: {description: Write., handler: "logbook_logic:add"}
  awaited: {description: Write., handler: "logbook_logic:add_async"}
  find: {description: Read., list: {table: entries, where: {text: $input.text}}, returns: {found: $total}}
"""
LOGIC = """
import random, time

from built.logbook.tables import Entry

def dawdle(args, call, response):
    time.sleep(random.uniform(0, 0.04))  # So that some commits begin just as the timeout ends.

def add(args, call):
    call.session.add(Entry(text=args.text))
    return {}

async def add_async(args, call):
    return add(args, call)
"""
WRITES = ("declared", "hurried", "limited", "restricted", "statement", "plain", "awaited")
RATE = 3

Row = dict[str, Any]


@dataclass(frozen=True)
class Write:
    user: str
    org: str
    tool: str
    outcome: str


@dataclass
class Run(Tally):
    writes: dict[str, Write] = field(default_factory=dict)
    """By the text that each one stores, which no other call sends."""


class Colleague(Client):
    ANSWERS: ClassVar[dict[int, str]] = {200: "ok", 403: "forbidden", 429: "rate_limited", 504: "timeout"}

    def __init__(self, run: Run, number: int) -> None:
        self._run, self._org, name = run, f"org-{number % TENANTS}", f"user-{number}"
        super().__init__(run, name, token(name, org_id=self._org, roles=["writer"]))

    async def _act(self) -> None:
        if self._run.writes and self._random.random() < 0.2:
            return await self._find()
        tool, text = self._random.choice(WRITES), f"{self._random.getrandbits(64):x}"
        outcome, _ = await self._call(tool, text=text)
        self._run.writes[text] = Write(self._name, self._org, tool, outcome)
        if outcome in self.ANSWERS.values():
            self._run.counts["acknowledged writes" if outcome == "ok" else outcome] += 1
        return None

    async def _find(self) -> None:
        text, write = self._random.choice(list(self._run.writes.items()))
        outcome, reply = await self._call("find", text=text)
        is_due = write.outcome == "ok" and write.org == self._org
        if outcome == "ok" and write.outcome != "unknown" and reply["found"] != is_due:
            self._run.wrongs.append(f"{self._name} of {self._org} found {reply['found']} rows of {write}")


def judge(writes: dict[str, Write], rows: list[Row], trail: list[Row], *, is_apart: bool) -> list[str]:
    """In a store apart, a write is announced first, and the record of its end may be missing."""
    orgs, ends, announced = defaultdict(list), defaultdict(list), set()
    for row in rows:
        orgs[row["text"]].append(row["org"])
    for record in (each for each in trail if each["tool"] in WRITES):
        text, org = json.loads(record["arguments"])["text"], json.loads(record["caller_values"])["org"]
        if record["is_end"]:
            ends[text].append(Write(record["caller"], org, record["tool"], record["outcome"]))
        else:
            announced.add(text)
    wrongs = [f"no call sent {text}" for text in {*orgs, *ends} - writes.keys()]
    for text, write in writes.items():
        stored, outcomes = orgs[text], [each.outcome for each in ends[text]]
        allowed = {"ok": [[write.org]], "unknown": [[], [write.org]]}.get(write.outcome, [[]])
        checks = {
            "its rows are wrong": stored not in allowed,
            "it has several records": len(outcomes) > 1,
            "it lacks its record": write.outcome == "ok" and ends[text] != [write],
            "its row is off the record": stored and not (text in announced if is_apart else outcomes == ["ok"]),
            "its record of success lacks the row": "ok" in outcomes and not stored,
            "its record has another outcome": write.outcome in Colleague.ANSWERS.values() and {*ends[text]} - {write},
        }
        wrongs += [f"{write} stored {stored} with {outcomes}: {what}" for what, is_so in checks.items() if is_so]
    limited = [write.user for text, write in writes.items() if write.tool == "limited" and orgs[text]]
    return wrongs + [f"{user} passed the rate" for user in set(limited) if limited.count(user) > RATE]


def read(url: str, table: str) -> list[Row]:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        return [dict(row) for row in connection.exec_driver_sql(f"SELECT * FROM {table}").mappings()]


def trial(backend: str, project: Path, calls: int, *, is_apart: bool) -> bool:
    print(backend + ", with the trail in a SQLite file" * is_apart, flush=True)
    store = {"TOOLSPEC_STORE_URL": f"sqlite:///{project}/store.db"} if is_apart else {}
    with two_replicas(backend, "built.logbook", PYTHONPATH=str(project), **store) as (ports, faults, url):
        run = Run(ports)
        asyncio.run(drive(run, [Colleague(run, number) for number in range(USERS)], calls, faults))
        rows, trail = read(url, "entries"), read(store.get("TOOLSPEC_STORE_URL", url), "toolspec_audit")
    wrongs = run.wrongs + judge(run.writes, rows, trail, is_apart=is_apart)
    text = next(text for text, write in run.writes.items() if write.outcome == "ok")
    others, own = ([each for each in trail if (text in each["arguments"]) is has] for has in (False, True))
    for damaged in ((rows, others), (rows, trail + own), ([row for row in rows if row["text"] != text], trail)):
        assert judge(run.writes, *damaged, is_apart=is_apart), "the check misses a fault"
    print("  " + ", ".join(f"{count:,} {what}" for what, count in run.counts.most_common()))
    print(f"  {len(rows):,} rows and {len(trail):,} records checked, {len(wrongs)} wrong", *wrongs[:20], sep="\n  ")
    return not wrongs


def main() -> None:
    trials = {"sqlite": ("sqlite", False), "postgresql": ("postgresql", False), "apart": ("postgresql", True)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=trials)
    parser.add_argument("--calls", type=int, default=3000, help="how many must be answered")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "specs").mkdir()
        (project / "specs/logbook.yaml").write_text(SPEC, "utf-8")
        (project / "logbook_logic.py").write_text(LOGIC, "utf-8")
        codegen.generate(project / "specs", project / "built")
        wanted = [each for name, each in trials.items() if chosen.only in (None, name)]
        held = [trial(backend, project, chosen.calls, is_apart=is_apart) for backend, is_apart in wanted]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
