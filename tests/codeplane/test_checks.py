"""The repository's own checks, and failures with one cause."""

import json
import shutil

import pytest

from codegen.runtime import SetupError
from codegen.runtime.data import dumps
from codeplane.testing.checks import configured_checks


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def places(result):
    return [(failure["path"], failure["line"]) for failure in result["failures"]]


def test_declared_checks_are_listed_without_running_anything(repo, tools):
    repo.write(
        {
            "Makefile": "X := $(shell touch ran)\nlint test: a.o\n\ttrue\na.o: a.c\n%.o: %.c\ninclude *.mk\n",
            "more.mk": "bench:\n",
            "pyproject.toml": "[tool.ruff]\n[tool.mypy]\n",
            "web/package.json": b'\xef\xbb\xbf{"scripts": {"test": "vitest", "--evil": "x"}}',
            "web/tsconfig.json": "{}",
            "web/node_modules/x/package.json": '{"scripts": {"hidden": "x"}}',
            "api/go.mod": "",
            "broken/package.json": "{",
        }
    )
    tools.configure(checks='{"smoke": "./smoke.sh --quick"}')
    found = tools("test_discover")
    names = "smoke make:lint make:test make:bench ruff ruff:format mypy"
    names += " api/go:test api/go:vet api/go:fmt web/npm:test web/vitest web/tsc"
    assert [check["name"] for check in found["checks"]] == names.split()
    assert ("broken/package.json" in found["warnings"][0], (repo / "ran").exists()) == (True, False)
    assert tools.code("test_run", check="lint; touch ran") == "not_found"
    assert tools.code("test_run", check="make:lint", keyword="X=1") == "invalid_input"
    assert tools.code("test_run", check="smoke") == "engine_missing"


@pytest.mark.parametrize("setting", ["lint", "[]", '{"lint": ""}', '{"lint": [1]}', '{"lint": "\'"}'])
def test_a_mistaken_setting_is_refused(setting):
    with pytest.raises(SetupError, match="JSON object"):
        configured_checks(setting)


def test_a_linter_is_run_by_name_or_by_make_and_its_findings_are_located(repo, tools):
    repo.write({"lib/ruff.toml": "", "lib/a b.py": "\nimport os\n", "lib/fine.py": ""})
    repo.write({"lib/Makefile": "lint:\n\truff check --no-cache --output-format=concise\n"})
    for name in ("ruff", "lib/make:lint", "lint"):
        result = tools("test_run", check=name)
        assert (result["status"], places(result)) == ("failed", [("lib/a b.py", 2)])
    assert tools("test_run", check="ruff", paths=["lib/fine.py"])["status"] == "passed"


@pytest.mark.parametrize(
    ("printed", "line"),
    [
        pytest.param("a b.x\n  2:5  error  'a' is never reassigned  prefer-const\n", 2, id="eslint"),
        pytest.param("a b.x:2:1 lint/style/useConst  FIXABLE  ━━━\n\n  ! This let declares\n", 2, id="biome"),
        pytest.param("a b.x format ━━━\n\n  × Formatter would have printed\n", 1, id="biome's formatter"),
        pytest.param("error: cannot parse: a b.x:2:4\n", 2, id="black"),
        pytest.param("ERROR: a b.x Imports are incorrectly sorted and/or formatted.\n", 1, id="isort"),
    ],
)
def test_the_findings_of_each_fixer_are_located(repo, tools, printed, line):
    repo.write({"a b.x": "", "printed": printed})
    tools.configure(checks='{"lint": ["sh", "-c", "cat printed; false"]}')
    assert places(tools("test_run", check="lint")) == [("a b.x", line)]


def test_a_check_that_hangs_is_ended(repo, tools):
    tools.configure(checks='{"slow": ["sleep", "600"]}')
    assert tools("test_run", check="slow", timeout_seconds=0.05)["status"] == "timeout"


NODE = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}),
    "a.test.js": "const test = require('node:test');\ntest('good', () => {});\n"
    "test('bad', () => {\n  throw new Error('no luck');\n});\n",
}
GO = {
    "go.mod": "module example.com/shop\ngo 1.18\n",
    "cart/a_test.go": 'package cart\nimport "testing"\nfunc TestGood(t *testing.T) {}\n'
    'func TestBad(t *testing.T) { t.Error("no luck") }\n',
}
CARGO = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": '#[test]\nfn good() {}\n#[test]\nfn bad() { panic!("no luck") }\n',
}


@pytest.mark.long
@pytest.mark.parametrize(
    ("check", "files", "path"),
    [
        pytest.param("npm:test", NODE, "a.test.js", marks=needs("npm")),
        pytest.param("go:test", GO, "cart/a_test.go", marks=needs("go")),
        pytest.param("cargo:test", CARGO, "src/lib.rs", marks=needs("cargo")),
    ],
)
def test_other_runners_failures_are_counted_and_located(repo, tools, monkeypatch, check, files, path):
    monkeypatch.setenv("NO_UPDATE_NOTIFIER", "1")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    repo.write({f"part/{name}": text for name, text in files.items()})
    result = tools("test_run", check=check)
    assert (result["passed"], result["failed"], places(result)) == (1, 1, [(f"part/{path}", 4)])
    assert "no luck" in result["failures"][0]["message"]


def test_failures_with_one_cause_come_as_one(repo, tools):
    many = "".join(f"def test_{number}(): shop.total({number})\n" for number in range(20))
    repo.write(
        {"shop.py": "def total(n): return {}[n]\n", "test_it.py": f"import shop\n{many}def test_own(): assert 0\n"}
    )
    result = tools("test_run")
    group, own = result["failures"]
    assert (result["failed"], group["count"], len(group["same_cause"]), own["id"]) == (
        21,
        20,
        10,
        "test_it.py::test_own",
    )
    assert len(dumps(result)) < 2000
