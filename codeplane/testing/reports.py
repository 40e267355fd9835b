"""Finding the failures, and their places, in what a compiler, a linter or a test runner printed."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from codeplane.paging import clip
from codeplane.projects import folders_above
from codeplane.text import shown
from generated.codeplane.models import Failure

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# `a.py:3:1: message` as most tools write it, `a.ts(3,1): message` as tsc does, and Pyright's and Pyrefly's forms.
_DIAGNOSTIC = re.compile(
    r"^(?:ERROR |vet: |[ \t]*)([^\s:()][^\n:()]*\.\w+)[:(](\d+)(?:[:,][\d:-]+)?\)?(?::| -) +(\S.*)", re.MULTILINE
)
# ESLint and XO name a file, and then list its problems.
_FILE_THEN_PROBLEMS = re.compile(
    r"^ *(\S[^\n:]*\.\w+)(?::\d+:\d+)?\n((?:[ \t]+(?:[✖⚠] +)?\d+:\d+ .*\n?)+)", re.MULTILINE
)
# The line with which TAP, Cargo, Jest, Vitest, AVA, Node or unittest starts the account of a failed test.
_FAILED_TEST = re.compile(
    r"^[ \t]*(?:not ok \d+ -|----(?=.* stdout ----$)|●|FAIL |✘ \[fail\]:|✖(?= \D)|(?:FAIL|ERROR):)"
    r" +(.+?)(?: stdout ----)?$",
    re.MULTILINE,
)
_PLACE = re.compile(r"""(?:file://)?([^\s:()'"]+\.\w+)(?::|", line )(\d+)""")
_FRAME = re.compile(r"\bat (?:[^(\n]*\()?(?:file://)?(/.+?):(\d+):\d+\)?$", re.MULTILINE)
_UNFORMATTED = re.compile(
    r"^(?:[Ww]ould reformat:? |\[warn\] |ERROR: (?=.* Imports are ))(.+?)(?: Imports are .*)?$", re.MULTILINE
)
# Biome rules off a heading, and gives the message below it. Black names a file that it can't read.
_BIOME = re.compile(r"^(\S.*?\.\w+)(?::(\d+):\d+)? [\w/]+ .*━\n\n +[×✖!⚠] (.+)", re.MULTILINE)
_UNPARSED = re.compile(r"^error: cannot (?:parse:|format) (.+?\.\w+):\D*(\d+):\d", re.MULTILINE)
_MESSAGE = re.compile(r"panicked at .*\n(.+)|^\s*error: (?:\|-?\n\s*)?(.+)|^\s*(\w*Error\b.*)", re.MULTILINE)
_COUNTS = re.compile(
    r"\b(\d+) (?:tests? )?(passed|failed|skipped|ignored)\b|^[#ℹ] (pass|fail|skipped) (\d+)", re.MULTILINE
)
_OUTCOMES = {"pas": "passed", "fai": "failed", "ski": "skipped", "ign": "skipped"}


@dataclass
class Report:
    """What one run of a check said."""

    top: Path
    folder: str
    name: str
    failures: list[Failure] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    text: str = ""

    def read(self, output: str, *, tests_are_known: bool = False) -> None:
        """If the tests are known from a runner's own report, the text only adds what other programs found."""
        self.text = "".join(self._without_go_events(_COLOUR.sub("", output).replace("\r\n", "\n")))
        if not tests_are_known:
            self._read_counts()
            self._read_failed_tests()
        if not (tests_are_known and self.failures):
            self._read_diagnostics()

    def add_test(self, test: str, phase: Literal["collect", "setup", "call"], account: str, line: int | None) -> None:
        """Note a failure at the first of the repository's own lines in its stack."""
        account = shown(_COLOUR.sub("", account)).strip()
        message, _, stack = account.partition("\n    at ")
        frames = ((path, int(number)) for file, number in _FRAME.findall(f"at {stack}") if (path := self.locate(file)))
        path, line = next(frames, (test.partition("::")[0], line))
        message = message.removeprefix("● Test suite failed to run").strip() or "Failed"
        failure = Failure(id=shown(test), phase=phase, path=shown(path), line=line, message=clip(message, 1000))
        own = (each for each in stack.split("\n") if not re.search(r"node_modules|\bnode:|<anonymous>\)?$", each))
        failure.traceback = clip("\n".join(own), 2000) or None
        self.failures.append(failure)

    def _read_counts(self) -> None:
        summaries = "\n".join(line for line in self.text.split("\n") if not re.match(r"\s*Test (Suites|Files)", line))
        for count, outcome, node_outcome, node_count in _COUNTS.findall(summaries):
            self.counts[_OUTCOMES[(outcome or node_outcome)[:3]]] += int(count or node_count)

    def _read_diagnostics(self) -> None:
        for file, line, message in _DIAGNOSTIC.findall(self.text):
            if not re.match(r"note:|in \S+$", message):
                self._add(self.name, file, line, message)
        for file, problems in _FILE_THEN_PROBLEMS.findall(self.text):
            for line, message in re.findall(r"(\d+):\d+ +(.*)", problems):
                self._add(self.name, file, line, " ".join(message.split()))
        for file, line, message in _BIOME.findall(self.text):
            self._add(self.name, file, line or "1", message)
        for file, line in _UNPARSED.findall(self.text):
            self._add(self.name, file, line, "The file can't be parsed.")
        for file in _UNFORMATTED.findall(self.text):
            self._add(self.name, file, "1", "The file is not formatted.")
        self.failures = list({(each.id, each.path, each.line, each.message): each for each in self.failures}.values())

    def _read_failed_tests(self) -> None:
        _, *parts = _FAILED_TEST.split(self.text)
        for test, account in zip(parts[::2], parts[1::2], strict=True):
            account = re.split(r"\n(?:\s*ok \d+|# Subtest|failures:)", account)[0]
            places = [(file, line) for file, line in _PLACE.findall(account) if self.locate(file)]
            # Python's tracebacks end with the deepest frame. The others start with it, after any heading.
            frames = [place for place in _PLACE.findall(account.partition("stack:")[2]) if place in places] or places
            message = _MESSAGE.search(account)
            if frames:
                file, line = frames[-1 if "Traceback" in account else 0]
                self._add(test, file, line, "".join(message.groups("")) if message else test, account.strip("\n"))

    def _without_go_events(self, output: str) -> Iterator[str]:
        """Take in the events of `go test -json`, and give the rest as text."""
        printed: dict[tuple[str, str], str] = {}
        for line in output.splitlines(keepends=True):
            try:
                event = json.loads(line) if line.startswith('{"') and '"Action"' in line else None
            except ValueError:
                event = None
            if event is None or "Test" not in event:
                yield event.get("Output", "") if event else line
                continue
            test = event.get("Package", ""), event["Test"]
            printed[test] = printed.get(test, "") + event.get("Output", "")
            if event["Action"] in ("pass", "fail", "skip"):
                self.counts[_OUTCOMES[event["Action"][:3]]] += 1
            if event["Action"] == "fail":
                self._add_go_failure(*test, printed[test])

    def _add_go_failure(self, package: str, test: str, printed: str) -> None:
        # Go names a file alone. Its folder is some tail of the package's import path.
        parts = package.split("/")
        for file, line in _PLACE.findall(printed):
            paths = (os.path.join(*parts[start:], file) for start in range(len(parts) + 1))
            if path := next(filter(self.locate, paths), None):
                message = re.search(r"(?:\.go:\d+: |(?=panic: ))(.*)", printed)
                self._add(f"{package}::{test}", path, line, message[1] if message else "Failed", printed)
                return

    def _add(self, test: str, file: str, line: str, message: str, traceback: str = "") -> None:
        if path := self.locate(file):
            failure = Failure(
                id=clip(test, 1000), phase="call", path=path, line=int(line), message=clip(message.strip(), 1000)
            )
            failure.traceback = clip(traceback, 2000) or None
            self.failures.append(failure)

    def locate(self, file: str) -> str | None:
        """A path from the top, if it names the repository's own code. Cargo spells paths from its workspace."""
        for folder in folders_above(self.folder):
            path = Path(os.path.normpath(self.top / folder / file))
            if path.is_relative_to(self.top) and os.path.isfile(path):
                own = path.relative_to(self.top)
                return own.as_posix() if {"node_modules", "site-packages"}.isdisjoint(own.parts) else None
        return None
