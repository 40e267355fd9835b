"""Running one declared check."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio

from codegen.runtime import InvalidInput
from codeplane import progress
from codeplane.cancellation import raise_if_cancelled
from codeplane.paging import clip
from codeplane.process import end_group, missing_engine, start
from codeplane.projects import folders_above, is_within
from codeplane.testing.checks import Check
from codeplane.testing.javascript import hook_variables, read_reports
from codeplane.testing.reports import Report
from codeplane.testing.runner import project_environment
from codeplane.text import shown
from codeplane.workspace import Workspace
from generated.codeplane.models import RunResult

_KEPT_BYTES = 8 << 20


@dataclass(frozen=True)
class Request:
    """How the caller wants a check run."""

    # Paths from the top. For Vitest and Jest they may be test ids.
    targets: Sequence[str] = ()
    keyword: str | None = None
    fail_fast: bool = False
    fix: bool = False


def _command_of(workspace: Workspace, check: Check, request: Request) -> list[str]:
    """Each argument is one word of the command, and none can be read as an option."""
    command = check.fixing if request.fix else check.command
    if command is None:
        raise InvalidInput(f"{check.name} has no fixes to apply. A script or a target runs as written, without fix.")
    if check.runs_js_tests:
        return list(command)
    paths, keyword = [path for path in request.targets if path != check.folder], request.keyword
    if paths and (check.targets is None or not all(is_within(path, check.folder) for path in paths)):
        raise InvalidInput(f"{check.name} can't be narrowed to these paths. Give only its folder, {check.folder}.")
    if request.fail_fast or any("::" in path for path in paths):
        raise InvalidInput(f"fail_fast and test ids are for pytest, Vitest and Jest, not for {check.name}.")
    if keyword and (check.filter_flag is None or keyword.startswith("-")):
        raise InvalidInput(f"{check.name} can't be narrowed by this keyword.")
    selection = [check.filter_flag, keyword] if check.filter_flag and keyword else []
    targets = [f"./{os.path.relpath(workspace.top / path, workspace.top / check.folder)}" for path in paths]
    return [*command, *selection, *(targets or check.targets or ())]


async def run_check(
    workspace: Workspace, check: Check, request: Request, python: str | None, timeout: float
) -> RunResult:
    command, folder = _command_of(workspace, check, request), workspace.top / check.folder
    env = project_environment(workspace, check.folder, python) | {"CI": "1", "NO_COLOR": "1"}
    programs = (
        workspace.work_tree / above / "node_modules/.bin" for above in folders_above(workspace.prefix + check.folder)
    )
    env["PATH"] = os.pathsep.join([*(str(each) for each in programs if each.is_dir()), env["PATH"]])
    program = shutil.which(str(folder / command[0]) if os.sep in command[0] else command[0], path=env["PATH"])
    if program is None:
        raise missing_engine(command[0], "Install it in the project, or on the server's PATH.")
    progress.report(f"Running {check.name}")
    began = time.monotonic()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryDirectory(prefix="codeplane-") as scratch:
        narrowed = request if check.runs_js_tests else Request()
        targets = [target for target in narrowed.targets if target != check.folder]
        env |= hook_variables(
            workspace.top,
            Path(scratch),
            env.get("NODE_OPTIONS", ""),
            targets,
            narrowed.keyword,
            fail_fast=narrowed.fail_fast,
        )
        process = start([program, *command[1:]], folder, env, stdout=output, stderr=subprocess.STDOUT)
        try:
            while (status := process.poll()) is None and time.monotonic() - began < timeout:
                raise_if_cancelled()
                await anyio.sleep(0.02)
        finally:
            end_group(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _KEPT_BYTES))
        report = Report(workspace.top, check.folder, check.name)
        # A minified line would make the patterns slow.
        lines = (line if line.startswith(b'{"') else line[:1000] for line in output.read().split(b"\n"))
        known = await anyio.to_thread.run_sync(read_reports, Path(scratch), report)
        await anyio.to_thread.run_sync(partial(report.read, shown(b"\n".join(lines)), tests_are_known=known))
    if check.lists_problems and report.text.strip() and not request.fix:
        status = status or 1
    failures = report.failures if status != 0 else []
    passed, failed, skipped = (report.counts[outcome] for outcome in ("passed", "failed", "skipped"))
    ran_nothing = (
        bool(targets or narrowed.keyword) and not (passed or failed or failures) and (known or "No test" in report.text)
    )
    return RunResult(
        status="timeout"
        if status is None
        else "crashed"
        if status < 0
        else "no_tests"
        if ran_nothing
        else "failed"
        if status
        else "passed",
        total=passed + failed + skipped,
        passed=passed,
        failed=failed,
        errors=report.counts["error"] if failed else len(failures),
        skipped=skipped,
        duration_seconds=round(time.monotonic() - began, 3),
        exit_status=status,
        failures=failures,
        # The patterns may have missed a failure, so the end of the output is always given.
        output=clip(report.text[-20_000:].strip(), 4000 if status != 0 and not failures else 1000) or None,
    )
