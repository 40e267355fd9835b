"""Making results out of the events that the pytest plugin writes."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codeplane.paging import clip
from codeplane.text import shown
from generated.codeplane.models import CollectedTest, Failure

# A frame as pytest's short tracebacks write it, and as Python writes a syntax error.
_FRAME = re.compile(r'^(?:(\S.*?):(\d+): in |E +File "(.*)", line (\d+))', re.MULTILINE)
_ERROR_LINE = re.compile(r"^E +(\S.*)", re.MULTILINE)
_EXCEPTION = re.compile(r"[\w.]+(: |$)")
_COUNTED_WITH = {"passed": "xpassed", "skipped": "xfailed"}


@dataclass
class Tally:
    top: Path
    # The folder that pytest runs in. Its ids and frames start there, and ours at the top.
    project: str = "."
    total: int = 0
    tests: list[CollectedTest] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    # The tests that have started and not finished, with their lines.
    running: dict[str, int | None] = field(default_factory=dict)
    outcomes: dict[str, str] = field(default_factory=dict)
    finished: set[str] = field(default_factory=set)
    ended: bool = False
    # Those of pytest's own summary line, once it has one.
    counts: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def take(self, line: bytes) -> str | None:
        """Note one event. If a test has just finished, give a line of progress."""
        event = json.loads(line)
        name = shown(("" if self.project == "." else f"{self.project}/") + event.get("id", ""))
        match event["event"]:
            case "test":
                self.tests.append(CollectedTest(id=clip(name, 4000), path=_file(name), line=event["line"]))
            case "collected":
                self.total = event["total"]
            case "start":
                self.running[name] = event["line"]
            case "skip":
                self.outcomes.setdefault(name, "skipped")
            case "failure":
                self._fail(name, event)
            case "finish":
                self.running.pop(name, None)
                outcome = self.outcomes.setdefault(name, "passed")
                if name not in self.finished:
                    self.finished.add(name)
                    return f"{clip(name, 1000)} {outcome}"
            case "end":
                self.ended, self.counts = True, event["counts"]
                self.warnings = [
                    shown(f"The tests import {package} from {file}, so they did not test the code here.")
                    for package, file in event["packages"].items()
                    if not self._inside(file)
                ]
        return None

    def count(self, outcome: str) -> int:
        if self.counts and not self.running:
            return self.counts.get(outcome, 0) + self.counts.get(_COUNTED_WITH.get(outcome, "-"), 0)
        return sum(found == outcome for found in self.outcomes.values())

    def interrupt(self, phase: str, message: str, output: str) -> None:
        """Blame the tests that were running when the process ended."""
        for name, line in self.running.items():
            self._fail(name, {"phase": phase, "message": message, "traceback": output, "line": line})

    def fail_to_start(self, output: str) -> None:
        """A conftest.py that can't be imported stops pytest before any plugin hears of it."""
        if found := re.search(r"while loading conftest '(.*)'", output):
            self._fail(self._inside(found[1]) or found[1], {"phase": "collect", "traceback": output})

    def _fail(self, name: str, event: dict[str, Any]) -> None:
        if event["phase"] == "collect" and name in self.outcomes:
            # Every xdist worker reports it.
            return
        if self.outcomes.get(name) != "failed":
            self.outcomes[name] = "error" if event["phase"] in ("collect", "setup", "teardown") else "failed"
        traceback = shown(event["traceback"])
        frames = event.get("frames") or [(a or c, int(b or d)) for a, b, c, d in _FRAME.findall(traceback)]
        own = [(path, line) for file, line in frames if (path := self._inside(file))]
        path, line = own[-1] if own else (_file(name), event.get("line") or self.running.get(name))
        errors = _ERROR_LINE.findall(traceback) or traceback.strip().splitlines()[-1:] or ["Failed"]
        message = shown(event.get("message") or "") or next(filter(_EXCEPTION.match, reversed(errors)), errors[0])
        self.failures.append(
            Failure.model_validate(
                {
                    "id": name,
                    "phase": event["phase"],
                    "path": shown(path),
                    "line": line,
                    "message": clip(message, 1000),
                    "traceback": clip(traceback, 4000) or None,
                    "output": clip(shown(event.get("output", "")), 2000) or None,
                }
            )
        )

    def _inside(self, file: str) -> str | None:
        """A frame's path from the top, if it is the repository's own code."""
        path = Path(os.path.normpath(self.top / self.project / file))
        if not path.is_relative_to(self.top) or "site-packages" in path.parts or not os.path.isfile(path):
            return None
        return path.relative_to(self.top).as_posix()


def _file(test_id: str) -> str:
    return test_id.partition("::")[0]
