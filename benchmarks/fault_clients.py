"""A client of several replicas, which knows after each call whether it may have had an effect."""

import asyncio
import json
import random
import time
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar


@dataclass
class Tally:
    """What the clients of one run have seen."""

    ports: list[int]
    counts: Counter[str] = field(default_factory=Counter)
    wrongs: list[str] = field(default_factory=list)
    last_answer: dict[int, float] = field(default_factory=dict)
    """For each replica, when the latest call that it served was sent."""
    is_over: bool = False


class Client(ABC):
    ANSWERS: ClassVar[dict[int, str]] = {200: "done", 404: "missing"}
    """The statuses that a sound server gives, and what each is called."""

    def __init__(self, run: Tally, name: str, token: str) -> None:
        self._tally, self._name, self._token = run, name, token
        self._random = random.Random(name)
        self._links: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}

    async def work(self) -> None:
        """Make calls, each to either replica, until the run is over."""
        while not self._tally.is_over:
            await self._act()
        for _, writer in self._links.values():
            writer.close()

    @abstractmethod
    async def _act(self) -> None: ...

    async def _call(self, tool: str, **arguments: object) -> tuple[str, Any]:
        """The outcome is one of `ANSWERS`, `refused` if nothing can have changed, or `unknown`."""
        port, sent, reply = self._random.choice(self._tally.ports), time.monotonic(), None
        try:
            async with asyncio.timeout(120):  # `wait_for` can swallow the cancellation that ends a failed run.
                status, reply = await self._post(port, tool, json.dumps(arguments))
        except ConnectionRefusedError:
            outcome = "refused"
        except (ConnectionError, asyncio.IncompleteReadError):
            if link := self._links.pop(port, None):
                link[1].close()
            outcome = "unknown"
        else:
            outcome = self.ANSWERS.get(status, "refused")
            outcome = "unknown" if "may have been kept" in str(reply.get("error")) else outcome
            if status not in (*self.ANSWERS, 503):
                self._tally.wrongs.append(f"{tool} gave {status}: {reply}")
        if outcome in self.ANSWERS.values():
            self._tally.counts["answered"] += 1
            self._tally.last_answer[port] = max(sent, self._tally.last_answer.get(port, 0))
        else:
            self._tally.counts[outcome] += 1
            await asyncio.sleep(0.25)
        return outcome, reply

    async def _post(self, port: int, tool: str, body: str) -> tuple[int, Any]:
        if port in self._links and self._links[port][0].at_eof():
            self._links.pop(port)[1].close()
        if port not in self._links:
            self._links[port] = await asyncio.open_connection("127.0.0.1", port)
        reader, writer = self._links[port]
        writer.write(
            f"POST /tools/{tool} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {self._token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].split()[0])
        return int(head.split()[1]), json.loads(await reader.readexactly(length))
