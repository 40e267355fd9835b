"""Vitest and Jest: choosing their tests, and reading the JSON report that both write."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from codegen.runtime import InvalidInput
from codeplane.testing.reports import Report

RUNNERS = ("vitest", "jest")
_HOOK = Path(__file__).with_name("plugin") / "report_tests.cjs"
_NESTING = " > "


def hook_variables(
    top: Path, folder: Path, inherited: str, targets: Sequence[str], keyword: str | None, *, fail_fast: bool
) -> dict[str, str]:
    """The variables that make a runner report to `folder`. A target is a path, or `path::suite > test`."""
    files = list(dict.fromkeys(str(top / target.partition("::")[0]) for target in targets))
    tests = [target.partition("::")[2] for target in targets]
    if keyword and any(tests):
        raise InvalidInput("Vitest and Jest take one pattern for names, so give either test ids or keyword.")
    # With a whole file among the targets, a pattern would hide that file's tests.
    names = ("( | > )".join(map(_escaped, test.split(_NESTING))) for test in tests)
    pattern = rf"^\s*({'|'.join(names)})$" if tests and all(tests) else keyword
    options = [*([f"--testNamePattern={pattern}"] if pattern else []), *(["--bail=1"] if fail_fast else [])]
    settings = {
        "folder": str(folder),
        "vitest": [*options, *(f"{file}/" if Path(file).is_dir() else file for file in files)],
        "jest": [*options, *(f"^{_escaped(file)}(/|$)" for file in files)],
    }
    hook = json.dumps(str(_HOOK), ensure_ascii=False)
    return {"CODEPLANE_JS_TESTS": json.dumps(settings), "NODE_OPTIONS": f"{inherited} --require {hook}".strip()}


def read_reports(folder: Path, report: Report) -> bool:
    """Count and list the tests of each runner that finished. False if none did."""
    files = sorted(folder.glob("*.json"))
    try:
        results = [each for file in files for each in json.loads(file.read_bytes())["testResults"]]
    except (ValueError, KeyError):
        return False
    for result in results:
        _read_file(result, report)
    return bool(files)


def _read_file(result: dict[str, Any], report: Report) -> None:
    file, tests = report.locate(result["name"]) or result["name"], result["assertionResults"]
    for test in tests:
        # The totals at the top of older reports count a skipped test as passed.
        report.counts[test["status"] if test["status"] in ("passed", "failed") else "skipped"] += 1
        if test["status"] == "failed":
            name = _NESTING.join([*filter(None, test["ancestorTitles"]), test["title"]])
            line = (test.get("location") or {}).get("line")
            report.add_test(f"{file}::{name}", "call", "\n".join(test["failureMessages"] or ()), line)
    if result["status"] == "failed" and all(test["status"] != "failed" for test in tests):
        report.counts["error"] += 1
        report.add_test(file, "setup" if tests else "collect", result.get("message") or "", None)


def _escaped(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)
