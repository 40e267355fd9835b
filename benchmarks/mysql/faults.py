"""Write under load while connections are killed and the server crashes. Exits with 1 if a write is lost or doubled."""

import asyncio
import itertools
import logging
import random
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

import pymysql

from codegen.runtime.db.engines.mysql.server import Server, throwaway_server
from codegen.runtime.registry import Registry

from .ledger import open_ledger

_CLIENTS, _CRASHES, _KILLS_BETWEEN, _WRITES_BETWEEN = 8, 3, 20, 25


class Load:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._tokens = registry, map(str, itertools.count())
        self.is_over = False
        self.outcomes: Counter[str] = Counter()
        self.added: dict[str, str] = {}
        """How each call ended, by its token."""
        self.counted: defaultdict[int, Counter[str]] = defaultdict(Counter)
        """How the calls ended, for each entry."""

    async def client(self, caller: str) -> None:
        entry = None
        while not self.is_over:
            token = next(self._tokens)
            self.added[token], added = await self._call("add", caller, token=token)
            if entry := entry or added:
                self.counted[entry][(await self._call("count_up", caller, id=entry))[0]] += 1

    async def _call(self, tool: str, caller: str, **arguments: object) -> tuple[str, int | None]:
        outcome = await self._registry.dispatch(tool, arguments, caller=caller)
        self.outcomes[code := outcome.error.code if outcome.error else "done"] += 1
        if outcome.error:
            await asyncio.sleep(0.1)
        return code, None if outcome.error else outcome.response["id"]


def _kill_some(server: Server, draw: random.Random) -> None:
    with closing(server.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT id FROM information_schema.processlist WHERE db IS NOT NULL")
        for (number,) in cursor.fetchall():
            with suppress(pymysql.OperationalError):  # It has gone meanwhile.
                cursor.execute(f"KILL {number}" if draw.random() < 0.5 else "DO 0")


async def _run(server: Server, load: Load) -> None:
    clients, draw = [asyncio.create_task(load.client(f"user{n}")) for n in range(_CLIENTS)], random.Random(1)
    for step in range(1, (_CRASHES + 1) * _KILLS_BETWEEN):
        wanted = load.outcomes["done"] + _WRITES_BETWEEN
        async with asyncio.timeout(120):
            while load.outcomes["done"] < wanted:
                await asyncio.sleep(0.01)
        if step % _KILLS_BETWEEN:
            await asyncio.to_thread(_kill_some, server, draw)
        else:
            await asyncio.to_thread(lambda: (server.stop(), server.start()))  # type: ignore[func-returns-value]
    load.is_over = True
    await asyncio.gather(*clients)


def main() -> None:
    logging.getLogger("toolspec").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, throwaway_server() as server:
        url = server.new_database()
        load = Load(registry := open_ledger(Path(folder), url))
        with closing(registry.toolset):
            asyncio.run(_run(server, load))
        with closing(server.connect(url.rpartition("/")[2])) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT id, token, n FROM entries")
            rows, version = cursor.fetchall(), connection.get_server_info()
    stored, counts = Counter(token for _, token, _ in rows), {key: n for key, _, n in rows}
    # For each thing that was written: how often that was acknowledged, left open, and done.
    tallies = [(int(code == "done"), int(code == "outcome_unknown"), stored[key]) for key, code in load.added.items()]
    tallies += [(each["done"], each["outcome_unknown"], counts.get(key, 0)) for key, each in load.counted.items()]
    lost = sum(max(done - found, 0) for done, _, found in tallies)
    extra = sum(max(found - done - unknown, 0) for done, unknown, found in tallies)
    print(
        f"{version}, {_CRASHES} crashes: {dict(load.outcomes)}; lost: {lost}; doubled, or made though refused: {extra}"
    )
    sys.exit(1 if lost or extra or load.outcomes.keys() - {"done", "unavailable", "outcome_unknown"} else 0)


if __name__ == "__main__":
    main()
