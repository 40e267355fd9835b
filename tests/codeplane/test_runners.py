"""Vitest, Jest and formatters. The oracle for every count is the runner's own summary."""

import json
import os
import re
import subprocess
import sys

import pytest

from generated.codeplane.registry import tool_registry

long = pytest.mark.long

CART = """\
    describe("Cart (big)", () => {
      test("adds", () => { console.log("3 passed, 2 failed"); });
      test("adds twice", () => { expect(1).toBe(2); });
      test.skip("later", () => {});
      test.todo("some day");
      test.each([1, 2, 3])("holds %i", (count) => { expect(count).toBe(1); });
    });
    """
FILES = {
    "t/cart.test.js": CART,
    "t/other.test.js": 'test("adds", () => {});\n',
    "t/broken.test.js": "throw new Error('no luck');\n",
}


def summary(line):
    return {outcome: int(count) for count, outcome in re.findall(r"(\d+) (\w+)", line)}


@long
@pytest.mark.parametrize(("runner", "command"), [("vitest", "vitest run --globals"), ("jest", "jest")])
def test_counts_are_the_runners_own_and_one_file_or_test_can_be_run(repo, tools, install, runner, command):
    install(runner)
    scripts = {"test": "echo 9 passed && npm run unit", "unit": command}
    repo.write({**FILES, "package.json": json.dumps({"scripts": scripts}), "Makefile": "all:\n\tnpm test\n"})
    repo.write({"vitest.config.mjs": "export default {test: {globals: true}}"} if runner == "vitest" else {})
    own = subprocess.run(
        ["npm", "test"], cwd=repo.path, capture_output=True, text=True, env=os.environ | {"NO_COLOR": "1"}
    )
    counts = summary(re.search(r"^ *Tests:? .*", own.stdout + own.stderr, re.MULTILINE)[0])
    expected = (counts["passed"], counts["failed"], counts["skipped"] + counts["todo"], 1)
    for arguments in ({"check": "make:all"}, {}):
        result = tools("test_run", group_failures=False, **arguments)
        assert (result["passed"], result["failed"], result["skipped"], result["errors"]) == expected == (3, 3, 2, 1)
    assert sorted((each["id"], each.get("line")) for each in result["failures"])[1:] == [
        ("t/cart.test.js::Cart (big) > adds twice", 3),
        ("t/cart.test.js::Cart (big) > holds 2", 6),
        ("t/cart.test.js::Cart (big) > holds 3", 6),
    ]

    def run(**arguments):
        result = tools("test_run", **arguments)
        return result["status"], result["passed"], result["failed"]

    assert run(paths=["t/cart.test.js"], failed_only=True) == ("failed", 0, 3)
    assert run(paths=["t/other.test.js"], check="npm:test") == ("passed", 1, 0)
    assert run(paths=["t/cart.test.js::Cart (big) > adds"]) == ("passed", 1, 0)
    assert run(paths=["t/cart.test.js"], keyword="absent") == ("no_tests", 0, 0)


def test_script_tests_without_a_runner_are_a_clear_error(repo, tools):
    repo.write(FILES)
    assert tools.code("test_run", paths=["t/cart.test.js"]) == "engine_missing"


@long
def test_counts_are_pytests_own(repo, tools):
    tests = """\
        import pytest
        @pytest.fixture
        def untidy():
            yield
            raise ValueError
        def test_passes_then_errs(untidy): ...
        def test_fails_then_errs(untidy): assert 0
        def test_parts(subtests):
            for number in range(3):
                with subtests.test(number=number): assert number == 0
        """
    repo.write({"test_a.py": tests, "test_b.py": "import pytest\npytest.importorskip('absent')\n"})
    own = subprocess.run([sys.executable, "-Bm", "pytest", "-pno:cacheprovider"], cwd=repo.path, capture_output=True)
    counts, result = summary(own.stdout.decode().splitlines()[-1]), tools("test_run")
    assert {name: result[name] for name in ("passed", "failed", "errors", "skipped")}.items() <= counts.items()


def test_a_formatter_and_a_linter_report_until_told_to_fix_and_can_be_undone(repo, tools):
    repo.commit({"ruff.toml": "", "a.py": "import os\nx=1\n", "b.py": "y=1\n"})
    repo.write({"a.py": "import os\nx=2\n"})
    found = tools("test_run", check="ruff:format")
    assert ([each["path"] for each in found["failures"]], found.get("changed_files")) == (["a.py", "b.py"], None)
    assert tools("test_run", check="ruff", fix=True, paths=["a.py"])["changed_files"] == ["a.py"]
    formatted = tools.respond("test_run", check="ruff:format", fix=True)
    assert (repo.read("a.py"), repo.read("b.py")) == ("x = 2\n", "y = 1\n")
    tools("file_edit", undo=formatted["meta"]["request_id"])
    assert (repo.read("a.py"), repo.read("b.py")) == ("x=2\n", "y=1\n")
    assert tools.code("test_run", fix=True) == "invalid_input"


@long
def test_prettier_formats_one_file(repo, tools, install):
    install("prettier")
    repo.write({"package.json": '{"devDependencies": {"prettier": "*"}}', "a.ts": "let a=1", "b.ts": "let b=1"})
    assert [each["path"] for each in tools("test_run", check="prettier", paths=["a.ts"])["failures"]] == ["a.ts"]
    assert tools("test_run", check="prettier", paths=["a.ts"], fix=True)["changed_files"] == ["a.ts"]
    assert repo.read("a.ts") == "let a = 1;\n"


@long
@pytest.mark.parametrize(
    ("tool", "arguments"), [("test_run", {"check": "slow"}), ("git_commit", {"message": "M", "allow_empty": True})]
)
async def test_a_long_call_reports_rising_progress(repo, tools, tool, arguments):
    async def note(done, total, message):
        figures.append(done)

    figures = []
    tools.configure(checks='{"slow": "sleep 2.5"}')
    repo.script(".git/hooks/pre-commit", "sleep 2.5")
    await tool_registry.dispatch(tool, arguments, progress=note)
    assert len(figures) >= 2
    assert figures == sorted(set(figures))


@long
async def test_a_rename_reports_its_steps(repo, tools):
    async def note(done, total, message):
        steps.append(message)

    steps = []
    repo.write({"main.py": "def pay(): ...\n"})
    await tool_registry.dispatch("refactor_rename", {"symbol": "pay", "new_name": "settle"}, progress=note)
    assert {"Finding the uses of pay", "Checking the result"} <= set(steps)
