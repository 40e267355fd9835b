"""One tenant sends the worst inputs that it can, four at once, while another makes small calls.

Exits 1 if the server passes 400 MB, or if a small call waits for as long as half of a round.
"""

import asyncio
import json
import os
import secrets
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from benchmarks.serving import listening
from codegen.project import Project
from codegen.runtime.auth.tokens import issue
from codegen.runtime.testing.postgres import free_port

AT_ONCE = 4
MAX_MB = 400
SPEC = """
spec: 1
name: bulk
caller: {org: org}
audit: true
tables:
  notes: {owner: {org: $caller.org}, columns: {id: {type: integer, key: true}, org: {type: string}}}
tools:
  take:
    description: Take lists.
    input:
      properties:
        few: {type: array, maxItems: 100, items: {type: string}}
        numbers: {type: array, items: {type: number}}
        rows:
          type: [array, "null"]
          items: {type: object, properties: {id: {type: integer}}, additionalProperties: true}
        labels: {type: object, additionalProperties: {type: integer}}
        anything: {}
    handler: bulk_logic:take
"""


def listed(name: str, item: str, count: int, last: str | None = None) -> str:
    return f'{{"{name}":[{",".join([item] * count + [last or item])}]}}'


def inputs() -> dict[str, str]:
    return {
        "a million items past maxItems": listed("few", "123", 1_000_000),
        "15 MB of []": listed("anything", "[]", 5_000_000),
        "2 million wrong items": listed("rows", "1", 2_000_000),
        "2 million numbers": listed("numbers", "1", 2_000_000),
        "the same, and a wrong last one": listed("numbers", "1", 2_000_000, "true"),
        "a million numbers with exponents": listed("numbers", "1e1", 1_000_000),
        "600,000 numbers too small for a double": listed("numbers", "1e-400", 590_000),
        "a million numbers sent as text": listed("numbers", '"1"', 1_000_000),
        "99,000 models": listed("rows", '{"id":1,"a":"bc","d":"ef","g":1,"h":2}', 99_000),
        "400,000 keys": json.dumps({"labels": {f"{key:x}": 1 for key in range(400_000)}}, separators=(",", ":")),
        "1.3 million strings": listed("anything", '"abcdefgh"', 1_300_000),
        "a list in text": json.dumps({"rows": "[" + "[]," * 1_300_000 + "[]]"}),
    }


async def run_round(url: str, path: str, body: str, server: psutil.Process) -> tuple[str, float, float, float]:
    """The statuses, the round's seconds, the other tenant's longest wait, and the server's largest size in MB."""
    ann, eve = ({"Authorization": f"Bearer {issue(org, 3600, {'org': org})}"} for org in ("acme", "globex"))
    if path == "/mcp":
        body = f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"take","arguments":{body}}}}}'
    content, headers = body.encode(), ann | {"Content-Type": "application/json", "Accept": "application/json"}
    async with httpx2.AsyncClient(base_url=url, timeout=600, trust_env=False) as http:
        started, longest, largest = time.perf_counter(), 0.0, 0
        large = asyncio.gather(*(http.post(path, content=content, headers=headers) for _ in range(AT_ONCE)))
        while not large.done():
            before = time.perf_counter()
            (await http.post("/tools/take", headers=eve)).raise_for_status()
            longest, largest = max(longest, time.perf_counter() - before), max(largest, server.memory_info().rss)
            await asyncio.sleep(0.02)
        statuses = ", ".join(sorted({str(each.status_code) for each in large.result()}))
        return statuses, time.perf_counter() - started, longest, largest / 1e6


def main(folder: Path) -> bool:
    (folder / "specs").mkdir()
    (folder / "specs/bulk.yaml").write_text(SPEC)
    (folder / "bulk_logic.py").write_text("async def take(args, call):\n    return 1\n")
    Project(folder / "specs", folder / "built").generate()
    os.environ["JWT_SECRET"] = secrets.token_hex(32)
    settings = {**os.environ, "PYTHONPATH": str(folder), "DATABASE_URL": f"sqlite:///{folder}/bulk.db"}
    port, holds = free_port(), True
    with listening([sys.executable, "-m", "built.bulk", "serve", "--http", "--port", str(port)], port, settings):
        [server] = psutil.Process().children()
        print(
            "| Input | Route | Status | Round, s | Other tenant's longest wait, s | Server, MB |\n" + "|---" * 6 + "|"
        )
        for name, body in inputs().items():
            for path in ("/tools/take", "/mcp"):
                statuses, seconds, wait, size = asyncio.run(run_round(f"http://127.0.0.1:{port}", path, body, server))
                print(f"| {name} | {path} | {statuses} | {seconds:.1f} | {wait:.2f} | {size:.0f} |", flush=True)
                holds = holds and size < MAX_MB and wait < max(1, seconds / 2)
    return holds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
