"""A pytest plugin that writes what happens as JSON lines.

It is loaded by the interpreter of the repository under test, so it needs only pytest and runs on Python 3.8. It has
this folder to itself because the folder is put on that interpreter's path.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import signal
import sys
from typing import Any

import pytest

_TEXT_LIMIT = 20_000


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--codeplane-events", help="Append a line of JSON to this file for each event.")
    parser.addoption("--codeplane-select", help="Run only the tests that this JSON file lists.")
    parser.addoption("--codeplane-packages", default="", help="Report where these packages are imported from.")


def pytest_configure(config: pytest.Config) -> None:
    # An xdist worker's reports reach the controller, which writes them.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Reporter(config), "codeplane-reporter")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("codeplane_select"):
        with open(config.getoption("codeplane_select"), encoding="utf-8") as file:
            wanted = set(json.load(file))
        items[:] = [item for item in items if any(node.nodeid in wanted for node in item.listchain())]


class _Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._parent = os.getppid()
        self._process = os.getpid()
        # Held open from the start, since a test may replace `open` or the file system.
        self._events = open(config.getoption("codeplane_events"), "ab", buffering=0)  # noqa: SIM115

    def pytest_unconfigure(self) -> None:
        self._events.close()

    def _write(self, event: str, **fields: object) -> None:
        self._events.write(json.dumps({"event": event, **fields}).encode() + b"\n")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._config.option.collectonly:
            for item in session.items:
                line = item.location[1]
                self._write("test", id=item.nodeid, line=line + 1 if line is not None and line >= 0 else None)
        self._write("collected", total=len(session.items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._write("collected", total=len(ids))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._write("failure", phase="collect", **_describe(report))

    def pytest_runtest_logstart(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        # A server that was killed could not end this run.
        if os.getpid() == self._process == os.getpgrp() and os.getppid() != self._parent:
            os.killpg(self._process, signal.SIGKILL)
        self._write("start", id=nodeid, line=None if location[1] is None else location[1] + 1)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            known = report.when in ("setup", "call", "teardown")
            self._write("failure", phase=report.when if known else "crash", **_describe(report))
            if not known:
                self._write("finish", id=report.nodeid)
        elif report.skipped and not hasattr(report, "context"):
            self._write("skip", id=report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._write("finish", id=nodeid)

    def pytest_sessionfinish(self) -> None:
        origins = {}
        for name in filter(None, self._config.getoption("codeplane_packages").split(",")):
            with contextlib.suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(name)
                if spec and spec.origin and name not in getattr(sys, "stdlib_module_names", ()):
                    origins[name] = os.path.realpath(spec.origin)
        stats = getattr(self._config.pluginmanager.get_plugin("terminalreporter"), "stats", {})
        counts = {
            outcome: sum(getattr(report, "count_towards_summary", True) for report in reports)
            for outcome, reports in stats.items()
        }
        self._write("end", packages=origins, counts=counts)


def _describe(report: Any) -> dict[str, object]:
    crash = getattr(report.longrepr, "reprcrash", None)
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", ())
    places = [getattr(entry, "reprfileloc", None) for entry in entries]
    return {
        "id": report.nodeid,
        "message": _shorten(crash.message) if crash else "",
        "frames": [(str(place.path), place.lineno) for place in [*places, crash] if place],
        "traceback": _shorten(report.longreprtext),
        "output": _shorten("".join(text for _, text in report.sections)),
    }


def _shorten(text: str) -> str:
    half = _TEXT_LIMIT // 2
    return text if len(text) <= _TEXT_LIMIT else f"{text[:half]}\n...\n{text[-half:]}"
