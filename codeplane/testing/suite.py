"""Discovering and running tests, and remembering each caller's last run."""

import asyncio
import os
import shlex
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, NonNegativeInt, ValidationError

from codegen.runtime import InvalidInput, NotFound, ToolError
from codeplane.paging import Budget, Cursors, clip, fingerprint, remaining, stale_cursor
from codeplane.process import missing_engine
from codeplane.progress import Progress, reporting
from codeplane.projects import is_within
from codeplane.storage import Stored, save
from codeplane.testing.check_runner import Request, run_check
from codeplane.testing.checks import configured_checks
from codeplane.testing.grouping import grouped
from codeplane.testing.results import NO_TESTS, PASSED, USAGE_ERROR, combined, result_of
from codeplane.testing.runner import Run, run_pytest
from codeplane.testing.selection import Selection, listed_name
from codeplane.testing.watching import watching
from codeplane.text import excerpt, listing, shown
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import CollectedTest, DeclaredCheck, Discovery, Failure, Paging, RunResult

_Record = TypeVar("_Record", bound=Stored)
# pytest reports each test, so only a long silence needs filling.
_QUIET_SECONDS = 5
_CURSORS = Cursors(tuple[str, NonNegativeInt])


class _LastRun(Stored):
    version: Literal[1] = 1
    id: str
    result: RunResult
    to_rerun: list[str]


class _LastDiscovery(Stored):
    version: Literal[1] = 1
    id: str
    checks: list[DeclaredCheck] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    errors: list[Failure]
    tests: list[CollectedTest]


