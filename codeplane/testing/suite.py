"""Discovering and running tests, and remembering each caller's last run."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import NonNegativeInt, ValidationError

from codegen.runtime import InvalidInput, NotFound, ToolError
from codeplane.paging import Budget, Cursors, clip, fingerprint, remaining, stale_cursor
from codeplane.process import missing_engine
from codeplane.storage import Stored, save
from codeplane.testing.interpreter import find_interpreter
from codeplane.testing.runner import Progress, Run, run_pytest
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import CollectedTest, Discovery, Failure, Paging, RunResult

_Record = TypeVar("_Record", bound=Stored)
_CURSORS = Cursors(tuple[str, NonNegativeInt])
# pytest's exit statuses.
_PASSED, _FAILED, _INTERRUPTED, _USAGE_ERROR, _NO_TESTS = 0, 1, 2, 4, 5


class _LastRun(Stored):
    version: Literal[1] = 1
    id: str
    result: RunResult
    to_rerun: list[str]


class _LastDiscovery(Stored):
    version: Literal[1] = 1
    id: str
    errors: list[Failure]
    tests: list[CollectedTest]


class Suite:
    """The tests of one workspace, as `owner` sees them."""

    def __init__(self, place: Place, *, python: str | None = None, owner: str | None = None) -> None:
        self._workspace = Workspace.of(place)
        self._python = python
        self._owner = owner

    async def discover(
        self,
        paths: Sequence[str] | None = None,
        *,
        keyword: str | None = None,
        markers: str | None = None,
        timeout_seconds: float = 600,
        limit: int = 20,
        cursor: str | None = None,
    ) -> Discovery:
        """Collect the tests. Later pages come from the same collection."""
        arguments = self._selection(paths, keyword, markers)
        if cursor:
            run_id, done = _CURSORS.read(arguments, cursor)
            found = self._recall(_LastDiscovery)
            if found is None or found.id != run_id:
                raise stale_cursor("The list of tests")
        else:
            run = await self._pytest(["--collect-only", "-qq", *arguments], timeout_seconds)
            if run.status is None:
                raise ToolError(f"Collection was ended after {timeout_seconds:g} seconds.", code="timeout")
            if run.status not in (_PASSED, _NO_TESTS) and not run.tally.failures:
                raise ToolError(f"pytest failed while collecting:\n{run.output}", code="collection_failed")
            done, found = 0, _LastDiscovery(id=uuid.uuid4().hex, errors=run.tally.failures, tests=run.tally.tests)
            save(self._file(_LastDiscovery), found)
        first_error, first_test = remaining([found.errors, found.tests], done)
        budget = Budget(self._workspace.room)
        errors, tests = budget.items(found.errors[first_error:]), budget.items(found.tests[first_test:], limit)
        done += len(errors) + len(tests)
        more = _CURSORS.write(arguments, (found.id, done)) if done < len(found.errors) + len(found.tests) else None
        pagination = Paging(next_cursor=more, total_estimate=len(found.tests))
        return Discovery(total_errors=len(found.errors), errors=errors, results=tests, pagination=pagination)

    async def run(
        self,
        paths: Sequence[str] | None = None,
        *,
        keyword: str | None = None,
        markers: str | None = None,
        failed_only: bool = False,
        fail_fast: bool = False,
        timeout_seconds: float = 600,
        cursor: str | None = None,
        progress: Progress | None = None,
    ) -> RunResult:
        """Run the tests. Cancelling the task ends pytest's whole process group."""
        if cursor:
            run_id, done = _CURSORS.read("run", cursor)
            last = self._recall(_LastRun)
            if last is None or last.id != run_id:
                raise stale_cursor("The last run")
            return self._page(last, done)
        arguments = self._selection(paths, keyword, markers) + (["--exitfirst"] if fail_fast else [])
        only = self._failed_before() if failed_only else None
        if only and not paths:
            arguments += self._homes(only)
        run = await self._pytest(arguments, timeout_seconds, only, progress)
        result = _result(run, timeout_seconds)
        to_rerun = [failure.id for failure in result.failures]
        if only and (paths or keyword or markers or fail_fast or result.status in ("timeout", "crashed")):
            # A failure that this run never reached is still a failure.
            reached = run.tally.finished | {name.partition("::")[0] for name in run.tally.finished}
            to_rerun += [name for name in only if name not in reached]
        last = _LastRun(id=uuid.uuid4().hex, result=result, to_rerun=list(dict.fromkeys(to_rerun)))
        save(self._file(_LastRun), last)
        return self._page(last, 0)

    def _page(self, last: _LastRun, done: int) -> RunResult:
        budget = Budget(self._workspace.room - len((last.result.output or "").encode()) * 2)
        ahead = (failure.model_copy(update={"id": clip(failure.id, 2000)}) for failure in last.result.failures[done:])
        failures = budget.items(ahead)
        done += len(failures)
        more = _CURSORS.write("run", (last.id, done)) if done < len(last.result.failures) else None
        return last.result.model_copy(update={"failures": failures, "next_cursor": more})

    def _failed_before(self) -> list[str] | None:
        last = self._recall(_LastRun)
        if last is None or not last.to_rerun:
            raise NotFound("Your last run left no failures to run again. Leave out failed_only.", code="no_failures")
        # A broken conftest.py failed every test.
        return None if any(os.path.basename(name) in ("", "conftest.py") for name in last.to_rerun) else last.to_rerun

    def _homes(self, test_ids: Sequence[str]) -> list[str]:
        """The files of some tests. pytest would refuse the id of one that has since been renamed."""
        files = dict.fromkeys(name.partition("::")[0] for name in test_ids)
        return [f"./{file}" for file in files if (self._workspace.top / file).exists()]

    def _selection(self, paths: Sequence[str] | None, keyword: str | None, markers: str | None) -> list[str]:
        # The leading space and './' keep pytest from reading an option, or a file of arguments ('@file').
        arguments = [word for flag, text in (("-k", keyword), ("-m", markers)) if text for word in (flag, f" {text}")]
        for target in paths or ():
            path, separator, test = target.partition("::")
            file = self._workspace.relative(path)
            if not (self._workspace.top / file).exists():
                raise NotFound(f"There is no file or folder {path!r}.")
            arguments.append(f"./{file}{separator}{test}")
        return arguments

    async def _pytest(
        self, arguments: list[str], timeout: float, only: list[str] | None = None, progress: Progress | None = None
    ) -> Run:
        python = find_interpreter(self._workspace.top, self._python)
        if python is None:
            raise missing_engine(self._python or "a Python interpreter", "Name one with --python.")
        run = await run_pytest(self._workspace, python, arguments, timeout=timeout, only=only, progress=progress)
        if run.status == _USAGE_ERROR and not run.tally.failures:
            run.tally.fail_to_start(run.output)
            if not run.tally.failures:
                raise InvalidInput(f"pytest refused to run:\n{run.output}", code="pytest_usage")
        return run

    def _file(self, kind: type[Stored]) -> Path:
        folder = "test-runs" if kind is _LastRun else "test-lists"
        return self._workspace.private / folder / f"{fingerprint(self._owner, 64)}.json"

    def _recall(self, kind: type[_Record]) -> _Record | None:
        try:
            return kind.model_validate_json(self._file(kind).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None


def _result(run: Run, timeout: float) -> RunResult:
    tally = run.tally
    if run.status is None:
        status = "timeout"
        tally.interrupt("timeout", f"Still running when the run was ended, after {timeout:g} seconds.", "")
    elif tally.running or (not tally.ended and run.status != _USAGE_ERROR):
        status = "crashed"
        how = f"was killed by signal {-run.status}" if run.status < 0 else f"exited with status {run.status}"
        tally.interrupt("crash", f"pytest {how} during this test.", run.output)
    elif tally.failures or run.status in (_FAILED, _INTERRUPTED):
        status = "failed"
    else:
        status = {_PASSED: "passed", _NO_TESTS: "no_tests"}.get(run.status, "crashed")
    return RunResult.model_validate(
        {
            "status": status,
            "total": tally.total,
            "passed": tally.count("passed"),
            "failed": tally.count("failed"),
            "errors": tally.count("error"),
            "skipped": tally.count("skipped"),
            "duration_seconds": round(run.seconds, 3),
            "failures": tally.failures,
            "output": run.output if status != "passed" and not tally.failures else None,
        }
    )
