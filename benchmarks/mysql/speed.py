"""What a call costs on MySQL, over what it costs on PostgreSQL. The two take turns, and both flush each commit."""

import asyncio
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from statistics import median

from codegen.runtime.db.engines.mysql.server import throwaway_server
from codegen.runtime.registry import Registry
from codegen.runtime.testing.postgres import throwaway_cluster

from .ledger import open_ledger

_ROUNDS, _WARM_UP, _MOST = 500, 50, 1.3
_CALLS: Mapping[str, dict[str, object]] = {"add": {"token": "a"}, "get": {"id": 1}, "count_up": {"id": 1}, "list": {}}


async def measure(registries: list[Registry]) -> bool:
    seconds, processor = defaultdict(list), defaultdict(list)
    sides = list(enumerate(registries))
    for _ in range(_WARM_UP + _ROUNDS):
        sides.reverse()  # Whichever goes second finds the code that both share in the processor's cache.
        for tool, arguments in _CALLS.items():
            for place, registry in sides:
                start = time.perf_counter(), time.process_time()
                outcome = await registry.dispatch(tool, arguments, caller="ann")
                seconds[tool, place].append(time.perf_counter() - start[0])
                processor[tool, place].append(time.process_time() - start[1])
                assert outcome.error is None, outcome.error
    ratios = []
    for tool in _CALLS:
        ours, theirs, own, other = (median(each[tool, n][_WARM_UP:]) for each in (seconds, processor) for n in (0, 1))
        ratios.append(ours / theirs)
        print(f"{tool}: {ours * 1000:.2f} ms, {ours / theirs:.2f} times PostgreSQL's; in our CPU, {own / other:.2f}")
    return max(ratios) <= _MOST


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, throwaway_server() as server, throwaway_cluster() as cluster:
        urls = (f"{server.new_database()}?ssl-mode=disabled", cluster.new_database())  # Neither has TLS.
        registries = [open_ledger(Path(folder), url) for url in urls]
        with closing(registries[0].toolset), closing(registries[1].toolset):
            holds = asyncio.run(measure(registries))
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
