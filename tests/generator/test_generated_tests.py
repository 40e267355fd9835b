"""The generated tests pass on a spec that the generator has never seen, and fail on broken code."""

import shutil
from pathlib import Path

import pytest

import codegen
from codegen.runtime.json_schema.validation import Validator

ROOT = Path(__file__).parents[2]
PYTEST = ("pytest", "-q", "-p", "no:cacheprovider", "--import-mode=importlib", "-o", "consider_namespace_packages=true")
BREAKS = {
    "length": ("schemas.py", '"maxLength": 200', '"maxLength": 199', "add_task", "at maxLength"),
    "no_length": ("schemas.py", '"maxLength": 1000', '"minLength": 0', "add_task", "past maxLength"),
    "no_format": ("schemas.py", '"format": "date"', '"title": "Date"', "add_task", "not a date"),
}


@pytest.mark.long
def test_the_shops_generated_tests_pass(shop_project, python):
    done = python(*PYTEST, "shop_generated", cwd=shop_project)
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def failures(tmp_path_factory, python):
    """One run over a copy of the package for each break."""
    folder = tmp_path_factory.mktemp("broken")
    for name, (file, old, new, _, _) in BREAKS.items():
        package = shutil.copytree(ROOT / "generated/todo_agent", folder / "broken" / name)
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new))
    tests = [f"broken/{name}/tests/test_{tool}.py" for name, (*_, tool, _) in BREAKS.items()]
    done = python(*PYTEST, "--tb=no", "-k", "not openai and not postgresql", *tests, cwd=folder)
    return [line for line in done.stdout.splitlines() if line.startswith("FAILED")]


@pytest.mark.parametrize("name", BREAKS)
def test_a_break_in_the_generated_code_fails_its_test(failures, name):
    assert any(f"broken/{name}/" in line and BREAKS[name][-1] in line for line in failures), failures


@pytest.mark.parametrize("fault", ["takes everything", "refuses long text"])
def test_a_faulty_validator_changes_no_generated_test(monkeypatch, fault):
    admits = Validator.admits
    verdicts = {
        "takes everything": lambda *_: True,
        "refuses long text": lambda self, value, part=None: "x" * 100 not in str(value) and admits(self, value, part),
    }
    monkeypatch.setattr(Validator, "admits", verdicts[fault])
    files = codegen.render((ROOT / "specs/todo_agent.yaml").read_text())
    tests = {path: text for path, text in files.items() if "/tests/" in path}
    assert "at maxLength" in tests["todo_agent/tests/test_add_task.py"]
    assert tests == {path: (ROOT / "generated" / path).read_text() for path in tests}


SETTINGS = """
spec: 1
name: depot
settings:
  store: {default: scratch}
  key: {required: true, secret: true}
  region: {default: north}
tools:
  settings:
    description: Give the settings.
    handler: depot_logic:settings
    examples: [{output: {store: scratch, key: test, region: south}}]
"""


@pytest.mark.long
def test_generated_tests_inherit_no_setting(make_project, python):
    logic = "def settings(args, call):\n    return dict(call.settings)\n"
    folder = make_project("depot", SETTINGS, "depot_generated", depot_logic=logic)
    shell = {
        "DEPOT_STORE": "live",
        "DEPOT_KEY": "secret",
        "DEPOT_REGION": "live",
        "TOOLSPEC_TEST_DEPOT_REGION": "south",
    }
    done = python(*PYTEST, "depot_generated", "-k", "example", cwd=folder, env=shell)
    assert "1 passed" in done.stdout, done.stdout