class Suite:
    """The tests of one workspace, as `owner` sees them."""

    def __init__(
        self, place: Place, *, python: str | None = None, owner: str | None = None, checks: str | None = None
    ) -> None:
        """`checks` is the server's setting of that name."""
        self._workspace = Workspace.of(place)
        self._python = python
        self._owner = owner
        self._configured = configured_checks(checks)

    async def discover(
        self,
        paths: Sequence[str] | None = None,
        *,
        keyword: str | None = None,
        markers: str | None = None,
        timeout_seconds: float = 600,
        checks_only: bool = False,
        limit: int = 20,
        cursor: str | None = None,
    ) -> Discovery:
        """List the declared checks, and collect the tests. Later pages come from the same collection."""
        question = (paths, keyword, markers, checks_only)
        if cursor:
            run_id, done = _CURSORS.read(question, cursor)
            found = self._recall(_LastDiscovery)
            if found is None or found.id != run_id:
                raise stale_cursor("The list of tests")
        else:
            done, found = 0, await self._discover(paths, _filters(keyword, markers), timeout_seconds, checks_only)
            save(self._file(_LastDiscovery), found)
        parts: list[Sequence[object]] = [found.errors, found.checks, found.tests]
        first_error, first_check, first_test = remaining(parts, done)
        budget = Budget(self._workspace.room)
        warnings = budget.items(found.warnings, 10)
        errors, checks = budget.items(found.errors[first_error:]), budget.items(found.checks[first_check:])
        tests = budget.items(found.tests[first_test:], limit)
        done += len(errors) + len(checks) + len(tests)
        more = _CURSORS.write(question, (found.id, done)) if done < sum(map(len, parts)) else None
        return Discovery(
            total_errors=len(found.errors),
            errors=errors,
            checks=checks or None,
            warnings=warnings or None,
            results=tests,
            pagination=Paging(next_cursor=more, total_estimate=len(found.tests)),
        )

    async def _discover(
        self, paths: Sequence[str] | None, filters: list[str], timeout: float, checks_only: bool
    ) -> _LastDiscovery:
        selection = await self._select()
        declared, warnings = selection.checks
        checks = [
            DeclaredCheck(name=listed_name(each), command=excerpt(each.script or shlex.join(each.command)))
            for each in declared
        ]
        narrowed = bool(paths or filters) and not checks_only
        found = _LastDiscovery(
            id=uuid.uuid4().hex, checks=[] if narrowed else checks, warnings=warnings, errors=[], tests=[]
        )
        if checks_only or not (paths or selection.has_python):
            return found
        try:
            async for run in self._pytest(selection, paths, ["--collect-only", "-qq", *filters], timeout):
                if run.status is None:
                    raise ToolError(f"Collection was ended after {timeout:g} seconds.", code="timeout")
                if run.status not in (PASSED, NO_TESTS) and not run.tally.failures:
                    raise ToolError(f"pytest failed while collecting:\n{run.output}", code="collection_failed")
                found.errors += run.tally.failures
                found.tests += run.tally.tests
        except ToolError as error:
            # A repository that has its own checks may have no use for pytest.
            if error.code != "engine_missing" or not found.checks:
                raise
            found.warnings.append(error.message)
        return found

    async def run(
        self,
        paths: Sequence[str] | None = None,
        *,
        keyword: str | None = None,
        markers: str | None = None,
        failed_only: bool = False,
        fail_fast: bool = False,
        check: str | None = None,
        fix: bool = False,
        group_failures: bool = True,
        timeout_seconds: float = 600,
        cursor: str | None = None,
        progress: Progress | None = None,
    ) -> RunResult:
        """Run the tests, or one declared check. Cancelling the task ends the whole process group."""
        if cursor:
            run_id, done = _CURSORS.read(("run", group_failures), cursor)
            last = self._recall(_LastRun)
            if last is None or last.id != run_id:
                raise stale_cursor("The last run")
            return self._page(last, done, group_failures)
        if fix and not check:
            raise InvalidInput("fix needs a check, such as ruff, ruff:format, eslint or prettier.")
        async with reporting(progress, _QUIET_SECONDS if check is None else 1), watching(self._workspace) as changed:
            request = Request(paths or (), keyword, fail_fast, fix)
            only = self._failed_before() if failed_only else None
            result, to_rerun = await self.run_whole(request, check, timeout_seconds, markers=markers, only=only)
        result.changed_files = Budget(4000).items(map(shown, changed)) or None
        if len(changed) > len(result.changed_files or ()):
            result.warnings = [*(result.warnings or ()), f"{len(changed)} files changed. git_status lists them."]
        last = _LastRun(id=uuid.uuid4().hex, result=result, to_rerun=list(dict.fromkeys(to_rerun)))
        save(self._file(_LastRun), last)
        return self._page(last, 0, group_failures)

    async def run_whole(
        self,
        request: Request,
        name: str | None,
        timeout: float,
        *,
        markers: str | None = None,
        only: list[str] | None = None,
    ) -> tuple[RunResult, list[str]]:
        """A result with every failure, and the tests that `failed_only` should run next. Nothing is remembered."""
        selection = await self._select()
        split = [target.partition("::") for target in request.targets]
        files = [selection.existing(path) for path, _, _ in split]
        check = selection.check(name, files) if name else selection.js_runner(files or self._homes(only or ()))
        if check is None:
            options = _filters(request.keyword, markers) + (["--exitfirst"] if request.fail_fast else [])
            return await self._run_tests(selection, request.targets, options, only, timeout)
        if markers or (only and not check.runs_js_tests):
            raise InvalidInput(f"markers is for pytest, and failed_only for tests. Leave them out for {check.name}.")
        targets = [file + separator + test for file, (_, separator, test) in zip(files, split, strict=True)]
        if only:
            targets = [each for each in only if any(is_within(each.partition("::")[0], file) for file in files or ".")]
            if not targets:
                raise NotFound("None of your last run's failures is in these paths.", code="no_failures")
        python = selection.projects.interpreter(check.folder, self._python)
        result = await run_check(self._workspace, check, replace(request, targets=targets), python, timeout)
        if check.runs_js_tests:
            return result, [failure.id for failure in result.failures if failure.id != check.name]
        return result, earlier.to_rerun if (earlier := self._recall(_LastRun)) else []

    async def by_runner(self, files: Sequence[str]) -> list[list[str]]:
        """Test files, in groups that one call of `run_whole` can take."""
        selection = await self._select()
        groups: dict[object, list[str]] = {}
        for file in files:
            groups.setdefault(None if file.endswith(".py") else selection.js_runner([file]), []).append(file)
        return list(groups.values())

    async def _run_tests(
        self,
        selection: Selection,
        paths: Sequence[str] | None,
        options: list[str],
        only: list[str] | None,
        timeout: float,
    ) -> tuple[RunResult, list[str]]:
        """The result, and the tests that `failed_only` should run next."""
        targets = paths or (self._homes(only) if only else None)
        runs = [run async for run in self._pytest(selection, targets, options, timeout, only)]
        result = combined([result_of(run, timeout) for run in runs])
        if result.status == "no_tests" and (checks := selection.checks[0]) and not paths and not options:
            result.warnings = [f"To run one of these, give it as check: {listing(list(map(listed_name, checks)))}."]
        to_rerun = [failure.id for failure in result.failures]
        if only and (paths or options or result.status in ("timeout", "crashed")):
            # A failure that this run never reached is still a failure.
            finished = {name for run in runs for name in run.tally.finished}
            reached = finished | {name.partition("::")[0] for name in finished}
            to_rerun += [name for name in only if name not in reached]
        return result, to_rerun

    def _page(self, last: _LastRun, done: int, group_failures: bool) -> RunResult:
        budget = self._workspace.budget(len(last.result.model_dump_json(exclude={"failures"}).encode()))
        entries = grouped(last.result.failures) if group_failures else last.result.failures
        failures = budget.items(failure.model_copy(update={"id": clip(failure.id, 2000)}) for failure in entries[done:])
        done += len(failures)
        more = _CURSORS.write(("run", group_failures), (last.id, done)) if done < len(entries) else None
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
        return [file for file in files if (self._workspace.top / file).exists()]

    async def _select(self) -> Selection:
        selection = Selection(self._workspace, self._configured)
        # Listing the files runs git, which must not block the event loop.
        await asyncio.to_thread(lambda: selection.checks)
        return selection

    async def _pytest(
        self,
        selection: Selection,
        targets: Sequence[str] | None,
        options: list[str],
        timeout: float,
        only: list[str] | None = None,
    ) -> AsyncIterator[Run]:
        """One run for each project that holds some of the targets, with that project's interpreter."""
        deadline = time.monotonic() + timeout
        for project, arguments in selection.pytest_arguments(targets).items():
            python = selection.projects.interpreter(project, self._python)
            if python is None:
                raise missing_engine(self._python or "a Python interpreter", "Name one with --python.")
            run = await run_pytest(
                self._workspace,
                project,
                python,
                [*options, *arguments],
                timeout=deadline - time.monotonic(),
                packages=selection.packages(project),
                only=only,
            )
            if run.status == USAGE_ERROR and not run.tally.failures:
                run.tally.fail_to_start(run.output)
                if not run.tally.failures:
                    raise InvalidInput(f"pytest refused to run:\n{run.output}", code="pytest_usage")
            yield run
            if run.status is None or (run.tally.failures and "--exitfirst" in options):
                return

    def _file(self, kind: type[Stored]) -> Path:
        folder = "test-runs" if kind is _LastRun else "test-lists"
        return self._workspace.private / folder / f"{fingerprint(self._owner, 64)}.json"

    def _recall(self, kind: type[_Record]) -> _Record | None:
        try:
            return kind.model_validate_json(self._file(kind).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None


def _filters(keyword: str | None, markers: str | None) -> list[str]:
    # The leading space keeps pytest from reading an option, or a file of arguments ('@file').
    return [word for flag, text in (("-k", keyword), ("-m", markers)) if text for word in (flag, f" {text}")]
