"""Running tests or a check before and after a refactoring, to see whether anything newly fails."""

import asyncio
import contextvars
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

from codegen.runtime import ToolError
from codeplane.git.program import Git
from codeplane.index.grammars import grammar_of
from codeplane.index.scan import list_files
from codeplane.paging import clip
from codeplane.progress import report
from codeplane.projects import is_test_file, is_within
from codeplane.refactor.previews import Preview, mentions
from codeplane.testing.check_runner import Request
from codeplane.testing.results import combined
from codeplane.testing.suite import Suite
from codeplane.text import listing
from generated.codeplane.models import Failure, RunResult

TESTS = "tests"
_SCRIPT_TEST = re.compile(r"(\.(test|spec)|/__tests__/.*)\.[cm]?[jt]sx?$")
_MOST_TARGETS = 200


class Proof:
    """Making one runs it on the code as it is."""

    def __init__(
        self, git: Git, preview: Preview, what: str, python: str | None, checks: str | None, timeout: float
    ) -> None:
        self._suite = Suite(git.workspace, python=python, checks=checks)
        self._check, self._timeout = None if what == TESTS else what, timeout
        self._preview = preview
        self._destinations = {old: new for new, old in preview.moves.items()}
        self._targets = [] if self._check else affected_tests(git, preview)
        report(f"Running {what} before the change")
        self._before = self._run(self._targets)
        if self._before.status in ("timeout", "crashed", "no_tests") or not (self._check or self._before.passed):
            said = self._before.output or _described(self._before.failures)
            message = f"Nothing was written. Even before the change, {what} could prove nothing: {self._before.status}."
            raise ToolError(f"{message}\n{said}".strip(), code="verification_failed")

    def conclude(self) -> str:
        """Run it on the changed code. Gives a sentence on the outcome, or raises if that is worse."""
        report(f"Running {self._check or TESTS} after the change")
        before, after = self._before, self._run([self._destinations.get(path, path) for path in self._targets])
        known = Counter(map(self._identity, before.failures))
        new = []
        for failure in after.failures:
            known[key := self._identity(failure)] -= 1
            new += [failure] if known[key] < 0 else []
        # With no failure to compare, one failing run can't be told from a worse one.
        is_opaque = after.status == "failed" and not (after.failures and before.failures)
        if new or is_opaque or after.passed < before.passed or after.status not in ("passed", "failed"):
            raise ToolError(
                f"The change was undone. Before it: {_counts(before)}. After it: {_counts(after)}.\n"
                + (_described(new) or after.output or ""),
                code="verification_failed",
            )
        return f"Nothing newly fails. Before: {_counts(before)}. After: {_counts(after)}."

    def _identity(self, failure: Failure) -> tuple[str, str]:
        """What stays the same of a failure when its file has moved, its line has shifted or it quotes the new name."""
        file, separator, test = failure.id.partition("::")
        is_test = bool(separator) or failure.phase != "call"
        text = self._destinations.get(file, file) + test if is_test else f"{failure.id} {failure.message}"
        if new_name := self._preview.request.get("new_name"):
            text = text.replace(new_name, self._preview.words[0])
        return text, failure.phase if is_test else self._destinations.get(failure.path, failure.path)

    def _run(self, targets: Sequence[str]) -> RunResult:
        async def run() -> RunResult:
            # Python and each package of scripts have runners of their own.
            groups = await self._suite.by_runner(targets) if targets else [[]]
            return combined(
                [(await self._suite.run_whole(Request(each), self._check, self._timeout))[0] for each in groups]
            )

        # The caller's thread may have a running loop, as a notebook's has.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, run()).result()


def affected_tests(git: Git, preview: Preview) -> list[str]:
    """The test files that name a changed file, however indirectly. Empty, for all, if that can't be told.

    A mention of a module's name stands in for an import, which errs on the side of more tests.
    """
    changed = {change.path for change in preview.changes if change.before}
    doubtful = [*(each.path for each in preview.problems), *(each.path for each in preview.leftovers)]
    reached = changed | set(filter(grammar_of, doubtful))
    reached -= preview.moves.keys()
    fresh = set(reached)
    while modules := [path for path in fresh if not _is_test(path) and not path.endswith("conftest.py")]:
        hits = [hit for hit in mentions(git, sorted(set(map(_module_name, modules)))) if grammar_of(hit.path)]
        for module in modules:
            name = _module_name(module).encode()
            if module in changed and not (
                grammar_of(module) and any(name in each.text and each.path != module for each in hits)
            ):
                return []  # It is loaded in some way that no name shows.
        fresh = {hit.path for hit in hits} - reached
        reached |= fresh
    shared = [str(PurePosixPath(path).parent) for path in reached if path.endswith("conftest.py")]
    files = (file for file in list_files(git) if _is_test(file) and (git.workspace.top / file).exists())
    tests = [file for file in files if file in reached or any(is_within(file, folder) for folder in shared)]
    return tests if len(tests) <= _MOST_TARGETS else []


def _is_test(path: str) -> bool:
    return is_test_file(path) or bool(_SCRIPT_TEST.search(f"/{path}"))


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return (file.parent.name if file.stem in ("__init__", "__main__", "index") else "") or file.stem


def _counts(result: RunResult) -> str:
    if not result.total:
        return f"{result.status}, with {len(result.failures)} findings"
    return f"{result.passed} passed, {result.failed + result.errors} failed"


def _described(failures: Sequence[Failure]) -> str:
    lines = [f"{each.id} ({each.path}:{each.line}): {clip(each.message, 300)}" for each in failures[:5]]
    return "\n".join([*lines, *([f"Also: {listing([each.id for each in failures[5:]])}"] if failures[5:] else [])])
