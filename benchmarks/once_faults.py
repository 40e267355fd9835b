"""Clients repeat every unanswered call with its key, through the faults of `benchmarks.faults`.

Exits with 1 unless each write to the database happened exactly once, and each answer names that write. A task that
also pays through an API must never pay twice, and must say so whenever it was left half done.
"""

import argparse
import asyncio
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import codegen
from benchmarks.audit_faults import Row, read
from benchmarks.fault_clients import Client, Tally
from benchmarks.faults import USERS, drive, token, two_replicas
from codegen.runtime.testing.stand_in import StandIn

SPEC = """
spec: 1
name: ledger
caller: {}
audit: true
tables:
  entries:
    owner: author
    columns: {id: {type: integer, key: true}, author: {type: string}, text: {type: string}}
common: {properties: {text: entries.text}, required: [text]}
tools:
  declared: {description: Write., once: true, create: {table: entries, set: {text: $input.text}}}
  statement:
    description: Write.
    once: true
    sql: {query: "INSERT INTO entries (text) VALUES (:text) RETURNING id", rows: one}
  stepped: {description: Write., once: true, steps: [{call: statement, with: {text: $input.text}}]}
"""
# A handler in a spec with an API might call it, so its key would not commit with its write.
WITH_HANDLERS = """
  plain: {description: Write., once: true, handler: "ledger_logic:add"}
  awaited: {description: Write., once: true, handler: "ledger_logic:add_async"}
"""
WITH_API = """
  paid:
    description: Pay, and write.
    once: true
    steps: [{call: pay, with: {text: $input.text}}, {call: declared, with: {text: $input.text}}]
  pay: {description: Pay., internal: true, http: {method: POST, path: /payments}}
api: {base_url: "URL"}
"""
LOGIC = """
from built.ledger.tables import Entry

def add(args, call):
    call.session.add(entry := Entry(text=args.text))
    call.session.flush()
    return {"id": entry.id}

async def add_async(args, call):
    return await call.tool("declared", text=args.text)
"""
TOLD = ("partly_done", "outcome_unknown")


@dataclass
class Run(Tally):
    tools: tuple[str, ...] = ()
    answers: dict[str, tuple[str, Any]] = field(default_factory=dict)
    """Each call's tool, and the row's id or an error's code, by the text that it stores. That is also its key."""


class Retrier(Client):
    ANSWERS: ClassVar[dict[int, str]] = {200: "ok", 400: "error", 409: "error", 500: "error"}

    def __init__(self, run: Run, name: str) -> None:
        super().__init__(run, name, token(name))
        self._run = run

    async def _act(self) -> None:
        tool, text = self._random.choice(self._run.tools), f"{self._random.getrandbits(64):x}"
        first = await self._until_answered(tool, text)
        self._run.answers[text] = tool, first
        is_checked = isinstance(first, int) and self._random.random() < 0.1
        if is_checked and (again := await self._until_answered(tool, text)) != first:
            self._run.wrongs.append(f"{tool} answered {first}, and then {again}")

    async def _until_answered(self, tool: str, text: str) -> Any:
        while True:
            outcome, reply = await self._call(tool, text=text, idempotency_key=text)
            if outcome == "ok":
                return reply["id"]
            if outcome == "error" and tool == "paid" and reply["error"]["code"] in TOLD:
                self._run.counts[reply["error"]["code"]] += 1
                return reply["error"]["code"]
            self._run.counts["repeats"] += 1


def judge(answers: dict[str, tuple[str, Any]], rows: list[Row], payments: list[str]) -> list[str]:
    ids, paid = defaultdict(list), Counter(payments)
    for row in rows:
        ids[row["text"]].append(row["id"])
    wrongs = [f"no call sent {text}" for text in {*ids, *paid} - answers.keys()]
    for text, (tool, answer) in answers.items():
        found = ids[text], paid[text]
        if answer == "outcome_unknown":
            is_right = len(ids[text]) <= paid[text] <= 1
        elif answer == "partly_done":
            is_right = paid[text] == 1 and len(ids[text]) <= 1
        else:
            is_right = found == ([answer], tool == "paid")
        if not is_right:
            wrongs.append(f"{tool} answered {answer}, and left the rows and payments {found}")
    return wrongs


def trial(backend: str, calls: int, *, pays: bool) -> bool:
    print(f"{backend}, with {'an API' if pays else 'handlers'}", flush=True)
    with tempfile.TemporaryDirectory() as folder, StandIn() as api:
        project = Path(folder)
        (project / "specs").mkdir()
        spec = SPEC + (WITH_API.replace("URL", api.url) if pays else WITH_HANDLERS)
        (project / "specs/ledger.yaml").write_text(spec, "utf-8")
        (project / "ledger_logic.py").write_text(LOGIC, "utf-8")
        codegen.generate(project / "specs", project / "built")
        with two_replicas(backend, "built.ledger", PYTHONPATH=folder) as (ports, faults, url):
            run = Run(ports, tools=("declared", "statement", "stepped", *(["paid"] if pays else ["plain", "awaited"])))
            asyncio.run(drive(run, [Retrier(run, f"user-{number}") for number in range(USERS)], calls, faults))
            rows, payments = read(url, "entries"), [request.json["text"] for request in api.requests]
    wrongs = run.wrongs + judge(run.answers, rows, payments)
    sure = next(row for row in rows if run.answers[row["text"]][1] == row["id"])
    damages = [([*rows, sure], payments), ([row for row in rows if row is not sure], payments)]
    for damaged in damages + [(rows, payments + payments[:1])] * pays:
        assert judge(run.answers, *damaged), "the check misses a write that is lost or doubled"
    print("  " + ", ".join(f"{count:,} {what}" for what, count in run.counts.most_common()))
    print(f"  {len(rows):,} rows and {len(payments):,} payments checked, {len(wrongs)} wrong", *wrongs[:20], sep="\n  ")
    return not wrongs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sqlite", "postgresql"))
    parser.add_argument("--calls", type=int, default=3000, help="how many must be answered")
    chosen = parser.parse_args()
    backends = [chosen.only] if chosen.only else ["sqlite", "postgresql"]
    held = [trial(backend, chosen.calls, pays=pays) for backend in backends for pays in (False, True)]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
