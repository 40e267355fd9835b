"""Users of `todo_agent` who remember what they were told, so that the database can be held to it."""

import asyncio
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

# A task's description, and whether it is completed and deleted.
State = tuple[str | None, bool, bool]
Stored = dict[str, Any]

NEW: State = (None, False, False)


def state_of(task: Stored) -> State:
    return task["description"], bool(task["is_completed"]), bool(task["is_deleted"])


@dataclass
class Task:
    """What may be stored under one title. After an unanswered write there are two states, and no more writes."""

    owner: str
    states: set[State | None]
    id: str | None = None


@dataclass
class Run:
    ports: list[int]
    tasks: dict[str, Task] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    wrongs: list[str] = field(default_factory=list)
    last_answer: dict[int, float] = field(default_factory=dict)
    """For each replica, when the latest call that it served was sent."""

    def audit(self, rows: list[Stored]) -> list[str]:
        """What is lost, doubled, changed or in the wrong hands."""
        wrongs = [f"{title} is stored {n} times" for title, n in Counter(r["title"] for r in rows).items() if n > 1]
        stored = {row["title"]: row for row in rows}
        wrongs += [f"{title} was refused, but is stored" for title in stored.keys() - self.tasks.keys()]
        for title, task in self.tasks.items():
            row = stored.get(title)
            if (state_of(row) if row else None) not in task.states or (row and row["user_id"] != task.owner):
                wrongs.append(f"{title} is {row}, and should be {task}")
        return wrongs


class User:
    def __init__(self, run: Run, name: str, token: str) -> None:
        self._run, self._name, self._token = run, name, token
        self._random = random.Random(name)
        self._sure: list[Task] = []
        self._links: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}

    async def work(self, goal: int) -> None:
        """Make calls, each to either replica, until `goal` have been answered among all users."""
        actions = [self._add, self._change, self._list, self._reach_for_anothers]
        while self._run.counts["answered"] < goal:
            await (self._random.choices(actions, [3, 4, 2, 1])[0] if self._sure else self._add)()
        for _, writer in self._links.values():
            writer.close()

    async def _add(self) -> None:
        title = f"{self._name} {self._random.getrandbits(64):x}"
        outcome, reply = await self._call("add_task", title=title)
        if outcome == "done":
            self._sure.append(Task(self._name, {NEW}, reply["task_id"]))
            self._run.tasks[title] = self._sure[-1]
            self._run.counts["acknowledged writes"] += 1
        elif outcome == "unknown":
            self._run.tasks[title] = Task(self._name, {NEW, None})

    async def _change(self) -> None:
        """A toggle shows a write that was made twice, as well as one that was lost."""
        task, text = self._random.choice(self._sure), f"{self._random.getrandbits(64):x}"
        [(description, completed, deleted)] = filter(None, task.states)
        choices: list[tuple[str, dict[str, str], State]] = [
            ("complete_task", {}, (description, not completed, deleted)),
            ("update_task", {"description": text}, (text, completed, deleted)),
            ("restore_task" if deleted else "delete_task", {}, (description, completed, not deleted)),
        ]
        tool, arguments, after = self._random.choice(choices)
        outcome, reply = await self._call(tool, task_id=task.id, **arguments)
        if outcome == "done":
            task.states = {after}
            self._run.counts["acknowledged writes"] += 1
            if "task" in reply and state_of(reply["task"]) != after:
                self._run.wrongs.append(f"{tool} gave {reply}, and should have left {after}")
        elif outcome == "unknown":
            task.states.add(after)
            self._sure.remove(task)
        elif outcome == "missing":
            self._run.wrongs.append(f"{task} is lost")

    async def _list(self) -> None:
        page = {"include_deleted": True, "limit": 20, "offset": self._random.randrange(len(self._sure))}
        outcome, reply = await self._call("list_tasks", filters=page)
        if outcome != "done":
            return
        if reply["total"] < len(self._sure):
            self._run.wrongs.append(f"{self._name} was shown {reply['total']} of {len(self._sure)} tasks")
        for row in reply["tasks"]:
            task = self._run.tasks.get(row["title"])
            if task is None or {task.owner, row["user_id"]} != {self._name} or state_of(row) not in task.states:
                self._run.wrongs.append(f"{self._name} was shown {row}, where {task} was due")

    async def _reach_for_anothers(self) -> None:
        task = self._random.choice(list(self._run.tasks.values()))
        if task.id and task.owner != self._name:
            outcome, reply = await self._call(self._random.choice(["get_task", "complete_task"]), task_id=task.id)
            self._run.counts["calls for another's row"] += outcome == "missing"
            if outcome == "done":
                self._run.wrongs.append(f"{self._name} reached {reply}")

    async def _call(self, tool: str, **arguments: object) -> tuple[str, Any]:
        """The outcome is `done`, `missing`, `refused` if nothing can have changed, or `unknown`."""
        port, sent, reply = self._random.choice(self._run.ports), time.monotonic(), None
        try:
            status, reply = await asyncio.wait_for(self._post(port, tool, json.dumps(arguments)), 120)
        except ConnectionRefusedError:
            outcome = "refused"
        except (ConnectionError, asyncio.IncompleteReadError):
            self._links.pop(port)[1].close()
            outcome = "unknown"
        else:
            outcome = {200: "done", 404: "missing"}.get(status, "refused")
            outcome = "unknown" if "may have been kept" in reply.get("error", "") else outcome
            if status not in (200, 404, 503):
                self._run.wrongs.append(f"{tool} gave {status}: {reply}")
        if outcome in ("done", "missing"):
            self._run.counts["answered"] += 1
            self._run.last_answer[port] = max(sent, self._run.last_answer.get(port, 0))
        else:
            self._run.counts[outcome] += 1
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
